//! What goes with a request and cannot be encoded: the way to stop it, and the ways to its caller.

use std::io::{self, Read, Write};
use std::process::Command;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::{Cancel, Error, Progress};

/// What an operation tells while it runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    Progress(Progress),
    Warning(Error),
    /// A turn has made the session with this id.
    Created(String),
    /// The next piece of a reply. It is untrusted, and not saved yet.
    Text(String),
    ToolCall {
        name: String,
        summary: String,
    },
    ToolResult {
        name: String,
        failed: bool,
    },
    /// The turn waits until the action `Approve` answers it.
    Approval(crate::turn::Approval),
}

/// Runs a program on the user's terminal, and gives its exit code. An error means that it never started.
pub type Terminal = fn(&mut Command) -> io::Result<u8>;

pub struct Call<'a> {
    pub cancel: Cancel,
    pub tell: Box<dyn FnMut(Event) + 'a>,
    /// What an import reads in place of a file, and where an export goes in place of one. Bundles take the same ways.
    pub input: Option<Box<dyn Read + Send>>,
    pub output: Option<&'a mut dyn Write>,
    pub terminal: Option<Terminal>,
}

impl<'a> Call<'a> {
    pub fn new(cancel: Cancel, tell: impl FnMut(Event) + 'a) -> Self {
        Self { cancel, tell: Box::new(tell), input: None, output: None, terminal: None }
    }

    /// Passes on each new step of the progress, and the rest no faster than is worth drawing.
    pub fn paced(cancel: Cancel, mut tell: impl FnMut(Event) + 'a) -> Self {
        const INTERVAL: Duration = Duration::from_millis(80);
        let mut told = (Instant::now(), "");
        Self::new(cancel, move |event| {
            if let Event::Progress(progress) = &event {
                if told.1 == progress.step && told.0.elapsed() < INTERVAL {
                    return;
                }
                told = (Instant::now(), progress.step);
            }
            tell(event);
        })
    }
}

/// A call that nobody watches or stops.
impl Default for Call<'_> {
    fn default() -> Self {
        Self::new(Cancel::default(), drop)
    }
}
