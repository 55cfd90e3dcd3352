//! Questions put to several profiles at once. One that is broken does not hide the others.

use super::list::{self, ListRequest, Listed, Order};
use super::resolve::{Named, Naming, resolve};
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
pub fn across<T>(readers: &[Reader], mut ask: impl FnMut(&Reader) -> Result<T>) -> Result<Across<Vec<T>>> {
    let mut all = Across { answer: Vec::new(), failures: Vec::new() };
    for reader in readers {
        match ask(reader) {
            Ok(answer) => all.answer.push(answer),
            Err(error) if readers.len() == 1 || error.kind() == ErrorKind::Interrupted => return Err(error),
            Err(error) => all
                .failures
                .push(error.context(format!("the profile {} is left out", reader.home().profile()))),
        }
    }
    Ok(all)
}

/// The start of a list.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Listing {
    pub rows: Vec<Listed>,
    /// The limit cut it short.
    pub more: bool,
}

/// Up to `limit` rows, merged from every reader.
pub fn list_across(
    readers: &[Reader],
    request: &ListRequest,
    limit: Option<usize>,
) -> Result<Across<Listing>> {
    let lists = across(readers, |reader| {
        list::in_batches(reader, request, limit.map(|limit| limit.saturating_add(1)))
    })?;
    Ok(lists.map(|lists| {
        let mut rows = lists.into_iter().flatten().collect::<Vec<_>>();
        let time = |row: &Listed| match request.order {
            Order::Active => row.conversation.last_active.unwrap_or(f64::MIN),
            Order::Started => row.conversation.started_at.unwrap_or(f64::MIN),
        };
        rows.sort_by(|one, other| time(other).total_cmp(&time(one)));
        let more = limit.is_some_and(|limit| rows.len() > limit);
        rows.truncate(limit.unwrap_or(usize::MAX));
        Listing { rows, more }
    }))
}

/// Finds `name` in whichever profile has it, and gives that profile's reader too.
pub fn resolve_across(readers: &[Reader], name: &str, naming: Naming) -> Result<(Reader, Named)> {
    let (mut found, mut failures) = (Vec::new(), Vec::new());
    for reader in readers {
        match reader.read(|db| resolve(db, name, naming)) {
            Ok(named) => found.push((reader.clone(), named)),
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
            .map(|(_, it)| format!("{} in {}", it.conversation.id, it.conversation.profile))
            .collect();
        return Err(Error::new(
            ErrorKind::Ambiguous,
            format!("{name:?} names a conversation in more than one profile"),
        )
        .because(format!("it matches {}", places.join(", ")))
        .with_hint("choose the profile with -p"));
    }
    // A store that cannot be read may be the one that has it, so that failure says the most.
    failures.sort_by_key(|error| error.kind() == ErrorKind::NotFound);
    found
        .pop()
        .ok_or_else(|| failures.into_iter().next().unwrap_or_else(|| Error::usage("no profile was chosen")))
}
