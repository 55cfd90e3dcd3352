//! Bulk work that is killed, cancelled or overtaken by Hermes.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::process::Stdio;

use petasos::action::cleanup::{self, Disposal, Plan, PruneRequest, SkipReason};
use petasos::store::Writer;
use petasos::{Clock, ErrorKind, Progress, WaitPolicy};
use serde_json::json;

use super::*;
use crate::support::{HeldStore, now, wait_until};

pub(super) const LONG: i64 = 6_000;

/// A conversation that takes several transactions, between two short ones.
pub(super) fn with_a_long_conversation() -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.seed().chat("first", 1_000.0, ENDED).session("long", 2_000.0, ENDED).chat("last", 3_000.0, ENDED);
    sandbox.sql(&format!(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {LONG})
         INSERT INTO messages (session_id, role, content, timestamp, active)
         SELECT 'long', 'user', 'turn ' || i, 2000, i > {LONG} - 50 FROM n"
    ));
    sandbox
}

pub(super) fn writer_and_plan(sandbox: &Sandbox) -> (Writer, Plan) {
    let plan = cleanup::plan_prune(&sandbox.reader(), &PruneRequest::default(), now(), &mut |_| {}).unwrap();
    (Writer::new(sandbox.library_home(), WaitPolicy::default(), Clock::system()), plan)
}

pub(super) fn is_midway(progress: Progress) -> bool {
    progress.done > 100
}

/// Leaves `work` in the middle of the long conversation, with no chance to clean up.
pub(super) fn abandon<T>(work: impl FnOnce(&mut dyn FnMut(Progress)) -> T) {
    let mut leave = |progress| {
        if is_midway(progress) {
            resume_unwind(Box::new(()));
        }
    };
    assert!(catch_unwind(AssertUnwindSafe(|| work(&mut leave))).is_err());
}

#[test]
fn the_next_command_makes_a_half_deleted_conversation_whole() {
    for next in [&["trash", "empty", "-y"][..], &["delete", "-y", "last"], &["undo"]] {
        let sandbox = with_a_long_conversation();
        let long = "SELECT * FROM messages WHERE session_id = 'long' ORDER BY id";
        let (before, (writer, plan)) = (cells(&sandbox, long), writer_and_plan(&sandbox));
        abandon(|progress| cleanup::remove(&writer, &plan, Disposal::InTrash, progress));
        assert!(count(&sandbox, "messages") < LONG);
        assert_eq!(count(&sandbox, "messages WHERE session_id = 'long' AND active"), 50);
        assert_eq!(sandbox.json(&["trash"])[0]["unfinished"], true);
        sandbox.json(next);
        assert!(cells(&sandbox, long) == before, "{next:?}");
        assert_eq!(has(&sandbox, "first"), next == ["undo"]);
        assert_sound(&sandbox);
    }
}

#[test]
fn a_killed_prune_can_be_run_again() {
    let sandbox = with_a_long_conversation();
    sandbox.sql(
        "DELETE FROM messages WHERE session_id = 'last'; UPDATE messages SET active = 1 WHERE id > 5000",
    );
    let (before, (writer, plan)) = (dump(&sandbox), writer_and_plan(&sandbox));
    abandon(|progress| cleanup::remove(&writer, &plan, Disposal::InTrash, progress));
    assert_eq!(sandbox.json(&["prune", "-y"])["messages"], LONG);
    assert_eq!(count(&sandbox, "sessions"), 0);
    sandbox.json(&["undo"]);
    sandbox.json(&["undo"]);
    assert!(dump(&sandbox) == before);
}

#[test]
fn an_abandoned_undo_is_finished_by_the_next() {
    let sandbox = with_a_long_conversation();
    let (before, (writer, _)) = (dump(&sandbox), writer_and_plan(&sandbox));
    assert_eq!(sandbox.json(&["prune", "-y"])["messages"], LONG + 2);
    abandon(|progress| cleanup::undo(&writer, None, progress));
    sandbox.json(&["undo"]);
    assert!(dump(&sandbox) == before);
    assert_sound(&sandbox);
}

#[test]
fn a_cancelled_prune_leaves_no_half() {
    let sandbox = with_a_long_conversation();
    let (writer, plan) = writer_and_plan(&sandbox);
    let mut cancel = |progress| {
        if is_midway(progress) {
            writer.reader().wait_policy().cancel.cancel();
        }
    };
    let removal = cleanup::remove(&writer, &plan, Disposal::InTrash, &mut cancel).unwrap();
    assert_eq!((removal.conversations, removal.stopped.unwrap().kind()), (1, ErrorKind::Interrupted));
    // On a machine too slow to put it back in the time allowed, the warning says so.
    assert_eq!(count(&sandbox, "messages") == LONG + 1, removal.warnings.is_empty());
}

