//! What the store holds of a unit in the trash. An id and a start time do not tell, since an older backup of
//! the store has those too.

use rusqlite::types::ValueRef;

use super::{KEY, MESSAGES, TrashDb, Unit};
use crate::Result;
use crate::store::{Cell, Cells, ReadTransaction, Record};

/// Messages are compared in pieces of this many bytes.
const PIECE_BYTES: u64 = 4 << 20;

/// Whether the store has sessions with the ids of these.
pub(super) enum Presence {
    Absent,
    /// They started at the same time, so they are these, an older state of these, or an imported copy.
    Same(String),
    Other(String),
}

impl Presence {
    pub(super) fn of(db: &ReadTransaction, sessions: &[Record]) -> Result<Self> {
        let mut presence = Self::Absent;
        for session in sessions {
            let sql = "SELECT started_at IS ? FROM sessions WHERE id = ?";
            let key = (session.get("started_at").value(), session.get("id").value());
            let id = session.text("id").unwrap_or_default();
            match db.first(sql, key, |row| row.flag(0))? {
                Some(false) => return Ok(Self::Other(id)),
                Some(true) => presence = Self::Same(id),
                None => {}
            }
        }
        Ok(presence)
    }
}

/// What the store has in the place of some rows. The worst case of several comes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rows {
    Same,
    Missing,
    Different,
}

impl Rows {
    /// `message` has the id that it would have in the store. Hermes changes its other cells in place.
    pub(super) fn of_message(db: &ReadTransaction, message: &Record) -> Result<Self> {
        let sql = "SELECT session_id IS ?2 AND role IS ?3 AND content IS ?4 AND timestamp IS ?5 AND tool_calls IS ?6
            FROM messages WHERE id = ?1";
        let cells: [ValueRef; 6] = ["id", "session_id", "role", "content", "timestamp", "tool_calls"]
            .map(|name| message.get(name).value());
        Ok(match db.first(sql, cells, |row| row.flag(0))? {
            Some(true) => Self::Same,
            Some(false) => Self::Different,
            None => Self::Missing,
        })
    }

    /// All sessions and messages of a unit, and how many of the messages the store lacks.
    pub(super) fn of_unit(
        db: &ReadTransaction,
        trash_db: &TrashDb,
        unit: &Unit,
        sessions: &[Record],
    ) -> Result<(Self, u64)> {
        for session in sessions {
            if !matches!(Presence::of(db, std::slice::from_ref(session))?, Presence::Same(_)) {
                return Ok((Self::Different, 0));
            }
        }
        let (mut worst, mut missing, mut last) = (Self::Same, 0, i64::MIN);
        loop {
            let piece = trash_db.messages(unit.number, last, &mut { PIECE_BYTES })?;
            let Some(next) = piece.last().and_then(|message| message.integer(KEY)) else {
                return Ok((worst, missing));
            };
            for message in piece {
                let found = Self::of_message(db, &shifted(message, unit.shift))?;
                (worst, missing) = (worst.max(found), missing + u64::from(found == Self::Missing));
            }
            last = next;
        }
    }
}

/// How many messages the store has in these sessions.
pub(super) fn stored_messages(db: &ReadTransaction, sessions: &[Record]) -> Result<u64> {
    let sql = "SELECT count(*) FROM messages WHERE session_id = ?";
    let count = |session: &Record| db.first(sql, [session.get("id").value()], |row| row.count(0));
    sessions.iter().map(|session| Ok(count(session)?.unwrap_or(0))).sum()
}

/// The least number of messages that a unit had when it was split. Version 0.1 kept only Hermes' own counter.
pub(super) fn messages_before_split(sessions: &[Record], is_counted: bool) -> u64 {
    let column = if is_counted { MESSAGES } else { "message_count" };
    sessions
        .iter()
        .filter_map(|session| u64::try_from(session.integer(column)?).ok())
        .fold(0, u64::saturating_add)
}

/// A message with the ids that it gets in a store where others have taken its own.
pub(super) fn shifted(mut message: Record, shift: i64) -> Record {
    for column in ["id", "display_order"] {
        if let Some(id) = message.integer(column) {
            message.set(column, Cell::Integer(id.saturating_add(shift)));
        }
    }
    message
}
