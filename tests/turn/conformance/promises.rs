//! One table of the promises of `--oneshot`, on each engine, beside a real gateway.

use serde_json::json;

use super::*;

type Promise = fn(&Sandbox, &str);

const PROMISES: [Promise; 7] = [
    a_first_use_creates_and_the_next_has_the_history,
    a_failed_turn_leaves_nothing,
    turns_on_one_conversation_queue,
    a_timeout_and_a_signal_stop_the_run,
    the_reply_streams,
    dangerous_commands_need_yolo,
    a_damaged_store_asks_no_model,
];

fn a_first_use_creates_and_the_next_has_the_history(sandbox: &Sandbox, engine: &str) {
    let first = with(turn(engine, "job", "codeword is PLUM"), &["-m", "big", "--title", "A job"]);
    let first = says(sandbox, &first, "turn=1 codeword=PLUM model=big");
    assert!(first["created"] == true && first["engine"] == engine && first["model"] == "big", "{first}");
    let long = "a窑".repeat(50_000);
    let second = sandbox
        .run_with_input(&with(turn(engine, "A job", "-"), &["--usage-file", "usage"]), long.as_bytes());
    assert_eq!(second.succeeds().stdout, "turn=2 codeword=PLUM model=stand-in bytes=200000\n");
    let usage = read_json(sandbox.path("work/usage"));
    assert!(
        usage["output_tokens"] == 13 && usage["api_calls"] == 1 && usage["session_id"] == "job",
        "{usage}"
    );
    assert_eq!(
        sandbox.value::<String>("SELECT source || ' ' || title FROM sessions WHERE id = 'job'"),
        "cli A job"
    );
}

fn a_failed_turn_leaves_nothing(sandbox: &Sandbox, engine: &str) {
    for id in ["job", "unborn"] {
        assert!(
            sandbox.error(&turn(engine, id, "[[fail 400]]"), 1, "turn_failed").contains("told to answer 400")
        );
    }
    assert_eq!((roles(sandbox, "job"), sandbox.ids(&["list"])), ("uaua".into(), vec!["job".to_owned()]));
}

fn turns_on_one_conversation_queue(sandbox: &Sandbox, engine: &str) {
    let both = [(); 2].map(|()| spawn(sandbox, &turn(engine, "queue", "[[slow 0.5]]")));
    let mut replies = both.map(|child| finish(child).succeeds().stdout[..6].to_owned());
    replies.sort();
    assert_eq!(replies, ["turn=1", "turn=2"]);
}

fn a_timeout_and_a_signal_stop_the_run(sandbox: &Sandbox, engine: &str) {
    let late = with(turn(engine, "job", "[[slow 60]]"), &["--timeout", "2"]);
    assert!(sandbox.error(&late, 1, "turn_failed").contains("timed out"));
    let mut petasos = spawn(
        sandbox,
        &with(turn(engine, "job", "[[drip 1]] [[say a b c d e f g h i j k l m n o p]]"), &["--stream"]),
    );
    std::io::Read::read_exact(petasos.stdout.as_mut().unwrap(), &mut [0; 3]).unwrap();
    signal(petasos.id(), Signal::SIGINT);
    finish(petasos).exits(130);
    assert_eq!(roles(sandbox, "job"), "uaua", "{:?}", &transcript(sandbox, "job")[3..]);
    assert_eq!(sandbox.ids(&["list", "--running"]), [""; 0]);
}

fn the_reply_streams(sandbox: &Sandbox, engine: &str) {
    let prompt = if engine == "direct" { "[[say one two three]]" } else { "[[run echo one two]]" };
    let printed = sandbox.run(&with(turn(engine, "job", prompt), &["--stream", "--json"])).succeeds().stdout;
    let events: Vec<Value> = printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut kinds: Vec<_> = events.iter().map(|it| it["type"].as_str().unwrap()).collect();
    assert!(kinds.iter().filter(|it| **it == "text").count() > 2, "{printed}");
    kinds.dedup();
    assert_eq!(
        kinds,
        ["tool_call", "tool_result", "text", "result"][if engine == "direct" { 2 } else { 0 }..]
    );
    assert!(
        engine == "direct"
            || events[0] == json!({"type": "tool_call", "name": "terminal", "summary": "echo one two"}),
        "{printed}"
    );
    assert_eq!(
        events.iter().filter_map(|it| it["text"].as_str()).collect::<String>(),
        events.last().unwrap()["reply"]
    );
}

fn dangerous_commands_need_yolo(sandbox: &Sandbox, engine: &str) {
    let folder = sandbox.path("work/precious");
    fs::create_dir(&folder).unwrap();
    let prompt = format!("[[run rm -rf {}]]", folder.display());
    let denied = sandbox.json(&turn(engine, "risky", &prompt));
    assert!(
        folder.exists() && (engine == "direct" || denied["warnings"][0]["kind"] == "permission"),
        "{denied}"
    );
    sandbox.json(&with(turn(engine, "risky", &prompt), &["--yolo"]));
    assert_eq!(folder.exists(), engine == "direct");
}

fn a_damaged_store_asks_no_model(sandbox: &Sandbox, engine: &str) {
    sandbox.sql("PRAGMA writable_schema = ON; UPDATE sqlite_master SET rootpage = (SELECT rootpage FROM sqlite_master WHERE name = 'sessions') WHERE name = 'messages'; PRAGMA schema_version = 9999");
    sandbox.error(&turn(engine, "job", "never sent"), 1, "damaged");
    assert!(!fs::read_to_string(sandbox.path("model.log")).unwrap().contains("never sent"));
}

fn keeps_its_promises(engine: &str) {
    let (sandbox, _running) = gateway::with_gateway();
    PROMISES.iter().for_each(|promise| promise(&sandbox, engine));
}

#[test]
#[ignore = "needs a real Hermes"]
fn since_0_22_the_hermes_engine_keeps_its_promises() {
    keeps_its_promises("hermes");
}

#[test]
#[ignore = "needs a real Hermes"]
fn since_0_22_the_gateway_engine_keeps_its_promises() {
    keeps_its_promises("gateway");
}

#[test]
#[ignore = "needs a real Hermes"]
fn since_0_22_the_direct_engine_keeps_its_promises() {
    keeps_its_promises("direct");
}

#[test]
#[ignore = "needs a real Hermes"]
fn since_0_22_chains_run_side_by_side_with_the_engines_alternating() {
    let (sandbox, _running) = gateway::with_gateway();
    std::thread::scope(|scope| {
        for chain in 0..24 {
            let sandbox = &sandbox;
            scope.spawn(move || {
                for step in 0..5 {
                    // Each chain starts a Hermes once, since that takes seconds.
                    let engine = ["hermes", "gateway", "direct", "gateway", "direct"][(chain + step) % 5];
                    let (id, prompt) =
                        (format!("chain-{chain}"), format!("step {step}: codeword is W{chain}"));
                    let arguments = with(turn(engine, &id, &prompt), &["--wait", "300", "--yolo"]);
                    says(sandbox, &arguments, &format!("turn={} codeword=W{chain} ", step + 1));
                }
            });
        }
    });
    for chain in 0..24 {
        let rows = transcript(&sandbox, &format!("chain-{chain}"));
        let is_in_order = |(step, pair): (usize, &[String])| {
            pair[0].starts_with(&format!("user: step {step}"))
                && pair[1].starts_with(&format!("assistant: turn={}", step + 1))
        };
        assert!(rows.len() == 10 && rows.chunks(2).enumerate().all(is_in_order), "{rows:?}");
    }
}
