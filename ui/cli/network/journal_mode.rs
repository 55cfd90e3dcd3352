//! `set-journal-mode`.

use petasos::Result;
use petasos::service::{JournalMode, actions};
use serde_json::json;

use crate::cli::{Context, Exit, output, report};

pub fn run(context: &Context, mode: JournalMode, force: bool) -> Result<Exit> {
    let dry_run = context.options.dry_run;
    let (converted, has_setting, warnings) = context.act(actions::SetJournalMode { mode, force, dry_run })?;
    for it in converted.iter().filter(|_| !context.options.json) {
        let state = match (it.before == it.after, dry_run) {
            (true, _) => "was already",
            (false, true) => "would be",
            (false, false) => "is now",
        };
        output::line(format!("{} {state} in {} mode", it.path, it.after.name().to_uppercase()))?;
    }
    let question =
        "Also set database.journal_mode to delete in config.yaml, so that Hermes stays in that mode?";
    let sets = mode == JournalMode::Delete
        && !dry_run
        && !has_setting
        && (context.options.yes || context.can_ask())
        && context.confirm(question)?;
    let warnings = if sets { context.act(actions::WriteDeleteSetting {}) } else { Ok(warnings) };
    warnings.iter().flatten().for_each(report::warn);
    let written = sets && warnings.is_ok();
    if context.options.json {
        output::json(&json!({ "databases": converted, "dry_run": dry_run, "setting_written": written }))?;
    } else if written {
        output::line("config.yaml now has database.journal_mode: delete")?;
    }
    Ok(report::exit_with(warnings.err().map(|it| it.context("Hermes may switch the store back to WAL"))))
}
