//! `activity`, `jobs`, `files` and `commands`: what the agent did.

mod jobs;
mod overview;
mod tool_uses;

use petasos::Result;
use petasos::query::tool_uses::{Sought, path_to_look_for};

use super::filters::FilterArgs;
use super::{Context, Exit, examples};
use tool_uses::UseArgs;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show what is running now, and what has recently failed or finished
    #[command(after_help = examples::ACTIVITY)]
    Activity(Box<FilterArgs>),
    /// List the cron jobs with their schedules and outcomes, or the runs of one
    #[command(after_help = examples::JOBS)]
    Jobs(jobs::JobsArgs),
    /// List the files that the agent read or edited, the latest first
    #[command(after_help = examples::FILES)]
    Files {
        /// A file or a folder, by its name, the end of its path, or a whole path such as ./src
        path: Option<String>,
        /// Only edits
        #[arg(long)]
        edited: bool,
        #[command(flatten)]
        args: Box<UseArgs>,
    },
    /// List the commands that the agent ran, with their exit codes, the latest first
    #[command(after_help = examples::COMMANDS)]
    Commands {
        /// Only commands that contain this text, ignoring case
        text: Vec<String>,
        #[command(flatten)]
        args: Box<UseArgs>,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Activity(filters) => overview::run(context, &filters),
            Self::Jobs(args) => args.run(context),
            Self::Files { path, edited, args } => {
                let path = path.map(|path| path_to_look_for(&path, &context.environment));
                args.run(context, if edited { Sought::Edits(path) } else { Sought::Files(path) })
            }
            Self::Commands { text, args } => {
                args.run(context, Sought::Commands((!text.is_empty()).then(|| text.join(" "))))
            }
        }
    }
}
