//! Finding the home and the profile, and aiming Hermes at them.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::Sandbox;

/// A root with the latest store, and a profile `lab` with the oldest.
fn two_profiles() -> Sandbox {
    let sandbox = Sandbox::latest();
    fs::create_dir_all(sandbox.home.join("profiles/lab")).unwrap();
    fs::create_dir_all(sandbox.home.join("profiles/.deleted")).unwrap();
    fs::copy(Sandbox::release("0.13.0").store(), sandbox.home.join("profiles/lab/state.db")).unwrap();
    sandbox.script("hermes", "exit 0");
    sandbox
}

fn schema(sandbox: &Sandbox, flags: &[&str]) -> i64 {
    sandbox.json(&[&["status"], flags].concat())["schema"].as_i64().unwrap()
}

#[test]
fn the_profile_is_chosen_as_hermes_chooses_it() {
    let mut sandbox = two_profiles();
    let (root, lab) = (sandbox.home.clone(), sandbox.home.join("profiles/lab"));
    assert_eq!((schema(&sandbox, &[]), schema(&sandbox, &["-p", "Lab"])), (22, 11));

    fs::write(root.join("active_profile"), "lab\r\n").unwrap();
    assert_eq!(schema(&sandbox, &[]), 11, "the sticky profile beats a HERMES_HOME that names a root");
    assert_eq!(schema(&sandbox, &["-p", "default"]), 22);
    assert_eq!(schema(&sandbox, &["--home", root.to_str().unwrap()]), 22, "--home is exact");

    fs::write(root.join("active_profile"), "gone").unwrap();
    assert!(sandbox.error(&["list"], 1, "not_found").contains("default, lab"));
    sandbox.set("HERMES_HOME", lab);
    assert_eq!(schema(&sandbox, &[]), 11, "a HERMES_HOME that names a profile beats the sticky one");
    sandbox.error(&["list", "-p", "../lab"], 2, "usage");
}

#[test]
fn with_no_variable_the_home_is_dot_hermes() {
    let mut sandbox = Sandbox::latest();
    symlink(&sandbox.home, sandbox.path("user/.hermes")).unwrap();
    assert_eq!(schema(sandbox.set("HERMES_HOME", "  "), &[]), 22);
    assert_eq!(schema(sandbox.unset("HERMES_HOME"), &[]), 22);
}

#[test]
fn resume_aims_hermes_at_the_store_that_was_listed() {
    let sandbox = two_profiles();
    let (hermes, id) = (sandbox.path("bin/hermes"), "20260601_091228_ee65f5");
    fs::write(sandbox.home.join("active_profile"), "lab").unwrap();
    let plan =
        sandbox.untouched(|| sandbox.json(&["resume", id, "-p", "default", "--dry-run", "--", "--tui"]));
    assert_eq!(plan["argv"], json!([hermes, "-p", "default", "--resume", id, "--tui"]));
    assert_eq!((&plan["home"], &plan["cwd"]), (&json!(sandbox.home), &json!(sandbox.path("work"))));

    let plan = sandbox.json(&["resume", id, "--dry-run"]);
    assert_eq!((&plan["profile"], &plan["argv"][2]), (&json!("lab"), &json!("lab")));
    assert_eq!(plan["home"], json!(sandbox.home.join("profiles/lab")));
}

#[test]
fn all_profiles_merge_and_a_broken_one_is_a_partial_result() {
    let sandbox = two_profiles();
    sandbox.sql("UPDATE sessions SET title = 'only here' WHERE title = 'Log parser'");
    let rows = sandbox.json(&["list", "-A", "--limit", "2"]);
    assert_eq!((&rows[0]["profile"], &rows[1]["profile"]), (&json!("default"), &json!("lab")));
    assert_eq!(sandbox.json(&["stats", "-A"])["sessions"], 25 + 27);
    assert!(sandbox.error(&["show", "-A", "Fix Docker build"], 1, "ambiguous").contains("-p"));
    assert_eq!(sandbox.json(&["title", "-A", "Log parser", "In the lab"])["profile"], "lab");

    fs::write(sandbox.home.join("profiles/lab/state.db"), [7; 8192]).unwrap();
    let partial = sandbox.run(&["list", "-A", "--json"]).exits(1);
    assert_eq!(partial.json().as_array().unwrap().len(), 20);
    assert!(partial.stderr.contains("warning: the profile lab is left out"), "{partial:?}");
    assert_eq!(partial.error()["kind"], "damaged");
}

#[test]
fn the_demo_is_a_real_store_that_is_gone_at_exit() {
    let sandbox = Sandbox::new();
    let rows = sandbox.untouched(|| sandbox.json(&["--demo", "list", "--limit", "-1"]));
    assert!(rows.as_array().unwrap().len() > 100);
    assert_eq!(sandbox.ids(&["--demo", "pinned"]).len(), 3);
    assert_eq!(sandbox.json(&["--demo", "status", "-p", "lab"])["journal_mode"], "delete");
    assert_eq!(fs::read_dir(sandbox.path("tmp")).unwrap().count(), 0);
}
