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
    assert!(!damaged.run(&["doctor"]).exits(1).stderr.contains(" -p "));
}
