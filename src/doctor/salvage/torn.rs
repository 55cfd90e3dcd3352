//! Rows whose chain of overflow pages is broken. Their first cells are read, and indexes supply others.

use rusqlite::types::ValueRef;

use super::{Filled, Parts, Place, Record, Salvage};
use crate::Result;
use crate::doctor::placeholders;

impl Salvage<'_> {
    pub(super) fn record_at(&self, place: &Place) -> Result<Option<Record>> {
        let bytes = self.image.page(place.page)?;
        let cell = self.image.parse(&bytes, place.page).and_then(|page| page.cell(place.cell));
        Ok(cell.map(|cell| Record::read(self.image, &cell)).transpose()?.flatten())
    }

    /// Only sessions and messages are worth having in part. Half a row of another table could mislead Hermes.
    pub(super) fn restore_torn_rows(&mut self) -> Result<()> {
        let mut losses = std::mem::take(&mut self.losses);
        for (at, table) in self.tables.iter().enumerate() {
            self.notes.each_torn(at, |place| {
                if table.has_row(self.draft, place.id)? {
                    return Ok(());
                }
                if at != self.messages && at != self.sessions {
                    losses.lost.other_tables.push(table.name.clone());
                } else if self.restore_torn(at, &place)? {
                    if at == self.messages {
                        self.borrow_timestamp(place.id)?;
                        losses.partial_messages.add(place.id);
                    } else {
                        losses.partial_sessions += 1;
                    }
                }
                Ok(())
            })?;
        }
        self.losses = losses;
        Ok(())
    }

    fn restore_torn(&self, at: usize, place: &Place) -> Result<bool> {
        let table = &self.tables[at];
        let Some(record) = self.record_at(place)? else { return Ok(false) };
        let clues = self.notes.clues(at, place.id)?;
        let copy = self.notes.copy_of(place.id)?.filter(|_| at == self.messages);
        let copy = copy.map(|place| self.record_at(&place)).transpose()?.flatten();
        let parts = copy.as_ref().and_then(|copy| copy.value(1)?.as_bytes().ok()).map(Parts::split);
        let copied = parts
            .iter()
            .flat_map(Parts::cells)
            .filter_map(|(name, value)| Some((table.column(name)?, value)));
        // Half of any other text, such as JSON or a system prompt, would do more harm than none.
        let cut_content = table.layout_of(&record).and_then(|layout| {
            let field = layout.iter().position(|column| Some(*column) == table.column("content"))?;
            Some((layout[field], ValueRef::from(record.start_of_text(field)?)))
        });
        let mut values: Vec<Filled> = table.values(&record);
        let indexed = clues.iter().map(|(column, value)| (*column, value.into()));
        for (column, value) in indexed.chain(copied).chain(cut_content) {
            if values.iter().all(|(filled, _)| *filled != column) {
                values.push((column, value));
            }
        }
        let key = table.column(if at == self.messages { "session_id" } else { "id" });
        Ok(values.iter().any(|(column, _)| Some(*column) == key)
            && table.insert(self.draft, Some(place.id), values)?)
    }

    /// Runs once all messages are in, since a torn session's counts and times come from them.
    pub(super) fn settle_torn_sessions(&self) -> Result<()> {
        self.notes.each_torn(self.sessions, |place| {
            let (table, Some(record)) = (&self.tables[self.sessions], self.record_at(&place)?) else {
                return Ok(());
            };
            let values = table.values(&record);
            let is_lost = |name| values.iter().all(|(column, _)| Some(*column) != table.column(name));
            if is_lost("started_at") || is_lost("message_count") {
                placeholders::recount(self.draft, place.id)?;
            }
            if is_lost("end_reason") {
                placeholders::keep_children_listed(self.draft, place.id)
            } else {
                Ok(())
            }
        })
    }
}
