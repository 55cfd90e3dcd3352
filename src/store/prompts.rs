//! System prompts. Newer stores keep each distinct one once, in `system_prompts`, under its hash.

use rusqlite::types::ValueRef;
use sha2::{Digest, Sha256};

use super::{Feature, READS_SHARED_PROMPTS_FROM, ReadTransaction, Role, Transaction, columns_with, quote};
use crate::Result;

pub(crate) const TABLE: &str = "system_prompts";

/// The columns of this store's `sessions` that can hold a key into the table.
pub(crate) fn keys(db: &ReadTransaction) -> Vec<&'static str> {
    let mut keys = columns_with("sessions", &[Role::PromptKey]);
    keys.retain(|key| db.schema.has(Feature::SharedPrompts) && db.schema.sessions.has(key));
    keys
}

/// The SQL for a column of `sessions`, with the text in place of a key that leads to one.
pub(crate) fn text_of(db: &ReadTransaction, column: &str) -> String {
    let key = if column == "system_prompt" { "system_prompt_hash" } else { column };
    match column {
        _ if !db.schema.sessions.has(column) => "NULL".into(),
        "system_prompt" | "tool_names" if keys(db).contains(&key) => {
            format!("coalesce((SELECT prompt FROM {TABLE} WHERE hash = {key}), {column})")
        }
        _ => quote(column),
    }
}

/// Those of [`keys`] that this store's Hermes would follow. A store that petasos made for an older Hermes has
/// the table all the same.
pub(crate) fn shared_keys(db: &ReadTransaction) -> Result<Vec<&'static str>> {
    Ok(if db.version()? >= Some(READS_SHARED_PROMPTS_FROM) { keys(db) } else { Vec::new() })
}

/// Tells a key from a list of tools, since `tool_names` can hold either.
pub(crate) fn is_key(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(crate) fn has(db: &ReadTransaction, key: ValueRef) -> Result<bool> {
    db.exists(&format!("SELECT 1 FROM {TABLE} WHERE hash = ?"), [key])
}

/// Puts `text` into the table, and returns its key.
pub(crate) fn share(transaction: &Transaction, text: &str) -> Result<String> {
    let hash = format!("{:x}", Sha256::digest(text));
    put(transaction, hash.as_str().into(), text.into()).map(|()| hash)
}

/// Puts `text` into the table under a key that it had elsewhere.
pub(crate) fn put(transaction: &Transaction, key: ValueRef, text: ValueRef) -> Result<()> {
    let sql = format!("INSERT OR IGNORE INTO {TABLE} (hash, prompt) VALUES (?, ?)");
    transaction.execute(&sql, (key, text)).map(drop)
}

/// Runs `change` on a session, and then deletes the prompts that only this session used before.
pub(crate) fn releasing(
    transaction: &Transaction,
    id: &str,
    change: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let (keys, mut hashes) = (keys(transaction), Vec::<String>::new());
    for key in &keys {
        let sql = format!("SELECT {key} FROM sessions WHERE id = ?");
        hashes.extend(transaction.first(&sql, [id], |row| row.get(0).ok())?.flatten());
    }
    change()?;
    let unused: String =
        keys.iter().map(|key| format!(" AND NOT EXISTS (SELECT 1 FROM sessions WHERE {key} = ?1)")).collect();
    let delete = format!("DELETE FROM {TABLE} WHERE hash = ?1{unused}");
    hashes.iter().try_for_each(|hash| transaction.execute(&delete, [hash]).map(drop))
}

/// Gives a session another system prompt.
pub(crate) fn replace(transaction: &Transaction, id: &str, text: &str) -> Result<()> {
    releasing(transaction, id, || {
        let hash = shared_keys(transaction)?
            .contains(&"system_prompt_hash")
            .then(|| share(transaction, text))
            .transpose()?;
        let inline = hash.is_none().then_some(text);
        transaction.update_session(id, &[("system_prompt", &inline), ("system_prompt_hash", &hash)])
    })
}
