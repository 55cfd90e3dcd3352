//! Every change to `messages`. Hermes' triggers keep the search indexes in step; this sets the trigram
//! tokenizer row by row, so that the SQLite which Hermes uses agrees with what they write.

use std::cell::OnceCell;
use std::ops::ControlFlow;

use rusqlite::types::ValueRef;
use rusqlite::{ToSql, params_from_iter};

use super::{AtNul, Cells, Feature, ReadTransaction, Role, Trigram, columns_with, quote, writer};
use crate::{Error, Result};

/// FTS5 writes out what it has gathered at the start of each statement, so many rows go into one.
const CELLS_PER_INSERT: usize = 20_000;

/// A row for [`MessageWrites::insert_all`]. It names only columns that the store has.
pub(crate) struct NewMessage<'a> {
    pub(crate) cells: Vec<(&'a str, ValueRef<'a>)>,
    /// How to index it, if it was in this store before.
    pub(crate) at_nul: Option<AtNul>,
}

impl NewMessage<'_> {
    fn columns(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|(name, _)| *name)
    }

    fn has_nul(&self) -> bool {
        self.cells.iter().any(|cell| match cell {
            ("content", ValueRef::Text(bytes) | ValueRef::Blob(bytes)) => bytes.contains(&0),
            _ => false,
        })
    }
}

pub(crate) struct MessageWrites<'a> {
    db: &'a ReadTransaction<'a>,
    trigram: &'a Trigram,
    for_new_rows: OnceCell<AtNul>,
}

impl<'a> MessageWrites<'a> {
    pub(super) fn new(db: &'a ReadTransaction<'a>, trigram: &'a Trigram) -> Result<Self> {
        // FTS5 loads a tokenizer on first use, so each index that a trigger feeds is asked for one word.
        let fed = "SELECT name FROM sqlite_master AS it WHERE sql LIKE 'CREATE VIRTUAL TABLE%USING fts5%' AND EXISTS (
                       SELECT 1 FROM sqlite_master WHERE type = 'trigger' AND tbl_name = 'messages' AND instr(sql, it.name))";
        for index in db.all(fed, [], |row| quote(&row.text(0).unwrap_or_default()))? {
            let trial = format!("SELECT 1 FROM {index} WHERE {index} MATCH 'zqx' LIMIT 1");
            db.first(&trial, [], |_| ()).map_err(explain_missing_tokenizer)?;
        }
        Ok(Self { db, trigram, for_new_rows: OnceCell::new() })
    }

    /// Inserts a message from those of `cells` for which the store has a column, and returns its id.
    pub(crate) fn insert(&self, cells: &[(&str, &dyn ToSql)]) -> Result<i64> {
        let has_nul = match cells.iter().find(|(name, _)| *name == "content") {
            Some((_, content)) => {
                self.db.first("SELECT instr(CAST(? AS BLOB), x'00')", [content], |row| row.flag(0))?
            }
            None => None,
        };
        self.prepare_for_insert(has_nul == Some(true))?;
        writer::insert(self.db.connection, "messages", &self.db.schema.messages, cells)
    }

    pub(crate) fn insert_text(&self, session: &str, role: &str, text: &str, at: f64) -> Result<i64> {
        self.insert(&[("session_id", &session), ("role", &role), ("content", &text), ("timestamp", &at)])
    }

    /// Copies message `id` into `session_id` as a live row, byte for byte.
    pub(crate) fn copy(&self, id: i64, session_id: &str) -> Result<()> {
        let left = columns_with("messages", &[Role::Address, Role::Liveness, Role::Identity, Role::Derived]);
        let schema = self.db.schema;
        let copied: Vec<_> = schema.messages.names().filter(|name| !left.contains(name)).map(quote).collect();
        let copied = copied.join(", ");
        let (active, live) = if schema.has(Feature::InactiveRows) { (", active", ", 1") } else { ("", "") };
        self.prepare_for_insert(characters_before_nul(self.db, id)?.is_some())?;
        let sql = format!(
            "INSERT INTO messages (session_id, {copied}{active}) SELECT ?, {copied}{live} FROM messages WHERE id = ?"
        );
        self.db.connection.prepare_cached(&sql)?.execute((session_id, id))?;
        Ok(())
    }

    /// Inserts messages in order, several times faster than one by one.
    pub(crate) fn insert_all(&self, messages: &[NewMessage]) -> Result<()> {
        let alike =
            messages.chunk_by(|one, next| one.at_nul == next.at_nul && one.columns().eq(next.columns()));
        for rows in alike.flat_map(|rows| rows.chunks(CELLS_PER_INSERT.div_ceil(rows[0].cells.len().max(1))))
        {
            match rows[0].at_nul {
                Some(at_nul) => self.trigram.set(at_nul),
                None => self.prepare_for_insert(rows.iter().any(NewMessage::has_nul))?,
            }
            let names: Vec<_> = rows[0].columns().map(quote).collect();
            let marks = vec![format!("({})", vec!["?"; names.len()].join(",")); rows.len()];
            let sql = format!("INSERT INTO messages ({}) VALUES {}", names.join(", "), marks.join(","));
            let values = rows.iter().flat_map(|row| &row.cells).map(|(_, value)| *value);
            self.db.connection.prepare_cached(&sql)?.execute(params_from_iter(values))?;
        }
        Ok(())
    }

    /// Deletes messages, taking out of the index exactly what was put in for each.
    pub(crate) fn delete_all(&self, ids: &[i64]) -> Result<()> {
        let (mut cut, mut whole) = (Vec::new(), Vec::new());
        for id in ids {
            if indexed_as(self.db, *id)? == Some(AtNul::ReadOn) { &mut whole } else { &mut cut }.push(*id);
        }
        let sql = "DELETE FROM messages WHERE id IN (SELECT value FROM json_each(?))";
        for (at_nul, ids) in [(AtNul::Stop, cut), (AtNul::ReadOn, whole)] {
            self.trigram.set(at_nul);
            self.db.connection.prepare_cached(sql)?.execute([serde_json::json!(ids).to_string()])?;
        }
        Ok(())
    }

    /// Runs `update` on message `id`, which keeps the way in which it is indexed.
    pub(crate) fn update<T>(&self, id: i64, update: impl FnOnce() -> Result<T>) -> Result<T> {
        self.trigram.set(indexed_as(self.db, id)?.unwrap_or(AtNul::Stop));
        update()
    }

    /// Deletes one message.
    pub(crate) fn delete(&self, id: i64) -> Result<()> {
        self.delete_all(&[id])
    }

    fn prepare_for_insert(&self, has_nul: bool) -> Result<()> {
        if has_nul && self.for_new_rows.get().is_none() {
            let _ = self.for_new_rows.set(newest_habit(self.db)?);
        }
        self.trigram.set(self.for_new_rows.get().copied().unwrap_or(AtNul::Stop));
        Ok(())
    }
}

