//! What a repair promises: beside other processes, when killed, and about rows in every state.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;

use petasos::doctor::Doctor;
use petasos::{Cancel, Clock, ErrorKind};
use serde_json::json;

use super::{add_bulk, assert_clean, assert_says, backup_files, overwrite, problems, rows, zero_pages};
use crate::support::{HeldStore, RELEASES, Sandbox, wait_until};

#[test]
fn a_held_store_is_checked_and_never_mended() {
    let sandbox = Sandbox::damaged("healthy");
    let mut held = HeldStore::open(&sandbox.store());
    held.sql("UPDATE sessions SET model = 'logged'");
    assert_eq!(sandbox.untouched(|| sandbox.json(&["repair"]))["repaired"], false);
    held.sql("DROP TRIGGER messages_fts_insert");
    for arguments in [&["repair", "--wait", "0"][..], &["repair", "--wait", "0", "--force"]] {
        let said = sandbox.untouched(|| sandbox.error(arguments, 75, "busy"));
        assert!(said.contains(&format!("pid {}", held.pid())), "{said}");
    }
    held.close();
    let inode = sandbox.store().metadata().unwrap().ino();
    assert_eq!(sandbox.json(&["repair"])["repaired"], true);
    assert_eq!(sandbox.store().metadata().unwrap().ino(), inode);
}

#[test]
fn two_repairs_do_not_run_at_once() {
    let sandbox = Sandbox::damaged("stale-index");
    let lock = fs::File::create(sandbox.home.join("state.db.repair.lock")).unwrap();
    lock.lock().unwrap();
    assert!(sandbox.untouched(|| sandbox.error(&["repair"], 75, "busy")).contains("another repair"));
}

#[test]
fn a_file_that_is_no_store_is_left_alone_and_backed_up_once() {
    let sandbox = Sandbox::new();
    let bytes = b"this was never a database\n".repeat(1_000);
    fs::write(sandbox.store(), &bytes).unwrap();
    for _ in 0..5 {
        assert!(sandbox.error(&["repair"], 1, "damaged").contains("the repair failed"));
    }
    assert_eq!((fs::read(sandbox.store()).unwrap(), backup_files(&sandbox).len()), (bytes, 1));
    assert!(!sandbox.home.join(".petasos-mending").exists() && !sandbox.home.join("state.db-wal").exists());
}

#[test]
fn a_cancelled_repair_leaves_the_old_store_or_the_mended_one() {
    let healthy = rows(&Sandbox::damaged("healthy"), "messages");
    for stop_after in 0..14 {
        let (sandbox, cancel) = (Sandbox::damaged("messages-root-lost"), Cancel::default());
        let before = fs::read(sandbox.store()).unwrap();
        let doctor =
            Doctor::new(sandbox.reader().with_cancel(cancel.clone()), sandbox.environment(), Clock::system());
        let (plan, mut steps) = (doctor.plan(&mut |_| ()).unwrap(), 0);
        let outcome = doctor.repair(&plan, false, &mut |_| {
            steps += 1;
            if steps > stop_after {
                cancel.cancel();
            }
        });
        match outcome {
            Ok(_) => assert_eq!(rows(&sandbox, "messages"), healthy),
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::Interrupted, "{error}");
                assert!(fs::read(sandbox.store()).unwrap() == before);
                assert_eq!(fs::read(sandbox.home.join("state.db-wal")).unwrap_or_default().len(), 0);
            }
        }
    }
}

