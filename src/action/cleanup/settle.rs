//! Unfinished work: what a delete or an undo left in two halves, one in the store and one in the trash.
//!
//! Every action and turn starts here. Work that was interrupted is settled, so that each conversation is
//! wholly in one place, and work that still runs is waited for.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::unit_states::update_states;
use super::{Origin, Restored, Restorer, State, Summary, Trash, TrashDb, trash, trash_db};
use crate::action::guard;
use crate::query::{Sessions, resolve};
use crate::store::incomplete::{Mark, Rest};
use crate::store::{ReadTransaction, Reader, Writer, incomplete};
use crate::{Cancel, Error, ErrorKind, OnProgress, Result, WaitPolicy};

/// How long a cancelled command goes on to put back a conversation that it had half removed.
const GRACE: Duration = Duration::from_secs(5);

/// Makes whole whatever an interrupted delete or undo left in two halves, and waits while one that still runs
/// has split a conversation that `touched` names. Returns a warning for each entry that could not be settled.
///
/// Every action does this itself. Call it before a plan as well, so that the plan has the true counts.
pub fn settle(writer: &Writer, touched: &[String], progress: OnProgress) -> Result<Vec<Error>> {
    let outcome = writer.reader().wait_policy().retry(|| {
        let marks = marks(writer);
        if entries_to_settle(writer, &marks).is_empty() {
            return Ok(Ok(Vec::new()));
        }
        match Trash::try_lock(writer.home()) {
            Ok(Some(trash)) => Ok(settle_others(writer, &trash, None, progress)),
            Ok(None) => writer.reader().read(|db| Ok(wait_for(db, touched)))?.map(|()| Ok(Vec::new())),
            Err(error) => Ok(Ok(vec![error.context("cannot finish an interrupted delete or undo")])),
        }
    });
    outcome?
}

/// Why the store holds only a part of these sessions, if it does. This changes nothing.
pub fn why_incomplete(reader: &Reader, sessions: &[String]) -> Result<Option<Error>> {
    let mut marks = reader.read(|db| Ok(Sessions::new(db).marks().to_vec()))?;
    marks.extend(unmarked_halves(reader));
    marks.retain(|mark| sessions.contains(&mark.session));
    Ok(incomplete::describe(&marks))
}

/// The marks that version 0.1 would have left, had it made any. A trash that cannot be read is for the doctor.
pub(crate) fn unmarked_halves(reader: &Reader) -> Vec<Mark> {
    let mut marks = Vec::new();
    for entry in trash::unfinished(reader.home()).unwrap_or_default() {
        if Summary::read(&trash::folder(reader.home()).join(&entry)).is_ok_and(|summary| !summary.marks_store)
        {
            let sessions = trash_db::sessions_in_state(reader, &entry, &[State::Split, State::Restoring]);
            let rest = Rest::InTrash { entry, shift: 0 };
            marks.extend(sessions.into_iter().flatten().map(|session| Mark { session, rest: rest.clone() }));
        }
    }
    marks
}

/// For work that needs the store alone, and must go ahead even if the store cannot be written.
pub(crate) fn settle_if_possible(writer: &Writer) {
    if let Err(error) = settle(writer, &[], &mut |_| ()) {
        tracing::warn!("an interrupted delete or undo stays as it is: {error}");
    }
    writer.hand_over_pins_if_possible();
}

/// Keeps deletes and undos out while the whole store is replaced.
pub(crate) struct TrashHold(Option<Trash>);

impl TrashHold {
    pub(crate) fn take(writer: &Writer) -> Result<Self> {
        let has_trash = trash::folder(writer.home()).exists();
        has_trash.then(|| Trash::lock(writer)).transpose().map(Self)
    }

    /// The entries of an interrupted delete that have only part of a conversation. Its other part is in the
    /// store, and would be set aside with it.
    pub(crate) fn entries_with_halves(&self, writer: &Writer) -> Vec<String> {
        let has_half = |id: &String| {
            trash_db::sessions_in_state(writer.reader(), id, &[State::Split]).is_ok_and(|it| !it.is_empty())
        };
        trash::unfinished(writer.home()).unwrap_or_default().into_iter().filter(has_half).collect()
    }

    pub(crate) fn settle_entry(&self, writer: &Writer, id: &str, progress: OnProgress) -> Result<()> {
        self.0.iter().try_for_each(|trash| settle_entry(writer, trash, id, progress))
    }

    /// The store may be damaged, so any failure is only a warning.
    pub(crate) fn settle(&self, writer: &Writer, progress: OnProgress) -> Vec<Error> {
        let settled = match &self.0 {
            Some(trash) => settle_others(writer, trash, None, progress),
            None => settle(writer, &[], progress),
        };
        settled.unwrap_or_else(|error| vec![error.context("cannot finish an interrupted delete or undo")])
    }
}

/// Whatever keeps the store from being read is for the action itself to report.
fn marks(writer: &Writer) -> Vec<Mark> {
    writer.reader().read(incomplete::marks).unwrap_or_default()
}

