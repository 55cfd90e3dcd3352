//! Hermes deletes old conversations by itself, and petasos says so.

use std::fs;

use serde_json::json;

use super::*;
use crate::support::{Terminal, fixture, now};
use crate::turn::fake_hermes;

fn expires_at(sandbox: &Sandbox, session: &str) -> Option<f64> {
    sandbox.json(&["show", session])["session"]["expires_at"].as_f64()
}

#[test]
fn a_row_has_the_date_that_the_settings_give_it() {
    let sandbox = Sandbox::current();
    let at = now().floor() - 10.0 * DAY;
    sandbox.seed().chat("fresh", at, "ended_at = started_at, end_reason = 'cli_close'");
    assert_eq!(expires_at(&sandbox, "fresh"), Some(at + 90.0 * DAY));
    for spared in ["tools", "leased"] {
        assert_eq!(expires_at(&sandbox, &id(spared)).filter(|at| *at < now()), None, "{spared}");
    }
    assert!(expires_at(&sandbox, &id("archived_2")).unwrap() < now(), "an archive protects nothing");
    sandbox.configure("sessions:\n  retention_days: 30\n");
    assert_eq!(expires_at(&sandbox, "fresh"), Some(at + 30.0 * DAY));
    sandbox.configure("sessions:\n  auto_prune: false\n");
    assert_eq!(expires_at(&sandbox, "fresh"), None);
    assert_eq!(findings(&sandbox, "retention")[0]["severity"], "ok");
}

#[test]
fn doctor_status_and_the_tui_say_how_many_go_and_how_to_stop_it() {
    let sandbox = Sandbox::current();
    let rows = sandbox.json(&["list", "--limit", "-1", "--include-archived"]);
    let listed = items(&rows).iter().filter(|row| row["expires_at"].as_f64().is_some_and(|at| at < now()));
    let due = sandbox.json(&["status"])["retention"]["due"].as_u64().unwrap();
    assert!((1..=due).contains(&(listed.count() as u64)), "some that go are never listed");
    let forecast = format!("Hermes will delete {due} conversations when it next starts");
    let warning = &findings(&sandbox, "retention")[0];
    assert!(warning["severity"] == "warning" && warning["message"].as_str().unwrap().starts_with(&forecast));
    assert!(warning["hint"].as_str().unwrap().contains("`hermes config set sessions.auto_prune false`"));
    let status = sandbox.run(&["status"]).succeeds().stdout;
    assert!(status.contains(&forecast) && status.contains("auto_prune false"), "{status}");

    let mut terminal = Terminal::petasos(&sandbox, &[], (200, 30));
    terminal.sees(&forecast).sees("auto_prune false");
    sandbox.configure("sessions: {auto_prune: false}\n");
    terminal.sees_no("Hermes will delete");
}

#[test]
fn a_user_of_an_older_hermes_gets_a_note_about_the_upgrade() {
    let sandbox = Sandbox::latest();
    let note = &findings(&sandbox, "retention")[0];
    assert!(note["severity"] == "info" && note["message"].as_str().unwrap().contains("after an upgrade"));
    assert_eq!(expires_at(&sandbox, DOCKER), None);
}

#[test]
fn the_hermes_that_is_installed_counts_before_it_has_touched_the_store() {
    let sandbox = Sandbox::latest();
    let code = sandbox.path("user/checkout/hermes_cli");
    fs::create_dir_all(&code).unwrap();
    fs::write(code.join("main.py"), "").unwrap();
    let defaults = "DEFAULTS = {\n    \"sessions\": {\n        \"auto_prune\": True,\n    },\n}\n";
    fs::write(code.join("config_defaults.py"), defaults).unwrap();
    fs::write(code.with_file_name("hermes"), "").unwrap();
    sandbox.script(
        "hermes",
        &format!("exec /usr/bin/python3 {} \"$@\"", code.with_file_name("hermes").display()),
    );
    assert_eq!(findings(&sandbox, "retention")[0]["severity"], "warning");
}

#[test]
fn whatever_puts_an_old_conversation_in_place_says_when_it_will_go() {
    let (sandbox, old) = (with_lab(Sandbox::current()), id("untitled"));
    fs::write(sandbox.home.join("profiles/lab/config.yaml"), "sessions: {auto_prune: true}\n").unwrap();
    sandbox.json(&["export", "old.jsonl", "--session-id", &old]);
    let warns = |arguments: &[&str], done: &str| {
        let stderr = sandbox.run(arguments).succeeds().stderr;
        let warning = format!("just {done}, Hermes will delete 1 conversation when it next starts");
        assert!(stderr.contains(&warning) && stderr.contains("auto_prune"), "{stderr}");
    };
    warns(&["archive", &old], "archived");
    sandbox.json(&["delete", &old, "-y"]);
    warns(&["undo"], "brought back");
    warns(&["move", &old, "--to", "lab", "-y"], "moved");
    warns(&["import", "old.jsonl"], "imported");
}

fn with_our_pins(release: &str) -> Sandbox {
    let sandbox = Sandbox::release(release);
    fs::create_dir(sandbox.home.join(".petasos")).unwrap();
    fs::copy(fixture("pins-1.json"), sandbox.home.join(".petasos/pins.json")).unwrap();
    sandbox
}

fn is_pinned_for_hermes(sandbox: &Sandbox) -> bool {
    sandbox.value(&format!("SELECT pinned FROM sessions WHERE id = '{DOCKER}'"))
}

