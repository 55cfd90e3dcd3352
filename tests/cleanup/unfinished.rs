//! What every command makes of a conversation that is in two halves, and of a trash that is damaged.

use std::process::Stdio;

use petasos::action::cleanup::{self, Disposal};
use serde_json::json;

use super::interrupted::{LONG, abandon, is_midway, with_a_long_conversation, writer_and_plan};
use super::*;
use crate::support::{HeldStore, now};

fn half_deleted(disposal: Disposal) -> Sandbox {
    let sandbox = with_a_long_conversation();
    sandbox.sql(&format!("UPDATE sessions SET message_count = {LONG} WHERE id = 'long'"));
    let (writer, plan) = writer_and_plan(&sandbox);
    abandon(|progress| cleanup::remove(&writer, &plan, disposal, progress));
    sandbox
}

fn messages_of_long(sandbox: &Sandbox) -> i64 {
    count(sandbox, "messages WHERE session_id = 'long'")
}

fn entry(sandbox: &Sandbox, number: usize) -> PathBuf {
    sandbox.home.join(".petasos/trash").join(&sandbox.ids(&["trash"])[number])
}

#[test]
fn every_reader_says_that_a_conversation_is_incomplete() {
    let sandbox = half_deleted(Disposal::InTrash);
    sandbox.untouched(|| {
        for reader in [&["show", "long"][..], &["export", "all.jsonl"], &["backup", "copy.db"], &["doctor"]] {
            let outcome = sandbox.run(reader).exits(1);
            assert!(outcome.stderr.contains("long is incomplete"), "{outcome:?}");
        }
        for reader in [&["list"][..], &["search", "turn"], &["stats"], &["show", "last"]] {
            assert!(sandbox.run(reader).succeeds().stderr.contains("long is incomplete"), "{reader:?}");
        }
        let rows = sandbox.json(&["list"]);
        assert_eq!((&rows[0]["incomplete"], &rows[1]["incomplete"]), (&json!(false), &json!(true)));
    });
}

#[test]
fn every_action_first_makes_it_whole() {
    for action in
        [&["title", "last", "x"][..], &["pin", "long"], &["branch", "long"], &["optimize"], &["repair"]]
    {
        let sandbox = half_deleted(Disposal::InTrash);
        assert!(!sandbox.run(action).succeeds().stderr.contains("incomplete"), "{action:?}");
        assert_eq!(
            (messages_of_long(&sandbox), count(&sandbox, "state_meta WHERE key LIKE 'petasos%'")),
            (LONG, 0)
        );
    }
}

#[test]
fn an_action_waits_for_a_delete_that_is_running_in_what_it_touches() {
    let sandbox = with_a_long_conversation();
    let ((writer, plan), mut has_tried) = (writer_and_plan(&sandbox), false);
    let mut interfere = |progress| {
        if is_midway(progress) && !std::mem::replace(&mut has_tried, true) {
            assert!(sandbox.error(&["branch", "long", "--wait", "0"], 75, "busy").contains("deleting it"));
            sandbox.json(&["title", "last", "Not touched by it yet", "--wait", "0"]);
        }
    };
    assert_eq!(cleanup::remove(&writer, &plan, Disposal::InTrash, &mut interfere).unwrap().conversations, 3);
    assert!(has_tried);
}

#[test]
fn what_was_half_deleted_for_good_stays_marked_even_through_the_trash() {
    let sandbox = half_deleted(Disposal::Nothing);
    sandbox.json(&["delete", "-y", "long"]);
    sandbox.json(&["undo"]);
    for command in [&["show", "long"][..], &["branch", "long"], &["repair"]] {
        assert!(sandbox.run(command).exits(1).stderr.contains("incomplete"), "{command:?}");
    }
    sandbox.json(&["delete", "-y", "--no-trash", "long"]);
    assert_eq!(count(&sandbox, "state_meta WHERE key LIKE 'petasos%'"), 0);
}

#[test]
fn a_backup_of_a_half_is_made_whole_from_the_trash_or_stays_marked() {
    for trash_is_emptied in [false, true] {
        let sandbox = with_a_long_conversation();
        let ((writer, plan), mut has_copied) = (writer_and_plan(&sandbox), false);
        let mut back_up = |progress| {
            if is_midway(progress) && !std::mem::replace(&mut has_copied, true) {
                sandbox.error(&["backup", "half.db"], 1, "incomplete");
            }
        };
        cleanup::remove(&writer, &plan, Disposal::InTrash, &mut back_up).unwrap();
        if trash_is_emptied {
            sandbox.json(&["trash", "empty", "-y"]);
        }
        assert_eq!(
            sandbox
                .run(&["restore", "-y", "half.db"])
                .exits(trash_is_emptied.into())
                .stderr
                .contains("incomplete"),
            trash_is_emptied
        );
        assert_eq!(messages_of_long(&sandbox) < LONG, trash_is_emptied);
        sandbox.run(&["show", "long"]).exits(trash_is_emptied.into());
    }
}

