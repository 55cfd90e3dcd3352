//! The conversations that cost most.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Usage;
use super::booking::Entry;
use crate::Result;
use crate::model::Conversation;
use crate::query::Sessions;
use crate::store::ReadTransaction;

const SHOWN: usize = 10;

/// One of the conversations that cost the most.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Costly {
    #[serde(flatten)]
    pub conversation: Conversation,
    /// What counts in the period.
    pub usage: Usage,
    /// What counts in the period that this one is compared with.
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    pub(super) other_period: Usage,
}

fn cost(usage: &Usage) -> f64 {
    usage.cost_usd.unwrap_or(0.0)
}

pub(super) fn keep_top(rows: &mut Vec<Costly>) {
    rows.sort_by(|one, other| cost(&other.usage).total_cmp(&cost(&one.usage)));
    rows.truncate(SHOWN);
}

/// Following every chain would cost more than all the sums. So sessions are first grouped with a
/// compressed parent, which can only overstate a conversation, and the costliest groups are followed.
pub(super) fn find(db: &ReadTransaction, entries: &[Entry], other_period: &[Entry]) -> Result<Vec<Costly>> {
    let by_id: HashMap<_, _> = entries.iter().map(|entry| (entry.session.id.as_str(), entry)).collect();
    let mut groups = HashMap::<&str, (f64, Vec<&str>)>::default();
    for entry in entries.iter().filter(|entry| cost(&entry.usage) > 0.0) {
        let ancestors = std::iter::successors(Some(entry), |child| {
            by_id.get(child.session.parent_id.as_deref()?).copied().filter(|parent| parent.session.compressed)
        });
        // In a cycle the walk passes the same sessions wherever it began, so their least id names it.
        let line: Vec<_> = ancestors.map(|it| it.session.id.as_str()).take(entries.len() + 1).collect();
        let top = if line.len() > entries.len() { line.iter().min() } else { line.last() };
        let (sum, members) = groups.entry(top.copied().unwrap_or_default()).or_default();
        *sum += cost(&entry.usage);
        members.push(&entry.session.id);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by(|(id, (sum, _)), (other_id, (other, _))| other.total_cmp(sum).then(other_id.cmp(id)));

    let (sessions, mut top) = (Sessions::new(db), Vec::<Costly>::new());
    for (_, (at_most, members)) in groups {
        if top.get(SHOWN - 1).is_some_and(|last| cost(&last.usage) >= at_most) {
            break;
        }
        let members = members.into_iter().filter_map(|id| sessions.by_id(id).transpose());
        for chain in sessions.distinct_chains(members.collect::<Result<Vec<_>>>()?)? {
            let segments = chain.segments().iter().filter_map(|segment| by_id.get(segment.id.as_str()));
            if top.iter().all(|known| known.conversation.root_id != chain.root().id) {
                let usage = Usage::sum(segments.map(|entry| &entry.usage));
                let other_period = Usage::sum(
                    other_period.iter().filter(|it| chain.contains(&it.session.id)).map(|it| &it.usage),
                );
                top.push(Costly { conversation: sessions.conversation(&chain)?, usage, other_period });
            }
        }
        keep_top(&mut top);
    }
    Ok(top)
}
