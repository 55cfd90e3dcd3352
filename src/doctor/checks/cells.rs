//! Cells that hold what their column is not meant for. petasos reads past them; Hermes may not.

use rusqlite::Connection;
use rusqlite::types::ValueRef;

use crate::Result;
use crate::doctor::{CheckContext, Finding, Fix, Reach, counted, some_of};
use crate::model::LATEST_PLAUSIBLE;
use crate::store::{Cells, Columns, Queries};

const CHECK: &str = "cells";
/// Rows beyond this many are not named or counted.
const MOST_ROWS: usize = 1_000;
/// Hermes' listing fails on any such row.
pub(in crate::doctor) const BAD_SETTINGS: &str = "model_config IS NOT NULL AND NOT json_valid(model_config)";

pub(in crate::doctor) fn check(context: &CheckContext) -> Result<Vec<Finding>> {
    context.reporter.step("looking for bad cells")?;
    context.look(|store| {
        let sessions = newest(store, "sessions", context.reach.newest_sessions())?;
        let messages = newest(store, "messages", context.reach.newest_messages())?;
        let named = |rows: &str, label: &str, condition: &str| {
            store.texts(&format!("SELECT '{label} ' || id FROM {rows} ({condition}) LIMIT {MOST_ROWS}"), [])
        };
        let bad_time = |column| format!("{column} NOT BETWEEN 0 AND {LATEST_PLAUSIBLE}");
        let mut findings = Vec::new();
        let rows = if Columns::of(store, "sessions")?.has("model_config") {
            named(&sessions, "session", BAD_SETTINGS)?
        } else {
            Vec::new()
        };
        if !rows.is_empty() {
            let message =
                format!("Hermes cannot list conversations, because of the settings of {}", number(&rows));
            let cause = format!("model_config is not JSON in {}; no message is lost", some_of(&rows));
            findings.push(Finding::error(CHECK, message).because(cause).fixed_by(Fix::WrapSettings));
        }
        let mut rows =
            named(&sessions, "session", &format!("{} OR {}", bad_time("started_at"), bad_time("ended_at")))?;
        rows.extend(named(&messages, "message", &bad_time("timestamp"))?);
        findings.extend(odd_cells("a time that is not a plausible number", &rows));
        if context.reach == Reach::Thorough {
            let mut rows = not_utf8(store, "SELECT 'session ' || id, title FROM sessions")?;
            rows.extend(not_utf8(store, "SELECT 'message ' || id, content FROM messages")?);
            findings.extend(odd_cells("text that is not UTF-8", &rows));
        }
        if findings.is_empty() {
            findings.push(Finding::ok(CHECK, "no bad cell was found"));
        }
        Ok(findings)
    })
}

/// The start of a query's `FROM` and `WHERE`. With no bound, an index may answer it.
fn newest(store: &Connection, table: &str, rows: Option<i64>) -> Result<String> {
    Ok(match rows {
        Some(_) => format!("{table} NOT INDEXED WHERE rowid > {} AND", store.floor(table, rows)?),
        None => format!("{table} WHERE"),
    })
}

fn not_utf8(store: &Connection, sql: &str) -> Result<Vec<String>> {
    let (mut statement, mut names) = (store.prepare(sql)?, Vec::new());
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()?.filter(|_| names.len() < MOST_ROWS) {
        if matches!(row.cell(1), ValueRef::Text(bytes) if std::str::from_utf8(bytes).is_err()) {
            names.extend(row.text(0));
        }
    }
    Ok(names)
}

fn odd_cells(what: &str, rows: &[String]) -> Option<Finding> {
    (!rows.is_empty()).then(|| {
        Finding::warning(CHECK, format!("there is {what} in {}", number(rows)))
            .because(format!("{}; no message is lost", some_of(rows)))
            .with_hint("petasos shows these rows as well as it can; if Hermes fails on one, export and delete that conversation")
    })
}

fn number(rows: &[String]) -> String {
    format!("{}{}", if rows.len() >= MOST_ROWS { "at least " } else { "" }, counted(rows.len() as u64, "row"))
}
