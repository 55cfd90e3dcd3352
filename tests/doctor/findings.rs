//! Faults that no fixture has, and the mends that go with them.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{add_bulk, assert_clean, assert_says, overwrite, problem, problems, rows, zero_pages};
use crate::support::{HeldStore, Sandbox};

fn finding(sandbox: &Sandbox, check: &str) -> Option<Value> {
    let report = sandbox.run(&["--json", "doctor"]).json();
    report["findings"].as_array().unwrap().iter().find(|finding| finding["check"] == check).cloned()
}

#[test]
fn no_file_an_empty_file_and_a_folder_get_different_answers() {
    let sandbox = Sandbox::new();
    assert_clean(&sandbox);
    assert_says(&finding(&sandbox, "file").unwrap()["message"], "there is no");
    fs::write(sandbox.store(), "").unwrap();
    let empty = problem(&sandbox);
    assert_eq!((&empty["message"], &empty["severity"]), (&json!("state.db is empty"), &json!("warning")));
    assert_eq!(sandbox.untouched(|| sandbox.json(&["repair"]))["repaired"], false);
    fs::remove_file(sandbox.store()).unwrap();
    fs::create_dir(sandbox.store()).unwrap();
    assert_says(&problem(&sandbox)["cause"], "it is a directory");
}

#[test]
fn with_no_store_left_a_snapshot_of_hermes_is_pointed_out() {
    for remains in [None, Some(&[][..]), Some(&[0; 8_192])] {
        let sandbox = Sandbox::damaged("healthy");
        let snapshot = sandbox.home.join("state-snapshots/20260601-120000");
        fs::create_dir_all(&snapshot).unwrap();
        fs::rename(sandbox.store(), snapshot.join("state.db")).unwrap();
        remains.inspect(|bytes| fs::write(sandbox.store(), bytes).unwrap());
        let advice = sandbox.untouched(|| finding(&sandbox, "backups")).unwrap();
        assert_says(&advice["hint"], "state-snapshots/20260601-120000/state.db");
    }
}

#[test]
fn a_lost_page_of_messages_is_named_as_that() {
    let cause = &problem(&Sandbox::damaged("messages-leaf-lost"))["cause"];
    assert_says(cause, "messages");
    assert!(!cause.to_string().contains("fts"), "{cause}");
}

#[test]
fn a_row_that_is_indexed_only_in_part_is_at_most_a_fault_of_the_index() {
    let sandbox = Sandbox::damaged("healthy");
    sandbox.sql(
        "UPDATE messages_fts_trigram_content SET c0 = c0 || ' words past the indexed part' WHERE id = 3",
    );
    let found = problem(&sandbox);
    assert_eq!(found["message"], "the search index is damaged; conversations are intact");
    assert_eq!(found["at_risk"], false);
}

#[test]
fn messages_with_no_session_outlast_every_cleanup() {
    let sandbox = Sandbox::damaged("orphan-messages");
    sandbox.json(&["prune", "-y", "--min-messages=0", "--include-open", "--no-trash"]);
    sandbox.json(&["optimize"]);
    assert_eq!((rows(&sandbox, "sessions").len(), rows(&sandbox, "messages").len()), (0, 8));
}

#[test]
fn broken_pages_are_told_apart_by_what_they_belong_to() {
    for (object, message) in [
        ("idx_messages_session", "an index is damaged; conversations are intact"),
        ("messages_fts_docsize", "the search index is damaged; conversations are intact"),
        ("state_meta", "bookkeeping is damaged; conversations are intact"),
        ("sessions", "stored conversations are damaged"),
    ] {
        let sandbox = Sandbox::damaged("healthy");
        zero_pages(&sandbox, &format!("name = '{object}'"));
        let found = problem(&sandbox);
        assert_says(&found["message"], message);
        assert_says(&found["cause"], object);
        assert_eq!(sandbox.json(&["repair"])["messages"], 64);
    }
}

