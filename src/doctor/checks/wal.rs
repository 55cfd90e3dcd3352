//! A log that keeps growing, and a journal that a killed writer left behind.

use super::space::size;
use crate::doctor::{Finding, Fix};
use crate::store::{Holders, Location, location};
use crate::{Error, ErrorKind};

const CHECK: &str = "log";
const LARGE_BYTES: u64 = 50_000_000;

/// `warnings` are the reader's, after it has been to the store.
pub(in crate::doctor) fn check(
    location: &Location,
    holders: &Holders,
    warnings: &[Error],
) -> Option<Finding> {
    let met_hot_journal = warnings.iter().any(|warning| warning.kind() == ErrorKind::Damaged);
    if met_hot_journal && location.bytes() > 0 && location::bytes(&location.journal) > 0 {
        let finding = Finding::warning(CHECK, "a write was interrupted")
            .because("its journal is still there, and must not be deleted; nothing that was saved is lost");
        return Some(finding.fixed_by(Fix::RollBack));
    }
    let bytes = location::bytes(&location.wal);
    if bytes <= LARGE_BYTES {
        return None;
    }
    let finding = Finding::warning(CHECK, "the WAL is large and needs a checkpoint")
        .because(format!("it has {} of saved messages, so never delete it; {holders}", size(bytes)))
        .fixed_by(Fix::Checkpoint);
    Some(if holders.seen.is_empty() {
        finding
    } else {
        finding.with_hint(hint!["stop the processes that use the store, then run ", Repair])
    })
}
