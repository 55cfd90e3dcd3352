//! Importing the files that are no exports.

use std::fs;

use serde_json::{Value, json};

use crate::support::Sandbox;

fn column(sandbox: &Sandbox, id: &str, name: &str) -> Value {
    sandbox.json(&["show", id])["messages"].as_array().unwrap().iter().map(|it| it[name].clone()).collect()
}

#[test]
fn a_sessions_folder_comes_back_with_the_longer_copy_of_each_conversation() {
    let (mut sandbox, call) =
        (Sandbox::new(), json!([{"id": "c", "function": {"name": "terminal", "arguments": "{}"}}]));
    sandbox.set("TZ", "JST-9");
    let (folder, at) = (sandbox.path("work/sessions"), "1971-01-01T09:00:00.000000");
    fs::create_dir_all(folder.join("saved")).unwrap();
    let log = |id| json!({"session_id": id, "platform": "cli", "session_start": at, "messages": [{"role": "user", "content": "Hi"}]});
    let lines = [
        json!({"role": "session_meta", "tools": [], "platform": "telegram", "timestamp": at}),
        json!({"role": "assistant", "content": null, "tool_calls": call, "timestamp": at}),
        json!({"role": "tool", "content": "ok", "tool_call_id": "c", "timestamp": at}),
    ];
    for (name, text) in [
        ("session_both.json", format!("{:#}", log("both"))),
        ("both.jsonl", lines.map(|line| format!("{line}\r\n")).concat() + "{\"role\": \"us"),
        ("saved/one.json", format!("\u{feff}{:#}", log("saved"))),
        (
            "wrapped.json",
            json!({"sessions": [{"id": "wrapped", "started_at": 9, "messages": []}]}).to_string(),
        ),
        ("sessions.json", "{}".into()),
        ("request_dump_both_1.json", "{}".into()),
    ] {
        fs::write(folder.join(name), text).unwrap();
    }
    let first = sandbox.run(&["import", "sessions", "--json"]).exits(1);
    assert!(
        first.json()["imported"] == 3
            && first.json()["refused_count"] == 1
            && first.stderr.contains("both.jsonl, line 4"),
        "{first:?}"
    );
    assert_eq!(column(&sandbox, "both", "tool_name"), json!([null, "terminal"]));
    assert_eq!(column(&sandbox, "saved", "timestamp"), json!([365.0 * 86_400.0]));
    assert_eq!(sandbox.run(&["import", "sessions", "--json"]).json()["imported"], 0);
}

#[test]
fn a_trace_comes_back_with_its_tool_calls() {
    let (sandbox, other) = (Sandbox::latest(), Sandbox::new());
    let id = sandbox.json(&["show", "Fix Docker build"])["session"]["id"].as_str().unwrap().to_owned();
    let trace = sandbox
        .run(&["export", "-", "--format", "trace", "--no-redact", "--session-id", &id])
        .succeeds()
        .stdout;
    other.run_with_input(&["import", "-"], trace.as_bytes()).succeeds();
    for name in ["role", "tool_name", "tool_call_id"] {
        assert_eq!(column(&other, &id, name), column(&sandbox, &id, name), "{name}");
    }
    let commands = |sandbox: &Sandbox| sandbox.json(&["commands", "--session", &id])[0]["command"].take();
    assert!(commands(&other).is_string() && commands(&other) == commands(&sandbox));
}
