//! Turns on a store that is busy or damaged, or where WAL fails.

use super::*;
use crate::support::HeldStore;

const DAMAGED: [&str; 10] = [
    "all-zeros",
    "duplicate-schema",
    "empty-with-wal",
    "fts-garbage",
    "header-overwritten",
    "messages-leaf-lost",
    "messages-root-lost",
    "sessions-page-lost",
    "stale-index",
    "truncated",
];

fn store_files(sandbox: &Sandbox) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    sandbox.files().into_iter().filter(|(name, _)| name.to_string_lossy().starts_with("state.db")).collect()
}

#[test]
fn a_busy_store_sends_nothing_to_the_model() {
    for lock in ["BEGIN IMMEDIATE", "PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE"] {
        let rig = Rig::around(Sandbox::empty());
        let mut held = HeldStore::open(&rig.store());
        held.sql(lock);
        for engine in ENGINES {
            rig.error(&with(turn(engine, "job", "hi"), &["--wait", "0.1", "--best-effort"]), 75, "busy");
        }
        assert_eq!(rig.asked(), 0);
        let patient = spawn(&rig, &turn("direct", "job", "hi"));
        held.sql("COMMIT");
        finish(patient).succeeds();
    }
}

#[test]
fn a_turn_waits_while_hermes_compresses_the_conversation() {
    let rig = Rig::around(Sandbox::latest());
    rig.seed().chat("job", 1.0, "");
    rig.sql(
        "INSERT INTO compression_locks (session_id, holder, acquired_at, expires_at)
         VALUES ('job', 'gateway', unixepoch(), unixepoch() + 900)",
    );
    assert!(
        rig.error(&with(turn("direct", "job", "hi"), &["--wait", "0"]), 75, "busy").contains("compressing")
    );
    assert_eq!(rig.asked(), 0);
}

#[test]
fn a_wal_that_hermes_left_behind_does_not_grow_without_end() {
    let rig = Rig::around(Sandbox::empty());
    let mut held = HeldStore::open(&rig.store());
    held.sql("PRAGMA wal_autocheckpoint = 0; INSERT INTO state_meta VALUES ('bulk', zeroblob(6000000))");
    drop(held);
    let log_bytes = || fs::metadata(rig.home.join("state.db-wal")).unwrap().len();
    for _ in 0..4 {
        rig.json(&turn("direct", "job", "hi"));
    }
    assert_eq!((log_bytes() < 1_000_000, transcript(&rig, "job").len()), (true, 8));
}

#[test]
fn a_damaged_store_is_left_alone_and_answers_only_where_no_history_is_expected() {
    for name in DAMAGED {
        let rig = Rig::around(Sandbox::damaged(name));
        let before = store_files(&rig);
        for engine in ENGINES {
            let asked = rig.asked();
            assert!(rig.error(&turn(engine, "job", "hi"), 1, "damaged").contains("--best-effort"), "{name}");
            assert_eq!(rig.asked(), asked, "{name}");
            for arguments in
                [vec!["--engine", engine, "-z", "hi"], with(turn(engine, "job", "hi"), &["--best-effort"])]
            {
                let outcome = rig.run(&with(arguments, &["--json"])).succeeds();
                let reply = outcome.json();
                assert!(outcome.stderr.contains("not saved"), "{name}: {outcome:?}");
                assert!(
                    reply["saved"] == false && reply["warnings"][0]["kind"] == "damaged",
                    "{name}: {reply}"
                );
                assert_eq!(reply["reply"], "turn=1 codeword=none to=hi");
            }
        }
        assert!(store_files(&rig) == before, "{name}");
        assert!(leftovers(&rig, "profiles").is_empty());
    }
}

#[test]
fn an_index_that_only_a_newer_sqlite_dislikes_is_no_damage() {
    let rig = Rig::around(Sandbox::damaged("healthy-with-image"));
    assert_eq!(rig.json(&["--engine", "direct", "-z", "hi"])["saved"], true);
}

#[test]
#[cfg(target_os = "linux")]
fn where_wal_fails_the_direct_engine_works_and_a_hermes_that_cannot_cope_is_not_asked() {
    for mode in ["protocol", "shmlocks", "mmap"] {
        let mut rig = Rig::new();
        rig.sandbox.break_wal(mode);
        // Like every release, this one switches any store to WAL.
        let switch = r#"printf '\2\2' | dd of="$HERMES_HOME/state.db" bs=1 seek=18 conv=notrunc"#;
        let stubborn = rig.script("stubborn", &format!("[ \"$1\" = sessions ] && {switch}"));
        let arguments = with(turn("hermes", "job", "hi"), &["--hermes", stubborn.to_str().unwrap()]);
        let refusal = rig.untouched(|| rig.error(&arguments, 1, "wal_unsupported"));
        assert!(refusal.contains("relocate") && refusal.contains("--engine direct"), "{refusal}");

        rig.json(&turn("direct", "job", "codeword is ELM"));
        assert_eq!(rig.json(&turn("direct", "job", "so"))["reply"], "turn=2 codeword=ELM to=so");
        assert_eq!(rig.json(&turn("hermes", "job", "so"))["reply"], "turn=3 codeword=ELM to=so");
        assert_eq!(rig.value::<String>("PRAGMA journal_mode"), "delete");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_locks_at_all_neither_engine_runs() {
    let mut rig = Rig::around(Sandbox::empty());
    rig.sandbox.break_wal("nolocks");
    for engine in ENGINES {
        rig.error(&turn(engine, "job", "hi"), 1, "wal_unsupported");
    }
    assert_eq!(rig.asked(), 0);
}
