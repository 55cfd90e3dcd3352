//! `backup FILE` and `restore`.

use std::path::{Path, PathBuf};

use petasos::doctor::Backup;
use petasos::service::{actions, questions};
use petasos::{Error, ErrorKind, Result};
use serde_json::json;

use crate::cli::{Context, Exit, report};
use crate::format::counted;
use crate::{format, wording};

/// Words that a person may take for subcommands, and would not choose as the name of a file.
const SUBCOMMANDS: [&str; 9] = ["list", "ls", "show", "status", "help", "create", "now", "restore", "verify"];

pub fn to_file(context: &Context, file: &Path) -> Result<Exit> {
    if context.options.dry_run {
        let path = context.ask(questions::BackupPath { file: Some(file.into()) })?;
        return context
            .print(&json!({ "path": path.to_string_lossy() }), format!("Would write {}", path.display()));
    }
    if let Some(word) = file.to_str().filter(|word| SUBCOMMANDS.contains(word) && !Path::new(word).exists())
        && context.can_ask()
    {
        let folder = context.ask(questions::BackupPath { file: None })?.with_file_name("");
        report::note(format!("backup has no subcommands. Its backups are in {}.", folder.display()));
        if !context.confirm(&format!("Write a copy of the store to a file named {word}?"))? {
            report::note("Nothing was written.");
            return Ok(Exit::DONE);
        }
    }
    let backup = context.act(actions::Backup { file: Some(file.into()) })?;
    context.print(&backup, made(&backup))?;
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
        let store = if backup.is_of_kept_store {
            "the kept store".into()
        } else {
            context.source.store.display().to_string()
        };
        let mut change = format!("{store} with a {sound}backup of {}", contents(&backup));
        if backup.lacks_only_kept > 0 {
            change += &format!(
                ", which lacks {} that Hermes no longer has",
                counted(backup.lacks_only_kept, "session")
            );
        }
        if context.options.dry_run {
            return context.print(&backup, format!("Would replace {change}"));
        }
        if !context.confirm(&format!("Replace {change}? The current store is backed up first."))? {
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

pub fn bring_back(context: &Context, file: PathBuf, names: Vec<String>) -> Result<Exit> {
    let plan = context.ask(questions::PlanBringBack { file: file.clone(), names: context.names(&names)? })?;
    let (ids, rows): (Vec<_>, Vec<_>) =
        plan.doomed.iter().map(|it| (it.id().to_owned(), it.conversation.clone())).unzip();
    let mut answer = json!({ "restored": ids, "messages": plan.size.messages, "dry_run": context.options.dry_run, "warnings": [] });
    let which = wording::which(&rows);
    if rows.is_empty() {
        return context.print(&answer, "Nothing needs to be brought back: the store has every session.");
    }
    if context.options.dry_run {
        return context.print(
            &answer,
            format!("This would bring back {which}, with {}.", counted(plan.size.messages, "message")),
        );
    }
    let done = context.act(actions::BringBack { file, plan })?;
    done.warnings.iter().for_each(report::warn);
    answer["restored"] = done.restored.iter().map(|it| it.id.clone()).collect();
    (answer["messages"], answer["warnings"]) = (done.messages.into(), json!(done.warnings));
    let which =
        if done.stopped.is_none() { which } else { counted(done.restored.len() as u64, "conversation") };
    context.print(&answer, format!("Brought back {which}, with {}.", counted(done.messages, "message")))?;
    Ok(report::exit_with(done.stopped))
}

pub(super) fn made(backup: &Backup) -> String {
    let kept =
        backup.kept_store.as_ref().map(|path| format!("\nBacked up the kept store to {}", path.display()));
    format!("Backed up {} to {}{}", contents(backup), backup.path.display(), kept.unwrap_or_default())
}

fn contents(backup: &Backup) -> String {
    format!("{} ({})", wording::contents(backup.sessions, backup.messages), format::bytes(backup.bytes))
}
