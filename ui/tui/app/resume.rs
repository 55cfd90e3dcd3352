//! The way into Hermes and back: plan, ask if need be, reopen, hand over, and return.

use std::path::PathBuf;

use petasos::action::{NOT_IN_HERMES_BACKUP, NOT_SHARED};
use petasos::hermes::Resume;
use petasos::model::Running;
use petasos::store::Reader;
use petasos::{Error, ErrorKind, Result};

use super::list::RowKey;
use super::{App, Notice};
use crate::format;
use crate::tui::commands::{Command, Place};
use crate::tui::job::{Effect, Pace, Prepared, Question, Read, Task, Visit};

impl App {
    /// `/resume [N|ID|TITLE]`
    pub(super) fn resume(&mut self, argument: &str) -> Result<()> {
        self.require_idle()?;
        let name = unwrapped(argument);
        let target = match name.parse::<usize>() {
            _ if name.is_empty() => Some(self.selected()?),
            // A longer run of digits is the date with which an id starts.
            Ok(number) if name.len() < 6 => {
                self.selected()?;
                let row =
                    number.checked_sub(1).and_then(|index| self.list.rows().get(index)).ok_or_else(|| {
                        Error::new(ErrorKind::NotFound, format!("there is no row {number}"))
                            .with_hint("the list shows its numbers while you type /resume")
                    })?;
                Some(self.target(&row.conversation))
            }
            _ => None,
        };
        let (readers, name) =
            target.map_or((self.readers.clone(), name.to_owned()), |it| (vec![it.reader], it.row.id));
        self.ask(Read::PlanResume { readers, name }, Pace::Now);
        Ok(())
    }

    pub(super) fn on_resume_planned(&mut self, answer: Result<(Reader, Box<Resume>, bool)>) {
        let (reader, resume, is_held) = match answer {
            Ok(_) if self.tasks > 0 => return,
            Ok(planned) => planned,
            Err(error) => return self.fail(error),
        };
        // Recent activity alone may be a Hermes that has since gone. That is only mentioned on the way out.
        match resume.running.clone().filter(|running| *running != Running::RecentlyActive || is_held) {
            // Hermes refuses a second chat, so there is nothing to ask, and the task says why.
            None | Some(Running::OpenChat { .. }) => self.start(Task::BeginResume(reader, resume)),
            Some(running) => {
                let text = vec![
                    format!("{} may be running elsewhere: {running}.", format::quoted(&resume.conversation)),
                    "Two Hermes in one conversation do not see each other's turns. /branch gives you a copy of your own.".into(),
                ];
                self.put(Question {
                    title: "Resume anyway?".into(),
                    text,
                    yes: "resume",
                    task: Task::BeginResume(reader, resume).into(),
                });
            }
        }
    }

    /// `/relocate DIR`
    pub(super) fn relocate(&mut self, folder: &str) -> Result<()> {
        if folder.is_empty() {
            return Err(Error::usage("/relocate needs a folder").with_hint("name one on a local disk"));
        }
        let (reader, folder) = (self.current_reader(), self.environment.absolute(unwrapped(folder)));
        self.put(Question::relocation(reader, folder, None));
        Ok(())
    }

    pub(super) fn on_returned(&mut self, visit: Box<Visit>, code: Result<u8>) {
        self.notice = match code.clone() {
            Ok(0) => visit
                .launch
                .folder
                .warning()
                .map(|warning| Notice::Warning(warning.with_hint("Hermes ran in the current directory"))),
            Ok(code) => Some(Notice::Failed(
                Error::new(ErrorKind::TurnFailed, format!("Hermes exited with status {code}")).with_hint(
                    match self.keys.key(Command::Suspend, Place::Anywhere) {
                        Some(key) => format!(
                            "what it printed is on the terminal: press {} to look, and `fg` to come back",
                            key.in_prose()
                        ),
                        None => "what it printed is on the terminal, once you quit".to_owned(),
                    },
                ),
            )),
            Err(error) => Some(Notice::Failed(error)),
        };
        if let Prepared::Started(row) = &visit.prepared {
            self.list.restart(Some(RowKey::of(row)));
        }
        if code != Ok(0) {
            self.start(Task::AbandonResume(visit));
        }
        self.apply(Effect::Watch(self.readers.clone()));
        self.list.recount();
        self.reload(Pace::Now);
    }
}

impl Question {
    pub fn delete_mode(reader: Reader) -> Self {
        let text = vec![
            "In DELETE mode, several machines can share a home on NFS. In WAL mode, a second machine corrupts the store.".into(),
            "This converts the databases, and sets database.journal_mode in config.yaml so that Hermes keeps to it. \
             Stop Hermes on every machine first.".into(),
        ];
        Self {
            title: "Switch to DELETE mode?".into(),
            text,
            yes: "switch",
            task: Task::UseDeleteMode(reader).into(),
        }
    }

    pub fn relocation(reader: Reader, folder: PathBuf, then: Option<Box<Resume>>) -> Self {
        let mut text = vec![
            format!(
                "petasos can move the databases to {}, and leave links and a backup in the home.",
                folder.display()
            ),
            NOT_SHARED.to_owned(),
        ];
        if folder.starts_with("/var/tmp") {
            text[1].push_str(" Some systems clear /var/tmp of files that go unused for a month.");
        }
        text.push(NOT_IN_HERMES_BACKUP.into());
        text.push(
            "/relocate DIR chooses another place, and `petasos relocate --back` reverses the move.".into(),
        );
        let (title, yes) = if then.is_some() {
            ("Move the store, then resume?", "move and resume")
        } else {
            ("Move the store?", "move")
        };
        Self { title: title.into(), text, yes, task: Task::Relocate { reader, folder, then }.into() }
    }
}

/// Drops one pair of quotes or brackets, as Hermes does.
pub(super) fn unwrapped(text: &str) -> &str {
    let pairs = [('"', '"'), ('\'', '\''), ('<', '>'), ('[', ']'), ('“', '”')];
    pairs
        .iter()
        .find_map(|(open, close)| text.strip_prefix(*open)?.strip_suffix(*close))
        .unwrap_or(text)
        .trim()
}
