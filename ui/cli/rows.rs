//! Conversations on stdout.

use std::path::Path;

use petasos::Result;
use petasos::model::Conversation;

use super::table::{Fit, Table};
use super::{Context, output, report};
use crate::{format, text};

/// As JSON, as a table, or for a pipe as id, last activity, source, message count, title and profile.
pub fn print(context: &Context, rows: &[Conversation]) -> Result<()> {
    if context.options.json {
        return output::json(&rows);
    }
    if rows.is_empty() {
        return Ok(());
    }
    if output::terminal_width().is_none() {
        return output::raw(&rows.iter().map(tab_separated).collect::<String>());
    }
    let several_profiles = rows.iter().any(|row| row.origin != context.source.id);
    let mut table = Table::new(&[
        ("Title", Fit::Cut),
        ("Profile", Fit::Optional),
        ("Active", Fit::Number),
        ("Source", Fit::Optional),
        ("Messages", Fit::Number),
        ("Workspace", Fit::Optional),
        ("Id", Fit::Whole),
    ]);
    let now = context.clock.now();
    for row in rows {
        let workspace = row.workspace.as_deref().and_then(|path| Path::new(path).file_name()?.to_str());
        let label = if row.label().is_empty() { "(empty)" } else { row.label() };
        let (pin, archived) =
            (if row.pinned { "★ " } else { "" }, if row.archived { "[archived] " } else { "" });
        let incomplete = if row.incomplete { "[incomplete] " } else { "" };
        table.add([
            text::cut(&format!("{pin}{archived}{incomplete}{label}"), 72),
            if several_profiles { row.profile.clone() } else { String::new() },
            format::age(row.last_active, now),
            text::cut(&row.source, 12),
            format::count(row.message_count),
            text::cut(workspace.unwrap_or_default(), 20),
            row.id.clone(),
        ]);
    }
    table.print(context.colour())
}

fn tab_separated(row: &Conversation) -> String {
    let active = row.last_active.map(format::iso).unwrap_or_default();
    let cells = [&row.id, &active, &row.source, &row.message_count.to_string(), row.label(), &row.profile];
    cells.map(text::one_line).join("\t") + "\n"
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
