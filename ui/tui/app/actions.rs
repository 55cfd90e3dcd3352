//! The commands that are about the selected conversation, or about all marked ones.

use petasos::action::Flag;
use petasos::{Error, ErrorKind, Result};

use super::list::RowKey;
use super::{App, Focus, Notice, View, events};
use crate::format;
use crate::tui::Purpose;
use crate::tui::commands::Command;
use crate::tui::job::{Effect, Pace, Target, Task};
use crate::tui::msg::{Outcome, Report};

impl App {
    pub(super) fn act(&mut self, command: Command, argument: &str) {
        // Keys can come faster than rows. The command must not hit a row of the search before.
        if self.list.loading {
            return self.deferred = Some((command, argument.to_owned()));
        }
        if !matches!(command, Command::Mark | Command::SwitchPane) {
            self.notice = None;
        }
        if let Err(error) = self.try_act(command, argument) {
            self.fail(error);
        }
    }

    fn try_act(&mut self, command: Command, argument: &str) -> Result<()> {
        let given = Some(argument).filter(|argument| !argument.is_empty()).map(str::to_owned);
        match command {
            Command::Enter => self.enter()?,
            Command::Resume => self.resume(argument)?,
            Command::SwitchPane if self.reading.is_none() || !self.view.lists_conversations() => {}
            Command::SwitchPane => self.focus = Focus::Transcript,
            Command::History => {
                self.selected()?;
                self.follow_selection();
                self.focus = Focus::Transcript;
                self.reading.as_ref().and_then(|reading| reading.failure.clone()).map_or(Ok(()), Err)?;
            }
            Command::Mark => {
                self.single_row()?;
                self.list.toggle_mark();
                self.list.move_by(1);
            }
            Command::CopyId => {
                let id = self.selected()?.row.id;
                self.say(format!("Copied {id}."));
                self.apply(Effect::Copy(crate::text::one_line(&id)));
            }
            Command::Title => match (self.only_target("a title")?, given) {
                (target, Some(title)) => self.start(Task::Title(target.into(), title)),
                (Target { row, .. }, None) => self.say(match &row.title {
                    Some(title) => format!("{} has the title “{title}”.", row.id),
                    None => format!("{} has no title. /title TEXT gives it one.", row.id),
                }),
            },
            Command::Branch if given.is_some() => {
                self.start(Task::Branch {
                    parents: vec![self.only_target("a name")?],
                    at: None,
                    title: given,
                });
            }
            Command::Branch => self.start(Task::Branch { parents: self.targets()?, at: None, title: None }),
            Command::BranchHere => {
                let Some(item) = self.reading.as_ref().and_then(|reading| reading.current()) else {
                    return Ok(());
                };
                let (parent, at) = (self.selected()?, Some(item.message_id));
                let text = vec![
                    format!(
                        "A new conversation starts as a copy of {}, up to and with this:",
                        format::quoted(&parent.row)
                    ),
                    format!("“{}”", crate::text::cut(&item.text, 140)),
                ];
                self.confirm(
                    "Branch here?",
                    text,
                    "branch",
                    Task::Branch { parents: vec![parent], at, title: None },
                );
            }
            Command::Pin => self.start(Task::Flag(self.targets()?, Flag::Pinned(true))),
            Command::Unpin => self.start(Task::Flag(self.targets()?, Flag::Pinned(false))),
            Command::Archive => self.start(Task::Flag(self.targets()?, Flag::Archived(true))),
            Command::Unarchive => self.start(Task::Flag(self.targets()?, Flag::Archived(false))),
            Command::Undo => self.undo()?,
            Command::Relocate => self.relocate(argument)?,
            _ => {}
        }
        Ok(())
    }

