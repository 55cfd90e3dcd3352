//! File systems on which WAL fails. The shim's waits are real here: its fast switch is not used.
#![cfg(target_os = "linux")]

use std::fs;

use super::DOCKER;
use crate::support::{HeldStore, Sandbox};
use crate::turn::fake_hermes;

const FAULTS: [(&str, &str); 3] =
    [("protocol", "locking protocol"), ("shmlocks", "locking protocol"), ("mmap", "disk I/O error")];

/// A store whose newest session is only in the WAL that a crashed Hermes left.
fn crashed(mode: &str) -> Sandbox {
    let mut sandbox = Sandbox::latest();
    HeldStore::open(&sandbox.store())
        .sql("INSERT INTO sessions (id, source, started_at) VALUES ('in-the-wal', 'cli', 2e9)");
    sandbox.break_wal(mode);
    sandbox
}

fn add_kanban(sandbox: &Sandbox) -> [std::path::PathBuf; 2] {
    fs::create_dir_all(sandbox.home.join("kanban/boards/ops")).unwrap();
    ["kanban.db", "kanban/boards/ops/kanban.db"].map(|name| {
        let path = sandbox.home.join(name);
        HeldStore::open(&path).sql("PRAGMA journal_mode = WAL; CREATE TABLE tasks (name); INSERT INTO tasks VALUES ('fire the kiln')");
        path
    })
}

fn tasks(path: &std::path::Path) -> i64 {
    rusqlite::Connection::open(path)
        .unwrap()
        .query_row("SELECT count(*) FROM tasks", [], |row| row.get(0))
        .unwrap()
}

#[test]
fn reads_see_the_wal_change_nothing_and_warn_once_with_the_cause() {
    for (mode, cause) in FAULTS.into_iter().chain([("nolocks", "database is locked")]) {
        let sandbox = crashed(mode);
        for command in [&["list"][..], &["show", "in-the-wal"], &["stats"], &["status"], &["pinned"]] {
            let logged = sandbox.log().matches(cause).count();
            let read = sandbox.untouched(|| sandbox.run(command).succeeds());
            assert_eq!(
                (read.stderr.matches(cause).count(), sandbox.log().matches(cause).count()),
                (1, logged + 1),
                "{mode}: {read:?}"
            );
            let file_system = sandbox.json(&["status"])["file_system"].as_str().unwrap().to_owned();
            assert!(read.stderr.contains("NFS") && read.stderr.contains(&file_system), "{read:?}");
        }
        assert_eq!(sandbox.ids(&["list", "--limit", "1"]), ["in-the-wal"]);
    }
}

#[test]
fn the_first_action_falls_back_to_delete_mode_and_keeps_every_row() {
    for (mode, cause) in FAULTS {
        for action in [
            &["title", DOCKER, "new"][..],
            &["pin", DOCKER],
            &["archive", DOCKER],
            &["branch", DOCKER],
            &["resume", DOCKER],
        ] {
            let sandbox = crashed(mode);
            fake_hermes::install_answering(&sandbox, "*--resume*) ;;");
            let acted = sandbox.run(action).succeeds();
            assert!(
                acted.stderr.matches(cause).count() == 1 && acted.stderr.contains("DELETE mode"),
                "{mode}: {acted:?}"
            );
            let after = sandbox.run(&["list", "--limit", "1"]).succeeds();
            assert!(after.stdout.starts_with("in-the-wal") && after.stderr.is_empty(), "{mode}: {after:?}");
            assert_eq!(sandbox.json(&["status"])["journal_mode"], "delete");
        }
        let mut closed = Sandbox::latest();
        assert!(closed.break_wal(mode).run(&["title", DOCKER, "new"]).succeeds().stderr.contains(cause));
        closed.error(&["set-journal-mode", "wal"], 1, "wal_unsupported");
    }
}

#[test]
fn the_mode_is_never_changed_under_another_process() {
    let mut sandbox = Sandbox::latest();
    let mut hermes = HeldStore::open(&sandbox.store());
    hermes.sql("INSERT INTO sessions (id, source, started_at) VALUES ('live', 'cli', 2e9)");
    sandbox.break_wal("protocol");
    assert_eq!(sandbox.untouched(|| sandbox.ids(&["list", "--limit", "1"])), ["live"]);
    sandbox.untouched(|| sandbox.error(&["title", DOCKER, "x", "--wait", "0.3"], 75, "busy"));
    hermes.sql("INSERT INTO sessions (id, source, started_at) VALUES ('later', 'cli', 3e9)");
    assert_eq!(sandbox.ids(&["list", "--limit", "1"]), ["later"]);
}

