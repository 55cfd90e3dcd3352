//! What `delete` and `prune` take, and what they spare.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use petasos::action::cleanup::{self, Disposal, PruneRequest, SkipReason};
use petasos::store::Writer;
use petasos::{Clock, WaitPolicy};
use serde_json::json;

use super::*;
use crate::support::{HeldStore, RELEASES, Terminal, label, now};

const DAY: f64 = 86_400.0;

#[test]
fn subagents_go_and_branches_are_detached() {
    for release in RELEASES {
        let sandbox = Sandbox::release(release);
        let marks_subagents = release >= "0.17";
        let [delegator, subagent, image, branch] =
            ["delegator", "subagent", "multimodal", "branch"].map(|it| label(release, it));
        let done = sandbox.json(&["delete", "-y", &delegator, "Cache design", &image]);
        assert_eq!(done["sessions"], if marks_subagents { 4 } else { 3 }, "{release}");
        assert_eq!(has(&sandbox, &subagent), !marks_subagents, "{release}");
        assert_eq!(parent(&sandbox, &branch), None);
        assert_sound(&sandbox);
    }
}

#[test]
fn a_name_takes_the_whole_conversation_unless_a_segment_is_asked_for() {
    let sandbox = Sandbox::latest();
    assert_eq!(sandbox.json(&["delete", "-y", "--segment", CHAIN_TIP])["sessions"], 1);
    assert_eq!(sandbox.json(&["delete", "-y", CHAIN_ROOT, "Billing refactor #2"])["sessions"], 3);
    assert_eq!(count(&sandbox, "sessions WHERE title LIKE 'Billing%'"), 0);
}

#[test]
fn nothing_is_touched_without_a_yes() {
    let sandbox = Sandbox::latest();
    sandbox.untouched(|| {
        let plan = sandbox.json(&["delete", TOOLS, "--dry-run"]);
        assert_eq!(
            (&plan["sessions"], &plan["messages"], &plan["trash_id"]),
            (&json!(1), &json!(12), &json!(null))
        );
        sandbox.error(&["delete", TOOLS], 2, "usage");
        sandbox.error(&["delete", "-y", TOOLS, "no such"], 1, "not_found");
        sandbox.error(&["undo"], 1, "not_found");
        assert_eq!(sandbox.json(&["trash"]), json!([]));
        assert_eq!(sandbox.json(&["prune", "--source", "none"])["sessions"], 0);
        let mut terminal = Terminal::petasos(&sandbox, &["delete", TOOLS], (140, 24));
        terminal.sees("Fix Docker build").sees("(12 messages) to the trash").enter("n");
        assert_eq!(terminal.exit_code(), 0);
    });
}

#[test]
fn prune_goes_by_last_activity_and_spares_what_is_kept_on_purpose() {
    let (sandbox, old) = (Sandbox::empty(), now() - 100.0 * DAY);
    let seed = sandbox.seed();
    seed.chat("old", old, ENDED).chat("tool", old, &format!("{ENDED}, source = 'tool'"));
    seed.chat("used", old, ENDED).message("used", "user", "again", now() - DAY);
    seed.chat("open", old, "").chat("pinned", old, ENDED).chat("live", now(), "");
    seed.chat("archived", old, &format!("{ENDED}, archived = 1"));
    drop(seed);
    pin(&sandbox, "pinned");
    let left = || sandbox.column::<String>("SELECT id FROM sessions ORDER BY id").join(" ");
    assert_eq!(sandbox.json(&["prune", "-y"])["spared"][0]["reason"], "it is pinned");
    assert_eq!(left(), "archived live open pinned used");
    sandbox.json(&["prune", "-y", "--source", "cli"]);
    assert_eq!(left(), "archived live open pinned");
    sandbox.json(&PRUNE_ALL);
    assert_eq!(left(), "live");
    assert!(sandbox.error(&["delete", "-y", "live"], 75, "busy").contains("last ten minutes"));
}

#[test]
fn prune_refuses_to_guess_when_the_pins_cannot_be_read() {
    let sandbox = Sandbox::latest();
    put(&sandbox, ".petasos/pins.json", "{");
    sandbox.untouched(|| sandbox.error(&["prune", "-y", "--source", "cli"], 1, "damaged"));
}

