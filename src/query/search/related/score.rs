//! How well a conversation answers: the BM25 of its best passage, plus the BM25 of all of it as one text.
//!
//! A passage is a message with a share of those around it and of the title, since a question and its answer are
//! remembered together.

use std::sync::Arc;

use super::super::{Candidate, Evidence, Folded, Match, Owner, Query, Readable, Stored, rank};
use super::month::Month;
use super::occurrences::{Occurrences, rarity};
use super::shortlist::Shortlist;
use super::words::{WordSet, Words, members};
use crate::Result;
use crate::model::content::without_preamble;
use crate::model::{Fingerprint, MessageKind};
use crate::query::{Sessions, message_ids};
use crate::store::Part;

/// The messages of a conversation that are read. Of the others, only their words are known.
const MESSAGES_READ: usize = 6;
/// BM25's usual constants: how soon repeats stop counting, and how much length counts against a text.
const SATURATION: f64 = 1.2;
const LENGTH_PENALTY: f64 = 0.75;
/// A long answer is as much to the point as a short prompt, so a message's length counts less.
const MESSAGE_LENGTH_PENALTY: f64 = 0.4;
/// What a word counts outside of what was said.
const IN_WORK: f64 = 0.5;
const IN_NOTICE: f64 = 0.2;
const IN_UNREAD: f64 = 0.6;
const TITLE_AS_MESSAGES: f64 = 2.0;
/// What a word adds to a passage from the title or the next message. It fades with each further one.
const IN_CONTEXT: f64 = 0.6;
const FADING: f64 = 0.8;
const FARTHEST_CONTEXT: usize = 6;
const UNATTENDED: f64 = 0.7;

/// A message with some of the words.
struct Row {
    part: Part,
    id: i64,
    /// Its place in the conversation.
    place: usize,
    words: WordSet,
    /// What each of these counts.
    worth: f64,
    read: Option<Read>,
}

struct Read {
    /// For each word.
    counts: Vec<usize>,
    bytes: usize,
    speech: Option<u64>,
    is_of_named_month: bool,
}

struct Examined {
    owner: Arc<Owner>,
    rows: Vec<Row>,
    title: WordSet,
    messages: usize,
}

pub(super) fn all(
    sessions: &Sessions,
    query: &Query,
    words: &Words,
    occurrences: &Occurrences,
    shortlist: &Shortlist,
) -> Result<Vec<(f64, Candidate)>> {
    let (weights, everywhere) = (occurrences.weights(words), occurrences.everywhere(words));
    let mut examined = Vec::new();
    for owner in &shortlist.owners {
        let mut it = locate(sessions, query, words, occurrences, owner)?;
        read_the_likeliest(sessions, query, words, &weights, &mut it)?;

        // Only the newest messages are known to have these.
        it.rows.iter_mut().filter(|row| row.read.is_none()).for_each(|row| row.words &= !everywhere);
        examined.push(it);
    }
    let lengths: Vec<_> =
        examined.iter().flat_map(|it| &it.rows).filter_map(|row| Some(row.read.as_ref()?.bytes)).collect();
    let usual_bytes = (lengths.iter().sum::<usize>() as f64 / lengths.len().max(1) as f64).max(1.0);
    Ok(examined.iter().filter_map(|it| it.score(&weights, usual_bytes, shortlist)).collect())
}

fn locate(
    sessions: &Sessions,
    query: &Query,
    words: &Words,
    occurrences: &Occurrences,
    owner: &Arc<Owner>,
) -> Result<Examined> {
    let mut it = Examined { owner: owner.clone(), rows: Vec::new(), title: 0, messages: 0 };
    // The owner may be an outline, which has no title.
    for segment in sessions.chain_by_id(&owner.chain.root().id)?.iter().flat_map(|chain| chain.segments()) {
        let part = if segment.is_only_kept() { Part::Kept } else { Part::Store };
        let ids = message_ids::of_session(sessions.rows_of(segment), &segment.id)?;
        let sets = occurrences.in_messages(sessions.db, part, words, &ids)?;
        let rows = (it.messages..).zip(ids.iter().zip(sets)).filter(|(_, (_, set))| *set != 0);
        it.rows.extend(rows.map(|(place, (id, words))| Row {
            part,
            id: *id,
            place,
            words,
            worth: IN_UNREAD,
            read: None,
        }));
        it.messages += ids.len();
        let title = segment.title.as_deref().filter(|_| query.searches_names());
        it.title |= title.map_or(0, |title| words.within(&Folded::new(title)));
    }
    Ok(it)
}

