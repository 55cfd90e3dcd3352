//! Keeping the conversations of another machine. Only those that have changed since the last time are sent.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::json;
use twox_hash::XxHash3_64;

use super::digest::Layout;
use super::reused_ids::start_of;
use super::{Compare, Kept, Which, choice, copy, is_reused};
use crate::model::time;
use crate::store::kept_schema::COPIES;
use crate::store::{Cells, Part, ReadTransaction, Reader, Writer};
use crate::{Error, OnProgress, Progress, Result};

const FAMILIES_PER_READ: usize = 128;

/// A conversation on the machine that has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Original {
    sessions: Vec<Session>,
    pub(crate) bytes: u64,
    /// It has no copy yet.
    pub(crate) is_new: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Session {
    id: String,
    started_at: Option<f64>,
    digest: i64,
    messages: u64,
}

impl Original {
    pub(crate) fn ids(&self) -> Vec<String> {
        self.sessions.iter().map(|it| it.id.clone()).collect()
    }

    fn is_longer_than_in(&self, db: &ReadTransaction) -> Result<bool> {
        self.sessions
            .iter()
            .try_fold(false, |is, it| Ok(is || db.holding(&it.id)?.messages_in(&it.id)? < it.messages))
    }
}

/// Those that are only kept there are among them.
pub(crate) fn inventory(reader: &Reader, which: &Which, progress: OnProgress) -> Result<Vec<Original>> {
    let both = reader.with_kept();
    let (families, mut all) = (both.read(|db| choice::families_of(db, which))?, Vec::new());
    let layout = Layout::read(reader)?;
    let kept_layout = reader.has_kept_store().then(|| Layout::read(&reader.kept())).transpose()?;
    for some in families.chunks(FAMILIES_PER_READ) {
        progress(Progress::of("looking for changes", all.len() as u64, families.len() as u64));
        let original = |db: &ReadTransaction, family: &[String]| {
            let mut original = Original { sessions: Vec::new(), bytes: 0, is_new: true };
            for id in family {
                let part = db.part_with(id)?;
                let layout = kept_layout.as_ref().filter(|_| part == Part::Kept).unwrap_or(&layout);
                if let Some(digest) = layout.digest(db.part(part)?, id)? {
                    original.bytes += digest.bytes;
                    original.sessions.push(Session {
                        id: id.clone(),
                        started_at: start_of(db.part(part)?, id)?,
                        digest: digest.whole,
                        messages: db.part(part)?.messages_in(id)?,
                    });
                }
            }
            Ok(original)
        };
        all.extend(
            both.read(|db| some.iter().map(|family| original(db, family)).collect::<Result<Vec<_>>>())?,
        );
    }
    Ok(all)
}

pub(crate) fn plan_pull(reader: &Reader, originals: Vec<Original>) -> Result<(Vec<Original>, Kept)> {
    reader.with_kept().read(|db| {
        let (mut wanted, mut done) = (Vec::new(), Kept::default());
        'originals: for original in &originals {
            let (mut is_new, mut has_changed) = (true, false);
            for Session { id, started_at, digest, .. } in &original.sessions {
                let holder = db.holding(id)?;
                match start_of(holder, id)? {
                    None => has_changed = true,
                    Some(own) if !time::is_same(Some(own), *started_at) => {
                        done.warnings.push(another_session(id));
                        continue 'originals;
                    }
                    // It has been resumed or moved here, and a copy must follow this machine's Hermes.
                    Some(_) if db.has_session(id)? => {
                        match original.is_longer_than_in(db)? {
                            true => done
                                .warnings
                                .push(left_out(id, "Hermes on this machine has it too, with fewer messages")),
                            false => done.unchanged += 1,
                        }
                        continue 'originals;
                    }
                    Some(_) => {
                        is_new = false;
                        has_changed |= !holder.exists(
                            &format!("SELECT 1 FROM {COPIES} WHERE session_id = ? AND digest = ?"),
                            (id, digest),
                        )?;
                    }
                }
            }
            *match (has_changed, is_new) {
                (false, _) => &mut done.unchanged,
                (true, true) => &mut done.added,
                (true, false) => &mut done.updated,
            } += 1;
            wanted.extend(has_changed.then(|| Original { is_new, ..original.clone() }));
        }
        Ok((wanted, done))
    })
}

