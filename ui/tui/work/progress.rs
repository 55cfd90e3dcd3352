//! Telling the screen how far a job has come.

use std::time::{Duration, Instant};

use petasos::Progress;

const INTERVAL: Duration = Duration::from_millis(80);

/// Passes on each new step, and the rest no faster than is worth drawing.
pub(super) fn paced(report: impl Fn(Progress)) -> impl FnMut(Progress) {
    let mut last = (Instant::now(), "");
    move |progress| {
        if last.0.elapsed() > INTERVAL || last.1 != progress.step {
            report(progress);
            last = (Instant::now(), progress.step);
        }
    }
}
