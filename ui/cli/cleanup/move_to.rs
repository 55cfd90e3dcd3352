//! `move`.

use clap::Args;
use petasos::Result;
use petasos::action::cleanup::Removal;
use serde_json::json;

use super::remove::{amount, as_json, preview};
use crate::cli::{Context, Exit, report};
use crate::{format, wording};

#[derive(Args)]
pub struct MoveArgs {
    /// Ids, titles or starts of ids, or - to read them from standard input
    #[arg(required = true, value_name = "SESSION")]
    sessions: Vec<String>,
    /// The destination: a profile, HOST:PROFILE or HOST: for another machine, or local: for this one
    #[arg(long, value_name = "PROFILE")]
    to: String,
}

pub fn run(context: &Context, args: &MoveArgs) -> Result<Exit> {
    let options = &context.options;
    let (from, names) = (&context.source, context.names(&args.sessions)?);
    let target =
        context.waiting_for("connecting", || context.hosts.profile(&args.to, from, &context.cancel))?;
    let (service, place) = (&context.service, wording::destination(from, &target));
    let plan = context.careful_call(|call| service.plan_move(from, names, &target, options.dry_run, call))?;
    let tell = |mut report: serde_json::Value, text: String| {
        (report["to"], report["to_host"]) = (target.name.clone().into(), target.host.clone().into());
        context.print(&report, text)
    };
    let what = format!("{} to {place}", amount(plan.doomed.len() as u64, &plan.size));
    if !options.json && (options.dry_run || !options.yes) {
        preview(context, &plan);
        report::note(wording::what_a_move_leaves());
    }
    if options.dry_run {
        return tell(as_json(&plan), format!("This would move {what}."));
    }
    if !context.confirm(&format!("Move {what}?"))? {
        return tell(json!(Removal::default()), "Nothing was moved.".into());
    }
    let moved = context.careful_call(|call| service.move_to(from, plan.clone(), &target, call))?;
    super::warn_of(&moved.warnings);
    let what = amount(moved.conversations, &moved.size);
    let rest = match (plan.doomed.len() as u64).saturating_sub(moved.conversations) {
        0 => String::new(),
        count => format!(
            " It also has a copy of {}, whose originals are still here.",
            format::counted(count, "more conversation")
        ),
    };
    tell(json!(moved), format!("Moved {what} to {place}.{rest}"))?;
    Ok(super::exit_after(moved.stopped))
}
