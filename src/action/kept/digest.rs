//! Telling what has changed since a copy was made, without holding the rows.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use rusqlite::Row;
use rusqlite::types::ValueRef;
use twox_hash::XxHash3_64;

use super::merge::Message;
use crate::Result;
use crate::action::cleanup::dependents::STATE_OF_SESSIONS;
use crate::action::cleanup::{Dependents, side_files};
use crate::store::{Cells, Feature, Pins, ReadTransaction, Reader, kept_schema, quote};

/// The cells by which a message is the same message, apart from its time. Hermes changes the others in place.
const SPEECH: [&str; 4] = ["role", "content", "tool_calls", "tool_call_id"];

/// A table of the store that is copied.
pub(super) struct Table {
    pub(super) name: String,
    /// The column that names a row's session.
    pub(super) owner: String,
    /// Each with its declaration in the kept store.
    pub(super) columns: Vec<(String, String)>,
    /// Reads the rows of the session `?1`.
    pub(super) select: String,
    name_digests: Vec<u64>,
}

impl Table {
    fn of(db: &ReadTransaction, name: &str, owner: &str) -> Result<Self> {
        let columns = kept_schema::columns_to_copy(db, name)?;
        let names: Vec<_> = columns.iter().map(|(column, _)| quote(column)).collect();
        let select = format!("SELECT {} FROM {} WHERE {} = ?1", names.join(", "), quote(name), quote(owner));
        let name_digests = columns.iter().map(|(column, _)| XxHash3_64::oneshot(column.as_bytes())).collect();
        Ok(Self { name: name.into(), owner: owner.into(), columns, select, name_digests })
    }

    fn place(&self, column: &str) -> usize {
        self.columns.iter().position(|(name, _)| name == column).unwrap_or(usize::MAX)
    }

    /// A digest of the cell with its column's name. They are added up, so neither the order of the columns counts,
    /// nor one that holds nothing.
    fn cell_digest(&self, row: &Row, column: usize, bytes: &mut u64) -> u64 {
        let (kind, value) = match row.cell(column) {
            ValueRef::Null => return 0,
            ValueRef::Integer(number) => (1, number as u64),
            ValueRef::Real(number) => (2, number.to_bits()),
            ValueRef::Text(text) | ValueRef::Blob(text) => {
                *bytes += text.len() as u64;
                (3, XxHash3_64::oneshot(text))
            }
        };
        joined(self.name_digests[column].wrapping_add(kind), value)
    }

    fn row_digest(&self, row: &Row, bytes: &mut u64) -> u64 {
        (0..self.columns.len()).fold(0, |sum, column| sum.wrapping_add(self.cell_digest(row, column, bytes)))
    }
}

fn joined(one: u64, other: u64) -> u64 {
    XxHash3_64::oneshot(&(u128::from(one) << 64 | u128::from(other)).to_le_bytes())
}

/// One session at one moment.
#[derive(Clone)]
pub(super) struct Digest {
    pub(super) id: String,
    /// Of its own row, and of how many messages it has.
    pub(super) quick: i64,
    /// Of all that is copied.
    pub(super) whole: i64,
    pub(super) messages: Vec<Message>,
    pub(super) bytes: u64,
}

/// What is copied from a store, and where it is.
pub(super) struct Layout {
    pub(super) sessions: Table,
    pub(super) messages: Table,
    pub(super) others: Vec<Table>,
    has_state: bool,
    pub(super) pins: Pins,
    pub(super) side_files: HashMap<String, Vec<String>>,
    pub(super) folder: PathBuf,
}

impl Layout {
    pub(super) fn read(store: &Reader) -> Result<Self> {
        let mut layout = store.read(|db| {
            let others = Dependents::for_another_store(db)?.owned_tables();
            Ok(Self {
                sessions: Table::of(db, "sessions", "id")?,
                messages: Table::of(db, "messages", "session_id")?,
                others: others
                    .iter()
                    .map(|(name, owner)| Table::of(db, name, owner))
                    .collect::<Result<_>>()?,
                has_state: db.schema.has(Feature::Meta),
                pins: db.own_pins(),
                side_files: HashMap::new(),
                folder: db.home.side_files(),
            })
        })?;
        layout.side_files = side_files::by_owner(store)?;
        layout.side_files.retain(|_, names| !names.is_empty());
        Ok(layout)
    }

