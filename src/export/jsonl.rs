//! One object for each session: every column, then its messages with every column.

use rusqlite::types::ValueRef;
use serde::de::IgnoredAny;

use super::{Column, Document, ExportRequest, Job, Output, Piece, Row, Rows, json, redact, rows};
use crate::model::{JSON_PREFIX, content};
use crate::query::transcript::was_compressed;
use crate::store::{Cells, EXPORTS_EVERY_ROW_FROM, ReadTransaction};
use crate::{Error, Result};

/// These tie records together, so they are never masked.
const LINKS: [&str; 3] = ["id", "session_id", "parent_session_id"];

pub(super) fn write(job: &mut Job, documents: &[Document], output: &mut Output) -> Result<()> {
    let (masking, mut messages, mut is_first) = (job.request.redact, 0, true);
    let (rows, summarised) = job.reader.read(|db| choose_rows(db, job.request, documents))?;
    job.report.warnings.extend((summarised > 0).then(|| {
        Error::unsupported(format!("the export leaves out earlier turns of {summarised} of the sessions"))
            .because("Hermes has replaced them by a summary, and before 0.22 its own export has only the live messages")
            .with_hint("add --include-inactive to keep every message, or export as md or html")
    }));
    let tags = job.reader.read(|db| Ok(db.tags()))?;
    rows::stream(job, documents, rows, |piece| {
        let out = &mut output.buffer;
        match piece {
            Piece::Session(row) => {
                members(out, row, masking);
                if let Some(own) =
                    tags.find(&row.text(row.at("id")).unwrap_or_default(), row.time(row.at("started_at")))
                {
                    let mut own = serde_json::json!({"tags": own.tags, "note": own.note});
                    if masking {
                        redact::value(&mut own);
                    }
                    out.extend_from_slice(b", \"petasos\": ");
                    json::value(out, &own);
                }
                out.extend_from_slice(b", \"messages\": [");
                is_first = true;
            }
            Piece::Message(row) => {
                out.extend_from_slice(if is_first { b"" } else { b", " });
                members(out, row, masking);
                out.push(b'}');
                (is_first, messages) = (false, messages + 1);
            }
            Piece::EndOfSession => out.extend_from_slice(b"]}\n"),
        }
        output.drain()
    })?;
    job.report.messages = messages;
    Ok(())
}

/// The rows that the store's own Hermes would export, and the number of sessions that lose turns by that.
fn choose_rows(
    db: &ReadTransaction,
    request: &ExportRequest,
    documents: &[Document],
) -> Result<(Rows, usize)> {
    if request.include_inactive || db.version()? >= Some(EXPORTS_EVERY_ROW_FROM) {
        return Ok((Rows::Every, 0));
    }
    let mut summarised = 0;
    for id in documents.iter().flat_map(|document| &document.sessions) {
        summarised += usize::from(was_compressed(db, std::slice::from_ref(id))?);
    }
    Ok((Rows::Live, summarised))
}

/// Opens an object, and leaves it open.
fn members(out: &mut Vec<u8>, row: Row, masking: bool) {
    for (column, Column { name, key }) in row.columns.iter().enumerate() {
        out.extend_from_slice(if column == 0 { b"{" } else { b", " });
        out.extend_from_slice(key);
        match row.cell(column) {
            ValueRef::Null => out.extend_from_slice(b"null"),
            ValueRef::Integer(number) => json::value(out, &number),
            ValueRef::Real(number) => json::value(out, &number),
            // The strict check is several times faster than the one that replaces bad bytes.
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => match str::from_utf8(bytes) {
                Ok(text) => text_cell(out, name, text, masking),
                Err(_) => text_cell(out, name, &String::from_utf8_lossy(bytes), masking),
            },
        }
    }
}

fn text_cell(out: &mut Vec<u8>, name: &str, text: &str, masking: bool) {
    match (name, text.strip_prefix(JSON_PREFIX)) {
        ("content", Some(parts)) if embed(out, parts, masking) => {}
        ("display_metadata", _) if text.starts_with('{') && embed(out, text, masking) => {}
        ("tool_calls", _) if !text.is_empty() => {
            if !embed(out, text, masking) {
                out.extend_from_slice(b"[]");
            }
        }
        _ if masking && !LINKS.contains(&name) => json::value(out, &redact::text(text)),
        _ => json::value(out, &text),
    }
}

/// Writes stored JSON as a value. Returns `false`, having written nothing, if it is not JSON.
fn embed(out: &mut Vec<u8>, stored: &str, masking: bool) -> bool {
    // Hermes stores what is not ASCII as escapes, and exports it plain.
    if (masking || stored.contains("\\u"))
        && let Some(mut value) = content::parse_json(stored)
    {
        if masking {
            redact::value(&mut value);
        }
        json::value(out, &value);
        return true;
    }
    // Unlike the parser above, this takes any depth and any number.
    if serde_json::from_str::<IgnoredAny>(stored).is_err() {
        return false;
    }
    let stored = if masking { redact::text(stored) } else { stored.into() };
    out.extend(stored.bytes().map(|byte| if matches!(byte, b'\n' | b'\r') { b' ' } else { byte }));
    true
}
