//! Stdout. It carries the result and nothing else.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use petasos::service::About;
use petasos::{Error, ErrorKind, Result};
use serde::Serialize;
use serde_json::{Value, json};

use crate::text;

static PIPE_CLOSED: AtomicBool = AtomicBool::new(false);

/// Writes text that is already harmless, as it is. A closed pipe loses the text, and must change neither what
/// the command does nor its exit code.
pub fn raw(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(failure(&error)),
        _ => Ok(()),
    }
}

/// Writes any text harmlessly, and ends the line.
pub fn line(text: impl AsRef<str>) -> Result<()> {
    raw(&format!("{}\n", text::harmless(text.as_ref())))
}

/// Writes a text of our own making, which `--json` turns into one string.
pub fn document(text: &str, as_json: bool) -> Result<()> {
    if as_json { json(&text) } else { raw(text) }
}

/// Writes one JSON value: indented for a person, compact for a pipe.
pub fn json(value: &impl Serialize) -> Result<()> {
    raw(&(to_json(value, io::stdout().is_terminal()) + "\n"))
}

/// `value` with the profile and the host that it is from.
pub fn json_from(source: &About, value: &impl Serialize) -> Value {
    let mut json = json!(value);
    (json["profile"], json["host"]) = (json!(source.name), json!(source.host));
    json
}

/// Writes one of a series of JSON values. A reader that has had enough ends the series.
pub fn json_line(value: &impl Serialize) -> Result<()> {
    let mut out = io::stdout().lock();
    writeln!(out, "{}", to_json(value, false)).and_then(|()| out.flush()).map_err(|error| failure(&error))
}

/// JSON in which the controls that the format lets through are escaped too.
pub fn to_json(value: &impl Serialize, indent: bool) -> String {
    let json = if indent { serde_json::to_string_pretty(value) } else { serde_json::to_string(value) };
    let json = json.unwrap_or_else(|error| Value::from(error.to_string()).to_string());
    let is_raw_control = |c: char| matches!(c, '\x7f'..='\u{9f}');
    if !json.contains(is_raw_control) {
        return json;
    }
    json.chars()
        .map(|c| if is_raw_control(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() })
        .collect()
}

/// The error for a failed write to stdout. A reader that has had enough ends the command quietly.
pub fn failure(error: &io::Error) -> Error {
    if error.kind() == io::ErrorKind::BrokenPipe {
        PIPE_CLOSED.store(true, Ordering::Relaxed);
        return Error::new(ErrorKind::Interrupted, "the output was closed");
    }
    Error::io("cannot write the output", error)
}

pub fn pipe_closed() -> bool {
    PIPE_CLOSED.load(Ordering::Relaxed)
}

/// The width of the terminal on stdout, or `None` for a pipe or a file.
pub fn terminal_width() -> Option<usize> {
    let columns =
        || crossterm::terminal::window_size().map(|size| size.columns).ok().filter(|columns| *columns > 0);
    io::stdout().is_terminal().then(|| columns().unwrap_or(80).into())
}