#[test]
fn with_no_locks_at_all_writes_are_refused_with_the_cause() {
    let sandbox = crashed("nolocks");
    sandbox.script("hermes", "exit 0");
    for action in [
        &["title", DOCKER, "x"][..],
        &["branch", DOCKER],
        &["resume", DOCKER],
        &["set-journal-mode", "delete"],
    ] {
        let error = sandbox.untouched(|| sandbox.error(action, 1, "wal_unsupported"));
        assert!(error.contains("database is locked") && error.contains("cannot be locked"), "{error}");
    }
}

#[test]
fn set_journal_mode_converts_every_database_or_none() {
    let mut sandbox = crashed("protocol");
    let boards = add_kanban(&sandbox);
    let held = HeldStore::open(&boards[1]);
    let error = sandbox.untouched(|| sandbox.error(&["set-journal-mode", "delete", "--force"], 75, "busy"));
    assert!(error.contains(&held.pid().to_string()), "{error}");
    drop(held);
    assert_eq!(sandbox.json(&["set-journal-mode", "delete"])["databases"].as_array().unwrap().len(), 3);
    assert!(boards.iter().all(|board| fs::read(board).unwrap()[18] == 1 && tasks(board) == 1));
    sandbox.unset("LD_PRELOAD").json(&["set-journal-mode", "wal"]);
    assert_eq!(
        (sandbox.json(&["status"])["journal_mode"].as_str(), sandbox.ids(&["list", "--limit", "1"])),
        (Some("wal"), vec!["in-the-wal".into()])
    );
}

#[test]
fn resume_refuses_a_hermes_that_would_switch_back_until_the_store_is_relocated() {
    let sandbox = crashed("protocol");
    let boards = add_kanban(&sandbox);
    // What Hermes 0.19 does first is to mark the header as WAL.
    sandbox.script("hermes", r#"[ "$1" = sessions ] && printf '\2\2' | dd of="$HERMES_HOME/state.db" bs=1 seek=18 conv=notrunc || echo resumed"#);
    let error = sandbox.untouched(|| sandbox.error(&["resume", DOCKER], 1, "wal_unsupported"));
    assert!(error.contains("locking protocol") && error.contains("petasos relocate DIR"), "{error}");
    sandbox.error(&["relocate", sandbox.home.join("no-better").to_str().unwrap()], 1, "wal_unsupported");

    let disk = sandbox.path("tmp/disk");
    let moved = sandbox.run(&["relocate", disk.to_str().unwrap(), "--json"]).succeeds();
    assert!(moved.stderr.contains("not shared between machines"));
    assert_eq!(fs::read_link(sandbox.store()).unwrap(), disk.join("state.db"));
    assert!(
        fs::read(moved.json()["moved"][0]["backup"].as_str().unwrap()).unwrap()
            == fs::read(sandbox.store()).unwrap()
    );
    assert!(boards.iter().all(|board| board.is_symlink() && tasks(board) == 1));
    assert_eq!(sandbox.run(&["resume", DOCKER]).succeeds().stdout, "resumed\n");
    assert_eq!(sandbox.json(&["relocate", disk.to_str().unwrap()])["moved"], serde_json::json!([]));

    sandbox.json(&["title", "in-the-wal", "Written while away"]);
    sandbox.json(&["relocate", "--back"]);
    assert!(
        !sandbox.store().is_symlink() && boards.iter().all(|board| !board.is_symlink() && tasks(board) == 1)
    );
    assert_eq!(sandbox.run(&["title", "in-the-wal"]).stdout, "Written while away\n");
    assert_eq!(sandbox.json(&["relocate", disk.to_str().unwrap()])["moved"].as_array().unwrap().len(), 3);
}

#[test]
fn relocate_overwrites_nothing_and_refuses_a_store_in_use() {
    let sandbox = Sandbox::latest();
    let disk = sandbox.path("tmp");
    let hermes = HeldStore::open(&sandbox.store());
    sandbox.untouched(|| sandbox.error(&["relocate", disk.to_str().unwrap()], 75, "busy"));
    hermes.close();
    add_kanban(&sandbox);
    for name in ["state.db", "state.db-wal", "state.db-journal", "kanban.db"] {
        fs::write(disk.join(name), "someone else's").unwrap();
        for flags in [&[][..], &["--dry-run"]] {
            let command = [&["relocate", disk.to_str().unwrap()], flags].concat();
            assert!(sandbox.untouched(|| sandbox.error(&command, 1, "conflict")).contains(name));
        }
        assert_eq!(fs::read(disk.join(name)).unwrap(), b"someone else's");
        fs::remove_file(disk.join(name)).unwrap();
    }
}

#[test]
fn a_hermes_that_fails_its_trial_is_not_trusted_with_the_store() {
    let sandbox = crashed("protocol");
    sandbox.script("hermes", "exit 1");
    sandbox.error(&["resume", DOCKER], 1, "wal_unsupported");
}
