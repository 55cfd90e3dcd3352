//! Space, delete, prune, undo, optimize, export, import and move.

mod conformance;
mod delete;
mod export;
mod import;
mod import_formats;
mod interrupted;
#[cfg(target_os = "linux")]
mod model;
mod properties;
mod secrets;
mod space;
mod transfer;
mod undo;
mod unfinished;
mod upstream;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use rusqlite::types::ValueRef;
use serde_json::Value;

use crate::support::{Sandbox, minor};

// Sessions of the story that every release's fixture tells.
const TOOLS: &str = "20260601_091228_ee65f5";
const CHAIN_ROOT: &str = "20260608_102016_daceee";
const CHAIN_TIP: &str = "20260709_180557_b904ce";
const IMAGE: &str = "20260613_131334_5c72dc";
const BRANCH_PARENT: &str = "20260615_084506_367c29";
const BRANCH: &str = "20260615_084700_4f4ef2";
const DELEGATOR: &str = "20260617_150021_dfa36d";
const SUBAGENT: &str = "20260617_150148_86d0cd";
const COMPACTED: &str = "20260701_190021_d3e21c";

const ENDED: &str = "ended_at = started_at + 1, end_reason = 'cli_close'";
const PRUNE_ALL: [&str; 6] =
    ["prune", "-y", "--min-messages=0", "--include-open", "--include-archived", "--include-pinned"];

/// The rows of a query, with each cell's type and bytes.
fn cells(sandbox: &Sandbox, sql: &str) -> Vec<String> {
    let db = sandbox.db();
    let mut statement = db.prepare(sql).unwrap();
    let columns = statement.column_count();
    let cell = |value: ValueRef| match value {
        ValueRef::Text(bytes) => format!("'{}'", bytes.escape_ascii()),
        other => format!("{other:?}"),
    };
    let rows =
        statement.query_map([], |row| Ok((0..columns).map(|at| cell(row.get_ref(at).unwrap())).collect()));
    rows.unwrap().map(Result::unwrap).collect()
}

/// Every row of every table but the search indexes.
fn dump(sandbox: &Sandbox) -> BTreeMap<String, Vec<String>> {
    let tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'messages_fts%'";
    let rows = |table: String| {
        let mut rows = cells(sandbox, &format!("SELECT * FROM {table}"));
        rows.sort();
        (table, rows)
    };
    sandbox.column(tables).into_iter().map(rows).collect()
}

#[track_caller]
fn assert_sound(sandbox: &Sandbox) {
    assert_eq!(cells(sandbox, "PRAGMA foreign_key_check"), [""; 0]);
    // The word index of 0.21 holds less than its content says, by design, so it can be checked only by itself.
    let against_content = count(
        sandbox,
        "sqlite_master WHERE name = 'messages_fts_insert' AND sql LIKE '%fts_tool_full_content%'",
    ) == 0;
    sandbox.sql(&format!(
        "INSERT INTO messages_fts(messages_fts, rank) VALUES ('integrity-check', {})",
        u8::from(against_content)
    ));
    let ids = cells(sandbox, "SELECT id FROM messages ORDER BY id");
    assert_eq!(cells(sandbox, "SELECT id FROM messages_fts_docsize ORDER BY id"), ids);
    // Our SQLite reads on past a NUL, so it can judge a trigram index only where no message has one.
    if count(sandbox, "messages WHERE instr(CAST(content AS BLOB), x'00')") == 0 {
        sandbox.sql(
            "INSERT INTO messages_fts_trigram(messages_fts_trigram, rank) VALUES ('integrity-check', 1)",
        );
    }
}

fn count(sandbox: &Sandbox, rows: &str) -> i64 {
    sandbox.value(&format!("SELECT count(*) FROM {rows}"))
}

fn has(sandbox: &Sandbox, id: &str) -> bool {
    sandbox.column::<String>("SELECT id FROM sessions").iter().any(|known| known == id)
}

fn parent(sandbox: &Sandbox, id: &str) -> Option<String> {
    sandbox.value(&format!("SELECT parent_session_id FROM sessions WHERE id = '{id}'"))
}

fn put(sandbox: &Sandbox, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = sandbox.home.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, content).unwrap();
    path
}

fn pin(sandbox: &Sandbox, id: &str) {
    put(sandbox, ".petasos/pins.json", serde_json::json!({"version": 1, "sessions": [id]}).to_string());
}

fn change_summary(entry: &std::path::Path, change: impl FnOnce(&mut Value)) {
    let path = entry.join("entry.json");
    let mut summary = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    change(&mut summary);
    fs::write(path, summary.to_string()).unwrap();
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn exported(sandbox: &Sandbox, flags: &[&str]) -> String {
    sandbox.run(&[&["export", "-"], flags].concat()).succeeds().stdout
}

/// All sessions as exported, without the message ids, which an import gives anew.
fn conversations(sandbox: &Sandbox, flags: &[&str]) -> Vec<Value> {
    let mut sessions = lines(&exported(sandbox, flags));
    for message in sessions.iter_mut().flat_map(|session| session["messages"].as_array_mut().unwrap()) {
        message["id"].take();
    }
    sessions
}

/// A release's store in which no conversation is running or hidden, so that a prune can take all.
fn at_rest(release: &str) -> Sandbox {
    let sandbox = Sandbox::release(release);
    if minor(release) >= 20 {
        sandbox.sql("DELETE FROM session_turn_leases; UPDATE sessions SET hidden = 0");
    }
    sandbox
}

/// The schema that a release made, with no conversation in it.
fn emptied(release: &str) -> Sandbox {
    let sandbox = at_rest(release);
    sandbox.run(&[&PRUNE_ALL[..], &["--no-trash"]].concat()).succeeds();
    assert_eq!(count(&sandbox, "sessions"), 0);
    assert!(!sandbox.home.join(".petasos/kept").exists());
    sandbox
}
