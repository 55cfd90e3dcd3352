//! A command takes the conversations that were meant, and says what it passes over.

use std::fs;

use serde_json::json;

use crate::support::{Sandbox, Terminal, key, now, wait_until};
use crate::turn::model::Model;

const ENDED: &str = "ended_at = started_at + 1, end_reason = 'cli_close'";
const DAY: f64 = 86_400.0;
const CTRL_T: &str = "\x14";

fn with_model(sandbox: &Sandbox) -> Model {
    let model = Model::start();
    sandbox.configure(&format!("model: {{provider: custom, default: m, base_url: '{}'}}\n", model.url));
    model
}

fn turn(name: &str) -> [&str; 6] {
    ["--engine", "direct", "--resume", name, "-z", "hello"]
}

#[test]
fn the_words_that_set_a_title_lead_back_to_it() {
    let sandbox = Sandbox::empty();
    let _model = with_model(&sandbox);
    sandbox.seed().chat("talk", 1_000.0, "").message("talk", "assistant", "hello", 1_001.0);
    for typed in ["می\u{200c}خواهم", "two  spaces", " padded "] {
        sandbox.json(&["title", "talk", typed]);
        let reply = sandbox.json(&turn(typed));
        assert_eq!((&reply["session_id"], &reply["warnings"]), (&json!("talk"), &json!([])), "{typed}");
        assert_eq!(sandbox.json(&["show", typed])["session"]["id"], "talk");
        assert_eq!(sandbox.ids(&["list", "--title", typed.trim()]), ["talk"]);
    }
    sandbox.json(&["title", "talk", "Café ✈\u{fe0f}"]);
    assert_eq!(sandbox.json(&turn("Cafe\u{301} ✈"))["session_id"], "talk");
}

#[test]
fn a_linked_worktree_finds_its_own_conversations_and_else_resumes_in_its_project() {
    let sandbox = Sandbox::empty();
    let (main, worktree) = (sandbox.path("main"), sandbox.path("work"));
    fs::create_dir_all(main.join(".git/worktrees/work")).unwrap();
    fs::write(worktree.join(".git"), format!("gitdir: {}/.git/worktrees/work\n", main.display())).unwrap();
    let held_in =
        |cwd: &std::path::Path| format!("cwd = '{}', git_repo_root = '{}'", cwd.display(), main.display());
    sandbox.seed().chat("in-main", 2_000.0, &held_in(&main)).chat("unrelated", 3_000.0, "cwd = '/srv'");
    sandbox.script("hermes", "exit 0");
    assert_eq!(sandbox.json(&["resume", "--dry-run"])["id"], "in-main");
    sandbox.seed().chat("in-worktree", 1_000.0, &held_in(&worktree));
    assert_eq!(sandbox.ids(&["list", "--here"]), ["in-worktree"]);
    assert_eq!(sandbox.json(&["resume", "--dry-run"])["id"], "in-worktree");
}

#[test]
fn one_rule_judges_new_ids_and_none_that_exist() {
    let sandbox = Sandbox::empty();
    let _model = with_model(&sandbox);
    fs::create_dir_all(sandbox.home.join("profiles/other")).unwrap();
    for id in ["a*", "-rf", "sessions", "~x"] {
        let record = json!({"id": id, "started_at": 1_000, "messages": []}).to_string();
        let (name, import) =
            (format!("--resume={id}"), || sandbox.run_with_input(&["import", "-"], record.as_bytes()));
        let turn = ["--engine", "direct", &name, "-z", "hello"];
        sandbox.error(&turn, 2, "usage");
        import().exits(1);
        sandbox.seed().chat(id, 1_000.0, "");
        import().succeeds();
        assert_eq!(sandbox.json(&turn)["session_id"], id);
        sandbox.sql(&format!("UPDATE sessions SET {ENDED}"));
        assert_eq!(sandbox.json(&["move", "-y", "--to", "other", "--", id])["conversations"], 1);
    }
}

#[test]
fn filter_words_alone_count_and_reach_every_row() {
    let sandbox = Sandbox::empty();
    let seed = sandbox.seed();
    (0..150).for_each(|number| {
        _ = seed.chat(&format!("chat-{number}"), 1e9 + f64::from(number), "source = 'slack'")
    });
    seed.chat("other", 2e9, "");
    drop(seed);
    let mut terminal = Terminal::petasos(&sandbox, &["pick", "source:slack"], (100, 24));
    terminal.sees("150 ").send(&key::DOWN.repeat(63)).sees("─ prompt of chat-86");
    wait_until("the rows after the first 64 are reached", || {
        terminal.send(key::DOWN).screen().contains("chat-85")
    });
}

