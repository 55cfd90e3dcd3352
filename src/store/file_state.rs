//! The state of a database's files, for telling whether somebody whom no lock keeps out has written to them.

use std::fs::File;

use super::read_lock::change_counter;
use super::{FileStamp, Location, Stamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct FileState {
    pub(super) stamp: Stamp,
    pub(super) counter: [u8; 4],
    pub(super) journal: Option<FileStamp>,
}

impl FileState {
    /// The caller holds the process lock, and has no connection open: this closes a descriptor of the database.
    pub(super) fn of(location: &Location) -> Self {
        // A network file system promises the present content only to whoever opens the file anew.
        let counter = File::open(&location.database).map(|file| change_counter(&file)).unwrap_or_default();
        location.refresh();
        Self { stamp: location.stamp(), counter, journal: FileStamp::of(&location.journal) }
    }

    /// Whether the committed content is the same. A journal comes and goes without a change to it.
    pub(super) fn has_content_of(&self, other: &Self) -> bool {
        (self.stamp, self.counter) == (other.stamp, other.counter)
    }
}
