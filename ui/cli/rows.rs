//! Conversations on stdout.

use petasos::Result;
use petasos::model::Conversation;

use super::table::{Fit, Table};
use super::{Context, output, report};
use crate::hosts::LOCAL;
use crate::{format, text, wording};

/// As JSON, as a table, or for a pipe as id, last activity, source, message count, title and profile.
pub fn print(context: &Context, rows: &[Conversation]) -> Result<()> {
    if context.options.json {
        return output::json(&rows);
    }

    if output::terminal_width().is_none() {
        return output::raw(
            &rows.iter().map(|row| tab_separated(row) + &end_of_line(context, &row.host)).collect::<String>(),
        );
    }
    let has_costs = rows.iter().any(|row| row.cost_usd > Some(0.0));
    let mut table = Table::default();
    let now = context.clock.now();
    for row in rows {
        let state = match &row.live {
            Some(live) if live.guessed => "[perhaps running] ",
            Some(live) if live.working => "[working] ",
            Some(_) => "[open] ",
            None if row.error.is_some() => "[failed] ",
            None => "",
        };

        let marks = [
            (row.pinned, "★ "),
            (row.archived, "[archived] "),
            (row.incomplete, "[incomplete] "),
            (row.only_kept, "[only kept] "),
        ];
        let marks: String = marks.into_iter().filter_map(|(holds, mark)| holds.then_some(mark)).collect();
        let cost = row.cost_usd.filter(|_| has_costs).map(format::dollars);
        table.add([
            ("Title", Fit::Cut, text::cut(&format!("{marks}{state}{}", wording::label(row)), 72)),
            ("Where", Fit::Whole, place(context, row).unwrap_or_default()),
            ("Active", Fit::Number, format::age(row.last_active, now)),
            ("Source", Fit::Optional, text::cut(&row.source, 12)),
            ("Messages", Fit::Number, format::count(row.total_messages)),
            ("Cost", Fit::Number, cost.unwrap_or_default()),
            ("Project", Fit::Optional, text::cut(row.project().unwrap_or_default(), 20)),
            ("Branch", Fit::Optional, text::cut(row.git_branch.as_deref().unwrap_or_default(), 20)),
            ("Id", Fit::Whole, row.id.clone()),
        ]);
    }
    table.print(context.colour())
}

/// The host and the profile, as far as the command covers several.
pub fn place(context: &Context, row: &Conversation) -> Option<String> {
    context
        .covers_several()
        .then(|| wording::place(row.host.as_deref(), &row.profile, context.choice.is_several()))
}

/// Ends a line for a pipe. It has a last column for the host only if hosts were asked for.
pub fn end_of_line(context: &Context, host: &Option<String>) -> String {
    if context.options.names_hosts() {
        format!("\t{}\n", host.as_deref().unwrap_or(LOCAL))
    } else {
        "\n".into()
    }
}

fn tab_separated(row: &Conversation) -> String {
    let active = row.last_active.map(format::iso).unwrap_or_default();
    let cells = [&row.id, &active, &row.source, &row.message_count.to_string(), row.label(), &row.profile];
    cells.map(text::one_line).join("\t")
}

/// How a message refers to a conversation.
pub fn name(row: &Conversation) -> String {
    match row.label() {
        "" => row.id.clone(),
        label => format!("“{}” ({})", text::cut(label, 100), row.id),
    }
}

/// The first few of the conversations that a question is about, on stderr.
pub fn preview(rows: &[Conversation]) {
    const SHOWN: usize = 10;
    rows.iter()
        .take(SHOWN)
        .for_each(|row| report::note(format!("  {}  {}", row.id, text::cut(row.label(), 50))));
    if rows.len() > SHOWN {
        report::note(format!("  and {} more", format::count((rows.len() - SHOWN) as u64)));
    }
}
