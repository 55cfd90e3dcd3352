//! The commands that are about the selected conversation, or about all marked ones.

use petasos::action::Flag;
use petasos::action::kept::Which;
use petasos::service::{BySource, Capability};
use petasos::{Error, Result};

use super::list::Within;
use super::{App, Content, Focus, Mode, Notice, RowKey, events};
use crate::commands::{Command, View};
use crate::tui::{Effect, Outcome, Outlet, Pace, Purpose, Question, Read, Row, Summary, Target, Task};
use crate::wording;

impl App {
    pub(super) fn act(&mut self, command: Command, argument: &str) {
        // Keys can come faster than rows. The command must not hit a row of the search before.
        if self.list.is_unsettled() {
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
        let cleared = |text: String| if text == "--clear" { String::new() } else { text };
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
            Command::Mark => self.toggle_mark()?,
            Command::MarkRange => self.mark_range()?,
            Command::MarkAll => self.mark_all()?,
            Command::Details => self.ask(Read::Details(self.pointed_at()?), Pace::Now),
            Command::Goto => self.go_to(argument)?,
            Command::Diff => self.diff(argument)?,
            Command::CopyAll => self.ask(Read::Markdown(self.selected()?, Outlet::Clipboard), Pace::Now),
            Command::Edit => self.ask(Read::Markdown(self.selected()?, Outlet::Editor), Pace::Now),
            Command::Note => match (self.only_target("a note")?, given) {
                (target, Some(text)) => self.start_on_marks("note", Task::Note(target.into(), cleared(text))),
                (Target { row, .. }, None) => {
                    self.say(row.note.unwrap_or("It has no note. /note TEXT gives it one.".into()))
                }
            },
            Command::CopyId if let Some(text) = self.tool_use_pointed_at() => {
                self.say(format!("Copied: {}", crate::text::cut(&text, 60)));
                self.apply(Effect::Copy(crate::text::harmless_with_tabs(&text)));
            }
            Command::CopyId => {
                let id = self.pointed_at()?.row.id;
                self.say(format!("Copied {id}."));
                self.apply(Effect::Copy(crate::text::one_line(&id)));
            }
            Command::Title => match (self.only_target("a title")?, given) {
                (target, Some(text)) => {
                    self.start_on_marks("title", Task::Title(target.into(), cleared(text)))
                }
                (Target { row, .. }, None) => self.say(match &row.title {
                    Some(title) => format!("{} has the title “{title}”.", row.id),
                    None => format!("{} has no title. /title TEXT gives it one.", row.id),
                }),
            },
            Command::Branch => {
                let parents =
                    if given.is_some() { vec![self.only_target("a name")?] } else { self.targets()? };
                let at = self.branch_point();
                self.start_on_marks("branch", Task::Branch { parents, at, title: given });
            }
            Command::BranchHere => {
                let Some(item) = self.reading.as_ref().and_then(|reading| reading.current()) else {
                    return Ok(());
                };
                let (parent, at) = (self.selected()?, Some(item.message_id));
                let name = wording::quoted(&parent.row);
                let text = vec![
                    format!("A new conversation starts as a copy of {name}, up to and with this:"),
                    format!("“{}”", crate::text::cut(&item.text, 140)),
                ];
                let task = Task::Branch { parents: vec![parent], at, title: None };
                self.confirm(Question::new("Branch here?", text, "branch", task));
            }
            Command::Pin => self.flag("pin", Flag::Pinned(true))?,
            Command::Unpin => self.flag("unpin", Flag::Pinned(false))?,
            Command::Archive => self.flag("archive", Flag::Archived(true))?,
            Command::Unarchive => self.flag("unarchive", Flag::Archived(false))?,
            Command::Tag | Command::Untag if argument.is_empty() => {
                return Err(Error::usage("name a tag, as in /tag work"));
            }
            Command::Tag | Command::Untag => {
                let (tags, is_on) =
                    (argument.split_whitespace().map(Into::into).collect(), command == Command::Tag);
                let task = Task::Tag { ids: self.ids_by_source()?, tags, is_on };
                self.start_on_marks(if is_on { "tag" } else { "untag" }, task);
            }
            Command::Ask if argument.is_empty() => return Err(Error::usage("/ask needs the text to send")),
            Command::Ask => {
                let target = self.only_target("a turn")?;
                self.start_on_marks("ask", Task::Ask(target.into(), argument.to_owned()));
                self.reading.iter_mut().for_each(|reading| reading.go_to_end());
                if self.layout.transcript.is_empty() {
                    self.focus = Focus::Transcript;
                }
            }
            Command::New => {
                self.require_idle()?;
                self.start(Task::New(self.current_source()?, given));
            }
            Command::Tree => {
                let Target { source, row } = self.selected()?;
                let (label, id) = (format!("Family of {}", wording::quoted(&row)), row.id);
                self.narrow(label, Within::Family(source, id.clone()), Some(RowKey::Session(id)));
            }
            Command::Export => self.export(argument)?,
            Command::Move => self.move_to(argument)?,
            Command::Delete => self.start(Task::PlanDelete(self.ids_by_source()?)),
            Command::Restore => {
                let (ids, store) = (self.ids_by_source()?, self.catalog.live());
                let task = match &ids[..] {
                    [(backup, names)]
                        if backup.host.is_none() && !backup.capabilities.contains(&Capability::Change) =>
                    {
                        Task::BringBack { store, file: backup.store.clone(), names: names.clone() }
                    }
                    _ if self.targets()?.iter().any(|it| it.row.kept) => Task::RestoreKept(ids),
                    _ => {
                        return Err(Error::usage(
                            "this conversation has no kept copy, and no backup is open",
                        )
                        .with_hint("open a backup with `petasos --store FILE`, or look in /trash"));
                    }
                };
                self.start_on_marks("restore", task);
            }
            Command::Keep => self.start_on_marks("keep", Task::Keep(self.marked_or_all()?)),
            Command::Pull => self.pull()?,
            Command::Maintain if self.sources.local().is_empty() => {
                return Err(Error::usage("/maintain works only on this machine")
                    .because("each machine has its rules in its own settings"));
            }
            Command::Maintain => self.start(Task::PlanMaintain(self.sources.local())),
            Command::Prune => self.prune(argument)?,
            Command::Repair => self.start(Task::PlanRepair(self.source_to_check()?)),
            Command::Undo => match self.changes.last() {
                Some(change) => self.put(change.clone().into()),
                None => self.start(Task::PlanUndo(self.current_source()?)),
            },
            Command::Relocate => self.relocate(argument)?,
            Command::JournalMode => self.put(Question::delete_mode(self.current_source()?)),
            _ => {}
        }
        Ok(())
    }

