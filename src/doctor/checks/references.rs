//! Foreign keys in Hermes' bookkeeping. Those of sessions and messages have checks of their own.

use rusqlite::Connection;

use crate::Result;
use crate::doctor::{CheckContext, Finding, Fix, Reach, counted, some_of};
use crate::store::{Cells, Queries, quote};

const CHECK: &str = "foreign-keys";
const KEYS: &str = "FROM sqlite_master t, pragma_foreign_key_list(t.name) k
    WHERE t.type = 'table' AND t.rootpage AND t.name NOT IN ('sessions', 'messages')";

pub(in crate::doctor) fn check(context: &CheckContext) -> Result<Vec<Finding>> {
    if context.reach == Reach::Quick {
        return Ok(Vec::new());
    }
    context.look(|store| {
        let (mut tables, mut rows) = (Vec::new(), 0);
        for table in store.texts(&format!("SELECT DISTINCT t.name {KEYS}"), [])? {
            let broken = store.count("SELECT count(*) FROM pragma_foreign_key_check(?)", [&table])?;
            tables.extend((broken > 0).then_some(table));
            rows += broken;
        }
        if rows == 0 {
            return Ok(vec![Finding::ok(CHECK, "no foreign key is broken")]);
        }
        let finding = Finding::warning(
            CHECK,
            format!("a foreign key is broken in {}; messages are intact", counted(rows, "row")),
        )
        .because(format!("rows of {} refer to rows that are gone", some_of(&tables)));
        for stray in strays(store)? {
            if store.count(&format!("SELECT count(*) {stray}"), [])? > 0 {
                return Ok(vec![finding.fixed_by(Fix::DropStrayRows)]);
            }
        }
        Ok(vec![
            finding.with_hint(
                "petasos cannot safely remove these rows; restore a backup if Hermes fails on them",
            ),
        ])
    })
}

pub(in crate::doctor) fn drop_stray_rows(store: &Connection) -> Result<()> {
    strays(store)?.iter().try_for_each(|stray| Ok(store.execute_batch(&format!("DELETE {stray}"))?))
}

/// For each table, the rows that Hermes would have deleted with their session.
fn strays(store: &Connection) -> Result<Vec<String>> {
    let sql =
        format!("SELECT t.name, k.\"from\" {KEYS} AND k.\"table\" = 'sessions' AND k.on_delete = 'CASCADE'");
    store.all(&sql, [], |row| {
        let [table, column] = [0, 1].map(|at| quote(&row.text(at).unwrap_or_default()));
        format!("FROM {table} WHERE {column} NOT NULL AND NOT EXISTS (SELECT 1 FROM sessions WHERE sessions.id = {table}.{column})")
    })
}
