//! The definitions of tables, indexes, views and triggers that survive in `sqlite_master`.

use rusqlite::Connection;

use super::image::Image;
use super::page::PageSet;
use super::record::Record;
use super::walk::{self, Leaf};
use crate::doctor::tolerate;
use crate::store::create;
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
        Some(Self { sort, name: name.to_owned(), root: record.integer(3)?.try_into().ok()?, sql, position })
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
        let gaps = walk::table(image, 1, cancel, |leaf, is_complete| Ok(catalog.take(leaf) && is_complete))?;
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

    /// Adds, from the schema of a new store, whatever definition is missing.
    pub(super) fn fill_in(&mut self) -> Result<()> {
        let new_store = Connection::open_in_memory()?;
        new_store.execute_batch(&create::schema())?;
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
            if self.find(&name).is_none() && !(has_later_search && sort == Sort::SearchIndex) {
                self.entries.push(Entry { sort, name, root: 0, sql: Some(sql), position: i64::MAX });
            }
        }
        Ok(())
    }

    /// Forgets the tables whose definitions SQLite does not accept.
    pub(super) fn drop_unusable_tables(&mut self) -> Result<()> {
        let (trial, mut unusable) = (Connection::open_in_memory()?, Vec::new());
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
