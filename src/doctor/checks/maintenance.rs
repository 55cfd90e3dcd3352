//! Whether the last `maintain` went well, and whether the scheduled one still runs.

use crate::action::last_maintenance::{self, Ending, Record};
use crate::doctor::{Doctor, Finding};
use crate::model::DAY;

const CHECK: &str = "maintenance";
/// A daily run may be a day late, on a machine that was off.
const OVERDUE_AFTER: f64 = 2.0 * DAY;

pub(in crate::doctor) fn check(doctor: &Doctor) -> Option<Finding> {
    let home = doctor.reader.home();
    // One schedule serves all profiles, and is noted in the first.
    let records = Record::read(home).and_then(|own| Ok((own, Record::read(&home.with_profile("default")?)?)));
    let (own, first) = match records {
        Ok(records) => records,
        Err(error) => {
            return Some(
                Finding::warning(CHECK, "the record of the last maintenance cannot be read")
                    .explained_by(&error),
            );
        }
    };
    let when = |at: f64| doctor.clock.local(at).strftime("%Y-%m-%d %H:%M").to_string();
    let again = "run `petasos maintain` to see whether it works now";
    let latest = first.last_run.as_ref().map(|run| run.started_at);
    let since = first.scheduled_at.map(|at| at.max(latest.unwrap_or(at)));
    if let Some(since) = since.filter(|since| doctor.clock.now() - since > OVERDUE_AFTER) {
        let finding = Finding::warning(CHECK, "the daily maintenance is overdue")
            .because(format!("it has not run since {}", when(since)));
        return Some(
            finding.with_hint("run `petasos maintain`, and install the schedule again with --schedule daily"),
        );
    }
    let run = own.last_run?;
    let last = format!("the last maintenance, at {}", when(run.started_at));
    Some(match run.ending {
        Ending::Done => Finding::ok(CHECK, format!("{last}, went well")),
        Ending::Failed(cause) => {
            Finding::warning(CHECK, format!("{last}, failed")).because(cause).with_hint(again)
        }
        Ending::Unknown if last_maintenance::is_running(home) => {
            Finding::info(CHECK, "a maintenance is running")
        }
        Ending::Unknown => Finding::warning(CHECK, format!("{last}, did not finish")).with_hint(again),
    })
}
