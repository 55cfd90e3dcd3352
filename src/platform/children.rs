//! Starting and ending child processes.
#![allow(unsafe_code)]

use std::collections::HashSet;
use std::fs::File;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

/// Linux allows 128 KiB for one argument, with its terminator. macOS limits only the sum, to more than that.
pub(crate) const LONGEST_ARGUMENT: usize = (128 << 10) - 1;

/// The flag is cleared after the fork, so no other child of this process gets the file.
pub(crate) fn keep_open(command: &mut Command, file: File) {
    let keep = move || Ok(fcntl(&file, FcntlArg::F_SETFD(FdFlag::empty())).map(drop)?);
    // SAFETY: `fcntl` is async-signal-safe, and the closure allocates nothing.
    unsafe { command.pre_exec(keep) };
}

/// With no terminal, nothing that the child runs can ask a question there or draw over the screen.
pub(crate) fn leave_terminal(command: &mut Command) {
    // SAFETY: `setsid` is async-signal-safe, and the closure allocates nothing.
    unsafe { command.pre_exec(|| Ok(nix::unistd::setsid().map(drop)?)) };
}

/// Ends at once a child that has left the terminal, and its group.
pub(crate) fn kill_group(child: &mut Child) {
    let _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL);
    let _ = child.wait();
}

/// Asks a child, its descendants and all whose environment has `mark` to end, and kills them after `grace`.
pub(crate) fn end_with_relatives(child: &mut Child, mark: &str, grace: Duration) {
    const POLL: Duration = Duration::from_millis(20);
    let leader = Pid::from_raw(child.id() as i32);
    let mut family = HashSet::from([leader]);
    let mut signal_all = |signal, child: &mut Child| {
        if !matches!(child.try_wait(), Ok(None)) {
            family.remove(&leader);
        }
        family = super::processes::relatives(&family, mark);
        family.iter().for_each(|pid| _ = kill(*pid, signal));
        !family.is_empty()
    };
    signal_all(Some(Signal::SIGTERM), child);
    let asked = Instant::now();
    while asked.elapsed() < grace && matches!(child.try_wait(), Ok(None)) {
        signal_all(None, child);
        std::thread::sleep(POLL);
    }
    let _ = killpg(leader, Signal::SIGKILL);
    while signal_all(Some(Signal::SIGKILL), child) && asked.elapsed() < 2 * grace {
        std::thread::sleep(POLL);
    }
    let _ = child.wait();
}

pub(crate) fn has_crashed(status: ExitStatus) -> bool {
    matches!(status.signal(), Some(libc::SIGSEGV | libc::SIGBUS | libc::SIGABRT))
}