#[test]
fn bad_cells_are_named_and_bad_settings_wrapped() {
    let sandbox = Sandbox::empty();
    sandbox.keep_old_conversations();
    sandbox
        .seed()
        .chat("kiln", 1e9, "model_config = '{oops'")
        .with("timestamp = 'soon'")
        .chat("weir", 7e200, "");
    sandbox.sql("UPDATE messages SET timestamp = 1e9, content = CAST(x'41e7' AS TEXT) WHERE id = 2");
    let found = problems(&sandbox, &[]);
    assert_eq!(found.len(), 3, "{found:#?}");
    assert_says(&found[0]["cause"], "model_config is not JSON in session kiln");
    assert_says(&found[1]["cause"], "session weir, message 1");
    assert_says(&found[2]["cause"], "message 2");
    assert_eq!(sandbox.json(&["repair"])["remaining"].as_array().unwrap().len(), 2);
    assert_eq!(
        sandbox.value::<String>("SELECT model_config ->> '_unreadable' FROM sessions WHERE id = 'kiln'"),
        "{oops"
    );
}

#[test]
fn links_to_nothing_and_in_circles_are_cut() {
    let sandbox = Sandbox::empty();
    let seed = sandbox.seed();
    for (id, parent) in
        [("tail", "b"), ("a", "b"), ("b", "a"), ("own", "own"), ("left", "gone"), ("fine", "left")]
    {
        seed.chat(id, 1e9, &format!("parent_session_id = '{parent}'"));
    }
    drop(seed);
    assert_says(&problem(&sandbox)["cause"], "for a, own, left;");
    sandbox.json(&["repair"]);
    assert_eq!(
        sandbox.column::<String>("SELECT id FROM sessions WHERE parent_session_id IS NULL ORDER BY id"),
        ["a", "left", "own"]
    );
}

#[test]
fn a_trigram_index_that_lacks_rows_is_refilled() {
    let sandbox = Sandbox::damaged("healthy");
    sandbox.sql("DELETE FROM messages_fts_trigram WHERE rowid <= 62");
    assert_says(&problem(&sandbox)["message"], "62 messages cannot be searched");
    sandbox.json(&["repair"]);
    assert_clean(&sandbox);
}

#[test]
fn an_image_stays_indexed_as_the_store_had_it() {
    let size = "SELECT hex(sz) FROM messages_fts_trigram_docsize WHERE id = 65";
    for is_newer_sqlite in [false, true] {
        for by_salvage in [false, true] {
            let sandbox = Sandbox::damaged("healthy-with-image");
            if is_newer_sqlite {
                sandbox.sql("INSERT INTO messages_fts_trigram(messages_fts_trigram) VALUES ('rebuild')");
                assert_clean(&sandbox);
            }
            let before: String = sandbox.value(size);
            assert_eq!(before == "00", !is_newer_sqlite);
            if by_salvage {
                overwrite(&sandbox.store(), 0, &[7; 100])
            } else {
                sandbox.sql("DROP TRIGGER messages_fts_insert")
            }
            assert_eq!(sandbox.json(&["repair"])["repaired"], true);
            assert_eq!(sandbox.value::<String>(size), before);
        }
    }
}

#[test]
fn a_store_indexed_by_both_kinds_of_sqlite_raises_no_alarm() {
    let sandbox = Sandbox::damaged("healthy-with-image");
    sandbox.seed().session("new", 1e9, "").message("new", "user", "\0json:[\"a picture\"]", 1e9);
    assert_clean(&sandbox);
    assert_eq!(finding(&sandbox, "search-words").unwrap()["severity"], "info");
}

#[test]
fn a_store_that_rejects_writes_is_found_by_the_trial() {
    let sandbox = Sandbox::damaged("healthy");
    sandbox.sql("INSERT INTO messages_fts_content VALUES (65, 'in the way')");
    assert_says(&problem(&sandbox)["message"], "Hermes cannot save new messages");
    sandbox.json(&["repair"]);
    assert_clean(&sandbox);
}

#[test]
fn a_failure_to_copy_is_reported_as_that() {
    let mut sandbox = Sandbox::damaged("healthy");
    let nowhere = sandbox.path("nowhere");
    let found = problem(sandbox.set("TMPDIR", nowhere));
    assert_eq!((&found["check"], &found["severity"]), (&json!("trial-write"), &json!("warning")));
    assert_says(&found["message"], "could not be copied");
}

