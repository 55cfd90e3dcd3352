//! `move`.

use clap::Args;
use petasos::Result;
use petasos::action::cleanup::{self, Reach, Removal};
use petasos::export::{check_transfer, transfer};
use petasos::store::Reader;
use serde_json::json;

use super::remove::{amount, as_json, preview, refusal};
use crate::cli::context::Context;
use crate::cli::report::{self, Exit};
use crate::cli::{output, progress};
use crate::{format, wording};

#[derive(Args)]
pub struct MoveArgs {
    /// An id, a title or the start of an id
    #[arg(required = true, value_name = "SESSION")]
    sessions: Vec<String>,
    /// The profile that gets them
    #[arg(long, value_name = "PROFILE")]
    to: String,
}

pub fn run(context: &Context, args: &MoveArgs) -> Result<Exit> {
    let options = &context.options;
    let home = context.home().with_profile(&args.to).map_err(|error| {
        error.with_hint("`petasos profiles` lists them, and `hermes profile create NAME` makes one")
    })?;
    let target = Reader::new(home, context.patience().clone());
    let profile = target.home().profile();
    [&context.reader, &target].into_iter().try_for_each(|store| context.settle(store, &args.sessions))?;
    let plan =
        cleanup::plan_delete(&context.reader, &args.sessions, Reach::Conversation, context.clock.now())?;
    refusal("move", &plan.spared).map_or(Ok(()), Err)?;
    check_transfer(&context.reader, &target, &plan)?;
    let tell = |mut report: serde_json::Value, text: String| {
        report["to"] = profile.into();
        if options.json { output::json(&report) } else { output::line(text) }
    };

    let what = format!("{} to the profile {profile}", amount(plan.doomed.len() as u64, &plan.size));
    if !options.json && (options.dry_run || !options.yes) {
        preview(context, &plan);
        report::note(wording::what_a_move_leaves());
    }
    if options.dry_run {
        return tell(as_json(&plan), format!("This would move {what}.")).map(|()| Exit::DONE);
    }
    if !context.confirm(&format!("Move {what}?"))? {
        return tell(json!(Removal::default()), "Nothing was moved.".into()).map(|()| Exit::DONE);
    }
    let moved = context.act(|from| {
        context.act_in(&target, |to| progress::show(|step| transfer(from, to, &plan, &context.clock, step)))
    })?;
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
    let stopped = moved.stopped.or(refusal("delete the original of", &moved.spared));
    Ok(super::exit_after(stopped))
}
