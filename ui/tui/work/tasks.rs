//! Carrying out actions. This is the only place in the TUI that makes a `Writer`.

use std::path::{Path, PathBuf};

use petasos::action::{self, Destination, Flag, NOT_IN_HERMES_BACKUP, NOT_SHARED};
use petasos::hermes::Resume;
use petasos::store::{JournalMode, Reader, Writer};
use petasos::{Cancel, ErrorKind, Patience, Progress, Result};

use super::progress::paced;
use crate::format;
use crate::tui::job::{Change, Prepared, Question, Target, Task, Visit};
use crate::tui::msg::{Msg, Outcome, Report};
use crate::tui::{Command, Setup};

const STAY_IN_DELETE_MODE: &str = "use /journal-mode, which Hermes 0.20 and later keep to";

pub(super) struct Performer<'a> {
    pub(super) setup: &'a Setup,
    pub(super) cancel: Cancel,
    pub(super) progress: &'a mut dyn FnMut(Progress),
}

/// Runs one task to its end. `report` gets the messages about its progress.
pub fn perform(task: Task, setup: &Setup, cancel: Cancel, report: &dyn Fn(Msg)) -> Msg {
    let (mut progress, wrote) = (paced(|progress| report(Msg::Progressed(progress))), task.writes());
    let mut performer = Performer { setup, cancel, progress: &mut progress };
    let elsewhere = setup.settings.resume.as_ref().filter(|command| command.applies(&setup.environment));
    let outcome = match (performer.run(task), elsewhere) {
        (Ok(Outcome::ReadyForHermes(visit)), Some(command)) => {
            performer.start_elsewhere(command, *visit).map(|report| Outcome::Changed(report.into()))
        }
        (outcome, _) => outcome,
    };
    Msg::Done { wrote, outcome }
}