#[test]
fn a_killed_repair_is_finished_by_the_next() {
    let moments =
        [".petasos/backups", ".petasos-mending/state.db", ".petasos-mending/state.notes", "state.db-wal"];
    for moment in moments {
        let sandbox = Sandbox::damaged("healthy");
        add_bulk(&sandbox, 6);
        let before = rows(&sandbox, "messages");
        zero_pages(&sandbox, "name = 'messages' AND path = '/'");
        let mut child =
            sandbox.command(&["repair"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        wait_until(moment, || sandbox.home.join(moment).exists() || child.try_wait().unwrap().is_some());
        child.kill().unwrap();
        child.wait().unwrap();
        sandbox.json(&["repair"]);
        assert!(rows(&sandbox, "messages") == before, "killed at {moment}");
    }
}

#[test]
fn rows_that_are_only_in_the_log_are_salvaged() {
    let sandbox = Sandbox::damaged("healthy");
    let mut held = HeldStore::open(&sandbox.store());
    held.sql("INSERT INTO sessions (id, source, started_at, message_count) VALUES ('late', 'cli', 1e9, 1)");
    held.sql("INSERT INTO messages (session_id, role, content, timestamp) VALUES ('late', 'user', 'committed', 1e9)");
    held.sql("PRAGMA cache_size = 1; BEGIN; UPDATE messages SET content = 'never committed' || hex(randomblob(2000))");
    drop(held);
    overwrite(&sandbox.store(), 0, &[7; 100]);
    overwrite(&sandbox.store(), 8 * 4_096, &[7; 4_096]);
    let repair = sandbox.json(&["repair"]);
    assert_eq!(
        (&repair["steps"], &repair["sessions"], &repair["messages"]),
        (&json!(["salvage"]), &json!(9), &json!(65))
    );
    assert_eq!(
        sandbox.column::<String>("SELECT content FROM messages WHERE content LIKE '%committed%'"),
        ["committed"]
    );
}

#[test]
fn deleted_conversations_stay_deleted() {
    for header_too in [false, true] {
        let sandbox = Sandbox::empty();
        let seed = sandbox.seed();
        for id in ["kept", "secret", "also kept"] {
            seed.session(id, 1e9, "");
            for turn in 0..60 {
                seed.message(id, "user", &format!("{id} {turn} {}", "word ".repeat(60)), 1e9);
            }
        }
        drop(seed);
        sandbox.sql(
            "DELETE FROM messages WHERE session_id = 'secret'; DELETE FROM sessions WHERE id = 'secret'",
        );
        let before = rows(&sandbox, "messages");
        zero_pages(&sandbox, "name IN ('messages', 'messages_fts_content') AND path = '/'");
        if header_too {
            overwrite(&sandbox.store(), 0, &[7; 100]);
        }
        assert!(
            fs::read(sandbox.store())
                .unwrap()
                .windows(9)
                .any(|bytes| bytes == b"secret 30" || bytes == b"secret 40")
        );
        assert_eq!(sandbox.json(&["repair"])["sessions"], 2);
        assert!(rows(&sandbox, "messages") == before);
    }
}

#[test]
fn rows_with_broken_overflow_chains_keep_what_can_be_found() {
    let (sandbox, long) = (Sandbox::empty(), "a long line ".repeat(2_000));
    let cells = format!(
        "title = 'Kiln', model = 'm', system_prompt = '{long}', end_reason = 'compression', ended_at = 1e9 + 5"
    );
    sandbox.seed().session("kiln", 1e9, &cells).message("kiln", "assistant", &long, 1e9 + 1.0).chat(
        "next",
        1e9 + 6.0,
        "parent_session_id = 'kiln'",
    );
    zero_pages(&sandbox, "name IN ('messages', 'sessions') AND path LIKE '%+000002'");
    let repair = sandbox.json(&["repair"]);
    assert_eq!(
        (&repair["partial_sessions"], &repair["partial_messages"]["ids"]),
        (&json!(1), &json!([[1, 1]]))
    );
    assert_eq!(
        sandbox.value::<String>(
            "SELECT content FROM messages WHERE id = 1 AND role = 'assistant' AND timestamp = 1e9 + 1"
        ),
        long
    );
    assert_eq!(
        sandbox.value::<String>("SELECT title || model || message_count FROM sessions WHERE id = 'kiln'"),
        "Kilnm1"
    );
    assert_eq!(sandbox.ids(&["list"]), ["next", "kiln"]);
}

#[test]
fn what_is_gone_is_reported_by_id_and_its_ids_are_not_reused() {
    let sandbox = Sandbox::damaged("healthy");
    zero_pages(
        &sandbox,
        "name LIKE '%content' OR name = 'sqlite_sequence' OR name = 'messages' AND pageno = (SELECT pageno FROM dbstat WHERE name = 'messages' ORDER BY path DESC)",
    );
    let said = sandbox.run(&["repair"]).succeeds().stdout;
    assert!(said.contains("Lost: 8 messages (ids 57-64)"), "{said}");
    assert_eq!(sandbox.value::<i64>("SELECT seq FROM sqlite_sequence WHERE name = 'messages'"), 64);
}

#[test]
fn every_release_is_salvaged_without_its_definitions() {
    for release in RELEASES {
        let sandbox = Sandbox::release_kept(release);
        let before = ["sessions", "messages"].map(|table| rows(&sandbox, table));
        zero_pages(&sandbox, "name = 'sqlite_schema'");
        assert_eq!(sandbox.json(&["repair"])["lost"]["may_be_more"], true);
        assert_clean(&sandbox);
        for (table, before) in ["sessions", "messages"].into_iter().zip(before) {
            let after = rows(&sandbox, table);
            assert_eq!(after.len(), before.len(), "{release} {table}");
            for (ours, theirs) in after.iter().zip(before) {
                assert!(
                    theirs.iter().all(|(column, cell)| ours[column] == *cell),
                    "{release}: {ours:?} {theirs:?}"
                );
            }
        }
    }
}

#[test]
fn a_nul_in_the_name_of_a_table_does_not_stop_a_salvage() {
    let sandbox = Sandbox::damaged("healthy");
    let before = rows(&sandbox, "messages");
    sandbox.sql("PRAGMA writable_schema = ON; UPDATE sqlite_master SET name = 'mes' || char(0) || 'ages' WHERE name = 'messages'");
    assert_eq!(sandbox.json(&["repair"])["lost"]["may_be_more"], false);
    assert_eq!(rows(&sandbox, "messages"), before);
}

#[test]
fn messages_of_an_unknown_layout_are_never_thrown_away() {
    let sandbox = Sandbox::damaged("healthy");
    sandbox.sql("ALTER TABLE messages ADD COLUMN mood; UPDATE messages SET mood = 1");
    zero_pages(&sandbox, "name = 'sqlite_schema'");
    let before = fs::read(sandbox.store()).unwrap();
    assert!(sandbox.error(&["repair"], 1, "damaged").contains("sessions or messages is lost"));
    assert!(fs::read(sandbox.store()).unwrap() == before);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /proc")]
fn a_deleted_log_is_copied_out_while_its_writer_lives() {
    let sandbox = Sandbox::damaged("healthy");
    let mut held = HeldStore::open(&sandbox.store());
    held.sql("INSERT INTO sessions (id, source, started_at) VALUES ('stranded', 'cli', 1e9)");
    for sidecar in ["state.db-wal", "state.db-shm"] {
        fs::remove_file(sandbox.home.join(sidecar)).unwrap();
    }
    assert_says(
        &problems(&sandbox, &[])[0]["message"],
        &format!("(pid {}) is writing to a deleted WAL", held.pid()),
    );
    let before = fs::read(sandbox.store()).unwrap();
    for _ in 0..2 {
        assert!(sandbox.error(&["repair"], 75, "busy").contains("petasos restore"));
    }
    drop(held);
    assert_eq!((fs::read(sandbox.store()).unwrap() == before, backup_files(&sandbox).len()), (true, 1));
    assert_eq!(
        sandbox.json(&["restore", "--yes", backup_files(&sandbox)[0].to_str().unwrap()])["sessions"],
        9
    );
}

#[test]
fn messages_in_the_log_of_another_file_are_never_called_no_loss() {
    let old = Sandbox::damaged("healthy");
    let mut held = HeldStore::open(&old.store());
    held.sql(
        "INSERT INTO messages (session_id, role, content, timestamp) \
         SELECT session_id, 'user', 'x', 2e9 FROM messages LIMIT 1",
    );
    drop(held);
    let sandbox = Sandbox::new();
    petasos::store::create(&sandbox.library_home(), &petasos::Patience::default()).unwrap();
    fs::copy(old.home.join("state.db-wal"), sandbox.home.join("state.db-wal")).unwrap();
    let repair = sandbox.json(&["repair"]);
    assert_eq!(repair["lost"]["may_be_more"], true, "{repair:#}");
}
