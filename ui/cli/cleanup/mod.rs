//! Shrinking a history, and taking it elsewhere.

mod export;
mod import;
mod move_to;
mod remove;
mod space;
mod trash;

use petasos::{Error, Result};

use super::{Context, Exit, examples, report};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show what takes disk space, by table, source, cron job and conversation
    #[command(after_help = examples::SPACE)]
    Space(space::SpaceArgs),
    /// Move conversations to the trash, with their subagents and side files
    #[command(after_help = examples::DELETE)]
    Delete(remove::DeleteArgs),
    /// Move ended conversations to the trash: those idle for 90 days, or those that filters choose
    #[command(after_help = examples::PRUNE)]
    Prune(Box<remove::PruneArgs>),
    /// Undo a delete or prune, by restoring its conversations from the trash
    #[command(after_help = examples::UNDO)]
    Undo {
        /// An entry of the trash, or the start of its id [default: the latest]
        trash_id: Option<String>,
    },
    /// List or empty the trash, which is kept for 30 days
    #[command(after_help = examples::TRASH)]
    Trash {
        #[command(subcommand)]
        command: Option<trash::Command>,
    },
    /// Free disk space with VACUUM, and merge the search indexes. Hermes must be stopped
    #[command(after_help = examples::OPTIMIZE)]
    Optimize {
        /// Go on even if petasos cannot tell whether the store is in use, as on NFS
        #[arg(long)]
        force: bool,
    },
    /// Write conversations as JSONL, Markdown, Quarto, HTML or a trace
    #[command(after_help = examples::EXPORT)]
    Export(Box<export::ExportArgs>),
    /// Add conversations from exports, Hermes' session files, Claude Code or Codex
    #[command(after_help = examples::IMPORT)]
    Import(import::ImportArgs),
    /// Move conversations to another profile or machine
    #[command(after_help = examples::MOVE)]
    Move(move_to::MoveArgs),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        context.require_one_profile()?;
        match self {
            Self::Space(args) => space::space(context, &args),
            Self::Delete(args) => remove::delete(context, &args),
            Self::Prune(args) => remove::prune(context, &args),
            Self::Undo { trash_id } => trash::undo(context, trash_id),
            Self::Trash { command } => trash::run(context, command),
            Self::Optimize { force } => space::optimize(context, force),
            Self::Export(args) => export::export(context, &args),
            Self::Import(args) => import::import(context, args),
            Self::Move(args) => move_to::run(context, &args),
        }
    }
}

/// Prints warnings, but no wall of them. `--json` has them all.
fn warn_of(warnings: &[Error]) {
    const MOST: usize = 20;
    warnings.iter().take(MOST).for_each(report::warn);
    if warnings.len() > MOST {
        report::note(format!("… and {} more; --json lists them.", warnings.len() - MOST));
    }
}

/// How to end work that may have stopped halfway.
fn exit_after(stopped: Option<Error>) -> Exit {
    report::exit_with(stopped.map(|error| error.context("the work is not complete")))
}
