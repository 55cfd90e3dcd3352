//! `maintain`, and its schedule.

use std::fs;

use serde_json::json;

use super::*;
use crate::support::now;

const RULES: &str = r#"
[maintain]
backups = 7

[[rule]]
action = "move-out"
source = "cron"
after = "14d"

[[rule]]
action = "delete"
cron-job = "Disk check"
after = 3

[[rule]]
action = "delete"
tag = "scratch"
filter = "model:small"
after = "1w"
"#;

fn with_runs() -> Sandbox {
    let sandbox = with_a_chat();
    let seed = sandbox.seed();
    for (job, name) in [("aaaaaaaaaaaa", "disk check"), ("bbbbbbbbbbbb", "news")] {
        for days in [1, 5, 20] {
            let cells = format!("source = 'cron', title = '{name} · {days}', {ENDED}");
            seed.chat(
                &format!("cron_{job}_202601{days:02}_060000"),
                now() - f64::from(days) * 86_400.0,
                &cells,
            );
        }
    }
    seed.chat("scratch", 1e9, &format!("model = 'small', {ENDED}")).chat(
        "pinned",
        1e9,
        &format!("model = 'small', pinned = 1, {ENDED}"),
    );
    drop(seed);
    ["scratch", "pinned", "chat"].iter().for_each(|id| drop(sandbox.json(&["tag", id, "scratch"])));
    sandbox
}

fn counts(answer: &Value) -> Vec<Value> {
    let rules = answer["rules"].as_array().unwrap().iter().filter(|it| it["profile"] == "default");
    rules.map(|it| json!([it["action"], it["line"], it["conversations"], it["backup"].is_string()])).collect()
}

fn maintenance(sandbox: &Sandbox) -> String {
    let it = finding(sandbox, "maintenance");
    format!("{} {} {}", it["severity"], it["message"], it["cause"])
}

#[test]
fn the_rules_do_what_their_preview_says_in_every_profile_and_then_nothing_more() {
    let sandbox = with_runs();
    fs::create_dir_all(sandbox.home.join("profiles/lab")).unwrap();
    fs::create_dir_all(sandbox.home.join("profiles/unused")).unwrap();
    fs::copy(sandbox.store(), sandbox.home.join("profiles/lab/state.db")).unwrap();
    sandbox.settings(RULES);
    let expected = json!([
        ["keep", null, 8, false],
        ["delete", 10, 2, false],
        ["delete", 15, 1, false],
        ["move-out", 5, 1, false],
        ["backup", null, 0, true]
    ]);
    assert_eq!(json!(counts(&sandbox.untouched(|| sandbox.json(&["maintain", "--dry-run"])))), expected);
    assert_eq!(json!(counts(&sandbox.json(&["maintain"]))), expected);
    for profile in ["default", "lab"] {
        let rows = sandbox.json(&["list", "--source", "cron", "-p", profile]);
        let mut rows: Vec<_> = rows
            .as_array()
            .unwrap()
            .iter()
            .map(|it| format!("{} {}", it["title"], it["only_kept"]))
            .collect();
        rows.sort();
        assert_eq!(
            rows,
            [
                r#""disk check · 1" false"#,
                r#""news · 1" false"#,
                r#""news · 20" true"#,
                r#""news · 5" false"#
            ]
        );
    }
    assert!(
        sandbox.stores("pinned") && sandbox.stores("chat") && maintenance(&sandbox).contains("went well")
    );
    assert!(counts(&sandbox.json(&["maintain"])).iter().all(|it| it[2] == 0 && it[3] == false));

    sandbox.settings("[[rule]]\naction = 'delete'\ncron-job = 'bbbbbbbbbbbb'\nafter = '10d'\n[[rule]]\naction = 'keep'\nsource = 'cron'");
    sandbox.seed().chat("not chosen", 1e9, "");
    assert_eq!(counts(&sandbox.json(&["maintain"]))[1][2], 1, "a delete reaches what is only kept");
    assert_eq!(sandbox.row("not chosen")["kept"], false);
}

#[test]
fn the_preview_counts_a_pinned_conversation_with_no_copy_as_the_run_does() {
    let sandbox = with_a_chat();
    sandbox.sql("UPDATE sessions SET pinned = 1");
    sandbox.seed().chat("other", 1e9, ENDED);
    let preview = sandbox.untouched(|| sandbox.json(&["maintain", "--dry-run"]));
    for answer in [preview, sandbox.json(&["maintain"])] {
        assert_eq!(counts(&answer), [json!(["keep", null, 1, false])]);
        assert_eq!(answer["rules"][0]["passed_over"], 1);
    }
    assert_eq!(sandbox.row("chat")["kept"], true);
}

#[test]
fn with_no_rules_it_only_keeps_and_one_run_waits_for_another() {
    let sandbox = with_runs();
    let before = fs::read(sandbox.store()).unwrap();
    assert_eq!(counts(&sandbox.json(&["maintain"])), [json!(["keep", null, 8, false])]);
    assert!(fs::read(sandbox.store()).unwrap() == before);
    let lock = fs::File::open(sandbox.home.join(".petasos/maintenance.lock")).unwrap();
    lock.lock().unwrap();
    sandbox.untouched(|| sandbox.error(&["maintain", "--wait", "0"], 75, "busy"));
}

