//! Markdown and Quarto: front matter, every turn once, and a checksum that Hermes can verify too.

use std::fmt::Write as _;
use std::fs;
use std::io::Write as _;
use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::transcript::utc;
use super::{Document, Format, Heading, Job, Output, json, transcript};
use crate::model::{Message, MessageKind, Parts, content};
use crate::{Error, OnPath, Result, files, platform};

/// The file's last line starts this way. The checksum is that of the file with `pending` in its place.
const CHECKSUM_LINE: &str = "- SHA256 of exported body: `";
const PENDING: &str = "pending`\n";
const EXPORTER: &str = "petasos export (md/qmd) v1";

pub(super) struct Written {
    messages: usize,
    /// Of the whole file.
    sha256: String,
}

pub(super) fn write(job: &mut Job, document: &Document, output: &mut Output) -> Result<Written> {
    let (heading, entries) = (Heading::read(job, document)?, transcript::entries(job, document)?);
    let now = utc(Some(job.clock.now()), 0).unwrap_or_default();
    let mut hash = Sha256::new();
    let mut emit = |text: &str| {
        hash.update(text);
        output.text(text)
    };
    emit(&front_matter(&heading, job.request.format, entries.len(), &now))?;
    emit(&format!("# {}\n\n## Messages\n\n", one_line(&heading.label)))?;
    if entries.is_empty() {
        emit("_It has none._\n\n")?;
    }
    let mut segment = String::new();
    transcript::each_message(job, document, &entries, |message| {
        if document.sessions.len() > 1 && message.session_id != segment {
            segment.clone_from(&message.session_id);
            emit(&format!("## Compression segment: {}\n\n", one_line(&segment)))?;
        }
        emit(&section(message))
    })?;
    emit(&format!(
        "## Export verification\n\n- Session id: `{}`\n- Exported messages: `{}`\n- Exported at: `{now}`\n{CHECKSUM_LINE}",
        one_line(&document.id),
        entries.len(),
    ))?;
    let end = checksum(hash.clone());
    output.text(&end)?;
    Ok(Written { messages: entries.len(), sha256: format!("{:x}", hash.chain_update(end).finalize()) })
}

/// The end of the last line, from the hash of all before it.
fn checksum(before: Sha256) -> String {
    format!("{:x}`\n", before.chain_update(PENDING).finalize())
}

/// Reads an exported file back, and checks it against its own checksum.
pub fn verify(path: &Path) -> Result<()> {
    let text = fs::read_to_string(path).on_path("read", path)?;
    let sound = text.rsplit_once(CHECKSUM_LINE).is_some_and(|(body, stated)| {
        stated == checksum(Sha256::new().chain_update(body).chain_update(CHECKSUM_LINE))
    });
    let failure = || Error::damaged(format!("{} does not match its checksum", path.display()));
    sound.then_some(()).ok_or_else(|| failure().with_hint("check that disk, and export again with --force"))
}

fn front_matter(heading: &Heading, format: Format, messages: usize, now: &str) -> String {
    let (row, time) = (&heading.row, |at| utc(at, 0).unwrap_or_default());
    let mut fields = json!({
        "session_id": row.id, "title": row.title, "source": row.source,
        "created_at": time(row.started_at), "updated_at": time(row.last_active), "ended_at": time(row.ended_at),
        "model": row.model, "provider": heading.provider, "cwd": row.cwd, "archived": row.archived,
        "message_count": messages, "tool_call_count": heading.tool_calls, "lineage_session_ids": row.segments,
        "format": format.name(), "exported_at": now, "exporter": EXPORTER,
    });
    if format == Format::Quarto {
        // Otherwise Quarto would run the code blocks in stored text.
        fields["engine"] = "markdown".into();
    }
    // JSON values are YAML too.
    let fields = fields.as_object().into_iter().flatten();
    let lines = fields.map(|(name, it)| format!("{name}: {}\n", json::to_string(it)));
    format!("---\n{}---\n\n", lines.collect::<String>())
}

