//! Which conversations a command or a view is about.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Chain, Condition, Kinship, comparable};
use crate::{Clock, Error, Result};

/// How archived conversations are treated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Archived {
    #[default]
    Exclude,
    Include,
    Only,
}

/// Inclusive limits on a quantity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[allow(clippy::exhaustive_structs, reason = "a range has two ends")]
pub struct Bounds<T> {
    pub min: Option<T>,
    pub max: Option<T>,
}

impl<T: PartialOrd + Copy> Bounds<T> {
    pub(crate) fn admit(&self, value: T) -> bool {
        self.min.is_none_or(|min| value >= min) && self.max.is_none_or(|max| value <= max)
    }

    fn is_impossible(&self) -> bool {
        self.min.zip(self.max).is_some_and(|(min, max)| min > max)
    }
}

/// Conditions that must all hold. The default admits what `hermes sessions list` lists.
///
/// Each is tested on the whole conversation: counters are summed over its segments, and times are
/// compared with its last activity.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Filter {
    /// Exclusive.
    pub active_before: Option<f64>,
    /// Inclusive.
    pub active_since: Option<f64>,
    /// Some segment began within these times.
    pub started: Bounds<f64>,
    /// The conversation began before this, which is exclusive.
    pub started_before: Option<f64>,
    /// The conversation began at or after this.
    pub started_since: Option<f64>,
    /// In any case.
    pub source: Option<String>,
    pub end_reason: Option<String>,
    pub user: Option<String>,
    pub chat_id: Option<String>,
    pub chat_type: Option<String>,
    /// The billing provider, in any case.
    pub provider: Option<String>,
    /// Part of any segment's title, in any case.
    pub title: Option<String>,
    /// Part of any segment's model, in any case.
    pub model: Option<String>,
    /// Part of the git branch, in any case.
    pub git_branch: Option<String>,
    /// The working directory is this one or lies below it.
    pub cwd: Option<PathBuf>,
    /// Part of the repository root or of the working directory, in any case.
    pub workspace: Option<String>,
    /// The conversation belongs to the workspace with this top level.
    pub here: Option<PathBuf>,
    pub messages: Bounds<u64>,
    pub tool_calls: Bounds<u64>,
    /// Input plus output.
    pub tokens: Bounds<u64>,
    /// An unknown cost counts as 0, as it does for Hermes.
    pub cost_usd: Bounds<f64>,
    pub cron_job: Option<String>,
    pub archived: Archived,
    /// Only pinned conversations, or only the others.
    pub pinned: Option<bool>,
    pub ended_only: bool,
    /// Only conversations held in a terminal, so none from a chat platform or a cron job.
    pub terminal_only: bool,
    /// Only conversations of which petasos keeps a copy.
    pub kept: bool,
    /// It has each of these tags.
    pub tags: Vec<String>,
    /// Only conversations that are running, subagents too.
    pub running: bool,
    /// Only conversations whose last turn failed, subagents too.
    pub failed: bool,
    /// It began or has a message within these times.
    pub(crate) used: Bounds<f64>,
    pub(crate) conditions: Vec<Condition>,
}

impl Filter {
    /// With no conditions, and with archived conversations too.
    pub(crate) fn everything() -> Self {
        Self { archived: Archived::Include, ..Self::default() }
    }

    /// Refuses conditions that contradict each other.
    pub fn validate(&self) -> Result<()> {
        if self.active_since.zip(self.active_before).is_some_and(|(since, before)| since >= before) {
            return Err(Error::usage("the time window is empty")
                .because("it starts at or after its end")
                .with_hint(
                    "--newer-than and --after give the start; --older-than and --before give the end",
                ));
        }
        if self.started_since.zip(self.started_before).is_some_and(|(since, before)| since >= before) {
            return Err(Error::usage("the time window is empty")
                .because("--started-after is not earlier than --started-before"));
        }
        // A variable that a script forgot to set must not select everything.
        let parts = [
            ("title", &self.title),
            ("model", &self.model),
            ("branch", &self.git_branch),
            ("workspace", &self.workspace),
        ];
        if let Some((name, _)) =
            parts.iter().find(|(_, text)| text.as_deref().is_some_and(|text| text.trim().is_empty()))
        {
            return Err(Error::usage(format!("--{name} is empty, and would match nearly everything")));
        }
        let impossible = [
            ("messages", self.messages.is_impossible()),
            ("tool-calls", self.tool_calls.is_impossible()),
            ("tokens", self.tokens.is_impossible()),
            ("cost", self.cost_usd.is_impossible()),
        ];
        match impossible.iter().find(|(_, impossible)| *impossible) {
            Some((name, _)) => Err(Error::usage(format!("--min-{name} is above --max-{name}"))),
            None => Ok(()),
        }
    }

    /// Whether anything is asked for beyond the choice of archived, pinned and open conversations.
    pub fn has_conditions(&self) -> bool {
        let Self { archived, pinned, ended_only, .. } = *self;
        *self != Self { archived, pinned, ended_only, ..Self::default() }
    }

    /// Its conditions on time with their cutoffs, as in "last active before 2026-10-01 09:30". `None` if it has none.
    pub fn time_rule(&self, clock: &Clock) -> Option<String> {
        let bounds = [
            ("last active at or after", self.active_since),
            ("last active before", self.active_before),
            ("started at or after", self.started_since),
            ("started before", self.started_before),
        ];
        let clause = |(test, at): (&str, Option<f64>)| {
            Some(format!("{test} {}", clock.local(at?).strftime("%Y-%m-%d %H:%M")))
        };
        bounds.into_iter().filter_map(clause).reduce(|all, next| format!("{all}, and {next}"))
    }

