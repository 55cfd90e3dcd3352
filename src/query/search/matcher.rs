//! The words of a query. They alone decide what matches: an index only suggests where to look.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Folded, Term};

/// Finds the words of a query in any text.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Words", into = "Words")]
pub struct Matcher {
    words: Words,
    alternatives: Arc<[Alternative]>,
}

/// The words as they were typed, from which a matcher is made again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Words(Vec<String>);

impl From<Words> for Matcher {
    fn from(words: Words) -> Self {
        super::syntax::parse(&words.0.iter().map(String::as_str).collect::<Vec<_>>())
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
        Self {
            words: Words(words.iter().map(|word| word.to_string()).collect()),
            alternatives: alternatives.into(),
        }
    }

    /// Whether there is nothing to look for.
    pub fn is_empty(&self) -> bool {
        self.alternatives.is_empty()
    }

    /// Whether this one text meets the whole query: it has every word of one side of an `OR`, and nothing
    /// that is excluded. As in a search, a word may also match as Hermes reads it, without its punctuation.
    pub fn accepts_text(&self, text: &str) -> bool {
        let seen = [Folded::new(text)];
        self.accepts(&seen, |term| term.is_in(&seen[0]) || term.is_loosely_in(&seen[0]))
    }

    /// The bytes of `text` at which any wanted word stands, in order and without overlaps.
    pub fn ranges(&self, text: &str) -> Vec<Range<usize>> {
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
            .map(|range| folded.in_original(range.start)..folded.in_original(range.end))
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
        let texts = cells.map(|cell| Folded::new(cell).text);
        let is_encoded = |text: &String| text.contains("\\u") || text.contains('\x1b');
        self.accepts(&[], |term| texts.iter().any(|text| term.has_anchor_in(text)))
            || texts.iter().any(is_encoded)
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
