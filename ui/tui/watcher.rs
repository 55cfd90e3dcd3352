//! Following the stores by their `stat`, which holds nothing open and works on network file systems.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use petasos::service::{Call, Source, Sources, Stamp, questions};

const INTERVAL: Duration = Duration::from_millis(250);
/// Where file times are coarse, a later commit in the same tick leaves the stamp as it was. So one more
/// change is reported after this many quiet looks.
const LOOKS_TO_SETTLE: u32 = 10;
const FRESH_SECONDS: f64 = 5.0;

/// Stops when dropped.
pub struct Watcher {
    _alive: Sender<()>,
}

impl Watcher {
    pub fn start(sources: Sources, now: f64, changed: impl Fn() + Send + 'static) -> Self {
        let (alive, dropped) = mpsc::channel();
        std::thread::spawn(move || {
            let revision = |source: &Source| source.ask(questions::Revision {}, &mut Call::default()).ok();
            let look = || sources.iter().filter_map(revision).collect::<Vec<_>>();
            let mut last = look();
            // The first reads began before this look, which matters only if a store is being written to.
            let is_fresh =
                last.iter().filter_map(Stamp::changed_at).any(|at| at as f64 > now - FRESH_SECONDS);
            let mut unsettled = if is_fresh { LOOKS_TO_SETTLE } else { 0 };
            while dropped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let latest = look();
                if latest != last || unsettled == 1 {
                    changed();
                }
                unsettled = if latest == last { unsettled.saturating_sub(1) } else { LOOKS_TO_SETTLE };
                last = latest;
            }
        });
        Self { _alive: alive }
    }
}
