//! Giving the terminal to another program until it exits.

use std::io::{self, IsTerminal};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};

use crossterm::cursor::Show;
use crossterm::event::{DisableBracketedPaste, DisableMouseCapture};
use crossterm::style::Print;
use nix::sys::signal::{Signal, kill};
use nix::sys::termios::{SetArg, tcgetattr, tcsetattr};
use nix::unistd::Pid;

use super::signals::{self, SIGHUP, SIGINT, SIGQUIT, SIGTERM};

/// Leaves the alternate screen without the jump of the cursor that mode 1049 makes if it was not on.
const MAIN_SCREEN: &str = "\x1b[?1047l";

/// Runs a program on our terminal and gives its exit code. An error means that it never started.
pub fn run(command: &mut Command) -> io::Result<u8> {
    run_while(command, |_| ()).map(exit_code)
}

/// The same, calling `meanwhile` once it has started.
pub fn run_while(command: &mut Command, meanwhile: impl FnOnce(&mut Child)) -> io::Result<ExitStatus> {
    let modes = tcgetattr(io::stdin()).ok();
    let mut child = command.spawn()?;
    let pid = Pid::from_raw(child.id() as i32);
    let _diversion = signals::divert(move |signal| match signal {
        // The terminal sends these to the child too, and they are meant for it.
        SIGINT | SIGQUIT => true,
        SIGTERM | SIGHUP => {
            signals::record(signal);
            let _ = kill(pid, Signal::try_from(signal).ok());
            true
        }
        _ => false,
    });
    meanwhile(&mut child);
    let status = child.wait()?;
    // A program that was killed may have left the terminal raw.
    if let Some(modes) = modes.filter(|_| !status.success()) {
        let _ = tcsetattr(io::stdin(), SetArg::TCSANOW, &modes);
    }
    if status.signal().is_some() && io::stdout().is_terminal() {
        let mut out = io::stdout();
        let _ =
            crossterm::execute!(out, DisableMouseCapture, DisableBracketedPaste, Print(MAIN_SCREEN), Show);
    }
    Ok(status)
}

/// The status as a shell reports it.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or_else(|| status.signal().map(|signal| 128 + signal)).map_or(1, |code| code as u8)
}

/// Starts a program that the keys of our terminal do not reach.
pub fn start_apart(command: &mut Command) -> io::Result<Child> {
    command.process_group(0).spawn()
}
