//! What a store can do, by name. Hermes adds columns and tables with or without a new version number, so
//! each feature is told by the one that it brought.

/// The highest number in `schema_version` whose rules petasos knows.
pub(crate) const NEWEST_KNOWN_VERSION: i64 = 32;
/// The first version whose Hermes has `sessions optimize-storage`.
pub(crate) const CONVERTS_SEARCH_FROM: i64 = 23;
/// No Hermes before this version has pins.
pub(crate) const KNOWS_PINS_FROM: i64 = 23;
/// From this version, Hermes looks for a session's prompt in `system_prompts`.
pub(crate) const READS_SHARED_PROMPTS_FROM: i64 = 25;
/// From this version, Hermes holds a lease during a turn. A store that petasos made has the table earlier.
pub(crate) const TAKES_LEASES_FROM: i64 = 26;
/// The version of Hermes 0.21, the first that deletes old conversations unasked.
pub(crate) const PRUNES_FROM: i64 = 30;
/// The same release adds the triggers of [`Feature::DisplayOrder`]. A store that petasos made has its column earlier.
pub(crate) const ORDERS_BY_TRIGGER_FROM: i64 = 30;
/// The version of Hermes 0.22, the first whose JSONL export has every row.
pub(crate) const EXPORTS_EVERY_ROW_FROM: i64 = 31;
/// The same release prunes a compressed conversation only as a whole.
pub(crate) const KEEPS_LINEAGES_FROM: i64 = 31;
/// The same release lets a title be taken from an ended session that has no messages.
pub(crate) const FREES_EMPTY_TITLES_FROM: i64 = 31;
/// The same release also holds a lease during the turn that creates a session.
pub(crate) const LEASES_FIRST_TURNS_FROM: i64 = 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Feature {
    /// `state_meta`, a table of keys and values.
    Meta,
    /// A session has settings, which also hold the marks of branches and subagents.
    SessionSettings,
    /// 0.16: a conversation can be archived.
    Archives,
    /// 0.16: a message can stay in the store without being replayed.
    InactiveRows,
    /// 0.16: a compression holds a lock.
    CompressionLocks,
    /// 0.18: a long history is summarised within its session.
    InPlaceCompaction,
    /// 0.19: a message keeps the text that the model really got.
    TextAsSent,
    /// 0.19: tokens and cost are split by model and task.
    UsageByModel,
    /// 0.20: Hermes knows pins, and its prune spares them.
    Pins,
    /// 0.20: rows that no person typed are marked.
    DisplayKinds,
    /// 0.20: each distinct system prompt is kept once.
    SharedPrompts,
    /// 0.20: a turn holds a lease on its conversation.
    TurnLeases,
    /// 0.21: triggers keep the order in which people are shown the messages.
    DisplayOrder,
    /// The gateway runs terminal chats too, and keeps a ledger of their work.
    GatewayRuntime,
}

impl Feature {
    /// The table, and the column unless the table is enough.
    pub(super) fn sign(self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::Meta => ("state_meta", None),
            Self::SessionSettings => ("sessions", Some("model_config")),
            Self::Archives => ("sessions", Some("archived")),
            Self::InactiveRows => ("messages", Some("active")),
            Self::CompressionLocks => ("compression_locks", None),
            Self::InPlaceCompaction => ("messages", Some("compacted")),
            Self::TextAsSent => ("messages", Some("api_content")),
            Self::UsageByModel => ("session_model_usage", None),
            Self::Pins => ("sessions", Some("pinned")),
            Self::DisplayKinds => ("messages", Some("display_kind")),
            Self::SharedPrompts => ("system_prompts", None),
            Self::TurnLeases => ("session_turn_leases", None),
            Self::DisplayOrder => ("messages", Some("display_order")),
            Self::GatewayRuntime => ("session_admissions", None),
        }
    }
}
