//! One gate for each database, shared by the whole process.
//!
//! Closing any descriptor of a file drops all of this process's POSIX locks on it, and SQLite refuses a
//! writable connection while a `readonly_shm` one is open. So visits share the gate, each under a lock
//! of its own descriptor, and whatever writes or copies raw has it alone.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::wal_fault::WalFault;
use crate::platform::mount::Mount;
use crate::{Error, ErrorKind, Result};

/// Callers wait in slices, so that a deadline or a cancellation is noticed.
const SLICE: Duration = Duration::from_millis(500);

static GATES: Mutex<BTreeMap<PathBuf, &'static Gate>> = Mutex::new(BTreeMap::new());

pub(crate) type Shared = RwLockReadGuard<'static, ()>;
pub(crate) type Alone = RwLockWriteGuard<'static, ()>;

/// What a standing warning is about. There is at most one of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Topic {
    Locking,
    OtherMachine,
    WrittenElsewhere,
    Incomplete,
    EmptyFile,
    InterruptedWrite,
    Pins,
}

#[derive(Default)]
pub(crate) struct Gate {
    lock: RwLock<()>,
    /// The verdict of the `-shm` probe, once it has run.
    pub(crate) shm_verdict: Mutex<Option<Option<WalFault>>>,
    warnings: Mutex<BTreeMap<Topic, Error>>,
    pub(super) mount: OnceLock<Mount>,
    /// The header of the WAL that a process of this machine was last seen to use, on a network file system.
    pub(super) local_wal: Mutex<Vec<u8>>,
    /// When a read was last given out although another machine wrote during it.
    pub(super) last_disturbed: Mutex<Option<Instant>>,
}

impl Gate {
    /// `database` must have its links resolved.
    pub(crate) fn of(database: &Path) -> &'static Self {
        GATES.lock().entry(database.to_owned()).or_insert_with(|| Box::leak(Box::default()))
    }

    pub(crate) fn share(&'static self) -> Result<Shared> {
        self.lock.try_read_for(SLICE).ok_or_else(occupied)
    }

    pub(crate) fn take(&'static self) -> Result<Alone> {
        self.lock.try_write_for(SLICE).ok_or_else(occupied)
    }

    /// Runs `work` at a moment when this process holds no lock on any database, however long that takes.
    pub(crate) fn close_all<T>(work: impl FnOnce() -> T) -> T {
        loop {
            let gates = GATES.lock();
            // All are let go after a miss, since whoever holds that one may need another to finish.
            let closed: Option<Vec<_>> = gates.values().map(|gate| gate.lock.try_write()).collect();
            if closed.is_some() {
                return work();
            }
            drop(gates);
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    /// Records a condition that lasts. It is logged when it begins, not each time it is met.
    pub(crate) fn warn(&self, topic: Topic, warning: Error) {
        let mut warnings = self.warnings.lock();
        if !warnings.contains_key(&topic) {
            tracing::warn!("{warning}");
        }
        warnings.insert(topic, warning);
    }

    pub(super) fn set(&self, topic: Topic, warning: Option<Error>) {
        match warning {
            Some(warning) => self.warn(topic, warning),
            None => self.clear(topic),
        }
    }

    pub(crate) fn clear(&self, topic: Topic) {
        self.warnings.lock().remove(&topic);
    }

    pub(crate) fn warnings(&self) -> Vec<Error> {
        self.warnings.lock().values().cloned().collect()
    }
}

fn occupied() -> Error {
    Error::new(ErrorKind::Busy, "the store is busy")
        .because("petasos itself is still working on it")
        .with_hint("try again when that has finished")
}
