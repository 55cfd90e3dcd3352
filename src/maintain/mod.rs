//! Applying the user's rules to a home, by hand or on a schedule. `docs/keep.md` is the manual.

#![allow(clippy::exhaustive_enums, clippy::exhaustive_structs)]

mod rule;
mod schedule;

use std::collections::HashSet;
use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use crate::action::cleanup::{self, Disposal, PruneRequest, both_copies};
use crate::action::kept::{self, Which};
use crate::action::last_maintenance::{Ending, Lock, Run};
use crate::doctor::Doctor;
use crate::model::{Archived, Filter};
use crate::store::{Reader, Writer};
use crate::{Error, ErrorKind, OnProgress, Result};

pub use rule::{Deed, Rule, Rules};
pub use schedule::{Schedule, Scheduler};
pub(crate) use schedule::{install, plan_schedule, uninstall};

/// No backup is made this soon after the last, so that frequent runs do not push out those of earlier days.
const BACKUP_LASTS: f64 = 20.0 * 3_600.0;

/// What one rule did, or would do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Applied {
    /// The rule in words.
    pub rule: String,
    pub line: Option<usize>,
    pub action: Deed,
    /// Those that were copied, deleted or moved out.
    pub conversations: u64,
    /// Those that had their copy already, or that had to stay.
    pub passed_over: u64,
    pub trash_ids: Vec<String>,
    /// The new backup, unless there is one of today.
    pub backup: Option<String>,
    pub removed_backups: Vec<String>,
    pub warnings: Vec<Error>,
    pub error: Option<Error>,
}

/// A rule that fails does not keep the others from being applied.
pub(crate) fn run(
    writer: &Writer,
    doctor: &Doctor,
    rules: &Rules,
    progress: OnProgress,
) -> Result<Vec<Applied>> {
    if !writer.home().path().is_dir() {
        return Err(Error::not_found(format!("the home {} does not exist", writer.home().path().display())));
    }
    let lock = Lock::take(writer.home(), writer.reader().wait_policy())?;
    let started_at = writer.clock().now();
    let note = |ending| lock.note(|record| record.last_run = Some(Run { started_at, ending }));
    note(Ending::Unknown)?;
    let warning = kept::keep_pinned(writer, progress);
    let mut all = Work { reader: writer.reader(), writer: Some(writer), doctor, taken: HashSet::new() }
        .apply_all(rules, progress);
    all[0].warnings.extend(warning);
    let failure = all.iter().find_map(|it| Some(format!("{}: {}", it.rule, it.error.as_ref()?)));
    note(failure.map_or(Ending::Done, Ending::Failed)).map(|()| all)
}

pub(crate) fn preview(reader: &Reader, doctor: &Doctor, rules: &Rules, progress: OnProgress) -> Vec<Applied> {
    Work { reader, writer: None, doctor, taken: HashSet::new() }.apply_all(rules, progress)
}

/// For a run that could not start. Only a scheduled one has nobody to see that, and so leaves it for the doctor.
pub(crate) fn note_failure(writer: &Writer, error: &Error) -> Result<()> {
    if crate::action::last_maintenance::Record::read(writer.home())?.scheduled_at.is_none() {
        return Ok(());
    }
    let run = Run { started_at: writer.clock().now(), ending: Ending::Failed(error.to_string()) };
    Lock::take(writer.home(), writer.reader().wait_policy())?.note(|record| record.last_run = Some(run))
}

struct Work<'a> {
    reader: &'a Reader,
    /// `None` in a preview.
    writer: Option<&'a Writer>,
    doctor: &'a Doctor,
    /// The conversations that an earlier rule has removed.
    taken: HashSet<String>,
}

