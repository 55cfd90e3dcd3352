//! What is particular to the gateway engine.

use super::*;
use crate::support::{Terminal, free_port, key};

const KEY: &str = "made-up-key-of-some-length-4711";

/// A home with a model and a gateway, which both stop when the second value is dropped.
pub(super) fn with_gateway() -> (Sandbox, (Stops, impl Sized)) {
    let (sandbox, hermes, model) = real();
    let config = fs::read_to_string(sandbox.home.join("config.yaml")).unwrap();
    sandbox.configure(&format!("{config}approvals: {{mode: manual}}\n"));
    let port = free_port();
    fs::write(sandbox.home.join(".env"), format!("API_SERVER_KEY={KEY}\nAPI_SERVER_PORT={port}\n")).unwrap();
    let mut gateway = sandbox.program(hermes.bin.join("hermes"));
    let gateway =
        Stops(gateway.args(["gateway", "run"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    wait_until("the gateway serves", || {
        std::thread::sleep(std::time::Duration::from_millis(200));
        sandbox.run(&["--engine", "gateway", "-z", "hi", "--dry-run"]).code == Some(0)
    });
    (sandbox, (gateway, model))
}

#[test]
#[ignore = "needs a real Hermes"]
fn since_0_22_a_gateway_that_would_not_ask_runs_no_turn_and_one_that_dies_leaves_nothing() {
    let (sandbox, (gateway, _model)) = with_gateway();
    let pid_file = sandbox.path("work/pid");
    let mut petasos = spawn(
        &sandbox,
        &turn("gateway", "tool", &format!("[[run echo $$ > {}; sleep 170]]", pid_file.display())),
    );
    let runs = || fs::read_to_string(&pid_file).is_ok_and(|pid| pid.ends_with('\n'));
    wait_until("the command runs", || runs() || petasos.try_wait().unwrap().is_some());
    assert!(runs(), "{:?}", finish(petasos));
    signal(petasos.id(), Signal::SIGTERM);
    finish(petasos).exits(143);
    assert!(!is_running(fs::read_to_string(&pid_file).unwrap().trim().parse().unwrap()));
    assert_no_warning(&says(&sandbox, &turn("gateway", "tool", "after"), "turn="));

    // The gateway reads these files too, so they change in one step, and only once it has fully started.
    let replace = |file: &std::path::Path, text: String| {
        fs::write(sandbox.path("draft"), text).and_then(|()| fs::rename(sandbox.path("draft"), file)).unwrap()
    };
    let (config, env) = (sandbox.home.join("config.yaml"), sandbox.home.join(".env"));
    for (file, from, to, cause) in [
        (&config, "{mode: manual}", "{}", "smart"),
        (&config, "manual", "off", "approvals.mode is off"),
        (&config, "manual", "manual, unattended_mode: approve", "unattended_mode"),
        (&config, "approvals:", "command_allowlist: [rm]\napprovals:", "command_allowlist"),
        (&env, "API_SERVER_PORT", "HERMES_YOLO_MODE=1\nAPI_SERVER_PORT", "HERMES_YOLO_MODE"),
        (&env, KEY, "another-key-of-some-length", "refused the key"),
    ] {
        let before = fs::read_to_string(file).unwrap();
        replace(file, before.replace(from, to));
        let said = sandbox.run(&turn("gateway", "job", "hi")).exits(1).stderr;
        assert!(said.contains(cause) && !said.contains("some-length"), "{said}");
        replace(file, before);
    }
    assert_eq!(sandbox.ids(&["list"]), ["tool"]);

    let petasos = spawn(&sandbox, &turn("gateway", "job", "[[slow 60]]"));
    wait_until("the model is asked", || {
        fs::read_to_string(sandbox.path("model.log")).unwrap().contains("slow 60")
    });
    drop(gateway);
    finish(petasos).exits(1);
    assert_eq!(sandbox.ids(&["list"]), ["tool"]);
}

#[test]
#[ignore = "needs a real Hermes"]
fn since_0_22_the_browser_streams_a_reply_and_asks_about_a_command() {
    let (sandbox, _running) = with_gateway();
    sandbox.settings("engine = 'gateway'");
    assert_eq!(sandbox.json(&["-z", "hi", "--title", "Kiln"])["engine"], "gateway");
    let folder = sandbox.path("work/precious");
    fs::create_dir(&folder).unwrap();
    let (mut terminal, prompt) =
        (Terminal::petasos(&sandbox, &[], (120, 40)), format!("/ask [[run rm -rf {}]]", folder.display()));
    terminal
        .sees("Kiln")
        .enter(&prompt)
        .sees("Run this command?")
        .send("y")
        .send(key::ESC)
        .sees("Hermes has answered")
        .sees("BLOCKED");
    assert!(folder.exists());
    terminal.enter(&prompt).sees("Run this command?").send(key::ENTER).sees("enter run it").send(key::ENTER);
    wait_until("the command has run", || !folder.exists());
    terminal.sees("Hermes has answered").enter("/ask [[drip 1]] go on").sees("turn=4 codeword=none");
    assert!(!terminal.screen().contains("Hermes has answered"));
}
