//! `search`.

use std::ffi::OsString;

use clap::{Args, ValueEnum};
use petasos::model::Archived;
use petasos::query::search::{self, Closeness, Found, Hit, Matcher, Partial, Query, Results};
use petasos::service::questions::{self, Step};
use petasos::{Error, Result};

use super::{BOLD, DIM, styled};
use crate::cli::filters::{ArchivedArgs, FilterArgs, Limit};
use crate::cli::{Context, Exit, filters, output, report, rows};
use crate::leads::{self, Remedies};
use crate::{format, text, wording};

const MARK: &str = "1;33";
const ROLE_CELLS: usize = 9;

#[derive(Args)]
pub struct SearchArgs {
    /// The words to find
    #[arg(required_unless_present = "view")]
    query: Vec<String>,
    /// Run this saved search, with any further words
    #[arg(long, value_name = "NAME", conflicts_with = "regex")]
    view: Option<String>,
    /// How many conversations to show, or -1 for all
    #[arg(long, value_name = "N", default_value = "20", allow_negative_numbers = true)]
    limit: Limit,
    /// How many messages to show of each, or -1 for all
    #[arg(long, value_name = "N", default_value = "3", allow_negative_numbers = true)]
    hits: Limit,
    /// Only messages of this role
    #[arg(long, value_parser = ["user", "assistant", "tool", "system"])]
    role: Option<String>,
    /// After the exact results, show those with most of the words or other forms of them [default in a terminal]
    #[arg(long, conflicts_with = "exact")]
    related: bool,
    /// Show no related results
    #[arg(long)]
    exact: bool,
    /// Search only Hermes' indexes: faster, but it can miss the end of long tool output
    #[arg(long)]
    quick: bool,
    /// The query is a regular expression
    #[arg(long, conflicts_with_all = ["related", "quick"])]
    regex: bool,
    /// The order of the results
    #[arg(long, value_enum, default_value = "relevance")]
    sort: Sort,
    #[command(flatten)]
    archived: ArchivedArgs,
    #[command(flatten)]
    filters: FilterArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Sort {
    Relevance,
    Active,
}

impl SearchArgs {
    pub fn run(mut self, context: &Context) -> Result<Exit> {
        self.query
            .extend(self.view.as_deref().map(|name| super::views::query_of(context, name)).transpose()?);
        let mut filter = self.filters.to_filter(context)?;
        filter.archived = self.archived.choice(Archived::Include);
        let (line, sources_of_flags) =
            (self.query.join(" "), Vec::from_iter(filter.sources().into_iter().map(str::to_owned)));
        let mut query = Query::parse(&line, filter.clone(), &context.clock, &context.environment);
        query.check_length()?;
        if self.regex {
            let is_filter = |word: &&String| *word == "NOT" || Query::is_filter_word(word);
            let filter_words = self.query.iter().skip(1).rev().take_while(is_filter).count();
            let (pattern, words) = self.query.split_at(self.query.len() - filter_words);
            query = Query::parse(&words.join(" "), filter, &context.clock, &context.environment);
            query.ignored.first().cloned().map_or(Ok(()), Err)?;
            if !query.matcher.is_empty() {
                return Err(Error::usage("NOT must stand before a filter word")
                    .with_hint("put the pattern in quotes"));
            }
            query.matcher = Matcher::regex(&pattern.join(" "))?;
        }
        query.check_filter_words()?;
        query.role = query.role.or(self.role);
        let width = output::terminal_width().filter(|_| !context.options.json);
        (query.related, query.quick) =
            (self.related || width.is_some() && !self.exact && !self.regex, self.quick);
        for typed in
            query.filter.sources().into_iter().filter(|it| !sources_of_flags.iter().any(|known| known == it))
        {
            filters::source(context, typed)?;
        }
        query.ignored.iter().for_each(report::warn);
        let sort = if let Sort::Active = self.sort { search::Sort::Active } else { search::Sort::Relevance };
        // An unset variable in a script must not match everything.
        let limit = if line.trim().is_empty() { Some(0) } else { self.limit.0 };
        let question = questions::Search {
            id: 0,
            query: query.clone(),
            sort,
            hits: self.hits.0,
            limit,
            step: Step::All,
        };
        let answers = context.ask_all(question)?;
        print(context, &answers.found, &query, width)?;
        if width.is_some() && answers.found.total == 0 && !line.trim().is_empty() {
            let (searched, all) = (context.sources()?, context.every_profile().unwrap_or_default());
            let remedies =
                Remedies { related: "With --related it finds", all_profiles: "-A searches all profiles" };
            let leads = context.call(|call| leads::sentences(&query, &searched, &all, &remedies, call));
            leads.iter().for_each(report::note);
        }
        answers.exit()
    }
}

fn print(context: &Context, results: &Results, query: &Query, width: Option<usize>) -> Result<()> {
    match width {
        _ if context.options.json => output::json(&results.rows)?,
        None => {
            output::raw(&results.rows.iter().map(|found| tab_separated(context, found)).collect::<String>())?
        }
        Some(width) => {
            let block = |row: &Found| {
                block(context, row, row.related_words.as_ref().unwrap_or(&query.matcher), width)
            };
            let mut blocks: Vec<_> = results.rows.iter().map(block).collect();
            if let Some(first) = results.rows.iter().position(|row| row.r#match == Closeness::Related) {
                let heading = text::cut(&wording::related_heading(&results.corrections), width);
                blocks.insert(first, styled(context, DIM, &heading) + "\n");
            }
            output::raw(&blocks.join("\n"))?;
        }
    }
    match results.partial {
        Some(partial @ Partial::Window { .. }) => {
            report::note(format!("Partial: {partial}; --limit -1 finds all."))
        }
        Some(partial @ Partial::IndexesOnly) => report::note(format!(
            "Partial: {partial}; {}.",
            if query.quick { "without --quick all of it is read" } else { "--limit -1 reads all of it" }
        )),
        Some(partial) => report::note(format!("Partial: {partial}.")),
        None if width.is_none() && !report::is_watched() => {}
        None if results.total > results.rows.len() => {
            report::note(format!(
                "{} match: --limit -1 shows them all.",
                format::counted(results.total as u64, "conversation")
            ));
        }
        None => {}
    }
    if width.is_some() && results.total == 0 {
        report::note("No conversations match.");
    }
    Ok(())
}

/// A line for each hit: id, message id, role, snippet, title and profile. A row with no hit has one too.
fn tab_separated(context: &Context, found: &Found) -> String {
    let row = &found.conversation;
    let line = |message: &str, role: &str, snippet: &str| {
        [&row.id, message, role, snippet, row.label(), &row.profile].map(text::one_line).join("\t")
            + &rows::end_of_line(context, &row.host)
    };
    if found.hits.is_empty() {
        return line("", "", "");
    }
    found.hits.iter().map(|hit| line(&hit.message_id.to_string(), &hit.role, &hit.snippet)).collect()
}

fn block(context: &Context, found: &Found, matcher: &Matcher, width: usize) -> String {
    let row = &found.conversation;
    let label = text::cut(wording::label(row), width);
    let facts = [
        Some(row.id.clone()),
        rows::place(context, row),
        Some(text::cut(&row.source, 12)),
        Some(format::age(row.last_active, context.clock.now())),
        row.pinned.then(|| "pinned".to_owned()),
        row.archived.then(|| "archived".to_owned()),
        row.only_kept.then(|| "only kept".to_owned()),
        (found.hit_count > found.hits.len()).then(|| format::counted(found.hit_count as u64, "hit")),
    ];
    let facts = text::one_line(&facts.into_iter().flatten().collect::<Vec<_>>().join(" · "));
    let gap = if text::width(&label) + 2 + text::width(&facts) <= width { "  " } else { "\n  " };
    let head =
        format!("{}{gap}{}\n", marked(context, matcher, &label, Some(BOLD)), styled(context, DIM, &facts));
    found.hits.iter().fold(head, |block, hit| block + &hit_line(context, hit, matcher, width))
}

fn hit_line(context: &Context, hit: &Hit, matcher: &Matcher, width: usize) -> String {
    let snippet = text::cut(&hit.snippet, width.saturating_sub(ROLE_CELLS + 4));
    let role = styled(context, DIM, &text::fit(&hit.role, ROLE_CELLS));
    format!("  {role}  {}\n", marked(context, matcher, &snippet, None))
}

/// Harmless `line` with its matches picked out. They are found anew, since cutting has moved them.
fn marked(context: &Context, matcher: &Matcher, line: &str, style: Option<&str>) -> String {
    let plain = |text: &str| style.map_or_else(|| text.to_owned(), |style| styled(context, style, text));
    let (mut out, mut done) = (String::new(), 0);
    for range in matcher.ranges(line) {
        out += &(plain(&line[done..range.start]) + &styled(context, MARK, &line[range.clone()]));
        done = range.end;
    }
    out + &plain(&line[done..])
}

/// clap would take `-source:cron` for flags. With a space in front it is a word, and a query ignores the space.
pub fn with_negations_as_words(arguments: &[OsString]) -> Vec<OsString> {
    let mut is_in_search = false;
    let as_word = |argument: &OsString| {
        is_in_search = argument == "search" || argument == "views" || is_in_search && argument != "--";
        match argument.to_str() {
            Some(word) if is_in_search && word.starts_with('-') && Query::is_filter_word(word) => {
                format!(" {word}").into()
            }
            _ => argument.clone(),
        }
    };
    arguments.iter().map(as_word).collect()
}