#[test]
fn a_mistake_gets_its_line_and_cause_and_nothing_runs() {
    let sandbox = with_runs();
    for (rule, line, cause) in [
        ("action = 'delet'", 3, "did you mean `delete`"),
        ("action = 'delete'\nsource = 'cron'", 2, "needs an age"),
        ("source = 'cron'", 2, "no action"),
        ("action = 'delete'\nafter = '3d'\nsorce = 'cron'", 5, "did you mean `source`"),
        ("action = 'delete'\nafter = 'soon'", 4, "not a time"),
        ("action = 'delete'\nafter = '3m'", 4, "minutes"),
        ("action = 'delete'\nafter = 0", 4, "at once"),
        ("action = 'delete'\nafter = 3\nsource = ''", 5, "is empty"),
        ("action = 'delete'\nafter = 3\nfilter = 'sorce:cron'", 5, "cannot search for text"),
        ("action = 'delete'\nafter = 3\nfilter = '-is:red'", 5, "not one of"),
        ("action = 'delete'\nafter = 3\nfilter = 'in:.'", 5, "depends on where"),
        ("action = 'keep'\n[maintain]\nbackups = 'seven'", 5, "must be a count"),
    ] {
        sandbox.settings(format!("version = 1\n[[rule]]\n{rule}\n"));
        let told = sandbox.untouched(|| sandbox.error(&["maintain"], 2, "usage"));
        assert!(told.contains(&format!("line {line} |")) && told.contains(cause), "{rule}: {told}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_crontab_line_is_shown_and_installed_and_runs_and_the_doctor_watches_it() {
    let sandbox = with_runs();
    let table = sandbox.path("work/crontab");
    sandbox.script("systemctl", "exit 1");
    sandbox
        .script("crontab", &format!("if [ $1 = -l ]; then cat '{0}'; else cat > '{0}'; fi", table.display()));
    fs::write(&table, "0 * * * * mine\n").unwrap();
    let daily = ["maintain", "--schedule", "daily"];
    assert!(sandbox.untouched(|| sandbox.run(&daily)).exits(2).stdout.contains("30 3 * * *"));
    for _ in 0..2 {
        assert_eq!(sandbox.json(&[&daily[..], &["-y"]].concat())["installed"], true);
    }
    let text = fs::read_to_string(&table).unwrap();
    let ["0 * * * * mine", line] = text.lines().collect::<Vec<_>>()[..] else { panic!("{text}") };
    assert!(!line.replace("\\%", "").contains('%'), "cron would cut {line}");
    let command = line.strip_prefix("30 3 * * * ").unwrap().replace("\\%", "%");
    let run = || {
        sandbox
            .program("sh")
            .args(["-c", &command])
            .env_remove("HERMES_HOME")
            .output()
            .unwrap()
            .status
            .success()
    };
    assert!(run() && sandbox.row("chat")["kept"] == true);

    let settings = sandbox.settings("[[rule]]\naction = 'burn'");
    assert!(!run() && maintenance(&sandbox).contains("failed") && maintenance(&sandbox).contains("line 2"));
    fs::remove_file(settings).unwrap();
    let record = json!({"version": 1, "scheduled_at": 1e9, "last_run": {"started_at": now() - 3e5, "ending": "unknown"}});
    fs::write(sandbox.home.join(".petasos/maintenance.json"), record.to_string()).unwrap();
    assert!(maintenance(&sandbox).contains("overdue"));
    sandbox.json(&["maintain", "--schedule", "off"]);
    assert_eq!(fs::read_to_string(&table).unwrap(), "0 * * * * mine\n");
    assert!(maintenance(&sandbox).contains("did not finish"));

    sandbox.script("crontab", "[ $1 = -l ] && echo 'permission denied' >&2 && exit 1; touch replaced");
    assert!(sandbox.error(&[&daily[..], &["-y"]].concat(), 1, "io").contains("permission denied"));
    assert!(!sandbox.path("work/replaced").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_systemd_timer_is_installed_and_removed_and_a_failure_leaves_none() {
    let (sandbox, daily) = (with_a_chat(), ["maintain", "--schedule", "daily", "-y"]);
    let units = || fs::read_dir(sandbox.path("user/.config/systemd/user")).map_or(0, Iterator::count);
    sandbox.script("crontab", "exit 0");
    sandbox.script("systemctl", "echo \"$@\" >> calls");
    assert_eq!(
        sandbox.untouched(|| sandbox.json(&[&daily[..], &["--dry-run"]].concat()))["scheduler"],
        "systemd"
    );
    assert_eq!(units(), 0);
    sandbox.json(&daily);
    assert!(
        units() == 2
            && fs::read_to_string(sandbox.path("work/calls"))
                .unwrap()
                .contains("--user enable --now petasos-maintain-")
    );
    sandbox.json(&["maintain", "--schedule", "off"]);
    sandbox.script("systemctl", "[ $2 != enable ] || { echo refused >&2; exit 1; }");
    assert!(sandbox.error(&daily, 1, "io").contains("refused") && units() == 0);
}
