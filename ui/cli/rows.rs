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

    if output::terminal_width().is_none() {
        return output::raw(&rows.iter().map(tab_separated).collect::<String>());
    }
    let several_profiles = rows.iter().any(|row| row.origin != context.source.id);
    let mut table = Table::default();
    let now = context.clock.now();
    for row in rows {
        let workspace = row.workspace.as_deref().and_then(|path| Path::new(path).file_name()?.to_str());
        let label = if row.label().is_empty() { "(empty)" } else { row.label() };
        let (pin, archived) =
            (if row.pinned { "★ " } else { "" }, if row.archived { "[archived] " } else { "" });
        let (incomplete, kept) = (
            if row.incomplete { "[incomplete] " } else { "" },
            if row.only_kept { "[only kept] " } else { "" },
        );
        table.add([
            ("Title", Fit::Cut, text::cut(&format!("{pin}{archived}{incomplete}{kept}{label}"), 72)),
            ("Profile", Fit::Optional, if several_profiles { row.profile.clone() } else { String::new() }),
            ("Active", Fit::Number, format::age(row.last_active, now)),
            ("Source", Fit::Optional, text::cut(&row.source, 12)),
            ("Messages", Fit::Number, format::count(row.message_count)),
            ("Workspace", Fit::Optional, text::cut(workspace.unwrap_or_default(), 20)),
            ("Id", Fit::Whole, row.id.clone()),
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
