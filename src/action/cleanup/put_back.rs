//! The second half of copying a conversation between databases: from a [`TrashDb`] into a store, in batches. Any
//! step can be done twice.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::presence::shifted;
use super::{
    Arrivals, KEPT_DAYS, KEY, Link, OURS, Origin, Presence, READ_ON, Rows, State, TrashDb, Unit, links, plan,
    side_files,
};
use crate::store::incomplete::{Mark, Rest};
use crate::store::prompts::TABLE as PROMPTS;
use crate::store::{
    AtNul, BatchSize, Cell, Feature, MessageWrites, NewMessage, ROW_COST, ReadTransaction, Record, Role,
    TableShape, TitlesTried, Transaction, Writer, columns_with, incomplete,
};
use crate::{Error, ErrorKind, OnProgress, Progress, Result, files};

/// What an undo did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Restored {
    pub trash_id: String,
    /// The conversations that came back.
    pub restored: Vec<Returned>,
    pub sessions: u64,
    pub messages: u64,
    pub files: u64,
    /// Conversations that came back open, since Hermes would have deleted them again.
    #[serde(default, skip_serializing_if = "crate::wire::is_internal")]
    pub reopened: u64,
    /// For each conversation that stays in the trash, the reason.
    pub kept: Vec<Error>,
    /// What came back under another name, or in part.
    pub warnings: Vec<Error>,
    /// Why the work ended early. The rest is still in the trash.
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    pub stopped: Option<Error>,
}

/// A conversation that came back from the trash.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Returned {
    pub id: String,
    /// Its title, its opening or else its id.
    pub label: String,
}

/// Where the next batch starts.
#[derive(Clone, Copy, Default)]
struct Cursor {
    place: usize,
    /// Inside a unit: the last message that is back, and the unit's shift.
    within: Option<(i64, i64)>,
}

#[derive(Default)]
struct Batch {
    cursor: Cursor,
    finished: Vec<usize>,
    sessions: u64,
    messages: u64,
    kept: Vec<Error>,
    warnings: Vec<Error>,
    loose: BTreeSet<Link>,
    arrivals: Arrivals,
    titles: TitlesTried,
}

pub(super) struct Restorer<'a> {
    pub(super) writer: &'a Writer,
    pub(super) trash_db: &'a TrashDb,
    pub(super) trash: &'a Path,
    pub(super) origin: Origin,
    pub(super) report: &'a mut Restored,
}

