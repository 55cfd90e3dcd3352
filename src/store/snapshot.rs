//! Private copies of a store, taken while Hermes may be writing to it.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, io};

use rusqlite::Connection;
use rusqlite::backup::{Backup, StepResult};

use super::{FileState, Location, ReadLock, Reader, connect, failure, holders, location, network};
use crate::platform::files::FileExt;
use crate::{Cancel, Error, ErrorKind, OnPath, OnProgress, Progress, Result, files, platform};

/// In rollback mode this much is copied under one lock, and then Hermes gets its turn.
const BYTES_PER_TURN: u64 = 4 << 20;
/// Hermes gives up a write after about 16 seconds.
const LONGEST_HOLD: Duration = Duration::from_secs(5);
const COMPARED_BYTES: usize = 256 << 10;
const PAGES_PER_STEP: i32 = 1_024;
const MOST_RESTARTS: usize = 5;
/// Filling a disk to the brim would stop Hermes from saving.
const SPARE_BYTES: u64 = 16 << 20;
const COPYING: &str = "copying the store";

/// Copies one consistent state of the database that `reader` reads to `copy`, with sidecars if need be.
/// A damaged store is copied with its damage.
pub(crate) fn take(reader: &Reader, source: &Location, copy: &Location, progress: OnProgress) -> Result<()> {
    require_room(files::folder_of(&copy.database), bytes(source))?;
    for _ in 0..=MOST_RESTARTS {
        // A log in use changes all the time, and only SQLite can hold one state of it still.
        if source.bytes() > 0 && location::bytes(&source.wal) > 0 {
            match through_sqlite(reader, copy, progress) {
                Err(error) if error.kind() == ErrorKind::Damaged => {}
                Err(error) if error.sqlite_code() == Some(rusqlite::ffi::SQLITE_FULL) => {
                    return Err(failure::explain_disk(error, &copy.database));
                }
                copied => return copied,
            }
        }
        match in_turns(reader, source, copy, progress)? {
            Copied::Whole => return Ok(()),
            Copied::Changed => {}
            Copied::TooSlow => break,
        }
    }
    let holders = holders::here(source);
    let busy = Error::busy(format!("cannot copy {}", source.database.display()))
        .because("it changed during every attempt, and locking it for the whole copy would block Hermes")
        .with_hint("try again when Hermes is idle");
    Err(if holders.seen.is_empty() { busy } else { busy.because(holders) })
}

fn through_sqlite(reader: &Reader, copy: &Location, progress: OnProgress) -> Result<()> {
    let cancel = &reader.wait_policy().cancel;
    let copied = reader.connect(|source, _| {
        // This starts the read transaction without parsing the schema, which may be the damaged part.
        source.query_row("PRAGMA schema_version", [], |_| Ok(()))?;
        remove(copy)?;
        let mut target = create(&copy.database, cancel)?;
        target.execute_batch("PRAGMA journal_mode = OFF")?;
        copy_pages(source, &mut target, COPYING, cancel, progress)
    });
    copied?.ok_or_else(failure::locked)
}

/// Replaces all of `target` in one transaction, which is rolled back if it is stopped.
pub(crate) fn copy_pages(
    source: &Connection,
    target: &mut Connection,
    step: &'static str,
    cancel: &Cancel,
    progress: OnProgress,
) -> Result<()> {
    let backup = Backup::new(source, target)?;
    loop {
        cancel.check()?;
        match backup.step(PAGES_PER_STEP)? {
            StepResult::Done => return Ok(()),
            StepResult::More => {}
            _ => return Err(failure::locked()),
        }
        let pages = backup.progress();
        progress(Progress::of(step, (pages.pagecount - pages.remaining) as u64, pages.pagecount as u64));
    }
}

/// How a raw copy ended.
enum Copied {
    Whole,
    /// The files changed even under our lock, as they do in WAL mode or where locks do not work.
    Changed,
    TooSlow,
}

/// Copies the files raw, under a lock that is let go between pieces.
fn in_turns(reader: &Reader, source: &Location, copy: &Location, progress: OnProgress) -> Result<Copied> {
    remove(copy)?;
    let (mut target, cancel) = (new_file(&copy.database)?, &reader.wait_policy().cancel);
    let (mut first_seen, mut done) = (None, 0);
    loop {
        let (shared, lock) = reader
            .wait_policy()
            .retry(|| Ok((source.state().lock.share()?, ReadLock::take(source)?)))
            .map_err(|error| failure::explain(error, "copy", &source.database))?;
        network::has_lasting_journal(source);
        let now = FileState::of(source);
        let is_unchanged = first_seen.get_or_insert(now).has_content_of(&now);
        let mut file = &lock.file;
        let piece = file
            .seek(SeekFrom::Start(done))
            .and_then(|_| io::copy(&mut file.take(BYTES_PER_TURN), &mut target));
        let piece = piece.on_path("copy", &source.database)?;
        if piece < BYTES_PER_TURN {
            if !is_unchanged && !catch_up(file, &target, cancel).on_path("copy", &source.database)? {
                return cancel.check().map(|()| Copied::TooSlow);
            }
            // Undoing a live writer's journal in the copy is harmless: under our lock it has changed nothing.
            copy_sidecars(source, copy, cancel)?;
            return Ok(if FileState::of(source).has_content_of(&now) {
                Copied::Whole
            } else {
                Copied::Changed
            });
        }
        drop((lock, shared));
        done += piece;
        progress(Progress::of(COPYING, done, source.bytes()));
    }
}

