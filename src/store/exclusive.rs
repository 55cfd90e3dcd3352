//! The handle for work that needs a database to itself.

use std::path::Path;
use std::time::Duration;

use rusqlite::Connection;

use super::{
    Alone, Cells, Claim, JournalMode, Location, ReadLock, WalFault, connect, failure, holders,
    lasting_remedies, network,
};
use crate::{Error, ErrorKind, Result, WaitPolicy, files};

/// A holder is usually a Hermes that will stay, so only a passing reader is waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// What to do when other processes could not be looked for. One that was seen always stops the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UnknownHolders {
    Refuse,
    Ignore,
}

/// Proof that no other process held the database a moment ago, and that no thread of ours uses it.
///
/// Its files may be read raw until [`Self::lock`] is called. No `Reader` gets through meanwhile.
pub(crate) struct Exclusive {
    pub(crate) location: Location,
    _claim: Option<Claim>,
    _alone: Alone,
}

impl Exclusive {
    pub(crate) fn acquire(path: &Path, unknown: UnknownHolders, policy: &WaitPolicy) -> Result<Self> {
        let location = Location::find(path)?.ok_or_else(|| {
            Error::not_found(format!("{} does not exist", path.display()))
                .with_hint("choose another home with --home or -p")
        })?;
        let alone = policy.retry(|| location.state().lock.take())?;
        network::check_locks_work(location.mount(), &location.database)?;
        WaitPolicy::new(policy.wait.min(LONGEST_WAIT), policy.cancel.clone()).retry(|| {
            let holders = holders::under_lock(&location);
            let hint = match &holders.unknown {
                _ if !holders.seen.is_empty() => "stop Hermes and its gateway, then try again",
                Some(_) if unknown == UnknownHolders::Refuse && location.mount().is_network() => {
                    "stop Hermes on every machine that uses this home, then run this from a shell with --force"
                }
                Some(_) if unknown == UnknownHolders::Refuse => {
                    "if you are sure that nothing uses it, run this from a shell with --force"
                }
                _ => return network::check_not_locked_elsewhere(&location),
            };
            let busy = |state| Error::busy(format!("{} {state}", path.display())).with_hint(hint);
            Err(match &holders.unknown {
                Some(reason) if holders.seen.is_empty() && location.mount().is_network() => {
                    busy("may be in use on another machine").because(reason)
                }
                _ => busy("is in use").because(holders),
            })
        })?;
        let claim = Claim::take(&location, &policy.cancel)?;
        failure::check_writable(&location)?;
        if ReadLock::take(&location)
            .map_err(|error| failure::explain(error, "lock", path))?
            .unavailable
            .is_some()
        {
            return Err(WalFault::refuse_write(&location.database));
        }
        Ok(Self { location, _claim: claim, _alone: alone })
    }

    /// A connection that shuts every other process out until it is dropped.
    pub(crate) fn lock(&self) -> Result<Connection> {
        lock(&self.location).map_err(|error| failure::explain(error, "lock", &self.location.database))
    }

    pub(crate) fn journal_mode(&self) -> Result<JournalMode> {
        Ok(ReadLock::take(&self.location)?.mode)
    }

    pub(crate) fn set_journal_mode(&self, mode: JournalMode) -> Result<()> {
        let path = &self.location.database;
        // SQLite would make the switch there, and fail on every statement after it.
        if mode == JournalMode::Wal
            && let Some(fault) = WalFault::of_folder(files::folder_of(path))?
        {
            return Err(fault.describe(path).with_hint(lasting_remedies()));
        }
        set_journal_mode(&self.location, mode).map_err(|error| failure::explain(error, "convert", path))
    }
}

pub(super) fn lock(location: &Location) -> Result<Connection> {
    if location.is_empty()? {
        return Err(Error::not_found(format!("{} is empty", location.database.display())));
    }
    let connection = connect::locked(&location.database)?;
    connection.execute_batch("BEGIN EXCLUSIVE; COMMIT")?;
    if location.mount().is_network() {
        // It only indexes the WAL that will go, and our lock keeps everyone out.
        let _ = std::fs::remove_file(&location.shm);
    }
    connect::fold_log_on_close(&connection)?;
    Ok(connection)
}

/// Changes the mode under SQLite's exclusive lock, which a live holder makes a busy error. The caller
/// has the process lock alone.
pub(super) fn set_journal_mode(location: &Location, mode: JournalMode) -> Result<()> {
    let connection = lock(location)?;
    let sql = format!("PRAGMA journal_mode = {}", mode.name());
    let now = connection.query_row(&sql, [], |row| Ok(row.text(0).unwrap_or_default()))?;
    if now != mode.name() {
        return Err(Error::new(
            ErrorKind::Database,
            format!("cannot convert {}", location.database.display()),
        )
        .because(format!("SQLite kept the journal mode {now}"))
        .with_hint(hint!["run ", Doctor]));
    }
    if mode == JournalMode::Delete {
        // It only indexed the WAL that is now gone, and our lock still keeps everyone out.
        let _ = std::fs::remove_file(&location.shm);
    }
    Ok(())
}
