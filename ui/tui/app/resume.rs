//! The way into Hermes and back: plan, ask if need be, reopen, hand over, and return.

use petasos::hermes::Resume;
use petasos::model::Running;
use petasos::service::{Chat, Prepared, Source, Sources};
use petasos::{Error, ErrorKind, Result};

use super::{App, Notice, RowKey};
use crate::commands::{Command, Place};
use crate::tui::{Effect, Pace, Question, Read, Task};
use crate::wording;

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
                        Error::not_found(format!("there is no row {number}"))
                            .with_hint("the list shows its numbers while you type /resume")
                    })?;
                Some(self.target(&row.conversation)?)
            }
            _ => None,
        };
        let (sources, name) = target
            .map_or((self.sources.clone(), name.to_owned()), |it| (Sources(vec![it.source]), it.row.id));
        self.ask(Read::PlanResume(sources, name), Pace::Now);
        Ok(())
    }

    pub(super) fn on_resume_planned(&mut self, answer: Result<(Source, Box<Resume>, bool)>) {
        let (source, resume, is_held) = match answer {
            Ok(_) if self.tasks > 0 => return,
            Ok(planned) => planned,
            Err(error) => return self.fail(error),
        };
        // Recent activity alone may be a Hermes that has since gone. That is only mentioned on the way out.
        match resume.running.clone().filter(|running| *running != Running::RecentlyActive || is_held) {
            // Hermes refuses a second chat, so there is nothing to ask, and the task says why.
            None | Some(Running::OpenChat { .. }) => self.start(Task::BeginResume(source, resume)),
            Some(running) => {
                let text = vec![
                    format!("{} may be running elsewhere: {running}.", wording::quoted(&resume.conversation)),
                    "Two Hermes processes in one conversation do not see each other's turns. /branch gives you a copy of your own.".into(),
                ];
                self.put(Question::new("Resume anyway?", text, "resume", Task::BeginResume(source, resume)));
            }
        }
    }

    pub(super) fn on_returned(&mut self, source: Source, chat: Box<Chat>, code: Result<u8>) {
        self.notice = match code.clone() {
            Ok(0) => {
                let warning = chat.launch.folder.warning();
                warning.map(|it| Notice::Warning(it.with_hint("Hermes ran in the current directory")))
            }
            Ok(code) => {
                let how = match self.keys.key(Command::Suspend, Place::Anywhere) {
                    Some(key) => format!(": press {} to look, and `fg` to come back", key.in_prose()),
                    None => ", once you quit".to_owned(),
                };
                let error = Error::new(ErrorKind::TurnFailed, format!("Hermes exited with status {code}"));
                Some(Notice::Failed(error.with_hint(format!("what it printed is on the terminal{how}"))))
            }
            Err(error) => Some(Notice::Failed(error)),
        };
        if let Prepared::Started(row) = &chat.prepared {
            self.list.restart(Some(RowKey::of(row)));
        }

        if code != Ok(0) {
            self.start(Task::AbandonChat(source, chat));
        }
        self.apply(Effect::Watch(self.sources.clone()));
        self.list.recount();
        self.reload(Pace::Now);
    }
}

/// Drops one pair of quotes or brackets, as Hermes does.
pub(super) fn unwrapped(text: &str) -> &str {
    let pairs = [('"', '"'), ('\'', '\''), ('<', '>'), ('[', ']'), ('“', '”')];
    let inner = pairs.iter().find_map(|(open, close)| text.strip_prefix(*open)?.strip_suffix(*close));
    inner.unwrap_or(text).trim()
}
