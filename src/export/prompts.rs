//! `--only user-prompts`: what the user wrote, as JSONL or as Markdown.

use serde_json::{Value, json};

use super::markdown::{closed, one_line};
use super::output::Output;
use super::rows::{self, Piece, Row};
use super::transcript::utc;
use super::{Document, Format, Job, json, redact};
use crate::Result;
use crate::model::content::{self, JSON_PREFIX};
use crate::store::cell::Cells;

pub(super) fn write(job: &mut Job, documents: &[Document], output: &mut Output) -> Result<()> {
    let (as_markdown, masking) = (job.request.format == Format::Markdown, job.request.redact);
    let shown = |mut text: String| {
        if masking {
            redact::in_place(&mut text);
        }
        text
    };
    let (mut index, mut total) = (0, 0);
    if as_markdown {
        output.text("# User prompts\n\n")?;
    }
    rows::stream(job, documents, |piece| match piece {
        Piece::Session(row) if as_markdown => output.text(&shown(session_heading(row))),
        Piece::Message(row) if row.str(row.at("role")).as_deref() == Some("user") => {
            (index, total) = (index + 1, total + 1);
            let text = shown(prompt_text(row.text(row.at("content")).unwrap_or_default()));
            let created_at = utc(row.time(row.at("timestamp")), 0);
            if as_markdown {
                return output.text(&format!(
                    "### {index}. {}\n\n{}",
                    created_at.unwrap_or_default(),
                    closed(&text)
                ));
            }
            let mut record = json!({
                "session_id": row.text(row.at("session_id")), "index": index, "created_at": created_at,
                "role": "user", "text": text, "message_id": row.integer(row.at("id")),
            });
            if let Some(event) = row.name(row.at("platform_message_id")) {
                record["event_id"] = event.into();
            }
            output.text(&(json::to_string(&record) + "\n"))
        }
        Piece::EndOfSession => {
            index = 0;
            Ok(())
        }
        _ => Ok(()),
    })?;
    job.report.messages = total;
    Ok(())
}

fn session_heading(row: Row) -> String {
    let cell = |name| row.name(row.at(name));
    let started = utc(row.time(row.at("started_at")), 0);
    let facts = [
        ("Title", cell("title")),
        ("Source", cell("source")),
        ("Model", cell("model")),
        ("Started", started),
    ];
    let lines =
        facts.into_iter().filter_map(|(name, value)| Some(format!("- {name}: {}\n", one_line(&value?))));
    format!("## Session {}\n\n{}\n", one_line(&cell("id").unwrap_or_default()), lines.collect::<String>())
}

/// As in Hermes, a part that is not text appears as its JSON, with sorted keys.
fn prompt_text(stored: String) -> String {
    let part = |mut part: Value| {
        part.sort_all_objects();
        let text = [&part, &part["text"], &part["content"]].into_iter().find_map(Value::as_str);
        text.map_or_else(|| json::to_string(&part), Into::into)
    };
    match stored.strip_prefix(JSON_PREFIX).and_then(content::parse_json) {
        Some(Value::Array(parts)) => {
            parts.into_iter().map(part).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
        }
        Some(only) => part(only),
        None => stored,
    }
}
