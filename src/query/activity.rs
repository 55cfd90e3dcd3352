//! What the agent is doing now, and what has failed and finished lately.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::jobs::{self, Trouble};
use super::tool_uses::{self, Sought, Use};
use super::{Sessions, last_active, selection};
use crate::Result;
use crate::model::{Conversation, Filter, Kinship, Outcome, RECENT_SECONDS};
use crate::store::ReadTransaction;

/// Each list has the latest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    pub since: f64,
    /// Whenever they began. Those at work come first.
    pub running: Vec<Conversation>,
    pub failed: Vec<Conversation>,
    pub finished: Vec<Finished>,
    /// A filter is about conversations, and leaves these out.
    pub jobs: Vec<Trouble>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finished {
    #[serde(flatten)]
    pub conversation: Conversation,
    /// Those that it changed in the period.
    pub files: Vec<String>,
}

pub(crate) fn activity(db: &ReadTransaction, since: f64, filter: &Filter) -> Result<Activity> {
    let (sessions, mut seen) = (Sessions::new(db), HashSet::new());
    let mut activity = Activity { since, ..Activity::default() };
    // A turn of petasos or a cron run can be silent for long, and is no less running.
    let earliest = since.min(db.now - 6.0 * RECENT_SECONDS);
    for candidate in last_active::of_every_session(db)? {
        if candidate.at < Some(earliest) && !sessions.signs().has(&candidate.id)
            || seen.contains(&candidate.id)
        {
            continue;
        }
        let Some(chain) = sessions.by_rowid(candidate.rowid)?.map(|it| sessions.chain_of(it)).transpose()?
        else {
            continue;
        };
        seen.extend(chain.ids());
        if !selection::meets(&sessions, filter, &chain)? {
            continue;
        }
        let row = sessions.conversation(&chain)?;
        let is_recent = row.last_active >= Some(since);
        activity.failed.extend((is_recent && row.outcome == Some(Outcome::Failed)).then(|| row.clone()));
        if row.running {
            activity.running.push(row);
        } else if is_recent
            && row.kind != Kinship::Subagent
            && row.outcome != Some(Outcome::Failed)
            && (row.outcome.is_some() || row.answer.is_some())
        {
            let mut files = Vec::new();
            for edit in tool_uses::of(&sessions, &chain, Some(&Sought::Edits(None)), Some(since))? {
                let Use::File { path, .. } = edit.what else { continue };
                files.extend((!files.contains(&path)).then_some(path));
            }
            activity.finished.push(Finished { conversation: row, files });
        }
    }
    if !filter.has_conditions() {
        activity.jobs = jobs::troubles(&sessions, since)?;
    }
    Ok(Activity::merge(vec![activity]))
}

impl Activity {
    pub(crate) fn merge(parts: Vec<Self>) -> Self {
        let mut all = Self::default();
        for part in parts {
            all.since = part.since;
            all.running.extend(part.running);
            all.failed.extend(part.failed);
            all.finished.extend(part.finished);
            all.jobs.extend(part.jobs);
        }
        let latest_first = |one: &Conversation, other: &Conversation| {
            other.last_active.unwrap_or(0.0).total_cmp(&one.last_active.unwrap_or(0.0))
        };
        all.running.sort_by(latest_first);
        all.running.sort_by_key(|row| !row.live.as_ref().is_some_and(|live| live.working));
        all.failed.sort_by(latest_first);
        all.finished.sort_by(|one, other| latest_first(&one.conversation, &other.conversation));
        all.jobs.sort_by(|one, other| other.at.total_cmp(&one.at));
        all
    }
}
