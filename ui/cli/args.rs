//! The options that every command takes, and the groups of commands.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};

use super::{about, activity, browse, cleanup, doctor, edit, examples, find, keep, network, turn};

/// Find, read, resume, clean up and repair the conversations of Hermes Agent.
///
/// With no command, petasos opens its full-screen browser, or lists conversations if there is no terminal.
#[derive(Parser)]
#[command(name = "petasos", version, after_help = examples::PETASOS, max_term_width = 110, help_template = super::help::template())]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Top>,
    #[command(flatten)]
    pub turn: turn::TurnArgs,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Global options", next_display_order = 900)]
pub struct Global {
    /// Use exactly this Hermes home [default: as `hermes` finds it]
    #[arg(long, global = true, value_name = "DIR")]
    pub home: Option<PathBuf>,
    /// Use this Hermes profile
    #[arg(short, long, global = true, value_name = "NAME")]
    pub profile: Option<String>,
    /// Use every profile at once
    #[arg(short = 'A', long, global = true)]
    pub all_profiles: bool,
    /// Work on another machine: a host from the settings, an ssh destination, or local; repeatable
    #[arg(long, global = true, value_name = "NAME", conflicts_with_all = ["store", "demo"])]
    pub host: Vec<String>,
    /// Use this machine and every host in the settings at once
    #[arg(long, global = true, conflicts_with_all = ["store", "demo"])]
    pub all_hosts: bool,
    /// Open this backup, read-only, instead of Hermes' store
    #[arg(long, global = true, value_name = "FILE", conflicts_with = "all_profiles")]
    pub store: Option<PathBuf>,
    /// Use a temporary home with invented conversations
    #[arg(long, global = true)]
    pub demo: bool,
    /// The Hermes program [default: $PETASOS_HERMES, else `hermes` on PATH]
    #[arg(long, global = true, value_name = "PATH")]
    pub hermes: Option<PathBuf>,
    /// Print one JSON value, and errors as JSON on stderr
    #[arg(long, global = true)]
    pub json: bool,
    /// How long to wait for a busy store or conversation [default: 20 for a store]
    #[arg(long, global = true, value_name = "SECONDS", value_parser = seconds)]
    pub wait: Option<Duration>,
    /// Do not ask before acting
    #[arg(short, long, global = true)]
    pub yes: bool,
    /// Show what would happen, and touch nothing
    #[arg(long, global = true)]
    pub dry_run: bool,
}

/// Any longer, and adding it to the present time could overflow.
pub const LONGEST_WAIT: Duration = Duration::from_secs(u32::MAX as u64);

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.map(|duration| duration.min(LONGEST_WAIT)).ok_or("expected a number of seconds")
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Top {
    #[command(flatten)]
    Direct(Command),
    #[command(flatten)]
    About(about::Command),
    /// The same commands, spelled as for `hermes sessions`
    #[command(hide = true)]
    Sessions {
        #[command(subcommand)]
        command: Option<Command>,
    },
}

// Each group has `defer`, so that a start builds the arguments of one command only.
#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Browse(browse::Command),
    #[command(flatten)]
    Find(find::Command),
    #[command(flatten)]
    Activity(activity::Command),
    #[command(flatten)]
    Edit(edit::Command),
    #[command(flatten)]
    Turn(turn::Command),
    #[command(flatten)]
    Keep(keep::Command),
    #[command(flatten)]
    Cleanup(cleanup::Command),
    #[command(flatten)]
    Doctor(doctor::Command),
    #[command(flatten)]
    Network(network::Command),
    /// List the other machines, and test the connection to each
    #[command(after_help = examples::HOSTS)]
    Hosts,
}
