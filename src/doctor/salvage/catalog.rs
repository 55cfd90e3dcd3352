//! The definitions of tables, indexes, views and triggers that survive in `sqlite_master`.

use rusqlite::Connection;

use super::layout::{History, Shapes};
use super::{Image, Leaf, PageSet, Record, walk};
use crate::doctor::tolerate;
use crate::store::known_columns::create_table;
use crate::store::{MESSAGES, NEWEST_KNOWN_VERSION, NewSearch, SESSIONS, connect, new_store};
use crate::{Cancel, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sort {
    Table,
    SearchIndex,
    Index,
    View,
    Trigger,
}

pub(super) struct Entry {
    pub(super) sort: Sort,
    pub(super) name: String,
    /// 0 for a definition that we supply because the store's own is lost.
    pub(super) root: u32,
    /// `None` for an index that a constraint brings with it.
    pub(super) sql: Option<String>,
    /// For a definition that we supply, the widths of rows from before each upgrade.
    pub(super) earlier_widths: Vec<usize>,
    position: i64,
}

impl Entry {
    fn of(position: i64, record: &Record) -> Option<Self> {
        let sql = match record.value(4).filter(|_| record.width() == 5)?.as_str_or_null().ok()? {
            Some(sql) if !sql.starts_with("CREATE ") => return None,
            sql => sql.map(str::to_owned),
        };
        let sort = match record.text(0)? {
            "table" if sql.as_ref()?.starts_with("CREATE VIRTUAL") => Sort::SearchIndex,
            "table" => Sort::Table,
            "index" => Sort::Index,
            "view" => Sort::View,
            "trigger" => Sort::Trigger,
            _ => return None,
        };
        // A table's row has its name twice, so one of the two can be damaged.
        let mut names = (1..=if sort == Sort::Table { 2 } else { 1 }).filter_map(|field| record.text(field));
        let name =
            names.find(|name| !name.contains('\0') && sql.as_ref().is_none_or(|sql| sql.contains(name)))?;
        let root = record.integer(3)?.try_into().ok()?;
        Some(Self { sort, name: name.to_owned(), root, sql, earlier_widths: Vec::new(), position })
    }

    fn supplied(sort: Sort, name: String, sql: String) -> Self {
        Self { sort, name, root: 0, sql: Some(sql), earlier_widths: Vec::new(), position: i64::MAX }
    }

    /// Makes the object, and returns whether SQLite accepted the definition.
    pub(super) fn create(&self, draft: &Connection) -> Result<bool> {
        let Some(sql) = &self.sql else { return Ok(true) };
        // Unlike a batch, this refuses a second statement hidden in the stored text.
        Ok(tolerate(draft.execute(sql, []).map_err(Into::into))?.is_some())
    }
}

#[derive(Default)]
pub(super) struct Catalog {
    entries: Vec<Entry>,
    /// Whether definitions may be missing.
    pub(super) is_damaged: bool,
}

impl Catalog {
    pub(super) fn read(image: &Image, free: &PageSet, cancel: &Cancel) -> Result<Self> {
        let mut catalog = Self::default();
        let gaps = walk::table(image, 1, cancel, |leaf| Ok(catalog.take(leaf) && leaf.is_complete))?;
        catalog.is_damaged =
            !gaps.is_empty() || ["sessions", "messages"].iter().any(|it| catalog.find(it).is_none());
        if catalog.is_damaged {
            for number in (1..=image.page_count()).filter(|number| !free.contains(*number)) {
                cancel.check()?;
                if let Some(leaf) = Leaf::at(image, number)? {
                    catalog.take(&leaf);
                }
            }
        }
        catalog.entries.sort_by_key(|entry| entry.position);
        Ok(catalog)
    }

    /// Returns whether every row was a definition.
    fn take(&mut self, leaf: &Leaf) -> bool {
        let mut taken = 0;
        for entry in leaf.rows.iter().filter_map(|row| Entry::of(row.id, &row.record)) {
            taken += 1;
            let length = |entry: &Entry| entry.sql.as_ref().map_or(0, String::len);
            match self.entries.iter_mut().find(|known| known.name == entry.name) {
                // Hermes only ever adds columns, so of two versions the longer is the newer.
                Some(known) if entry.sort == Sort::Table && length(&entry) > length(known) => *known = entry,
                Some(_) => {}
                None => self.entries.push(entry),
            }
        }
        taken == leaf.rows.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn find(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    pub(super) fn all(&self, sort: Sort) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.sort == sort)
    }

    /// The tables that hold data of their own: neither SQLite's nor those behind a search index.
    pub(super) fn tables(&self) -> impl Iterator<Item = &Entry> {
        let is_shadow = |name: &str| {
            name.rsplit_once('_').is_some_and(|(index, part)| {
                ["data", "idx", "content", "docsize", "config"].contains(&part)
                    && (index.starts_with("messages_fts")
                        || self.find(index).is_some_and(|it| it.sort == Sort::SearchIndex))
            })
        };
        self.all(Sort::Table)
            .filter(move |table| !table.name.starts_with("sqlite_") && !is_shadow(&table.name))
    }

    /// Whether the store's own version, if that can still be read, is later than any that petasos knows.
    pub(super) fn is_of_unknown_version(&self, image: &Image, cancel: &Cancel) -> Result<bool> {
        let mut is_unknown = false;
        walk::table(image, self.find("schema_version").map_or(0, |entry| entry.root), cancel, |leaf| {
            let is_later =
                |record: &Record| record.width() == 1 && record.integer(0) > Some(NEWEST_KNOWN_VERSION);
            is_unknown |= leaf.rows.iter().any(|row| is_later(&row.record));
            Ok(true)
        })?;
        Ok(is_unknown)
    }

    /// Adds whatever definition is missing: that of sessions and messages from their rows, and any other from
    /// a new store.
    pub(super) fn fill_in(&mut self, image: &Image, free: &PageSet, cancel: &Cancel) -> Result<()> {
        let mut lost = vec![("sessions", SESSIONS), ("messages", MESSAGES)];
        lost.retain(|(name, _)| self.find(name).is_none());
        if !lost.is_empty() {
            let shapes = Shapes::read(image, free, cancel)?;
            for (name, known) in lost {
                let History { columns, widths } = shapes.likeliest(known);
                let entry = Entry::supplied(Sort::Table, name.into(), create_table(name, columns));
                self.entries.push(Entry { earlier_widths: widths, ..entry });
            }
        }
        let new_store = connect::in_memory()?;
        new_store.execute_batch(&new_store::definitions(NewSearch::Inline))?;
        // A table that the store never had could only draw in the stray rows of another.
        let sessions = self.find("sessions").and_then(|entry| entry.sql.clone()).unwrap_or_default();
        let had = |table: &str| match table {
            "system_prompts" => sessions.contains("system_prompt_hash"),
            "session_model_usage" => sessions.contains("profile_name"),
            "session_turn_leases" | "gateway_routing" => false,
            _ => true,
        };
        // Our search indexes keep their own text, and must not be mixed with the later kind.
        let has_later_search = self.entries.iter().any(|entry| {
            entry.name.starts_with("messages_fts")
                && entry.sql.as_ref().is_some_and(|sql| {
                    sql.contains("_src") || sql.contains("content_rowid") || sql.contains("'delete'")
                })
        });
        let mut listing =
            new_store.prepare("SELECT type, name, sql FROM sqlite_master WHERE sql IS NOT NULL")?;
        let mut rows = listing.query([])?;
        while let Some(row) = rows.next()? {
            let (kind, name, sql): (String, String, String) = (row.get(0)?, row.get(1)?, row.get(2)?);
            let sort = match kind.as_str() {
                "table" if sql.starts_with("CREATE VIRTUAL") => Sort::SearchIndex,
                "table" => Sort::Table,
                "index" => Sort::Index,
                _ => continue,
            };
            if self.find(&name).is_none() && had(&name) && !(has_later_search && sort == Sort::SearchIndex) {
                self.entries.push(Entry::supplied(sort, name, sql));
            }
        }
        Ok(())
    }

    /// Forgets the tables whose definitions SQLite does not accept.
    pub(super) fn drop_unusable_tables(&mut self) -> Result<()> {
        let (trial, mut unusable) = (connect::in_memory()?, Vec::new());
        for table in self.tables() {
            if !table.create(&trial)? || !trial.table_exists(None, table.name.as_str())? {
                unusable.push(table.name.clone());
            }
        }
        self.is_damaged |= !unusable.is_empty();
        self.entries.retain(|entry| !unusable.contains(&entry.name));
        Ok(())
    }
}
