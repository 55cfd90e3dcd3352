//! Finding out from the store what became of the transaction that each unit of an entry waited for.

use std::fs::File;

use super::presence::{messages_before_split, stored_messages};
use super::{Presence, Restorer, Rows, State, Summary, TrashDb, Unit, side_files};
use crate::platform::disk;
use crate::store::incomplete::{Mark, Rest};
use crate::store::{ReadTransaction, Writer, incomplete};
use crate::{OnPath, Result, files};

/// Where a unit is, by what the store holds.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// The store has none of it, or something else under its ids.
    Trash {
        has_left_store: bool,
    },
    Store,
    /// It is to be put back, with this shift, or to be finished.
    Both {
        shift: i64,
    },
}

/// Brings the state of each unit up to date. Those left as `Split` or `Restoring` are to be put back.
pub(super) fn update_states(restorer: &mut Restorer) -> Result<()> {
    let (writer, trash_db, id) = (restorer.writer, restorer.trash_db, restorer.report.trash_id.clone());
    let (units, is_counted) = (trash_db.units()?, Summary::read(&restorer.trash.join(&id))?.marks_store);
    let places = writer.reader().read(|db| {
        let mut marks = incomplete::marks(db)?;
        marks.retain(|mark| mark.rest.entry() == Some(&id));
        // Only a mark reopens a unit that is known to be here alone.
        let open = units.iter().filter(|unit| unit.state != State::Removed || !marks.is_empty());
        open.map(|unit| Ok((unit, place_of(db, trash_db, unit, &marks, is_counted)?)))
            .collect::<Result<Vec<_>>>()
    })?;
    let (mut removed, mut stored) = (Vec::new(), Vec::new());
    for (unit, place) in places {
        match place {
            Place::Trash { has_left_store } => {
                if has_left_store {
                    let names = trash_db.names("files", unit.number)?;
                    let folder = writer.home().side_files();
                    side_files::move_all(&names, &folder, &trash_db.files_folder())?;
                }
                if unit.state == State::Split {
                    let whole = messages_before_split(&trash_db.rows(unit.number, "sessions")?, is_counted);
                    if (trash_db.message_ids(unit.number)?.len() as u64) < whole {
                        trash_db.keep_as_partial(unit.number)?;
                    }
                }
                removed.push(unit.number);
            }
            Place::Store => {
                restorer.restore_files(unit)?;
                stored.push(unit.number);
            }
            Place::Both { shift } => {
                let state = if unit.state == State::Split { State::Split } else { State::Restoring };
                trash_db.durably(|| trash_db.put(&Unit { state, shift, ..unit.clone() }))?;
            }
        }
    }
    if !stored.is_empty() {
        sync_store(writer)?;
    }
    trash_db.mark(removed, State::Removed)?;
    trash_db.mark(stored, State::Stored)
}

fn place_of(
    db: &ReadTransaction,
    trash_db: &TrashDb,
    unit: &Unit,
    marks: &[Mark],
    is_counted: bool,
) -> Result<Place> {
    let sessions = trash_db.rows(unit.number, "sessions")?;
    let mark =
        marks.iter().find(|mark| sessions.iter().any(|it| it.text("id").as_ref() == Some(&mark.session)));
    let (stays, unfinished) = (Place::Trash { has_left_store: false }, Place::Both { shift: unit.shift });
    Ok(match (Presence::of(db, &sessions)?, mark.map(|mark| &mark.rest), unit.state) {
        (Presence::Absent, _, State::Copied | State::Split) => Place::Trash { has_left_store: true },
        (Presence::Absent | Presence::Other(_), ..) => stays,
        (Presence::Same(_), Some(Rest::InTrash { shift, .. }), _) => Place::Both { shift: *shift },
        (Presence::Same(_), _, State::Removed) => stays,
        (Presence::Same(_), _, state) => match (Rows::of_unit(db, trash_db, unit, &sessions)?, state) {
            // Its links and pins may still be to do.
            ((Rows::Same, _), State::Restoring) => unfinished,
            ((Rows::Same, _), _) => Place::Store,
            // The mark is lost, or was never made. With an older state of the store there would be a gap, and
            // with an imported copy some messages twice.
            ((Rows::Missing, missing), State::Split | State::Restoring) => {
                let together = stored_messages(db, &sessions)? + missing;
                let whole = messages_before_split(&sessions, is_counted)
                    .max(trash_db.message_ids(unit.number)?.len() as u64);
                let is_only_a_bound = !is_counted && state == State::Split;
                if together == whole || is_only_a_bound && together > whole { unfinished } else { stays }
            }
            _ => stays,
        },
    })
}

/// What a killed process wrote can be read at once, and yet be lost in a power cut.
fn sync_store(writer: &Writer) -> Result<()> {
    let Some(store) = writer.reader().location() else { return Ok(()) };
    if let Some(wal) = files::if_present(File::open(&store.wal)).on_path("sync", &store.wal)? {
        disk::sync(&wal).on_path("sync", &store.wal)?;
    }
    files::sync_folder(files::folder_of(&store.database))
}
