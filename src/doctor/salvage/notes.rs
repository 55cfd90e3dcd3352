//! What a salvage has to remember about single rows. It is kept on disk, so that memory does not grow.

use std::path::Path;

use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, OptionalExtension};

use crate::store::{Cells, snapshot};
use crate::{Cancel, Result};

/// Tables go by their place in the salvage's list, and columns by their number.
const SCHEMA: &str = "
    BEGIN;
    -- How many indexes name a row that its table's tree did not lead to.
    CREATE TABLE wanted (tbl, id, votes, PRIMARY KEY (tbl, id)) WITHOUT ROWID;
    -- The values that those indexes hold for it.
    CREATE TABLE clue (tbl, id, col, value, PRIMARY KEY (tbl, id, col)) WITHOUT ROWID;
    -- Where to find a row whose overflow chain is broken.
    CREATE TABLE torn (tbl, id, page, cell, PRIMARY KEY (tbl, id)) WITHOUT ROWID;
    -- Where to find the search index's copy of a message that is missing or torn.
    CREATE TABLE copy (id INTEGER PRIMARY KEY, page, cell);";

pub(super) struct Notes(Connection);

/// A row id, and the cell that holds something for it.
pub(super) struct Place {
    pub(super) id: i64,
    pub(super) page: u32,
    pub(super) cell: usize,
}

impl Notes {
    pub(super) fn create(path: &Path, cancel: &Cancel) -> Result<Self> {
        let connection = snapshot::create(path, cancel)?;
        connection.execute_batch("PRAGMA journal_mode = OFF; PRAGMA cache_size = -16000")?;
        connection.execute_batch(SCHEMA)?;
        Ok(Self(connection))
    }

    pub(super) fn vote(&self, table: usize, id: i64) -> Result<()> {
        let sql = "INSERT INTO wanted VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET votes = votes + 1";
        self.0.prepare_cached(sql)?.execute((table as i64, id))?;
        Ok(())
    }

    pub(super) fn votes(&self, table: usize, id: i64) -> Result<u64> {
        let mut query = self.0.prepare_cached("SELECT votes FROM wanted WHERE tbl = ? AND id = ?")?;
        Ok(query.query_row((table as i64, id), |row| Ok(row.count(0))).optional()?.unwrap_or(0))
    }

    pub(super) fn each_wanted(
        &self,
        table: usize,
        mut look: impl FnMut(i64, u64) -> Result<()>,
    ) -> Result<()> {
        let mut query = self.0.prepare("SELECT id, votes FROM wanted WHERE tbl = ? ORDER BY id")?;
        let mut rows = query.query([table as i64])?;
        while let Some(row) = rows.next()? {
            look(row.get(0)?, row.count(1))?;
        }
        Ok(())
    }

    pub(super) fn add_clue(&self, table: usize, id: i64, column: usize, value: ValueRef) -> Result<()> {
        let mut insert = self.0.prepare_cached("INSERT OR IGNORE INTO clue VALUES (?, ?, ?, ?)")?;
        insert.execute((table as i64, id, column as i64, value))?;
        Ok(())
    }

    /// In the order of the columns.
    pub(super) fn clues(&self, table: usize, id: i64) -> Result<Vec<(usize, Value)>> {
        let mut query =
            self.0.prepare_cached("SELECT col, value FROM clue WHERE tbl = ? AND id = ? ORDER BY col")?;
        let clues = query.query_map((table as i64, id), |row| Ok((row.count(0) as usize, row.owned(1))))?;
        Ok(clues.collect::<Result<_, _>>()?)
    }

    /// Makes [`Self::row_with`] quick.
    pub(super) fn index_clues(&self, table: usize, column: usize) -> Result<()> {
        let sql = format!("CREATE INDEX by_value ON clue (value) WHERE tbl = {table} AND col = {column}");
        Ok(self.0.execute_batch(&sql)?)
    }

    pub(super) fn row_with(&self, table: usize, column: usize, value: &Value) -> Result<Option<i64>> {
        let sql = format!(
            "SELECT id FROM clue INDEXED BY by_value WHERE tbl = {table} AND col = {column} AND value = ?"
        );
        Ok(self.0.prepare_cached(&sql)?.query_row([value], |row| row.get(0)).optional()?)
    }

    pub(super) fn add_torn(&self, table: usize, place: &Place) -> Result<()> {
        let mut insert = self.0.prepare_cached("INSERT OR IGNORE INTO torn VALUES (?, ?, ?, ?)")?;
        insert.execute((table as i64, place.id, place.page, place.cell as i64))?;
        Ok(())
    }

    pub(super) fn is_torn(&self, table: usize, id: i64) -> Result<bool> {
        Ok(self
            .0
            .prepare_cached("SELECT 1 FROM torn WHERE tbl = ? AND id = ?")?
            .exists((table as i64, id))?)
    }

    pub(super) fn each_torn(&self, table: usize, look: impl FnMut(Place) -> Result<()>) -> Result<()> {
        self.each_place(&format!("SELECT id, page, cell FROM torn WHERE tbl = {table} ORDER BY id"), look)
    }

    pub(super) fn add_copy(&self, place: &Place) -> Result<()> {
        let mut insert = self.0.prepare_cached("INSERT OR IGNORE INTO copy VALUES (?, ?, ?)")?;
        insert.execute((place.id, place.page, place.cell as i64))?;
        Ok(())
    }

    pub(super) fn copy_of(&self, id: i64) -> Result<Option<Place>> {
        let mut query = self.0.prepare_cached("SELECT id, page, cell FROM copy WHERE id = ?")?;
        Ok(query.query_row([id], Place::of).optional()?)
    }

    pub(super) fn each_copy(&self, look: impl FnMut(Place) -> Result<()>) -> Result<()> {
        self.each_place("SELECT id, page, cell FROM copy ORDER BY id", look)
    }

    fn each_place(&self, sql: &str, mut look: impl FnMut(Place) -> Result<()>) -> Result<()> {
        self.0.prepare(sql)?.query_map([], Place::of)?.try_for_each(|place| look(place?))
    }
}

impl Place {
    fn of(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        Ok(Self { id: row.get(0)?, page: row.get(1)?, cell: row.count(2) as usize })
    }
}
