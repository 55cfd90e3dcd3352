//! The overlay home. Here Hermes is a shell that runs its argument in `HERMES_HOME`.

use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::json;

use super::*;
use crate::support::wait_until;

fn with_shell_as_hermes() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.script("hermes", "cd \"$HERMES_HOME\" && eval \"$1\"");
    let (home, work) = (sandbox.home.clone(), sandbox.path("work"));
    sandbox.set("REAL", home).set("WORK", work);
    sandbox
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

#[test]
fn hermes_gets_a_private_home_with_merged_settings_and_the_real_file_stays() {
    let sandbox = with_shell_as_hermes();
    let config = "model: small # mine\napprovals: {mode: off, timeout: 60}\nlist: [a, b]\n";
    fs::write(sandbox.home.join("config.yaml"), config).unwrap();
    fs::write(sandbox.home.join("active_profile"), "default").unwrap();
    fs::write(sandbox.path("work/more.yaml"), "approvals: {timeout: 5}\nagent: {max_turns: 1}\n").unwrap();
    let settings =
        ["agent.max_turns=9", "model.provider=x", "list.1=[1, '2']", "note=a: #1"].map(|it| ["--set", it]);
    let script = "cat config.yaml; echo changed > config.yaml; test ! -e active_profile && ls -ld \"$PWD\" >&2; exit 7";
    let outcome = sandbox
        .run(&[&["launch"], settings.as_flattened(), &["--config", "more.yaml", "--", script]].concat());
    assert_eq!(
        outcome.stdout,
        "model:\n  default: small\n  provider: x\napprovals:\n  mode: off\n  timeout: 5\nlist:\n  - a\n  -\n    - 1\n    - \"2\"\n\
         agent:\n  max_turns: 9\nnote: \"a: #1\"\n"
    );
    assert!(
        outcome.stderr.starts_with("drwx------") && outcome.stderr.contains("/.petasos/profiles/run-"),
        "{outcome:?}"
    );
    outcome.exits(7);
    sandbox.run(&["launch", "--", "kill -9 $$"]).exits(137);
    assert_eq!(read(sandbox.home.join("config.yaml")), config);
    assert!(leftovers(&sandbox, "profiles").is_empty());
}

#[test]
fn all_that_hermes_writes_reaches_the_real_home() {
    let sandbox = with_shell_as_hermes();
    fs::write(sandbox.path("user/secrets"), "old").unwrap();
    symlink(sandbox.path("user/secrets"), sandbox.home.join(".env")).unwrap();
    let script = "echo m > memories/MEMORY.md; echo s > sessions/one; echo a > auth.json; echo n > novel; mkdir -p deep/er; \
                  echo d > deep/er/file; echo new > draft; mv draft .env; echo db > new.db; echo log > new.db-wal; mkfifo pipe";
    assert_eq!(sandbox.run(&["launch", "--", script]).succeeds().stderr, "");
    let names =
        ["memories/MEMORY.md", "sessions/one", "auth.json", "novel", "deep/er/file", "new.db", "new.db-wal"];
    assert_eq!(names.map(|name| read(sandbox.home.join(name))).concat(), "m\ns\na\nn\nd\ndb\nlog\n");
    assert!(sandbox.home.join(".env").is_symlink() && read(sandbox.path("user/secrets")) == "new\n");
    assert!(!sandbox.home.join("config.yaml").exists() && !sandbox.home.join("SOUL.md").is_symlink());
}

#[test]
fn neither_side_of_a_clash_is_lost_and_the_store_is_never_replaced() {
    let sandbox = with_shell_as_hermes();
    let script = "echo ours > both; touch -t 202001010000 both; echo theirs > \"$REAL/both\"; \
                  mkdir d \"$REAL/d\"; echo 1 > d/one; echo 2 > \"$REAL/d/two\"; rm state.db; echo other > state.db";
    assert!(sandbox.run(&["launch", "--", script]).succeeds().stderr.contains("two versions of both"));
    let aside = leftovers(&sandbox, "rescued").pop().unwrap();
    assert_eq!([read(sandbox.home.join("both")), read(aside.join("both"))], ["theirs\n", "ours\n"]);
    assert_eq!(read(sandbox.home.join("d/one")) + &read(sandbox.home.join("d/two")), "1\n2\n");
    assert_eq!(read(aside.join("state.db")), "other\n");
    assert_eq!(sandbox.value::<i64>("SELECT count(*) FROM sessions"), 0);
}

