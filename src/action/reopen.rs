//! Reopening a conversation, as Hermes does when it resumes one.

use rusqlite::types::Null;

use super::{Reversal, session_settings};
use crate::Result;
use crate::model::{Chain, Kinship, Markers, Session, lineage};
use crate::query::{Sessions, resolve};
use crate::store::{Cells, Transaction, Writer};

/// Clears the end of the conversation's live segment.
pub(crate) fn reopen(writer: &Writer, session: &str) -> Result<Reversal> {
    writer.transaction(|transaction| reopen_in(transaction, session))
}

pub(crate) fn reopen_in(transaction: &Transaction, session: &str) -> Result<Reversal> {
    let sessions = Sessions::new(transaction);
    let chain = resolve::chain(&sessions, session)?;
    let (tip, mut reopened) = (chain.tip(), Reversal::default());
    if tip.ended || tip.end_reason.is_some() {
        mark_children(transaction, &sessions, tip, &mut reopened)?;
        reopened.set(transaction, &tip.id, "ended_at", &Null)?;
        reopened.set(transaction, &tip.id, "end_reason", &Null)?;
    }
    // What the idle sweep put away comes back with use. What the user archived does not.
    if was_swept(transaction, &chain)? {
        for segment in chain.segments() {
            reopened.set(transaction, &segment.id, "archived", &false)?;
            reopened.set(transaction, &segment.id, "auto_archived", &false)?;
        }
    }
    Ok(reopened)
}

fn was_swept(transaction: &Transaction, chain: &Chain) -> Result<bool> {
    let sql =
        format!("SELECT {} FROM sessions WHERE id = ?", transaction.schema.sessions.select("auto_archived"));
    for segment in chain.segments().iter().filter(|segment| segment.archived) {
        if transaction.first(&sql, [&segment.id], |row| row.flag(0))? != Some(true) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Older branches and resets are recognised by their parent's end alone. Before that end changes, they
/// get the marker that newer ones have.
fn mark_children(
    transaction: &Transaction,
    sessions: &Sessions,
    parent: &Session,
    changes: &mut Reversal,
) -> Result<()> {
    for child in sessions.children(parent)? {
        let key = match lineage::evident_kinship(&child, Some(parent)) {
            Some(Kinship::Branch) if !child.markers.branch => Markers::BRANCH_KEY,
            Some(Kinship::Reset) if !child.markers.reset => Markers::RESET_KEY,
            _ => continue,
        };
        let config = session_settings::with(transaction, &child.id, key, parent.id.as_str().into())?;
        changes.set(transaction, &child.id, "model_config", &config)?;
    }
    Ok(())
}
