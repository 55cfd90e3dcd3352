//! `--stream`, and choosing the engine.

use std::os::unix::net::UnixListener;

use serde_json::json;

use super::model::{end, stream, text};
use super::*;
use crate::support::Terminal;

#[test]
fn a_pipe_gets_each_piece_as_it_comes_and_no_reasoning() {
    let rig = Rig::new();
    rig.model.will_stall_after(stream(&[
        text("<thin"),
        text("king>hm</thi"),
        text("nking>\n\none "),
        text("two"),
    ]));
    let mut petasos = spawn(&rig, &with(turn("direct", "job", "hi"), &["--stream"]));
    let mut seen = [0; 7];
    std::io::Read::read_exact(petasos.stdout.as_mut().unwrap(), &mut seen).unwrap();
    signal(petasos.id(), Signal::SIGTERM);
    assert_eq!((&seen, &*finish(petasos).exits(143).stdout), (b"one two", "\n"));

    rig.model.will_send(stream(&[text("one "), text("two"), end("stop")]));
    let printed = rig.run(&with(turn("direct", "job", "hi"), &["--stream", "--json"])).succeeds().stdout;
    let events: Vec<Value> = printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        events[..2],
        [json!({"type": "text", "text": "one "}), json!({"type": "text", "text": "two"})]
    );
    assert_eq!(
        (events.len(), &events[2]["type"], &events[2]["reply"]),
        (3, &json!("result"), &json!("one two"))
    );
}

#[test]
fn a_hermes_that_cannot_stream_gives_its_reply_at_the_end() {
    let printed = Rig::new().run(&with(turn("hermes", "job", "hi"), &["--stream"])).succeeds().stdout;
    assert_eq!(printed, "turn=1 codeword=none to=hi\n");
}

#[test]
fn the_settings_choose_the_engine_and_it_is_never_changed_unasked() {
    let rig = Rig::new();
    rig.settings("engine = 'direct'");
    assert_eq!(
        [&rig.json(&["-z", "hi"])["engine"], &rig.json(&turn("hermes", "job", "hi"))["engine"]],
        ["direct", "hermes"]
    );
    rig.model.will_stall_after(stream(&[text("so far \x1b]0;x\x07")]));
    Terminal::petasos(&rig, &[], (80, 24)).sees("2 conversations").enter("/ask go on").sees("so far ␛]0;x␇");
    let asked = rig.asked();
    rig.settings("engine = 'gateway'");
    assert!(rig.error(&["-z", "hi"], 1, "unsupported").contains("API_SERVER_KEY"));
    for option in [
        &["-t", "web"][..],
        &["--set", "a=1"],
        &["--best-effort"],
        &["--no-restore-cwd"],
        &["--", "-v"],
        &["--base-url", "x"],
    ] {
        rig.error(&with(vec!["-z", "hi"], option), 2, "usage");
    }
    rig.settings("engine = 'gatewya'");
    assert!(rig.error(&["-z", "hi"], 2, "usage").contains("did you mean `gateway`"));
    assert_eq!(rig.asked(), asked);
    rig.settings("theme = 'drak'");
    assert_eq!(rig.json(&["-z", "hi"])["engine"], "hermes");
}

/// Gives the home a key, and a socket where a gateway would report its state.
fn gateway_socket(rig: &Rig) -> UnixListener {
    fs::write(rig.home.join(".env"), "API_SERVER_KEY=made-up").unwrap();
    fs::write(rig.home.join("gateway.sock.path"), rig.path("tmp/s").to_str().unwrap()).unwrap();
    UnixListener::bind(rig.path("tmp/s")).unwrap()
}

fn answer_twice(socket: &UnixListener, home: &std::path::Path, state: &str, address: &str) {
    let result = json!({"result": {"hermes_home": home, "platforms": {"api_server": {"state": state, "listener_base": address}}}});
    for mut asker in socket.incoming().take(2).map(Result::unwrap) {
        std::io::BufRead::read_line(&mut std::io::BufReader::new(&asker), &mut String::new()).unwrap();
        std::io::Write::write_all(&mut asker, format!("{result}\n").as_bytes()).unwrap();
    }
}

#[test]
fn the_key_goes_only_to_an_address_that_this_homes_gateway_reports() {
    let rig = Rig::new();
    let socket = gateway_socket(&rig);
    for (home, state, cause) in
        [(rig.path("work"), "connected", "runs in"), (rig.home.clone(), "fatal", "without its API server")]
    {
        let petasos = spawn(&rig, &with(turn("gateway", "job", "hi"), &["--yolo"]));
        answer_twice(&socket, &home, state, &rig.model.url);
        assert!(finish(petasos).exits(1).stderr.contains(cause));
    }
    assert_eq!(rig.asked(), 0);
}

#[test]
fn the_gateway_gets_no_turn_while_its_store_is_damaged() {
    let rig = Rig::around(Sandbox::damaged("all-zeros"));
    let socket = gateway_socket(&rig);
    let unused = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    for name in [&[][..], &["--resume", "job"]] {
        let arguments = vec!["--json", "--engine", "gateway", "--yolo", "--timeout", "2", "-z", "hi"];
        let petasos = spawn(&rig, &with(arguments, name));
        answer_twice(&socket, &rig.home, "connected", &format!("http://{}", unused.local_addr().unwrap()));
        assert!(!finish(petasos).fails(1, "damaged").contains("--best-effort"));
    }
    unused.set_nonblocking(true).unwrap();
    unused.accept().unwrap_err();
}

#[test]
fn a_reader_that_does_not_read_holds_up_no_timeout() {
    let rig = Rig::new();
    let start = stream(&[text(&"word ".repeat(40_000))]);
    rig.model.will_stall_after(start.replace("data: [DONE]\n\n", ""));
    let petasos = spawn(&rig, &with(turn("direct", "job", "hi"), &["--stream", "--timeout", "2"]));
    crate::support::wait_until("the turn has begun", || rig.asked() == 1);
    // It gets the conversation only if the first turn has given it up.
    rig.json(&with(turn("direct", "job", "again"), &["--wait", "50"]));
    assert!(finish(petasos).exits(1).stderr.contains("timed out"));
}

#[test]
fn a_gateway_that_has_frozen_holds_up_no_signal_and_no_timeout() {
    let rig = Rig::new();
    let socket = gateway_socket(&rig);
    let petasos = spawn(&rig, &with(turn("gateway", "job", "hi"), &["--yolo", "--wait", "3600"]));
    let _unanswered = socket.accept().unwrap();
    signal(petasos.id(), Signal::SIGTERM);
    assert!(finish(petasos).exits(143).stderr.contains("interrupted"));

    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", silent.local_addr().unwrap());
    let petasos = spawn(&rig, &with(turn("gateway", "job", "hi"), &["--yolo", "--timeout", "2"]));
    answer_twice(&socket, &rig.home, "connected", &address);
    let said = finish(petasos).exits(1).stderr;
    assert!(said.contains("timed out") && said.contains("may still save the turn"), "{said}");
}
