//! Copying conversations into a store from another: a profile's, a backup or the kept store.
//!
//! The copy goes through an entry in the trash, and comes out of it as an undo would. So one that is cut short is
//! finished by the next action there.

use super::plan::highest_message_id;
use super::{
    Dependents, KEY, Origin, Restored, Restorer, State, Summary, Trash, TrashDb, Unit, copy_out, settle,
};
use crate::action::kept::ID_STEP;
use crate::query::Size;
use crate::store::{Annotations, Cell, Cells, Feature, Reader, Writer, batch_size};
use crate::{Error, NextStep, OnProgress, Progress, Result, files, store};

/// One can have several megabytes.
const MESSAGES_PER_READ: usize = 64;

/// Those sessions of one conversation that the store lacks.
pub(crate) struct Incoming {
    pub(crate) id: String,
    pub(crate) label: String,
    pub(crate) sessions: Vec<String>,
}

pub(crate) fn copy_in(
    from: &Reader,
    to: &Writer,
    mut all: Vec<Incoming>,
    size: Size,
    report: &mut Restored,
    progress: OnProgress,
) -> Result<()> {
    all.retain(|it| !it.sessions.is_empty());
    if all.is_empty() {
        return Ok(());
    }
    store::create(to.home(), to.reader().wait_policy())?;
    let (trash, stored) = (Trash::lock(to)?, size.stored_bytes);
    // After `relocate`, the store is on another disk than the trash.
    let needed = stored + size.bytes + batch_size::wal_room(stored);
    files::require_room(&to.home().store_path(), needed, "for the copy", NextStep::FreeSpace)?;
    files::require_room(&trash.folder, stored, "for the copy", NextStep::FreeSpace)?;
    let labels = all.iter().take(Summary::LABELS).map(|it| it.label.clone()).collect();
    let action = if from.home().is_kept() { Summary::RESTORE } else { Summary::MOVE }.into();
    let summary = Summary { action, labels, ..Summary::default() };
    let origin = summary.origin();
    report.trash_id = trash.begin(to, None, summary)?;
    let trash_db = TrashDb::open(&trash.folder.join(&report.trash_id))?;
    let outcome = trash_db.durably(|| fill(&trash_db, from, to.reader(), &all, progress)).and_then(|()| {
        Restorer { writer: to, trash_db: &trash_db, trash: &trash.folder, origin, report }
            .restore(&trash_db.units()?, progress)
    });
    drop(trash_db);
    outcome.and(settle::settle_own(to, &trash, &report.trash_id, progress))?;
    let again = if origin == Origin::KeptStore { "try" } else { "move it" };
    report.kept.first().map_or(Ok(()), |refusal| {
        Err(Error::conflict("the copy is not complete")
            .because(refusal.cause().unwrap_or_default())
            .with_hint(format!(
                "if that store is from an older Hermes, run a newer one there once; then {again} again"
            )))
    })
}

fn fill(
    trash_db: &TrashDb,
    from: &Reader,
    to: &Reader,
    all: &[Incoming],
    progress: OnProgress,
) -> Result<()> {
    let (dependents, annotations) =
        from.read(|db| Ok((Dependents::for_another_store(db)?, Annotations::read(db))))?;
    let (takes_inactive, highest) =
        to.read(|db| Ok((db.schema.has(Feature::InactiveRows), highest_message_id(db)?)))?;
    // An older Hermes would replay them, and the kept store goes on having them.
    let wanted = if from.home().is_kept() && !takes_inactive { "active IS NOT 0" } else { "1" };
    let list = format!(
        "SELECT id FROM messages WHERE session_id IN (SELECT value FROM json_each(?)) AND {wanted} ORDER BY id"
    );
    for (number, Incoming { id, label, sessions }) in (0..).zip(all) {
        progress(Progress::of("copying", number as u64, all.len() as u64));
        trash_db.put(&Unit {
            number,
            id: id.clone(),
            label: label.clone(),
            state: State::Removed,
            shift: 0,
        })?;
        let messages = from.read(|db| {
            copy_out::sessions(db, trash_db, number, sessions, (&dependents, &annotations), true)?;
            db.all(&list, [serde_json::json!(sessions).to_string()], |row| row.integer(0).unwrap_or(0))
        })?;
        // Ids that only the kept store made up must not become Hermes' own.
        let needs_new_ids = messages.last().is_some_and(|id| *id >= ID_STEP);
        for ids in messages.chunks(MESSAGES_PER_READ) {
            let mut records = from.read(|db| copy_out::messages(db, ids))?;
            for record in records.iter_mut().filter(|_| needs_new_ids) {
                let place = messages.partition_point(|id| Some(*id) <= record.integer(KEY));
                let id = highest.saturating_add(place as i64);
                record.set(KEY, Cell::Integer(id));
                record.set("id", Cell::Integer(id));
                record.set("display_order", Cell::Null);
            }
            trash_db.keep(number, "messages", &records)?;
        }
    }
    Ok(())
}
