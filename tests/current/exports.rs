//! Exports, imports and moves of what Hermes has compacted, hidden or shared.

use std::fs;

use serde_json::json;

use super::*;
use crate::support::RELEASES;

fn export(sandbox: &Sandbox, session: &str, flags: &[&str]) -> crate::support::Outcome {
    sandbox.run(&[&["export", "-", "--session-id", session], flags].concat()).succeeds()
}

#[test]
fn what_people_read_has_every_turn_once() {
    for release in RELEASES.into_iter().filter(|release| *release >= "0.18") {
        let (sandbox, session) = (Sandbox::release(release), label(release, "compacted"));
        let messages = sandbox.json(&["show", &session])["messages"].take();
        let prompts: Vec<_> = items(&messages).iter().filter(|it| it["kind"] == "prompt").collect();
        assert_eq!(prompts.len(), 3, "two of them were compacted");
        let formats = ["md", "qmd", "html", "trace"].map(|format| ["--format", format]);
        for flags in formats.into_iter().chain([["--only", "user-prompts"]]) {
            let text = export(&sandbox, &session, &flags).stdout;
            for prompt in &prompts {
                let start: String = prompt["text"].as_str().unwrap().chars().take(24).collect();
                assert_eq!(text.matches(&start).count(), 1, "{release} {flags:?}: {start}");
            }
        }
    }
}

#[test]
fn jsonl_has_what_the_stores_own_hermes_exports_and_warns_of_the_rest() {
    for (release, is_whole) in [("0.19.0", false), ("0.21.3", false), ("0.22.2", true)] {
        let (sandbox, session) = (Sandbox::release(release), label(release, "compacted"));
        let plain = export(&sandbox, &session, &[]);
        assert_eq!(plain.stdout.contains("marmalade"), is_whole, "{release}");
        assert_eq!(plain.stderr.contains("--include-inactive"), !is_whole, "{release}: {}", plain.stderr);
        let all = export(&sandbox, &session, &["--include-inactive"]);
        assert!(all.stdout.contains("marmalade") && all.stderr.is_empty());
    }
}

#[test]
fn what_is_deleted_after_an_export_is_in_it() {
    let (sandbox, session) = (Sandbox::current(), id("compacted"));
    sandbox.json(&["export", "talk.md", "--session-id", &session, "--delete-after-verified", "-y"]);
    assert!(fs::read_to_string(sandbox.path("work/talk.md")).unwrap().contains("marmalade"));
}

#[test]
fn rows_that_nobody_typed_are_not_the_users() {
    let (sandbox, session) = (Sandbox::current(), id("display_kinds"));
    let prompts = export(&sandbox, &session, &["--only", "user-prompts"]).stdout;
    assert_eq!(prompts.lines().count(), 2, "{prompts}");
    let markdown = export(&sandbox, &session, &["--format", "md"]).stdout;
    assert!(!markdown.contains("for the model alone\n") && !markdown.contains("walrus"), "{markdown}");
}

#[test]
fn the_order_of_an_export_follows_the_heartbeat() {
    let sandbox = Sandbox::current();
    sandbox.sql(&format!("UPDATE sessions SET last_activity_at = 1.8e9 WHERE id = '{DOCKER}'"));
    let export = sandbox.run(&["export", "-"]).succeeds().stdout;
    let first: Value = serde_json::from_str(export.lines().next().unwrap()).unwrap();
    assert_eq!((&first["id"], &first["last_active"]), (&json!(DOCKER), &json!(1.8e9)));
}

