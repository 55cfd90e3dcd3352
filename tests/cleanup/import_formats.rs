//! Importing the files that are no exports.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Sandbox, fixture};

fn column(sandbox: &Sandbox, id: &str, name: &str) -> Value {
    sandbox.json(&["show", id])["messages"].as_array().unwrap().iter().map(|it| it[name].clone()).collect()
}

#[test]
fn a_sessions_folder_comes_back_with_the_longer_copy_of_each_conversation() {
    let (mut sandbox, call) =
        (Sandbox::new(), json!([{"id": "c", "function": {"name": "terminal", "arguments": "{}"}}]));
    sandbox.set("TZ", "JST-9");
    let (folder, at) = (sandbox.path("work/sessions"), "1971-01-01T09:00:00.000000");
    fs::create_dir_all(folder.join("saved")).unwrap();
    let log = |id| json!({"session_id": id, "platform": "cli", "session_start": at, "messages": [{"role": "user", "content": "Hi"}]});
    let lines = [
        json!({"role": "session_meta", "tools": [], "platform": "telegram", "timestamp": at}),
        json!({"role": "assistant", "content": null, "tool_calls": call, "timestamp": at}),
        json!({"role": "tool", "content": "ok", "tool_call_id": "c", "timestamp": at}),
    ];
    for (name, text) in [
        ("session_both.json", format!("{:#}", log("both"))),
        ("both.jsonl", lines.map(|line| format!("{line}\r\n")).concat() + "{\"role\": \"us"),
        ("saved/one.json", format!("\u{feff}{:#}", log("saved"))),
        (
            "wrapped.json",
            json!({"sessions": [{"id": "wrapped", "started_at": 9, "messages": []}]}).to_string(),
        ),
        ("sessions.json", "{}".into()),
        ("request_dump_both_1.json", "{}".into()),
    ] {
        fs::write(folder.join(name), text).unwrap();
    }
    let first = sandbox.run(&["import", "sessions", "--json"]).exits(1);
    assert!(
        first.json()["imported"] == 3
            && first.json()["refused_count"] == 1
            && first.stderr.contains("both.jsonl, line 4"),
        "{first:?}"
    );
    assert_eq!(column(&sandbox, "both", "tool_name"), json!([null, "terminal"]));
    assert_eq!(column(&sandbox, "saved", "timestamp"), json!([365.0 * 86_400.0]));
    assert_eq!(sandbox.run(&["import", "sessions", "--json"]).json()["imported"], 0);
}

#[test]
fn a_trace_comes_back_with_its_tool_calls() {
    let (sandbox, other) = (Sandbox::latest(), Sandbox::new());
    let id = sandbox.json(&["show", "Fix Docker build"])["session"]["id"].as_str().unwrap().to_owned();
    let trace = sandbox
        .run(&["export", "-", "--format", "trace", "--no-redact", "--session-id", &id])
        .succeeds()
        .stdout;
    other.run_with_input(&["import", "-"], trace.as_bytes()).succeeds();
    for name in ["role", "tool_name", "tool_call_id"] {
        assert_eq!(column(&other, &id, name), column(&sandbox, &id, name), "{name}");
    }
    let commands = |sandbox: &Sandbox| sandbox.json(&["commands", "--session", &id])[0]["command"].take();
    assert!(commands(&other).is_string() && commands(&other) == commands(&sandbox));
}

const CLAUDE: &str = "user/.claude/projects/-home-user-kilns/talk.jsonl";
const CODEX: &str = "user/.codex/sessions/2026/rollout-talk.jsonl";

impl Sandbox {
    /// What the real programs wrote in `tests/tools/agent_samples.py`.
    pub fn install_agent_histories(&self) {
        for (name, place) in [("claude", CLAUDE), ("codex", CODEX)] {
            fs::create_dir_all(self.path(place).parent().unwrap()).unwrap();
            fs::copy(fixture(&format!("agents/{name}.jsonl")), self.path(place)).unwrap();
        }
    }
}

