//! `list`, `pinned`, `stats` and `status`.

use clap::{Args, Subcommand, ValueEnum};
use petasos::Result;
use petasos::model::Archived;
use petasos::query::{self, ListRequest, Order};

use super::context::Context;
use super::filters::{self, ArchivedArgs, FilterArgs, Limit};
use super::report::{self, Exit};
use super::{output, rows, table};
use crate::{format, log};

const DEFAULT_LIMIT: usize = 20;

#[derive(Subcommand)]
pub enum Command {
    /// List conversations, the latest first
    List(Box<ListArgs>),
    /// List the pinned conversations
    Pinned(Box<FilterArgs>),
    /// Count sessions and messages
    Stats,
    /// Show the home, the store, who holds it, and the Hermes that was found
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
            Self::Stats => stats(context),
            Self::Status => status(context),
        }
    }
}

/// What `petasos` does with no command and no terminal.
pub fn default(context: &Context) -> Result<Exit> {
    list(context, &ListRequest::default(), Some(DEFAULT_LIMIT))
}

fn list(context: &Context, request: &ListRequest, limit: Option<usize>) -> Result<Exit> {
    let mut found = query::list_all(&context.reader, request, limit.map(|limit| limit.saturating_add(1)))?;
    let more = found.split_off(limit.unwrap_or(usize::MAX).min(found.len()));
    rows::print(context, &found)?;
    if output::terminal_width().is_none() || context.options.json {
        return Ok(Exit::DONE);
    }
    let store = context.home().store_path();
    if !more.is_empty() {
        report::note("There are more: --limit -1 lists them all.");
    } else if !store.exists() {
        report::note(format!("No conversations yet: there is no {}.", store.display()));
    } else if found.is_empty() {
        report::note(if request.filter.pinned.is_some() {
            "Nothing is pinned."
        } else {
            "No conversations match."
        });
    }
    Ok(Exit::DONE)
}

fn stats(context: &Context) -> Result<Exit> {
    let stats = context.reader.visit(query::stats)?;
    if context.options.json {
        return output::json(&stats).map(|()| Exit::DONE);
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
    table::print_pairs(&pairs).map(|()| Exit::DONE)
}

fn status(context: &Context) -> Result<Exit> {
    let status = query::status(&context.reader);
    let hermes = context.hermes();
    if context.options.json {
        let mut json = serde_json::json!(status);
        json["hermes"] = (hermes.as_ref().ok())
            .map(|it| serde_json::json!({ "path": it.path().to_string_lossy(), "version": it.version() }))
            .into();
        json["log"] = log::folder().map(|folder| folder.to_string_lossy().into_owned()).into();
        output::json(&json)?;
    } else {
        table::print_pairs(&format::status(&status, &hermes))?;
    }
    status.error.map_or(Ok(Exit::DONE), Err)
}
