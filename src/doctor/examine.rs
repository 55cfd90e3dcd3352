//! Which checks run, in which order, and on what: the store itself or a snapshot of it.

use serde::{Deserialize, Serialize};

use super::checks::Opening;
use super::{CheckContext, Doctor, Finding, Reach, Report, Reporter, Severity, checks, sqlite_says};
use crate::store::{Holders, JournalMode, Location, holders, read_lock, snapshot};
use crate::{Error, ErrorKind, Home, OnProgress, Result};

/// Up to this size a standard run checks every word of the search indexes too.
const SMALL_BYTES: u64 = 16_000_000;
/// Above this size a standard run takes no snapshot, and reads only a sample.
pub(super) const LARGE_BYTES: u64 = 1_000_000_000;

type Check = (&'static str, fn(&CheckContext) -> Result<Vec<Finding>>);

const READING: &[Check] = &[
    ("structure", check_pages),
    ("schema", checks::schema::check),
    ("orphans", checks::orphans::check),
    ("lineage", checks::lineage::check),
    ("cells", checks::cells::check),
    ("prompts", checks::prompts::check),
    ("foreign-keys", checks::references::check),
    ("counters", checks::counters::check),
    ("search", checks::search::check),
];
/// A copy has these faults wherever its original had them, and no Hermes stumbles over them there.
const ONLY_FOR_HERMES: [&str; 5] = ["lineage", "cells", "prompts", "foreign-keys", "counters"];
/// These get a private copy, and never the store.
const WRITING: &[Check] =
    &[("trial-write", checks::trial::check), ("search-words", checks::search_words::check)];

/// How much of the store an examination reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
            Self::Quick => Reach::Quick,
            Self::Standard if bytes > LARGE_BYTES => Reach::Sample,
            Self::Standard if bytes > SMALL_BYTES => Reach::Whole,
            Self::Standard | Self::Deep => Reach::Thorough,
        }
    }
}

impl Doctor {
    /// Checks the store and its surroundings, and changes nothing in the home. Whatever is wrong, or could
    /// not be looked at, is a finding: the only errors are an interruption, and a store that stays busy.
    pub fn examine(&self, depth: Depth, progress: OnProgress) -> Result<Report> {
        self.reporting(progress, |reporter| self.report(depth, reporter))
    }

    pub(super) fn report(&self, depth: Depth, reporter: &Reporter) -> Result<Report> {
        let findings = self.findings(depth, reporter)?;
        reporter.cancel().check().map(|()| Report::new(findings))
    }

    fn findings(&self, depth: Depth, reporter: &Reporter) -> Result<Vec<Finding>> {
        let path = self.reader.home().store_path();
        let mut findings = Vec::new();
        match Location::find(&path) {
            Ok(Some(location)) => {
                let holders = holders::of(&location);
                findings.extend(self.store_findings(&location, depth, reporter)?);
                if self.reader.home().is_kept() {
                    findings.extend(checks::wal::check(&location, &holders, &self.reader.warnings()));
                } else {
                    findings.extend(self.surroundings(&location, &holders));
                }
            }
            Ok(None) => findings.push(checks::file::missing(&path)),
            Err(error) => findings.push(checks::file::unreadable(&error)),
        }
        for board in self.reader.home().kanban_databases(&self.environment) {
            findings.extend(checks::kanban::check(&self.reader, &board, depth, reporter)?);
        }
        findings.extend(checks::trash::check(&self.reader, depth, reporter)?);
        if self.reader.home().is_kept() {
            return Ok(findings);
        }
        findings.extend(self.kept_findings(depth, reporter)?);
        findings.extend(checks::maintenance::check(self));
        findings.extend(self.hermes.as_ref().map(checks::hermes::check));
        if depth == Depth::Quick {
            return Ok(findings);
        }
        if !path.exists() || findings.iter().any(|finding| finding.at_risk) {
            findings.extend(checks::backups::check(self, depth, reporter)?);
        }
        findings.extend(checks::session_files::check(&self.reader));
        // These read every session, and would only repeat what is wrong with a damaged store.
        if findings.iter().all(|finding| finding.severity != Severity::Error) {
            findings.extend(checks::retention::check(self));
            findings.extend(checks::storage::check(&self.reader));
        }
        Ok(findings)
    }

