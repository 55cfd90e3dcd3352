//! The `hermes` engine, against the fake.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::fake_hermes::{OLD, install_answering, last_start, release, waiting};
use super::*;
use crate::support::{fixture, wait_until};

const FIRST: [&str; 2] = ["user: hi", "assistant: turn=1 codeword=none to=hi"];

fn after_one_turn() -> Rig {
    let rig = Rig::new();
    rig.json(&turn("hermes", "job", "hi"));
    rig
}

#[test]
fn options_last_one_turn_and_our_stdin_is_never_passed_on() {
    let mut rig = Rig::new();
    rig.sandbox.set("HERMES_YOLO_MODE", "1");
    let options = ["-m", "big", "--provider", "p", "-t", "web,file", "--yolo", "--", "--max-turns", "3"];
    rig.run(&with(turn("hermes", "job", "--odd"), &options)).succeeds();
    assert_eq!(
        last_start(&rig)["arguments"],
        json!([
            "-p",
            "default",
            "chat",
            "-Q",
            "--resume=job",
            "--query-file=-",
            "--model=big",
            "--provider=p",
            "--toolsets=web,file",
            "--yolo",
            "--max-turns",
            "3"
        ])
    );
    rig.run_with_input(&turn("hermes", "job", "next"), b"o\n").succeeds();
    let start = last_start(&rig);
    assert_eq!(start["arguments"], json!(["-p", "default", "chat", "-Q", "--resume=job", "--query-file=-"]));
    assert!(start["stdin"] == "next".len() && start["variables"]["HERMES_YOLO_MODE"].is_null());
}

#[test]
fn a_failed_turn_names_its_cause_and_leaves_nothing_behind() {
    let rig = after_one_turn();
    rig.sql("UPDATE sessions SET ended_at = 5, end_reason = 'cli_close'");
    for (prompt, cause) in [
        ("!exit 1 HTTP 500", "HTTP 500"),
        ("!exit 0 (empty)", "empty reply"),
        ("!row assistant: (empty)", "empty reply"),
        ("!exit 0 an answer", "did not save"),
        ("!row assistant length: half", "cut off"),
        (
            "!row assistant length: \n!row user: [System: The previous response was cut off]\n!row assistant: end",
            "cut off",
        ),
        ("!sh kill -9 $PPID", "SIGKILL"),
    ] {
        for id in ["job", "new"] {
            let failed = rig.run(&with(turn("hermes", id, prompt), &["--json"])).exits(1);
            assert!(failed.stdout.is_empty() && failed.error()["kind"] == "turn_failed", "{failed:?}");
            assert!(failed.stderr.contains(cause), "{prompt}: {failed:?}");
        }
        assert_eq!(transcript(&rig, "job"), FIRST, "{prompt}");
        assert_eq!(rig.column::<String>("SELECT id || ' ' || end_reason FROM sessions"), ["job cli_close"]);
    }
}

#[test]
fn a_failed_turn_keeps_the_tools_that_ran_and_what_others_wrote() {
    for (prompt, kept) in [
        ("!row assistant: calling\n!row tool: done\n!row assistant: (empty)", 3),
        ("!row user: typed in another window\n!exit 1", 2),
        ("!row assistant stop: a whole answer\n!exit 1", 2),
    ] {
        let rig = Rig::new();
        rig.error(&turn("hermes", "job", prompt), 1, "turn_failed");
        assert_eq!(transcript(&rig, "job").len(), kept, "{prompt}");
    }
}

#[test]
fn a_reply_in_pieces_is_printed_whole() {
    let prompt = "!row assistant length: one, \n!row user: [System: Your previous response was truncated]\n!row assistant stop: two";
    assert_eq!(Rig::new().run(&turn("hermes", "job", prompt)).succeeds().stdout, "one, two\n");
}

#[test]
fn the_reply_is_found_after_compression_and_an_old_one_is_not_taken_for_it() {
    let rig = after_one_turn();
    let compress = "!sql UPDATE sessions SET ended_at = unixepoch(), end_reason = 'compression' WHERE id = 'job'; \
        INSERT INTO sessions (id, source, parent_session_id, started_at) VALUES ('next', 'cli', 'job', unixepoch() + 1); \
        INSERT INTO messages (session_id, role, content, timestamp) \
          SELECT 'next', role, content, timestamp FROM messages WHERE session_id = 'job'; \
        INSERT INTO messages (session_id, role, content, timestamp) VALUES ('next', 'assistant', 'compressed', 1)\n!exit 0 x";
    let reply = rig.json(&turn("hermes", "job", compress));
    assert_eq!((&reply["session_id"], &reply["reply"]), (&json!("next"), &json!("compressed")));

    let copy_only = "!sql DELETE FROM messages WHERE id = (SELECT max(id) FROM messages); \
        UPDATE messages SET active = 0, compacted = 1 WHERE session_id = 'next'; \
        INSERT INTO messages (session_id, role, content, timestamp) \
          VALUES ('next', 'user', 'hi', 1), ('next', 'assistant', 'an old answer', 1)\n!exit 0 x";
    assert!(rig.error(&turn("hermes", "job", copy_only), 1, "turn_failed").contains("did not save"));
    assert_eq!(rig.value::<i64>("SELECT count(*) FROM messages WHERE session_id = 'next' AND active"), 2);
}

