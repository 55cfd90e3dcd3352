//! A typed line as words to find and a filter, and completions for its filter words.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Matcher, syntax};
use crate::model::{Archived, Filter, parse_moment};
use crate::store::{Cells, ReadTransaction};
use crate::{Clock, Environment, Error, ErrorKind, Result};

const LONGEST_QUERY: usize = 2_048;
/// Models and folders are offered from this many of the latest sessions.
const RECENT_SESSIONS: usize = 300;

const ROLES: &[&str] = &["user", "assistant", "tool", "system"];
/// Hermes writes its own sources in lower case. Any other is compared as it is typed.
const HERMES_SOURCES: &str = "acp api_server bluebubbles cli cron desktop dingtalk discord email feishu \
    homeassistant local matrix mattermost qqbot signal slack sms subagent telegram tool tui webhook wecom \
    weixin whatsapp yuanbao";
const STATES: &[&str] = &["pinned", "archived", "kept"];
const AGES: &[&str] = &["1d", "7d", "30d", "90d"];
const FILTER_WORDS: [(&str, &str); 10] = [
    ("source", "from this source"),
    ("model", "the model contains this"),
    ("in", "held in this directory or below it"),
    ("role", "only in messages of this role"),
    ("since", "active since an age or a date"),
    ("before", "last active before an age or a date"),
    ("is", "pinned, archived or kept"),
    ("tag", "it has this tag"),
    ("title", "the title contains this"),
    ("branch", "the git branch contains this"),
];

/// What to search for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Query {
    pub matcher: Matcher,
    pub filter: Filter,
    /// Only messages of this role, and so no titles.
    pub role: Option<String>,
    /// Why each filter word that has no effect was left out.
    pub ignored: Vec<Error>,
    /// The first of them that had a value, and so was surely meant as a filter.
    misunderstood: Option<Error>,
    characters: usize,
}

impl Query {
    /// Reads any line. Its filter words go on top of `base`.
    pub fn parse(line: &str, base: Filter, clock: &Clock, environment: &Environment) -> Self {
        let mut query = Self { filter: base, characters: line.chars().count(), ..Self::default() };
        let words = syntax::split(&line[..line.floor_char_boundary(4 * LONGEST_QUERY)]);
        let (mut text, mut applied) = (Vec::new(), Vec::new());
        let mut has_filter_words = false;
        for (at, word) in words.iter().enumerate() {
            let unsigned = word.text.strip_prefix('-');
            let Some((name, value)) = filter_word(unsigned.unwrap_or(word.text)) else {
                text.push(word.text);
                continue;
            };
            has_filter_words = true;
            let after_not = at > 0 && words[at - 1].text == "NOT";
            text.truncate(text.len() - usize::from(after_not));
            let outcome = if after_not || unsigned.is_some() {
                Err(Error::usage("a filter word cannot be negated").with_hint("name what to keep instead"))
            } else {
                check_repeat(&applied, name, value)
                    .and_then(|()| query.narrow(name, value, clock, environment))
            };
            match outcome {
                Ok(()) => applied.push((name, value)),
                Err(error) => {
                    let not = if after_not { "NOT " } else { "" };
                    if !value.is_empty() {
                        let refusal = || error.clone().context(format!("cannot use {not}{}", word.text));
                        query.misunderstood.get_or_insert_with(refusal);
                    }
                    query.ignored.push(error.context(format!("{not}{} is ignored", word.text)));
                }
            }
        }
        if has_filter_words {
            // What joined filter words has nothing left to join, and must not turn into text.
            while text.pop_if(|word| syntax::is_operator(word)).is_some() {}
            text.drain(..text.iter().take_while(|word| syntax::is_operator(word)).count());
        }
        query.matcher = syntax::parse(&text);
        query
    }

    /// For a caller that acts on the results: refuses a line that would find more than was asked for, because
    /// a filter word in it is ignored. A word with no value, such as `before:`, can be part of a quoted text.
    pub fn check_filter_words(&self) -> Result<()> {
        let alone = || self.ignored.first().filter(|_| self.matcher.is_empty()).cloned();
        self.misunderstood.clone().or_else(alone).map_or(Ok(()), Err)
    }

