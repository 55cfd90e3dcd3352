//! The raw descriptor that a read holds: SQLite's shared lock, taken by hand, and the file's header.

use std::fs::File;
use std::io;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Location, failure};
use crate::platform::files::FileExt;
use crate::platform::locks::{self, Owner};
use crate::{OnPath, Result};

const PENDING_BYTE: Range<i64> = 0x4000_0000..0x4000_0001;
pub(crate) const SHARED_BYTES: Range<i64> = 0x4000_0002..0x4000_0200;

/// How SQLite makes commits atomic in a database.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum JournalMode {
    Wal,
    /// Rollback mode, in which a reader blocks every commit.
    Delete,
}

impl JournalMode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Wal => "wal",
            Self::Delete => "delete",
        }
    }
}

/// While this is held, nobody can delete the WAL, or write to a store in rollback mode.
///
/// It must outlive the connection that it protects: closing it drops this process's SQLite locks.
pub(crate) struct ReadLock {
    pub(crate) file: File,
    pub(crate) mode: JournalMode,
    /// Why there is no lock after all, on a file system that has none.
    pub(crate) unavailable: Option<io::Error>,
}

impl ReadLock {
    /// The caller holds the process lock. A refusal is a busy error.
    pub(crate) fn take(location: &Location) -> Result<Self> {
        let path = &location.database;
        let file = File::open(path).on_path("open", path)?;
        let unavailable = match lock_as_sqlite_does(&file) {
            Ok(true) => None,
            Ok(false) => return Err(failure::locked()),
            Err(error) => Some(error),
        };
        location.refresh();
        Ok(Self { mode: journal_mode(&file).on_path("read", path)?, file, unavailable })
    }

    pub(super) fn other_process(&self) -> Option<u32> {
        other_process(&self.file)
    }

    /// Whether the oldest other lock, if there is any, is one that petasos takes by hand. SQLite's are never such.
    pub(super) fn has_only_readers_beside(&self) -> bool {
        matches!(locks::holder(&self.file, SHARED_BYTES), Ok(None | Some(Owner::Descriptor)))
    }

    /// Lets writers through, and keeps the descriptor.
    pub(crate) fn release(&self) {
        // Where this fails there was no lock to release.
        let _ = locks::release(&self.file, SHARED_BYTES);
    }
}

/// One other process that has a lock on the store, if the first lock that the system names is such.
pub(super) fn other_process(store: &File) -> Option<u32> {
    match locks::holder(store, SHARED_BYTES).ok()?? {
        Owner::Process(pid) if pid != std::process::id() => Some(pid),
        _ => None,
    }
}

/// Passing through the pending byte gives way to a writer that is waiting for readers to leave.
fn lock_as_sqlite_does(file: &File) -> io::Result<bool> {
    if !locks::try_share(file, PENDING_BYTE)? {
        return Ok(false);
    }
    let shared = locks::try_share(file, SHARED_BYTES)?;
    locks::release(file, PENDING_BYTE)?;
    Ok(shared)
}

/// In rollback mode every commit changes it, which backs up a file system whose times are coarse.
pub(super) fn change_counter(file: &File) -> [u8; 4] {
    let mut counter = [0; 4];
    let _ = file.read_at(&mut counter, 24);
    counter
}

/// Anything that is not a WAL header counts as rollback mode, and SQLite then says what is wrong with it.
pub(crate) fn journal_mode(file: &File) -> io::Result<JournalMode> {
    let mut header = [0; 20];
    file.read_at(&mut header, 0)?;
    Ok(if header.starts_with(b"SQLite format 3\0") && header[18] == 2 {
        JournalMode::Wal
    } else {
        JournalMode::Delete
    })
}

/// `None` for a file that is no database. The caller must not hold the process lock.
pub(crate) fn mode_of(location: &Location) -> Option<JournalMode> {
    let _shared = location.state().lock.share().ok()?;
    let (file, mut start) = (File::open(&location.database).ok()?, [0; 16]);
    file.read_exact_at(&mut start, 0).ok().filter(|()| start.starts_with(b"SQLite"))?;
    journal_mode(&file).ok()
}
