//! Commands and flags whose meaning follows from those of today's Hermes.

use std::fs;

use super::*;
use crate::support::{UPGRADED, now};

#[test]
fn a_filter_tests_the_last_activity_or_the_start_and_a_preview_says_which() {
    let sandbox = Sandbox::empty();
    let (ended, hour_ago) = ("ended_at = started_at + 1, end_reason = 'cli_close'", now() - 3_600.0);
    sandbox.seed().chat("january", 1_767_300_000.0, ended).message("january", "user", "again", hour_ago);
    for (flag, matches, rule) in [
        ("--after", 1, "last active at or after 2026-03-01 00:00"),
        ("--before", 0, "last active before 2026-03-01 00:00"),
        ("--started-after", 0, "started at or after 2026-03-01 00:00"),
        ("--started-before", 1, "started before 2026-03-01 00:00"),
    ] {
        assert_eq!(sandbox.ids(&["list", flag, "2026-03-01"]).len(), matches, "{flag}");
        for command in [&["prune"][..], &["archive"], &["export", "-"]] {
            let preview = sandbox.run(&[command, &[flag, "2026-03-01", "--dry-run"]].concat()).succeeds();
            assert!(preview.stderr.contains(rule), "{preview:?}");
        }
    }
    let plan = sandbox.json(&["prune", "--dry-run", "--started-before", "2026-03-01"]);
    assert!(plan["conversations"] == 1 && plan["rule"]["started_before"] == 1_772_323_200.0, "{plan}");
    assert!(
        sandbox.run(&["prune", "--dry-run"]).stderr.contains("ended conversations last active before 20")
    );
    sandbox.error(&["list", "--started-after", "1", "--started-before", "2"], 2, "usage");
}

#[test]
fn optimize_storage_is_named_where_it_would_help() {
    for (release, helps) in [(UPGRADED, true), ("0.22.2", false), ("0.19.0", false)] {
        let sandbox = Sandbox::release(release);
        for command in [&["space"][..], &["optimize", "--dry-run"], &["optimize", "--force"], &["doctor"]] {
            let outcome = sandbox.run(command).succeeds();
            let names_it = (outcome.stdout + &outcome.stderr).contains("hermes sessions optimize-storage");
            assert_eq!(names_it, helps, "{release} {command:?}");
        }
        assert_eq!(sandbox.json(&["space"])["optimize_storage_bytes"].as_u64() > Some(0), helps);
    }
}

#[test]
fn what_only_hermes_has_is_answered_with_its_command() {
    let sandbox = Sandbox::new();
    for line in ["optimize-storage", "repair-routing", "prune --never-active", "export --format csv"] {
        for start in ["", "sessions "] {
            let typed = format!("{start}{line}");
            let answer = sandbox.error(&Vec::from_iter(typed.split(' ')), 2, "usage");
            assert!(answer.contains(&format!("`hermes sessions {line}`")), "{answer}");
        }
    }
    assert!(!sandbox.error(&["list", "--never-active"], 2, "usage").contains("hermes sessions"));
}

#[test]
fn a_change_of_journal_mode_names_the_setting_that_makes_it_last() {
    let sandbox = Sandbox::latest();
    let stderr = |mode| sandbox.run(&["set-journal-mode", mode]).succeeds().stderr;
    assert!(stderr("delete").contains("database.journal_mode delete"));
    sandbox.configure("database: {journal_mode: delete}\n");
    assert!(stderr("delete").is_empty() && stderr("wal").contains("asks for DELETE mode"));
}

#[test]
fn relocate_and_doctor_say_that_hermes_backup_skips_the_store() {
    let sandbox = Sandbox::current();
    let moved = sandbox.run(&["relocate", sandbox.path("tmp/disk").to_str().unwrap()]).succeeds();
    assert!(moved.stderr.contains("`hermes backup` skips"), "{moved:?}");
    assert!(sandbox.run(&["doctor"]).stdout.contains("hermes backup"));
}

#[test]
fn recover_writes_a_new_database_and_a_report_and_leaves_the_source_alone() {
    let sandbox = Sandbox::damaged("header-overwritten");
    let source = sandbox.store().to_str().unwrap().to_owned();
    let recover = |more: &[&str]| {
        sandbox.untouched(|| sandbox.run(&[&["recover", "--source", &source], more].concat()))
    };
    assert_eq!(recover(&["--inspect-only"]).succeeds().json()["messages"], 64);
    recover(&["--output", "new.db", "--dry-run"]).succeeds();
    assert_eq!(fs::read_dir(sandbox.path("work")).unwrap().count(), 0);

    assert!(recover(&["--output", "new.db", "--chunk-size", "5"]).succeeds().stdout.contains("64 messages"));
    let report: Value =
        serde_json::from_slice(&fs::read(sandbox.path("work/new.db.recovery.json")).unwrap()).unwrap();
    assert_eq!(report["complete"], true);
    recover(&["--output", "new.db"]).exits(2);
    recover(&["--output", "new.db", "--report", "other.json"]).exits(1);
    recover(&["--output", &source, "--report", "other.json"]).exits(1);
    recover(&["--output", "x.db", "--inspect-only"]).exits(2);
    recover(&[]).exits(2);
    assert_eq!(sandbox.json(&["restore", "new.db", "-y"])["messages"], 64);
}

#[test]
fn recover_writes_an_incomplete_database_only_if_allowed() {
    let sandbox = Sandbox::current();
    crate::doctor::zero_pages(&sandbox, "name = 'messages' AND pagetype = 'leaf' LIMIT 1");
    let source = sandbox.store().to_str().unwrap().to_owned();
    let command = ["recover", "--source", &source, "--output", "new.db"];
    assert!(sandbox.error(&command, 1, "damaged").contains("--allow-partial"));
    assert!(!sandbox.path("work/new.db").exists());
    let done = sandbox.json(&[&command[..], &["--allow-partial"]].concat());
    assert!(done["complete"] == false && sandbox.path("work/new.db").exists(), "{done}");
}
