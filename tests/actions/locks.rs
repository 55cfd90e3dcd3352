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

#[cfg(target_os = "linux")]
#[test]
fn of_many_writers_only_one_competes_with_hermes() {
    use crate::support::wait_until;

    let sandbox = Sandbox::latest();
    let mut hermes = HeldStore::open(&sandbox.store());
    hermes.sql("BEGIN IMMEDIATE");
    let ids = sandbox.ids(&["list", "--limit=4"]);
    let start = |id: &String| {
        sandbox
            .command(&["title", id, &format!("of {id}"), "--wait=300"])
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    };
    let writers: Vec<_> = ids.iter().map(start).collect();
    // A connection that can write has the `-shm` mapped for writing.
    let can_write = |pid: u32| {
        let maps = fs::read_to_string(format!("/proc/{pid}/maps")).unwrap();
        maps.lines().any(|line| line.contains(" rw-s ") && line.ends_with("state.db-shm"))
    };
    let signal_all =
        |signal| writers.iter().for_each(|it| kill(Pid::from_raw(it.id() as i32), signal).unwrap());
    let is_stopped = |pid: u32| fs::read_to_string(format!("/proc/{pid}/stat")).unwrap().contains(") T ");
    let mut sightings = 0;
    wait_until("a writer has been seen at the lock 20 times", || {
        signal_all(Signal::SIGSTOP);
        wait_until("the writers stand still", || writers.iter().all(|it| is_stopped(it.id())));
        let competing = writers.iter().filter(|it| can_write(it.id())).count();
        signal_all(Signal::SIGCONT);
        assert!(competing <= 1, "{competing} writers at once");
        sightings += competing;
        sightings == 20
    });
    hermes.sql("COMMIT");
    for (id, mut writer) in ids.iter().zip(writers) {
        assert!(writer.wait().unwrap().success());
        assert_eq!(sandbox.run(&["title", id]).stdout, format!("of {id}\n"));
    }
}
