//! The queue in which petasos processes wait to write.
//!
//! SQLite's lock goes to whoever asks at the right moment, so two dozen of us would starve Hermes. With
//! the queue, only one of us asks, and the others have not even opened a connection.

use std::fs::{File, OpenOptions};
use std::ops::Range;
use std::time::Duration;

use super::{Location, failure};
use crate::platform::locks;
use crate::{Cancel, Result, WaitPolicy};

/// A byte of the database that no file reaches, and that SQLite never locks.
const QUEUE_BYTE: Range<i64> = 1 << 60..(1 << 60) + 1;

/// The first place in it. It must outlive the connection: closing it drops this process's SQLite locks.
pub(super) struct QueueLock {
    _file: File,
}

impl QueueLock {
    /// The caller has the process lock alone. After `wait` it is a busy error. The queue is only a courtesy, so
    /// where it cannot be formed the answer is `None`, and the write goes on.
    pub(super) fn take(location: &Location, wait: Duration) -> Result<Option<Self>> {
        let Ok(file) = OpenOptions::new().write(true).open(&location.database) else { return Ok(None) };
        let is_ours =
            WaitPolicy::new(wait, Cancel::default()).retry(|| match locks::try_own(&file, QUEUE_BYTE) {
                Ok(false) => Err(failure::locked()),
                taken => Ok(taken.is_ok()),
            })?;
        Ok(is_ours.then_some(Self { _file: file }))
    }
}
