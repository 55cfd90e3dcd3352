//! What petasos writes for the user harms no database, carries no controls, and has all that it replaces.

use std::fs;

use serde_json::json;

use super::{DOCKER, assert_has, serve_model, turn};
use crate::support::Sandbox;

#[test]
fn no_output_lands_on_a_database_of_any_profile() {
    let sandbox = Sandbox::latest();
    let _model = serve_model(&sandbox);
    let at = |name: &str| sandbox.home.join(name).to_str().unwrap().to_owned();
    ["profiles/lab", "profiles/new"].iter().for_each(|name| fs::create_dir_all(at(name)).unwrap());
    for name in ["profiles/lab/state.db", "kanban.db", "profiles/lab/memory_store.db"] {
        fs::copy(sandbox.store(), at(name)).unwrap();
    }
    std::os::unix::fs::symlink(at("profiles/lab/state.db"), at("link.jsonl")).unwrap();
    fs::hard_link(at("profiles/lab/state.db"), at("hard.jsonl")).unwrap();
    let existing =
        ["profiles/lab/state.db", "kanban.db", "profiles/lab/memory_store.db", "link.jsonl", "hard.jsonl"];
    let absent = ["profiles/lab/state.db-wal", "profiles/new/state.db", "kanban.db-journal"];
    let source = at("state.db");
    sandbox.untouched(|| {
        for (name, path) in existing.iter().chain(&absent).map(|name| (name, at(name))) {
            let mut commands = vec![
                vec!["export", &path, "--force"],
                [&turn("job", "hi")[..], &["--usage-file", &path]].concat(),
            ];
            if absent.contains(name) {
                commands.push(vec!["export", &path, "--format", "md", "--session-id", DOCKER]);
                commands.push(vec!["backup", &path]);
                commands.push(vec!["recover", "--source", &source, "--output", &path]);
                commands.push(vec!["recover", "--source", &source, "--output", "new.db", "--report", &path]);
            }
            for command in commands {
                assert_has(&sandbox.error(&command, 2, "usage"), "would destroy the database");
            }
        }
    });
}

#[test]
fn an_export_that_takes_a_conversations_place_has_its_subagents_or_deletes_nothing() {
    let sandbox = Sandbox::latest();
    let (delegator, subagent) = ("20260617_150021_dfa36d", "20260617_150148_86d0cd");
    let export =
        |place, id| ["export", place, "--format", "md", "--session-id", id, "--delete-after-verified", "-y"];
    sandbox.sql(&format!("UPDATE messages SET active = 0 WHERE id = (SELECT max(id) FROM messages WHERE session_id = '{DOCKER}')"));
    sandbox.untouched(|| {
        assert_has(&sandbox.error(&export("one.md", delegator), 2, "usage"), "name a folder");
        assert_has(&sandbox.error(&export("all", DOCKER), 1, "conflict"), "rewound");
    });
    let done = sandbox.json(&export("all", delegator));
    assert_eq!((&done["sessions"], &done["deleted"]["sessions"]), (&json!(2), &json!(2)));
    assert_has(&done["files"].to_string(), subagent);
}

#[test]
fn controls_come_neither_out_of_an_entity_nor_in_with_a_title() {
    let sandbox = Sandbox::empty();
    let said = "&#27;[31m &#x1b; &#7; [link](&#27;) ![&#27;](x)\n\n| &#27; |\n|---|\n";
    let record = json!({"id": "a", "started_at": 1, "title": "\u{1b}[1;31mRed\u{1b}[0m\0 kiln\u{9b}", "messages": [{"role": "user", "content": said}]});
    sandbox.run_with_input(&["import", "-"], record.to_string().as_bytes()).succeeds();
    assert_eq!(sandbox.value::<String>("SELECT title FROM sessions"), "Red kiln");
    let page = sandbox.run(&["export", "-", "--format", "html"]).succeeds().stdout;
    assert!(!page.contains(|c: char| c.is_control() && c != '\n'), "{page}");
}

#[test]
fn the_report_of_bad_lines_is_bounded_and_counts_them_all() {
    let input =
        format!("{}\n{}", json!({"id": "a", "started_at": 1, "messages": []}), "{\"no\": 1}\n".repeat(3_000));
    let report =
        Sandbox::empty().run_with_input(&["import", "-", "--json"], input.as_bytes()).exits(1).json();
    assert_eq!(
        (report["refused"].as_array().unwrap().len(), &report["refused_count"]),
        (1_000, &json!(3_000))
    );
}
