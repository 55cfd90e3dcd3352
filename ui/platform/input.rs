//! The thread that reads the keyboard and the mouse.

use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, PipeWriter};
use std::os::fd::{AsFd, OwnedFd};
use std::thread::JoinHandle;
use std::time::Duration;

use crossterm::event::{self, Event};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::tcgetpgrp;

/// Dropping it stops the reading, which must happen before another program gets the terminal.
pub struct Input {
    stop: Option<PipeWriter>,
    thread: Option<JoinHandle<()>>,
}

impl Input {
    /// `deliver` gets `None` once, if the terminal goes away.
    pub fn start(deliver: impl Fn(Option<Event>) + Send + 'static) -> io::Result<Self> {
        let terminal = terminal()?;
        let (stopped, stop) = io::pipe()?;
        let thread = std::thread::spawn(move || {
            if read_until_stopped(&terminal, &stopped, &deliver).is_err() {
                deliver(None);
            }
        });
        Ok(Self { stop: Some(stop), thread: Some(thread) })
    }
}

/// Where the keys come from. macOS cannot `poll` `/dev/tty`, so another name of that terminal comes first.
fn terminal() -> io::Result<OwnedFd> {
    let (stdin, stdout, stderr) = (io::stdin(), io::stdout(), io::stderr());
    let controlling = [stderr.as_fd(), stdout.as_fd()].into_iter().find(|stream| tcgetpgrp(stream).is_ok());
    match stdin.is_terminal().then_some(stdin.as_fd()).or(controlling) {
        Some(stream) => stream.try_clone_to_owned(),
        None => File::open("/dev/tty").map(Into::into),
    }
}

/// The wait is ours, because crossterm's cannot be woken and does not notice a hang-up.
fn read_until_stopped(
    terminal: &OwnedFd,
    stopped: &PipeReader,
    deliver: &impl Fn(Option<Event>),
) -> io::Result<()> {
    loop {
        let mut sources =
            [terminal.as_fd(), stopped.as_fd()].map(|source| PollFd::new(source, PollFlags::POLLIN));
        match poll(&mut sources, PollTimeout::NONE) {
            Err(Errno::EINTR) => continue,
            waited => waited?,
        };
        let [terminal, stopped] = sources.map(|source| source.revents().unwrap_or(PollFlags::POLLERR));
        if !stopped.is_empty() {
            return Ok(());
        }
        if terminal != PollFlags::POLLIN {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        while event::poll(Duration::from_millis(1))? {
            deliver(Some(event::read()?));
        }
    }
}

impl Drop for Input {
    fn drop(&mut self) {
        drop(self.stop.take());
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}
