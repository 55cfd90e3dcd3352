//! What real network mounts do, through the shim. `tests/tools/network_fs` runs on the mounts themselves.
#![cfg(target_os = "linux")]

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::DOCKER;
use crate::support::{HeldStore, NOBODY, Sandbox, Terminal};
use crate::turn::model::Model;

const NFS: &str = "nfs4 rw,vers=4.2,local_lock=none";
const NFS_WITHOUT_LOCKS: &str = "nfs rw,vers=3,nolock,local_lock=all";
const NEW_ROW: &str = "INSERT INTO sessions (id, source, started_at) VALUES ('theirs', 'cli', 2e9)";
const TURN: [&str; 6] = ["--engine", "direct", "--resume", DOCKER, "-z", "hello"];

fn on(mount: &str, mode: &str) -> (Sandbox, Model) {
    let (mut sandbox, model) = (Sandbox::latest(), Model::start());
    sandbox.configure(&format!("model: {{provider: custom, default: m, base_url: '{}'}}\n", model.url));
    sandbox.script("hermes", "exit 0");
    sandbox.mount_as(mount, mode);
    (sandbox, model)
}

#[track_caller]
fn assert_says(text: &str, words: &[&str]) {
    assert!(words.iter().all(|word| text.contains(word)), "{words:?} are not all in: {text}");
}

#[test]
fn a_wal_that_another_machine_has_open_is_read_and_never_written() {
    for (mount, mode) in [(NFS, "none"), (NFS_WITHOUT_LOCKS, "unshared")] {
        let (mut sandbox, model) = on(mount, mode);
        let mut theirs = sandbox.hold_from_another_machine();
        theirs.sql(NEW_ROW);
        sandbox.untouched(|| {
            let actions = [
                &["title", DOCKER, "x"][..],
                &["branch", DOCKER],
                &["delete", "-y", DOCKER],
                &TURN,
                &["resume", DOCKER],
            ];
            for action in actions {
                // It must not be waited for.
                let error = sandbox.error(&[action, &["--wait", "3600"]].concat(), 75, "busy");
                assert_says(
                    &error,
                    &["another machine", "locking protocol", &mount[..3], "petasos repair --force"],
                );
            }
            for action in [&["optimize"][..], &["set-journal-mode", "delete"], &["relocate", "disk"]] {
                assert_says(&sandbox.error(action, 75, "busy"), &["another machine", "--force"]);
            }
            let read = sandbox.run(&["list", "--limit", "1"]).succeeds();
            assert!(read.stdout.starts_with("theirs") && read.stderr.contains("may be stale"), "{read:?}");
            assert!(sandbox.json(&["status"])["holders"]["unknown"].is_string());
        });
        assert!(model.requests().is_empty());
        theirs.close();
        sandbox.json(&["title", "theirs", "Ours now"]);
    }
}

#[test]
fn force_does_not_override_a_lock_of_another_machine() {
    let (mut sandbox, _model) = on(NFS, "none");
    let _theirs = sandbox.hold_from_another_machine();
    for action in [&["optimize", "--force"][..], &["relocate", "disk", "--force"]] {
        assert_says(&sandbox.untouched(|| sandbox.error(action, 75, "busy")), &["another machine", "lock"]);
    }
}

#[test]
fn one_machine_needs_no_flags_with_or_without_its_hermes() {
    let (sandbox, _model) = on(NFS, "none");
    let mut hermes = Some(HeldStore::open(&sandbox.store()));
    for _ in 0..2 {
        for action in [
            &["title", DOCKER, "x"][..],
            &["branch", DOCKER],
            &["delete", "-y", DOCKER],
            &["undo"],
            &["list"],
        ] {
            assert!(!sandbox.run(action).succeeds().stderr.contains("warning"), "{action:?}");
        }
        hermes.take().into_iter().for_each(HeldStore::close);
    }
    for action in [&TURN[..], &["backup"], &["optimize"], &["relocate", "disk"], &["relocate", "--back"]] {
        sandbox.json(action);
        assert!(!sandbox.home.join("state.db-wal").exists(), "{action:?}");
    }
}

