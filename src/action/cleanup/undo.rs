//! Undoing an entry of the trash, emptying it, and settling what a killed command left.

use std::time::{Duration, Instant};

use super::restore::{Presence, Restored, Restorer};
use super::trash::{self, Summary, Trash, TrashEntry, trash_entry};
use super::vault::{Names, State, Vault};
use super::{links, pace, side_files};
use crate::query::expiry;
use crate::store::{self, Writer};
use crate::{Cancel, Error, ErrorKind, Patience, Progress, Result, files};

/// How long a cancelled command goes on to put back a conversation that it had half removed.
const GRACE: Duration = Duration::from_secs(5);

/// Brings back the entry whose id is or starts with `name`, or else the latest.
pub fn undo(writer: &Writer, name: Option<&str>, progress: &mut dyn FnMut(Progress)) -> Result<Restored> {
    // Looked for first, so that a home with no trash does not get one.
    trash_entry(writer.home(), name)?;
    let trash = Trash::lock(writer)?;
    let entry = trash_entry(writer.home(), name)?;
    let folder = trash.folder.join(&entry.id);
    let summary = Summary::read(&folder)?;
    store::create(writer.home(), writer.reader().patience())?;
    let hint = "free some space on that disk, then try again";
    // The rows come back with their search indexes, into free pages first.
    let growth = (3 * entry.bytes).saturating_sub(super::footprint(writer.reader())?.free_bytes);
    files::require_room(&writer.home().store_path(), growth + pace::wal_room(entry.bytes), "to undo", hint)?;
    let mut report = Restored { trash_id: entry.id.clone(), ..Restored::default() };
    let vault = Vault::open(&folder)?;
    Summary { unfinished: true, ..summary }.write(&folder)?;
    let mut restorer = Restorer { writer, vault: &vault, trash: &trash.folder, report: &mut report };
    let outcome = sort_out(writer, &vault).and_then(|()| {
        let mut units = vault.units()?;
        units.retain(|unit| unit.state != State::Stored);
        restorer.restore(&units, progress)
    });
    let ids: Vec<_> = report.restored.iter().map(|returned| returned.id.clone()).collect();
    report.warnings.extend(expiry::warning(writer, &ids, "brought back"));
    match outcome.and(close(writer, &trash, vault, &entry.id)) {
        Err(error) if report.sessions + report.messages == 0 => Err(error),
        outcome => Ok(Restored { stopped: outcome.err(), ..report }),
    }
}

/// Removes entries for good, and returns those that went.
pub fn empty_trash(
    writer: &Writer,
    ids: &[String],
    progress: &mut dyn FnMut(Progress),
) -> Result<Vec<TrashEntry>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let trash = Trash::lock(writer)?;
    let mut entries = trash::trash(writer.home())?;
    entries.retain(|entry| ids.contains(&entry.id));
    // Half of a conversation that is still in the store must not go with its entry.
    for entry in entries.iter().filter(|entry| entry.unfinished) {
        settle(writer, &trash, &entry.id, progress)?;
    }
    entries.retain(|entry| trash.folder.join(&entry.id).exists());
    entries.iter().try_for_each(|entry| discard(writer, &trash, &entry.id))?;
    Ok(entries)
}

/// Makes whole whatever a killed delete or undo left in two halves. Returns warnings.
pub(crate) fn finish_interrupted(writer: &Writer, progress: &mut dyn FnMut(Progress)) -> Result<Vec<Error>> {
    if trash::trash(writer.home())?.iter().any(|entry| entry.unfinished) {
        tidy(writer, &Trash::lock(writer)?, progress)
    } else {
        Ok(Vec::new())
    }
}

