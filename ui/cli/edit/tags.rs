//! `tag` and `untag`.

use petasos::Result;
use petasos::query::Naming;
use petasos::service::{actions, questions};

use crate::cli::{Context, Exit};
use crate::text;

#[derive(clap::Args)]
pub struct TagArgs {
    /// An id, a title, or the start of an id
    session: String,
    /// One word each, in any case
    #[arg(value_name = "TAG", required = true)]
    tags: Vec<String>,
}

impl TagArgs {
    pub fn run(self, context: &Context, is_on: bool) -> Result<Exit> {
        let (source, named) = context.locate(&self.session, Naming::Plain)?;
        let action = actions::SetTags { ids: vec![named.conversation.id.clone()], tags: self.tags, is_on };
        let (mut rows, has) = match context.options.dry_run {
            true => (context.ask_in(&source, questions::PreviewTags { action })?, "would have"),
            false => (context.act_in(&source, action)?, "now has"),
        };
        let row = rows.pop().unwrap_or(named.conversation);
        let tags =
            if row.tags.is_empty() { "no tag".into() } else { format!("the tags {}", row.tags.join(", ")) };
        context.print(&row, text::one_line(&format!("{} {has} {tags}", row.id)))
    }
}
