//! The processes that have the store open, and any that still writes to a log which was deleted.

use crate::doctor::Finding;
use crate::store::Holders;

const CHECK: &str = "holders";
pub(in crate::doctor) const SAVE_FROM_WITHIN: &str =
    "this system cannot copy that log out, so save what you need from within that Hermes before you stop it";

pub(in crate::doctor) fn check(holders: &Holders) -> Vec<Finding> {
    let stranded = holders.seen.iter().filter_map(|holder| {
        let hint = match holder.deleted_log.as_ref()?.handle {
            Some(_) => hint!["leave it running, and run ", Repair, " to copy that log out"],
            None => SAVE_FROM_WITHIN.into(),
        };
        let finding = Finding::error(CHECK, format!("{holder} is writing to a deleted log"))
            .because("what it has saved since then is seen by nobody else, and may be lost when it ends")
            .with_hint(hint);
        Some(finding.at_risk())
    });
    let mut findings: Vec<_> = stranded.collect();
    findings.push(match &holders.unknown {
        _ if !holders.seen.is_empty() => Finding::info(CHECK, format!("the store is {holders}")),
        Some(reason) => Finding::info(CHECK, "another process may hold the store").because(reason),
        None => Finding::ok(CHECK, "no other process holds the store"),
    });
    findings
}
