//! `set-journal-mode` and `relocate`: remedies for file systems on which WAL fails.

mod journal_mode;
mod relocate;

use std::path::PathBuf;

use clap::{Subcommand, ValueEnum};
use petasos::Result;
use petasos::service::JournalMode;

use super::{Context, Exit, examples};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Switch state.db and the kanban databases to DELETE or WAL mode
    #[command(after_help = examples::SET_JOURNAL_MODE)]
    SetJournalMode {
        /// DELETE lets several machines share a home on NFS. petasos offers to set Hermes' database.journal_mode too
        mode: Mode,
        /// Go on even if petasos cannot tell whether the store is in use, as on NFS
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
        /// Go on even if petasos cannot tell whether the store is in use, as on NFS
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
            Self::SetJournalMode { mode, force } => {
                let mode = if let Mode::Wal = mode { JournalMode::Wal } else { JournalMode::Delete };
                journal_mode::run(context, mode, force)
            }
            Self::Relocate { dir, force, .. } => {
                let folder = dir.map(|dir| context.environment.absolute(dir));
                relocate::run(context, folder, force).map(|()| Exit::DONE)
            }
        }
    }
}
