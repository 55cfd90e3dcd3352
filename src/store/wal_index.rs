//! The index of a large WAL that a crash left, kept in this process's memory between reads.
//!
//! SQLite trusts no `-shm` that nobody holds, and a reader must not write one. So each connection would read the
//! whole WAL again. Here it is read once, and each connection gets a copy of the index in place of the `-shm`.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::path::Path;
use std::ptr::null_mut;
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::Connection;
use rusqlite::ffi::{self, sqlite3_file, sqlite3_io_methods};

use super::{Access, FileStamp, Location, connect, failure};
use crate::{Clock, Result};

/// A smaller WAL is read in a few milliseconds.
pub(super) const LARGE_WAL_BYTES: u64 = 16 << 20;
/// File times are coarse, and a WAL is overwritten in place. So a commit can leave a younger stamp as it was.
const SETTLED_SECONDS: u64 = 2;

/// The regions of a `-shm`. They are words, since SQLite needs them aligned.
#[derive(Clone, Default)]
pub(super) struct WalIndex(Vec<Vec<u32>>);

/// An index, with the stamp and the header of the WAL from which it was built.
pub(super) type Remembered = Option<((Option<FileStamp>, Vec<u8>), Arc<WalIndex>)>;

impl WalIndex {
    /// Reads the WAL only if it may have changed. Other threads wait meanwhile, and then share the result.
    pub(super) fn of(location: &Location) -> Result<Arc<Self>> {
        let mut remembered = location.state().wal_index.lock();
        let now = Clock::system().now() as i64;
        let wal = (FileStamp::of(&location.wal), location.wal_header());
        if let Some((_, index)) = remembered.as_ref().filter(|(known, _)| *known == wal) {
            return Ok(index.clone());
        }
        let built = Arc::default();
        open_with(&location.database, Arc::clone(&built))?.execute_batch("PRAGMA schema_version")?;
        let index = Arc::new(std::mem::take(&mut *built.lock()));
        let is_settled = wal.0.is_some_and(|stamp| stamp.coarse().1.abs_diff(now) > SETTLED_SECONDS);
        *remembered = is_settled.then(|| (wal, index.clone()));
        Ok(index)
    }

    /// The connection takes no locks, and sees the commits that the index has.
    pub(super) fn open(&self, database: &Path) -> Result<Connection> {
        open_with(database, Arc::new(Mutex::new(self.clone())))
    }
}

/// The methods of one open file. SQLite knows only of the first field.
#[repr(C)]
struct Methods {
    table: sqlite3_io_methods,
    original: *const sqlite3_io_methods,
    index: Arc<Mutex<WalIndex>>,
}

/// Nothing else may use `index` until the connection is closed. The caller's `ReadLock` keeps the WAL in place,
/// since SQLite would create a missing one.
fn open_with(database: &Path, index: Arc<Mutex<WalIndex>>) -> Result<Connection> {
    let (connection, mut file) = (connect::read_only(database, Access::LeftLog)?, null_mut::<sqlite3_file>());
    // SAFETY: this request takes the address of a pointer, and the handle is open.
    let code = unsafe {
        let answer = (&raw mut file).cast();
        ffi::sqlite3_file_control(
            connection.handle(),
            c"main".as_ptr(),
            ffi::SQLITE_FCNTL_FILE_POINTER,
            answer,
        )
    };
    if code != ffi::SQLITE_OK {
        return Err(failure::from_code(code, "SQLite did not give its open file"));
    }
    // SAFETY: the file is open, so it has methods, and no statement has run yet. `close` frees the box.
    unsafe {
        let original = (*file).pMethods;
        let table = sqlite3_io_methods {
            xClose: Some(close),
            xShmMap: Some(map),
            xShmLock: Some(lock),
            xShmBarrier: Some(barrier),
            xShmUnmap: Some(unmap),
            ..*original
        };
        (*file).pMethods = Box::into_raw(Box::new(Methods { table, original, index })).cast();
    }
    Ok(connection)
}

unsafe extern "C" fn map(
    file: *mut sqlite3_file,
    region: c_int,
    bytes: c_int,
    _may_extend: c_int,
    address: *mut *mut c_void,
) -> c_int {
    // SAFETY: SQLite passes the file whose methods `open_with` has set.
    let regions = &mut unsafe { &*(*file).pMethods.cast::<Methods>() }.index.lock().0;
    let region = region as usize;
    if regions.len() <= region {
        regions.resize_with(region + 1, || vec![0; bytes as usize / size_of::<u32>()]);
    }
    // SAFETY: SQLite gives a place for the answer. A region's words never move, and outlive the file.
    unsafe { *address = regions[region].as_mut_ptr().cast() };
    ffi::SQLITE_OK
}

/// Each connection has an index of its own, so this and the next two have nothing to do.
extern "C" fn lock(_: *mut sqlite3_file, _first: c_int, _count: c_int, _flags: c_int) -> c_int {
    ffi::SQLITE_OK
}

extern "C" fn barrier(_: *mut sqlite3_file) {}

extern "C" fn unmap(_: *mut sqlite3_file, _delete: c_int) -> c_int {
    ffi::SQLITE_OK
}

unsafe extern "C" fn close(file: *mut sqlite3_file) -> c_int {
    // SAFETY: the methods are the box of `open_with`, and SQLite closes a file once, after its WAL.
    unsafe {
        let original = Box::from_raw((*file).pMethods.cast::<Methods>().cast_mut()).original;
        (*file).pMethods = original;
        (*original).xClose.map_or(ffi::SQLITE_OK, |close| close(file))
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn an_index_is_reused_only_if_another_commit_would_change_the_stamp() {
        let folder = tempfile::tempdir().unwrap();
        let location = Location::of(folder.path().join("db"));
        let writer = connect::private(&location.database).unwrap();
        writer.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE t(x)").unwrap();
        let is_reused = |written_at| {
            std::fs::File::open(&location.wal).unwrap().set_modified(written_at).unwrap();
            Arc::ptr_eq(&WalIndex::of(&location).unwrap(), &WalIndex::of(&location).unwrap())
        };
        assert!(!is_reused(SystemTime::now()) && is_reused(SystemTime::UNIX_EPOCH));
    }
}
