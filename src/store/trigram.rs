//! A trigram tokenizer that can behave like the one in Hermes' SQLite.
//!
//! Up to SQLite 3.47 the tokenizer stops at a NUL byte; later versions, ours included, read on. Hermes
//! starts every message with an image with a NUL. If we indexed or removed such a row our way, an older
//! SQLite would find its index damaged. So a wrapper takes the name `trigram` and can cut its input.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_void};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rusqlite::ffi::{Fts5Tokenizer, fts5_api, fts5_tokenizer};
use rusqlite::{Connection, ffi};

use super::failure;
use crate::{Home, Result};

/// Which kind of SQLite the tokenizer imitates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AtNul {
    Stop,
    ReadOn,
}

impl AtNul {
    /// For a store that has no example. Where Hermes' SQLite cannot be found, the older way is assumed.
    pub(crate) fn of_hermes_in(home: &Home) -> Self {
        if home.install().sqlite().is_some_and(|sqlite| sqlite.reads_past_nul()) {
            Self::ReadOn
        } else {
            Self::Stop
        }
    }
}

/// The switch of the wrapper on one connection. It starts at [`AtNul::Stop`].
pub(crate) struct Trigram(Arc<Wrapped>);

struct Wrapped {
    stop_at_nul: AtomicBool,
    inner: fts5_tokenizer,
    /// The address of the built-in tokenizer's context, which lives as long as the connection.
    inner_context: usize,
}

/// One tokenizer, as FTS5 makes for each table.
struct Instance {
    wrapped: Arc<Wrapped>,
    inner: *mut Fts5Tokenizer,
}

type Emit = Option<unsafe extern "C" fn(*mut c_void, c_int, *const c_char, c_int, c_int, c_int) -> c_int>;

impl Trigram {
    /// Must run before the connection first touches a search index.
    pub(crate) fn install(connection: &Connection) -> Result<Self> {
        let api = fts5_api_of(connection)?;
        let mut inner = fts5_tokenizer { xCreate: None, xDelete: None, xTokenize: None };
        let mut inner_context = ptr::null_mut();
        // SAFETY: `api` is not null, and lives as long as the connection.
        let (Some(find), Some(register)) = (unsafe { ((*api).xFindTokenizer, (*api).xCreateTokenizer) })
        else {
            return Err(failure::from_code(ffi::SQLITE_ERROR, "FTS5 offers no tokenizers"));
        };
        // SAFETY: the name is NUL-terminated, and both outputs point to locals.
        check(unsafe { find(api, c"trigram".as_ptr(), &raw mut inner_context, &raw mut inner) })?;
        let inner_context = inner_context.expose_provenance();
        let wrapped = Arc::new(Wrapped { stop_at_nul: AtomicBool::new(true), inner, inner_context });
        let mut wrapper =
            fts5_tokenizer { xCreate: Some(create), xDelete: Some(delete), xTokenize: Some(tokenize) };
        let context = Box::into_raw(Box::new(wrapped.clone())).cast();
        // SAFETY: FTS5 copies `wrapper`, and owns `context` until it passes it to `release`.
        check(unsafe { register(api, c"trigram".as_ptr(), context, &raw mut wrapper, Some(release)) })?;
        Ok(Self(wrapped))
    }

    pub(crate) fn set(&self, at_nul: AtNul) {
        self.0.stop_at_nul.store(at_nul == AtNul::Stop, Ordering::Relaxed);
    }
}

/// Makes `PRAGMA integrity_check` pass over what the search indexes say, which it would judge with the
/// wrong tokenizer, at many times the cost of the rest. It still checks their pages. The connection
/// cannot use a virtual table afterwards.
pub(crate) fn ignore_search_indexes(connection: &Connection) -> Result<()> {
    // SAFETY: the handle is open, and a null list of modules to keep is the documented way to keep none.
    check(unsafe { ffi::sqlite3_drop_modules(connection.handle(), ptr::null_mut()) })
}

fn fts5_api_of(connection: &Connection) -> Result<*mut fts5_api> {
    let mut api: *mut fts5_api = ptr::null_mut();
    let mut statement = ptr::null_mut();
    // SAFETY: this is SQLite's documented way to get the API. The handle is open, `api` outlives the
    // statement, and the statement is finalized on every path on which it was made.
    unsafe {
        let sql = c"SELECT fts5(?1)".as_ptr();
        check(ffi::sqlite3_prepare_v2(connection.handle(), sql, -1, &raw mut statement, ptr::null_mut()))?;
        ffi::sqlite3_bind_pointer(statement, 1, (&raw mut api).cast(), c"fts5_api_ptr".as_ptr(), None);
        ffi::sqlite3_step(statement);
        check(ffi::sqlite3_finalize(statement))?;
    }
    if api.is_null() { Err(failure::from_code(ffi::SQLITE_ERROR, "no such module: fts5")) } else { Ok(api) }
}

fn check(code: c_int) -> Result<()> {
    if code == ffi::SQLITE_OK { Ok(()) } else { Err(failure::from_code(code, ffi::code_to_str(code))) }
}

unsafe extern "C" fn release(context: *mut c_void) {
    // SAFETY: `context` is the box that `install` gave away, and FTS5 releases it once.
    drop(unsafe { Box::from_raw(context.cast::<Arc<Wrapped>>()) });
}

unsafe extern "C" fn create(
    context: *mut c_void,
    arguments: *mut *const c_char,
    count: c_int,
    made: *mut *mut Fts5Tokenizer,
) -> c_int {
    // SAFETY: `context` is the box from `install`, and the other arguments go to the built-in tokenizer
    // as FTS5 passed them.
    unsafe {
        let wrapped = (*context.cast::<Arc<Wrapped>>()).clone();
        let Some(create) = wrapped.inner.xCreate else { return ffi::SQLITE_ERROR };
        let mut inner = ptr::null_mut();
        let code =
            create(ptr::with_exposed_provenance_mut(wrapped.inner_context), arguments, count, &raw mut inner);
        if code == ffi::SQLITE_OK {
            *made = Box::into_raw(Box::new(Instance { wrapped, inner })).cast();
        }
        code
    }
}

unsafe extern "C" fn delete(instance: *mut Fts5Tokenizer) {
    // SAFETY: `instance` is the box from `create`, and FTS5 deletes it once.
    unsafe {
        let instance = Box::from_raw(instance.cast::<Instance>());
        if let Some(delete) = instance.wrapped.inner.xDelete {
            delete(instance.inner);
        }
    }
}

unsafe extern "C" fn tokenize(
    instance: *mut Fts5Tokenizer,
    context: *mut c_void,
    flags: c_int,
    text: *const c_char,
    mut length: c_int,
    emit: Emit,
) -> c_int {
    // SAFETY: `instance` is the box from `create`, and `text` has `length` bytes where it is not null.
    unsafe {
        let instance = &*instance.cast::<Instance>();
        let Some(tokenize) = instance.wrapped.inner.xTokenize else { return ffi::SQLITE_ERROR };
        if instance.wrapped.stop_at_nul.load(Ordering::Relaxed) && !text.is_null() && length > 0 {
            let bytes = std::slice::from_raw_parts(text.cast::<u8>(), length as usize);
            length = memchr::memchr(0, bytes).map_or(length, |at| at as c_int);
        }
        tokenize(instance.inner, context, flags, text, length, emit)
    }
}
