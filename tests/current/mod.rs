//! What is particular to Hermes 0.20 and later: its pruning, its layouts and its kinds of rows.

mod commands;
mod exports;
mod gateway_runtime;
mod repairs;
mod retention;
mod rows;

use serde_json::Value;

use crate::support::{Sandbox, label};

const DAY: f64 = 86_400.0;
const DOCKER: &str = "20260601_091228_ee65f5";

/// The id of one of the story's sessions in the store of 0.22.
fn id(name: &str) -> String {
    label("0.22.2", name)
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

/// What doctor says under one check.
fn findings(sandbox: &Sandbox, check: &str) -> Vec<Value> {
    let all = sandbox.run(&["--json", "doctor", "--deep"]).json();
    items(&all["findings"]).iter().filter(|finding| finding["check"] == check).cloned().collect()
}

/// The text of each message that `show` gives.
fn shown(sandbox: &Sandbox, session: &str) -> Vec<String> {
    let text = |message: &Value| message["text"].as_str().unwrap_or_default().to_owned();
    items(&sandbox.json(&["show", session])["messages"]).iter().map(text).collect()
}

fn with_lab(sandbox: Sandbox) -> Sandbox {
    std::fs::create_dir_all(sandbox.home.join("profiles/lab")).unwrap();
    sandbox
}
