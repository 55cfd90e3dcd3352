//! One consistent look at a store.

use std::ops::ControlFlow;

use rusqlite::{Connection, Params, Row};

use super::{Cells, DatabaseState, Pins, Queries, Schema, SecondConnection, Topic};
use crate::{Clock, Home, Result};

/// What a [`Reader`](super::Reader) or a write transaction lends to a query. All that is read through
/// one read comes from the same moment.
pub struct ReadTransaction<'a> {
    pub(crate) connection: &'a Connection,
    pub(crate) schema: &'a Schema,
    pub(crate) home: &'a Home,
    /// `None` where there is no store.
    pub(crate) state: Option<&'static DatabaseState>,
    /// Unix seconds.
    pub(crate) now: f64,
    pub(super) second: Option<&'a SecondConnection<'a>>,
    /// The kept store, in a read that takes it in. SQL on `connection` never sees it.
    pub(crate) kept: Option<&'a ReadTransaction<'a>>,
}

impl<'a> ReadTransaction<'a> {
    /// A read on a connection that the caller has opened.
    pub(crate) fn on(
        connection: &'a Connection,
        schema: &'a Schema,
        home: &'a Home,
        state: Option<&'static DatabaseState>,
    ) -> Self {
        Self { connection, schema, home, state, now: Clock::system().now(), second: None, kept: None }
    }
}

impl ReadTransaction<'_> {
    /// Calls `look` on each row until it breaks. It may run further queries meanwhile.
    pub(crate) fn each<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        mut look: impl FnMut(&Row) -> Result<ControlFlow<T>>,
    ) -> Result<Option<T>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query(parameters)?;
        while let Some(row) = rows.next()? {
            if let ControlFlow::Break(found) = look(row)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    pub(crate) fn all<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> T,
    ) -> Result<Vec<T>> {
        self.connection.all(sql, parameters, read)
    }

    pub(crate) fn first<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        mut read: impl FnMut(&Row) -> T,
    ) -> Result<Option<T>> {
        self.each(sql, parameters, |row| Ok(ControlFlow::Break(read(row))))
    }

    /// The number in the first cell, or 0.
    pub(crate) fn count(&self, sql: &str, parameters: impl Params) -> Result<u64> {
        Ok(self.first(sql, parameters, |row| row.count(0))?.unwrap_or(0))
    }

    pub(crate) fn exists(&self, sql: &str, parameters: impl Params) -> Result<bool> {
        Ok(self.connection.prepare_cached(sql)?.exists(parameters)?)
    }

    pub(crate) fn has_session(&self, id: &str) -> Result<bool> {
        self.exists("SELECT 1 FROM sessions WHERE id = ?", [id])
    }

    /// The number in `schema_version`. It tells which Hermes last migrated the store, but not which
    /// columns exist.
    pub(crate) fn version(&self) -> Result<Option<i64>> {
        if !self.schema.has_table("schema_version") {
            return Ok(None);
        }
        Ok(self.first("SELECT version FROM schema_version", [], |row| row.integer(0))?.flatten())
    }

    /// The pins in our own folder. A file that cannot be read is a warning: it must not hide the list.
    pub(crate) fn own_pins(&self) -> Pins {
        let Some(state) = self.state else { return Pins::default() };
        let pins = Pins::read(self.home);
        state.warnings.set(Topic::Pins, pins.as_ref().err().cloned());
        pins.unwrap_or_default()
    }
}
