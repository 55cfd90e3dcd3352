//! The orders of a list, and those of them that no index gives.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::Sessions;
use super::list::{self, ListRequest, Listed};
use crate::Result;
use crate::model::{Chain, Conversation, id, project_of};

/// What lists are sorted by, the newest or the greatest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Order {
    /// The last activity in any segment.
    #[default]
    Active,
    Started,
    Cost,
    /// The number of messages.
    Length,
}

/// What rows stand together. Groups come in the order of their first rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Grouping {
    Project,
    Source,
}

impl Order {
    /// What a row is sorted by.
    #[doc(hidden)]
    pub fn value(self, row: &Conversation) -> Option<f64> {
        match self {
            Self::Active => row.last_active,
            Self::Started => row.started_at,
            Self::Cost => row.cost_usd,
            Self::Length => Some(row.total_messages as f64),
        }
    }

    #[doc(hidden)]
    pub fn is_by_time(self) -> bool {
        matches!(self, Self::Active | Self::Started)
    }

    #[doc(hidden)]
    pub fn arrange<T>(self, rows: &mut [T], grouping: Option<Grouping>, row: impl Fn(&T) -> &Conversation) {
        arrange(rows, |it| self.value(row(it)), |it| grouping?.name(row(it)));
    }
}

impl Grouping {
    #[doc(hidden)]
    pub fn name(self, row: &Conversation) -> Option<&str> {
        if self == Self::Project { row.project() } else { Some(&row.source) }
    }

    fn name_of_chain(self, chain: &Chain) -> Option<&str> {
        if self == Self::Project { project_of(chain.workspace()?) } else { Some(&chain.root().source) }
    }
}

fn arrange<T>(rows: &mut [T], value: impl Fn(&T) -> Option<f64>, group: impl Fn(&T) -> Option<&str>) {
    rows.sort_by(|one, other| value(other).unwrap_or(f64::MIN).total_cmp(&value(one).unwrap_or(f64::MIN)));
    let mut places = HashMap::new();
    for name in rows.iter().filter_map(&group) {
        let next = places.len();
        places.entry(name.to_owned()).or_insert(next);
    }
    rows.sort_by_cached_key(|row| group(row).map_or(usize::MAX, |name| places[name]));
}

/// Up to `limit` rows after the first `skipped`, and whether more follow. This reads every row of `sessions`.
pub(super) fn by_every_row(
    sessions: &Sessions,
    request: &ListRequest,
    skipped: usize,
    limit: usize,
) -> Result<(Vec<Listed>, bool)> {
    let (words, mut chains, mut runs) =
        (list::lowercase_words(&request.words), Vec::new(), HashMap::<_, u64>::new());
    sessions.scan(|_, chain| {
        let Some(chain) = chain else { return Ok(()) };
        if list::admits(sessions, &request.filter, &words, chain)? {
            let value = match request.order {
                Order::Active => sessions.last_active(chain)?,
                Order::Started => chain.root().started_at,
                Order::Cost => chain.cost_usd(),
                Order::Length => Some(chain.total(|segment| segment.message_count) as f64),
            };
            id::cron_job(&chain.root().id).inspect(|job| *runs.entry(job.to_string()).or_default() += 1);
            chains.push((value, chain.clone()));
        }
        Ok(())
    })?;
    arrange(&mut chains, |(value, _)| *value, |(_, chain)| request.grouping?.name_of_chain(chain));
    runs.retain(|_, count| *count > 1 && request.fold_cron && request.order.is_by_time());
    let folded_job =
        |chain: &Chain| id::cron_job(&chain.root().id).and_then(|job| Some(runs.get_key_value(job)?.0));
    let mut shown = HashSet::new();
    chains.retain(|(_, chain)| folded_job(chain).is_none_or(|job| shown.insert(job)));
    let row = |(_, chain): &(_, Chain)| {
        Ok(Listed { conversation: sessions.conversation(chain)?, folded: folded_job(chain).is_some() })
    };
    Ok((
        chains.iter().skip(skipped).take(limit).map(row).collect::<Result<_>>()?,
        chains.len() > skipped.saturating_add(limit),
    ))
}
