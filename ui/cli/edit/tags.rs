//! `tag`, `untag` and `note`.

use petasos::Result;
use petasos::query::Naming;
use petasos::service::{actions, questions};

use crate::cli::{Context, Exit};
use crate::text;

#[derive(clap::Args)]
pub struct TagArgs {
    /// An id, a title or the start of an id, or - to read ids from standard input
    session: String,
    /// One word each; case is ignored
    #[arg(value_name = "TAG", required = true)]
    tags: Vec<String>,
}

impl TagArgs {
    pub fn run(self, context: &Context, is_on: bool) -> Result<Exit> {
        let is_piped = self.session == "-";
        let named = context.locate_all(&[self.session])?;
        let (mut rows, has) = (Vec::new(), if context.options.dry_run { "would have" } else { "now has" });
        for (source, ids) in context.sources()?.group(&named)? {
            let action = actions::SetTags { ids, tags: self.tags.clone(), is_on };
            rows.extend(if context.options.dry_run {
                context.ask_in(&source, questions::PreviewTags { action })
            } else {
                context.act_in(&source, action)
            }?);
        }
        let lines = rows.iter().map(|row| {
            let tags = if row.tags.is_empty() {
                "no tag".into()
            } else {
                format!("the tags {}", row.tags.join(", "))
            };
            text::one_line(&format!("{} {has} {tags}", row.id))
        });
        let lines = lines.collect::<Vec<_>>().join("\n");
        if is_piped { context.print(&rows, lines) } else { context.print(&rows.first(), lines) }
    }
}

/// With no text, it shows the note.
pub fn note(context: &Context, session: &str, text: Option<String>) -> Result<Exit> {
    let Some(text) = text else {
        let row = context.locate_to_read(session)?.1.conversation;
        return context.print(&row, row.note.as_deref().unwrap_or_default());
    };
    let (source, named) = context.locate(session, Naming::Plain)?;
    let action = actions::SetNote { id: named.conversation.id, text };
    let (row, has) = match context.options.dry_run {
        true => (context.ask_in(&source, questions::PreviewNote { action })?, "would have"),
        false => (context.act_in(&source, action)?, "now has"),
    };
    let note = if row.note.is_some() { "that note" } else { "no note" };
    context.print(&row, format!("{} {has} {note}", text::one_line(&row.id)))
}
