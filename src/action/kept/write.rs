//! One transaction of a keep. The copied store is only read, in short steps.

use std::collections::{HashMap, HashSet};

use rusqlite::params_from_iter;
use rusqlite::types::ValueRef;
use sha2::{Digest as _, Sha256};

use super::digest::{Digest, Layout, Table};
use super::merge::{Message, merge};
use crate::action::cleanup::dependents::STATE_OF_SESSIONS;
use crate::action::cleanup::side_files;
use crate::files::Existing;
use crate::model::time;
use crate::store::kept_schema::{self, COPIES};
use crate::store::{
    AtNul, Cell, Cells, NewMessage, ReadTransaction, Reader, Record, Transaction, Writer, prompts, quote,
    record,
};
use crate::{Error, NextStep, Result, files, store};

/// The messages that are in memory at a time.
const BYTES_PER_READ: u64 = 2 << 20;
/// Room that is left to Hermes.
const SPARE_BYTES: u64 = 16 << 20;

pub(super) fn write(from: &Reader, to: &Writer, layout: &Layout, batch: &[Digest]) -> Result<()> {
    let needed = 2 * batch.iter().map(|it| it.bytes).sum::<u64>() + SPARE_BYTES;
    files::require_room(&to.home().store_path(), needed, "for the kept store", NextStep::FreeSpace)?;
    store::create(to.home(), to.reader().wait_policy())?;
    super::set_aside(from, to, batch.iter().map(|it| &it.id))?;
    // They come first, so that a copy whose digest is noted has its files.
    for name in batch.iter().filter_map(|it| layout.side_files.get(&it.id)).flatten() {
        let (original, copy) = (layout.folder.join(name), to.home().side_files().join(name));
        let stamp =
            |path: &std::path::Path| path.metadata().ok().map(|file| (file.len(), file.modified().ok()));
        if stamp(&original) != stamp(&copy) {
            side_files::copy(&original, &copy, Existing::Replace)?;
        }
    }
    let mut is_first_try = true;
    to.transaction(|kept| {
        // With all its pages in memory, a transaction keeps readers out only while it commits.
        kept.connection.execute_batch("PRAGMA cache_size = -14000; PRAGMA defer_foreign_keys = ON")?;
        for table in [&layout.sessions, &layout.messages].into_iter().chain(&layout.others) {
            kept_schema::widen(kept.connection, &table.name, &table.owner, &table.columns)?;
        }
        let is_fresh = std::mem::take(&mut is_first_try);
        let originals = from.read(|db| {
            let read = |digest: &Digest| {
                // Another keep may have copied a later state since this one looked.
                let is_current = is_fresh && !kept.has_session(&digest.id)?;
                let digest = if is_current { Some(digest.clone()) } else { layout.digest(db, &digest.id)? };
                digest.map(|digest| Original::read(db, layout, digest)).transpose()
            };
            batch.iter().filter_map(|digest| read(digest).transpose()).collect::<Result<Vec<_>>>()
        })?;
        let mut changes = Changes::default();
        for original in originals {
            original.write(kept, layout, &mut changes)?;
        }
        changes.write(from, kept, &layout.messages)
    })
}

/// It is busy, so the transaction starts again.
fn changed(id: impl std::fmt::Display) -> Error {
    Error::busy(format!("{id} changed while it was being copied")).with_hint("try again")
}

/// A damaged row must not keep its conversation from being copied.
fn fill_required(mut record: Record) -> Record {
    for (names, empty) in
        [(kept_schema::REQUIRED_TEXT, Cell::text("")), (kept_schema::REQUIRED_TIMES, Cell::Real(0.0))]
    {
        let missing = record
            .cells()
            .find_map(|(name, value)| names.into_iter().find(|it| *it == name && value == ValueRef::Null));
        missing.into_iter().for_each(|name| record.set(name, empty.clone()));
    }
    record
}

/// All of a session but its messages.
struct Original {
    digest: Digest,
    session: Record,
    prompts: Vec<Record>,
    /// For each of the layout's other tables.
    others: Vec<Vec<Record>>,
    state: Vec<(String, Vec<u8>)>,
}

