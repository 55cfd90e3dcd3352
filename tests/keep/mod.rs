//! The kept store, tags, and `maintain` with its schedule.

mod changes;
mod cleanup;
mod copies;
mod resume;
mod rules;
mod two_stores;
mod upkeep;

use std::path::PathBuf;

use rusqlite::Connection;
use serde_json::Value;

use crate::support::Sandbox;

// Sessions of the story that every release's fixture tells.
const DOCKER: &str = "20260601_091228_ee65f5";
const CHAIN_ROOT: &str = "20260608_102016_daceee";
// These are the ids from 0.20 on.
const CHAIN_TIP: &str = "20260709_180557_ea2181";
const BRANCH: &str = "20260615_084826_0b21ea";
const DELEGATOR: &str = "20260617_150032_0c01c3";
const SUBAGENT: &str = "20260617_150243_d08401";

const ENDED: &str = "ended_at = started_at + 1, end_reason = 'cli_close'";
const ALL: [&str; 4] = ["list", "--limit", "-1", "--include-archived"];

impl Sandbox {
    fn kept_path(&self) -> PathBuf {
        self.home.join(".petasos/kept/kept.db")
    }

    fn kept_db(&self) -> Connection {
        Connection::open(self.kept_path()).unwrap()
    }

    /// Deletes sessions as Hermes does, which leaves their children with no parent.
    pub fn let_hermes_delete(&self, condition: &str) {
        // Our SQLite would take other trigrams out for an image than Hermes' put in.
        self.sql("INSERT INTO messages_fts_trigram(messages_fts_trigram) VALUES ('rebuild')");
        self.sql(&format!(
            "CREATE TEMP TABLE gone AS SELECT id FROM sessions WHERE {condition};
             UPDATE sessions SET parent_session_id = NULL WHERE parent_session_id IN gone;
             DELETE FROM messages WHERE session_id IN gone; DELETE FROM sessions WHERE id IN gone"
        ));
    }

    /// `[added, updated, unchanged]`
    #[track_caller]
    fn keep(&self, arguments: &[&str]) -> [u64; 3] {
        let done = self.json(&[&["keep"], arguments].concat());
        ["added", "updated", "unchanged"].map(|count| done[count].as_u64().unwrap())
    }

    #[track_caller]
    fn row(&self, name: &str) -> Value {
        self.json(&["title", name])
    }

    #[track_caller]
    fn texts(&self, name: &str) -> Vec<String> {
        let shown = self.json(&["show", name]);
        shown["messages"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["text"].as_str().unwrap_or_default().to_owned())
            .collect()
    }

    fn stores(&self, id: &str) -> bool {
        self.value::<bool>(&format!("SELECT count(*) FROM sessions WHERE id = '{id}'"))
    }

    #[track_caller]
    pub fn assert_kept_store_is_sound(&self) {
        let kept = self.kept_db();
        assert_eq!(kept.query_row("PRAGMA integrity_check", [], |row| row.get(0)), Ok("ok".to_owned()));
        kept.execute_batch("INSERT INTO messages_fts(messages_fts, rank) VALUES ('integrity-check', 1)")
            .unwrap();
        assert!(!kept.prepare("PRAGMA foreign_key_check").unwrap().exists([]).unwrap());
    }
}

/// A store of 0.22 with one ended conversation `chat`, titled Kiln, of two turns.
fn with_a_chat() -> Sandbox {
    let sandbox = Sandbox::current();
    sandbox.let_hermes_delete("1");
    sandbox.sql("DELETE FROM session_turn_leases");
    let seed = sandbox.seed();
    seed.session("chat", 1e9, &format!("title = 'Kiln', {ENDED}"));
    for (at, text) in ["one", "two", "three", "four"].into_iter().enumerate() {
        seed.message("chat", ["user", "assistant"][at % 2], text, 1e9 + at as f64);
    }
    drop(seed);
    sandbox
}

fn finding(sandbox: &Sandbox, check: &str) -> Value {
    let report = sandbox.run(&["doctor", "--json"]).json();
    report["findings"].as_array().unwrap().iter().find(|it| it["check"] == check).cloned().unwrap_or_default()
}

/// What tells where a conversation is stored, taken out of an answer.
pub fn without_whereabouts(mut value: Value) -> Value {
    match &mut value {
        Value::Array(items) => items.iter_mut().for_each(|item| *item = without_whereabouts(item.take())),
        Value::Object(fields) => {
            fields.retain(|name, _| !["kept", "only_kept", "expires_at", "bytes"].contains(&name.as_str()));
            fields.values_mut().for_each(|field| *field = without_whereabouts(field.take()));
        }
        // A sum depends on the order of its parts.
        Value::Number(number) if number.is_f64() => return format!("{:.6}", number.as_f64().unwrap()).into(),
        _ => {}
    }
    value
}
