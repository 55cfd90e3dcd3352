//! `files` and `commands`.

use petasos::Result;
use petasos::model::Archived;
use petasos::query::tool_uses::Sought;
use petasos::service::{Sources, questions};
use serde_json::json;

use crate::cli::context::Answers;
use crate::cli::filters::{FilterArgs, Limit};
use crate::cli::table::{self, Fit, Table};
use crate::cli::{Context, Exit, output, report, rows};
use crate::{text, wording};

#[derive(clap::Args)]
pub struct UseArgs {
    /// Only in this conversation
    #[arg(long, value_name = "SESSION")]
    session: Option<String>,
    /// How many to list, or -1 for all
    #[arg(long, value_name = "N", default_value = "50", allow_negative_numbers = true)]
    limit: Limit,
    #[command(flatten)]
    filters: FilterArgs,
}

impl UseArgs {
    pub fn run(self, context: &Context, sought: Sought) -> Result<Exit> {
        let mut filter = self.filters.to_filter(context)?;
        filter.archived = Archived::Include;
        let named = self.session.as_deref().map(|name| context.locate_to_read(name)).transpose()?;
        let sources = named
            .as_ref()
            .map_or_else(|| context.sources(), |(source, _)| Ok(Sources(vec![source.clone()])))?;
        let within = named.map(|(_, it)| it.conversation.id);
        let (heading, fit) = if matches!(sought, Sought::Commands(_)) {
            ("Command", Fit::Cut)
        } else {
            ("File", Fit::CutStart)
        };
        let question = questions::ToolUses {
            sought,
            within,
            filter,
            limit: self.limit.0.map(|limit| limit.saturating_add(1)),
        };
        let mut answers = Answers::from(context.call(|call| sources.ask(question, call))?);
        let has_more = answers.found.len() > self.limit.most();
        answers.found.truncate(self.limit.most());
        if context.options.json {
            let rows = answers.found.iter().map(|(found, row)| {
                let mut json = json!(found);
                (json["title"], json["profile"], json["host"]) =
                    (json!(row.title), json!(row.profile), json!(row.host));
                json
            });
            output::json(&rows.collect::<Vec<_>>())?;
        } else {
            let mut table = Table::default();
            for (found, row) in &answers.found {
                let (subject, outcome) = wording::tool_use(&found.what);
                table.add([
                    ("When", Fit::Whole, table::moment(found.timestamp, &context.clock)),
                    ("", Fit::Whole, outcome),
                    (heading, fit, subject.to_owned()),
                    ("Conversation", Fit::Optional, text::cut(row.label(), 28)),
                    ("Id", Fit::Optional, found.session_id.clone()),
                    ("Message", Fit::Number, found.message_id.to_string()),
                    ("Where", Fit::Whole, rows::place(context, row).unwrap_or_default()),
                ]);
            }
            table.print(context.colour())?;
        }
        if has_more {
            report::note("There are more: --limit -1 lists them all.");
        } else if answers.found.is_empty() && !context.options.json {
            report::note(format!("No {} matches.", heading.to_lowercase()));
        }
        answers.exit()
    }
}
