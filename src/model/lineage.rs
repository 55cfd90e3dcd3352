//! What `parent_session_id` means. Hermes uses it for four different relations.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::Session;

const RESET_REASONS: [&str; 6] =
    ["session_reset", "session_switch", "idle", "daily", "suspended", "resume_pending_expired"];

/// How a session came to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kinship {
    Root,
    /// The next segment of a conversation that was compressed.
    Continuation,
    Branch,
    Subagent,
    /// A fresh start in the same chat.
    Reset,
}

/// What the two rows alone say about `child`. `None` leaves a continuation or an unmarked subagent.
pub(crate) fn evident_kinship(child: &Session, parent: Option<&Session>) -> Option<Kinship> {
    if child.markers.inherited && parent.is_some_and(Session::was_compressed) && child.source != "tool" {
        return None;
    }
    if child.markers.delegate {
        return Some(Kinship::Subagent);
    }
    let Some(parent) = parent else {
        // A link to a row that is gone must not hide the child.
        return Some(Kinship::Root);
    };
    let same_chat = child.session_key.is_some() && child.session_key == parent.session_key;
    if child.markers.branch || parent.ended_by("branched") && began_after(child, parent) {
        Some(Kinship::Branch)
    } else if child.markers.reset || same_chat && RESET_REASONS.iter().any(|reason| parent.ended_by(reason)) {
        Some(Kinship::Reset)
    } else if !parent.was_compressed() || matches!(child.source.as_str(), "tool" | "subagent") {
        Some(Kinship::Subagent)
    } else {
        None
    }
}

/// A bad time cell counts as "after", so that it cannot hide the child.
fn began_after(child: &Session, parent: &Session) -> bool {
    child.started_at.zip(parent.ended_at).is_none_or(|(start, end)| start >= end)
}

/// How the Hermes that wrote a store picks the continuation among a compressed session's children.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Succession {
    /// Up to 0.17, where subagents can lack a marker: the last to start after the parent's end.
    ByStart,
    /// From 0.18: one that was compressed in turn, then an open one, then the last active.
    ByState,
}

impl Succession {
    pub(crate) fn admits(self, child: &Session, parent: &Session) -> bool {
        evident_kinship(child, Some(parent)).is_none()
            && (matches!(self, Self::ByState) || began_after(child, parent))
    }

    /// Orders two candidates, each with its last activity. The greater is the continuation.
    pub(crate) fn compare(self, one: &(Session, Option<f64>), other: &(Session, Option<f64>)) -> Ordering {
        let rank = |(session, last_active): &(Session, Option<f64>)| match self {
            Self::ByStart => (false, false, None, session.started_at),
            Self::ByState => (session.was_compressed(), !session.ended, *last_active, session.started_at),
        };
        rank(one).partial_cmp(&rank(other)).unwrap_or(Ordering::Equal).then_with(|| one.0.id.cmp(&other.0.id))
    }
}

/// The segments of one conversation, oldest first. There is always at least one.
#[derive(Clone, Debug)]
pub(crate) struct Chain {
    segments: Vec<Session>,
    /// How the first segment came to be.
    pub(crate) kinship: Kinship,
}

impl Chain {
    pub(crate) fn new(root: Session, kinship: Kinship) -> Self {
        Self { segments: vec![root], kinship }
    }

    pub(crate) fn push(&mut self, continuation: Session) {
        self.segments.push(continuation);
    }

    pub(crate) fn segments(&self) -> &[Session] {
        &self.segments
    }

    pub(crate) fn root(&self) -> &Session {
        &self.segments[0]
    }

    /// The live end.
    pub(crate) fn tip(&self) -> &Session {
        &self.segments[self.segments.len() - 1]
    }

    pub(crate) fn ids(&self) -> Vec<String> {
        self.segments.iter().map(|segment| segment.id.clone()).collect()
    }

    pub(crate) fn contains(&self, id: &str) -> bool {
        self.segments.iter().any(|segment| segment.id == id)
    }

    /// The newest segment's value, or the one before where a continuation did not inherit it.
    pub(crate) fn newest(&self, column: impl Fn(&Session) -> &Option<String>) -> Option<&str> {
        self.segments.iter().rev().find_map(|segment| column(segment).as_deref())
    }

    /// The git top level, or else the working directory.
    pub(crate) fn workspace(&self) -> Option<&str> {
        self.newest(|segment| &segment.git_repo_root).or(self.newest(|segment| &segment.cwd))
    }

    pub(crate) fn last_start(&self) -> Option<f64> {
        self.segments.iter().map(|segment| segment.started_at).fold(None, super::time::latest)
    }

    pub(crate) fn total(&self, counter: impl Fn(&Session) -> u64) -> u64 {
        self.segments.iter().map(counter).fold(0, u64::saturating_add)
    }

    pub(crate) fn cost_usd(&self) -> Option<f64> {
        self.segments.iter().filter_map(|segment| segment.cost_usd).reduce(|sum, cost| sum + cost)
    }

    /// Hermes looks at the root alone. Asking the tip too keeps a conversation in sight that went on
    /// after it was put away.
    pub(crate) fn is_archived(&self) -> bool {
        self.root().archived && self.tip().archived
    }

    /// Those of any segment, so that a tag outlasts later compression.
    pub(crate) fn tags(&self) -> std::collections::BTreeSet<&String> {
        self.segments.iter().flat_map(|segment| &segment.tags).collect()
    }

    pub(crate) fn is_kept(&self) -> bool {
        self.segments.iter().any(|segment| segment.kept != super::Kept::No)
    }

    pub(crate) fn is_hidden(&self) -> bool {
        self.root().hidden && self.tip().hidden
    }
}
