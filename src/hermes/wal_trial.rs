//! Finding out beforehand whether Hermes can use its store on a file system where WAL fails.
//!
//! Releases up to 0.19 switch any store to WAL, fail to open it, and then answer without history and
//! save nothing. Later ones can be told not to. Rather than guess from a version, Hermes is tried on a
//! scratch store in the same place.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use super::ask::ask;
use super::{LONGEST_ANSWER, Launch, root_link};
use crate::action::has_delete_setting;
use crate::config::Overrides;
use crate::store::{
    Access, JournalMode, NewSearch, Reader, WalFault, connect, create, lasting_remedies, new_store, read_lock,
};
use crate::{Error, ErrorKind, OnPath, Result, config, files};

/// Fails with [`WalUnsupported`](crate::ErrorKind::WalUnsupported) if this Hermes would lose the history
/// of `reader`'s store. On a sound file system it costs one temporary file, and Hermes is not run.
///
/// Fails with [`Damaged`](crate::ErrorKind::Damaged) if Hermes would destroy a log that outlived its store.
pub fn check_wal_support(launch: &Launch, reader: &Reader) -> Result<()> {
    create::check_no_stranded_log(reader.home())?;
    tolerated_fault(launch, &Overrides::default(), reader).map(drop)
}

/// The fault of the store's file system, if there is one and this Hermes copes with it.
pub(crate) fn tolerated_fault(
    launch: &Launch,
    overrides: &Overrides,
    reader: &Reader,
) -> Result<Option<WalFault>> {
    let store = reader.location().map_or_else(|| reader.home().store_path(), |location| location.database);
    let folder = files::folder_of(&store);
    // A folder that cannot be written is a different problem, which the write that follows reports.
    let Ok(Some(fault)) = WalFault::of_folder(folder) else { return Ok(None) };
    if fault != WalFault::NoLocks && saves_in_rollback_mode(launch, overrides, folder, reader)? {
        return Ok(Some(fault));
    }
    let remedy = match fault {
        WalFault::NoLocks => "mount the file system with locking, or move the home to a local disk".into(),
        _ if has_delete_setting(reader.home()) => hint![
            "this Hermes ignores database.journal_mode, so upgrade it to 0.20 or \
            later, or stop it everywhere and move the databases to a local disk with ",
            Relocate,
            ", adding --force if asked"
        ],
        _ => lasting_remedies(),
    };
    Err(fault
        .describe(&store)
        .context("this Hermes would run without its history, and save nothing")
        .with_hint(remedy))
}

/// Hermes is told to rename a session. Its commands that only read would show nothing.
fn saves_in_rollback_mode(
    launch: &Launch,
    overrides: &Overrides,
    folder: &Path,
    reader: &Reader,
) -> Result<bool> {
    let scratch =
        tempfile::Builder::new().prefix(".petasos-trial-").tempdir_in(folder).on_path("write in", folder)?;
    // Hermes keeps to a home whose parent is named `profiles`, whatever profile is active.
    let home = scratch.path().join(format!("profiles/trial-{:016x}", fastrand::u64(..)));
    files::make_private_folder(&home)?;
    let settings = overrides.applied_to(reader.home()).map(|settings| settings.to_string());
    files::replace(&home.join(config::FILE_NAME), settings.unwrap_or_default().as_bytes())?;
    let store = home.join("state.db");
    connect::private(&store)?.execute_batch(&format!(
        "BEGIN; {} INSERT INTO sessions (id, source, started_at) VALUES ('trial', 'cli', 1); COMMIT;",
        new_store::definitions(NewSearch::for_hermes_of(reader.home()))
    ))?;
    let header = File::open(&store).on_path("open", &store)?;
    let has_switched = || read_lock::journal_mode(&header).is_ok_and(|mode| mode == JournalMode::Wal);

    let mut command = Command::new(launch.program.path());
    command.args(["sessions", "rename", "trial", "saved"]);
    command.env("HERMES_HOME", root_link::make(&launch.program, reader.home(), &home)?);
    let cancel = &reader.wait_policy().cancel;
    // After the switch, SQLite would take ten seconds to fail.
    let asked = ask(launch, command, LONGEST_ANSWER, || match has_switched() {
        true => Err(Error::new(ErrorKind::WalUnsupported, "Hermes has switched to WAL")),
        false => cancel.check(),
    });
    root_link::remove(reader.home(), &home);
    if has_switched() {
        return Ok(false);
    }
    asked?;
    let renamed = "SELECT 1 FROM sessions WHERE title = 'saved'";
    Ok(connect::read_only(&store, Access::FileOnly)?.prepare(renamed)?.exists([])?)
}
