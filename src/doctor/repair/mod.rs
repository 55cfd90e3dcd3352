//! Deciding what to mend, and seeing it through.

pub(super) mod bench;
mod mends;
mod rescue;

use std::path::PathBuf;

use serde::Serialize;

use super::backup::{count_rows, lossy_option};
use super::checks::{file_system, kanban, retention, trash};
use super::finding::{Finding, Mend, Report, Severity};
use super::tally::Tally;
use super::watch::Watch;
use super::workshop::{self, Workshop};
use super::{Depth, Doctor};
use crate::action::cleanup::TrashHold;
use crate::store::exclusive::Exclusive;
use crate::store::location::{Location, Stamp};
use crate::store::pins::Pins;
use crate::store::wal_fault::WalFault;
use crate::store::{Holders, JournalMode, holders, read_lock, snapshot};
use crate::{Error, Progress, Result, files};

/// What a repair would do, from a check of everything.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Plan {
    #[serde(flatten)]
    pub report: Report,
    /// Empty if nothing needs mending. Mending one fault can uncover others, which are then mended too.
    pub steps: Vec<Mend>,
    /// A repair is refused while there are any.
    pub holders: Holders,
    /// The free space that it needs, the backup included.
    pub needs_bytes: u64,
    #[serde(skip)]
    stamp: Option<Stamp>,
}

