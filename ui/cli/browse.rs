//! The commands that only look: the browser, `list`, `pinned`, `show`, `stats` and `status`.

use std::io::{self, IsTerminal};

use clap::{Args, Subcommand, ValueEnum};
use petasos::model::{Archived, Filter};
use petasos::query::{self, ListRequest, Order};
use petasos::{Error, Result};

use super::context::{Answers, Context};
use super::examples;
use super::filters::{self, ArchivedArgs, FilterArgs, Limit};
use super::report::{self, Exit};
use super::show::ShowArgs;
use super::{output, rows, table};
use crate::settings::{self, Settings};
use crate::tui::{self, Purpose, Setup};
use crate::{format, log, text};

const DEFAULT_LIMIT: usize = 20;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Open the full-screen browser, as `petasos` alone does, on some conversations only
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
    List(Box<ListArgs>),
    /// List the pinned conversations
    #[command(after_help = examples::PINNED)]
    Pinned(Box<FilterArgs>),
    /// Read a conversation
    #[command(after_help = examples::SHOW)]
    Show(ShowArgs),
    /// Count sessions and messages
    #[command(after_help = examples::STATS)]
    Stats,
    /// Show the home, the store, who holds it, and the Hermes that was found
    #[command(after_help = examples::STATUS)]
    Status,
}

#[derive(Args)]
pub struct ListArgs {
    /// How many to list, or -1 for all
    #[arg(long, value_name = "N", default_value = "20", value_parser = filters::limit, allow_negative_numbers = true)]
    limit: Limit,
    /// What "latest" means
    #[arg(long, value_enum, default_value = "active")]
    sort: Sort,
    #[command(flatten)]
    archived: ArchivedArgs,
    #[command(flatten)]
    filters: FilterArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Sort {
    Active,
    Started,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Browse(filters) => default(context, filters.to_filter(context)?),
            Self::Pick { query, filters } => pick(context, &query, filters.to_filter(context)?),
            Self::List(args) => {
                let mut request = ListRequest::from(args.filters.to_filter(context)?);
                request.filter.archived = args.archived.choice(Archived::Exclude);
                request.order = if let Sort::Started = args.sort { Order::Started } else { Order::Active };
                list(context, &request, args.limit.0)
            }
            Self::Pinned(filters) => {
                let mut request = ListRequest::from(filters.to_filter(context)?);
                (request.filter.pinned, request.filter.archived) = (Some(true), Archived::Include);
                list(context, &request, None)
            }
            Self::Show(args) => args.run(context),
            Self::Stats => stats(context),
            Self::Status => status(context),
        }
    }
}

/// What `petasos` does with no command: the TUI, or with no terminal a list.
pub fn default(context: &Context, filter: Filter) -> Result<Exit> {
    let interactive = io::stdin().is_terminal() && io::stdout().is_terminal() && !context.is_dumb();
    if context.options.json || !interactive {
        return list(context, &filter.into(), Some(DEFAULT_LIMIT));
    }
    tui::run(setup(context, filter, Purpose::Browse)?).map(|_| Exit::DONE)
}

fn pick(context: &Context, query: &[String], filter: Filter) -> Result<Exit> {
    let chosen = tui::run(Setup { query: query.join(" "), ..setup(context, filter, Purpose::Pick)? })?;
    // As with other pickers, a script can tell "nothing chosen" by the exit code, and nothing is printed.
    match chosen.as_slice() {
        [] => return Ok(Exit::FAILED),
        [only] if context.options.json => output::json(only)?,
        several if context.options.json => output::json(&several)?,
        rows => rows.iter().try_for_each(|row| output::line(text::one_line(&row.id)))?,
    }
    Ok(Exit::DONE)
}

fn setup(context: &Context, filter: Filter, purpose: Purpose) -> Result<Setup> {
    if context.options.dry_run && purpose == Purpose::Browse {
        return Err(Error::usage("--dry-run needs a command")
            .with_hint("the browser changes nothing until you tell it to"));
    }
    let (settings, settings_mistake) = Settings::load_or_default(&context.environment);
    Ok(Setup {
        readers: context.readers()?,
        environment: context.environment.clone(),
        clock: context.clock.clone(),
        hermes: context.options.hermes.clone(),
        filter,
        query: String::new(),
        purpose,
        settings,
        settings_mistake,
    })
}

fn list(context: &Context, request: &ListRequest, limit: Option<usize>) -> Result<Exit> {
    let answers = Answers::from(query::list_across(&context.readers()?, request, limit)?);
    let found: Vec<_> = answers.found.rows.iter().map(|row| row.conversation.clone()).collect();
    rows::print(context, &found)?;
    if output::terminal_width().is_none() || context.options.json {
        return answers.exit();
    }
    let store = context.home().store_path();
    if answers.found.more {
        report::note("There are more: --limit -1 lists them all.");
    } else if found.is_empty() && !store.exists() {
        report::note(format!("No conversations yet: there is no {}.", store.display()));
    } else if found.is_empty() {
        report::note(if request.filter.pinned.is_some() {
            "Nothing is pinned."
        } else {
            "No conversations match."
        });
    }
    answers.exit()
}

fn stats(context: &Context) -> Result<Exit> {
    let answers = context.in_each_profile(|reader| reader.visit(query::stats))?;
    let stats: query::Stats = answers.found.iter().cloned().sum();
    if context.options.json {
        return output::json(&stats).and_then(|()| answers.exit());
    }
    let piped = output::terminal_width().is_none();
    let number = |count: u64| if piped { count.to_string() } else { format::count(count) };
    let mut pairs = vec![
        ("Conversations".to_owned(), number(stats.conversations)),
        ("Archived".to_owned(), number(stats.archived)),
        ("Sessions".to_owned(), number(stats.sessions)),
    ];
    let mut sources: Vec<_> = stats.by_source.iter().collect();
    sources.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    pairs.extend(sources.into_iter().map(|(source, count)| (format!("  {source}"), number(*count))));
    pairs.push(("Messages".to_owned(), number(stats.messages)));
    pairs.push(if piped {
        ("Bytes".to_owned(), number(stats.bytes))
    } else {
        ("Size".to_owned(), format::bytes(stats.bytes))
    });
    table::print_pairs(&pairs).and_then(|()| answers.exit())
}

fn status(context: &Context) -> Result<Exit> {
    context.require_one_profile()?;
    let status = query::status(&context.reader);
    let hermes = context.hermes();
    if context.options.json {
        let mut json = serde_json::json!(status);
        json["hermes"] = (hermes.as_ref().ok())
            .map(|it| serde_json::json!({ "path": it.path().to_string_lossy(), "version": it.version() }))
            .into();
        json["log"] = log::folder().map(|folder| folder.to_string_lossy().into_owned()).into();
        json["settings"] =
            settings::path(&context.environment).map(|path| path.to_string_lossy().into_owned()).into();
        output::json(&json)?;
    } else {
        table::print_pairs(&format::status(
            &status,
            &hermes,
            context.home(),
            &context.environment,
            &context.clock,
        ))?;
    }
    status.error.map_or(Ok(Exit::DONE), Err)
}