/// How the newest message that starts with a NUL was indexed. With none, it is what Hermes' SQLite would do.
pub(crate) fn newest_habit(db: &ReadTransaction) -> Result<AtNul> {
    // The word index finds such rows by their first word, `json`, without a walk over all content.
    let candidates = if db.schema.has_table("messages_fts") {
        "SELECT rowid FROM messages_fts WHERE messages_fts MATCH '^json' ORDER BY rowid DESC"
    } else {
        "SELECT id FROM messages ORDER BY id DESC LIMIT 20000"
    };
    let habit = db.each(candidates, [], |row| {
        Ok(indexed_as(db, row.integer(0).unwrap_or(0))?.map_or(ControlFlow::Continue(()), ControlFlow::Break))
    })?;
    Ok(habit.unwrap_or_else(|| AtNul::of_hermes_in(db.home)))
}

/// How message `id` was indexed, from the number of trigrams recorded for it. `None` where the two kinds
/// agree, or the row is not in the index.
pub(crate) fn indexed_as(db: &ReadTransaction, id: i64) -> Result<Option<AtNul>> {
    if !db.schema.has_table("messages_fts_trigram_docsize") {
        return Ok(None);
    }
    let Some(before_nul) = characters_before_nul(db, id)? else { return Ok(None) };
    let sizes = "SELECT sz FROM messages_fts_trigram_docsize WHERE id = ?";
    let recorded = db.first(sizes, [id], |row| first_varint(row.cell(0).as_bytes().unwrap_or_default()))?;
    Ok(recorded.map(|count| if count <= before_nul.saturating_sub(2) { AtNul::Stop } else { AtNul::ReadOn }))
}

/// `None` if the content has no NUL.
fn characters_before_nul(db: &ReadTransaction, id: i64) -> Result<Option<u64>> {
    let sql = "SELECT length(CAST(content AS TEXT)) FROM messages WHERE id = ? AND instr(CAST(content AS BLOB), x'00')";
    db.first(sql, [id], |row| row.count(0))
}

fn first_varint(bytes: &[u8]) -> u64 {
    let length = bytes.iter().position(|byte| byte & 0x80 == 0).map_or(0, |last| last + 1);
    bytes[..length.min(8)].iter().fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f))
}

fn explain_missing_tokenizer(error: Error) -> Error {
    match error.cause().filter(|cause| cause.contains("no such tokenizer")) {
        Some(cause) => Error::unsupported("cannot change messages in this store")
            .because("one of its search indexes needs an extension that only Hermes loads")
            .because(cause)
            .with_hint(
                "do this in Hermes; or move lib/libfts5_cjk.so out of the home and start Hermes once, \
                 which switches that index off",
            ),
        None => error,
    }
}
