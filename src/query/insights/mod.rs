//! Use and cost over time. The totals are counted as `hermes insights` counts them.

mod costliest;
mod session_usage;
mod tools;
mod usage;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::model::{Bounds, DAY, Filter, id};
use crate::store::{ReadTransaction, Reader};
use crate::{Clock, OnProgress, Progress, Result};
use session_usage::Entry;

pub use costliest::Costly;
pub use usage::Usage;

/// What the sessions that began in a period used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Insights {
    /// The start of the period. `None` for all time.
    pub since: Option<f64>,
    pub total: Usage,
    /// The local days on which a session began, the oldest first.
    pub by_day: Vec<Day>,
    /// This and the next three have the most tokens first.
    pub by_model: Vec<Group>,
    pub by_source: Vec<Group>,
    pub by_cron_job: Vec<Group>,
    pub by_workspace: Vec<Group>,
    /// Calls of each tool, the most used first.
    pub tools: Vec<(String, u64)>,
    /// Rows of `messages`, by role.
    pub roles: BTreeMap<String, u64>,
    /// Up to ten, the costliest first.
    pub costliest: Vec<Costly>,
}

/// The use on one day of the calendar.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Day {
    pub date: Date,
    pub usage: Usage,
    /// Lists the conversations behind this row.
    pub filter: Filter,
}

/// The sessions of one model, source, cron job or workspace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Group {
    /// The model, the source, the job's id or the folder. `None` for sessions that name no model.
    pub name: Option<String>,
    /// What to show: the name, or a cron job's own name where its runs have titles.
    pub label: String,
    #[serde(flatten)]
    pub usage: Usage,
    /// Lists the conversations behind this row. No filter picks those that name no model.
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    pub filter: Option<Filter>,
}

/// Counts the sessions that began in the last `days`, or ever for 0, and whose conversation `filter`
/// admits. Hermes counts archived ones too, which takes [`Archived::Include`](crate::model::Archived).
pub fn insights(
    reader: &Reader,
    days: u32,
    filter: &Filter,
    clock: &Clock,
    progress: OnProgress,
) -> Result<Insights> {
    let since = (days > 0).then(|| clock.now() - f64::from(days) * DAY);
    progress(Progress::at("adding up sessions"));
    let (mut insights, entries) = reader.read(|db| of_sessions(db, since, filter, clock))?;
    let counts = tools::count(reader, &entries, progress)?;
    (insights.tools, insights.roles) = (most_used_first(counts.tools()), counts.roles());
    Ok(insights)
}

impl Insights {
    /// The insights of several profiles as one.
    pub fn merge(parts: impl IntoIterator<Item = Self>) -> Self {
        let (mut all, mut tools) = (Self::default(), BTreeMap::new());
        for part in parts {
            all.since = all.since.or(part.since);
            all.total.add(&part.total);
            all.by_day.extend(part.by_day);
            all.by_model.extend(part.by_model);
            all.by_source.extend(part.by_source);
            all.by_cron_job.extend(part.by_cron_job);
            all.by_workspace.extend(part.by_workspace);
            all.costliest.extend(part.costliest);
            part.tools.into_iter().for_each(|(name, count)| *tools.entry(name).or_default() += count);
            part.roles.into_iter().for_each(|(name, count)| *all.roles.entry(name).or_default() += count);
        }
        all.by_day.sort_by_key(|day| day.date);
        all.by_day
            .dedup_by(|next, kept| (next.date == kept.date).then(|| kept.usage.add(&next.usage)).is_some());
        for groups in [&mut all.by_model, &mut all.by_source, &mut all.by_cron_job, &mut all.by_workspace] {
            groups.sort_by(|one, other| one.name.cmp(&other.name));
            groups.dedup_by(|next, kept| {
                (next.name == kept.name).then(|| kept.usage.add(&next.usage)).is_some()
            });
            most_tokens_first(groups);
        }
        costliest::keep_top(&mut all.costliest);
        Self { tools: most_used_first(tools), ..all }
    }
}

