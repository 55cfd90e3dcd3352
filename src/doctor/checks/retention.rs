//! Whether Hermes deletes old conversations by itself, and whether it knows which are pinned.

use crate::doctor::{Doctor, Finding, counted, some_of};
use crate::model::Pruning;
use crate::query::expiry;
use crate::store::{Feature, Pins};

pub(in crate::doctor) const CHECK: &str = "retention";

/// Whatever keeps the store from being read is for the other checks to report.
pub(in crate::doctor) fn check(doctor: &Doctor) -> Vec<Finding> {
    let reader = doctor.reader.with_clock(doctor.clock.clone()).with_kept();
    let facts = reader.read(|db| {
        Ok((
            expiry::outlook(db)?,
            db.own_pins().present_in(db)?,
            db.schema.has(Feature::Pins),
            db.only_kept()?,
        ))
    });
    let Ok((outlook, pins, has_column, only_kept)) = facts else { return Vec::new() };
    let told = outlook.describe(reader.home(), &doctor.clock);
    let finding = match outlook.pruning {
        Pruning::Off => Finding::ok(CHECK, told.message()),
        Pruning::On if outlook.conversations > outlook.kept => {
            Finding::warning(CHECK, told.message()).at_risk()
        }
        _ => Finding::info(CHECK, told.message()),
    };
    let mut findings =
        vec![Finding { cause: told.cause().map(Into::into), ..finding.with_hint(told.advice().clone()) }];
    if let Some(id) = pins.first().filter(|_| outlook.pruning == Pruning::On && outlook.spares_pins) {
        let upgrade = reader.home().hermes_command(&format!("sessions pin {}", shell_words::quote(id)));
        let hint = match has_column {
            true => hint!["run ", Repair, " to pass the pins on to Hermes"],
            false => hint![
                "before any chat, run `",
                upgrade,
                "`, which only upgrades the store, and then ",
                Repair
            ],
        };
        let (verb, them) = if pins.len() == 1 { ("is", "it") } else { ("are", "them") };
        let sessions = counted(pins.len() as u64, "session");
        let message = format!("Hermes does not know that {sessions} {verb} pinned, and may delete {them}");
        let cause = format!("the pins are still in {}", Pins::path(reader.home()).display());
        findings.push(Finding::warning(CHECK, message).because(cause).with_hint(hint).at_risk());
    }
    let is_gone = |id: &&String| !pins.contains(id) && !only_kept.contains(*id);
    let gone: Vec<_> =
        Pins::read(reader.home()).unwrap_or_default().sessions.iter().filter(is_gone).cloned().collect();
    if has_column && !gone.is_empty() {
        let message = format!("some pinned sessions are no longer in the store: {}", some_of(&gone));
        let finding =
            Finding::info(CHECK, message).because("Hermes may have pruned them before it knew of the pins");
        findings.push(finding.with_hint("a backup from before the upgrade of Hermes has them"));
    }
    findings
}
