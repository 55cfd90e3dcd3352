//! A real Hermes runs cron jobs, edits a file, fails, and is killed in a slow tool.

use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use super::field;
use crate::support::{RealHermes, Sandbox};

#[test]
#[ignore = "needs a real Hermes"]
fn good_and_failing_cron_runs_are_told_apart() {
    let mut sandbox = Sandbox::new();
    let hermes = RealHermes::install(&mut sandbox);
    let _model = hermes.serve_model(&sandbox);
    std::fs::create_dir(sandbox.home.join("scripts")).unwrap();
    std::fs::write(sandbox.home.join("scripts/sync.sh"), "exit 3").unwrap();
    for job in [
        &["Report [[fail 401]]", "--name", "Bad"][..],
        &["Report [[say All is well.]]", "--name", "Good"],
        &["--no-agent", "--script", "sync.sh", "--name", "Sync"],
    ] {
        hermes.run(&sandbox, &[&["cron", "create", "every 1h"], job].concat()).succeeds();
    }
    for id in sandbox.ids(&["jobs"]) {
        hermes.run(&sandbox, &["cron", "run", &id]);
    }
    if hermes.minor() < 18 {
        // `cron run` has only made them due.
        hermes.run(&sandbox, &["cron", "tick"]);
    }
    let jobs = sandbox.json(&["jobs"]);
    let runs_without_a_session = u8::from(hermes.minor() >= 19);
    assert_eq!(
        [field(&jobs, "last_outcome"), field(&jobs, "runs")],
        [json!(["failed", "ok", "failed"]), json!([1, 1, runs_without_a_session])]
    );
    let activity = sandbox.json(&["activity"]);
    assert!(activity["failed"][0]["error"].as_str().unwrap().starts_with("HTTP 401"), "{activity}");
    assert_eq!(
        [field(&activity["finished"], "answer"), field(&activity["finished"], "preview")],
        [json!(["All is well."]), json!(["Report [[say All is well.]]"])]
    );
    assert_eq!(field(&activity["jobs"], "error"), json!(["Script exited with code 3"]));
}

#[test]
#[ignore = "needs a real Hermes"]
fn an_edit_a_failed_turn_and_a_slow_tool_are_seen() {
    let mut sandbox = Sandbox::new();
    let hermes = RealHermes::install(&mut sandbox);
    let _model = hermes.serve_model(&sandbox);
    std::fs::write(sandbox.path("work/a.txt"), "one\ntwo\n").unwrap();
    hermes
        .run(
            &sandbox,
            &[
                "chat",
                "-Q",
                "-q",
                r#"[[tool patch {"path":"a.txt","old_string":"two","new_string":"2\n3"}]]"#,
            ],
        )
        .succeeds();
    assert!(sandbox.run(&["show"]).stdout.contains("+2 −1"));
    hermes.run(&sandbox, &["chat", "-Q", "-q", "[[fail 401]]"]);
    let activity = sandbox.json(&["activity"]);
    let edited = if hermes.minor() < 16 { "a.txt".into() } else { sandbox.path("work/a.txt") };
    assert_eq!(activity["finished"][0]["files"], json!([edited]));
    assert!(activity["failed"][0]["error"].as_str().unwrap().starts_with("HTTP 401"), "{activity}");

    let earlier = sandbox.ids(&["list"]);
    let mut chat = sandbox
        .program(hermes.bin.join("hermes"))
        .args(["chat", "-Q", "-q", "[[run sleep 20]]"])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    // Until a turn ends, an older Hermes stores only its prompt, or nothing.
    let (step, failures) = match hermes.minor() {
        ..17 => (json!(null), 1),
        17 => (json!("waiting for the model"), 2),
        _ => (json!("terminal: sleep 20"), 2),
    };
    let live = (0..600).find_map(|_| {
        std::thread::sleep(Duration::from_millis(200));
        let rows = sandbox.json(&["list", "--running"]);
        rows.as_array()
            .unwrap()
            .iter()
            .filter(|row| !earlier.iter().any(|id| row["id"] == *id))
            .map(|row| row["live"].clone())
            .find(|live| live["step"] == step)
    });
    chat.kill().and_then(|()| chat.wait()).unwrap();
    let live = live.expect("the slow tool was never seen");
    assert_eq!([&live["pid"], &live["guessed"]], [&json!(chat.id()), &json!(hermes.minor() < 22)]);
    let activity = sandbox.json(&["activity"]);
    assert_eq!((&activity["running"], activity["failed"].as_array().unwrap().len()), (&json!([]), failures));
}