#[test]
fn the_hint_for_a_crashed_hermes_keeps_its_rows() {
    let (sandbox, _model) = on(NFS, "none");
    HeldStore::open(&sandbox.store()).sql(NEW_ROW);
    assert_says(&sandbox.error(&["title", "theirs", "x"], 75, "busy"), &["petasos repair --force"]);
    assert_says(&sandbox.run(&["doctor"]).succeeds().stdout, &["petasos repair --force"]);
    assert_says(&sandbox.error(&["repair"], 75, "busy"), &["--force"]);
    assert_eq!(sandbox.json(&["repair", "--force"])["steps"], json!(["checkpoint"]));
    sandbox.json(&["title", "theirs", "x"]);
}

#[test]
fn the_wal_of_a_hermes_that_petasos_started_is_no_sign_of_another_machine() {
    let (sandbox, _model) = on(NFS, "none");
    // Hermes 0.19 ends without closing the store.
    let (left, mut held) = (sandbox.path("tmp/left-wal"), HeldStore::open(&sandbox.store()));
    let before = fs::read(sandbox.store()).unwrap();
    held.sql(NEW_ROW);
    fs::copy(sandbox.home.join("state.db-wal"), &left).unwrap();
    held.close();
    fs::write(sandbox.store(), before).unwrap();
    sandbox.script("hermes", &format!("cp {} '{}-wal'", left.display(), sandbox.store().display()));
    sandbox.run(&["launch"]).succeeds();
    sandbox.json(&["title", "theirs", "x"]);
}

#[test]
fn where_locks_stay_on_one_machine_only_the_wal_of_our_own_hermes_is_closed_after_it() {
    let (mut sandbox, _model) = on(NFS_WITHOUT_LOCKS, "unshared");
    // It is idle in DELETE mode, and so unseen, until our Hermes has started.
    sandbox.sql("PRAGMA journal_mode = DELETE");
    fs::File::open(sandbox.store()).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    let mut theirs = sandbox.hold_from_another_machine();
    sandbox.script("hermes", "echo started; read -r line");
    let mut terminal = Terminal::petasos(&sandbox, &["launch"], (80, 24));
    terminal.sees("started");
    theirs.sql(&format!("PRAGMA journal_mode = WAL; {NEW_ROW}"));
    assert_eq!(terminal.enter("").exit_code(), 0);
    assert!(sandbox.home.join("state.db-wal").exists());
}

#[test]
fn in_delete_mode_two_machines_share_the_store_and_its_holders_are_unknown() {
    let (mut sandbox, _model) = on(NFS, "none");
    let converted = sandbox.json(&["set-journal-mode", "delete", "-y"]);
    assert_eq!(converted["setting_written"], true);
    let config = fs::read_to_string(sandbox.home.join("config.yaml")).unwrap();
    assert!(
        config.starts_with("model: {") && config.ends_with("database:\n  journal_mode: delete\n"),
        "{config}"
    );
    let mut theirs = sandbox.hold_from_another_machine();
    theirs.sql(NEW_ROW);
    sandbox.json(&["title", "theirs", "x"]);
    assert!(!sandbox.run(&["doctor"]).succeeds().stdout.contains("WAL"));
    assert_says(&sandbox.error(&["relocate", "disk"], 75, "busy"), &["other machines", "--force"]);
}

#[test]
fn a_script_that_does_not_say_yes_leaves_config_yaml_alone() {
    let sandbox = Sandbox::latest();
    assert_says(&sandbox.run(&["set-journal-mode", "delete"]).succeeds().stderr, &["--yes"]);
    assert!(!sandbox.home.join("config.yaml").exists());
    let mut terminal = Terminal::petasos(&sandbox, &["set-journal-mode", "delete"], (120, 20));
    assert_eq!(terminal.sees("Also set").enter("y").sees("config.yaml now has").exit_code(), 0);
}

