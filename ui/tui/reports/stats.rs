//! Use and cost.

use std::collections::BTreeMap;

use jiff::civil::Date;
use petasos::Clock;
use petasos::query::Stats;
use petasos::query::insights::{Group, Insights, Usage};

use super::{Entry, Lead, Report, share};
use crate::{format, wording};

/// The periods that Left and Right step through, in days. 0 is all time.
pub const PERIODS: [u32; 5] = [7, 30, 90, 365, 0];
pub const USUAL_PERIOD: u32 = 30;
const COLUMNS: &[&str] = &["sessions", "messages", "tokens", "cached", "cost"];
const MOST_ROWS: usize = 10;

/// Use by day.
pub struct Chart {
    pub first: Date,
    pub today: Date,
    pub days: BTreeMap<Date, Usage>,
}

pub fn report(insights: &Insights, store: &Stats, days: u32, clock: &Clock) -> Report {
    let period = if days == 0 {
        "All time".into()
    } else {
        format!("The last {}", format::counted(days.into(), "day"))
    };
    let total = &insights.total;
    let today = clock.local(clock.now()).date();
    let first =
        insights.since.map(|since| clock.local(since).date()).or(insights.by_day.first().map(|day| day.date));
    let by_day = insights.by_day.iter().map(|day| (day.date, day.usage)).collect();
    let (conversations, size) =
        (format::counted(store.conversations, "conversation"), format::bytes(store.bytes));
    let mut report = Report {
        title: format!("{period}, in a store of {conversations} and {size}"),
        totals: COLUMNS.iter().copied().zip(figures(total)).collect(),
        chart: first.map(|first| Chart { first: first.min(today), today, days: by_day }),
        remarks: wording::remarks(insights, days).join(" "),
        if_empty: ("Nothing was used in this period", "Right and Left change the period."),
        ..Report::default()
    };
    report.totals.rotate_right(1);
    report.totals.push(("tool calls", format::count(total.tool_calls)));
    let changes = insights.changes().into_iter().map(|change| Entry {
        remark: change.kind.replace('_', " "),
        figures: vec![
            wording::amount(insights, &change.before),
            wording::amount(insights, &change.now),
            wording::difference(insights, &change),
        ],
        lead: match (change.conversation, change.filter) {
            (Some(row), _) => Lead::Conversation(row.into(), None),
            (_, filter) => filter.map_or(Lead::Nowhere, |it| Lead::List(it.into())),
        },
        label: change.label,
        ..Entry::default()
    });
    report.section("What changed", &["before", "now", "change"], changes);
    report.section("Models", COLUMNS, groups(&insights.by_model, |name| name));
    report.section("Sources", COLUMNS, groups(&insights.by_source, |name| name));
    report.section("Cron jobs", COLUMNS, groups(&insights.by_cron_job, |name| name));
    let folders =
        groups(&insights.by_workspace, |path| path.rsplit('/').find(|it| !it.is_empty()).unwrap_or(path));
    report.section("Workspaces", COLUMNS, folders);

    let most = insights.costliest.iter().map(|it| it.usage.tokens).max();
    let costliest = insights.costliest.iter().map(|it| {
        let label = wording::on_host(&it.conversation.host, it.conversation.label().to_owned());
        entry(&label, &it.usage, most, Lead::Conversation(it.conversation.clone().into(), None))
    });
    report.section("Costliest conversations", COLUMNS, costliest);
    let tools = insights.tools.iter().take(MOST_ROWS).map(|(name, calls)| Entry {
        label: name.clone(),
        share: share(*calls, insights.tools.first().map(|(_, most)| *most)),
        figures: vec![format::count(*calls)],
        ..Entry::default()
    });
    report.section("Tools", &["calls"], tools);
    let most = insights.by_day.iter().map(|day| day.usage.tokens).max();
    let days = insights.by_day.iter().rev().map(|day| {
        let label = day.date.strftime("%a %-d %b %Y").to_string();
        entry(&label, &day.usage, most, Lead::List(day.filter.clone().into()))
    });
    report.section("Days", COLUMNS, days);
    report
}

fn groups(groups: &[Group], short: fn(&str) -> &str) -> impl Iterator<Item = Entry> {
    let most = groups.first().map(|group| group.usage.tokens);
    groups.iter().take(MOST_ROWS).map(move |group| {
        let lead = group.filter.clone().map_or(Lead::Nowhere, |it| Lead::List(it.into()));
        entry(short(&group.label), &group.usage, most, lead)
    })
}

fn entry(label: &str, usage: &Usage, most: Option<u64>, lead: Lead) -> Entry {
    let (share, figures) = (share(usage.tokens, most), figures(usage));
    Entry { label: label.to_owned(), share, figures, lead, ..Entry::default() }
}

fn figures(usage: &Usage) -> Vec<String> {
    let cached = usage.cache_share().map_or("-".into(), |share| format!("{:.0}%", share * 100.0));
    let [sessions, messages] = [usage.sessions, usage.messages].map(format::count);
    vec![sessions, messages, format::compact(usage.tokens), cached, format::cost(usage)]
}
