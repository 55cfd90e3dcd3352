//! Every command that writes, and a home in which each has work to do.

use std::fs;
use std::ops::Deref;

use serde_json::json;

use super::{DOCKER, serve_model};
use crate::support::Sandbox;
use crate::turn::model::Model;

pub const TITLE: &[&str] = &["title", DOCKER, "A new title"];
pub const PIN: &[&str] = &["pin", DOCKER];
pub const BRANCH: &[&str] = &["branch", DOCKER];
pub const DELETE: &[&str] = &["delete", DOCKER];
pub const UNDO: &[&str] = &["undo"];
pub const IMPORT: &[&str] = &["import", "in.jsonl"];
pub const EXPORT: &[&str] = &["export", "out.jsonl"];
pub const BACKUP: &[&str] = &["backup"];
// Without `--force`, another user's Hermes anywhere on the machine would stop these four.
pub const RESTORE: &[&str] = &["restore", "old.db", "--force"];
pub const REPAIR: &[&str] = &["repair", "--force"];
pub const OPTIMIZE: &[&str] = &["optimize", "--force"];
pub const RELOCATE: &[&str] = &["relocate", "disk", "--force"];
pub const TURN: &[&str] = &["--engine", "direct", "--resume", DOCKER, "-z", "hello"];

/// Those that write in the home.
pub const ACTIONS: [&[&str]; 12] =
    [TITLE, PIN, BRANCH, DELETE, UNDO, IMPORT, BACKUP, RESTORE, REPAIR, OPTIMIZE, RELOCATE, TURN];
pub const LOOKS: [&[&str]; 6] =
    [&["list"], &["show", DOCKER], &["search", "docker"], &["stats"], &["space"], &["export", "-"]];

pub fn unasked<'a>(command: &[&'a str]) -> Vec<&'a str> {
    [&["--json", "--yes"], command].concat()
}

pub struct Scene {
    sandbox: Sandbox,
    _model: Model,
}

impl Deref for Scene {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Scene {
    pub fn set_for(command: &[&str]) -> Self {
        let sandbox = Sandbox::latest();
        fs::create_dir(sandbox.home.join("sessions")).unwrap();
        fs::write(sandbox.home.join(format!("sessions/{DOCKER}.json")), "{}").unwrap();
        if command == UNDO {
            sandbox.json(&["--yes", "delete", DOCKER]);
        } else if command == IMPORT {
            let messages = vec![json!({"role": "user", "content": "the kiln is at cone six"}); 40];
            let session = json!({"id": "imported", "started_at": 1e9, "messages": messages});
            fs::write(sandbox.path("work/in.jsonl"), session.to_string()).unwrap();
        } else if command == RESTORE {
            fs::copy(crate::support::fixture("damaged/healthy/state.db"), sandbox.path("work/old.db"))
                .unwrap();
        } else if command == REPAIR {
            sandbox.sql("DELETE FROM messages_fts WHERE rowid < 9");
        }
        Self { _model: serve_model(&sandbox), sandbox }
    }

    /// The titles and messages, without the ids and times that differ from run to run.
    pub fn history(&self) -> Vec<String> {
        self.column(
            "SELECT 'session ' || quote(title) FROM sessions
             UNION ALL SELECT role || ' ' || hex(content) || hex(tool_calls) FROM messages ORDER BY 1",
        )
    }
}
