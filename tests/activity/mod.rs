//! What is running, what failed, what was changed and what it cost.

mod conformance;
mod cost;
mod cron;
mod tool_uses;

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{HeldStore, Sandbox, Terminal, now};

fn field(rows: &Value, name: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

fn call(name: &str, arguments: Value) -> String {
    let calls = json!([{"id": "c", "type": "function", "function": {"name": name, "arguments": arguments.to_string()}}]);
    format!("tool_calls = '{}'", calls.to_string().replace('\'', "''"))
}

/// The fixture has a lease of its own.
fn idle_current_store() -> Sandbox {
    let sandbox = Sandbox::release_kept("0.22.2");
    sandbox.sql("DELETE FROM session_turn_leases; DELETE FROM compression_locks");
    sandbox
}

/// A turn that is in a slow command, held by a process that the test can kill.
fn slow_turn(sandbox: &Sandbox) -> std::process::Child {
    let (hermes, at) = (sandbox.program("sleep").arg("60").spawn().unwrap(), now());
    let seed = sandbox.seed();
    seed.chat("slow", at - 30.0, "title = 'Slow'")
        .message("slow", "assistant", "", at - 20.0)
        .with(&call("terminal", json!({"command": "make all"})));
    let lease = ("slow", format!("pid={}:platform=api_server", hermes.id()), at, at + 300.0);
    seed.db.execute("INSERT INTO session_turn_leases VALUES (?, ?, ?, ?)", lease).unwrap();
    hermes
}

#[test]
fn a_turn_is_running_until_its_process_dies_and_then_it_has_failed() {
    let sandbox = idle_current_store();
    let mut hermes = slow_turn(&sandbox);
    sandbox.seed().chat("done", now() - 9.0, "").message(
        "done",
        "assistant",
        "\nAll good.\nMore.",
        now() - 8.0,
    );
    let activity = sandbox.untouched(|| sandbox.json(&["activity"]));
    let live = &activity["running"][0]["live"];
    assert_eq!(
        [&live["surface"], &live["step"], &live["pid"], &live["guessed"]],
        [&json!("api_server"), &json!("terminal: make all"), &json!(hermes.id()), &json!(false)]
    );
    assert_eq!(
        (field(&activity["finished"], "answer"), &activity["failed"]),
        (json!(["All good."]), &json!([]))
    );
    assert_eq!([sandbox.ids(&["list", "--running"]), sandbox.ids(&["search", "is:running"])], [["slow"]; 2]);

    let mut browser = Terminal::petasos(&sandbox, &[], (100, 20));
    browser.send("slow").sees("● Slow").sees_no("All good");
    let follower = sandbox
        .command(&["show", "slow", "--follow", "--json"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    sandbox.seed().message("slow", "tool", "built", now());
    browser.sees("1 line");
    hermes.kill().and_then(|()| hermes.wait()).unwrap();
    browser.sees("✗ Slow");
    let followed = String::from_utf8(follower.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(
        followed
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap()["kind"].clone())
            .collect::<Value>(),
        json!(["prompt", "reply", "tool"])
    );
    assert_eq!(
        field(&sandbox.json(&["activity"])["failed"], "error"),
        json!(["the turn ended with no answer"])
    );
    assert_eq!(sandbox.ids(&["search", "is:failed since:1d"]), ["slow"]);
}

#[test]
fn an_open_chat_is_idle() {
    let sandbox = idle_current_store();
    sandbox.seed().chat("open", 1e9, "").message("open", "assistant", "Hello", 1e9);
    std::fs::create_dir(sandbox.home.join("runtime")).unwrap();
    let list = json!({"entries": [{"session_id": "open", "pid": std::process::id(), "surface": "tui"}]});
    std::fs::write(sandbox.home.join("runtime/active_sessions.json"), list.to_string()).unwrap();
    let row = &sandbox.json(&["activity"])["running"][0];
    assert_eq!(
        [&row["live"]["working"], &row["live"]["surface"], &row["outcome"]],
        [&json!(false), &json!("tui"), &json!("ok")]
    );
}

#[test]
fn an_older_hermes_leaves_a_guess_that_ends_with_its_process() {
    let sandbox = Sandbox::latest();
    sandbox.seed().chat("recent", now() - 5.0, "");
    let held = HeldStore::open(&sandbox.store());
    let row = &sandbox.json(&["list", "--running"])[0];
    assert_eq!([&row["live"]["guessed"], &row["outcome"]], [&json!(true), &Value::Null]);
    drop(held);
    assert_eq!(sandbox.json(&["list", "--running"]), json!([]));
    assert_eq!(sandbox.ids(&["list", "--failed", "--since", "1h"]), ["recent"]);
}

#[test]
fn a_first_turn_is_guessed_where_hermes_leases_only_later_ones() {
    for (release, is_open_chat) in [("0.20.6", false), ("0.21.3", true)] {
        let (sandbox, at) = (Sandbox::release_kept(release), now() - 9.0);
        sandbox.sql("DELETE FROM session_turn_leases; DELETE FROM compression_locks");
        sandbox.seed().chat("first", at, "");
        sandbox.seed().chat("done", at, "").message("done", "assistant", "Hello", at + 1.0);
        sandbox.seed().chat("later", at, "").message("later", "assistant", "Hello", at + 1.0).message(
            "later",
            "user",
            "More",
            at + 2.0,
        );
        if is_open_chat {
            std::fs::create_dir(sandbox.home.join("runtime")).unwrap();
            let list = json!({"entries": [{"session_id": "first", "pid": std::process::id()}]});
            std::fs::write(sandbox.home.join("runtime/active_sessions.json"), list.to_string()).unwrap();
        }
        let _held = HeldStore::open(&sandbox.store());
        let activity = sandbox.json(&["activity"]);
        let ids = ["running", "failed", "finished"].map(|part| field(&activity[part], "id"));
        assert_eq!(ids, [json!(["first"]), json!(["later"]), json!(["done"])], "{release}");
        let live = &activity["running"][0]["live"];
        assert_eq!([&live["working"], &live["guessed"]], [&json!(true); 2], "{release}");
    }
}
