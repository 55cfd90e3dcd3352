//! Turns on a Hermes that has leases, titles and background jobs.

use super::*;

#[test]
#[ignore = "needs a real Hermes"]
fn a_failed_turn_leaves_neither_its_notice_nor_its_title() {
    let (sandbox, _hermes, _model) = real();
    sandbox.error(&turn("hermes", "new", "[[fail 400]]"), 1, "turn_failed");
    assert_eq!(sandbox.value::<i64>("SELECT (SELECT count(*) FROM sessions) + count(*) FROM messages"), 0);
    says(&sandbox, &turn("direct", "job", "hi"), "turn=1");
    sandbox.error(&turn("hermes", "job", "[[fail 400]]"), 1, "turn_failed");
    assert!(roles(&sandbox, "job") == "ua" && sandbox.json(&["list"])[0]["title"].is_null());
}

#[test]
#[ignore = "needs a real Hermes"]
fn the_id_latest_is_an_id() {
    let (sandbox, _hermes, _model) = real();
    says(&sandbox, &turn("direct", "latest", "codeword is OAK"), "turn=1");
    says(&sandbox, &turn("direct", "other", "codeword is ASH"), "turn=1");
    says(&sandbox, &turn("hermes", "latest", "so"), "turn=2 codeword=OAK");
    assert_eq!([roles(&sandbox, "latest"), roles(&sandbox, "other")], ["uaua", "ua"]);
}

#[test]
#[ignore = "needs a real Hermes"]
fn an_overlay_leaves_no_secret_and_no_trace_of_itself() {
    let (sandbox, _hermes, _model) = real();
    says(&sandbox, &with(turn("hermes", "job", "hi"), &["--set", "model.api_key=SECRET-4711"]), "turn=1");
    assert!(fs::read_to_string(sandbox.path("model.log")).unwrap().contains("SECRET-4711"));
    let has_secret = |bytes: &Vec<u8>| bytes.windows(11).any(|part| part == b"SECRET-4711");
    assert_eq!(sandbox.files().iter().find(|(_, bytes)| has_secret(bytes)).map(|(path, _)| path), None);
    let record = sandbox.run(&["export", "-"]).succeeds().json();
    assert!(matches!(record["profile_name"].as_str(), None | Some("default")), "{}", record["profile_name"]);
    assert!(!record["system_prompt"].as_str().unwrap().contains(".petasos"));
}

#[test]
#[ignore = "needs a real Hermes"]
fn a_background_job_does_not_fail_a_finished_turn() {
    let (sandbox, _hermes, _model) = real();
    let job = r#"[[tool terminal {"command": "sleep 280", "background": true, "notify_on_complete": true}]]"#;
    says(&sandbox, &with(turn("hermes", "job", job), &["--timeout", "200"]), "tool said");
    assert_eq!(roles(&sandbox, "job"), "uata");
}

#[test]
#[ignore = "needs a real Hermes"]
fn a_turn_of_hermes_waits_for_one_of_the_direct_engine() {
    let (sandbox, hermes, _model) = real();
    hermes.ask(&sandbox, "db.create_session('job', 'cli')");
    let ours = spawn(&sandbox, &turn("direct", "job", "codeword is YEW [[slow 12]]"));
    wait_until("the lease is taken", || sandbox.value::<bool>("SELECT count(*) FROM session_turn_leases"));
    let theirs = hermes.run(&sandbox, &["chat", "-Q", "--resume", "job", "-q", "so"]).succeeds();
    finish(ours).succeeds();
    assert!(theirs.stdout.contains("turn=2 codeword=YEW"), "{theirs:?}");
    assert_eq!(roles(&sandbox, "job"), "uaua");
}

#[test]
#[ignore = "needs a real Hermes"]
fn where_wal_fails_it_runs_in_delete_mode() {
    let (mut sandbox, hermes, _model) = real();
    sandbox.break_wal("protocol");
    with_settings(&sandbox, "database: {journal_mode: delete}", || {
        says(&sandbox, &turn("direct", "job", "codeword is ELM"), "turn=1");
        assert!(hermes.run(&sandbox, &["sessions", "list"]).succeeds().stdout.contains("job"));
        says(&sandbox, &turn("hermes", "job", "so"), "turn=2 codeword=ELM");
    });
    assert_eq!(sandbox.json(&["status"])["journal_mode"], "delete");
}
