//! On which day a session's use counts: that of its start, or those on which it happened.

use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::Usage;
use super::session_usage::{Share, Stored};
use crate::store::{Cells, ReadTransaction};
use crate::{Clock, Result};

/// Hermes stamps a prompt a little before it starts the session, and a reply a little after it counts its tokens.
const SLACK_SECONDS: f64 = 60.0;

/// When use counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Booking {
    /// When its session began, as `hermes insights` has it.
    #[default]
    Start,
    Activity,
}

/// What one session used in one period.
pub(super) struct Entry<'a> {
    pub(super) session: &'a Stored,
    pub(super) usage: Usage,
    /// This and the next have no spare room, since most have one item and fresh memory is slow.
    pub(super) by_model: Box<[(Option<String>, Usage)]>,
    pub(super) by_day: Box<[(Date, Usage)]>,
    /// Some of it was spread over several days by the messages of each.
    pub(super) is_estimate: bool,
}

/// Which period, counted back from the present one, and which day.
type Slot = (usize, Option<Date>);

pub(super) fn at_start<'a>(session: &'a Stored, clock: &Clock) -> Entry<'a> {
    let day = session.started_at.map(|at| clock.local(at).date());
    entry(session, session.shares.iter().map(|share| (day, share.clone())).collect(), false)
}

/// Its use in each of the periods that begin at `starts`, the latest first.
pub(super) fn by_activity<'a>(
    db: &ReadTransaction,
    session: &'a Stored,
    starts: [f64; 2],
    clock: &Clock,
) -> Result<[Option<Entry<'a>>; 2]> {
    let slot =
        |at: f64| (starts.iter().take_while(|start| at < **start).count(), Some(clock.local(at).date()));
    let (db, start) = (db.part(session.part)?, session.started_at.unwrap_or(0.0));
    // Older messages are copies, which a branch or a compression began with.
    let (own, floor) = ("FROM messages WHERE session_id = ?1 AND timestamp >= ?2", start - SLACK_SECONDS);
    let last = db
        .first(&format!("SELECT max(timestamp) {own}"), (&session.id, floor), |row| row.time(0))?
        .flatten()
        .unwrap_or(start);
    let times: Vec<_> = match slot(start) == slot(last) {
        true => vec![last],
        false => db
            .all(&format!("SELECT timestamp {own}"), (&session.id, floor), |row| row.time(0))?
            .into_iter()
            .flatten()
            .collect(),
    };
    let slots: Vec<_> = times.iter().map(|at| (*at, slot(at.max(start)))).collect();
    let (mut periods, mut is_estimate) = ([Vec::new(), Vec::new()], false);
    for share in &session.shares {
        let weights = match share.span {
            Some((first, last)) if slot(first) == slot(last) => BTreeMap::from([(slot(last), 1)]),
            span => weights(&slots, span, slot(span.map_or(start, |(_, last)| last))),
        };
        is_estimate |= weights.len() > 1 && (share.usage.tokens > 0 || share.usage.cost_usd > Some(0.0));
        let (whole, mut passed) = (weights.values().sum(), 0);
        for ((period, day), weight) in weights {
            let usage = share.usage.portion(passed..passed + weight, whole);
            periods
                .get_mut(period)
                .into_iter()
                .for_each(|it| it.push((day, Share { usage, ..share.clone() })));
            passed += weight;
        }
    }
    Ok(periods.map(|shares| (!shares.is_empty()).then(|| entry(session, shares, is_estimate))))
}

/// The number of messages in each slot, of those within `span`.
fn weights(messages: &[(f64, Slot)], span: Option<(f64, f64)>, otherwise: Slot) -> BTreeMap<Slot, u64> {
    let mut weights = BTreeMap::new();
    for (_, slot) in messages.iter().filter(|(at, _)| {
        span.is_none_or(|(first, last)| (first - SLACK_SECONDS..=last + SLACK_SECONDS).contains(at))
    }) {
        *weights.entry(*slot).or_default() += 1;
    }
    if weights.is_empty() { [(otherwise, 1)].into() } else { weights }
}

fn entry(session: &Stored, shares: Vec<(Option<Date>, Share)>, is_estimate: bool) -> Entry<'_> {
    let (mut by_model, mut by_day) = (BTreeMap::<_, Usage>::new(), BTreeMap::<_, Usage>::new());
    for (day, share) in shares {
        day.inspect(|day| by_day.entry(*day).or_default().add(&share.usage));
        by_model.entry(share.model).or_default().add(&share.usage);
    }
    for usage in by_model.values_mut() {
        (usage.sessions, usage.unpriced_sessions) =
            (1, u64::from(usage.cost_usd.is_none() && usage.tokens > 0));
    }
    let sum = Usage::sum(by_model.values());
    let as_one =
        |usage: Usage| Usage { sessions: 1, unpriced_sessions: sum.unpriced_sessions.min(1), ..usage };
    let by_day = by_day.into_iter().map(|(day, usage)| (day, as_one(usage))).collect();
    Entry { session, usage: as_one(sum), by_model: by_model.into_iter().collect(), by_day, is_estimate }
}
