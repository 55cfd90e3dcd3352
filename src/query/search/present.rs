//! From matching rows to results: each logical message once, with its snippet.

use std::collections::{HashMap, HashSet};

use super::{Candidate, Closeness, Found, Hit, Match, Matcher, Readable, Standing, Stored};
use crate::Result;
use crate::query::{Extent, Sessions, transcript};
use crate::store::{Cells, Part, ReadTransaction, Reader};

/// Conversations presented in one read.
const BATCH: usize = 500;
/// A longer conversation is not read through to tell its copies from repeats: the same words count once.
const LONGEST_OUTLINE: u64 = 5_000;

/// How to tell the copies among a conversation's matches.
#[derive(Debug)]
enum Copies {
    /// From each copy to the row that the transcript shows.
    Known(HashMap<(Part, i64), (Part, i64)>),
    BySpeech,
}

/// Makes rows of results, and keeps what the next step can use again.
#[derive(Debug, Default)]
pub(super) struct Presenter {
    /// By root id.
    copies: HashMap<String, Copies>,
    /// By root id.
    rows: HashMap<String, Made>,
}

#[derive(Debug)]
pub(super) struct Made {
    root: String,
    row: Found,
    /// The number of matches that it was made from.
    from: usize,
}

/// What is the same for all rows.
#[derive(Clone, Copy)]
pub(super) struct Layout<'a> {
    pub(super) matcher: &'a Matcher,
    pub(super) hits: Option<usize>,
    /// Messages under this id have not been searched yet.
    pub(super) floor: i64,
}

impl Presenter {
    pub(super) fn rows(
        &mut self,
        reader: &Reader,
        chosen: Vec<(Standing, &Candidate)>,
        layout: Layout,
    ) -> Result<Vec<Found>> {
        let is_fresh =
            |it: &Candidate| self.rows.get(root(it)).is_some_and(|made| made.from == it.matches.len());
        let stale: Vec<_> = chosen.iter().filter(|(_, candidate)| !is_fresh(candidate)).collect();
        for batch in stale.chunks(BATCH) {
            self.refresh(reader, batch, layout)?;
        }
        let rows = chosen.into_iter().filter_map(|(standing, candidate)| {
            Some(Found { standing, ..self.rows.get(root(candidate))?.row.clone() })
        });
        Ok(rows.collect())
    }

    fn refresh(&mut self, reader: &Reader, batch: &[&(Standing, &Candidate)], layout: Layout) -> Result<()> {
        let doubtful: Vec<_> = (batch.iter().map(|(_, candidate)| *candidate))
            .filter(|it| !self.copies.contains_key(root(it)) && (layout.floor > i64::MIN || has_repeats(it)))
            .collect();
        let measure = |db: &ReadTransaction| -> Result<Vec<_>> {
            doubtful.iter().map(|it| length_if_in_doubt(db, it, layout.floor)).collect()
        };
        let lengths = if doubtful.is_empty() { Vec::new() } else { reader.read(measure)? };
        for (candidate, length) in doubtful.into_iter().zip(lengths) {
            let copies = match length {
                None => continue,
                Some(..=LONGEST_OUTLINE) => Copies::Known(
                    transcript::outline(reader, &candidate.owner.chain.ids(), Extent::Whole, None)?
                        .first_copies(),
                ),
                Some(_) => Copies::BySpeech,
            };
            self.copies.insert(root(candidate).to_owned(), copies);
        }
        let rows = reader.read(|db| self.make(db, batch, layout))?;
        self.keep(rows);
        Ok(())
    }

    /// The rows of a search that is over, where they can be made with no look for copies.
    pub(super) fn make_plain(
        &self,
        db: &ReadTransaction,
        chosen: &[(Standing, &Candidate)],
        layout: Layout,
    ) -> Result<Vec<Made>> {
        let plain = chosen.iter().filter(|(_, candidate)| !has_repeats(candidate));
        self.make(db, &plain.take(BATCH).collect::<Vec<_>>(), layout)
    }

    pub(super) fn forget_rows(&mut self) {
        self.rows.clear();
    }