#[test]
fn the_half_that_version_0_1_left_without_a_mark_is_put_back() {
    let sandbox = half_deleted(Disposal::InTrash);
    sandbox.sql("DELETE FROM state_meta WHERE key LIKE 'petasos%'");
    change_summary(&entry(&sandbox, 0), |summary| {
        drop(summary.as_object_mut().unwrap().remove("marks_store"))
    });
    assert!(sandbox.run(&["doctor"]).stdout.contains("has not finished"));
    for reader in [&["show", "long"][..], &["export", "all.jsonl"], &["backup"]] {
        sandbox.error(reader, 1, "incomplete");
    }
    sandbox.json(&["title", "last", "x"]);
    assert_eq!(messages_of_long(&sandbox), LONG);
}

#[test]
fn a_store_that_was_swapped_by_hand_is_not_taken_to_hold_what_the_trash_has() {
    let sandbox = Sandbox::empty();
    sandbox.seed().chat("talk", 1_000.0, ENDED);
    let older = fs::read(sandbox.store()).unwrap();
    sandbox.seed().message("talk", "assistant", "only here", 1_001.0);
    sandbox.json(&["delete", "-y", "talk"]);
    // As after a kill between the store's commit and the note of it.
    rusqlite::Connection::open(entry(&sandbox, 0).join("rows.db"))
        .unwrap()
        .execute_batch("UPDATE units SET state = 'copied'")
        .unwrap();
    change_summary(&entry(&sandbox, 0), |summary| summary["unfinished"] = true.into());
    fs::write(sandbox.store(), older).unwrap();
    sandbox.seed().chat("reuses-the-id", 2_000.0, ENDED);
    sandbox.error(&["undo"], 1, "conflict");
    sandbox.json(&["delete", "-y", "--no-trash", "talk"]);
    assert_eq!(sandbox.json(&["undo"])["messages"], 2);
    assert_eq!(count(&sandbox, "messages WHERE content = 'only here'"), 1);
}

#[test]
fn a_damaged_entry_is_an_error_and_is_left_alone() {
    let in_rows = |sql: &'static str| {
        move |entry: &PathBuf| {
            rusqlite::Connection::open(entry.join("rows.db")).unwrap().execute_batch(sql).unwrap()
        }
    };
    let damages: [&dyn Fn(&PathBuf); 6] = [
        &|entry| fs::remove_file(entry.join("rows.db")).unwrap(),
        &|entry| fs::write(entry.join("rows.db"), "").unwrap(),
        &|entry| fs::write(entry.join("entry.json"), "{").unwrap(),
        &|entry| fs::remove_file(entry.join("entry.json")).unwrap(),
        &|entry| {
            fs::File::options().write(true).open(entry.join("rows.db")).unwrap().set_len(20_000).unwrap()
        },
        &in_rows("DELETE FROM rows_messages WHERE id % 2"),
    ];
    for (number, damage) in damages.iter().enumerate() {
        let sandbox = Sandbox::latest();
        put(&sandbox, &format!("sessions/{TOOLS}.json"), "a side file");
        for id in [IMAGE, TOOLS] {
            sandbox.json(&["delete", "-y", id]);
        }
        let damaged = entry(&sandbox, 0);
        damage(&damaged);
        sandbox.untouched(|| {
            sandbox.error(&["undo"], 1, "damaged");
            assert!(sandbox.run(&["doctor"]).exits(1).stdout.contains("trash"), "damage {number}");
        });
        sandbox.error(&["trash", "empty", "-y"], 1, "damaged");
        assert_eq!((entry(&sandbox, 0), sandbox.ids(&["trash"]).len()), (damaged.clone(), 1));
        assert!(damaged.join(format!("files/{TOOLS}.json")).exists());
    }
}

#[test]
fn one_conversation_that_the_store_refuses_does_not_keep_the_others_in_the_trash() {
    let sandbox = Sandbox::empty();
    (0..9).for_each(|number| {
        sandbox.seed().chat(&format!("chat-{number}"), 1_000.0 + f64::from(number), ENDED);
    });
    sandbox.json(&["prune", "-y"]);
    sandbox.sql("CREATE TRIGGER picky BEFORE INSERT ON messages WHEN new.session_id = 'chat-3' BEGIN SELECT raise(ABORT, 'no'); END");
    let outcome = sandbox.run(&["undo"]).exits(1);
    assert!(outcome.stderr.contains("(chat-3) stays in the trash"), "{outcome:?}");
    assert_eq!((count(&sandbox, "sessions"), &sandbox.json(&["trash"])[0]["conversations"]), (8, &json!(1)));
}

