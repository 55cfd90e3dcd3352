//! A setting of SQLite for the whole process, which is for a program to make and not for a library.
#![allow(unsafe_code)]

use rusqlite::ffi;

/// SQLite's count of its own memory puts each allocation under one lock, on which two threads that read side by
/// side spend more time than they save. Call this first in `main`.
pub fn tune_process() {
    // SAFETY: the option takes one int. Once SQLite has started, the call is refused and changes nothing.
    unsafe { ffi::sqlite3_config(ffi::SQLITE_CONFIG_MEMSTATUS, 0 as std::ffi::c_int) };
}
