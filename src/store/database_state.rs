//! What the whole process knows of one database. Handles come and go, and this stays.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{ProcessLock, WalFault, Warnings};
use crate::platform::mount::Mount;

static STATES: Mutex<BTreeMap<PathBuf, &'static DatabaseState>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
pub(crate) struct DatabaseState {
    pub(crate) lock: ProcessLock,
    pub(super) warnings: Warnings,
    pub(crate) watched: super::watched::Watched,
    /// The verdict of the `-shm` probe, once it has run.
    pub(crate) shm_verdict: Mutex<Option<Option<WalFault>>>,
    pub(super) wal_index: Mutex<super::wal_index::Remembered>,
    pub(super) mount: OnceLock<Mount>,
    /// The header of the WAL that a process of this machine was last seen to use, on a network file system.
    pub(super) local_wal: Mutex<Vec<u8>>,
    /// When a read was last given out although another machine wrote during it.
    pub(super) last_disturbed: Mutex<Option<Instant>>,
}

impl DatabaseState {
    /// `database` must have its links resolved.
    pub(super) fn of(database: &Path) -> &'static Self {
        STATES.lock().entry(database.to_owned()).or_insert_with(|| Box::leak(Box::default()))
    }

    /// Runs `work` at a moment when this process holds no lock on any database, however long that takes.
    pub(super) fn while_unlocked<T>(work: impl FnOnce() -> T) -> T {
        loop {
            let states = STATES.lock();
            // All are let go after a miss, since whoever holds that one may need another to finish.
            let taken: Option<Vec<_>> = states.values().map(|state| state.lock.try_take()).collect();
            if taken.is_some() {
                return work();
            }
            drop(states);
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}
