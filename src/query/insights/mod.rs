//! Use and cost over time. By start, the totals are counted as `hermes insights` counts them.

mod booking;
mod changes;
mod costliest;
mod session_usage;
mod tools;
mod usage;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::{Sessions, jobs, last_active};
use crate::model::{Bounds, DAY, Filter, id};
use crate::store::{ReadTransaction, Reader};
use crate::{Clock, OnProgress, Progress, Result};
use booking::Entry;

pub use booking::Booking;
pub use changes::Change;
pub use costliest::Costly;
pub use usage::Usage;

/// What was used in a period.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Insights {
    /// The start of the period. `None` for all time.
    pub since: Option<f64>,
    pub total: Usage,
    /// The local days on which any use counts, the oldest first.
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
    /// By start: the conversations that were active in the period, and whose use counts before it.
    pub older_active: u64,
    /// By activity: the sessions of which Hermes has only a total, which was spread over their days by their messages.
    pub estimated_sessions: u64,
    /// By activity: the period of the same length before this one, without its tools.
    pub previous: Option<Box<Self>>,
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
    /// What to show: the name, or a cron job's own name.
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
    booked(reader, Booking::Start, days, filter, clock, progress)
}

/// The same with a choice of when use counts.
pub(crate) fn booked(
    reader: &Reader,
    booking: Booking,
    days: u32,
    filter: &Filter,
    clock: &Clock,
    progress: OnProgress,
) -> Result<Insights> {
    let (now, length) = (clock.now(), f64::from(days) * DAY);
    let [since, before] = [1.0, 2.0].map(|periods| (days > 0).then_some(now - periods * length));
    progress(Progress::at("adding up sessions"));
    let (mut insights, counted) = reader.read(|db| {
        let sessions =
            session_usage::read(db, booking, if booking == Booking::Start { since } else { before }, filter)?;
        let (mut entries, mut earlier) = (Vec::with_capacity(sessions.len()), Vec::new());
        for session in &sessions {
            let [current, previous] = match booking {
                Booking::Start => [Some(booking::at_start(session, clock)), None],
                Booking::Activity => booking::by_activity(
                    db,
                    session,
                    [since, before].map(|it| it.unwrap_or(f64::MIN)),
                    clock,
                )?,
            };
            entries.extend(current);
            earlier.extend(previous);
        }
        let period = |min, max| Period { booking, times: Bounds { min, max }, filter, clock };
        let mut insights = period(since, None).sum_up(db, &entries, &earlier)?;
        match (booking, since) {
            (_, None) => {}
            (Booking::Start, Some(since)) => insights.older_active = older_active(db, since, filter)?,
            (Booking::Activity, Some(_)) => {
                insights.previous = Some(period(before, since).sum_up(db, &earlier, &entries)?.into())
            }
        }
        Ok((insights, entries.iter().map(|it| (it.session.part, it.session.id.clone())).collect::<Vec<_>>()))
    })?;
    let counts = tools::count(reader, &counted, since.filter(|_| booking == Booking::Activity), progress)?;
    (insights.tools, insights.roles) = (most_used_first(counts.tools()), counts.roles());
    Ok(insights)
}

fn older_active(db: &ReadTransaction, since: f64, filter: &Filter) -> Result<u64> {
    let begun = db.rows_of_both("SELECT rowid FROM sessions WHERE started_at >= ?", [since], |_| ())?;
    let (sessions, begun): (_, HashSet<_>) =
        (Sessions::new(db), begun.into_iter().map(|(rowid, ())| rowid).collect());
    let older = last_active::of_every_session(db)?
        .into_iter()
        .filter(|it| it.at >= Some(since) && !begun.contains(&it.rowid));
    let older = older.filter_map(|it| sessions.by_rowid(it.rowid).transpose()).collect::<Result<Vec<_>>>()?;
    sessions.distinct_chains(older)?.iter().map(|chain| sessions.admits(filter, chain).map(u64::from)).sum()
}

