//! `insights`.

use clap::Args;
use petasos::Result;
use petasos::model::Archived;
use petasos::query::insights::{Booking, Group, Insights, Usage};
use petasos::service::questions;
use serde_json::{Map, Value, json};

use super::{BOLD, styled};
use crate::cli::filters::{ArchivedArgs, FilterArgs};
use crate::cli::table::{Fit, Table};
use crate::cli::{Context, Exit, output, report, table};
use crate::format::{compact, cost};
use crate::{format, text, wording};

/// A terminal shows this many rows of each table.
const TOP: usize = 8;
const USUAL_DAYS: u32 = 30;
const LATEST_DAYS: usize = 14;
const BAR_CELLS: usize = 14;

#[derive(Args)]
pub struct InsightsArgs {
    /// The period, or 0 for all time [default: 30, or all time if a filter asks for older conversations]
    #[arg(long, value_name = "N")]
    days: Option<u32>,
    /// The date under which usage is counted
    #[arg(long, value_enum, default_value = "start")]
    by: By,
    #[command(flatten)]
    archived: ArchivedArgs,
    #[command(flatten)]
    filters: FilterArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    /// When its session began, as in `hermes insights`
    Start,
    /// When it happened, compared with the period before
    Activity,
}

impl InsightsArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let mut filter = self.filters.to_filter(context)?;
        filter.archived = self.archived.choice(Archived::Include);
        let usual_start = context.clock.now() - f64::from(USUAL_DAYS + 1) * 86_400.0;
        let reaches_back = filter.active_before.or(filter.started_before).is_some()
            || filter.active_since.or(filter.started_since).is_some_and(|at| at < usual_start);
        let days = self.days.unwrap_or(if reaches_back { 0 } else { USUAL_DAYS });
        let booking = match self.by {
            By::Start => Booking::Start,
            By::Activity => Booking::Activity,
        };
        let answers = context.ask_all(questions::Insights { booking, days, filter })?;
        let insights = &answers.found;
        if context.options.json {
            output::json(&as_json(insights, days))?;
        } else if output::terminal_width().is_none() {
            output::raw(&tab_separated(insights))?;
            if insights.older_active + insights.estimated_sessions > 0 {
                wording::remarks(insights, days).iter().for_each(report::note);
            }
        } else {
            draw(context, insights, days)?;
        }
        answers.exit()
    }
}

fn as_json(insights: &Insights, days: u32) -> Value {
    let total = &insights.total;
    let role = |name: &str| insights.roles.get(name).copied().unwrap_or(0);
    let by_day = insights.by_day.iter().map(|day| {
        let mut row = Map::from_iter([("day".to_owned(), day.date.to_string().into())]);
        row.extend(json!(day.usage).as_object().cloned().unwrap_or_default());
        row
    });
    json!({
        "days": days,
        "since": insights.since,
        "total_sessions": total.sessions,
        "total_messages": total.messages,
        "total_tool_calls": total.tool_calls,
        "total_input_tokens": total.input_tokens,
        "total_output_tokens": total.output_tokens,
        "total_cache_read_tokens": total.cache_read_tokens,
        "total_cache_write_tokens": total.cache_write_tokens,
        "total_tokens": total.tokens,
        "cost_usd": total.cost_usd,
        "unpriced_sessions": total.unpriced_sessions,
        "user_messages": role("user"),
        "assistant_messages": role("assistant"),
        "tool_messages": role("tool"),
        "tools": insights.tools.iter().map(|(name, count)| (name.clone(), json!(count))).collect::<Map<_, _>>(),
        "by_day": by_day.collect::<Vec<_>>(),
        "by_model": insights.by_model,
        "by_source": insights.by_source,
        "by_cron_job": insights.by_cron_job,
        "by_workspace": insights.by_workspace,
        "costliest": insights.costliest,
        "older_active": insights.older_active,
        "estimated_sessions": insights.estimated_sessions,
        "previous": insights.previous.as_ref().map(|previous| &previous.total),
        "changes": insights.changes(),
    })
}

