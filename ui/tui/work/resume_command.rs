//! Starting Hermes through the user's resume command, while the browser keeps the terminal.

use std::io::{self, Read, Seek};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use petasos::service::{Chat, Prepared, Source, actions};
use petasos::{Error, ErrorKind, Result};

use super::Performer;
use crate::platform::handover;
use crate::settings::ResumeCommand;
use crate::tui::{Outcome, Summary};
use crate::{text, wording};

/// A command that has not failed by then counts as started. Some stay until their window closes.
const TIME_TO_FAIL: Duration = Duration::from_secs(1);
const COMPLAINT_BYTES: u64 = 400;

impl Performer<'_> {
    pub(super) fn start_by_command(
        &mut self,
        command: &ResumeCommand,
        source: &Source,
        chat: Chat,
    ) -> Result<Outcome> {
        let row = match &chat.prepared {
            Prepared::Nothing => None,
            Prepared::Reopened(resume, _) => Some(&resume.conversation),
            Prepared::Started(row) => Some(row),
        };
        let title = row.map_or("", |row| row.label());
        let argv = command.argv(&chat.launch, title, &source.name, &self.setup.environment);
        if let Err(error) = argv.and_then(|it| start(&it)) {
            return Err(match self.act(source, actions::AbandonChat { chat }) {
                Ok(()) => error,
                Err(also) => error.because(also.context("and the session stays open")),
            });
        }
        let what = row.map_or("a new conversation".to_owned(), wording::quoted);
        let text = format!("Opened {what} through {}.", command.words[0]);
        let select = if let Prepared::Started(row) = chat.prepared { Some(row.into()) } else { None };
        Ok(Summary { warnings: chat.warnings, select, ..text.into() }.into())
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
    let mut child = handover::start_apart(&mut command)?;
    let (ended, end) = mpsc::channel();
    std::thread::spawn(move || ended.send(child.wait()));
    let Ok(status) = end.recv_timeout(TIME_TO_FAIL) else { return Ok(None) };
    let mut complaint = Vec::new();
    stderr.rewind()?;
    stderr.take(COMPLAINT_BYTES).read_to_end(&mut complaint)?;
    Ok(Some((status?, text::one_line(String::from_utf8_lossy(&complaint).trim()))))
}
