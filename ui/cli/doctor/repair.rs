//! `repair`, and `doctor --fix`.

use petasos::doctor::{Messages, Plan, Repair};
use petasos::{ErrorKind, Result};
use serde_json::json;

use super::{doctor_for, findings, patiently};
use crate::cli::context::Context;
use crate::cli::output;
use crate::cli::report::Exit;
use crate::format::{self, counted};

pub fn run(context: &Context, check_only: bool, force: bool) -> Result<Exit> {
    let (doctor, json) = (doctor_for(context, &context.reader), context.options.json);
    let plan = patiently(|progress| doctor.plan(progress))?;
    if !json {
        findings::print(context, plan.report.problems())?;
    }
    if check_only || context.options.dry_run {
        let unchanged = doctor.without_repair(&plan);
        if json { print_json(&unchanged, &plan) } else { print_plan(&plan, &unchanged) }?;
        return Ok(findings::exit(unchanged.unmended().filter(|_| check_only)));
    }
    let repair = match patiently(|progress| doctor.repair(&plan, force, progress)) {
        Err(error) if json && error.kind() != ErrorKind::Interrupted => {
            return print_json(&doctor.without_repair(&plan), &plan).and(Err(error));
        }
        repair => repair?,
    };
    if json {
        print_json(&repair, &plan)?;
    } else if repair.repaired {
        summary(&repair).iter().try_for_each(output::line)?;
        findings::print(context, &repair.remaining)?;
    } else {
        print_plan(&plan, &repair)?;
    }
    Ok(findings::exit(repair.unmended()))
}

fn print_json(repair: &Repair, plan: &Plan) -> Result<()> {
    let mut value = json!(repair);
    value["plan"] = json!({ "steps": plan.steps, "needs_bytes": plan.needs_bytes, "holders": plan.holders });
    output::json(&value)
}

fn print_plan(plan: &Plan, unchanged: &Repair) -> Result<()> {
    if plan.steps.is_empty() {
        return output::line(match (unchanged.unmended(), contents(unchanged)) {
            (None, Some(contents)) => format!("Nothing needs mending. The store has {contents}."),
            _ => "There is nothing that a repair could mend.".to_owned(),
        });
    }
    output::line(format!("A repair needs {} of free space. It would:", format::bytes(plan.needs_bytes)))?;
    let steps = plan.steps.iter().map(|step| step.describe());
    let steps = ["back up the files as they are"]
        .into_iter()
        .chain(steps)
        .chain(["check again, and mend what that uncovers"]);
    steps.enumerate().try_for_each(|(at, step)| output::line(format!("  {}. {step}", at + 1)))?;
    if !plan.holders.is_free() {
        output::line(format!("It cannot start yet: {}.", plan.holders))?;
    }
    Ok(())
}

fn contents(repair: &Repair) -> Option<String> {
    Some(format!("{} and {}", counted(repair.sessions?, "session"), counted(repair.messages?, "message")))
}

fn summary(repair: &Repair) -> Vec<String> {
    let (tally, lost) = (&repair.tally, &repair.tally.lost);
    let steps: Vec<_> = repair.steps.iter().map(|step| step.describe()).collect();
    let mut lines = vec![format!("Done: {}.", steps.join("; "))];
    lines.extend(contents(repair).map(|contents| format!("The store now has {contents}.")));
    let sessions = |count: u64| (count > 0).then(|| counted(count, "session"));
    let tables = (!lost.other_tables.is_empty()).then(|| format!("rows of {}", lost.other_tables.join(", ")));
    for (label, what) in [
        ("Came back only as text", messages(&tally.as_text)),
        ("Came back in part", messages(&tally.partial_messages)),
        ("Came back in part", sessions(tally.partial_sessions)),
        ("Placeholders", sessions(tally.placeholders)),
        ("Lost", messages(&lost.messages)),
        ("Lost", sessions(lost.sessions).map(|sessions| format!("the settings and totals of {sessions}"))),
        ("Lost", tables),
    ] {
        lines.extend(what.map(|what| format!("  {label}: {what}")));
    }
    let is_whole =
        tally.as_text.count + tally.partial_messages.count + tally.partial_sessions + tally.placeholders == 0;
    if lost.everything {
        lines.push("Nothing could be saved: the file held only zeros.".to_owned());
    } else if lost.may_be_more {
        lines.push("More may be lost: what would show that is damaged too.".to_owned());
    } else if lost.is_nothing() {
        lines.push(if is_whole { "Nothing was lost." } else { "Everything else is whole." }.to_owned());
    }
    if tally.may_include_deleted {
        lines.push(
            "Some rows had no index left to confirm them, and may be ones that you had deleted.".to_owned(),
        );
    }
    lines.extend(repair.backup.iter().map(|path| format!("The original is kept at {}", path.display())));
    lines
}

/// `16 messages (ids 26-41)`
fn messages(messages: &Messages) -> Option<String> {
    const SHOWN: usize = 8;
    let runs = messages
        .ids
        .iter()
        .take(SHOWN)
        .map(|[first, last]| if first == last { first.to_string() } else { format!("{first}-{last}") });
    let runs: Vec<_> = runs.chain((messages.ids.len() > SHOWN).then(|| "...".to_owned())).collect();
    let label = if messages.count == 1 { "id" } else { "ids" };
    (messages.count > 0)
        .then(|| format!("{} ({label} {})", counted(messages.count, "message"), runs.join(", ")))
}