impl Original {
    fn read(db: &ReadTransaction, layout: &Layout, digest: Digest) -> Result<Self> {
        let id = &digest.id;
        let rows = |table: &Table| Record::all(db.connection, &table.select, [id]);
        let mut session = fill_required(rows(&layout.sessions)?.pop().ok_or_else(|| changed(id))?);
        let mut prompts = Vec::new();
        for key in prompts::keys(db).into_iter().map(|key| session.get(key)).filter(|key| **key != Cell::Null)
        {
            prompts.extend(Record::all(
                db.connection,
                "SELECT hash, prompt FROM system_prompts WHERE hash = ?",
                [key.value()],
            )?);
        }
        // Older stores repeat a long prompt in every session.
        if let (Cell::Text(text), Cell::Null) =
            (session.get("system_prompt").clone(), session.get("system_prompt_hash"))
        {
            let key = Cell::text(format!("{:x}", Sha256::digest(&text)));
            prompts.push(Record::of(vec![("hash".into(), key.clone()), ("prompt".into(), Cell::Text(text))]));
            session.set("system_prompt", Cell::Null);
            session.set("system_prompt_hash", key);
        }
        if layout.pins.sessions.contains(id) || *session.get("pinned") == Cell::Null {
            session.set("pinned", Cell::Integer(layout.pins.sessions.contains(id).into()));
        }
        let others = layout.others.iter().map(rows).collect::<Result<_>>()?;
        Ok(Self { session, prompts, others, state: layout.state_of(db, id)?, digest })
    }

    fn write(mut self, kept: &Transaction, layout: &Layout, changes: &mut Changes) -> Result<()> {
        let id = &self.digest.id.clone();
        let copy =
            kept.first("SELECT started_at, parent_session_id FROM sessions WHERE id = ?", [id], |row| {
                (
                    time::is_same(row.real(0).or(Some(0.0)), self.session.real("started_at").or(Some(0.0))),
                    Cell::of(row.cell(1)),
                )
            })?;
        for prompt in &self.prompts {
            prompts::put(kept, prompt.get("hash").value(), prompt.get("prompt").value())?;
        }
        let copied = match copy {
            Some((true, parent)) => {
                // Hermes cuts the link to a parent that it deletes.
                if *self.session.get("parent_session_id") == Cell::Null {
                    self.session.set("parent_session_id", parent);
                }
                prompts::releasing(kept, id, || update(kept, "sessions", &self.session, id.as_str().into()))?;
                self.remove_dependents(kept, layout)?;
                layout.messages_of(kept, id)?
            }
            Some((false, _)) => return Err(changed(id)),
            None => {
                record::insert(
                    kept.connection,
                    "INSERT",
                    "sessions",
                    &self.session.cells().collect::<Vec<_>>(),
                )?;
                Vec::new()
            }
        };
        for (table, rows) in layout.others.iter().zip(&self.others) {
            for row in rows {
                record::insert(kept.connection, "INSERT", &table.name, &row.cells().collect::<Vec<_>>())?;
            }
        }
        for (key, value) in &self.state {
            kept.execute("REPLACE INTO state_meta VALUES (?, ?)", (key, ValueRef::Text(value)))?;
        }
        let offset = changes.add(kept, &self.digest, &copied)?;
        let note = (id, self.digest.whole, self.digest.quick, offset, kept.now);
        kept.execute(&format!("REPLACE INTO {COPIES} VALUES (?, ?, ?, ?, ?)"), note).map(drop)
    }

    fn remove_dependents(&self, kept: &Transaction, layout: &Layout) -> Result<()> {
        let id = &self.digest.id;
        for Table { name, owner, .. } in &layout.others {
            kept.execute(&format!("DELETE FROM {} WHERE {} = ?", quote(name), quote(owner)), [id])?;
        }
        let ids = serde_json::json!([id]).to_string();
        kept.execute(&format!("DELETE FROM state_meta WHERE {STATE_OF_SESSIONS}"), [ids]).map(drop)
    }
}

