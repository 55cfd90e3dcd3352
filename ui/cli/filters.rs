//! The filter flags, spelled as Hermes spells them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::Args;
use petasos::model::{Archived, Bounds, Filter, minutes_warning, parse_moment};
use petasos::query::search;
use petasos::service::questions;
use petasos::{Error, Result};

use super::{Context, report};
use crate::{format, wording};

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Filters")]
pub struct FilterArgs {
    /// Last active before this: days ago (30), an age (12h, 2w, 3mo), a day (yesterday, monday) or a date (2026-06-01)
    #[arg(long, value_name = "WHEN")]
    older_than: Option<String>,
    /// Last active at or after this
    #[arg(long, visible_alias = "since", value_name = "WHEN")]
    newer_than: Option<String>,
    /// The same as --older-than. In Hermes, this flag means --started-before
    #[arg(long, value_name = "WHEN")]
    before: Option<String>,
    /// The same as --newer-than. In Hermes, this flag means --started-after
    #[arg(long, value_name = "WHEN")]
    after: Option<String>,
    /// Began before this
    #[arg(long, value_name = "WHEN")]
    started_before: Option<String>,
    /// Began at or after this
    #[arg(long, value_name = "WHEN")]
    started_after: Option<String>,
    /// From this source, such as cron, or from one of several, such as cli,telegram
    #[arg(long)]
    source: Option<String>,
    /// Filter words as in a search, such as '-source:cron tool:terminal cost:>1'
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    filter: Vec<String>,
    /// Running now: in a turn, or open in a chat
    #[arg(long)]
    running: bool,
    /// Its last turn or its cron run failed
    #[arg(long)]
    failed: bool,
    /// Ran in the current git repository, or else in or below the current directory
    #[arg(long)]
    here: bool,
    /// The repository root or directory contains this text
    #[arg(long, value_name = "TEXT")]
    workspace: Option<String>,
    /// Ran in this directory or below it
    #[arg(long, value_name = "PATH")]
    cwd: Option<PathBuf>,
    /// The title contains this text
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// With this tag; repeatable
    #[arg(long)]
    tag: Vec<String>,
    /// The model contains this text
    #[arg(long, value_name = "TEXT")]
    model: Option<String>,
    /// The git branch contains this text
    #[arg(long, value_name = "TEXT")]
    branch: Option<String>,
    /// Billed by this provider
    #[arg(long)]
    provider: Option<String>,
    /// Ended for this reason
    #[arg(long, value_name = "REASON")]
    end_reason: Option<String>,
    /// With this user id
    #[arg(long, value_name = "ID")]
    user: Option<String>,
    /// In this chat
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    chat_id: Option<String>,
    /// In this kind of chat, such as dm or group
    #[arg(long, value_name = "TYPE")]
    chat_type: Option<String>,
    /// At least this many messages
    #[arg(long, value_name = "N")]
    min_messages: Option<u64>,
    /// At most this many messages
    #[arg(long, value_name = "N")]
    max_messages: Option<u64>,
    /// At least this many tool calls
    #[arg(long, value_name = "N")]
    min_tool_calls: Option<u64>,
    /// At most this many tool calls
    #[arg(long, value_name = "N")]
    max_tool_calls: Option<u64>,
    /// At least this many tokens, input plus output
    #[arg(long, value_name = "N")]
    min_tokens: Option<u64>,
    /// At most this many tokens
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// Cost at least this much
    #[arg(long, value_name = "USD", value_parser = dollars)]
    min_cost: Option<f64>,
    /// Cost at most this much
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_cost: Option<f64>,
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|amount: &f64| amount.is_finite())
        .ok_or("expected an amount in dollars, such as 0.25")
}

