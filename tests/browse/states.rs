//! Reading a store in every state that one can be in.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::atomic::{AtomicBool, Ordering};

use petasos::query;

use crate::support::{HeldStore, Sandbox};

const ADD_NEWEST: &str = "INSERT INTO sessions (id, source, started_at) VALUES ('newest', 'cli', 2e9)";

fn newest(sandbox: &Sandbox) -> String {
    sandbox.untouched(|| sandbox.ids(&["list", "--limit", "1"])).remove(0)
}

#[test]
fn rows_that_are_only_in_the_wal_are_listed_beside_a_writer_and_after_its_crash() {
    let sandbox = Sandbox::latest();
    let mut hermes = HeldStore::open(&sandbox.store());
    hermes.sql(ADD_NEWEST);
    assert_eq!(newest(&sandbox), "newest");
    assert_eq!(sandbox.json(&["status"])["holders"]["seen"][0]["pid"], hermes.pid());
    drop(hermes);
    assert_eq!(newest(&sandbox), "newest");
    fs::remove_file(sandbox.home.join("state.db-shm")).unwrap();
    assert_eq!(newest(&sandbox), "newest");
}

#[test]
fn a_read_only_folder_lists_with_and_without_sidecars() {
    for crashed in [false, true] {
        let sandbox = Sandbox::latest();
        let mut hermes = HeldStore::open(&sandbox.store());
        hermes.sql(ADD_NEWEST);
        if crashed {
            drop(hermes)
        } else {
            hermes.close()
        }
        for name in sandbox.files().keys() {
            fs::set_permissions(sandbox.home.join(name), fs::Permissions::from_mode(0o444)).unwrap();
        }
        fs::set_permissions(&sandbox.home, fs::Permissions::from_mode(0o555)).unwrap();
        let listed = sandbox.untouched(|| sandbox.run_unprivileged(&["list", "--limit", "1"]).succeeds());
        assert!(listed.stdout.starts_with("newest\t"), "{listed:?}");
        fs::set_permissions(&sandbox.home, fs::Permissions::from_mode(0o755)).unwrap();
    }
}

#[test]
fn rollback_mode_reads_and_an_interrupted_write_is_undone_in_a_copy() {
    let sandbox = Sandbox::latest();
    sandbox.sql(&format!("PRAGMA journal_mode = DELETE; {ADD_NEWEST}"));
    assert_eq!(newest(&sandbox), "newest");

    let mut hermes = HeldStore::open(&sandbox.store());
    hermes.sql("PRAGMA cache_size = 1; BEGIN; DELETE FROM sessions WHERE id = 'newest'; UPDATE messages SET content = zeroblob(9000)");
    assert!(sandbox.error(&["list", "--wait", "0"], 75, "busy").contains("database is locked"));
    drop(hermes);
    assert_eq!(newest(&sandbox), "newest");
    assert!(sandbox.run(&["list"]).stderr.contains("was interrupted"));
    assert_eq!(fs::read_dir(sandbox.path("tmp")).unwrap().count(), 0, "the copy is removed");
}

#[test]
fn a_long_read_in_rollback_mode_gives_up_its_lock() {
    let sandbox = Sandbox::latest();
    sandbox.sql("PRAGMA journal_mode = DELETE");
    let (mut hermes, written) = (HeldStore::open(&sandbox.store()), AtomicBool::new(false));
    let (started, has_started) = std::sync::mpsc::channel();
    std::thread::scope(|scope| {
        let reading = scope.spawn(|| {
            sandbox.reader().visit(|visit| {
                loop {
                    let (was_written, stats) = (written.load(Ordering::SeqCst), query::stats(visit)?);
                    let _ = started.send(());
                    if was_written {
                        return Ok(stats.sessions);
                    }
                }
            })
        });
        has_started.recv().unwrap();
        let write = hermes.try_sql(ADD_NEWEST);
        written.store(true, Ordering::SeqCst);
        assert_eq!((write, reading.join().unwrap()), (Ok(()), Ok(26)));
    });
}

#[test]
fn a_read_that_was_slow_only_once_takes_its_lock_again_beside_a_writer_that_never_pauses() {
    let sandbox = Sandbox::latest();
    sandbox.sql("PRAGMA journal_mode = DELETE");
    let (mut hermes, mut tries) = (HeldStore::open(&sandbox.store()), 0);
    hermes.sql("PRAGMA busy_timeout = 0");
    let answer = sandbox.reader().read(|db| {
        tries += 1;
        while query::stats(db).map(|_| tries == 1)? {}
        Ok(hermes.try_sql(&format!("INSERT INTO state_meta VALUES ('{tries}', '')")).is_ok())
    });
    assert_eq!(answer, Ok(false), "only the lock keeps the write out");
}

