//! Reopening a conversation, as Hermes does when it resumes one.

use rusqlite::types::{Null, Value};

use crate::Result;
use crate::model::session::{Markers, Session};
use crate::model::{Kinship, lineage};
use crate::query::resolve;
use crate::query::sessions::Sessions;
use crate::store::Writer;
use crate::store::cell::Cells;
use crate::store::writer::Transaction;

/// What [`reopen`] changed, so that it can be put back if Hermes does not start.
#[derive(Clone, Debug, Default)]
pub struct Reopened {
    cells: Vec<Former>,
}

#[derive(Clone, Debug)]
struct Former {
    session_id: String,
    column: &'static str,
    value: Value,
}

/// Clears the end of the conversation's live segment.
pub fn reopen(writer: &Writer, session: &str) -> Result<Reopened> {
    writer.transaction(|transaction| reopen_in(transaction, session))
}

pub(crate) fn reopen_in(transaction: &Transaction, session: &str) -> Result<Reopened> {
    let sessions = Sessions::new(transaction);
    let chain = resolve::chain(&sessions, session)?;
    let (tip, mut reopened) = (chain.tip(), Reopened::default());
    if tip.ended || tip.end_reason.is_some() {
        mark_children(transaction, &sessions, tip, &mut reopened)?;
        reopened.set(transaction, &tip.id, "ended_at", &Null)?;
        reopened.set(transaction, &tip.id, "end_reason", &Null)?;
    }
    // What the idle sweep put away comes back with use. What the user archived does not.
    if transaction.schema.sessions.has("auto_archived") {
        let by_user = "SELECT 1 FROM sessions WHERE id = ? AND archived AND NOT auto_archived";
        let mut archived = chain.segments().iter().filter(|segment| segment.archived);
        if archived.clone().try_fold(true, |swept, it| {
            transaction.first(by_user, [&it.id], |_| ()).map(|row| swept && row.is_none())
        })? {
            archived.try_for_each(|segment| {
                reopened.set(transaction, &segment.id, "archived", &0)?;
                reopened.set(transaction, &segment.id, "auto_archived", &0)
            })?;
        }
    }
    Ok(reopened)
}

/// Older branches and resets are recognised by their parent's end alone. Before that end changes, they
/// get the marker that newer ones have.
pub(crate) fn mark_children(
    transaction: &Transaction,
    sessions: &Sessions,
    parent: &Session,
    changes: &mut Reopened,
) -> Result<()> {
    for child in sessions.children(parent)? {
        let key = match lineage::evident_kinship(&child, Some(parent)) {
            Some(Kinship::Branch) if !child.markers.branch => Markers::BRANCH_KEY,
            Some(Kinship::Reset) if !child.markers.reset => Markers::RESET_KEY,
            _ => continue,
        };
        let marked = "SELECT json_set(
                CASE WHEN NOT json_valid(model_config) THEN '{}'
                     WHEN json_type(model_config) = 'object' THEN model_config ELSE '{}' END,
                '$.' || ?, ?) FROM sessions WHERE id = ?";
        let config = transaction.first(marked, (key, &parent.id, &child.id), |row| row.owned(0))?;
        changes.set(transaction, &child.id, "model_config", &config)?;
    }
    Ok(())
}

impl Reopened {
    /// Puts every changed cell back.
    pub fn revert(&self, writer: &Writer) -> Result<()> {
        if self.cells.is_empty() {
            return Ok(());
        }
        writer.transaction(|transaction| {
            self.cells.iter().try_for_each(|cell| {
                transaction.update_session(&cell.session_id, &[(cell.column, &cell.value)])
            })
        })
    }

    fn set(
        &mut self,
        transaction: &Transaction,
        id: &str,
        column: &'static str,
        value: &dyn rusqlite::ToSql,
    ) -> Result<()> {
        if !transaction.schema.sessions.has(column) {
            return Ok(());
        }
        let sql = format!("SELECT {column} FROM sessions WHERE id = ?");
        let former = transaction.first(&sql, [id], |row| row.owned(0))?;
        self.cells.extend(former.map(|value| Former { session_id: id.to_owned(), column, value }));
        transaction.update_session(id, &[(column, value)])
    }
}
