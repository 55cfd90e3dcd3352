use std::fs;

use super::DOCKER;
use crate::support::{HeldStore, RELEASES, Sandbox, label, now};

fn sessions(sandbox: &Sandbox) -> Vec<String> {
    sandbox.column("SELECT json_array(id, ended_at, end_reason, model_config) FROM sessions")
}

#[test]
fn resuming_reopens_the_parent_and_keeps_its_older_branch_listed_on_every_release() {
    for release in RELEASES {
        let sandbox = Sandbox::release(release);
        sandbox.script("hermes", r#"echo "$* in $HERMES_HOME""#);
        let resumed = sandbox.run(&["resume", "Cache design"]).succeeds();
        assert_eq!(
            resumed.stdout,
            format!(
                "-p default --resume {} in {}\n",
                label(release, "branch_parent"),
                sandbox.home.display()
            )
        );
        assert!(sandbox.json(&["show", "Cache design"])["session"]["ended_at"].is_null());
        assert!(sandbox.ids(&["list", "--limit", "-1"]).contains(&label(release, "branch")), "{release}");
    }
}

#[test]
fn the_session_is_as_it_was_if_hermes_cannot_be_started() {
    let sandbox = Sandbox::release("0.13.0");
    let before = sessions(&sandbox);
    assert!(
        sandbox
            .untouched(|| sandbox.error(&["resume", "Cache design"], 1, "hermes_missing"))
            .contains("PATH")
    );
    let hermes = sandbox.script("hermes", "exit 127");
    sandbox.run(&["resume", "Cache design"]).exits(127);
    fs::write(hermes, "#!/no/such/python\n").unwrap();
    sandbox.error(&["resume", "Cache design"], 1, "hermes_missing");
    assert_eq!(sessions(&sandbox), before);
}

#[test]
fn hermes_starts_in_the_sessions_directory_unless_that_is_gone_or_unwanted() {
    let sandbox = Sandbox::latest();
    sandbox.script("hermes", "pwd");
    let (here, there) = (format!("{}\n", sandbox.path("work").display()), sandbox.path("tmp"));
    let gone = sandbox.run(&["resume", DOCKER]).succeeds();
    assert!(gone.stdout == here && gone.stderr.contains("no longer exists"), "{gone:?}");
    sandbox.sql(&format!("UPDATE sessions SET cwd = '{}'", there.display()));
    assert_eq!(sandbox.run(&["resume", DOCKER]).stdout, format!("{}\n", there.display()));
    assert_eq!(sandbox.run(&["resume", DOCKER, "--no-restore-cwd"]).stdout, here);
}

#[test]
fn a_conversation_that_runs_elsewhere_gives_a_warning_and_an_odd_id_stays_an_id() {
    let sandbox = Sandbox::empty();
    sandbox.script("hermes", r#"echo "$*""#);
    sandbox.seed().chat("--yolo", now(), "title = 'busy'");
    let mut hermes = HeldStore::open(&sandbox.store());
    hermes.sql("BEGIN IMMEDIATE");
    // It is open already, so it needs no write.
    let resumed = sandbox.run(&["resume", "busy", "--wait", "0"]).succeeds();
    assert!(resumed.stderr.contains("may be running elsewhere"), "{resumed:?}");
    assert_eq!(resumed.stdout, "-p default --resume=--yolo\n");
}

#[test]
#[ignore = "needs the upstream store"]
fn upstream_resume_unarchives_only_what_the_sweep_archived() {
    let sandbox = Sandbox::upstream();
    sandbox.script("hermes", "exit 0");
    for (session, stays_archived) in [("20260710_130000", false), ("Old kubernetes notes", true)] {
        sandbox.run(&["resume", session]).succeeds();
        assert_eq!(sandbox.json(&["show", session])["session"]["archived"], stays_archived);
    }
}

#[test]
fn the_flags_of_hermes_mean_resume_and_settings_reach_it_through_an_overlay() {
    let sandbox = Sandbox::latest();
    sandbox.script("hermes", r#"echo "$*"; cat "$HERMES_HOME/config.yaml" || true"#);
    assert!(sandbox.run(&["-r", "Fix Docker build"]).succeeds().stdout.contains(DOCKER));
    assert!(sandbox.run(&["--continue"]).succeeds().stdout.contains(super::CHAIN_TIP));
    sandbox.error(&["--continue", "no such title"], 2, "usage");
    sandbox.error(&["--yolo"], 2, "usage");

    let overlaid = sandbox.run(&["resume", DOCKER, "--set", "agent.max_turns=7"]).succeeds().stdout;
    assert!(overlaid.starts_with("--resume") && overlaid.contains("max_turns"), "{overlaid}");
    assert!(!sandbox.home.join("config.yaml").exists());
}