fn breakdowns(insights: &Insights) -> [(&'static str, &[Group]); 4] {
    [
        ("Model", &insights.by_model),
        ("Source", &insights.by_source),
        ("Cron job", &insights.by_cron_job),
        ("Workspace", &insights.by_workspace),
    ]
}

/// Kind, name, sessions, messages, tokens, tokens read from the cache and cost. A tool has only its count.
fn tab_separated(insights: &Insights) -> String {
    let line = |kind: &str, name: &str, usage: &Usage| {
        let Usage { sessions, messages, tokens, cache_read_tokens, .. } = usage;
        let (name, cost) = (text::one_line(name), usage.cost_usd.map(|cost| format!("{cost:.6}")));
        let cost = cost.as_deref().unwrap_or("unknown");
        format!("{kind}\t{name}\t{sessions}\t{messages}\t{tokens}\t{cache_read_tokens}\t{cost}\n")
    };
    let mut lines = line("total", "", &insights.total);
    lines.extend(insights.by_day.iter().map(|day| line("day", &day.date.to_string(), &day.usage)));
    for (heading, groups) in breakdowns(insights) {
        let kind = heading.to_lowercase().replace(' ', "_");
        lines.extend(groups.iter().map(|group| line(&kind, &group.label, &group.usage)));
    }
    lines.extend(insights.costliest.iter().map(|it| line("conversation", &it.conversation.id, &it.usage)));
    lines.extend(
        insights.tools.iter().map(|(name, count)| format!("tool\t{}\t{count}\n", text::one_line(name))),
    );
    lines
}

fn draw(context: &Context, insights: &Insights, days: u32) -> Result<()> {
    let period = if days == 0 {
        "All time".to_owned()
    } else {
        format!("The last {}", format::counted(days.into(), "day"))
    };
    let remarks = || wording::remarks(insights, days).iter().try_for_each(output::line);
    if insights.total.sessions == 0 {
        remarks()?;
        return output::line(format!(
            "{period}: no sessions.{}",
            if days > 0 { " --days 0 counts all time." } else { "" }
        ));
    }
    output::raw(&(styled(context, BOLD, &period) + "\n"))?;
    table::print_pairs(&totals(&insights.total))?;
    remarks()?;
    let mut changes = Table::default();
    for change in insights.changes() {
        changes.add([
            ("What changed", Fit::Cut, text::cut(&change.label, 48)),
            ("Kind", Fit::Optional, change.kind.replace('_', " ")),
            ("Before", Fit::Number, wording::amount(insights, &change.before)),
            ("Now", Fit::Number, wording::amount(insights, &change.now)),
            ("Change", Fit::Number, wording::difference(insights, &change)),
        ]);
    }
    if !changes.is_empty() {
        section(context, &changes, 0)?;
    }
    let latest = &insights.by_day[insights.by_day.len().saturating_sub(LATEST_DAYS)..];
    let rows: Vec<_> =
        latest.iter().map(|day| (day.date.strftime("%a %Y-%m-%d").to_string(), day.usage)).collect();
    usage_table(context, "Day", &rows, insights.by_day.len())?;
    for (heading, groups) in breakdowns(insights) {
        let rows: Vec<_> = groups.iter().take(TOP).map(|group| (group.label.clone(), group.usage)).collect();
        usage_table(context, heading, &rows, groups.len())?;
    }
    if let Some((_, most)) = insights.tools.first() {
        let mut table = Table::default();
        for (name, count) in insights.tools.iter().take(TOP) {
            table.add([
                ("Tool", Fit::Cut, name),
                ("Calls", Fit::Number, &format::count(*count)),
                ("", Fit::Optional, &bar(*count as f64 / (*most).max(1) as f64, BAR_CELLS)),
            ]);
        }
        section(context, &table, insights.tools.len().saturating_sub(TOP))?;
    }
    if insights.costliest.is_empty() {
        return Ok(());
    }
    let mut table = Table::default();
    for costly in insights.costliest.iter().take(TOP) {
        let row = &costly.conversation;
        let place = crate::cli::rows::place(context, row).unwrap_or_default();
        table.add([
            ("Costliest", Fit::Cut, text::cut(row.label(), 60).as_str()),
            ("Where", Fit::Optional, &place),
            ("Cost", Fit::Whole, &cost(&costly.usage)),
            ("Id", Fit::Whole, &row.id),
        ]);
    }
    section(context, &table, 0)
}

fn totals(total: &Usage) -> [(&'static str, String); 5] {
    let (input, output) = (compact(total.input_tokens), compact(total.output_tokens));
    let (read, written) = (compact(total.cache_read_tokens), compact(total.cache_write_tokens));
    let cost = match (total.cost_usd, total.unpriced_sessions) {
        (Some(known), unpriced @ 1..) => {
            let unpriced = format::counted(unpriced, "session");
            format!("{}, and {unpriced} of unknown cost", format::dollars(known))
        }
        _ => cost(total),
    };
    let cache = format!("cache {read} read and {written} written");
    [
        ("Sessions", format::count(total.sessions)),
        ("Messages", format::count(total.messages)),
        ("Tool calls", format::count(total.tool_calls)),
        ("Tokens", format!("{}: {input} in, {output} out, {cache}", compact(total.tokens))),
        ("Cost", cost),
    ]
}

fn usage_table(context: &Context, heading: &'static str, rows: &[(String, Usage)], all: usize) -> Result<()> {
    let Some(most) = rows.iter().map(|(_, usage)| usage.tokens).max() else { return Ok(()) };
    let mut table = Table::default();
    for (label, usage) in rows {
        let cached = usage.cache_share().map(|share| format!("{:.0}%", share * 100.0));
        table.add([
            (heading, Fit::Cut, text::fit(label, text::width(&text::one_line(label)).clamp(18, 40))),
            ("Sessions", Fit::Number, format::count(usage.sessions)),
            ("Messages", Fit::Number, format::count(usage.messages)),
            ("Cost", Fit::Number, cost(usage)),
            ("Cached", Fit::Number, cached.unwrap_or_default()),
            ("Tokens", Fit::Number, compact(usage.tokens)),
            ("", Fit::Optional, bar(usage.tokens as f64 / most.max(1) as f64, BAR_CELLS)),
        ]);
    }
    section(context, &table, all - rows.len())
}

fn section(context: &Context, table: &Table, left_out: usize) -> Result<()> {
    output::raw("\n")?;
    table.print(context.colour())?;
    if left_out == 0 {
        Ok(())
    } else {
        output::line(format!("… and {} more, in --json", format::count(left_out as u64)))
    }
}

/// A bar of `share` of `cells`, to an eighth of a cell.
fn bar(share: f64, cells: usize) -> String {
    let eighths = (share.clamp(0.0, 1.0) * (cells * 8) as f64).ceil() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
