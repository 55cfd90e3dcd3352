//! What a crash of Hermes or of petasos leaves, and what a signal or a closed terminal does.

use std::fs;
use std::io::Read;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use serde_json::json;

use super::{DOCKER, assert_has};
use crate::support::{HeldStore, Sandbox, wait_until};

#[test]
fn an_interrupted_write_is_undone_for_a_reader_with_locks_and_without() {
    for mode in ["none", "nolocks"] {
        let mut sandbox = Sandbox::latest();
        sandbox.sql("PRAGMA journal_mode = DELETE");
        let whole = sandbox.run(&["export", "-"]).succeeds().stdout;
        HeldStore::open(&sandbox.store()).sql("PRAGMA cache_size = 1; BEGIN; DELETE FROM messages WHERE role = 'tool'; UPDATE sessions SET system_prompt = zeroblob(99999)");
        sandbox.break_wal(mode);
        let read = sandbox.untouched(|| sandbox.run(&["export", "-"]).succeeds());
        assert!(read.stdout == whole && read.stderr.contains("was interrupted"), "{mode}: {}", read.stderr);
    }
}

#[test]
fn small_actions_do_not_let_the_wal_of_a_crashed_hermes_grow() {
    let sandbox = Sandbox::latest();
    HeldStore::open(&sandbox.store())
        .sql("PRAGMA wal_autocheckpoint = 0; INSERT INTO state_meta VALUES ('bulk', zeroblob(6000000))");
    sandbox.json(&["title", DOCKER, "x"]);
    assert!(fs::metadata(sandbox.home.join("state.db-wal")).unwrap().len() < 100_000);
    assert_eq!(sandbox.value::<i64>("SELECT length(value) FROM state_meta WHERE key = 'bulk'"), 6_000_000);
}

#[test]
fn the_copies_that_a_killed_command_leaves_go_with_the_next() {
    let sandbox = Sandbox::latest();
    let left = |folder: &str| fs::read_dir(sandbox.path(folder)).unwrap().count();
    for (command, folder) in [(&["doctor"][..], "tmp"), (&["backup", "."], "work")] {
        assert_eq!(sandbox.run_until_killed(1, command).code, None);
        assert_eq!(left(folder), 1, "{command:?}");
        sandbox.json(command);
        assert_eq!(left(folder), usize::from(folder == "work"), "{command:?}");
    }
}

#[test]
fn stray_rows_of_a_session_that_is_gone_are_found_and_removed() {
    let sandbox = Sandbox::latest();
    sandbox.sql(
        "PRAGMA foreign_keys = OFF; INSERT INTO session_model_usage (session_id, model) VALUES ('gone', 'm')",
    );
    assert_has(&sandbox.run(&["doctor"]).succeeds().stdout, "foreign key");
    assert_eq!(sandbox.json(&["repair"])["steps"], json!(["drop_stray_rows"]));
    assert_eq!(sandbox.value::<i64>("SELECT count(*) FROM pragma_foreign_key_check"), 0);
}

#[test]
fn ctrl_z_stops_an_import_only_outside_its_transaction() {
    use std::os::unix::process::CommandExt;
    let sandbox = Sandbox::empty();
    // It makes the transaction last for several seconds.
    sandbox.sql(
        "CREATE TABLE n (i); WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c LIMIT 450) INSERT INTO n SELECT i FROM c;
         CREATE TRIGGER slow AFTER INSERT ON sessions BEGIN SELECT max(a.i + b.i + c.i) FROM n a, n b, n c; END",
    );
    fs::write(
        sandbox.path("work/one.jsonl"),
        json!({"id": "a", "started_at": 1, "messages": []}).to_string(),
    )
    .unwrap();
    let mut import =
        sandbox.command(&["import", "one.jsonl"]).process_group(0).stdout(Stdio::null()).spawn().unwrap();
    let holds_write_lock = || {
        let own = format!("WRITE {} ", import.id());
        fs::read_to_string("/proc/locks")
            .unwrap()
            .lines()
            .any(|lock| lock.contains(&own) && lock.ends_with(" 120 120"))
    };
    wait_until("it writes", holds_write_lock);
    let pid = Pid::from_raw(import.id() as i32);
    kill(pid, Signal::SIGTSTP).unwrap();
    let state = || fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    wait_until("it stops or ends", || state().contains(") T ") || state().contains(") Z "));
    assert!(!holds_write_lock());
    kill(pid, Signal::SIGCONT).unwrap();
    assert!(import.wait().unwrap().success());
}

#[test]
fn closing_the_terminal_while_the_cursor_is_hidden_is_no_panic() {
    use std::io::Write;
    let sandbox = Sandbox::latest();
    let pair = native_pty_system().openpty(PtySize::default()).unwrap();
    let mut command = CommandBuilder::new(sandbox.command(&[]).get_program());
    command.env_clear();
    sandbox.variables().iter().for_each(|(name, value)| command.env(name, value));
    let mut child = pair.slave.spawn_command(command).unwrap();
    let (mut screen, mut keys) =
        (pair.master.try_clone_reader().unwrap(), pair.master.take_writer().unwrap());
    let mut wait_for = |text: &str| {
        let mut seen = Vec::new();
        while !seen.ends_with(text.as_bytes()) {
            seen.push(0);
            screen.read_exact(seen.last_chunk_mut::<1>().unwrap()).unwrap();
        }
    };
    wait_for("Billing");
    keys.write_all(b"\t").unwrap();
    wait_for("\x1b[?25l");
    drop((screen, keys, pair));
    assert_ne!(child.wait().unwrap().exit_code(), 101);
    assert!(!sandbox.log().contains("panicked"));
}
