//! The commands about petasos itself. They need no Hermes home.

use clap::Subcommand;
use petasos::{Cancel, Environment, Result};

use super::args::Global;
use super::completion::CompletionsArgs;
use super::settings::SettingsArgs;
use super::{Exit, examples, man, output};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Check and show petasos' own settings: theme, keys, first view and resume command
    #[command(after_help = examples::SETTINGS)]
    Settings(SettingsArgs),
    /// Print a script with which a shell completes commands, titles and profiles
    #[command(after_help = examples::COMPLETIONS)]
    Completions(CompletionsArgs),
    /// Print the manual page, as roff
    #[command(after_help = examples::MAN)]
    Man,
}

impl Command {
    pub fn run(self, options: &Global, environment: &Environment, cancel: Cancel) -> Result<Exit> {
        match self {
            Self::Settings(args) => args.run(options, environment),
            Self::Completions(args) => args.run(options, environment, cancel),
            Self::Man => output::document(&man::page(), options.json).map(|()| Exit::DONE),
        }
    }
}
