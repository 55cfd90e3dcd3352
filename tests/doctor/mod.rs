//! The doctor commands.

mod backups;
mod conformance;
mod copies;
mod findings;
mod fixtures;
mod random_damage;
mod repairs;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use rusqlite::types::Value as Cell;
use serde_json::Value;

use crate::support::Sandbox;

type Row = BTreeMap<String, Cell>;

/// The warnings and errors of a doctor run, which must leave the home as it was.
#[track_caller]
fn problems(sandbox: &Sandbox, flags: &[&str]) -> Vec<Value> {
    let outcome = sandbox.untouched(|| sandbox.run(&[&["--json", "doctor"], flags].concat()));
    let mut findings = outcome.json()["findings"].as_array().unwrap().clone();
    findings.retain(|finding| finding["severity"] == "warning" || finding["severity"] == "error");
    outcome.exits(findings.iter().any(|finding| finding["severity"] == "error").into());
    findings
}

/// The one problem that doctor finds.
#[track_caller]
fn problem(sandbox: &Sandbox) -> Value {
    let mut found = problems(sandbox, &[]);
    assert_eq!(found.len(), 1, "{found:#?}");
    found.remove(0)
}

#[track_caller]
fn assert_clean(sandbox: &Sandbox) {
    assert_eq!(problems(sandbox, &["--deep"]), [] as [Value; 0]);
}

#[track_caller]
fn assert_says(text: &Value, expected: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(expected)), "{text} lacks {expected:?}");
}

/// The rows of a query, as far as they can be read.
fn read_rows(db: &Connection, sql: &str) -> Vec<Row> {
    let Ok(mut statement) = db.prepare(sql) else { return Vec::new() };
    let names: Vec<_> = statement.column_names().map(str::to_owned).collect();
    let cell = |cell: rusqlite::types::ValueRef| match cell {
        rusqlite::types::ValueRef::Text(bytes) => Cell::Text(String::from_utf8_lossy(bytes).into_owned()),
        other => other.try_into().unwrap(),
    };
    let read = |row: &rusqlite::Row| {
        Ok(names.iter().cloned().zip((0..names.len()).map(|at| cell(row.get_ref_unwrap(at)))).collect())
    };
    statement.query_map([], read).unwrap().map_while(Result::ok).collect()
}

fn rows(sandbox: &Sandbox, table: &str) -> Vec<Row> {
    read_rows(&sandbox.db(), &format!("SELECT * FROM {table} NOT INDEXED ORDER BY 1"))
}

fn overwrite(path: &Path, at: u64, bytes: &[u8]) {
    fs::OpenOptions::new().write(true).open(path).unwrap().write_all_at(bytes, at).unwrap();
}

/// Zeroes the pages that a query on `dbstat` names.
pub fn zero_pages(sandbox: &Sandbox, condition: &str) {
    let size: i64 = sandbox.value("PRAGMA page_size");
    let pages: Vec<i64> = sandbox.column(&format!("SELECT pageno FROM dbstat WHERE {condition}"));
    assert!(!pages.is_empty(), "no page has {condition}");
    for page in pages {
        overwrite(&sandbox.store(), ((page - 1) * size) as u64, &vec![0; size as usize]);
    }
}

fn backup_files(sandbox: &Sandbox) -> Vec<PathBuf> {
    let entries = fs::read_dir(sandbox.home.join(".petasos/backups")).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

/// About this many megabytes of messages that the search indexes do not see, in a session `bulk`.
fn add_bulk(sandbox: &Sandbox, megabytes: u32) {
    sandbox.seed().session("bulk", 1e9, "");
    sandbox.sql(&format!(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {megabytes})
         INSERT INTO messages (session_id, role, content, timestamp, reasoning)
         SELECT 'bulk', 'assistant', 'bulk', 1e9, printf('%.1000000c', 'x') FROM n"
    ));
}
