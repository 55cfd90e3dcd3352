//! Reading a conversation: first an outline of its messages, then any stretch of them.

use std::collections::{HashMap, HashSet};

use rusqlite::Row;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::model::{Fingerprint, Message, MessageKind, compression_copies, content};
use crate::store::{Cells, Feature, Part, ReadTransaction, Reader};

/// Rows read in one read while looking for copies.
const BATCH: usize = 2_000;
/// Rows that [`Extent::Start`] looks at: several screens.
const FIRST_ROWS: usize = 200;

/// They follow the id, the session, the role and the content.
const COLUMNS: &str = "tool_calls tool_call_id tool_name reasoning reasoning_content
    timestamp active compacted display_kind display_metadata";
pub(super) const SESSION_COLUMN: usize = 1;
/// Where the cells are that Hermes puts into its search indexes, in its order.
pub(super) const INDEXED_COLUMNS: [usize; 3] = [3, 6, 4];

/// One message of a transcript, not yet read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Entry {
    id: i64,
    /// The row holds a summary and the copy of a turn that was already shown.
    summary_only: bool,
    part: Part,
}

impl Entry {
    pub(crate) fn whole(id: i64) -> Self {
        Self { id, summary_only: false, part: Part::Store }
    }

    pub(crate) fn is_summary_only(self) -> bool {
        self.summary_only
    }

    pub(crate) fn part(self) -> Part {
        self.part
    }

    pub fn id(self) -> i64 {
        self.id
    }
}

/// How much of a compressed conversation to outline. One that was never compressed is always whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Extent {
    /// Enough to fill the first screens at once.
    Start,
    Whole,
}

/// The messages of a conversation in order, each turn once, without rewound rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    entries: Vec<Entry>,
    partial: bool,
    /// In a branch: the last message that it has from its parent, and what the parent is called.
    #[doc(hidden)]
    pub fork: Option<(i64, String)>,
    /// Kept so that following a live conversation reads only its new rows. `None` is a row not to show.
    #[serde(skip)]
    prints: HashMap<Slot, Option<Fingerprint>>,
}

impl Outline {
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// For each row that is left out as a copy, the row that is shown in its place.
    pub(crate) fn first_copies(&self) -> HashMap<(Part, i64), (Part, i64)> {
        let whole: HashSet<_> =
            self.entries.iter().filter(|it| !it.summary_only).map(|it| (it.part, it.id)).collect();
        let mut rows: Vec<_> =
            self.prints.iter().filter_map(|(slot, print)| Some((*slot, (*print)?.speech()?))).collect();
        rows.sort_unstable();
        let (mut shown, mut copies) = (HashMap::new(), HashMap::new());
        for (slot, speech) in rows {
            let place = (slot.part, slot.id);
            if whole.contains(&place) {
                shown.insert(speech, place);
            } else if let Some(first) = shown.get(&speech) {
                copies.insert(place, *first);
            }
        }
        copies
    }

    /// Without what only serves the next outline.
    pub(crate) fn entries_alone(&self) -> Self {
        Self {
            entries: self.entries.clone(),
            partial: self.partial,
            fork: self.fork.clone(),
            prints: HashMap::new(),
        }
    }

    pub fn is_partial(&self) -> bool {
        self.partial
    }
}

/// A place that keeps its meaning when the outline changes.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(clippy::exhaustive_enums)]
pub enum Anchor {
    Start,
    End,
    Message(i64),
}

impl Anchor {
    /// The message itself, or the last before it if it is gone.
    pub fn entry_in(self, outline: &Outline) -> usize {
        let entries = outline.entries();
        match self {
            Self::Start => 0,
            Self::End => entries.len().saturating_sub(1),
            Self::Message(id) => (entries.iter().position(|entry| entry.id() == id))
                .or_else(|| entries.iter().rposition(|entry| entry.id() < id))
                .unwrap_or(0),
        }
    }

    /// Up to `reach` entries on each side.
    pub fn surroundings(self, outline: &Outline, reach: usize) -> std::ops::Range<usize> {
        let entry = self.entry_in(outline);
        entry.saturating_sub(reach)..entry.saturating_add(reach).min(outline.entries().len())
    }
}

/// A row as the index shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Slot {
    segment: usize,
    id: i64,
    live: bool,
    part: Part,
}

impl Slot {
    fn entry(&self) -> Entry {
        Entry { id: self.id, summary_only: false, part: self.part }
    }
}

