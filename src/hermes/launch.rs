//! The command line that starts Hermes on one particular store.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::{Program, takes_option};
use crate::model::Conversation;
use crate::{Error, ErrorKind, Home, Result};

/// Where Hermes is to start.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Folder {
    /// Where petasos runs.
    Current,
    /// The conversation's own.
    Restored(PathBuf),
    /// Where petasos runs, because the conversation's own is gone.
    Missing(PathBuf),
}

impl Folder {
    pub(crate) fn of(conversation: &Conversation, restore: bool) -> Self {
        match conversation.cwd.as_deref().filter(|_| restore).map(PathBuf::from) {
            Some(folder) if folder.is_absolute() && folder.is_dir() => Self::Restored(folder),
            Some(folder) => Self::Missing(folder),
            None => Self::Current,
        }
    }

    /// The conversation's own folder, if Hermes starts there.
    pub fn restored(&self) -> Option<&Path> {
        if let Self::Restored(folder) = self { Some(folder) } else { None }
    }

    /// What to tell the user, if Hermes will not start where the conversation was held.
    pub fn warning(&self) -> Option<Error> {
        let Self::Missing(folder) = self else { return None };
        let gone = Error::not_found(format!("its directory {} no longer exists", folder.display()));
        Some(gone.with_hint("Hermes starts in the current directory instead"))
    }
}

/// A start of Hermes that has not happened yet.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Launch {
    pub program: Program,
    /// The value of `HERMES_HOME`.
    pub home: PathBuf,
    /// The value of `-p`, which keeps `active_profile` from leading Hermes elsewhere.
    pub profile: Option<String>,
    pub arguments: Vec<OsString>,
    pub folder: Folder,
}

impl Launch {
    /// Hermes on exactly this home, whatever profile is active.
    pub fn new(program: Program, home: &Home) -> Result<Self> {
        let profile = home.is_reached_by_profile().then(|| home.profile().to_owned());
        if let Some(active) = home.active_profile().filter(|_| profile.is_none() && !home.is_named_profile())
        {
            return Err(Error::conflict(format!(
                "cannot start Hermes in the home {}",
                home.path().display()
            ))
            .because(format!(
                "it lies inside {}, where Hermes would switch to the profile {active}",
                home.root().display()
            ))
            .with_hint("run `hermes profile use default`, or move this home elsewhere"));
        }
        let home = home.path().to_owned();
        Ok(Self { program, home, profile, arguments: Vec::new(), folder: Folder::Current })
    }

    /// Hermes in the live end of `conversation`, and in its directory if `restore_cwd`.
    pub fn resuming(
        program: Program,
        home: &Home,
        conversation: &Conversation,
        restore_cwd: bool,
    ) -> Result<Self> {
        let mut launch = Self::new(program, home)?;
        let id = &conversation.id;
        match naming_option(id)? {
            option if id.starts_with('-') => launch.arguments.push(format!("{option}={id}").into()),
            option => launch.arguments.extend([option.into(), id.into()]),
        }
        // Releases before 0.19 reject the flag.
        if !restore_cwd && takes_option(&launch, "--no-restore-cwd", || Ok(()))? {
            launch.arguments.push("--no-restore-cwd".into());
        }
        launch.folder = Folder::of(conversation, restore_cwd);
        Ok(launch)
    }

    /// The program, then all its arguments.
    pub fn argv(&self) -> Vec<OsString> {
        let profile = self.profile.iter().flat_map(|name| ["-p".into(), name.into()]);
        std::iter::once(self.program.path().into())
            .chain(profile)
            .chain(self.arguments.iter().cloned())
            .collect()
    }

    /// The process to start, with its arguments, environment and folder.
    pub fn command(&self) -> Command {
        let mut command = Command::new(self.program.path());
        command.args(&self.argv()[1..]).env("HERMES_HOME", &self.home);
        if let Some(folder) = self.folder.restored() {
            command.current_dir(folder).env("PWD", folder);
        }
        command
    }

    /// The same Hermes on the same home, with other arguments.
    pub(crate) fn command_with(&self, arguments: impl IntoIterator<Item: Into<OsString>>) -> Command {
        Self { arguments: arguments.into_iter().map(Into::into).collect(), ..self.clone() }.command()
    }

    /// The error for a command that the system would not start.
    pub fn failure(&self, error: &std::io::Error) -> Error {
        Error::new(ErrorKind::HermesMissing, format!("cannot start {}", self.program.path().display()))
            .because(error)
            .with_hint("check that it runs by itself, or name another Hermes with --hermes PATH")
    }
}

/// The option that leads Hermes to exactly this session. From 0.20, some values of `--resume` are keywords.
pub(crate) fn naming_option(id: &str) -> Result<&'static str> {
    match id.trim().to_lowercase().as_str() {
        "latest" => Ok("--continue"),
        "@claude" | "@codex" => Err(Error::usage(format!("Hermes cannot open a session whose id is {id}"))
            .because("Hermes treats that name as a request to import a conversation from another tool")
            .with_hint("use another id, or continue in a branch made with `petasos branch`")),
        _ => Ok("--resume"),
    }
}

/// The one of `options` that Hermes could take `argument` for. Its parser accepts the start of a long
/// option, and a short one with its value attached or with switches in front, as in `-vrNAME`.
pub(crate) fn option_meant<'a>(argument: &OsStr, options: &[&'a str]) -> Option<&'a str> {
    const SWITCHES: [char; 5] = ['h', 'v', 'w', 'Q', 'V'];
    let argument = argument.to_string_lossy();
    let name = argument.split('=').next()?;
    let is_meant = |option: &&str| match (name.strip_prefix("--"), option.strip_prefix("--")) {
        (Some(start), Some(long)) => !start.is_empty() && long.starts_with(start),
        (None, None) => (name.strip_prefix('-').zip(option.strip_prefix('-')))
            .is_some_and(|(letters, short)| letters.trim_start_matches(SWITCHES).starts_with(short)),
        _ => false,
    };
    options.iter().copied().find(is_meant)
}
