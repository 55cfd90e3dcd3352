//! Which tables and columns a store has. They are probed, since the version number does not tell.

use std::collections::HashSet;

use rusqlite::Connection;

use super::{Cells, Feature, Queries};
use crate::{Error, ErrorKind, Result};

/// What every release from 0.13 has, of the columns that a list or a transcript needs.
const SESSION_BASICS: &[&str] = &[
    "id",
    "source",
    "model",
    "parent_session_id",
    "started_at",
    "ended_at",
    "end_reason",
    "title",
    "message_count",
];
const MESSAGE_BASICS: &[&str] =
    &["id", "session_id", "role", "content", "tool_call_id", "tool_calls", "tool_name", "timestamp"];

#[derive(Debug)]
pub(crate) struct Schema {
    tables: HashSet<String>,
    pub(crate) sessions: Columns,
    pub(crate) messages: Columns,
}

impl Schema {
    /// `None` for a database with no tables, such as one that Hermes is about to fill.
    pub(crate) fn probe(connection: &Connection) -> Result<Option<Self>> {
        let sql = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')";
        let tables = HashSet::from_iter(connection.texts(sql, [])?);
        if tables.is_empty() {
            return Ok(None);
        }
        let (sessions, messages) =
            (Columns::of(connection, "sessions")?, Columns::of(connection, "messages")?);
        sessions.require("sessions", SESSION_BASICS)?;
        messages.require("messages", MESSAGE_BASICS)?;
        Ok(Some(Self { tables, sessions, messages }))
    }

    /// A store with nothing in it, on which every query gives its empty answer.
    pub(crate) fn empty_store() -> Result<(Connection, Self)> {
        let connection = Connection::open_in_memory()?;
        let (sessions, messages) = (SESSION_BASICS.join(", "), MESSAGE_BASICS.join(", "));
        connection.execute_batch(&format!(
            "CREATE TABLE sessions({sessions}); CREATE TABLE messages({messages})"
        ))?;
        let (sessions, messages) =
            (Columns::of(&connection, "sessions")?, Columns::of(&connection, "messages")?);
        Ok((connection, Self { tables: HashSet::new(), sessions, messages }))
    }

    pub(crate) fn has_table(&self, name: &str) -> bool {
        self.tables.contains(name)
    }

    pub(crate) fn has(&self, feature: Feature) -> bool {
        match feature.sign() {
            ("sessions", Some(column)) => self.sessions.has(column),
            (_, Some(column)) => self.messages.has(column),
            (table, None) => self.has_table(table),
        }
    }

    /// The content of a row of `messages`. A reply through OpenAI's Responses API can be stored only as that API's items,
    /// which then read as content in parts.
    pub(crate) fn content(&self) -> &'static str {
        match self.messages.has("codex_message_items") {
            true => {
                "iif(octet_length(content) > 0 OR ifnull(octet_length(codex_message_items), 0) < 3, content, char(0) || 'json:' || codex_message_items)"
            }
            false => "content",
        }
    }

    /// A condition that holds for the rows of `messages` that Hermes replays. NULL counts as live.
    pub(crate) fn live(&self) -> &'static str {
        if self.has(Feature::InactiveRows) { "active IS NOT 0" } else { "1" }
    }
}

/// The columns of one table, in the table's order.
#[derive(Debug)]
pub(crate) struct Columns(Vec<String>);

impl Columns {
    pub(crate) fn of(connection: &Connection, table: &str) -> Result<Self> {
        let mut statement = connection.prepare(&format!("PRAGMA table_info({})", quote(table)))?;
        let names = statement.query_map([], |row| Ok(row.text(1).unwrap_or_default()))?;
        Ok(Self(names.collect::<Result<_, _>>()?))
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.names().any(|column| column == name)
    }

    /// A select list of the space-separated `names`, with NULL for each one that is absent.
    pub(crate) fn select(&self, names: &str) -> String {
        let present = names.split_whitespace().map(|name| if self.has(name) { name } else { "NULL" });
        present.collect::<Vec<_>>().join(", ")
    }

    fn require(&self, table: &str, names: &[&str]) -> Result<()> {
        let Some(missing) = names.iter().find(|name| !self.has(name)) else { return Ok(()) };
        let cause = if self.0.is_empty() {
            format!("it has no table {table}")
        } else {
            format!("its table {table} has no column {missing}")
        };
        Err(Error::new(ErrorKind::NeedsMigration, "the store is too old to read")
            .because(cause)
            .with_hint("run Hermes once in this profile, and it upgrades the store"))
    }
}

/// A table or column name as SQL.
pub(crate) fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
