//! Switching a home's databases between WAL and DELETE mode.

use std::path::PathBuf;

use serde::Serialize;

use crate::store::exclusive::{Exclusive, UnknownHolders};
use crate::store::wal_fault::{KEEP_DELETE_MODE, WalFault, lasting_remedies};
use crate::store::{JournalMode, Writer};
use crate::{Environment, Error, ErrorKind, Home, Result, files};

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
    if mode == JournalMode::Wal {
        check_wal_is_safe(writer.home())?;
    }
    if !dry_run {
        writer.hand_over_pins_if_possible();
    }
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
                    &format!("DELETE mode works there; to make it last, {}", lasting_remedies()),
                );
            }
        }
        converted.push(Converted { path: path.display().to_string(), before, after: mode });
    }
    Ok(converted)
}

/// A warning if Hermes' setting `database.journal_mode` does not ask for `mode`.
pub fn journal_mode_warning(home: &Home, mode: JournalMode) -> Option<Error> {
    let settings = home.settings().ok()?;
    let setting = settings.at("database.journal_mode").and_then(|value| value.text());
    match (mode, setting.is_some_and(|value| value.eq_ignore_ascii_case("delete"))) {
        (JournalMode::Delete, false) => Some(
            Error::new(ErrorKind::Conflict, "Hermes may switch the store back to WAL when it next opens it")
                .with_hint(KEEP_DELETE_MODE),
        ),
        (JournalMode::Wal, true) => Some(
            Error::new(
                ErrorKind::Conflict,
                "config.yaml asks for DELETE mode, so Hermes will log an error at each start",
            )
            .with_hint("take database.journal_mode out of it"),
        ),
        _ => None,
    }
}

fn check_wal_is_safe(home: &Home) -> Result<()> {
    let Some(sqlite) = home.install().sqlite().filter(|sqlite| sqlite.has_wal_reset_bug()) else {
        return Ok(());
    };
    Err(Error::new(ErrorKind::Unsupported, "WAL mode is not safe with this Hermes")
        .because(format!("its SQLite {sqlite} has the WAL-reset bug, which can corrupt a store"))
        .with_hint(
            "leave database.journal_mode at delete, or give Hermes a Python with SQLite 3.51.3 or later",
        ))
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