    fn flag(&mut self, verb: &'static str, flag: Flag) -> Result<()> {
        self.ids_by_source().map(|ids| self.start_on_marks(verb, Task::Flag(ids, flag)))
    }

    fn enter(&mut self) -> Result<()> {
        if self.list.failure().is_some() {
            self.open_view(View::Doctor);
            return Ok(());
        }
        let search = &self.list.search;
        let Some(listed) = self.list.selected().filter(|_| self.view.lists_conversations()) else {
            return if search.starts_with('/') { Err(events::unknown_command(search)) } else { Ok(()) };
        };
        let row = listed.conversation.clone();
        if listed.is_job() && self.focus == Focus::List {
            let mut filter = self.list.filter(&self.base_filter, self.view);
            filter.cron_job = row.cron_job().map(Into::into);
            self.narrow(wording::job_name(&row), Within::Filter(filter.into()), None);
        } else if self.purpose == Purpose::Pick {
            let chosen = if self.list.marked.is_empty() { vec![row] } else { self.list.marked.clone() };
            self.apply(Effect::Quit(chosen));
        } else {
            self.resume("")?;
        }
        Ok(())
    }

    /// In a family, a branch of an earlier segment starts where that segment ends.
    fn branch_point(&self) -> Option<i64> {
        self.list.selected().filter(|_| self.list.marked.is_empty())?.branches_at()
    }

    /// The screen cannot go to Hermes while a task still reports to it.
    pub(super) fn require_idle(&self) -> Result<()> {
        if self.tasks > 0 {
            return Err(Error::busy("an action is still running")
                .with_hint(format!("wait for it, or stop it with {}", self.keys.in_prose(Command::Back))));
        }
        Ok(())
    }

