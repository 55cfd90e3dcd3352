//! Deciding what to mend, and seeing it through.

pub(super) mod attempts;
mod deleted_wal;
mod fixes;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::backup::{count_rows, lossy_option};
use super::checks::{file_system, kanban, retention, trash};
use super::{Depth, Doctor, Finding, Fix, Losses, Replacement, Report, Reporter, Severity, replace_store};
use crate::action::cleanup::TrashHold;
use crate::store::{
    Exclusive, Holders, JournalMode, Location, Pins, Stamp, WalFault, holders, read_lock, snapshot,
};
use crate::{Error, OnProgress, Result, files};

/// What a repair would do, from a check of everything.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plan {
    #[serde(flatten)]
    pub report: Report,
    /// Empty if nothing needs repair. Mending one fault can uncover others, which are then mended too.
    pub steps: Vec<Fix>,
    /// A repair is refused while there are any.
    pub holders: Holders,
    /// The free space that it needs, the backup included.
    pub needs_bytes: u64,
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    stamp: Option<Stamp>,
}

/// What a repair did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Repair {
    /// Whether anything was changed.
    pub repaired: bool,
    /// The store as it was found, with its log beside it.
    #[serde(serialize_with = "lossy_option")]
    pub backup: Option<PathBuf>,
    /// The rows that the store has now, placeholders and partial ones included. `None` if it cannot be read.
    pub sessions: Option<u64>,
    pub messages: Option<u64>,
    #[serde(flatten)]
    pub tally: Losses,
    pub steps: Vec<Fix>,
    /// What was found before the repair.
    pub findings: Vec<Finding>,
    /// The warnings and errors that hold after it.
    pub remaining: Vec<Finding>,
    /// What was done to the kept store, if anything.
    pub kept_store: Option<Box<Repair>>,
}

impl Repair {
    /// An error that the store still has. A damaged kanban board is not one.
    pub fn unmended(&self) -> Option<&Finding> {
        self.remaining
            .iter()
            .find(|finding| finding.severity == Severity::Error && finding.check != kanban::CHECK)
    }
}

impl Doctor {
    /// Checks everything on a snapshot, whoever holds the store, and changes nothing in the home.
    pub fn plan(&self, progress: OnProgress) -> Result<Plan> {
        self.reporting(progress, |reporter| self.make_plan(reporter))
    }

    /// The outcome of leaving the store as `plan` found it.
    pub fn without_repair(&self, plan: &Plan) -> Repair {
        self.outcome(plan.report.findings.clone(), &plan.report)
    }

    /// Carries out `plan`, or a new one if the store has changed since. With nothing to mend it succeeds
    /// even while the store is held; otherwise that is a busy error. `force` goes ahead where holders
    /// could not be looked for.
    ///
    /// Whatever stops it, the store has its old content or the mended one.
    pub fn repair(&self, plan: &Plan, force: bool, progress: OnProgress) -> Result<Repair> {
        self.reporting(progress, |reporter| {
            let location = self.reader.location();
            if let Some(location) = &location {
                deleted_wal::copy_out_deleted_log(self, location, reporter)?;
            }
            let writer = self.writer();
            let trash = TrashHold::take(&writer)?;
            let settle = || trash.settle(&writer, &mut |step| reporter.show(step));
            // A damaged store is not written to before it has been kept as it was found.
            let is_damaged = plan.report.problems().any(|it| {
                it.severity == Severity::Error && ![trash::CHECK, super::kept::CHECK].contains(&it.check)
            });
            let is_unfinished = plan.steps.contains(&Fix::FinishInterrupted);
            let mut unsettled = if is_damaged { None } else { Some(settle()) };
            let is_stale = location.as_ref().map(Location::stamp) != plan.stamp;
            // A store that is held never stops changing, and is not going to be mended anyway.
            let is_held = location.as_ref().is_some_and(|location| !holders::here(location).seen.is_empty());
            let report =
                if is_stale && !is_held { self.make_plan(reporter)?.report } else { plan.report.clone() };
            let mut repair = self.carry_out(report, force, reporter)?;
            if repair.repaired {
                unsettled = Some(settle());
            }
            if let Some(unsettled) = unsettled.filter(|_| is_unfinished) {
                self.report_settling(&mut repair, plan, &unsettled, &reporter.unstoppable())?;
            }
            if plan.steps.contains(&Fix::MendKeptStore) {
                drop(trash);
                repair = self.with_kept_store_repaired(repair, force, reporter)?;
            }
            Ok(self.with_pins_handed_over(repair))
        })
    }

    fn report_settling(
        &self,
        repair: &mut Repair,
        plan: &Plan,
        unsettled: &[Error],
        reporter: &Reporter,
    ) -> Result<()> {
        let is_about_trash = |finding: &Finding| finding.check == trash::CHECK;
        repair.findings.retain(|finding| !is_about_trash(finding));
        repair.findings.extend(plan.report.findings.iter().filter(|it| is_about_trash(it)).cloned());
        repair.remaining.retain(|finding| !is_about_trash(finding));
        repair.remaining.extend(unsettled.iter().map(|error| {
            Finding::error(trash::CHECK, "the interrupted delete or undo could not be finished")
                .explained_by(error)
        }));
        repair.remaining.extend(
            trash::check(&self.reader, Depth::Quick, reporter)?.into_iter().filter(Finding::is_problem),
        );
        if unsettled.is_empty() {
            repair.repaired = true;
            repair.steps.push(Fix::FinishInterrupted);
            (repair.sessions, repair.messages) =
                self.reader.read(|it| count_rows(it.connection)).ok().unzip();
        }
        Ok(())
    }

