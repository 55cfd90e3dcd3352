//! Switching a home's databases between WAL and DELETE mode.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::Node;
use crate::platform::mount::{Locks, Mount};
use crate::store::{Exclusive, JournalMode, Location, UnknownHolders, WalFault, Writer, network, read_lock};
use crate::{Environment, Error, Home, Result, config, files};

const SET_DELETE_MODE: &str = "config set database.journal_mode delete";

/// One database's journal mode, before and after [`set_journal_mode`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
        super::cleanup::settle_if_possible(writer);
    }
    let (mut converted, mut to_acquire) = (Vec::new(), Vec::new());
    for path in database_paths(writer.home(), environment) {
        match Location::find(&path)?.as_ref().and_then(read_lock::mode_of) {
            Some(before) if before == mode => {
                converted.push(Converted { path: path.display().to_string(), before, after: mode })
            }
            _ => to_acquire.push(path),
        }
    }
    let mut changed = 0;
    for (path, database) in acquire_databases(writer, to_acquire, force)? {
        if database.location.is_empty()? {
            continue;
        }
        let before = database.journal_mode()?;
        if before != mode && !dry_run {
            database.set_journal_mode(mode).map_err(|error| match changed {
                0 => error,
                _ => error
                    .after_a_change(format!("only {changed} of the databases were converted"))
                    .with_further_hint("run the command again to convert the rest"),
            })?;
            changed += 1;
            if let Ok(Some(fault)) = WalFault::of_folder(files::folder_of(&database.location.database))
                && path == writer.home().store_path()
            {
                fault.report(&database.location, "DELETE mode works there");
            }
        }
        converted.push(Converted { path: path.display().to_string(), before, after: mode });
    }
    // The store comes first.
    converted.sort_by_key(|it| writer.home().store_path() != Path::new(&it.path));
    Ok(converted)
}

/// Whether Hermes' setting `database.journal_mode` asks for DELETE mode.
pub fn has_delete_setting(home: &Home) -> bool {
    let is_delete = |settings: Node| {
        settings
            .at("database.journal_mode")
            .and_then(Node::text)
            .is_some_and(|it| it.eq_ignore_ascii_case("delete"))
    };
    home.settings().is_ok_and(is_delete)
}

/// Writes that setting into the home's `config.yaml`, so that Hermes does not switch back to WAL.
pub fn write_delete_setting(home: &Home) -> Result<()> {
    config::edit::set(home.path(), "database", "journal_mode", "delete")
        .map_err(|error| error.with_hint(format!("run `{}`", home.hermes_command(SET_DELETE_MODE))))
}

/// What is still to do after a switch to `mode`, and what remains a risk.
pub fn journal_mode_warnings(home: &Home, mode: JournalMode) -> Vec<Error> {
    let (mount, mut warnings) = (Mount::of(&home.store_path()), Vec::from_iter(setting_warning(home, mode)));
    match (mode, mount.network) {
        (_, None) => {}
        (JournalMode::Wal, _) => warnings.push(network::wal_risk(&mount)),
        (JournalMode::Delete, Some(Locks::ThisMachine)) => warnings.push(
            Error::conflict(format!("machines cannot share this {} mount in any journal mode", mount.kind))
                .because("its locks stay on one machine")
                .with_hint("use it from one machine at a time"),
        ),
        (JournalMode::Delete, Some(Locks::AllMachines)) => {
            for other in home.profiles().unwrap_or_default().iter().filter(|other| *other != home) {
                let store =
                    Location::find(&other.store_path()).ok().flatten().filter(|it| it.mount().is_network());
                if store.as_ref().and_then(read_lock::mode_of) == Some(JournalMode::Wal) {
                    let warning =
                        Error::conflict(format!("the profile {} is still in WAL mode", other.profile()));
                    let hint = format!("run `petasos -p {} set-journal-mode delete`", other.profile());
                    warnings.push(warning.with_hint(hint));
                }
            }
        }
    }
    warnings
}

fn setting_warning(home: &Home, mode: JournalMode) -> Option<Error> {
    match (mode, has_delete_setting(home)) {
        (JournalMode::Delete, _) if home.install().release().is_some_and(|release| release < 20) => Some(
            Error::conflict("this Hermes switches the store back to WAL when it next opens it")
                .because("only Hermes 0.20 and later have the setting database.journal_mode")
                .with_hint(hint!["upgrade Hermes, or use the home from one machine only, or run ", Relocate]),
        ),
        (JournalMode::Delete, false) => {
            Some(Error::conflict("Hermes may switch the store back to WAL when it next opens it").with_hint(
                format!("run this again with --yes, or run `{}`", home.hermes_command(SET_DELETE_MODE)),
            ))
        }
        (JournalMode::Wal, true) => Some(
            Error::conflict("config.yaml asks for DELETE mode, so Hermes will log an error at each start")
                .with_hint("remove database.journal_mode from config.yaml"),
        ),
        _ => None,
    }
}

fn check_wal_is_safe(home: &Home) -> Result<()> {
    let Some(sqlite) = home.install().sqlite().filter(|sqlite| sqlite.has_wal_reset_bug()) else {
        return Ok(());
    };
    Err(Error::unsupported("WAL mode is not safe with this Hermes")
        .because(format!("its SQLite {sqlite} has the WAL-reset bug, which can corrupt a store"))
        .with_hint(
            "leave database.journal_mode at delete, or give Hermes a Python with SQLite 3.51.3 or later",
        ))
}

/// The store and the kanban databases, by the paths under which Hermes knows them.
pub(super) fn database_paths(home: &Home, environment: &Environment) -> Vec<PathBuf> {
    std::iter::once(home.store_path()).chain(home.kanban_databases(environment)).collect()
}

pub(super) fn acquire_databases(
    writer: &Writer,
    paths: Vec<PathBuf>,
    force: bool,
) -> Result<Vec<(PathBuf, Exclusive)>> {
    let unknown = if force { UnknownHolders::Ignore } else { UnknownHolders::Refuse };
    let mut held = Vec::<(PathBuf, Exclusive)>::new();
    for path in paths {
        // Two names of one file would wait for each other.
        if !held
            .iter()
            .any(|(_, other)| path.canonicalize().is_ok_and(|real| real == other.location.database))
        {
            let database = Exclusive::acquire(&path, unknown, writer.reader().wait_policy())?;
            held.push((path, database));
        }
    }
    Ok(held)
}
