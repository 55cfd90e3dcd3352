//! The processes that have the store open, and any that still writes to a log which was deleted.

use crate::doctor::Finding;
use crate::store::Holders;

const CHECK: &str = "holders";
pub(in crate::doctor) const SAVE_FROM_WITHIN: &str =
    "a deleted WAL cannot be copied on this system, so save what you need in that Hermes before you stop it";

pub(in crate::doctor) fn check(holders: &Holders) -> Vec<Finding> {
    let stranded = holders.seen.iter().filter_map(|holder| {
        let hint = match holder.deleted_log.as_ref()?.handle {
            Some(_) => hint!["leave it running, and run ", Repair, " to save a copy of that WAL"],
            None => SAVE_FROM_WITHIN.into(),
        };
        let finding = Finding::error(CHECK, format!("{holder} is writing to a deleted WAL"))
            .because("no other process sees what it has saved since, and that may be lost when it ends")
            .with_hint(hint);
        Some(finding.at_risk())
    });
    let mut findings: Vec<_> = stranded.collect();
    findings.push(match &holders.unknown {
        _ if !holders.seen.is_empty() => Finding::info(CHECK, format!("the store is {holders}")),
        Some(reason) => Finding::info(CHECK, "another process may be using the store").because(reason),
        None => Finding::ok(CHECK, "no other process is using the store"),
    });
    findings
}
