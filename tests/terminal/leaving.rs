//! Every way out, and into Hermes and back.

use std::os::fd::OwnedFd;

use nix::sys::signal::Signal;

use super::browse;
use crate::support::{Sandbox, Terminal, key, wait_until};

#[test]
fn the_terminal_is_restored_on_quit_and_on_signals_and_the_demo_is_removed() {
    let sandbox = Sandbox::new();
    for (signal, code) in
        [(None, 0), (Some(Signal::SIGTERM), 143), (Some(Signal::SIGINT), 130), (Some(Signal::SIGHUP), 129)]
    {
        let mut terminal = Terminal::petasos(&sandbox, &["--demo"], (80, 24));
        assert!(!terminal.sees("Fix Docker build").is_restored());
        let ended =
            if let Some(signal) = signal { terminal.signal(signal) } else { terminal.send(key::CTRL_C) };
        assert_eq!(ended.until("it is restored", Terminal::is_restored).exit_code(), code);
        assert_eq!(std::fs::read_dir(sandbox.path("tmp")).unwrap().count(), 0);
    }
}

#[test]
fn enter_hands_a_clean_terminal_to_hermes_and_the_list_comes_back_fresh() {
    let sandbox = Sandbox::latest();
    sandbox.sql(&format!("UPDATE sessions SET cwd = '{}'", sandbox.path("tmp").display()));
    let petasos = env!("CARGO_BIN_EXE_petasos");
    sandbox.script("hermes", &format!(r#"trap 'echo interrupted' INT; echo "hermes $* in ${{PWD##*/}}"; until read -r line; do :; done; {petasos} title "$4" "$line""#));
    let mut terminal = browse(&sandbox);
    terminal
        .selects("Billing")
        .send(key::ENTER)
        .sees("hermes -p default --resume 20260709_180557_b904ce in tmp");
    assert!(terminal.is_restored());
    terminal
        .send(key::CTRL_C)
        .sees("interrupted")
        .enter("Every key reached Hermes")
        .selects("Every key reached");
    assert_eq!(terminal.send(key::CTRL_C).exit_code(), 0);
}

#[test]
fn enter_typed_ahead_resumes_what_the_search_finds() {
    let sandbox = Sandbox::latest();
    sandbox.script("hermes", r#"echo "resumed $4"; read -r _"#);
    let mut terminal = browse(&sandbox);
    terminal.enter("Log parser").sees("resumed 20260701_190021_d3e21c").sees("no longer exists");
    terminal.enter("").sees("Hermes ran in the current directory");
}

#[test]
fn enter_typed_ahead_does_not_resume_a_related_conversation() {
    let sandbox = Sandbox::latest();
    sandbox.script("hermes", "exit 3");
    browse(&sandbox).enter("parsers wombat").sees("found only related conversations").sees("Log parser");
}

#[test]
fn a_missing_or_failing_hermes_is_explained_inline() {
    let sandbox = Sandbox::latest();
    let mut terminal = browse(&sandbox);
    terminal
        .send("Log parser")
        .selects("Log parser")
        .send(key::ENTER)
        .sees("Hermes was not found: there is no `hermes` on PATH");
    sandbox.script("hermes", "exit 3");
    terminal.send(key::ENTER).sees("Hermes exited with status 3");
    wait_until("the session is closed again", || {
        sandbox.json(&["show", "Log parser"])["session"]["end_reason"] == "cli_close"
    });
}

#[test]
fn ctrl_z_restores_the_terminal_and_fg_brings_the_screen_back() {
    let mut sandbox = Sandbox::latest();
    let mut shell = Terminal::start(sandbox.set("PS1", "shell> "), "/bin/sh", &["-i"], (120, 32));
    shell.sees("shell>").enter(env!("CARGO_BIN_EXE_petasos")).sees("20 conversations");
    shell.send(key::CTRL_Z).sees("Stopped").until("it is restored", Terminal::is_restored);
    shell.enter("fg").sees("20 conversations").send(key::DOWN).selects("Run the slow");
    shell.send(key::CTRL_C).until("it is restored", Terminal::is_restored);
}

/// The terminal is not the process's controlling one, so closing it sends no signal.
#[test]
fn a_terminal_that_closes_without_a_signal_ends_the_process() {
    let sandbox = Sandbox::latest();
    let pty = nix::pty::openpty(None, None).unwrap();
    nix::fcntl::fcntl(&pty.master, nix::fcntl::FcntlArg::F_SETFD(nix::fcntl::FdFlag::FD_CLOEXEC)).unwrap();
    let end = || OwnedFd::try_clone(&pty.slave).unwrap();
    let mut child = sandbox.command(&[]).stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
    nix::unistd::read(&pty.master, &mut [0]).unwrap();
    drop(pty);
    wait_until("petasos exits", || child.try_wait().unwrap().is_some());
    assert!(matches!(child.wait().unwrap().code(), Some(129 | 1)));
}

#[test]
fn a_hermes_that_is_killed_leaves_no_mode_behind() {
    let sandbox = Sandbox::latest();
    sandbox.script("hermes", r"stty raw; printf '\033[?25l\033[?1000h\033[?2004hdying'; kill -9 $$");
    let mut terminal = Terminal::petasos(&sandbox, &["resume"], (80, 24));
    assert_eq!(terminal.sees("dying").until("it is restored", Terminal::is_restored).exit_code(), 137);
}

#[test]
fn the_demo_starts_no_hermes_which_would_only_ask_to_be_set_up() {
    let sandbox = Sandbox::new();
    sandbox.script("hermes", "echo Run setup now?");
    let mut terminal = Terminal::petasos(&sandbox, &["--demo"], (120, 24));
    terminal
        .sees("Fix Docker build")
        .enter("/resume Fix Docker build")
        .sees("The demo does not start Hermes");
    assert!(!terminal.output().contains("Run setup now"));
}
