//! Search, lineage and insights.

mod conformance;
mod filter_words;
mod indexes;
mod insights;
mod profiles;
mod property;
mod questions;
mod related;
mod search;
mod steps;
mod tree;

use serde_json::Value;

use crate::support::Sandbox;

/// A time in the past, for seeded rows.
const T: f64 = 1_780_000_000.0;

/// The forms that Hermes' search indexes take.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Layout {
    Inline,
    /// Over the messages themselves, with this storage version. Each leaves more out than the last.
    External(u8),
    WordsOnly,
    Absent,
}

const LAYOUTS: [Layout; 6] = [
    Layout::Inline,
    Layout::External(1),
    Layout::External(2),
    Layout::External(3),
    Layout::WordsOnly,
    Layout::Absent,
];

/// Turns the inline indexes into `layout`, with the messages that the store has now.
fn reindex(sandbox: &Sandbox, layout: Layout) {
    let drop = |index: &str| {
        let triggers = ["insert", "delete", "update"].map(|on| format!("DROP TRIGGER {index}_{on};"));
        sandbox.sql(&format!("{} DROP TABLE {index}", triggers.concat()));
    };
    if layout != Layout::Inline {
        drop("messages_fts_trigram");
    }
    if !matches!(layout, Layout::Inline | Layout::WordsOnly) {
        drop("messages_fts");
    }
    let Layout::External(version) = layout else { return };
    let content =
        if version < 3 { "content" } else { "iif(role = 'tool', substr(content, 1, 8192), content)" };
    let (columns, sessions) = match version {
        1 => ("content, tool_name, tool_calls", "1"),
        _ => ("content, tool_name", "session_id IN (SELECT id FROM sessions WHERE source != 'cron')"),
    };
    sandbox.sql(&format!(
        "CREATE VIEW messages_fts_src AS SELECT id, {content} AS content, tool_name, tool_calls FROM messages;
         CREATE VIEW messages_fts_trigram_src AS SELECT id, {columns} FROM messages WHERE role != 'tool' AND {sessions};
         CREATE VIRTUAL TABLE messages_fts
             USING fts5(content, tool_name, tool_calls, content='messages_fts_src', content_rowid='id');
         CREATE VIRTUAL TABLE messages_fts_trigram
             USING fts5({columns}, content='messages_fts_trigram_src', content_rowid='id', tokenize='trigram');
         INSERT INTO messages_fts(messages_fts) VALUES ('rebuild');
         INSERT INTO messages_fts_trigram(messages_fts_trigram) VALUES ('rebuild');
         INSERT INTO state_meta VALUES ('fts_storage_version', '{version}');"
    ));
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

/// Every hit of a search, in the order printed.
#[track_caller]
fn hits(sandbox: &Sandbox, query: &str) -> Vec<Value> {
    let rows = sandbox.json(&["search", "--limit", "-1", "--hits", "-1", "--", query]);
    items(&rows).iter().flat_map(|row| items(&row["hits"]).to_vec()).collect()
}

#[track_caller]
fn hit_ids(sandbox: &Sandbox, query: &str) -> Vec<i64> {
    let mut ids: Vec<_> =
        hits(sandbox, query).iter().map(|hit| hit["message_id"].as_i64().unwrap()).collect();
    ids.sort_unstable();
    ids
}

/// Checks that each message that Hermes found is a hit, or has a copy that is.
#[track_caller]
fn assert_includes(sandbox: &Sandbox, query: &str, theirs: &Value) {
    let ours = hit_ids(sandbox, query);
    // Hermes finds some rows that it shows to nobody.
    let is_shown = |hit: &&Value| {
        !["walrus", "narwhal"].iter().any(|word| {
            sandbox.value::<bool>(&format!(
                "SELECT ifnull(content, '') LIKE '%{word}%' FROM messages WHERE id = {}",
                hit["id"]
            ))
        })
    };
    for hit in items(theirs).iter().filter(is_shown) {
        let copies: Vec<i64> = sandbox.column(&format!(
            "SELECT copy.id FROM messages copy, messages theirs WHERE theirs.id = {}
             AND (copy.role, copy.content, copy.tool_calls) IS (theirs.role, theirs.content, theirs.tool_calls)",
            hit["id"]
        ));
        assert!(copies.iter().any(|id| ours.contains(id)), "{query}: {hit} is not among {ours:?}");
    }
}
