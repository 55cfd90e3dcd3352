//! Titles, flags and branches in a home that has a kept store. A change goes to the store that has the
//! conversation, and a copy that exists follows it.

use super::restore::restore_one;
use super::{Compare, copy, narrow};
use crate::action::{self, Flag, Flagged, Reversal};
use crate::model::{Conversation, Filter};
use crate::query::{Naming, Sessions, resolve};
use crate::store::{Annotations, Cells, Part, Writer};
use crate::{Error, OnProgress, Result};

fn row_of(writer: &Writer, name: &str) -> Result<Conversation> {
    Ok(writer.reader().with_kept().read(|db| resolve::resolve(db, name, Naming::Plain))?.conversation)
}

pub(crate) fn set_title(
    writer: &Writer,
    name: &str,
    title: &str,
    warn: &mut dyn FnMut(Error),
) -> Result<(Conversation, Reversal)> {
    if !writer.reader().has_kept_store() {
        return action::set_title(writer, name, title);
    }
    let row = row_of(writer, name)?;
    let reversal = match row.only_kept {
        true => action::set_title(&writer.kept(), &row.id, title)?.1.in_kept_store(),
        false => action::set_title(writer, &row.id, title)?.1,
    };
    update_copies(writer, &reversal).into_iter().for_each(warn);
    Ok((row_of(writer, &row.id)?, reversal))
}

pub(crate) fn set_flag(
    writer: &Writer,
    ids: &[String],
    flag: Flag,
    still: Option<&Filter>,
    progress: OnProgress,
) -> Result<Flagged> {
    let both = writer.reader().with_kept();
    let mut done = if !both.has_kept_store() {
        action::set_flag(writer, ids, flag, still, progress)?
    } else {
        // A conversation whose first segments Hermes has deleted is in both lists.
        let [in_store, only_kept] = both.read(|db| {
            let (sessions, mut lists) = (Sessions::new(db), [Vec::new(), Vec::new()]);
            for id in ids {
                let chain = if still.is_some() {
                    sessions.chain_by_id(id)?
                } else {
                    Some(resolve::chain(&sessions, id)?)
                };
                for segment in chain.iter().flat_map(|chain| chain.segments()) {
                    lists[usize::from(segment.is_only_kept())].push(segment.id.clone());
                }
            }
            Ok(lists)
        })?;
        let mut done = action::set_flag(writer, &in_store, flag, still, progress)?;
        if !only_kept.is_empty() && done.stopped.is_none() {
            let copies = action::set_flag(&writer.kept(), &only_kept, flag, still, progress)?;
            if flag == Flag::Pinned(false) {
                Annotations::forget(writer, &only_kept.iter().collect())?;
            }
            done.rows.extend(copies.rows);
            done.reversal.append(copies.reversal.in_kept_store());
            done.stopped = copies.stopped;
        }
        done.warnings.extend(update_copies(writer, &done.reversal));
        done
    };
    done.warnings.extend(super::keep_pinned(writer, progress));
    if both.has_kept_store() {
        let rows = both.read(|db| {
            let sessions = Sessions::new(db);
            let found = done
                .rows
                .iter()
                .filter_map(|row| sessions.by_id(&row.id).transpose())
                .collect::<Result<Vec<_>>>()?;
            sessions.distinct_chains(found)?.iter().map(|chain| sessions.conversation(chain)).collect()
        });
        done.rows = rows.unwrap_or(done.rows);
    }
    Ok(done)
}

pub(crate) fn revert(writer: &Writer, reversal: &Reversal, warn: &mut dyn FnMut(Error)) -> Result<()> {
    reversal.revert(writer).map(|()| update_copies(writer, reversal).into_iter().for_each(warn))
}

/// Brings the copies of the sessions that were changed up to date, and returns a warning if it cannot.
fn update_copies(writer: &Writer, change: &Reversal) -> Option<Error> {
    let kept = writer.kept();
    let changed: Vec<_> = change.sessions().into_iter().map(|id| vec![id]).collect();
    let outcome = kept.reader().read(|db| narrow(&changed, |id| db.has_session(id)));
    let outcome = outcome
        .and_then(|copied| copy(writer.reader(), &kept, &copied, Compare::Quickly, &mut drop)?.require_all());
    outcome.err().map(|error| error.context("the change was not applied to the kept copy"))
}

/// Brings back first what Hermes has deleted of the history that the branch needs.
pub(crate) fn branch(
    writer: &Writer,
    name: &str,
    at: Option<i64>,
    title: Option<&str>,
    warn: &mut dyn FnMut(Error),
    progress: OnProgress,
) -> Result<Conversation> {
    if !writer.reader().has_kept_store() {
        return action::branch(writer, name, at, title);
    }
    let row = row_of(writer, name)?;
    // A message can come back under another id, so it is known by how many of its kind come after it.
    let later = "SELECT id FROM messages WHERE session_id = ?1 AND id >= ?2 ORDER BY id DESC";
    let place = writer.reader().with_kept().read(|db| {
        for segment in row.segments.iter().filter(|_| at.is_some()) {
            if db.part_with(segment)? == Part::Kept {
                let ids = db.part(Part::Kept)?.all(later, (segment, at), |row| row.integer(0))?;
                if ids.last() == Some(&at) {
                    return Ok(Some((segment.clone(), ids.len() - 1)));
                }
            }
        }
        Ok(None)
    })?;
    if row.only_kept {
        // What would refuse the branch must do so before anything comes back.
        writer.reader().with_kept().read(|db| action::preview_branch(db, &row.id, at, title))?;
    }
    if row.only_kept || place.is_some() {
        restore_one(writer, &row, warn, progress)?;
    }
    let at = match place {
        Some((segment, after)) => {
            let ids = writer.reader().read(|db| db.all(later, (&segment, i64::MIN), |row| row.integer(0)))?;
            ids.get(after).copied().flatten().or(at)
        }
        None => at,
    };
    action::branch(writer, &row.id, at, title)
}