    /// Refuses a line of over 2,048 characters, as a search does.
    pub fn check_length(&self) -> Result<()> {
        if self.characters <= LONGEST_QUERY {
            return Ok(());
        }
        Err(Error::new(ErrorKind::TooLarge, "the search is too long")
            .because(format!("it has {} characters, and the limit is {LONGEST_QUERY}", self.characters))
            .with_hint("search for a few of its words"))
    }

    fn narrow(&mut self, name: &str, value: &str, clock: &Clock, environment: &Environment) -> Result<()> {
        let filter = &mut self.filter;
        match name {
            _ if value.is_empty() => {
                return Err(Error::usage("it has no value").with_hint("put it in quotes to search for it"));
            }
            "source" => {
                filter.source = Some(source_meant(value, &BTreeSet::new()).unwrap_or_else(|| value.into()))
            }
            "model" => filter.model = Some(value.to_owned()),
            "tag" => filter.tags.push(crate::model::tag::clean(value)?),
            "title" => filter.title = Some(value.to_owned()),
            "branch" => filter.git_branch = Some(value.to_owned()),
            "in" => filter.cwd = Some(environment.as_stored(value)),
            "role" => self.role = Some(choice(value, ROLES)?.to_owned()),
            "since" => {
                let at = parse_moment(value, clock)?;
                filter.active_since = Some(filter.active_since.map_or(at, |other| other.max(at)));
            }
            "before" => {
                let at = parse_moment(value, clock)?;
                filter.active_before = Some(filter.active_before.map_or(at, |other| other.min(at)));
            }
            _ => match choice(value, STATES)? {
                "pinned" => filter.pinned = Some(true),
                "kept" => filter.kept = true,
                _ => filter.archived = Archived::Only,
            },
        }
        Ok(())
    }
}

/// The sources that the sessions of a store have.
pub fn stored_sources(db: &ReadTransaction) -> Result<Vec<String>> {
    let mut sources = BTreeSet::new();
    for (_, db) in db.parts() {
        sources.extend(
            db.all("SELECT DISTINCT source FROM sessions", [], |row| row.name(0))?.into_iter().flatten(),
        );
    }
    Ok(Vec::from_iter(sources))
}

/// The source that `typed` stands for, in any case, among those that are stored and those of Hermes.
pub fn source_meant(typed: &str, stored: &BTreeSet<String>) -> Option<String> {
    let known =
        stored.get(typed).into_iter().chain(stored).map(String::as_str).chain(HERMES_SOURCES.split(' '));
    known.into_iter().find(|source| source.eq_ignore_ascii_case(typed)).map(Into::into)
}

/// Times, states and tags add up. Each other filter word holds one value, and the first stands.
fn check_repeat(applied: &[(&str, &str)], name: &str, value: &str) -> Result<()> {
    let earlier =
        applied.iter().find(|(it, _)| *it == name && !matches!(name, "since" | "before" | "is" | "tag"));
    match earlier {
        Some((_, first)) if *first != value && (name == "in" || !first.eq_ignore_ascii_case(value)) => {
            Err(Error::usage(format!("{name}:{first} came first, and {name}: takes one value"))
                .with_hint("search for one at a time"))
        }
        _ => Ok(()),
    }
}

fn filter_word(word: &str) -> Option<(&'static str, &str)> {
    let (name, value) = word.split_once(':')?;
    let (name, _) = FILTER_WORDS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
    // `model::Filter` is code.
    (!value.starts_with(':'))
        .then(|| (*name, syntax::unquote(value).unwrap_or(value.trim_start_matches('"'))))
}

fn choice(value: &str, known: &[&'static str]) -> Result<&'static str> {
    let found = known.iter().find(|it| it.eq_ignore_ascii_case(value)).copied();
    found.ok_or_else(|| Error::usage(format!("{value:?} is none of {}", known.join(", "))))
}

/// A way to finish the word that is being typed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Completion {
    /// The bytes of the line that `text` replaces.
    pub replaces: Range<usize>,
    /// Such as `source:` or `source:telegram`.
    pub text: String,
    pub help: &'static str,
}

/// The values that a store offers for filter words. The default has only the fixed ones.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Vocabulary {
    sources: Vec<String>,
    models: Vec<String>,
    folders: Vec<String>,
    branches: Vec<String>,
    tags: Vec<String>,
}

