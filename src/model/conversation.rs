//! A conversation as lists show it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Chain, Kinship, Live, Opening, Outcome};
use crate::Home;

/// A conversation that is open and was active this recently counts as running.
pub(crate) const RECENT_SECONDS: f64 = 600.0;

/// Tells one source of conversations from every other, which its name need not.
#[doc(hidden)]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourceId(#[serde(deserialize_with = "crate::wire::origin")] String);

impl SourceId {
    pub(crate) fn of(home: &Home) -> Self {
        Self(format!("hermes:{}", home.store_path().display()))
    }

    /// What this machine calls a source that has this id on `host`. No name of a host has a space.
    pub(crate) fn on_host(&self, host: &str) -> Self {
        Self(format!("host:{host} {}", self.0))
    }

    /// The reverse, if it is a source of that host.
    pub(crate) fn within_host(&self, host: &str) -> Option<Self> {
        self.0.strip_prefix(&format!("host:{host} ")).map(|own| Self(own.into()))
    }
}

impl AsRef<str> for SourceId {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl From<String> for SourceId {
    fn from(id: String) -> Self {
        Self(id)
    }
}

/// What a conversation is known by: its source, and the id of its first segment.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key(SourceId, String);

/// One conversation, shown by its newest segment. This is the `row` of the JSON output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Conversation {
    /// The live end: the id to resume.
    pub id: String,
    /// The first segment. Unlike `id`, it stays the same when the conversation is compressed.
    pub root_id: String,
    pub profile: String,
    pub title: Option<String>,
    /// The first 60 characters of the first prompt, as Hermes lists them.
    pub preview: String,
    pub source: String,
    pub model: Option<String>,
    pub started_at: Option<f64>,
    pub last_active: Option<f64>,
    pub ended_at: Option<f64>,
    pub end_reason: Option<String>,
    /// Hermes' counter for the newest segment.
    pub message_count: u64,
    pub pinned: bool,
    pub archived: bool,
    pub cwd: Option<String>,
    pub kind: Kinship,
    /// The session that a branch, reset or subagent came from.
    pub parent_id: Option<String>,
    /// The ids of all segments, oldest first.
    pub segments: Vec<String>,
    /// Summed over the segments.
    pub cost_usd: Option<f64>,
    /// The git top level, or else `cwd`.
    pub workspace: Option<String>,
    /// When Hermes will delete it, unless it is used or pinned before. A time in the past means its next start.
    pub expires_at: Option<f64>,
    /// The store holds only a part of it, because a delete, an undo or an import has not finished.
    pub incomplete: bool,
    /// petasos has a copy of it, from the last time that it was kept.
    pub kept: bool,
    /// Hermes' store no longer has it, so it is read from that copy.
    pub only_kept: bool,
    /// In alphabetical order.
    pub tags: Vec<String>,
    pub note: Option<String>,
    /// A process is at work in it, or has it open.
    pub running: bool,
    /// What it is doing, if it is running.
    pub live: Option<Live>,
    /// How its last turn ended, or the cron run that it is. `None` while it works, and where that is not certain.
    pub outcome: Option<Outcome>,
    pub error: Option<String>,
    /// The first line of the reply with which it ends.
    pub answer: Option<String>,
    /// Input plus output, summed over the segments.
    pub tokens: u64,
    /// `message_count`, summed over the segments.
    pub total_messages: u64,
    pub git_branch: Option<String>,
    pub cron_job: Option<String>,
    /// The name that its cron job has now.
    pub cron_job_name: Option<String>,
    /// The machine that has it, if that is another.
    #[serde(deserialize_with = "crate::wire::host")]
    pub host: Option<String>,
    /// The message with which it ends.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    pub last_message: Option<i64>,
    #[doc(hidden)]
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    pub origin: SourceId,
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    label: String,
    /// `last_active`, unless it holds only the older messages that it was branched with.
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    last_used: Option<f64>,
}

