//! The stores in `fixtures/damaged`: each is named for its fault, and mended as far as its bytes allow.

use std::fs;
use std::ops::RangeInclusive;
use std::path::Path;

use petasos::Clock;
use petasos::doctor::{Depth, Doctor};
use rusqlite::types::Value as Cell;
use serde_json::json;

use super::{assert_clean, assert_says, backup_files, problem, problems, rows};
use crate::support::{RELEASES, Sandbox};

pub struct Case {
    pub name: &'static str,
    message: &'static str,
    at_risk: bool,
    step: &'static str,
    placeholders: usize,
    as_text: Option<RangeInclusive<i64>>,
}

const fn case(name: &'static str, message: &'static str, at_risk: bool, step: &'static str) -> Case {
    Case { name, message, at_risk, step, placeholders: 0, as_text: None }
}

pub const CASES: [Case; 11] = [
    case("duplicate-schema", "messages_fts is defined twice", false, "drop_duplicates"),
    case("fts-garbage", "the search index is damaged; conversations are intact", false, "rebuild_search"),
    case("fts-out-of-step", "8 messages cannot be searched", false, "rebuild_search"),
    case("stale-index", "an index hides 8 rows", false, "reindex"),
    Case {
        placeholders: 1,
        ..case("orphan-messages", "8 messages have no session", false, "add_placeholders")
    },
    Case {
        as_text: Some(26..=41),
        ..case("messages-leaf-lost", "stored conversations are damaged", true, "salvage")
    },
    case("messages-root-lost", "stored conversations are damaged", true, "salvage"),
    Case {
        placeholders: 8,
        ..case("sessions-page-lost", "stored conversations are damaged", true, "salvage")
    },
    case("header-overwritten", "the file's header is damaged", true, "salvage"),
    Case { as_text: Some(42..=56), ..case("truncated", "the file ends early", true, "salvage") },
    case("empty-with-wal", "state.db was emptied, but its WAL survives", true, "refill_from_log"),
];

#[test]
fn doctor_names_each_fault() {
    for case in CASES {
        let finding = problem(&Sandbox::damaged(case.name));
        assert_says(&finding["message"], case.message);
        assert_says(&finding["hint"], "petasos repair");
        let verdict = (&finding["severity"], &finding["fixable"], &finding["at_risk"]);
        assert_eq!(verdict, (&json!("error"), &json!(true), &json!(case.at_risk)), "{}", case.name);
    }
}

#[test]
fn the_quick_checks_notice_each_fault_and_no_other() {
    let count = |sandbox: Sandbox| {
        let doctor = Doctor::new(sandbox.reader(), sandbox.environment(), Clock::system());
        sandbox.untouched(|| doctor.examine(Depth::Quick, &mut |_| ()).unwrap().problems().count())
    };
    for case in CASES {
        assert_eq!(count(Sandbox::damaged(case.name)), 1, "{}", case.name);
    }
    for release in RELEASES {
        assert_eq!(count(Sandbox::release(release)), 0, "{release}");
    }
}

#[test]
fn healthy_stores_are_clean_and_a_repair_leaves_them_alone() {
    let others = [Sandbox::damaged("healthy"), Sandbox::damaged("healthy-with-image"), Sandbox::empty()];
    for sandbox in RELEASES.map(Sandbox::release_kept).into_iter().chain(others) {
        assert!(problems(&sandbox, &[]).is_empty());
        let repair = sandbox.untouched(|| sandbox.json(&["repair"]));
        assert_eq!((&repair["repaired"], &repair["backup"]), (&json!(false), &json!(null)));
        assert_eq!(repair["messages"], sandbox.value::<i64>("SELECT count(*) FROM messages"));
    }
}

