//! A session stores the model of its first turn, and from 0.20 a resumed chat goes back to it. A model that
//! was chosen for one turn alone is marked, so that `resume` can pass the configured one instead.

use super::session_settings;
use crate::Result;
use crate::store::{Cells, ReadTransaction, Transaction};

const KEY: &str = "_one_turn_model";

pub(crate) fn stored_model(db: &ReadTransaction, id: &str) -> Result<Option<String>> {
    Ok(db.first("SELECT model FROM sessions WHERE id = ?", [id], |row| row.name(0))?.flatten())
}

pub(crate) fn mark(transaction: &Transaction, id: &str) -> Result<()> {
    session_settings::set(transaction, id, KEY, stored_model(transaction, id)?.into())
}

/// The mark stops counting once the user has chosen another model in a chat.
pub(crate) fn is_stored(db: &ReadTransaction, id: &str) -> Result<bool> {
    let marked = session_settings::get(db, id, KEY)?;
    Ok(stored_model(db, id)?.is_some_and(|model| marked == model))
}