    /// The selected conversation, or why there is none.
    pub(super) fn selected(&self) -> Result<Target> {
        match (self.list.selected(), self.list.failure()) {
            (Some(row), _) if self.view.lists_conversations() => self.target(&row.conversation),
            (_, Some(failure)) => Err(failure.clone().context("no conversation can be read")),
            _ => {
                Err(Error::not_found("no conversation is selected")
                    .with_hint("choose one in the Sessions view"))
            }
        }
    }

    /// Like `selected`, but a row that stands for many runs will not do.
    fn single_row(&self) -> Result<Target> {
        if self.focus == Focus::List && self.list.selected().is_some_and(Row::is_job) {
            return Err(Error::usage("this row stands for all runs of a cron job").with_hint(format!(
                "{} marks them all, and {} opens them",
                self.keys.in_prose(Command::Mark),
                self.keys.in_prose(Command::Enter)
            )));
        }
        self.selected()
    }

    /// The marked conversations, or else the selected one.
    pub(super) fn targets(&self) -> Result<Vec<Target>> {
        if self.list.marked.is_empty() {
            return self.single_row().map(|target| vec![target]);
        }
        self.list.marked.iter().map(|row| self.target(row)).collect()
    }

    pub(super) fn ids_by_source(&self) -> Result<BySource<Vec<String>>> {
        self.sources.group(&self.targets()?.into_iter().map(|it| it.row).collect::<Vec<_>>())
    }

    /// What `/keep` and `/pull` copy.
    pub(super) fn marked_or_all(&self) -> Result<BySource<Which>> {
        if self.list.marked.is_empty() {
            return Ok(self.sources.iter().map(|source| (source.clone(), Which::All)).collect());
        }
        Ok(self.ids_by_source()?.into_iter().map(|(source, ids)| (source, Which::Named(ids))).collect())
    }

    fn only_target(&self, what: &str) -> Result<Target> {
        let [only] = <[Target; 1]>::try_from(self.targets()?).map_err(|_| {
            Error::usage(format!("{what} needs a single conversation, but several are marked"))
                .with_hint(format!("{} clears the marks", self.keys.in_prose(Command::Back)))
        })?;
        Ok(only)
    }

    pub(super) fn on_done(&mut self, wrote: bool, outcome: Result<Outcome>) {
        (self.tasks, self.writes, self.progress) = (self.tasks - 1, self.writes - usize::from(wrote), None);
        match outcome {
            Ok(Outcome::Changed(summary)) => self.on_changed(*summary),
            Ok(Outcome::ReadyForHermes(source, chat)) => return self.apply(Effect::HandOver(source, chat)),
            Ok(Outcome::Ask(mut question)) => {
                let takes_marks = matches!(*question.task, Task::Remove(_) | Task::Move { .. })
                    && self.view.lists_conversations();
                question.text.extend(self.unseen_marks().filter(|_| takes_marks));
                self.put(question)
            }
            Ok(Outcome::Tell(title, text)) => self.show(title, Content::Paragraphs(text)),
            Ok(Outcome::Unanswered(prompt, error)) => {
                if self.prompt.text() == self.list.search {
                    self.prompt.set(Mode::Command, &format!("/ask {prompt}"));
                }
                self.fail(error);
            }
            Ok(Outcome::Nothing) => {}
            Err(error) => self.fail(error),
        }
        if wrote {
            self.quick_check_due = !self.problems.is_empty();
            self.vocabulary = None;
            self.ask(Read::Views(self.sources.clone()), Pace::Now);
            self.list.recount();
            self.reload(Pace::Now);
        }
    }

    fn on_changed(&mut self, summary: Summary) {
        self.list.marked.clear();
        if let Some(at) =
            summary.reverted.and_then(|reverted| self.changes.iter().rposition(|it| it.is(&reverted)))
        {
            self.changes.remove(at);
        }
        self.changes.extend(summary.change.filter(|change| !change.is_empty()));
        if let Some(row) = summary.select {
            (self.view, self.focus, self.list.narrowing, self.list.search) =
                (View::Sessions, Focus::List, None, String::new());
            self.close_prompt();
            self.list.restart(Some(RowKey::of(&row)));
        }
        let text = summary.text.trim_end();
        self.notice = Some(match (summary.stopped, summary.warnings.into_iter().next()) {
            (Some(error), _) => Notice::Failed(error.context(format!("{text} The rest failed"))),
            (None, Some(warning)) => Notice::Warning(warning.context(format!("{text} But"))),
            (None, None) => Notice::Done(text.to_owned()),
        });
    }
}
