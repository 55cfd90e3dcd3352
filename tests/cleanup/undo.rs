//! What comes back from the trash, and what stays in it.

use serde_json::json;

use super::*;
use crate::support::{RELEASES, fixture};

#[test]
fn everything_comes_back_on_every_release() {
    for release in RELEASES {
        let sandbox = at_rest(release);
        sandbox.json(&["pin", CHAIN_ROOT]);
        let index = "SELECT * FROM messages_fts_trigram_docsize";
        let state = || (dump(&sandbox), cells(&sandbox, index), sandbox.json(&["pinned"]));
        let before = state();
        let has_order = minor(release) >= 21;
        let unordered = has_order.then(|| {
            sandbox.value::<String>(
                "SELECT ifnull(group_concat(id), '') FROM messages WHERE display_order IS NULL",
            )
        });
        let done = sandbox.json(&PRUNE_ALL);
        assert_eq!((count(&sandbox, "sessions"), count(&sandbox, "messages")), (0, 0));
        assert!(
            !fs::read_to_string(sandbox.home.join(".petasos/pins.json"))
                .unwrap_or_default()
                .contains(CHAIN_ROOT)
        );
        let (kept, back) = (sandbox.json(&["trash"]), sandbox.json(&["undo"]));
        for field in ["sessions", "messages"] {
            assert_eq!((&kept[0][field], &back[field]), (&done[field], &done[field]), "{release}");
        }
        // Hermes' trigger gives a place to each row that had none yet.
        unordered.inspect(|ids| {
            sandbox.sql(&format!("UPDATE messages SET display_order = NULL WHERE id IN ({ids})"))
        });
        assert_eq!(state(), before, "{release}");
        assert_eq!(sandbox.json(&["trash"]), json!([]));
        assert_sound(&sandbox);
    }
}

#[test]
fn links_come_back_in_whichever_order_the_entries_do() {
    for order in [[BRANCH, BRANCH_PARENT], [BRANCH_PARENT, BRANCH]] {
        let sandbox = Sandbox::latest();
        let before = dump(&sandbox);
        for entry in order.map(|id| sandbox.json(&["delete", "-y", id])) {
            sandbox.json(&["undo", entry["trash_id"].as_str().unwrap()]);
        }
        assert_eq!(dump(&sandbox), before);
    }
}

#[test]
fn a_taken_title_or_file_name_loses_nothing() {
    let sandbox = Sandbox::latest();
    let name = format!("sessions/{TOOLS}.json");
    put(&sandbox, &name, "old");
    let id = sandbox.json(&["delete", "-y", TOOLS])["trash_id"].take();
    sandbox.seed().chat("new", 1_000.0, "title = 'Fix Docker build'");
    let file = put(&sandbox, &name, "new");
    assert!(sandbox.run(&["undo"]).succeeds().stderr.contains("came back as “Fix Docker build (restored)”"));
    assert_eq!(count(&sandbox, "sessions WHERE title LIKE 'Fix Docker build%'"), 2);
    assert_eq!(fs::read(file).unwrap(), b"new");
    assert_eq!(fs::read(sandbox.home.join(format!("{name}.{}", id.as_str().unwrap()))).unwrap(), b"old");
}

#[test]
fn a_taken_id_keeps_that_conversation_in_the_trash() {
    let sandbox = Sandbox::latest();
    let (before, copy) = (dump(&sandbox), exported(&sandbox, &["--session-id", TOOLS]));
    let id = sandbox.json(&["delete", "-y", TOOLS, IMAGE])["trash_id"].take();
    sandbox.run_with_input(&["import", "-"], copy.as_bytes()).succeeds();
    assert!(sandbox.error(&["undo"], 1, "conflict").contains(TOOLS));
    assert_eq!(count(&sandbox, &format!("messages WHERE session_id = '{TOOLS}'")), 12);
    assert!(has(&sandbox, IMAGE));
    assert_eq!(sandbox.json(&["trash"])[0]["labels"], json!(["Fix Docker build"]));
    sandbox.json(&["delete", "-y", TOOLS]);
    sandbox.json(&["undo", id.as_str().unwrap()]);
    assert_eq!(
        (&dump(&sandbox)["messages"], &dump(&sandbox)["sessions"]),
        (&before["messages"], &before["sessions"])
    );
}

