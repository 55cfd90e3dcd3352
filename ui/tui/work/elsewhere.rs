//! Starting Hermes through the user's resume command, while the browser keeps the terminal.

use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use petasos::{Error, ErrorKind, Result};

use super::tasks::Performer;
use crate::settings::ResumeCommand;
use crate::tui::job::{Prepared, Visit};
use crate::tui::msg::Report;
use crate::{format, handover, text};

/// A command that has not failed by then counts as started. Some stay until their window closes.
const TIME_TO_FAIL: Duration = Duration::from_secs(1);
const COMPLAINT_BYTES: u64 = 400;

impl Performer<'_> {
    pub(super) fn start_elsewhere(&self, command: &ResumeCommand, visit: Visit) -> Result<Report> {
        let row = match &visit.prepared {
            Prepared::Nothing => None,
            Prepared::Reopened(resume, _) => Some(&resume.conversation),
            Prepared::Started(row) => Some(row.as_ref()),
        };
        let (title, profile) = (row.map_or("", |row| row.label()), visit.reader.home().profile());
        let started =
            command.argv(&visit.launch, title, profile, &self.setup.environment).and_then(|it| start(&it));
        if let Err(error) = started {
            return Err(match self.abandon(&visit) {
                Ok(()) => error,
                Err(also) => error.because(also.context("and the session stays open")),
            });
        }
        let what = row.map_or("a new conversation".to_owned(), format::quoted);
        let text = format!("Opened {what} through {}.", command.words[0]);
        let select = if let Prepared::Started(row) = visit.prepared { Some(row) } else { None };
        Ok(Report { warnings: visit.warnings, select, ..text.into() })
    }
}

fn start(argv: &[String]) -> Result<()> {
    const HINT: &str = "`petasos settings` shows the command";
    let program = &argv[0];
    let failure =
        |cause: String| Error::new(ErrorKind::Io, "the resume command failed").because(cause).with_hint(HINT);
    match run_briefly(argv).map_err(|error| failure(format!("cannot start {program}: {error}")))? {
        Some((status, complaint)) if !status.success() => {
            let error = failure(format!("{program} exited with status {}", handover::exit_code(status)));
            Err(if complaint.is_empty() { error } else { error.because(complaint) })
        }
        _ => Ok(()),
    }
}

/// How the command ended and what it wrote to stderr, unless it is still running.
fn run_briefly(argv: &[String]) -> io::Result<Option<(ExitStatus, String)>> {
    // A pipe would break when petasos ends, and the window must outlive it.
    let mut stderr = tempfile::tempfile()?;
    let mut command = Command::new(&argv[0]);
    command.args(&argv[1..]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(stderr.try_clone()?);
    let mut child = command.process_group(0).spawn()?;
    let (ended, end) = mpsc::channel();
    std::thread::spawn(move || ended.send(child.wait()));
    let Ok(status) = end.recv_timeout(TIME_TO_FAIL) else { return Ok(None) };
    let mut complaint = Vec::new();
    stderr.rewind()?;
    stderr.take(COMPLAINT_BYTES).read_to_end(&mut complaint)?;
    Ok(Some((status?, text::one_line(String::from_utf8_lossy(&complaint).trim()))))
}
