//! Chats that upstream's gateway holds, as its source describes them.

use serde_json::json;

use super::*;
use crate::turn::fake_hermes;

/// A chat in which `/new` was typed once.
fn with_a_chat() -> Sandbox {
    let sandbox = Sandbox::release_kept("0.22.2");
    let local = "source = 'local', created_source = 'cli', ended_at = started_at + 1";
    let second = format!(
        "{local}, end_reason = 'cli_close', parent_session_id = 'local-1', model_config = '{}'",
        json!({"_reset_from": "local-1"})
    );
    (sandbox.seed().chat("local-1", 1.7e9, &format!("{local}, end_reason = 'session_reset'")))
        .chat("local-2", 1.71e9, &second);
    sandbox.sql(&format!(
        "CREATE TABLE session_admissions (target_session_id TEXT, status TEXT);
         INSERT INTO state_meta VALUES ('gateway.local_policy.v1:local-1', '{}')",
        json!({"lineage": ["local-1", "local-2"]})
    ));
    sandbox
}

#[test]
fn a_chat_is_listed_once_and_resumed_at_its_end() {
    let sandbox = with_a_chat();
    let mut ids = sandbox.ids(&["list", "--source", "cli", "--limit", "-1"]);
    ids.retain(|id| id.starts_with("local-"));
    assert_eq!(ids, ["local-2"]);
    fake_hermes::install(&sandbox);
    assert_eq!(sandbox.json(&["resume", "local-1", "--dry-run"])["id"], "local-2");
    assert!(sandbox.error(&["-z", "hi", "-r", "local-2"], 1, "unsupported").contains("gateway"));
}

#[test]
fn no_part_of_a_chat_is_deleted_and_the_command_of_hermes_is_named() {
    let sandbox = with_a_chat();
    for delete in [&["delete", "local-2", "-y"][..], &["delete", "local-2", "--segment", "-y"]] {
        let refusal = sandbox.untouched(|| sandbox.error(delete, 1, "unsupported"));
        assert!(refusal.contains("sessions delete local-"), "{refusal}");
    }
}

#[test]
fn a_session_that_is_put_back_is_no_longer_retired() {
    let sandbox = with_a_chat();
    sandbox.json(&["delete", DOCKER, "-y"]);
    sandbox.sql(&format!("INSERT INTO state_meta VALUES ('gateway.retired_session.v1.{DOCKER}', '1')"));
    sandbox.json(&["undo"]);
    assert_eq!(sandbox.value::<i64>("SELECT count(*) FROM state_meta WHERE key LIKE '%retired%'"), 0);
}
