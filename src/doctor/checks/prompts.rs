//! Keys into `system_prompts` that lead nowhere. Hermes cannot save such a session again, nor petasos branch it.

use rusqlite::Connection;

use crate::Result;
use crate::doctor::{CheckContext, Finding, Fix, counted, some_of};
use crate::store::prompts::TABLE;
use crate::store::{Columns, Queries, Role, columns_with};

const CHECK: &str = "prompts";

pub(in crate::doctor) fn check(context: &CheckContext) -> Result<Vec<Finding>> {
    context.look(|store| {
        let (floor, mut ids) = (store.floor("sessions", context.reach.newest_sessions())?, Vec::new());
        for (_, is_dangling) in dangling(store)? {
            ids.extend(
                store
                    .texts(&format!("SELECT id FROM sessions WHERE +rowid > ? AND {is_dangling}"), [floor])?,
            );
        }
        ids.sort();
        ids.dedup();
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let (count, names) = (counted(ids.len() as u64, "session"), some_of(&ids));
        let finding =
            Finding::error(CHECK, format!("the system prompt of {count} is gone; messages are intact"))
                .because(format!("writes to {names} fail until the reference to it is cleared"));
        Ok(vec![finding.fixed_by(Fix::ClearPromptKeys)])
    })
}

pub(in crate::doctor) fn clear(store: &Connection) -> Result<()> {
    let clear = |(key, is_dangling)| {
        store.execute(&format!("UPDATE sessions SET {key} = NULL WHERE {is_dangling}"), [])
    };
    Ok(dangling(store)?.into_iter().try_for_each(|key| clear(key).map(drop))?)
}

/// Each column of keys, with the condition for a row whose key leads nowhere.
fn dangling(store: &Connection) -> Result<Vec<(&'static str, String)>> {
    let (columns, mut keys) = (Columns::of(store, "sessions")?, columns_with("sessions", &[Role::PromptKey]));
    let has_table = store.has(TABLE)?;
    keys.retain(|key| has_table && columns.has(key));
    // `tool_names` can also hold the list itself, which is JSON.
    let condition = |key| {
        let is_key = match key {
            "tool_names" => "length(tool_names) = 64 AND tool_names NOT GLOB '*[^0-9a-fA-F]*'".to_owned(),
            _ => format!("{key} NOT NULL"),
        };
        format!("{is_key} AND NOT EXISTS (SELECT 1 FROM {TABLE} WHERE hash = {key})")
    };
    Ok(keys.into_iter().map(|key| (key, condition(key))).collect())
}
