//! When Hermes deletes a conversation by itself: `sessions.auto_prune`, which is on by default from 0.21.

use serde::{Deserialize, Serialize};

use super::{DAY, Session};
use crate::Error;

/// Hermes ends a session from these sources that was left open for a whole period, and deletes it a period later.
const ENDED_WHEN_STALE: [&str; 8] =
    ["cli", "cron", "kanban", "acp", "api_server", "subagent", "tool", "recovered"];
const ENDED_AS_STALE: &str = "startup_orphan_reap";

/// Whether Hermes deletes old conversations when a chat or its gateway starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Pruning {
    On,
    /// The user has switched it off, which an upgrade respects.
    Off,
    /// This Hermes does not, but 0.21 and later will, since the setting is left to its default.
    AfterUpgrade,
}

/// The rule of one home's Hermes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Retention {
    pub(crate) pruning: Pruning,
    pub(crate) days: u32,
    /// `config.yaml` has one of the settings, so the user knows of it.
    pub(crate) is_chosen: bool,
    pub(crate) rule: Rule,
    /// Up to 0.21, each segment is judged alone, so a conversation in use can lose its beginning.
    pub(crate) by_segment: bool,
    /// Why `config.yaml` counts for nothing, if it does.
    pub(crate) settings_error: Option<Error>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rule {
    /// Up to 0.19: ended sessions by their start, pinned or not.
    ByStart,
    /// 0.20: ended sessions by their last activity, unless pinned.
    ByActivity,
    /// From 0.21: also those that were left open.
    AlsoOpen,
}

impl Retention {
    /// When the conversation whose live end is `tip` is due. A time in the past means Hermes' next start.
    pub(crate) fn expiry(&self, tip: &Session, last_active: f64, is_pinned: bool, now: f64) -> Option<f64> {
        let period = f64::from(self.days) * DAY;
        match self.rule {
            Rule::ByStart => tip.started_at.filter(|_| tip.ended).map(|start| start + period),
            _ if is_pinned => None,
            _ if tip.ended_by(ENDED_AS_STALE) => Some(last_active.max(tip.ended_at?) + period),
            _ if tip.ended => Some(last_active + period),
            Rule::AlsoOpen if ENDED_WHEN_STALE.contains(&tip.source.as_str()) => {
                // Counted from the start of today, so that the answer does not move with every second.
                let stale_at = last_active.max(tip.started_at?) + period;
                Some(stale_at.max((now / DAY).floor() * DAY) + period)
            }
            _ => None,
        }
    }
}
