//! The backups in the home: `backup` with no file, and `backups`.

use std::num::NonZeroUsize;

use petasos::Result;
use petasos::service::{Capability, Source, actions, questions};
use serde_json::{Value, json};

use super::backup::{exit_with_warnings, made};
use crate::cli::context::Answers;
use crate::cli::table::{Fit, Table};
use crate::cli::{Context, Exit, output, report, table};
use crate::wording;

pub fn add(context: &Context, retain: Option<NonZeroUsize>) -> Result<Exit> {
    let (sources, mut exit) = (context.sources()?, Exit::DONE);
    let answers = Answers::from(sources.each(Capability::Maintain, |source| {
        // A profile that was never used is no reason to fail.
        if context.covers_several() && !context.ask_in(source, questions::Presence {})?.store_exists {
            return Ok(None);
        }
        let (json, own_exit) = add_one(context, source, retain)?;
        exit = if own_exit == Exit::DONE { exit } else { own_exit };
        Ok(Some(output::json_from(source, &json)))
    })?);
    let all: Vec<_> = answers.found.iter().flatten().collect();
    if context.options.json {
        if context.options.all_profiles || context.options.all_hosts || context.choice.is_several() {
            output::json(&all)
        } else {
            output::json(&all.first())
        }?;
    }
    if exit == Exit::DONE { answers.exit() } else { Ok(exit) }
}

fn add_one(context: &Context, source: &Source, retain: Option<NonZeroUsize>) -> Result<(Value, Exit)> {
    let (mut json, text, removed, exit) = if context.options.dry_run {
        let path = context.ask_in(source, questions::BackupPath { file: None })?;
        let surplus =
            retain.map(|retain| context.ask_in(source, questions::PlanThinning { retain })).transpose()?;
        let text = format!("Would write {}", path.display());
        (json!({ "path": path.to_string_lossy() }), text, surplus.unwrap_or_default(), Exit::DONE)
    } else {
        let (backup, removed) = match retain {
            Some(retain) => context.act_in(source, actions::BackupAndThin { retain })?,
            None => (context.act_in(source, actions::Backup { file: None })?, Vec::new()),
        };
        (json!(backup), made(&backup), removed, exit_with_warnings(context, &backup.warnings))
    };
    json["removed"] = removed.iter().map(|it| it.path.to_string_lossy()).collect();
    if !context.options.json {
        output::line(wording::on_host(&source.host, text))?;
        let verb = if context.options.dry_run { "Would remove" } else { "Removed" };
        removed.iter().try_for_each(|it| output::line(format!("{verb} {}", it.path.display())))?;
    }
    Ok((json, exit))
}

pub fn list(context: &Context) -> Result<Exit> {
    let answers =
        Answers::from(context.call(|call| context.sources()?.ask_each(questions::Backups {}, call))?);
    let (mut table, mut rows) = (Table::default(), Vec::new());
    for (source, backup) in
        answers.found.iter().flat_map(|(source, all)| all.iter().map(move |it| (source, it)))
    {
        rows.push(output::json_from(source, backup));
        table.add([
            ("Made", Fit::Whole, table::moment(backup.created_at, &context.clock)),
            ("Size", Fit::Whole, table::bytes(backup.bytes)),
            ("Kind", Fit::Whole, wording::backup_kind(backup.kind).into()),
            ("Path", Fit::Whole, table::on_host(source, backup.path.display())),
        ]);
    }
    if context.options.json {
        output::json(&rows)?;
    } else if rows.is_empty() {
        report::note(report::in_place("There are no backups in this home. `petasos backup` makes one."));
    } else {
        table.print(context.colour())?;
    }
    answers.exit()
}
