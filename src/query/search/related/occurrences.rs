//! Which messages have each word, and how rare that makes it.

use super::super::scan::{self, Stretch};
use super::super::text::unescape;
use super::super::{Folded, indexes, position};
use super::spelling;
use super::words::{Word, WordSet, Words, members};
use crate::Result;
use crate::store::{Cells, Part, ReadTransaction, Reader, WORDS};

/// The newest this many messages of a word are taken.
const MOST_MESSAGES: usize = 4_000;
/// A word in this share of all messages is in nearly every conversation.
const EVERYWHERE: f64 = 0.05;
const MOST_CORRECTIONS: usize = 3;

#[derive(Default)]
pub(super) struct Occurrences {
    pub(super) stores: Vec<InStore>,
    /// All that there are.
    pub(super) messages: f64,
}

pub(super) struct InStore {
    pub(super) part: Part,
    /// For each word.
    pub(super) words: Vec<OfWord>,
    is_from_index: bool,
}

#[derive(Clone, Default)]
pub(super) struct OfWord {
    /// The newest first.
    pub(super) ids: Vec<i64>,
    /// How many messages have it. It is an estimate if they are not all among `ids`.
    messages: f64,
}

impl OfWord {
    /// The id below which nothing is known.
    fn floor(&self) -> Option<i64> {
        self.ids.last().copied().filter(|_| self.ids.len() >= MOST_MESSAGES)
    }
}

/// Each store with the id under which its messages count.
fn stores(db: &ReadTransaction) -> Result<Vec<(Part, i64)>> {
    let kept = position::newest_only_kept(db)?.map(|id| (Part::Kept, id.saturating_add(1)));
    Ok([(Part::Store, i64::MAX)].into_iter().chain(kept).collect())
}

impl Occurrences {
    /// With the words as they were corrected. `None` if an index is missing or damaged.
    pub(super) fn in_index(db: &ReadTransaction, typed: &Words) -> Result<Option<(Words, Self)>> {
        let stores = stores(db)?;
        if db.parts().any(|(_, db)| !db.schema.has_table(WORDS)) {
            return Ok(None);
        }
        indexes::unless_damaged(Self::with_corrections(db, &stores, typed.clone()))
    }

    fn with_corrections(
        db: &ReadTransaction,
        stores: &[(Part, i64)],
        mut words: Words,
    ) -> Result<(Words, Self)> {
        let mut all = Self::default();
        for (part, below) in stores {
            let db = db.part(*part)?;
            let of_words = words.0.iter().map(|word| look_up(db, word, *below)).collect::<Result<_>>()?;
            all.stores.push(InStore { part: *part, words: of_words, is_from_index: true });
            // The kept store has copies of most of Hermes' messages.
            all.messages = all.messages.max(indexes::indexed_rows(db, WORDS)? as f64);
        }
        let unknown = words.those(|at, word| !word.is_phrase && all.messages_with(at) == 0.0);
        for at in members(unknown).take(MOST_CORRECTIONS) {
            let guesses =
                stores.iter().map(|(part, _)| spelling::meant_by(db.part(*part)?, &words.0[at].typed));
            let Some(meant) = guesses.filter_map(Result::transpose).next().transpose()? else { continue };
            words.0[at] = words.0[at].corrected_to(&meant);
            for ((part, below), store) in stores.iter().zip(&mut all.stores) {
                store.words[at] = look_up(db.part(*part)?, &words.0[at], *below)?;
            }
        }
        Ok((words, all))
    }

    /// Reads every message, in short reads.
    pub(super) fn by_scan(reader: &Reader, words: &Words) -> Result<Self> {
        let (mut all, any_is_ascii) = (Self::default(), words.0.iter().any(|word| word.typed.is_ascii()));
        let words_in = |cell: &str| match cell.contains("\\u") {
            true => words.within(&Folded::new(&unescape(&unescape(cell)))),
            false if cell.is_ascii() && !any_is_ascii => 0,
            false => words.within(&Folded::new(cell)),
        };
        let look =
            |id, cells: [&str; 3]| Some((id, cells.into_iter().fold(0, |set, cell| set | words_in(cell))));
        for (part, below) in reader.read(stores)? {
            let mut store =
                InStore { part, words: vec![OfWord::default(); words.0.len()], is_from_index: false };
            let mut next = Some(Stretch::below(below));
            while let Some(stretch) = next {
                let rows: Vec<(i64, WordSet)>;
                (rows, next) = reader.read(|db| scan::read(db.part(part)?, stretch, look))?;
                all.messages += rows.len() as f64;
                for (id, at) in rows.into_iter().flat_map(|(id, set)| members(set).map(move |at| (id, at))) {
                    let word = &mut store.words[at];
                    word.messages += 1.0;
                    word.ids.extend((word.ids.len() < MOST_MESSAGES).then_some(id));
                }
            }
            all.stores.push(store);
        }
        Ok(all)
    }

