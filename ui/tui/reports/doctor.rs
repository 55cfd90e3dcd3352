//! The doctor's findings, the gravest first.

use petasos::doctor::{self, Finding, Severity};
use petasos::service::About;

use super::{Entry, Lead, Report, Tone};
use crate::{format, wording};

pub fn report(examined: &doctor::Report, source: &About) -> Report {
    let verdict = match examined.problems().count() {
        0 => "no problem found".to_owned(),
        count => format::counted(count as u64, "problem"),
    };
    let mut report =
        Report { title: format!("{}: {verdict}", wording::profile_heading(source)), ..Report::default() };
    for (heading, severity, tone) in [
        ("Errors", Severity::Error, Tone::Error),
        ("Warnings", Severity::Warning, Tone::Warning),
        ("Notes", Severity::Info, Tone::Plain),
        ("In order", Severity::Ok, Tone::Good),
    ] {
        let findings = examined.findings.iter().filter(|finding| finding.severity == severity);
        report.section(heading, &[], findings.map(|finding| entry(finding, tone)));
    }
    report
}

fn entry(finding: &Finding, tone: Tone) -> Entry {
    let risk = finding.is_problem().then_some(if finding.at_risk {
        "conversations are at risk"
    } else {
        "no conversation is at risk"
    });
    let what = [Some(finding.message.as_str()), finding.cause.as_deref(), risk]
        .into_iter()
        .flatten()
        .map(wording::sentence);
    let label = wording::sentence(&finding.message).trim_end_matches('.').to_owned();
    let details = [what.collect::<Vec<_>>().join(" ")].into_iter().chain(wording::advice(&finding.advice));
    let lead = if finding.fixable { Lead::Repair } else { Lead::Nowhere };
    Entry { tone, label, details: details.collect(), lead, ..Entry::default() }
}
