//! The Hermes that is installed, as its files describe it. Hermes is not run for that, since any run writes
//! into a home and takes longer than a whole `list`.

mod launcher;
mod program;
mod source;
mod sqlite;

use std::path::PathBuf;
use std::sync::OnceLock;

use crate::{Environment, Result};

pub(crate) use launcher::{Entry, PythonStart};
pub use program::Program;
pub(crate) use source::Source;
pub(crate) use sqlite::SqliteVersion;

/// The Hermes that uses a home. Each fact is looked up once, when it is first needed.
#[derive(Debug)]
pub(crate) struct Install {
    named: Option<PathBuf>,
    pub(crate) environment: Environment,
    source: OnceLock<Option<Source>>,
    sqlite: OnceLock<Option<SqliteVersion>>,
}

impl Install {
    pub(crate) fn new(named: Option<PathBuf>, environment: Environment) -> Self {
        Self { named, environment, source: OnceLock::new(), sqlite: OnceLock::new() }
    }

    /// `None` where there is no Hermes, or a wrapper hides where its code lies.
    pub(crate) fn source(&self) -> Option<&Source> {
        self.source.get_or_init(|| self.program().ok()?.source()).as_ref()
    }

    /// The SQLite that Hermes runs on. This starts its Python, so it is for actions only.
    pub(crate) fn sqlite(&self) -> Option<SqliteVersion> {
        *self.sqlite.get_or_init(|| SqliteVersion::of_python(&self.program().ok()?.python()?))
    }

    /// The minor number of its release 0.N.
    pub(crate) fn release(&self) -> Option<u32> {
        self.program().ok()?.release()
    }

    pub(crate) fn program(&self) -> Result<Program> {
        Program::find(self.named.as_deref(), &self.environment)
    }
}
