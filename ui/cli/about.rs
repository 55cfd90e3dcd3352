//! The commands about petasos itself. None starts by opening a Hermes home.

use clap::Subcommand;
use petasos::{Cancel, Environment, Error, Result};

use super::args::Global;
use super::completion::CompletionsArgs;
use super::remote::ServeArgs;
use super::settings::SettingsArgs;
use super::{Exit, examples, man, output};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Check, show or edit petasos' own settings, such as the theme, keys, hosts and rules
    #[command(after_help = examples::SETTINGS)]
    Settings(SettingsArgs),
    /// Print a tab completion script for bash, zsh or fish
    #[command(after_help = examples::COMPLETIONS)]
    Completions(CompletionsArgs),
    /// Serve this machine's conversations over ssh; `petasos --host` starts it for you
    #[command(after_help = examples::SERVE)]
    Serve(ServeArgs),
    /// Print the manual page, as roff
    #[command(after_help = examples::MAN)]
    Man,
}

impl Command {
    pub fn run(self, options: &Global, environment: &Environment, cancel: Cancel) -> Result<Exit> {
        if options.names_hosts() && matches!(self, Self::Settings(_)) {
            return Err(Error::usage("the settings command works only on this machine")
                .with_hint("leave out the host, or run petasos there"));
        }
        match self {
            Self::Settings(args) => args.run(options, environment),
            Self::Completions(args) => args.run(options, environment, cancel),
            Self::Serve(args) => args.run(options, environment, cancel),
            Self::Man => output::document(&man::page(), options.json).map(|()| Exit::DONE),
        }
    }
}
