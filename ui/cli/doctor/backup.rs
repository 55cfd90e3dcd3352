//! `backup` and `restore`.

use std::path::Path;

use petasos::doctor::Backup;
use petasos::service::{actions, questions};
use petasos::{Error, ErrorKind, Result};
use serde_json::json;

use crate::cli::{Context, Exit, report};
use crate::format::{self, counted};

/// Words that a person may take for subcommands, and would not choose as the name of a file.
const SUBCOMMANDS: [&str; 9] = ["list", "ls", "show", "status", "help", "create", "now", "restore", "verify"];

pub fn backup(context: &Context, file: Option<&Path>) -> Result<Exit> {
    if context.options.dry_run {
        let path = context.ask(questions::BackupPath { file: file.map(Into::into) })?;
        return context
            .print(&json!({ "path": path.to_string_lossy() }), format!("Would write {}", path.display()));
    }
    if let Some(word) =
        file.and_then(Path::to_str).filter(|word| SUBCOMMANDS.contains(word) && !Path::new(word).exists())
        && context.can_ask()
    {
        let folder = context.ask(questions::BackupPath { file: None })?.with_file_name("");
        report::note(format!("backup has no subcommands. Its backups are in {}.", folder.display()));
        if !context.confirm(&format!("Write a copy of the store to a file named {word}?"))? {
            report::note("Nothing was written.");
            return Ok(Exit::DONE);
        }
    }
    let backup = context.act(actions::Backup { file: file.map(Into::into) })?;
    context.print(&backup, format!("Backed up {} to {}", contents(&backup), backup.path.display()))?;
    Ok(exit_with_warnings(context, &backup.warnings))
}

/// A copy with only part of a conversation must not pass for a whole one.
pub(super) fn exit_with_warnings(context: &Context, warnings: &[Error]) -> Exit {
    let (incomplete, others): (Vec<_>, Vec<_>) =
        warnings.iter().partition(|it| it.kind() == ErrorKind::Incomplete);
    others.into_iter().for_each(|warning| context.warn_once(warning));
    incomplete.first().map_or(Exit::DONE, |error| report::fail(error, Exit::FAILED))
}

pub fn restore(context: &Context, file: &Path, force: bool) -> Result<Exit> {
    if context.options.dry_run || !context.options.yes {
        let backup = context.ask_carefully(questions::CheckBackup { file: file.into() })?;
        backup.warnings.iter().for_each(|warning| context.warn_once(warning));
        let sound = if backup.warnings.is_empty() { "sound " } else { "" };
        let change =
            format!("{} with a {sound}backup of {}", context.source.store.display(), contents(&backup));
        if context.options.dry_run {
            return context.print(&backup, format!("Would replace {change}"));
        }
        if !context.confirm(&format!("Replace {change}? The present store is kept."))? {
            report::note("Nothing was changed.");
            return Ok(Exit::DONE);
        }
    }
    let restored = context.act(actions::Restore { file: file.into(), force })?;
    let exit = exit_with_warnings(context, &restored.source.warnings);
    let kept = restored
        .kept
        .iter()
        .map(|path| format!("\nThe store that it replaced is kept at {}", path.display()));
    context
        .print(&restored, format!("Restored {}.{}", contents(&restored.source), kept.collect::<String>()))
        .map(|_| exit)
}

fn contents(backup: &Backup) -> String {
    let (sessions, messages) = (counted(backup.sessions, "session"), counted(backup.messages, "message"));
    format!("{sessions} and {messages} ({})", format::bytes(backup.bytes))
}
