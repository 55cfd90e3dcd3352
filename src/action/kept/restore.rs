//! Bringing kept conversations back into Hermes' store. Their copies stay.

use std::collections::HashSet;

use super::choice::families;
use crate::action::cleanup::{self, Incoming, Restored, copy_in, side_files};
use crate::action::reopen::reopen_in;
use crate::files::Existing;
use crate::model::{Conversation, DAY, Kept, Kinship, Pruning};
use crate::query::{Delegates, Scale, Sessions, Size, resolve};
use crate::store::{Part, ReadTransaction, Reader, Writer};
use crate::{Error, ErrorKind, OnProgress, Result};

/// What Hermes would delete sooner than this counts as deleted at once.
const SOON: f64 = 7.0 * DAY;

/// Brings back all that Hermes' store lacks of the conversations with these names.
pub(crate) fn restore(writer: &Writer, names: &[String], progress: OnProgress) -> Result<Restored> {
    let (kept, mut report) = (writer.kept(), Restored::default());
    writer.check_may_write()?;
    for store in [writer, &kept] {
        report.warnings.extend(cleanup::settle(store, names, progress)?);
    }
    let (missing, size) = what_is_missing(writer.reader(), names)?;
    report.warnings.extend(copies_with_more(writer.reader(), names)?);
    let ids: Vec<_> = missing.iter().flat_map(|it| it.sessions.clone()).collect();
    let files = side_files::by_owner(kept.reader())?;
    for name in ids.iter().filter_map(|id| files.get(id)).flatten() {
        side_files::copy(
            &kept.home().side_files().join(name),
            &writer.home().side_files().join(name),
            Existing::Keep,
        )?;
        report.files += 1;
    }
    let outcome = copy_in(kept.reader(), writer, missing, size, &mut report, progress).or_else(|error| {
        // Two turns can both find that it must come back.
        let is_back =
            error.kind() == ErrorKind::Conflict && what_is_missing(writer.reader(), names)?.0.is_empty();
        if is_back { Ok(()) } else { Err(error) }
    });
    let spared = spare_from_pruning(writer, &ids).map(|reopened| report.reopened = reopened);
    match outcome.and(spared) {
        Err(error) if report.sessions == 0 => Err(error),
        outcome => Ok(Restored { stopped: outcome.err(), ..report }),
    }
}

/// Brings the conversation back if Hermes' store lacks its live end.
pub(crate) fn restore_to_go_on(
    writer: &Writer,
    row: &Conversation,
    warn: &mut dyn FnMut(Error),
    progress: OnProgress,
) -> Result<()> {
    if row.only_kept { restore_one(writer, row, warn, progress) } else { Ok(()) }
}

pub(super) fn restore_one(
    writer: &Writer,
    row: &Conversation,
    warn: &mut dyn FnMut(Error),
    progress: OnProgress,
) -> Result<()> {
    let done = restore(writer, std::slice::from_ref(&row.id), progress)?;
    done.warnings.into_iter().for_each(warn);
    done.stopped.map_or(Ok(()), Err)
}

fn what_is_missing(reader: &Reader, names: &[String]) -> Result<(Vec<Incoming>, Size)> {
    let found = reader.with_kept().read(|db| {
        let (sessions, delegates) = (Sessions::new(db), Delegates::find(db)?);
        let (mut all, mut size, mut seen) = (Vec::new(), Size::default(), HashSet::new());
        for name in names {
            let chain = resolve::chain(&sessions, name)?;
            let (row, mut missing) = (sessions.conversation(&chain)?, Vec::new());
            for id in families(&sessions, vec![chain], Some(&delegates))?.concat() {
                if db.part_with(&id)? == Part::Kept && seen.insert(id.clone()) {
                    let kept = db.part(Part::Kept)?;
                    crate::store::incomplete::require_not_split(kept, &id)?;
                    size += Scale::of(db).with_columns_of(kept).session_size(kept, &id)?;
                    missing.push(id);
                }
            }
            let label = cleanup::label(&row);
            all.extend((!missing.is_empty()).then_some(Incoming { id: row.id, label, sessions: missing }));
        }
        Ok((all, size))
    });
    reader.kept_fault().map_or(found, Err)
}

/// A session that Hermes still has is left as it is, even if it has lost turns, as to a restored backup.
fn copies_with_more(reader: &Reader, names: &[String]) -> Result<Vec<Error>> {
    reader.with_kept().read(|db| {
        let (sessions, mut warnings) = (Sessions::new(db), Vec::new());
        let Some(kept) = db.kept else { return Ok(warnings) };
        for name in names {
            let (chain, mut more) = (resolve::chain(&sessions, name)?, 0);
            for segment in chain.segments().iter().filter(|it| it.kept == Kept::Too) {
                more += kept.messages_in(&segment.id)?.saturating_sub(db.messages_in(&segment.id)?);
            }
            if more > 0 {
                let (id, path) = (&chain.tip().id, kept.home.store_path());
                let command = shell_words::join(["petasos", "--store", &path.to_string_lossy(), "show", id]);
                let messages = if more == 1 { "message" } else { "messages" };
                warnings.push(
                    Error::conflict(format!(
                        "the kept copy of {id} has {more} more {messages} than Hermes' store"
                    ))
                    .because("a session that Hermes still has is left as it is")
                    .with_hint(format!("`{command}` shows the copy")),
                );
            }
        }
        Ok(warnings)
    })
}

/// Hermes deletes what has ended and is old. So a conversation comes back open, and its other sessions as active now.
/// Returns how many were reopened.
fn spare_from_pruning(writer: &Writer, ids: &[String]) -> Result<u64> {
    let due = |db: &ReadTransaction| {
        let (sessions, mut due) = (Sessions::new(db), Vec::new());
        if sessions.retention()?.pruning != Pruning::Off {
            let found = ids.iter().filter_map(|id| sessions.by_id(id).transpose());
            for chain in sessions.distinct_chains(found.collect::<Result<Vec<_>>>()?)? {
                due.extend(sessions.expiry(&chain)?.filter(|at| *at < db.now + SOON).map(|_| chain));
            }
        }
        Ok(due)
    };
    if writer.reader().read(due)?.is_empty() {
        return Ok(0);
    }
    writer.transaction(|transaction| {
        let mut ended = due(transaction)?;
        ended.retain(|chain| chain.kinship != Kinship::Subagent && ids.contains(&chain.tip().id));
        for chain in &ended {
            reopen_in(transaction, &chain.tip().id)?;
        }
        for id in due(transaction)?.iter().flat_map(|chain| chain.ids()) {
            transaction.update_session(&id, &[("last_activity_at", &transaction.now)])?;
        }
        Ok(ended.len() as u64)
    })
}
