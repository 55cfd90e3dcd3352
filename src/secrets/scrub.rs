//! Replacing keys by a marker, and erasing the bytes that they took.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use rusqlite::Connection;
use rusqlite::types::ValueRef;
use serde::de::IgnoredAny;

use super::key::Needles;
use super::scan::{self, each_text};
use super::tables::Table;
use super::{Scrubbed, copies};
use crate::action::cleanup::{self, TrashHold};
use crate::query::across;
use crate::store::{Cell, Cells, Reader, Writer, connect, quote};
use crate::{Error, OnPath, OnProgress, Progress, Result, files};

const CELLS_PER_TRANSACTION: usize = 100;

/// One cell of a database.
struct Address {
    table: Table,
    row: i64,
    column: String,
}

/// Replaces the keys with these ids in each home's stores, trash and side files. `force` erases the old bytes even
/// where other processes cannot be seen. An error means that nothing was replaced.
pub(crate) fn scrub(homes: &[Writer], ids: &[String], force: bool, progress: OnProgress) -> Result<Scrubbed> {
    // A key that only one home's `.env` gives away may have leaked into another.
    let scans = across::each(homes, |it| across::label(it.reader()), |it| scan::scan(it.reader(), progress))?;
    let known: HashMap<_, _> = scans.answer.into_iter().flat_map(|(_, keys)| keys).collect();
    let unknown = |id| {
        Error::not_found(format!("there is no key with the id {id:?}"))
            .with_hint("`petasos secrets` lists them")
    };
    let chosen = ids.iter().map(|id| known.get(id).ok_or_else(|| unknown(id))).collect::<Result<Vec<_>>>()?;
    // With only its start replaced, the rest of a longer key could never be found again.
    let keys: Vec<_> =
        known.values().filter(|key| chosen.iter().any(|it| key.contains(it))).cloned().collect();
    let (needles, mut done) = (Needles::of(&keys)?, Scrubbed::default());
    let kept: Vec<_> = homes.iter().map(Writer::kept).filter(|it| it.home().own_path("").exists()).collect();
    for writer in homes.iter().chain(&kept) {
        let Err(error) = in_home(writer, &needles, force, &mut done, progress) else { continue };
        if done.scrubbed == 0 && homes.len() == 1 && !writer.home().is_kept() {
            return Err(error);
        }
        // Without the erasing, the indexes have the key in pieces that no search of bytes would find.
        done.copies_left.push(writer.home().store_path().display().to_string());
        done.warnings.extend(done.stopped.replace(error));
    }
    match copies::in_homes(homes, &needles, &mut done.warnings, progress) {
        Ok(mut paths) => {
            paths.retain(|it| !done.copies_left.contains(it));
            done.copies_left.extend(paths);
        }
        Err(error) => done.warnings.push(error.context("the home was not searched for copies")),
    }
    Ok(done)
}

fn in_home(
    writer: &Writer,
    needles: &Needles,
    force: bool,
    done: &mut Scrubbed,
    progress: OnProgress,
) -> Result<()> {
    let reader = writer.reader();
    writer.check_may_write()?;
    done.warnings.extend(cleanup::settle(writer, &[], progress)?);
    // A delete or an undo would carry a key from where we have not been yet to where we have.
    let trash = TrashHold::take(writer)?;
    in_store(writer, needles, done, progress).map_err(|error| {
        error.context("the store still has a key").with_further_hint("scrub again to continue")
    })?;
    for (path, _) in scan::other_files(reader.home(), &mut done.warnings) {
        reader.wait_policy().cancel.check()?;
        let outcome = if scan::is_trash_database(&path) {
            in_trash(reader, &path, needles, progress)
        } else {
            in_file(&path, needles)
        };
        match outcome {
            Ok(count) => done.scrubbed += count,
            Err(error) => done.warnings.push(error),
        }
    }
    drop(trash);
    if reader.location().is_none_or(|store| store.bytes() == 0) {
        return Ok(());
    }
    let erased = cleanup::optimize(writer, &reader.home().install().environment, force, progress);
    erased.map(drop).map_err(|error| {
        error
            .context("the old bytes are still in the store's file and its indexes")
            .with_further_hint("the command to repeat is `petasos optimize`, which erases them")
    })
}

