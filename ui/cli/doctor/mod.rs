//! `doctor`, `repair`, `recover`, `backup`, `backups`, `restore` and `secrets`.

mod backup;
mod backups;
mod findings;
mod recover;
mod repair;
mod secrets;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use petasos::doctor::Depth;
use petasos::{Error, Result};

use super::{Context, Exit, examples};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Check the store for corruption and other problems, and say how to fix each
    #[command(after_help = examples::DOCTOR)]
    Doctor {
        /// Check everything, however large the store is
        #[arg(long)]
        deep: bool,
        /// Repair what is found, as `repair` does
        #[arg(long)]
        fix: bool,
        /// With --fix: go on even if petasos cannot tell whether the store is in use, as on NFS
        #[arg(long, requires = "fix")]
        force: bool,
    },
    /// Repair a damaged or corrupt store, after backing up the original
    #[command(after_help = examples::REPAIR)]
    Repair {
        /// Check everything, and change nothing
        #[arg(long)]
        check_only: bool,
        /// Go on even if petasos cannot tell whether the store is in use, as on NFS
        #[arg(long)]
        force: bool,
        #[arg(long, hide = true)]
        no_backup: bool,
    },
    /// Recover a damaged database into a new file, without changing the original
    #[command(after_help = examples::RECOVER)]
    Recover(recover::RecoverArgs),
    /// Make a verified backup of the store, even while Hermes runs
    #[command(after_help = examples::BACKUP)]
    Backup {
        /// A new file, or a folder [default: the home's .petasos/backups]
        file: Option<PathBuf>,
        /// Keep only the newest N of petasos' backups, once the new one is verified
        #[arg(long, value_name = "N", conflicts_with = "file", value_parser = at_least_one)]
        retain: Option<NonZeroUsize>,
    },
    /// List the backups in the home, the newest first
    #[command(after_help = examples::BACKUPS)]
    Backups,
    /// Restore the store from a backup, after saving the current one
    #[command(after_help = examples::RESTORE)]
    Restore {
        /// The backup
        file: PathBuf,
        /// Restore only this conversation, and leave the rest of the store as it is; repeatable
        #[arg(long, value_name = "ID_OR_TITLE", conflicts_with = "force")]
        session: Vec<String>,
        /// Go on even if petasos cannot tell whether the store is in use, as on NFS
        #[arg(long)]
        force: bool,
    },
    /// Find keys and passwords that have leaked into conversations, and remove them
    #[command(after_help = examples::SECRETS)]
    Secrets(secrets::SecretsArgs),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        if !matches!(
            self,
            Self::Doctor { fix: false, .. }
                | Self::Backup { file: None, .. }
                | Self::Backups
                | Self::Secrets(_)
        ) {
            context.require_one_profile()?;
        }
        match self {
            Self::Doctor { fix: false, deep, .. } => {
                findings::run(context, if deep { Depth::Deep } else { Depth::Standard })
            }
            Self::Doctor { fix: true, force, .. } => repair::run(context, false, force),
            Self::Repair { no_backup: true, .. } => {
                Err(Error::usage("petasos never repairs without a backup")
                    .because("a repair that went wrong would have destroyed the only copy")
                    .with_hint("leave out --no-backup, and delete the backup afterwards if you wish"))
            }
            Self::Repair { check_only, force, .. } => repair::run(context, check_only, force),
            Self::Recover(args) => recover::run(context, args),
            Self::Backup { file: Some(file), .. } => backup::to_file(context, &file),
            Self::Backup { file: None, retain } => backups::add(context, retain),
            Self::Backups => backups::list(context),
            Self::Restore { file, session, force } if session.is_empty() => {
                backup::restore(context, &file, force)
            }
            Self::Restore { file, session, .. } => backup::bring_back(context, file, session),
            Self::Secrets(args) => args.run(context),
        }
    }
}

fn at_least_one(typed: &str) -> std::result::Result<NonZeroUsize, &'static str> {
    typed.parse().map_err(|_| "give a whole number of 1 or more")
}
