//! Settings of the SQLite library as a whole.
#![allow(unsafe_code)]

use std::sync::Once;

use rusqlite::ffi;

/// Runs before every open. SQLite's count of its own memory puts each allocation under one lock, on which
/// two threads that read side by side spend more time than they save.
pub(super) fn apply() {
    static ONCE: Once = Once::new();
    // SAFETY: the option takes one int. Every connection of ours is opened after this, and if other code in
    // the process has started SQLite already, the call is refused and changes nothing.
    ONCE.call_once(|| unsafe {
        ffi::sqlite3_config(ffi::SQLITE_CONFIG_MEMSTATUS, 0 as std::ffi::c_int);
    });
}
