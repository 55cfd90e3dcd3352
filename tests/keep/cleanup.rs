//! Prune, delete, undo and move beside the kept store.

use std::fs;

use serde_json::json;

use super::*;

#[test]
fn a_prune_leaves_the_copies_and_says_so_and_with_keep_it_loses_nothing() {
    let sandbox = Sandbox::latest();
    sandbox.keep(&[DOCKER]);
    let (before, prune) = (without_whereabouts(sandbox.json(&ALL)), ["prune", "-y", "--older-than", "1d"]);
    assert!(
        sandbox
            .untouched(|| sandbox.run(&[&prune[..], &["--dry-run"]].concat()))
            .stderr
            .contains("The kept copy of 1 conversation stays")
    );
    sandbox.untouched(|| sandbox.json(&[&prune[..], &["--keep", "--dry-run"]].concat()));
    let done = sandbox.json(&[&prune[..], &["--keep"]].concat());
    assert!(
        done["conversations"].as_u64() > Some(5) && done["kept_copies_left"] == done["conversations"],
        "{done}"
    );
    assert_eq!(without_whereabouts(sandbox.json(&ALL)), before);
    assert_eq!(sandbox.json(&prune)["conversations"], 0);
    sandbox.json(&["undo"]);
    assert!(sandbox.stores(DOCKER));

    fs::write(sandbox.kept_path(), [7; 4096]).unwrap();
    assert!(sandbox.error(&[&prune[..], &["--keep"]].concat(), 1, "damaged").contains("nothing is pruned"));
    assert!(sandbox.stores(DOCKER));
}

#[test]
fn a_delete_takes_both_copies_and_an_undo_returns_both() {
    let sandbox = Sandbox::release_kept("0.22.2");
    sandbox.keep(&[CHAIN_ROOT, DELEGATOR, DOCKER]);
    sandbox.let_hermes_delete(&format!("id IN ('{CHAIN_ROOT}', '{DOCKER}')"));
    let before = sandbox.json(&ALL);
    for names in [&[DELEGATOR][..], &[DOCKER], &[CHAIN_TIP], &[DOCKER, BRANCH, DELEGATOR]] {
        let delete = [&["delete", "-y"], names].concat();
        let planned = sandbox.json(&[&delete[..], &["--dry-run"]].concat());
        let (done, trash) = (sandbox.json(&delete), sandbox.json(&["trash"]));
        for answer in [&planned, &done, &trash[0]] {
            assert_eq!(
                [&answer["conversations"], &answer["messages"]],
                [&json!(names.len()), &planned["messages"]],
                "{names:?}"
            );
        }
        assert_eq!(
            (trash.as_array().unwrap().len(), sandbox.ids(&ALL).len() + names.len()),
            (1, before.as_array().unwrap().len())
        );
        assert_eq!(sandbox.json(&["undo"])["restored"].as_array().unwrap().len(), names.len());
        assert_eq!((sandbox.json(&ALL), sandbox.ids(&["trash"]).len()), (before.clone(), 0), "{names:?}");
    }
    assert_eq!(sandbox.keep(&[DELEGATOR]), [0, 0, 1]);
    sandbox.json(&["delete", "-y", DELEGATOR]);
    sandbox.json(&["delete", "-y", DOCKER, "--no-trash"]);
    assert_eq!(sandbox.json(&["trash", "empty", "-y"])["removed"].as_array().unwrap().len(), 1);
    assert!(!sandbox.files().keys().any(|path| path.ends_with("rows.db")));
    [DOCKER, SUBAGENT].iter().for_each(|id| drop(sandbox.error(&["show", id], 1, "not_found")));
    sandbox.assert_kept_store_is_sound();
}

#[test]
fn the_delete_of_an_older_pin_leaves_no_new_copy_behind() {
    let sandbox = with_a_chat();
    sandbox.sql("UPDATE sessions SET pinned = 1");
    sandbox.json(&["delete", "chat", "-y"]);
    assert_eq!(sandbox.ids(&ALL), [""; 0]);
}

#[test]
fn a_move_takes_the_copy_and_the_tags_along_with_the_turns_that_only_the_copy_has() {
    for deleted in ["0", "1"] {
        let sandbox = with_a_chat();
        fs::create_dir_all(sandbox.home.join("profiles/lab")).unwrap();
        sandbox.keep(&[]);
        sandbox.json(&["tag", "chat", "pots"]);
        sandbox.sql("DELETE FROM messages WHERE content = 'one'");
        sandbox.keep(&[]);
        sandbox.let_hermes_delete(deleted);
        assert_eq!(sandbox.json(&["move", "chat", "--to", "lab", "-y"])["conversations"], 1);
        let rows = sandbox.json(&["list", "-A"]);
        assert_eq!(
            rows.as_array()
                .unwrap()
                .iter()
                .map(|it| json!([it["profile"], it["kept"], it["only_kept"], it["tags"]]))
                .collect::<Vec<_>>(),
            [json!(["lab", true, deleted == "1", ["pots"]])]
        );
        sandbox.keep(&["-A"]);
        let kept = sandbox.home.join("profiles/lab/.petasos/kept/kept.db");
        let shown = sandbox.json(&["--store", kept.to_str().unwrap(), "show", "chat"]);
        assert_eq!(
            shown["messages"].as_array().unwrap().iter().map(|it| &it["text"]).collect::<Vec<_>>(),
            ["one", "two", "three", "four"]
        );
    }
}
