//! Giving way to Hermes' own locks and leases.

use crate::model::{Chain, Running};
use crate::query::running::{held_by_hermes, is_in_our_turn};
use crate::store::Transaction;
use crate::{Error, Result};

/// Busy while Hermes compresses the conversation: the new segment would miss a change made now.
pub(super) fn not_compressing(transaction: &Transaction, chain: &Chain) -> Result<()> {
    let running = held_by_hermes(transaction, &chain.ids(), transaction.now)?;
    refuse(chain, running.filter(|running| matches!(running, Running::Compression { .. })))
}

/// Busy while any lock or lease shows that the transcript is half written.
pub(super) fn not_in_a_turn(transaction: &Transaction, chain: &Chain) -> Result<()> {
    let ours = || is_in_our_turn(transaction.home, &chain.root().id).then_some(Running::OurTurn);
    refuse(chain, held_by_hermes(transaction, &chain.ids(), transaction.now)?.or_else(ours))
}

fn refuse(chain: &Chain, running: Option<Running>) -> Result<()> {
    running.map_or(Ok(()), |running| Err(busy(chain, running)))
}

pub(super) fn busy(chain: &Chain, cause: impl std::fmt::Display) -> Error {
    Error::busy(format!("the conversation {} is busy", chain.tip().id))
        .because(cause)
        .with_hint(hint!["try again when that has finished", WaitLonger])
}