fn addresses(reader: &Reader, needles: &Needles, progress: OnProgress) -> Result<Vec<Address>> {
    each_text(reader, progress, |table, text| {
        let has_key = needles.are_in(text.bytes);
        text.row_id().filter(|_| has_key).map(|row| Address {
            table: table.clone(),
            row,
            column: text.column.into(),
        })
    })
}

fn in_store(writer: &Writer, needles: &Needles, done: &mut Scrubbed, progress: OnProgress) -> Result<()> {
    let (all, mut left) = (addresses(writer.reader(), needles, progress)?, Vec::new());
    for (number, batch) in all.chunks(CELLS_PER_TRANSACTION).enumerate() {
        progress(Progress::of("replacing keys", (number * CELLS_PER_TRANSACTION) as u64, all.len() as u64));
        let changed = writer.batch(|transaction| {
            let messages = transaction.messages()?;
            let one = |at: &Address| {
                let update = || in_cell(transaction.connection, at, needles);
                if at.table.name == "messages" { messages.update(at.row, update) } else { update() }
            };
            batch.iter().map(one).collect::<Result<Vec<_>>>()
        })?;
        done.scrubbed += changed.iter().sum::<u64>();
        left.extend(batch.iter().zip(changed).filter(|(_, count)| *count == 0).map(|(at, _)| at));
    }
    done.warnings.extend(left.first().map(|Address { table, row, column }| {
        Error::conflict(format!(
            "{} of the cells stayed as they were, such as {}.{column} in row {row}",
            left.len(),
            table.name
        ))
        .because("the change would make two titles equal, alter an id or break JSON")
        .with_hint("give that conversation another title, or delete it and empty the trash")
    }));
    Ok(())
}

fn in_trash(reader: &Reader, path: &Path, needles: &Needles, progress: OnProgress) -> Result<u64> {
    let all = addresses(&reader.of_file(path), needles, progress)?;
    if all.is_empty() && !copies::has_bytes(path, needles, reader)? {
        return Ok(0);
    }
    let rewrite = || -> Result<u64> {
        let db = connect::writable(path)?;
        let transaction = db.unchecked_transaction()?;
        let count = all.iter().map(|at| in_cell(&db, at, needles)).sum::<Result<u64>>()?;
        transaction.commit()?;
        db.execute_batch("VACUUM")?;
        Ok(count)
    };
    rewrite().map_err(|error| error.context(format!("cannot change {}", path.display())))
}

/// The cell is read again, since it may have changed. One that would clash with another, as a title can, stays.
fn in_cell(db: &Connection, at: &Address, needles: &Needles) -> Result<u64> {
    // Rows are tied together by these.
    if ["id", "session_id", "parent_session_id"].contains(&&*at.column) || at.column.ends_with("hash") {
        return Ok(0);
    }
    let (table, column) = (quote(&at.table.name), quote(&at.column));
    let mut select = db.prepare_cached(&format!("SELECT {column} FROM {table} WHERE _rowid_ = ?"))?;
    let new = select.query([at.row])?.next()?.and_then(|row| match row.cell(0) {
        ValueRef::Text(bytes) => replaced(bytes, needles).map(Cell::Text),
        ValueRef::Blob(bytes) => replaced(bytes, needles).map(Cell::Blob),
        _ => None,
    });
    let Some(new) = new else { return Ok(0) };
    match db.execute(&format!("UPDATE {table} SET {column} = ? WHERE _rowid_ = ?"), (new.value(), at.row)) {
        Err(error) if error.sqlite_error_code() == Some(rusqlite::ErrorCode::ConstraintViolation) => Ok(0),
        changed => Ok(changed? as u64),
    }
}

fn in_file(path: &Path, needles: &Needles) -> Result<u64> {
    let new = replaced(&fs::read(path).on_path("read", path)?, needles);
    new.map_or(Ok(0), |bytes| files::replace(path, &bytes).map(|()| 1))
}

/// `None` if there is no key, or if JSON would not stay valid without it.
fn replaced(old: &[u8], needles: &Needles) -> Option<Vec<u8>> {
    let new = needles.replace(old);
    let is_json = |bytes: &[u8]| {
        let json = bytes.strip_prefix(crate::model::JSON_PREFIX.as_bytes()).unwrap_or(bytes);
        serde_json::from_slice::<IgnoredAny>(json).is_ok()
    };
    (new != old && (is_json(&new) || !is_json(old))).then_some(new)
}
