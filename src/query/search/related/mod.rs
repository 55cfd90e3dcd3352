//! Conversations that do not meet the query word for word, ranked by how well they answer it.
//!
//! The word index gives the messages of each word, those suggest a few conversations, and only the likeliest
//! messages of these are read. Each stage has a bound, so very common words cost little more than rare ones.

mod month;
mod occurrences;
mod score;
mod shortlist;
mod spelling;
mod stems;
mod words;

use super::{Candidate, Checker, Matcher, Owners, Query, Sort, Standing};
use crate::Result;
use crate::query::Sessions;
use crate::store::Reader;
use occurrences::Occurrences;
pub(super) use words::Words;
use words::members;

/// A conversation that scores less than this share of the best one has too little of the query.
const LEAST_SHARE_OF_BEST: f64 = 0.3;

#[derive(Debug, Default)]
pub(super) struct Related {
    pub(super) found: Vec<(Standing, Candidate)>,
    /// Finds the words in all the forms that were sought.
    pub(super) matcher: Matcher,
    /// Each word that no message has, with the one that was sought in its place.
    pub(super) corrections: Vec<(String, String)>,
    pub(super) took_a_scan: bool,
    /// The index lacks one of the words.
    pub(super) may_gain_by_scan: bool,
}

/// `is_exact` tells the conversations that were found already, by their root id. `index_has_gaps` asks for a scan
/// for the words that the index lacks.
pub(super) fn find(
    reader: &Reader,
    query: &Query,
    index_has_gaps: bool,
    is_exact: impl Fn(&str) -> bool,
) -> Result<Related> {
    let typed = Words::of(&query.matcher);
    if typed.is_empty() {
        return Ok(Related::default());
    }
    let indexed =
        if typed.needs_scan() { None } else { reader.read(|db| Occurrences::in_index(db, &typed))? };
    let (mut words, mut found, mut took_a_scan) = match indexed {
        Some((words, found)) => (words, found, false),
        None if query.quick => return Ok(Related::default()),
        None => (typed.clone(), Occurrences::by_scan(reader, &typed)?, true),
    };
    // For a word by itself, the exact search has made that scan.
    let unknown =
        words.those(|at, word| words.0.len() > 1 && (word.is_corrected() || found.messages_with(at) == 0.0));
    let may_gain_by_scan = !took_a_scan && unknown != 0;
    if may_gain_by_scan && index_has_gaps {
        for at in members(found.add_by_scan(reader, &typed, unknown)?) {
            words.0[at] = typed.0[at].clone();
        }
        took_a_scan = true;
    }
    let related = reader.read(|db| rank(&Sessions::new(db), query, &words, &found, &is_exact))?;
    Ok(Related { took_a_scan, may_gain_by_scan: may_gain_by_scan && !took_a_scan, ..related })
}

fn rank(
    sessions: &Sessions,
    query: &Query,
    words: &Words,
    occurrences: &Occurrences,
    is_exact: impl Fn(&str) -> bool,
) -> Result<Related> {
    let no_owners = Owners::default();
    let checker = Checker::new(sessions.db, query, Sort::Relevance, &no_owners);
    let shortlist = shortlist::make(sessions, &checker, query, words, occurrences, is_exact)?;
    let mut scored = score::all(sessions, query, words, occurrences, &shortlist)?;
    let best = scored.iter().map(|(score, _)| *score).fold(0.0, f64::max);
    scored.retain(|(score, _)| *score >= best * LEAST_SHARE_OF_BEST);
    let found = scored
        .into_iter()
        .map(|(score, it)| (Standing::related(&it.owner.chain, it.owner.last_active, score), it));
    Ok(Related {
        found: found.collect(),
        matcher: words.matcher(),
        corrections: words.corrections(),
        ..Related::default()
    })
}
