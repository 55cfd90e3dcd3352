//! `branch`.

use petasos::Result;
use petasos::query::Naming;
use petasos::service::{actions, questions};
use serde_json::json;

use crate::cli::{Context, Exit, output, report, rows};
use crate::{format, text};

pub fn run(context: &Context, session: &str, at: Option<i64>, title: Option<String>) -> Result<Exit> {
    let (source, named) = context.locate(session, Naming::Plain)?;
    let parent = named.conversation;
    let describe = |title: &str, count| {
        format!("{} into “{title}”, with {}.", rows::name(&parent), format::counted(count, "message"))
    };
    let action = actions::Branch { id: parent.id.clone(), at, title };
    if context.options.dry_run {
        let (title, count) = context.ask_in(&source, questions::PreviewBranch { action })?;
        if context.options.json {
            output::json(&json!({ "parent_id": parent.id, "title": title, "message_count": count }))?;
        }
        report::note(format!("Would branch {}", describe(&title, count)));
        return Ok(Exit::DONE);
    }
    let row = context.act_in(&source, action)?;
    report::note(format!("Branched {}", describe(row.label(), row.message_count)));
    // The id alone, for `petasos resume "$(petasos branch ...)"`.
    context.print(&row, text::one_line(&row.id))
}
