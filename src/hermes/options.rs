//! Which options a Hermes takes.

use std::process::Command;

use super::ask::ask;
use super::{LONGEST_ANSWER, Launch};
use crate::{Error, Result};

/// Whether `hermes chat` takes `option`. Its parser's code answers at once. Where that cannot be read, as
/// behind a container, or may have moved, Hermes is asked for its help.
pub(crate) fn takes_option(launch: &Launch, option: &str, go_on: impl FnMut() -> Result<()>) -> Result<bool> {
    match launch.program.source() {
        Some(source) if source.has_option(option) => return Ok(true),
        Some(_) if launch.program.release().is_some_and(|release| release < 20) => return Ok(false),
        _ => {}
    }
    // Even the help writes into a home, and a dry run must not.
    let scratch = tempfile::tempdir().map_err(|error| Error::io("cannot make a temporary folder", &error))?;
    let mut command = Command::new(launch.program.path());
    command.args(["chat", "--help"]).env("HERMES_HOME", scratch.path());
    let help = ask(launch, command, LONGEST_ANSWER, go_on)?.stdout;
    Ok(help.split(|c: char| c != '-' && !c.is_alphanumeric()).any(|word| word == option))
}
