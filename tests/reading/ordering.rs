//! Notes, tags, saved views, and ids on standard input.

use serde_json::json;

use super::with_reply;
use crate::support::{Sandbox, now};

#[test]
fn tags_and_notes_are_searched_and_go_wherever_their_conversation_goes() {
    let sandbox = with_reply("Yes.");
    std::fs::create_dir_all(sandbox.home.join("profiles/lab")).unwrap();
    sandbox.json(&["note", "talk", "Ask", "the council"]);
    sandbox.json(&["tag", "talk", "hydraulics"]);
    assert_eq!([sandbox.ids(&["search", "council"]), sandbox.ids(&["search", "hydraulics"])], [["talk"]; 2]);
    let other = Sandbox::empty();
    other.run_with_input(&["import", "-"], sandbox.run(&["export", "-"]).stdout.as_bytes()).succeeds();
    for step in [&["delete", "talk", "-y"][..], &["undo"], &["move", "talk", "--to", "lab", "-y"]] {
        sandbox.json(step);
    }
    for row in [other.json(&["note", "talk"]), sandbox.json(&["-p", "lab", "note", "talk"])] {
        assert_eq!([&row["note"], &row["tags"]], [&json!("Ask the council"), &json!(["hydraulics"])]);
    }
    let export = other.run(&["export", "-"]).stdout;
    for step in [&["note", "talk", "Newer"][..], &["tag", "talk", "keep"], &["delete", "talk", "-y"]] {
        other.json(step);
    }
    other.run_with_input(&["import", "-"], export.as_bytes()).succeeds();
    let row = other.json(&["note", "talk"]);
    assert_eq!([&row["note"], &row["tags"]], [&json!("Newer"), &json!(["hydraulics", "keep"])]);
    for step in [
        &["untag", "talk", "hydraulics"][..],
        &["note", "talk", "--clear"],
        &["move", "talk", "--to", "default", "-y"],
    ] {
        sandbox.json(&[&["-p", "lab"], step].concat());
    }
    assert_eq!(sandbox.json(&["note", "talk"])["tags"], json!([]));
    other.error(&["note", "talk", &"x".repeat(10_001)], 1, "too_large");
    assert_eq!(other.json(&["note", "talk", "--clear"])["note"], json!(null));
}

#[test]
fn views_of_format_1_are_read() {
    let sandbox = with_reply("Yes.");
    std::fs::create_dir_all(sandbox.home.join(".petasos")).unwrap();
    std::fs::copy(crate::support::fixture("views-1.json"), sandbox.home.join(".petasos/views.json")).unwrap();
    assert_eq!(sandbox.ids(&["search", "--view", "weirs"]), ["talk"]);
}

#[test]
fn a_view_is_a_search_with_a_name() {
    let sandbox = with_reply("Yes.");
    sandbox.json(&["views", "--save", "Mine", "weir", "-source:cron"]);
    assert_eq!(sandbox.ids(&["search", "--view", "mine"]), ["talk"]);
    sandbox.error(&["views", "--save", "bad", "is:odd"], 2, "usage");
    assert_eq!(sandbox.json(&["views", "--delete", "mine"]), json!({}));
    sandbox.error(&["search", "--view", "mine"], 1, "not_found");
}

#[test]
fn ids_come_from_standard_input_and_none_means_nothing() {
    let sandbox = with_reply("Yes.");
    sandbox.seed().chat("other", 5.0, "");
    let listed = sandbox.run(&["list"]).stdout.replace('\n', "\r\n");
    sandbox.run_with_input(&["tag", "-", "all"], listed.as_bytes()).succeeds();
    assert_eq!(sandbox.ids(&["list", "--tag", "all"]), ["talk", "other"]);
    sandbox.run_with_input(&["show", "-"], listed.as_bytes()).exits(2);
    sandbox.untouched(|| sandbox.run_with_input(&["keep", "-"], b"\n")).exits(2);
    sandbox.run_with_input(&["delete", "-", "-y"], listed.as_bytes()).succeeds();
    assert_eq!(sandbox.json(&["list"]), json!([]));
}

#[test]
fn force_deletes_what_was_only_recently_active_and_an_untitled_branch_has_a_name() {
    let sandbox = Sandbox::empty();
    sandbox.seed().chat("recent", now(), "");
    assert_eq!(sandbox.json(&["branch", "recent"])["title"], "prompt of recent #2");
    assert!(sandbox.error(&["delete", "recent", "-y"], 75, "busy").contains("--force"));
    assert_eq!(sandbox.json(&["delete", "recent", "-y", "--force"])["sessions"], 1);
}
