//! Progress and cancellation for work that spends minutes inside single SQLite calls.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use crate::{Cancel, OnProgress, Progress, Result};

const HEARTBEAT: Duration = Duration::from_millis(150);

pub(super) struct Reporter {
    cancel: Cancel,
    steps: Sender<Progress>,
}

impl Reporter {
    /// Runs `work` on a thread of its own. `progress` is called on this one, and hears the last step again
    /// whenever the work is silent, so that a display stays alive.
    pub(super) fn over<T: Send>(
        cancel: &Cancel,
        progress: OnProgress,
        work: impl FnOnce(&Self) -> T + Send,
    ) -> T {
        let (steps, heard) = mpsc::channel();
        let reporter = Self { cancel: cancel.clone(), steps };
        std::thread::scope(|scope| {
            let worker = scope.spawn(move || work(&reporter));
            let mut last = None;
            loop {
                match heard.recv_timeout(HEARTBEAT) {
                    Ok(step) => last = Some(step),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => break,
                }
                last.map(&mut *progress);
            }
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// For what follows a change that has been made, and so must be reported whatever happens.
    pub(super) fn unstoppable(&self) -> Self {
        Self { cancel: Cancel::default(), steps: self.steps.clone() }
    }

    pub(super) fn cancel(&self) -> &Cancel {
        &self.cancel
    }

    pub(super) fn show(&self, progress: Progress) {
        // The receiver outlives the work.
        let _ = self.steps.send(progress);
    }

    pub(super) fn advance(&self, progress: Progress) -> Result<()> {
        self.show(progress);
        self.cancel.check()
    }

    pub(super) fn step(&self, name: &'static str) -> Result<()> {
        self.advance(Progress::at(name))
    }
}
