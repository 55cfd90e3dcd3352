//! `profiles`.

use petasos::Result;
use petasos::query::Status;
use petasos::service::{Source, questions};

use crate::cli::browse::status::hermes_as_json;
use crate::cli::context::Answers;
use crate::cli::place::Place;
use crate::cli::table::{Fit, Table};
use crate::cli::{Context, Exit, output, report, table};

pub fn run(context: &Context) -> Result<Exit> {
    let mut answers = Answers { found: Vec::new(), failure: None };
    let currents = context.current_profiles();
    for source in context.every_profile()?.iter() {
        let (status, current) =
            (context.ask_in(source, questions::Status {})?, currents.iter().any(|it| it.id == source.id));
        context.cancel.check()?;
        if let Some(error) = &status.error {
            let hint = error.hint().map(|hint| Place::of(source).added_to(hint));
            let error = hint
                .into_iter()
                .fold(error.clone(), petasos::Error::with_hint)
                .context(format!("cannot read {}", source.in_words()));
            report::warn(&error);
            answers.failure = Some(error);
        }
        answers.found.push((source.clone(), status, current));
    }
    if context.options.json { as_json(context, &answers.found) } else { as_table(context, &answers.found) }?;
    answers.exit()
}

fn as_json(context: &Context, profiles: &[(Source, Status, bool)]) -> Result<()> {
    let hermes = context.call(|call| context.current_profiles().ask_quietly(questions::FindHermes {}, call));
    let rows = profiles.iter().map(|(source, status, current)| {
        let (mut json, found) =
            (serde_json::json!(status), hermes.iter().find(|(it, _)| it.host == source.host));
        (json["current"], json["host"]) = ((*current).into(), source.host.clone().into());
        json["hermes"] = found.map(|(_, it)| hermes_as_json(&Ok(it.clone()))).into();
        json
    });
    output::json(&rows.collect::<Vec<_>>())
}

fn as_table(context: &Context, profiles: &[(Source, Status, bool)]) -> Result<()> {
    let mut table = Table::default();
    let piped = output::terminal_width().is_none();
    for (source, status, current) in profiles {
        let state = match status {
            Status { error: Some(_), .. } => "unreadable",
            Status { exists: false, .. } => "none",
            _ if status.holders.seen.is_empty() => "idle",
            _ => "in use",
        };
        let pointer = if piped {
            ""
        } else if *current {
            "› "
        } else {
            "  "
        };
        table.add([
            ("Profile", Fit::Whole, format!("{pointer}{}", table::on_host(source, &status.profile))),
            ("Store", Fit::Whole, state.to_owned()),
            ("Size", Fit::Number, if status.exists { table::bytes(status.bytes) } else { String::new() }),
            ("Schema", Fit::Number, status.schema.map(|version| version.to_string()).unwrap_or_default()),
            (
                "Journal",
                Fit::Optional,
                status.journal_mode.map(|mode| mode.name().to_owned()).unwrap_or_default(),
            ),
            ("File system", Fit::Optional, status.file_system.clone().unwrap_or_default()),
            ("Home", Fit::Cut, status.home.clone()),
        ]);
    }
    table.print(context.colour())
}
