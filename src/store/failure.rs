//! From SQLite's result codes to errors that name a cause and a next step.

use std::fs;
use std::io::ErrorKind::{NotFound, ReadOnlyFilesystem, StaleNetworkFileHandle};
use std::path::Path;

use rusqlite::ffi;

use super::network::how_to_share;
use super::{Location, holders};
use crate::platform::disk;
use crate::platform::files::User;
use crate::platform::mount::Mount;
use crate::{Error, ErrorKind, NextStep, files, platform};

/// SQLite's own text always stays, as the cause. This serves our own `?`, and is no promise to others.
#[doc(hidden)]
impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        let (code, text) = match error {
            rusqlite::Error::SqliteFailure(failure, Some(text))
            | rusqlite::Error::SqlInputError { error: failure, msg: text, .. } => {
                (failure.extended_code.get(), text)
            }
            other => (
                other.sqlite_error().map_or(ffi::SQLITE_ERROR, |it| it.extended_code.get()),
                other.to_string(),
            ),
        };
        from_code(code, &text)
    }
}

pub(crate) fn from_code(code: i32, text: &str) -> Error {
    let doctor = hint!["run ", Doctor];
    let (kind, hint) = match code & 0xff {
        ffi::SQLITE_BUSY | ffi::SQLITE_LOCKED => (ErrorKind::Busy, hint!["try again", WaitLonger]),
        ffi::SQLITE_CORRUPT | ffi::SQLITE_NOTADB => (ErrorKind::Damaged, doctor),
        ffi::SQLITE_PROTOCOL => (ErrorKind::WalUnsupported, doctor),
        ffi::SQLITE_INTERRUPT => return Error::new(ErrorKind::Interrupted, "interrupted"),
        ffi::SQLITE_FULL => (ErrorKind::Io, hint![FreeSpace]),
        ffi::SQLITE_IOERR | ffi::SQLITE_CANTOPEN => {
            (ErrorKind::Io, hint!["check the disk, then run ", Doctor])
        }
        ffi::SQLITE_READONLY | ffi::SQLITE_PERM => {
            (ErrorKind::Permission, "run petasos as Hermes' user".into())
        }
        ffi::SQLITE_CONSTRAINT => (ErrorKind::Conflict, doctor),
        ffi::SQLITE_TOOBIG => (ErrorKind::TooLarge, doctor),
        _ => (ErrorKind::Database, doctor),
    };
    Error::new(kind, "SQLite failed").because(text).with_hint(hint).with_sqlite_code(code)
}

/// The error for a lock that is refused, in SQLite's words.
pub(crate) fn locked() -> Error {
    from_code(ffi::SQLITE_BUSY, "database is locked")
}

/// Names the file in an error that SQLite raised while trying to `verb` it. Other errors pass unchanged.
pub(crate) fn explain(error: Error, verb: &str, path: &Path) -> Error {
    if error.sqlite_code().is_none() {
        return error;
    }
    let (file, location) = (path.display(), Location::find(path).ok().flatten());
    match error.kind() {
        ErrorKind::Damaged => error.with_message(format!("{file} is damaged")),
        ErrorKind::Busy => {
            let busy = error.with_message(format!("{file} is busy"));
            match location.map(|location| holders::here(&location)).filter(|holders| !holders.seen.is_empty())
            {
                Some(holders) => busy.because(holders),
                None => busy,
            }
        }
        _ => name_network(name_full_disk(error, path), path).with_message(format!("cannot {verb} {file}")),
    }
}

/// On a network file system, these errors seldom mean a bad disk.
fn name_network(error: Error, path: &Path) -> Error {
    let mount = Mount::of(path);
    let is_typical = !error.advice().offers(NextStep::FreeSpace)
        && error
            .sqlite_code()
            .is_some_and(|code| matches!(code & 0xff, ffi::SQLITE_PROTOCOL | ffi::SQLITE_IOERR));
    if !is_typical || !mount.is_network() {
        return error;
    }
    error
        .because(format!(
            "it is on {}, where this error usually means that another machine has it open",
            mount.kind
        ))
        .with_hint(hint![how_to_share(&mount), "; otherwise check the mount and its server"])
}

/// For work on a private copy at `path`. What is wrong with its content is not about that file, and passes.
pub(crate) fn explain_disk(error: Error, path: &Path) -> Error {
    if error.kind() == ErrorKind::Io { explain(error, "work on the copy", path) } else { error }
}

