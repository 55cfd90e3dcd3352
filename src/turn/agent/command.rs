//! The command line of one turn in Hermes.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::ops::RangeInclusive;
use std::process::{Command, Stdio};

use crate::hermes::{Launch, naming_option, option_meant, takes_option};
use crate::install::{Entry, PythonStart};
use crate::platform::children::LONGEST_ARGUMENT;
use crate::turn::{HermesOptions, Overlay, Request};
use crate::{Error, ErrorKind, Home, OnPath, Result};

const START_SCRIPT: &str = include_str!("start.py");
/// The releases that need that script, and on which it is tested.
const START_SCRIPT_RELEASES: RangeInclusive<u32> = 13..=19;
/// What Hermes is told to resume until that script hands it the real session.
pub(super) const NO_SESSION: &str = "petasos-could-not-take-over";
const QUERY: &str = "--query=";

/// How a Hermes is given its prompt.
#[derive(Clone, Debug)]
pub(super) enum Route {
    /// On stdin, with `--query-file -`, from 0.20.
    QueryFile,
    /// On stdin, to `start.py` in Hermes' own Python.
    StartScript(PythonStart),
    /// In the command line, where others on this machine can see it.
    Argument,
}

impl Route {
    pub(super) fn of(launch: &Launch, go_on: impl FnMut() -> Result<()>) -> Result<Self> {
        if takes_option(launch, "--query-file", go_on)? {
            return Ok(Self::QueryFile);
        }
        let is_tested = launch.program.release().is_some_and(|it| START_SCRIPT_RELEASES.contains(&it));
        Ok(launch.program.python_start().filter(|_| is_tested).map_or(Self::Argument, Self::StartScript))
    }
}

/// Refuses arguments that would take the turn away from its conversation or its prompt.
pub(super) fn check_arguments(arguments: &[OsString]) -> Result<()> {
    const OURS: [&str; 10] =
        ["-r", "--resume", "-c", "--continue", "-q", "--query", "--query-file", "-z", "--oneshot", "--tui"];
    Overlay::check_arguments(arguments)?;
    match arguments.iter().find_map(|argument| option_meant(argument, &OURS)) {
        Some(name) => Err(Error::usage(format!("{name} cannot be passed on to Hermes"))
            .because("petasos itself gives Hermes the conversation and the prompt")
            .with_hint("put petasos' own options before the `--`")),
        None => Ok(()),
    }
}

/// Whether the user has allowed dangerous commands, with our option or with Hermes' own.
pub(super) fn is_yolo(options: &HermesOptions) -> bool {
    options.yolo || options.arguments.iter().any(|argument| option_meant(argument, &["--yolo"]).is_some())
}

pub(super) fn check_prompt_fits(route: &Route, launch: &Launch, prompt: &str) -> Result<()> {
    if QUERY.len() + prompt.len() <= LONGEST_ARGUMENT || !matches!(route, Route::Argument) {
        return Ok(());
    }
    Err(Error::new(ErrorKind::TooLarge, "the prompt is too long for this Hermes")
        .because(format!(
            "{} takes it only as one argument, and the limit for that is 128 KiB",
            launch.program.path().display()
        ))
        .with_hint("name Hermes' own script with --hermes PATH, or use --engine direct"))
}

pub(super) fn build(
    mut launch: Launch,
    route: &Route,
    session_id: &str,
    request: &Request,
    options: &HermesOptions,
    home: &Home,
) -> Result<Command> {
    check_prompt_fits(route, &launch, &request.prompt)?;
    let session = format!("{}={session_id}", naming_option(session_id)?);
    let mut arguments = vec!["chat".into(), "-Q".into()];
    arguments.extend(match route {
        Route::QueryFile => [session, "--query-file=-".into()],
        Route::StartScript(_) => [format!("--resume={NO_SESSION}"), format!("{QUERY}.")],
        Route::Argument => [session, format!("{QUERY}{}", request.prompt)],
    });
    let valued =
        [("model", &request.model), ("provider", &request.provider), ("toolsets", &options.toolsets)];
    arguments.extend(valued.iter().filter_map(|(name, value)| Some(format!("--{name}={}", value.as_ref()?))));
    arguments.extend(options.yolo.then(|| "--yolo".into()));
    launch.arguments =
        arguments.into_iter().map(Into::into).chain(options.arguments.iter().cloned()).collect();

    let mut command = match route {
        Route::StartScript(python) => {
            through_start_script(&launch.command(), python, session_id, is_yolo(options))
        }
        _ => launch.command(),
    };
    set_variables(&mut command);
    command.envs(is_yolo(options).then_some(("HERMES_YOLO_MODE", "1")));
    match route {
        // An older Hermes then leaves a dangerous command for a gateway to approve, instead of waiting a minute.
        Route::Argument => command.env("HERMES_EXEC_ASK", "1").stdin(Stdio::null()),
        _ => command.env("PYTHONIOENCODING", "utf-8").stdin(unnamed_file(home, request.prompt.as_bytes())?),
    };
    Ok(command)
}

/// Takes out what petasos has inherited from a Hermes that started it, or from the user's shell.
pub(super) fn set_variables(command: &mut Command) {
    for name in ["HERMES_TUI", "HERMES_YOLO_MODE", "HERMES_EXEC_ASK"] {
        command.env_remove(name);
    }
}

fn through_start_script(plain: &Command, python: &PythonStart, session_id: &str, yolo: bool) -> Command {
    let mut command = Command::new(&python.interpreter);
    command.args(&python.options).args(["-c", START_SCRIPT]);
    match &python.entry {
        Entry::Script(path) => command.arg("script").arg(path),
        Entry::Code(code) => command.arg("code").arg(code),
    };
    command.args([if yolo { "yolo" } else { "deny" }, session_id]).args(plain.get_args());
    command.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    if let Some(folder) = plain.get_current_dir() {
        command.current_dir(folder);
    }
    for name in &python.unset {
        command.env_remove(name);
    }
    command
}

/// A file that only this process and its children can reach, and that ends with them.
pub(super) fn unnamed_file(home: &Home, content: &[u8]) -> Result<File> {
    let folder = home.own_path("locks");
    let make = || -> io::Result<File> {
        let mut file = tempfile::tempfile().or_else(|_| tempfile::tempfile_in(&folder))?;
        file.write_all(content)?;
        file.rewind().map(|()| file)
    };
    make().on_path("write a temporary file in", &folder)
}