impl Restorer<'_> {
    pub(super) fn restore(&mut self, units: &[Unit], progress: OnProgress) -> Result<()> {
        let counts = units.iter().map(|unit| Ok(self.trash_db.message_ids(unit.number)?.len() as u64));
        let (total, before) = (counts.sum::<Result<u64>>()?, self.report.messages);
        let (mut batches, mut cursor, mut misfits) = (BatchSize::new(), Cursor::default(), BTreeSet::new());
        let mut waiting = links::read_waiting(self.trash)?;
        let mut most_units = units.len();
        while cursor.place < units.len() {
            progress(Progress::of("putting back", self.report.messages - before, total));
            let within_reach = &units[..units.len().min(cursor.place + most_units)];
            let batch = match batches.batch(self.writer, |transaction, budget| {
                self.trash_db.durably(|| self.restore_some(transaction, within_reach, cursor, budget))
            }) {
                Ok(batch) => batch,
                Err(error) if !is_about_one_unit(&error) => return Err(error),
                // Halving the batch finds the unit at fault, which must not keep the others in the trash.
                Err(_) if within_reach.len() - cursor.place > 1 => {
                    most_units = (within_reach.len() - cursor.place) / 2;
                    continue;
                }
                Err(error) => {
                    self.report.kept.push(error.context(stays_in_trash(&units[cursor.place])));
                    (cursor, most_units) = (Cursor { place: cursor.place + 1, within: None }, units.len());
                    continue;
                }
            };
            cursor = batch.cursor;
            self.report.sessions += batch.sessions;
            self.report.messages += batch.messages;
            self.report.kept.extend(batch.kept);
            self.report.warnings.extend(batch.warnings);
            misfits.extend(batch.arrivals.misfits.into_iter().filter(|name| !name.starts_with(OURS)));
            if self.origin != Origin::Trash {
                // Hermes works these out again.
                misfits.retain(|name| !columns_with("messages", &[Role::Derived]).contains(&name.as_str()));
            } else if !misfits.is_empty() {
                self.trash_db.copy_to(&self.rescued_path())?;
            }
            if !batch.loose.is_empty() {
                waiting.extend(batch.loose);
                links::write_waiting(self.trash, waiting.clone())?;
            }
            for unit in batch.finished.iter().map(|place| &units[*place]) {
                self.restore_files(unit)?;
                self.report.restored.push(Returned { id: unit.id.clone(), label: unit.label.clone() });
            }
            self.trash_db.mark(batch.finished.iter().map(|place| units[*place].number), State::Stored)?;
        }
        if !misfits.is_empty() {
            let names = Vec::from_iter(misfits).join(", ");
            let (message, hint) = match self.origin {
                Origin::Trash => (
                    "some values could not come back",
                    format!("the rows as they were deleted are kept in {}", self.rescued_path().display()),
                ),
                Origin::KeptStore => ("some values were left out", "the kept copy still has them".into()),
                _ => (
                    "some values were left out",
                    format!("the originals are in the trash for {KEPT_DAYS} days"),
                ),
            };
            let warning = Error::unsupported(message).with_hint(hint);
            self.report.warnings.push(warning.because(format!("this store has no place for {names}")));
        }
        if units.is_empty() || waiting.is_empty() {
            return Ok(());
        }
        let still_loose =
            self.writer.transaction(|transaction| tie_all(transaction, waiting.iter().cloned()))?;
        links::write_waiting(self.trash, still_loose)
    }

    fn rescued_path(&self) -> PathBuf {
        self.writer.home().own_path("rescued").join(format!("trash-{}.db", self.report.trash_id))
    }

    fn restore_some(
        &self,
        transaction: &Transaction,
        units: &[Unit],
        cursor: Cursor,
        mut budget: u64,
    ) -> Result<Batch> {
        let (writes, shape) = (transaction.messages()?, TableShape::of(transaction, "messages")?);
        let (mut batch, mut records) = (Batch { cursor, ..Batch::default() }, Vec::new());
        while let Some(unit) = units.get(batch.cursor.place).filter(|_| budget > 0) {
            let next = Cursor { place: batch.cursor.place + 1, within: None };
            let within = match batch.cursor.within {
                None => {
                    self.begin(transaction, unit, &mut batch, &mut budget)?.map(|shift| (i64::MIN, shift))
                }
                within => within,
            };
            let Some((mut last, shift)) = within else {
                batch.cursor = next;
                continue;
            };
            let ids = self.session_ids(unit)?;
            if batch.cursor.within.is_some() && !self.is_marked(transaction, &ids)? {
                return Err(Error::conflict(
                    "the store was replaced during the undo, or the conversation was removed from it",
                )
                .with_hint("run the undo again"));
            }
            for record in self.trash_db.messages(unit.number, last, &mut budget)? {
                last = record.integer(KEY).unwrap_or(last);
                let mut record = shifted(record, shift);
                if self.origin != Origin::Trash {
                    // It is indexed in this store's way, and Hermes replays only rows that say 1.
                    record.set(READ_ON, Cell::Null);
                    record.set("active", Cell::Integer(record.integer("active").unwrap_or(1)));
                }
                match Rows::of_message(transaction, &record)? {
                    Rows::Same => {}
                    Rows::Missing => {
                        batch.arrivals.note_misfits(&shape, &record);
                        records.push(record);
                    }
                    Rows::Different if self.is_own_session(transaction, &record)? => {
                        let misfit = "the earlier form of messages that Hermes has rewritten";
                        batch.arrivals.misfits.insert(misfit.into());
                    }
                    Rows::Different => {
                        return Err(Error::conflict(
                            "the ids of its messages are now used by other messages",
                        ));
                    }
                }
            }
            let in_trash = Rest::InTrash { entry: self.report.trash_id.clone(), shift };
            if budget == 0 {
                incomplete::mark(transaction, &ids, &in_trash)?;
                batch.cursor.within = Some((last, shift));
            } else {
                incomplete::clear(transaction, &ids, &in_trash)?;
                batch.finished.push(batch.cursor.place);
                batch.cursor = next;
            }
            // Shifted ids may be the very ones of the next unit, which must find them taken.
            if shift != 0 {
                batch.messages += insert(&writes, &shape, &mut records)?;
            }
        }
        batch.messages += insert(&writes, &shape, &mut records)?;
        batch.arrivals.annotations.attach(transaction)?;
        Ok(batch)
    }

    fn session_ids(&self, unit: &Unit) -> Result<Vec<String>> {
        let sessions = self.trash_db.rows(unit.number, "sessions")?;
        Ok(sessions.iter().filter_map(|session| session.text("id")).collect())
    }

    fn is_marked(&self, db: &ReadTransaction, ids: &[String]) -> Result<bool> {
        let is_ours =
            |mark: &Mark| mark.rest.entry() == Some(&self.report.trash_id) && ids.contains(&mark.session);
        Ok(!db.schema.has(Feature::Meta) || incomplete::marks(db)?.iter().any(is_ours))
    }

    fn is_own_session(&self, db: &ReadTransaction, message: &Record) -> Result<bool> {
        let key = (message.get("id").value(), message.get("session_id").value());
        db.exists("SELECT 1 FROM messages WHERE id = ? AND session_id = ?", key)
    }

    /// Puts back all of a unit but its messages. Returns its shift, or `None` if it must stay in the trash.
    fn begin(
        &self,
        transaction: &Transaction,
        unit: &Unit,
        batch: &mut Batch,
        budget: &mut u64,
    ) -> Result<Option<i64>> {
        let sessions = self.trash_db.rows(unit.number, "sessions")?;
        let cost = sessions.iter().map(|session| session.bytes() + ROW_COST).sum();
        *budget = budget.saturating_sub(cost);
        let presence = Presence::of(transaction, &sessions)?;
        let refusal = |kind| Error::new(kind, stays_in_trash(unit));
        let again = format!("`petasos undo {}` again", self.report.trash_id);
        let shift = match presence {
            Presence::Same(_) if unit.state != State::Removed => unit.shift,
            Presence::Same(id) | Presence::Other(id) => {
                batch.kept.push(
                    refusal(ErrorKind::Conflict)
                        .because(format!("the store has another session with the id {id}"))
                        .with_hint(format!("export and delete that one, then run {again}")),
                );
                return Ok(None);
            }
            Presence::Absent
                if !transaction.schema.has(Feature::InactiveRows)
                    && self.trash_db.has_inactive_messages(unit.number)? =>
            {
                batch.kept.push(
                    refusal(ErrorKind::NeedsMigration)
                        .because("it has rewound or summarised messages, which this older store would take for live ones")
                        .with_hint(format!("run Hermes 0.16 or later once, then {again}")),
                );
                return Ok(None);
            }
            Presence::Absent => {
                let shift = reserve_ids(transaction, &self.trash_db.message_ids(unit.number)?, self.origin)?;
                self.trash_db.put(&Unit { state: State::Restoring, shift, ..unit.clone() })?;
                self.insert_sessions(transaction, unit, &sessions, batch)?;
                shift
            }
        };
        let own = sessions
            .iter()
            .filter_map(|it| Some(Link { child: it.text("id")?, parent: it.text("parent_session_id")? }));
        batch.loose.extend(tie_all(transaction, own.chain(self.trash_db.links(unit.number)?))?);
        if unit.state != State::Split {
            self.trash_db.add_annotations(unit.number, &mut batch.arrivals.annotations)?;
        }
        Ok(Some(shift))
    }

    fn insert_sessions(
        &self,
        db: &Transaction,
        unit: &Unit,
        sessions: &[Record],
        batch: &mut Batch,
    ) -> Result<()> {
        let mut tables = self.trash_db.tables()?;
        let prompts = if self.trash_db.has_table(PROMPTS)? {
            self.trash_db.rows(unit.number, PROMPTS)?
        } else {
            Vec::new()
        };
        let shape = TableShape::of(db, "sessions")?;
        for mut session in sessions.iter().cloned() {
            // Its parent may come later, so it is tied afterwards.
            session.set("parent_session_id", Cell::Null);
            let text_under = |key: &Cell| {
                prompts.iter().find(|it| it.get("hash") == key).map(|it| it.get("prompt").clone())
            };
            let warning =
                batch.arrivals.insert(db, &shape, self.origin, session, &mut batch.titles, text_under)?;
            batch.warnings.extend(warning);
            batch.sessions += 1;
        }
        tables.retain(|table| !["sessions", "messages", PROMPTS].contains(&table.as_str()));
        for table in tables {
            let (shape, rows) = (TableShape::of(db, &table)?, self.trash_db.rows(unit.number, &table)?);
            for row in &rows {
                if !db.schema.has_table(&table) {
                    batch.arrivals.misfits.insert(format!("the table {table}"));
                } else if !shape.offer(db, row)? {
                    batch.arrivals.misfits.insert(format!("a row of {table} that a newer one has replaced"));
                }
            }
        }
        Ok(())
    }

    pub(super) fn restore_files(&mut self, unit: &Unit) -> Result<()> {
        let (from, to) = (self.trash_db.files_folder(), self.writer.home().side_files());
        let mut names = self.trash_db.names("files", unit.number)?;
        names.retain(|name| !name.contains('/'));
        for name in names.extract_if(.., |name| !side_files::exists(&from.join(name))) {
            if !side_files::exists(&to.join(&name)) {
                let warning = Error::not_found(format!("the side file {name} did not come back"));
                self.report.warnings.push(warning.because("it is missing from the trash"));
            }
        }
        self.report.files += names.len() as u64;
        for name in names.extract_if(.., |name| side_files::exists(&to.join(name))) {
            let aside = to.join(format!("{name}.{}", self.report.trash_id));
            side_files::move_file(&from.join(&name), &aside)?;
            files::sync_folder(&to)?;
            let warning = Error::conflict(format!("{name} came back as {}", aside.display()));
            self.report.warnings.push(warning.because("another file has taken its name"));
        }
        side_files::move_all(&names, &from, &to)
    }
}

