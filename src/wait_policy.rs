//! How long a call may wait, how to stop it early, and how it tells its progress.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, Result};

/// A flag that another thread raises to stop a running call.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Stops every call that has a clone of this flag. It cannot be taken back.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// Fails with [`ErrorKind::Interrupted`] once cancelled.
    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::new(ErrorKind::Interrupted, "interrupted")) } else { Ok(()) }
    }
}

/// The longest wait for a busy store, and the flag that ends any wait or query.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WaitPolicy {
    pub wait: Duration,
    pub cancel: Cancel,
}

impl WaitPolicy {
    pub const DEFAULT_WAIT: Duration = Duration::from_secs(20);

    pub fn new(wait: Duration, cancel: Cancel) -> Self {
        Self { wait, cancel }
    }

    /// Repeats `attempt` while it fails with [`ErrorKind::Busy`], until the wait is over.
    pub(crate) fn retry<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        let started = Instant::now();
        let mut pause_ms = 1;
        loop {
            self.cancel.check()?;
            match attempt() {
                Err(error) if error.is_worth_waiting_for() && started.elapsed() < self.wait => {}
                outcome => return outcome,
            }
            // Jitter keeps several waiting processes from colliding in step.
            std::thread::sleep(Duration::from_micros(fastrand::u64(500..=1000) * pause_ms));
            pause_ms = (pause_ms * 2).min(32);
        }
    }
}

impl Default for WaitPolicy {
    fn default() -> Self {
        Self::new(Self::DEFAULT_WAIT, Cancel::default())
    }
}

/// How far a long call has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// What it is doing, such as "copying the store".
    #[serde(deserialize_with = "crate::wire::name")]
    pub step: crate::wire::Name,
    pub done: u64,
    /// `None` where the amount of work is not known.
    pub total: Option<u64>,
}

impl Progress {
    pub(crate) fn of(step: &'static str, done: u64, total: u64) -> Self {
        Self { step, done, total: Some(total) }
    }

    pub(crate) fn at(step: &'static str) -> Self {
        Self { step, done: 0, total: None }
    }
}

/// What a long call tells how far it has come.
pub type OnProgress<'a> = &'a mut dyn FnMut(Progress);
