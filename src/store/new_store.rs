//! The definitions of a store that petasos creates.
//!
//! It has every known column, so it drops nothing that is put into it, and an older Hermes passes over those
//! that it does not know. Only the search indexes must suit the Hermes that will use them.

use super::known_columns::create_table;
use super::{MESSAGES, SESSIONS, TRIGRAMS, WORDS};
use crate::Home;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NewSearch {
    /// Each index keeps its own copy of all text. Every release from 0.13 runs on it.
    Inline,
    /// The layout of 0.22, in about a third of the space. Earlier releases would write to it by other rules.
    Compact,
}

impl NewSearch {
    pub(crate) fn for_hermes_of(home: &Home) -> Self {
        if home.install().source().is_some_and(|it| it.has_compact_search()) {
            Self::Compact
        } else {
            Self::Inline
        }
    }
}

pub(crate) fn definitions(search: NewSearch) -> String {
    let (version, indexes) = match search {
        NewSearch::Inline => (22, inline_indexes()),
        NewSearch::Compact => (31, compact_indexes()),
    };
    let (sessions, messages) = (create_table("sessions", SESSIONS), create_table("messages", MESSAGES));
    let rest = include_str!("new_store.sql");
    format!("{sessions}; {messages}; {rest} {indexes} INSERT INTO schema_version VALUES ({version});")
}

fn inline_indexes() -> String {
    let index = |name, options| {
        format!("CREATE VIRTUAL TABLE {name} USING fts5(content{options});\n{}", inline_triggers(name))
    };
    index(WORDS, "") + &index(TRIGRAMS, ", tokenize='trigram'")
}

/// The triggers that keep a search index with its own copy of the text in step with `messages`.
pub(crate) fn inline_triggers(index: &str) -> String {
    let add = format!(
        "INSERT INTO {index}(rowid, content) VALUES (new.id, \
         COALESCE(new.content, '') || ' ' || COALESCE(new.tool_name, '') || ' ' || COALESCE(new.tool_calls, ''));"
    );
    let remove = format!("DELETE FROM {index} WHERE rowid = old.id;");
    format!(
        "CREATE TRIGGER IF NOT EXISTS {index}_insert AFTER INSERT ON messages BEGIN {add} END;
         CREATE TRIGGER IF NOT EXISTS {index}_delete AFTER DELETE ON messages BEGIN {remove} END;
         CREATE TRIGGER IF NOT EXISTS {index}_update AFTER UPDATE ON messages BEGIN {remove} {add} END;"
    )
}

/// Words come from all messages, with tool results cut short. Trigrams leave out tool results, cron runs and
/// subagents. `ROW` stands for the message.
fn compact_indexes() -> String {
    let cut =
        "CASE WHEN ROW.role = 'tool' THEN substr(COALESCE(ROW.content, ''), 1, 8192) ELSE ROW.content END";
    let words = [("content", cut), ("tool_name", "ROW.tool_name"), ("tool_calls", "ROW.tool_calls")];
    let is_talk = "ROW.role != 'tool' AND EXISTS (
        SELECT 1 FROM sessions WHERE sessions.id = ROW.session_id AND source NOT IN ('cron', 'subagent')
        AND CASE WHEN json_valid(model_config) THEN json_extract(model_config, '$._delegate_from') END IS NULL)";
    let trigrams = [("content", "ROW.content"), ("tool_name", "ROW.tool_name")];
    index_over_view(WORDS, "", &words, "1")
        + &index_over_view(TRIGRAMS, ", tokenize='trigram'", &trigrams, is_talk)
}

fn index_over_view(index: &str, options: &str, columns: &[(&str, &str)], condition: &str) -> String {
    // While Hermes fills an index in the background, it keeps the rows between these two marks for itself.
    let mark = |name| {
        format!(
            "COALESCE((SELECT CAST(value AS INTEGER) FROM state_meta WHERE key = 'fts_rebuild_{name}'), -1)"
        )
    };
    let is_indexed =
        format!("{condition} AND (ROW.id > {} OR ROW.id <= {})", mark("high_water"), mark("progress"));
    let names = columns.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
    let values =
        columns.iter().map(|(name, value)| format!("{value} AS {name}")).collect::<Vec<_>>().join(", ");
    let view = format!("SELECT ROW.id AS id, ROW.role AS role, {values} FROM messages WHERE {condition}")
        .replace("ROW", "messages");
    let add = format!("INSERT INTO {index}(rowid, {names}) SELECT ROW.id, {values} WHERE {is_indexed};")
        .replace("ROW", "new");
    let remove = format!(
        "INSERT INTO {index}({index}, rowid, {names}) SELECT 'delete', ROW.id, {values} WHERE {is_indexed};"
    )
    .replace("ROW", "old");
    format!(
        "CREATE VIEW {index}_src AS {view};
         CREATE VIRTUAL TABLE {index} USING fts5({names}, content='{index}_src', content_rowid='id'{options});
         CREATE TRIGGER {index}_insert AFTER INSERT ON messages BEGIN {add} END;
         CREATE TRIGGER {index}_delete AFTER DELETE ON messages BEGIN {remove} END;
         CREATE TRIGGER {index}_update AFTER UPDATE OF {names}, role ON messages BEGIN {remove} {add} END;"
    )
}
