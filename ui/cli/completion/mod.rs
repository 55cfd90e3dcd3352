//! `completions`: a small script for each shell, which asks petasos at each Tab.
//!
//! clap's engine knows the commands and options. Its own scripts are not used, since they put a value on
//! bash's line unquoted, and a title can hold `$(…)`.

mod bash;
mod line;
mod names;

use std::ffi::OsStr;
use std::sync::Arc;

use clap::{Arg, Command, CommandFactory, ValueEnum, ValueHint};
use clap_complete::engine::{self, ArgValueCompleter, CompletionCandidate};
use petasos::{Cancel, Environment, Result};

use super::args::{Cli, Global};
use super::{Exit, output};
use crate::text;
use line::Line;
use names::Names;

/// The tag of the candidate that stands for all paths. The shell completes those better than we could.
const PATHS: &str = "paths";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

// Installed scripts outlive a release, so the hidden options and their answer must stay as they are.
#[derive(clap::Args)]
pub struct CompletionsArgs {
    /// The shell that the script is for
    shell: Shell,
    /// The command line up to the cursor. The answer is `paths`, or `words` and a line for each
    #[arg(long, hide = true)]
    line: Option<String>,
    /// The end of that line which bash will replace
    #[arg(long, hide = true, default_value = "")]
    word: String,
}

impl CompletionsArgs {
    pub fn run(self, options: &Global, environment: &Environment, cancel: Cancel) -> Result<Exit> {
        match (&self.line, self.shell) {
            (Some(line), _) => output::raw(&self.answer(line, environment, cancel)),
            (None, Shell::Bash) => output::document(include_str!("petasos.bash"), options.json),
            (None, Shell::Zsh) => output::document(include_str!("petasos.zsh"), options.json),
            (None, Shell::Fish) => output::document(include_str!("petasos.fish"), options.json),
        }
        .map(|()| Exit::DONE)
    }

    fn answer(&self, typed: &str, environment: &Environment, cancel: Cancel) -> String {
        let read = |text| Line::read(text, self.shell == Shell::Fish, environment);
        let candidates = candidates(&read(typed), environment, cancel);
        if candidates.iter().any(|it| it.get_tag().is_some_and(|tag| tag.to_string() == PATHS)) {
            return "paths\n".to_owned();
        }
        let kept = read(typed.strip_suffix(&self.word).unwrap_or(typed));
        let lines = candidates.iter().filter_map(|candidate| {
            let value = candidate.get_value().to_str()?;
            let help = text::one_line(&candidate.get_help().map(ToString::to_string).unwrap_or_default());
            Some(match self.shell {
                Shell::Bash => bash::replacement(value.strip_prefix(&kept.current)?, kept.open_quote) + "\n",
                Shell::Zsh => {
                    let escaped = |text: &str| text.replace('\\', r"\\").replace(':', r"\:");
                    format!("{}:{}\n", escaped(value), escaped(&help))
                }
                Shell::Fish => format!("{value}\t{help}\n"),
            })
        });
        std::iter::once("words\n".to_owned()).chain(lines).collect()
    }
}

fn candidates(line: &Line, environment: &Environment, cancel: Cancel) -> Vec<CompletionCandidate> {
    let mut command = Cli::command();
    command.build();
    let mut command = with_completers(command, &Arc::new(Names::new(line, environment, cancel)));
    let words: Vec<_> = line.arguments().chain([line.current.as_str()]).map(Into::into).collect();
    let last = words.len() - 1;
    let mut found = engine::complete(&mut command, words, last, None).unwrap_or_default();
    // Dozens of options would bury the titles, so they wait for a dash.
    let is_option = |it: &CompletionCandidate| it.get_id().is_some_and(|id| id.starts_with("arg::"));
    found.retain(|it| !it.is_hide_set() && (line.current.starts_with('-') || !is_option(it)));
    found
}

/// They are attached here, and not where the arguments are defined, so that no other start pays for them.
fn with_completers(command: Command, names: &Arc<Names>) -> Command {
    command
        .mut_args(|arg| with_completer(arg, names.clone()))
        .mut_subcommands(|it| with_completers(it, names))
}

fn with_completer(arg: Arg, names: Arc<Names>) -> Arg {
    let value_name = arg.get_value_names().and_then(|names| names.first()).map_or("", |name| name.as_str());
    let complete: fn(&Names, &str) -> Vec<CompletionCandidate> = match (arg.get_id().as_str(), value_name) {
        (_, "SESSION") | ("resume" | "continue_", _) => Names::conversations,
        ("host", _) | (_, "HOST") => Names::hosts,
        ("profile", _) | (_, "PROFILE") => Names::profiles,
        _ if arg.get_value_hint() == ValueHint::AnyPath => {
            |_, _| vec![CompletionCandidate::new("").tag(Some(PATHS.into()))]
        }
        _ => return arg,
    };
    arg.add(ArgValueCompleter::new(move |typed: &OsStr| complete(&names, &typed.to_string_lossy())))
}
