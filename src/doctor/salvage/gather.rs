//! Finding whole rows: first those that a table's tree still leads to, then those on stray pages.
//!
//! A stray page can hold rows that the user deleted. So a row is taken from one only if an index still
//! names it, or if it lies in a gap of its tree and no index is left to ask.

use rusqlite::types::{Type, ValueRef};

use super::{Gaps, Leaf, Place, Record, Row, Salvage, Sort, Table, walk};
use crate::store::{connect, prompts};
use crate::{Progress, Result};

/// No release's `messages` has fewer columns.
pub(super) const NARROWEST_MESSAGE: usize = 15;

/// What is known about the rows that a table is missing.
#[derive(Default)]
pub(super) struct Need {
    pub(super) gaps: Gaps,
    /// Whether an undamaged index lists every row, so that a row which none names was deleted.
    pub(super) has_full_list: bool,
    /// Whether an index names a row that the tree did not lead to.
    has_wanted: bool,
}

impl Need {
    pub(super) fn is_none(&self) -> bool {
        self.gaps.is_empty() && !self.has_wanted
    }

    /// Whether a row that is found on a page in use is one of those missing.
    pub(super) fn admits(&self, id: i64, votes: u64) -> bool {
        votes > 0 || self.gaps.contains(id) && !self.has_full_list
    }

    /// Whether a row surely existed. One index alone may only be stale.
    pub(super) fn vouches_for(&self, id: i64, votes: u64) -> bool {
        votes > 1 || votes == 1 && self.gaps.contains(id)
    }
}

