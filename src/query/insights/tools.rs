//! Tool use and messages by role, counted from the messages themselves.

use std::borrow::Cow;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde::Deserialize;

use crate::model::content;
use crate::query::message_ids;
use crate::store::{Cells, Part, ReadTransaction, Reader};
use crate::{OnProgress, Progress, Result};

/// A read reads this many pieces, each of this many message ids.
const PIECES: usize = 64;
const IDS_PER_PIECE: i64 = 2_048;

/// Ids of sessions. They are compared as bytes, which spares the messages that count a check for UTF-8.
type SessionIds<'a> = HashSet<&'a [u8]>;

/// How often each name was met.
#[derive(Default)]
struct Tally(HashMap<Vec<u8>, u64>);

impl Tally {
    fn add(&mut self, name: &[u8], more: u64) {
        match self.0.get_mut(name) {
            Some(count) => *count += more,
            None => drop(self.0.insert(name.to_owned(), more)),
        }
    }

    fn by_name(&self) -> BTreeMap<String, u64> {
        let mut counts = BTreeMap::new();
        for (name, count) in &self.0 {
            *counts.entry(String::from_utf8_lossy(name).into_owned()).or_default() += count;
        }
        counts
    }
}

#[derive(Default)]
pub(super) struct Counts {
    roles: Tally,
    results: Tally,
    calls: Tally,
}

impl Counts {
    pub(super) fn roles(&self) -> BTreeMap<String, u64> {
        self.roles.by_name()
    }

    /// A result can lack its name and a call its result, so each tool has the larger of its two counts.
    pub(super) fn tools(&self) -> BTreeMap<String, u64> {
        let mut tools = self.results.by_name();
        for (name, calls) in self.calls.by_name() {
            let count = tools.entry(name).or_default();
            *count = calls.max(*count);
        }
        tools
    }

    fn add(&mut self, other: &Self) {
        for (sums, more) in [
            (&mut self.roles, &other.roles),
            (&mut self.results, &other.results),
            (&mut self.calls, &other.calls),
        ] {
            more.0.iter().for_each(|(name, count)| sums.add(name, *count));
        }
    }
}

/// Goes through the table in its own order, which is several times quicker than session by session. With
/// `since`, earlier messages do not count.
pub(super) fn count(
    reader: &Reader,
    counted: &[(Part, String)],
    since: Option<f64>,
    progress: OnProgress,
) -> Result<Counts> {
    let mut counts = Counts::default();
    for (part, reader) in [(Part::Store, reader.without_kept()), (Part::Kept, reader.kept())] {
        let sessions: SessionIds =
            counted.iter().filter(|it| it.0 == part).map(|it| it.1.as_bytes()).collect();
        let span = (!sessions.is_empty()).then(|| reader.read(|db| span(db, &sessions))).transpose()?;
        let Some((first, last)) = span.flatten() else { continue };
        let mut next = Some(first);
        while let Some(from) = next {
            progress(Progress::of("counting tool calls", from.abs_diff(first), last.abs_diff(first)));
            let (batch, rest) = reader.read(|db| {
                let (pieces, rest) = db.pieces_of_messages(from, last, PIECES, IDS_PER_PIECE)?;
                Ok((db.map_pieces(&pieces, 3, |db, piece| count_piece(db, &sessions, *piece, since))?, rest))
            })?;
            batch.iter().for_each(|piece| counts.add(piece));
            next = rest;
        }
    }
    Ok(counts)
}

/// The ids between which the messages of `sessions` lie.
fn span(db: &ReadTransaction, sessions: &SessionIds) -> Result<Option<(i64, i64)>> {
    let ends = |row: &rusqlite::Row| row.integer(0).zip(row.integer(1));
    let all = db.count("SELECT count(*) FROM sessions", [])?;
    if sessions.len() as u64 > all / 2 {
        return message_ids::range(db);
    }
    let mut spans = Vec::new();
    for id in sessions {
        let sql = "SELECT min(id), max(id) FROM messages WHERE session_id = ?";
        spans.extend(db.first(sql, [String::from_utf8_lossy(id)], ends)?.flatten());
    }
    Ok(spans.into_iter().reduce(|one, other| (one.0.min(other.0), one.1.max(other.1))))
}

fn count_piece(
    db: &ReadTransaction,
    sessions: &SessionIds,
    [first, last]: [i64; 2],
    since: Option<f64>,
) -> Result<Counts> {
    let sql =
        "SELECT session_id, role, CASE role WHEN 'tool' THEN tool_name WHEN 'assistant' THEN tool_calls END
               FROM messages WHERE id BETWEEN ?1 AND ?2 AND (?3 IS NULL OR timestamp >= ?3)";
    let mut counts = Counts::default();
    db.all(sql, (first, last, since), |row| {
        let bytes = |column| row.cell(column).as_bytes().unwrap_or_default();
        // An id that is not sound text is known by what it reads as.
        if !sessions.contains(bytes(0)) && !row.str(0).is_some_and(|id| sessions.contains(id.as_bytes())) {
            return;
        }
        let role = bytes(1);
        counts.roles.add(role, 1);
        if role == b"assistant"
            && let Some(calls) = row.str(2)
        {
            each_name(&calls, |name| counts.calls.add(name.as_bytes(), 1));
        } else if role == b"tool"
            && let name @ [_, ..] = bytes(2)
        {
            counts.results.add(name, 1);
        }
    })?;
    Ok(counts)
}

/// Calls in the usual shape are read without copying their arguments.
fn each_name(stored: &str, look: impl FnMut(&str)) {
    #[derive(Deserialize)]
    struct Call<'a> {
        #[serde(borrow)]
        function: Function<'a>,
    }
    #[derive(Deserialize)]
    struct Function<'a> {
        #[serde(borrow)]
        name: Cow<'a, str>,
    }
    let names: Vec<Cow<str>> = match serde_json::from_str::<Vec<Call>>(stored) {
        Ok(calls) => calls.into_iter().map(|call| call.function.name).collect(),
        Err(_) => content::tool_calls(stored).into_iter().map(|call| call.name.into()).collect(),
    };
    names.iter().map(|name| &**name).filter(|name| !name.is_empty()).for_each(look);
}