#[test]
fn our_pins_enter_the_column_at_the_first_action() {
    let actions =
        [&["title", "20260602", "x"][..], &["branch", "20260602"], &["optimize", "--force"], &["repair"]];
    for action in actions {
        let sandbox = with_our_pins(crate::support::UPGRADED);
        sandbox.sql("UPDATE sessions SET pinned = 0");
        assert!(findings(&sandbox, "retention")[1]["message"].as_str().unwrap().contains("pinned"));
        sandbox.json(action);
        assert!(is_pinned_for_hermes(&sandbox), "{action:?}");
    }
}

#[test]
fn the_pins_are_safe_before_a_hermes_that_would_upgrade_and_prune_is_started() {
    for start in [&["resume", DOCKER][..], &["launch"], &["-z", "hi"]] {
        let sandbox = with_our_pins("0.19.0");
        fake_hermes::install_answering(&sandbox, r#"*"sessions pin"*) exit 1;;"#);
        assert!(sandbox.error(start, 1, "needs_migration").contains("pinned conversations"), "{start:?}");
        assert_eq!(fake_hermes::starts(&sandbox), [] as [Value; 0]);
    }
    let sandbox = with_our_pins("0.19.0");
    fake_hermes::install(&sandbox);
    sandbox.json(&["-z", &format!("!sql DELETE FROM sessions WHERE id = '{DOCKER}' AND NOT pinned")]);
    assert_eq!(fake_hermes::starts(&sandbox)[0]["arguments"][3], json!("pin"));
    assert!(is_pinned_for_hermes(&sandbox));
}

#[test]
fn settings_that_hermes_would_not_take_never_read_as_off() {
    let sandbox = Sandbox::current();
    sandbox.configure("sessions: {retention_days: 90}\nsessions: {auto_prune: false}\n");
    let warning = &findings(&sandbox, "retention")[0];
    assert!(
        warning["severity"] == "warning" && warning["cause"].as_str().unwrap().contains("`sessions` twice")
    );
    assert!(sandbox.run(&["status"]).stdout.contains("`sessions` twice"));

    fs::write(sandbox.home.join(".env"), "KEEP=30\n").unwrap();
    for (period, days) in [("${KEEP}", 30), ("${UNSET}", 90), ("99999999999", 365_000)] {
        sandbox.configure(&format!("sessions:\n  retention_days: {period}\n"));
        let retention = sandbox.json(&["status"])["retention"].take();
        assert!(retention["auto_prune"] == "on" && retention["retention_days"] == days, "{retention}");
    }
}

#[test]
fn under_0_21_a_conversation_in_use_can_lose_its_beginning() {
    for (release, loses) in [("0.21.3", true), ("0.22.2", false)] {
        let (sandbox, tip) = (Sandbox::release(release), label(release, "chain_tip"));
        sandbox.json(&["unpin", &tip]);
        sandbox.seed().message(&tip, "user", "today", now());
        assert_eq!(expires_at(&sandbox, &tip).unwrap() < now(), loses, "{release}");
    }
}

#[test]
fn a_pin_that_a_compression_did_not_pass_on_is_mended_before_hermes_starts() {
    let (sandbox, tip) = (Sandbox::release("0.21.3"), label("0.21.3", "chain_tip"));
    sandbox.sql(&format!("UPDATE sessions SET pinned = 0, ended_at = 1.7e9 WHERE id = '{tip}'"));
    assert!(expires_at(&sandbox, &tip).is_some());
    fake_hermes::install(&sandbox);
    sandbox.json(&["-z", "hi"]);
    assert_eq!(expires_at(&sandbox, &tip), None);
}

#[test]
fn an_import_into_an_empty_home_warns_even_if_no_hermes_can_be_seen() {
    let export = Sandbox::current().run(&["export", "-"]).succeeds().stdout;
    let done = Sandbox::new().run_with_input(&["import", "-"], export.as_bytes()).succeeds();
    assert!(done.stderr.contains("Hermes will delete"), "{done:?}");
}

#[test]
fn pins_outlast_the_restore_of_a_backup_from_before_hermes_had_them() {
    let (backup, sandbox) = (Sandbox::latest(), Sandbox::release(crate::support::UPGRADED));
    let before = sandbox.ids(&["pinned"]);
    sandbox.json(&["restore", backup.store().to_str().unwrap(), "-y"]);
    assert!(!before.is_empty() && sandbox.ids(&["pinned"]) == before);
}

#[test]
fn the_command_in_a_hint_leads_to_the_right_profile() {
    let sandbox = with_lab(Sandbox::new());
    fs::copy(Sandbox::current().store(), sandbox.home.join("profiles/lab/state.db")).unwrap();
    assert!(sandbox.run(&["doctor", "-p", "lab"]).stdout.contains("`hermes -p lab config set"));
    let elsewhere =
        Sandbox::new().run(&["doctor", "--home", sandbox.home.join("profiles/lab").to_str().unwrap()]);
    assert!(elsewhere.stdout.contains("`HERMES_HOME="), "{elsewhere:?}");
}

#[test]
fn doctor_names_pinned_sessions_that_hermes_has_pruned() {
    let sandbox = Sandbox::release_kept("0.22.2");
    fs::create_dir(sandbox.home.join(".petasos")).unwrap();
    fs::write(sandbox.home.join(".petasos/pins.json"), r#"{"version": 1, "sessions": ["pruned"]}"#).unwrap();
    assert!(
        findings(&sandbox, "retention")
            .iter()
            .any(|it| it["message"].as_str().unwrap().ends_with(": pruned"))
    );
}