    /// Like any action, a repair moves our own pins into Hermes' column, once the store is sound.
    fn with_pins_handed_over(&self, mut repair: Repair) -> Repair {
        if repair.unmended().is_none()
            && self.reader.read(Pins::waiting_for_column).is_ok_and(|ids| !ids.is_empty())
        {
            self.writer().hand_over_pins_if_possible();
            repair.remaining.retain(|finding| finding.check != retention::CHECK);
            repair.remaining.extend(retention::check(self).into_iter().filter(Finding::is_problem));
        }
        repair
    }

    fn make_plan(&self, reporter: &Reporter) -> Result<Plan> {
        let location = self.reader.location();
        let stamp = location.as_ref().map(Location::stamp);
        let report = self.report(Depth::Deep, reporter)?;
        let (steps, bytes) = (report.fixes(), location.as_ref().map_or(0, snapshot::bytes));
        let needs_bytes =
            if steps.iter().any(|step| step.needs_the_store()) { bytes + room_for(&steps, bytes) } else { 0 };
        let holders = location.as_ref().map(holders::of).unwrap_or_default();
        Ok(Plan { report, steps, holders, needs_bytes, stamp })
    }

    fn carry_out(&self, report: Report, force: bool, reporter: &Reporter) -> Result<Repair> {
        let (path, policy) = (self.reader.home().store_path(), self.reader.wait_policy());
        let (store, mut findings) = (self.reader.location(), report.findings.clone());
        let boards = self.reader.home().kanban_databases(&self.environment);
        let boards = boards.iter().filter_map(|board| Location::find(board).ok().flatten());
        let mut to_convert = Vec::new();
        for (location, fault) in store.clone().into_iter().chain(boards).filter_map(failing_wal) {
            if !findings.iter().any(|finding| finding.mend == Some(Fix::LeaveWal)) {
                findings.insert(0, file_system::describe(fault, &location));
            }
            to_convert.push(location);
        }
        let mut steps = report.fixes();
        steps.retain(|fix| *fix != Fix::LeaveWal && fix.needs_the_store());
        if steps.is_empty() && to_convert.is_empty() {
            return Ok(self.outcome(findings, &report));
        }
        let acquire = |path| Exclusive::acquire(path, replace_store::unknown_holders(force), policy);
        let (store_too, boards): (Vec<_>, Vec<_>) =
            to_convert.iter().partition(|it| Some(*it) == store.as_ref());
        // Everything is acquired first, so that a busy error means that nothing was changed.
        let boards = boards.iter().map(|board| acquire(&board.database)).collect::<Result<Vec<_>>>()?;
        let (mut tally, mut backup) = (Losses::default(), None);
        if !steps.is_empty() || !store_too.is_empty() {
            let store = acquire(&path)?;
            let room = room_for(&steps, snapshot::bytes(&store.location));
            let replacement = Replacement::open(self, store, room, "before-repair", reporter)?;
            if steps.iter().all(|fix| fix.is_in_place()) {
                // Taking the lock undoes a hot journal, and closing the connection folds the log in.
                reporter.step("letting SQLite finish its work")?;
                replacement.store.lock()?;
            } else {
                (steps, tally) = attempts::repair(&replacement, self.reader.home(), &steps, reporter)?;
            }
            if !store_too.is_empty() {
                replacement.store.set_journal_mode(JournalMode::Delete)?;
            }
            backup = Some(replacement.backup.database.clone());
        }
        boards.into_iter().try_for_each(|board| board.set_journal_mode(JournalMode::Delete))?;
        steps.extend((!to_convert.is_empty()).then_some(Fix::LeaveWal));
        tracing::info!(store = %path.display(), ?steps, "repaired");

        let reporter = reporter.unstoppable();
        let doctor = Self { reader: self.reader.with_cancel(reporter.cancel().clone()), ..self.clone() };
        let mut after = doctor
            .report(Depth::Standard, &reporter)
            .map_err(|it| it.after_a_change("the store was repaired, but could not be checked again"))?;
        after.findings.extend((!to_convert.is_empty()).then(file_system::converted));
        Ok(Repair { repaired: true, backup, tally, steps, ..doctor.outcome(findings, &after) })
    }

    fn outcome(&self, findings: Vec<Finding>, now: &Report) -> Repair {
        let is_readable = !now
            .findings
            .iter()
            .any(|it| it.severity == Severity::Error && ["file", "structure"].contains(&it.check));
        let counts = self.reader.read(|db| count_rows(db.connection)).ok().filter(|_| is_readable);
        let ((sessions, messages), remaining) = (counts.unzip(), now.problems().cloned().collect());
        let (repaired, backup, tally, steps, kept_store) = Default::default();
        Repair { repaired, backup, sessions, messages, tally, steps, findings, remaining, kept_store }
    }
}

/// The mended copy, and the log or journal through which it is written back.
fn room_for(steps: &[Fix], store_bytes: u64) -> u64 {
    if steps.iter().all(|fix| fix.is_in_place()) { 0 } else { 2 * store_bytes }
}

/// A database that was closed cleanly shows this fault to no reader, so a repair tries its folder.
fn failing_wal(location: Location) -> Option<(Location, WalFault)> {
    read_lock::mode_of(&location).filter(|mode| *mode == JournalMode::Wal)?;
    let fault = WalFault::of_folder(files::folder_of(&location.database)).ok()??;
    Some((location, fault))
}