    pub(super) fn keep(&mut self, rows: Vec<Made>) {
        self.rows.extend(rows.into_iter().map(|made| (made.root.clone(), made)));
    }

    fn make(
        &self,
        db: &ReadTransaction,
        batch: &[&(Standing, &Candidate)],
        layout: Layout,
    ) -> Result<Vec<Made>> {
        let sessions = Sessions::new(db);
        let rows = batch.iter().map(|(standing, candidate)| {
            let Some(chain) = sessions.chain_by_id(root(candidate))? else { return Ok(None) };
            let matches = logical(&candidate.matches, self.copies.get(root(candidate)));
            let shown = matches.iter().take(layout.hits.unwrap_or(usize::MAX));
            let hits = shown.filter_map(|it| hit(db, it, layout.matcher).transpose());
            let row = Found {
                conversation: sessions.conversation(&chain)?,
                hits: hits.collect::<Result<_>>()?,
                hit_count: matches.len(),
                r#match: if standing.is_related() { Closeness::Related } else { Closeness::Exact },
                related_words: standing.is_related().then(|| layout.matcher.clone()),
                standing: standing.clone(),
            };
            Ok(Some(Made { root: root(candidate).to_owned(), row, from: candidate.matches.len() }))
        });
        rows.filter_map(Result::transpose).collect()
    }
}

fn root(candidate: &Candidate) -> &str {
    &candidate.owner.chain.root().id
}

/// The rows of a compressed conversation in which a match may be a copy: because another says the same,
/// or because its first copy may lie where the search has not been.
fn length_if_in_doubt(db: &ReadTransaction, candidate: &Candidate, floor: i64) -> Result<Option<u64>> {
    let segments = candidate.owner.chain.ids();
    if candidate.matches.is_empty() || !transcript::was_compressed(db, &segments)? {
        return Ok(None);
    }
    let (mut length, mut straddles) = (0, false);
    for segment in &segments {
        db.holding(segment)?.first(
            "SELECT count(*), min(id) FROM messages WHERE session_id = ?",
            [segment],
            |row| {
                length += row.count(0);
                straddles |= row.integer(1).is_some_and(|first| first < floor);
            },
        )?;
    }
    Ok((straddles || has_repeats(candidate)).then_some(length))
}

fn has_repeats(candidate: &Candidate) -> bool {
    let mut said = HashSet::new();
    candidate.matches.iter().filter_map(|it| it.speech).any(|speech| !said.insert(speech))
}

/// Each message once: the best kind of match first, and then in the transcript's order.
fn logical(matches: &[Match], copies: Option<&Copies>) -> Vec<Match> {
    let mut matches = matches.to_vec();
    matches.sort_unstable_by_key(|it| it.id);
    match copies {
        None => {}
        Some(Copies::BySpeech) => {
            let mut said = HashSet::new();
            matches.retain(|it| it.speech.is_none_or(|speech| said.insert(speech)));
        }
        Some(Copies::Known(first_copies)) => {
            let mut shown = HashSet::new();
            matches.retain_mut(|it| {
                let place = (it.part, it.id);
                (it.part, it.id) = first_copies.get(&place).copied().unwrap_or(place);
                shown.insert((it.part, it.id))
            });
        }
    }
    matches.sort_by_key(|it| (it.evidence, !it.whole_words, it.rank, it.id));
    matches
}

fn hit(db: &ReadTransaction, found: &Match, matcher: &Matcher) -> Result<Option<Hit>> {
    Ok(Stored::read(db.part(found.part)?, found.id)?.map(|row| {
        let (snippet, marks) = Readable::of(&row.message).snippet(matcher, &row.message);
        let first_call = row.message.tool_calls.into_iter().next().map(|call| call.name);
        Hit {
            message_id: found.id,
            session_id: row.message.session_id,
            role: row.message.role,
            kind: row.message.kind,
            timestamp: row.message.timestamp,
            tool_name: row.message.tool_name.or(first_call),
            snippet,
            marks,
        }
    }))
}
