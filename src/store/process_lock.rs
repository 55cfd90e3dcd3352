//! The lock by which the threads of this process take turns at one database.
//!
//! Closing any descriptor of a file drops all of this process's POSIX locks on it, and SQLite refuses a
//! writable connection while a `readonly_shm` one is open. So reads share this lock, each under a file lock
//! of its own descriptor, and whatever writes or copies raw has it alone.

use std::time::Duration;

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::{Error, Result};

/// Callers wait in slices, so that a deadline or a cancellation is noticed.
const SLICE: Duration = Duration::from_millis(500);

pub(crate) type Alone = RwLockWriteGuard<'static, ()>;

#[derive(Default)]
pub(crate) struct ProcessLock(RwLock<()>);

impl ProcessLock {
    pub(crate) fn share(&self) -> Result<RwLockReadGuard<'_, ()>> {
        self.0.try_read_for(SLICE).ok_or_else(occupied)
    }

    pub(crate) fn take(&'static self) -> Result<Alone> {
        self.0.try_write_for(SLICE).ok_or_else(occupied)
    }

    pub(super) fn try_take(&'static self) -> Option<Alone> {
        self.0.try_write()
    }
}

fn occupied() -> Error {
    Error::busy("the store is busy")
        .because("petasos itself is still working on it")
        .with_hint("try again when that has finished")
}
