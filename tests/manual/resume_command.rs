//! Resuming through the command in the settings.

use super::*;
use crate::support::{Terminal, key, wait_until};

const ID: &str = "x'; touch pwned; {a,b} $(touch pwned);";
const TITLE: &str = "-t #(touch pwned) $(touch pwned) 窑;";
const FOLDER: &str = "tmp/it's #(touch pwned) $(touch pwned);";

/// One ended conversation in which all text is hostile, and a Hermes that records how it was started.
fn sandbox_with(settings: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    fs::create_dir(sandbox.path(FOLDER)).unwrap();
    let insert = "INSERT INTO sessions (id, source, title, cwd, started_at, ended_at, end_reason) \
                  VALUES (?, 'cli', ?, ?, 1, 2, 'cli_close')";
    sandbox.db().execute(insert, (ID, TITLE, sandbox.path(FOLDER).to_str())).unwrap();
    sandbox.script("hermes", r#"printf '%s\n' "$HERMES_HOME" "$PWD" "$@" > ~/draft; mv ~/draft ~/started"#);
    sandbox.settings(format!("[resume]\n{settings}"));
    sandbox
}

fn press_enter(sandbox: &Sandbox) -> Terminal {
    let mut terminal = Terminal::petasos(sandbox, &[], (200, 30));
    terminal.sees("1 conversation").send(key::ENTER);
    terminal
}

#[track_caller]
fn assert_hermes_was_aimed_right(sandbox: &Sandbox) {
    wait_until("Hermes has started", || sandbox.path("user/started").exists());
    let expected = format!(
        "{}\n{}\n-p\ndefault\n--resume\n{ID}\n",
        sandbox.home.display(),
        sandbox.path(FOLDER).display()
    );
    assert_eq!(fs::read_to_string(sandbox.path("user/started")).unwrap(), expected);
    assert!(["work", "user", FOLDER].iter().all(|folder| !sandbox.path(folder).join("pwned").exists()));
}

fn is_ended(sandbox: &Sandbox) -> bool {
    sandbox.value("SELECT ended_at IS NOT NULL FROM sessions")
}

#[test]
fn the_command_aims_hermes_by_itself_and_the_browser_stays() {
    let sandbox = sandbox_with("command = 'window --name={title} {hermes}'");
    // Like a server's new window, it has neither our directory nor our variables.
    sandbox.script("window", r#"echo "$1" > ~/name; shift; cd /; unset HERMES_HOME; exec "$@""#);
    let mut terminal = press_enter(&sandbox);
    assert!(!terminal.sees("through window").output().contains("\x1b[?1049l"));
    assert_hermes_was_aimed_right(&sandbox);
    assert_eq!(
        fs::read_to_string(sandbox.path("user/name")).unwrap(),
        "--name=t touch pwned touch pwned 窑\n"
    );
    assert!(!is_ended(&sandbox));
    terminal.enter("/new Fresh").sees("Opened “Fresh” through window");
}

#[test]
fn a_command_that_stays_is_not_waited_for_and_outlives_petasos() {
    let sandbox = sandbox_with("command = ['window', '{hermes}']");
    sandbox.script(
        "window",
        r#"while [ -d ~ ] && [ ! -e ~/go ]; do sleep 0.1; done; echo noise >&2; exec "$@""#,
    );
    assert_eq!(press_enter(&sandbox).sees("through window").send(key::CTRL_C).exit_code(), 0);
    fs::write(sandbox.path("user/go"), "").unwrap();
    assert_hermes_was_aimed_right(&sandbox);
}

#[test]
fn a_command_that_fails_is_explained_and_the_session_is_put_back() {
    let sandbox = sandbox_with("command = 'window {hermes}'");
    let mut terminal = press_enter(&sandbox);
    terminal.sees("The resume command failed: cannot start window");
    sandbox.script("window", "echo 'no server running' >&2; exit 3");
    terminal.send(key::ENTER).sees("window exited with status 3: no server running");
    assert!(is_ended(&sandbox));
}

#[test]
fn it_is_not_used_without_its_variable_or_by_the_command_line() {
    let mut sandbox = sandbox_with("command = 'false {hermes}'\nwhen-set = 'WINDOWS'");
    let terminal = press_enter(&sandbox);
    assert_hermes_was_aimed_right(&sandbox);
    drop(terminal);
    fs::remove_file(sandbox.path("user/started")).unwrap();
    sandbox.set("WINDOWS", "1");
    assert_eq!(
        sandbox.json(&["resume", ID, "--dry-run"])["argv"][0],
        sandbox.path("bin/hermes").to_str().unwrap()
    );
    sandbox.run(&["resume", ID]).succeeds();
    assert_hermes_was_aimed_right(&sandbox);
}

#[test]
#[ignore = "needs tmux"]
fn shells_tmux_opens_a_window_with_the_command_of_the_manual() {
    let sandbox = sandbox_with("command = 'tmux new-window -n {title} {hermes}'\nwhen-set = 'TMUX'");
    // The server is the test's own, and ends with its last window.
    let arguments = ["tmux", "-S", "socket", "new-session", env!("CARGO_BIN_EXE_petasos")];
    let mut terminal = Terminal::start(&sandbox, "/usr/bin/env", &arguments, (200, 30));
    terminal.sees("1 conversation").send(key::ENTER).sees("through tmux");
    assert_hermes_was_aimed_right(&sandbox);
    assert_eq!(terminal.send(key::CTRL_C).exit_code(), 0);
}