#[test]
fn the_ages_that_a_list_prints_are_understood_and_minutes_are_pointed_out() {
    let sandbox = Sandbox::empty();
    sandbox.seed().chat("years", now() - 800.0 * DAY, ENDED).chat("months", now() - 100.0 * DAY, ENDED);
    sandbox.seed().chat("days", now() - 2.0 * DAY, ENDED);
    assert_eq!(sandbox.ids(&["list", "--older-than", "3mo"]), ["months", "years"]);
    assert_eq!(sandbox.ids(&["list", "--older-than", "2y"]), ["years"]);
    let told = sandbox.run(&["prune", "--older-than", "3m", "--dry-run"]).succeeds().stderr;
    assert!(told.contains("3m means 3 minutes") && told.contains("last active before 20"), "{told}");
    Terminal::petasos(&sandbox, &[], (120, 24))
        .sees("prompt of days")
        .enter("/prune 3m")
        .sees("3m means 3 minutes");
}

#[test]
fn marks_that_are_out_of_sight_are_asked_about_and_pick_prints_them() {
    let sandbox = Sandbox::empty();
    sandbox.seed().chat("kiln", 2e9, "title = 'Kiln'").chat("glaze", 1e9, "title = 'Glaze'");
    let mut terminal = Terminal::petasos(&sandbox, &[], (120, 24));
    terminal.sees("Kiln").send(CTRL_T).sees("1 marked").send("glaze").sees_no("Kiln");
    terminal.send("\x10").enter("archive").sees("/archive on the marked conversations?").sees("“Kiln”");
    assert_eq!(sandbox.ids(&["list"]), ["kiln", "glaze"]);
    terminal.send("y").sees("“Kiln” is archived");
    sandbox.json(&["unarchive", "kiln"]);

    let mut picker = Terminal::petasos(&sandbox, &["pick"], (120, 24));
    assert_eq!(
        picker.sees("Glaze").send(CTRL_T).send(CTRL_T).sees("2 marked").send(key::ENTER).exit_code(),
        0
    );
    picker.sees("kiln\nglaze");
}

#[test]
fn a_source_in_any_case_is_found_and_a_wrong_source_or_home_is_pointed_out() {
    let sandbox = Sandbox::empty();
    sandbox.seed().chat("chat", 1e9, "source = 'telegram'").chat("own", 2e9, "source = 'MyApp'");
    assert_eq!(sandbox.ids(&["list", "--source", "Telegram"]), ["chat"]);
    assert_eq!(sandbox.ids(&["list", "--source", "myapp"]), ["own"]);
    assert!(sandbox.run(&["list", "--source", "telegran"]).succeeds().stderr.contains("MyApp, telegram"));
    assert!(sandbox.run(&["search", "prompt source:telegran"]).succeeds().stderr.contains("MyApp, telegram"));
    let told = sandbox.run(&["list", "--home", sandbox.path("").to_str().unwrap()]).succeeds().stderr;
    assert!(told.contains(&format!("did you mean --home {}", sandbox.home.display())), "{told}");
}

#[test]
fn prune_and_archive_always_say_what_they_pass_over() {
    let sandbox = Sandbox::empty();
    sandbox.seed().chat("ended", 1e9, ENDED).chat("open", 1e9, "").chat(
        "away",
        1e9,
        &format!("archived = 1, {ENDED}"),
    );
    for command in ["prune", "archive"] {
        let told = sandbox.run(&[command, "--older-than", "30", "--dry-run"]).succeeds().stderr;
        assert!(told.contains("never ended: 1 conversation. Add --include-open"), "{told}");
        assert_eq!(told.contains("--include-archived"), command == "prune");
    }
    assert_eq!(sandbox.json(&["prune", "--dry-run"])["left_out"], json!({"open": 1, "archived": 1}));
}

#[test]
fn an_upper_limit_goes_by_the_rows_and_doctor_mends_the_counter() {
    let sandbox = Sandbox::empty();
    sandbox.seed().chat("stale", 1e9, ENDED).session("empty", 1e9, ENDED);
    sandbox.sql("UPDATE sessions SET message_count = 0");
    assert_eq!(sandbox.ids(&["list", "--max-messages", "0"]), ["empty"]);
    assert_eq!(sandbox.json(&["prune", "-y", "--max-messages", "0"])["messages"], 0);
    assert!(sandbox.run(&["doctor"]).succeeds().stdout.contains("count of messages is wrong"));
    assert_eq!(sandbox.json(&["repair"])["steps"], json!(["recount"]));
    assert_eq!(sandbox.value::<i64>("SELECT message_count FROM sessions"), 1);
}

#[test]
fn a_person_is_asked_about_backup_list_and_a_script_is_not() {
    let sandbox = Sandbox::latest();
    let mut terminal = Terminal::petasos(&sandbox, &["backup", "list"], (160, 24));
    assert_eq!(terminal.sees("to a file named list?").enter("").sees("Nothing was written").exit_code(), 0);
    assert!(!sandbox.path("work/list").exists());
    sandbox.run(&["backup", "list"]).succeeds();
    assert!(sandbox.path("work/list").exists());
}
