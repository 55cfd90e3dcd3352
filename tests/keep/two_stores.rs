//! Where Hermes' store and the kept store disagree: an id that is used again, a copy that is older or newer, and a
//! conversation that is partly in each.

use std::fs;

use super::*;

fn reuse_the_id(sandbox: &Sandbox) {
    sandbox.let_hermes_delete("1");
    sandbox.seed().session("chat", 1.2e9, ENDED).message("chat", "user", "another", 1.2e9);
}

#[test]
fn a_session_that_got_the_id_of_a_kept_one_never_takes_its_copy_files_or_tags() {
    for command in [&["keep"][..], &["delete", "chat", "--no-trash", "-y"], &["pin", "chat"]] {
        let sandbox = with_a_chat();
        let file = sandbox.home.join("sessions/chat.jsonl");
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, "old").unwrap();
        sandbox.json(&["tag", "chat", "precious"]);
        sandbox.keep(&[]);
        reuse_the_id(&sandbox);
        fs::write(&file, "newer").unwrap();
        sandbox.json(command);
        assert_eq!(sandbox.ids(&["list", "--tag", "precious"]), ["chat~2"], "{command:?}");
        assert_eq!(sandbox.texts("chat~2"), ["one", "two", "three", "four"]);
        assert_eq!(fs::read(sandbox.home.join(".petasos/kept/sessions/chat~2.jsonl")).unwrap(), b"old");
        sandbox.assert_kept_store_is_sound();
    }
}

#[test]
fn a_pin_and_a_tag_on_segments_that_are_only_kept_still_protect_the_rest() {
    let sandbox = with_a_chat();
    sandbox.json(&["tag", "chat", "precious"]);
    sandbox.json(&["pin", "chat"]);
    sandbox.sql("UPDATE sessions SET end_reason = 'compression'");
    sandbox.seed().chat("later", 1.1e9, &format!("parent_session_id = 'chat', {ENDED}"));
    sandbox.keep(&[]);
    sandbox.let_hermes_delete("id = 'chat'");
    sandbox.seed().message("later", "user", "five", 1.2e9);
    assert_eq!(sandbox.keep(&["--tag", "precious", "--dry-run"]), [0, 1, 0]);
    let pruned = sandbox.json(&["prune", "-y"]);
    assert!(sandbox.stores("later") && pruned.to_string().contains("it is pinned"), "{pruned}");
    assert_eq!(sandbox.keep(&[]), [0, 0, 1]);

    fs::write(sandbox.kept_path(), "not a database, and long enough to be taken for a header").unwrap();
    assert!(sandbox.run(&["prune", "-y"]).exits(1).stderr.contains("kept"));
    assert!(sandbox.stores("later"));
    sandbox.run(&["export", "-"]).exits(1);
}

#[test]
fn a_prune_brings_the_copies_that_it_leaves_up_to_date() {
    for (first, flags) in [(["keep", "chat"], &[][..]), (["pin", "chat"], &["--include-pinned"])] {
        let sandbox = with_a_chat();
        sandbox.json(&first);
        sandbox.seed().message("chat", "user", "five", 1e9 + 9.0);
        sandbox.json(&[&["prune", "--no-trash", "-y"], flags].concat());
        assert!(!sandbox.stores("chat"));
        assert_eq!(sandbox.texts("Kiln"), ["one", "two", "three", "four", "five"]);
    }
}

#[test]
fn a_restore_says_what_the_copy_has_that_it_cannot_bring_back() {
    let sandbox = with_a_chat();
    sandbox.keep(&[]);
    sandbox.sql("DELETE FROM messages WHERE content IN ('three', 'four')");
    let said = sandbox.run(&["keep", "--restore", "chat"]).succeeds().stderr;
    assert!(said.contains("has 2 more messages") && said.contains("show chat"), "{said}");
    let copy = sandbox.json(&["--store", sandbox.kept_path().to_str().unwrap(), "show", "chat"]);
    assert_eq!(copy["messages"][3]["text"], "four");
}

#[test]
fn a_move_is_refused_if_the_other_profile_has_another_version() {
    for in_other in [&[][..], &["keep"]] {
        let sandbox = with_a_chat();
        sandbox.keep(&[]);
        reuse_the_id(&sandbox);
        let other = sandbox.home.join("profiles/other");
        fs::create_dir_all(&other).unwrap();
        sandbox.db().execute("VACUUM INTO ?", [other.join("state.db").to_str()]).unwrap();
        sandbox.let_hermes_delete("1");
        if !in_other.is_empty() {
            sandbox.json(&["-p", "other", "prune", "--keep", "-y"]);
        }
        let said = sandbox.error(&["move", "chat", "--to", "other", "-y"], 1, "conflict");
        assert!(said.contains("another version"), "{said}");
        assert_eq!(sandbox.texts("chat").len(), 4);
    }
}

#[test]
fn the_preview_of_an_older_kept_store_counts_what_is_nowhere_else() {
    let sandbox = with_a_chat();
    sandbox.keep(&[]);
    let backup = sandbox.json(&["backup"])["kept_store"].as_str().unwrap().to_owned();
    sandbox.seed().chat("later", 1.1e9, ENDED);
    sandbox.json(&["prune", "--keep", "-y"]);
    let said = sandbox.run(&["restore", &backup, "--dry-run"]).succeeds();
    assert!(said.stdout.contains("lacks 1 session that Hermes no longer has"), "{}", said.stdout);
}

#[test]
fn maintain_makes_up_for_a_missing_backup_and_names_a_rule_that_keeps_nothing() {
    let sandbox = with_a_chat();
    sandbox.keep(&[]);
    fs::remove_file(sandbox.json(&["backup"])["kept_store"].as_str().unwrap()).unwrap();
    sandbox.settings("[maintain]\nbackups = 3\n[[rule]]\naction = 'keep'\nsource = 'telegarm'\n");
    let rules = sandbox.run(&["maintain", "--json"]).succeeds().json()["rules"].take();
    assert!(rules[0]["warnings"].to_string().contains("no conversation meets"), "{rules}");
    assert!(rules[1]["backup"].as_str().unwrap().ends_with("kept.db"), "{rules}");
}

#[test]
fn a_rewound_prompt_is_not_exported_because_a_kept_message_has_its_id() {
    let sandbox = with_a_chat();
    sandbox.keep(&[]);
    reuse_the_id(&sandbox);
    let taken: i64 =
        sandbox.kept_db().query_row("SELECT min(id) FROM messages", [], |row| row.get(0)).unwrap();
    sandbox.keep(&[]);
    sandbox.seed().message("chat", "user", "taken back", 1.3e9).with(&format!("active = 0, id = {taken}"));
    let prompts = sandbox.run(&["export", "-", "--only", "user-prompts"]).succeeds().stdout;
    assert!(prompts.contains("\"one\"") && !prompts.contains("taken back"), "{prompts}");
}