#[test]
fn where_locks_stay_on_one_machine_a_store_that_keeps_changing_is_not_written() {
    let (mut sandbox, _model) = on(NFS_WITHOUT_LOCKS, "unshared");
    sandbox.sql("PRAGMA journal_mode = DELETE");
    let (mut theirs, is_over) = (sandbox.hold_from_another_machine(), AtomicBool::new(false));
    let outcome = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                theirs.sql("REPLACE INTO state_meta VALUES ('beat', random())");
                std::thread::sleep(std::time::Duration::from_millis(100));
            }
        });
        let outcome = sandbox.run(&["--json", "title", DOCKER, "x"]);
        is_over.store(true, Ordering::Relaxed);
        outcome
    });
    assert_says(&outcome.fails(75, "busy"), &["another machine", "locks stay on one machine"]);
}

#[test]
fn where_locks_stay_on_one_machine_the_petasos_of_another_keeps_this_one_out() {
    let (sandbox, _model) = on(NFS_WITHOUT_LOCKS, "unshared");
    fs::File::open(sandbox.store()).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    sandbox.json(&["title", DOCKER, "ours"]);
    let (claim, note) =
        (sandbox.home.join(".petasos-state.db.claim"), sandbox.home.join(".petasos/last-write"));
    let ours = fs::read_to_string(&note).unwrap();
    fs::write(&note, format!("far{ours}")).unwrap();
    assert_says(
        &sandbox.error(&["title", DOCKER, "x", "--wait", "3600"], 75, "busy"),
        &["petasos on another machine"],
    );
    fs::write(&note, &ours).unwrap();
    fs::write(&claim, "far").unwrap();
    assert_says(&sandbox.error(&["optimize"], 75, "busy"), &["if that petasos was killed, delete"]);
    fs::write(&claim, ours.lines().next().unwrap()).unwrap();
    sandbox.json(&["title", DOCKER, "after a kill here"]);
    assert!(!claim.exists());
}

#[test]
fn hints_and_warnings_name_the_profile_or_board_that_they_are_about() {
    let (sandbox, _model) = on(NFS, "none");
    let lab = sandbox.home.join("profiles/lab/state.db");
    fs::create_dir_all(lab.parent().unwrap()).unwrap();
    fs::copy(sandbox.store(), &lab).unwrap();
    HeldStore::open(&lab).sql(NEW_ROW);
    assert_says(&sandbox.error(&["move", DOCKER, "--to", "lab", "-y"], 75, "busy"), &["-p lab"]);
    assert_says(
        &sandbox.run(&["set-journal-mode", "delete", "-y"]).succeeds().stderr,
        &["lab is still in WAL mode"],
    );
    HeldStore::open(&sandbox.home.join("kanban.db"))
        .sql("PRAGMA journal_mode = WAL; CREATE TABLE tasks (name)");
    assert_says(&sandbox.run(&["doctor"]).stdout, &["kanban.db is probably open on another machine"]);
    sandbox.json(&["set-journal-mode", "delete", "--force"]);
}

#[test]
fn a_mount_that_refuses_to_upgrade_a_lock_is_named_and_can_be_backed_up() {
    let (sandbox, _model) = on("cifs rw,nounix", "upgrade");
    let new_home = sandbox.home.join("new");
    sandbox.untouched(|| {
        for action in [&["title", DOCKER, "x"][..], &["delete", "-y", DOCKER], &["optimize"], &TURN] {
            assert_says(&sandbox.error(action, 1, "wal_unsupported"), &["cifs", "nobrl"]);
        }
        assert_says(&sandbox.run(&["doctor"]).exits(1).stdout, &["nobrl"]);
    });
    let record = br#"{"id": "a", "started_at": 1, "messages": []}"#;
    let first = sandbox.run_with_input(&["import", "-", "--home", new_home.to_str().unwrap()], record);
    assert_says(&first.exits(1).stderr, &["nobrl"]);
    sandbox.json(&["backup"]);
}