impl FilterArgs {
    pub fn to_filter(&self, context: &Context) -> Result<Filter> {
        let moment = |flag: &str, value: &Option<String>| {
            value.as_deref().and_then(minutes_warning).inspect(report::warn);
            let parsed = value.as_deref().map(|text| parse_moment(text, &context.clock)).transpose();
            parsed.map_err(|error| error.context(format!("cannot use {flag}")))
        };
        let ends = [moment("--older-than", &self.older_than)?, moment("--before", &self.before)?];
        let starts = [moment("--newer-than", &self.newer_than)?, moment("--after", &self.after)?];
        let mut filter = Filter::default();
        filter.active_before = ends.into_iter().flatten().reduce(f64::min);
        filter.active_since = starts.into_iter().flatten().reduce(f64::max);
        filter.started_before = moment("--started-before", &self.started_before)?;
        filter.started_since = moment("--started-after", &self.started_after)?;
        let (sources, one_source) = match self.source.as_deref() {
            Some(several) if several.contains(',') && !several.contains(char::is_whitespace) => {
                (Some(format!("source:{several}")), None)
            }
            one => (None, one),
        };
        filter.source = one_source.map(|typed| source(context, typed)).transpose()?;
        filter.here = self.here.then(|| context.environment.workspace().to_owned());
        (filter.running, filter.failed) = (self.running, self.failed);
        filter.workspace = self.workspace.clone();
        filter.cwd = self.cwd.as_ref().map(|path| context.environment.as_stored(path));
        filter.title = self.title.clone();
        filter.model = self.model.clone();
        filter.tags = self.tag.iter().map(|tag| petasos::model::clean_tag(tag)).collect::<Result<_>>()?;
        filter.git_branch = self.branch.clone();
        filter.provider = self.provider.clone();
        filter.end_reason = self.end_reason.clone();
        filter.user = self.user.clone();
        filter.chat_id = self.chat_id.clone();
        filter.chat_type = self.chat_type.clone();
        filter.messages = Bounds { min: self.min_messages, max: self.max_messages };
        filter.tool_calls = Bounds { min: self.min_tool_calls, max: self.max_tool_calls };
        filter.tokens = Bounds { min: self.min_tokens, max: self.max_tokens };
        filter.cost_usd = Bounds { min: self.min_cost, max: self.max_cost };
        for words in self.filter.iter().chain(&sources) {
            filter = filter.and_words(words, &context.clock, &context.environment)?;
        }
        for typed in filter.sources().into_iter().filter(|it| filter.source.as_deref() != Some(it)) {
            source(context, typed)?;
        }
        filter.validate()?;
        Ok(filter)
    }
}

/// The source as the stores spell it. One that none of them knows is probably a mistake.
pub fn source(context: &Context, typed: &str) -> Result<String> {
    // A store that cannot be read is for the command itself to report.
    let stored = context.call(|call| context.sources()?.ask(questions::StoredSources {}, call));
    let stored: BTreeSet<_> = stored.into_iter().flat_map(|it| it.answer).collect();
    Ok(search::source_meant(typed, &stored).unwrap_or_else(|| {
        let known = Vec::from_iter(stored).join(", ");
        let warning = Error::usage(format!("no conversation has the source {typed:?}"));
        report::warn(&if known.is_empty() {
            warning
        } else {
            warning.with_hint(format!("the sources are {known}"))
        });
        typed.to_owned()
    }))
}

/// Says beside a preview which time the filter tests, and against which cutoff.
pub fn note_rule(context: &Context, filter: &Filter) {
    let which = if filter.ended_only { "ended conversations" } else { "conversations" };
    let (time, others) = (wording::time_rule(filter, &context.clock), wording::other_rules(filter));
    report::note(format!("The rule: {which} {time}.{others}"));
}

/// Says how many conversations the filter passes over for each state, and which flag takes them.
pub fn note_left_out(states: &[(u64, &str, &str)]) {
    for (count, state, flag) in states.iter().filter(|(count, ..)| *count > 0) {
        let conversations = format::counted(*count, "conversation");
        report::note(format!(
            "Left out as {state}: {conversations}. Add {flag} to take such conversations too."
        ));
    }
}

/// The rule for JSON, in which a cutoff is in Unix seconds.
pub fn rule_as_json(filter: &Filter) -> serde_json::Value {
    serde_json::json!({
        "active_before": filter.active_before, "active_since": filter.active_since,
        "started_before": filter.started_before, "started_since": filter.started_since,
    })
}

// The choice of archived conversations. A doc comment here would replace the `about` of each command.
#[derive(Args, Clone, Copy, Default)]
pub struct ArchivedArgs {
    /// Only archived conversations
    #[arg(long, conflicts_with = "include_archived")]
    archived: bool,
    /// Archived conversations too
    #[arg(long)]
    include_archived: bool,
}

impl ArchivedArgs {
    pub fn choice(self, otherwise: Archived) -> Archived {
        match (self.archived, self.include_archived) {
            (true, _) => Archived::Only,
            (_, true) => Archived::Include,
            _ => otherwise,
        }
    }
}

/// A bound that -1 lifts.
#[derive(Clone, Copy)]
pub struct Limit(pub Option<usize>);

impl Limit {
    pub fn most(self) -> usize {
        self.0.unwrap_or(usize::MAX)
    }
}

impl std::str::FromStr for Limit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "-1" => Ok(Self(None)),
            _ => text.parse().map(|most| Self(Some(most))).map_err(|_| "expected a count, or -1 for all"),
        }
    }
}
