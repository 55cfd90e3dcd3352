//! What petasos notes about sessions that must travel with their rows. That is pins, which enter Hermes' own
//! column where there is one. The trash, an import and a move know of them only through this type.

use std::collections::{BTreeSet, HashSet};

use super::{Feature, Pins, ReadTransaction, Transaction, Writer};
use crate::Result;

#[derive(Default)]
pub(crate) struct Annotations {
    pub(crate) pinned: BTreeSet<String>,
}

impl Annotations {
    /// A pin in the store's own column is not among them, since it goes with its row.
    pub(crate) fn read(db: &ReadTransaction) -> Self {
        Self { pinned: db.own_pins().sessions }
    }

    pub(crate) fn of(&self, sessions: &[String]) -> Self {
        Self { pinned: sessions.iter().filter(|id| self.pinned.contains(*id)).cloned().collect() }
    }

    /// For sessions that have just come into the store. Pins go into its column if it has one.
    pub(crate) fn attach(&self, transaction: &Transaction) -> Result<()> {
        let pinned = Vec::from_iter(self.pinned.iter().cloned());
        match transaction.schema.has(Feature::Pins) {
            _ if self.pinned.is_empty() => Ok(()),
            true => Pins::set_column(transaction, &pinned),
            false => Pins::add_to_file(transaction.home, &pinned),
        }
    }

    /// For sessions that have left the store.
    pub(crate) fn forget(writer: &Writer, sessions: &HashSet<&String>) -> Result<()> {
        if !Pins::read(writer.home()).is_ok_and(|pins| sessions.iter().any(|id| pins.sessions.contains(*id)))
        {
            return Ok(());
        }
        writer.transaction(|_| Pins::remove_from_file(writer.home(), |id| sessions.contains(id)))
    }
}
