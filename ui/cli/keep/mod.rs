//! `keep` and `maintain`: keeping history safe from Hermes' pruning.

mod copies;
mod maintain;

use petasos::Result;

use super::{Context, Exit, examples};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Copy conversations to a store of petasos' own, where Hermes cannot delete them
    #[command(after_help = examples::KEEP)]
    Keep(Box<copies::KeepArgs>),
    /// Apply the rules in the settings to every profile: keep, move out, delete and back up
    #[command(after_help = examples::MAINTAIN)]
    Maintain(maintain::MaintainArgs),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Keep(args) => args.run(context),
            Self::Maintain(args) => args.run(context),
        }
    }
}
