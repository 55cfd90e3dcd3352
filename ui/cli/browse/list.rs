//! `list` and `pinned`.

use clap::{Args, ValueEnum};
use petasos::Result;
use petasos::model::Archived;
use petasos::query::{Grouping, ListRequest, Order};
use petasos::service::questions;

use crate::cli::filters::{ArchivedArgs, FilterArgs, Limit};
use crate::cli::{Context, Exit, output, report, rows};

#[derive(Args)]
pub struct ListArgs {
    /// How many to list, or -1 for all
    #[arg(long, value_name = "N", default_value = "20", allow_negative_numbers = true)]
    limit: Limit,
    /// Sort by last activity, start time, cost or number of messages
    #[arg(long, value_enum, default_value = "active")]
    sort: Sort,
    /// Keep the rows of each project or source together
    #[arg(long, value_enum)]
    group: Option<Group>,
    /// Only conversations that have a copy in the kept store
    #[arg(long)]
    kept: bool,
    #[command(flatten)]
    archived: ArchivedArgs,
    #[command(flatten)]
    filters: FilterArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Sort {
    Active,
    Started,
    Cost,
    Length,
}

#[derive(Clone, Copy, ValueEnum)]
enum Group {
    Project,
    Source,
}

impl ListArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let mut request = ListRequest::from(self.filters.to_filter(context)?);
        request.filter.archived = self.archived.choice(Archived::Exclude);
        request.filter.kept = self.kept;
        request.order = match self.sort {
            Sort::Active => Order::Active,
            Sort::Started => Order::Started,
            Sort::Cost => Order::Cost,
            Sort::Length => Order::Length,
        };
        request.grouping = self.group.map(|group| match group {
            Group::Project => Grouping::Project,
            Group::Source => Grouping::Source,
        });
        list(context, &request, self.limit.0)
    }
}

pub fn pinned(context: &Context, filters: &FilterArgs) -> Result<Exit> {
    let mut request = ListRequest::from(filters.to_filter(context)?);
    (request.filter.pinned, request.filter.archived) = (Some(true), Archived::Include);
    list(context, &request, None)
}

pub fn list(context: &Context, request: &ListRequest, limit: Option<usize>) -> Result<Exit> {
    let answers = context.ask_all(questions::List { request: request.clone(), limit })?;
    let found: Vec<_> = answers.found.rows.iter().map(|row| row.conversation.clone()).collect();
    rows::print(context, &found)?;
    let is_table = output::terminal_width().is_some() && !context.options.json;
    // A person who pipes the list would else take its first rows for all.
    if answers.found.more && (is_table || report::is_watched()) {
        report::note("There are more: --limit -1 lists them all.");
    }
    if !is_table {
        return answers.exit();
    }
    let store = &context.source.store;
    if found.is_empty() && !context.options.names_hosts() && !store.exists() {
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