#[test]
fn a_prompt_that_hermes_answered_but_did_not_save_is_put_in_its_place() {
    let rig = Rig::around(Sandbox::empty());
    rig.seed().chat("job", 1.0, "");
    let prompt = "!sql DELETE FROM messages WHERE id = (SELECT max(id) FROM messages); \
                  UPDATE sessions SET message_count = message_count - 1\n!row assistant: to both\n!exit 0 to both";
    assert_eq!(rig.json(&turn("hermes", "job", prompt))["warnings"][0]["kind"], "conflict");
    assert_eq!(rig.json(&turn("hermes", "job", prompt))["warnings"], json!([]));
    let pair = [&format!("user: {prompt}"), "assistant: to both"];
    assert_eq!(transcript(&rig, "job")[1..], [pair, pair].concat());
    rig.error(&turn("hermes", "job", &prompt.replace("0 to both", "0 something else")), 1, "turn_failed");
}

#[test]
fn a_denial_and_the_limit_of_steps_are_warnings() {
    let rig = Rig::new();
    let prompt = r#"!row tool: {"error": "", "status": "pending_approval", "command": "rm -rf build"}
!row tool: {"output": "BLOCKED: only some output", "error": null}
!row user: You've reached the maximum number of tool-calling iterations allowed.
!row assistant: summary"#;
    let outcome = rig.run(&with(turn("hermes", "job", prompt), &["--json"])).succeeds();
    assert!(
        outcome.stderr.contains("denied, and did not run: rm -rf build")
            && outcome.stderr.contains("limit of steps")
    );
    assert_eq!(outcome.json()["warnings"].as_array().unwrap().len(), 2);
    assert_eq!(rig.json(&turn("hermes", "job", "later"))["warnings"], json!([]));
}

#[test]
fn a_long_prompt_goes_through_stdin_and_an_old_hermes_behind_a_wrapper_refuses_it() {
    let (rig, prompt) = (Rig::new(), "窑".repeat(70_000));
    install_answering(&rig, OLD);
    let refused = rig.run_with_input(&turn("hermes", "job", "-"), prompt.as_bytes()).exits(1);
    assert!(refused.stderr.contains("128 KiB") && rig.asked() == 0);
    fake_hermes::install(&rig);
    rig.run_with_input(&turn("hermes", "job", "-"), prompt.as_bytes()).succeeds();
    assert_eq!(transcript(&rig, "job")[0], format!("user: {prompt}"));
}

