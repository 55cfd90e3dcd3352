//! Single keys of `sessions.model_config`, a JSON object in which Hermes keeps a session's settings.

use crate::Result;
use crate::store::{Cells, Feature, ReadTransaction, Transaction};

/// Hermes takes anything but an object for no settings.
const AS_OBJECT: &str = "CASE WHEN NOT json_valid(model_config) THEN '{}'
    WHEN json_type(model_config) = 'object' THEN model_config ELSE '{}' END";

pub(crate) fn get(db: &ReadTransaction, id: &str, key: &str) -> Result<serde_json::Value> {
    let sql = format!("SELECT {} FROM sessions WHERE id = ?", db.schema.sessions.select("model_config"));
    let settings = db.first(&sql, [id], |row| row.text(0))?.flatten();
    let settings = settings.and_then(|json| crate::model::content::parse_json(&json));
    Ok(settings.and_then(|it| it.get(key).cloned()).unwrap_or_default())
}

/// The session's settings with `key` set to `value`, or without it if that is null.
pub(crate) fn with(
    db: &ReadTransaction,
    id: &str,
    key: &str,
    value: serde_json::Value,
) -> Result<Option<String>> {
    if !db.schema.has(Feature::SessionSettings) {
        return Ok(None);
    }
    let sql = format!("SELECT json_patch({AS_OBJECT}, ?) FROM sessions WHERE id = ?");
    let patch = serde_json::json!({ key: value }).to_string();
    Ok(db.first(&sql, (patch, id), |row| row.text(0))?.flatten())
}

pub(crate) fn set(transaction: &Transaction, id: &str, key: &str, value: serde_json::Value) -> Result<()> {
    transaction.update_session(id, &[("model_config", &with(transaction, id, key, value)?)])
}
