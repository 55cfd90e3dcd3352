//! The database that a check looks at, and how much of it the check may read.

use rusqlite::Connection;

use super::Reporter;
use crate::store::{Location, Reader, failure, snapshot};
use crate::{Error, ErrorKind, Home, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    /// A few hundred pages.
    Quick,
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
            Self::Quick => Some(100),
            Self::Sample => Some(10_000),
            Self::Whole | Self::Thorough => None,
        }
    }

    /// A session takes several pages, so fewer are read.
    pub(super) fn newest_sessions(self) -> Option<i64> {
        self.newest_messages().map(|messages| messages / 10)
    }
}

pub(super) struct CheckContext<'a> {
    pub(super) location: &'a Location,
    pub(super) home: &'a Home,
    /// `None` for a private copy, which may be written to.
    pub(super) live: Option<&'a Reader>,
    pub(super) reach: Reach,
    pub(super) reporter: &'a Reporter,
}

impl CheckContext<'_> {
    /// Runs `query` on a connection of its own. It may run more than once.
    pub(super) fn look<T>(&self, mut query: impl FnMut(&Connection) -> Result<T>) -> Result<T> {
        match self.live {
            Some(reader) => reader
                .connect(|connection, _| query(connection))?
                .ok_or_else(|| Error::not_found(format!("{} is gone", self.location.database.display()))),
            None => snapshot::open(&self.location.database, self.reporter.cancel())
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