#[test]
fn a_larger_store_is_checked_less_and_says_so() {
    let sandbox = Sandbox::damaged("healthy");
    assert_eq!(finding(&sandbox, "skipped"), None);
    // SQLite goes by the header, and never reads the hole.
    let grow =
        |bytes| fs::OpenOptions::new().write(true).open(sandbox.store()).unwrap().set_len(bytes).unwrap();
    grow(20 << 20);
    assert_eq!(
        finding(&sandbox, "skipped").unwrap()["message"],
        "not checked: the words in the search indexes"
    );
    assert_eq!(finding(&sandbox, "trial-write").unwrap()["severity"], "ok");
    sandbox.sql("PRAGMA journal_mode = DELETE; DELETE FROM messages_fts WHERE rowid = 7");
    grow(20 << 20);
    assert_eq!(finding(&sandbox, "search").unwrap()["message"], "1 message cannot be searched");
    grow(2 << 30);
    assert_says(&finding(&sandbox, "skipped").unwrap()["message"], "the trial write");
    assert_eq!(finding(&sandbox, "trial-write"), None);
    zero_pages(&sandbox, "name = 'messages' AND path = '/001/'");
    assert_eq!(finding(&sandbox, "structure").unwrap()["severity"], "error");
}

#[test]
fn a_large_log_is_folded_in_once_nobody_holds_it() {
    let sandbox = Sandbox::empty();
    let held = HeldStore::open(&sandbox.store());
    add_bulk(&sandbox, 51);
    sandbox.sql("UPDATE sessions SET message_count = 51");
    let found = finding(&sandbox, "log").unwrap();
    assert_says(&found["cause"], &format!("pid {}", held.pid()));
    drop(held);
    let repair = sandbox.json(&["repair"]);
    assert_eq!((&repair["steps"], &repair["messages"]), (&json!(["checkpoint"]), &json!(51)));
    assert!(!sandbox.home.join("state.db-wal").exists());
}

#[test]
fn an_interrupted_write_is_undone() {
    let sandbox = Sandbox::damaged("healthy");
    sandbox.sql("PRAGMA journal_mode = DELETE");
    let before = rows(&sandbox, "messages");
    HeldStore::open(&sandbox.store())
        .sql("PRAGMA cache_size = 1; BEGIN; UPDATE messages SET content = hex(randomblob(3000))");
    assert_eq!(problem(&sandbox)["message"], "a write was interrupted");
    assert_eq!(sandbox.json(&["repair"])["steps"], json!(["roll_back"]));
    assert_clean(&sandbox);
    assert_eq!(rows(&sandbox, "messages"), before);
}

#[test]
fn a_sidecar_that_hermes_cannot_write_is_named() {
    let sandbox = Sandbox::damaged("healthy");
    drop(HeldStore::open(&sandbox.store()));
    let shm = sandbox.home.join("state.db-shm");
    fs::set_permissions(&shm, fs::Permissions::from_mode(0o444)).unwrap();
    let found = problem(&sandbox);
    assert_eq!(found["message"], "state.db-shm is read-only, so Hermes cannot write");
    assert_says(&found["hint"], "chmod u+w");
    assert_says(&found["hint"], "never delete the WAL");
}