impl Salvage<'_> {
    pub(super) fn follow_trees(&mut self) -> Result<()> {
        let mut pages = 0;
        for (at, table) in self.tables.iter().enumerate() {
            if !table.has_row_ids {
                let is_sound = walk::index(self.image, table.root, self.reporter.cancel(), |record| {
                    Ok(table.layout_of(record).is_some()
                        && table.insert(self.draft, None, table.values(record))?)
                })?;
                self.losses.lost.other_tables.extend((!is_sound).then(|| table.name.clone()));
                continue;
            }
            let mut claimed = std::mem::take(&mut self.claimed);
            let gaps = walk::table(self.image, table.root, self.reporter.cancel(), |leaf| {
                pages += 1;
                if pages % 1_024 == 0 {
                    self.reporter.show(Progress::at("reading the rows that can be reached"));
                }
                let fitting: Vec<_> =
                    leaf.rows.iter().filter(|row| table.layout_of(&row.record).is_some()).collect();
                if 2 * fitting.len() < leaf.rows.len() {
                    return Ok(false);
                }
                fitting.iter().try_for_each(|row| self.keep(at, leaf, row))?;
                let is_done = leaf.is_complete && fitting.len() == leaf.rows.len();
                Ok(is_done && claimed.insert(leaf.number))
            })?;
            (self.claimed, self.needs[at].gaps) = (claimed, gaps);
        }
        Ok(())
    }

    /// A torn row waits, since a whole copy of it may turn up.
    fn keep(&self, at: usize, leaf: &Leaf, row: &Row) -> Result<()> {
        let table = &self.tables[at];
        if row.record.is_whole {
            table.insert(self.draft, Some(row.id), table.values(&row.record)).map(drop)
        } else {
            self.notes.add_torn(at, &Place { id: row.id, page: leaf.number, cell: row.cell })
        }
    }

    /// Notes which rows the indexes name and the new file lacks, and what they say about them.
    pub(super) fn ask_indexes(&mut self) -> Result<()> {
        self.reporter.step("reading the indexes")?;
        let schema = connect::in_memory()?;
        for entry in self.catalog.tables().chain(self.catalog.all(Sort::Index)) {
            entry.create(&schema)?;
        }
        for (at, table) in self.tables.iter().enumerate().filter(|(_, table)| table.has_row_ids) {
            for index in table.indexes(&schema)? {
                let root = self.catalog.find(&index.name).map_or(0, |entry| entry.root);
                let (mut has_entries, mut has_wanted) = (false, false);
                let is_sound = walk::index(self.image, root, self.reporter.cancel(), |entry| {
                    let Some(id) = table.row_of(&index, entry) else { return Ok(false) };
                    has_entries = true;
                    if table.has_row(self.draft, id)? {
                        return Ok(true);
                    }
                    has_wanted = true;
                    self.notes.vote(at, id)?;
                    for (field, column) in index.columns.iter().enumerate() {
                        if let (Some(column), Some(value)) = (column, entry.value(field)) {
                            self.notes.add_clue(at, id, *column, value)?;
                        }
                    }
                    Ok(true)
                })?;
                self.needs[at].has_wanted |= has_wanted;
                // An empty page in the wrong place would look like an index of no rows.
                self.needs[at].has_full_list |= is_sound && has_entries && !index.is_partial;
            }
        }
        Ok(())
    }

    /// Reads every page that no tree accounted for. Free pages come last, as they hold the older copies.
    pub(super) fn scan_strays(&mut self) -> Result<()> {
        let lacks_rows = !self.needs.iter().all(Need::is_none);
        let total = self.image.page_count();
        for on_free_list in [false].into_iter().chain(lacks_rows.then_some(true)) {
            for number in 1..=total {
                if number % 1_024 == 0 && !on_free_list {
                    let progress = Progress::of("searching every page", number.into(), total.into());
                    self.reporter.advance(progress)?;
                }
                if self.claimed.contains(number) || self.free.contains(number) != on_free_list {
                    continue;
                }
                let Some(leaf) = Leaf::at(self.image, number)? else { continue };
                let has_messages =
                    !on_free_list && leaf.rows.iter().any(|row| looks_like_a_message(&row.record));
                self.stray_messages.extend(has_messages.then_some(number));
                if !lacks_rows {
                    continue;
                }
                match self.table_of(&leaf) {
                    Some(at) => self.take_strays(at, &leaf, on_free_list)?,
                    None => self.has_unknown_messages |= has_messages,
                }
            }
        }
        Ok(())
    }

    /// The table whose shape most rows of the page have. Among equals, one that is missing rows.
    fn table_of(&self, leaf: &Leaf) -> Option<usize> {
        let score = |table: &Table| {
            // Prompts have the shape of `state_meta`, and only their keys tell them apart.
            let is_its_own = |row: &&Row| {
                row.record.width() != 2
                    || row.record.text(0).is_some_and(prompts::is_key) == (table.name == prompts::TABLE)
            };
            let layouts = leaf.rows.iter().filter(is_its_own).filter_map(|row| table.layout_of(&row.record));
            layouts.fold((0, 0), |(fit, full), layout| {
                (fit + 1, full + usize::from(layout.len() == table.columns.len()))
            })
        };
        let tables = self.tables.iter().enumerate().filter(|(_, table)| table.has_row_ids);
        let ((fit, _), _, at) =
            tables.map(|(at, table)| (score(table), !self.needs[at].is_none(), at)).max()?;
        (2 * fit > leaf.rows.len()).then_some(at)
    }

    fn take_strays(&self, at: usize, leaf: &Leaf, on_free_list: bool) -> Result<()> {
        let (table, need) = (&self.tables[at], &self.needs[at]);
        for row in leaf.rows.iter().filter(|row| table.layout_of(&row.record).is_some()) {
            let votes = self.notes.votes(at, row.id)?;
            let is_wanted = if on_free_list {
                // Its overflow pages may have been used again, and so may its row id.
                need.vouches_for(row.id, votes)
                    && row.record.is_whole
                    && row.record.makes_sense()
                    && self.agrees_with_indexes(at, row)?
            } else {
                need.admits(row.id, votes)
            };
            if is_wanted {
                if votes == 0 && !table.has_row(self.draft, row.id)? {
                    self.has_unconfirmed.set(true);
                }
                self.keep(at, leaf, row)?;
            }
        }
        Ok(())
    }

    fn agrees_with_indexes(&self, at: usize, row: &Row) -> Result<bool> {
        let values = self.tables[at].values(&row.record);
        Ok(self.notes.clues(at, row.id)?.iter().all(|(column, clue)| {
            let stored = values.iter().find(|(at, _)| at == column);
            stored.is_none_or(|(_, value)| *value == ValueRef::from(clue))
        }))
    }
}

pub(super) fn looks_like_a_message(record: &Record) -> bool {
    record.width() >= NARROWEST_MESSAGE && record.types().take(3).eq([Type::Null, Type::Text, Type::Text])
}
