//! Replacing keys by a marker, and erasing the bytes that they took.

use std::fs;
use std::path::Path;

use memchr::memmem::Finder;
use rusqlite::Connection;
use rusqlite::types::ValueRef;
use serde::de::IgnoredAny;

use super::scan::{self, each_text};
use super::tables::Table;
use super::{MARKER, Scrubbed, copies, recognise};
use crate::action::cleanup::{self, TrashHold};
use crate::store::{Cell, Cells, Reader, Writer, connect, quote};
use crate::{Error, ErrorKind, OnPath, OnProgress, Progress, Result, files};

const CELLS_PER_TRANSACTION: usize = 100;

/// One cell of a database.
struct Address {
    table: Table,
    row: i64,
    column: String,
}

/// Replaces the keys with these ids in the store, the trash and the side files. `force` erases the old bytes even
/// where other processes cannot be seen. An error means that nothing was changed.
pub(crate) fn scrub(writer: &Writer, ids: &[String], force: bool, progress: OnProgress) -> Result<Scrubbed> {
    let reader = writer.reader();
    writer.check_may_write()?;
    let mut done = Scrubbed { warnings: cleanup::settle(writer, &[], progress)?, ..Scrubbed::default() };
    // A delete or an undo would carry a key from where we have not been yet to where we have.
    let trash = TrashHold::take(writer)?;
    let (_, known) = scan::scan(reader, progress)?;
    let key = |id: &String| {
        known.get(id).cloned().ok_or_else(|| {
            Error::not_found(format!("there is no key with the id {id:?}"))
                .with_hint("`petasos secrets` lists them")
        })
    };
    let finders = recognise::finders(&ids.iter().map(key).collect::<Result<Vec<_>>>()?);
    if let Err(error) = in_store(writer, &finders, &mut done.scrubbed, progress) {
        if done.scrubbed == 0 {
            return Err(error);
        }
        done.stopped = Some(
            error
                .context("the store still has some of it")
                .with_further_hint("another scrub goes on from here"),
        );
    }
    for (path, _) in scan::other_files(reader.home(), &mut done.warnings) {
        let outcome = if scan::is_trash_database(&path) {
            in_trash(reader, &path, &finders, progress)
        } else {
            in_file(&path, &finders)
        };
        match outcome {
            Ok(count) => done.scrubbed += count,
            Err(error) if error.kind() == ErrorKind::Interrupted => break,
            Err(error) => done.warnings.push(error),
        }
    }
    drop(trash);
    if done.stopped.is_none() && reader.location().is_some_and(|store| store.bytes() > 0) {
        let erased = cleanup::optimize(writer, &reader.home().install().environment, force, progress);
        done.stopped = erased.err().map(|error| {
            error
                .context("the old bytes are still in the store's file and its indexes")
                .with_further_hint("`petasos optimize` erases them")
        });
    }
    match copies::in_home(reader, &finders, &mut done.warnings, progress) {
        Ok(paths) => done.copies_left = paths,
        Err(error) => {
            done.stopped = done.stopped.or(Some(error.context("the home was not searched for copies")))
        }
    }
    // Without the erasing, the indexes have the key in pieces that no search of bytes would find.
    let store = reader.home().store_path().display().to_string();
    if done.stopped.is_some() && !done.copies_left.contains(&store) {
        done.copies_left.insert(0, store);
    }
    Ok(done)
}

fn addresses(reader: &Reader, finders: &[Finder], progress: OnProgress) -> Result<Vec<Address>> {
    // Rows are tied together by these, and a key in one is left to be named among the copies.
    let is_link = |column: &str| {
        ["id", "hash", "session_id", "parent_session_id"].contains(&column) || column.ends_with("_hash")
    };
    each_text(reader, progress, |table, text| {
        let has_key = !is_link(text.column) && finders.iter().any(|it| it.find(text.bytes).is_some());
        text.row_id().filter(|_| has_key).map(|row| Address {
            table: table.clone(),
            row,
            column: text.column.into(),
        })
    })
}

fn in_store(writer: &Writer, finders: &[Finder], count: &mut u64, progress: OnProgress) -> Result<()> {
    let all = addresses(writer.reader(), finders, progress)?;
    for (number, batch) in all.chunks(CELLS_PER_TRANSACTION).enumerate() {
        progress(Progress::of("replacing keys", (number * CELLS_PER_TRANSACTION) as u64, all.len() as u64));
        *count += writer.batch(|transaction| {
            let messages = transaction.messages()?;
            let one = |at: &Address| {
                let update = || in_cell(transaction.connection, at, finders);
                if at.table.name == "messages" { messages.update(at.row, update) } else { update() }
            };
            batch.iter().map(one).sum::<Result<u64>>()
        })?;
    }
    Ok(())
}

fn in_trash(reader: &Reader, path: &Path, finders: &[Finder], progress: OnProgress) -> Result<u64> {
    let all = addresses(&reader.of_file(path), finders, progress)?;
    if all.is_empty() && !copies::has_bytes(path, finders, reader)? {
        return Ok(0);
    }
    let rewrite = || -> Result<u64> {
        let db = connect::writable(path)?;
        let transaction = db.unchecked_transaction()?;
        let count = all.iter().map(|at| in_cell(&db, at, finders)).sum::<Result<u64>>()?;
        transaction.commit()?;
        db.execute_batch("VACUUM")?;
        Ok(count)
    };
    rewrite().map_err(|error| error.context(format!("cannot change {}", path.display())))
}

/// The cell is read again, since it may have changed. One that would clash with another, as a title can, stays.
fn in_cell(db: &Connection, at: &Address, finders: &[Finder]) -> Result<u64> {
    let (table, column) = (quote(&at.table.name), quote(&at.column));
    let mut select = db.prepare_cached(&format!("SELECT {column} FROM {table} WHERE _rowid_ = ?"))?;
    let new = select.query([at.row])?.next()?.and_then(|row| match row.cell(0) {
        ValueRef::Text(bytes) => replaced(bytes, finders).map(Cell::Text),
        ValueRef::Blob(bytes) => replaced(bytes, finders).map(Cell::Blob),
        _ => None,
    });
    let Some(new) = new else { return Ok(0) };
    match db.execute(&format!("UPDATE {table} SET {column} = ? WHERE _rowid_ = ?"), (new.value(), at.row)) {
        Err(error) if error.sqlite_error_code() == Some(rusqlite::ErrorCode::ConstraintViolation) => Ok(0),
        changed => Ok(changed? as u64),
    }
}

fn in_file(path: &Path, finders: &[Finder]) -> Result<u64> {
    let new = replaced(&fs::read(path).on_path("read", path)?, finders);
    new.map_or(Ok(0), |bytes| files::replace(path, &bytes).map(|()| 1))
}

/// `None` if there is no key, or if JSON would not stay valid without it.
fn replaced(old: &[u8], finders: &[Finder]) -> Option<Vec<u8>> {
    let mut new = old.to_vec();
    for finder in finders {
        let (mut next, mut copied) = (Vec::new(), 0);
        for at in finder.find_iter(&new) {
            next.extend([&new[copied..at], MARKER.as_bytes()].concat());
            copied = at + finder.needle().len();
        }
        next.extend(&new[copied..]);
        new = next;
    }
    let is_json = |bytes: &[u8]| {
        serde_json::from_slice::<IgnoredAny>(
            bytes.strip_prefix(crate::model::JSON_PREFIX.as_bytes()).unwrap_or(bytes),
        )
        .is_ok()
    };
    (new != old && (is_json(&new) || !is_json(old))).then_some(new)
}