impl Work<'_> {
    /// There is at least one answer, since everything is kept unless a rule says what to keep.
    fn apply_all(mut self, rules: &Rules, progress: OnProgress) -> Vec<Applied> {
        let (mut ordered, mut all) = (rules.rules.clone(), Vec::new());
        ordered.extend(ordered.iter().all(|rule| rule.deed != Deed::Keep).then(Rule::default));
        ordered.extend(rules.backups.map(|_| Rule { deed: Deed::Backup, ..Rule::default() }));
        ordered.sort_by_key(|rule| rule.deed);
        for rule in &ordered {
            let mut done =
                Applied { rule: rule.describe(), line: rule.line, action: rule.deed, ..Applied::default() };
            done.error = match (rule.deed, rules.backups) {
                (Deed::Keep, _) => self.keep(rule, &mut done, progress),
                (Deed::Backup, retain) => {
                    retain.map_or(Ok(()), |retain| self.back_up(retain, &mut done, progress))
                }
                (Deed::Delete | Deed::MoveOut, _) => self.remove(rule, &mut done, progress),
            }
            .err();
            let is_stopped = done.error.as_ref().is_some_and(|error| error.kind() == ErrorKind::Interrupted);
            all.push(done);
            if is_stopped {
                break;
            }
        }
        all
    }

    fn keep(&self, rule: &Rule, done: &mut Applied, progress: OnProgress) -> Result<()> {
        let choices = match rule.is_for_everything() {
            true => vec![Which::All],
            false => rule
                .filters(self.reader)?
                .into_iter()
                .map(|it| Which::Filtered(with_archived(it).into()))
                .collect(),
        };
        for which in &choices {
            let kept = match self.writer {
                Some(writer) => kept::keep(writer, which, progress)?,
                None => kept::preview_after_pins(self.reader, which, progress)?,
            };
            done.conversations += kept.added + kept.updated;
            done.passed_over += kept.unchanged;
            kept.require_all()?;
        }
        if done.conversations + done.passed_over == 0 && !rule.is_for_everything() {
            let warning = Error::not_found(format!("no conversation meets the rule “{}”", done.rule));
            done.warnings.push(warning.with_hint("check its spelling, since only what a rule names is kept"));
        }
        Ok(())
    }

    fn remove(&mut self, rule: &Rule, done: &mut Applied, progress: OnProgress) -> Result<()> {
        for filter in rule.filters(self.reader)? {
            if let Some(writer) = self.writer {
                cleanup::settle(writer, &[], progress)?;
            }
            let mut plan = if rule.deed == Deed::Delete {
                both_copies::plan_delete_by_filter(self.reader, &filter.into(), progress)?
            } else {
                let request = PruneRequest { keep_first: true, ..with_archived(filter).into() };
                both_copies::plan_prune(self.reader, &request, progress)?
            };
            let Some(writer) = self.writer else {
                plan.doomed.retain(|it| self.taken.insert(it.conversation.id.clone()));
                done.conversations += plan.doomed.len() as u64;
                done.passed_over += plan.spared.len() as u64;
                continue;
            };
            let removal = both_copies::remove(writer, &plan, Disposal::InTrash, progress)?;
            done.conversations += removal.conversations;
            done.passed_over += removal.spared.len() as u64;
            done.trash_ids.extend(removal.trash_id);
            done.warnings.extend(removal.warnings);
            removal.stopped.map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    fn back_up(&self, retain: NonZeroUsize, done: &mut Applied, progress: OnProgress) -> Result<()> {
        done.rule = format!("back up daily, and retain {retain}");
        let since = self.reader.clock.now() - BACKUP_LASTS;
        let Some(doctor) = self.doctor.of_those_without_backup_since(since) else { return Ok(()) };
        let (path, removed, warnings) = match self.writer {
            Some(_) => doctor
                .backup_all(None, Some(retain), progress)
                .map(|(new, removed)| (new.path, removed, new.warnings))?,
            None => (doctor.backup_path(None)?, doctor.plan_thinning(retain), Vec::new()),
        };
        done.backup = Some(path.display().to_string());
        done.removed_backups = removed.iter().map(|it| it.path.display().to_string()).collect();
        done.warnings = warnings;
        done.warnings.extract_if(.., |it| it.kind() == ErrorKind::Incomplete).next().map_or(Ok(()), Err)
    }
}

/// Nothing is lost by keeping an archived conversation, or by moving it out.
fn with_archived(filter: Filter) -> Filter {
    if filter.archived == Archived::Exclude {
        Filter { archived: Archived::Include, ..filter }
    } else {
        filter
    }
}
