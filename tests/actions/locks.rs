//! Writing beside other processes and other users.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::DOCKER;
use crate::support::{HeldStore, Outcome, Sandbox, now};

#[test]
fn a_write_waits_for_the_lock_and_past_its_deadline_says_busy() {
    let sandbox = Sandbox::latest();
    let mut hermes = HeldStore::open(&sandbox.store());
    hermes.sql("BEGIN IMMEDIATE");
    let error = sandbox.error(&["title", DOCKER, "late", "--wait", "0.2"], 75, "busy");
    assert!(error.contains("database is locked") && error.contains(&hermes.pid().to_string()), "{error}");

    let start = |title| {
        sandbox
            .command(&["title", DOCKER, title, "--wait", "120"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let (mut patient, mut stopped) = (start("patient"), start("stopped"));
    std::thread::sleep(Duration::from_secs(2));
    kill(Pid::from_raw(stopped.id() as i32), Signal::SIGTERM).unwrap();
    assert_eq!(stopped.wait().unwrap().code(), Some(143));
    assert!(patient.try_wait().unwrap().is_none());
    hermes.sql("COMMIT");
    Outcome::from(patient.wait_with_output().unwrap()).succeeds();
    assert_eq!(sandbox.run(&["title", DOCKER]).stdout, "patient\n");
}

#[test]
fn a_live_writer_keeps_its_wal_and_a_rollback_store_keeps_its_mode() {
    let sandbox = Sandbox::latest();
    let mut hermes = HeldStore::open(&sandbox.store());
    let wal = || sandbox.home.join("state.db-wal").metadata().unwrap().ino();
    let before = wal();
    sandbox.json(&["branch", DOCKER]);
    assert_eq!(wal(), before);
    hermes.sql("PRAGMA journal_mode = DELETE");
    sandbox.json(&["branch", DOCKER]);
    assert_eq!(sandbox.json(&["status"])["journal_mode"], "delete");
}

#[test]
fn a_live_compression_lock_is_honoured_and_a_stale_one_is_not() {
    let sandbox = Sandbox::latest();
    let lock = |holder: &str, expiry: f64| {
        sandbox.sql(&format!(
            "REPLACE INTO compression_locks VALUES ('{DOCKER}', '{holder}', 0, {})",
            now() + expiry
        ));
    };
    lock(&format!("pid={}:tid=1", std::process::id()), 300.0);
    for action in [&["branch", DOCKER][..], &["title", DOCKER, "x"], &["archive", DOCKER]] {
        assert!(sandbox.error(&[action, &["--wait", "0"]].concat(), 75, "busy").contains("compressing"));
    }
    lock("pid=2147483000:pidns=1", 300.0);
    sandbox.error(&["branch", DOCKER, "--wait", "0"], 75, "busy");
    for (holder, expiry) in [("pid=2147483000:tid=1", 300.0), ("someone", -1.0)] {
        lock(holder, expiry);
        sandbox.json(&["branch", DOCKER, "--wait", "0"]);
    }
}

#[test]
fn a_sidecar_that_cannot_be_written_is_named_with_its_owner_mode_and_fix() {
    let sandbox = Sandbox::latest();
    drop(HeldStore::open(&sandbox.store()));
    fs::set_permissions(sandbox.home.join("state.db-shm"), fs::Permissions::from_mode(0o444)).unwrap();
    let error = sandbox.run_unprivileged(&["title", DOCKER, "x", "--json"]).exits(1).error();
    assert_eq!(error["kind"], "permission");
    let (cause, hint) = (error["cause"].as_str().unwrap(), error["hint"].as_str().unwrap());
    assert!(
        cause.contains("state.db-shm belongs to") && cause.contains("0444") && hint.contains("chmod u+w"),
        "{error}"
    );
}
