//! The database that a check looks at, and how much of it the check may read.

use rusqlite::{Connection, Params, Row};

use super::watch::Watch;
use crate::store::location::Location;
use crate::store::{Reader, failure, snapshot};
use crate::{Error, ErrorKind, Home, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    /// A few hundred pages.
    Glance,
    /// The newest rows, and probes spread over the rest.
    Sample,
    /// Every page and every row.
    Whole,
    /// Also every word in the search indexes, which takes many times longer.
    Thorough,
}

impl Reach {
    /// How many of the newest messages to look at, or `None` for all.
    pub(super) fn newest_messages(self) -> Option<i64> {
        match self {
            Self::Glance => Some(100),
            Self::Sample => Some(10_000),
            Self::Whole | Self::Thorough => None,
        }
    }

    /// A session takes several pages, so fewer are read.
    pub(super) fn newest_sessions(self) -> Option<i64> {
        self.newest_messages().map(|messages| messages / 10)
    }
}

pub(super) struct Patient<'a> {
    pub(super) location: &'a Location,
    pub(super) home: &'a Home,
    /// `None` for a private copy, which may be written to.
    pub(super) live: Option<&'a Reader>,
    pub(super) reach: Reach,
    pub(super) watch: &'a Watch,
}

impl Patient<'_> {
    /// Runs `query` on a connection of its own. It may run more than once.
    pub(super) fn look<T>(&self, mut query: impl FnMut(&Connection) -> Result<T>) -> Result<T> {
        match self.live {
            Some(reader) => reader.connect(|connection, _| query(connection))?.ok_or_else(|| {
                Error::new(ErrorKind::NotFound, format!("{} is gone", self.location.database.display()))
            }),
            None => snapshot::open(&self.location.database, self.watch.cancel())
                .and_then(|copy| query(&copy))
                .map_err(|error| failure::explain_disk(error, &self.location.database)),
        }
    }

    /// Whether `error` stops the checks, where any other is a finding. A copy's disk says nothing of the store.
    pub(super) fn is_stopped_by(&self, error: &Error) -> bool {
        matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::Busy)
            || error.kind() == ErrorKind::Io && self.live.is_none()
    }

    pub(super) fn name(&self) -> String {
        self.location.database.file_name().unwrap_or_default().display().to_string()
    }
}

/// Short forms for the doctor's queries, which cannot count on the schema that a `Visit` needs.
pub(super) trait Ask {
    fn all<T>(&self, sql: &str, parameters: impl Params, read: impl FnMut(&Row) -> T) -> Result<Vec<T>>;

    fn count(&self, sql: &str, parameters: impl Params) -> Result<u64> {
        let counts = self.all(sql, parameters, |row| crate::store::cell::Cells::count(row, 0))?;
        Ok(counts.first().copied().unwrap_or(0))
    }

    fn texts(&self, sql: &str, parameters: impl Params) -> Result<Vec<String>> {
        self.all(sql, parameters, |row| crate::store::cell::Cells::text(row, 0).unwrap_or_default())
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

impl Ask for Connection {
    fn all<T>(&self, sql: &str, parameters: impl Params, mut read: impl FnMut(&Row) -> T) -> Result<Vec<T>> {
        Ok(self.prepare_cached(sql)?.query_map(parameters, |row| Ok(read(row)))?.collect::<Result<_, _>>()?)
    }
}