#[test]
fn an_export_of_0_22_goes_in_without_a_warning_or_a_key_that_leads_nowhere() {
    let sandbox = Sandbox::release_kept("0.22.2");
    let record = json!({
        "id": "new", "source": "cli", "started_at": 1e9, "_branched_from": "a", "_reset_from": "b", "timings": {},
        "system_prompt": "Be brief.", "tool_names": "f".repeat(64), "messages": [],
    });
    let done = sandbox.run_with_input(&["--json", "import", "-"], record.to_string().as_bytes());
    assert_eq!(done.succeeds().json()["warnings"], json!([]));
    let stored = "SELECT json_array(system_prompt, tool_names, prompt) FROM sessions
                  JOIN system_prompts ON hash = system_prompt_hash WHERE id = 'new'";
    assert_eq!(sandbox.value::<String>(stored), r#"[null,null,"Be brief."]"#);
}

#[test]
fn a_move_hands_over_the_owner_the_goal_and_the_usage_and_a_new_store_drops_nothing() {
    let sandbox = with_lab(Sandbox::release_kept("0.22.2"));
    let [goal, kinds, telegram] = ["with_goal", "display_kinds", "telegram"].map(id);
    let (before, rows) = (shown(&sandbox, &kinds), |db: &rusqlite::Connection, what: &str| -> i64 {
        db.query_row(&format!("SELECT count(*) FROM {what}"), [], |row| row.get(0)).unwrap()
    });
    let usage = format!("session_model_usage WHERE session_id = '{DOCKER}'");
    let used = rows(&sandbox.db(), &usage);
    fs::copy(sandbox.home.join("config.yaml"), sandbox.home.join("profiles/lab/config.yaml")).unwrap();
    let moved = sandbox.json(&["move", &goal, &kinds, &telegram, DOCKER, "--to", "lab", "-y"]);
    assert_eq!(moved["warnings"], json!([]));

    let lab = rusqlite::Connection::open(sandbox.home.join("profiles/lab/state.db")).unwrap();
    assert_eq!(rows(&lab, "sessions WHERE profile_name IS NOT 'lab' OR session_key LIKE 'agent:main:%'"), 0);
    assert_eq!([&lab, &sandbox.db()].map(|db| rows(db, "state_meta WHERE key LIKE 'goal:%'")), [1, 0]);
    assert!(used > 0 && rows(&lab, &usage) == used);
    assert_eq!(rows(&lab, "sessions WHERE pinned"), 1);
    assert_eq!(items(&sandbox.json(&["show", &kinds, "-p", "lab"])["messages"]).len(), before.len());
    assert_eq!(sandbox.json(&["status", "-p", "lab"])["journal_mode"], "delete");
}

#[test]
fn a_move_completes_a_copy_that_was_imported_before() {
    let sandbox = with_lab(Sandbox::release_kept("0.22.2"));
    let goal = id("with_goal");
    sandbox.sql(&format!("UPDATE sessions SET session_key = 'agent:main:telegram:dm:1' WHERE id = '{goal}'"));
    let facts = format!(
        "SELECT (SELECT count(*) FROM state_meta WHERE key = 'goal:{goal}') || ' ' || (SELECT count(*) FROM session_model_usage WHERE session_id = sessions.id) || ' ' || session_key FROM sessions WHERE id = '{goal}'"
    );
    assert_eq!(sandbox.value::<String>(&facts), "1 2 agent:main:telegram:dm:1");
    sandbox.json(&["export", "e.jsonl", "--session-id", &goal, "--include-inactive"]);
    sandbox.json(&["-p", "lab", "import", "e.jsonl"]);
    sandbox.json(&["move", &goal, "--to", "lab", "-y"]);
    let lab = rusqlite::Connection::open(sandbox.home.join("profiles/lab/state.db")).unwrap();
    assert_eq!(lab.query_row(&facts, [], |row| row.get(0)), Ok("1 2 agent:lab:telegram:dm:1".to_owned()));
}

#[test]
fn a_move_into_an_older_store_does_not_warn_of_what_hermes_works_out_again() {
    let sandbox = with_lab(Sandbox::release_kept("0.22.2"));
    let older = Sandbox::release("0.19.0");
    fs::copy(older.store(), sandbox.home.join("profiles/lab/state.db")).unwrap();
    let warnings = sandbox.json(&["move", &id("with_goal"), "--to", "lab", "-y"])["warnings"].to_string();
    assert!(!warnings.contains("display_order") && !warnings.contains("display_identity"), "{warnings}");
}
