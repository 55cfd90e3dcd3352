//! `relocate`.

use std::path::PathBuf;

use petasos::Result;
use petasos::action::{NOT_IN_HERMES_BACKUP, NOT_SHARED};
use petasos::service::actions;
use serde_json::json;

use crate::cli::{Context, output, report};
use crate::format;

pub fn run(context: &Context, folder: Option<PathBuf>, force: bool) -> Result<()> {
    let dry_run = context.options.dry_run;
    let moved = context.act(actions::Relocate { folder: folder.clone(), force, dry_run })?;
    if moved.is_empty() {
        report::note("Nothing to move: the databases are already there.");
    } else if folder.is_some() {
        report::note(report::in_place(&format!(
            "warning: {NOT_SHARED} `petasos relocate --back` reverses the move."
        )));
        report::note(format!("warning: {NOT_IN_HERMES_BACKUP}"));
    }
    if context.options.json {
        return output::json(&json!({ "moved": moved, "dry_run": dry_run }));
    }
    moved.iter().try_for_each(|it| {
        let verb = if dry_run { "Would move" } else { "Moved" };
        let place = if folder.is_some() { format!("to {}", it.to) } else { "back into the home".into() };
        let size = format::bytes(it.bytes);
        output::line(format!("{verb} {} ({size}) {place}\n  backup: {}", it.path, it.backup))
    })
}
