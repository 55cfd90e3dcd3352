//! The size of a store, in rows and bytes.

use std::collections::BTreeMap;

use serde::Serialize;

use super::sessions::Sessions;
use crate::Result;
use crate::model::{Archived, Filter};
use crate::store::cell::Cells;
use crate::store::{Visit, location};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// Rows of `sessions` that are not archived, as Hermes counts them: segments and subagents too.
    pub sessions: u64,
    /// All rows of `messages`, as Hermes counts them.
    pub messages: u64,
    /// `sessions`, by source.
    pub by_source: BTreeMap<String, u64>,
    /// The rows of a list with no filter.
    pub conversations: u64,
    /// Archived conversations.
    pub archived: u64,
    /// The size of `state.db`, without its WAL.
    pub bytes: u64,
}

pub fn stats(visit: &Visit) -> Result<Stats> {
    let mut stats = Stats {
        messages: visit.first("SELECT count(*) FROM messages", [], |row| row.count(0))?.unwrap_or(0),
        bytes: location::bytes(&visit.home.store_path()),
        ..Stats::default()
    };
    let (listed, archived) = (Filter::default(), Filter { archived: Archived::Only, ..Filter::default() });
    Sessions::new(visit).skim(|session, chain| {
        if !session.archived {
            stats.sessions += 1;
            *stats.by_source.entry(session.source.clone()).or_default() += 1;
        }
        stats.conversations += u64::from(chain.is_some_and(|chain| listed.admits(chain, false)));
        stats.archived += u64::from(chain.is_some_and(|chain| archived.admits(chain, false)));
    })?;
    Ok(stats)
}

/// Adds up the profiles.
impl std::iter::Sum for Stats {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |mut total, part| {
            total.sessions += part.sessions;
            total.messages += part.messages;
            total.conversations += part.conversations;
            total.archived += part.archived;
            total.bytes += part.bytes;
            part.by_source
                .into_iter()
                .for_each(|(source, count)| *total.by_source.entry(source).or_default() += count);
            total
        })
    }
}
