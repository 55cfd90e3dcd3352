//! `delete` and `prune`: a preview, a question, and the work.

use clap::Args;
use petasos::Result;
use petasos::action::cleanup::{Disposal, KEPT_DAYS, Plan, PruneRequest, Reach, Removal, Skipped};
use petasos::model::Archived;
use petasos::query::space::Size;
use petasos::service::{Choice, Removing, actions};
use serde_json::json;

use crate::cli::filters::{ArchivedArgs, FilterArgs};
use crate::cli::table::{Fit, Table};
use crate::cli::{Context, Exit, filters, output, report, rows, table};
use crate::{format, text, wording};

/// Conversations named before a question. A dry run names them all.
const SHOWN: usize = 12;

#[derive(Args)]
pub struct DeleteArgs {
    /// Ids, titles or starts of ids, or - to read them from standard input
    #[arg(required = true, value_name = "SESSION")]
    sessions: Vec<String>,
    /// Delete only this session of a compressed conversation, as Hermes does
    #[arg(long)]
    segment: bool,
    /// Delete even an open conversation that was active in the last ten minutes, unless it is known to be running
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    trash: TrashArgs,
}

#[derive(Args)]
pub struct PruneArgs {
    /// Pinned conversations too
    #[arg(long)]
    include_pinned: bool,
    /// Include conversations that were never ended, unless they are running
    #[arg(long)]
    include_open: bool,
    #[command(flatten)]
    archived: ArchivedArgs,
    #[command(flatten)]
    trash: TrashArgs,
    /// Copy them to the kept store first, so that nothing is lost
    #[arg(long = "keep")]
    keep_first: bool,
    /// Hermes needs this to prune a store that is in use; petasos does not
    #[arg(long = "force", hide = true)]
    _force: bool,
    #[command(flatten)]
    filters: FilterArgs,
    /// The runs of this cron job
    #[arg(long, value_name = "ID", help_heading = "Filters")]
    cron_job: Option<String>,
}

#[derive(Args)]
struct TrashArgs {
    /// Skip the trash, as on a full disk. There is no undo, and it is not a secure erase
    #[arg(long)]
    no_trash: bool,
}

impl TrashArgs {
    fn choice(&self) -> Disposal {
        if self.no_trash { Disposal::Nothing } else { Disposal::InTrash }
    }
}

pub fn delete(context: &Context, args: &DeleteArgs) -> Result<Exit> {
    let reach = if args.segment { Reach::Segment } else { Reach::Conversation };
    let wait = context.options.wait.unwrap_or_default();
    let plan = context.plan_removal(Choice::Delete {
        names: context.names(&args.sessions)?,
        reach,
        wait,
        force: args.force,
    })?;
    if plan.doomed.is_empty()
        && let Some(error) = Removing::Delete.refusal(&plan.spared)
    {
        return Err(error);
    }
    let Some(removal) = carry_out(context, &plan, args.trash.choice())? else { return Ok(Exit::DONE) };
    match (Removing::Delete.refusal(&removal.spared), &removal.stopped) {
        (Some(error), None) if removal.conversations + removal.size.messages == 0 => Err(error),
        (refusal, stopped) => Ok(super::exit_after(stopped.clone().or(refusal))),
    }
}

pub fn prune(context: &Context, args: &PruneArgs) -> Result<Exit> {
    let mut request = PruneRequest::from(args.filters.to_filter(context)?);
    request.filter.cron_job.clone_from(&args.cron_job);
    request.filter.archived = args.archived.choice(Archived::Exclude);
    (request.include_pinned, request.include_open) = (args.include_pinned, args.include_open);
    request.keep_first = args.keep_first;
    let plan = context.plan_removal(Choice::Prune(request.clone().into()))?;
    if !context.options.json {
        if !request.filter.has_conditions() {
            let days = PruneRequest::DEFAULT_DAYS;
            report::note(format!(
                "With no filter, prune selects conversations that have been idle for {days} days."
            ));
        }
        plan.filter().inspect(|filter| filters::note_rule(context, filter));
        if plan.doomed.is_empty() && plan.spared.is_empty() {
            report::note("No conversation matches.");
        }
        filters::note_left_out(&[
            (plan.left_out.open, "never ended", "--include-open"),
            (plan.left_out.archived, "archived", "--include-archived"),
        ]);
    }
    let removal = carry_out(context, &plan, args.trash.choice())?;
    Ok(super::exit_after(removal.and_then(|removal| removal.stopped)))
}

