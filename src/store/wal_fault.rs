//! File systems on which WAL mode cannot work, such as many NFS and SMB mounts.
//!
//! SQLite takes ten seconds to report refused `-shm` locks, and cannot be interrupted meanwhile. Trying
//! the same system calls directly gives the answer at once.

use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use rusqlite::ffi;

use super::{Location, Topic};
use crate::platform::{disk, locks};
use crate::{Error, ErrorKind, Hint, OnPath, Result, files};

/// The first remedy for any trouble with WAL. Without it, Hermes switches a store back when it opens it.
pub(crate) fn keep_delete_mode() -> Hint {
    hint![
        "run ",
        UseDeleteMode,
        ", which offers to set Hermes' database.journal_mode too (Hermes 0.20 and later)"
    ]
}

/// The lock of the first read mark in a `-shm` file. Any reader may take it for a moment.
const READ_MARK: Range<i64> = 123..124;

pub(crate) fn lasting_remedies() -> Hint {
    hint![keep_delete_mode(), ", or move the databases to a local disk with ", Relocate]
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WalFault {
    ShmLocks,
    ShmMap,
    /// No file can be locked, so rollback mode fails too.
    NoLocks,
}

impl WalFault {
    /// The fault that a failed statement shows, if any.
    pub(crate) fn behind(error: &Error) -> Option<Self> {
        match error.sqlite_code()? {
            ffi::SQLITE_PROTOCOL | ffi::SQLITE_IOERR_SHMLOCK => Some(Self::ShmLocks),
            ffi::SQLITE_IOERR_SHMMAP => Some(Self::ShmMap),
            _ => None,
        }
    }

    /// Probes the store's own `-shm`, once for each process. The caller holds the process lock.
    ///
    /// No connection of ours opens that file before the verdict is in, so closing it here drops no lock.
    pub(crate) fn of_store(location: &Location) -> Option<Self> {
        let mut verdict = location.state().shm_verdict.lock();
        if verdict.is_none() {
            *verdict = Some(Self::probe(&File::open(&location.shm).ok()?));
        }
        verdict.flatten()
    }

    /// Probes with a file of our own in `folder`. That writes there, so it is for actions only.
    pub(crate) fn of_folder(folder: &Path) -> Result<Option<Self>> {
        let mut trial = tempfile::Builder::new();
        let trial =
            trial.prefix(".petasos-trial-").suffix("-shm").tempfile_in(folder).on_path("write in", folder)?;
        Ok(Self::probe(trial.as_file()))
    }

    fn probe(shm: &File) -> Option<Self> {
        // A real holder can let go between the refusal and the question, but not every time.
        let refused_without_holder = (0..5).all(|round| {
            std::thread::sleep(Duration::from_micros(200) * round);
            !matches!(locks::try_share(shm, READ_MARK), Ok(true))
                && !matches!(locks::holder(shm, READ_MARK), Ok(Some(_)))
        });
        if !refused_without_holder {
            locks::try_map(shm).is_err().then_some(Self::ShmMap)
        } else if locks::holder(shm, READ_MARK).is_err() {
            Some(Self::NoLocks)
        } else {
            Some(Self::ShmLocks)
        }
    }

    /// Remembers the fault, and raises the one warning that this process gives for it.
    pub(crate) fn report(self, location: &Location, consequence: impl Into<Hint>) {
        let state = location.state();
        *state.shm_verdict.lock() = Some(Some(self));
        state.warnings.set(Topic::Locking, Some(self.describe(&location.database).with_hint(consequence)));
    }

    /// The cause is SQLite's name for the failure, whether SQLite or the probe met it.
    pub(crate) fn describe(self, database: &Path) -> Error {
        let (sqlite_says, limit) = match self {
            Self::ShmLocks => ("locking protocol", "WAL cannot lock"),
            Self::ShmMap => ("disk I/O error", "WAL cannot share memory"),
            Self::NoLocks => ("database is locked", "files cannot be locked at all"),
        };
        let name = database.file_name().unwrap_or_default().display();
        let kind = disk::file_system(files::folder_of(database)).unwrap_or_else(|| "unknown".into());
        Error::new(ErrorKind::WalUnsupported, name.to_string()).because(format!(
            "{sqlite_says}. This home is probably on NFS, SMB or the like (file system: {kind}), where {limit}"
        ))
    }

    /// The error for a write where nothing can be locked.
    pub(crate) fn refuse_write(database: &Path) -> Error {
        Self::NoLocks
            .describe(database)
            .context("writing without locks could damage the store")
            .with_hint("mount the file system with locking, or move the home to a local disk")
    }
}
