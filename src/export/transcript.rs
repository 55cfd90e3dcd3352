//! A document as people read it: its heading, and its decoded messages a few at a time.

use super::{Document, Job, redact};
use crate::model::{Chain, Conversation, Kinship, Message};
use crate::query::{Entry, Extent, Sessions};
use crate::store::{Cells, ReadTransaction, prompts};
use crate::{Error, Result, query};

/// Messages read in one read. One can have several megabytes.
const BATCH: usize = 200;

/// What is said about a document before its messages, masked if the request says so.
pub(super) struct Heading {
    pub(super) row: Conversation,
    /// The title, or else how it began, or else the id.
    pub(super) label: String,
    pub(super) provider: Option<String>,
    pub(super) system_prompt: Option<String>,
    pub(super) tool_calls: u64,
    pub(super) tokens: u64,
}

impl Heading {
    pub(super) fn read(job: &Job, document: &Document) -> Result<Self> {
        job.reader.read(|db| Self::read_in(db, document, job.request.redact))
    }

    pub(super) fn read_in(db: &ReadTransaction, document: &Document, masking: bool) -> Result<Self> {
        let sessions = Sessions::new(db);
        let segments = document.sessions.iter().filter_map(|id| sessions.by_id(id).transpose());
        let mut segments = segments.collect::<Result<Vec<_>>>()?.into_iter();
        let gone = || Error::not_found(format!("{} was deleted during the export", document.id));
        let mut chain = Chain::new(segments.next().ok_or_else(gone)?, Kinship::Root);
        segments.for_each(|segment| chain.push(segment));
        let row = sessions.conversation(&chain)?;
        let db = sessions.rows_of(chain.tip());
        let prompt = format!("SELECT {} FROM sessions WHERE id = ?", prompts::text_of(db, "system_prompt"));
        let mut heading = Self {
            label: if row.label().is_empty() { &row.id } else { row.label() }.to_owned(),
            provider: chain.newest(|segment| &segment.provider).map(Into::into),
            system_prompt: db.first(&prompt, [&row.id], |row| row.name(0))?.flatten(),
            tool_calls: chain.total(|segment| segment.tool_call_count),
            tokens: chain.total(|segment| segment.tokens),
            row,
        };
        if masking {
            let Self { row, label, system_prompt, .. } = &mut heading;
            redact::row(row);
            system_prompt.iter_mut().chain([label]).for_each(redact::in_place);
        }
        Ok(heading)
    }
}

/// What `show` gives: every turn once, without the rows that Hermes keeps from people.
pub(super) fn entries(job: &Job, document: &Document) -> Result<Vec<Entry>> {
    let mut entries = query::outline(job.reader, &document.sessions, Extent::Whole, None)?.entries().to_vec();
    let hidden = job.reader.read(|db| query::transcript::hidden_rows(db, &document.sessions))?;
    entries.retain(|entry| !hidden.contains(&entry.id()));
    Ok(entries)
}

/// Calls `render` on each message, masked if the request says so, and counts the document as exported.
pub(super) fn each_message(
    job: &mut Job,
    document: &Document,
    entries: &[Entry],
    mut render: impl FnMut(&Message) -> Result<()>,
) -> Result<()> {
    for batch in entries.chunks(BATCH) {
        for mut message in job.reader.read(|db| query::messages(db, batch))? {
            if message.session_id.is_empty() && message.role.is_empty() {
                return Err(super::rewritten(&document.id));
            }
            if job.request.redact {
                redact::message(&mut message);
            }
            render(&message)?;
        }
    }
    job.report.messages += entries.len() as u64;
    job.count_sessions(document.sessions.len());
    Ok(())
}

/// `2026-06-09T09:12:00Z`, with `digits` decimals.
pub(super) fn utc(at: Option<f64>, digits: usize) -> Option<String> {
    let instant = jiff::Timestamp::from_microsecond((at? * 1e6).round() as i64).ok()?;
    Some(format!("{instant:.digits$}"))
}
