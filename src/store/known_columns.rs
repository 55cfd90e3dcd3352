//! Every column of `sessions` and `messages` that petasos knows, in the order of a new store. A store that
//! petasos creates has them all, and a salvage tells from them how rows were laid out.

/// A name, its declaration, and the minor number of the first release that has it. 23 stands for upstream's
/// gateway runtime.
pub(crate) type KnownColumn = (&'static str, &'static str, u8);

const TEXT: &str = "TEXT";
const REAL: &str = "REAL";
const COUNT: &str = "INTEGER DEFAULT 0";
const FLAG: &str = "INTEGER NOT NULL DEFAULT 0";

pub(crate) const SESSIONS: &[KnownColumn] = &[
    ("id", "TEXT PRIMARY KEY", 13),
    ("runtime_revision", FLAG, 23),
    ("runtime_generation", FLAG, 23),
    ("source", "TEXT NOT NULL", 13),
    ("created_source", TEXT, 22),
    ("user_id", TEXT, 13),
    ("session_key", TEXT, 18),
    ("chat_id", TEXT, 18),
    ("chat_type", TEXT, 18),
    ("thread_id", TEXT, 18),
    ("display_name", TEXT, 18),
    ("origin_json", TEXT, 18),
    ("expiry_finalized", COUNT, 18),
    ("model", TEXT, 13),
    ("model_config", TEXT, 13),
    ("system_prompt", TEXT, 13),
    ("system_prompt_hash", "TEXT REFERENCES system_prompts(hash)", 20),
    ("parent_session_id", "TEXT REFERENCES sessions(id)", 13),
    ("started_at", "REAL NOT NULL", 13),
    ("ended_at", REAL, 13),
    ("end_reason", TEXT, 13),
    ("message_count", COUNT, 13),
    ("tool_call_count", COUNT, 13),
    ("input_tokens", COUNT, 13),
    ("output_tokens", COUNT, 13),
    ("cache_read_tokens", COUNT, 13),
    ("cache_write_tokens", COUNT, 13),
    ("reasoning_tokens", COUNT, 13),
    ("cwd", TEXT, 16),
    ("git_branch", TEXT, 18),
    ("git_repo_root", TEXT, 18),
    ("git_metadata_generation", FLAG, 20),
    ("billing_provider", TEXT, 13),
    ("billing_base_url", TEXT, 13),
    ("billing_mode", TEXT, 13),
    ("estimated_cost_usd", REAL, 13),
    ("actual_cost_usd", REAL, 13),
    ("cost_status", TEXT, 13),
    ("cost_source", TEXT, 13),
    ("pricing_version", TEXT, 13),
    ("title", TEXT, 13),
    ("title_source", TEXT, 20),
    ("last_activity_at", REAL, 20),
    ("last_activity_description", TEXT, 20),
    ("last_activity_provenance", TEXT, 20),
    ("api_call_count", COUNT, 13),
    ("handoff_state", TEXT, 13),
    ("handoff_platform", TEXT, 13),
    ("handoff_error", TEXT, 13),
    ("compression_failure_cooldown_until", REAL, 18),
    ("compression_failure_error", TEXT, 18),
    ("compression_fallback_streak", FLAG, 19),
    ("compression_ineffective_count", FLAG, 20),
    ("compression_recovery_deadline", REAL, 21),
    ("compression_overload_streak", FLAG, 22),
    ("profile_name", TEXT, 19),
    ("transport_profile", TEXT, 22),
    ("rewind_count", FLAG, 16),
    ("archived", FLAG, 16),
    ("auto_archived", FLAG, 22),
    ("pinned", FLAG, 20),
    ("hidden", FLAG, 20),
    ("last_read_at", REAL, 20),
    ("tool_names", TEXT, 21),
    ("transcript_revision", FLAG, 23),
];

pub(crate) const MESSAGES: &[KnownColumn] = &[
    ("id", "INTEGER PRIMARY KEY AUTOINCREMENT", 13),
    ("session_id", "TEXT NOT NULL REFERENCES sessions(id)", 13),
    ("role", "TEXT NOT NULL", 13),
    ("content", TEXT, 13),
    ("tool_call_id", TEXT, 13),
    ("tool_calls", TEXT, 13),
    ("tool_name", TEXT, 13),
    ("effect_disposition", TEXT, 19),
    ("timestamp", "REAL NOT NULL", 13),
    ("token_count", "INTEGER", 13),
    ("finish_reason", TEXT, 13),
    ("reasoning", TEXT, 13),
    ("reasoning_content", TEXT, 13),
    ("reasoning_details", TEXT, 13),
    ("codex_reasoning_items", TEXT, 13),
    ("codex_message_items", TEXT, 13),
    ("platform_message_id", TEXT, 15),
    ("observed", COUNT, 15),
    ("_compressed_summary", FLAG, 20),
    ("active", "INTEGER NOT NULL DEFAULT 1", 16),
    ("compacted", FLAG, 18),
    ("api_content", TEXT, 19),
    ("display_kind", TEXT, 20),
    ("display_metadata", TEXT, 20),
    ("display_identity", "BLOB", 21),
    ("display_order", "INTEGER", 21),
    ("message_uid", TEXT, 22),
    ("absorbed_message_uids", TEXT, 22),
    ("tool_call_uids", TEXT, 22),
    ("tool_call_uid", TEXT, 22),
];

pub(crate) fn create_table<'a>(name: &str, columns: impl IntoIterator<Item = &'a KnownColumn>) -> String {
    let columns: Vec<_> =
        columns.into_iter().map(|(name, declaration, _)| format!("{name} {declaration}")).collect();
    format!("CREATE TABLE {name} (\n    {}\n)", columns.join(",\n    "))
}
