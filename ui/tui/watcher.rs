//! Following the stores by their `stat`, which holds nothing open and works on network file systems, and reaching the
//! hosts.

use std::sync::Arc;
use std::time::Duration;

use petasos::service::remote::{Host, Machine};
use petasos::service::{Call, Source, Sources, Stamp, questions};
use petasos::{Cancel, Result};

const INTERVAL: Duration = Duration::from_millis(250);
const HOST_INTERVAL: Duration = Duration::from_secs(1);
/// Where file times are coarse, a later commit in the same tick leaves the stamp as it was. So one more
/// change is reported after this many quiet looks.
const LOOKS_TO_SETTLE: u32 = 10;
const FRESH_SECONDS: f64 = 5.0;

/// Its threads stop when it is dropped.
pub struct Watcher(Cancel);

impl Drop for Watcher {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Watcher {
    /// A host that goes away or comes back counts as a change too. `changed` gets the source if it is a host's.
    pub fn of_stores(
        sources: &Sources,
        now: f64,
        changed: impl Fn(Option<&Source>) + Send + Sync + 'static,
    ) -> Self {
        let (stop, changed) = (Cancel::default(), Arc::new(changed));
        for source in sources.iter().filter(|it| it.host.is_some()) {
            let (source, stop, changed) = (source.clone(), stop.clone(), changed.clone());
            std::thread::spawn(move || {
                follow(std::slice::from_ref(&source), HOST_INTERVAL, now, &stop, || changed(Some(&source)))
            });
        }
        let (local, watcher) = (sources.local(), Self(stop.clone()));
        std::thread::spawn(move || follow(&local, INTERVAL, now, &stop, || changed(None)));
        watcher
    }

    /// Tries each host until it answers. The host itself sets the pause between two runs of ssh.
    pub fn of_hosts(hosts: Vec<Host>, tell: impl Fn(&Host, Result<Machine>) + Send + Sync + 'static) -> Self {
        let (stop, tell) = (Cancel::default(), Arc::new(tell));
        for host in hosts {
            let (stop, tell, mut told) = (stop.clone(), tell.clone(), None);
            std::thread::spawn(move || {
                while !stop.is_cancelled() {
                    match host.connect(&stop) {
                        _ if stop.is_cancelled() => return,
                        Ok(machine) => return tell(&host, Ok(machine)),
                        Err(error) if told.replace(error.clone()).as_ref() != Some(&error) => {
                            tell(&host, Err(error))
                        }
                        Err(_) => {}
                    }
                    std::thread::sleep(HOST_INTERVAL);
                }
            });
        }
        Self(stop)
    }
}

fn follow(sources: &[Source], interval: Duration, now: f64, stop: &Cancel, changed: impl Fn()) {
    let revision =
        |source: &Source| source.ask(questions::Revision {}, &mut Call::new(stop.clone(), drop)).ok();
    let look = || sources.iter().filter_map(revision).collect::<Vec<_>>();
    let mut last = look();
    // The first reads began before this look, which matters only if a store is being written to.
    let is_fresh = last.iter().filter_map(Stamp::changed_at).any(|at| at as f64 > now - FRESH_SECONDS);
    let mut unsettled = if is_fresh { LOOKS_TO_SETTLE } else { 0 };
    std::thread::sleep(interval);
    while !stop.is_cancelled() {
        let latest = look();
        if (latest != last || unsettled == 1) && !stop.is_cancelled() {
            changed();
        }
        unsettled = if latest == last { unsettled.saturating_sub(1) } else { LOOKS_TO_SETTLE };
        last = latest;
        std::thread::sleep(interval);
    }
}
