//! How a store's full-text indexes are laid out. Only their definitions tell, and those of their triggers:
//! an upgrade can replace the triggers alone, and a new store has no note of its layout.

use rusqlite::{Connection, OptionalExtension};

use super::{Cells, quote};
use crate::Result;

pub(crate) const WORDS: &str = "messages_fts";
pub(crate) const TRIGRAMS: &str = "messages_fts_trigram";
/// An index has a trigger for each, named after both.
pub(crate) const EVENTS: [&str; 3] = ["insert", "delete", "update"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// It keeps its own copy of every message, as up to 0.19.
    Inline,
    /// The same after an upgrade, whose triggers index only the start of a long tool result.
    InlineCut,
    /// It holds exactly the text of this table or view, as in 0.20 and 0.22.
    External(String),
    /// It reads whole messages, but its triggers cut long tool results, as in 0.21. FTS5's own check fails on
    /// a healthy one, and its own rebuild makes one that the triggers then corrupt.
    ExternalCut(String),
}

pub(crate) struct SearchIndex {
    pub(crate) name: &'static str,
    pub(crate) layout: Layout,
    pub(crate) sql: String,
    /// The definition for each of [`EVENTS`].
    triggers: [Option<String>; 3],
}

impl SearchIndex {
    /// Those of the two that we can read which the store has.
    pub(crate) fn all(store: &Connection) -> Result<Vec<Self>> {
        let mut lookup = store.prepare_cached("SELECT sql FROM sqlite_master WHERE type = ? AND name = ?")?;
        let mut definition = |kind: &str, name: &str| {
            lookup.query_row((kind, name), |row| Ok(row.text(0))).optional().map(Option::flatten)
        };
        let mut indexes = Vec::new();
        for name in [WORDS, TRIGRAMS] {
            let Some(sql) = definition("table", name)? else { continue };
            let [insert, delete, update] =
                EVENTS.map(|event| definition("trigger", &format!("{name}_{event}")));
            let triggers = [insert?, delete?, update?];
            let cuts = |sql: &String| sql.to_ascii_lowercase().contains("substr");
            let layout = match (content_option(&sql), triggers.iter().flatten().any(cuts)) {
                (None, false) => Layout::Inline,
                (None, true) => Layout::InlineCut,
                (Some(source), true) if !definition("view", &source)?.as_ref().is_some_and(cuts) => {
                    Layout::ExternalCut(source)
                }
                (Some(source), _) => Layout::External(source),
            };
            indexes.push(Self { name, layout, sql, triggers });
        }
        Ok(indexes)
    }

    /// The table or view that it reads, unless it keeps its own copy of the text.
    pub(crate) fn external(&self) -> Option<&str> {
        match &self.layout {
            Layout::External(source) | Layout::ExternalCut(source) => Some(source),
            Layout::Inline | Layout::InlineCut => None,
        }
    }

    /// The rows that belong in the index, as a `FROM` clause with a column `id`.
    pub(crate) fn source(&self) -> String {
        quote(self.external().unwrap_or("messages"))
    }

    pub(crate) fn has_all_triggers(&self) -> bool {
        self.triggers.iter().all(Option::is_some)
    }

    /// What its trigger does with a new message: all that follows `ON messages` in the definition.
    pub(crate) fn rule_for_new_rows(&self) -> Option<&str> {
        let sql = self.triggers[0].as_deref()?;
        let mut rest = sql;
        loop {
            let (word, after) = rest.trim_start().split_once(char::is_whitespace)?;
            rest = after;
            if word.eq_ignore_ascii_case("ON") {
                return Some(rest.trim_start().split_once(char::is_whitespace)?.1);
            }
        }
    }
}

/// The value of `content='...'` in a definition.
fn content_option(sql: &str) -> Option<String> {
    let options = sql.split_once('(')?.1.split([',', ')']).filter_map(|option| option.split_once('='));
    let (_, source) = options.into_iter().find(|(key, _)| key.trim() == "content")?;
    Some(source.trim().trim_matches(['\'', '"']).to_owned())
}
