//! What the engines have in common.

use std::time::{Duration, Instant};

use super::{Claim, Event, Usage};
use crate::store::Reader;
use crate::{Cancel, Error, ErrorKind, Progress, Result};

pub(super) trait Engine {
    /// Fails if a turn on this store could not have its history or be saved.
    fn check(&self, _: &Reader) -> Result<()> {
        Ok(())
    }

    /// Whether it could answer on a throw-away store, in place of one that is damaged.
    fn can_use_another_store(&self) -> bool {
        true
    }

    /// Gets the reply and sees it saved. A failure leaves no unanswered prompt.
    fn answer(&self, claim: &Claim, deadline: &Deadline, account: &mut Account) -> Result<String>;
}

/// What is known of a turn so far. It outlasts a failure, since tokens are spent either way.
pub(super) struct Account<'a> {
    pub(super) session_id: Option<String>,
    pub(super) model: Option<String>,
    pub(super) provider: Option<String>,
    pub(super) usage: Usage,
    pub(super) warnings: Vec<Error>,
    pub(super) tell: &'a mut dyn FnMut(Event),
}

impl<'a> Account<'a> {
    pub(super) fn new(tell: &'a mut dyn FnMut(Event)) -> Self {
        let (usage, warnings) = Default::default();
        Self { session_id: None, model: None, provider: None, usage, warnings, tell }
    }

    pub(super) fn warn(&mut self, warning: Error) {
        (self.tell)(Event::Warning(&warning));
        self.warnings.push(warning);
    }

    pub(super) fn step(&mut self, step: &'static str) {
        (self.tell)(Event::Progress(Progress::at(step)));
    }
}

/// The two reasons to stop an engine early.
pub(super) struct Deadline {
    started: Instant,
    timeout: Option<Duration>,
    cancel: Cancel,
}

impl Deadline {
    pub(super) fn start(timeout: Option<Duration>, cancel: Cancel) -> Self {
        Self { started: Instant::now(), timeout, cancel }
    }

    pub(super) fn check(&self) -> Result<()> {
        self.cancel.check()?;
        match self.timeout {
            Some(timeout) if self.started.elapsed() >= timeout => Err(failed("the turn timed out")
                .because(format!("there was no complete reply after {} s", timeout.as_secs_f64()))
                .with_hint("allow more time with --timeout SECONDS")),
            _ => Ok(()),
        }
    }

    pub(super) fn leaves_time_for(&self, pause: Duration) -> bool {
        self.timeout.is_none_or(|timeout| self.started.elapsed() + pause < timeout)
    }
}

pub(super) fn failed(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::TurnFailed, message)
}

pub(super) fn empty_reply() -> Error {
    failed("the model gave an empty reply").with_hint("try again, or choose another model with -m")
}

pub(super) fn cut_off(cause: impl std::fmt::Display) -> Error {
    failed("the reply was cut off").because(cause).with_hint("try again, or ask for a shorter answer")
}

/// A failure of the store once the model has been asked. It is never `busy`, which promises that
/// nothing happened.
pub(super) fn after_asking(error: Error, message: &str) -> Error {
    match error.kind() {
        ErrorKind::Busy => failed(message).because(&error).with_hint("wait longer with --wait SECONDS"),
        ErrorKind::Interrupted => error,
        _ => error.context(message),
    }
}

/// The start of what another program said, on one line.
pub(super) fn excerpt(text: &str) -> String {
    const LONGEST: usize = 600;
    let line = text.split_whitespace().take(LONGEST).collect::<Vec<_>>().join(" ");
    if line.len() <= LONGEST { line } else { format!("{}…", &line[..line.floor_char_boundary(LONGEST)]) }
}

pub(super) fn unanswered_prompt() -> Error {
    Error::conflict("the conversation ends with a prompt that has no answer")
        .because("the model gets that prompt and this one as a single message")
}