#[test]
fn each_store_is_mended_row_by_row() {
    let healthy = Sandbox::damaged("healthy");
    for case in CASES {
        let (sandbox, name) = (Sandbox::damaged(case.name), case.name);
        let before = sandbox.files();
        let repair = sandbox.json(&["doctor", "--fix"]);
        assert_eq!(repair["steps"], json!([case.step]), "{name}");
        assert_eq!((&repair["sessions"], &repair["messages"]), (&json!(8), &json!(64)), "{name}");
        assert_eq!(repair["placeholders"], case.placeholders, "{name}");
        let runs: Vec<_> = case.as_text.iter().map(|ids| [*ids.start(), *ids.end()]).collect();
        assert_eq!(repair["as_text"]["ids"], json!(runs), "{name}");
        assert_eq!(
            (&repair["lost"]["messages"]["count"], &repair["lost"]["may_be_more"]),
            (&json!(0), &json!(false)),
            "{name}"
        );
        let kept = Path::new(repair["backup"].as_str().unwrap()).parent().unwrap();
        for (file, bytes) in before {
            assert!(fs::read(kept.join(file)).unwrap() == bytes, "{name}: the backup differs");
        }
        assert_clean(&sandbox);
        // Where the header is lost, so is the mode. DELETE is safe anywhere.
        let mode = if name == "header-overwritten" { "delete" } else { "wal" };
        assert_eq!(sandbox.value::<String>("PRAGMA journal_mode"), mode, "{name}");
        assert_eq!(sandbox.value::<String>("PRAGMA integrity_check"), "ok", "{name}");

        for (ours, theirs) in rows(&sandbox, "messages").iter().zip(rows(&healthy, "messages")) {
            let Cell::Integer(id) = theirs["id"] else { panic!() };
            if case.as_text.as_ref().is_some_and(|ids| ids.contains(&id)) {
                for column in [
                    "id",
                    "session_id",
                    "role",
                    "content",
                    "tool_name",
                    "tool_calls",
                    "tool_call_id",
                    "timestamp",
                ] {
                    assert_eq!(ours[column], theirs[column], "{name}: {column} of {id}");
                }
            } else {
                assert_eq!(*ours, theirs, "{name}");
            }
            let hits = format!("SELECT rowid FROM messages_fts WHERE messages_fts MATCH 'mark{id:03}'");
            assert_eq!(sandbox.column::<i64>(&hits), [id], "{name}");
        }
        let sessions = rows(&sandbox, "sessions").into_iter().zip(rows(&healthy, "sessions"));
        let changed: Vec<_> = sessions.filter(|(ours, theirs)| ours != theirs).collect();
        assert_eq!(changed.len(), case.placeholders, "{name}");
        for (ours, theirs) in changed {
            assert_eq!(ours["model_config"], Cell::Text(r#"{"_recovered": "placeholder"}"#.into()));
            let known: &[_] = if case.step == "salvage" { &["title", "source", "started_at"] } else { &[] };
            for column in known.iter().chain(&["id", "message_count"]) {
                assert_eq!(ours[*column], theirs[*column], "{name}: {column}");
            }
        }
        assert_eq!(sandbox.ids(&["list"]), healthy.ids(&["list"]), "{name}");
        assert_eq!(
            (&sandbox.json(&["repair"])["repaired"], backup_files(&sandbox).len()),
            (&json!(false), 1),
            "{name}"
        );
    }
}

#[test]
fn a_zeroed_store_is_set_aside_and_its_loss_said_plainly() {
    let sandbox = Sandbox::damaged("all-zeros");
    assert_says(&problem(&sandbox)["message"], "state.db was overwritten with zeros");
    let said = sandbox.run(&["repair"]).succeeds().stdout;
    assert!(said.contains("0 sessions and 0 messages") && said.contains("Nothing could be saved"), "{said}");
    assert_clean(&sandbox);
    assert_eq!(fs::read(backup_files(&sandbox)[0].join("state.db")).unwrap(), vec![0; 360_448]);
}

#[test]
fn a_dry_run_and_a_check_show_the_plan_and_change_nothing() {
    for name in ["empty-with-wal", "truncated"] {
        let sandbox = Sandbox::damaged(name);
        let said = sandbox.untouched(|| sandbox.run(&["repair", "--dry-run"])).succeeds().stdout;
        assert!(said.contains("1. back up the files"), "{said}");
        let check = sandbox.untouched(|| sandbox.run(&["--json", "repair", "--check-only"])).exits(1);
        assert_eq!((&check.json()["repaired"], &check.error()["kind"]), (&json!(false), &json!("damaged")));
        assert_eq!(check.json()["plan"]["steps"].as_array().unwrap().len(), 1);
        sandbox.untouched(|| sandbox.error(&["repair", "--no-backup"], 2, "usage"));
    }
}

#[test]
#[ignore = "needs the upstream store"]
fn the_upstream_store_is_clean_and_can_be_salvaged() {
    let healthy = Sandbox::upstream();
    assert_clean(&healthy);
    for damage in
        ["name = 'messages' AND path = '/'", "name = 'messages_fts_data'", "name = 'sessions' AND path = '/'"]
    {
        let sandbox = Sandbox::upstream();
        super::zero_pages(&sandbox, damage);
        sandbox.json(&["repair"]);
        assert_clean(&sandbox);
        assert_eq!(rows(&sandbox, "messages"), rows(&healthy, "messages"), "{damage}");
        let schema = "SELECT name FROM sqlite_master ORDER BY name";
        assert_eq!(sandbox.column::<String>(schema), healthy.column::<String>(schema), "{damage}");
    }
    let sandbox = Sandbox::upstream();
    sandbox.sql("UPDATE messages_fts_data SET block = x'ffff' WHERE id > 10");
    assert_eq!(sandbox.json(&["repair"])["steps"], json!(["rebuild_search"]));
    assert_clean(&sandbox);
}
