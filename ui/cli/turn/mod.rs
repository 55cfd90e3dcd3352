//! `--oneshot` and `launch`.

mod launch;
pub(super) mod oneshot;
mod stream;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use petasos::{Error, Result};

use super::args::seconds;
use super::{Context, Exit, examples};
use crate::settings::Engine;

pub use launch::{OverlayArgs, hand_over};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run Hermes with changed settings, leaving its config.yaml alone
    #[command(after_help = examples::LAUNCH)]
    Launch(launch::LaunchArgs),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Launch(arguments) => arguments.run(context),
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Running a turn")]
pub struct TurnArgs {
    /// Run one turn, save it, and print only the reply; `-` reads the prompt from stdin
    #[arg(short = 'z', long, value_name = "PROMPT", allow_hyphen_values = true)]
    oneshot: Option<String>,
    /// The conversation, by exact id or title; with -z, an unknown id is created
    #[arg(short, long, value_name = "ID_OR_TITLE", conflicts_with = "continue_")]
    pub resume: Option<String>,
    /// An existing conversation [default: the latest one from a terminal]
    #[arg(short, long = "continue", value_name = "TITLE")]
    pub continue_: Option<Option<String>>,
    /// Fail if --resume names nothing, instead of creating it
    #[arg(long)]
    no_create: bool,
    /// What runs the turn [default: from the settings, else hermes]
    #[arg(long, value_enum)]
    engine: Option<Engine>,
    /// Print the reply as it arrives; with --json, one event per line
    #[arg(long)]
    stream: bool,
    /// The model, for this turn only
    #[arg(short, long)]
    model: Option<String>,
    /// The provider, for this turn only
    #[arg(long)]
    provider: Option<String>,
    /// Hermes' toolsets, separated by commas, for this turn only
    #[arg(short, long)]
    toolsets: Option<String>,
    /// Let dangerous commands run, for this turn only
    #[arg(long)]
    yolo: bool,
    /// Give the conversation this title
    #[arg(long)]
    title: Option<String>,
    /// Stop the turn after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Write tokens and cost to this file as JSON, even if the turn fails
    #[arg(long, value_name = "PATH")]
    usage_file: Option<PathBuf>,
    /// If the store is damaged, answer without history and without saving
    #[arg(long)]
    best_effort: bool,
    /// Stay in this directory, instead of entering the conversation's own
    #[arg(long)]
    pub no_restore_cwd: bool,
    /// The OpenAI-compatible endpoint of --engine direct [default: from config.yaml]
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The variable that holds the key for --engine direct
    #[arg(long, value_name = "NAME")]
    api_key_env: Option<String>,
    #[command(flatten)]
    pub overlay: OverlayArgs,
    /// More arguments for Hermes
    #[arg(last = true, value_name = "HERMES_ARGS")]
    pub hermes_args: Vec<OsString>,
}

impl TurnArgs {
    pub fn is_oneshot(&self) -> bool {
        self.oneshot.is_some()
    }

    /// Whether `--resume` or `--continue` is given. Without `-z`, they mean `resume`.
    pub fn names_conversation(&self) -> bool {
        self.resume.is_some() || self.continue_.is_some()
    }

    /// Refuses options that would have no effect: any of these before a command, and most without `-z`.
    pub fn check(&self, has_command: bool) -> Result<()> {
        let of_turn = first_given(&[
            ("--no-create", self.no_create),
            ("--engine", self.engine.is_some()),
            ("--stream", self.stream),
            ("--model", self.model.is_some()),
            ("--provider", self.provider.is_some()),
            ("--toolsets", self.toolsets.is_some()),
            ("--yolo", self.yolo),
            ("--title", self.title.is_some()),
            ("--timeout", self.timeout.is_some()),
            ("--usage-file", self.usage_file.is_some()),
            ("--best-effort", self.best_effort),
            ("--base-url", self.base_url.is_some()),
            ("--api-key-env", self.api_key_env.is_some()),
        ]);
        let of_hermes = first_given(&[
            ("--no-restore-cwd", self.no_restore_cwd),
            ("--set or --config", !self.overlay.is_empty()),
            ("`--`", !self.hermes_args.is_empty()),
        ]);
        let of_start = first_given(&[
            ("--oneshot", self.is_oneshot()),
            ("--resume", self.resume.is_some()),
            ("--continue", self.continue_.is_some()),
        ]);
        match (of_start.or(of_turn).or(of_hermes), of_turn) {
            (Some(option), _) if has_command => {
                Err(Error::usage(format!("{option} cannot come before a command"))
                    .with_hint("put a command's own options after it, and quote a prompt of several words"))
            }
            (_, Some(option)) if !self.is_oneshot() => Err(Error::usage(format!("{option} needs --oneshot"))
                .with_hint("add -z PROMPT; options for an interactive Hermes go after `--`")),
            (Some(option), _) if of_start.is_none() => {
                Err(Error::usage(format!("{option} needs --oneshot, --resume or --continue"))
                    .with_hint("`petasos launch` starts Hermes in a new conversation"))
            }
            _ => Ok(()),
        }
    }
}

fn first_given(options: &[(&'static str, bool)]) -> Option<&'static str> {
    options.iter().find(|(_, given)| *given).map(|(name, _)| *name)
}