/// What a repair did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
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
    pub tally: Tally,
    pub steps: Vec<Mend>,
    /// What was found before the repair.
    pub findings: Vec<Finding>,
    /// The warnings and errors that hold after it.
    pub remaining: Vec<Finding>,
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
    pub fn plan(&self, progress: &mut dyn FnMut(Progress)) -> Result<Plan> {
        Watch::over(&self.reader.patience().cancel, progress, |watch| self.make_plan(watch))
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
    pub fn repair(&self, plan: &Plan, force: bool, progress: &mut dyn FnMut(Progress)) -> Result<Repair> {
        Watch::over(&self.reader.patience().cancel, progress, |watch| {
            let location = self.reader.location();
            if let Some(location) = &location {
                rescue::copy_out_deleted_log(self, location, watch)?;
            }
            let writer = self.writer();
            let trash = TrashHold::take(&writer)?;
            let settle = || trash.settle(&writer, &mut |step| watch.show(step));
            // A damaged store is not written to before it has been kept as it was found.
            let is_damaged =
                plan.report.problems().any(|it| it.severity == Severity::Error && it.check != trash::CHECK);
            let is_unfinished = plan.steps.contains(&Mend::FinishInterrupted);
            let mut unsettled = if is_damaged { None } else { Some(settle()) };
            let is_stale = location.as_ref().map(Location::stamp) != plan.stamp;
            // A store that is held never stops changing, and is not going to be mended anyway.
            let is_held = location.as_ref().is_some_and(|location| !holders::here(location).seen.is_empty());
            let report =
                if is_stale && !is_held { self.make_plan(watch)?.report } else { plan.report.clone() };
            let mut repair = self.carry_out(report, force, watch)?;
            if repair.repaired {
                unsettled = Some(settle());
            }
            if let Some(unsettled) = unsettled.filter(|_| is_unfinished) {
                self.report_settling(&mut repair, plan, &unsettled, &watch.unstoppable())?;
            }
            Ok(self.with_pins_handed_over(repair))
        })
    }

    fn report_settling(
        &self,
        repair: &mut Repair,
        plan: &Plan,
        unsettled: &[Error],
        watch: &Watch,
    ) -> Result<()> {
        let is_about_trash = |finding: &Finding| finding.check == trash::CHECK;
        repair.findings.retain(|finding| !is_about_trash(finding));
        repair.findings.extend(plan.report.findings.iter().filter(|it| is_about_trash(it)).cloned());
        repair.remaining.retain(|finding| !is_about_trash(finding));
        repair.remaining.extend(unsettled.iter().map(|error| {
            Finding::error(trash::CHECK, "the interrupted delete or undo could not be finished")
                .explained_by(error)
        }));
        repair
            .remaining
            .extend(trash::check(&self.reader, Depth::Quick, watch)?.into_iter().filter(Finding::is_problem));
        if unsettled.is_empty() {
            repair.repaired = true;
            repair.steps.push(Mend::FinishInterrupted);
            (repair.sessions, repair.messages) =
                self.reader.visit(|it| count_rows(it.connection)).ok().unzip();
        }
        Ok(())
    }

    /// Like any action, a repair moves our own pins into Hermes' column, once the store is sound.
    fn with_pins_handed_over(&self, mut repair: Repair) -> Repair {
        if repair.unmended().is_none()
            && self.reader.visit(Pins::waiting_for_column).is_ok_and(|ids| !ids.is_empty())
        {
            self.writer().hand_over_pins_if_possible();
            repair.remaining.retain(|finding| finding.check != retention::CHECK);
            repair.remaining.extend(retention::check(self).into_iter().filter(Finding::is_problem));
        }
        repair
    }

    fn make_plan(&self, watch: &Watch) -> Result<Plan> {
        let location = self.reader.location();
        let stamp = location.as_ref().map(Location::stamp);
        let report = self.report(Depth::Deep, watch)?;
        let (steps, bytes) = (report.mends(), location.as_ref().map_or(0, snapshot::bytes));
        let needs_bytes = if steps.iter().all(|step| *step == Mend::FinishInterrupted) {
            0
        } else {
            bytes + room_for(&steps, bytes)
        };
        Ok(Plan {
            report,
            steps,
            holders: location.as_ref().map(holders::of).unwrap_or_default(),
            needs_bytes,
            stamp,
        })
    }

    fn carry_out(&self, report: Report, force: bool, watch: &Watch) -> Result<Repair> {
        let (path, patience) = (self.reader.home().store_path(), self.reader.patience());
        let (store, mut findings) = (self.reader.location(), report.findings.clone());
        let boards = self.reader.home().kanban_databases(&self.environment);
        let boards = boards.iter().filter_map(|board| Location::find(board).ok().flatten());
        let mut to_convert = Vec::new();
        for (location, fault) in store.clone().into_iter().chain(boards).filter_map(failing_wal) {
            if !findings.iter().any(|finding| finding.mend == Some(Mend::LeaveWal)) {
                findings.insert(0, file_system::describe(fault, &location));
            }
            to_convert.push(location);
        }
        let mut steps = report.mends();
        steps.retain(|mend| !matches!(mend, Mend::LeaveWal | Mend::FinishInterrupted));
        if steps.is_empty() && to_convert.is_empty() {
            return Ok(self.outcome(findings, &report));
        }
        let acquire = |path| Exclusive::acquire(path, workshop::unknown_holders(force), patience);
        let (store_too, boards): (Vec<_>, Vec<_>) =
            to_convert.iter().partition(|it| Some(*it) == store.as_ref());
        // Everything is acquired first, so that a busy error means that nothing was changed.
        let boards = boards.iter().map(|board| acquire(&board.database)).collect::<Result<Vec<_>>>()?;
        let (mut tally, mut backup) = (Tally::default(), None);
        if !steps.is_empty() || !store_too.is_empty() {
            let store = acquire(&path)?;
            let room = room_for(&steps, snapshot::bytes(&store.location));
            let workshop = Workshop::open(self, store, room, "before-repair", watch)?;
            if steps.iter().all(|mend| mend.is_in_place()) {
                // Taking the lock undoes a hot journal, and closing the connection folds the log in.
                watch.step("letting SQLite finish its work")?;
                workshop.store.lock()?;
            } else {
                (steps, tally) = bench::mend(&workshop, self.reader.home(), &steps, watch)?;
            }
            if !store_too.is_empty() {
                workshop.store.set_journal_mode(JournalMode::Delete)?;
            }
            backup = Some(workshop.backup.database.clone());
        }
        boards.into_iter().try_for_each(|board| board.set_journal_mode(JournalMode::Delete))?;
        steps.extend((!to_convert.is_empty()).then_some(Mend::LeaveWal));
        tracing::info!(store = %path.display(), ?steps, "repaired");

        let watch = watch.unstoppable();
        let doctor = Self { reader: self.reader.with_cancel(watch.cancel().clone()), ..self.clone() };
        let mut after = doctor
            .report(Depth::Standard, &watch)
            .map_err(|it| it.after_a_change("the store was repaired, but could not be checked again"))?;
        after.findings.extend((!to_convert.is_empty()).then(file_system::converted));
        Ok(Repair { repaired: true, backup, tally, steps, ..doctor.outcome(findings, &after) })
    }

    fn outcome(&self, findings: Vec<Finding>, now: &Report) -> Repair {
        let is_readable = !now
            .findings
            .iter()
            .any(|it| it.severity == Severity::Error && ["file", "structure"].contains(&it.check));
        let counts = self.reader.visit(|visit| count_rows(visit.connection)).ok().filter(|_| is_readable);
        Repair {
            repaired: false,
            backup: None,
            sessions: counts.map(|(sessions, _)| sessions),
            messages: counts.map(|(_, messages)| messages),
            tally: Tally::default(),
            steps: Vec::new(),
            findings,
            remaining: now.problems().cloned().collect(),
        }
    }
}

/// The mended copy, and the log or journal through which it is written back.
fn room_for(steps: &[Mend], store_bytes: u64) -> u64 {
    if steps.iter().all(|mend| mend.is_in_place()) { 0 } else { 2 * store_bytes }
}

/// A database that was closed cleanly shows this fault to no reader, so a repair tries its folder.
fn failing_wal(location: Location) -> Option<(Location, WalFault)> {
    read_lock::mode_of(&location).filter(|mode| *mode == JournalMode::Wal)?;
    let fault = WalFault::of_folder(files::folder_of(&location.database)).ok()??;
    Some((location, fault))
}