/// Where there is no room for a `-shm` or a new file, SQLite says only "disk I/O error" or "unable to open".
pub(crate) fn name_full_disk(error: Error, path: &Path) -> Error {
    let is_vague = error
        .sqlite_code()
        .is_some_and(|code| matches!(code & 0xff, ffi::SQLITE_IOERR | ffi::SQLITE_CANTOPEN));
    let folder = path.canonicalize().unwrap_or_else(|_| files::folder_of(path).to_owned());
    if is_vague && disk::free_bytes(&folder).is_ok_and(|free| free < 1 << 20) {
        error.because("the disk is full").with_hint(hint![FreeSpace])
    } else {
        error
    }
}

/// Refuses to write through a WAL that belongs to a file which has since been replaced. SQLite would fold
/// that file's pages into the new one. The caller must not hold the process lock.
pub(crate) fn check_not_replaced(location: &Location) -> Result<(), Error> {
    let Some(holder) = holders::of_former_file(location) else { return Ok(()) };
    // Busy, since it is over once that process ends.
    Err(Error::busy(format!("{} was replaced while it was in use", location.database.display()))
        .because(format!(
            "{holder} still has the old file open, and the WAL beside the new file belongs to the old one"
        ))
        .with_hint(
            "put the old file back, stop Hermes, and then replace the store with `petasos restore FILE`",
        ))
}

/// Refuses to write beside a process whose WAL was deleted under it. It would fold that WAL in over our
/// change when it ends. The caller must not hold the process lock.
pub(crate) fn check_no_deleted_log(location: &Location) -> Result<(), Error> {
    let holders = holders::first(location).map(|_| holders::here(location)).unwrap_or_default();
    let Some(holder) = holders.seen.iter().find(|it| it.deleted_log.is_some() || it.has_deleted_shm) else {
        return Ok(());
    };
    let hint = match holder.deleted_log {
        Some(_) => hint!["leave it running, and run ", Repair, " to save a copy of that WAL"],
        None => "stop that process, then try again".into(),
    };
    let cause =
        format!("{holder} uses a WAL or -shm file that was deleted, and a change made now would be lost");
    let error = Error::busy(format!("cannot write to {}", location.database.display()));
    Err(error.because(cause).with_hint(hint).lasting())
}

/// Refuses a write that could not succeed, or that would leave files which the store's owner cannot write.
pub(crate) fn check_writable(location: &Location) -> Result<(), Error> {
    let refusal =
        || Error::new(ErrorKind::Permission, format!("cannot write to {}", location.database.display()));
    let Ok(store) = fs::metadata(&location.database) else { return Ok(()) };
    let owner = User::owning(&store);
    let needs_sidecars = !location.wal.exists();
    let folder = location.database.parent().filter(|_| needs_sidecars);
    for path in location.all().into_iter().chain(folder) {
        let (Ok(file), Err(reason)) = (fs::metadata(path), platform::files::check_writable(path)) else {
            continue;
        };
        if matches!(reason.kind(), NotFound | StaleNetworkFileHandle) {
            // In DELETE mode, another writer's journal comes and goes with each commit.
            continue;
        }
        let quoted = shell_words::quote(&path.to_string_lossy()).into_owned();
        let hint = if reason.kind() == ReadOnlyFilesystem {
            "mount the file system for writing".to_owned()
        } else if User::owning(&file) != owner {
            format!("run `sudo chown {owner} {quoted}`; never delete the WAL, which holds saved messages")
        } else if User::owning(&file) == User::current() {
            format!("run `chmod u+w {quoted}`")
        } else {
            format!("run petasos as {owner}")
        };
        let (file_owner, mode) = (User::owning(&file), platform::files::mode(&file));
        let cause = format!("{} belongs to {file_owner} and has mode {mode:04o}", path.display());
        return Err(refusal().because(cause).because(reason).with_hint(hint));
    }
    // SQLite gives new sidecars to the store's owner only when it runs as root.
    let foreign = !User::current().is_root() && User::current() != owner;
    if foreign && needs_sidecars {
        let cause = format!(
            "it belongs to {owner}, whose Hermes could not use the -wal and -shm files that petasos would create"
        );
        return Err(refusal().because(cause).with_hint(format!("run petasos as {owner}")));
    }
    Ok(())
}
