//! Making a store where there is none.

use std::fs;
use std::path::Path;

use super::wal_fault::keep_delete_mode;
use super::{Location, NewSearch, WalFault, connect, failure, location, network};
use super::{kept_schema, new_store};
use crate::files::Existing;
use crate::platform::mount::Mount;
use crate::{Error, Home, OnPath, Result, WaitPolicy, files};

/// Makes an empty store in `home`, unless it has one. Returns whether this call made it.
///
/// Other processes see the whole store or none, and of several that try at once, one succeeds.
/// The store is in DELETE mode. Hermes switches it to WAL, unless its settings, its SQLite or the disk speak against that.
pub fn create(home: &Home, policy: &WaitPolicy) -> Result<bool> {
    let path = home.store_path();
    // A network file system goes on finding a store that was removed on another machine.
    Location::of(path.clone()).refresh();
    check_no_stranded_log(home)?;
    let made = match Location::find(&path)? {
        Some(location) => policy.retry(|| fill_if_empty(&location, home)),
        None => {
            files::make_private_folder(files::folder_of(&path)).and_then(|()| build_and_link(&path, home))
        }
    };
    made.map_err(|error| failure::explain(error, "create", &path))
}

/// Fails if a log has outlived its store. A new store would be corrupted by it, or would delete it.
pub(crate) fn check_no_stranded_log(home: &Home) -> Result<()> {
    let files = Location::of(home.store_path());
    // Whoever makes a store has the database before its log, so the log is looked at first.
    let log = [&files.wal, &files.journal].into_iter().find(|log| location::bytes(log) > 0);
    match (Location::find(&files.database)?, log) {
        (Some(store), _) => store.is_empty().map(drop),
        (None, None) => Ok(()),
        (None, Some(log)) => Err(Error::damaged(format!("{} is gone", files.database.display()))
            .because(format!("{} survives, and a new store would destroy what it holds", log.display()))
            .with_hint(hint!["do not start Hermes; put the file back, or run ", Doctor])),
    }
}

fn build_and_link(path: &Path, home: &Home) -> Result<bool> {
    let folder = files::folder_of(path);
    let fault = usable_fault(path)?;
    let draft = files::draft_beside(path).on_path("create", path)?.into_temp_path();
    network::check_locks_work(&Mount::of(folder), &draft)?;
    let connection = connect::private(&draft)?;
    connection.execute_batch(&format!("BEGIN; {} COMMIT;", definitions(home)))?;
    drop(connection);
    if !files::put_in_place(files::draft_at(&draft)?, path, Existing::Keep)? {
        return Ok(false);
    }
    if let Some(fault) = fault.filter(|_| !home.is_kept()) {
        let location = Location::of(fs::canonicalize(path).on_path("create", path)?);
        fault.report(
            &location,
            hint!["the new store is in DELETE mode, which works there; to keep it so, ", keep_delete_mode()],
        );
    }
    Ok(true)
}

/// A file of 0 bytes may be open in a Hermes that is starting, so it is filled in place, not replaced.
fn fill_if_empty(location: &Location, home: &Home) -> Result<bool> {
    if !location.is_empty()? {
        return Ok(false);
    }
    let _alone = location.state().lock.take()?;
    usable_fault(&location.database)?;
    network::check_locks_work(location.mount(), &location.database)?;
    let connection = connect::writable(&location.database)?;
    connection.execute_batch("BEGIN EXCLUSIVE")?;
    if connection.prepare("SELECT 1 FROM sqlite_master")?.exists([])? {
        return Ok(false);
    }
    connection.execute_batch(&format!("{} COMMIT;", definitions(home)))?;
    Ok(true)
}

fn usable_fault(path: &Path) -> Result<Option<WalFault>> {
    match WalFault::of_folder(files::folder_of(path))? {
        Some(WalFault::NoLocks) => Err(WalFault::refuse_write(path)),
        fault => Ok(fault),
    }
}

fn definitions(home: &Home) -> String {
    if home.is_kept() {
        kept_schema::definitions()
    } else {
        new_store::definitions(NewSearch::for_hermes_of(home))
    }
}
