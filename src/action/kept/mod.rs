//! The kept store: copies of conversations that Hermes never touches. `docs/keep.md` is the manual.
//!
//! Reading it is in `store/both_stores.rs`, and deleting from it in `action/cleanup/both_copies.rs`.

mod choice;
mod copy;
mod digest;
mod edit;
mod last_full_keep;
mod merge;
mod pull;
mod restore;
mod reused_ids;
mod write;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::store::{Reader, Writer};
use crate::{Error, OnProgress, Result};

pub use choice::Which;
pub(crate) use choice::narrow;
pub(crate) use copy::{Compare, copy, forget_digests};
pub(crate) use edit::{branch, revert, set_flag, set_title};
pub(crate) use merge::ID_STEP;
pub use pull::Original;
pub(crate) use pull::{inventory, keep_bundle, plan_pull};
pub(crate) use restore::{restore, restore_to_go_on};
pub(crate) use reused_ids::{is_reused, set_aside};

/// What a keep did, in conversations.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Kept {
    pub added: u64,
    pub updated: u64,
    pub unchanged: u64,
    /// Why some were left out.
    pub warnings: Vec<Error>,
    /// Why the work ended early. Another keep goes on from there.
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    pub stopped: Option<Error>,
}

impl Kept {
    /// Why not all that was chosen has a copy now.
    pub fn failure(&self) -> Option<Error> {
        self.stopped.clone().or(self.warnings.first().cloned())
    }

    pub(crate) fn require_all(self) -> Result<()> {
        self.failure().map_or(Ok(()), Err)
    }
}

/// Adds up profiles.
impl std::iter::Sum for Kept {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |all, it| Self {
            added: all.added + it.added,
            updated: all.updated + it.updated,
            unchanged: all.unchanged + it.unchanged,
            warnings: [all.warnings, it.warnings].concat(),
            stopped: all.stopped.or(it.stopped),
        })
    }
}

pub(crate) fn keep(writer: &Writer, which: &Which, progress: OnProgress) -> Result<Kept> {
    super::cleanup::settle(writer, &[], progress)?;
    let kept = writer.kept();
    let state = (*which == Which::All).then(|| last_full_keep::state_of(writer.reader())).flatten();
    if let Some(state) = &state
        && let Some(unchanged) = last_full_keep::conversations(kept.reader(), state)?
    {
        return Ok(Kept { unchanged, ..Kept::default() });
    }
    let chosen = choice::choose(writer.reader(), which)?;
    let done = copy(writer.reader(), &kept, &chosen.families, Compare::Digests, progress)?;
    if let Some(state) = state.filter(|_| done.failure().is_none() && !chosen.families.is_empty()) {
        // It only saves time.
        let _ = last_full_keep::note(&kept, &state, chosen.families.len() as u64);
    }
    Ok(Kept { unchanged: done.unchanged + chosen.unchanged, ..done })
}

/// What [`keep`] would do.
pub(crate) fn preview(reader: &Reader, which: &Which, progress: OnProgress) -> Result<Kept> {
    preview_chosen(reader, choice::choose(reader, which)?, progress)
}

/// The same for a keep that comes after [`keep_pinned`], and so finds the pinned conversations copied.
pub(crate) fn preview_after_pins(reader: &Reader, which: &Which, progress: OnProgress) -> Result<Kept> {
    let pinned: HashSet<_> = choice::pinned(reader).unwrap_or_default().into_iter().flatten().collect();
    let mut chosen = choice::choose(reader, which)?;
    let copied = chosen.families.extract_if(.., |family| family.iter().all(|id| pinned.contains(id)));
    chosen.unchanged += copied.count() as u64;
    preview_chosen(reader, chosen, progress)
}

fn preview_chosen(reader: &Reader, chosen: choice::Chosen, progress: OnProgress) -> Result<Kept> {
    let done = copy::preview(reader, &chosen.families, progress)?;
    Ok(Kept { unchanged: done.unchanged + chosen.unchanged, ..done })
}

/// Sees to it that each pinned conversation has a copy with its latest turns, and returns a warning if not. It goes
/// with every action, so it looks only at what is quick to read.
pub(crate) fn keep_pinned(writer: &Writer, progress: OnProgress) -> Option<Error> {
    // Whatever keeps the store or its pins from being read is for the action itself to report.
    let families = choice::pinned(writer.reader()).unwrap_or_default();
    let outcome = copy(writer.reader(), &writer.kept(), &families, Compare::Quickly, progress)
        .and_then(Kept::require_all);
    outcome
        .err()
        .map(|error| error.context("the kept copy of a pinned conversation is missing or out of date"))
}