impl Vocabulary {
    /// Adds the values of one store. It reads an index and a few hundred rows.
    pub fn with_store(&self, db: &ReadTransaction) -> Result<Self> {
        let mut known = self.clone();
        let add = |values: &mut Vec<String>, value: Option<String>| {
            values.extend(value.filter(|value| !values.contains(value) && !value.contains('"')));
        };
        stored_sources(db)?.into_iter().for_each(|source| add(&mut known.sources, Some(source)));
        let tags: BTreeSet<_> = db.tags().sessions.into_values().flat_map(|it| it.tags).collect();
        tags.into_iter().for_each(|tag| add(&mut known.tags, Some(tag)));
        let columns = db.schema.sessions.select("model git_repo_root cwd git_branch");
        let recent = format!("SELECT {columns} FROM sessions ORDER BY rowid DESC LIMIT {RECENT_SESSIONS}");
        db.all(&recent, [], |row| {
            add(&mut known.models, row.name(0).and_then(|model| model.rsplit('/').next().map(Into::into)));
            add(&mut known.folders, row.name(1).or_else(|| row.name(2)));
            add(&mut known.branches, row.name(3));
        })?;
        Ok(known)
    }

    pub(crate) fn merge(parts: Vec<Self>) -> Self {
        let all = |values: fn(&Self) -> &Vec<String>| {
            let mut seen = BTreeSet::new();
            parts.iter().flat_map(values).filter(|value| seen.insert(*value)).cloned().collect()
        };
        let (sources, models) = (all(|it| &it.sources), all(|it| &it.models));
        Self {
            sources,
            models,
            folders: all(|it| &it.folders),
            branches: all(|it| &it.branches),
            tags: all(|it| &it.tags),
        }
    }

    /// Completions for the last word of `line`, which is what stands before the cursor.
    pub fn complete(&self, line: &str) -> Vec<Completion> {
        let last = syntax::split(line).pop().filter(|word| word.start + word.text.len() == line.len());
        let Some(word) = last else { return Vec::new() };
        let offer = |text, help| Completion { replaces: word.start..line.len(), text, help };
        let Some((name, typed)) = filter_word(word.text) else {
            let begun =
                FILTER_WORDS.iter().filter(|(name, _)| word.text.len() > 1 && name.starts_with(word.text));
            return begun.map(|(name, help)| offer(format!("{name}:"), *help)).collect();
        };
        let help = FILTER_WORDS.iter().find(|(known, _)| *known == name).map_or("", |(_, help)| help);
        let (typed, mut values) = (typed.to_lowercase(), self.values(name));
        if values.iter().any(|value| value.to_lowercase() == typed) {
            return Vec::new();
        }
        let is_path_like = matches!(name, "model" | "in" | "branch");
        values.retain(|it| it.to_lowercase().find(&typed).is_some_and(|at| at == 0 || is_path_like));
        let quote = |value: &str| if value.contains(char::is_whitespace) { "\"" } else { "" };
        values.iter().map(|value| offer(format!("{name}:{0}{value}{0}", quote(value)), help)).collect()
    }

    /// The line to search for while it is being typed, so that `source:tel` does not empty the screen.
    /// A half-typed value at its end is finished if only one fits, and left out if several do.
    pub fn settle(&self, line: &str) -> String {
        let completions = self.complete(line);
        let Some(first) = completions.first() else { return line.to_owned() };
        let (head, last) = line.split_at(first.replaces.start);
        match filter_word(last) {
            Some(("source" | "role" | "is" | "in", value)) if !value.is_empty() && completions.len() == 1 => {
                format!("{head}{}", first.text)
            }
            Some(("source" | "role" | "is" | "in", _)) => head.to_owned(),
            _ => line.to_owned(),
        }
    }

    fn values(&self, name: &str) -> Vec<&str> {
        let stored = match name {
            "source" => &self.sources,
            "model" => &self.models,
            "in" => &self.folders,
            "branch" => &self.branches,
            "tag" => &self.tags,
            "role" => return ROLES.to_vec(),
            "is" => return STATES.to_vec(),
            "since" | "before" => return AGES.to_vec(),
            _ => return Vec::new(),
        };
        stored.iter().map(String::as_str).collect()
    }
}
