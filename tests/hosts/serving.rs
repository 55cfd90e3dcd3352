//! `serve --stdio` by itself: its lines, and what its own options fix.

use serde_json::{Value, json};

use super::{DOCKER, on_server};
use crate::support::Sandbox;

#[test]
fn a_read_only_server_changes_nothing_whatever_it_is_sent() {
    let (mut near, far) = (Sandbox::new(), Sandbox::latest());
    let key_command = far.script(
        "forced",
        &format!("exec {} {:?} serve --stdio --read-only", far.login(), env!("CARGO_BIN_EXE_petasos")),
    );
    near.write_settings(&format!("[hosts.server]\ncommand = {key_command:?}"));
    far.untouched(|| {
        assert_eq!(near.json(&["hosts"])[0]["read_only"], true);
        assert!(near.error(&on_server(&["title", DOCKER, "Kiln"]), 1, "unsupported").contains("--read-only"));
        assert!(near.error(&on_server(&["-z", "hello"]), 1, "unsupported").contains("--read-only"));
        assert!(near.error(&on_server(&["--hermes", "/bin/true", "status"]), 2, "usage").contains("no other Hermes"));
        assert!(near.error(&on_server(&["--home", "/", "list"]), 2, "usage").contains("no other home"));
        assert!(near.json(&["keep", "--from", "server"])["added"].as_u64() > Some(5));

        let request = |id: u64, work: Value| json!({"Request": {"id": id, "source": format!("hermes:{}", far.store().display()), "work": work}});
        let lines = [
            json!({"Open": {}}),
            request(1, json!({"Act": {"token": "0".repeat(32), "action": {"SetTitle": {"id": DOCKER, "title": "Kiln"}}}})),
            request(2, json!({"Ask": {"Stats": {"of_a_later_version": 1}}})),
            request(3, json!({"Ask": {"Stats": {}}})),
        ];
        let input: String = lines.iter().map(|line| format!("{line}\n")).collect();
        let output = far.run_with_input(&["serve", "--stdio", "--read-only"], input.as_bytes()).succeeds().stdout;
        let answers: Vec<Value> = output.lines().filter(|line| !line.is_empty()).map(|line| serde_json::from_str(line).unwrap()).collect();
        assert_eq!(answers[0]["protocol"], 1);
        assert_eq!([1, 2].map(|at| answers[at]["part"]["Done"]["Err"]["kind"].clone()), ["unsupported"; 2]);
        assert_eq!(answers[3]["part"]["Done"]["Ok"]["Stats"]["messages"], far.json(&["stats"])["messages"]);
    });
}

#[test]
fn ctrl_c_stops_a_turn_on_the_host_and_leaves_nothing_there() {
    let (mut near, far, model) = (Sandbox::new(), Sandbox::empty(), crate::turn::model::Model::start());
    far.configure(&format!("model: {{provider: custom, default: m, base_url: '{}'}}", model.url));
    super::serve_directly(&mut near, &far, "");
    model.will_stall_after(String::new());
    let mut terminal = crate::support::Terminal::petasos(
        &near,
        &on_server(&["--engine", "direct", "-z", "Hello"]),
        (80, 10),
    );
    terminal.until("the model is asked", |_| !model.requests().is_empty());
    assert_eq!(terminal.send(crate::support::key::CTRL_C).exit_code(), 130);
    assert_eq!(far.value::<i64>("SELECT count(*) FROM sessions"), 0);
}

#[test]
fn an_action_whose_client_was_killed_is_reported_next_time() {
    let (mut near, far) = (Sandbox::new(), Sandbox::latest());
    super::serve_directly(&mut near, &far, "");
    let mut hermes = crate::support::HeldStore::open(&far.store());
    hermes.sql("BEGIN IMMEDIATE");
    let mut client = near.command(&on_server(&["title", DOCKER, "Kiln"])).spawn().unwrap();
    crate::support::wait_until("the action has begun", || {
        far.path("user/.local/state/petasos/receipts").exists()
    });
    let told = || near.run(&["hosts"]).succeeds().stderr;
    assert_eq!(told(), "");
    client.kill().and_then(|()| client.wait()).unwrap();
    hermes.sql("COMMIT");
    crate::support::wait_until("its outcome is told", || told().contains("was carried out"));
    assert_eq!(far.json(&["title", DOCKER])["title"], "Kiln");
}

#[test]
fn a_command_that_lingers_after_its_input_ends_does_not_outlive_petasos() {
    let (mut near, far) = (Sandbox::new(), Sandbox::latest());
    let pid_file = far.path("tmp/pid");
    let lingers = far.script("lingers", &format!("echo $$ > {pid_file:?}\n\"$@\"\nexec sleep 120"));
    super::serve_directly(&mut near, &far, &format!("{lingers:?}"));
    near.json(&on_server(&["title", DOCKER, "Kiln"]));
    let pid = std::fs::read_to_string(pid_file).unwrap().trim().parse().unwrap();
    assert!(!crate::turn::is_running(pid));
    assert_eq!(far.json(&["title", DOCKER])["title"], "Kiln");
}
