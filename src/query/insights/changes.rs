//! What explains the difference between a period and the one before.

use serde::Serialize;

use super::{Group, Insights, Usage};
use crate::model::{Conversation, Filter};

const SHOWN_OF_EACH_KIND: usize = 3;

/// A model, a cron job or a conversation that cost more or less than in the period before.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// `model`, `cron_job` or `conversation`.
    pub kind: &'static str,
    pub name: String,
    pub label: String,
    pub before: Usage,
    pub now: Usage,
    /// Lists the conversations behind a model or a job.
    #[serde(skip)]
    pub filter: Option<Filter>,
    #[serde(skip)]
    pub conversation: Option<Conversation>,
}

impl Insights {
    /// Whether periods are compared by cost. Where no cost is known, they are compared by tokens.
    pub fn is_priced(&self) -> bool {
        self.total.cost_usd > Some(0.0) || self.previous.as_ref().is_some_and(|it| it.is_priced())
    }

    /// The greatest few of each kind. Empty if there is no period before, or it had no use.
    pub fn changes(&self) -> Vec<Change> {
        let Some(previous) = self.previous.as_ref().filter(|it| it.total.sessions > 0) else {
            return Vec::new();
        };
        let amount = |usage: &Usage| {
            if self.is_priced() { usage.cost_usd.unwrap_or(0.0) } else { usage.tokens as f64 }
        };
        let size = |change: &Change| (amount(&change.now) - amount(&change.before)).abs();
        let of_groups = |kind, now: &[Group], before: &[Group]| {
            let usage = |groups: &[Group], name: &Option<String>| {
                groups.iter().find(|it| it.name == *name).map(|it| it.usage).unwrap_or_default()
            };
            let change = |group: &Group| Change {
                kind,
                name: group.name.clone().unwrap_or_default(),
                label: group.label.clone(),
                before: usage(before, &group.name),
                now: usage(now, &group.name),
                filter: group.filter.clone(),
                conversation: None,
            };
            now.iter().chain(before).map(change).collect::<Vec<_>>()
        };
        let now = self.costliest.iter().map(|it| (&it.conversation, it.other_period, it.usage));
        let conversations =
            now.chain(previous.costliest.iter().map(|it| (&it.conversation, it.usage, it.other_period)));
        // A run of a job counts with its job.
        let conversations =
            conversations.filter(|(row, ..)| row.cron_job.is_none()).map(|(row, before, now)| Change {
                kind: "conversation",
                name: row.id.clone(),
                label: row.label().to_owned(),
                before,
                now,
                filter: None,
                conversation: Some(row.clone()),
            });
        let kinds = [
            of_groups("model", &self.by_model, &previous.by_model),
            of_groups("cron_job", &self.by_cron_job, &previous.by_cron_job),
            conversations.collect(),
        ];
        // Less than a hundredth of a period explains nothing.
        let least = amount(&self.total).max(amount(&previous.total)) / 100.0;
        let greatest = |mut changes: Vec<Change>| {
            changes.sort_by(|one, other| size(other).total_cmp(&size(one)).then(one.name.cmp(&other.name)));
            changes.dedup_by(|one, other| one.name == other.name);
            changes.into_iter().filter(|it| size(it) > least).take(SHOWN_OF_EACH_KIND)
        };
        kinds.into_iter().flat_map(greatest).collect()
    }
}
