//! The one error type. The same value feeds stderr, JSON, the log and the TUI's banner.

use std::path::Path;
use std::{fmt, io};

use serde::{Deserialize, Serialize};

use crate::{Hint, NextStep};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in the terms that a script can act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    NotFound,
    Ambiguous,
    Conflict,
    /// Nothing was changed, and trying again may work.
    Busy,
    Damaged,
    NeedsMigration,
    WalUnsupported,
    TooLarge,
    TurnFailed,
    Usage,
    /// The store or the system lacks something that the request needs.
    Unsupported,
    HermesMissing,
    Permission,
    Io,
    /// A SQLite failure of no other kind, such as a missing module.
    Database,
    Interrupted,
    /// Hermes will delete conversations by itself. This is only ever a warning.
    Expiring,
    /// A conversation is not whole, or a command did only part of its work.
    Incomplete,
    /// Another machine is down, does not answer, or refuses the login.
    Unreachable,
}

/// A failure or a warning: what happened, why, and what to do next.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    cause: Option<String>,
    /// `advice` in the words of the command line.
    hint: Option<String>,
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    advice: Hint,
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    sqlite_code: Option<i32>,
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    is_lasting: bool,
}

/// A short form of [`Error::new`] for each of the usual kinds.
macro_rules! constructors {
    ($($name:ident: $kind:ident),*) => {$(
        #[doc(hidden)]
        pub fn $name(message: impl Into<String>) -> Self { Self::new(ErrorKind::$kind, message) }
    )*};
}

impl Error {
    constructors!(busy: Busy, conflict: Conflict, damaged: Damaged, not_found: NotFound, unsupported: Unsupported);

    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let (message, advice) = (message.into(), Hint::default());
        Self { kind, message, cause: None, hint: None, advice, sqlite_code: None, is_lasting: false }
    }

    /// The request itself is wrong, whatever the store holds.
    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    /// A failed system call. `message` says what could not be done.
    pub fn io(message: impl Into<String>, error: &io::Error) -> Self {
        let failure = |kind| Self::new(kind, message).because(error);
        match error.kind() {
            io::ErrorKind::PermissionDenied => failure(ErrorKind::Permission)
                .with_hint("check its owner and mode, or run petasos as Hermes' user"),
            io::ErrorKind::ReadOnlyFilesystem => {
                failure(ErrorKind::Permission).with_hint("mount the file system for writing")
            }
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                failure(ErrorKind::Io).with_hint(NextStep::FreeSpace)
            }
            _ => failure(ErrorKind::Io),
        }
    }

    /// Adds the next link to the chain of causes.
    #[must_use]
    pub fn because(mut self, cause: impl fmt::Display) -> Self {
        self.cause = Some(match self.cause {
            Some(earlier) => format!("{earlier}: {cause}"),
            None => cause.to_string(),
        });
        self
    }

    /// Says what to do next, in place of any earlier hint.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<Hint>) -> Self {
        self.advice = hint.into();
        self.hint = Some(self.advice.worded(NextStep::in_shell)).filter(|hint| !hint.is_empty());
        self
    }

    /// Says more after the hint that it has.
    pub(crate) fn with_further_hint(self, more: &str) -> Self {
        let hint = hint![self.advice.clone(), if self.hint.is_some() { "; " } else { "" }, more];
        self.with_hint(hint)
    }

    /// Puts `message` on top, and makes the present message the first cause.
    #[must_use]
    pub fn context(mut self, message: impl Into<String>) -> Self {
        self.cause = Some(self.to_string());
        self.message = message.into();
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub fn message(&self) -> &str {
        &self.message
    }

    pub fn cause(&self) -> Option<&str> {
        self.cause.as_deref()
    }

    /// What to do next, for the caller to word. It is empty where [`Self::hint`] is `None`.
    pub fn advice(&self) -> &Hint {
        &self.advice
    }

    /// The advice in the words of the command line.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }

    /// SQLite's extended result code, if SQLite raised this error.
    pub(crate) fn sqlite_code(&self) -> Option<i32> {
        self.sqlite_code
    }

    pub(crate) fn with_sqlite_code(mut self, code: i32) -> Self {
        self.sqlite_code = Some(code);
        self
    }

    /// For a failure that came after something was changed, which `message` says. It is then no longer a busy
    /// or a usage error, since those promise that nothing was.
    pub(crate) fn after_a_change(self, message: impl Into<String>) -> Self {
        let is_promise = matches!(self.kind, ErrorKind::Busy | ErrorKind::Usage);
        Self { kind: if is_promise { ErrorKind::Incomplete } else { self.kind }, ..self.context(message) }
    }

    pub(crate) fn of_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    pub(crate) fn is_lasting(&self) -> bool {
        self.is_lasting
    }

    /// Marks an error that somebody has to act on, so that nothing waits for it to pass.
    pub(crate) fn lasting(self) -> Self {
        Self { is_lasting: true, ..self }
    }

    pub(crate) fn is_worth_waiting_for(&self) -> bool {
        self.kind == ErrorKind::Busy && !self.is_lasting
    }

    pub(crate) fn with_message(mut self, message: impl Into<String>) -> Self {
        self.message = message.into();
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.cause {
            Some(cause) => write!(out, "{}: {cause}", self.message),
            None => out.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}

/// Names the file in a failed system call.
pub(crate) trait OnPath<T> {
    /// Fails with "cannot `verb` `path`".
    fn on_path(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T> OnPath<T> for io::Result<T> {
    fn on_path(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|error| Error::io(format!("cannot {verb} {}", path.display()), &error))
    }
}