    /// The digest of the session's own row and pin, and the row's size. `None` if it is gone.
    fn own_row(&self, db: &ReadTransaction, id: &str) -> Result<Option<(u64, u64)>> {
        let (mut bytes, is_pinned) = (0, self.pins.sessions.contains(id));
        let digest =
            db.first(&self.sessions.select, [id], |row| self.sessions.row_digest(row, &mut bytes))?;
        Ok(digest.map(|digest| (joined(digest, is_pinned.into()), bytes)))
    }

    pub(super) fn quick_digest(&self, db: &ReadTransaction, id: &str) -> Result<Option<i64>> {
        let sql = "SELECT count(*), max(id) FROM messages WHERE session_id = ?";
        let (count, last) = db.first(sql, [id], |row| (row.count(0), row.integer(1)))?.unwrap_or_default();
        Ok(self.own_row(db, id)?.map(|(own, _)| quick(own, count, last)))
    }

    /// This reads all of the session.
    pub(super) fn digest(&self, db: &ReadTransaction, id: &str) -> Result<Option<Digest>> {
        let Some((own, mut bytes)) = self.own_row(db, id)? else { return Ok(None) };
        let messages = self.messages_of(db, id)?;
        let mut whole = messages
            .iter()
            .fold(own, |digest, message| joined(digest, joined(message.id as u64, message.cells)));
        for table in &self.others {
            let rows = db.all(&table.select, [id], |row| joined(table.row_digest(row, &mut bytes), 0))?;
            whole = rows.into_iter().fold(whole, u64::wrapping_add);
        }
        for (key, value) in self.state_of(db, id)? {
            whole =
                whole.wrapping_add(joined(XxHash3_64::oneshot(key.as_bytes()), XxHash3_64::oneshot(&value)));
        }
        for name in self.side_files.get(id).into_iter().flatten() {
            let Ok(file) = self.folder.join(name).metadata() else { continue };
            let changed =
                file.modified().ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
            let stamp = joined(file.len(), changed.as_nanos() as u64);
            whole = whole.wrapping_add(joined(XxHash3_64::oneshot(name.as_bytes()), stamp));
        }
        let quick = quick(own, messages.len() as u64, messages.last().map(|it| it.id));
        bytes += messages.iter().map(|it| it.bytes).sum::<u64>();
        Ok(Some(Digest { id: id.into(), quick, whole: whole as i64, messages, bytes }))
    }

    /// The session's messages in order. In the kept store, only the columns of the copied store count.
    pub(super) fn messages_of(&self, db: &ReadTransaction, id: &str) -> Result<Vec<Message>> {
        let table = &self.messages;
        let (own_id, time, speech) =
            (table.place("id"), table.place("timestamp"), SPEECH.map(|name| table.place(name)));
        let mut messages = Vec::new();
        db.each(&table.select, [id], |row| {
            // An export and an import may cost a time its last digits.
            let moment = row.real(time).map_or(0, |at| (at * 1e3).round() as i64 as u64);
            let mut message = Message {
                id: row.integer(own_id).unwrap_or(0),
                speech: joined(moment, 0),
                cells: 0,
                bytes: 200,
            };
            for column in (0..table.columns.len()).filter(|column| *column != own_id) {
                let digest = table.cell_digest(row, column, &mut message.bytes);
                message.cells = message.cells.wrapping_add(digest);
                message.speech =
                    message.speech.wrapping_add(if speech.contains(&column) { digest } else { 0 });
            }
            messages.push(message);
            Ok(ControlFlow::<()>::Continue(()))
        })?;
        messages.sort_unstable_by_key(|message| message.id);
        Ok(messages)
    }

    /// The session's rows of `state_meta`.
    pub(super) fn state_of(&self, db: &ReadTransaction, id: &str) -> Result<Vec<(String, Vec<u8>)>> {
        if !self.has_state {
            return Ok(Vec::new());
        }
        let sql = format!("SELECT key, value FROM state_meta WHERE {STATE_OF_SESSIONS}");
        db.all(&sql, [serde_json::json!([id]).to_string()], |row| {
            (row.text(0).unwrap_or_default(), row.cell(1).as_bytes().unwrap_or_default().to_vec())
        })
    }
}

fn quick(own_row: u64, messages: u64, last: Option<i64>) -> i64 {
    joined(own_row, joined(messages, last.unwrap_or(0) as u64)) as i64
}
