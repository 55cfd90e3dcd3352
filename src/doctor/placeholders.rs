//! Sessions that stand in for lost ones, so that their messages and children can be reached.

use rusqlite::Connection;
use rusqlite::types::Value;

use crate::Result;
use crate::store::{Cells, Queries};

/// In `model_config`, it tells a placeholder from a session that Hermes made.
const MARK: &str = r#"{"_recovered": "placeholder"}"#;

/// Each session id that messages name and `sessions` lacks. It takes one seek for each session.
pub(super) const WITHOUT_SESSION: &str = "
    WITH RECURSIVE named(id) AS (
        SELECT min(session_id) FROM messages
        UNION ALL SELECT (SELECT min(session_id) FROM messages WHERE session_id > named.id) FROM named WHERE id IS NOT NULL)
    SELECT id FROM named WHERE id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM sessions WHERE sessions.id = named.id)";
const MISSING_PARENTS: &str = "
    SELECT DISTINCT parent_session_id FROM sessions AS child
    WHERE parent_session_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM sessions WHERE id = child.parent_session_id)";
const FIRST_CHILD: &str =
    "(SELECT min(started_at) FROM sessions AS child WHERE child.parent_session_id = sessions.id)";

/// What the indexes still say about a lost session.
#[derive(Default)]
pub(super) struct Known {
    pub(super) source: Option<Value>,
    pub(super) title: Option<Value>,
    pub(super) started_at: Option<Value>,
}

/// Adds one for each session that messages name, and with `for_parents` for each that a child names.
/// Returns their number.
pub(super) fn add(
    store: &Connection,
    for_parents: bool,
    known: impl Fn(&Value) -> Result<Known>,
) -> Result<u64> {
    let mut added = 0;
    for missing in [WITHOUT_SESSION, MISSING_PARENTS].into_iter().take(1 + usize::from(for_parents)) {
        for id in store.all(missing, [], |row| row.owned(0))? {
            let Known { source, title, started_at } = known(&id)?;
            store.execute(
                "INSERT INTO sessions (id, source, model_config, started_at) VALUES (?, coalesce(?, 'recovered'), ?, coalesce(?, 0))",
                (&id, source, MARK, started_at),
            )?;
            let rowid = store.last_insert_rowid();
            store.execute(
                "UPDATE OR IGNORE sessions SET title = coalesce(?, substr('Recovered ' || id, 1, 100)) WHERE rowid = ?",
                (title, rowid),
            )?;
            recount(store, rowid)?;
            keep_children_listed(store, rowid)?;
            added += 1;
        }
    }
    Ok(added)
}

/// Works out the start and the number of messages of a session that lost them.
pub(super) fn recount(store: &Connection, rowid: i64) -> Result<()> {
    let sql = format!(
        "UPDATE sessions SET
             message_count = (SELECT count(*) FROM messages WHERE session_id = sessions.id),
             started_at = coalesce(
                 nullif(started_at, 0), (SELECT min(timestamp) FROM messages WHERE session_id = sessions.id), {FIRST_CHILD}, 0)
         WHERE rowid = ?"
    );
    store.prepare_cached(&sql)?.execute([rowid])?;
    Ok(())
}

/// How a session ended is what tells its continuation from a hidden subagent. Where that is lost, ending
/// it as `branched` when its first child began makes every Hermes list the children.
pub(super) fn keep_children_listed(store: &Connection, rowid: i64) -> Result<()> {
    let sql = format!(
        "UPDATE sessions SET ended_at = {FIRST_CHILD}, end_reason = 'branched'
         WHERE rowid = ? AND end_reason IS NULL AND {FIRST_CHILD} IS NOT NULL"
    );
    store.prepare_cached(&sql)?.execute([rowid])?;
    Ok(())
}
