//! Marks on the sessions of which the store holds only a part.
//!
//! Work that takes several transactions sets a mark in the first and clears it in the last. So every state of
//! the store, and every copy of one, says by itself which conversations are not whole. The marks are rows of
//! `state_meta`, whose other keys Hermes leaves alone.

use super::{Cells, Feature, Queries, ReadTransaction, Transaction};
use crate::{Error, ErrorKind, Result};

/// With a colon and a session's id, the key of a mark whose value is the entry of the trash that has the rest.
const SPLIT: &str = "petasos:split";
/// The same for a mark that no entry can clear. It goes along when the session is deleted or brought back.
const PARTIAL: &str = "petasos:partial";

/// Where the rest of a session is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Rest {
    /// In this entry, during a delete or an undo. `shift` is what this store adds to the ids of its messages.
    InTrash { entry: String, shift: i64 },
    /// In the file that an import was reading.
    NotImported,
    /// Deleted with no trash.
    Deleted,
    /// It was in an entry of the trash, or in a store, that is gone.
    Lost,
}

impl Rest {
    /// The key and the value of the mark on session `id`.
    pub(crate) fn row(&self, id: &str) -> (String, String) {
        let (kind, value) = match self {
            Self::InTrash { entry, shift: 0 } => (SPLIT, entry.clone()),
            Self::InTrash { entry, shift } => (SPLIT, format!("{entry}+{shift}")),
            Self::NotImported => (PARTIAL, "import".into()),
            Self::Deleted => (PARTIAL, "delete".into()),
            Self::Lost => (PARTIAL, "lost".into()),
        };
        (format!("{kind}:{id}"), value)
    }

    fn in_trash(value: &str) -> Self {
        let shifted = value.split_once('+').and_then(|(entry, shift)| Some((entry, shift.parse().ok()?)));
        let (entry, shift) = shifted.unwrap_or((value, 0));
        Self::InTrash { entry: entry.into(), shift }
    }

    pub(crate) fn entry(&self) -> Option<&str> {
        if let Self::InTrash { entry, .. } = self { Some(entry) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mark {
    pub(crate) session: String,
    pub(crate) rest: Rest,
}

/// The marks on sessions that exist.
pub(crate) fn marks(db: &ReadTransaction) -> Result<Vec<Mark>> {
    if db.schema.has(Feature::Meta) { marks_in(db.connection) } else { Ok(Vec::new()) }
}

/// The same for any database that has `state_meta`.
pub(crate) fn marks_in(store: &rusqlite::Connection) -> Result<Vec<Mark>> {
    let sql = "SELECT key, value FROM state_meta WHERE key > 'petasos:' AND key < 'petasos;'";
    let mut marks = Vec::new();
    for [key, value] in store.all(sql, [], |row| [0, 1].map(|at| row.text(at).unwrap_or_default()))? {
        let session_after = |kind| key.strip_prefix(kind)?.strip_prefix(':');
        let (session, rest) = match (session_after(SPLIT), session_after(PARTIAL), value.as_str()) {
            (Some(session), ..) => (session, Rest::in_trash(&value)),
            (_, Some(session), "import") => (session, Rest::NotImported),
            (_, Some(session), "delete") => (session, Rest::Deleted),
            (_, Some(session), _) => (session, Rest::Lost),
            _ => continue,
        };
        if store.prepare_cached("SELECT 1 FROM sessions WHERE id = ?")?.exists([session])? {
            marks.push(Mark { session: session.to_owned(), rest });
        }
    }
    Ok(marks)
}

pub(crate) fn mark(transaction: &Transaction, sessions: &[String], rest: &Rest) -> Result<()> {
    for_each(transaction, "REPLACE INTO state_meta (key, value) VALUES (?, ?)", sessions, rest)
}

/// A session is split with one entry at most, so any [`Rest::InTrash`] clears that mark.
pub(crate) fn clear(transaction: &Transaction, sessions: &[String], rest: &Rest) -> Result<()> {
    let sql = match rest {
        Rest::InTrash { .. } => "DELETE FROM state_meta WHERE key = ? AND ? NOT NULL",
        _ => "DELETE FROM state_meta WHERE key = ? AND value = ?",
    };
    for_each(transaction, sql, sessions, rest)
}

/// For a session that enters the store. Hermes may have deleted an earlier one of its id, and left the marks.
pub(crate) fn clear_all(transaction: &Transaction, session: &str) -> Result<()> {
    if transaction.schema.has(Feature::Meta) {
        let sql = "DELETE FROM state_meta WHERE key IN (?1 || ':' || ?3, ?2 || ':' || ?3)";
        transaction.execute(sql, (SPLIT, PARTIAL, session))?;
    }
    Ok(())
}

fn for_each(transaction: &Transaction, sql: &str, sessions: &[String], rest: &Rest) -> Result<()> {
    let mut sessions = sessions.iter().filter(|_| transaction.schema.has(Feature::Meta));
    sessions.try_for_each(|id| transaction.execute(sql, rest.row(id)).map(drop))
}

/// Fails if the store holds only a part of any of these sessions.
pub(crate) fn require_whole(db: &ReadTransaction, sessions: &[String]) -> Result<()> {
    let mut marks = marks(db)?;
    marks.retain(|mark| sessions.contains(&mark.session));
    describe(&marks).map_or(Ok(()), Err)
}

/// Fails while the rest of this session is in the trash.
pub(crate) fn require_not_split(db: &ReadTransaction, session: &str) -> Result<()> {
    let mut marks = marks(db)?;
    marks.retain(|mark| mark.session == session && mark.rest.entry().is_some());
    describe(&marks).map_or(Ok(()), Err)
}

/// What to tell the user about these marks, if there are any.
pub(crate) fn describe(marks: &[Mark]) -> Option<Error> {
    let Mark { session, rest } = marks.first()?;
    let message = match marks.len() {
        1 => format!("the conversation {session} is incomplete"),
        count => format!("{count} sessions are incomplete, such as {session}"),
    };
    let (cause, hint) = match rest {
        Rest::InTrash { entry, .. } => (
            format!(
                "a delete, an undo or a move is still running or was interrupted, and the rest is in the trash entry {entry}"
            ),
            hint!["wait for that command, or run ", Repair, " to make it whole"],
        ),
        Rest::NotImported => (
            "an import is still running or was interrupted, and its later segments are missing".into(),
            "run that import again".into(),
        ),
        Rest::Deleted => (
            "a delete with --no-trash is still running or was interrupted".into(),
            "delete it again to remove the rest, or export what is left".into(),
        ),
        Rest::Lost => (
            "a delete or an undo did not finish in this store, and the trash no longer has the rest".into(),
            "look for it in another backup, or export what is left and delete it".into(),
        ),
    };
    Some(Error::new(ErrorKind::Incomplete, message).because(cause).with_hint(hint))
}

/// The standing warning that fits this state of the store. A table that cannot be read is for the query
/// itself, or for the doctor, to report.
pub(super) fn warning(db: &ReadTransaction) -> Option<Error> {
    describe(&marks(db).unwrap_or_default())
}
