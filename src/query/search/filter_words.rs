//! The filter words, such as `source:cli,telegram` and `-tool:terminal`, for searches, commands and rules alike.

use std::collections::BTreeSet;

use super::{Query, syntax};
use crate::model::{Archived, Condition, Filter, Test, parse_moment};
use crate::query::tool_uses;
use crate::store::{Cells, ReadTransaction};
use crate::{Clock, Environment, Error, Result};

pub(super) const ROLES: &[&str] = &["user", "assistant", "tool", "system"];
pub(super) const STATES: &[&str] = &["pinned", "archived", "kept", "running", "failed"];
/// Hermes writes its own sources in lower case.
const HERMES_SOURCES: &str = "acp api_server bluebubbles cli cron desktop dingtalk discord email feishu \
    homeassistant local matrix mattermost qqbot signal slack sms subagent telegram tool tui webhook wecom \
    weixin whatsapp yuanbao";
pub(super) const FILTER_WORDS: [(&str, &str); 15] = [
    ("source", "from this source"),
    ("model", "the model contains this"),
    ("in", "held in this directory or below it"),
    ("role", "only in messages of this role"),
    ("since", "active since an age, a day or a date"),
    ("before", "last active before an age, a day or a date"),
    ("is", "pinned, archived, kept, running or failed"),
    ("tag", "it has this tag"),
    ("title", "the title contains this"),
    ("branch", "the git branch contains this"),
    ("job", "a run of this cron job"),
    ("tool", "the agent used this tool"),
    ("edited", "the agent changed this file"),
    ("ran", "the agent ran a command with this in it"),
    ("cost", "the cost in dollars, as in cost:>1"),
];

#[derive(Clone, Copy)]
pub(super) struct FilterWord<'a> {
    pub(super) name: &'static str,
    pub(super) value: &'a str,
    pub(super) is_negated: bool,
    is_quoted: bool,
}

impl<'a> FilterWord<'a> {
    pub(super) fn of(word: &'a str) -> Option<Self> {
        let unsigned = word.strip_prefix('-');
        let (name, value) = unsigned.unwrap_or(word).split_once(':')?;
        let (name, _) = FILTER_WORDS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
        // `model::Filter` is code.
        (!value.starts_with(':')).then(|| Self {
            name,
            value: syntax::unquote(value).unwrap_or(value.trim_start_matches('"')),
            is_negated: unsigned.is_some(),
            is_quoted: value.starts_with('"'),
        })
    }

    /// A comma is part of a title, a folder, a command or a time.
    pub(super) fn takes_alternatives(&self) -> bool {
        !self.is_quoted && !matches!(self.name, "title" | "in" | "ran" | "since" | "before" | "cost")
    }

