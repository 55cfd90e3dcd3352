//! Pinning and archiving, one conversation or many.

use serde::{Deserialize, Serialize};

use super::{Reversal, cleanup, guard};
use crate::model::{Chain, Conversation, Filter};
use crate::query::{Sessions, expiry, resolve};
use crate::store::{Feature, Pins, ReadTransaction, Transaction, Writer};
use crate::{Error, ErrorKind, OnProgress, Progress, Result};

/// Conversations changed in one transaction.
const BATCH: usize = 100;

/// A flag, and the value to give it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Flag {
    Pinned(bool),
    Archived(bool),
}

/// What [`set_flag`] did.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Flagged {
    /// The conversations that now have the flag as asked.
    pub rows: Vec<Conversation>,
    pub reversal: Reversal,
    /// The pins went to our own folder, where Hermes' prune does not know them.
    pub unknown_to_hermes: bool,
    /// Such as when Hermes will delete what was archived.
    pub warnings: Vec<Error>,
    /// Why it stopped before all were done.
    pub stopped: Option<Error>,
}

/// Sets `flag` on the conversations with these ids. Any that no longer passes `still` is left alone.
pub fn set_flag(
    writer: &Writer,
    ids: &[String],
    flag: Flag,
    still: Option<&Filter>,
    progress: OnProgress,
) -> Result<Flagged> {
    let mut done = Flagged { warnings: cleanup::settle(writer, ids, progress)?, ..Flagged::default() };
    if matches!(flag, Flag::Pinned(_)) {
        // A file that cannot be read could hide a pin that is to be taken off.
        Pins::read(writer.home())?;
    }
    for (index, batch) in ids.chunks(BATCH).enumerate() {
        progress(Progress::of("changing conversations", (index * BATCH) as u64, ids.len() as u64));
        let change = |transaction: &Transaction| apply(transaction, batch, flag, still);
        match if ids.len() > BATCH { writer.batch(change) } else { writer.transaction(change) } {
            Ok(part) => {
                done.rows.extend(part.rows);
                done.reversal.append(part.reversal);
                done.unknown_to_hermes |= part.unknown_to_hermes;
            }
            Err(error) if index == 0 => return Err(error),
            Err(error) => {
                done.stopped = Some(error.context(format!(
                    "stopped after {} of {} conversations",
                    index * BATCH,
                    ids.len()
                )));
                break;
            }
        }
    }
    if flag == Flag::Archived(true) {
        let ids: Vec<_> = done.rows.iter().map(|row| row.id.clone()).collect();
        done.warnings.extend(expiry::warning(writer, &ids, "archived"));
    }
    Ok(done)
}

fn apply(transaction: &Transaction, ids: &[String], flag: Flag, still: Option<&Filter>) -> Result<Flagged> {
    let sessions = Sessions::new(transaction);
    flag.check(transaction)?;
    let mut chains = Vec::<Chain>::new();
    for id in ids {
        let chain = match still {
            Some(filter) => match sessions.chain_by_id(id)? {
                Some(chain) if sessions.admits(filter, &chain)? => chain,
                _ => continue,
            },
            None => resolve::chain(&sessions, id)?,
        };
        if !chains.iter().any(|known| known.root().id == chain.root().id) {
            chains.push(chain);
        }
    }
    let mut done = Flagged::default();
    match flag {
        Flag::Pinned(pinned) => pin(transaction, &chains, pinned, &mut done)?,
        Flag::Archived(archived) => archive(transaction, &chains, archived, &mut done.reversal)?,
    }
    let changed = Sessions::new(transaction);
    for chain in chains {
        done.rows.push(changed.conversation(&resolve::chain(&changed, &chain.tip().id)?)?);
    }
    Ok(done)
}

fn pin(transaction: &Transaction, chains: &[Chain], pinned: bool, done: &mut Flagged) -> Result<()> {
    let segments = || chains.iter().flat_map(Chain::segments);
    if !transaction.schema.has(Feature::Pins) {
        done.unknown_to_hermes = pinned;
        // Every segment is named, so that the pin outlives any one of them.
        return done.reversal.set_pins(transaction, segments().map(|segment| (segment.id.as_str(), pinned)));
    }
    for segment in segments() {
        done.reversal.set(transaction, &segment.id, "pinned", &pinned)?;
        if pinned && !segment.is_bot_chat() {
            done.reversal.set(transaction, &segment.id, "hidden", &false)?;
        }
    }
    Ok(())
}

impl Flag {
    /// Refuses a flag that this store has no place for.
    pub fn check(self, db: &ReadTransaction) -> Result<()> {
        if matches!(self, Self::Archived(_)) && !db.schema.has(Feature::Archives) {
            return Err(Error::new(ErrorKind::NeedsMigration, "this store cannot archive")
                .because("it has no column `archived`, which came with Hermes 0.16")
                .with_hint("upgrade Hermes to 0.16 or later, and run it once"));
        }
        Ok(())
    }
}

fn archive(
    transaction: &Transaction,
    chains: &[Chain],
    archived: bool,
    reversal: &mut Reversal,
) -> Result<()> {
    for chain in chains {
        guard::not_compressing(transaction, chain)?;
        for segment in chain.segments() {
            reversal.set(transaction, &segment.id, "archived", &archived)?;
            reversal.set(transaction, &segment.id, "auto_archived", &false)?;
        }
    }
    Ok(())
}