#[test]
fn a_replaced_store_with_other_columns_and_the_same_message_ids_takes_it_all() {
    let sandbox = Sandbox::release("0.13.0");
    let texts = "SELECT session_id, role, content, timestamp FROM messages WHERE session_id != 'new' ORDER BY session_id, id";
    let before = cells(&sandbox, texts);
    sandbox.json(&PRUNE_ALL);
    fs::remove_file(sandbox.store()).unwrap();
    petasos::store::create(&sandbox.library_home(), &Default::default()).unwrap();
    sandbox.seed().chat("new", 1_000.0, "").message("new", "assistant", "second", 1_001.0);
    sandbox.keep_old_conversations();
    assert_eq!(sandbox.json(&["undo"])["warnings"], json!([]));
    assert_eq!(cells(&sandbox, texts), before);
    assert_eq!(count(&sandbox, "messages WHERE active = 1"), before.len() as i64 + 2);
    assert_sound(&sandbox);
}

#[test]
fn summarised_messages_never_come_back_as_live_ones() {
    let sandbox = Sandbox::latest();
    sandbox.json(&["delete", "-y", COMPACTED]);
    fs::copy(emptied("0.13.0").store(), sandbox.store()).unwrap();
    sandbox.error(&["undo"], 1, "needs_migration");
    assert_eq!((count(&sandbox, "messages"), &sandbox.json(&["trash"])[0]["conversations"]), (0, &json!(1)));
}

#[test]
fn entries_expire_after_thirty_days_or_are_emptied() {
    let sandbox = Sandbox::latest();
    let aged = |id, days: f64| {
        let id = sandbox.json(&["delete", "-y", id])["trash_id"].take();
        let entry = sandbox.home.join(".petasos/trash").join(id.as_str().unwrap());
        change_summary(&entry, |summary| {
            summary["deleted_at"] = (crate::support::now() - days * 86_400.0).into()
        });
        id.as_str().unwrap().to_owned()
    };
    let (young, _, latest) = (aged(TOOLS, 29.0), aged(IMAGE, 31.0), aged(BRANCH, 0.0));
    assert_eq!(sandbox.ids(&["trash"]), [latest.as_str(), &young]);
    sandbox.error(&["trash", "empty"], 2, "usage");
    sandbox.error(&["undo", "../.."], 1, "not_found");
    sandbox.json(&["trash", "empty", "-y", &latest]);
    assert_eq!(sandbox.ids(&["trash"]), [young]);
    sandbox.json(&["trash", "empty", "-y"]);
    assert_eq!(sandbox.json(&["trash"]), json!([]));
}

#[test]
fn an_entry_of_format_1_can_be_undone_and_a_later_format_is_kept() {
    let (sandbox, entry) = (Sandbox::empty(), ".petasos/trash/20260801-120000-0a1b2c");
    for name in ["entry.json", "rows.db", "files/20260615_084506_367c29.json"] {
        put(&sandbox, &format!("{entry}/{name}"), fs::read(fixture("cleanup/trash-1").join(name)).unwrap());
    }
    put(&sandbox, ".petasos/trash/links.json", fs::read(fixture("cleanup/links-1.json")).unwrap());
    put(&sandbox, ".petasos/trash/later/entry.json", r#"{"version": 2}"#);
    sandbox.seed().chat(BRANCH, 1_000.0, "").chat("waiting", 1_000.0, "");
    sandbox.error(&["undo"], 1, "unsupported");
    let back = sandbox.json(&["undo", "20260801"]);
    assert_eq!((&back["messages"], &back["files"]), (&json!(4), &json!(1)));
    assert_eq!(
        [parent(&sandbox, BRANCH), parent(&sandbox, "waiting")],
        [BRANCH_PARENT; 2].map(|id| Some(id.into()))
    );
    assert_eq!(sandbox.ids(&["pinned"]), [BRANCH_PARENT]);
    sandbox.json(&["delete", "-y", BRANCH]);
    assert!(sandbox.error(&["undo", "later"], 1, "unsupported").contains("version 2"));
}
