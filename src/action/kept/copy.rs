//! Going through conversations, and copying those that have changed. Each batch is one transaction of the kept
//! store, and a conversation is never split, so a copy is as it was or as it is now.

use std::collections::{HashMap, HashSet};

use super::Kept;
use super::digest::{Digest, Layout};
use super::write::write;
use crate::action::cleanup;
use crate::store::incomplete::{self, Mark};
use crate::store::kept_schema::{self, COPIES};
use crate::store::{Cells, ReadTransaction, Reader, Writer};
use crate::{Error, ErrorKind, OnProgress, Progress, Result};

/// What is gathered for one transaction.
const BATCH_BYTES: u64 = 8 << 20;
/// Each is in memory with its prompt, however few messages it has.
const BATCH_SESSIONS: usize = 400;
/// Conversations looked at in one read.
const FAMILIES_PER_READ: usize = 128;

/// How to tell whether a copy is up to date.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Compare {
    /// By the session's own row, and the number of its messages.
    Quickly,
    /// By a digest of every cell, which was noted when the copy was made.
    Digests,
    /// By the rows of both. For a conversation that is about to be removed.
    Rows,
}

/// Copies the sessions of `families` from a store into the kept store of `to`. An error means that none was.
pub(crate) fn copy(
    from: &Reader,
    to: &Writer,
    families: &[Vec<String>],
    compare: Compare,
    progress: OnProgress,
) -> Result<Kept> {
    if to.reader().location().is_some_and(|kept| kept.journal.exists()) {
        // Any write takes back the one that was interrupted.
        to.transaction(|_| Ok(()))?;
    }
    cleanup::settle(to, &[], progress)?;
    copy_changed(from, to.reader(), families, compare, progress, |layout, batch| {
        write(from, to, layout, batch)
    })
}

pub(super) fn preview(from: &Reader, families: &[Vec<String>], progress: OnProgress) -> Result<Kept> {
    copy_changed(from, &from.kept(), families, Compare::Digests, progress, |_, _| Ok(()))
}

/// For a kept store whose rows may no longer be those that were copied. The next keep then compares them all.
pub(crate) fn forget_digests(kept: &Writer) -> Result<()> {
    kept.transaction(|transaction| {
        transaction.execute("DELETE FROM state_meta WHERE key = ?", [super::last_full_keep::KEY])?;
        transaction.execute(&format!("UPDATE {COPIES} SET digest = NULL, quick_digest = NULL"), []).map(drop)
    })
}

fn copy_changed(
    from: &Reader,
    kept: &Reader,
    families: &[Vec<String>],
    compare: Compare,
    progress: OnProgress,
    mut write: impl FnMut(&Layout, &[Digest]) -> Result<()>,
) -> Result<Kept> {
    if families.is_empty() {
        return Ok(Kept::default());
    }
    let (layout, known) = (Layout::read(from)?, kept.read(Known::read)?);
    let (mut done, mut waiting, mut batch) = (Kept::default(), Kept::default(), Vec::<Digest>::new());
    let mut go = || {
        for (number, some) in families.chunks(FAMILIES_PER_READ).enumerate() {
            let states = from.read(|db| {
                let split = split_sessions(db)?;
                db.map_pieces(some, 16, |db, family| known.state_of(db, &layout, family, &split, compare))
            })?;
            for (at, state) in states.into_iter().enumerate() {
                progress(Progress::of(
                    "keeping conversations",
                    (number * FAMILIES_PER_READ + at) as u64,
                    families.len() as u64,
                ));
                match state {
                    State::Unchanged => done.unchanged += 1,
                    State::LeftOut(why) => done.warnings.push(why),
                    State::Changed { is_new, sessions } => {
                        *if is_new { &mut waiting.added } else { &mut waiting.updated } += 1;
                        batch.extend(sessions);
                    }
                }
                let is_last = number * FAMILIES_PER_READ + at + 1 == families.len();
                if !batch.is_empty()
                    && (is_last
                        || batch.len() >= BATCH_SESSIONS
                        || batch.iter().map(|it| it.bytes).sum::<u64>() >= BATCH_BYTES)
                {
                    write(&layout, &std::mem::take(&mut batch))?;
                    done.added += std::mem::take(&mut waiting.added);
                    done.updated += std::mem::take(&mut waiting.updated);
                }
            }
        }
        Ok(())
    };
    match go() {
        Err(error) if done.added + done.updated == 0 => Err(error),
        outcome => Ok(Kept { stopped: outcome.err(), ..done }),
    }
}

fn split_sessions(db: &ReadTransaction) -> Result<HashSet<String>> {
    let is_split = |mark: &Mark| mark.rest.entry().is_some();
    Ok(incomplete::marks(db)?.into_iter().filter(is_split).map(|mark| mark.session).collect())
}

enum State {
    Unchanged,
    LeftOut(Error),
    Changed { is_new: bool, sessions: Vec<Digest> },
}

/// What the kept store has noted.
#[derive(Default)]
struct Known {
    /// The whole digest and the quick one, by session.
    digests: HashMap<String, [Option<i64>; 2]>,
    split: HashSet<String>,
}

impl Known {
    fn read(kept: &ReadTransaction) -> Result<Self> {
        kept_schema::check_format(kept.connection)?;
        if !kept.schema.has_table(COPIES) {
            return Ok(Self::default());
        }
        let rows =
            kept.all(&format!("SELECT session_id, digest, quick_digest FROM {COPIES}"), [], |row| {
                (row.text(0).unwrap_or_default(), [row.integer(1), row.integer(2)])
            })?;
        Ok(Self { digests: rows.into_iter().collect(), split: split_sessions(kept)? })
    }

    fn state_of(
        &self,
        db: &ReadTransaction,
        layout: &Layout,
        family: &[String],
        split: &HashSet<String>,
        compare: Compare,
    ) -> Result<State> {
        let left_out = |id: &str, kind, cause| {
            State::LeftOut(Error::new(kind, format!("{id} was not kept")).because(cause))
        };
        let mut sessions = Vec::new();
        for id in family {
            let [whole, quick] = self.digests.get(id).copied().unwrap_or_default();
            if split.contains(id) || self.split.contains(id) {
                return Ok(left_out(id, ErrorKind::Incomplete, "a delete or an undo of it has not finished"));
            } else if compare == Compare::Quickly && quick.is_some() && layout.quick_digest(db, id)? == quick
            {
                continue;
            }
            match layout.digest(db, id)? {
                Some(digest) if compare != Compare::Rows && Some(digest.whole) == whole => {}
                Some(digest) => sessions.push(digest),
                None if sessions.is_empty() && family.last() == Some(id) && whole.is_none() => {
                    return Ok(left_out(
                        id,
                        ErrorKind::NotFound,
                        "it was deleted meanwhile, or its id is not text",
                    ));
                }
                None => {}
            }
        }
        let is_new = family.iter().all(|id| !self.digests.contains_key(id));
        Ok(if sessions.is_empty() { State::Unchanged } else { State::Changed { is_new, sessions } })
    }
}