/// The index also has JSON's own words and rows that nobody sees, so only reading tells what a message has.
fn read_the_likeliest(
    sessions: &Sessions,
    query: &Query,
    words: &Words,
    weights: &[f64],
    it: &mut Examined,
) -> Result<()> {
    let promise = |at: usize| (it.passage(at, weights, |word| f64::from(it.rows[at].words >> word & 1)), at);
    let mut likely: Vec<_> = (0..it.rows.len()).map(promise).collect();
    likely.sort_by(|one, other| other.0.total_cmp(&one.0));
    let (mut read, month) = (0, Month::named_in(&query.matcher));
    for (_, at) in likely.into_iter().take(4 * MESSAGES_READ) {
        let row = &mut it.rows[at];
        row.words = 0;
        let stored = Stored::read(sessions.db.part(row.part)?, row.id)?;
        let Some(message) = stored.map(|it| it.message).filter(|it| query.admits_role(&it.role)) else {
            continue;
        };
        let readable = Readable::of(&message);
        let ([speech, _], work) =
            (readable.folded(), Folded::new(without_preamble(&readable.shown_work(&message))));
        let counts: Vec<_> =
            words.0.iter().map(|word| word.count_in(&speech) + word.count_in(&work)).collect();
        row.words = words.those(|at, _| counts[at] > 0);
        row.worth = match message.kind {
            MessageKind::Notice => IN_NOTICE,
            _ if words.within(&speech) == 0 => IN_WORK,
            _ => 1.0,
        };
        let (bytes, speech) = (speech.text.len() + work.text.len(), Fingerprint::of(&message).speech());
        let is_of_named_month = month.zip(message.timestamp).is_some_and(|(month, time)| month.has(time));
        row.read = (row.words != 0).then_some(Read { counts, bytes, speech, is_of_named_month });
        read += usize::from(row.words != 0);
        if read == MESSAGES_READ {
            break;
        }
    }
    Ok(())
}

/// What the words of a message count, as far as its role and size tell. Long tool output has many words by chance.
pub(super) fn worth_unread(is_tool_output: bool, bytes: u64) -> f64 {
    const USUAL_BYTES: f64 = 1_000.0;
    let for_length = saturated(1.0, bytes as f64 / USUAL_BYTES, MESSAGE_LENGTH_PENALTY).min(1.0);
    if is_tool_output { IN_WORK * for_length } else { for_length }
}

fn saturated(count: f64, relative_length: f64, penalty: f64) -> f64 {
    count * (SATURATION + 1.0) / (count + SATURATION * (1.0 - penalty + penalty * relative_length))
}

impl Examined {
    /// `own` gives what a word counts in the message itself.
    fn passage(&self, at: usize, weights: &[f64], own: impl Fn(usize) -> f64) -> f64 {
        let (middle, mut shares) = (self.rows[at].place, [0.0_f64; WordSet::BITS as usize]);
        members(self.title).for_each(|word| shares[word] = IN_CONTEXT);
        for other in
            self.rows.iter().take(at + FARTHEST_CONTEXT + 1).skip(at.saturating_sub(FARTHEST_CONTEXT))
        {
            if let distance @ 1..=FARTHEST_CONTEXT = other.place.abs_diff(middle) {
                let share = other.worth * IN_CONTEXT * FADING.powi(distance as i32 - 1);
                members(other.words).for_each(|word| shares[word] = shares[word].max(share));
            }
        }
        weights.iter().enumerate().map(|(word, weight)| weight * own(word).max(shares[word])).sum()
    }

    /// `None` if nothing that people can see has any of the words.
    fn score(&self, weights: &[f64], usual_bytes: f64, shortlist: &Shortlist) -> Option<(f64, Candidate)> {
        let passage = |(at, row): (usize, &Row)| {
            let read = row.read.as_ref()?;
            let length = read.bytes as f64 / usual_bytes;
            let own =
                |word: usize| row.worth * saturated(read.counts[word] as f64, length, MESSAGE_LENGTH_PENALTY);
            let found = Match {
                part: row.part,
                id: row.id,
                evidence: Evidence::Related,
                whole_words: false,
                speech: read.speech,
                rank: 0,
            };
            // It counts as a word of one text in twelve, in the passage and in the whole.
            let for_month = if read.is_of_named_month { 2.0 * rarity(1.0, 12.0) } else { 0.0 };
            // Neighbours share their words, so the one that has the rarest itself is shown first.
            let (score, itself) =
                (self.passage(at, weights, own) + for_month, members(row.words).map(|word| weights[word]));
            Some((score, score + 2.0 * row.worth * itself.sum::<f64>(), found))
        };
        let mut passages: Vec<_> = self.rows.iter().enumerate().filter_map(passage).collect();
        passages.sort_by(|one, other| other.1.total_cmp(&one.1));
        let title = (self.title != 0).then(|| members(self.title).map(|word| weights[word]).sum::<f64>());
        let best = passages.iter().map(|it| it.0).chain(title).reduce(f64::max)?;

        let in_whole = |(word, weight): (usize, &f64)| {
            let count: f64 =
                self.rows.iter().filter(|row| row.words & 1 << word != 0).map(|row| row.worth).sum();
            let count = count + TITLE_AS_MESSAGES * f64::from(self.title >> word & 1);
            weight * saturated(count, self.messages as f64 / shortlist.usual_length, LENGTH_PENALTY)
        };
        let score = best + shortlist.weights.iter().enumerate().map(in_whole).sum::<f64>();
        let matches = (0..).zip(passages).map(|(rank, (.., found))| Match { rank, ..found });
        let factor = if rank::is_unattended(&self.owner.chain) { UNATTENDED } else { 1.0 };
        Some((score * factor, Candidate::new(self.owner.clone(), matches.collect())))
    }
}
