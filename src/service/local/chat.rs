//! A run of Hermes on the user's terminal: what is done before it, and taken back if it fails.

use std::io;

use serde::{Deserialize, Serialize};

use super::environment;
use crate::action::Reversal;
use crate::hermes::{Launch, Resume};
use crate::model::Conversation;
use crate::service::{Terminal, actions, questions};
use crate::store::{Reader, Writer};
use crate::turn::{Overlay, OverlayPlan, Overrides};
use crate::{Error, Home, Result, action, hermes};

/// The store is ready for it, and Hermes has not started.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chat {
    pub launch: Launch,
    /// What the user should know first.
    pub warnings: Vec<Error>,
    pub prepared: Prepared,
    /// With these, Hermes runs in an overlay of the home.
    overrides: Option<Overrides>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Prepared {
    Nothing,
    Reopened(Resume, Reversal),
    Started(Conversation),
}

pub(super) fn plan_resume(reader: &Reader, it: questions::PlanResume) -> Result<Resume> {
    let resume =
        Resume::plan(reader, reader.home().install().program()?, &it.id, it.restore_cwd, reader.clock.now())?;
    let mut resume = resume.with_overrides(reader.home(), it.overrides);
    resume.launch.arguments.extend(it.arguments);
    Ok(resume)
}

pub(super) fn begin_resume(writer: &Writer, resume: Resume) -> Result<Chat> {
    let (reopened, overrides) =
        (resume.begin(writer)?, Some(resume.overrides.clone()).filter(|it| !it.is_empty()));
    let (launch, warnings) = (resume.launch.clone(), resume.warnings());
    Ok(Chat { launch, warnings, prepared: Prepared::Reopened(resume, reopened), overrides })
}

/// Hermes takes no title for a new conversation, so one with a title is made here and then resumed.
pub(super) fn begin_new(writer: &Writer, title: Option<&str>) -> Result<Chat> {
    let mut chat = prepare(writer, None)?;
    if let Some(title) = title {
        let row = action::start(writer, title, environment(writer.reader()))?;
        chat.launch = Launch::resuming(chat.launch.program, writer.home(), &row, true)?;
        chat.prepared = Prepared::Started(row);
    }
    Ok(chat)
}

pub(super) fn plan_launch(home: &Home, it: actions::BeginLaunch) -> Result<(Launch, OverlayPlan)> {
    let launch =
        Launch { profile: None, arguments: it.arguments, ..Launch::new(home.install().program()?, home)? };
    Overlay::check_arguments(&launch.arguments)?;
    Ok((launch, Overlay::plan(home, &it.overrides)?))
}

pub(super) fn begin_launch(writer: &Writer, it: actions::BeginLaunch) -> Result<Chat> {
    let chat = prepare(writer, Some(it.overrides))?;
    Ok(Chat { launch: Launch { arguments: it.arguments, ..chat.launch }, ..chat })
}

fn prepare(writer: &Writer, overrides: Option<Overrides>) -> Result<Chat> {
    let launch = Launch::new(writer.home().install().program()?, writer.home())?;
    hermes::prepare(&launch, &overrides.clone().unwrap_or_default(), writer)?;
    Ok(Chat { launch, warnings: Vec::new(), prepared: Prepared::Nothing, overrides })
}

impl Chat {
    pub(super) fn run(&self, writer: &Writer, terminal: Option<Terminal>) -> (Result<u8>, Vec<Error>) {
        let (mut warnings, terminal) =
            (Vec::new(), terminal.unwrap_or(|_| Err(io::ErrorKind::Unsupported.into())));
        let (home, policy) = (writer.home(), writer.reader().wait_policy());
        let run = |mut command| {
            hermes::run_and_close(home, || terminal(&mut command))
                .map_err(|error| self.launch.failure(&error))
        };
        let mut in_overlay = |overrides| {
            Overlay::check_arguments(&self.launch.arguments)?;
            let overlay = Overlay::create(home, overrides, environment(writer.reader()), policy)?;
            policy.cancel.check()?;
            let code = run(overlay.command(&self.launch)?);
            warnings = overlay.close();
            code
        };
        let code = self.overrides.as_ref().map_or_else(|| run(self.launch.command()), &mut in_overlay);
        (code, warnings)
    }

    pub(super) fn abandon(&self, writer: &Writer) -> Result<()> {
        match &self.prepared {
            Prepared::Nothing => Ok(()),
            Prepared::Reopened(resume, reopened) => resume.abandon(writer, reopened),
            Prepared::Started(row) => action::remove_unused_session(writer, &row.id),
        }
    }
}
