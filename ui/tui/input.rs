//! The thread that reads the keyboard and the mouse.

use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, PipeWriter};
use std::os::fd::{AsFd, OwnedFd};
use std::thread::JoinHandle;
use std::time::Duration;

use crossterm::event::{self, Event};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

/// Dropping it stops the reading, which must happen before another program gets the terminal.
pub struct Input {
    stop: Option<PipeWriter>,
    thread: Option<JoinHandle<()>>,
}

impl Input {
    /// `deliver` gets `None` once, if the terminal goes away.
    pub fn start(deliver: impl Fn(Option<Event>) + Send + 'static) -> io::Result<Self> {
        let stdin = io::stdin();
        let terminal = if stdin.is_terminal() {
            stdin.as_fd().try_clone_to_owned()?
        } else {
            File::open("/dev/tty")?.into()
        };
        let (stopped, stop) = io::pipe()?;
        let thread = std::thread::spawn(move || {
            if read_until_stopped(&terminal, &stopped, &deliver).is_err() {
                deliver(None);
            }
        });
        Ok(Self { stop: Some(stop), thread: Some(thread) })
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