/// Writes into `copy` what has changed in `source` since. Comparing two cached files is several times faster
/// than copying one, so this can be done under one lock. `false` if it takes too long even so.
fn catch_up(source: &File, copy: &File, cancel: &Cancel) -> io::Result<bool> {
    let (started, length) = (Instant::now(), source.metadata()?.len());
    copy.set_len(length)?;
    let (mut ours, mut theirs) = (vec![0; COMPARED_BYTES], vec![0; COMPARED_BYTES]);
    for at in (0..length).step_by(COMPARED_BYTES) {
        if started.elapsed() > LONGEST_HOLD || cancel.is_cancelled() {
            return Ok(false);
        }
        let wanted = COMPARED_BYTES.min((length - at) as usize);
        let count = source.read_at(&mut theirs[..wanted], at)?;
        copy.read_exact_at(&mut ours[..count], at)?;
        if count < wanted {
            return Ok(false);
        } else if ours[..count] != theirs[..count] {
            copy.write_all_at(&theirs[..count], at)?;
        }
    }
    Ok(true)
}

/// Copies a database that nobody is writing to, byte for byte. The `-shm` holds nothing of its own.
pub(crate) fn copy_raw(source: &Location, copy: &Location, cancel: &Cancel) -> Result<()> {
    remove(copy)?;
    copy_file(&source.database, &copy.database, cancel)?;
    copy_sidecars(source, copy, cancel)
}

fn copy_sidecars(source: &Location, copy: &Location, cancel: &Cancel) -> Result<()> {
    let sidecars = [(&source.wal, &copy.wal), (&source.journal, &copy.journal)];
    for (from, to) in sidecars.into_iter().filter(|(from, _)| location::bytes(from) > 0) {
        let file = files::if_present(File::open(from)).on_path("copy", from)?;
        file.map(|file| copy_open_file(&file, from, to, cancel)).transpose()?;
    }
    Ok(())
}

pub(crate) fn copy_file(from: &Path, to: &Path, cancel: &Cancel) -> Result<()> {
    copy_open_file(&File::open(from).on_path("copy", from)?, from, to, cancel)
}

fn copy_open_file(file: &File, from: &Path, to: &Path, cancel: &Cancel) -> Result<()> {
    let mut target = new_file(to)?;
    while io::copy(&mut file.take(BYTES_PER_TURN), &mut target).on_path("copy", from)? > 0 {
        cancel.check()?;
    }
    Ok(())
}

fn new_file(path: &Path) -> Result<File> {
    platform::files::private().read(true).write(true).create_new(true).open(path).on_path("create", path)
}

pub(crate) fn remove(copy: &Location) -> Result<()> {
    copy.all()
        .into_iter()
        .try_for_each(|path| files::if_present(fs::remove_file(path)).on_path("remove", path).map(drop))
}

/// Opens a copy for writing. It needs no `-shm`, and syncs nothing: whoever keeps the copy does that.
pub(crate) fn open(path: &Path, cancel: &Cancel) -> Result<Connection> {
    let mut connection = connect::unlocked(path)?;
    let cancel = cancel.clone();
    connection.progress_handler(1_000, Some(move || cancel.is_cancelled()))?;
    connection.execute_batch("PRAGMA foreign_keys = OFF")?;
    // This reads the schema. If that is damaged, the caller's first statement says so.
    let _ = connection.execute_batch("PRAGMA synchronous = OFF");
    Ok(connection)
}

/// Like [`open`], for a new and empty database.
pub(crate) fn create(path: &Path, cancel: &Cancel) -> Result<Connection> {
    drop(new_file(path)?);
    open(path, cancel)
}

/// The size of a database with its log or journal.
pub(crate) fn bytes(location: &Location) -> u64 {
    location.bytes() + location::bytes(&location.wal) + location::bytes(&location.journal)
}

/// Fails unless the disk that holds `folder`, or would hold it, has room for `bytes`.
pub(crate) fn require_room(folder: &Path, bytes: u64) -> Result<()> {
    let hint = hint![FreeSpace];
    files::require_room(folder, bytes.saturating_add(SPARE_BYTES), "for a copy", hint)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Environment, Home, WaitPolicy};

    #[test]
    fn in_rollback_mode_a_copy_is_exact_although_every_piece_is_followed_by_a_commit() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path(), &Environment::new([], folder.path().into(), None));
        // It does not wait, so each commit shows that the copy held no lock.
        let writer = connect::private(&home.store_path()).unwrap();
        writer.execute_batch("CREATE TABLE bulk AS SELECT zeroblob(9e6); CREATE TABLE turn (n)").unwrap();
        let reader = Reader::new(home, WaitPolicy::default());
        let (source, copy) = (reader.location().unwrap(), Location::of(folder.path().join("copy")));
        let mut commit = |_| writer.execute_batch("INSERT INTO turn VALUES (zeroblob(5000))").unwrap();
        take(&reader, &source, &copy, &mut commit).unwrap();
        assert_eq!(writer.query_row("SELECT count(*) FROM turn", [], |row| row.get(0)), Ok(2));
        assert!(fs::read(&copy.database).unwrap() == fs::read(&source.database).unwrap());
    }
}
