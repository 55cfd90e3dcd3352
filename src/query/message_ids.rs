//! Ids of messages, read without their rows.

use crate::Result;
use crate::store::{Cells, ReadTransaction};

/// The lowest and the highest, if there are any. Each has its own subquery, which makes it a single seek.
pub(super) fn range(db: &ReadTransaction) -> Result<Option<(i64, i64)>> {
    let sql = "SELECT (SELECT min(id) FROM messages), (SELECT max(id) FROM messages)";
    Ok(db.first(sql, [], |row| row.integer(0).zip(row.integer(1)))?.flatten())
}

/// In order.
pub(super) fn of_session(db: &ReadTransaction, session: &str) -> Result<Vec<i64>> {
    let sql = "SELECT id FROM messages WHERE session_id = ?";
    let mut ids = db.all(sql, [session], |row| row.integer(0).unwrap_or(0))?;
    ids.sort_unstable();
    Ok(ids)
}