#[test]
fn a_conversation_that_wakes_up_halfway_is_put_back() {
    let sandbox = with_a_long_conversation();
    let (mut hermes, (writer, plan)) = (Some(HeldStore::open(&sandbox.store())), writer_and_plan(&sandbox));
    let mut speak = |progress| {
        if let Some(mut hermes) = hermes.take_if(|_| is_midway(progress)) {
            hermes.sql("INSERT INTO messages (session_id, role, content, timestamp) VALUES ('long', 'user', 'hi', 1)");
        }
    };
    let removal = cleanup::remove(&writer, &plan, Disposal::InTrash, &mut speak).unwrap();
    assert_eq!((removal.conversations, &removal.spared[0].why), (2, &SkipReason::Changed));
    assert_eq!(count(&sandbox, "messages"), LONG + 1);
    assert_eq!(sandbox.json(&["trash"])[0]["messages"], 2);
    assert_sound(&sandbox);
}

#[test]
fn a_kill_on_either_side_of_the_commit_loses_and_doubles_nothing() {
    let sandbox = Sandbox::latest();
    sandbox.sql("PRAGMA journal_mode = DELETE");
    let before = dump(&sandbox);
    // In this mode a reader keeps the store's commit waiting, while the trash's goes through.
    let mut reader = HeldStore::open(&sandbox.store());
    reader.sql("BEGIN; SELECT count(*) FROM sessions");
    let mut delete = sandbox.command(&["delete", "-y", "--wait", "600", TOOLS]).spawn().unwrap();
    let rows_file =
        || Some(sandbox.home.join(".petasos/trash").join(sandbox.ids(&["trash"]).pop()?).join("rows.db"));
    wait_until("the rows are in the trash", || {
        let bytes = rows_file().and_then(|path| fs::read(path).ok()).unwrap_or_default();
        bytes.windows(13).any(|window| window == b"rows_messages")
    });
    delete.kill().and_then(|()| delete.wait()).unwrap();
    reader.close();
    sandbox.json(&["undo"]);
    assert_eq!((dump(&sandbox), sandbox.json(&["trash"])), (before.clone(), json!([])));

    sandbox.json(&["delete", "-y", TOOLS]);
    rusqlite::Connection::open(rows_file().unwrap())
        .unwrap()
        .execute_batch("UPDATE units SET state = 'copied'")
        .unwrap();
    sandbox.json(&["undo"]);
    assert_eq!(dump(&sandbox), before);
}

/// Runs the command, and kills it after `milliseconds`, wherever it is by then.
fn run_for(sandbox: &Sandbox, arguments: &[&str], milliseconds: u64) {
    let mut child = sandbox.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    std::thread::sleep(std::time::Duration::from_millis(milliseconds));
    child.kill().and_then(|()| child.wait()).unwrap();
}

#[test]
fn kills_at_any_moment_lose_nothing() {
    let (sandbox, mut random) = (with_a_long_conversation(), fastrand::Rng::with_seed(7));
    let (before, input) = (dump(&sandbox), sandbox.path("all.jsonl"));
    for _ in 0..5 {
        run_for(&sandbox, &["prune", "-y"], random.u64(20..700));
        run_for(&sandbox, &["undo"], random.u64(20..400));
    }
    while !sandbox.ids(&["trash"]).is_empty() {
        sandbox.json(&["undo"]);
    }
    assert!(dump(&sandbox) == before);
    assert_sound(&sandbox);

    let (fresh, input) = (Sandbox::empty(), input.to_str().unwrap());
    sandbox.json(&["export", input, "--include-inactive"]);
    for _ in 0..4 {
        run_for(&fresh, &["import", input], random.u64(100..1_200));
        let long = count(&fresh, "messages WHERE session_id = 'long'");
        assert_eq!(long, if has(&fresh, "long") { LONG } else { 0 });
    }
    fresh.json(&["import", input]);
    assert!(
        conversations(&fresh, &["--include-inactive"]) == conversations(&sandbox, &["--include-inactive"])
    );
}

#[test]
fn work_under_way_outlasts_the_usual_wait() {
    let sandbox = with_a_long_conversation();
    let (mut hermes, (writer, plan)) = (Some(HeldStore::open(&sandbox.store())), writer_and_plan(&sandbox));
    let removal = std::thread::scope(|scope| {
        let mut merge_indexes = |progress| {
            if let Some(mut hermes) = hermes.take_if(|_| is_midway(progress)) {
                hermes.sql("BEGIN IMMEDIATE");
                scope.spawn(move || {
                    std::thread::sleep(WaitPolicy::DEFAULT_WAIT + std::time::Duration::from_secs(1));
                    hermes.close();
                });
            }
        };
        cleanup::remove(&writer, &plan, Disposal::InTrash, &mut merge_indexes).unwrap()
    });
    assert_eq!((removal.conversations, removal.stopped), (3, None));
}
