//! One row of `sessions`.

/// The columns of a session that petasos reasons about. Whatever the store lacks is `None`, 0 or `false`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Session {
    pub(crate) id: String,
    pub(crate) parent_id: Option<String>,
    pub(crate) markers: Markers,
    pub(crate) source: String,
    /// Where a chat of the gateway runtime, whose source is `local`, was begun.
    pub(crate) created_source: Option<String>,
    pub(crate) title: Option<String>,
    pub(crate) model: Option<String>,
    pub(crate) provider: Option<String>,
    pub(crate) user_id: Option<String>,
    pub(crate) chat_id: Option<String>,
    pub(crate) chat_type: Option<String>,
    pub(crate) session_key: Option<String>,
    pub(crate) started_at: Option<f64>,
    /// Whether `ended_at` holds anything, even something that is not a time.
    pub(crate) ended: bool,
    pub(crate) ended_at: Option<f64>,
    pub(crate) end_reason: Option<String>,
    /// Upstream's `last_activity_at`, which can lag behind the messages.
    pub(crate) heartbeat: Option<f64>,
    pub(crate) message_count: u64,
    pub(crate) tool_call_count: u64,
    /// Input plus output.
    pub(crate) tokens: u64,
    /// The actual cost, or else the estimate.
    pub(crate) cost_usd: Option<f64>,
    pub(crate) cwd: Option<String>,
    pub(crate) git_branch: Option<String>,
    pub(crate) git_repo_root: Option<String>,
    pub(crate) archived: bool,
    pub(crate) pinned: bool,
    pub(crate) hidden: bool,
    pub(crate) kept: Kept,
    pub(crate) tags: std::collections::BTreeSet<String>,
    pub(crate) note: Option<String>,
}

/// Whether the kept store has a copy of a session. A read that leaves that store out never finds one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kept {
    #[default]
    No,
    Too,
    Only,
}

impl Session {
    pub(crate) fn ended_by(&self, reason: &str) -> bool {
        self.end_reason.as_deref() == Some(reason)
    }

    /// Upstream keeps one hidden session under this title for its own use.
    pub(crate) fn is_bot_chat(&self) -> bool {
        self.hidden && self.title.as_deref() == Some("Bot Chat")
    }

    pub(crate) fn is_from_terminal(&self) -> bool {
        is_terminal(&self.source)
    }

    pub(crate) fn is_only_kept(&self) -> bool {
        self.kept == Kept::Only
    }

    /// Sorts the oldest first, and the same way every time.
    pub(crate) fn start_order(&self) -> (Option<u64>, String) {
        (self.started_at.map(f64::to_bits), self.id.clone())
    }

    pub(crate) fn was_compressed(&self) -> bool {
        self.ended_by("compression")
    }
}

/// The keys in `model_config` that say how a child came from its parent.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Markers {
    pub(crate) branch: bool,
    pub(crate) delegate: bool,
    pub(crate) reset: bool,
    /// None of them names the row's own parent. A continuation takes its markers over from the segment before it.
    pub(crate) inherited: bool,
}

impl Markers {
    pub(crate) const BRANCH_KEY: &str = "_branched_from";
    pub(crate) const DELEGATE_KEY: &str = "_delegate_from";
    pub(crate) const RESET_KEY: &str = "_reset_from";

    pub(crate) fn any(self) -> bool {
        self.branch || self.delegate || self.reset
    }

    /// Whether they show that the session continues no other.
    pub(crate) fn rule_out_continuation(self) -> bool {
        self.any() && !self.inherited
    }

    /// A config that does not parse has no markers.
    pub(crate) fn from_config(config: &str, parent: Option<&str>) -> Self {
        let config = config.contains("_from\"").then(|| super::content::parse_json(config)).flatten();
        let named = [Self::BRANCH_KEY, Self::DELEGATE_KEY, Self::RESET_KEY]
            .map(|key| config.as_ref().and_then(|config| config.get(key)).filter(|id| !id.is_null()));
        let [branch, delegate, reset] = named.map(|id| id.is_some());
        let names_another =
            |parent: &str| named.iter().flatten().all(|id| id.as_str().is_some_and(|id| id != parent));
        let inherited = (branch || delegate || reset) && parent.is_some_and(names_another);
        Self { branch, delegate, reset, inherited }
    }
}

pub(crate) fn is_terminal(source: &str) -> bool {
    matches!(source, "cli" | "tui" | "oneshot" | "local")
}
