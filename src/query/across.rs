//! Putting a question to several stores, merging the answers, and what it means if one fails. A broken one does
//! not hide the others.

use serde::{Deserialize, Serialize};

use super::resolve::{Named, Naming, resolve};
use super::{ListRequest, Listed, list};
use crate::store::Reader;
use crate::{Error, ErrorKind, Result};

/// An answer, and why some profiles are missing from it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Across<T> {
    pub answer: T,
    pub failures: Vec<Error>,
}

impl<T> Across<T> {
    pub fn map<U>(self, merge: impl FnOnce(T) -> U) -> Across<U> {
        Across { answer: merge(self.answer), failures: self.failures }
    }
}

/// Asks each reader in turn. With only one, its failure is the failure of the whole.
pub fn across<T>(readers: &[Reader], ask: impl FnMut(&Reader) -> Result<T>) -> Result<Across<Vec<T>>> {
    each(readers, label, ask)
}

pub(crate) fn label(reader: &Reader) -> String {
    format!("the profile {}", reader.home().profile())
}

/// The same for anything that stands for a store.
pub(crate) fn each<S, T>(
    stores: &[S],
    name: fn(&S) -> String,
    mut ask: impl FnMut(&S) -> Result<T>,
) -> Result<Across<Vec<T>>> {
    let mut all = Across { answer: Vec::new(), failures: Vec::new() };
    for store in stores {
        match ask(store) {
            Ok(answer) => all.answer.push(answer),
            Err(error) if stores.len() == 1 || error.kind() == ErrorKind::Interrupted => return Err(error),
            Err(error) => all.failures.push(error.context(format!("{} is left out", name(store)))),
        }
    }
    Ok(all)
}

/// The start of a list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Listing {
    pub rows: Vec<Listed>,
    /// The limit cut it short.
    pub more: bool,
}

impl Listing {
    pub(crate) fn read(reader: &Reader, request: &ListRequest, limit: Option<usize>) -> Result<Self> {
        let rows = list::in_batches(reader, request, limit.map(|limit| limit.saturating_add(1)))?;
        Ok(Self::merge(vec![Self { rows, more: false }], request, limit))
    }

    pub(crate) fn merge(parts: Vec<Self>, request: &ListRequest, limit: Option<usize>) -> Self {
        let (more, limit) = (parts.iter().any(|part| part.more), limit.unwrap_or(usize::MAX));
        let mut rows: Vec<_> = parts.into_iter().flat_map(|part| part.rows).collect();
        request.order.arrange(&mut rows, request.grouping, |row| &row.conversation);
        Self { more: more || rows.len() > limit, rows: rows.into_iter().take(limit).collect() }
    }
}

/// Up to `limit` rows, merged from every reader.
pub fn list_across(
    readers: &[Reader],
    request: &ListRequest,
    limit: Option<usize>,
) -> Result<Across<Listing>> {
    let lists = across(readers, |reader| Listing::read(reader, request, limit))?;
    Ok(lists.map(|lists| Listing::merge(lists, request, limit)))
}

/// Finds `name` in whichever profile has it, and gives that profile's reader too.
pub fn resolve_across(readers: &[Reader], name: &str, naming: Naming) -> Result<(Reader, Named)> {
    only_match(readers, name, |reader| reader.read(|db| resolve(db, name, naming)))
}

pub(crate) fn only_match<S: Clone>(
    stores: &[S],
    name: &str,
    mut find: impl FnMut(&S) -> Result<Named>,
) -> Result<(S, Named)> {
    let (mut found, mut failures) = (Vec::new(), Vec::new());
    for store in stores {
        match find(store) {
            Ok(named) => found.push((store.clone(), named)),
            Err(error) if matches!(error.kind(), ErrorKind::Ambiguous | ErrorKind::Interrupted) => {
                return Err(error);
            }
            Err(error) => failures.push(error),
        }
    }
    if found.iter().any(|(_, named)| named.segment_id == name) {
        found.retain(|(_, named)| named.segment_id == name);
    }
    if found.len() > 1 {
        let places: Vec<_> = found
            .iter()
            .map(|(_, it)| format!("{} in {}", it.conversation.id, it.conversation.place()))
            .collect();
        let is_one_machine = found.iter().all(|(_, it)| it.conversation.host == found[0].1.conversation.host);
        let (place, hint) = if is_one_machine {
            ("in more than one profile", "choose the profile with -p")
        } else {
            ("on more than one machine", "choose one with --host")
        };
        return Err(Error::new(ErrorKind::Ambiguous, format!("{name:?} names a conversation {place}"))
            .because(format!("it matches {}", places.join(", ")))
            .with_hint(hint));
    }
    // A store that cannot be read may be the one that has it, so that failure says the most.
    failures.sort_by_key(|error| error.kind() == ErrorKind::NotFound);
    found
        .pop()
        .ok_or_else(|| failures.into_iter().next().unwrap_or_else(|| Error::usage("no profile was chosen")))
}