#[test]
fn first_runs_at_once_on_a_fresh_home_all_last() {
    let rig = Rig::new();
    fs::remove_dir_all(&rig.home).unwrap();
    let run =
        |id: &str, prompt| spawn(&rig, &with(turn("hermes", id, prompt), &["--set", "agent.max_turns=2"]));
    let jobs: Vec<_> = (0..6).map(|job| run(&format!("job-{job}"), "codeword is ASH")).collect();
    jobs.into_iter().for_each(|job| drop(finish(job).succeeds()));
    assert_eq!(finish(run("job-3", "so")).succeeds().stdout, "turn=2 codeword=ASH to=so\n");
    let start = fake_hermes::last_start(&rig);
    assert!(
        start["arguments"][0] == "chat"
            && start["variables"]["HERMES_HOME"].as_str().unwrap().contains("/run-")
    );
    assert_eq!(rig.value::<i64>("SELECT count(*) FROM messages"), 14);
    assert!(rig.home.join("sessions").is_dir() && leftovers(&rig, "profiles").is_empty());
}

#[test]
fn an_overlay_is_swept_only_once_its_hermes_is_gone_too() {
    let sandbox = with_shell_as_hermes();
    let pid_file = sandbox.path("work/pid");
    let script = "echo kept > novel; echo m > memories/m; echo $$ > \"$WORK/pid\"; exec sleep 600";
    let start = || {
        let _ = fs::remove_file(&pid_file);
        let petasos = sandbox.command(&["launch", "--", script]).spawn().unwrap();
        wait_until("Hermes runs", || fs::read_to_string(&pid_file).is_ok_and(|pid| pid.ends_with('\n')));
        (petasos, read(&pid_file).trim().parse().unwrap())
    };
    let (mut petasos, hermes) = start();
    petasos.kill().and_then(|()| petasos.wait()).unwrap();
    sandbox.run(&["launch", "--", "true"]).succeeds();
    assert_eq!(leftovers(&sandbox, "profiles").len(), 2);
    signal(hermes, Signal::SIGKILL);
    wait_until("Hermes is gone", || !is_running(hermes));

    fs::write(sandbox.path("user/precious"), "mine").unwrap();
    symlink(sandbox.path("user"), sandbox.home.join(".petasos/profiles/run-00000000000000ff")).unwrap();
    let (mut petasos, _) = start();
    assert_eq!(read(sandbox.home.join("novel")), "kept\n");
    signal(petasos.id(), Signal::SIGTERM);
    assert_eq!(petasos.wait().unwrap().code(), Some(143));
    assert!(leftovers(&sandbox, "profiles").is_empty());
    assert_eq!(read(sandbox.path("user/precious")) + &read(sandbox.home.join("memories/m")), "minem\n");
}

#[test]
fn the_links_of_a_stale_overlay_stay_out_of_a_home_that_has_moved() {
    let sandbox = with_shell_as_hermes();
    let stale = sandbox.home.join(".petasos/profiles/run-00000000000000ff");
    fs::create_dir_all(&stale).unwrap();
    symlink("/former/home/auth.json", stale.join("auth.json")).unwrap();
    sandbox.run(&["launch", "--", "true"]).succeeds();
    assert!(!stale.exists() && !sandbox.home.join("auth.json").is_symlink());
}

#[test]
fn a_plan_or_a_refusal_touches_nothing() {
    let sandbox = with_shell_as_hermes();
    fs::write(sandbox.path("work/list.yaml"), "- a").unwrap();
    sandbox.untouched(|| {
        let arguments = ["launch", "--dry-run", "--set", "model.api_key=secret", "--", "chat"];
        let plan = sandbox.json(&arguments);
        assert_eq!((&plan["settings"], &plan["argv"][1]), (&json!(["model.api_key"]), &json!("chat")));
        assert!(plan["creates"].as_array().unwrap().contains(&json!("state.db")));
        let text = sandbox.run(&arguments).succeeds().stdout;
        assert!(text.contains("model.api_key") && !text.contains("secret"));
        for wrong in [
            ["--set", "a..b=1"],
            ["--set", "a=[1"],
            ["--config", "absent"],
            ["--config", "list.yaml"],
            ["--", "--profile=x"],
        ] {
            sandbox.error(&[&["launch"][..], &wrong].concat(), 2, "usage");
        }
    });
    fs::create_dir(sandbox.store()).unwrap();
    for arguments in [&["launch"][..], &["launch", "--dry-run"], &["-z", "hi", "--set", "a=1"]] {
        assert!(sandbox.untouched(|| sandbox.error(arguments, 1, "io")).contains("it is a directory"));
    }
}

#[test]
fn an_existing_store_is_kept_as_it_is_and_a_hermes_that_cannot_start_leaves_no_overlay() {
    let sandbox = Sandbox::latest();
    let before = fs::read(sandbox.store()).unwrap();
    fs::write(sandbox.script("hermes", ""), "#!/no/such/interpreter\n").unwrap();
    sandbox.error(&["launch"], 1, "hermes_missing");
    assert!(fs::read(sandbox.store()).unwrap() == before && leftovers(&sandbox, "profiles").is_empty());
}
