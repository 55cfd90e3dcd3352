//! The settings file: reading it, its mistakes, and what it does to the browser.

use serde_json::{Value, json};
use vt100::Color;

use super::*;
use crate::support::{Terminal, fixture, key};

fn format_1() -> String {
    fs::read_to_string(fixture("settings/settings-1.toml")).unwrap()
}

/// The colour of the program's name, which has the role `hermes`.
fn name_colour(terminal: &Terminal) -> Color {
    terminal.inspect(|screen| screen.cell(0, 1).unwrap().fgcolor())
}

#[test]
fn format_1_reads_the_same_however_it_is_saved() {
    let sandbox = Sandbox::new();
    for (way, bytes) in as_editors_save(&format_1()) {
        let path = sandbox.settings(bytes);
        let expected = json!({
            "path": path, "exists": true, "theme": "dark", "view": "pinned", "engine": "hermes",
            "resume": {"command": ["tmux", "new-window", "-n", "{profile}: {title}", "{hermes}"], "when_set": "TMUX"},
            "rules": [], "backups": null, "hosts": [],
            "changes": {
                "colours.accent": "#ff8800", "colours.faint": "bright-black", "colours.you": "33",
                "colours.hermes": "magenta", "colours.code": "default", "colours.good": "green",
                "colours.warning": "214", "colours.error": "bright-red", "colours.match": "yellow",
                "keys.mark": "ctrl-space", "keys.help": "F2 alt-h", "keys.next-view": "ctrl-right",
                "keys.pin": "alt-p", "keys.suspend": "", "keys.transcript.fold": "z я",
                "keys.transcript.delete": "D", "keys.transcript.copy": "r", "keys.transcript.reply": "y",
            },
        });
        assert_eq!(sandbox.json(&["settings"]), expected, "{way}");
    }
}

#[test]
fn the_template_and_the_manual_hold_valid_settings() {
    let sandbox = Sandbox::new();
    let template = sandbox.run(&["settings", "--template"]).succeeds().stdout;
    sandbox.settings(&template);
    let commented = sandbox.json(&["settings"]);
    assert_eq!((&commented["changes"], &commented["resume"]), (&json!({}), &Value::Null));

    sandbox.settings(template.replace("\n# ", "\n"));
    let in_force = sandbox.json(&["settings"]);
    assert_eq!((&in_force["theme"], &in_force["view"]), (&commented["theme"], &commented["view"]));
    let changes = in_force["changes"].as_object().unwrap();
    assert!(changes.keys().all(|name| name.starts_with("colours.")), "{changes:?}");

    let manual = include_str!("../../docs/settings.md");
    assert!(changes.keys().all(|name| manual.contains(&format!("| `{}` |", &name["colours.".len()..]))));
    sandbox.settings(manual.split("```toml").nth(1).unwrap().split("```").next().unwrap());
    assert_eq!(sandbox.json(&["settings"])["changes"]["keys.pin"], "alt-p");
}

#[test]
fn a_mistake_gets_its_file_its_line_and_its_cause() {
    let sandbox = Sandbox::new();
    let cases: &[(&[u8], u32, &str)] = &[
        (b"\r\n\r\nthem = 'dark'", 3, "did you mean `theme`?"),
        (b"theme = dark", 1, "not valid TOML"),
        ("# 窑\ntheme = “dark”".as_bytes(), 2, "straight quotes"),
        (b"view = 'stats'\nview = 'trash'", 2, "once"),
        (b"view = 3", 1, "must be text, not a number"),
        (b"view = 'pined'", 1, "did you mean `pinned`?"),
        (b"version = 2", 1, "upgrade petasos"),
        (b"[colors]\nacent = 'red'", 2, "did you mean `accent`?"),
        (b"[colours]\nyou = 256", 2, "0 to 255"),
        ("[colours]\nyou = '#ééé'".as_bytes(), 2, "no colour"),
        (b"[keys]\ntheme = 'dark'", 2, "above the first [section]"),
        (b"[keys]\nfould = 'F3'", 2, "did you mean `fold`?"),
        (b"[keys]\nctrl-x = 'pin'", 2, "the command comes first"),
        (b"[keys]\npin = 'p'", 2, "needed for typing"),
        (b"[keys]\npin = [\n'F3',\n'ctrl-i']", 4, "as tab"),
        (b"[keys]\nmark = 'Ctrl+P'", 2, "both `mark` and `commands`"),
        (b"[keys.transcript]\npin = 'p'\ntree = 'p'", 3, "both `tree` and `pin`"),
        (b"[keys]\naccept = []", 2, "needs one"),
        (b"[resume]\ncommand = 'tmux new-window'", 2, "lacks `{hermes}`"),
        (b"[resume]\ncommand = 'x {titel} {hermes}'", 2, "did you mean `{title}`?"),
        (b"[resume]\ncommand = ['sh', '-c', '{hermes}; read']", 2, "a word of its own"),
        (b"[resume]\ncommand = '{title} {hermes}'", 2, "start with a program"),
        (b"[resume]\ncommand = 'x {hermes} &'", 2, "needs a shell"),
        (b"[resume]\ncommand = 'caf\xe9 {hermes}'", 2, "not UTF-8"),
        (b"\"\\u001b[2J\" = 1", 1, "no setting"),
    ];
    for (text, line, cause) in cases {
        let path = sandbox.settings(text);
        let error = sandbox.error(&["settings"], 2, "usage");
        assert!(error.starts_with(&format!("{}, line {line} |", path.display())), "{error}");
        assert!(error.contains(cause) && !error.contains('\x1b'), "{error}");
    }
    sandbox.settings("view = 'x'\ntheme = 'y'");
    let all = sandbox.run(&["settings"]).exits(2).stderr;
    assert!(all.find("line 1").unwrap() < all.find("line 2").unwrap());
}

