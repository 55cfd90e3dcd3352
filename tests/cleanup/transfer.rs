//! `move`.

use super::*;
use crate::support::{RELEASES, label, now};

fn with_lab(sandbox: Sandbox) -> Sandbox {
    fs::create_dir_all(sandbox.home.join("profiles/lab")).unwrap();
    sandbox
}

/// All that the profile holds of a conversation, apart from the message ids and what says whose it is.
fn whole(sandbox: &Sandbox, profile: &str, id: &str) -> Vec<Value> {
    let mut all = conversations(
        sandbox,
        &["-p", profile, "--session-id", id, "--lineage", "logical", "--include-inactive"],
    );
    all.iter_mut().for_each(keep_what_was_said);
    all
}

/// A newer store has more columns, which stay empty.
fn keep_what_was_said(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(keep_what_was_said),
        Value::Object(cells) => {
            cells.retain(|name, cell| {
                !cell.is_null()
                    && *cell != 0
                    && *cell != false
                    && !["profile_name", "pinned"].contains(&name.as_str())
            });
            cells.values_mut().for_each(keep_what_was_said);
        }
        _ => {}
    }
}

#[test]
fn a_conversation_arrives_with_its_segments_subagents_summarised_turns_and_pin() {
    let sandbox = with_lab(Sandbox::latest());
    let ids = [CHAIN_TIP, DELEGATOR, COMPACTED];
    sandbox.json(&["pin", CHAIN_TIP]);
    let (before, rows) = (ids.map(|id| whole(&sandbox, "default", id)), dump(&sandbox));
    let command = ["move", CHAIN_ROOT, DELEGATOR, COMPACTED, "--to", "lab"];
    let preview = sandbox.untouched(|| {
        sandbox.error(&command, 2, "usage");
        sandbox.json(&[&command[..], &["--dry-run"]].concat())
    });
    let moved = sandbox.json(&[&command[..], &["-y"]].concat());
    assert_eq!((&moved["messages"], &moved["to"]), (&preview["messages"], &"lab".into()));
    assert_eq!(ids.map(|id| whole(&sandbox, "lab", id)), before);
    assert!([CHAIN_ROOT, CHAIN_TIP, DELEGATOR, SUBAGENT, COMPACTED].iter().all(|id| !has(&sandbox, id)));
    assert_eq!(sandbox.ids(&["pinned", "-p", "lab"]), [CHAIN_TIP]);
    assert_sound(&sandbox);

    sandbox.json(&["undo"]);
    assert_eq!(dump(&sandbox), rows);
    // The copies are there already, as after a move that was interrupted.
    assert_eq!(sandbox.json(&[&command[..], &["-y"]].concat())["conversations"], 3);
    assert_eq!(ids.map(|id| whole(&sandbox, "lab", id)), before);
}

#[test]
fn every_release_moves_there_and_back() {
    for release in RELEASES {
        let sandbox = with_lab(Sandbox::release(release));
        let tip = label(release, "chain_tip");
        let said = || sandbox.run(&["show", &tip, "--expand"]).succeeds().stdout;
        let before = said();
        sandbox.json(&["move", &tip, "--to", "lab", "-y"]);
        sandbox.json(&["move", &tip, "-p", "lab", "--to", "default", "-y"]);
        assert_eq!(said(), before, "{release}");
    }
}

#[test]
fn the_original_stays_unless_another_store_holds_all_of_it() {
    let sandbox = with_lab(Sandbox::latest());
    let refused = |id, to, code, kind| {
        let message = sandbox.error(&["move", id, "--to", to, "-y"], code, kind);
        assert!(has(&sandbox, id), "{message}");
        message
    };
    refused(TOOLS, "default", 2, "usage");
    refused(TOOLS, "nowhere", 1, "not_found");
    fs::create_dir(sandbox.home.join("profiles/twin")).unwrap();
    std::os::unix::fs::symlink(sandbox.store(), sandbox.home.join("profiles/twin/state.db")).unwrap();
    refused(TOOLS, "twin", 2, "usage");

    sandbox.seed().chat("live", now(), "");
    assert!(refused("live", "lab", 75, "busy").contains("cannot move"));

    sandbox.json(&["move", TOOLS, "--to", "lab", "-y"]);
    sandbox.json(&["undo"]);
    sandbox.seed().message(TOOLS, "user", "said only here", 1_790_000_000.0);
    assert!(refused(TOOLS, "lab", 1, "conflict").contains("another version"));

    // This release cannot mark summarised messages, so an import leaves them out.
    let old = emptied("0.13.0");
    old.sql("PRAGMA wal_checkpoint(TRUNCATE)");
    put(&sandbox, "profiles/old/state.db", fs::read(old.store()).unwrap());
    assert!(refused(COMPACTED, "old", 1, "conflict").contains("not complete"));
}

#[test]
fn cells_that_json_cannot_hold_arrive_with_their_types_and_bytes() {
    let sandbox = with_lab(Sandbox::latest());
    sandbox
        .seed()
        .chat("odd", now() - 9_000.0, "ended_at = 1")
        .message("odd", "assistant", "x", now() - 8_000.0)
        .with("reasoning = CAST(x'ff00fe' AS TEXT), finish_reason = x'00ff', token_count = 9e999");
    let cells = "SELECT typeof(reasoning) || hex(reasoning) || quote(finish_reason) || quote(token_count) FROM messages WHERE session_id = 'odd' AND content = 'x'";
    let before: String = sandbox.value(cells);
    assert!(before.starts_with("textFF00FEX'00FF'"), "{before}");
    sandbox.json(&["move", "odd", "--to", "lab", "-y"]);
    assert!(!has(&sandbox, "odd"));
    sandbox.json(&["-p", "lab", "move", "odd", "--to", "default", "-y"]);
    assert_eq!(sandbox.value::<String>(cells), before);
}

#[test]
fn the_original_stays_if_the_other_store_would_hide_its_summarised_turns() {
    let (sandbox, older) = (with_lab(Sandbox::latest()), Sandbox::release("0.17.0"));
    older.sql(&format!(
        "DELETE FROM messages WHERE session_id = '{COMPACTED}'; DELETE FROM sessions WHERE id = '{COMPACTED}'"
    ));
    older.sql("PRAGMA wal_checkpoint(TRUNCATE)");
    fs::copy(older.store(), sandbox.home.join("profiles/lab/state.db")).unwrap();
    let before = dump(&sandbox);
    let error = sandbox.error(&["move", COMPACTED, "--to", "lab", "-y"], 1, "conflict");
    assert!(error.contains("is not complete"), "{error}");
    assert_eq!(dump(&sandbox), before);
}
