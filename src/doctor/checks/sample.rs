//! A bounded stand-in for the check of every page: the ends of each table, probes spread over the
//! conversations, and the newest rows with their index entries.

use rusqlite::Connection;

use super::structure::{self, CHECK};
use crate::Result;
use crate::doctor::{CheckContext, Finding, Fix, sqlite_says, verdict};
use crate::store::{Cells, Queries, quote};

pub(in crate::doctor) fn check(context: &CheckContext) -> Result<Vec<Finding>> {
    context.reporter.step("checking a sample of the pages")?;
    let reach = context.reach;
    let samples = [
        ("sessions", reach.newest_sessions().unwrap_or(0)),
        ("messages", reach.newest_messages().unwrap_or(0)),
    ];
    context.look(|store| {
        let tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0 AND sql NOT LIKE '%WITHOUT ROWID%'
                      ORDER BY name NOT IN ('sessions', 'messages')";
        let tables = store.texts(tables, [])?;
        for table in &tables {
            let rows = samples.iter().find(|(name, _)| name == table).map_or(1, |(_, rows)| *rows);
            if let Err(error) = verdict(read_some(store, &quote(table), rows))? {
                return Ok(vec![unreadable(table, sqlite_says(&error))]);
            }
        }
        for (table, rows) in samples.into_iter().filter(|(name, _)| tables.iter().any(|table| table == name)) {
            for index in store.texts("SELECT name FROM pragma_index_list(?) WHERE NOT partial", [table])? {
                match verdict(hidden_by(store, table, &index, rows))? {
                    Ok(0) => {}
                    Ok(hidden) => return Ok(vec![structure::stale_index(hidden, false, &[index])]),
                    Err(error) => return Ok(vec![unreadable(&index, sqlite_says(&error))]),
                }
            }
        }
        Ok(vec![Finding::ok(CHECK, "the newest rows and a sample of the others are sound")])
    })
}

/// A sample cannot show that the conversations are intact, so this never says so.
fn unreadable(name: &str, detail: &str) -> Finding {
    let cause = format!("{name} cannot be read whole ({detail})");
    if matches!(name, "sessions" | "messages") {
        return structure::damaged(&cause);
    }
    Finding::error(CHECK, "a part of the store is damaged").because(cause).at_risk().fixed_by(Fix::Salvage)
}

/// Reads the `newest` rows whole, and finds a tenth as many at even steps through the table.
fn read_some(store: &Connection, table: &str, newest: i64) -> Result<()> {
    store.all(&format!("SELECT * FROM {table} ORDER BY rowid DESC LIMIT ?"), [newest], |_| ())?;
    let last = store.count(&format!("SELECT max(rowid) FROM {table}"), [])? as i64;
    let probes = (newest / 10).max(1);
    for probe in 0..probes {
        store.count(
            &format!("SELECT rowid FROM {table} WHERE rowid >= ? ORDER BY rowid LIMIT 1"),
            [last / probes * probe],
        )?;
    }
    Ok(())
}

/// How many of the `newest` rows cannot be found through `index`.
fn hidden_by(store: &Connection, table: &str, index: &str, newest: i64) -> Result<u64> {
    let columns = store.all("SELECT name FROM pragma_index_info(?)", [index], |row| row.text(0))?;
    let Some(columns) = columns.into_iter().collect::<Option<Vec<_>>>() else { return Ok(0) };
    let same: String =
        columns.iter().map(|name| format!(" AND entry.{0} IS stored.{0}", quote(name))).collect();
    let sql = format!(
        "SELECT count(*) FROM {table} AS stored NOT INDEXED WHERE stored.rowid > ? AND NOT EXISTS
         (SELECT 1 FROM {table} AS entry INDEXED BY {} WHERE entry.rowid = stored.rowid{same})",
        quote(index)
    );
    store.count(&sql, [store.floor(table, Some(newest))?])
}
