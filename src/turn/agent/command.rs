//! The command line of one turn in Hermes.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::process::{Command, Stdio};

use crate::error::OnPath;
use crate::hermes::{Launch, option_meant};
use crate::platform::children::LONGEST_ARGUMENT;
use crate::turn::{HermesOptions, Overlay, Request};
use crate::{Error, ErrorKind, Home, Result};

/// Hands Hermes its prompt from stdin, and keeps it from waiting for a person.
const START_SCRIPT: &str = include_str!("start.py");
const QUERY: &str = "--query=";

/// Refuses arguments that would take the turn away from its conversation or its prompt.
pub(super) fn check_arguments(arguments: &[OsString]) -> Result<()> {
    const OURS: [&str; 9] =
        ["-r", "--resume", "-c", "--continue", "-q", "--query", "-z", "--oneshot", "--tui"];
    Overlay::check_arguments(arguments)?;
    match arguments.iter().find_map(|argument| option_meant(argument, &OURS)) {
        Some(name) => Err(Error::usage(format!("{name} cannot be passed on to Hermes"))
            .because("petasos itself gives Hermes the conversation and the prompt")
            .with_hint("put petasos' own options before the `--`")),
        None => Ok(()),
    }
}

/// A wrapper can be given the prompt only as an argument.
pub(super) fn check_prompt_fits(options: &HermesOptions, prompt: &str) -> Result<()> {
    if QUERY.len() + prompt.len() <= LONGEST_ARGUMENT || options.program.python_script().is_some() {
        return Ok(());
    }
    Err(Error::new(ErrorKind::TooLarge, "the prompt is too long for this Hermes")
        .because(format!(
            "{} is a wrapper, which takes it as one argument, and the limit for that is 128 KiB",
            options.program.path().display()
        ))
        .with_hint("name Hermes' own script with --hermes PATH, or use --engine direct"))
}

pub(super) fn build(
    mut launch: Launch,
    session_id: &str,
    request: &Request,
    options: &HermesOptions,
    home: &Home,
) -> Result<Command> {
    let script = launch.program.python_script();
    let query = if script.is_some() { QUERY.to_owned() } else { format!("{QUERY}{}", request.prompt) };
    let mut arguments = vec!["chat".into(), "-Q".into(), format!("--resume={session_id}"), query];
    let valued =
        [("model", &request.model), ("provider", &request.provider), ("toolsets", &options.toolsets)];
    arguments.extend(valued.iter().filter_map(|(name, value)| Some(format!("--{name}={}", value.as_ref()?))));
    arguments.extend(options.yolo.then(|| "--yolo".into()));
    // Earlier releases reject the flag.
    let keeps_cwd = !options.restore_cwd && launch.program.is_at_least(0, 19);
    arguments.extend(keeps_cwd.then(|| "--no-restore-cwd".into()));
    launch.arguments =
        arguments.into_iter().map(Into::into).chain(options.arguments.iter().cloned()).collect();

    let mut command = launch.command();
    if let Some(script) = script {
        let plain = std::mem::replace(&mut command, Command::new(&script.interpreter));
        command.args(&script.options).args(["-c", START_SCRIPT]).arg(&script.path);
        command.arg(if options.restore_cwd { "restore-cwd" } else { "keep-cwd" }).args(plain.get_args());
        command.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
        if let Some(folder) = plain.get_current_dir() {
            command.current_dir(folder);
        }
        for name in script.unset.iter().map(String::as_str).chain(["HERMES_EXEC_ASK"]) {
            command.env_remove(name);
        }
        command.stdin(unnamed_file(home, request.prompt.as_bytes())?);
    } else {
        // Hermes then leaves a dangerous command for a gateway to approve, instead of waiting a minute.
        command.env("HERMES_EXEC_ASK", "1").stdin(Stdio::null());
    }
    command.env_remove("HERMES_TUI").env_remove("HERMES_YOLO_MODE");
    command.envs(options.yolo.then_some(("HERMES_YOLO_MODE", "1")));
    Ok(command)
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