/// `None` after a dry run, or if the user said no.
fn carry_out(context: &Context, plan: &Plan, disposal: Disposal) -> Result<Option<Removal>> {
    let options = &context.options;
    if options.dry_run && options.json {
        return output::json(&as_json(plan)).map(|()| None);
    }
    let what = amount(plan.doomed.len() as u64, &plan.size);
    wording::kept_copies(plan).into_iter().for_each(report::note);
    if options.dry_run {
        table(context, plan)?;
        note_spared(&plan.spared);
        report::note(format!("This would delete {what}, and free {}.", freed(&plan.size)));
        return Ok(None);
    }
    if !options.json && !options.yes {
        preview(context, plan);
    }
    if !options.json {
        note_spared(&plan.spared);
    }
    let question = match disposal {
        Disposal::InTrash => format!("Move {what} to the trash, and free {}?", freed(&plan.size)),
        _ => format!("Delete {what} for good, with no undo?"),
    };
    if !plan.doomed.is_empty() && !context.confirm(&question)? {
        report::note("Nothing was deleted.");
        return if options.json { output::json(&Removal::default()) } else { Ok(()) }.map(|()| None);
    }
    let removal = context.act(actions::Remove { plan: plan.clone(), disposal })?;
    super::warn_of(&removal.warnings);
    if options.json {
        let mut json = json!(removal);
        json["kept_copies_left"] = copies_left(plan).min(removal.conversations).into();
        output::json(&json)?;
    } else {
        note_spared(removal.spared.get(plan.spared.len()..).unwrap_or_default());
        if plan.keeps_first() && removal.conversations > 0 {
            output::line(
                "Each was copied to the kept store first, so you can go on searching and resuming it.",
            )?;
        }
        tell(&removal)?;
    }
    if disposal == Disposal::Nothing && removal.conversations > 0 && !plan.keeps_first() {
        report::note(
            "This is not a secure erase. Copies of the text can remain in state.db, its search indexes and its WAL, \
             even after `optimize`, and in backups, exports, Hermes' logs and memories, and earlier trash.",
        );
    }
    Ok(Some(removal))
}

fn copies_left(plan: &Plan) -> u64 {
    match plan.kept_copies() {
        _ if plan.keeps_first() => plan.doomed.len() as u64,
        (_, true) => 0,
        (count, false) => count,
    }
}

pub(super) fn tell(removal: &Removal) -> Result<()> {
    if removal.conversations == 0 {
        return output::line(match (removal.size.messages, &removal.trash_id) {
            (0, None) => "Nothing was deleted.".to_owned(),
            (0, Some(id)) => {
                format!("No conversation was deleted whole, and part of one is in the trash entry {id}.")
            }
            (count, _) => {
                format!("Deleted {} for good, but no whole conversation.", format::counted(count, "message"))
            }
        });
    }
    output::line(format!("Deleted {}.", amount(removal.conversations, &removal.size)))?;
    if let Some(id) = &removal.trash_id {
        output::line(report::in_place(&format!(
            "`petasos undo {id}` brings it back, for {KEPT_DAYS} days."
        )))?;
    }
    if removal.size.bytes > 10_000_000 {
        report::note(report::in_place(&format!(
            "Hermes will reuse the {} that was freed. Run `petasos optimize` to get the disk space back.",
            format::bytes(removal.size.bytes)
        )));
    }
    Ok(())
}

pub(super) fn amount(conversations: u64, size: &Size) -> String {
    let (sessions, messages) =
        (format::counted(size.sessions, "session"), format::counted(size.messages, "message"));
    let parts = if size.sessions == conversations { messages } else { format!("{sessions}, {messages}") };
    format!("{} ({parts})", format::counted(conversations, "conversation"))
}

fn freed(size: &Size) -> String {
    format!("about {} in the store", format::bytes(size.bytes))
}

/// On stderr, beside the question: the largest, since those are the ones to think twice about.
pub(super) fn preview(context: &Context, plan: &Plan) {
    let mut largest: Vec<_> = plan.doomed.iter().collect();
    largest.sort_by_key(|doomed| std::cmp::Reverse(doomed.size.bytes));
    for doomed in largest.iter().take(SHOWN) {
        let (row, size) = (&doomed.conversation, format::bytes(doomed.size.bytes));
        let age = format::age(row.last_active, context.clock.now());
        report::note(format!("  {}  {age:>4}  {size:>7}  {}", text::fit(row.label(), 32), doomed.id()));
    }
    if largest.len() > SHOWN {
        report::note(format!(
            "  … and {} smaller; --dry-run lists them all.",
            format::count((largest.len() - SHOWN) as u64)
        ));
    }
}

fn table(context: &Context, plan: &Plan) -> Result<()> {
    let mut table = Table::default();
    for doomed in &plan.doomed {
        let row = &doomed.conversation;
        table.add([
            ("Title", Fit::Cut, text::cut(row.label(), 72)),
            ("Active", Fit::Number, format::age(row.last_active, context.clock.now())),
            ("Size", Fit::Number, table::bytes(doomed.size.bytes)),
            ("Source", Fit::Optional, row.source.clone()),
            ("Messages", Fit::Number, table::count(doomed.size.messages)),
            ("Id", Fit::Whole, doomed.id().to_owned()),
        ]);
    }
    table.print(context.colour())
}

fn note_spared(spared: &[Skipped]) {
    for Skipped { conversation, why, .. } in spared.iter().take(SHOWN) {
        report::note(format!("Sparing {}: {why}.", rows::name(conversation)));
    }
    if spared.len() > SHOWN {
        report::note(format!("Sparing {} more; --json lists them all.", spared.len() - SHOWN));
    }
}

pub(super) fn as_json(plan: &Plan) -> serde_json::Value {
    let doomed = plan.doomed.iter().map(|it| {
        json!({"id": it.id(), "title": it.conversation.title, "session_ids": it.sessions, "messages": it.size.messages, "bytes": it.size.bytes, "files": it.files})
    });
    json!({
        "dry_run": true, "conversations": plan.doomed.len(), "sessions": plan.size.sessions,
        "messages": plan.size.messages, "bytes": plan.size.bytes, "stored_bytes": plan.size.stored_bytes,
        "rule": plan.filter().map(filters::rule_as_json), "trash_id": null, "spared": plan.spared,
        "left_out": plan.left_out, "kept_copies_left": copies_left(plan), "doomed": doomed.collect::<Vec<_>>(),
    })
}
