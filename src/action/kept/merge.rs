//! Bringing the messages of a copy up to date, with no turn dropped.
//!
//! A copy keeps each message's id. A store that was replaced gives the same ids to other messages, and then the
//! session's ids get an offset.

use std::collections::HashMap;

use crate::{Error, Result};

/// Offsets are multiples of this, which no store's own ids reach.
pub(crate) const ID_STEP: i64 = 10_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Message {
    pub(super) id: i64,
    /// A digest of who said what, and when.
    pub(super) speech: u64,
    /// A digest of every cell but the id.
    pub(super) cells: u64,
    pub(super) bytes: u64,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Merge {
    pub(super) offset: i64,
    /// These two have the store's ids.
    pub(super) insert: Vec<Message>,
    pub(super) update: Vec<Message>,
    /// Rows of the copy that are among `insert` under other ids.
    pub(super) delete: Vec<i64>,
    /// Rows of the copy that the store no longer has. They stay, as history that is not replayed.
    pub(super) retire: Vec<i64>,
}

/// Both lists are in the order of their ids. `is_taken` tells whether the kept store has any of some ids.
pub(super) fn merge(
    stored: &[Message],
    copied: &[Message],
    mut offset: i64,
    is_taken: impl Fn(&[i64]) -> Result<bool>,
) -> Result<Merge> {
    let too_high = || Error::unsupported("a message's id is too high to be kept");
    loop {
        stored.last().map_or(Some(0), |last| last.id.checked_add(offset)).ok_or_else(too_high)?;
        if let Some(merge) = with_offset(stored, copied, offset)
            && !is_taken(&merge.insert.iter().map(|it| it.id + offset).collect::<Vec<_>>())?
        {
            return Ok(merge);
        }
        let above_copy = copied.last().map_or(0, |last| last.id / ID_STEP * ID_STEP);
        offset = offset.max(above_copy).checked_add(ID_STEP).ok_or_else(too_high)?;
    }
}

/// `None` if a row of the copy is in the way.
fn with_offset(stored: &[Message], copied: &[Message], offset: i64) -> Option<Merge> {
    let mut unmatched: HashMap<_, _> = copied.iter().map(|copy| (copy.id, copy)).collect();
    let (mut merge, mut new_speech) = (Merge { offset, ..Merge::default() }, HashMap::<u64, usize>::new());
    for message in stored {
        match unmatched.remove(&(message.id + offset)) {
            Some(copy) if copy.speech != message.speech => return None,
            Some(copy) => merge.update.extend((copy.cells != message.cells).then_some(*message)),
            None => {
                merge.insert.push(*message);
                *new_speech.entry(message.speech).or_default() += 1;
            }
        }
    }
    let mut gone: Vec<_> = copied.iter().filter(|copy| unmatched.contains_key(&copy.id)).collect();
    // Only from the end, since a turn that is gone must stay behind those that came before it.
    let mut is_back = |copy: &mut &Message| {
        new_speech.get_mut(&copy.speech).filter(|left| **left > 0).map(|left| *left -= 1).is_some()
    };
    while let Some(copy) = gone.pop_if(&mut is_back) {
        merge.delete.push(copy.id);
    }
    merge.retire = gone.iter().map(|copy| copy.id).collect();
    let is_all_new = merge.insert.len() == stored.len();
    let comes_first =
        stored.first().zip(merge.retire.last()).is_some_and(|(new, old)| new.id + offset < *old);
    (!(is_all_new && comes_first)).then_some(merge)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn messages(rows: &[(i64, char)]) -> Vec<Message> {
        rows.iter()
            .map(|(id, said)| Message {
                id: *id,
                speech: said.to_ascii_lowercase() as u64,
                cells: *said as u64,
                bytes: 0,
            })
            .collect()
    }

    /// The copy afterwards, with the rows that are not replayed in brackets.
    fn after(copied: &[(i64, char)], stored: &[(i64, char)], taken: &[i64]) -> (String, i64) {
        let merge =
            merge(&messages(stored), &messages(copied), 0, |ids| Ok(ids.iter().any(|id| taken.contains(id))))
                .unwrap();
        let mut rows: std::collections::BTreeMap<_, _> =
            copied.iter().map(|(id, said)| (*id, said.to_string())).collect();
        rows.retain(|id, _| !merge.delete.contains(id));
        merge.retire.iter().for_each(|id| drop(rows.insert(*id, format!("[{}]", rows[id]))));
        for message in merge.insert.iter().chain(&merge.update) {
            rows.insert(message.id + merge.offset, char::from(message.cells as u8).to_string());
        }
        (rows.into_values().collect(), merge.offset)
    }

    #[test]
    fn no_turn_is_dropped_whatever_became_of_the_session() {
        let copy = [(5, 'a'), (6, 'b'), (7, 'c')];
        for (stored, taken, expected) in [
            (&[(5, 'a'), (6, 'B'), (7, 'c'), (9, 'd')][..], &[][..], ("aBcd", 0)),
            (&[(5, 'a')], &[], ("a[b][c]", 0)),
            (&[], &[], ("[a][b][c]", 0)),
            (&[(8, 'a'), (9, 'b'), (10, 'c')], &[], ("abc", 0)),
            (&[(8, 'a'), (9, 'b')], &[], ("[a][b][c]ab", 0)),
            (&[(5, 'a'), (6, 'x'), (7, 'c')], &[], ("[a][b]axc", ID_STEP)),
            (&[(1, 'x')], &[], ("[a][b][c]x", ID_STEP)),
            (&[(1, 'a'), (2, 'b'), (3, 'c')], &[2, ID_STEP + 3], ("abc", 2 * ID_STEP)),
        ] {
            assert_eq!(after(&copy, stored, taken), (expected.0.to_owned(), expected.1), "{stored:?}");
        }
    }
}
