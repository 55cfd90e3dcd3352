//! A command in a hint can be copied as it is.

use super::*;

#[test]
fn a_hint_names_the_profile_that_is_damaged() {
    let (sandbox, damaged) = (Sandbox::latest(), Sandbox::damaged("header-overwritten"));
    fs::create_dir_all(sandbox.home.join("profiles/lab")).unwrap();
    fs::copy(damaged.store(), sandbox.home.join("profiles/lab/state.db")).unwrap();
    for arguments in [&["list", "-p", "lab"][..], &["doctor", "-p", "lab"], &["doctor", "-A"], &["profiles"]]
    {
        let stderr = sandbox.run(arguments).exits(1).stderr;
        assert!(stderr.contains(" -p lab`"), "{arguments:?}: {stderr}");
    }
    assert!(sandbox.run(&["list", "-A"]).exits(1).stderr.contains("`petasos doctor -A`"));
    let home = sandbox.home.to_str().unwrap();
    for (command, ending) in [("list", "-A"), ("doctor", "-p lab")] {
        let stderr = sandbox.run(&[command, "-A", "--home", home]).exits(1).stderr;
        assert!(stderr.contains(&format!("--home {} {ending}`", shell_words::quote(home))), "{stderr}");
    }
    assert!(!damaged.run(&["doctor"]).exits(1).stderr.contains(" -p "));
}

#[test]
fn the_undo_that_a_delete_suggests_goes_to_the_same_home() {
    let (sandbox, other) = (Sandbox::latest(), Sandbox::latest());
    let delete = ["delete", "-y", "Fix Docker build", "--home", other.home.to_str().unwrap()];
    let said = sandbox.run(&delete).succeeds().stdout;
    let suggested = shell_words::split(said.split('`').nth(1).unwrap()).unwrap();
    sandbox.run(&suggested[1..].iter().map(String::as_str).collect::<Vec<_>>()).succeeds();
    other.run(&["show", "Fix Docker build"]).succeeds();
}
