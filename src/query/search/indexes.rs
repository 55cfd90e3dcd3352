//! Hermes' two full-text indexes. They only suggest messages.

use rusqlite::types::ValueRef;

use super::Gap;
use crate::store::{Cells, Columns, Feature, Layout, ReadTransaction, SearchIndex, TRIGRAMS, WORDS};
use crate::{ErrorKind, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Index {
    Words,
    Trigrams,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Lookup {
    /// In FTS5's syntax, with all typed text in quotes.
    Match(Index, String),
    /// Messages with a word such as `u00e9t`, which is how the word index reads `\u00e9t`.
    EscapedAccents,
}

/// The Latin letters with accents, and the accents that combine.
const ACCENT_PREFIXES: &str =
    "u00c* OR u00d* OR u00e* OR u00f* OR u01* OR u020* OR u021* OR u030* OR u031* OR u032* OR u1e*";

/// Ids of messages that may match, the newest first.
pub(super) struct Suggested {
    pub(super) ids: Vec<i64>,
    /// Every message from this id up has been considered. `None` once all have.
    pub(super) reached: Option<i64>,
}

/// The ids in any order, or why the index did not answer.
pub(super) type Reply = std::result::Result<Vec<i64>, Gap>;

impl Lookup {
    /// The newest `most` messages under the id `below`. An index is quicker to read forwards, which serves as well
    /// if the word `is_rare` enough to get all.
    pub(super) fn ask(&self, db: &ReadTransaction, below: i64, most: usize, is_rare: bool) -> Result<Reply> {
        let table = if matches!(self, Self::Match(Index::Trigrams, _)) { TRIGRAMS } else { WORDS };
        if !db.schema.has_table(table) {
            return Ok(Err(Gap::MissingIndex));
        }
        let order = if is_rare { "ASC" } else { "DESC" };
        let sql = format!(
            "SELECT rowid FROM {table} WHERE {table} MATCH ? AND rowid < ? ORDER BY rowid {order} LIMIT {most}"
        );
        let matching = |expression: &str| db.all(&sql, (expression, below), |row| row.integer(0));
        let found = match self {
            Self::Match(_, expression) => matching(expression),
            Self::EscapedAccents => {
                has_escapes(db).and_then(|any| if any { matching(ACCENT_PREFIXES) } else { Ok(Vec::new()) })
            }
        };
        match unless_damaged(found)? {
            Some(found) if is_rare && found.len() == most => self.ask(db, below, most, false),
            Some(found) => Ok(Ok(found.into_iter().flatten().filter(|id| *id < below).collect())),
            None => Ok(Err(Gap::DamagedIndex)),
        }
    }
}

/// A seek passes through all entries of the word before the one sought, which may be a common one. Where
/// there are no escapes, this does so once, and the prefixes would each do it again.
fn has_escapes(db: &ReadTransaction) -> Result<bool> {
    // A view of the index, which lasts as long as the connection and stores nothing.
    let view = "CREATE VIRTUAL TABLE IF NOT EXISTS temp.words USING fts5vocab(main, messages_fts, instance)";
    db.connection.execute_batch(view)?;
    db.exists("SELECT 1 FROM temp.words WHERE term >= 'u00c' AND term < 'u1f'", [])
}

/// The newest `most` ids of all `replies`. The gap is that of an index that did not answer.
pub(super) fn merge(replies: Vec<Reply>, most: usize) -> (Suggested, Option<Gap>) {
    let gap = replies.iter().filter_map(|reply| reply.as_ref().err().copied()).max();
    let mut ids: Vec<_> = replies.into_iter().flatten().flatten().collect();
    ids.sort_unstable_by(|one, other| other.cmp(one));
    ids.dedup();
    ids.truncate(most);
    let reached = ids.last().copied().filter(|_| ids.len() == most);
    (Suggested { ids, reached }, gap)
}

/// Why the indexes cannot be relied on to hold all text, if they cannot.
pub(super) fn audit(db: &ReadTransaction) -> Result<Option<Gap>> {
    let span = "SELECT (SELECT max(id) FROM messages) - (SELECT min(id) FROM messages) + 1";
    let span = db.count(span, [])?;
    let mut counted = None;
    let indexes = SearchIndex::all(db.connection)?;
    for table in [WORDS, TRIGRAMS] {
        let Some(index) = indexes.iter().find(|index| index.name == table) else {
            return Ok(Some(Gap::MissingIndex));
        };
        let facts = Columns::of(db.connection, table).and_then(|_| indexed_rows(db, table));
        let Some(indexed) = unless_damaged(facts)? else { return Ok(Some(Gap::DamagedIndex)) };
        if index.layout != Layout::Inline {
            return Ok(Some(Gap::Layout));
        }
        // Counting takes a walk through an index, and is needless where no message was ever deleted.
        if indexed != span && counted.is_none() {
            counted = Some(db.count("SELECT count(*) FROM messages", [])?);
        }
        if indexed != counted.unwrap_or(span) {
            return Ok(Some(Gap::IncompleteIndex));
        }
    }
    Ok(uses_responses_api(db)?.then_some(Gap::Layout))
}

/// Hermes does not index a reply that it has stored only as the items of that API. Looking at every row for one would
/// cost as much as the scan that this is to spare, so the providers and the latest rows decide.
fn uses_responses_api(db: &ReadTransaction) -> Result<bool> {
    let lately = "SELECT 1 FROM messages WHERE id > (SELECT max(id) - 2000 FROM messages) AND octet_length(codex_message_items) > 2";
    let ever = "SELECT 1 FROM session_model_usage WHERE billing_provider LIKE '%codex%'";
    Ok(db.schema.messages.has("codex_message_items")
        && (db.exists(lately, [])? || db.schema.has(Feature::UsageByModel) && db.exists(ever, [])?))
}

/// FTS5 keeps its number of rows as the first varint of its record 1.
pub(super) fn indexed_rows(db: &ReadTransaction, table: &str) -> Result<u64> {
    let rows = db.first(&format!("SELECT block FROM {table}_data WHERE id = 1"), [], |row| {
        let ValueRef::Blob(record) = row.cell(0) else { return 0 };
        let length = record.iter().position(|byte| byte & 0x80 == 0).map_or(0, |last| last + 1);
        record[..length].iter().fold(0, |rows, byte| rows << 7 | u64::from(byte & 0x7f))
    })?;
    Ok(rows.unwrap_or(0))
}

/// A broken index is no reason to fail, since the messages can be read without it.
pub(super) fn unless_damaged<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::Damaged | ErrorKind::Database) => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// How many ids lie under `below`, of how many in all.
pub(super) fn remaining(db: &ReadTransaction, below: i64) -> Result<(u64, u64)> {
    let sql = "SELECT (SELECT min(id) FROM messages), (SELECT max(id) FROM messages)";
    let (first, last) = db.first(sql, [], |row| (row.count(0), row.count(1)))?.unwrap_or_default();
    Ok((u64::try_from(below).unwrap_or(0).min(last).saturating_sub(first), last.saturating_sub(first)))
}