/// Sets the cells of the row with this id. Columns that the record lacks keep what an earlier store had in them.
fn update(kept: &Transaction, table: &str, record: &Record, id: ValueRef) -> Result<()> {
    let cells = || record.cells().filter(|(name, _)| *name != "id");
    let names: Vec<_> = cells().map(|(name, _)| quote(name) + " = ?").collect();
    let values = cells().map(|(_, value)| value).chain([id]);
    kept.execute(&format!("UPDATE {table} SET {} WHERE id = ?", names.join(", ")), params_from_iter(values))
        .map(drop)
}

/// The messages that the transaction has yet to write, each with its id in the kept store.
#[derive(Default)]
struct Changes {
    rows: Vec<(i64, Message)>,
    new_ids: HashSet<i64>,
}

impl Changes {
    /// Returns the session's offset.
    fn add(&mut self, kept: &Transaction, digest: &Digest, copied: &[Message]) -> Result<i64> {
        let offset = kept.first(
            &format!("SELECT id_offset FROM {COPIES} WHERE session_id = ?"),
            [&digest.id],
            |row| row.integer(0),
        )?;
        let as_json = |ids: &[i64]| [serde_json::json!(ids).to_string()];
        let is_taken = |ids: &[i64]| {
            let sql = "SELECT 1 FROM json_each(?) JOIN messages ON messages.id = value";
            Ok(ids.iter().any(|id| self.new_ids.contains(id)) || kept.exists(sql, as_json(ids))?)
        };
        let merge = merge(&digest.messages, copied, offset.flatten().unwrap_or(0), is_taken)?;
        if !copied.is_empty() {
            kept.messages()?.delete_all(&merge.delete)?;
            let retire = "UPDATE messages SET active = 0, compacted = 1 WHERE id IN (SELECT value FROM json_each(?)) AND active IS NOT 0";
            kept.execute(retire, as_json(&merge.retire))?;
        }
        self.new_ids.extend(merge.insert.iter().map(|it| it.id + merge.offset));
        self.rows.extend(merge.insert.iter().chain(&merge.update).map(|it| (it.id + merge.offset, *it)));
        Ok(merge.offset)
    }

    fn write(mut self, from: &Reader, kept: &Transaction, table: &Table) -> Result<()> {
        // The search index takes ascending ids in one go.
        self.rows.sort_unstable_by_key(|(id, _)| *id);
        let (writes, mut rest) = (kept.messages()?, self.rows.as_slice());
        let columns: Vec<_> =
            table.columns.iter().map(|(name, _)| format!("messages.{}", quote(name))).collect();
        let sql =
            format!("SELECT {} FROM json_each(?) JOIN messages ON messages.id = value", columns.join(", "));
        while !rest.is_empty() {
            let mut bytes = 0;
            let fills = |(_, it): &(i64, Message)| {
                bytes += it.bytes;
                bytes >= BYTES_PER_READ
            };
            let count = rest.iter().position(fills).map_or(rest.len(), |last| last + 1);
            let some = rest.split_off(..count).unwrap_or_default();
            let ids = serde_json::json!(some.iter().map(|(_, it)| it.id).collect::<Vec<_>>()).to_string();
            let records = from.read(|db| Record::all(db.connection, &sql, [&ids]))?;
            let mut records: HashMap<_, _> =
                records.into_iter().map(|record| (record.integer("id"), record)).collect();
            let mut new = Vec::new();
            for (id, message) in some {
                let record = records.remove(&Some(message.id)).ok_or_else(|| changed("a conversation"))?;
                let mut record = fill_required(record);
                record.set("id", Cell::Integer(*id));
                if self.new_ids.contains(id) {
                    new.push(record);
                } else {
                    writes.update(*id, || update(kept, "messages", &record, ValueRef::Integer(*id)))?;
                }
            }
            let new =
                new.iter().map(|it| NewMessage { cells: it.cells().collect(), at_nul: Some(AtNul::ReadOn) });
            writes.insert_all(&new.collect::<Vec<_>>())?;
        }
        Ok(())
    }
}