    pub(crate) fn tests_activity(&self) -> bool {
        self.active_before.is_some() || self.active_since.is_some()
    }

    /// An unknown time is neither old nor new, so it passes no bound.
    pub(crate) fn admits_activity(&self, last_active: Option<f64>) -> bool {
        self.active_before.is_none_or(|before| last_active.is_some_and(|at| at < before))
            && self.active_since.is_none_or(|since| last_active.is_some_and(|at| at >= since))
    }

    /// Tests everything but the last activity and the further `conditions`, which cost queries.
    pub(crate) fn admits(&self, chain: &Chain, pinned: bool) -> bool {
        self.lists(chain) && self.admits_even_unlisted(chain, pinned)
    }

    /// The conditions alone, without Hermes' rules on what a list leaves out.
    pub(crate) fn admits_even_unlisted(&self, chain: &Chain, pinned: bool) -> bool {
        let (root, tip) = (chain.root(), chain.tip());
        let segments = chain.segments();
        let cwd = chain.newest(|segment| &segment.cwd);
        let repository = chain.newest(|segment| &segment.git_repo_root);
        // A bare name stands for any folder of that name.
        let below = |folder: &Path| {
            cwd.map(Path::new).is_some_and(|cwd| {
                cwd.starts_with(folder) || cwd.iter().any(|name| name == folder.as_os_str())
            })
        };
        let provider = chain.newest(|segment| &segment.provider);
        let archived = match self.archived {
            Archived::Exclude => !chain.is_archived() || self.asks_for(&|it| it.archived == Archived::Only),
            Archived::Include => true,
            Archived::Only => chain.is_archived(),
        };
        archived
            && self.pinned.is_none_or(|wanted| wanted == pinned)
            && (self.started == Bounds::default()
                || segments.iter().filter_map(|segment| segment.started_at).any(|at| self.started.admit(at)))
            && self.source.as_ref().is_none_or(|wanted| {
                let first = root.created_source.as_ref().filter(|_| root.source == "local");
                first.into_iter().chain([&root.source]).any(|it| it.eq_ignore_ascii_case(wanted))
            })
            && self.started_before.is_none_or(|before| root.started_at.is_some_and(|at| at < before))
            && self.started_since.is_none_or(|since| root.started_at.is_some_and(|at| at >= since))
            && equal(&self.end_reason, tip.end_reason.as_deref())
            && equal(&self.user, chain.newest(|segment| &segment.user_id))
            && equal(&self.chat_id, chain.newest(|segment| &segment.chat_id))
            && equal(&self.chat_type, chain.newest(|segment| &segment.chat_type))
            && equal(&self.cron_job, super::id::cron_job(&root.id))
            && (self.provider.as_ref())
                .is_none_or(|it| provider.is_some_and(|ours| ours.eq_ignore_ascii_case(it)))
            && (self.title.iter()).all(|typed| {
                let titles = || segments.iter().map(|segment| segment.title.as_deref());
                let cleaned = || super::title::clean(typed).ok().flatten().filter(|it| it != typed.trim());
                part_of_any(&self.title, titles())
                    || cleaned().is_some_and(|it| part_of_any(&Some(it), titles()))
            })
            && part_of_any(&self.model, segments.iter().map(|segment| segment.model.as_deref()))
            && part_of_any(&self.git_branch, [chain.newest(|segment| &segment.git_branch)])
            && part_of_any(&self.workspace, [repository, cwd])
            && self.cwd.as_deref().is_none_or(below)
            && self.here.as_deref().is_none_or(|here| match repository.map(Path::new) {
                Some(top) if top.starts_with(here) => top == here,
                // In a linked worktree, Hermes' TUI records the main checkout as the repository.
                _ => below(here),
            })
            && self.messages.admit(chain.total(|segment| segment.message_count))
            && self.tool_calls.admit(chain.total(|segment| segment.tool_call_count))
            && self.tokens.admit(chain.total(|segment| segment.tokens))
            && self.cost_usd.admit(chain.cost_usd().unwrap_or(0.0))
            && (tip.ended || !self.ended_only)
            && (chain.is_kept() || !self.kept)
            && self.tags.iter().all(|tag| chain.tags().contains(tag))
            && (root.is_from_terminal() || !self.terminal_only)
    }

    /// Hermes' rules on what a list leaves out. What the user pinned is never left out of the pins.
    fn lists(&self, chain: &Chain) -> bool {
        let listed = (chain.kinship != Kinship::Subagent || self.asks_for(&|it| it.running || it.failed))
            && (!chain.is_hidden() || self.archived == Archived::Only)
            && (chain.root().source != "tool" || self.asks_for(&|it| it.source.is_some()));
        listed || self.pinned == Some(true)
    }
}

fn equal(wanted: &Option<String>, value: Option<&str>) -> bool {
    wanted.as_deref().is_none_or(|wanted| value == Some(wanted))
}

fn part_of_any<'a>(wanted: &Option<String>, values: impl IntoIterator<Item = Option<&'a str>>) -> bool {
    wanted.as_ref().is_none_or(|wanted| {
        let wanted = comparable(wanted);
        values.into_iter().flatten().any(|value| comparable(value).contains(&wanted))
    })
}
