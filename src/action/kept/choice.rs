//! Which sessions a keep takes. A *family* is the ids of one conversation's segments and of its subagents.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::model::{Chain, Filter, Kinship};
use crate::query::{Delegates, Sessions, resolve, selection};
use crate::store::{Part, ReadTransaction, Reader};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Which {
    /// Hidden and unlisted sessions too.
    All,
    Named(Vec<String>),
    Filtered(Box<Filter>),
}

pub(super) struct Chosen {
    pub(super) families: Vec<Vec<String>>,
    /// How many others were chosen and need no copy, such as those that Hermes' store no longer has.
    pub(super) unchanged: u64,
}

impl Chosen {
    fn of(db: &ReadTransaction, all: Vec<Vec<String>>) -> Result<Self> {
        let families = narrow(&all, |id| Ok(db.part_with(id)? == Part::Store))?;
        Ok(Self { unchanged: (all.len() - families.len()) as u64, families })
    }
}

/// Each family with only the sessions that pass `test`. Those that are left empty are dropped.
pub(crate) fn narrow(
    families: &[Vec<String>],
    test: impl Fn(&str) -> Result<bool>,
) -> Result<Vec<Vec<String>>> {
    let mut parts = Vec::new();
    for family in families {
        let mut part = Vec::new();
        for id in family {
            part.extend(test(id)?.then(|| id.clone()));
        }
        parts.extend((!part.is_empty()).then_some(part));
    }
    Ok(parts)
}

pub(super) fn choose(reader: &Reader, which: &Which) -> Result<Chosen> {
    // A name, a pin or a tag may be on a segment that is only kept.
    let reader = if *which == Which::All { reader.clone() } else { reader.with_kept() };
    reader.read(|db| Chosen::of(db, families_of(db, which)?))
}

pub(super) fn families_of(db: &ReadTransaction, which: &Which) -> Result<Vec<Vec<String>>> {
    let sessions = Sessions::new(db);
    let (chains, delegates) = match which {
        Which::All => (everything(&sessions)?, None),
        Which::Named(names) => (
            names.iter().map(|name| resolve::chain(&sessions, name)).collect::<Result<_>>()?,
            Some(Delegates::find(db)?),
        ),
        Which::Filtered(filter) => (selection::select(db, filter)?.0, Some(Delegates::find(db)?)),
    };
    families(&sessions, chains, delegates.as_ref())
}

pub(super) fn pinned(reader: &Reader) -> Result<Vec<Vec<String>>> {
    reader.with_kept().read(|db| {
        let sessions = Sessions::new(db);
        let families = families(&sessions, sessions.pinned()?, None)?;
        Ok(Chosen::of(db, families)?.families)
    })
}

/// The oldest first, since Hermes deletes those first. Subagents come last, and so go with their parents.
fn everything(sessions: &Sessions) -> Result<Vec<Chain>> {
    let mut chains = Vec::new();
    sessions.scan(|_, chain| {
        chains.extend(chain.cloned());
        Ok(())
    })?;
    let key =
        |chain: &Chain| (chain.kinship == Kinship::Subagent, chain.root().started_at.unwrap_or(0.0) as i64);
    chains.sort_by_key(key);
    Ok(chains)
}

/// No session is in two of them. `delegates` also finds the subagents whose link to their parent was cut.
pub(super) fn families(
    sessions: &Sessions,
    chains: Vec<Chain>,
    delegates: Option<&Delegates>,
) -> Result<Vec<Vec<String>>> {
    let (mut families, mut seen) = (Vec::new(), HashSet::new());
    for chain in chains {
        let (mut family, mut waiting) = (Vec::new(), vec![chain]);
        while let Some(chain) = waiting.pop() {
            for segment in chain.segments().iter().filter(|segment| seen.insert(segment.id.clone())) {
                family.push(segment.id.clone());
                let children =
                    sessions.children(segment)?.into_iter().filter(|child| !chain.contains(&child.id));
                let chains = sessions.distinct_chains(children)?;
                waiting.extend(chains.into_iter().filter(|it| it.kinship == Kinship::Subagent));
                if let Some(delegates) = delegates {
                    waiting.extend(delegates.of(sessions, std::slice::from_ref(&segment.id))?);
                }
            }
        }
        families.extend((!family.is_empty()).then_some(family));
    }
    Ok(families)
}
