//! `pin`, `unpin`, `archive` and `unarchive`.

use clap::Args;
use petasos::action::Flag;
use petasos::model::{Archived, Conversation, Filter};
use petasos::service::{actions, questions};
use petasos::{Error, Result};

use crate::cli::filters::FilterArgs;
use crate::cli::{Context, Exit, filters, report, rows};
use crate::{format, wording};

#[derive(Args)]
pub struct Sessions {
    /// Ids, titles or starts of ids, or - to read them from standard input
    #[arg(value_name = "SESSION", required = true)]
    names: Vec<String>,
}

#[derive(Args)]
pub struct Selection {
    /// Ids, titles or starts of ids, or - to read them from standard input
    #[arg(value_name = "SESSION")]
    names: Vec<String>,
    /// Let a filter archive conversations that have not ended
    #[arg(long)]
    include_open: bool,
    /// Let a filter archive pinned conversations
    #[arg(long)]
    include_pinned: bool,
    #[command(flatten)]
    filters: FilterArgs,
}

impl Sessions {
    pub fn pin(self, context: &Context, pinned: bool) -> Result<Exit> {
        set_flag(context, context.locate_all(&self.names)?, Flag::Pinned(pinned), None)
    }
}

impl Selection {
    pub fn run(self, context: &Context, archived: bool) -> Result<Exit> {
        let flag = Flag::Archived(archived);
        let mut filter = self.filters.to_filter(context)?;
        match (self.names.is_empty(), filter.has_conditions()) {
            (false, false) => return set_flag(context, context.locate_all(&self.names)?, flag, None),
            (true, true) => {}
            _ => {
                return Err(Error::usage("give either sessions or filters").with_hint(
                    "name conversations by id or title, or select them with a flag such as --older-than 30d",
                ));
            }
        }
        if archived {
            filter.ended_only = !self.include_open;
            filter.pinned = (!self.include_pinned).then_some(false);
        } else {
            filter.archived = Archived::Only;
        }
        let answers = context.ask_all(questions::PlanFlag { filter: filter.clone() })?;
        let (matches, open, pinned) = answers.found.clone();
        if context.options.dry_run || !context.options.yes {
            filters::note_rule(context, &filter);
        }
        filters::note_left_out(&[
            (open, "never ended", "--include-open"),
            (pinned, "pinned", "--include-pinned"),
        ]);
        if !matches.is_empty() && !context.options.yes && !context.options.dry_run {
            rows::preview(&matches);
            let (verb, count) = (if archived { "Archive" } else { "Unarchive" }, matches.len() as u64);
            if !context.confirm(&format!("{verb} {}?", format::counted(count, "conversation")))? {
                report::note("Nothing was changed.");
                return rows::print(context, &[]).map(|()| Exit::DONE);
            }
        }
        match set_flag(context, matches, flag, Some(filter))? {
            Exit::DONE => answers.exit(),
            failed => Ok(failed),
        }
    }
}

fn set_flag(
    context: &Context,
    mut changed: Vec<Conversation>,
    flag: Flag,
    still: Option<Filter>,
) -> Result<Exit> {
    let groups = context.sources()?.group(&changed)?.into_iter();
    let mut each = groups.map(|(source, ids)| (source, actions::SetFlag { ids, flag, still: still.clone() }));
    let (stopped, would_be) = if context.options.dry_run {
        each.try_for_each(|(source, action)| context.ask_in(&source, questions::PreviewFlag { action }))?;
        (None, "would be ")
    } else {
        let all =
            context.careful_call(|call| context.service.act_in_turn(each, |it| it.stopped.clone(), call))?;
        changed.clear();
        for (_, done) in all.done {
            if done.unknown_to_hermes {
                report::note(wording::PINS_ARE_OURS);
            }
            done.warnings.iter().for_each(report::warn);
            changed.extend(done.rows);
        }
        (all.stopped, "")
    };
    rows::print(context, &changed)?;
    let count = format::counted(changed.len() as u64, "conversation");
    report::note(format!("{count} {would_be}{}.", wording::flag(flag)));
    Ok(report::exit_with(stopped))
}