/// Settles unfinished entries and removes expired ones. Returns warnings.
pub(super) fn tidy(writer: &Writer, trash: &Trash, progress: &mut dyn FnMut(Progress)) -> Result<Vec<Error>> {
    let mut warnings = Vec::new();
    for entry in trash::trash(writer.home())?.iter().filter(|entry| entry.problem.is_none()) {
        let outcome = if entry.unfinished {
            settle(writer, trash, &entry.id, progress)
        } else if entry.expires_at < writer.clock().now() {
            discard(writer, trash, &entry.id)
        } else {
            Ok(())
        };
        match outcome {
            Err(error) if matches!(error.kind(), ErrorKind::Busy | ErrorKind::Interrupted) => {
                return Err(error);
            }
            outcome => warnings.extend(
                outcome.err().map(|error| error.context(format!("cannot tidy the trash entry {}", entry.id))),
            ),
        }
    }
    Ok(warnings)
}

/// Like [`settle`], for the command that made the entry. It goes on for a moment after a cancellation.
pub(super) fn settle_now(
    writer: &Writer,
    trash: &Trash,
    id: &str,
    progress: &mut dyn FnMut(Progress),
) -> Result<()> {
    let (patience, started, overdue) = (writer.reader().patience(), Instant::now(), Cancel::default());
    let wait = if patience.cancel.is_cancelled() { patience.wait.min(GRACE) } else { patience.wait };
    let steady =
        Writer::new(writer.home().clone(), Patience::new(wait, overdue.clone()), writer.clock().clone());
    settle(&steady, trash, id, &mut |step| {
        if patience.cancel.is_cancelled() && started.elapsed() > GRACE {
            overdue.cancel();
        }
        progress(step);
    })
}

/// Leaves each conversation of an entry wholly in the trash or wholly in the store.
fn settle(writer: &Writer, trash: &Trash, id: &str, progress: &mut dyn FnMut(Progress)) -> Result<()> {
    let vault = Vault::open(&trash.folder.join(id))?;
    let mut report = Restored { trash_id: id.to_owned(), ..Restored::default() };
    let outcome = sort_out(writer, &vault).and_then(|()| {
        let mut halves = vault.units()?;
        halves.retain(|unit| matches!(unit.state, State::Split | State::Restoring));
        Restorer { writer, vault: &vault, trash: &trash.folder, report: &mut report }
            .restore(&halves, progress)
    });
    outcome.and(close(writer, trash, vault, id))
}

/// Finds out from the store whether the transaction that each unit waited for has committed.
fn sort_out(writer: &Writer, vault: &Vault) -> Result<()> {
    let mut open = vault.units()?;
    open.retain(|unit| !matches!(unit.state, State::Removed | State::Stored));
    if open.is_empty() {
        return Ok(());
    }
    let presences = writer.reader().visit(|visit| {
        open.iter()
            .map(|unit| Presence::of(visit, &vault.rows(unit.number, "sessions")?))
            .collect::<Result<Vec<_>>>()
    })?;
    let (mut removed, mut stored) = (Vec::new(), Vec::new());
    for (unit, presence) in open.iter().zip(presences) {
        match (presence, unit.state) {
            (Presence::Same(_), State::Copied) => stored.push(unit.number),
            (Presence::Same(_), _) => {}
            (Presence::Absent, State::Copied | State::Split) => {
                let names = vault.names(unit.number, Names::Files)?;
                side_files::move_all(&names, &side_files::folder(writer.home()), &vault.files_folder())?;
                removed.push(unit.number);
            }
            _ => removed.push(unit.number),
        }
    }
    vault.mark(removed, State::Removed)?;
    vault.mark(stored, State::Stored)
}

fn close(writer: &Writer, trash: &Trash, vault: Vault, id: &str) -> Result<()> {
    if vault.close()? { Ok(()) } else { discard(writer, trash, id) }
}

fn discard(writer: &Writer, trash: &Trash, id: &str) -> Result<()> {
    trash.discard(id)?;
    if trash::trash(writer.home())?.is_empty() {
        links::write_waiting(&trash.folder, Default::default())?;
    }
    Ok(())
}
