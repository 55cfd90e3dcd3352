//! What a search hands back.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Matcher, Sort, Standing, rank};
use crate::model::{Conversation, MessageKind};

/// The best conversations found so far, in order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Results {
    pub rows: Vec<Found>,
    /// How many were found so far, those beyond the limit included.
    pub total: usize,
    /// Why there may be more.
    pub partial: Option<Partial>,
    /// How many of `total` are related ones.
    pub related: usize,
    /// Each word that no message has, with the word that the related results have in its place.
    pub corrections: Vec<(String, String)>,
}

impl Results {
    /// The results of several profiles as one.
    pub fn merge(parts: impl IntoIterator<Item = Self>, sort: Sort, limit: Option<usize>) -> Self {
        let mut all = Self::default();
        for part in parts {
            all.rows.extend(part.rows);
            all.total += part.total;
            all.related += part.related;
            all.corrections.extend(part.corrections);
            all.partial = all.partial.max(part.partial);
        }
        all.corrections.sort();
        all.corrections.dedup();
        all.rows = rank::sorted(all.rows, sort, |row| &row.standing);
        all.rows.truncate(limit.unwrap_or(usize::MAX));
        all
    }
}

/// A conversation with its matches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Found {
    #[serde(flatten)]
    pub conversation: Conversation,
    /// The best first. Empty if only the title or the id matched.
    pub hits: Vec<Hit>,
    /// The matching messages found so far, those beyond the limit included.
    pub hit_count: usize,
    pub r#match: Closeness,
    /// What to mark in a related conversation, in place of the query's own words.
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    pub related_words: Option<Matcher>,
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    pub(super) standing: Standing,
}

/// Whether a conversation meets the query word for word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Closeness {
    Exact,
    Related,
}

/// A matching message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hit {
    /// The row that the transcript shows: the first copy.
    pub message_id: i64,
    pub session_id: String,
    pub role: String,
    /// One line with no control characters.
    pub snippet: String,
    /// The bytes of `snippet` that match.
    pub marks: Vec<Range<usize>>,
    pub kind: MessageKind,
    pub timestamp: Option<f64>,
    /// The tool that it calls first, or whose result it is.
    pub tool_name: Option<String>,
}

// A stored time that is not a number is read as none.
impl Eq for Hit {}

/// Why results are not the whole answer. It displays as a label for people.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Partial {
    /// There is nothing more to fetch.
    ShortWords,
    /// No message was read that the indexes did not suggest.
    IndexesOnly,
    /// The search stopped at a window of the newest hits, and goes on if it is widened.
    #[non_exhaustive]
    Window { hits: usize },
    /// It is going through what the indexes suggest.
    Searching,
    /// It is reading every message.
    #[non_exhaustive]
    Scanning { gap: Gap, percent: u8 },
}

impl Partial {
    /// Whether to advance the search again without being asked.
    pub fn is_under_way(self) -> bool {
        matches!(self, Self::Searching | Self::Scanning { .. })
    }
}

impl fmt::Display for Partial {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ShortWords => out.write_str("words under three letters match only titles and whole words"),
            Self::IndexesOnly => out.write_str(
                "only the search indexes were used, and they can lack the end of long tool output",
            ),
            Self::Window { hits } => write!(out, "only the newest {hits} matches are ranked"),
            Self::Searching => out.write_str("still searching"),
            Self::Scanning { gap, percent } => write!(out, "reading every message, {percent}%: {gap}"),
        }
    }
}

/// Why the indexes cannot answer a search alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Gap {
    Word,
    Layout,
    IncompleteIndex,
    MissingIndex,
    DamagedIndex,
    Pattern,
}

impl fmt::Display for Gap {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Word => "the search index can miss this word",
            Self::Layout => "the search index leaves out some tool output",
            Self::IncompleteIndex => "the search index is incomplete",
            Self::MissingIndex => "a search index is missing",
            Self::DamagedIndex => "the search index is damaged",
            Self::Pattern => "no index can find a regular expression",
        })
    }
}
