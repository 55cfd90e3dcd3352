//! Running one short command of Hermes out of sight, to learn something from it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::Launch;
use crate::Result;
use crate::platform::children;

/// Such a command takes under a second, and many times that on a small computer or in a new container.
pub(crate) const LONGEST_ANSWER: Duration = Duration::from_secs(120);

pub(crate) struct Answer {
    /// `None` if it was stopped.
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Answer {
    /// The JSON value with which its output ends. Notices can come first.
    pub(crate) fn json(&self) -> Option<serde_json::Value> {
        let starts = self.stdout.match_indices('\n').map(|(at, _)| at);
        [0].into_iter().chain(starts).find_map(|at| serde_json::from_str(&self.stdout[at..]).ok())
    }

    /// The last thing that it said, for an error.
    pub(crate) fn last_line(&self) -> String {
        let last = [&self.stderr, &self.stdout].into_iter().find_map(|output| output.trim().lines().last());
        last.map_or_else(|| "it said nothing".into(), |line| format!("it said: {:.300}", line.trim()))
    }
}

/// Runs `command`, which starts the Hermes of `launch`, until it ends, `limit` has passed or `go_on` fails.
pub(crate) fn ask(
    launch: &Launch,
    mut command: Command,
    limit: Duration,
    mut go_on: impl FnMut() -> Result<()>,
) -> Result<Answer> {
    let mut start = || -> io::Result<_> {
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        children::leave_terminal(&mut command);
        Ok((command.spawn()?, stdout, stderr))
    };
    let (mut child, mut stdout, mut stderr) = start().map_err(|error| launch.failure(&error))?;
    let started = Instant::now();
    let code = loop {
        if let Some(status) = child.try_wait().map_err(|error| launch.failure(&error))? {
            break status.code();
        }
        let wanted = go_on();
        if wanted.is_err() || started.elapsed() > limit {
            children::kill_group(&mut child);
            break wanted.map(|()| None)?;
        }
        std::thread::sleep(Duration::from_millis(5));
    };
    Ok(Answer { code, stdout: tail(&mut stdout), stderr: tail(&mut stderr) })
}

/// The end of what a program wrote to `file`.
pub(crate) fn tail(file: &mut File) -> String {
    let length = file.metadata().map_or(0, |file| file.len());
    let mut bytes = Vec::new();
    let _ =
        file.seek(SeekFrom::Start(length.saturating_sub(1 << 16))).and_then(|_| file.read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}