fn of_sessions(
    db: &ReadTransaction,
    since: Option<f64>,
    filter: &Filter,
    clock: &Clock,
) -> Result<(Insights, Vec<Entry>)> {
    let (mut entries, mut models) = (Vec::new(), BTreeMap::<_, Usage>::new());
    for (entry, shares) in session_usage::read(db, since, filter)? {
        shares.into_iter().for_each(|(model, usage)| models.entry(model).or_default().add(&usage));
        entries.push(entry);
    }
    let base = Filter { started: Bounds { min: since, max: None }, ..filter.clone() };
    let days = sums(&entries, |entry| Some(clock.local(entry.started_at?).date()));
    let named =
        |key: fn(&Entry) -> Option<&str>| sums(&entries, |entry| key(entry).map(|it| Some(it.to_owned())));
    let mut by_cron_job = groups(named(|it| id::cron_job(&it.id)), &base, |it, job| it.cron_job = Some(job));
    name_jobs(&mut by_cron_job, &entries);
    let insights = Insights {
        since,
        total: Usage::sum(entries.iter().map(|entry| &entry.usage)),
        by_day: days
            .into_iter()
            .map(|(date, usage)| Day { date, usage, filter: on(date, &base, clock) })
            .collect(),
        by_model: groups(models, &base, |it, model| it.model = Some(model)),
        by_source: groups(named(|it| Some(&it.source)), &base, |it, source| it.source = Some(source)),
        by_cron_job,
        by_workspace: groups(named(|it| it.workspace.as_deref()), &base, |it, top| {
            it.here = Some(top.into())
        }),
        costliest: costliest::find(db, &entries)?,
        ..Insights::default()
    };
    Ok((insights, entries))
}

fn sums<K: Ord>(entries: &[Entry], key: impl Fn(&Entry) -> Option<K>) -> BTreeMap<K, Usage> {
    let mut sums = BTreeMap::<K, Usage>::new();
    for entry in entries {
        if let Some(key) = key(entry) {
            sums.entry(key).or_default().add(&entry.usage);
        }
    }
    sums
}

fn groups(
    sums: BTreeMap<Option<String>, Usage>,
    base: &Filter,
    narrow: fn(&mut Filter, String),
) -> Vec<Group> {
    let groups = sums.into_iter().map(|(name, usage)| {
        let filter = name.clone().map(|name| {
            let mut filter = base.clone();
            narrow(&mut filter, name);
            filter
        });
        Group { label: name.clone().unwrap_or_else(|| "unknown".into()), name, usage, filter }
    });
    let mut groups: Vec<_> = groups.collect();
    most_tokens_first(&mut groups);
    groups
}

/// A run's title is its job's name, ` · ` and a time. The latest run has the present name.
fn name_jobs(jobs: &mut [Group], entries: &[Entry]) {
    let mut runs: Vec<_> =
        entries.iter().filter_map(|it| Some((&it.id, it.title.as_ref()?.rsplit_once(" · ")?.0))).collect();
    runs.sort_unstable();
    let names: BTreeMap<_, _> = runs.into_iter().map(|(id, name)| (id::cron_job(id), name)).collect();
    for job in jobs {
        if let Some(name) = names.get(&job.name.as_deref()) {
            job.label = (*name).to_owned();
        }
    }
}

/// `base`, narrowed to conversations with a segment that began on `date`.
fn on(date: Date, base: &Filter, clock: &Clock) -> Filter {
    let start_of = |date: Date| Some(clock.zone().to_timestamp(date.into()).ok()?.as_second() as f64);
    let min = start_of(date).into_iter().chain(base.started.min).reduce(f64::max);
    let max = date.tomorrow().ok().and_then(start_of).map(f64::next_down);
    Filter { started: Bounds { min, max }, ..base.clone() }
}

fn most_tokens_first(groups: &mut [Group]) {
    groups.sort_by_key(|group| Reverse((group.usage.tokens, group.usage.sessions)));
}

fn most_used_first(tools: BTreeMap<String, u64>) -> Vec<(String, u64)> {
    let mut tools: Vec<_> = tools.into_iter().collect();
    tools.sort_by_key(|(_, count)| Reverse(*count));
    tools
}
