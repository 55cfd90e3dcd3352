//! When sessions were last active, answered from the index on `messages` alone.

use std::collections::HashMap;

use rusqlite::Row;
use rusqlite::types::ValueRef;

use crate::Result;
use crate::model::session::Session;
use crate::model::time::{self, LATEST_PLAUSIBLE};
use crate::store::Visit;
use crate::store::cell::Cells;

/// A session, known so far only from indexes, and the time by which it is sorted.
pub(super) struct Candidate {
    pub(super) rowid: i64,
    pub(super) id: String,
    pub(super) at: Option<f64>,
}

pub(super) fn last_active(visit: &Visit, session: &Session) -> Result<Option<f64>> {
    let sql = "SELECT max(timestamp) FROM messages WHERE session_id = ?";
    let newest = match visit.first(sql, [&session.id], |row| sound_maximum(row, 0))?.flatten() {
        Some(newest) => newest,
        None => newest_among_bad_cells(visit, &session.id)?,
    };
    Ok(time::latest(newest, session.heartbeat).or(session.started_at))
}

/// Every session with its own last activity or start, whichever is later. Only indexes are read,
/// because a long prompt lies between its id and most other columns.
pub(super) fn of_every_session(visit: &Visit) -> Result<Vec<Candidate>> {
    let sql = "SELECT rowid, id, (SELECT max(timestamp) FROM messages WHERE session_id = sessions.id)
               FROM sessions ORDER BY id";
    let rows = visit.all(sql, [], |row| (row.integer(0).unwrap_or(0), row.text(1), sound_maximum(row, 2)))?;
    let heartbeats = heartbeats(visit)?;
    let starts = visit.all("SELECT rowid, started_at FROM sessions", [], |row| {
        (row.integer(0).unwrap_or(0), row.time(1))
    })?;
    let starts: HashMap<_, _> = starts.into_iter().collect();
    let candidates = rows.into_iter().map(|(rowid, id, newest)| {
        let id = id.unwrap_or_default();
        let newest = newest.map_or_else(|| newest_among_bad_cells(visit, &id), Ok)?;
        let at = [&heartbeats, &starts]
            .iter()
            .fold(newest, |at, times| time::latest(at, times.get(&rowid).copied().flatten()));
        Ok(Candidate { rowid, id, at })
    });
    candidates.collect()
}

fn heartbeats(visit: &Visit) -> Result<HashMap<i64, Option<f64>>> {
    if !visit.schema.sessions.has("last_activity_at") {
        return Ok(HashMap::new());
    }
    let sql = "SELECT rowid, last_activity_at FROM sessions WHERE last_activity_at IS NOT NULL";
    Ok(visit.all(sql, [], |row| (row.integer(0).unwrap_or(0), row.time(1)))?.into_iter().collect())
}

/// The value of `max(timestamp)`, or `None` if a bad cell won. Text and huge numbers sort last.
fn sound_maximum(row: &Row, column: usize) -> Option<Option<f64>> {
    match row.cell(column) {
        ValueRef::Null => Some(None),
        ValueRef::Real(_) | ValueRef::Integer(_) => row.time(column).map(Some),
        _ => None,
    }
}

fn newest_among_bad_cells(visit: &Visit, id: &str) -> Result<Option<f64>> {
    let sql = "SELECT max(timestamp) FROM messages WHERE session_id = ?1 AND timestamp <= ?2
               UNION ALL SELECT timestamp FROM messages WHERE session_id = ?1 AND timestamp > ?2";
    Ok(visit.all(sql, (id, LATEST_PLAUSIBLE), |row| row.time(0))?.into_iter().fold(None, time::latest))
}