#[test]
fn following_the_hint_of_a_clash_does_not_purge_an_old_entry() {
    let sandbox = Sandbox::empty();
    sandbox.seed().chat("job", 1_000.0, ENDED);
    sandbox.json(&["delete", "-y", "job"]);
    let old = sandbox.ids(&["trash"]).remove(0);
    change_summary(&entry(&sandbox, 0), |summary| summary["deleted_at"] = (now() - 40.0 * 86_400.0).into());
    sandbox.seed().chat("job", 2_000.0, ENDED);
    sandbox.error(&["undo"], 1, "conflict");
    sandbox.json(&["delete", "-y", "job"]);
    assert_eq!(sandbox.json(&["undo", &old])["messages"], 1);
}

#[test]
fn values_that_an_older_store_cannot_take_are_kept_in_a_file() {
    let sandbox = Sandbox::empty();
    sandbox.sql("ALTER TABLE sessions ADD COLUMN novelty");
    sandbox.seed().chat("talk", 1_000.0, &format!("novelty = 'precious', {ENDED}"));
    let id = sandbox.json(&["delete", "-y", "talk"])["trash_id"].as_str().unwrap().to_owned();
    sandbox.sql("ALTER TABLE sessions DROP COLUMN novelty");
    assert!(sandbox.run(&["undo"]).succeeds().stderr.contains("rescued"));
    let kept =
        rusqlite::Connection::open(sandbox.home.join(format!(".petasos/rescued/trash-{id}.db"))).unwrap();
    assert_eq!(
        kept.query_row("SELECT novelty FROM rows_sessions", [], |row| row.get(0)),
        Ok("precious".to_owned())
    );
}

#[test]
fn an_import_that_stops_between_two_segments_leaves_a_mark_until_it_is_run_again() {
    let sandbox = Sandbox::empty();
    let bulk = json!([{"role": "user", "content": "hi", "reasoning": "x".repeat(600_000)}]);
    let first =
        json!({"id": "first", "started_at": 1, "ended_at": 2, "end_reason": "compression", "messages": bulk});
    let second = json!({"id": "second", "started_at": 3, "parent_session_id": "first", "messages": bulk});
    fs::write(sandbox.path("work/chain.jsonl"), format!("{first}\n{second}\n")).unwrap();
    sandbox.sql("CREATE TRIGGER picky BEFORE INSERT ON sessions WHEN new.id = 'second' BEGIN SELECT raise(ABORT, 'no'); END");
    sandbox.run(&["import", "chain.jsonl"]).exits(1);
    sandbox.error(&["show", "first"], 1, "incomplete");
    sandbox.sql("DROP TRIGGER picky");
    sandbox.json(&["import", "chain.jsonl"]);
    sandbox.json(&["show", "first"]);
}

#[test]
fn a_move_that_has_made_its_copy_does_not_say_that_nothing_happened() {
    let sandbox = Sandbox::latest();
    fs::create_dir_all(sandbox.home.join("profiles/other")).unwrap();
    let mut hermes = HeldStore::open(&sandbox.store());
    hermes.sql("BEGIN IMMEDIATE");
    let command = ["move", TOOLS, "--to", "other", "-y", "--wait", "0"];
    assert!(sandbox.error(&command, 1, "incomplete").contains("has a copy now"));
    hermes.close();
    assert_eq!(sandbox.json(&command)["conversations"], 1);
}

#[test]
fn a_delete_without_trash_that_fails_midway_says_how_much_is_gone() {
    let sandbox = with_a_long_conversation();
    sandbox.sql(
        "CREATE TRIGGER picky BEFORE DELETE ON messages WHEN old.active BEGIN SELECT raise(ABORT, 'no'); END",
    );
    let outcome = sandbox.run(&["delete", "-y", "--no-trash", "long"]).exits(1);
    let gone = LONG - messages_of_long(&sandbox);
    assert!(
        gone > 0 && outcome.stdout.replace(',', "").contains(&format!("Deleted {gone} messages")),
        "{outcome:?}"
    );
}

#[test]
fn a_closed_pipe_changes_neither_the_work_nor_the_exit_code() {
    let sandbox = Sandbox::latest();
    let run = |arguments: &[&str]| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        sandbox.command(arguments).stdout(writer).stderr(Stdio::null()).status().unwrap().code()
    };
    assert_eq!(run(&["export", "talk.md", "--session-id", TOOLS, "--delete-after-verified", "-y"]), Some(0));
    assert!(!has(&sandbox, TOOLS));
    sandbox.seed().chat(TOOLS, 1_000.0, "");
    assert_eq!(run(&["undo"]), Some(1));
}

