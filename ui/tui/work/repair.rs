//! Work on the store itself: a repair, and the remedies for a file system on which WAL fails.

use std::path::PathBuf;

use petasos::action::{NOT_IN_HERMES_BACKUP, NOT_SHARED};
use petasos::doctor::Plan;
use petasos::hermes::Resume;
use petasos::service::{JournalMode, Source, actions, questions};
use petasos::{Error, Result};

use super::Performer;
use crate::tui::{Outcome, Question, Summary, Task};
use crate::{format, wording};

/// Nobody was seen, but somebody may have been missed. The question says so, and a yes stands for `--force`.
fn needs_force(plan: &Plan) -> bool {
    plan.needs_bytes > 0 && plan.holders.seen.is_empty() && plan.holders.unknown.is_some()
}

impl Performer<'_> {
    pub(super) fn plan_repair(&mut self, source: Source) -> Result<Outcome> {
        let (plan, _) = self.ask(&source, questions::PlanRepair {})?;
        if plan.steps.is_empty() {
            return match plan.report.first_error() {
                Some(finding) => {
                    Err(Error::damaged("a repair cannot fix this").because(&finding.message).with_hint(
                        if finding.hint.is_some() { finding.advice.clone() } else { "see /doctor".into() },
                    ))
                }
                None => {
                    Ok(Summary::from("Everything was checked, and nothing needs repair.".to_owned()).into())
                }
            };
        }
        let found: Vec<_> =
            plan.report.problems().filter(|it| it.fixable).map(|it| wording::sentence(&it.message)).collect();
        let mut text = vec![found.join(" "), wording::repair_plan(&plan).join("\n")];
        if needs_force(&plan) {
            text.push(
                "Go on only if you are sure that nothing else, on any machine, has the store open.".into(),
            );
        }
        let task = Task::Repair(source, plan.into());
        Ok(Outcome::Ask(Question::new("Repair the store?", text, "repair", task)))
    }

    pub(super) fn repair(&mut self, source: &Source, plan: Plan) -> Result<Outcome> {
        let repair = self.act(source, actions::Repair { force: needs_force(&plan), plan })?;
        let mut text = vec![wording::repair_summary(&repair).join("\n")];
        text.extend(repair.remaining.iter().map(|finding| format!("Not repaired: {}.", finding.message)));
        Ok(Outcome::Tell(if repair.unmended().is_some() { "Repaired in part" } else { "Repaired" }, text))
    }

    pub(super) fn use_delete_mode(&mut self, source: &Source) -> Result<Outcome> {
        let action = actions::SetJournalMode { mode: JournalMode::Delete, force: false, dry_run: false };
        let (_, has_setting, warnings) = self.act(source, action)?;
        let written =
            if has_setting { Ok(warnings.clone()) } else { self.act(source, actions::WriteDeleteSetting {}) };
        let (stopped, warnings) = (written.clone().err(), written.unwrap_or(warnings));
        Ok(Summary { stopped, warnings, .."The databases are in DELETE mode.".to_owned().into() }.into())
    }

    pub(super) fn relocate(
        &mut self,
        source: Source,
        folder: PathBuf,
        then: Option<Box<Resume>>,
    ) -> Result<Outcome> {
        let action = actions::Relocate { folder: Some(folder.clone()), force: false, dry_run: false };
        let moved = format::counted(self.act(&source, action)?.len() as u64, "database");
        let text = format!("Moved {moved} to {}. {NOT_SHARED} {NOT_IN_HERMES_BACKUP}", folder.display());
        then.map_or(Ok(Summary::from(text).into()), |resume| self.begin_resume(source, resume))
    }
}
