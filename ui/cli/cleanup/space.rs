//! `space` and `optimize`.

use clap::Args;
use petasos::Result;
use petasos::query::space::{Share, Space};
use petasos::service::{actions, questions};

use crate::cli::filters::Limit;
use crate::cli::table::{Fit, Table};
use crate::cli::{Context, Exit, output, report, table};
use crate::{format, text, wording};

#[derive(Args)]
pub struct SpaceArgs {
    /// How many of the largest rows to show in each list, or -1 for all. In JSON it limits only the conversations
    #[arg(long, value_name = "N", default_value = "10", allow_negative_numbers = true)]
    limit: Limit,
}

pub fn space(context: &Context, args: &SpaceArgs) -> Result<Exit> {
    let limit = args.limit.most();
    let space = context.ask(questions::Space { limit })?;
    if context.options.json {
        output::json(&space)?;
    } else if output::terminal_width().is_some() {
        for_people(context, &space, limit)?;
    } else {
        for_pipes(&space, limit)?;
    }
    note_saving(context, space.optimize_storage_bytes);
    Ok(Exit::DONE)
}

fn note_saving(context: &Context, bytes: Option<u64>) {
    if let Some(bytes) = bytes.filter(|_| !context.options.json) {
        report::note(wording::index_saving(&context.source, bytes));
    }
}

fn totals(space: &Space) -> [(&'static str, u64); 7] {
    [
        ("Store", space.bytes),
        ("  free pages", space.free_bytes),
        ("WAL", space.wal_bytes),
        ("Side files", space.side_file_bytes),
        ("Backups", space.backup_bytes),
        ("Trash", space.trash_bytes),
        ("Kept", space.kept_bytes),
    ]
}

fn shares(space: &Space) -> [(&'static str, &[Share]); 3] {
    [("Source", &space.by_source), ("Cron job", &space.by_cron_job), ("Conversation", &space.by_conversation)]
}

/// Each line is a kind, a name and a number of bytes.
fn for_pipes(space: &Space, limit: usize) -> Result<()> {
    let mut lines = String::new();
    let mut add = |kind: &str, name: &str, bytes: u64| {
        lines += &format!("{}\t{}\t{bytes}\n", kind.to_lowercase(), text::one_line(name))
    };
    totals(space).iter().for_each(|(name, bytes)| add("total", name.trim(), *bytes));
    space.by_table.iter().take(limit).for_each(|part| add(part.kind, &part.name, part.bytes));
    for (kind, rows) in shares(space) {
        rows.iter().take(limit).for_each(|share| add(kind, &share.name, share.size.bytes));
    }
    output::raw(&lines)
}

fn for_people(context: &Context, space: &Space, limit: usize) -> Result<()> {
    table::print_pairs(&totals(space).map(|(name, bytes)| (name, format!("{:>7}", format::bytes(bytes)))))?;
    if space.by_table.is_empty() {
        return Ok(());
    }
    let mut parts = Table::default();
    let whole = space.by_table.iter().map(|part| part.bytes).sum();
    for part in space.by_table.iter().take(limit) {
        parts.add([
            ("Table or index", Fit::Cut, part.name.as_str()),
            ("Size", Fit::Number, &format::bytes(part.bytes)),
            ("Share", Fit::Optional, &bar(part.bytes, whole)),
            ("Kind", Fit::Optional, part.kind),
        ]);
    }
    output::line("").and_then(|()| parts.print(context.colour()))?;
    let whole = space.by_source.iter().map(|share| share.size.bytes).sum();
    for (heading, rows) in shares(space).into_iter().filter(|(_, rows)| !rows.is_empty()) {
        let mut table = Table::default();
        for Share { name, title, size, conversations, .. } in rows.iter().take(limit) {
            let last = match title {
                Some(_) => ("Id", Fit::Whole, name.clone()),
                None => ("Conversations", Fit::Number, format::count(*conversations)),
            };
            let label = text::cut(title.as_ref().unwrap_or(name), 48);
            table.add([
                (heading, Fit::Cut, label),
                ("About", Fit::Number, format::bytes(size.bytes)),
                ("Share", Fit::Optional, bar(size.bytes, whole)),
                ("Messages", Fit::Number, format::count(size.messages)),
                last,
            ]);
        }
        output::line("").and_then(|()| table.print(context.colour()))?;
    }
    report::note("");
    report::note("To preview a cleanup: petasos prune --dry-run --source NAME, or --cron-job ID.");
    Ok(())
}

fn bar(part: u64, whole: u64) -> String {
    let percent = (part as f64 * 100.0 / whole.max(1) as f64).round() as usize;
    format!("{percent:>3}% {}", "━".repeat(percent.div_ceil(10)))
}

pub fn optimize(context: &Context, force: bool) -> Result<Exit> {
    if context.options.dry_run {
        let now = context.ask(questions::Footprint {})?;
        let [bytes, free, needed] = [now.bytes, now.free_bytes, now.needed_bytes].map(format::bytes);
        let text = format!(
            "The store takes {bytes}. This would give back at least {free}, and need {needed} of free disk space while it runs."
        );
        return context.print(&now, text).inspect(|_| note_saving(context, now.optimize_storage_bytes));
    }
    let done = context.act(actions::Optimize { force })?;
    let [before, after, freed] =
        [done.bytes_before, done.bytes_after, done.bytes_before.saturating_sub(done.bytes_after)]
            .map(format::bytes);
    let text = format!("The store went from {before} to {after}, which gave back {freed}.");
    context.print(&done, text).inspect(|_| note_saving(context, done.optimize_storage_bytes))
}
