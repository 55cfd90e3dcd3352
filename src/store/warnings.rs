//! The conditions of a database that reads have had to work around, for as long as they last.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::Error;

/// There is at most one warning about each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Topic {
    Locking,
    OtherMachine,
    WrittenElsewhere,
    Incomplete,
    EmptyFile,
    InterruptedWrite,
    Pins,
    Tags,
    Kept,
    CronJobs,
    CronRuns,
}

#[derive(Default)]
pub(super) struct Warnings(Mutex<BTreeMap<Topic, Error>>);

impl Warnings {
    /// A warning is logged when it begins, not each time it is met. `None` ends it.
    pub(super) fn set(&self, topic: Topic, warning: Option<Error>) {
        let mut all = self.0.lock();
        let is_new = all.remove(&topic).is_none();
        warning.iter().filter(|_| is_new).for_each(|warning| tracing::warn!("{warning}"));
        all.extend(warning.map(|warning| (topic, warning)));
    }

    pub(super) fn get(&self, topic: Topic) -> Option<Error> {
        self.0.lock().get(&topic).cloned()
    }

    pub(super) fn all(&self) -> Vec<Error> {
        self.0.lock().values().cloned().collect()
    }
}