#[test]
fn other_agents_histories_are_found_come_whole_and_come_once() {
    for (agent, source, tool) in [("claude", "claude-code", "Bash"), ("codex", "codex-cli", "exec_command")] {
        let sandbox = Sandbox::new();
        assert!(sandbox.error(&["import", "--from", agent], 1, "not_found").contains("has no history in"));
        sandbox.install_agent_histories();
        fs::write(sandbox.path(CLAUDE).with_file_name("index.json"), "[1]").unwrap();
        assert_eq!(sandbox.json(&["import", "--from", agent])["imported"], 1);
        let row = sandbox.json(&["list"])[0].take();
        assert_eq!(
            (&row["source"], &row["cwd"], &row["tokens"], &row["outcome"]),
            (&json!(source), &json!("/home/user/kilns"), &json!(321), &json!("ok"))
        );
        assert_eq!(sandbox.value::<i64>("SELECT cache_read_tokens FROM sessions"), 120);

        let id = row["id"].as_str().unwrap();
        assert_eq!(
            column(&sandbox, id, "role"),
            json!(["user", "assistant", "tool", "assistant", "user", "assistant"])
        );
        let messages = sandbox.json(&["show", id])["messages"].take();
        assert_eq!(
            (&messages[0]["text"], &messages[1]["text"]),
            (&json!("Count the kilns. The codeword is GLAZE."), &json!("I will look."))
        );
        assert_eq!(
            (&messages[1]["reasoning"], &messages[2]["tool_name"]),
            (&json!("A command can tell."), &json!(tool))
        );
        assert!(
            messages[2]["text"].as_str().unwrap().contains("three kilns")
                && messages[0]["timestamp"].as_f64() < messages[5]["timestamp"].as_f64()
        );
        assert_eq!(sandbox.json(&["commands"])[0]["command"], "echo three kilns");
        assert_eq!(sandbox.json(&["import", "--from", agent])["skipped"], 1);
        let other = sandbox.path(if agent == "claude" { CODEX } else { CLAUDE });
        sandbox.error(&["import", "--from", agent, other.to_str().unwrap()], 2, "usage");
        sandbox.json(&["doctor", "--deep"]);
    }
}

#[test]
fn an_update_adds_new_turns_and_leaves_a_conversation_that_has_diverged() {
    for (agent, place) in [("claude", CLAUDE), ("codex", CODEX)] {
        let (sandbox, update) = (Sandbox::new(), ["import", "--from", agent, "--update"]);
        sandbox.install_agent_histories();
        let whole = fs::read_to_string(sandbox.path(place)).unwrap();
        fs::write(
            sandbox.path(place),
            whole.split_inclusive('\n').take_while(|line| !line.contains("Now thank me")).collect::<String>(),
        )
        .unwrap();
        assert_eq!(sandbox.json(&update)["messages"], 4);
        let id = &sandbox.ids(&["list"])[0];
        sandbox.json(&["title", id, "Mine"]);

        fs::write(sandbox.path(place), &whole).unwrap();
        assert!(sandbox.json(&update[..3])["warnings"].to_string().contains("--update"));
        assert_eq!(sandbox.untouched(|| sandbox.json(&[&update[..], &["--dry-run"]].concat()))["updated"], 1);
        let (done, row) = (sandbox.json(&update), sandbox.json(&["list"])[0].take());
        assert_eq!(
            [&done["updated"], &done["messages"], &row["message_count"], &row["tokens"]],
            [1, 2, 6, 321]
        );
        assert_eq!((&row["title"], &sandbox.json(&update)["updated"]), (&json!("Mine"), &json!(0)));

        fs::write(sandbox.path(place), whole.replace("Now thank me", "Something else")).unwrap();
        assert!(sandbox.error(&update, 1, "conflict").contains("differ from message 5 on"));
        assert_eq!(column(&sandbox, id, "text")[4], "Now thank me.");
    }
}

#[test]
fn claude_codes_rewinds_commands_and_overlapping_calls_give_a_history_that_a_model_takes() {
    let line = |kind, parent, content| json!({"type": kind, "sessionId": "s", "parentUuid": parent, "timestamp": 1000, "message": {"content": content}});
    let call =
        |id| line("assistant", "", json!([{"type": "tool_use", "id": id, "name": "Read", "input": {}}]));
    let result = |id| line("user", "", json!([{"type": "tool_result", "tool_use_id": id, "content": id}]));
    let lines = [
        line("user", "0", json!("<command-name>/model</command-name>")),
        line("user", "1", json!("<local-command-stdout>Set</local-command-stdout>")),
        line("user", "2", json!("A slip")),
        line("assistant", "", json!("Taken back")),
        line("user", "2", json!("Read")),
        call("a"),
        call("b"),
        result("a"),
        call("c"),
        result("b"),
        result("c"),
        line(
            "user",
            "3",
            json!(
                "<command-message>x</command-message><command-name>/review</command-name><command-args>it</command-args>"
            ),
        ),
        line("assistant", "", json!("Fine")),
    ];
    let sandbox = Sandbox::new();
    sandbox
        .run_with_input(&["import", "-"], lines.map(|it| format!("{it}\n")).concat().as_bytes())
        .succeeds();
    assert_eq!(
        sandbox.column::<String>("SELECT content FROM messages WHERE active"),
        ["Read", "", "a", "b", "c", "/review it", "Fine"]
    );
    assert_eq!(
        sandbox.column::<String>("SELECT content FROM messages WHERE NOT active"),
        ["A slip", "Taken back"]
    );
}

