//! `backups`, `backup --retain`, `--store`, and bringing one conversation back from a backup.

use serde_json::json;

use super::*;
use crate::support::{Terminal, key};

const DOCKER: &str = "20260601_091228_ee65f5";
const CHAIN_TIP: &str = "20260709_180557_b904ce";

fn backup(sandbox: &Sandbox) -> String {
    sandbox.json(&["backup"])["path"].as_str().unwrap().to_owned()
}

fn prune_everything(sandbox: &Sandbox) {
    sandbox.json(&[
        "prune",
        "-y",
        "--min-messages=0",
        "--include-open",
        "--include-archived",
        "--include-pinned",
    ]);
}

fn listed(sandbox: &Sandbox, field: &str) -> Vec<Value> {
    sandbox.json(&["backups"]).as_array().unwrap().iter().map(|it| it[field].clone()).collect()
}

#[test]
fn retain_thins_only_our_own_backups_and_only_after_a_good_new_one() {
    let sandbox = Sandbox::latest();
    assert_eq!(sandbox.untouched(|| sandbox.json(&["backups"])), json!([]));
    let [oldest, older, newer] = [(); 3].map(|()| backup(&sandbox));
    fs::copy(&oldest, Path::new(&oldest).with_file_name("before-upgrade.db")).unwrap();
    fs::copy(&oldest, sandbox.home.join("state.db.bak")).unwrap();
    sandbox.json(&["restore", &newer, "-y"]);
    let mut kinds = listed(&sandbox, "kind");
    kinds.sort_by_key(ToString::to_string);
    assert_eq!(kinds, ["backup", "backup", "backup", "hermes", "other", "set_aside"]);

    let preview = sandbox.untouched(|| {
        sandbox.error(&["backup", "--retain", "0"], 2, "usage");
        sandbox.json(&["backup", "--retain", "2", "--dry-run"])
    });
    let made = sandbox.json(&["backup", "--retain", "2"]);
    assert_eq!((&made["removed"], &preview["removed"]), (&json!([older, oldest]), &made["removed"]));
    let left = listed(&sandbox, "path");
    assert!(left.len() == 5 && left[0] == made["path"] && left.contains(&json!(newer)), "{left:?}");

    prune_everything(&sandbox);
    let empty = sandbox.json(&["backup", "--retain", "1"]);
    assert!(
        empty["removed"] == json!([]) && empty["warnings"].to_string().contains("no messages"),
        "{empty}"
    );
    fs::write(sandbox.store(), [1; 8192]).unwrap();
    sandbox.run(&["backup", "--retain", "1"]).exits(1);
    assert_eq!(listed(&sandbox, "path").len(), 6);
}

#[test]
fn every_profile_is_backed_up_although_one_is_broken_and_one_unused() {
    let sandbox = Sandbox::latest();
    for name in ["broken", "lab", "unused"] {
        fs::create_dir_all(sandbox.home.join("profiles").join(name)).unwrap();
    }
    fs::copy(backup(&sandbox), sandbox.home.join("profiles/lab/state.db")).unwrap();
    fs::write(sandbox.home.join("profiles/broken/state.db"), [1; 8192]).unwrap();
    let profiles =
        |all: Value| Vec::from_iter(all.as_array().unwrap().iter().map(|it| it["profile"].clone()));
    assert_eq!(profiles(sandbox.run(&["--json", "backup", "-A"]).exits(1).json()), ["default", "lab"]);
    assert_eq!(profiles(sandbox.json(&["backups", "-A"])), ["default", "default", "lab"]);
    sandbox.error(&["backup", "-A", "one.db"], 2, "usage");
}

