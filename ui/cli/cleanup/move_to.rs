//! `move`.

use clap::Args;
use petasos::Result;
use petasos::action::cleanup::Removal;
use petasos::service::{Choice, actions};
use serde_json::json;

use super::remove::{amount, as_json, preview};
use crate::cli::{Context, Exit, report};
use crate::{format, wording};

#[derive(Args)]
pub struct MoveArgs {
    /// Ids, titles or starts of ids, or - to read them from standard input
    #[arg(required = true, value_name = "SESSION")]
    sessions: Vec<String>,
    /// The profile that gets them
    #[arg(long, value_name = "PROFILE")]
    to: String,
}

pub fn run(context: &Context, args: &MoveArgs) -> Result<Exit> {
    let options = &context.options;
    let target = context.service.catalog().named(&args.to).map_err(|error| {
        error.with_hint("`petasos profiles` lists them, and `hermes profile create NAME` makes one")
    })?;
    let profile = target.name.as_str();
    let plan = context
        .plan_removal(Choice::Move { names: context.names(&args.sessions)?, to: target.id.clone() })?;
    let tell = |mut report: serde_json::Value, text: String| {
        report["to"] = profile.into();
        context.print(&report, text)
    };
    let what = format!("{} to the profile {profile}", amount(plan.doomed.len() as u64, &plan.size));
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
    let moved = context.act(actions::Move { plan: plan.clone(), to: target.id.clone() })?;
    super::warn_of(&moved.warnings);
    let what = amount(moved.conversations, &moved.size);
    let rest = match plan.doomed.len() as u64 - moved.conversations {
        0 => String::new(),
        count => format!(
            " It also has a copy of {}, of which the originals stay here.",
            format::counted(count, "more conversation")
        ),
    };
    tell(json!(moved), format!("Moved {what} to the profile {profile}.{rest}"))?;
    Ok(super::exit_after(moved.stopped))
}
