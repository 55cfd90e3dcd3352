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
use crate::store::trigram::AtNul;
use crate::store::{failure, snapshot};
use crate::{Error, ErrorKind, Home, Result};

struct Bench<'a> {
    /// The damaged files, which stay as they are.
    original: &'a Location,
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
    let mended = verdict(mend_copy(&workshop.backup, &draft, home, wanted, watch))?.map_err(|error| {
        let kept = workshop.backup.database.display();
        Error::new(ErrorKind::Damaged, "the repair failed, and the store was left as it is")
            .because(error)
            .with_hint(format!(
                "restore a backup with `petasos restore FILE`; the damaged files are also kept at {kept}"
            ))
    })?;
    workshop.write_back(&draft)?;
    Ok(mended)
}

/// Makes a sound copy of `original` at `draft`, in a private folder that it may use for other files too.
pub(in crate::doctor) fn mend_copy(
    original: &Location,
    draft: &Location,
    home: &Home,
    wanted: &[Mend],
    watch: &Watch,
) -> Result<(Vec<Mend>, Tally)> {
    let mut bench =
        Bench { original, home, watch, draft: draft.clone(), done: Vec::new(), tally: Tally::default() };
    if wanted.contains(&Mend::Salvage) || tolerate(bench.gently(wanted))?.is_none() {
        bench.by_salvage()?;
    }
    Ok((bench.done, bench.tally))
}

impl Bench<'_> {
    fn gently(&mut self, wanted: &[Mend]) -> Result<()> {
        self.watch.step("making a copy to mend")?;
        snapshot::copy_raw(self.original, &self.draft, self.watch.cancel())?;
        self.until_sound(wanted.to_vec())
    }

    fn by_salvage(&mut self) -> Result<()> {
        let (backup, cancel) = (self.original, self.watch.cancel());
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
        self.tally = salvage::salvage(
            &Image::open(&source)?,
            &self.draft.database,
            AtNul::of_hermes_in(self.home),
            self.watch,
        )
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
