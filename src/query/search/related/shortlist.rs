//! The few conversations that are worth a closer look. No message's text is read to choose them.

use std::ops::ControlFlow;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::super::{Checker, Folded, Owner, Query, RUNS_PER_JOB, Readable, Stored, Term};
use super::occurrences::{InStore, Occurrences, OfWord, rarity};
use super::score;
use super::words::{WordSet, Words, members};
use crate::Result;
use crate::model::{Chain, id};
use crate::query::{Sessions, message_ids};
use crate::store::{Cells, Part, ReadTransaction};

const CONVERSATIONS: usize = 30;
/// The messages whose session is looked up. Those of a long session or a cron job beyond its first few do not count.
const MESSAGES: usize = 1_000;
const MESSAGES_OF_ONE: usize = 40;
/// A filter may refuse most of them.
const TIMES_WITH_A_FILTER: usize = 20;
/// The conversations that are read through for phrases and excluded words.
const MOST_READ_THROUGH: usize = 300;
/// Messages whose ids are this close are probably of the same conversation.
const NEARBY_IDS: u64 = 16;

pub(super) struct Shortlist {
    pub(super) owners: Vec<Arc<Owner>>,
    /// What each word counts in a conversation.
    pub(super) weights: Vec<f64>,
    /// The messages of an average session.
    pub(super) usual_length: f64,
}

/// What is known of a session before any of it is read.
#[derive(Default)]
struct Signs {
    words: WordSet,
    best_passage: f64,
    newest: i64,
}

pub(super) fn make(
    sessions: &Sessions,
    checker: &Checker,
    query: &Query,
    words: &Words,
    occurrences: &Occurrences,
    is_exact: impl Fn(&str) -> bool,
) -> Result<Shortlist> {
    let (db, in_message) = (sessions.db, occurrences.weights(words));
    let most = MESSAGES * if query.is_narrowed() { TIMES_WITH_A_FILTER } else { 1 };
    let (mut signs, placed) = in_messages(db, words, occurrences, &in_message, most)?;
    let all = db
        .parts()
        .map(|(_, db)| db.count("SELECT count(*) FROM sessions", []))
        .collect::<Result<Vec<_>>>()?;
    let all = all.into_iter().max().unwrap_or(0).max(1) as f64;
    let weight = |at: usize| {
        let seen = signs.values().filter(|it| it.words & 1 << at != 0).count().max(1) as f64;
        words.0[at].trust() * rarity(seen * occurrences.messages_with(at) / placed[at].max(1.0), all)
    };
    let weights: Vec<_> = (0..words.0.len()).map(weight).collect();
    if query.searches_names() {
        for (id, set) in in_titles(db, words, &in_message)? {
            let known = signs.entry(id).or_default();
            known.best_passage = known.best_passage.max(sum(&in_message, set));
            known.words |= set;
        }
    }
    let score = |it: &Signs| it.best_passage + sum(&weights, it.words);
    let mut likely: Vec<_> = signs.iter().map(|(id, it)| (score(it), it.newest, id)).collect();
    likely.sort_unstable_by(|one, other| {
        other.0.total_cmp(&one.0).then((other.1, other.2).cmp(&(one.1, one.2)))
    });

    let (mut owners, mut met, mut runs) = (Vec::new(), HashSet::default(), HashMap::<_, usize>::default());
    for (.., session) in likely {
        let earlier_runs = id::cron_job(session).map(|job| runs.entry(job).or_default());
        if owners.len() == CONVERSATIONS || met.len() == MOST_READ_THROUGH {
            break;
        } else if earlier_runs.as_ref().is_some_and(|runs| **runs > RUNS_PER_JOB) {
            continue;
        }
        let Some(owner) = checker.owner(sessions, session)? else { continue };
        let root = &owner.chain.root().id;
        if !is_exact(root)
            && met.insert(root.clone())
            && meets_phrases_and_exclusions(sessions, query, &owner)?
        {
            earlier_runs.into_iter().for_each(|runs| *runs += 1);
            owners.push(owner);
        }
    }
    Ok(Shortlist { owners, weights, usual_length: (occurrences.messages / all).max(1.0) })
}

fn sum(weights: &[f64], set: WordSet) -> f64 {
    members(set).map(|at| weights[at]).sum()
}

