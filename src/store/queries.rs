//! Short forms of queries, on a connection to a database of any schema.

use rusqlite::{Connection, Params, Row};

use super::Cells;
use crate::Result;

pub(crate) trait Queries {
    fn all<T>(&self, sql: &str, parameters: impl Params, read: impl FnMut(&Row) -> T) -> Result<Vec<T>>;

    fn count(&self, sql: &str, parameters: impl Params) -> Result<u64> {
        let counts = self.all(sql, parameters, |row| row.count(0))?;
        Ok(counts.first().copied().unwrap_or(0))
    }

    fn texts(&self, sql: &str, parameters: impl Params) -> Result<Vec<String>> {
        self.all(sql, parameters, |row| row.text(0).unwrap_or_default())
    }

    fn has(&self, name: &str) -> Result<bool> {
        Ok(self.count("SELECT count(*) FROM sqlite_master WHERE name = ?", [name])? > 0)
    }

    /// The row id above which `table` has at most its `newest` rows. With `None`, all lie above it.
    fn floor(&self, table: &str, newest: Option<i64>) -> Result<i64> {
        let Some(newest) = newest else { return Ok(i64::MIN) };
        Ok(self.count(&format!("SELECT max(rowid) FROM {table}"), [])? as i64 - newest)
    }
}

impl Queries for Connection {
    fn all<T>(&self, sql: &str, parameters: impl Params, mut read: impl FnMut(&Row) -> T) -> Result<Vec<T>> {
        Ok(self.prepare_cached(sql)?.query_map(parameters, |row| Ok(read(row)))?.collect::<Result<_, _>>()?)
    }
}
