//! Taking back a small change.

use std::collections::BTreeSet;

use rusqlite::ToSql;
use serde::{Deserialize, Serialize};

use crate::store::{Cell, Cells, Pins, ReadTransaction, Transaction, Writer};
use crate::{Error, ErrorKind, Result};

/// The former values of the cells and pins that an action changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reversal {
    cells: Vec<Former>,
    /// Sessions in our own pins, and whether each was there before.
    pins: Vec<(String, bool)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    in_kept_store: Vec<Reversal>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Former {
    session_id: String,
    #[serde(deserialize_with = "crate::wire::name")]
    column: crate::wire::Name,
    value: Cell,
}

impl Reversal {
    /// Whether the action changed nothing.
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty() && self.pins.is_empty() && self.in_kept_store.iter().all(Self::is_empty)
    }

    /// Puts everything back, in one transaction.
    pub fn revert(&self, writer: &Writer) -> Result<()> {
        self.in_kept_store.iter().try_for_each(|it| it.revert(&writer.kept()))?;
        if self.cells.is_empty() && self.pins.is_empty() {
            return Ok(());
        }
        let touched: Vec<_> = self.cells.iter().map(|cell| cell.session_id.clone()).collect();
        super::cleanup::settle(writer, &touched, &mut |_| ())?;
        writer.transaction(|transaction| {
            for cell in self.cells.iter().rev() {
                transaction
                    .update_session(&cell.session_id, &[(cell.column, &cell.value.value())])
                    .map_err(explain_clash)?;
            }
            let former = self.pins.iter().rev().map(|(id, pinned)| (id.as_str(), *pinned));
            Self::default().set_pins(transaction, former)
        })
    }

    /// For a change that was made in the kept store, and is to be taken back through the home's own writer.
    pub(crate) fn in_kept_store(self) -> Self {
        Self { in_kept_store: vec![self], ..Self::default() }
    }

    /// Those of Hermes' store that were changed.
    pub(crate) fn sessions(&self) -> BTreeSet<String> {
        self.cells
            .iter()
            .map(|cell| &cell.session_id)
            .chain(self.pins.iter().map(|(id, _)| id))
            .cloned()
            .collect()
    }

    pub(crate) fn append(&mut self, later: Self) {
        self.in_kept_store.extend(later.in_kept_store);
        self.cells.extend(later.cells);
        self.pins.extend(later.pins);
    }

    /// Sets one cell of a session, if the store has that column, and remembers what it held.
    pub(crate) fn set(
        &mut self,
        transaction: &Transaction,
        id: &str,
        column: &'static str,
        value: &dyn ToSql,
    ) -> Result<()> {
        if !transaction.schema.sessions.has(column) {
            return Ok(());
        }
        let sql = format!("SELECT {column} FROM sessions WHERE id = ? AND {column} IS NOT ?");
        let Some(former) = transaction.first(&sql, (id, value), |row| Cell::of(row.cell(0)))? else {
            return Ok(());
        };
        self.cells.push(Former { session_id: id.to_owned(), column, value: former });
        transaction.update_session(id, &[(column, value)])
    }

    /// Remembers what these cells of a session hold now, for a change that somebody else will make.
    pub(crate) fn remember(db: &ReadTransaction, id: &str, columns: &[&'static str]) -> Result<Self> {
        let sql =
            format!("SELECT {} FROM sessions WHERE id = ?", db.schema.sessions.select(&columns.join(" ")));
        let cells = db.first(&sql, [id], |row| {
            let former = |(at, column): (usize, &&'static str)| Former {
                session_id: id.to_owned(),
                column,
                value: Cell::of(row.cell(at)),
            };
            columns.iter().enumerate().map(former).collect()
        })?;
        Ok(Self { cells: cells.unwrap_or_default(), ..Self::default() })
    }

    /// Adds sessions to our own pins, or takes them out. The file is written only if that changes it.
    pub(crate) fn set_pins<'a>(
        &mut self,
        transaction: &Transaction,
        wanted: impl Iterator<Item = (&'a str, bool)>,
    ) -> Result<()> {
        let mut wanted = wanted.peekable();
        if wanted.peek().is_none() {
            return Ok(());
        }
        let (mut pins, known) = (Pins::read(transaction.home)?, self.pins.len());
        for (id, pinned) in wanted {
            let has_changed =
                if pinned { pins.sessions.insert(id.to_owned()) } else { pins.sessions.remove(id) };
            if has_changed {
                self.pins.push((id.to_owned(), !pinned));
            }
        }
        if self.pins.len() > known { pins.write(transaction.home) } else { Ok(()) }
    }
}

/// Titles are the only cells with a constraint.
fn explain_clash(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Conflict => Error::conflict("cannot bring the old title back")
            .because("another conversation has taken it since")
            .with_hint("rename that one first"),
        _ => error,
    }
}
