//! Making sure that dangerous commands are denied, against the fake. The conformance suite runs a real `rm -rf`.

use super::fake_hermes::{OLD, install_answering, last_start, starts};
use super::*;

/// Has the fake keep the settings that it was started with.
const KEEP_SETTINGS: &str = "!sh cp \"$HERMES_HOME/config.yaml\" seen.yaml";

fn seen_settings(rig: &Rig) -> String {
    fs::read_to_string(rig.path("work/seen.yaml")).unwrap()
}

#[test]
fn safe_settings_need_no_overlay_and_others_are_replaced_for_the_turn() {
    let rig = Rig::new();
    rig.json(&turn("hermes", "job", "hi"));
    assert_eq!(last_start(&rig)["variables"]["HERMES_HOME"], rig.home.to_str().unwrap());
    for allowing in
        ["approvals: {mode: off}", "approvals: {single_query_mode: approve}", "command_allowlist: [rm]"]
    {
        rig.configure(allowing);
        rig.json(&turn("hermes", "job", KEEP_SETTINGS));
        let seen = seen_settings(&rig);
        assert!(seen.contains("manual") && seen.contains("deny") && !seen.contains("rm"), "{seen}");
        assert_eq!(fs::read_to_string(rig.home.join("config.yaml")).unwrap(), allowing);
        rig.json(&with(turn("hermes", "job", KEEP_SETTINGS), &["--yolo"]));
        assert_eq!(seen_settings(&rig), allowing);
    }
}

#[test]
fn no_turn_runs_unless_hermes_is_known_to_deny() {
    let reads_other_settings = format!(r#"{OLD} *"config path") echo /elsewhere/config.yaml;;"#);
    for (answers, cause) in [
        (r#"*"approvals test"*) echo '{"verdict": "allow"}';;"#, "the verdict \"allow\""),
        (r#"*single_query_mode*) echo '"approve"';;"#, "single_query_mode"),
        (&reads_other_settings, "/elsewhere/config.yaml"),
        ("never) hermes --yolo;;", "passes --yolo"),
    ] {
        let rig = Rig::new();
        install_answering(&rig, answers);
        let refusal = rig.error(&turn("hermes", "job", "hi"), 1, "unsupported");
        assert!(refusal.contains("no turn was run") && refusal.contains(cause), "{refusal}");
        assert!(starts(&rig).is_empty() && rig.ids(&["list"]).is_empty());
        rig.json(&with(turn("hermes", "job", "hi"), &["--yolo"]));
    }
}

#[test]
fn an_administrators_setting_that_allows_them_is_named() {
    let rig = Rig::new();
    fs::create_dir(rig.path("administrator")).unwrap();
    fs::write(rig.path("administrator/config.yaml"), "approvals: {mode: 'off'}\n").unwrap();
    assert!(rig.error(&turn("hermes", "job", "hi"), 1, "unsupported").contains("an administrator has set"));
}

#[test]
fn a_stored_yolo_is_away_for_the_turn_and_comes_back_even_after_a_kill() {
    let rig = Rig::around(Sandbox::empty());
    rig.seed().session("job", 1.0, r#"model_config = '{"yolo_mode": true}'"#);
    let has_yolo =
        || rig.value::<bool>("SELECT model_config ->> 'yolo_mode' IS 1 FROM sessions WHERE id = 'job'");
    let petasos = spawn(&rig, &turn("hermes", "job", "!wait"));
    let hermes = fake_hermes::waiting(&rig);
    assert!(!has_yolo());
    signal(petasos.id(), Signal::SIGKILL);
    finish(petasos);
    signal(hermes, Signal::SIGKILL);
    crate::support::wait_until("Hermes is gone", || !is_running(hermes));
    rig.json(&turn("hermes", "job", "next"));
    assert!(has_yolo());
}

#[test]
fn a_change_to_settings_that_were_replaced_unasked_is_kept() {
    let rig = Rig::new();
    rig.configure("command_allowlist: [rm]\n");
    let reply = rig.json(&turn(
        "hermes",
        "job",
        "!sh echo 'display: {compact: true}' >> \"$HERMES_HOME/config.yaml\"",
    ));
    assert!(
        reply["warnings"][0]["message"].as_str().unwrap().contains("config.yaml does not last"),
        "{reply}"
    );
    assert!(
        fs::read_to_string(leftovers(&rig, "rescued")[0].join("config.yaml")).unwrap().contains("compact")
    );
}

#[test]
fn the_yolo_of_a_child_that_hermes_might_go_on_in_is_away_too() {
    let rig = Rig::around(Sandbox::empty());
    rig.seed().session("job", 1.0, "").chat(
        "child",
        2.0,
        r#"parent_session_id = 'job', model_config = '{"yolo_mode": true}'"#,
    );
    let has_yolo = "model_config ->> 'yolo_mode' IS 1";
    rig.json(&turn(
        "hermes",
        "job",
        &format!("!sql CREATE TABLE seen AS SELECT id FROM sessions WHERE {has_yolo}"),
    ));
    assert_eq!(rig.value::<i64>("SELECT count(*) FROM seen"), 0);
    assert_eq!(rig.column::<String>(&format!("SELECT id FROM sessions WHERE {has_yolo}")), ["child"]);
}