    fn store_findings(&self, location: &Location, depth: Depth, reporter: &Reporter) -> Result<Vec<Finding>> {
        let reach = depth.reach(snapshot::bytes(location));
        let live =
            CheckContext { location, home: self.reader.home(), live: Some(&self.reader), reach, reporter };
        let mut findings = match checks::file::check(&live)? {
            Opening::Fails(finding) => return Ok(vec![finding]),
            Opening::Works(finding) => vec![finding],
        };
        let take_snapshot = |progress: OnProgress| {
            let (folder, copy) = self.scratch()?;
            snapshot::take(&self.reader, location, &copy, progress).map(|()| (folder, copy))
        };
        // In WAL mode a reader does not stall Hermes, so for a few seconds the store itself can be read.
        let is_wal = read_lock::mode_of(location) == Some(JournalMode::Wal);
        let (snapshot, read) = match reach {
            Reach::Quick | Reach::Sample => (None, None),
            Reach::Whole if is_wal => std::thread::scope(|scope| {
                // The check of the pages takes as long as all the rest together.
                let (first, rest) = READING.split_at(1);
                let beside = scope.spawn(|| (take_snapshot(&mut |_| ()), run(rest, &live)));
                let first = run(first, &live);
                let (snapshot, rest) = beside.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                let read = first.and_then(|first| match first.iter().any(ends_the_run) {
                    true => Ok(first),
                    false => Ok(first.into_iter().chain(rest?).collect()),
                });
                (Some(snapshot), Some(read))
            }),
            Reach::Whole | Reach::Thorough => (Some(take_snapshot(&mut |step| reporter.show(step))), None),
        };
        reporter.cancel().check()?;
        findings.extend(snapshot.as_ref().and_then(|it| it.as_ref().err()).map(checks::trial::no_snapshot));
        let copy = snapshot.as_ref().and_then(|it| it.as_ref().ok());
        let copy = copy.map(|(_, location)| CheckContext { location, live: None, ..live });
        let is_out_of_room = |error: &Error| error.kind() == ErrorKind::Io;
        findings.extend(match read.or_else(|| Some(run(READING, copy.as_ref()?))) {
            Some(read) if !read.as_ref().is_err_and(is_out_of_room) => read?,
            _ => run(READING, &live)?,
        });
        if let Some(copy) = copy.filter(|_| !findings.iter().any(ends_the_run)) {
            match run(WRITING, &copy) {
                Err(error) if is_out_of_room(&error) => findings.push(checks::trial::no_snapshot(&error)),
                written => findings.extend(written?),
            }
        }
        findings.extend(skipped(reach));
        Ok(findings)
    }

    /// These come after the store was read, since that is how a failing WAL or a hot journal shows.
    fn surroundings(&self, location: &Location, holders: &Holders) -> Vec<Finding> {
        let warnings = self.reader.warnings();
        let mut findings = vec![checks::file_system::check(location), checks::space::check(location)];
        findings.extend(checks::file_system::link(self.reader.home()));
        findings.extend(checks::holders::check(holders));
        findings.extend(checks::wal::check(location, holders, &warnings));
        findings.extend(checks::owners::check(location));
        findings
    }
}

/// Examines a private copy, which a check may write to.
pub(super) fn examine_copy(
    location: &Location,
    home: &Home,
    reach: Reach,
    reporter: &Reporter,
) -> Result<Report> {
    let copy = CheckContext { location, home, live: None, reach, reporter };
    Ok(Report::new(match checks::file::check(&copy)? {
        Opening::Fails(finding) => vec![finding],
        Opening::Works(_) => run(&[READING, WRITING].concat(), &copy)?,
    }))
}

fn check_pages(context: &CheckContext) -> Result<Vec<Finding>> {
    if context.reach >= Reach::Whole {
        checks::structure::check(context)
    } else {
        checks::sample::check(context)
    }
}

fn run(checks: &[Check], context: &CheckContext) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for (name, check) in
        checks.iter().filter(|(name, _)| !context.home.is_kept() || !ONLY_FOR_HERMES.contains(name))
    {
        findings.extend(check(context).or_else(|error| match error.kind() {
            _ if context.is_stopped_by(&error) => Err(error),
            ErrorKind::Damaged => Ok(vec![checks::structure::damaged(sqlite_says(&error))]),
            _ => Ok(vec![Finding::error(name, "this check could not be made").explained_by(&error)]),
        })?);
        if findings.iter().any(ends_the_run) {
            break;
        }
    }
    Ok(findings)
}

/// The checks that follow such a finding would only repeat it in other words, or be misled by it.
fn ends_the_run(finding: &Finding) -> bool {
    match finding.check {
        "structure" | "search" | "trial-write" => finding.severity == Severity::Error,
        // Its one warning is about a newer version, which can be checked like any other.
        "schema" => matches!(finding.severity, Severity::Info | Severity::Error),
        _ => false,
    }
}

fn skipped(reach: Reach) -> Option<Finding> {
    let (what, why) = match reach {
        Reach::Quick | Reach::Thorough => return None,
        Reach::Sample => {
            ("the trial write, the check of every page, and the words in the search indexes", "1 GB")
        }
        Reach::Whole => ("the words in the search indexes", "16 MB"),
    };
    let finding = Finding::info("skipped", format!("not checked: {what}"));
    Some(finding.because(format!("the store is larger than {why}")).with_hint("run `petasos doctor --deep`"))
}
