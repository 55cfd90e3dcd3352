//! The first half of copying a conversation between databases: from a store into a [`TrashDb`], with every
//! cell as it is. `put_back.rs` is the second half. Doing either twice does no harm.

use super::{Dependents, KEY, Link, MESSAGES, READ_ON, TrashDb};
use crate::Result;
use crate::store::message_writes::indexed_as;
use crate::store::{Annotations, AtNul, Cell, Cells, ReadTransaction, Record};

/// The rows for [`TrashDb::keep`].
pub(super) fn messages(db: &ReadTransaction, ids: &[i64]) -> Result<Vec<Record>> {
    let sql = format!("SELECT id AS {KEY}, * FROM messages WHERE id IN (SELECT value FROM json_each(?))");
    let mut records = Record::all(db.connection, &sql, [serde_json::json!(ids).to_string()])?;
    for record in &mut records {
        if record.get("content").value().as_bytes().is_ok_and(|content| content.contains(&0))
            && let Some(at_nul) = indexed_as(db, record.integer("id").unwrap_or(0))?
        {
            record.set(READ_ON, Cell::Integer((at_nul == AtNul::ReadOn).into()));
        }
    }
    Ok(records)
}

/// The sessions with all that belongs to them, but for their messages.
pub(super) fn sessions(
    db: &ReadTransaction,
    trash_db: &TrashDb,
    unit: i64,
    sessions: &[String],
    (dependents, annotations): (&Dependents, &Annotations),
    has_all_messages: bool,
) -> Result<()> {
    let (ids, among) = (serde_json::json!(sessions).to_string(), "IN (SELECT value FROM json_each(?))");
    let count = if has_all_messages {
        "NULL"
    } else {
        "(SELECT count(*) FROM messages WHERE session_id = sessions.id)"
    };
    let rows = format!("SELECT rowid AS {KEY}, {count} AS {MESSAGES}, * FROM sessions WHERE id {among}");
    trash_db.keep(unit, "sessions", &Record::all(db.connection, &rows, [&ids])?)?;
    for (table, records) in dependents.rows(db, sessions)? {
        trash_db.keep(unit, table, &records)?;
    }
    let children = format!("SELECT id, parent_session_id FROM sessions WHERE parent_session_id {among}");
    for (child, parent) in
        db.all(&children, [&ids], |row| row.text(0).zip(row.text(1)))?.into_iter().flatten()
    {
        trash_db.keep_link(unit, &Link { child, parent })?;
    }
    trash_db.keep_annotations(unit, &annotations.of(sessions))
}