#[test]
fn doctor_points_at_session_files_that_the_store_lacks() {
    let sandbox = Sandbox::empty();
    sandbox.put_petasos_on_path();
    fs::create_dir(sandbox.home.join("sessions")).unwrap();
    fs::write(
        sandbox.home.join("sessions/lost.jsonl"),
        r#"{"role": "user", "content": "Hi", "timestamp": 5}"#,
    )
    .unwrap();
    let finding = || {
        sandbox.json(&["doctor"])["findings"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["check"] == "session-files")
            .cloned()
    };
    let hint = finding().unwrap()["hint"].take();
    assert!(
        sandbox
            .program("sh")
            .args(["-c", hint.as_str().unwrap().split('`').nth(1).unwrap()])
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!((finding(), sandbox.ids(&["list"])), (None, vec!["lost".to_owned()]));
}

#[test]
fn an_update_ends_the_same_wherever_the_agent_was_when_it_was_first_imported() {
    for (agent, place) in [("claude", CLAUDE), ("codex", CODEX)] {
        let (sandbox, update) = (Sandbox::new(), ["import", "--from", agent, "--update"]);
        sandbox.install_agent_histories();
        let (whole, mut so_far) = (fs::read_to_string(sandbox.path(place)).unwrap(), String::new());
        for line in whole.split_inclusive('\n') {
            so_far += line;
            fs::write(sandbox.path(place), &so_far).unwrap();
            sandbox.run(&update).succeeds();
        }
        let at_once = Sandbox::new();
        at_once.install_agent_histories();
        at_once.json(&update);
        let rows = "SELECT json_array(role, content, tool_calls, active) FROM messages ORDER BY id";
        assert_eq!(sandbox.column::<String>(rows), at_once.column::<String>(rows));
    }
}

#[test]
fn an_update_follows_a_rewind_and_a_question_after_a_reminder_is_kept() {
    let sandbox = Sandbox::new();
    let line = |role: &str, parent: &str, text: &str| {
        json!({"type": role, "sessionId": "talk", "uuid": text, "parentUuid": parent, "version": "2", "timestamp": "2026-06-01T10:00:00Z", "message": {"role": role, "content": text}}).to_string() + "\n"
    };
    let mut history = line("user", "start", "<system-reminder>Be brief.</system-reminder>\nWhy?")
        + &line("assistant", "", "Because.")
        + &line("user", "Because.", "Wrong turn");
    for more in ["", &line("user", "Because.", "Right turn")] {
        history += more;
        fs::write(sandbox.path("work/talk.jsonl"), &history).unwrap();
        sandbox.json(&["import", "talk.jsonl", "--update"]);
    }
    assert_eq!(column(&sandbox, "talk", "text"), json!(["Why?", "Because.", "Right turn"]));
}

#[test]
fn a_folder_may_have_more_exports_than_can_be_open_and_a_file_that_is_none() {
    let sandbox = Sandbox::empty();
    for number in 0..300 {
        let record = json!({"id": format!("s{number}"), "source": "cli", "started_at": 2e9, "messages": [{"role": "user", "content": "hi"}]});
        fs::write(sandbox.path(&format!("work/{number}.json")), record.to_string()).unwrap();
    }
    fs::write(sandbox.path("work/packed.json"), b"\x1f\x8b").unwrap();
    let limited = sandbox
        .program("sh")
        .args(["-c", r#"ulimit -n 200; exec "$0" import . --json"#, env!("CARGO_BIN_EXE_petasos")])
        .output();
    let outcome = crate::support::Outcome::from(limited.unwrap()).exits(1);
    assert!(outcome.json()["imported"] == 300 && outcome.stderr.contains("gzip"), "{outcome:?}");
}
