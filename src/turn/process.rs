//! Running Hermes or a key's command out of sight, and ending it together with all that it started.

use std::fs::File;
use std::io;
use std::process::{Child, Command, ExitStatus};
use std::thread::sleep;
use std::time::Duration;

use crate::hermes::ask::tail;
use crate::platform::children;
use crate::{Error, Result};

const POLL: Duration = Duration::from_millis(5);
/// Hermes takes 1.5 s to stop its tools, and then saves what it has.
const GRACE: Duration = Duration::from_secs(3);

/// A running Hermes. It writes to unnamed files, which cannot fill up or break if petasos is killed.
pub(super) struct Running {
    child: Child,
    /// An environment entry that every descendant inherits, even one whose parent is gone.
    mark: String,
    stdout: File,
    stderr: File,
}

pub(super) struct Ended {
    /// An error if petasos stopped it.
    pub(super) status: Result<ExitStatus>,
    pub(super) stdout: String,
    pub(super) stderr: String,
}

impl Running {
    pub(super) fn start(mut command: Command, stdout: File, stderr: File) -> io::Result<Self> {
        let name = format!("PETASOS_TURN_{:016X}", fastrand::u64(..));
        command.env(&name, "1").stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        children::leave_terminal(&mut command);
        Ok(Self { child: command.spawn()?, mark: name + "=1", stdout, stderr })
    }

    /// Waits until Hermes ends, and ends it if `go_on` fails.
    pub(super) fn wait(mut self, mut go_on: impl FnMut() -> Result<()>) -> Ended {
        let status = loop {
            match self.child.try_wait() {
                Ok(Some(status)) => break Ok(status),
                Ok(None) => {}
                Err(error) => break Err(Error::io("cannot wait for Hermes", &error)),
            }
            if let Err(reason) = go_on() {
                break Err(reason);
            }
            sleep(POLL);
        };
        // A Hermes that was killed has had no chance to stop its tools.
        if !status.as_ref().is_ok_and(|status| status.code().is_some()) {
            // Hermes gives each command a session of its own, so a signal to its group does not reach them.
            children::end_with_relatives(&mut self.child, &self.mark, GRACE);
        }
        Ended { status, stdout: tail(&mut self.stdout), stderr: tail(&mut self.stderr) }
    }
}