#[test]
fn a_damaged_board_is_an_error_that_does_not_fail_the_repair_of_the_store() {
    let sandbox = Sandbox::damaged("stale-index");
    fs::write(sandbox.home.join("kanban.db"), [7; 8_192]).unwrap();
    assert_eq!(sandbox.json(&["repair"])["repaired"], true);
    assert_says(&problem(&sandbox)["message"], "kanban.db is damaged; conversations are not affected");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs LD_PRELOAD")]
fn where_wal_fails_a_repair_converts_the_store_and_the_boards() {
    for (fault, has_sidecars) in [("protocol", true), ("mmap", false)] {
        let mut sandbox = Sandbox::damaged(if has_sidecars { "healthy" } else { "messages-root-lost" });
        let board = sandbox.home.join("kanban.db");
        rusqlite::Connection::open(&board)
            .unwrap()
            .execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE tasks (id)")
            .unwrap();
        if has_sidecars {
            HeldStore::open(&sandbox.store()).sql("UPDATE sessions SET model = 'logged'");
        }
        sandbox.break_wal(fault);
        if has_sidecars {
            assert_says(&problem(&sandbox)["message"], "cannot do WAL locking");
        }
        let repair = sandbox.json(&["repair"]);
        assert_says(&repair["remaining"][0]["hint"], "petasos relocate");
        assert_clean(&sandbox);
        assert_eq!((fs::read(sandbox.store()).unwrap()[18], fs::read(&board).unwrap()[18]), (1, 1));
        assert_eq!(repair["messages"], 64);
        assert_eq!(sandbox.value::<bool>("SELECT min(model IS 'logged') FROM sessions"), has_sidecars);
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs LD_PRELOAD")]
fn where_nothing_locks_nothing_is_written() {
    let mut sandbox = Sandbox::damaged("stale-index");
    sandbox.break_wal("nolocks");
    assert!(problems(&sandbox, &[]).iter().any(|it| it["check"] == "file-system" && it["fixable"] == false));
    sandbox.untouched(|| sandbox.error(&["repair"], 1, "wal_unsupported"));
}

#[test]
fn every_profile_can_be_examined_at_once() {
    let sandbox = Sandbox::damaged("healthy");
    fs::create_dir_all(sandbox.home.join("profiles/lab")).unwrap();
    fs::write(sandbox.home.join("profiles/lab/state.db"), [0; 4_096]).unwrap();
    let found = problems(&sandbox, &["-A"]);
    assert_eq!((found.len(), &found[0]["profile"]), (1, &json!("lab")));
    sandbox.error(&["repair", "-A"], 2, "usage");
}

#[test]
fn a_store_that_stays_locked_is_busy_and_not_damaged() {
    let sandbox = Sandbox::damaged("healthy");
    sandbox.sql("PRAGMA journal_mode = DELETE");
    let mut held = HeldStore::open(&sandbox.store());
    held.sql("BEGIN EXCLUSIVE");
    for command in ["doctor", "repair"] {
        assert!(
            sandbox.error(&[command, "--wait", "0"], 75, "busy").contains(&format!("pid {}", held.pid()))
        );
    }
}

#[test]
fn a_log_that_outlived_its_file_is_pointed_out() {
    let sandbox = Sandbox::damaged("empty-with-wal");
    fs::remove_file(sandbox.store()).unwrap();
    assert_says(&problem(&sandbox)["message"], "state.db is gone, but its WAL survives");
}

#[test]
fn an_index_that_only_hermes_can_read_is_no_fault_and_is_left_to_hermes() {
    let sandbox = Sandbox::damaged("healthy");
    sandbox.sql(
        "CREATE VIRTUAL TABLE messages_fts_cjk USING fts5(content, tokenize='unicode61');
         CREATE TRIGGER messages_fts_cjk_insert AFTER INSERT ON messages BEGIN
             INSERT INTO messages_fts_cjk (rowid, content) VALUES (new.id, new.content); END;
         PRAGMA writable_schema = ON;
         UPDATE sqlite_master SET sql = replace(sql, 'unicode61', 'cjk_unicode61') WHERE name = 'messages_fts_cjk'",
    );
    assert_clean(&sandbox);
    overwrite(&sandbox.store(), 0, &[7; 100]);
    assert_eq!(sandbox.json(&["repair"])["messages"], 64);
    assert_eq!(sandbox.column::<String>("SELECT key FROM state_meta"), ["fts_cjk_stale"]);
    assert_eq!(sandbox.value::<i64>("SELECT count(*) FROM sqlite_master WHERE name LIKE '%cjk%'"), 0);
}

#[test]
fn a_deep_check_tells_its_steps_and_stops_when_asked() {
    let (sandbox, cancel) = (Sandbox::empty(), petasos::Cancel::default());
    add_bulk(&sandbox, 20);
    let reader = sandbox.reader().with_cancel(cancel.clone());
    let doctor = petasos::doctor::Doctor::new(reader, sandbox.environment(), petasos::Clock::system());
    let mut steps = Vec::new();
    let mut stopped = None;
    sandbox.untouched(|| {
        let outcome = doctor.examine(petasos::doctor::Depth::Deep, &mut |progress| {
            steps.push(progress.step);
            cancel.cancel();
        });
        stopped = outcome.err().map(|error| error.kind());
    });
    assert_eq!((stopped, steps[0]), (Some(petasos::ErrorKind::Interrupted), "copying the store"));
    assert_eq!(fs::read_dir(sandbox.path("tmp")).unwrap().count(), 0, "the copy is removed");
}
