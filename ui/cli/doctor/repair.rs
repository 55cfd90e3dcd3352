//! `repair`, and `doctor --fix`.

use petasos::doctor::{Finding, Plan, Repair};
use petasos::service::{actions, questions};
use petasos::{ErrorKind, Result};
use serde_json::json;

use super::findings;
use crate::cli::{Context, Exit, output};
use crate::wording;

pub fn run(context: &Context, check_only: bool, force: bool) -> Result<Exit> {
    let (json, (plan, unchanged)) = (context.options.json, context.ask_carefully(questions::PlanRepair {})?);
    let only_looks = check_only || context.options.dry_run;
    if !json {
        // What Hermes will delete is no fault of the store, and is told afterwards if it still holds.
        let is_told_first = |it: &&Finding| only_looks || it.check != "retention";
        let mut problems: Vec<_> = plan.report.problems().filter(is_told_first).cloned().collect();
        // Their hint is to run this very command.
        problems.iter_mut().filter(|it| it.fixable && !only_looks).for_each(|it| it.hint = None);
        findings::print(context, &problems)?;
    }
    if only_looks {
        if json { print_json(&unchanged, &plan) } else { print_plan(&plan, &unchanged) }?;
        return Ok(findings::exit(context, unchanged.unmended().filter(|_| check_only)));
    }
    let repair = match context.act(actions::Repair { plan: plan.clone(), force }) {
        Err(error) if json && error.kind() != ErrorKind::Interrupted => {
            return print_json(&unchanged, &plan).and(Err(error));
        }
        repair => repair?,
    };
    if json {
        print_json(&repair, &plan)?;
    } else if repair.repaired {
        wording::repair_summary(&repair).iter().try_for_each(output::line)?;
        findings::print(context, &repair.remaining)?;
    } else {
        print_plan(&plan, &repair)?;
        findings::print(context, repair.remaining.iter().filter(|it| it.check == "retention"))?;
    }
    Ok(findings::exit(context, repair.unmended()))
}

fn print_json(repair: &Repair, plan: &Plan) -> Result<()> {
    let mut value = json!(repair);
    value["plan"] = json!({ "steps": plan.steps, "needs_bytes": plan.needs_bytes, "holders": plan.holders });
    output::json(&value)
}

fn print_plan(plan: &Plan, unchanged: &Repair) -> Result<()> {
    if plan.steps.is_empty() {
        return output::line(match (unchanged.unmended(), wording::repaired_contents(unchanged)) {
            (None, Some(contents)) => format!("Nothing needs repair. The store has {contents}."),
            _ => "There is nothing that a repair could fix.".to_owned(),
        });
    }
    wording::repair_plan(plan).iter().try_for_each(output::line)
}