/// Outlines the conversation with these `segments`. An `earlier` outline of it saves work.
pub fn outline(
    reader: &Reader,
    segments: &[String],
    extent: Extent,
    earlier: Option<&Outline>,
) -> Result<Outline> {
    let (mut slots, compressed) =
        reader.read(|db| Ok((slots(db, segments)?, was_compressed(db, segments)?)))?;
    if !compressed {
        let entries = slots.iter().filter(|slot| slot.live).map(Slot::entry).collect();
        return Ok(Outline { entries, ..Outline::default() });
    }
    let partial = extent == Extent::Start && slots.len() > FIRST_ROWS;
    slots.truncate(if partial { FIRST_ROWS } else { usize::MAX });

    let known = |slot: &Slot| Some((*slot, *earlier?.prints.get(slot)?));
    let mut prints: HashMap<_, _> = slots.iter().filter_map(known).collect();
    let unknown: Vec<_> = slots.iter().copied().filter(|slot| !prints.contains_key(slot)).collect();
    for batch in unknown.chunks(BATCH) {
        prints.extend(reader.read(|db| fingerprints(db, batch))?);
    }
    Ok(Outline { entries: without_copies(&slots, &prints), partial, fork: None, prints })
}

/// The rows of the conversation that only repeat an earlier turn, as compression leaves them.
pub(crate) fn copies(db: &ReadTransaction, segments: &[String]) -> Result<HashSet<i64>> {
    let slots = slots(db, segments)?;
    let prints: HashMap<_, _> = fingerprints(db, &slots)?.into_iter().collect();
    let shown: HashSet<_> = without_copies(&slots, &prints).iter().map(|entry| entry.id).collect();
    let is_copy = |(slot, print): (&Slot, &Option<_>)| {
        (print.is_some() && !shown.contains(&slot.id)).then_some(slot.id)
    };
    Ok(prints.iter().filter_map(is_copy).collect())
}

/// The rows of these segments that Hermes keeps from people.
pub(crate) fn hidden_rows(db: &ReadTransaction, segments: &[String]) -> Result<HashSet<i64>> {
    let mut hidden = HashSet::new();
    for id in segments {
        let db = db.holding(id)?;
        let marks = db.schema.messages.select("display_kind display_metadata");
        let sql = format!("SELECT id, role, {marks} FROM messages WHERE session_id = ?");
        let rows = db.all(&sql, [id], |row| row.integer(0).filter(|_| is_hidden(row, [1, 2, 3])))?;
        hidden.extend(rows.into_iter().flatten());
    }
    Ok(hidden)
}

fn is_hidden(row: &Row, [role, kind, metadata]: [usize; 3]) -> bool {
    let metadata = row.str(metadata).and_then(|json| content::parse_json(&json));
    row.str(role).as_deref() == Some("session_meta")
        || row.str(kind).as_deref() == Some("hidden")
        || metadata.is_some_and(|it| it["model_only"] == true || it["model_only"] == 1)
}

/// The live rows of one segment, in id order: what Hermes would replay.
pub fn live_entries(db: &ReadTransaction, segment: &str) -> Result<Vec<Entry>> {
    let slots = slots(db, &[segment.to_owned()])?;
    Ok(slots.iter().filter(|slot| slot.live).map(Slot::entry).collect())
}

/// Reads `entries`, in order. One whose row has gone since comes back empty and hidden.
pub fn messages(db: &ReadTransaction, entries: &[Entry]) -> Result<Vec<Message>> {
    let rows = MessageRows::of(db);
    let mut messages = Vec::<Message>::with_capacity(entries.len());
    for entry in entries {
        let gone = || Message { id: entry.id, hidden: true, ..Message::default() };
        let mut message = rows.read(entry)?.unwrap_or_else(gone);
        if entry.summary_only {
            message.text =
                message.summary_and_speech().0.map(|summary| content::as_summary(summary).into_owned());
            (message.tool_calls, message.attachments, message.reasoning) = Default::default();
            message.kind = MessageKind::Summary;
        }
        if message.tool_name.is_none() && message.tool_call_id.is_some() {
            let calls = messages.iter().rev().find(|earlier| earlier.role != "tool").map(|it| &it.tool_calls);
            let call = calls.into_iter().flatten().find(|call| call.id == message.tool_call_id);
            message.tool_name = call.map(|call| call.name.clone());
        }
        messages.push(message);
    }
    Ok(messages)
}

/// Reads messages by their ids, from either store.
struct MessageRows<'a>(Vec<(Part, &'a ReadTransaction<'a>, String)>);

