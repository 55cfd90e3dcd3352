//! Which checks run, in which order, and on what: the store itself or a snapshot of it.

use super::Doctor;
use super::checks::{self, file::Opening};
use super::finding::{Finding, Report, Severity};
use super::patient::{Patient, Reach};
use super::watch::Watch;
use crate::store::location::Location;
use crate::store::{Holders, holders, snapshot};
use crate::{ErrorKind, Home, Progress, Result};

/// Up to this size a standard run checks every word of the search indexes too.
const SMALL_BYTES: u64 = 16_000_000;
/// Above this size a standard run takes no snapshot, and reads only a sample.
pub(super) const LARGE_BYTES: u64 = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Depth {
    /// A few hundred pages whatever the size, and no snapshot. For a badge that is always shown.
    Quick,
    /// All that can be done in a bounded time. It says what it skipped.
    Standard,
    /// Everything.
    Deep,
}

impl Depth {
    pub(super) fn reach(self, bytes: u64) -> Reach {
        match self {
            Self::Quick => Reach::Glance,
            Self::Standard if bytes > LARGE_BYTES => Reach::Sample,
            Self::Standard if bytes > SMALL_BYTES => Reach::Whole,
            Self::Standard | Self::Deep => Reach::Thorough,
        }
    }
}

impl Doctor {
    /// Checks the store and its surroundings, and changes nothing in the home. Whatever is wrong, or could
    /// not be looked at, is a finding: the only error is [`ErrorKind::Interrupted`].
    pub fn examine(&self, depth: Depth, progress: &mut dyn FnMut(Progress)) -> Result<Report> {
        Watch::over(&self.reader.patience().cancel, progress, |watch| self.report(depth, watch))
    }

    pub(super) fn report(&self, depth: Depth, watch: &Watch) -> Result<Report> {
        let path = self.reader.home().store_path();
        let mut findings = Vec::new();
        match Location::find(&path) {
            Ok(Some(location)) => {
                let holders = holders::of(&location);
                findings.extend(self.store_findings(&location, depth, watch)?);
                findings.extend(self.surroundings(&location, &holders));
            }
            Ok(None) => findings.push(checks::file::missing(&path)),
            Err(error) => findings.push(checks::file::unreadable(&error)),
        }
        for board in self.reader.home().kanban_databases(&self.environment) {
            findings.extend(checks::kanban::check(&self.reader, &board, depth, watch)?);
        }
        findings.extend(self.hermes.as_ref().map(checks::hermes::check));
        let wants_backup = !path.exists() || findings.iter().any(|finding| finding.at_risk);
        if wants_backup && depth != Depth::Quick {
            findings.extend(checks::backups::check(self, depth, watch)?);
        }
        watch.cancel().check().map(|()| Report::new(findings))
    }

    fn store_findings(&self, location: &Location, depth: Depth, watch: &Watch) -> Result<Vec<Finding>> {
        let reach = depth.reach(snapshot::bytes(location));
        let live = Patient { location, home: self.reader.home(), live: Some(&self.reader), reach, watch };
        let mut findings = match checks::file::check(&live)? {
            Opening::Fails(finding) => return Ok(vec![finding]),
            Opening::Works(finding) => vec![finding],
        };
        if reach >= Reach::Whole {
            let copied = self.scratch().and_then(|(folder, copy)| {
                snapshot::take(&self.reader, location, &copy, &mut |step| watch.show(step))
                    .map(|()| (folder, copy))
            });
            match copied {
                Ok((_folder, copy)) => {
                    findings.extend(content_findings(&Patient { location: &copy, live: None, ..live })?);
                    findings.extend(skipped(reach));
                    return Ok(findings);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
                Err(error) => findings.push(checks::trial::no_snapshot(&error)),
            }
        }
        findings.extend(content_findings(&live)?);
        findings.extend(skipped(reach));
        Ok(findings)
    }

    /// These come after the store was read, since that is how a failing WAL or a hot journal shows.
    fn surroundings(&self, location: &Location, holders: &Holders) -> Vec<Finding> {
        let warnings = self.reader.warnings();
        let mut findings = vec![checks::file_system::check(location), checks::space::check(location)];
        findings.extend(checks::holders::check(holders));
        findings.extend(checks::log::check(location, holders, &warnings));
        findings.extend(checks::owners::check(location));
        findings
    }
}

/// Examines a private copy, which a check may write to.
pub(super) fn examine_copy(location: &Location, home: &Home, reach: Reach, watch: &Watch) -> Result<Report> {
    let copy = Patient { location, home, live: None, reach, watch };
    Ok(Report::new(match checks::file::check(&copy)? {
        Opening::Fails(finding) => vec![finding],
        Opening::Works(_) => content_findings(&copy)?,
    }))
}

type Check = fn(&Patient) -> Result<Vec<Finding>>;

/// Each stage relies on the one before, so an error there ends the examination.
fn content_findings(patient: &Patient) -> Result<Vec<Finding>> {
    let structure: Check =
        if patient.reach >= Reach::Whole { checks::structure::check } else { checks::sample::check };
    let stages: [&[(&'static str, Check)]; 4] = [
        &[("structure", structure)],
        &[("schema", checks::schema::check)],
        &[
            ("orphans", checks::orphans::check),
            ("lineage", checks::lineage::check),
            ("cells", checks::cells::check),
            ("search", checks::search::check),
        ],
        &[("trial-write", checks::trial::check), ("search-words", checks::search_words::check)],
    ];
    let mut findings = Vec::new();
    for stage in stages {
        for (name, check) in stage {
            match check(patient) {
                Ok(found) => findings.extend(found),
                Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
                Err(error) if error.kind() == ErrorKind::Damaged => {
                    findings.push(checks::structure::damaged(super::finding::sqlite_says(&error)));
                    return Ok(findings);
                }
                Err(error) => {
                    findings.push(Finding::error(name, "this check could not be made").explained_by(&error))
                }
            }
        }
        let blocks = |finding: &Finding| match finding.check {
            "structure" | "search" => finding.severity == Severity::Error,
            "schema" => finding.severity != Severity::Ok,
            _ => false,
        };
        if findings.iter().any(blocks) {
            break;
        }
    }
    Ok(findings)
}

fn skipped(reach: Reach) -> Option<Finding> {
    let (what, why) = match reach {
        Reach::Glance | Reach::Thorough => return None,
        Reach::Sample => {
            ("the trial write, the check of every page, and the words in the search indexes", "1 GB")
        }
        Reach::Whole => ("the words in the search indexes", "16 MB"),
    };
    let finding = Finding::info("skipped", format!("not checked: {what}"));
    Some(finding.because(format!("the store is larger than {why}")).with_hint("run `petasos doctor --deep`"))
}