#[test]
fn a_half_is_put_back_without_its_mark_unless_that_would_leave_a_gap() {
    for has_gap in [false, true] {
        let sandbox = half_deleted(Disposal::InTrash);
        sandbox.sql("DELETE FROM state_meta WHERE key LIKE 'petasos%'");
        if has_gap {
            sandbox.sql("DELETE FROM messages WHERE session_id = 'long' AND id > 100");
        }
        sandbox.json(&["title", "last", "x"]);
        assert_eq!(messages_of_long(&sandbox) == LONG, !has_gap);
        if has_gap {
            sandbox.json(&["delete", "-y", "--no-trash", "long"]);
            sandbox.json(&["undo"]);
            sandbox.error(&["show", "long"], 1, "incomplete");
        }
    }
}

#[test]
fn a_restore_leaves_in_the_trash_what_the_backup_needs_and_what_is_whole_there() {
    let sandbox = half_deleted(Disposal::InTrash);
    sandbox.error(&["backup", "half.db"], 1, "incomplete");
    sandbox.error(&["recover", "--source", "half.db", "--output", "new.db"], 1, "incomplete");
    sandbox.json(&["restore", "-y", "half.db"]);
    assert_eq!(messages_of_long(&sandbox), LONG);

    sandbox.json(&["delete", "-y", "long"]);
    sandbox.json(&["backup", "without.db"]);
    abandon(|progress| cleanup::undo(&writer_and_plan(&sandbox).0, None, progress));
    sandbox.json(&["restore", "-y", "without.db"]);
    assert_eq!(sandbox.json(&["undo"])["messages"], LONG);
}

#[test]
fn the_shift_of_an_undo_into_one_store_is_not_applied_to_another() {
    let sandbox = half_deleted(Disposal::InTrash);
    sandbox.error(&["backup", "half.db"], 1, "incomplete");
    let rows = rusqlite::Connection::open(entry(&sandbox, 0).join("rows.db")).unwrap();
    rows.execute_batch("UPDATE units SET state = 'restoring', shift = 5 WHERE state = 'split'").unwrap();
    sandbox.json(&["restore", "-y", "half.db"]);
    assert_eq!(
        sandbox.value::<i64>("SELECT count(*) FROM messages WHERE content = 'turn ' || (id - 2)"),
        LONG
    );
}

#[test]
fn an_entry_that_is_damaged_inside_does_not_expire() {
    let sandbox = Sandbox::latest();
    sandbox.json(&["delete", "-y", TOOLS]);
    let old = entry(&sandbox, 0);
    change_summary(&old, |summary| summary["deleted_at"] = 1e9.into());
    fs::File::options().write(true).open(old.join("rows.db")).unwrap().set_len(20_000).unwrap();
    sandbox.json(&["delete", "-y", IMAGE]);
    assert!(old.exists());
}

#[test]
fn a_move_does_not_take_a_redacted_copy_for_the_original() {
    let sandbox = Sandbox::empty();
    fs::create_dir_all(sandbox.home.join("profiles/other")).unwrap();
    sandbox.seed().session("talk", 1_000.0, ENDED).message(
        "talk",
        "user",
        "sk-abcdefghijklmnopqrstuvwx",
        1_000.0,
    );
    sandbox.json(&["export", "masked.jsonl", "--redact"]);
    sandbox.json(&["import", "masked.jsonl", "-p", "other"]);
    assert!(
        sandbox.error(&["move", "talk", "--to", "other", "-y"], 1, "conflict").contains("another version")
    );
}

#[test]
fn a_refused_branch_does_not_make_its_compressed_parent_incomplete() {
    let sandbox = Sandbox::empty();
    let records = [
        json!({"id": "first", "started_at": 1, "ended_at": 2, "end_reason": "compression", "messages": []}),
        json!({"id": "second", "started_at": 3, "parent_session_id": "first", "messages": []}),
        json!({"id": "bad[1]", "started_at": 4, "parent_session_id": "first", "messages": []}),
    ];
    sandbox.run_with_input(&["import", "-"], records.map(|it| it.to_string()).join("\n").as_bytes()).exits(1);
    sandbox.json(&["show", "first"]);
}

#[test]
fn a_side_file_or_an_entry_that_has_gone_from_the_trash_is_named() {
    let sandbox = Sandbox::latest();
    put(&sandbox, &format!("sessions/{TOOLS}.json"), "a side file");
    sandbox.json(&["delete", "-y", TOOLS]);
    fs::remove_dir_all(entry(&sandbox, 0).join("files")).unwrap();
    assert!(sandbox.run(&["undo"]).succeeds().stderr.contains("did not come back"));

    let sandbox = half_deleted(Disposal::InTrash);
    fs::remove_dir_all(entry(&sandbox, 0)).unwrap();
    for command in ["doctor", "repair"] {
        let told = sandbox.run(&[command]).exits(1).stdout;
        assert!(told.contains("no longer has the rest") && !told.contains("Nothing was lost"), "{told}");
    }
}
