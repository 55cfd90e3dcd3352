//! `doctor`, and how findings are shown.

use petasos::doctor::{Depth, Finding, Severity};
use petasos::service::{Capability, questions};
use petasos::{Error, Result};
use serde_json::json;

use crate::cli::context::Answers;
use crate::cli::place::Place;
use crate::cli::{Context, Exit, output, report};
use crate::{render, text, wording};

const INDENT: &str = "         ";

pub fn run(context: &Context, depth: Depth) -> Result<Exit> {
    let (mut all, mut first_error) = (Vec::new(), None);
    let answers = Answers::from(context.sources()?.each(Capability::Maintain, |source| {
        let mut report = context.careful_call(|call| source.ask(questions::Examine { depth }, call))?;
        if context.covers_several() && context.options.store.is_none() {
            for finding in &mut report.findings {
                finding.hint = finding.hint.as_ref().map(|hint| Place::of(source).added_to(hint));
                finding.advice = finding.hint.clone().unwrap_or_default().into();
            }
        }
        first_error = first_error.take().or(report.first_error().cloned());
        all.extend(report.findings.iter().map(|it| output::json_from(source, it)));
        if context.covers_several() && !context.options.json {
            output::line(wording::profile_heading(source))?;
        }
        print(context, report.findings.iter().filter(|_| !context.options.json))
    })?);
    if context.options.json {
        output::json(&json!({ "findings": all }))?;
    }
    if first_error.is_some() { Ok(exit(context, first_error.as_ref())) } else { answers.exit() }
}

/// How a command ends that leaves this error in the store.
pub fn exit(context: &Context, error: Option<&Finding>) -> Exit {
    let Some(finding) = error else { return Exit::DONE };
    // A person has just read the cause, and a script may see only stderr.
    let cause = finding.cause.iter().filter(|_| context.options.json || output::terminal_width().is_none());
    report::fail(&cause.fold(finding.to_error(), Error::because), Exit::FAILED)
}

pub fn print<'a>(context: &Context, findings: impl IntoIterator<Item = &'a Finding>) -> Result<()> {
    for finding in findings {
        let (label, colour) = match finding.severity {
            Severity::Ok => ("ok", "32"),
            Severity::Info => ("info", "36"),
            Severity::Warning => ("warning", "33"),
            Severity::Error => ("error", "1;31"),
        };
        let label =
            if context.colour() { format!("\x1b[{colour}m{label:8}\x1b[0m") } else { format!("{label:8}") };
        let mut lines = format!("{label} {}\n", wrapped(&finding.message));
        let risk = finding.at_risk.then(|| "conversations are at risk".to_owned());
        for (name, detail) in [("cause", &finding.cause), ("risk", &risk)] {
            lines.extend(detail.iter().map(|it| format!("{INDENT}{}\n", wrapped(&format!("{name}: {it}")))));
        }
        // A hint can hold a command, which must stay one line to be copied.
        if let Some(hint) = &finding.hint {
            lines += &format!("{INDENT}hint: {}\n", text::one_line(&report::in_place(hint)));
        }
        output::raw(&lines)?;
    }
    Ok(())
}

/// On a terminal, broken between words so that it stays clear of the labels.
fn wrapped(sentence: &str) -> String {
    let sentence = text::one_line(sentence);
    let room = output::terminal_width().map(|width| width.saturating_sub(INDENT.len()));
    match room.filter(|room| sentence.split(' ').all(|word| text::width(word) <= *room)) {
        Some(room) => {
            let lines: Vec<_> =
                render::wrap(&[sentence.into()], room).iter().map(ToString::to_string).collect();
            lines.join(&format!("\n{INDENT}"))
        }
        None => sentence,
    }
}
