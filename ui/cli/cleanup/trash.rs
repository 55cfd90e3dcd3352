//! `undo` and `trash`.

use clap::Subcommand;
use petasos::action::cleanup::TrashEntry;
use petasos::service::{actions, questions};
use petasos::{Error, Result};
use serde_json::json;

use crate::cli::table::{Fit, Table};
use crate::cli::{Context, Exit, examples, output, report, table};
use crate::{format, wording};

#[derive(Subcommand)]
pub enum Command {
    /// List what can be brought back, the latest first
    #[command(after_help = examples::TRASH_LIST)]
    List,
    /// Delete entries of the trash permanently
    #[command(after_help = examples::TRASH_EMPTY)]
    Empty {
        /// Only these entries [default: all]
        trash_id: Vec<String>,
    },
}

pub fn run(context: &Context, command: Option<Command>) -> Result<Exit> {
    match command {
        None | Some(Command::List) => list(context),
        Some(Command::Empty { trash_id }) => empty(context, &trash_id),
    }
    .map(|()| Exit::DONE)
}

pub fn undo(context: &Context, name: Option<String>) -> Result<Exit> {
    let action = actions::Undo { name };
    if context.options.dry_run {
        let entry = context.ask(questions::PreviewUndo { action })?;
        let (count, contents) =
            (format::counted(entry.conversations, "conversation"), wording::trash_contents(&entry));
        return context.print(&entry, format!("This would bring back {count} from {}: {contents}", entry.id));
    }
    let restored = context.act(action)?;
    super::warn_of(&restored.warnings);
    super::warn_of(restored.kept.get(1..).unwrap_or_default());
    let what = match restored.restored.as_slice() {
        [only] => format!("“{}” ({})", only.label, only.id),
        all => format::counted(all.len() as u64, "conversation"),
    };
    let text = match restored.restored.is_empty() && restored.messages == 0 {
        true => "Nothing was brought back.".into(),
        false => format!("Brought back {what}, with {}.", format::counted(restored.messages, "message")),
    };
    context.print(&restored, text)?;
    Ok(match (restored.stopped, restored.kept.first()) {
        (None, Some(clash)) => report::fail(clash, Exit::FAILED),
        (stopped, _) => super::exit_after(stopped.map(|error| with_undo_hint(error, &restored.trash_id))),
    })
}

fn with_undo_hint(error: Error, id: &str) -> Error {
    if error.hint().is_some() {
        error
    } else {
        error.with_hint(format!("`petasos undo {id}` brings back the rest"))
    }
}

fn list(context: &Context) -> Result<()> {
    let entries = context.ask(questions::Trash { names: Vec::new() })?;
    entries.iter().filter_map(|entry| entry.problem.as_ref()).for_each(report::warn);
    if context.options.json {
        return output::json(&entries);
    }
    if entries.is_empty() {
        report::note("The trash is empty.");
        return Ok(());
    }
    let mut table = Table::default();
    for entry in &entries {
        let deleted_at = entry.problem.is_none().then_some(entry.deleted_at);
        table.add([
            ("What", Fit::Cut, wording::trash_contents(entry)),
            ("Deleted", Fit::Number, format::age(deleted_at, context.clock.now())),
            ("Size", Fit::Number, table::bytes(entry.bytes)),
            ("Conversations", Fit::Number, table::count(entry.conversations)),
            ("Messages", Fit::Number, table::count(entry.messages)),
            ("Id", Fit::Whole, entry.id.clone()),
        ]);
    }
    table.print(context.colour())
}

fn empty(context: &Context, names: &[String]) -> Result<()> {
    let mut entries = context.ask(questions::Trash { names: names.to_vec() })?;
    let amount = |entries: &[TrashEntry]| {
        let conversations =
            format::counted(entries.iter().map(|entry| entry.conversations).sum(), "conversation");
        format!("{conversations} ({})", format::bytes(entries.iter().map(|entry| entry.bytes).sum()))
    };
    if !context.options.dry_run && !entries.is_empty() {
        let agreed = context.confirm(&format!("Remove {} from the trash for good?", amount(&entries)))?;
        let ids: Vec<_> = entries.iter().filter(|_| agreed).map(|entry| entry.id.clone()).collect();
        entries = context.act(actions::EmptyTrash { ids })?;
    }
    if context.options.json {
        return output::json(&json!({"removed": entries, "dry_run": context.options.dry_run}));
    }
    let verb = if context.options.dry_run { "This would remove" } else { "Removed" };
    output::line(format!("{verb} {} from the trash.", amount(&entries)))
}