impl Conversation {
    pub(crate) fn new(
        chain: &Chain,
        home: &Home,
        last_used: Option<f64>,
        pinned: bool,
        opening: Opening,
    ) -> Self {
        let (root, tip) = (chain.root(), chain.tip());
        Self {
            id: tip.id.clone(),
            root_id: root.id.clone(),
            profile: home.profile().to_owned(),
            title: tip.title.clone(),
            preview: opening.preview,
            source: root.source.clone(),
            model: chain.newest(|segment| &segment.model).map(Into::into),
            started_at: root.started_at,
            last_active: super::time::latest(last_used, chain.last_start()),
            last_used: last_used.filter(|at| Some(*at) >= root.started_at),
            ended_at: tip.ended_at,
            end_reason: tip.end_reason.clone(),
            message_count: tip.message_count,
            pinned,
            archived: chain.is_archived(),
            cwd: chain.newest(|segment| &segment.cwd).map(Into::into),
            kind: chain.kinship,
            parent_id: root.parent_id.clone(),
            segments: chain.ids(),
            cost_usd: chain.cost_usd(),
            workspace: chain.workspace().map(Into::into),
            expires_at: None,
            incomplete: false,
            kept: chain.is_kept(),
            only_kept: tip.is_only_kept(),
            tags: chain.tags().into_iter().cloned().collect(),
            note: chain.newest(|segment| &segment.note).map(Into::into),
            running: false,
            live: None,
            outcome: None,
            error: None,
            answer: None,
            last_message: None,
            tokens: chain.total(|segment| segment.tokens),
            total_messages: chain.total(|segment| segment.message_count),
            git_branch: chain.newest(|segment| &segment.git_branch).map(Into::into),
            cron_job: super::id::cron_job(&root.id).map(Into::into),
            cron_job_name: None,
            host: None,
            origin: SourceId::of(home),
            label: tip
                .title
                .as_deref()
                .map_or(opening.text, |title| super::secrets::mask(title).into_owned()),
        }
    }

    /// What to call it: the title, or else how it began. Empty if it has neither. Keys are masked.
    pub fn label(&self) -> &str {
        &self.label
    }

    #[doc(hidden)]
    pub fn key(&self) -> Key {
        Key(self.origin.clone(), self.root_id.clone())
    }

    /// Whether it was held in a terminal, and not on a chat platform or by a cron job.
    #[doc(hidden)]
    pub fn is_from_terminal(&self) -> bool {
        super::session::is_terminal(&self.source)
    }

    /// Its host and its profile, as `move --to` takes them.
    #[doc(hidden)]
    pub fn place(&self) -> String {
        place(self.host.as_deref(), &self.profile)
    }

    /// The last part of its workspace's path.
    #[doc(hidden)]
    pub fn project(&self) -> Option<&str> {
        self.workspace.as_deref().and_then(project_of)
    }

    /// The cron job that this is a run of.
    pub fn cron_job(&self) -> Option<&str> {
        super::id::cron_job(&self.root_id)
    }

    /// Whether it is open and was active in the last ten minutes.
    pub fn is_recently_active(&self, now: f64) -> bool {
        let open = self.ended_at.is_none() && self.end_reason.is_none();
        open && self.last_used.is_some_and(|at| now - at < RECENT_SECONDS)
    }
}

/// `work` on this machine; `box`, or `box:work`, on another.
#[doc(hidden)]
pub fn place(host: Option<&str>, profile: &str) -> String {
    match (host, profile) {
        (None, _) => profile.into(),
        (Some(host), "default") => host.into(),
        (Some(host), _) => format!("{host}:{profile}"),
    }
}

pub(crate) fn project_of(workspace: &str) -> Option<&str> {
    workspace.rsplit(['/', '\\']).find(|name| !name.is_empty())
}

/// Why a conversation counts as running.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Running {
    /// Hermes holds the turn lease.
    #[non_exhaustive]
    Turn { holder: String },
    /// Hermes holds the compression lock.
    #[non_exhaustive]
    Compression { holder: String },
    /// The gateway has work for it that is not finished.
    QueuedWork,
    /// Another petasos is running a turn in it.
    OurTurn,
    /// A chat has it open, and owns it even while it waits for its user.
    #[non_exhaustive]
    OpenChat { pid: u32, surface: String },
    /// It is open and was active in the last ten minutes. Hermes up to 0.20 leaves no better sign.
    RecentlyActive,
}

impl fmt::Display for Running {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Turn { holder } => write!(out, "Hermes is running a turn in it ({holder})"),
            Self::Compression { holder } => write!(out, "Hermes is compressing it ({holder})"),
            Self::QueuedWork => out.write_str("the gateway has unfinished work for it"),
            Self::OurTurn => out.write_str("another petasos is running a turn in it"),
            Self::OpenChat { pid, surface } => {
                write!(out, "it is open in a Hermes chat ({surface}, pid {pid})")
            }
            Self::RecentlyActive => out.write_str("it is open and was active in the last ten minutes"),
        }
    }
}
