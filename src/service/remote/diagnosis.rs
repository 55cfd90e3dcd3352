//! Why a host cannot be reached, and what to do about it.

use super::{HostSettings, Route};
use crate::{Error, ErrorKind};

const LONGEST_QUOTE: usize = 300;

impl HostSettings {
    pub(super) fn unreachable(&self, what: &str) -> Error {
        let error = Error::new(ErrorKind::Unreachable, format!("the host {} {what}", self.name));
        error.with_hint(format!("check that `{}` works", self.command_line()))
    }

    pub(super) fn command_line(&self) -> String {
        match &self.route {
            Route::Ssh(destination) => format!("ssh {destination}"),
            Route::Command { words, .. } => shell_words::join(words),
        }
    }

    pub(super) fn needs_another_petasos(&self, what: &str) -> Error {
        let ours = concat!("petasos ", env!("CARGO_PKG_VERSION"));
        Error::unsupported(format!("the host {} {what}", self.name)).with_hint(match (&self.route, &self.program) {
            (Route::Ssh(destination), None) => format!(
                "download the static binary of {ours} for that host, and run `ssh {destination} mkdir -p .local/bin && scp FILE {destination}:.local/bin/petasos`"
            ),
            (_, Some(program)) => format!("put the static binary of {ours} there as {program}"),
            _ => format!("put the static binary of {ours} on the PATH of `{}`", self.command_line()),
        })
    }

    /// For a command that ended before petasos answered. `said` is the end of its stderr.
    pub(super) fn why_not_connected(&self, code: Option<i32>, said: &str) -> Error {
        let error = match (code, &self.route) {
            (Some(127), _) => self.needs_another_petasos("has no petasos"),
            (Some(126), _) => self.needs_another_petasos("has a petasos that cannot run there"),
            (Some(2), _) if said.contains("Usage: petasos") => {
                return self
                    .needs_another_petasos("has a petasos that is too old for remote access")
                    .lasting();
            }
            (_, Route::Ssh(destination)) if said.contains("Host key verification failed") => {
                let hint = format!("run `ssh {destination}`, and check the key that it shows");
                self.unreachable("has a host key that ssh does not trust").with_hint(hint).lasting()
            }
            (_, Route::Ssh(destination)) if said.contains("Permission denied (") => {
                let hint = format!(
                    "petasos cannot ask for a password, so load your key with `ssh-add`, or install it with `ssh-copy-id {destination}`"
                );
                self.unreachable("asks for a password, or refuses your key").with_hint(hint).lasting()
            }
            _ => self.unreachable("cannot be reached"),
        };
        with_last_line(error, said)
    }
}

pub(super) fn with_last_line(error: Error, said: &str) -> Error {
    let line = said.lines().map(str::trim).rfind(|line| !line.is_empty());
    line.into_iter().fold(error, |error, line| {
        error.because(line[..line.floor_char_boundary(LONGEST_QUOTE)].trim_end_matches('.'))
    })
}
