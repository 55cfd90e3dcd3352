//! The command lines that reach a host. They hold only what the user has typed or set, fixed words and a token.

use std::process::Command;

use super::HostSettings;
use super::protocol::Token;
use crate::{Environment, Error, Result};

/// A command that ssh runs does not get the `PATH` of a login, in which petasos and Hermes usually are.
const WITH_USUAL_PATH: &str = r#"sh -c 'PATH="$HOME/.local/bin:$HOME/.cargo/bin:$PATH"; exec "$0" "$@"'"#;
/// No question may wait for an answer, no port is forwarded, and the command is ours whatever the user's config says.
const UNATTENDED: [&str; 3] = ["-T", "-oBatchMode=yes", "-oClearAllForwardings=yes"];

/// The way to a host.
#[derive(Clone, Debug, PartialEq)]
pub enum Route {
    /// With this destination.
    Ssh(String),
    /// These words come before petasos' own. Those of `terminal` do for a chat.
    Command { words: Vec<String>, terminal: Option<Vec<String>> },
}

impl Route {
    /// ssh puts a destination into the shell line of a `ProxyCommand`, so one with odd characters is refused.
    pub fn ssh(destination: &str) -> Result<Self> {
        let is_plain = destination.chars().all(|c| c.is_alphanumeric() || "._-@:/[]".contains(c));
        if is_plain && destination.split('@').all(|part| !part.is_empty() && !part.starts_with('-')) {
            return Ok(Self::Ssh(destination.into()));
        }
        Err(Error::usage(format!("{destination:?} is not the name of a host"))
            .with_hint("name a host from the settings or from ~/.ssh/config, or give USER@HOST"))
    }
}

impl HostSettings {
    pub(super) fn link_command(&self, environment: &Environment) -> Result<Command> {
        let mut command = match &self.route {
            Route::Ssh(destination) => self.through_ssh(&UNATTENDED, destination, "--stdio", environment),
            Route::Command { words, .. } if words.iter().any(|word| word == "--stdio") => {
                run(words, environment)
            }
            Route::Command { words, .. } => self.through_command(words, "--stdio", environment),
        }?;
        // The ssh of a jump host does not get our options.
        command.env("SSH_ASKPASS_REQUIRE", "never");
        Ok(command)
    }

    pub(super) fn terminal_command(&self, token: &Token, environment: &Environment) -> Result<Command> {
        let option = format!("--terminal={}", token.as_str());
        match &self.route {
            Route::Ssh(destination) => self.through_ssh(&["-t"], destination, &option, environment),
            Route::Command { terminal: Some(words), .. } => self.through_command(words, &option, environment),
            Route::Command { .. } => {
                Err(Error::unsupported(format!("there is no way to open a terminal on {}", self.name))
                    .with_hint(
                        "add a command to the host's settings, such as terminal = \"docker exec -it hermes\"",
                    ))
            }
        }
    }

    fn through_command(&self, words: &[String], option: &str, environment: &Environment) -> Result<Command> {
        run(&[words, &[self.program(), "serve".into(), option.into()]].concat(), environment)
    }

    fn through_ssh(
        &self,
        options: &[&str],
        destination: &str,
        option: &str,
        environment: &Environment,
    ) -> Result<Command> {
        let ssh = environment.get("PETASOS_SSH").map_or("ssh".into(), |line| line.to_string_lossy());
        let words = shell_words::split(&ssh)
            .map_err(|error| Error::usage("cannot use PETASOS_SSH").because(error))?;
        let (mut command, program) = (run(&words, environment)?, self.program());
        // ssh starts in the user's home.
        let program = program.strip_prefix("~/").map_or(program.clone(), |rest| format!("./{rest}"));
        command.args(options).args(["-oRemoteCommand=none", "--", destination]);
        command.arg(format!("{WITH_USUAL_PATH} {} serve {option}", shell_words::quote(&program)));
        Ok(command)
    }

    fn program(&self) -> String {
        self.program.clone().unwrap_or_else(|| "petasos".into())
    }
}

fn run(words: &[String], environment: &Environment) -> Result<Command> {
    let (program, arguments) =
        words.split_first().ok_or_else(|| Error::usage("the command names no program"))?;
    let program = if program.starts_with("~/") {
        environment.absolute(program).to_string_lossy().into_owned()
    } else {
        program.clone()
    };
    let mut command = environment.command(&program);
    command.args(arguments);
    Ok(command)
}