#[test]
fn the_limit_is_4_mib_and_deep_nesting_is_only_a_mistake() {
    let sandbox = Sandbox::new();
    let of_size = |bytes: usize| format!("#{}\nview = 'stats'", "x".repeat(bytes - 16));
    assert_eq!(fs::metadata(sandbox.settings(of_size(4 << 20))).unwrap().len(), 4 << 20);
    assert_eq!(sandbox.json(&["settings"])["view"], "stats");
    sandbox.settings(of_size((4 << 20) + 1));
    assert!(sandbox.error(&["settings"], 1, "too_large").contains("4 MiB"));
    sandbox.settings(format!("view = {}", "[".repeat(100_000)));
    sandbox.error(&["settings"], 2, "usage");
}

#[test]
fn a_variable_names_another_file_which_edit_makes_once() {
    let mut sandbox = Sandbox::new();
    assert_eq!(sandbox.json(&["settings"])["exists"], false);
    let editor = sandbox.script("editor", r#"echo "$1" >> "$2""#);
    sandbox
        .set("PETASOS_SETTINGS", "~/new/mine.toml")
        .set("EDITOR", format!("{} 'pin=\"p\"'", editor.display()));
    sandbox.error(&["settings", "--edit", "--dry-run"], 1, "not_found");
    assert_eq!(sandbox.json(&["settings", "--edit"])["changes"], json!({"keys.transcript.pin": "p"}));
    assert_eq!(sandbox.json(&["status"])["settings"], json!(sandbox.path("user/new/mine.toml")));
    assert!(sandbox.error(&["settings", "--edit"], 2, "usage").contains("duplicate"));
}

#[test]
fn commands_for_scripts_do_not_open_the_file() {
    let mut sandbox = Sandbox::latest();
    // Opening a pipe that nobody writes to would block.
    let pipe = sandbox.path("tmp/pipe");
    nix::unistd::mkfifo(&pipe, nix::sys::stat::Mode::S_IRWXU).unwrap();
    sandbox.set("PETASOS_SETTINGS", pipe);
    for arguments in [&["list"][..], &["search", "docker"], &["stats"], &["status"], &["show", "Log parser"]]
    {
        let mut child = sandbox.command(arguments).stdout(std::process::Stdio::null()).spawn().unwrap();
        crate::support::wait_until("the command ends", || child.try_wait().unwrap().is_some());
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn the_browser_takes_the_view_the_theme_and_the_keys() {
    let mut sandbox = Sandbox::new();
    sandbox.settings(format_1());
    let mut terminal = Terminal::petasos(&sandbox, &["--demo"], (140, 60));
    terminal.sees("Fix Docker build").sees("ctrl-right views · ctrl-space mark · F2 help");
    assert!(!terminal.screen().contains("Trip to Lisbon"));
    assert_eq!(name_colour(&terminal), Color::Idx(5));
    assert!(terminal.output().contains("38;2;255;136;0"));

    terminal.send("\x1bOQ").sees("F2 alt-h").sees("alt-p").send("\x1b[6~").sees("z я");
    assert!(!terminal.screen().contains("Suspend"));
    terminal.send("\x1bOQ").sees_no("F2 alt-h").send(key::F1).send(key::TAB).sees("z fold · c code");
    terminal.send("D").sees("esc cancel").send(key::ESC).sees_no("esc cancel").send(key::TAB);
    terminal.send("Lisbon").sees("Esc clears").send(key::ESC).send(key::ESC).sees("Trip to Lisbon");
    terminal.send("Lisbon").sees("1 conversation ").send("\x1bp").sees("“Trip to Lisbon” is pinned");
    assert_eq!(terminal.send(key::CTRL_C).exit_code(), 0);

    let mut picker = Terminal::petasos(sandbox.set("NO_COLOR", "1"), &["--demo", "pick"], (100, 30));
    assert_eq!(name_colour(picker.sees("Trip to Lisbon")), Color::Default);
}

#[test]
fn show_takes_the_theme() {
    let sandbox = Sandbox::new();
    sandbox.settings("[colours]\nyou = 99");
    let mut terminal = Terminal::petasos(&sandbox, &["--demo", "show", "Weir", "--no-pager"], (100, 60));
    terminal.until("the colour is used", |it| it.output().contains("38;5;99m"));
}

#[test]
fn the_browser_starts_despite_a_mistake_and_names_it() {
    let sandbox = Sandbox::latest();
    sandbox.settings("theme = 'mono'\nview = 'pined'");
    let mut terminal = Terminal::petasos(&sandbox, &[], (250, 30));
    terminal
        .sees("20 conversations")
        .sees("The settings are ignored")
        .sees("line 2: there is no view `pined`");
    assert_eq!(name_colour(&terminal), Color::Idx(5));
    terminal.send(key::ESC).sees_no("are ignored");
}
