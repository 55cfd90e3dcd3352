//! Repairing a copy until it passes the checks: the gentlest way first, and salvage if that is not enough.

use super::fixes;
use crate::doctor::examine::examine_copy;
use crate::doctor::salvage::Image;
use crate::doctor::{Fix, Losses, Reach, Replacement, Report, Reporter, salvage, tolerate, verdict};
use crate::store::{AtNul, Location, Queries, failure, location, snapshot};
use crate::{Error, Home, Result};

struct Attempts<'a> {
    /// The damaged files, which stay as they are.
    original: &'a Location,
    home: &'a Home,
    reporter: &'a Reporter,
    draft: Location,
    done: Vec<Fix>,
    losses: Losses,
}

/// Repairs the store, starting with `wanted`, and returns the steps that it took.
pub(super) fn repair(
    replacement: &Replacement,
    home: &Home,
    wanted: &[Fix],
    reporter: &Reporter,
) -> Result<(Vec<Fix>, Losses)> {
    let draft = replacement.place("state.db");
    let repaired =
        verdict(repair_copy(&replacement.backup, &draft, home, wanted, reporter))?.map_err(|error| {
            let kept = replacement.backup.database.display();
            Error::damaged("the repair failed, and the store was left as it is").because(error).with_hint(
                format!(
                    "restore a backup with `petasos restore FILE`; the damaged files are also kept at {kept}"
                ),
            )
        })?;
    replacement.write_back(&draft)?;
    Ok(repaired)
}

/// Makes a sound copy of `original` at `draft`, in a private folder that it may use for other files too.
pub(in crate::doctor) fn repair_copy(
    original: &Location,
    draft: &Location,
    home: &Home,
    wanted: &[Fix],
    reporter: &Reporter,
) -> Result<(Vec<Fix>, Losses)> {
    let (done, losses) = Default::default();
    let mut attempts = Attempts { original, home, reporter, draft: draft.clone(), done, losses };
    if wanted.contains(&Fix::Salvage) || tolerate(attempts.by_fixes(wanted))?.is_none() {
        attempts.by_salvage()?;
    }
    Ok((attempts.done, attempts.losses))
}

impl Attempts<'_> {
    fn by_fixes(&mut self, wanted: &[Fix]) -> Result<()> {
        self.reporter.step("making a copy to repair")?;
        snapshot::copy_raw(self.original, &self.draft, self.reporter.cancel())?;
        self.until_sound(wanted.to_vec())
    }

    fn by_salvage(&mut self) -> Result<()> {
        let (backup, cancel) = (self.original, self.reporter.cancel());
        snapshot::remove(&self.draft)?;
        let source = if location::bytes(&backup.journal) > 0 && backup.bytes() > 0 {
            // The pages of an interrupted write belong to no state of the store.
            let undone = Location::of(self.draft.database.with_file_name("undone.db"));
            snapshot::copy_raw(backup, &undone, cancel)?;
            tolerate(snapshot::open(&undone.database, cancel).and_then(|copy| copy.has("sessions")))?;
            undone
        } else {
            backup.clone()
        };
        self.losses = salvage::salvage(
            &Image::open(&source)?,
            &self.draft.database,
            AtNul::of_hermes_in(self.home),
            self.reporter,
        )
        .map_err(|error| failure::explain_disk(error, &self.draft.database))?;
        self.done = vec![Fix::Salvage];
        self.until_sound(Vec::new())
    }

    /// Each fix gets one try, so this ends.
    fn until_sound(&mut self, mut wanted: Vec<Fix>) -> Result<()> {
        loop {
            for fix in wanted {
                self.reporter.step(fix.describe())?;
                fixes::apply(fix, &self.draft, self.home, &mut self.losses, self.reporter)
                    .map_err(|error| failure::explain_disk(error, &self.draft.database))?;
                self.done.push(fix);
            }
            // The words of an index that was just built from the text need no comparing with it.
            let is_fresh = matches!(self.done.last(), Some(Fix::Salvage | Fix::RebuildSearch));
            let reach = if is_fresh { Reach::Whole } else { Reach::Thorough };
            let report = examine_copy(&self.draft, self.home, reach, self.reporter)?;
            wanted = report.fixes();
            if wanted.is_empty() || wanted.iter().any(|fix| *fix == Fix::Salvage || self.done.contains(fix)) {
                return refuse_if_unsound(&report);
            }
        }
    }
}

fn refuse_if_unsound(report: &Report) -> Result<()> {
    let Some(fault) = report.first_error().or(report.findings.iter().find(|finding| finding.at_risk)) else {
        return Ok(());
    };
    Err(Error::damaged("the repaired copy does not pass the checks").because(fault.in_full()))
}