fn section(message: &Message) -> String {
    let mut letters = match message.kind {
        MessageKind::Summary => "summary",
        _ if message.is_from_hermes_itself() => "notice",
        _ => &message.role,
    }
    .chars();
    let role: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    let tool = message.tool_name.clone().filter(|_| message.role == "tool");
    let title: Vec<_> = [Some(role), tool, utc(message.timestamp, 0)].into_iter().flatten().collect();
    let mut section = format!("### {}\n\n", one_line(&title.join(" — ")));
    match message.text.as_deref().unwrap_or_default().trim_end() {
        "" => {}
        text if message.role == "tool" => section += &fenced("text", text),
        text if message.kind != MessageKind::Prompt => section += &closed(text),
        _ => {
            let Parts { summary, injected, said } = message.parts();
            for (heading, text) in [
                ("Summary of earlier turns", summary.unwrap_or_default()),
                ("Added by Hermes", &injected.join("\n\n")),
            ] {
                section
                    .extend((!text.is_empty()).then(|| format!("_{heading}:_\n\n{}", fenced("text", text))));
            }
            section += &closed(said.trim_end());
        }
    }
    for attachment in &message.attachments {
        let what = [Some(attachment.kind.as_str()), attachment.detail.as_deref()].into_iter().flatten();
        let _ = write!(section, "_[{}]_\n\n", one_line(&what.collect::<Vec<_>>().join(": ")));
    }
    for call in &message.tool_calls {
        let _ = write!(section, "#### Tool call — {}\n\n", one_line(&call.name));
        section += &fenced("json", &indented(&call.arguments));
    }
    section
}

/// JSON laid out over lines, or any other text as it is.
pub(super) fn indented(arguments: &str) -> String {
    content::parse_json(arguments).map_or_else(|| arguments.to_owned(), |json: Value| format!("{json:#}"))
}

/// A fence longer than any run of backticks inside.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}\n\n")
}

/// Markdown text as a block. A fence that it leaves open would swallow every later message.
pub fn closed(text: &str) -> String {
    let mut open: Option<&str> = None;
    for line in text.lines().map(str::trim) {
        let Some(mark) = line.chars().next().filter(|mark| "`~".contains(*mark)) else { continue };
        let (fence, rest) = line.split_at(line.len() - line.trim_start_matches(mark).len());
        open = match open {
            None if fence.len() >= 3 && !rest.contains('`') => Some(fence),
            Some(opening) if fence.starts_with(opening) && rest.is_empty() => None,
            unchanged => unchanged,
        };
    }
    open.map_or_else(|| format!("{text}\n\n"), |fence| format!("{text}\n{fence}\n\n"))
}

pub(super) fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// The title as part of a file's name, by Hermes' rule.
pub(super) fn slug(job: &Job, document: &Document) -> Result<String> {
    let title = Heading::read(job, document)?.row.title.unwrap_or_default().to_ascii_lowercase();
    let words = title.split(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c));
    let slug = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    Ok(match slug.trim_matches(['.', '-', '_']) {
        "" => "session".into(),
        slug => slug.chars().take(60).collect(),
    })
}

/// Adds a line to the `manifest.jsonl` beside the file, in one write.
pub(super) fn add_to_manifest(job: &Job, document: &Document, written: &Written, file: &Path) -> Result<()> {
    let line = json::to_string(&json!({
        "exported_at": job.clock.now(), "format": job.request.format.name(),
        "lineage_session_ids": document.sessions, "message_count": written.messages,
        "path": file.to_string_lossy(), "session_id": document.id, "sha256": written.sha256,
    }));
    let path = file.with_file_name("manifest.jsonl");
    super::output::check_path(job.reader, &path)?;
    let manifest = platform::files::private().append(true).create(true).open(&path);
    manifest.and_then(|mut manifest| manifest.write_all((line + "\n").as_bytes())).on_path("write", &path)?;
    files::give_to_folder_owner(&path)
}
