//! Which conversations a bulk action takes, and the subagents that go with each.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::Sessions;
use crate::Result;
use crate::model::{Archived, Chain, Filter, Kinship, Markers, content};
use crate::store::{Cells, Feature, ReadTransaction};

/// Whether the conversation meets the filter, listed or not. Hidden ones, such as `Bot Chat`, never do.
pub(crate) fn meets(sessions: &Sessions, filter: &Filter, chain: &Chain) -> Result<bool> {
    Ok(!chain.is_hidden() && sessions.admits_even_unlisted(filter, chain)?)
}

/// How many conversations meet a filter's conditions, and are passed over for their state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LeftOut {
    /// They were never ended.
    pub open: u64,
    pub archived: u64,
}

/// The conversations that a bulk action with this filter takes, oldest first.
///
/// A subagent stays with its parent, unless it has none or is asked for by its source. One without
/// Hermes' mark does not follow its parent either, so it is taken if both meet the filter.
pub(crate) fn select(db: &ReadTransaction, filter: &Filter) -> Result<(Vec<Chain>, LeftOut)> {
    let archived = if filter.archived == Archived::Exclude { Archived::Include } else { filter.archived };
    let (wider, mut left_out) =
        (Filter { ended_only: false, archived, ..filter.clone() }, LeftOut::default());
    let (sessions, mut chains, mut unmarked) = (Sessions::new(db), Vec::new(), Vec::new());
    sessions.scan(|root, chain| {
        let Some(chain) = chain else { return Ok(()) };
        let stands_alone = chain.kinship != Kinship::Subagent
            || root.parent_id.is_none()
            || filter.asks_for(&|it| it.source.as_deref() == Some("subagent"));
        if !stands_alone && root.markers.delegate || !meets(&sessions, &wider, chain)? {
            return Ok(());
        }
        let is_open = filter.ended_only && !chain.tip().ended;
        let is_archived = filter.archived == Archived::Exclude && chain.is_archived();
        if !is_open && !is_archived {
            if stands_alone { &mut chains } else { &mut unmarked }.push(chain.clone());
        } else if stands_alone {
            left_out.open += u64::from(is_open);
            left_out.archived += u64::from(is_archived);
        }
        Ok(())
    })?;
    let (mut taken, mut counted) = (HashSet::new(), 0);
    while counted < chains.len() {
        taken.extend(chains[counted..].iter().flat_map(Chain::ids));
        counted = chains.len();
        chains.extend(
            unmarked.extract_if(.., |it| it.root().parent_id.as_ref().is_some_and(|id| taken.contains(id))),
        );
    }
    let start = |chain: &Chain| chain.root().started_at.unwrap_or(0.0);
    chains.sort_by(|one, other| start(one).total_cmp(&start(other)));
    Ok((chains, left_out))
}

/// The sessions that Hermes has marked as subagents, under each session that they hang from.
///
/// Releases before 0.17 mark none. Their subagents cannot be told from a branch whose parent was
/// reopened, so they are left, as Hermes leaves them.
pub(crate) struct Delegates(HashMap<String, Vec<String>>);

impl Delegates {
    pub(crate) fn find(db: &ReadTransaction) -> Result<Self> {
        let mut under = HashMap::<_, Vec<_>>::new();
        let sql = "SELECT id, parent_session_id, model_config FROM sessions WHERE instr(model_config, ?)";
        let mut rows = Vec::new();
        for (_, db) in db.parts().filter(|(_, db)| db.schema.has(Feature::SessionSettings)) {
            rows.extend(db.all(sql, [Markers::DELEGATE_KEY], |row| (row.text(0), row.name(1), row.text(2)))?);
        }
        for (id, parent, config) in rows {
            let config = config.as_deref().and_then(content::parse_json).unwrap_or_default();
            let (Some(id), marker) = (id, &config[Markers::DELEGATE_KEY]) else { continue };
            if !marker.is_null() {
                for above in parent.into_iter().chain(marker.as_str().map(Into::into)) {
                    under.entry(above).or_default().push(id.clone());
                }
            }
        }
        Ok(Self(under))
    }

    /// The subagents of these sessions, and theirs in turn.
    pub(crate) fn of(&self, sessions: &Sessions, ids: &[String]) -> Result<Vec<Chain>> {
        let mut seen: HashSet<_> = ids.iter().cloned().collect();
        let (mut found, mut waiting) = (Vec::new(), ids.to_vec());
        while let Some(above) = waiting.pop() {
            for id in self.0.get(&above).into_iter().flatten() {
                if !seen.contains(id)
                    && let Some(chain) = sessions.chain_by_id(id)?
                {
                    waiting.extend(chain.ids().into_iter().filter(|id| seen.insert(id.clone())));
                    found.push(chain);
                }
            }
        }
        Ok(found)
    }
}
