//! Cells that hold what they should not.

use serde_json::{Value, json};

use crate::support::Sandbox;

#[test]
fn bad_times_hide_nothing_and_do_not_sort_first() {
    let sandbox = Sandbox::empty();
    (sandbox.seed().chat("sound", 1.7e9, "").chat("huge", 7e200, "").chat(
        "soon",
        0.0,
        "started_at = 'soon'",
    ))
    .with("timestamp = 'soon'")
    .chat("iso", 0.0, "started_at = '2026-06-01T00:00:00Z'")
    .with("timestamp = '2026-06-01 00:00:10'")
    .chat("mixed", 1.6e9, "")
    .message("mixed", "assistant", "from the far future", 7e200);
    for sort in ["active", "started"] {
        assert_eq!(sandbox.ids(&["list", "--sort", sort]), ["iso", "sound", "mixed", "soon", "huge"]);
    }
    let rows = sandbox.json(&["list"]);
    assert_eq!((&rows[0]["last_active"], &rows[2]["last_active"]), (&json!(1_780_272_010.0), &json!(1.6e9)));
    assert_eq!((&rows[3]["started_at"], &rows[4]["last_active"]), (&Value::Null, &Value::Null));
    assert_eq!(sandbox.ids(&["list", "--older-than", "1"]), ["iso", "sound", "mixed"], "unknown is not old");
    assert!(sandbox.run(&["show", "huge"]).succeeds().stdout.contains("time unknown"));
}

#[test]
fn broken_text_and_unknown_columns_still_give_valid_output() {
    let sandbox = Sandbox::empty();
    sandbox.sql("ALTER TABLE sessions ADD embedding BLOB; ALTER TABLE messages ADD embedding BLOB");
    (sandbox.seed().chat("odd", 1.0, "title = CAST(x'6b696c6ee7aa' AS TEXT), embedding = x'ff00', message_count = 'many', model_config = ''"))
        .with("content = CAST(x'636166c3' AS TEXT), embedding = x'00ff'")
        .message("odd", "assistant", "", 2.0)
        .with("content = x'626c6f62ff', tool_calls = '[{'")
        .message("odd", "user", "\0json:[{\"type\": \"text\", \"text\": \"half \\ud83d\"}]", 3.0);
    let shown = sandbox.untouched(|| sandbox.json(&["show", "odd"]));
    assert_eq!(shown["session"]["title"], "kiln\u{fffd}");
    let texts: Vec<_> =
        shown["messages"].as_array().unwrap().iter().map(|message| &message["text"]).collect();
    assert_eq!(texts, ["caf\u{fffd}", "blob\u{fffd}", "half \u{fffd}"]);
    assert!(sandbox.run(&["show", "odd"]).succeeds().stdout.contains("caf\u{fffd}"));
}

#[test]
fn a_null_active_flag_counts_as_live() {
    let sandbox = Sandbox::release("0.15.2");
    sandbox.sql("ALTER TABLE messages ADD active INTEGER");
    assert_eq!(
        sandbox.json(&["show", "Fix Docker build", "--raw"])["messages"].as_array().unwrap().len(),
        12
    );
}
