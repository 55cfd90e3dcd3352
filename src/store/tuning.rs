//! Settings of SQLite and its allocator, for the whole process.
#![allow(unsafe_code)]

use std::sync::Once;

use rusqlite::ffi;

use crate::platform::memory;

/// Runs before every open. SQLite's count of its own memory puts each allocation under one lock, on which
/// two threads that read side by side spend more time than they save.
pub(super) fn apply() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        memory::grow_heaps_in_strides();
        // SAFETY: the option takes one int. Every connection of ours is opened after this, and if other code
        // in the process has started SQLite already, the call is refused and changes nothing.
        unsafe { ffi::sqlite3_config(ffi::SQLITE_CONFIG_MEMSTATUS, 0 as std::ffi::c_int) };
    });
}
