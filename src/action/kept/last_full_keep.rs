//! A note of the home's files as they were at the last keep of everything. While they are the same, a keep need
//! not read the store.

use std::fs;
use std::time::UNIX_EPOCH;

use crate::Result;
use crate::store::{Cells, Feature, Reader, Writer};

pub(super) const KEY: &str = "petasos_last_full_keep";
/// Where file times are coarse, a change within this many seconds of the last can leave them as they were.
const SETTLED_AFTER: i64 = 3;

/// `None` if the files changed too recently to tell a further change by.
pub(super) fn state_of(store: &Reader) -> Option<String> {
    let stamp = crate::store::Stamp { kept: None, ..store.stamp() };
    let (mut files, mut sum, mut latest) = (0_u64, 0_u64, stamp.changed_at()?);
    for entry in fs::read_dir(store.home().side_files()).into_iter().flatten() {
        let file = fs::metadata(entry.ok()?.path()).ok()?;
        let changed = file.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
        (files, latest) = (files + 1, latest.max(changed.as_secs() as i64));
        sum = sum.wrapping_add(file.len()).wrapping_add(changed.as_nanos() as u64);
    }
    let now = UNIX_EPOCH.elapsed().ok()?.as_secs() as i64;
    (latest + SETTLED_AFTER <= now)
        .then(|| serde_json::json!([stamp.database, stamp.wal, stamp.pins, files, sum]).to_string())
}

/// The number of conversations that were kept, if the note is of this state.
pub(super) fn conversations(kept: &Reader, state: &str) -> Result<Option<u64>> {
    if kept.location().is_some_and(|it| it.journal.exists()) {
        return Ok(None);
    }
    let note = kept.read(|db| {
        crate::store::kept_schema::check_format(db.connection)?;
        let sql = "SELECT value FROM state_meta WHERE key = ?";
        if db.schema.has(Feature::Meta) { db.first(sql, [KEY], |row| row.text(0)) } else { Ok(None) }
    })?;
    Ok(note.flatten().and_then(|note| note.strip_prefix(state)?.parse().ok()))
}

pub(super) fn note(kept: &Writer, state: &str, conversations: u64) -> Result<()> {
    kept.transaction(|it| {
        it.execute("REPLACE INTO state_meta VALUES (?, ?)", (KEY, format!("{state}{conversations}")))
            .map(drop)
    })
}
