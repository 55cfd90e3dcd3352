//! Plain output, on a terminal and in a pipe.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::{Outcome, Sandbox, Terminal};

const HOSTILE: &str = "a\tb\r\x1b[31mred\x1b]0;owned\x07\u{9b}2J\u{202e}z";

fn awkward_titles() -> Sandbox {
    let sandbox = Sandbox::empty();
    (sandbox.seed().chat(
        "20260101_000003_cccccc",
        3.0,
        "title = '窑炉温度记录窑炉温度记录窑炉温度记录窑炉温度记录'",
    ))
    .chat("20260101_000002_bbbbbb", 2.0, "title = 'A plain title that is a good deal too long to fit'")
    .chat("20260101_000001_aaaaaa", 1.0, &format!("title = '{HOSTILE}'"))
    .message("20260101_000001_aaaaaa", "assistant", HOSTILE, 1.0);
    sandbox
}

#[test]
fn a_narrow_terminal_gets_whole_ids_in_one_column_and_marked_cuts() {
    let sandbox = awkward_titles();
    let mut terminal = Terminal::petasos(&sandbox, &["list"], (60, 10));
    assert_eq!(terminal.sees("20260101_000001_aaaaaa").exit_code(), 0);
    let id_start = |row| {
        terminal.inspect(|screen| {
            (0..60).find(|column| screen.contents_between(row, *column, row, 60).starts_with("2026"))
        })
    };
    assert!(id_start(1).is_some() && id_start(1) == id_start(2), "{}", terminal.screen());
    assert_eq!(terminal.screen().matches('…').count(), 2, "{}", terminal.screen());
}

#[test]
fn a_pipe_gets_tabs_between_cells_and_no_control_from_the_store() {
    let sandbox = awkward_titles();
    let listed = sandbox.run(&["list"]).succeeds().stdout;
    assert_eq!(listed.lines().map(|line| line.split('\t').count()).collect::<Vec<_>>(), [6, 6, 6]);
    let (shown, json) =
        (sandbox.run(&["show", "20260101_000001"]).stdout, sandbox.run(&["list", "--json"]).stdout);
    let refused = sandbox.run(&["show", HOSTILE.trim_end_matches('z')]).exits(1).stderr;
    for text in [listed.replace('\t', ""), shown.replace('\t', ""), json.replace('\u{202e}', ""), refused] {
        assert!(!text.contains(|c: char| c != '\n' && c.is_control() || c == '\u{202e}'), "{text:?}");
    }
    assert_eq!(sandbox.json(&["list"])[2]["title"], HOSTILE);
}

#[test]
fn show_renders_as_the_tui_does() {
    let sandbox = Sandbox::latest();
    let show = |arguments: &[&str]| sandbox.run(&[&["show"], arguments].concat()).succeeds().stdout;
    insta::assert_snapshot!(
        [show(&["Fix Docker build"]), show(&["Screenshot triage 🐛"]), show(&["Log parser"])].join("\n")
    );
    assert!(show(&["Fix Docker build", "--expand"]).contains("│ Error: pg_config executable not found."));
}

#[test]
fn show_pages_on_a_terminal() {
    let mut sandbox = Sandbox::latest();
    let pager = sandbox.script("pager", "sed 's/^/paged: /'");
    let mut terminal = Terminal::petasos(sandbox.set("PAGER", pager), &["show", "Cache design"], (90, 40));
    assert_eq!(terminal.sees("paged: Redis is shared").exit_code(), 0);
    let mut terminal =
        Terminal::petasos(sandbox.set("PAGER", "no-such-pager"), &["show", "Cache design"], (90, 40));
    assert_eq!(terminal.sees("Redis is shared").exit_code(), 0);
}

#[test]
fn a_reader_that_has_had_enough_ends_the_command_quietly() {
    let sandbox = Sandbox::empty();
    sandbox.seed().chat("long", 1.0, "").message("long", "assistant", &"a line\n".repeat(40_000), 2.0);
    let mut child =
        sandbox.command(&["show", "long"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    assert_eq!(Outcome::from(child.wait_with_output().unwrap()).succeeds().stderr, "");
}

#[test]
fn previews_and_snippets_mask_keys() {
    let (sandbox, key) = (Sandbox::empty(), format!("sk-{}", "a1B2".repeat(12)));
    sandbox.seed().session("s", 1.0, "").message("s", "user", &format!("the kiln key is {key}"), 1.0);
    for command in [&["list"][..], &["list", "--json"], &["search", "kiln", "--json"]] {
        let shown = sandbox.run(command).succeeds().stdout;
        assert!(shown.contains("the kiln key is sk-") && !shown.contains(&key[..16]), "{shown}");
    }
    sandbox.sql(&format!("UPDATE sessions SET title = 'Rotate {key}'"));
    let drawn = sandbox.run(&["tree", "s"]).succeeds().stdout;
    assert!(drawn.contains("Rotate sk-") && !drawn.contains(&key[..16]), "{drawn}");
    let near = sandbox.run(&["show", "Rotat"]);
    assert!(!near.stderr.contains(&key[..16]), "{near:?}");
}
