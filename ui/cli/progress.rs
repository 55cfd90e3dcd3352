//! The progress of a long command, on stderr. It shows only on a terminal, and only once the work has
//! lasted a moment.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use petasos::Progress;

use crate::text;

const QUIET_START: Duration = Duration::from_millis(300);

/// Runs `work`, which reports its steps through the function that it is given.
pub fn show<T>(work: impl FnOnce(&mut dyn FnMut(Progress)) -> T) -> T {
    let bar = ProgressBar::hidden();
    let mut visible = false;
    let outcome = work(&mut |progress| {
        if !visible && bar.elapsed() > QUIET_START {
            bar.set_draw_target(ProgressDrawTarget::stderr());
            bar.enable_steady_tick(Duration::from_millis(120));
            visible = true;
        }
        let template = if progress.total.is_some() {
            "{spinner} {msg} {wide_bar} {percent}%"
        } else {
            "{spinner} {msg}"
        };
        if let Ok(style) = ProgressStyle::with_template(template) {
            bar.set_style(style);
        }
        bar.set_message(text::one_line(progress.step));
        bar.set_length(progress.total.unwrap_or(0));
        bar.set_position(progress.done);
    });
    bar.finish_and_clear();
    outcome
}
