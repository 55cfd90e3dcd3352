//! `title`.

use petasos::Result;
use petasos::query::Naming;
use petasos::service::{actions, questions};

use crate::cli::{Context, Exit};
use crate::text;

pub fn run(context: &Context, session: &str, title: Option<String>) -> Result<Exit> {
    let (source, named) = if title.is_some() {
        context.locate(session, Naming::Plain)
    } else {
        context.locate_to_read(session)
    }?;
    let row = named.conversation;
    let Some(title) = title else {
        return context.print(&row, text::one_line(row.title.as_deref().unwrap_or_default()));
    };
    let action = actions::SetTitle { id: row.id, title };
    let (row, has) = match context.options.dry_run {
        true => (context.ask_in(&source, questions::PreviewTitle { action })?, "would have"),
        false => (context.act_in(&source, action)?.0, "now has"),
    };
    let title = row.title.as_ref().map_or("no title".into(), |title| format!("the title “{title}”"));
    context.print(&row, text::one_line(&format!("{} {has} {title}", row.id)))
}
