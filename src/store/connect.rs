//! The ways to open a connection. SQLite's defaults would create the file, or leave sidecars behind.

use std::path::Path;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, OpenFlags};

use crate::Result;

const SPECIAL_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// How to read a store without changing or creating any file. Each is right in one state only.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// Rollback mode, under SQLite's own locks.
    Rollback,
    /// WAL mode with both sidecars: through the `-shm`, without writing to it.
    SharedLog,
    /// The main file alone, with no locks. Right only while there is no log.
    FileOnly,
    /// The file and its WAL with no locks and a private index. It would create a WAL that is missing.
    PrivateLog,
    /// The same for a large WAL that nobody holds. Only `WalIndex` opens this way, and supplies the index.
    LeftLog,
}

pub(crate) fn read_only(path: &Path, access: Access) -> Result<Connection> {
    let options = match access {
        Access::Rollback => "",
        Access::SharedLog => "readonly_shm=1",
        Access::FileOnly => "immutable=1",
        Access::PrivateLog | Access::LeftLog => "vfs=unix-none",
    };
    let connection = open(path, options, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    if access == Access::PrivateLog {
        connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    }
    Ok(connection)
}

/// Opens an existing file for writing. It will neither checkpoint nor remove the WAL by itself.
pub(crate) fn writable(path: &Path) -> Result<Connection> {
    let connection = open(path, "", OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.execute_batch("PRAGMA wal_autocheckpoint = 0")?;
    Ok(connection)
}

/// Opens an existing file under a lock that shuts everyone else out until the connection closes.
/// It needs no `-shm`, so it works where WAL locking does not.
pub(crate) fn locked(path: &Path) -> Result<Connection> {
    let connection = open(path, "", OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    Ok(connection)
}

/// Opens an existing copy that no other process knows of. It takes no locks, so it works on any mount.
pub(crate) fn unlocked(path: &Path) -> Result<Connection> {
    let connection = open(path, "vfs=unix-none", OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    fold_log_on_close(&connection)?;
    Ok(connection)
}

/// Opens or creates a file that no other process knows of.
pub(crate) fn private(path: &Path) -> Result<Connection> {
    let connection = open(path, "", OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
    fold_log_on_close(&connection)?;
    Ok(connection)
}

pub(crate) fn in_memory() -> Result<Connection> {
    Ok(Connection::open_in_memory()?)
}

/// Lets the connection checkpoint and remove the WAL when it closes. Safe only if nobody else uses the store.
pub(crate) fn fold_log_on_close(connection: &Connection) -> Result<()> {
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    Ok(())
}

fn open(path: &Path, options: &str, flags: OpenFlags) -> Result<Connection> {
    let uri =
        format!("file:{}?{options}", percent_encode(path.as_os_str().as_encoded_bytes(), SPECIAL_IN_URI));
    let connection = Connection::open_with_flags(
        uri,
        flags | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    // Without this even a read-only connection can delete a live writer's WAL.
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    // Waiting is done by the caller, outside the process lock.
    connection.busy_timeout(Duration::ZERO)?;
    connection.set_prepared_statement_cache_capacity(32);
    if flags.contains(OpenFlags::SQLITE_OPEN_READ_WRITE) {
        // On macOS a plain `fsync` leaves the data in the disk's own cache. Elsewhere this does nothing.
        connection.execute_batch("PRAGMA fullfsync = ON")?;
    }
    Ok(connection)
}