fn stays_in_trash(unit: &Unit) -> String {
    format!("“{}” ({}) stays in the trash", unit.label, unit.id)
}

/// A row that the store refuses, and not a fault of the store or of its disk.
fn is_about_one_unit(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Conflict | ErrorKind::TooLarge)
}

/// Moves the messages in hand into the store, and counts them.
fn insert(writes: &MessageWrites, shape: &TableShape, records: &mut Vec<Record>) -> Result<u64> {
    let at_nul = |read_on| if read_on == 0 { AtNul::Stop } else { AtNul::ReadOn };
    let messages =
        records.iter().map(|it| NewMessage { cells: shape.fit(it), at_nul: it.integer(READ_ON).map(at_nul) });
    writes.insert_all(&messages.collect::<Vec<_>>())?;
    Ok(std::mem::take(records).len() as u64)
}

/// Returns the links that have an end missing.
fn tie_all(transaction: &Transaction, links: impl Iterator<Item = Link>) -> Result<BTreeSet<Link>> {
    links.filter_map(|link| link.tie(transaction).map(|tied| (!tied).then_some(link)).transpose()).collect()
}

/// Keeps Hermes from using the ascending `ids`, and returns what must be added to them to make them free.
///
/// Hermes never reuses an id, so for its own messages that is 0 unless the store was replaced since.
fn reserve_ids(transaction: &Transaction, ids: &[i64], origin: Origin) -> Result<i64> {
    let (Some(first), Some(last)) = (ids.first(), ids.last()) else { return Ok(0) };
    let highest = plan::highest_message_id(transaction)?;
    let taken = "SELECT 1 FROM json_each(?) JOIN messages ON messages.id = value";
    let is_taken = transaction.exists(taken, [serde_json::json!(ids).to_string()])?;
    let shift = if is_taken || origin == Origin::OtherProfile && *first <= highest {
        highest.saturating_sub(*first).saturating_add(1)
    } else {
        0
    };
    let end = last.saturating_add(shift);
    if end > highest && transaction.schema.has_table("sqlite_sequence") {
        transaction.execute("DELETE FROM sqlite_sequence WHERE name = 'messages'", [])?;
        transaction.execute("INSERT INTO sqlite_sequence VALUES ('messages', ?)", [end])?;
    }
    Ok(shift)
}
