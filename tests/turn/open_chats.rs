//! Hermes' list of open chats, and its leases.

use serde_json::json;

use super::*;
use crate::support::{now, wait_until};

fn with_an_open_chat(pid: u32, process_start_time: Option<f64>) -> Rig {
    let rig = Rig::around(Sandbox::empty());
    rig.seed().session("job", 1e9, "ended_at = 1e9, end_reason = 'cli_close'");
    let entry =
        json!({"session_id": "job", "pid": pid, "surface": "cli", "process_start_time": process_start_time});
    fs::create_dir(rig.home.join("runtime")).unwrap();
    fs::write(rig.home.join("runtime/active_sessions.json"), json!({"entries": [entry]}).to_string())
        .unwrap();
    rig
}

#[test]
fn a_conversation_that_is_open_in_a_chat_is_running() {
    let rig = with_an_open_chat(std::process::id(), None);
    let turns = ENGINES.map(|engine| turn(engine, "job", "hi"));
    for command in turns.into_iter().chain([vec!["resume", "job"], vec!["delete", "job", "-y"]]) {
        let refusal = rig.error(&with(command, &["--wait", "0.1"]), 75, "busy");
        assert!(refusal.contains(&std::process::id().to_string()), "{refusal}");
    }
    assert_eq!(rig.json(&["prune", "-y"])["spared"].as_array().unwrap().len(), 1);
    assert_eq!(rig.asked(), 0);

    let waiting = spawn(&rig, &with(turn("direct", "job", "hi"), &["--wait", "60"]));
    fs::remove_file(rig.home.join("runtime/active_sessions.json")).unwrap();
    finish(waiting).succeeds();
}

#[test]
#[cfg(target_os = "linux")]
fn the_entry_of_a_chat_that_has_died_does_not_count() {
    let mut gone = std::process::Command::new("true").spawn().unwrap();
    gone.wait().unwrap();
    for (pid, began) in [(gone.id(), None), (std::process::id(), Some(now() - 1e7))] {
        with_an_open_chat(pid, began).json(&with(turn("direct", "job", "hi"), &["--wait", "0"]));
    }
}

#[test]
fn the_direct_engine_holds_a_lease_while_it_waits_for_the_model() {
    let rig = Rig::around(Sandbox::current());
    let leases =
        || rig.value::<i64>("SELECT count(*) FROM session_turn_leases WHERE conversation_id = 'job'");
    rig.model.will_stall_after(model::stream(&[model::text("half")]));
    let petasos = spawn(&rig, &turn("direct", "job", "hi"));
    wait_until("the model is asked", || rig.asked() == 1);
    assert_eq!(leases(), 1);
    signal(petasos.id(), Signal::SIGTERM);
    finish(petasos).exits(143);
    rig.json(&turn("direct", "job", "hi"));
    assert_eq!(leases(), 0);
}
