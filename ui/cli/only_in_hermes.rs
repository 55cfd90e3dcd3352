//! What `hermes sessions` has and petasos lacks. Whoever types it here is told where it is.

use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};
use petasos::Error;

const COMMANDS: [&str; 10] = [
    "optimize-storage",
    "repair-routing",
    "repair-profiles",
    "repair-prompts",
    "repair-chains",
    "merge-chains",
    "clean-markers",
    "retitle-skills",
    "retitle-missing",
    "restore-db",
];

/// A command that both have, a flag or value that only Hermes takes, and what comes nearest here.
const FLAGS: [(&str, &str, &str); 4] = [
    ("prune", "--never-active", "the closest in petasos is `--include-open --max-messages 0`"),
    ("set-journal-mode", "--db", "petasos takes the home, with --home DIR or -p NAME"),
    ("browse", "--limit", "petasos browses all conversations, and needs no limit"),
    ("export", "--format csv", "petasos writes jsonl, md, qmd, html and trace"),
];

/// The answer to a command line that was refused, if the reason is that it was meant for Hermes.
pub fn explain(refusal: &clap::Error, arguments: &[OsString]) -> Option<Error> {
    let part = |kind| refusal.get(kind).map(ToString::to_string);
    let refused = match refusal.kind() {
        ErrorKind::InvalidSubcommand => part(ContextKind::InvalidSubcommand)?,
        ErrorKind::UnknownArgument => part(ContextKind::InvalidArg)?,
        ErrorKind::InvalidValue | ErrorKind::ValueValidation => {
            let (argument, value) = (part(ContextKind::InvalidArg)?, part(ContextKind::InvalidValue)?);
            format!("{} {value}", argument.split(' ').next()?)
        }
        _ => return None,
    };
    if COMMANDS.contains(&refused.as_str()) {
        return Some(
            Error::usage(format!("only Hermes has the command {refused}"))
                .with_hint(format!("run `hermes sessions {refused}`")),
        );
    }
    let is_given = |command: &str| arguments.iter().any(|argument| argument == command);
    let (command, flag, nearest) =
        FLAGS.iter().find(|(command, flag, _)| *flag == refused && is_given(command))?;
    Some(
        Error::usage(format!("only Hermes has `{command} {flag}`"))
            .with_hint(format!("use `hermes sessions {command} {flag}`; {nearest}")),
    )
}