impl<'a> MessageRows<'a> {
    fn of(db: &'a ReadTransaction<'a>) -> Self {
        Self(db.parts().map(|(part, db)| (part, db, select_by_id(db))).collect())
    }

    fn read(&self, entry: &Entry) -> Result<Option<Message>> {
        let found = self.0.iter().find(|(part, ..)| *part == entry.part);
        found.map_or(Ok(None), |(_, db, sql)| db.first(sql, [entry.id], read_message))
    }
}

pub(super) fn select_by_id(db: &ReadTransaction) -> String {
    format!(
        "SELECT id, session_id, role, {}, {} FROM messages WHERE id = ?1",
        db.schema.content(),
        db.schema.messages.select(COLUMNS)
    )
}

pub(super) fn read_message(row: &Row) -> Message {
    let (text, attachments) = row.text(3).map(content::decode).unzip();
    let role = row.text(2).unwrap_or_default();
    let (inactive, compacted) = (row.integer(10) == Some(0), row.flag(11));
    let message = Message {
        id: row.integer(0).unwrap_or(0),
        session_id: row.text(1).unwrap_or_default(),
        kind: MessageKind::default(),
        text,
        attachments: attachments.unwrap_or_default(),
        tool_calls: row.str(4).map(|calls| content::tool_calls(&calls)).unwrap_or_default(),
        tool_call_id: row.name(5),
        tool_name: row.name(6),
        reasoning: row.name(7).or_else(|| row.name(8)),
        timestamp: row.time(9),
        compacted: inactive && compacted,
        error: (row.str(12).as_deref() == Some(MessageKind::FAILED_TURN)).then(|| failure_in(row.str(13))),
        hidden: inactive && !compacted || is_hidden(row, [2, 12, 13]),
        role,
    };
    Message { kind: MessageKind::of(&message, row.name(12).as_deref()), ..message }
}

fn failure_in(metadata: Option<std::borrow::Cow<str>>) -> String {
    let metadata = metadata.and_then(|json| content::parse_json(&json)).unwrap_or_default();
    metadata["error"].as_str().unwrap_or("the turn failed").to_owned()
}

/// Ids give the order, since timestamps can run backwards.
fn slots(db: &ReadTransaction, segments: &[String]) -> Result<Vec<Slot>> {
    let mut slots = Vec::new();
    for (segment, id) in segments.iter().enumerate() {
        let part = db.part_with(id)?;
        let db = db.part(part)?;
        let sql = format!("SELECT id, {} FROM messages WHERE session_id = ?", db.schema.live());
        let slot = |row: &Row| Slot { segment, id: row.integer(0).unwrap_or(0), live: row.flag(1), part };
        slots.extend(db.all(&sql, [id], slot)?);
    }
    slots.sort();
    Ok(slots)
}

pub(crate) fn was_compressed(db: &ReadTransaction, segments: &[String]) -> Result<bool> {
    let [only] = segments else { return Ok(segments.len() > 1) };
    let db = db.holding(only)?;
    let sql = "SELECT 1 FROM messages WHERE session_id = ? AND active = 0 AND compacted";
    Ok(db.schema.has(Feature::InPlaceCompaction)
        && db.schema.has(Feature::InactiveRows)
        && db.exists(sql, [only])?)
}

fn fingerprints(db: &ReadTransaction, slots: &[Slot]) -> Result<Vec<(Slot, Option<Fingerprint>)>> {
    let rows = MessageRows::of(db);
    let print = |slot: &Slot| {
        let message = rows.read(&slot.entry())?.filter(|message| !message.hidden);
        Ok((*slot, message.as_ref().map(Fingerprint::of)))
    };
    slots.iter().map(print).collect()
}

fn without_copies(slots: &[Slot], prints: &HashMap<Slot, Option<Fingerprint>>) -> Vec<Entry> {
    let shown: Vec<_> = slots.iter().filter_map(|slot| Some((slot, (*prints.get(slot)?)?))).collect();
    let mut previous: Option<&Slot> = None;
    let rows = shown.iter().map(|(slot, print)| {
        let starts_generation =
            previous.replace(slot).is_some_and(|it| it.segment != slot.segment || slot.live && !it.live);
        compression_copies::Row { print: *print, starts_generation }
    });
    let is_copy = compression_copies::find(&rows.collect::<Vec<_>>());
    let kept = shown.iter().zip(is_copy).filter(|((_, print), is_copy)| !is_copy || print.has_summary());
    kept.map(|((slot, _), summary_only)| Entry { summary_only, ..slot.entry() }).collect()
}
