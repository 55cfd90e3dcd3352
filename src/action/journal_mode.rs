//! Switching a home's databases between WAL and DELETE mode.

use std::path::PathBuf;

use serde::Serialize;

use crate::store::exclusive::{Exclusive, UnknownHolders};
use crate::store::wal_fault::WalFault;
use crate::store::{JournalMode, Writer};
use crate::{Environment, Result, files};

/// One database's journal mode, before and after [`set_journal_mode`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Converted {
    pub path: String,
    pub before: JournalMode,
    pub after: JournalMode,
}

/// Sets the mode of `state.db` and of every kanban database, or of none if any is held.
///
/// `force` goes ahead where holders could not be looked for. A `dry_run` only reports.
pub fn set_journal_mode(
    writer: &Writer,
    environment: &Environment,
    mode: JournalMode,
    force: bool,
    dry_run: bool,
) -> Result<Vec<Converted>> {
    let mut converted = Vec::new();
    for (path, database) in acquire_databases(writer, environment, force)? {
        if database.location.is_empty()? {
            continue;
        }
        let before = database.journal_mode()?;
        if before != mode && !dry_run {
            database.set_journal_mode(mode)?;
            if let Some(fault) = WalFault::of_folder(files::folder_of(&database.location.database))?
                && path == writer.home().store_path()
            {
                fault.report(
                    &database.location,
                    "DELETE mode works there; `petasos relocate DIR` is the lasting remedy",
                );
            }
        }
        converted.push(Converted { path: path.display().to_string(), before, after: mode });
    }
    Ok(converted)
}

/// The store and the kanban databases, each with the path by which Hermes knows it.
pub(super) fn acquire_databases(
    writer: &Writer,
    environment: &Environment,
    force: bool,
) -> Result<Vec<(PathBuf, Exclusive)>> {
    let unknown = if force { UnknownHolders::Ignore } else { UnknownHolders::Refuse };
    let mut held = Vec::<(PathBuf, Exclusive)>::new();
    for path in std::iter::once(writer.home().store_path()).chain(writer.home().kanban_databases(environment))
    {
        // Two names of one file would wait for each other.
        if !held
            .iter()
            .any(|(_, other)| path.canonicalize().is_ok_and(|real| real == other.location.database))
        {
            let database = Exclusive::acquire(&path, unknown, writer.reader().patience())?;
            held.push((path, database));
        }
    }
    Ok(held)
}
