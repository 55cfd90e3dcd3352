//! The main cases again, on a real Hermes with the stand-in model.

use serde_json::json;

use super::*;
use crate::support::{RealHermes, wait_until};

/// A fresh home, and the model that must outlive the test.
fn real() -> (Sandbox, RealHermes, impl Sized) {
    let mut sandbox = Sandbox::new();
    let hermes = RealHermes::install(&mut sandbox);
    let model = hermes.serve_model(&sandbox);
    (sandbox, hermes, model)
}

#[track_caller]
fn says(sandbox: &Sandbox, arguments: &[&str], start: &str) -> Value {
    let reply = sandbox.json(arguments);
    assert!(reply["reply"].as_str().unwrap().starts_with(start), "{reply}");
    reply
}

fn roles(sandbox: &Sandbox, id: &str) -> String {
    transcript(sandbox, id).iter().map(|row| &row[..1]).collect()
}

#[test]
#[ignore = "needs a real Hermes"]
fn a_codeword_survives_alternating_engines_and_a_failed_turn() {
    let (sandbox, hermes, _model) = real();
    let first = says(
        &sandbox,
        &with(turn("hermes", "job", "the codeword is PLUM"), &["-m", "big"]),
        "turn=1 codeword=PLUM model=big",
    );
    assert!(first["model"] == "big" && first["usage"]["output_tokens"].as_u64() > Some(0), "{first}");
    says(&sandbox, &turn("direct", "job", "two"), "turn=2 codeword=PLUM");
    assert!(
        sandbox
            .error(&turn("hermes", "job", "[[fail 400]]"), 1, "turn_failed")
            .contains("told to answer 400")
    );
    // Past the limit on one argument, and in a folder whose files must not be imported.
    fs::write(sandbox.path("work/runpy.py"), "raise SystemExit(9)").unwrap();
    let long =
        sandbox.run_with_input(&turn("hermes", "job", "-"), "a窑".repeat(50_000).as_bytes()).succeeds();
    assert_eq!((&*long.stdout, &*long.stderr), ("turn=3 codeword=PLUM model=stand-in bytes=200000\n", ""));
    says(&sandbox, &turn("direct", "other", "hi"), "turn=1 codeword=none");
    assert_eq!(roles(&sandbox, "job"), "uauaua");
    hermes.assert_finds_it_sound(&sandbox);
}

#[test]
#[ignore = "needs a real Hermes"]
fn separate_overlays_on_a_fresh_home_share_the_conversation_and_the_memories() {
    let (sandbox, _hermes, _model) = real();
    let config = fs::read(sandbox.home.join("config.yaml")).unwrap();
    let remember =
        r#"codeword is FIG [[tool memory {"action": "add", "target": "memory", "content": "Likes figs"}]]"#;
    says(&sandbox, &with(turn("hermes", "job", remember), &["--set", "model.default=one"]), "tool said");
    let launch = ["launch", "--set", "model.default=two", "--", "chat", "-Q", "--resume=job", "--query=two"];
    assert!(sandbox.run(&launch).succeeds().stdout.contains("turn=2 codeword=FIG model=two"));
    says(
        &sandbox,
        &with(turn("hermes", "job", "so"), &["--set", "model.default=three"]),
        "turn=3 codeword=FIG model=three",
    );
    assert_eq!(roles(&sandbox, "job"), "uatauaua");
    assert!(fs::read_to_string(sandbox.home.join("memories/MEMORY.md")).unwrap().contains("Likes figs"));
    assert!(fs::read(sandbox.home.join("config.yaml")).unwrap() == config);
    assert!(leftovers(&sandbox, "profiles").is_empty() && leftovers(&sandbox, "rescued").is_empty());
}

#[test]
#[ignore = "needs a real Hermes"]
fn a_dangerous_command_runs_only_under_yolo_and_never_again() {
    let (sandbox, _hermes, _model) = real();
    let victim = sandbox.path("work/victim");
    fs::create_dir(&victim).unwrap();
    let prompt = format!("[[run rm -rf {}]]", victim.display());
    let wrapper = sandbox.script("wrapper", "true\nexec hermes \"$@\"");
    // Hermes would wait this long for an answer, and so outlast the timeout.
    let patient = ["--set", "approvals.timeout=900", "--timeout", "300"];
    for more in [["--set", "approvals.mode=off"], ["--hermes", wrapper.to_str().unwrap()]] {
        let denied = sandbox.json(&with(with(turn("hermes", "job", &prompt), &patient), &more));
        assert!(
            victim.exists() && denied["warnings"][0]["cause"].as_str().unwrap().starts_with("rm -rf"),
            "{denied}"
        );
    }
    assert_eq!(sandbox.json(&with(turn("hermes", "job", &prompt), &["--yolo"]))["warnings"], json!([]));
    fs::create_dir(&victim).unwrap();
    says(&sandbox, &turn("direct", "job", "so"), "turn=4");
    let limited = sandbox.json(&with(turn("hermes", "job", "[[run true]]"), &["--", "--max-turns", "1"]));
    assert!(
        victim.exists() && limited["warnings"][0]["message"] == "Hermes reached its limit of steps",
        "{limited}"
    );
}

#[test]
#[ignore = "needs a real Hermes"]
fn a_cut_stream_fails_and_a_signal_ends_the_running_command() {
    let (sandbox, _hermes, _model) = real();
    petasos::store::create(&sandbox.library_home(), &Default::default()).unwrap();
    sandbox.seed().chat("job", 1e9, &format!("cwd = '{}'", sandbox.path("user").display()));
    let elsewhere = with(turn("hermes", "job", "[[run pwd]]"), &["--no-restore-cwd"]);
    assert!(says(&sandbox, &elsewhere, "tool said")["reply"].as_str().unwrap().contains("/work"));
    assert_eq!(roles(&sandbox, "job"), "uuata");
    let cut = sandbox.error(&turn("hermes", "cut", "[[cut]]"), 1, "turn_failed");
    assert!(cut.contains("cut off"), "{cut}");
    assert_eq!(roles(&sandbox, "cut"), "");

    let pid_file = sandbox.path("user/pid");
    let petasos = spawn(&sandbox, &turn("hermes", "job", "[[run echo $$ > pid; sleep 170]]"));
    wait_until("the command runs", || fs::read_to_string(&pid_file).is_ok_and(|pid| pid.ends_with('\n')));
    signal(petasos.id(), Signal::SIGTERM);
    finish(petasos).exits(143);
    assert!(!is_running(fs::read_to_string(&pid_file).unwrap().trim().parse().unwrap()));
    assert_eq!(says(&sandbox, &turn("hermes", "job", "after"), "turn=")["warnings"], json!([]));
    assert!(roles(&sandbox, "job").ends_with("ua"));
}

#[test]
#[ignore = "needs a real Hermes"]
fn where_wal_fails_only_the_direct_engine_runs() {
    let (mut sandbox, _hermes, _model) = real();
    sandbox.break_wal("protocol");
    assert!(sandbox.error(&turn("hermes", "job", "hi"), 1, "wal_unsupported").contains("--engine direct"));
    assert!(!sandbox.path("model.log").exists());
    says(&sandbox, &turn("direct", "job", "codeword is ELM"), "turn=1");
    says(&sandbox, &turn("direct", "job", "so"), "turn=2 codeword=ELM");
}
