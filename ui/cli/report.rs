//! Stderr and the exit code: notes, warnings and errors.

use std::io::{self, IsTerminal, Write};

use parking_lot::Mutex;
use petasos::{Error, ErrorKind, Result};

use super::output;
use super::place::Place;
use crate::platform::signals;
use crate::text;

/// Held back until the end, since an error must be the last thing on stderr.
static FAILURE: Mutex<Option<Error>> = Mutex::new(None);

/// A process exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit(pub u8);

impl Exit {
    pub const DONE: Self = Self(0);
    pub const FAILED: Self = Self(1);
    pub const USAGE: Self = Self(2);
    pub const BUSY: Self = Self(75);
}

/// One line for the person at the terminal, which scripts need not read.
pub fn note(text: impl AsRef<str>) {
    // With stderr gone there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "{}", text::one_line(text.as_ref()));
}

pub fn is_watched() -> bool {
    io::stderr().is_terminal()
}

pub fn warn(warning: &Error) {
    describe("warning", warning);
}

/// An error that does not end the command.
pub fn error(error: &Error) {
    describe("error", error);
}

fn describe(label: &str, error: &Error) {
    note(format!("{label}: {error}"));
    if let Some(hint) = error.hint() {
        note(format!("  hint: {}", in_place(hint)));
    }
}

/// Makes the commands in `text` work on the store that this command was given.
pub fn in_place(text: &str) -> String {
    Place::chosen().added_to(text)
}

/// Reports how a command ended, and picks the exit code.
pub fn finish(outcome: Result<Exit>, json: bool) -> Exit {
    let by_signal = signals::received().map(|signal| Exit(128 + signal as u8));
    let error = match outcome {
        Ok(exit) => {
            FAILURE.lock().take().inspect(|error| conclude(error, json));
            return by_signal.unwrap_or(exit);
        }
        Err(_) if output::pipe_closed() => return by_signal.unwrap_or(Exit::DONE),
        Err(error) => error,
    };
    let exit = match error.kind() {
        ErrorKind::Usage => Exit::USAGE,
        ErrorKind::Busy => Exit::BUSY,
        _ => Exit::FAILED,
    };
    conclude(&error, json);
    by_signal.unwrap_or(exit)
}

/// Ends a command with `error`, and with another exit code than its kind would give.
pub fn fail(error: &Error, exit: Exit) -> Exit {
    *FAILURE.lock() = Some(error.clone());
    exit
}

/// How to end once what was done has been printed. Exit 75 would say that nothing was.
pub fn exit_with(error: Option<Error>) -> Exit {
    error.map_or(Exit::DONE, |error| fail(&error, Exit::FAILED))
}

/// The error that [`fail`] was given.
pub fn failure() -> Option<Error> {
    FAILURE.lock().clone()
}

fn conclude(error: &Error, json: bool) {
    describe("error", error);
    if json {
        as_json(&error.hint().map_or(error.clone(), |hint| error.clone().with_hint(in_place(hint))));
    }
}

/// Prints help, the version, or what is wrong with the arguments.
pub fn bad_arguments(error: &clap::Error, json: bool) -> Exit {
    if !error.use_stderr() {
        let _ = error.print();
        return Exit::DONE;
    }
    let text = error.to_string();
    let _ = write!(io::stderr(), "{}", text::harmless(&text));
    if json {
        let problem = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let problem = problem.split_whitespace().collect::<Vec<_>>().join(" ");
        as_json(&Error::usage(problem).with_hint("see `petasos --help`"));
    }
    Exit::USAGE
}

fn as_json(error: &Error) {
    let _ = writeln!(io::stderr(), "{}", output::to_json(&serde_json::json!({ "error": error }), false));
}
