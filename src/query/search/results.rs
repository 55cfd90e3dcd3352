//! What a search hands back.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Sort, Standing, rank};
use crate::model::Conversation;

/// The best conversations found so far, in order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Results {
    pub rows: Vec<Found>,
    /// How many were found so far, those beyond the limit included.
    pub total: usize,
    /// Why there may be more.
    pub partial: Option<Partial>,
}

impl Results {
    /// The results of several profiles as one.
    pub fn merge(parts: impl IntoIterator<Item = Self>, sort: Sort, limit: Option<usize>) -> Self {
        let mut all = Self::default();
        for part in parts {
            all.rows.extend(part.rows);
            all.total += part.total;
            all.partial = all.partial.max(part.partial);
        }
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
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    pub(super) standing: Standing,
}

/// A matching message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
}

/// Why results are not the whole answer. It displays as a label for people.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Partial {
    /// There is nothing more to fetch.
    ShortWords,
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
            Self::ShortWords => {
                out.write_str("under three letters, only titles and whole words are searched")
            }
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
}

impl fmt::Display for Gap {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Word => "the search index can miss this word",
            Self::Layout => "the search index leaves out some tool output",
            Self::IncompleteIndex => "the search index is incomplete",
            Self::MissingIndex => "a search index is missing",
            Self::DamagedIndex => "the search index is damaged",
        })
    }
}
