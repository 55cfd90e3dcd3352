//! Finding and repairing damage, and making and restoring backups. `docs/repair.md` is the manual.

mod backup;
mod backup_folder;
mod backup_list;
mod check_context;
mod checks;
mod examine;
mod finding;
mod kept;
mod losses;
mod placeholders;
mod progress;
mod recover;
mod repair;
mod replace_store;
mod restore;
mod salvage;
mod search_index;

use std::path::{Path, PathBuf};

use crate::hermes::Program;
use crate::store::{Location, Reader, Scratch, Writer};
use crate::{Clock, Environment, ErrorKind, Home, OnProgress, Result};
use check_context::{CheckContext, Reach};
use examine::LARGE_BYTES;
use finding::{counted, some_of, sqlite_says};
use placeholders::{Known, WITHOUT_SESSION};
use progress::Reporter;
use replace_store::Replacement;
use search_index::{Awaited, CJK};

pub use self::backup::Backup;
pub use self::backup_list::{BackupFile, BackupKind};
pub use self::examine::Depth;
pub use self::finding::{Finding, Fix, Fix as Mend, Report, Severity};
pub use self::losses::{Losses, Losses as Tally, Lost, Messages};
pub use self::recover::{RecoverRequest, Recovery};
pub use self::repair::{Plan, Repair};
pub use self::restore::Restored;

/// Examines, repairs, backs up and restores the store of one home. Its reader's wait and
/// cancellation hold for every call.
#[derive(Clone, Debug)]
pub struct Doctor {
    reader: Reader,
    environment: Environment,
    clock: Clock,
    hermes: Option<Result<Program>>,
}

impl Doctor {
    /// This opens nothing yet.
    pub fn new(reader: Reader, environment: Environment, clock: Clock) -> Self {
        Self { reader, environment, clock, hermes: None }
    }

    /// Also reports on the outcome of [`Program::find`].
    #[must_use]
    pub fn with_hermes(self, hermes: Result<Program>) -> Self {
        Self { hermes: Some(hermes), ..self }
    }

    /// The doctor of the kept store, which need not exist.
    pub(crate) fn of_kept_store(&self) -> Self {
        Self { reader: self.reader.kept(), hermes: None, ..self.clone() }
    }

    fn has_kept_store(&self) -> bool {
        !self.reader.home().is_kept() && self.reader.has_kept_store()
    }

    fn reporting<T: Send>(&self, progress: OnProgress, work: impl FnOnce(&Reporter) -> T + Send) -> T {
        Reporter::over(&self.reader.wait_policy().cancel, progress, work)
    }

    fn writer(&self) -> Writer {
        Writer::new(self.reader.home().clone(), self.reader.wait_policy().clone(), self.clock.clone())
    }

    fn temporary_folder(&self) -> PathBuf {
        self.environment.get("TMPDIR").map_or_else(|| "/tmp".into(), |it| self.environment.absolute(it))
    }

    /// A place for a snapshot outside the home, which is gone when the folder is dropped.
    fn scratch(&self) -> Result<(Scratch, Location)> {
        let folder = Scratch::new(&self.temporary_folder(), "petasos-")?;
        let location = Location::of(folder.path().join("state.db"));
        Ok((folder, location))
    }
}

/// A path as one word of a command line.
fn quoted(path: &Path) -> String {
    shell_words::quote(&path.to_string_lossy()).into_owned()
}

/// It names the home where need be, since it would otherwise replace the store of another profile.
fn restore_command(home: &Home, file: &Path) -> String {
    let is_default = Home::find(&home.install().environment, None).is_ok_and(|it| it.path() == home.path());
    let flag = if is_default { String::new() } else { format!(" --home {}", quoted(home.path())) };
    format!("`petasos restore {}{flag}`", quoted(file))
}

/// Whether an error is about what a database holds, and not about reaching it.
fn is_about_content(error: &crate::Error) -> bool {
    use ErrorKind::{Conflict, Damaged, Database, NeedsMigration, TooLarge};
    matches!(error.kind(), Conflict | Damaged | Database | NeedsMigration | TooLarge)
}

/// Separates a fault in the content, which is an answer, from a failure to look, which stays an error.
fn verdict<T>(outcome: Result<T>) -> Result<Result<T>> {
    match outcome {
        Err(error) if !is_about_content(&error) => Err(error),
        outcome => Ok(outcome),
    }
}

/// Like [`verdict`], where it does not matter what the fault was.
fn tolerate<T>(outcome: Result<T>) -> Result<Option<T>> {
    verdict(outcome).map(Result::ok)
}
