//! `search`, `views`, `tree`, `insights` and `profiles`.

mod insights;
mod profiles;
mod search;
mod tree;
mod views;

pub use search::with_negations_as_words;

use clap::Subcommand;
use petasos::Result;

use super::{Context, Exit, examples};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Find conversations by their titles and by anything said or done in them
    #[command(after_help = examples::SEARCH)]
    Search(Box<search::SearchArgs>),
    /// List, save or remove saved searches
    #[command(after_help = examples::VIEWS)]
    Views(views::ViewsArgs),
    /// Show a conversation's tree: continuations, branches, subagents and resets
    #[command(after_help = examples::TREE)]
    Tree {
        /// An id, a title or the start of an id
        session: String,
    },
    /// Show sessions, tokens and cost by day, model, source, cron job and workspace
    #[command(after_help = examples::INSIGHTS)]
    Insights(Box<insights::InsightsArgs>),
    /// List the profiles and their stores
    #[command(after_help = examples::PROFILES)]
    Profiles,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Search(args) => args.run(context),
            Self::Views(args) => args.run(context),
            Self::Tree { session } => tree::run(context, &session),
            Self::Insights(args) => args.run(context),
            Self::Profiles => profiles::run(context),
        }
    }
}

/// `text` under the style with this SGR code, where colour is wanted.
fn styled(context: &Context, code: &str, text: &str) -> String {
    if context.colour() { format!("\x1b[{code}m{text}\x1b[0m") } else { text.to_owned() }
}

const BOLD: &str = "1";
const DIM: &str = "2";
