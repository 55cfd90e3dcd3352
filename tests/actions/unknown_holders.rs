//! Where it cannot be known who has the store open, it counts as held.
#![cfg(target_os = "linux")]

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use super::DOCKER;
use crate::support::Sandbox;

/// `variable` and `path` tell `tools/closed_proc.c` what to hide from petasos.
fn hide(sandbox: &mut Sandbox, variable: &str, path: &str) {
    let library = sandbox.path("tmp/closed_proc.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools/closed_proc.c");
    let built =
        Command::new("cc").args(["-shared", "-fPIC", "-o"]).arg(&library).args([source, "-ldl"]).status();
    assert!(built.unwrap().success());
    sandbox.set("LD_PRELOAD", library).set(variable, path);
}

#[test]
fn with_no_list_of_processes_work_that_needs_the_store_alone_takes_force() {
    let mut sandbox = Sandbox::damaged("stale-index");
    let backup = sandbox.path("work/copy.db");
    std::fs::copy(Sandbox::latest().store(), &backup).unwrap();
    hide(&mut sandbox, "CLOSED_FOLDER", "/proc");
    assert!(sandbox.json(&["status"])["holders"]["unknown"].is_string());
    let restore = ["restore", "--yes", backup.to_str().unwrap()];
    for command in [&["repair"][..], &["optimize"], &["set-journal-mode", "delete"], &restore] {
        let before = std::fs::read(sandbox.store()).unwrap();
        let error = sandbox.error(&[command, &["--wait", "0"]].concat(), 75, "busy");
        assert!(error.contains("cannot be listed") && error.contains("--force"), "{error}");
        assert!(std::fs::read(sandbox.store()).unwrap() == before);
        sandbox.json(&[command, &["--force"]].concat());
    }
}

#[test]
fn with_no_list_of_processes_an_action_works_as_it_does_beside_hermes() {
    let mut sandbox = Sandbox::latest();
    hide(&mut sandbox, "CLOSED_FOLDER", "/proc");
    sandbox.json(&["title", DOCKER, "renamed"]);
    assert!(sandbox.home.join("state.db-wal").exists(), "the log is left for whoever may hold it");
    assert_eq!(sandbox.run(&["title", DOCKER]).stdout, "renamed\n");

    sandbox.seed().session("long", 1e9, "");
    sandbox.sql(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 34000) \
         INSERT INTO messages (session_id, role, content, timestamp) SELECT 'long', 'user', i, 1e9 + i FROM n",
    );
    assert!(sandbox.error(&["branch", "long", "--wait", "0"], 75, "busy").contains("may be held"));
}

#[test]
fn a_process_whose_files_are_hidden_counts_only_if_it_could_be_hermes() {
    for (name, is_suspect) in [("hermes", true), ("editor", false)] {
        let mut process = Command::new("sh").arg0(name).stdin(Stdio::piped()).spawn().unwrap();
        for variable in ["CLOSED_FOLDER", "CLOSED_LINKS"] {
            let mut sandbox = Sandbox::latest();
            hide(&mut sandbox, variable, &format!("/proc/{}/fd", process.id()));
            let outcome = sandbox.run(&["optimize", "--wait", "0"]).exits(if is_suspect { 75 } else { 0 });
            assert_eq!(
                outcome.stderr.contains(&format!("(pid {}) cannot be seen", process.id())),
                is_suspect
            );
        }
        process.wait().unwrap();
    }
}