#[test]
fn a_backup_is_read_like_the_store_and_nothing_changes_it_or_the_store() {
    let sandbox = Sandbox::latest();
    let reads = [
        &["list"][..],
        &["show", DOCKER],
        &["search", "docker"],
        &["tree", CHAIN_TIP],
        &["insights", "--days", "0"],
    ];
    let (before, file) = (reads.map(|read| sandbox.json(read)), backup(&sandbox));
    sandbox.json(&["delete", DOCKER, CHAIN_TIP, "-y"]);
    let in_backup = |command: &[&str]| sandbox.run(&[&["--json", "--store", &file], command].concat());
    sandbox.untouched(|| {
        assert_eq!(reads.map(|read| in_backup(read).succeeds().json()), before);
        for read in
            [&["stats"][..], &["status"], &["space"], &["export", "out.jsonl", "--session-id", DOCKER]]
        {
            in_backup(read).succeeds();
        }
        let changes = [
            &["title", DOCKER, "New"][..],
            &["delete", DOCKER, "-y"],
            &["prune", "-y"],
            &["undo"],
            &["resume", DOCKER],
            &["optimize"],
            &["repair"],
            &["restore", &file, "-y"],
            &["-z", "hello", "--engine", "direct"],
            &["secrets", "--scrub", "-y"],
        ];
        for change in changes {
            assert!(in_backup(change).fails(1, "unsupported").contains("it is a backup"), "{change:?}");
        }
        in_backup(&["export", sandbox.store().to_str().unwrap(), "--force"]).fails(2, "usage");
        sandbox.error(&["--store", "gone.db", "list"], 1, "not_found");
    });
}

#[test]
fn one_conversation_comes_back_from_a_backup_and_the_rest_stays_as_it_is() {
    let sandbox = Sandbox::latest();
    let texts = || {
        sandbox.json(&["show", CHAIN_TIP])["messages"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["text"].clone())
            .collect::<Vec<_>>()
    };
    let (before, file) = (texts(), backup(&sandbox));
    sandbox.json(&["delete", DOCKER, CHAIN_TIP, "-y", "--no-trash"]);
    sandbox.seed().chat("newer", 5.0, "title = 'Since then'");
    let command = ["restore", &file, "--session", "Billing refactor #4"];
    let preview = sandbox.untouched(|| sandbox.json(&[&command[..], &["--dry-run"]].concat()));
    let done = sandbox.json(&command);
    assert_eq!((&done["restored"], &done["messages"]), (&json!([CHAIN_TIP]), &preview["messages"]));
    assert_eq!((texts(), sandbox.json(&["trash"])), (before, json!([])));
    assert_eq!(sandbox.untouched(|| sandbox.json(&command))["restored"], json!([]));
    sandbox.json(&["show", "newer"]);
    sandbox.seed().message(CHAIN_TIP, "user", "and more", 6.0);
    sandbox.untouched(|| sandbox.error(&command, 1, "conflict"));

    sandbox.error(&["show", DOCKER], 1, "not_found");
    let mut terminal = Terminal::petasos(&sandbox, &["--store", &file], (140, 32));
    terminal.sees("conversations").send("pg_config").sees("1 conversation").send(key::ESC);
    terminal.enter("/pin").sees("it is a backup").enter("/restore").sees("Brought 1 conversation back");
    sandbox.json(&["show", DOCKER]);
    assert_eq!(problems(&sandbox, &[]).iter().filter(|it| it["severity"] == "error").count(), 0);
}

#[test]
fn retain_goes_by_the_time_in_the_name_and_spares_what_may_be_the_only_copy() {
    let sandbox = Sandbox::latest();
    let full = backup(&sandbox);
    let copied = Path::new(&full).with_file_name("20200101-000000-state.db");
    fs::copy(&full, &copied).unwrap();
    assert_eq!(sandbox.json(&["backup", "--retain", "2"])["removed"], json!([copied]));

    prune_everything(&sandbox);
    sandbox.seed().chat("newer", 5.0, "title = 'Since then'");
    let thinned = sandbox.json(&["backup", "--retain", "1"]);
    assert!(
        thinned["removed"] == json!([full]) && thinned["warnings"].to_string().contains("over twice"),
        "{thinned}"
    );

    fs::create_dir_all(sandbox.home.join("profiles/lab/.petasos")).unwrap();
    std::os::unix::fs::symlink(copied.parent().unwrap(), sandbox.home.join("profiles/lab/.petasos/backups"))
        .unwrap();
    let shared = sandbox.json(&["backup", "--retain", "1"]);
    assert!(
        shared["removed"] == json!([]) && shared["warnings"].to_string().contains("same folder"),
        "{shared}"
    );
}
