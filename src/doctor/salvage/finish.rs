//! Making a store of the rows that were found: indexes, placeholders, search, triggers, and the count of
//! what is lost.

use rusqlite::OptionalExtension;
use rusqlite::types::Value;

use super::gather::looks_like_a_message;
use super::{Leaf, Need, Salvage, Sort, walk};
use crate::Result;
use crate::doctor::{Known, placeholders, search_index};
use crate::store::{AtNul, Trigram};

impl Salvage<'_> {
    pub(super) fn create_indexes(&self) -> Result<()> {
        self.reporter.step("building the indexes")?;
        for index in self.catalog.all(Sort::Index) {
            if !index.create(self.draft)? && index.name == "idx_sessions_title_unique" {
                // An older copy of a row can have a title that has since moved on.
                self.draft.execute_batch(
                    "UPDATE sessions SET title = NULL
                     WHERE title IS NOT NULL AND rowid NOT IN (SELECT max(rowid) FROM sessions GROUP BY title)",
                )?;
                index.create(self.draft)?;
            }
        }
        Ok(())
    }

    pub(super) fn add_placeholders(&mut self) -> Result<()> {
        let (at, table) = (self.sessions, &self.tables[self.sessions]);
        let key = table.column("id").unwrap_or(0);
        self.notes.index_clues(at, key)?;
        let known = |id: &Value| {
            let Some(rowid) = self.notes.row_with(at, key, id)? else { return Ok(Known::default()) };
            let clues = self.notes.clues(at, rowid)?;
            let clue =
                |name| clues.iter().find(|(at, _)| Some(*at) == table.column(name)).map(|(_, it)| it.clone());
            Ok(Known { source: clue("source"), title: clue("title"), started_at: clue("started_at") })
        };
        self.losses.placeholders = placeholders::add(self.draft, !self.needs[at].is_none(), known)?;
        Ok(())
    }

    /// Must run before the placeholders take any row id.
    pub(super) fn count_losses(&mut self) -> Result<()> {
        let is_in_doubt =
            self.catalog.is_damaged || self.has_rejected_messages()? && self.trees_disagree()?;
        let lost = &mut self.losses.lost;
        lost.may_be_more = is_in_doubt;
        for (at, (table, need)) in self.tables.iter().zip(&self.needs).enumerate() {
            let is_unknown = !need.gaps.is_empty() && !need.has_full_list;
            let mut missing = 0;
            self.notes.each_wanted(at, |id, votes| {
                if need.vouches_for(id, votes) && !table.has_row(self.draft, id)? {
                    missing += 1;
                    if at == self.messages {
                        lost.messages.add(id);
                    }
                }
                Ok(())
            })?;
            if at == self.sessions {
                lost.sessions = missing;
            }
            if at == self.sessions || at == self.messages {
                lost.may_be_more |= is_unknown;
            } else if missing > 0 || is_unknown && !table.is_guessed() {
                lost.other_tables.push(table.name.clone());
            }
        }
        lost.other_tables.sort();
        lost.other_tables.dedup();
        Ok(())
    }

    /// Whether a page that is not free holds a message that was left out, as if it had been deleted.
    fn has_rejected_messages(&self) -> Result<bool> {
        for number in &self.stray_messages {
            self.reporter.cancel().check()?;
            let rows = Leaf::at(self.image, *number)?.into_iter().flat_map(|leaf| leaf.rows);
            for row in rows.filter(|row| looks_like_a_message(&row.record)) {
                if !self.tables[self.messages].has_row(self.draft, row.id)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Whether the trees may not all be of one state of the store, so that their silence about a row
    /// does not show that it was deleted. A log can be that of another file.
    fn trees_disagree(&self) -> Result<bool> {
        if self.image.has_log() || !self.needs.iter().all(Need::is_none) {
            return Ok(true);
        }
        let counts_more = "SELECT total(message_count) > (SELECT count(*) FROM messages) FROM sessions";
        Ok(self.tables[self.sessions].column("message_count").is_some()
            && self.draft.query_row(counts_more, [], |row| row.get(0))?)
    }

    /// Keeps the ids of lost and deleted rows from being given out again.
    pub(super) fn carry_sequences(&self) -> Result<()> {
        if !self.draft.table_exists(None, "sqlite_sequence")? {
            return Ok(());
        }
        let raise = |name: &str, reached: i64| {
            let sql = "UPDATE sqlite_sequence SET seq = max(seq, ?2) WHERE name = ?1";
            if self.draft.execute(sql, (name, reached))? == 0 && self.tables.iter().any(|it| it.name == name)
            {
                self.draft.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (name, reached))?;
            }
            Ok(())
        };
        let root = self.catalog.find("sqlite_sequence").map_or(0, |entry| entry.root);
        walk::table(self.image, root, self.reporter.cancel(), |leaf| {
            let pairs = leaf.rows.iter().filter_map(|row| row.record.text(0).zip(row.record.integer(1)));
            pairs.into_iter().try_for_each(|(name, reached)| raise(name, reached)).map(|()| true)
        })?;
        self.losses.lost.messages.ids.last().map_or(Ok(()), |[_, last]| raise("messages", *last))
    }

    pub(super) fn create_search_and_triggers(&self, trigram: &Trigram, at_nul: AtNul) -> Result<()> {
        for view in self.catalog.all(Sort::View) {
            view.create(self.draft)?;
        }
        for index in self.catalog.all(Sort::SearchIndex) {
            if !index.create(self.draft)? {
                search_index::leave_to_hermes(self.draft, &index.name)?;
            }
        }
        for trigger in self.catalog.all(Sort::Trigger) {
            trigger.create(self.draft)?;
        }
        trigram.set(self.nul_mode()?.unwrap_or(at_nul));
        search_index::fill_all(self.draft, self.reporter)
    }

    /// How the old index treated the newest message that starts with a NUL: it counted no trigrams for
    /// it, or some.
    fn nul_mode(&self) -> Result<Option<AtNul>> {
        let newest =
            "SELECT id FROM messages WHERE content >= char(0) AND content < char(1) ORDER BY id DESC LIMIT 1";
        let newest: Option<i64> = self.draft.query_row(newest, [], |row| row.get(0)).optional()?;
        let (Some(newest), Some(sizes)) = (newest, self.catalog.find("messages_fts_trigram_docsize")) else {
            return Ok(None);
        };
        let mut mode = None;
        walk::table(self.image, sizes.root, self.reporter.cancel(), |leaf| {
            let size = leaf.rows.iter().find(|row| row.id == newest).and_then(|row| row.record.value(1));
            if let Some(count) = size.and_then(|size| size.as_blob().ok()?.first()) {
                mode = Some(if *count == 0 { AtNul::Stop } else { AtNul::ReadOn });
            }
            Ok(true)
        })?;
        Ok(mode)
    }
}
