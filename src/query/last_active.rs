//! When sessions were last active, answered from the index on `messages` alone.

use rusqlite::types::ValueRef;
use rusqlite::{Row, params_from_iter};

use crate::Result;
use crate::model::{LATEST_PLAUSIBLE, Session, time};
use crate::store::{Cells, Part, ReadTransaction};

const SESSIONS_PER_PIECE: usize = 128;
/// With fewer, the work is done by the time that a second connection is open.
const PIECES_FOR_TWO: usize = 8;

/// A session, known so far only from indexes, and the time by which it is sorted.
pub(super) struct Candidate {
    pub(super) rowid: i64,
    pub(super) id: String,
    pub(super) at: Option<f64>,
}

pub(super) fn last_active(db: &ReadTransaction, session: &Session) -> Result<Option<f64>> {
    let db = db.kept.filter(|_| session.is_only_kept()).unwrap_or(db);
    let sql = "SELECT max(timestamp) FROM messages WHERE session_id = ?";
    let newest = match db.first(sql, [&session.id], |row| sound_maximum(row, 0))?.flatten() {
        Some(newest) => newest,
        None => newest_among_bad_cells(db, &session.id)?,
    };
    Ok(time::latest(newest, session.heartbeat).or(session.started_at))
}

/// Every session with its own last activity or start, whichever is later. Only indexes are read,
/// because a long prompt lies between its id and most other columns.
pub(super) fn of_every_session(db: &ReadTransaction) -> Result<Vec<Candidate>> {
    let (mut candidates, only_kept) = (in_one_store(db)?, db.only_kept()?);
    if let Some(kept) = db.kept.filter(|_| !only_kept.is_empty()) {
        let more = in_one_store(kept)?.into_iter().filter(|it| only_kept.contains(&it.id));
        candidates.extend(more.map(|it| Candidate { rowid: Part::Kept.shared_rowid(it.rowid), ..it }));
    }
    Ok(candidates)
}

pub(super) fn in_one_store(db: &ReadTransaction) -> Result<Vec<Candidate>> {
    let (mut candidates, mut times) = (Vec::new(), Vec::new());
    for answer in db.map_pieces(&pieces(db)?, PIECES_FOR_TWO, |db, piece| piece.read(db))? {
        match answer {
            Answer::Sessions(found) => candidates.extend(found),
            Answer::Times(found) => times.extend(found),
        }
    }
    // Both come nearly sorted, which makes this quicker than a map.
    candidates.sort_by_key(|candidate| candidate.rowid);
    times.sort_by_key(|(rowid, _)| *rowid);
    let mut times = times.into_iter().peekable();
    for candidate in &mut candidates {
        while let Some((rowid, at)) = times.next_if(|(rowid, _)| *rowid <= candidate.rowid) {
            candidate.at = time::latest(candidate.at, at.filter(|_| rowid == candidate.rowid));
        }
    }
    Ok(candidates)
}

/// A part of the pass over all sessions.
enum Piece {
    /// A column of times, of every session that has one.
    Times(&'static str),
    /// The sessions that meet a condition on their id, with its parameters.
    Sessions(&'static str, Vec<String>),
}

enum Answer {
    Times(Vec<(i64, Option<f64>)>),
    Sessions(Vec<Candidate>),
}

fn pieces(db: &ReadTransaction) -> Result<Vec<Piece>> {
    let (mut bounds, mut passed) = (vec![String::new()], 0);
    db.all("SELECT id FROM sessions ORDER BY id", [], |row| {
        passed += 1;
        if passed % SESSIONS_PER_PIECE == 0 {
            // Only sound text sorts the same when it is bound again.
            bounds.extend(row.cell(0).as_str().ok().map(str::to_owned));
        }
    })?;
    let times = ["last_activity_at", "started_at"].into_iter().filter(|it| db.schema.sessions.has(it));
    let mut pieces: Vec<_> = times.map(Piece::Times).collect();
    pieces.extend(bounds.windows(2).map(|pair| Piece::Sessions("id >= ? AND id < ?", pair.to_vec())));
    pieces.push(Piece::Sessions("id >= ?", Vec::from_iter(bounds.pop())));
    pieces.push(Piece::Sessions("id IS NULL", Vec::new()));
    Ok(pieces)
}

impl Piece {
    fn read(&self, db: &ReadTransaction) -> Result<Answer> {
        match self {
            Self::Times(column) => {
                let sql = format!("SELECT rowid, {column} FROM sessions WHERE {column} IS NOT NULL");
                db.all(&sql, [], |row| (row.integer(0).unwrap_or(0), row.time(1))).map(Answer::Times)
            }
            Self::Sessions(condition, bounds) => {
                let sql = format!(
                    "SELECT rowid, id, (SELECT max(timestamp) FROM messages WHERE session_id = sessions.id)
                     FROM sessions WHERE {condition}"
                );
                let candidates = db.all(&sql, params_from_iter(bounds), |row| {
                    let id = row.text(1).unwrap_or_default();
                    let at = sound_maximum(row, 2).map_or_else(|| newest_among_bad_cells(db, &id), Ok)?;
                    Ok(Candidate { rowid: row.integer(0).unwrap_or(0), id, at })
                })?;
                candidates.into_iter().collect::<Result<_>>().map(Answer::Sessions)
            }
        }
    }
}

/// The value of `max(timestamp)`, or `None` if a bad cell won. Text and huge numbers sort last.
fn sound_maximum(row: &Row, column: usize) -> Option<Option<f64>> {
    match row.cell(column) {
        ValueRef::Null => Some(None),
        ValueRef::Real(_) | ValueRef::Integer(_) => row.time(column).map(Some),
        _ => None,
    }
}

fn newest_among_bad_cells(db: &ReadTransaction, id: &str) -> Result<Option<f64>> {
    let sql = "SELECT max(timestamp) FROM messages WHERE session_id = ?1 AND timestamp <= ?2
               UNION ALL SELECT timestamp FROM messages WHERE session_id = ?1 AND timestamp > ?2";
    Ok(db.all(sql, (id, LATEST_PLAUSIBLE), |row| row.time(0))?.into_iter().fold(None, time::latest))
}
