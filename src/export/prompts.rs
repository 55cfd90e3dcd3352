//! `--only user-prompts`: what the user wrote, as JSONL or as Markdown.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::markdown::{closed, one_line};
use super::transcript::utc;
use super::{Document, Format, Job, Output, Piece, Row, Rows, json, redact, rows, transcript};
use crate::Result;
use crate::model::{JSON_PREFIX, Message, MessageKind, content};
use crate::store::Cells;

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
    let mut in_transcript = HashSet::new();
    for document in documents {
        let entries = transcript::entries(job, document)?.into_iter();
        in_transcript.extend(entries.filter(|entry| !entry.is_summary_only()).map(|it| (it.part(), it.id())));
    }
    rows::stream(job, documents, Rows::Every, |piece| match piece {
        Piece::Session(row) if as_markdown => output.text(&shown(session_heading(row))),
        Piece::Message(row)
            if row.integer(row.at("id")).is_some_and(|id| in_transcript.contains(&(row.part, id))) =>
        {
            let Some(text) = typed_text(row).map(shown) else { return Ok(()) };
            (index, total) = (index + 1, total + 1);
            let created_at = utc(row.time(row.at("timestamp")), 0);
            if as_markdown {
                let created_at = created_at.unwrap_or_default();
                return output.text(&format!("### {index}. {created_at}\n\n{}", closed(&text)));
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

/// What a person wrote in this row. `None` for any other row, such as a summary or a notice of Hermes.
fn typed_text(row: Row) -> Option<String> {
    let role = row.text(row.at("role")).filter(|role| role == "user")?;
    let text = Some(prompt_text(row.text(row.at("content")).unwrap_or_default()));
    let message = Message { role, text, ..Message::default() };
    let kind = MessageKind::of(&message, row.name(row.at("display_kind")).as_deref());
    (kind == MessageKind::Prompt).then(|| Message { kind, ..message }.parts().said.into_owned())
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
