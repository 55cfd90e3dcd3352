//! What a child process starts with.
#![allow(unsafe_code)]

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::fcntl::{FcntlArg, FdFlag, fcntl};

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
