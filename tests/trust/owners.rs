//! A home that is read-only, or that belongs to another user.

use std::os::unix::fs::{MetadataExt, chown};
use std::path::Path;
use std::process::Command;

use super::scene::*;
use super::{DOCKER, assert_has};
use crate::support::{HeldStore, NOBODY, STRANGER, Sandbox};

fn chmod(arguments: &[&str], path: &Path) {
    assert!(Command::new("chmod").args(arguments).arg(path).status().unwrap().success());
}

/// Leaves the `-wal` and `-shm` that a Hermes has while it runs.
fn leave_sidecars(sandbox: &Sandbox) {
    HeldStore::open(&sandbox.store()).sql("UPDATE sessions SET model = 'only in the WAL'");
}

#[track_caller]
fn assert_all_is_nobodys(sandbox: &Sandbox, command: &[&str]) {
    for name in sandbox.files().keys() {
        let path = sandbox.home.join(name);
        let owners = [path.symlink_metadata(), path.metadata()].map(|file| file.unwrap().uid());
        assert_eq!(owners, [NOBODY; 2], "{name:?} after {command:?}");
    }
}

#[test]
fn in_a_read_only_home_every_action_names_the_cause_and_changes_nothing() {
    for command in ACTIONS {
        for depth in [&["-R"][..], &[]] {
            let scene = Scene::set_for(command);
            let before = scene.history();
            chmod(&[depth, &["a-w"]].concat(), &scene.home);
            let refused = || scene.run_unprivileged(&unasked(command));
            // A folder inside that can be written may get a lock file.
            let outcome = if depth.is_empty() { refused() } else { scene.untouched(refused) };
            chmod(&["-R", "u+w"], &scene.home);
            assert_eq!(outcome.code, Some(1), "{command:?}: {outcome:?}");
            let said = outcome.fails(1, "permission");
            assert_has(&said, "Permission denied");
            assert_has(&said, scene.home.to_str().unwrap());
            assert!(scene.history() == before, "{command:?}");
        }
    }
}

#[test]
fn a_read_only_home_can_be_read_and_copied_out() {
    let sandbox = Sandbox::latest();
    leave_sidecars(&sandbox);
    chmod(&["-R", "a-w"], &sandbox.home);
    for command in LOOKS.into_iter().chain([EXPORT, &["backup", "copy.db"]]) {
        sandbox.untouched(|| sandbox.run_unprivileged(command).succeeds());
    }
    assert_has(&sandbox.untouched(|| sandbox.run_unprivileged(&["doctor"])).exits(1).stdout, "read-only");
    chmod(&["-R", "u+w"], &sandbox.home);
    for copy in ["work/out.jsonl", "work/copy.db"] {
        assert_has(&String::from_utf8_lossy(&std::fs::read(sandbox.path(copy)).unwrap()), "only in the WAL");
    }
}

#[test]
#[ignore = "needs root"]
fn as_root_every_action_leaves_only_files_of_the_stores_owner() {
    let more = [&["set-journal-mode", "delete"][..], &["launch", "--set", "a=b"], &["resume", DOCKER]];
    for command in ACTIONS.into_iter().chain(more) {
        // A mounted volume often belongs to root, and is open to the user who works in it.
        for (has_sidecars, folder_owner) in [(false, NOBODY), (true, NOBODY), (false, 0)] {
            let scene = Scene::set_for(command);
            scene.script("hermes", "exit 0");
            if has_sidecars {
                leave_sidecars(&scene);
            }
            scene.give_to(NOBODY);
            chown(&scene.home, Some(folder_owner), None).unwrap();
            chmod(&["g+w"], &scene.home);
            scene.run(&[&["--yes"], command].concat()).succeeds();
            assert_all_is_nobodys(&scene, command);
            scene.run_as(NOBODY, &["--yes", "prune", "--source", "cli"]).succeeds();
        }
    }
}

#[test]
#[ignore = "needs root"]
fn as_root_a_first_store_and_the_log_belong_to_the_homes_owner() {
    let scene = Scene::set_for(IMPORT);
    std::fs::write(scene.store(), [0; 4_096]).unwrap();
    scene.give_to(NOBODY);
    // `sudo` can keep the user's HOME, where this failure is logged.
    scene.run(&["list"]).exits(1);
    scene.run_as(NOBODY, &["list"]).exits(1);
    assert_eq!(scene.log().matches("not a database").count(), 2);
    std::fs::remove_file(scene.store()).unwrap();
    scene.json(IMPORT);
    assert_all_is_nobodys(&scene, IMPORT);
}

#[test]
#[ignore = "needs root"]
fn as_root_a_stranger_is_told_why_and_never_locks_the_owner_out() {
    for command in ACTIONS {
        for (access, has_sidecars) in [("go=", false), ("go=rX", true), ("go=rwX", false), ("go=rwX", true)] {
            let scene = Scene::set_for(command);
            let before = scene.history();
            if has_sidecars {
                leave_sidecars(&scene);
            }
            scene.give_to(NOBODY);
            chmod(&["-R", "go=rwX"], &scene.path(""));
            chmod(&["-R", access], &scene.home);
            let outcome = scene.run_as(STRANGER, &unasked(command));
            let context = format!("{command:?} with {access}, sidecars {has_sidecars}: {outcome:?}");
            if outcome.code == Some(0) {
                assert!(access == "go=rwX" && has_sidecars, "{context}");
            } else {
                assert!(outcome.code == Some(1) && outcome.stderr.contains("run petasos as"), "{context}");
            }
            assert_all_is_nobodys(&scene, &[&context]);
            assert!(access == "go=rwX" && has_sidecars || scene.history() == before, "{context}");
        }
    }
}

#[test]
#[ignore = "needs root"]
fn as_root_a_stranger_reads_what_is_open_and_is_never_told_that_a_closed_home_is_empty() {
    let sandbox = Sandbox::latest();
    sandbox.give_to(NOBODY);
    chmod(&["-R", "go=rX"], &sandbox.path(""));
    for command in LOOKS {
        sandbox.untouched(|| sandbox.run_as(STRANGER, command).succeeds());
    }
    for closed in [sandbox.store(), sandbox.home.clone()] {
        chmod(&["go="], &closed);
        for command in LOOKS {
            assert_has(&sandbox.run_as(STRANGER, command).exits(1).stderr, "state.db: Permission denied");
        }
    }
}

#[test]
#[ignore = "needs root"]
fn as_root_a_sidecar_of_another_user_is_named_with_its_owner_mode_and_fix() {
    let sandbox = Sandbox::latest();
    leave_sidecars(&sandbox);
    sandbox.give_to(NOBODY);
    chown(sandbox.home.join("state.db-wal"), Some(0), Some(0)).unwrap();
    chmod(&["644"], &sandbox.home.join("state.db-wal"));
    let refusal = sandbox.untouched(|| sandbox.run_as(NOBODY, &unasked(TITLE))).fails(1, "permission");
    let report = sandbox.run_as(NOBODY, &["--json", "doctor"]).exits(1).stdout;
    for said in [refusal, report] {
        for part in ["state.db-wal", "root", "0644", "sudo chown", "never delete the WAL"] {
            assert_has(&said, part);
        }
    }
}
