//! Planning a repair, and carrying it out.

use petasos::doctor::{Doctor, Plan};
use petasos::store::Reader;
use petasos::{Error, ErrorKind, Result};

use super::reads::hermes;
use super::tasks::Performer;
use crate::tui::Setup;
use crate::tui::job::{Question, Task};
use crate::tui::msg::{Outcome, Report};
use crate::{format, wording};

pub(super) fn doctor(reader: Reader, setup: &Setup) -> Doctor {
    Doctor::new(reader, setup.environment.clone(), setup.clock.clone()).with_hermes(hermes(setup))
}

/// Nobody was seen, but somebody may have been missed. The question says so, and a yes stands for `--force`.
fn needs_force(plan: &Plan) -> bool {
    plan.needs_bytes > 0 && plan.holders.seen.is_empty() && plan.holders.unknown.is_some()
}

impl Performer<'_> {
    pub(super) fn plan_repair(&mut self, reader: Reader) -> Result<Outcome> {
        let plan = doctor(self.stoppable(&reader), self.setup).plan(self.progress)?;
        if plan.steps.is_empty() {
            return match plan.report.first_error() {
                Some(finding) => Err(Error::new(ErrorKind::Damaged, "a repair cannot mend this")
                    .because(&finding.message)
                    .with_hint(finding.hint.clone().unwrap_or_else(|| "see /doctor".into()))),
                None => Ok(Outcome::Changed(
                    Report::from("Everything was checked, and nothing needs mending.".to_owned()).into(),
                )),
            };
        }
        let found: Vec<_> =
            plan.report.problems().filter(|it| it.fixable).map(|it| format::sentence(&it.message)).collect();
        let mut text = vec![found.join(" "), wording::repair_plan(&plan).join("\n")];
        if needs_force(&plan) {
            text.push(
                "Go on only if you are sure that nothing else, on any machine, has the store open.".into(),
            );
        }
        Ok(Outcome::Ask(Question {
            title: "Repair the store?".into(),
            text,
            yes: "repair",
            task: Task::Repair(reader, plan.into()).into(),
        }))
    }

    pub(super) fn repair(&mut self, reader: &Reader, plan: &Plan) -> Result<Outcome> {
        let repair =
            doctor(self.stoppable(reader), self.setup).repair(plan, needs_force(plan), self.progress)?;
        let mut text = vec![wording::repair_summary(&repair).join("\n")];
        text.extend(repair.remaining.iter().map(|finding| format!("Still there: {}.", finding.message)));
        Ok(Outcome::Tell(if repair.unmended().is_some() { "Repaired in part" } else { "Repaired" }, text))
    }
}