#[test]
fn no_file_an_empty_file_and_a_zeroed_file_are_three_answers() {
    let sandbox = Sandbox::new();
    let missing = sandbox.untouched(|| sandbox.run(&["list", "--json"]).succeeds());
    assert_eq!((missing.stdout.as_str(), missing.stderr.as_str()), ("[]\n", ""));
    assert_eq!(sandbox.untouched(|| sandbox.json(&["stats"]))["messages"], 0);
    sandbox.error(&["show", "anything"], 1, "not_found");

    fs::write(sandbox.store(), "").unwrap();
    let empty = sandbox.untouched(|| sandbox.run(&["list", "--json"]).succeeds());
    assert!(empty.stdout == "[]\n" && empty.stderr.contains("0 bytes"), "{empty:?}");

    fs::write(sandbox.store(), [0; 8192]).unwrap();
    assert!(sandbox.untouched(|| sandbox.error(&["list"], 1, "damaged")).contains("file is not a database"));
    assert!(
        sandbox.log().lines().any(|line| line.contains("WARN") && line.contains("file is not a database"))
    );
}

#[test]
fn damage_is_an_error_and_never_an_empty_answer() {
    for (name, cause) in [
        ("empty-with-wal", "its WAL survives"),
        ("sessions-page-lost", "malformed"),
        ("duplicate-schema", "malformed database schema"),
        ("header-overwritten", "not a database"),
    ] {
        let sandbox = Sandbox::damaged(name);
        for command in [&["list"][..], &["stats"], &["show", "2026"]] {
            assert!(sandbox.untouched(|| sandbox.error(command, 1, "damaged")).contains(cause), "{name}");
        }
    }
}

#[test]
fn a_link_is_followed_and_one_that_leads_nowhere_is_an_error() {
    let sandbox = Sandbox::latest();
    let target = sandbox.path("tmp/real?.db");
    fs::rename(sandbox.store(), &target).unwrap();
    symlink(&target, sandbox.store()).unwrap();
    let mut hermes = HeldStore::open(&sandbox.store());
    hermes.sql(ADD_NEWEST);
    assert_eq!(newest(&sandbox), "newest");
    hermes.close();
    fs::remove_file(&target).unwrap();
    assert!(sandbox.error(&["list"], 1, "io").contains("real?.db, which does not exist"));
}

#[test]
fn only_a_store_that_is_too_old_gets_the_migration_hint() {
    let sandbox = Sandbox::new();
    sandbox.sql("CREATE TABLE sessions (id, source, started_at); CREATE TABLE messages (id, session_id)");
    assert!(sandbox.untouched(|| sandbox.error(&["list"], 1, "needs_migration")).contains("run Hermes once"));

    sandbox.sql(
        "PRAGMA writable_schema = ON;
         UPDATE sqlite_master SET rootpage = 0, sql = 'CREATE VIRTUAL TABLE sessions USING kiln()' WHERE name = 'sessions'",
    );
    let error = sandbox.error(&["list"], 1, "database");
    assert!(error.contains("no such module: kiln") && !error.contains("run Hermes once"), "{error}");
}

/// Each commit adds a session with two messages, so any other proportion is a torn read.
#[test]
fn overlapping_reads_beside_a_writer_that_comes_and_goes_are_right_and_cost_it_nothing() {
    for mode in ["WAL", "DELETE"] {
        let sandbox = Sandbox::empty();
        sandbox.sql(&format!("PRAGMA journal_mode = {mode}"));
        let (reader, writing) = (sandbox.reader(), AtomicBool::new(true));
        let read_on = || {
            let (mut last, mut reads) = (0, 0);
            while writing.load(Ordering::Relaxed) || reads == 0 {
                let stats = reader.visit(query::stats).unwrap();
                assert!(
                    stats.messages == 2 * stats.sessions && stats.sessions >= last,
                    "{stats:?} after {last}"
                );
                (last, reads) = (stats.sessions, reads + 1);
            }
        };
        let failures: Vec<_> = std::thread::scope(|scope| {
            scope.spawn(read_on);
            scope.spawn(read_on);
            let lives = (0..12).flat_map(|life| {
                let mut hermes = HeldStore::open(&sandbox.store());
                let write = |turn| {
                    hermes.try_sql(&format!(
                        "BEGIN IMMEDIATE; INSERT INTO sessions (id, source, started_at) VALUES ('{life}-{turn}', 'cli', 1);
                         INSERT INTO messages (session_id, role, timestamp) VALUES ('{life}-{turn}', 'user', 1), ('{life}-{turn}', 'assistant', 2);
                         COMMIT; PRAGMA wal_checkpoint(PASSIVE)"
                    ))
                };
                let failures: Vec<_> = (0..10).map(write).filter_map(Result::err).collect();
                hermes.close();
                failures
            });
            let failures = lives.collect();
            writing.store(false, Ordering::Relaxed);
            failures
        });
        assert_eq!(failures, Vec::<String>::new(), "{mode}");
        assert_eq!(sandbox.untouched(|| reader.visit(query::stats)).unwrap().sessions, 120);
        HeldStore::open(&sandbox.store()).close();
        assert_eq!(sandbox.files().into_keys().collect::<Vec<_>>(), [std::path::PathBuf::from("state.db")]);
        let mut held = fs::read_dir("/proc/self/fd")
            .into_iter()
            .flatten()
            .filter_map(|it| fs::read_link(it.ok()?.path()).ok());
        assert_eq!(held.find(|path| path.starts_with(&sandbox.home)), None, "no descriptor outlives a visit");
    }
}