#[test]
fn what_wakes_up_after_the_preview_stays() {
    let sandbox = Sandbox::empty();
    let seed = sandbox.seed();
    for id in ["delegates", "pinned", "reopened", "sleeps", "speaks"] {
        seed.chat(id, 1_000.0, ENDED);
    }
    drop(seed);
    let plan = cleanup::plan_prune(&sandbox.reader(), &PruneRequest::default(), now(), &mut |_| {}).unwrap();
    assert_eq!(plan.doomed.len(), 5);
    let child = "parent_session_id = 'delegates', model_config = '{\"_delegate_from\": \"delegates\"}'";
    sandbox.seed().message("speaks", "user", "back", 1_001.0).chat("child", 1_001.0, child);
    sandbox.sql("UPDATE sessions SET ended_at = NULL, end_reason = NULL WHERE id = 'reopened'");
    pin(&sandbox, "pinned");
    let writer = Writer::new(sandbox.library_home(), WaitPolicy::default(), Clock::system());
    let removal = cleanup::remove(&writer, &plan, Disposal::InTrash, &mut |_| {}).unwrap();
    let reasons: Vec<_> = removal.spared.into_iter().map(|spared| spared.why).collect();
    assert_eq!(reasons, [SkipReason::Changed, SkipReason::Pinned, SkipReason::Changed, SkipReason::Changed]);
    assert!(!has(&sandbox, "sleeps") && count(&sandbox, "sessions") == 5);
}

#[test]
fn side_files_go_by_exact_name() {
    let sandbox = Sandbox::empty();
    let ids = ["*", "../config", "sessions", "job"];
    let seed = sandbox.seed();
    for id in ids.iter().chain(&["job_7"]) {
        seed.chat(id, 1_000.0, ENDED);
    }
    drop(seed);
    let own = ["*.json", "job.json", "job.jsonl", "session_job.json", "request_dump_job_20260601_1.json"];
    let others =
        ["../config.json", "sessions.json", "job_7.json", "request_dump_job_7_20260601_1.json", "x.json"];
    let file = |name: &str| put(&sandbox, &format!("sessions/{name}"), name);
    let (own, others) = (own.map(file), others.map(file));
    let before = sandbox.files();
    sandbox.json(&[&["delete", "-y"], &ids[..]].concat());
    assert!(own.iter().all(|path| !path.exists()) && others.iter().all(|path| path.exists()));
    assert_eq!(sandbox.json(&["undo"])["files"], 5);
    let after = sandbox.files();
    assert!(
        before
            .iter()
            .filter(|(path, _)| path.starts_with("sessions"))
            .all(|(path, bytes)| after[path] == *bytes)
    );
}

#[test]
fn the_trash_is_private_and_no_trash_says_what_remains() {
    let sandbox = Sandbox::latest();
    let file = put(&sandbox, &format!("sessions/{IMAGE}.json"), "{}");
    let done = sandbox.run(&["delete", "-y", "--no-trash", IMAGE]).succeeds();
    assert!(done.stderr.contains("not a secure erase") && done.stderr.contains("backups"));
    assert!(!sandbox.home.join(".petasos").exists() && !file.exists());
    let id = sandbox.json(&["delete", "-y", TOOLS])["trash_id"].take();
    let entry = sandbox.home.join(".petasos/trash").join(id.as_str().unwrap());
    for path in [entry.join("rows.db"), entry.join("entry.json"), entry] {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0);
    }
}

#[test]
fn a_table_that_guards_sessions_is_left_to_hermes() {
    let sandbox = Sandbox::latest();
    sandbox.sql(&format!(
        "CREATE TABLE ledger (session TEXT REFERENCES sessions(id) ON DELETE RESTRICT);
         INSERT INTO ledger VALUES ('{SUBAGENT}')"
    ));
    let error = sandbox.untouched(|| sandbox.error(&["delete", "-y", DELEGATOR], 1, "unsupported"));
    assert!(error.contains(&format!("sessions delete {DELEGATOR}")), "{error}");
}

#[test]
fn a_busy_store_leaves_no_entry_behind() {
    let sandbox = Sandbox::latest();
    let mut held = HeldStore::open(&sandbox.store());
    held.sql("BEGIN IMMEDIATE");
    sandbox.error(&["delete", "-y", "--wait", "0.1", TOOLS], 75, "busy");
    assert_eq!(sandbox.json(&["trash", "list"]), json!([]));
}
