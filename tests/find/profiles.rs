//! `profiles`, and `-A` for search and insights.

use std::fs;

use super::items;
use crate::support::{Sandbox, fixture};

fn add_profile(sandbox: &Sandbox, name: &str, store: &str) {
    let home = sandbox.home.join("profiles").join(name);
    fs::create_dir_all(&home).unwrap();
    fs::write(home.join("state.db"), fs::read(fixture(store).join("state.db")).unwrap()).unwrap();
}

#[test]
fn all_profiles_merge_into_one_result() {
    let sandbox = Sandbox::latest();
    add_profile(&sandbox, "lab", "stores/0.19.0");
    let rows = sandbox.untouched(|| sandbox.json(&["search", "-A", "docker", "--limit", "2"]));
    let rows: Vec<_> = items(&rows).iter().map(|row| [&row["profile"], &row["title"]]).collect();
    assert_eq!(rows, [["default", "Fix Docker build"], ["lab", "Fix Docker build"]]);

    let (one, both) =
        (sandbox.json(&["insights", "--days", "0"]), sandbox.json(&["insights", "--days", "0", "-A"]));
    for path in
        ["/total_tokens", "/tools/terminal", "/by_day/0/sessions", "/by_model/0/tokens", "/user_messages"]
    {
        assert_eq!(both.pointer(path).unwrap(), 2 * one.pointer(path).unwrap().as_u64().unwrap(), "{path}");
    }
}

#[test]
fn a_broken_profile_is_a_warning_and_hides_no_other() {
    let sandbox = Sandbox::latest();
    add_profile(&sandbox, "broken", "damaged/header-overwritten");
    fs::create_dir(sandbox.home.join("profiles/new")).unwrap();
    let partial = |arguments: &[&str]| {
        let outcome = sandbox.untouched(|| sandbox.run(&[arguments, &["--json"]].concat())).exits(1);
        assert!(
            outcome.stderr.contains("profile broken") && outcome.error()["kind"] == "damaged",
            "{outcome:?}"
        );
        outcome.json()
    };
    assert_eq!(partial(&["search", "-A", "docker"])[0]["title"], "Fix Docker build");
    assert_eq!(partial(&["insights", "-A", "--days", "0"])["total_sessions"], 27);
    let profiles = partial(&["profiles", "-p", "new"]);
    let facts =
        items(&profiles).iter().map(|it| format!("{} {} {}", it["profile"], it["schema"], it["current"]));
    assert_eq!(
        facts.collect::<Vec<_>>(),
        ["\"default\" 22 false", "\"broken\" null false", "\"new\" null true"]
    );
    assert!(sandbox.run(&["profiles"]).stdout.contains("broken\tunreadable\t"));
}
