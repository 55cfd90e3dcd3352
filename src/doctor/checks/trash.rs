//! Damaged entries of the trash, and work that was left unfinished.

use crate::action::cleanup::{self, TrashEntry};
use crate::doctor::{Depth, Finding, Fix, Reporter, Severity, counted};
use crate::store::incomplete::Rest;
use crate::store::{Reader, incomplete};
use crate::{Error, ErrorKind, Result};

pub(in crate::doctor) const CHECK: &str = "trash";
/// A standard run reads every page of the entries up to this size.
const LARGE_BYTES: u64 = 100_000_000;

pub(in crate::doctor) fn check(reader: &Reader, depth: Depth, reporter: &Reporter) -> Result<Vec<Finding>> {
    reporter.step("checking the trash")?;
    let entries = match cleanup::trash(reader.home()) {
        Ok(entries) => entries,
        Err(error) => {
            return Ok(vec![Finding::warning(CHECK, "the trash could not be checked").explained_by(&error)]);
        }
    };
    // Whatever keeps the store from being read is for the other checks to report.
    let mut marks = reader.read(incomplete::marks).unwrap_or_default();
    for mark in marks
        .iter_mut()
        .filter(|it| it.rest.entry().is_some_and(|id| entries.iter().all(|entry| entry.id != id)))
    {
        mark.rest = Rest::Lost;
    }
    let (split, partial): (Vec<_>, Vec<_>) = marks.into_iter().partition(|it| it.rest.entry().is_some());
    let (mut findings, mut damaged) = (Vec::new(), Vec::new());
    for entry in &entries {
        if let Some(problem) = problem(reader, entry, depth) {
            reporter.cancel().check()?;
            findings.push(error(&problem));
            damaged.push(entry.id.as_str());
        } else if entry.unfinished && split.iter().all(|mark| mark.rest.entry() != Some(&entry.id)) {
            let finding = Finding::warning(
                CHECK,
                format!("the {} {} has not finished", entry.action, entry.id),
            )
            .because("it is still running, or was interrupted, and may have left a conversation incomplete");
            findings.push(finding.fixed_by(Fix::FinishInterrupted));
        }
    }
    let can_finish = split.iter().filter_map(|mark| mark.rest.entry()).any(|entry| !damaged.contains(&entry));
    findings.extend(incomplete::describe(&split).map(|it| match can_finish {
        true => error(&it).fixed_by(Fix::FinishInterrupted),
        false => error(&it).with_hint("repair that entry of the trash first"),
    }));
    findings.extend(incomplete::describe(&partial).as_ref().map(error));
    if findings.is_empty() && !entries.is_empty() {
        let conversations = counted(entries.iter().map(|entry| entry.conversations).sum(), "conversation");
        findings.push(Finding::ok(CHECK, format!("the trash is sound, and has {conversations}")));
    }
    Ok(findings)
}

fn problem(reader: &Reader, entry: &TrashEntry, depth: Depth) -> Option<Error> {
    let in_full = depth == Depth::Deep || depth == Depth::Standard && entry.bytes <= LARGE_BYTES;
    // An entry that changes or goes while it is read is in use, and not damaged.
    let examined =
        || cleanup::examine_entry(reader, &entry.id).err().filter(|it| it.kind() == ErrorKind::Damaged);
    entry.problem.clone().or_else(|| (in_full && !entry.unfinished).then(examined)?)
}

fn error(error: &Error) -> Finding {
    Finding::of(CHECK, Severity::Error, error)
}