#[test]
fn a_read_that_fails_beside_another_machine_is_tried_again() {
    let (mut sandbox, _model) = on(NFS, "stale");
    let mut theirs = sandbox.hold_from_another_machine();
    theirs.sql(NEW_ROW);
    assert_eq!(sandbox.ids(&["list", "--limit", "1"]), ["theirs"]);
}

#[test]
fn relocate_tries_the_link_first_and_wants_a_local_disk() {
    for (mount, mode, remedy) in
        [("cifs rw,nobrl", "nolinks", "mfsymlinks"), ("fuse.sshfs rw", "badlinks", "no_contain_symlinks")]
    {
        let (sandbox, _model) = on(mount, mode);
        let (inside, disk) = (sandbox.home.join("stores"), sandbox.path("tmp/disk"));
        sandbox.untouched(|| {
            assert_says(&sandbox.error(&["relocate", disk.to_str().unwrap()], 1, "unsupported"), &[remedy]);
            let error =
                sandbox.error(&["relocate", inside.to_str().unwrap(), "--dry-run"], 1, "wal_unsupported");
            assert_says(&error, &["not on a local disk"]);
        });
        assert!(!disk.exists());
    }
}

#[test]
fn nothing_is_written_beside_a_wal_that_was_deleted_under_its_writer() {
    for is_nfs in [false, true] {
        let sandbox = Sandbox::latest();
        let mut hermes = HeldStore::open(&sandbox.store());
        hermes.sql(NEW_ROW);
        for (number, name) in ["state.db-wal", "state.db-shm"].into_iter().enumerate() {
            let (path, hidden) = (sandbox.home.join(name), sandbox.home.join(format!(".nfs000{number}")));
            if is_nfs { fs::rename(path, hidden) } else { fs::remove_file(path) }.unwrap();
        }
        assert_says(&sandbox.run(&["doctor"]).exits(1).stdout, &["writing to a deleted WAL"]);
        assert_says(&sandbox.error(&["title", DOCKER, "x", "--wait", "3600"], 75, "busy"), &["deleted"]);
    }
}

#[test]
fn the_browser_names_the_risk_and_then_the_other_machine() {
    let (mut sandbox, _model) = on(NFS, "none");
    let mut terminal = Terminal::petasos(&sandbox, &[], (200, 40));
    terminal
        .sees("The store is in WAL mode on nfs4")
        .enter("/journal-mode")
        .sees("Switch to DELETE mode?")
        .send("n");
    drop(terminal);
    let mut theirs = sandbox.hold_from_another_machine();
    theirs.sql("UPDATE sessions SET cwd = NULL");
    for command in ["/title x", "/branch", "/resume"] {
        let mut terminal = Terminal::petasos(&sandbox, &[], (200, 40));
        terminal.sees("may be stale").sees("locking protocol").enter(command).sees("✗").sees("/journal-mode");
    }
    let mut terminal = Terminal::petasos(&sandbox, &[], (200, 40));
    terminal.sees("may be stale").enter("/history").sees("locking protocol");
    theirs.close();
    terminal
        .sees("The store is in WAL mode on nfs4")
        .send(":")
        .enter("journal-mode")
        .sees("Switch to")
        .send("y");
    terminal.sees("The databases are in DELETE mode").sees_no("WAL mode on nfs4");
}

#[test]
#[ignore = "needs root"]
fn as_root_under_root_squash_no_folder_is_left_that_shuts_the_owner_out() {
    let (sandbox, _model) = on(NFS, "squash");
    sandbox.give_to(NOBODY);
    assert_says(&sandbox.error(&["pin", DOCKER], 1, "permission"), &["root_squash"]);
    assert!(!sandbox.home.join(".petasos").exists());
}
