//! Reading a conversation truly, taking parts of it, and keeping conversations in order.

mod fidelity;
mod ordering;

use serde_json::{Value, json};

use crate::support::{Sandbox, Terminal, key};

fn with_reply(reply: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.seed().chat("talk", 100.0, "title = 'Weir design'").message("talk", "assistant", reply, 101.0);
    sandbox
}

fn texts(messages: &Value) -> Vec<&str> {
    messages.as_array().unwrap().iter().map(|it| it["text"].as_str().unwrap_or_default()).collect()
}

#[test]
fn hermes_own_text_is_never_taken_for_the_users() {
    let sandbox = Sandbox::empty();
    let (seed, asked) = (
        sandbox.seed(),
        "[Replying to: \"Earlier\"]\n\nWhy so?\n\n<memory-context>\nLikes tea.\n</memory-context>",
    );
    seed.session("noisy", 1.0, "")
        .message("noisy", "user", "[System: The active model has changed.]", 1.0)
        .message("noisy", "user", asked, 2.0);
    seed.session("mute", 3.0, "").message("mute", "assistant", "", 3.0);
    seed.with(r#"codex_message_items = '[{"type":"message","content":[{"type":"output_text","text":"Quokkas smile."}]}]'"#);
    seed.session("image", 4.0, "").message(
        "image",
        "user",
        "\0json:[{\"type\":\"text\",\"text\":\"A kiln\"},{\"type\":\"image_url\"}]",
        4.0,
    );
    drop(seed);
    let labels: Vec<_> = sandbox
        .run(&["list"])
        .stdout
        .lines()
        .map(|line| line.split('\t').nth(4).unwrap().to_owned())
        .collect();
    assert_eq!(labels, ["A kiln", "Quokkas smile.", "Why so?"]);
    assert_eq!(sandbox.json(&["list"])[0]["preview"], "A kiln");
    assert_eq!(sandbox.ids(&["search", "quokkas"]), ["mute"]);
    let shown = sandbox.run(&["show", "noisy"]).stdout;
    assert!(
        shown.matches("\nyou ").count() == 1 && shown.contains("▸ notice") && !shown.contains("tea"),
        "{shown}"
    );
    assert!(sandbox.run(&["show", "noisy", "--expand"]).stdout.contains("Likes tea."));
    assert_eq!(
        sandbox.run(&["export", "--only", "user-prompts", "--session-id", "noisy"]).json()["text"],
        "Why so?"
    );
}

#[test]
fn long_runs_of_marks_are_exported_whole() {
    let marks = "*".repeat(30_000);
    let sandbox = with_reply(&format!("{marks}a{marks}"));
    sandbox.seed().message("talk", "user", &"[System: The [a]\n\n".repeat(20_000), 102.0);
    assert!(
        sandbox.run(&["export", "-", "--format", "html"]).succeeds().stdout.matches('*').count() > 59_000
    );
}

#[test]
fn show_takes_a_part_of_the_latest_conversation() {
    let sandbox = with_reply("Run:\n\n```sh\n$ make\ttest\nok\n```");
    sandbox.seed().message("talk", "tool", "ghp_0123456789abcdefGHIJ0123456789abcdef", 102.0);
    assert_eq!(sandbox.run(&["show", "--code"]).stdout, "make\ttest\n");
    assert_eq!(texts(&sandbox.json(&["show", "--last", "1", "--redact"])["messages"]), ["ghp_01...cdef"]);
    assert!(texts(&sandbox.json(&["show", "--last", "1", "--no-tools"])["messages"])[0].starts_with("Run:"));
    assert_eq!(texts(&sandbox.json(&["show", "--at", "2"])["messages"]).len(), 2);
    assert!(
        sandbox
            .run(&["show", "--markdown"])
            .stdout
            .starts_with("# Weir design\n\n## User\n\nprompt of talk\n\n## Assistant\n")
    );
    sandbox.error(&["show", "--at", "9"], 1, "not_found");
    Sandbox::empty().error(&["show"], 1, "not_found");
}

#[test]
fn a_branch_shows_where_it_forked_and_what_differs() {
    let sandbox = with_reply("Shared.");
    let branch = sandbox.json(&["branch", "talk"])["id"].as_str().unwrap().to_owned();
    sandbox.seed().message("talk", "user", "Left", 2e9).message(&branch, "user", "Right", 2e9);
    let shown = sandbox.run(&["show", &branch]).stdout;
    assert!(
        shown.find("Shared.") < shown.find("branched here from “Weir design”")
            && shown.find("branched here") < shown.find("Right"),
        "{shown}"
    );
    let diff = sandbox.json(&["diff", &branch]);
    assert_eq!(
        (&diff["shared"], texts(&diff["left"]), texts(&diff["right"])),
        (&json!(2), vec!["Left"], vec!["Right"])
    );
    sandbox.error(&["diff", "talk"], 2, "usage");
}

#[test]
fn a_person_can_read_by_part_of_a_title_and_a_script_cannot() {
    let sandbox = with_reply("Fold the crest.");
    sandbox.error(&["show", "weir"], 1, "not_found");
    Terminal::petasos(&sandbox, &["show", "weir", "--no-pager"], (80, 24)).sees("Fold the crest.");
    assert_eq!(Terminal::petasos(&sandbox, &["pin", "weir"], (80, 24)).exit_code(), 1);
    sandbox.seed().chat("second", 50.0, "title = 'Old weir'");
    let mut picker = Terminal::petasos(&sandbox, &["show", "weir", "--no-pager"], (80, 24));
    picker.sees("2 conversations").send(key::DOWN).send("\r").sees("prompt of second");
    assert_eq!(picker.exit_code(), 0);
}

#[test]
fn a_command_reaches_the_systems_clipboard_and_a_conversation_the_editor() {
    let mut sandbox = with_reply("Try:\n\n```console\n$ ss -ltnp\nLISTEN\n```");
    sandbox.script("xclip", "cat > draft; mv draft copied");
    sandbox.script("editor", "cp \"$1\" draft; mv draft edited");
    sandbox.set("DISPLAY", ":9").set("EDITOR", "editor");
    let mut browser = Terminal::petasos(&sandbox, &[], (120, 24));
    let has = |name: &str, text: &str| {
        std::fs::read_to_string(sandbox.path("work").join(name)).is_ok_and(|it| it.ends_with(text))
    };
    browser
        .sees("LISTEN")
        .send("\tc")
        .sees("copy it")
        .send("y")
        .until("the copy", |_| has("copied", "ss -ltnp"));
    browser.send("E").until("the editor", |_| has("edited", "LISTEN\n```\n")).sees("Weir design");
}

#[test]
fn a_misspelt_command_gets_a_suggestion() {
    assert!(Sandbox::new().error(&["lsit"], 2, "usage").contains("did you mean `petasos list`"));
}
