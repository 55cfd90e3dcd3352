//! Making a store where there is none.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::gate::Gate;
use super::location::{self, Location};
use super::wal_fault::WalFault;
use super::{connect, failure};
use crate::error::OnPath;
use crate::platform::disk;
use crate::{Error, ErrorKind, Home, Patience, Result, files};

/// The sessions, messages and search indexes of Hermes' schema 22. Every release from 0.13 runs on it,
/// and adds the tables that it misses.
const SCHEMA: &str = include_str!("schema_22.sql");

/// Makes an empty store in `home`, unless it has one. Returns whether this call made it.
///
/// Other processes see the whole store or none, and of several that try at once, one succeeds.
/// The store is in WAL mode, or in DELETE mode where WAL cannot work.
pub fn create(home: &Home, patience: &Patience) -> Result<bool> {
    let path = home.store_path();
    check_no_stranded_log(home)?;
    let made = match Location::find(&path)? {
        Some(location) => patience.retry(|| fill_if_empty(&location)),
        None => files::make_private_folder(home.path()).and_then(|()| build_and_link(&path)),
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
        (None, Some(log)) => {
            Err(Error::new(ErrorKind::Damaged, format!("{} is gone", files.database.display()))
                .because(format!("{} survives, and a new store would destroy what it holds", log.display()))
                .with_hint("do not start Hermes; put the file back, or run `petasos doctor`"))
        }
    }
}

fn build_and_link(path: &Path) -> Result<bool> {
    let folder = files::folder_of(path);
    let fault = usable_fault(path)?;
    let draft =
        tempfile::Builder::new().prefix(".petasos-new-").tempfile_in(folder).on_path("create", path)?;
    let draft = draft.into_temp_path();
    let connection = connect::private(&draft)?;
    connection.execute_batch(&format!("BEGIN; {} COMMIT;", schema()))?;
    if fault.is_none() {
        connection.execute_batch("PRAGMA journal_mode = WAL")?;
    }
    drop(connection);
    File::open(&draft).and_then(|file| disk::sync(&file)).on_path("create", path)?;
    files::give_to_folder_owner(&draft)?;
    match draft.persist_noclobber(path) {
        Err(lost) if lost.error.kind() == io::ErrorKind::AlreadyExists => return Ok(false),
        linked => linked.map_err(|failure| failure.error).on_path("create", path)?,
    }
    if let Some(fault) = fault {
        let location = Location::of(fs::canonicalize(path).on_path("create", path)?);
        fault.report(&location, "petasos made the store in DELETE mode, which works there");
    }
    files::sync_folder(folder).map(|()| true)
}

/// A file of 0 bytes may be open in a Hermes that is starting, so it is filled in place, not replaced.
fn fill_if_empty(location: &Location) -> Result<bool> {
    if !location.is_empty()? {
        return Ok(false);
    }
    let _alone = Gate::of(&location.database).take()?;
    let fault = usable_fault(&location.database)?;
    let connection = connect::writable(&location.database)?;
    connection.execute_batch("BEGIN EXCLUSIVE")?;
    if connection.prepare("SELECT 1 FROM sqlite_master")?.exists([])? {
        return Ok(false);
    }
    connection.execute_batch(&format!("{} COMMIT;", schema()))?;
    if fault.is_none() {
        // If another process is in the way, Hermes makes this switch itself.
        let _ = connection.execute_batch("PRAGMA journal_mode = WAL");
    }
    Ok(true)
}

fn usable_fault(path: &Path) -> Result<Option<WalFault>> {
    match WalFault::of_folder(files::folder_of(path))? {
        Some(WalFault::NoLocks) => Err(WalFault::refuse_write(path)),
        fault => Ok(fault),
    }
}

pub(crate) fn schema() -> String {
    let indexes = [("messages_fts", ""), ("messages_fts_trigram", ", tokenize='trigram'")];
    indexes.iter().fold(SCHEMA.to_owned(), |sql, (name, options)| {
        format!(
            "{sql}CREATE VIRTUAL TABLE {name} USING fts5(content{options});\n{}",
            inline_index_triggers(name)
        )
    })
}

/// The triggers that keep a search index with its own copy of the text in step with `messages`.
pub(crate) fn inline_index_triggers(index: &str) -> String {
    let add = format!(
        "INSERT INTO {index}(rowid, content) VALUES (new.id, \
         COALESCE(new.content, '') || ' ' || COALESCE(new.tool_name, '') || ' ' || COALESCE(new.tool_calls, ''));"
    );
    let remove = format!("DELETE FROM {index} WHERE rowid = old.id;");
    format!(
        "CREATE TRIGGER IF NOT EXISTS {index}_insert AFTER INSERT ON messages BEGIN {add} END;
         CREATE TRIGGER IF NOT EXISTS {index}_delete AFTER DELETE ON messages BEGIN {remove} END;
         CREATE TRIGGER IF NOT EXISTS {index}_update AFTER UPDATE ON messages BEGIN {remove} {add} END;"
    )
}
