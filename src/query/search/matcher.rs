//! The words of a query. They alone decide what matches: an index only suggests where to look.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::pattern::Pattern;
use super::{Folded, Term};
use crate::Result;

/// Finds the words of a query in any text.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Words", into = "Words")]
pub struct Matcher {
    words: Words,
    alternatives: Arc<[Alternative]>,
    /// It stands in place of any words.
    pattern: Option<Arc<Pattern>>,
}

impl PartialEq for Matcher {
    fn eq(&self, other: &Self) -> bool {
        self.words == other.words
    }
}

/// The words as they were typed, from which a matcher is made again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Words {
    words: Vec<String>,
    pattern: Option<String>,
}

impl From<Words> for Matcher {
    fn from(Words { words, pattern }: Words) -> Self {
        let of_words = || super::syntax::parse(&words.iter().map(String::as_str).collect::<Vec<_>>());
        pattern.and_then(|pattern| Self::regex(&pattern).ok()).unwrap_or_else(of_words)
    }
}

impl From<Matcher> for Words {
    fn from(matcher: Matcher) -> Self {
        matcher.words
    }
}

/// One side of an `OR`.
#[derive(Clone, Debug, Default)]
pub(super) struct Alternative {
    pub(super) wanted: Vec<Term>,
    /// A text that has all the terms of any one group is ruled out.
    pub(super) unwanted: Vec<Vec<Term>>,
}

impl Matcher {
    pub(super) fn new(words: &[&str], alternatives: Vec<Alternative>) -> Self {
        let words = Words { words: words.iter().map(|word| word.to_string()).collect(), pattern: None };
        Self { words, alternatives: alternatives.into(), pattern: None }
    }

    /// Finds a regular expression, in any case. One that is malformed or too large is an error.
    pub fn regex(pattern: &str) -> Result<Self> {
        let words = Words { words: Vec::new(), pattern: Some(pattern.into()) };
        Ok(Self { words, pattern: Some(Pattern::new(pattern)?.into()), ..Self::default() })
    }

    pub(super) fn pattern(&self) -> Option<&Pattern> {
        self.pattern.as_deref()
    }

    /// Whether there is nothing to look for.
    pub fn is_empty(&self) -> bool {
        self.alternatives.is_empty() && self.pattern.is_none()
    }

    /// Whether this one text meets the whole query: it has every word of one side of an `OR`, and nothing
    /// that is excluded. As in a search, a word may also match as Hermes reads it, without its punctuation.
    pub fn accepts_text(&self, text: &str) -> bool {
        if let Some(pattern) = self.pattern() {
            return pattern.is_in(text);
        }
        let seen = [Folded::new(text)];
        self.accepts(&seen, |term| term.is_in(&seen[0]) || term.is_loosely_in(&seen[0]))
    }

    /// The bytes of `text` at which any wanted word stands, in order and without overlaps.
    pub fn ranges(&self, text: &str) -> Vec<Range<usize>> {
        if let Some(pattern) = self.pattern() {
            return pattern.find(text).collect();
        }
        let folded = Folded::new(text);
        let mut found = Vec::new();
        for term in self.terms() {
            let before = found.len();
            found.extend(term.find(&folded));
            if found.len() == before {
                found.extend(term.find_loosely(&folded));
            }
        }
        found.sort_unstable_by_key(|range| range.start);
        found.dedup_by(|next, kept| {
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        found
            .into_iter()
            .map(|range| {
                // A match can begin or end among the parts of one character.
                text.floor_char_boundary(folded.in_original(range.start))
                    ..text.ceil_char_boundary(folded.in_original(range.end))
            })
            .collect()
    }

    pub(super) fn alternatives(&self) -> &[Alternative] {
        &self.alternatives
    }

    pub(super) fn terms(&self) -> impl Iterator<Item = &Term> {
        self.alternatives.iter().flat_map(|alternative| &alternative.wanted)
    }

    /// A quick test of the stored cells, which most messages that do not match already fail.
    pub(super) fn may_match(&self, cells: [&str; 3]) -> bool {
        if let Some(pattern) = self.pattern() {
            return cells.iter().any(|cell| pattern.may_be_in(cell));
        }
        let joined;
        let stored = match cells {
            [only, "", ""] | ["", "", only] => only,
            _ => {
                joined = cells.join("\n");
                &joined
            }
        };
        let is_encoded = |at: usize| matches!(stored.as_bytes()[at..], [0x1b, ..] | [b'\\', b'u', ..]);
        let text = Folded::new(stored).text;
        self.accepts(&[], |term| term.has_anchor_in(&text))
            || memchr::memchr2_iter(b'\\', 0x1b, stored.as_bytes()).any(is_encoded)
    }

    /// Whether some alternative `has` all its terms, and nothing in `seen` rules it out.
    pub(super) fn accepts(&self, seen: &[Folded], mut has: impl FnMut(&Term) -> bool) -> bool {
        let is_seen = |term: &Term| seen.iter().any(|text| term.is_in(text));
        self.alternatives.iter().any(|alternative| {
            alternative.wanted.iter().all(&mut has)
                && !alternative.unwanted.iter().any(|group| group.iter().all(is_seen))
        })
    }
}