/// The signs by session, and for each word how many of its messages they are made from.
fn in_messages(
    db: &ReadTransaction,
    words: &Words,
    occurrences: &Occurrences,
    weights: &[f64],
    most: usize,
) -> Result<(HashMap<String, Signs>, Vec<f64>)> {
    let mut messages: Vec<_> = occurrences.stores.iter().flat_map(|store| passages(store, weights)).collect();
    let phrases = words.those(|_, word| word.is_phrase);
    let order = |it: &Passage| (it.words & phrases != 0, it.score.to_bits(), it.id);
    messages.sort_unstable_by_key(|it| std::cmp::Reverse(order(it)));
    let (mut signs, mut placed) = (HashMap::<String, Signs>::default(), vec![0.0; weights.len()]);
    let (mut counts, mut counted) = (HashMap::<String, usize>::default(), 0);
    for message in messages.iter().take(8 * most) {
        let sql = "SELECT session_id, role = 'tool', octet_length(content) FROM messages WHERE id = ?";
        let read = |row: &rusqlite::Row| Some((row.text(0)?, score::worth_unread(row.flag(1), row.count(2))));
        let Some((session, worth)) = db.part(message.part)?.first(sql, [message.id], read)?.flatten() else {
            continue;
        };
        if message.part == Part::Kept && db.has_session(&session)? {
            continue;
        }
        let count = counts.entry(id::cron_job(&session).unwrap_or(&session).to_owned()).or_default();
        (*count, counted) = (*count + 1, counted + usize::from(*count < MESSAGES_OF_ONE));
        members(message.words).for_each(|at| placed[at] += 1.0);
        let known = signs.entry(session).or_default();
        known.best_passage = known.best_passage.max(message.score * worth);
        (known.words, known.newest) = (known.words | message.words, known.newest.max(message.id));
        if counted == most {
            break;
        }
    }
    Ok((signs, placed))
}

struct Passage {
    part: Part,
    id: i64,
    words: WordSet,
    /// For its own words, and half for those of the messages around it.
    score: f64,
}

fn passages(store: &InStore, weights: &[f64]) -> Vec<Passage> {
    let of_word = |(at, word): (usize, &OfWord)| word.ids.iter().map(|id| (*id, 1 << at)).collect::<Vec<_>>();
    let mut sets: Vec<(i64, WordSet)> = store.words.iter().enumerate().flat_map(of_word).collect();
    sets.sort_by_key(|(id, _)| std::cmp::Reverse(*id));
    sets.dedup_by(|next, kept| {
        if next.0 == kept.0 {
            kept.1 |= next.1;
        }
        next.0 == kept.0
    });
    let passage = |(place, &(id, words)): (usize, &(i64, WordSet))| {
        let is_near = |other: &&(i64, WordSet)| other.0.abs_diff(id) <= NEARBY_IDS;
        let around =
            sets[..place].iter().rev().take_while(is_near).chain(sets[place..].iter().take_while(is_near));
        let around = around.fold(0, |set, other| set | other.1) & !words;
        Passage { part: store.part, id, words, score: sum(weights, words) + sum(weights, around) / 2.0 }
    };
    sets.iter().enumerate().map(passage).collect()
}

/// The sessions whose titles have the most of the words. Both come from indexes.
fn in_titles(db: &ReadTransaction, words: &Words, weights: &[f64]) -> Result<Vec<(String, WordSet)>> {
    let mut found = Vec::new();
    for (part, db) in db.parts() {
        db.each("SELECT rowid, title FROM sessions WHERE title IS NOT NULL", [], |row| {
            let set = words.within(&Folded::new(&row.str(1).unwrap_or_default()));
            found.extend((set != 0).then(|| (sum(weights, set).to_bits(), row.integer(0), part, set)));
            Ok(ControlFlow::<()>::Continue(()))
        })?;
    }
    found.sort_unstable_by(|one, other| other.cmp(one));
    let with_id = |(_, rowid, part, set)| {
        let id =
            db.part(part)?.first("SELECT id FROM sessions WHERE rowid = ?", [rowid], |row| row.text(0))?;
        Ok(id.flatten().map(|id| (id, set)))
    };
    found.into_iter().take(MOST_READ_THROUGH).filter_map(|it| with_id(it).transpose()).collect()
}

/// Whether the conversation has the phrases of one side of an `OR`, and nowhere anything that this side excludes.
fn meets_phrases_and_exclusions(sessions: &Sessions, query: &Query, owner: &Owner) -> Result<bool> {
    let sides = query.matcher.alternatives();
    let phrases = sides.iter().flat_map(|side| &side.wanted).filter(|term| term.is_quoted);
    let mut unseen: Vec<&Term> =
        phrases.chain(sides.iter().flat_map(|side| side.unwanted.iter().flatten())).collect();
    if unseen.is_empty() {
        return Ok(true);
    }
    let Some(chain) = sessions.chain_by_id(&owner.chain.root().id)? else { return Ok(false) };
    each_text(sessions, &chain, |text| {
        unseen.retain(|term| !term.is_in(text));
        !unseen.is_empty()
    })?;
    let is_seen = |term: &Term| !unseen.iter().any(|it| std::ptr::eq(*it, term));
    Ok(sides.iter().any(|side| {
        side.wanted.iter().filter(|term| term.is_quoted).all(is_seen)
            && !side.unwanted.iter().any(|group| group.iter().all(is_seen))
    }))
}

/// Shows `look` the titles and the messages for as long as it returns true.
fn each_text(sessions: &Sessions, chain: &Chain, mut look: impl FnMut(&Folded) -> bool) -> Result<()> {
    for segment in chain.segments() {
        let db = sessions.rows_of(segment);
        look(&Folded::new(segment.title.as_deref().unwrap_or_default()));
        for id in message_ids::of_session(db, &segment.id)? {
            let texts = Stored::read(db, id)?.map(|row| Readable::of(&row.message).folded());
            if !texts.iter().flatten().all(&mut look) {
                return Ok(());
            }
        }
    }
    Ok(())
}
