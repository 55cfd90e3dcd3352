//! Replacing a store safely: the locks, the raw backup, a place to work beside it, and the write-back.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_WRITABLE_SCHEMA;

use super::salvage::Image;
use super::{Doctor, Reporter, backup_folder, is_about_content};
use crate::platform::files::Identity;
use crate::store::{
    Exclusive, FileLock, IfUnsupported, JournalMode, Location, Queries, Stamp, UnknownHolders, WalFault,
    connect, failure, holders, location, snapshot,
};
use crate::{Error, Home, OnPath, Result, files, platform};

/// Beside the store, so that a file can be renamed over it. A killed run leaves it, and the next clears it.
const FOLDER: &str = ".petasos-mending";

/// The store, held against every other writer, with its files as they were found safe in the backup folder.
pub(super) struct Replacement<'a> {
    pub(super) store: Exclusive,
    pub(super) backup: Location,
    folder: PathBuf,
    found: Stamp,
    reporter: &'a Reporter,
    _repair_lock: FileLock,
}

/// The lock that Hermes' own repair takes too.
pub(super) fn lock_for_repair(home: &Home) -> Result<FileLock> {
    let path = home.path().join("state.db.repair.lock");
    // Where `flock` does not work, SQLite's own lock still guards the write-back.
    FileLock::try_take(&path, IfUnsupported::GoOn)?.ok_or_else(|| {
        Error::busy("another repair is running")
            .because(format!("{} is locked", path.display()))
            .with_hint("try again when it has finished")
    })
}

pub(super) fn unknown_holders(force: bool) -> UnknownHolders {
    if force { UnknownHolders::Ignore } else { UnknownHolders::Refuse }
}

impl<'a> Replacement<'a> {
    /// `room` is how many bytes the work will write beside the store. `reason` names the backup.
    pub(super) fn open(
        doctor: &Doctor,
        store: Exclusive,
        room: u64,
        reason: &str,
        reporter: &'a Reporter,
    ) -> Result<Self> {
        let (home, location) = (doctor.reader.home(), &store.location);
        let repair_lock = lock_for_repair(home)?;
        let (beside, found) = (files::folder_of(&location.database), location.stamp());
        let folder = beside.join(FOLDER);
        files::if_present(fs::remove_dir_all(&folder)).on_path("remove", &folder)?;
        reporter.step("backing up the store as it is")?;
        // A file of 0 bytes with no log needs no copy.
        let same = match snapshot::bytes(location) {
            0 => Some(location.clone()),
            _ => backup_folder::same_as(home, location, reporter.cancel()),
        };
        let backup_bytes = if same.is_some() { 0 } else { snapshot::bytes(location) };
        let device = |path: &Path| Identity::at(path).map(|folder| folder.device);
        snapshot::require_room(home.path(), backup_bytes)?;
        snapshot::require_room(
            beside,
            room + if device(beside) == device(home.path()) { backup_bytes } else { 0 },
        )?;
        let backup = match same {
            Some(same) => same,
            None => backup_folder::put(home, &doctor.clock, reason, |copy| {
                snapshot::copy_raw(location, copy, reporter.cancel())
            })?,
        };
        files::make_private_folder(&folder)?;
        Ok(Self { store, backup, folder, found, reporter, _repair_lock: repair_lock })
    }

    /// A place for a database that is gone when this is.
    pub(super) fn place(&self, name: &str) -> Location {
        Location::of(self.folder.join(name))
    }

    /// Makes the store's content that of `draft`, in one step. `draft` is spent afterwards.
    pub(super) fn write_back(&self, draft: &Location) -> Result<()> {
        let location = &self.store.location;
        self.reporter.step("writing the store back")?;
        // The copy takes the journal mode along, unless the store's own is WAL.
        set_mode(draft, JournalMode::Delete, self.reporter)?;
        if location.stamp() != self.found {
            return Err(changed(location));
        }
        let header = Image::open(location)?.header();
        let is_written = location.bytes() > 0
            && header.is_some()
            && match self.copy_under_lock(draft) {
                Err(error) if is_about_content(&error) => false,
                copied => copied.map_err(|error| failure::explain(error, "write to", &location.database))?,
            };
        if is_written {
            Ok(())
        } else {
            self.rename_over(draft, header.map_or(JournalMode::Delete, |it| it.mode))
        }
    }

