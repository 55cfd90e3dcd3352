//! The commands that only look: the browser, `list`, `pinned`, `show`, `diff`, `stats` and `status`.

mod diff;
mod follow;
mod list;
mod pager;
mod show;
mod stats;
pub(super) mod status;

use std::io::{self, IsTerminal};

use clap::Subcommand;
use petasos::model::{Archived, Conversation, Filter};
use petasos::{Error, Result};

use super::filters::FilterArgs;
use super::{Context, Exit, examples, output};
use crate::settings::Settings;
use crate::tui::{Purpose, Setup};
use crate::{text, tui};

const DEFAULT_LIMIT: usize = 20;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Open the full-screen browser, as `petasos` alone does, with optional filters
    #[command(after_help = examples::BROWSE)]
    Browse(Box<FilterArgs>),
    /// Choose a conversation in the browser, or mark several, and print their ids
    #[command(after_help = examples::PICK)]
    Pick {
        /// What to search for at first
        query: Vec<String>,
        #[command(flatten)]
        filters: Box<FilterArgs>,
    },
    /// List conversations, the latest first
    #[command(after_help = examples::LIST)]
    List(Box<list::ListArgs>),
    /// List the pinned conversations
    #[command(after_help = examples::PINNED)]
    Pinned(Box<FilterArgs>),
    /// Read a conversation
    #[command(after_help = examples::SHOW)]
    Show(show::ShowArgs),
    /// Compare two conversations side by side, from their first difference
    #[command(after_help = examples::DIFF)]
    Diff {
        /// An id, a title, or the start of an id
        #[arg(value_name = "SESSION")]
        left: String,
        /// The other [default: the conversation that the first was branched from]
        #[arg(value_name = "SESSION")]
        right: Option<String>,
    },
    /// Count sessions and messages
    #[command(after_help = examples::STATS)]
    Stats,
    /// Show the home, the store, who has it open, and the Hermes that was found
    #[command(after_help = examples::STATUS)]
    Status,
}

impl Command {
    pub fn opens_browser(&self, context: &Context) -> bool {
        matches!(self, Self::Pick { .. }) || matches!(self, Self::Browse(_)) && is_interactive(context)
    }

    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Browse(filters) => default(context, filters.to_filter(context)?),
            Self::Pick { query, filters } => pick(context, &query, filters.to_filter(context)?),
            Self::List(args) => args.run(context),
            Self::Pinned(filters) => list::pinned(context, &filters),
            Self::Show(args) => args.run(context),
            Self::Diff { left, right } => diff::run(context, &left, right.as_deref()),
            Self::Stats => stats::run(context),
            Self::Status => status::run(context),
        }
    }
}

pub fn is_interactive(context: &Context) -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal() && !context.is_dumb() && !context.options.json
}

/// What `petasos` does with no command: the TUI, or with no terminal a list.
pub fn default(context: &Context, filter: Filter) -> Result<Exit> {
    if !is_interactive(context) {
        return list::list(context, &filter.into(), Some(DEFAULT_LIMIT));
    }
    tui::run(setup(context, filter, Purpose::Browse)?, context.service.clone()).map(|_| Exit::DONE)
}

fn pick(context: &Context, query: &[String], filter: Filter) -> Result<Exit> {
    let chosen = tui::run(
        Setup { query: query.join(" "), ..setup(context, filter, Purpose::Pick)? },
        context.service.clone(),
    )?;
    // As with other pickers, a script can tell "nothing chosen" by the exit code, and nothing is printed.
    match chosen.as_slice() {
        [] => return Ok(Exit::FAILED),
        [only] if context.options.json => output::json(only)?,
        several if context.options.json => output::json(&several)?,
        rows => rows.iter().try_for_each(|row| output::line(text::one_line(&row.id)))?,
    }
    Ok(Exit::DONE)
}

/// Lets the user choose among the conversations with `part` in their titles.
pub fn pick_by_title(context: &Context, part: &str) -> Result<Vec<Conversation>> {
    let mut filter = Filter::default();
    (filter.title, filter.archived) = (Some(part.to_owned()), Archived::Include);
    tui::run(setup(context, filter, Purpose::Pick)?, context.service.clone())
}

fn setup(context: &Context, filter: Filter, purpose: Purpose) -> Result<Setup> {
    if context.options.dry_run && purpose == Purpose::Browse {
        return Err(Error::usage("--dry-run needs a command")
            .with_hint("the browser changes nothing until you tell it to"));
    }
    let (settings, settings_mistake) = Settings::load_or_default(&context.environment);
    Ok(Setup {
        is_demo: context.options.demo,
        sources: context.sources()?.local(),
        all_profiles: context.options.all_profiles,
        shown_hosts: context.choice.hosts.clone(),
        hosts: context.hosts.clone(),
        remote_answers: Default::default(),
        catalog: context.service.catalog().clone(),
        environment: context.environment.clone(),
        clock: context.clock.clone(),
        filter,
        query: String::new(),
        purpose,
        settings,
        settings_mistake,
    })
}
