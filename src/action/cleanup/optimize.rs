//! Merging the search indexes, and giving free pages back to the disk.

use std::path::PathBuf;

use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use crate::platform::files::{check_writable, is_executable};
use crate::query::index_saving::index_saving;
use crate::store::{
    Cells, Exclusive, Reader, Schema, TRIGRAMS, UnknownHolders, WORDS, Writer, failure, location,
};
use crate::{Environment, OnProgress, Progress, Result, files};

/// A third index, for CJK, needs an extension that only Hermes loads.
const SEARCH_INDEXES: [&str; 2] = [WORDS, TRIGRAMS];

/// What a store takes on disk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Footprint {
    /// The file and its WAL.
    pub bytes: u64,
    /// The least that [`optimize`] would give back. Merging the indexes frees more after a delete.
    pub free_bytes: u64,
    /// The free space that it needs while it works.
    pub needed_bytes: u64,
    /// About what `hermes sessions optimize-storage` would free besides, where it would help.
    pub optimize_storage_bytes: Option<u64>,
}

/// What [`optimize`] did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Optimized {
    /// The file and its WAL.
    pub bytes_before: u64,
    pub bytes_after: u64,
    /// The search indexes that were merged.
    #[serde(deserialize_with = "crate::wire::names")]
    pub indexes: Vec<crate::wire::Name>,
    /// About what `hermes sessions optimize-storage` would free besides, where it would help.
    pub optimize_storage_bytes: Option<u64>,
}

/// Measures the store, to preview [`optimize`].
pub fn footprint(reader: &Reader) -> Result<Footprint> {
    let Some(store) = reader.location().filter(|store| store.bytes() > 0) else {
        return Ok(Footprint::default());
    };
    let sql = "SELECT (page_count - freelist_count) * page_size
               FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    let used = reader.read(|db| db.first(sql, [], |row| row.count(0)))?.unwrap_or(0);
    let bytes = store.bytes() + location::bytes(&store.wal);
    let optimize_storage_bytes = reader.read(index_saving)?;
    // SQLite builds a temporary copy, and writes it back through the WAL or the journal.
    let free_bytes = bytes.saturating_sub(used);
    Ok(Footprint { bytes, free_bytes, needed_bytes: 2 * used, optimize_storage_bytes })
}

/// Shrinks the store, which nothing else may hold. `force` goes on where holders could not be looked for.
pub fn optimize(
    writer: &Writer,
    environment: &Environment,
    force: bool,
    progress: OnProgress,
) -> Result<Optimized> {
    let (path, policy) = (writer.home().store_path(), writer.reader().wait_policy());
    super::settle_if_possible(writer);
    let before = footprint(writer.reader())?;
    let unknown = if force { UnknownHolders::Ignore } else { UnknownHolders::Refuse };
    let exclusive = Exclusive::acquire(&path, unknown, policy)?;
    let hint = "free some disk space, for instance with `petasos trash empty`; Hermes reuses the free pages meanwhile";
    files::require_room(&exclusive.location.database, before.needed_bytes, "to optimize", hint)?;
    require_room_for_copy(environment, before.needed_bytes / 2)?;
    let mut connection = exclusive.lock()?;
    let cancel = policy.cancel.clone();
    connection.progress_handler(1_000, Some(move || cancel.is_cancelled()))?;
    let outcome = rebuild(&connection, progress);
    // Closing folds in the WAL and removes it, whatever became of the work.
    drop(connection);
    policy.cancel.check()?;
    let indexes = outcome.map_err(|error| failure::explain(error, "optimize", &path))?;
    let bytes_after = exclusive.location.bytes() + location::bytes(&exclusive.location.wal);
    let Footprint { bytes: bytes_before, optimize_storage_bytes, .. } = before;
    Ok(Optimized { bytes_before, bytes_after, indexes, optimize_storage_bytes })
}

/// Without this, a small `/var/tmp` would fail the work only after minutes of merging.
fn require_room_for_copy(environment: &Environment, bytes: u64) -> Result<()> {
    let hint = "set SQLITE_TMPDIR to a folder that has room for a copy of the store";
    files::require_room(&temporary_folder(environment), bytes, "for SQLite's temporary copy", hint)
}

/// The first of SQLite's choices that it could write in.
fn temporary_folder(environment: &Environment) -> PathBuf {
    let named = ["SQLITE_TMPDIR", "TMPDIR"].into_iter().filter_map(|name| environment.get(name));
    let usual = ["/var/tmp", "/usr/tmp", "/tmp"].map(PathBuf::from);
    let mut folders = named.map(|folder| environment.cwd().join(folder)).chain(usual);
    folders
        .find(|folder| folder.is_dir() && is_executable(folder) && check_writable(folder).is_ok())
        .unwrap_or_else(|| environment.cwd().to_owned())
}

fn rebuild(connection: &Connection, progress: OnProgress) -> Result<Vec<&'static str>> {
    let schema = Schema::probe(connection)?;
    let mut indexes = SEARCH_INDEXES.to_vec();
    indexes.retain(|index| schema.as_ref().is_some_and(|schema| schema.has_table(index)));
    let steps = indexes.len() as u64 + 1;
    for (done, index) in indexes.iter().enumerate() {
        progress(Progress::of("merging the search indexes", done as u64, steps));
        connection.execute_batch(&format!(
            "INSERT INTO {index}({index}) VALUES ('optimize'); PRAGMA wal_checkpoint(TRUNCATE)"
        ))?;
    }
    progress(Progress::of("rewriting the file", steps - 1, steps));
    connection.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")?;
    Ok(indexes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_folder_that_sqlite_would_use_must_have_room() {
        let root = tempfile::tempdir().unwrap();
        ["own", "general"].iter().for_each(|name| std::fs::create_dir(root.path().join(name)).unwrap());
        for (own, used) in [("own", "own"), ("gone", "general")] {
            let variables = [("SQLITE_TMPDIR", own), ("TMPDIR", "general")];
            let variables = variables.map(|(name, value)| (name.into(), value.into()));
            let environment = Environment::new(variables, root.path().into(), None);
            require_room_for_copy(&environment, 1).unwrap();
            let refusal = require_room_for_copy(&environment, u64::MAX).unwrap_err();
            assert!(refusal.cause().unwrap().contains(root.path().join(used).to_str().unwrap()), "{refusal}");
        }
    }
}