    /// One transaction under SQLite's exclusive lock, which keeps the file's inode and journal mode.
    /// `false` if the page sizes differ, which a store in WAL mode cannot follow.
    fn copy_under_lock(&self, draft: &Location) -> Result<bool> {
        let location = &self.store.location;
        let (had_journal, log_bytes) = (location.journal.exists(), location::bytes(&location.wal));
        let mut store = connect::locked(&location.database)?;
        store.set_db_config(SQLITE_DBCONFIG_WRITABLE_SCHEMA, true)?;
        store.execute_batch("BEGIN EXCLUSIVE; ROLLBACK")?;
        // Taking the lock undoes a hot journal and makes an empty log. Any other change is somebody's write.
        let now = location.stamp();
        let is_same_log =
            if log_bytes == 0 { location::bytes(&location.wal) == 0 } else { now.wal == self.found.wal };
        if !is_same_log || !had_journal && now.database != self.found.database {
            return Err(changed(location));
        }
        if log_bytes == 0 {
            // Otherwise a copy that is stopped would leave its uncommitted frames behind.
            connect::fold_log_on_close(&store)?;
        }
        let source = snapshot::open(&draft.database, self.reporter.cancel())?;
        if source.count("PRAGMA page_size", [])? != store.count("PRAGMA page_size", [])? {
            return Ok(false);
        }
        let (cancel, show) = (self.reporter.cancel(), &mut |step| self.reporter.show(step));
        snapshot::copy_pages(&source, &mut store, "writing the store back", cancel, show)?;
        let _ = fs::remove_file(&location.shm);
        connect::fold_log_on_close(&store).map(|()| true)
    }

    /// For a file that SQLite cannot lock or follow.
    fn rename_over(&self, draft: &Location, mode: JournalMode) -> Result<()> {
        let (location, path) = (&self.store.location, &self.store.location.database);
        if mode == JournalMode::Wal && WalFault::of_folder(files::folder_of(path))?.is_none() {
            set_mode(draft, JournalMode::Wal, self.reporter)?;
        }
        files::make_durable(&draft.database)?;
        let old = fs::metadata(path).on_path("read", path)?;
        fs::set_permissions(&draft.database, old.permissions()).on_path("write", &draft.database)?;
        // Only root can give a file away, and anybody else who gets here owns the store or shares its group.
        let _ = platform::files::give_like(&draft.database, &old);
        if !holders::here(location).seen.is_empty() {
            return Err(changed(location));
        }
        self.reporter.cancel().check()?;
        // The old log must be gone before the new file appears, and a kill in between must lose nothing.
        Image::open(location)?.fold_log_into(path)?;
        for sidecar in [&location.wal, &location.shm, &location.journal] {
            files::if_present(fs::remove_file(sidecar)).on_path("remove", sidecar)?;
        }
        files::sync_folder(files::folder_of(path))?;
        fs::rename(&draft.database, path).on_path("replace", path)?;
        files::sync_folder(files::folder_of(path))
    }
}

impl Drop for Replacement<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

/// Converts a private copy, which is a single file afterwards.
pub(super) fn set_mode(copy: &Location, mode: JournalMode, reporter: &Reporter) -> Result<()> {
    let pragma = format!("PRAGMA journal_mode = {}", mode.name());
    let converted = snapshot::open(&copy.database, reporter.cancel()).and_then(|it| it.texts(&pragma, []));
    converted.map(drop).map_err(|error| failure::explain_disk(error, &copy.database))
}

fn changed(location: &Location) -> Error {
    let holders = holders::here(location);
    let error = Error::busy(format!(
        "{} came into use meanwhile, and was left as it is",
        location.database.display()
    ))
    .with_hint("stop Hermes and its gateway, then try again");
    if holders.seen.is_empty() { error } else { error.because(holders) }
}
