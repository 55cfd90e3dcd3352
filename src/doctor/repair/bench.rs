//! Mending a copy until it passes the checks: the gentlest way first, and salvage if that is not enough.

use super::mends;
use crate::doctor::examine::examine_copy;
use crate::doctor::finding::{Mend, Report};
use crate::doctor::patient::{Ask, Reach};
use crate::doctor::salvage::{self, Image};
use crate::doctor::tally::Tally;
use crate::doctor::watch::Watch;
use crate::doctor::workshop::Workshop;
use crate::doctor::{tolerate, verdict};
use crate::store::location::{self, Location};
use crate::store::{failure, snapshot};
use crate::{Error, ErrorKind, Home, Result};

struct Bench<'a> {
    workshop: &'a Workshop<'a>,
    home: &'a Home,
    watch: &'a Watch,
    draft: Location,
    done: Vec<Mend>,
    tally: Tally,
}

/// Mends the store, starting with `wanted`, and returns the steps that it took.
pub(super) fn mend(
    workshop: &Workshop,
    home: &Home,
    wanted: &[Mend],
    watch: &Watch,
) -> Result<(Vec<Mend>, Tally)> {
    let draft = workshop.place("state.db");
    let mut bench = Bench { workshop, home, watch, draft, done: Vec::new(), tally: Tally::default() };
    let is_mended = !wanted.contains(&Mend::Salvage) && tolerate(bench.gently(wanted))?.is_some();
    if !is_mended {
        verdict(bench.by_salvage())?.map_err(|error| {
            let kept = workshop.backup.database.display();
            Error::new(ErrorKind::Damaged, "the repair failed, and the store was left as it is")
                .because(error)
                .with_hint(format!(
                    "restore a backup with `petasos restore FILE`; the damaged files are also kept at {kept}"
                ))
        })?;
    }
    workshop.write_back(&bench.draft)?;
    Ok((bench.done, bench.tally))
}

impl Bench<'_> {
    fn gently(&mut self, wanted: &[Mend]) -> Result<()> {
        self.watch.step("making a copy to mend")?;
        snapshot::copy_raw(&self.workshop.backup, &self.draft, self.watch.cancel())?;
        self.until_sound(wanted.to_vec())
    }

    fn by_salvage(&mut self) -> Result<()> {
        let (backup, cancel) = (&self.workshop.backup, self.watch.cancel());
        snapshot::remove(&self.draft)?;
        let source = if location::bytes(&backup.journal) > 0 && backup.bytes() > 0 {
            // The pages of an interrupted write belong to no state of the store.
            let undone = self.workshop.place("undone.db");
            snapshot::copy_raw(backup, &undone, cancel)?;
            tolerate(snapshot::open(&undone.database, cancel).and_then(|copy| copy.has("sessions")))?;
            undone
        } else {
            backup.clone()
        };
        self.tally = salvage::salvage(&Image::open(&source)?, &self.draft.database, self.watch)
            .map_err(|error| failure::explain_disk(error, &self.draft.database))?;
        self.done = vec![Mend::Salvage];
        self.until_sound(Vec::new())
    }

    /// Each mend gets one try, so this ends.
    fn until_sound(&mut self, mut wanted: Vec<Mend>) -> Result<()> {
        loop {
            for mend in wanted {
                self.watch.step(mend.describe())?;
                mends::apply(mend, &self.draft, self.home, &mut self.tally, self.watch)
                    .map_err(|error| failure::explain_disk(error, &self.draft.database))?;
                self.done.push(mend);
            }
            // The words of an index that was just built from the text need no comparing with it.
            let is_fresh = matches!(self.done.last(), Some(Mend::Salvage | Mend::RebuildSearch));
            let report = examine_copy(
                &self.draft,
                self.home,
                if is_fresh { Reach::Whole } else { Reach::Thorough },
                self.watch,
            )?;
            wanted = report.mends();
            if wanted.is_empty()
                || wanted.iter().any(|mend| *mend == Mend::Salvage || self.done.contains(mend))
            {
                return refuse_if_unsound(&report);
            }
        }
    }
}

fn refuse_if_unsound(report: &Report) -> Result<()> {
    let Some(fault) = report.first_error().or(report.findings.iter().find(|finding| finding.at_risk)) else {
        return Ok(());
    };
    let error =
        Error::new(ErrorKind::Damaged, "the mended copy does not pass the checks").because(&fault.message);
    Err(fault.cause.iter().fold(error, Error::because))
}
