//! Undoing an entry of the trash, and emptying it.

use std::collections::HashSet;

use super::trash::trash_entry;
use super::{Restored, Restorer, State, Summary, Trash, TrashDb, TrashEntry, settle, trash, unit_states};
use crate::query::expiry;
use crate::store::{Writer, batch_size};
use crate::{Error, ErrorKind, NextStep, OnProgress, Progress, Result, files, store};

/// Brings back the entry whose id is or starts with `name`, or else the latest.
pub fn undo(writer: &Writer, name: Option<&str>, progress: OnProgress) -> Result<Restored> {
    // Looked for first, so that a home with no trash does not get one.
    trash_entry(writer.home(), name)?;
    writer.check_may_write()?;
    let trash = Trash::lock(writer)?;
    let entry = trash_entry(writer.home(), name)?;
    entry.problem.map_or(Ok(()), Err)?;
    let folder = trash.folder.join(&entry.id);
    let mut report = Restored { trash_id: entry.id, ..Restored::default() };
    let summary = Summary::read(&folder)?;
    if summary.has_no_rows_yet(&folder) {
        return trash.discard(writer.home(), [&report.trash_id]).map(|()| report);
    }
    let trash_db = TrashDb::open_checked(&folder, &summary)?;
    // First of all, since the remedy for a failure can be a delete, which removes what has expired.
    let summary = Summary { wanted_at: Some(writer.clock().now()), ..summary };
    summary.write(&folder)?;
    store::create(writer.home(), writer.reader().wait_policy())?;
    report.warnings = settle::settle_others(writer, &trash, Some(&report.trash_id), progress)?;
    // The rows come back with their search indexes, into free pages first.
    let growth = (3 * entry.bytes).saturating_sub(super::footprint(writer.reader())?.free_bytes);
    let needed = growth + batch_size::wal_room(entry.bytes);
    files::require_room(&writer.home().store_path(), needed, "to undo", NextStep::FreeSpace)?;

    Summary { unfinished: true, ..summary.clone() }.write(&folder)?;
    let (folder, origin) = (&trash.folder, summary.origin());
    let mut restorer = Restorer { writer, trash_db: &trash_db, trash: folder, origin, report: &mut report };
    let outcome = unit_states::update_states(&mut restorer).and_then(|()| {
        let mut units = trash_db.units()?;
        units.retain(|unit| unit.state != State::Stored);
        restorer.restore(&units, progress)
    });
    let ids: Vec<_> = report.restored.iter().map(|returned| returned.id.clone()).collect();
    report.warnings.extend(expiry::warning(writer, &ids, "brought back"));
    match outcome.and(settle::close(writer, &trash, trash_db, &report.trash_id)) {
        Err(error) if report.sessions + report.messages == 0 => Err(error),
        outcome => Ok(Restored { stopped: outcome.err(), ..report }),
    }
}

/// Removes entries for good, and returns those that went. An entry stays if it is damaged, or holds half of a
/// conversation that cannot be put back. That is an error, which comes after the others have gone.
pub fn empty_trash(writer: &Writer, ids: &[String], progress: OnProgress) -> Result<Vec<TrashEntry>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let (trash, ids) = (Trash::lock(writer)?, ids.iter().collect::<HashSet<_>>());
    let unsettled = settle::settle_others(writer, &trash, None, progress)?;
    let mut entries = trash::trash(writer.home())?;
    entries.retain(|entry| ids.contains(&entry.id));
    for entry in entries.iter_mut().filter(|entry| entry.problem.is_none() && !entry.unfinished) {
        progress(Progress::at("checking the trash"));
        entry.problem = damage(&trash, entry);
    }
    let kept: Vec<_> = entries.extract_if(.., |entry| entry.unfinished || entry.problem.is_some()).collect();
    trash.discard(writer.home(), entries.iter().map(|entry| &entry.id))?;
    let Some(first) = kept.first() else { return Ok(entries) };
    let why = first.problem.clone().or(unsettled.into_iter().next());
    let why = why.unwrap_or_else(|| {
        Error::new(ErrorKind::Incomplete, format!("the delete or undo of {} has not finished", first.id))
    });
    let (removed, all) = (entries.len(), entries.len() + kept.len());
    Err(why.after_a_change(format!("{removed} of {all} entries were removed")))
}

/// Removes the entries that have expired. Returns a warning if some remain.
pub(super) fn remove_expired(writer: &Writer, trash: &Trash) -> Result<Option<Error>> {
    let mut entries = trash::trash(writer.home())?;
    entries.retain(|it| it.problem.is_none() && !it.unfinished && it.expires_at < writer.clock().now());
    entries.retain(|entry| damage(trash, entry).is_none());
    if entries.is_empty() {
        return Ok(None);
    }
    let removed = trash.discard(writer.home(), entries.iter().map(|entry| &entry.id));
    Ok(removed.err().map(|error| error.context("cannot remove the expired entries of the trash")))
}

/// Reads every page of the entry.
fn damage(trash: &Trash, entry: &TrashEntry) -> Option<Error> {
    let folder = trash.folder.join(&entry.id);
    let opened = Summary::read(&folder).and_then(|summary| TrashDb::open_checked(&folder, &summary));
    opened.err().filter(|error| error.kind() == ErrorKind::Damaged)
}
