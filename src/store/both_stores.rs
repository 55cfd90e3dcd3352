//! Reading Hermes' store and the kept store as one. A session that is in both is read from Hermes' store.

use std::collections::HashSet;

use rusqlite::{Params, Row};
use serde::{Deserialize, Serialize};

use super::{Cells, Queries, ReadTransaction, Reader, Topic, kept_schema};
use crate::{Error, ErrorKind, Result};

/// It is taken from the kept store's row ids, so that they can stand among the store's own.
const KEPT_ROWS_BELOW: i64 = 1 << 62;

/// Which of the two a row is in. Their message ids can be the same for different messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Part {
    #[default]
    Store,
    Kept,
}

impl Part {
    /// A row id of `sessions` that is unique in both.
    pub(crate) fn shared_rowid(self, rowid: i64) -> i64 {
        if self == Self::Kept { rowid.wrapping_sub(KEPT_ROWS_BELOW) } else { rowid }
    }
}

impl<'a> ReadTransaction<'a> {
    pub(crate) fn parts(&self) -> impl Iterator<Item = (Part, &Self)> {
        [(Part::Store, self)].into_iter().chain(self.kept.map(|kept| (Part::Kept, kept)))
    }

    pub(crate) fn part(&self, part: Part) -> Result<&Self> {
        let gone =
            || Error::not_found("the kept store cannot be read any more").with_hint(hint!["run ", Doctor]);
        if part == Part::Store { Ok(self) } else { self.kept.ok_or_else(gone) }
    }

    pub(crate) fn without_kept(&self) -> Self {
        Self { kept: None, ..*self }
    }

    pub(crate) fn part_with(&self, session: &str) -> Result<Part> {
        Ok(match self.kept {
            Some(kept) if !self.has_session(session)? && kept.has_session(session)? => Part::Kept,
            _ => Part::Store,
        })
    }

    /// The read in which the rows of this session are.
    pub(crate) fn holding(&self, session: &str) -> Result<&Self> {
        self.part(self.part_with(session)?)
    }

    pub(crate) fn messages_in(&self, session: &str) -> Result<u64> {
        self.count("SELECT count(*) FROM messages WHERE session_id = ?", [session])
    }

    /// The ids of the sessions that the kept store alone has.
    pub(crate) fn only_kept(&self) -> Result<HashSet<String>> {
        let Some(kept) = self.kept else { return Ok(HashSet::new()) };
        let mut ids = HashSet::from_iter(kept.connection.texts("SELECT id FROM sessions", [])?);
        if !ids.is_empty() {
            self.all("SELECT id FROM sessions", [], |row| row.str(0).map(|id| ids.remove(&*id)))?;
        }
        Ok(ids)
    }

    /// Runs a query on `sessions`, whose first column is the row id, in both. A session can come twice.
    pub(crate) fn rows_of_both<T>(
        &self,
        sql: &str,
        parameters: impl Params + Clone,
        read: impl Fn(&Row) -> T,
    ) -> Result<Vec<(i64, T)>> {
        let mut found = Vec::new();
        for (part, db) in self.parts() {
            let row = |row: &Row| (part.shared_rowid(row.integer(0).unwrap_or(0)), read(row));
            found.extend(db.all(sql, parameters.clone(), row)?);
        }
        Ok(found)
    }

    /// The reverse of [`Part::shared_rowid`].
    pub(crate) fn own_rowid(&self, shared: i64) -> (Part, i64) {
        match self.kept {
            Some(_) if shared < -KEPT_ROWS_BELOW / 2 => (Part::Kept, shared.wrapping_add(KEPT_ROWS_BELOW)),
            _ => (Part::Store, shared),
        }
    }
}

/// A kept store that cannot be read must not hide Hermes' own, so it becomes a standing warning.
pub(super) fn read<T>(
    store: &Reader,
    kept: &Reader,
    mut query: impl FnMut(&ReadTransaction) -> Result<T>,
) -> Result<T> {
    // The kept store is opened first, so that no wait for it holds Hermes up.
    let both = kept.read_alone(|kept| {
        kept_schema::check_format(kept.connection)?;
        let kept = Some(kept).filter(|it| it.state.is_some());
        match store.read_alone(|db| query(&ReadTransaction { kept, ..*db })) {
            // The kept store's reader may have stopped it, to try again without its lock.
            Err(error) if error.kind() == ErrorKind::Interrupted => Err(error),
            outcome => Ok(outcome),
        }
    });
    let is_from_sqlite = |error: &Error| error.sqlite_code().is_some() && error.kind() != ErrorKind::Busy;
    let (outcome, fault) = match both {
        Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
        Err(error) => (store.read_alone(query), Some(error)),
        Ok(Err(error)) if is_from_sqlite(&error) => {
            let alone = store.read_alone(query);
            let is_stores_own = alone.as_ref().is_err_and(is_from_sqlite);
            let message = format!("cannot read {}", kept.home().store_path().display());
            (alone, (!is_stores_own).then(|| error.with_message(message)))
        }
        Ok(outcome) => (outcome, None),
    };
    if let Some(location) = kept.location() {
        let warning = fault.map(|fault| fault.context("the kept conversations are left out"));
        location.state().warnings.set(Topic::Kept, warning);
    }
    outcome
}
