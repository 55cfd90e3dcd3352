//! The word that was probably meant, among those of the word index.

use std::collections::BTreeSet;

use super::super::plan::quote;
use crate::Result;
use crate::store::{Cells, ReadTransaction};

/// A shorter word is one slip away from too many others.
const SHORTEST: usize = 5;
const SHORTEST_WITH_TWO_SLIPS: usize = 8;
const LONGEST: usize = 24;
/// Enough to tell a usual word from another slip.
const MESSAGES_COUNTED: usize = 200;

/// The commonest word that is one slip away. A long word may have two, after its first three letters.
pub(super) fn meant_by(db: &ReadTransaction, typed: &str) -> Result<Option<String>> {
    let letters = typed.bytes().filter(u8::is_ascii_lowercase).count();
    if !typed.is_ascii() || !(SHORTEST..=LONGEST).contains(&typed.len()) || letters + 2 < typed.len() {
        return Ok(None);
    }
    let sql = format!("SELECT count(*) FROM (SELECT 1 FROM messages_fts(?) LIMIT {MESSAGES_COUNTED})");
    let mut known = Vec::new();
    for word in one_slip_away(typed) {
        known.push((db.count(&sql, [quote(&word)])?, word));
    }
    known.retain(|(messages, _)| *messages > 0);
    if known.is_empty() && typed.len() >= SHORTEST_WITH_TWO_SLIPS {
        // A view of the index, which lasts as long as the connection and stores nothing.
        let view = "CREATE VIRTUAL TABLE IF NOT EXISTS temp.terms USING fts5vocab(main, messages_fts, row)";
        db.connection.execute_batch(view)?;
        let sql = "SELECT doc, term FROM temp.terms WHERE term >= ?1 AND term < ?1 || '{'";
        known = db.all(sql, [&typed[..3]], |row| (row.count(0), row.text(1).unwrap_or_default()))?;
        known.retain(|(_, word)| word.is_ascii() && strsim::osa_distance(word, typed) <= 2);
    }
    Ok(known.into_iter().max().map(|(_, word)| word))
}

/// With a letter dropped, added, changed or swapped with the next. People seldom get the first one wrong.
fn one_slip_away(typed: &str) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    for at in 0..=typed.len() {
        let (head, tail) = typed.split_at(at);
        let rest = tail.get(1..);
        words.extend(rest.map(|rest| format!("{head}{rest}")));
        words.extend(tail.get(2..).map(|rest| format!("{head}{}{}{rest}", &tail[1..2], &tail[..1])));
        for letter in ('a'..='z').filter(|_| at > 0 || typed.len() > SHORTEST) {
            words.insert(format!("{head}{letter}{tail}"));
            words.extend(rest.map(|rest| format!("{head}{letter}{rest}")));
        }
    }
    words.retain(|word| word != typed && !super::stems::is_filler(word));
    words
}