#[test]
fn hermes_works_in_the_conversations_directory() {
    let rig = after_one_turn();
    let cwd_after = |more: &[&str]| {
        let stderr = rig.run(&with(turn("hermes", "job", "hi"), more)).succeeds().stderr;
        (std::path::PathBuf::from(last_start(&rig)["cwd"].as_str().unwrap()), stderr)
    };
    rig.sql(&format!("UPDATE sessions SET cwd = '{}'", rig.path("user").display()));
    assert_eq!(cwd_after(&[]), (rig.path("user"), String::new()));
    assert_eq!(cwd_after(&["--no-restore-cwd"]).0, rig.path("work"));
    rig.sql("UPDATE sessions SET cwd = '/no/such/folder'");
    assert!(cwd_after(&[]).1.contains("no longer exists"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_signal_ends_hermes_and_all_it_started() {
    for (sent, code) in [(Signal::SIGINT, 130), (Signal::SIGTERM, 143)] {
        let rig = after_one_turn();
        // An orphan in a session of its own, which ignores SIGTERM.
        let prompt = "!sh trap '' TERM; setsid sleep 600 & echo $! > orphan\n!wait";
        let petasos = spawn(&rig, &with(turn("hermes", "job", prompt), &["--set", "a=1"]));
        let hermes = waiting(&rig);
        let orphan = fs::read_to_string(rig.path("work/orphan")).unwrap().trim().parse().unwrap();
        signal(petasos.id(), sent);
        finish(petasos).exits(code);
        assert!(!is_running(hermes) && !is_running(orphan));
        assert_eq!(transcript(&rig, "job"), FIRST);
        assert!(leftovers(&rig, "profiles").is_empty());
    }
}

#[test]
fn a_timeout_ends_hermes() {
    let rig = after_one_turn();
    assert!(
        rig.error(&with(turn("hermes", "job", "!wait"), &["--timeout", "0.5"]), 1, "turn_failed")
            .contains("timed out")
    );
    assert_eq!(transcript(&rig, "job"), FIRST);
}

#[test]
fn the_lock_outlives_a_killed_petasos_as_long_as_its_hermes() {
    let rig = after_one_turn();
    let petasos = spawn(&rig, &turn("hermes", "job", "!wait"));
    waiting(&rig);
    signal(petasos.id(), Signal::SIGKILL);
    finish(petasos);
    rig.error(&with(turn("direct", "job", "early"), &["--wait", "0"]), 75, "busy");
    rig.json(&turn("direct", "other", "meanwhile"));
    let next = spawn(&rig, &turn("direct", "job", "next"));
    release(&rig);
    assert_eq!(finish(next).succeeds().stdout, "turn=3 codeword=none to=next\n");
    assert_eq!(transcript(&rig, "job").len(), 6);
}

#[test]
fn after_both_are_killed_the_next_turn_removes_that_very_prompt_only_while_it_is_last() {
    for (typed_since, engine, rows) in
        [(None, "hermes", 4), (None, "direct", 4), (Some("!wait"), "direct", 6)]
    {
        let rig = after_one_turn();
        let petasos = spawn(&rig, &turn("hermes", "job", "!wait"));
        let hermes = waiting(&rig);
        signal(petasos.id(), Signal::SIGKILL);
        finish(petasos);
        signal(hermes, Signal::SIGKILL);
        wait_until("Hermes is gone", || !is_running(hermes));
        typed_since.inspect(|prompt| _ = rig.seed().message("job", "user", prompt, 9.0));
        rig.json(&turn(engine, "job", "next"));
        assert_eq!(transcript(&rig, "job").len(), rows);
    }
}

#[test]
fn a_note_of_version_1_is_understood_and_a_newer_one_is_refused() {
    let rig = Rig::around(Sandbox::empty());
    rig.seed().session("job", 1.0, "").message("job", "assistant", "hello", 1.0).message(
        "job",
        "user",
        "never answered",
        2.0,
    );
    let lock = rig.home.join(format!(".petasos/locks/{:x}.lock", Sha256::digest("job")));
    fs::create_dir_all(lock.parent().unwrap()).unwrap();
    fs::write(&lock, r#"{"version": 2}"#).unwrap();
    rig.error(&turn("direct", "job", "hi"), 1, "unsupported");
    fs::write(&lock, fs::read(fixture("turn/note-v1.json")).unwrap()).unwrap();
    rig.json(&turn("direct", "job", "hi"));
    assert_eq!(transcript(&rig, "job")[1..], FIRST);
}

#[test]
fn a_missing_hermes_is_an_error_and_never_a_change_of_engine() {
    let rig = Rig::new();
    fs::remove_file(rig.path("bin/hermes")).unwrap();
    assert!(rig.untouched(|| rig.error(&["-z", "hi"], 1, "hermes_missing")).contains("--engine direct"));
    assert_eq!(rig.asked(), 0);
}

#[test]
fn a_crash_after_the_last_line_of_a_turn_is_a_warning() {
    let rig = Rig::new();
    // The stand-in has two threads, and the one that gets no signal must not end it first.
    let crash =
        "!row assistant stop: whole\n!sh printf '\\nsession_id: job\\n' >&2; kill -ABRT $PPID; sleep 60";
    let reply = rig.json(&turn("hermes", "job", crash));
    assert!(reply["reply"] == "whole" && reply["warnings"][0]["kind"] == "turn_failed", "{reply}");
}

#[test]
fn a_wrapper_that_drops_stdin_gets_the_prompt_as_an_argument() {
    let rig = Rig::new();
    install_answering(&rig, r#"*--query-file=-*) echo "Error: --query-file - is empty" >&2; exit 2;;"#);
    rig.json(&turn("hermes", "job", "hi"));
    assert_eq!(transcript(&rig, "job"), FIRST);
}

#[test]
fn a_call_that_was_stopped_gets_a_result_so_that_it_is_not_sent_again() {
    let call = r#"!row assistant tool_calls: calling
!sql UPDATE messages SET tool_calls = '[{"id": "c1", "function": {"name": "terminal", "arguments": "{}"}}]' WHERE content = 'calling'
!wait"#;
    for ending in [Signal::SIGTERM, Signal::SIGKILL] {
        let rig = Rig::new();
        let petasos = spawn(&rig, &turn("hermes", "job", call));
        let hermes = waiting(&rig);
        signal(petasos.id(), ending);
        finish(petasos);
        if ending == Signal::SIGKILL {
            signal(hermes, ending);
        }
        wait_until("Hermes is gone", || !is_running(hermes));
        rig.json(&turn("hermes", "job", "next"));
        assert!(transcript(&rig, "job")[2].starts_with("tool: [The turn was stopped"), "{ending}");
        assert_eq!(rig.column::<String>("SELECT tool_call_id FROM messages WHERE role = 'tool'"), ["c1"]);
    }
}
