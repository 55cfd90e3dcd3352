//! Every example in `--help`, the README and the manual, typed into a shell on the demo's conversations.

use std::path::Path;

use super::*;
use crate::manual::help;
use crate::support::{Terminal, key};

/// Lines for other shells, which the `shells` tests run there. Here their part of petasos is run alone.
const FOR_OTHER_SHELLS: [(&str, &str); 2] = [
    (r#"eval "$(petasos completions zsh)""#, "petasos completions zsh"),
    ("petasos completions fish | source", "petasos completions fish"),
];

/// The only path outside the sandbox.
const SYSTEM_FOLDER: &str = "/var/lib/hermes-stores";
/// It stands for a message of the conversation that the example names.
const MESSAGE_ID: &str = "4711";

/// A home with all that the examples name.
fn stage() -> Rig {
    let mut rig = Rig::new();
    rig.copy_demo();
    rig.put_petasos_on_path();
    // The fake knows only headless turns.
    let hermes = rig.script(
        "interactive",
        r#"case " $* " in *" -Q "*|*" --help "*|*" --json "*) exec hermes "$@";; esac"#,
    );
    rig.sandbox.set("PETASOS_HERMES", hermes).set("PAGER", "cat").set("EDITOR", "true");
    fs::write(rig.path("work/cautious.yaml"), "approvals: {mode: manual}\n").unwrap();
    rig
}

/// Makes what a block reads, if it is not the block that makes it.
fn prepare(rig: &Rig, block: &str) {
    if block.contains("--from c") {
        rig.install_agent_histories();
    }
    let needs = [
        ("import all.jsonl", "export all.jsonl", &["export", "all.jsonl"][..]),
        ("restore backup.db", "backup backup.db", &["backup", "backup.db"]),
        ("--source backup.db", "backup backup.db", &["backup", "backup.db"]),
        ("petasos undo", "petasos prune", &["delete", "Licence audit", "--yes"]),
    ];
    for (_, _, command) in
        needs.iter().filter(|(reads, makes, _)| block.contains(reads) && !block.contains(makes))
    {
        rig.run(command).succeeds();
    }
}

/// Runs the lines in order in one home, as a user who says yes, picks the first row and leaves the browser.
fn run_block(block: &[&str]) {
    let (mut rig, server) = (stage(), Sandbox::current());
    if block.iter().any(|line| line.contains("host") || line.contains("server")) {
        fs::create_dir_all(server.home.join("profiles/lab")).unwrap();
        fake_hermes::install(&server);
        crate::hosts::serve_directly(&mut rig.sandbox, &server, "");
    }
    prepare(&rig, &block.join("\n"));
    let message: i64 = rig.value(
        "SELECT min(m.id) FROM messages m JOIN sessions s ON s.id = session_id WHERE title = 'Fix Docker build'",
    );
    for line in block {
        let line =
            FOR_OTHER_SHELLS.iter().fold(line.to_string(), |line, (whole, ours)| line.replace(whole, ours));
        let line = line.replace("serve --stdio", "</dev/null serve --stdio");
        let line = line.replace(SYSTEM_FOLDER, "../stores").replace(MESSAGE_ID, &message.to_string());
        let script = format!("set -o pipefail\n{line}\necho \"[exit $?]\"");
        let mut terminal = Terminal::start(&rig, "/usr/bin/env", &["bash", "-c", &script], (120, 40));
        let mut answered = 0;
        loop {
            let questions = |it: &Terminal| it.output().matches("[y/N]").count();
            let browses = |it: &Terminal| {
                it.inspect(vt100::Screen::alternate_screen) && it.screen().contains("F1 help")
            };
            let ended = |it: &Terminal| it.screen().contains("[exit ");
            terminal.until(&format!("{line} ends or asks"), |it| {
                ended(it) || browses(it) || questions(it) > answered
            });
            if ended(&terminal) {
                break;
            } else if browses(&terminal) {
                let key = if line.contains("petasos pick") { key::ENTER } else { key::CTRL_C };
                terminal.send(key).until(&format!("{line} leaves the browser"), |it| !browses(it));
            } else {
                answered += 1;
                terminal.enter("y");
            }
        }
        assert!(terminal.screen().contains("[exit 0]"), "{line}\n{}", terminal.screen());
    }
}

fn pages() -> Vec<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    // The reference is the help, and has no other examples.
    let paths =
        docs.filter(|path| path.extension().is_some_and(|it| it == "md") && !path.ends_with("reference.md"));
    paths.chain([root.join("README.md")]).map(|path| fs::read_to_string(path).unwrap()).collect()
}

/// The text outside fenced blocks. The scripts in those have their own tests, in `manual.rs`.
fn prose(page: &str) -> String {
    page.split("```").step_by(2).collect()
}

#[test]
fn the_examples_of_every_help_work() {
    for (_, text) in help::helps() {
        run_block(&help::examples(&text));
    }
}

#[test]
fn the_indented_examples_of_the_manual_work() {
    let mut count = 0;
    for page in pages() {
        for paragraph in prose(&page).split("\n\n") {
            let lines = paragraph.lines().filter_map(|line| line.strip_prefix("    "));
            let block: Vec<_> =
                lines.filter(|line| line.starts_with("petasos") || line.starts_with("mkdir -p ~")).collect();
            count += block.len();
            if !block.is_empty() {
                run_block(&block);
            }
        }
    }
    assert!(count > 25, "only {count} examples were found");
}

/// These hold placeholders, so they cannot run. With `--help` at the end, all that comes before is parsed.
#[test]
fn the_commands_within_sentences_parse() {
    let (sandbox, mut count) = (Sandbox::new(), 0);
    for page in pages() {
        for span in prose(&page).split('`').skip(1).step_by(2).filter(|span| span.starts_with("petasos ")) {
            let words = shell_words::split(&span.replace(['[', ']'], "")).unwrap();
            let words = words[1..]
                .iter()
                .map(String::as_str)
                .take_while(|word| !["--", "|", ">", "COMMAND"].contains(word));
            let outcome = sandbox.run(&words.chain(["--help"]).collect::<Vec<_>>());
            assert_eq!(outcome.code, Some(0), "{span}\n{}", outcome.stderr);
            count += 1;
        }
    }
    assert!(count > 20, "only {count} commands were found");
}