    /// Some words add up. Each of the others holds one value, and the first stands.
    pub(super) fn check_repeat(&self, applied: &[Self]) -> Result<()> {
        let Self { name, value, .. } = *self;
        let adds_up = self.is_negated
            || matches!(name, "since" | "before" | "is" | "tag" | "tool" | "edited" | "ran" | "cost");
        match applied.iter().find(|it| it.name == name && !it.is_negated && !adds_up).map(|it| it.value) {
            Some(first) if first != value && (name == "in" || !first.eq_ignore_ascii_case(value)) => {
                let hint = match self.takes_alternatives() {
                    true => format!("write {name}:{first},{value} to match either"),
                    false => "search for one at a time".into(),
                };
                Err(Error::usage(format!(
                    "{name}: can be given only once, and there is already {name}:{first}"
                ))
                .with_hint(hint))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn narrow(&self, query: &mut Query, clock: &Clock, environment: &Environment) -> Result<()> {
        let Self { name, value, is_negated, .. } = *self;
        let values: Vec<_> = if self.takes_alternatives() { value.split(',').collect() } else { vec![value] };
        if value.is_empty() {
            return Err(Error::usage("it has no value")
                .with_hint("add a value, or put the word in quotes to search for it as text"));
        } else if value.contains('"') && (self.is_quoted || values.len() > 1) {
            return Err(Error::usage("quotes can only go around the whole value")
                .with_hint("write several values without quotes, as in tool:patch,terminal"));
        } else if values.iter().any(|value| value.trim().is_empty()) {
            return Err(Error::usage("one of its values is empty").with_hint("write no space after a comma"));
        }
        let test = |value: &&str| match name {
            "job" => Ok(Test::Job(value.to_string())),
            "tool" => Ok(Test::Tool(value.to_string())),
            "edited" => Ok(Test::Edited(tool_uses::path_to_look_for(value, environment))),
            "ran" => Ok(Test::Ran(value.to_string())),
            _ => {
                let mut part = Filter::everything();
                set(&mut part, name, value, clock, environment).map(|()| Test::Meets(part.into()))
            }
        };
        match (name, is_negated, &values[..]) {
            ("role", false, [role]) => query.role = Some(choice(role, ROLES)?.to_owned()),
            ("role", ..) => {
                let named = values.iter().map(|role| choice(role, ROLES)).collect::<Result<Vec<_>>>()?;
                let refused = ROLES.iter().filter(|role| named.contains(role) == is_negated);
                query.refused_roles.extend(refused.map(|role| role.to_string()));
                query.skips_names |= !is_negated;
            }
            ("since", true, _) => set(&mut query.filter, "before", value, clock, environment)?,
            ("before", true, _) => set(&mut query.filter, "since", value, clock, environment)?,
            (_, false, [_]) if !matches!(name, "job" | "tool" | "edited" | "ran") => {
                set(&mut query.filter, name, value, clock, environment)?
            }
            _ => {
                let any_of = values.iter().map(test).collect::<Result<_>>()?;
                query.filter.conditions.push(Condition { is_negated, any_of });
            }
        }
        Ok(())
    }
}

fn set(filter: &mut Filter, name: &str, value: &str, clock: &Clock, environment: &Environment) -> Result<()> {
    match name {
        "source" => {
            filter.source = Some(source_meant(value, &BTreeSet::new()).unwrap_or_else(|| value.into()))
        }
        "model" => filter.model = Some(value.to_owned()),
        "tag" => filter.tags.push(crate::model::tag::clean(value)?),
        "title" => filter.title = Some(value.to_owned()),
        "branch" => filter.git_branch = Some(value.to_owned()),
        "in" => {
            let path = environment.as_stored(value);
            let is_name = !value.contains('/') && !value.starts_with(['.', '~']) && !path.is_dir();
            filter.cwd = Some(if is_name { value.into() } else { path });
        }
        "since" => filter.active_since = tighter(filter.active_since, parse_moment(value, clock)?, f64::max),
        "before" => {
            filter.active_before = tighter(filter.active_before, parse_moment(value, clock)?, f64::min)
        }
        "cost" => {
            let (sign, amount) = value.split_at(value.find(|c| !matches!(c, '<' | '>' | '=')).unwrap_or(0));
            let cost = &mut filter.cost_usd;
            match (
                sign,
                amount.trim_start_matches('$').parse().ok().filter(|it: &f64| it.is_finite() && *it >= 0.0),
            ) {
                (">", Some(dollars)) => cost.min = tighter(cost.min, dollars.next_up(), f64::max),
                (">=", Some(dollars)) => cost.min = tighter(cost.min, dollars, f64::max),
                ("<", Some(dollars)) => cost.max = tighter(cost.max, dollars.next_down(), f64::min),
                ("<=", Some(dollars)) => cost.max = tighter(cost.max, dollars, f64::min),
                _ => {
                    return Err(Error::usage(format!("{value:?} is not a limit in dollars"))
                        .with_hint("write cost:>1 or cost:<=0.25"));
                }
            }
        }
        _ => match choice(value, STATES)? {
            "pinned" => filter.pinned = Some(true),
            "kept" => filter.kept = true,
            "running" => filter.running = true,
            "failed" => filter.failed = true,
            _ => filter.archived = Archived::Only,
        },
    }
    Ok(())
}

fn tighter(bound: Option<f64>, other: f64, pick: fn(f64, f64) -> f64) -> Option<f64> {
    Some(bound.map_or(other, |bound| pick(bound, other)))
}

fn choice(value: &str, known: &[&'static str]) -> Result<&'static str> {
    let found = known.iter().find(|it| it.eq_ignore_ascii_case(value)).copied();
    found.ok_or_else(|| Error::usage(format!("{value:?} is not one of {}", known.join(", "))))
}

impl Filter {
    /// Reads a line of filter words alone.
    pub(crate) fn of_words(
        words: &str,
        base: Self,
        clock: &Clock,
        environment: &Environment,
    ) -> Result<Self> {
        let query = Query::parse(words, base.clone(), clock, environment);
        query.check_is_beyond_doubt()?;
        if !query.matcher.is_empty() || query.tests_roles() || query.filter == base {
            return Err(Error::usage("a filter needs filter words, and cannot search for text or roles")
                .with_hint("write words such as model:hermes-4 or in:~/work"));
        }
        Ok(query.filter)
    }

    /// This filter, with the filter words of a line as further conditions.
    #[doc(hidden)]
    pub fn and_words(self, words: &str, clock: &Clock, environment: &Environment) -> Result<Self> {
        let more = Self::of_words(words, Self::everything(), clock, environment)?;
        more.validate()?;
        // A preview names the times that it finds here.
        let since =
            more.active_since.map_or(self.active_since, |at| tighter(self.active_since, at, f64::max));
        let before =
            more.active_before.map_or(self.active_before, |at| tighter(self.active_before, at, f64::min));
        Ok(Self { active_since: since, active_before: before, ..self }.and(more))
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