/// A store that came back from a backup can name an entry that has finished since, or is gone.
fn entries_to_settle(writer: &Writer, marks: &[Mark]) -> BTreeSet<String> {
    let named = marks.iter().filter_map(|mark| mark.rest.entry().map(Into::into));
    trash::unfinished(writer.home()).unwrap_or_default().into_iter().chain(named).collect()
}

fn wait_for(db: &ReadTransaction, touched: &[String]) -> Result<()> {
    let sessions = Sessions::new(db);
    for chain in touched.iter().filter_map(|name| resolve::chain(&sessions, name).ok()) {
        if sessions.marks().iter().any(|mark| mark.rest.entry().is_some() && chain.contains(&mark.session)) {
            return Err(guard::busy(&chain, "another petasos is deleting it or bringing it back"));
        }
    }
    Ok(())
}

/// Settles every entry but `own`, which the caller is about to undo.
pub(super) fn settle_others(
    writer: &Writer,
    trash: &Trash,
    own: Option<&str>,
    progress: OnProgress,
) -> Result<Vec<Error>> {
    let mut warnings = Vec::new();
    for id in entries_to_settle(writer, &marks(writer)).into_iter().filter(|id| Some(id.as_str()) != own) {
        // Where locks stay on one machine, the entry may be that of a command which runs on another.
        writer.check_may_write()?;
        match settle_entry(writer, trash, &id, progress) {
            Err(error) if matches!(error.kind(), ErrorKind::Busy | ErrorKind::Interrupted) => {
                return Err(error);
            }
            Err(error) => warnings
                .push(error.context(format!("cannot finish the delete or undo of the trash entry {id}"))),
            Ok(()) => {}
        }
    }
    Ok(warnings)
}

/// For the command that made the entry. It goes on for a moment after a cancellation.
pub(super) fn settle_own(writer: &Writer, trash: &Trash, id: &str, progress: OnProgress) -> Result<()> {
    let (policy, started, overdue) = (writer.reader().wait_policy(), Instant::now(), Cancel::default());
    let wait = if policy.cancel.is_cancelled() { policy.wait.min(GRACE) } else { policy.wait };
    let steady =
        Writer::new(writer.home().clone(), WaitPolicy::new(wait, overdue.clone()), writer.clock().clone());
    let folder = trash.folder.join(id);
    put_halves_back(&steady, trash, id, TrashDb::open(&folder)?, &mut |step| {
        if policy.cancel.is_cancelled() && started.elapsed() > GRACE {
            overdue.cancel();
        }
        progress(step);
    })
}

fn settle_entry(writer: &Writer, trash: &Trash, id: &str, progress: OnProgress) -> Result<()> {
    // The id may come from the store, so it is never trusted as a path.
    let is_plain =
        !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    let folder = trash.folder.join(id);
    if is_plain && folder.is_dir() {
        let summary = Summary::read(&folder)?;
        if summary.has_no_rows_yet(&folder) {
            return trash.discard(writer.home(), [id]);
        }
        let trash_db = TrashDb::open_checked(&folder, &summary)?;
        Summary { unfinished: true, ..summary }.write(&folder)?;
        put_halves_back(writer, trash, id, trash_db, progress)?;
    }
    // What the entry could not make whole, nothing can.
    let in_entry = Rest::InTrash { entry: id.to_owned(), shift: 0 };
    let left: Vec<_> =
        marks(writer).into_iter().filter(|it| it.rest.entry() == Some(id)).map(|it| it.session).collect();
    if left.is_empty() {
        return Ok(());
    }
    writer.transaction(|transaction| {
        incomplete::clear(transaction, &left, &in_entry)?;
        incomplete::mark(transaction, &left, &Rest::Lost)
    })
}

/// Leaves each conversation of an entry wholly in the trash or wholly in the store.
fn put_halves_back(
    writer: &Writer,
    trash: &Trash,
    id: &str,
    trash_db: TrashDb,
    progress: OnProgress,
) -> Result<()> {
    let mut report = Restored { trash_id: id.to_owned(), ..Restored::default() };
    let origin = Summary::read(&trash.folder.join(id))?.origin();
    let mut restorer =
        Restorer { writer, trash_db: &trash_db, trash: &trash.folder, origin, report: &mut report };
    let outcome = update_states(&mut restorer).and_then(|()| {
        let mut halves = trash_db.units()?;
        halves.retain(|unit| matches!(unit.state, State::Split | State::Restoring));
        restorer.restore(&halves, progress)
    });
    outcome.and(close(writer, trash, trash_db, id))?;
    report.kept.into_iter().next().map_or(Ok(()), Err)
}

/// Forgets the units that the store has, and the entry if that is all of them. The entry of a move or a restore holds only
/// copies, so it goes as soon as the store needs nothing more from it.
pub(super) fn close(writer: &Writer, trash: &Trash, trash_db: TrashDb, id: &str) -> Result<()> {
    let is_done = Summary::read(&trash.folder.join(id))?.origin() != Origin::Trash
        && trash_db.units()?.iter().all(|unit| unit.state != State::Restoring);
    let is_needed = if is_done {
        drop(trash_db);
        false
    } else {
        trash_db.close()?
    };
    if is_needed { Ok(()) } else { trash.discard(writer.home(), [id]) }
}