impl Performer<'_> {
    fn run(&mut self, task: Task) -> Result<Outcome> {
        let report = match task {
            Task::Title(target, title) => self.title(&target, &title)?,
            Task::Branch { parents, at, title } => self.branch(&parents, at, title.as_deref())?,
            Task::Flag(targets, flag) => self.flag(&targets, flag)?,
            Task::Ask(target, prompt) => return Ok(self.ask(&target, prompt)),
            Task::New(reader, title) => return self.start_conversation(reader, title.as_deref()),
            Task::Export { targets, format, path, redact } => self.export(&targets, format, &path, redact)?,
            Task::PlanMove { from, ids, to } => return self.plan_move(from, &ids, to),
            Task::Move { from, plan, to } => self.transfer(from, &plan, &to)?,
            Task::PlanDelete(stores) => return self.plan_delete(stores),
            Task::PlanPrune(readers, filter) => return self.plan_prune(readers, *filter),
            Task::Remove(plans) => self.remove(&plans)?,
            Task::PlanUndo(reader) => return self.plan_undo(reader),
            Task::Revert(change) => return self.revert(change),
            Task::PlanOptimize(reader) => return self.plan_optimize(reader),
            Task::Optimize(reader) => self.optimize(&reader)?,
            Task::PlanRepair(reader) => return self.plan_repair(reader),
            Task::Repair(reader, plan) => return self.repair(&reader, &plan),
            Task::UseDeleteMode(reader) => self.use_delete_mode(&reader)?,
            Task::BeginResume(reader, resume) => return self.begin_resume(reader, resume),
            Task::AbandonResume(visit) => return self.abandon(&visit).map(|()| Outcome::Nothing),
            Task::Relocate { reader, folder, then } => {
                let moved = self.relocate(&reader, &folder)?;
                match then {
                    Some(resume) => return self.begin_resume(reader, resume),
                    None => moved,
                }
            }
        };
        Ok(Outcome::Changed(report.into()))
    }

    /// Takes back what was done for a Hermes that did not start.
    pub(super) fn abandon(&self, visit: &Visit) -> Result<()> {
        let writer = self.writer(&visit.reader);
        match &visit.prepared {
            Prepared::Nothing => Ok(()),
            Prepared::Reopened(resume, reopened) => resume.abandon(&writer, reopened),
            Prepared::Started(row) => action::withdraw(&writer, &row.id),
        }
    }

    pub(super) fn stoppable(&self, reader: &Reader) -> Reader {
        reader.with_cancel(self.cancel.clone())
    }

    pub(super) fn writer(&self, reader: &Reader) -> Writer {
        let patience = Patience::new(reader.patience().wait, self.cancel.clone());
        Writer::new(reader.home().clone(), patience, self.setup.clock.clone())
    }

    fn title(&self, target: &Target, title: &str) -> Result<Report> {
        let (row, reversal) = action::set_title(&self.writer(&target.reader), &target.row.id, title)?;
        let former = format::quoted(&target.row);
        let text = row.title.map_or(format!("{former} has no title now."), |title| {
            format!("{former} is now titled “{title}”.")
        });
        let description = format!("the new title of {former}");
        Ok(Report {
            change: Some(Change {
                description,
                reversals: vec![(target.reader.clone(), reversal)],
                trashed: Vec::new(),
            }),
            ..text.into()
        })
    }

    fn branch(&self, parents: &[Target], at: Option<i64>, title: Option<&str>) -> Result<Report> {
        let mut report = Report::default();
        for (done, parent) in parents.iter().enumerate() {
            match action::branch(&self.writer(&parent.reader), &parent.row.id, at, title) {
                Ok(row) if parents.len() == 1 => {
                    let messages = format::counted(row.message_count, "message");
                    let enter = self.setup.settings.keys.in_prose(Command::Enter);
                    report.text = format!(
                        "Branched into {}, with {messages}. {enter} resumes it.",
                        format::quoted(&row)
                    );
                    report.select = Some(row.into());
                }
                Ok(_) => {
                    report.text = format!("Branched {}.", format::counted(done as u64 + 1, "conversation"))
                }
                Err(error) if done == 0 => return Err(error),
                Err(error) => return Ok(Report { stopped: Some(error), ..report }),
            }
        }
        Ok(report)
    }

    fn flag(&mut self, targets: &[Target], flag: Flag) -> Result<Report> {
        let (mut report, mut rows, mut reversals, mut note) = (Report::default(), Vec::new(), Vec::new(), "");
        for (reader, ids) in by_store(targets) {
            match action::set_flag(&self.writer(&reader), &ids, flag, None, self.progress) {
                Ok(done) => {
                    note = if done.unknown_to_hermes { format::PINS_ARE_OURS } else { note };
                    rows.extend(done.rows);
                    report.warnings.extend(done.warnings);
                    reversals.push((reader.clone(), done.reversal));
                    report.stopped = report.stopped.or(done.stopped);
                }
                Err(error) if rows.is_empty() => return Err(error),
                Err(error) => report.stopped = Some(error),
            }
        }
        let (which, state) = (format::which(&rows), format::flag(flag));
        report.text = format!("{which} {} {state}. {note}", if rows.len() == 1 { "is" } else { "are" });
        report.change =
            Some(Change { description: format!("that {which} got {state}"), reversals, trashed: Vec::new() });
        Ok(report)
    }

    fn begin_resume(&self, reader: Reader, resume: Box<Resume>) -> Result<Outcome> {
        match resume.begin(&self.writer(&reader)) {
            Ok(reopened) => {
                let (launch, warnings) = (resume.launch.clone(), resume.warnings());
                Ok(Outcome::ReadyForHermes(
                    Visit { reader, launch, warnings, prepared: Prepared::Reopened(resume, reopened) }.into(),
                ))
            }
            Err(cause)
                if cause.kind() == ErrorKind::WalUnsupported
                    && cause.hint().is_some_and(|it| it.contains("relocate")) =>
            {
                match action::sound_place(reader.home(), &local_places()) {
                    Some(folder) => {
                        let mut question = Question::relocation(reader, folder, Some(resume));
                        question.text.insert(0, format::sentence(&cause.to_string()));
                        question.text.push(format!("Or else {STAY_IN_DELETE_MODE}."));
                        Ok(Outcome::Ask(question))
                    }
                    None => Err(cause.with_hint(format!(
                        "move the databases with /relocate DIR, or {STAY_IN_DELETE_MODE}"
                    ))),
                }
            }
            Err(error) => Err(error),
        }
    }

    fn use_delete_mode(&self, reader: &Reader) -> Result<Report> {
        let (mode, home) = (JournalMode::Delete, reader.home());
        action::set_journal_mode(&self.writer(reader), &self.setup.environment, mode, false, false)?;
        let stopped =
            if action::has_delete_setting(home) { None } else { action::write_delete_setting(home).err() };
        let warnings = action::journal_mode_warnings(home, mode);
        Ok(Report { stopped, warnings, .."The databases are in DELETE mode.".to_owned().into() })
    }

    fn relocate(&mut self, reader: &Reader, folder: &Path) -> Result<Report> {
        let (writer, environment) = (self.writer(reader), &self.setup.environment);
        let moved =
            action::relocate(&writer, environment, Destination::Folder(folder), false, false, self.progress)?;
        Ok(format!(
            "Moved {} to {}. {NOT_SHARED} {NOT_IN_HERMES_BACKUP}",
            format::counted(moved.len() as u64, "database"),
            folder.display()
        )
        .into())
    }
}

/// The ids of the targets, store by store.
pub fn by_store(targets: &[Target]) -> Vec<(Reader, Vec<String>)> {
    let mut stores = Vec::<(Reader, Vec<String>)>::new();
    for target in targets {
        match stores.iter_mut().find(|(reader, _)| reader.home() == target.reader.home()) {
            Some((_, ids)) => ids.push(target.row.id.clone()),
            None => stores.push((target.reader.clone(), vec![target.row.id.clone()])),
        }
    }
    stores
}

/// Where a store may go. Our data folder is often on the same mount as the home, and `/var/tmp` rarely is.
fn local_places() -> Vec<PathBuf> {
    let own = directories::ProjectDirs::from("", "", "petasos")
        .map(|folders| folders.data_local_dir().join("stores"));
    own.into_iter().chain([format!("/var/tmp/petasos-{}", nix::unistd::geteuid()).into()]).collect()
}
