//! Counts of messages that the rows do not bear out. Hermes' lists and filters go by them.

use rusqlite::Connection;

use crate::Result;
use crate::doctor::backup::marks_in;
use crate::doctor::{CheckContext, Finding, Fix, Reach, counted, some_of};
use crate::store::{Columns, Queries};

const CHECK: &str = "counters";

pub(in crate::doctor) fn check(context: &CheckContext) -> Result<Vec<Finding>> {
    if context.reach == Reach::Quick {
        return Ok(Vec::new());
    }
    context.look(|store| {
        let ids = miscounted(store, store.floor("sessions", context.reach.newest_sessions())?)?;
        Ok(vec![if ids.is_empty() {
            Finding::ok(CHECK, "the counts of messages agree with the rows")
        } else {
            Finding::warning(
                CHECK,
                format!("the count of messages is wrong for {}", counted(ids.len() as u64, "session")),
            )
            .because(format!("Hermes lists and prunes by that count, which is wrong in {}", some_of(&ids)))
            .fixed_by(Fix::Recount)
        }])
    })
}

pub(in crate::doctor) fn recount(store: &Connection) -> Result<()> {
    let sql = format!(
        "UPDATE sessions SET message_count = {} WHERE id IN (SELECT value FROM json_each(?))",
        live_rows(store)?
    );
    Ok(store.execute(&sql, [serde_json::json!(miscounted(store, i64::MIN)?).to_string()]).map(drop)?)
}

/// Whether rewound and summarised rows count differs between releases of Hermes, so either is right.
fn miscounted(store: &Connection, floor: i64) -> Result<Vec<String>> {
    let all = "(SELECT count(*) FROM messages WHERE session_id = sessions.id)";
    let sql = format!(
        "SELECT id FROM sessions WHERE rowid > ? AND ifnull(message_count, 0) NOT BETWEEN {} AND {all}",
        live_rows(store)?
    );
    let mut ids = store.texts(&sql, [floor])?;
    // The count of an incomplete session is that of the whole.
    let marks = marks_in(store)?;
    ids.retain(|id| marks.iter().all(|mark| mark.session != *id));
    Ok(ids)
}

fn live_rows(store: &Connection) -> Result<String> {
    let live = if Columns::of(store, "messages")?.has("active") { "active IS NOT 0" } else { "1" };
    Ok(format!("(SELECT count(*) FROM messages WHERE session_id = sessions.id AND {live})"))
}
