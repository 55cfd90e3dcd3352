//! Which conversations a bulk action takes, and the subagents that go with each.

use std::collections::{HashMap, HashSet};

use crate::Result;
use crate::model::lineage::Chain;
use crate::model::session::Markers;
use crate::model::{Filter, Kinship, content};
use crate::query::sessions::Sessions;
use crate::store::Visit;
use crate::store::cell::Cells;

/// Whether a bulk action with this filter takes the conversation.
///
/// It reaches what a list leaves out and nothing else would ever take: the source `tool`, and subagents
/// that have lost their parent or are asked for by their source. Hidden ones, such as `Bot Chat`, stay.
pub(crate) fn takes(sessions: &Sessions, filter: &Filter, chain: &Chain) -> Result<bool> {
    let root = chain.root();
    let goes_with_parent = chain.kinship == Kinship::Subagent && root.parent_id.is_some();
    Ok((!goes_with_parent || filter.source.as_deref() == Some("subagent"))
        && !chain.is_hidden()
        && filter.admits_even_unlisted(chain, sessions.is_pinned(chain))
        && (!filter.tests_activity() || filter.admits_activity(sessions.last_active(chain)?)))
}

/// The conversations that [`takes`] takes, oldest first.
pub(crate) fn select(visit: &Visit, filter: &Filter) -> Result<Vec<Chain>> {
    let (sessions, mut chains) = (Sessions::new(visit), Vec::new());
    sessions.scan(|_, chain| {
        if let Some(chain) = chain
            && takes(&sessions, filter, chain)?
        {
            chains.push(chain.clone());
        }
        Ok(())
    })?;
    let start = |chain: &Chain| chain.root().started_at.unwrap_or(0.0);
    chains.sort_by(|one, other| start(one).total_cmp(&start(other)));
    Ok(chains)
}

/// The sessions that Hermes has marked as subagents, under each session that they hang from.
///
/// Releases before 0.17 mark none. Their subagents cannot be told from a branch whose parent was
/// reopened, so they are left, as Hermes leaves them.
pub(crate) struct Delegates(HashMap<String, Vec<String>>);

impl Delegates {
    pub(crate) fn find(visit: &Visit) -> Result<Self> {
        let mut under = HashMap::<_, Vec<_>>::new();
        if !visit.schema.sessions.has("model_config") {
            return Ok(Self(under));
        }
        let sql = "SELECT id, parent_session_id, model_config FROM sessions WHERE instr(model_config, ?)";
        let rows = visit.all(sql, [Markers::DELEGATE_KEY], |row| (row.text(0), row.name(1), row.text(2)))?;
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
