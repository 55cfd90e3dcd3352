//! `set-journal-mode` and `relocate`: remedies for file systems on which WAL fails.

use std::path::PathBuf;

use clap::{Subcommand, ValueEnum};
use petasos::Result;
use petasos::action::{self, Destination, NOT_IN_HERMES_BACKUP, NOT_SHARED};
use petasos::store::JournalMode;
use serde_json::json;

use super::context::Context;
use super::examples;
use super::report::{self, Exit};
use super::{output, progress};
use crate::format;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Switch state.db and the kanban databases to DELETE or WAL mode
    #[command(after_help = examples::SET_JOURNAL_MODE)]
    SetJournalMode {
        /// DELETE lets several machines share a home on NFS. petasos offers to set Hermes' database.journal_mode too
        mode: Mode,
        /// Go ahead where other processes cannot be seen, as on NFS
        #[arg(long)]
        force: bool,
    },
    /// Move the databases to a disk on which WAL works, and leave links in the home
    #[command(after_help = examples::RELOCATE)]
    Relocate {
        /// A folder on a local disk
        #[arg(required_unless_present = "back")]
        dir: Option<PathBuf>,
        /// Move them back into the home
        #[arg(long, conflicts_with = "dir")]
        back: bool,
        /// Go ahead where other processes cannot be seen, as on NFS
        #[arg(long)]
        force: bool,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Mode {
    Delete,
    Wal,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        context.require_one_profile()?;
        match self {
            Self::SetJournalMode { mode: Mode::Delete, force } => {
                set_journal_mode(context, JournalMode::Delete, force)
            }
            Self::SetJournalMode { mode: Mode::Wal, force } => {
                set_journal_mode(context, JournalMode::Wal, force)
            }
            Self::Relocate { dir, force, .. } => {
                relocate(context, dir.map(|dir| context.environment.absolute(dir)), force)
                    .map(|()| Exit::DONE)
            }
        }
    }
}

fn set_journal_mode(context: &Context, mode: JournalMode, force: bool) -> Result<Exit> {
    let (dry_run, home) = (context.options.dry_run, context.home());
    let converted =
        context.act(|writer| action::set_journal_mode(writer, &context.environment, mode, force, dry_run))?;
    for it in converted.iter().filter(|_| !context.options.json) {
        let state = match (it.before == it.after, dry_run) {
            (true, _) => "was already",
            (false, true) => "would be",
            (false, false) => "is now",
        };
        output::line(format!("{} {state} in {} mode", it.path, it.after.name().to_uppercase()))?;
    }
    let question = "Also set database.journal_mode to delete in config.yaml, so that Hermes keeps to it?";
    let sets = mode == JournalMode::Delete
        && !dry_run
        && !action::has_delete_setting(home)
        && (context.options.yes || context.can_ask())
        && context.confirm(question)?;
    let written = sets.then(|| action::write_delete_setting(home));
    if !matches!(written, Some(Err(_))) {
        action::journal_mode_warnings(home, mode).iter().for_each(report::warn);
    }
    let setting_written = written == Some(Ok(()));
    if context.options.json {
        output::json(
            &json!({ "databases": converted, "dry_run": dry_run, "setting_written": setting_written }),
        )?;
    } else if setting_written {
        output::line("config.yaml now has database.journal_mode: delete")?;
    }
    let failure =
        written.and_then(Result::err).map(|it| it.context("Hermes may switch the store back to WAL"));
    Ok(failure.map_or(Exit::DONE, |error| report::fail(&error, Exit::FAILED)))
}

fn relocate(context: &Context, folder: Option<PathBuf>, force: bool) -> Result<()> {
    let (environment, dry_run) = (&context.environment, context.options.dry_run);
    let destination = folder.as_deref().map_or(Destination::Home, Destination::Folder);
    let moved = context.act(|writer| {
        progress::show(|progress| {
            action::relocate(writer, environment, destination, force, dry_run, progress)
        })
    })?;
    if moved.is_empty() {
        report::note("Nothing to move: the databases are already there.");
    } else if folder.is_some() {
        report::note(format!("warning: {NOT_SHARED} `petasos relocate --back` reverses the move."));
        report::note(format!("warning: {NOT_IN_HERMES_BACKUP}"));
    }
    if context.options.json {
        return output::json(&json!({ "moved": moved, "dry_run": dry_run }));
    }
    moved.iter().try_for_each(|it| {
        let verb = if dry_run { "Would move" } else { "Moved" };
        let place = if folder.is_some() { format!("to {}", it.to) } else { "back into the home".into() };
        output::line(format!(
            "{verb} {} ({}) {place}\n  backup: {}",
            it.path,
            format::bytes(it.bytes),
            it.backup
        ))
    })
}
