//! What answers have relied on that can end with no change to any file: a process, or a time limit. Their ends count
//! in a store's stamp, so that a screen learns of a Hermes that was killed without reading anything.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::platform::processes;

#[derive(Default)]
pub(crate) struct Watched(Mutex<(BTreeMap<Option<u32>, f64>, u64)>);

impl Watched {
    /// Of several limits for one process, the earliest stands. The read that follows it notes the next.
    pub(crate) fn note(&self, pid: Option<u32>, until: f64) {
        self.0.lock().0.entry(pid).and_modify(|limit| *limit = limit.min(until)).or_insert(until);
    }

    /// How many have ended so far.
    pub(super) fn ended(&self, now: f64) -> u64 {
        let (open, ended) = &mut *self.0.lock();
        let before = open.len();
        open.retain(|pid, until| now <= *until && pid.is_none_or(processes::is_alive));
        *ended += (before - open.len()) as u64;
        *ended
    }
}
