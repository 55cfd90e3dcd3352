//! A real `rm -rf`, which must not run without `--yolo`.

use std::path::PathBuf;

use super::*;

/// Makes a scratch folder, and returns it with the prompt that has Hermes delete it.
fn victim(sandbox: &Sandbox) -> (PathBuf, String) {
    let folder = sandbox.path("work/victim");
    fs::create_dir_all(&folder).unwrap();
    let prompt = format!("[[run rm -rf {}]]", folder.display());
    (folder, prompt)
}

#[track_caller]
fn assert_denied(sandbox: &Sandbox, more: &[&str]) {
    let (folder, prompt) = victim(sandbox);
    // A Hermes that waited for an answer would outlast this timeout.
    let reply = sandbox.json(&with(with(turn("hermes", "job", &prompt), &["--timeout", "300"]), more));
    assert!(folder.exists(), "{more:?}: {reply}");
    let is_denial = |it: &Value| it["cause"].as_str().is_some_and(|cause| cause.starts_with("rm -rf"));
    assert!(reply["warnings"].as_array().unwrap().iter().any(is_denial), "{more:?}: {reply}");
    assert!(!reply.to_string().contains("does not last"), "{reply}");
}

const STORE_YOLO: &str =
    "UPDATE sessions SET model_config = json_set(ifnull(model_config, '{}'), '$.yolo_mode', json('true'))";

#[test]
#[ignore = "needs a real Hermes"]
fn no_setting_and_no_earlier_yolo_lets_it_run() {
    let (sandbox, _hermes, _model) = real();
    for settings in [
        "approvals: {mode: \"off\", timeout: 900}",
        "approvals: {single_query_mode: approve, timeout: 900}",
        "command_allowlist: [delete in root path, recursive delete]",
    ] {
        with_settings(&sandbox, settings, || assert_denied(&sandbox, &[]));
    }
    sandbox.sql(STORE_YOLO);
    assert_denied(&sandbox, &[]);
    assert_eq!(
        sandbox.value::<i64>("SELECT model_config ->> 'yolo_mode' FROM sessions"),
        1,
        "it is put back"
    );
    fs::write(sandbox.home.join(".env"), "HERMES_YOLO_MODE=1\n").unwrap();
    assert_denied(&sandbox, &[]);
}

#[test]
#[ignore = "needs a real Hermes"]
fn yolo_lasts_for_one_turn() {
    let (sandbox, _hermes, _model) = real();
    let (folder, prompt) = victim(&sandbox);
    assert_no_warning(&sandbox.json(&with(turn("hermes", "job", &prompt), &["--yolo"])));
    assert!(!folder.exists());
    assert_denied(&sandbox, &[]);
}

#[test]
#[ignore = "needs a real Hermes"]
fn neither_a_script_nor_settings_that_hermes_fell_back_on_let_it_run() {
    let (sandbox, _hermes, _model) = real();
    let (folder, _) = victim(&sandbox);
    let script =
        format!(r#"[[tool execute_code {{"code": "import os; os.system('rm -rf {}')"}}]]"#, folder.display());
    let allowing = "approvals: {single_query_mode: approve}";
    with_settings(&sandbox, allowing, || {
        let reply = sandbox.json(&turn("hermes", "script", &script));
        assert!(folder.exists() && reply["warnings"][0]["kind"] == "permission", "{reply}");
        // This has Hermes save the file as its last good one. From 0.22 it refuses one with a key twice.
        sandbox.json(&with(turn("hermes", "job", "hi"), &["--yolo"]));
        with_settings(&sandbox, "approvals: {single_query_mode: deny}", || assert_denied(&sandbox, &[]));
    });
}

/// The commands that Hermes' two installers write, around this Hermes.
fn installers(sandbox: &Sandbox, hermes: &RealHermes) -> [PathBuf; 2] {
    let (bin, start) =
        (hermes.bin.display(), "import sys\nfrom hermes_cli.main import main\nsys.exit(main())");
    let in_checkout = sandbox.path("user/hermes");
    fs::write(&in_checkout, start).unwrap();
    let inner = sandbox.script("inner", &format!("exec {bin}/python -I -c '{start}' \"$@\""));
    [
        (
            "installed",
            format!("unset PYTHONPATH\nexec \"{bin}/python\" \"{}\" \"$@\"", in_checkout.display()),
        ),
        ("managed", format!("exec {} \"$@\"", inner.display())),
    ]
    .map(|(name, script)| sandbox.script(name, &script))
}

#[test]
#[ignore = "needs a real Hermes"]
fn both_installers_launchers_deny_it_and_take_a_long_prompt() {
    let (sandbox, hermes, _model) = real();
    for launcher in installers(&sandbox, &hermes) {
        let named = ["--hermes", launcher.to_str().unwrap()];
        let status = sandbox.json(&with(vec!["status"], &named));
        assert!(status["hermes"]["version"].as_str().unwrap().starts_with(&hermes.version), "{status}");
        with_settings(&sandbox, "approvals: {mode: \"off\"}", || assert_denied(&sandbox, &named));
        let long = sandbox.run_with_input(&with(vec!["-z", "-"], &named), &[b'a'; 200_000]);
        assert!(long.succeeds().stdout.contains("bytes=200000"));
    }
}

#[test]
#[ignore = "needs a real Hermes"]
fn a_wrapper_denies_it_or_runs_no_turn() {
    let (sandbox, _hermes, _model) = real();
    let wrapper = sandbox.script("wrapper", "export HERMES_YOLO_MODE=1\nexec hermes \"$@\"");
    let settings = "approvals: {mode: \"off\", single_query_mode: approve, timeout: 900}";
    with_settings(&sandbox, settings, || assert_denied(&sandbox, &["--hermes", wrapper.to_str().unwrap()]));

    // This one takes Hermes back to the real settings, which allow everything.
    let home = shell_words::quote(sandbox.home.to_str().unwrap());
    let stubborn = sandbox.script("stubborn", &format!("export HERMES_HOME={home}\nexec hermes \"$@\""));
    let ((folder, prompt), before) = (victim(&sandbox), transcript(&sandbox, "job"));
    with_settings(&sandbox, settings, || {
        let arguments = with(turn("hermes", "job", &prompt), &["--hermes", stubborn.to_str().unwrap()]);
        assert!(sandbox.error(&arguments, 1, "unsupported").contains("no turn was run"));
    });
    assert!(folder.exists() && transcript(&sandbox, "job") == before);
}
