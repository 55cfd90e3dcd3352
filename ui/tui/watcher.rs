//! Following the stores by their `stat`, which holds nothing open and works on network file systems.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use petasos::store::Reader;

const INTERVAL: Duration = Duration::from_millis(250);
/// Where file times are coarse, a later commit in the same tick leaves the stamp as it was. So one more
/// change is reported after this many quiet looks.
const LOOKS_TO_SETTLE: u32 = 10;

/// Stops when dropped.
pub struct Watcher {
    _alive: Sender<()>,
}

impl Watcher {
    pub fn start(readers: Vec<Reader>, changed: impl Fn() + Send + 'static) -> Self {
        let (alive, dropped) = mpsc::channel();
        std::thread::spawn(move || {
            let look = || readers.iter().map(Reader::stamp).collect::<Vec<_>>();
            // The first reads began before this look, so they too are followed by one more.
            let (mut last, mut unsettled) = (look(), LOOKS_TO_SETTLE);
            while dropped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let now = look();
                if now != last || unsettled == 1 {
                    changed();
                }
                unsettled = if now == last { unsettled.saturating_sub(1) } else { LOOKS_TO_SETTLE };
                last = now;
            }
        });
        Self { _alive: alive }
    }
}