    fn enter(&mut self) -> Result<()> {
        let search = &self.list.search;
        let Some(listed) = self.list.selected().filter(|_| self.view.lists_conversations()) else {
            return if search.starts_with('/') { Err(events::unknown_command(search)) } else { Ok(()) };
        };
        let row = listed.conversation.clone();
        if listed.folded && self.focus == Focus::List {
            let mut filter = self.list.request(&self.base_filter, self.view).filter;
            filter.cron_job = row.cron_job().map(Into::into);
            self.narrow(format::job_name(&row), filter);
        } else if self.purpose == Purpose::Pick {
            self.apply(Effect::Quit(Some(row.into())));
        } else {
            self.resume("")?;
        }
        Ok(())
    }

    fn undo(&mut self) -> Result<()> {
        let change = self.changes.last().cloned().ok_or_else(|| {
            Error::new(ErrorKind::NotFound, "there is nothing to undo")
                .because("no title, pin or archive was changed since petasos started")
                .with_hint("to take back a turn, use /undo in Hermes")
        })?;
        let text = vec![
            format!("This takes back {}.", change.description),
            "It does not remove a turn, as /undo in Hermes does.".into(),
        ];
        self.confirm("Undo?", text, "undo", Task::Revert(change));
        Ok(())
    }

    /// The selected conversation, or why there is none.
    pub(super) fn selected(&self) -> Result<Target> {
        match (self.list.selected(), self.list.failure()) {
            (Some(row), _) if self.view.lists_conversations() => Ok(self.target(&row.conversation)),
            (_, Some(failure)) => Err(failure.clone().context("no conversation can be read")),
            _ => Err(Error::new(ErrorKind::NotFound, "no conversation is selected")
                .with_hint("choose one in the Sessions view")),
        }
    }

    /// Like `selected`, but a row that stands for many runs will not do.
    fn single_row(&self) -> Result<Target> {
        if self.focus == Focus::List && self.list.selected().is_some_and(|row| row.folded) {
            return Err(Error::usage("this row stands for all runs of a cron job")
                .with_hint("press Enter to open it, and choose among the runs"));
        }
        self.selected()
    }

    /// The marked conversations, or else the selected one.
    pub(super) fn targets(&self) -> Result<Vec<Target>> {
        if self.list.marked.is_empty() {
            return self.single_row().map(|target| vec![target]);
        }
        Ok(self.list.marked.iter().map(|row| self.target(row)).collect())
    }

    fn only_target(&self, what: &str) -> Result<Target> {
        let [only] = <[Target; 1]>::try_from(self.targets()?).map_err(|_| {
            Error::usage(format!("{what} belongs to one conversation, and several are marked"))
                .with_hint("Esc clears the marks")
        })?;
        Ok(only)
    }

    pub(super) fn on_done(&mut self, outcome: Result<Outcome>) {
        (self.tasks, self.progress) = (self.tasks.saturating_sub(1), None);
        match outcome {
            Ok(Outcome::Changed(report)) => self.on_changed(report),
            Ok(Outcome::ReadyForHermes(visit)) => return self.apply(Effect::HandOver(visit)),
            Ok(Outcome::MustRelocate { cause, reader, resume, folder }) => {
                self.offer_relocation(&cause, reader, resume, folder)
            }
            Ok(Outcome::Reverted(change)) => {
                if let Some(index) =
                    self.changes.iter().rposition(|known| known.description == change.description)
                {
                    self.changes.remove(index);
                }
                self.say(format!("Took back {}.", change.description));
            }
            Ok(Outcome::Nothing) => {}
            Err(error) => self.fail(error),
        }
        self.list.recount();
        self.reload(Pace::Now);
    }

    fn on_changed(&mut self, report: Report) {
        self.list.marked.clear();
        self.changes
            .extend(report.change.filter(|change| change.reversals.iter().any(|(_, it)| !it.is_empty())));
        if let Some(row) = report.select {
            (self.view, self.focus, self.list.narrowing, self.list.search) =
                (View::Sessions, Focus::List, None, String::new());
            self.close_prompt();
            self.list.restart(Some(RowKey::of(&row)));
        }
        self.notice = Some(match report.stopped {
            Some(error) => {
                Notice::Failed(error.context(format!("{} The rest failed", report.text.trim_end())))
            }
            None => Notice::Done(report.text),
        });
    }
}