impl Insights {
    /// The insights of several profiles as one.
    pub fn merge(parts: impl IntoIterator<Item = Self>) -> Self {
        let (mut all, mut tools, mut earlier) = (Self::default(), BTreeMap::new(), Vec::new());
        for part in parts {
            all.since = all.since.or(part.since);
            all.total.add(&part.total);
            all.older_active += part.older_active;
            all.estimated_sessions += part.estimated_sessions;
            earlier.extend(part.previous.map(|it| *it));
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
        Self {
            tools: most_used_first(tools),
            previous: (!earlier.is_empty()).then(|| Self::merge(earlier).into()),
            ..all
        }
    }
}

struct Period<'a> {
    booking: Booking,
    times: Bounds<f64>,
    filter: &'a Filter,
    clock: &'a Clock,
}

impl Period<'_> {
    fn sum_up(&self, db: &ReadTransaction, entries: &[Entry], other_period: &[Entry]) -> Result<Insights> {
        let base = self.listing(self.times);
        let named = |key: fn(&session_usage::Stored) -> Option<&str>| {
            sums(
                entries.iter().filter_map(|entry| Some((Some(key(entry.session)?.to_owned()), &entry.usage))),
            )
        };
        let mut by_cron_job =
            groups(named(|it| id::cron_job(&it.id)), &base, |it, job| it.cron_job = Some(job));
        let names = if by_cron_job.is_empty() { BTreeMap::new() } else { jobs::names(&Sessions::new(db))? };
        for job in &mut by_cron_job {
            job.label = names.get(&job.label).unwrap_or(&job.label).clone();
        }
        let days = sums(entries.iter().flat_map(|entry| &entry.by_day).map(|(date, usage)| (*date, usage)));
        let models = sums(
            entries.iter().flat_map(|entry| &entry.by_model).map(|(model, usage)| (model.clone(), usage)),
        );
        Ok(Insights {
            since: self.times.min,
            total: Usage::sum(entries.iter().map(|entry| &entry.usage)),
            by_day: days
                .into_iter()
                .map(|(date, usage)| Day { date, usage, filter: self.on(date) })
                .collect(),
            by_model: groups(models, &base, |it, model| it.model = Some(model)),
            by_source: groups(named(|it| Some(&it.source)), &base, |it, source| it.source = Some(source)),
            by_cron_job,
            by_workspace: groups(named(|it| it.workspace.as_deref()), &base, |it, top| {
                it.here = Some(top.into())
            }),
            costliest: costliest::find(db, entries, other_period)?,
            estimated_sessions: entries.iter().filter(|entry| entry.is_estimate).count() as u64,
            ..Insights::default()
        })
    }

    /// Lists the conversations whose use counts within `times`.
    fn listing(&self, times: Bounds<f64>) -> Filter {
        match self.booking {
            Booking::Start => Filter { started: times, ..self.filter.clone() },
            Booking::Activity => Filter { used: times, ..self.filter.clone() },
        }
    }

    fn on(&self, date: Date) -> Filter {
        let start_of =
            |date: Date| Some(self.clock.zone().to_timestamp(date.into()).ok()?.as_second() as f64);
        let min = start_of(date).into_iter().chain(self.times.min).reduce(f64::max);
        self.listing(Bounds { min, max: date.tomorrow().ok().and_then(start_of).map(f64::next_down) })
    }
}

fn sums<'a, K: Ord>(parts: impl Iterator<Item = (K, &'a Usage)>) -> BTreeMap<K, Usage> {
    let mut sums = BTreeMap::<K, Usage>::new();
    parts.for_each(|(key, usage)| sums.entry(key).or_default().add(usage));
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

fn most_tokens_first(groups: &mut [Group]) {
    groups.sort_by_key(|group| Reverse((group.usage.tokens, group.usage.sessions)));
}

fn most_used_first(tools: BTreeMap<String, u64>) -> Vec<(String, u64)> {
    let mut tools: Vec<_> = tools.into_iter().collect();
    tools.sort_by_key(|(_, count)| Reverse(*count));
    tools
}