fn left_out(id: &str, cause: &str) -> Error {
    Error::conflict(format!("{id} was not kept"))
        .because(cause)
        .with_hint("keep that machine's history in a profile of its own")
}

fn another_session(id: &str) -> Error {
    left_out(id, "the destination profile has another session with that id")
}

/// What each message of a session says, whether it is live or not.
fn said(db: &ReadTransaction, id: &str) -> Result<HashSet<u64>> {
    let digest = |row: &rusqlite::Row| {
        XxHash3_64::oneshot(json!([row.text(0), row.text(1), row.text(2)]).to_string().as_bytes())
    };
    let sql = "SELECT role, content, tool_calls FROM messages WHERE session_id = ?";
    Ok(db.all(sql, [id], digest)?.into_iter().collect())
}

/// How a conversation that arrives stands to its copy here.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Arrival {
    Newer,
    Older,
    Diverged,
}

impl Arrival {
    /// A copy that nothing but pulls has written follows its host, wherever that has gone.
    fn of(theirs: &ReadTransaction, ours: &ReadTransaction, id: &str, is_pull: bool) -> Result<Self> {
        let only_pulled = format!(
            "SELECT 1 FROM {COPIES} WHERE session_id = ? AND digest IS NOT NULL AND quick_digest IS NULL"
        );
        if !ours.has_session(id)? || is_pull && ours.exists(&only_pulled, [id])? {
            return Ok(Self::Newer);
        }
        let (theirs, ours) = (said(theirs, id)?, said(ours, id)?);
        Ok(match (ours.is_subset(&theirs), theirs.is_subset(&ours)) {
            (true, _) => Self::Newer,
            (false, true) => Self::Older,
            (false, false) => Self::Diverged,
        })
    }
}

/// Copies a bundle into the kept store, and notes the digests by which the next pull tells what has changed. A pull,
/// which has `originals`, leaves out what has diverged, with a warning for each conversation.
pub(crate) fn keep_bundle(
    bundle: &Reader,
    to: &Writer,
    families: &[Vec<String>],
    originals: &[Original],
    progress: OnProgress,
) -> Result<Vec<Error>> {
    bundle.read(|theirs| {
        to.reader().with_kept().read(|ours| {
            families.iter().flatten().try_for_each(|id| {
                if is_reused(theirs, ours.holding(id)?, id)? { Err(another_session(id)) } else { Ok(()) }
            })
        })
    })?;
    let is_pull = !originals.is_empty();
    let compare = |theirs: &ReadTransaction, ours: &ReadTransaction, family: &[String]| {
        family.iter().map(|id| Arrival::of(theirs, ours, id, is_pull)).collect::<Result<Vec<_>>>()
    };
    let arrivals: Vec<_> = bundle.read(|theirs| {
        to.reader().kept().read(|ours| families.iter().map(|family| compare(theirs, ours, family)).collect())
    })?;
    let (mut taken, mut warnings) = (Vec::new(), Vec::new());
    for (family, arrivals) in families.iter().zip(arrivals) {
        match family.iter().zip(&arrivals).find(|(_, arrival)| **arrival == Arrival::Diverged) {
            Some((id, _)) => {
                warnings.push(left_out(id, "it and its kept copy each have messages that the other lacks"))
            }
            None => taken.push(Vec::from_iter(
                family.iter().zip(arrivals).filter(|(_, it)| *it == Arrival::Newer).map(|(id, _)| id.clone()),
            )),
        }
    }
    if let Some(diverged) = warnings.first().filter(|_| !is_pull) {
        return Err(diverged.clone().with_hint("delete the one that you do not want"));
    }
    taken.retain(|family| !family.is_empty());
    copy(bundle, &to.kept(), &taken, Compare::Rows, progress)?.require_all()?;
    let note = format!("UPDATE {COPIES} SET digest = ?, quick_digest = NULL WHERE session_id = ?");
    let taken = taken.concat();
    to.kept().transaction(|kept| {
        let mut pulled = originals.iter().flat_map(|it| &it.sessions).filter(|it| taken.contains(&it.id));
        pulled.try_for_each(|it| kept.execute(&note, (it.digest, &it.id)).map(drop))
    })?;
    Ok(warnings)
}
