//! The main cases again, on a real Hermes with the stand-in model.

mod approvals;
mod gateway;
mod promises;
mod requests;
mod since_0_20;
mod since_0_21;

use super::*;
use crate::support::{RealHermes, wait_until};

/// A process that is killed when this is dropped.
struct Stops(Child);

impl Drop for Stops {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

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

/// Runs `work` with one more line in `config.yaml`.
fn with_settings(sandbox: &Sandbox, line: &str, work: impl FnOnce()) {
    let before = fs::read_to_string(sandbox.home.join("config.yaml")).unwrap();
    sandbox.configure(&format!("{before}{line}\n"));
    work();
    sandbox.configure(&before);
}

/// See [`RealHermes::finished`].
const CRASHED: &str = "crashed after its turn";

#[track_caller]
fn assert_no_warning(reply: &Value) {
    assert!(
        reply["warnings"].as_array().unwrap().iter().all(|it| it.to_string().contains(CRASHED)),
        "{reply}"
    );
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
    assert_eq!(long.stdout, "turn=3 codeword=PLUM model=stand-in bytes=200000\n");
    assert!(long.stderr.lines().all(|line| line.contains(CRASHED)), "{long:?}");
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
    assert!(
        RealHermes::finished(sandbox.run(&launch))
            .succeeds()
            .stdout
            .contains("turn=2 codeword=FIG model=two")
    );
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
fn the_limit_of_steps_is_a_warning() {
    let (sandbox, _hermes, _model) = real();
    let limited =
        says(&sandbox, &with(turn("hermes", "job", "[[run true]]"), &["--", "--max-turns", "1"]), "turn=");
    assert_eq!(limited["warnings"][0]["message"], "Hermes reached its limit of steps");
}

#[test]
#[ignore = "needs a real Hermes"]
fn a_cut_stream_fails_and_a_signal_ends_the_running_command() {
    let (sandbox, hermes, _model) = real();
    petasos::store::create(&sandbox.library_home(), &Default::default()).unwrap();
    sandbox.seed().chat("job", 1e9, &format!("cwd = '{}'", sandbox.path("user").display()));
    let elsewhere = with(turn("hermes", "job", "[[run pwd]]"), &["--no-restore-cwd"]);
    assert!(says(&sandbox, &elsewhere, "tool said")["reply"].as_str().unwrap().contains("/work"));
    assert_eq!(roles(&sandbox, "job"), "uuata");
    let cut = sandbox.error(&turn("hermes", "cut", "[[cut]]"), 1, "turn_failed");
    let causes =
        if hermes.minor() < 20 { &["cut off"][..] } else { &["cut off", "closed connection", "no reply"] };
    assert!(causes.iter().any(|cause| cut.contains(cause)), "{cut}");
    assert_eq!(roles(&sandbox, "cut"), "");

    let pid_file = sandbox.path("user/pid");
    let petasos = spawn(&sandbox, &turn("hermes", "job", "[[run echo $$ > pid; sleep 170]]"));
    wait_until("the command runs", || fs::read_to_string(&pid_file).is_ok_and(|pid| pid.ends_with('\n')));
    signal(petasos.id(), Signal::SIGTERM);
    finish(petasos).exits(143);
    assert!(!is_running(fs::read_to_string(&pid_file).unwrap().trim().parse().unwrap()));
    assert_no_warning(&says(&sandbox, &turn("hermes", "job", "after"), "turn="));
    assert!(roles(&sandbox, "job").ends_with("ua"));
}

#[test]
#[ignore = "needs a real Hermes"]
fn before_0_20_only_the_direct_engine_runs_where_wal_fails() {
    let (mut sandbox, _hermes, _model) = real();
    sandbox.break_wal("protocol");
    assert!(sandbox.error(&turn("hermes", "job", "hi"), 1, "wal_unsupported").contains("--engine direct"));
    assert!(!sandbox.path("model.log").exists());
    says(&sandbox, &turn("direct", "job", "codeword is ELM"), "turn=1");
    says(&sandbox, &turn("direct", "job", "so"), "turn=2 codeword=ELM");
}
