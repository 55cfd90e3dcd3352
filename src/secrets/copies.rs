//! Searching a whole home for what is left of some keys.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::key::Needles;
use super::scan::{each_text, files_below};
use crate::store::{Location, Reader, Writer};
use crate::{Error, ErrorKind, OnPath, OnProgress, Progress, Result};

const PIECE_BYTES: u64 = 4 << 20;

/// The files that have a key. One that cannot be read gives a warning.
pub(super) fn in_homes(
    homes: &[Writer],
    needles: &Needles,
    warnings: &mut Vec<Error>,
    progress: OnProgress,
) -> Result<Vec<String>> {
    // One profile's home can lie inside another's.
    let (mut paths, mut found) = (BTreeMap::new(), Vec::new());
    for reader in homes.iter().map(Writer::reader) {
        // After `relocate`, the store is behind a link.
        let store = reader.location().filter(|_| reader.home().store_path().is_symlink());
        let linked = store.iter().flat_map(Location::all).filter(|path| path.exists()).map(Path::to_owned);
        paths.extend(
            files_below(reader.home().path(), warnings).into_iter().chain(linked).map(|path| (path, reader)),
        );
    }
    for (done, (path, reader)) in paths.iter().enumerate() {
        progress(Progress::of("searching the home for copies", done as u64, paths.len() as u64));
        match has_bytes(path, needles, reader).and_then(|has| Ok(has || has_row(path, needles, reader)?)) {
            Ok(has) => found.extend(has.then(|| path.display().to_string())),
            Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
            Err(error) => warnings.push(error.context(format!("{} may have a copy", path.display()))),
        }
    }
    Ok(found)
}

/// In a database, a key can lie across two pages.
fn has_row(path: &Path, needles: &Needles, reader: &Reader) -> Result<bool> {
    let mut start = Vec::new();
    read(path, reader, |file| file.take(16).read_to_end(&mut start).on_path("read", path))?;
    let has_key = |bytes: &[u8]| needles.are_in(bytes).then_some(());
    Ok(start == b"SQLite format 3\0"
        && !each_text(&reader.of_file(path), &mut drop, |_, text| has_key(text.bytes))?.is_empty())
}

pub(super) fn has_bytes(path: &Path, needles: &Needles, reader: &Reader) -> Result<bool> {
    read(path, reader, |file| {
        let mut piece = Vec::new();
        while file.take(PIECE_BYTES).read_to_end(&mut piece).on_path("read", path)? > 0 {
            reader.wait_policy().cancel.check()?;
            if needles.are_in(&piece) {
                return Ok(true);
            }
            piece.drain(..piece.len().saturating_sub(needles.longest));
        }
        Ok(false)
    })
}

/// Closing a file drops this process's locks on it, so no other thread may be using a database meanwhile.
fn read<T>(path: &Path, reader: &Reader, look: impl FnOnce(&File) -> Result<T>) -> Result<T> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let database = path.with_file_name(name.trim_end_matches("-shm"));
    let location =
        if database.extension().is_some_and(|it| it == "db") { Location::find(&database)? } else { None };
    let _alone = location.map(|it| reader.wait_policy().retry(|| it.state().lock.take())).transpose()?;
    look(&File::open(path).on_path("open", path)?)
}