    /// Looks for `some` of the words in every message, and returns those that it has found.
    pub(super) fn add_by_scan(&mut self, reader: &Reader, words: &Words, some: WordSet) -> Result<WordSet> {
        let (scanned, mut found) =
            (Self::by_scan(reader, &Words(members(some).map(|at| words.0[at].clone()).collect()))?, 0);
        for (place, at) in members(some).enumerate().filter(|(place, _)| scanned.messages_with(*place) > 0.0)
        {
            self.stores
                .iter_mut()
                .zip(&scanned.stores)
                .for_each(|(own, other)| own.words[at] = other.words[place].clone());
            found |= 1 << at;
        }
        Ok(found)
    }

    pub(super) fn messages_with(&self, word: usize) -> f64 {
        self.stores.iter().map(|store| store.words[word].messages).sum()
    }

    /// What each word counts in a message.
    pub(super) fn weights(&self, words: &Words) -> Vec<f64> {
        let weight =
            |(at, word): (usize, &Word)| word.trust() * rarity(self.messages_with(at), self.messages);
        words.0.iter().enumerate().map(weight).collect()
    }

    /// The words that are too common for all their messages to be known, even within one conversation.
    pub(super) fn everywhere(&self, words: &Words) -> WordSet {
        words.those(|at, _| {
            self.stores.iter().any(|store| store.words[at].floor().is_some())
                && self.messages_with(at) > EVERYWHERE * self.messages
        })
    }

    /// The words in each of one session's messages, whose `ids` are in order.
    pub(super) fn in_messages(
        &self,
        db: &ReadTransaction,
        part: Part,
        words: &Words,
        ids: &[i64],
    ) -> Result<Vec<WordSet>> {
        let (mut sets, everywhere) = (vec![0; ids.len()], self.everywhere(words));
        let (Some(store), Some(first), Some(last)) =
            (self.stores.iter().find(|it| it.part == part), ids.first(), ids.last())
        else {
            return Ok(sets);
        };
        for (at, known) in store.words.iter().enumerate() {
            let mut older = Vec::new();
            if store.is_from_index
                && everywhere & 1 << at == 0
                && known.floor().is_some_and(|floor| *first < floor)
            {
                let sql =
                    format!("SELECT rowid FROM {WORDS}(?) WHERE rowid BETWEEN ? AND ? LIMIT {MOST_MESSAGES}");
                let parameters = (words.0[at].by_whole_words(), first, last);
                older.extend(
                    db.part(part)?.all(&sql, parameters, |row| row.integer(0))?.into_iter().flatten(),
                );
            }
            let nearby =
                known.ids[known.ids.partition_point(|id| id > last)..].iter().take_while(|id| *id >= first);
            for place in nearby.chain(&older).filter_map(|id| ids.binary_search(id).ok()) {
                sets[place] |= 1 << at;
            }
        }
        Ok(sets)
    }
}

/// BM25's weight for a word that `some` of `all` texts have.
pub(super) fn rarity(some: f64, all: f64) -> f64 {
    (1.0 + ((all - some).max(0.0) + 0.5) / (some + 0.5)).ln()
}

fn look_up(db: &ReadTransaction, word: &Word, below: i64) -> Result<OfWord> {
    let sql =
        format!("SELECT rowid FROM {WORDS}(?) WHERE rowid < ? ORDER BY rowid DESC LIMIT {MOST_MESSAGES}");
    let newest = |expression: String| -> Result<Vec<i64>> {
        Ok(db.all(&sql, (expression, below), |row| row.integer(0))?.into_iter().flatten().collect())
    };
    let mut ids = newest(word.by_whole_words())?;
    if let Some(expression) = word.by_stem().filter(|_| ids.len() < MOST_MESSAGES) {
        ids = newest(expression)?;
    }
    let mut found = OfWord { messages: ids.len() as f64, ids };
    if let Some(floor) = found.floor() {
        let (unseen, all) = indexes::remaining(db, floor)?;
        found.messages *= all as f64 / all.saturating_sub(unseen).max(1) as f64;
    }
    Ok(found)
}
