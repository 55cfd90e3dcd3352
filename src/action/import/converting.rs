//! Taking in a file that is in one of the other formats.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::formats::{Format, Records};
use super::record::{unreadable, without_non_numbers};
use super::split::Splitter;
use super::{Parsed, at_line, malformed};
use crate::model::content;
use crate::{Cancel, OnPath, Result};

fn parse(bytes: std::io::Result<Vec<u8>>) -> Result<Value> {
    let bytes = bytes.map_err(unreadable)?;
    let text = String::from_utf8_lossy(&bytes);
    content::parse_json(&text)
        .or_else(|| content::parse_json(&without_non_numbers(&text)))
        .ok_or_else(|| malformed("it is not valid JSON"))
}

impl Parsed {
    /// The records of all such files share one temporary file, since a folder can have more than may be open at once.
    pub(super) fn convert(
        &mut self,
        format: Format,
        name: &str,
        file: &File,
        stem: Option<&str>,
        cancel: &Cancel,
    ) -> Result<Arc<File>> {
        const COPY: &str = "keep a temporary copy of";
        let path = Path::new(name);
        let copy = match &self.converted {
            Some(copy) => copy.clone(),
            None => self.converted.insert(tempfile::tempfile().on_path(COPY, path)?.into()).clone(),
        };
        let mut reader = format.reader(name, stem)?;
        let mut records = Records::after(&copy).on_path(COPY, path)?;
        let mut objects = Splitter::new(file);
        while let Some(piece) = objects.next_piece().on_path("read", path)? {
            cancel.check()?;
            let mut taken = |line, object| match object {
                Ok(object) => reader.take(object, &mut records).on_path(COPY, path),
                Err(error) => {
                    self.report.refuse(at_line(error, name, line));
                    Ok(())
                }
            };
            // A snapshot reads like a transcript: first what it says of its session, and then each message.
            match piece.span {
                Ok(span) if format == Format::Snapshot => {
                    taken(piece.line, parse(span.head(file)))?;
                    let mut messages = span.items(file);
                    while let Some(message) = messages.next_piece().on_path("read", path)? {
                        taken(message.line, message.span.and_then(|span| parse(span.whole(file))))?;
                    }
                }
                span => taken(piece.line, span.and_then(|span| parse(span.whole(file))))?,
            }
        }
        for span in reader.finish(&mut records).and_then(|()| records.into_spans()).on_path(COPY, path)? {
            self.check(&copy, name, 1, Ok(span));
        }
        Ok(copy)
    }

    /// Hermes often has a conversation in two of its files. The copy with more messages is taken.
    pub(super) fn drop_shorter_copies(&mut self) {
        if self.converted.is_none() {
            return;
        }
        self.found
            .sort_by(|one, other| one.id.cmp(&other.id).then(other.messages.count.cmp(&one.messages.count)));
        self.found
            .dedup_by(|shorter, longer| shorter.id == longer.id && self.files[shorter.file].1.is_converted());
    }
}
