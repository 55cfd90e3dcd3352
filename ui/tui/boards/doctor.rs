//! The doctor's findings, the gravest first.

use petasos::doctor::{Finding, Report, Severity};

use super::{Board, Entry, Lead, Tone};
use crate::format;

pub fn board(report: &Report, profile: &str) -> Board {
    let verdict = match report.problems().count() {
        0 => "no problem found".to_owned(),
        count => format::counted(count as u64, "problem"),
    };
    let mut board = Board { title: format!("Profile {profile}: {verdict}"), ..Board::default() };
    for (heading, severity, tone) in [
        ("Errors", Severity::Error, Tone::Error),
        ("Warnings", Severity::Warning, Tone::Warning),
        ("Notes", Severity::Info, Tone::Plain),
        ("In order", Severity::Ok, Tone::Good),
    ] {
        let findings = report.findings.iter().filter(|finding| finding.severity == severity);
        board.section(heading, &[], findings.map(|finding| entry(finding, tone)));
    }
    board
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
        .map(format::sentence);
    Entry {
        tone,
        label: format::sentence(&finding.message).trim_end_matches('.').to_owned(),
        details: [what.collect::<Vec<_>>().join(" ")]
            .into_iter()
            .chain(finding.hint.as_deref().map(format::advice))
            .collect(),
        lead: if finding.fixable { Lead::Repair } else { Lead::Nowhere },
        ..Entry::default()
    }
}
