//! Giving the terminal to another program until it exits.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};

use nix::sys::signal::{Signal, kill};
use nix::sys::termios::{SetArg, tcgetattr, tcsetattr};
use nix::unistd::Pid;

use crate::signals::{self, SIGHUP, SIGINT, SIGQUIT, SIGTERM};

/// Runs `command` on our terminal and waits for it. An error means that it never started.
pub fn run(command: &mut Command) -> io::Result<ExitStatus> {
    run_while(command, |_| ())
}

/// Like [`run`], calling `meanwhile` once the program has started.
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
    Ok(status)
}

/// The status as a shell reports it.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or_else(|| status.signal().map(|signal| 128 + signal)).map_or(1, |code| code as u8)
}
