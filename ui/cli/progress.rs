//! The progress of a long command, on stderr. It shows only on a terminal, and only once the work has
//! lasted a moment.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use petasos::Progress;

use crate::text;

const QUIET_START: Duration = Duration::from_millis(300);
const TICK: Duration = Duration::from_millis(120);
const COUNTED: &str = "{spinner} {msg}  {bar:24} {percent}%  {elapsed}";
const UNCOUNTED: &str = "{spinner} {msg}  {elapsed}";

/// A line that shows the latest step, until it is dropped.
pub struct Meter {
    bar: ProgressBar,
    /// It draws by the clock, since one step can be silent for minutes. Dropping the sender ends it.
    painter: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Meter {
    pub fn start() -> Self {
        Self::saying("working")
    }

    pub fn saying(step: &'static str) -> Self {
        let bar = ProgressBar::hidden().with_style(style(UNCOUNTED)).with_message(step);
        let painter = io::stderr().is_terminal().then(|| {
            let (bar, (alive, ended)) = (bar.clone(), mpsc::channel());
            let goes_on = move |pause| ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout);
            let paint = move || {
                if goes_on(QUIET_START) {
                    bar.set_draw_target(ProgressDrawTarget::stderr());
                    while goes_on(TICK) {
                        bar.tick();
                    }
                }
            };
            (alive, std::thread::spawn(paint))
        });
        Self { bar, painter }
    }

    pub fn update(&self, progress: Progress) {
        if self.painter.is_none() {
            return;
        }
        self.bar.set_style(style(if progress.total.is_some() { COUNTED } else { UNCOUNTED }));
        self.bar.update(|state| {
            state.set_len(progress.total.unwrap_or(0));
            state.set_pos(progress.done);
        });
        self.bar.set_message(text::one_line(progress.step));
    }

    /// Takes the line away while `print` writes whole lines.
    pub fn beside(meter: Option<&Self>, print: impl FnOnce()) {
        match meter {
            Some(meter) => meter.bar.suspend(print),
            None => print(),
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if let Some((alive, painter)) = self.painter.take() {
            drop(alive);
            let _ = painter.join();
        }
        self.bar.finish_and_clear();
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}
