//! Taking in a file that is in one of the other formats.

use std::fs::File;
use std::io::{BufReader, Seek, Write};
use std::path::Path;
use std::sync::Arc;

use super::formats::Format;
use super::split::Splitter;
use super::{Parsed, at_line, malformed, read_range};
use crate::model::content;
use crate::{Cancel, Clock, OnPath, Result};

/// Reads its first object, and leaves it where it was.
pub(super) fn format_of(mut file: &File, path: &Path) -> Result<Option<Format>> {
    let start = file.stream_position().on_path("read", path)?;
    let first = Splitter::new(BufReader::new(file)).next_piece().on_path("read", path)?;
    file.seek(std::io::SeekFrom::Start(start)).on_path("read", path)?;
    let Some(Ok(bytes)) = first.map(|piece| piece.bytes) else { return Ok(None) };
    Ok(Format::of(&read_range(file, path, &bytes)?))
}

impl Parsed {
    /// The records of all such files share one temporary file, since a folder can have more than may be open at once.
    pub(super) fn convert(
        &mut self,
        format: Format,
        (name, file): (&str, &File),
        stem: Option<&str>,
        cancel: &Cancel,
    ) -> Result<Arc<File>> {
        let (path, mut objects) = (Path::new(name), Vec::new());
        let mut splitter = Splitter::new(BufReader::new(file));
        while let Some(piece) = splitter.next_piece().on_path("read", path)? {
            cancel.check()?;
            let object = piece.bytes.and_then(|bytes| {
                let bytes = read_range(file, path, &bytes)?;
                str::from_utf8(&bytes)
                    .ok()
                    .and_then(content::parse_json)
                    .ok_or_else(|| malformed("it is not valid JSON"))
            });
            match object {
                Ok(object) => objects.push(object),
                Err(error) => self.refuse(at_line(error, name, piece.line)),
            }
        }
        let records = format.records(objects, stem, &Clock::system()).unwrap_or_else(|error| {
            self.refuse(error.context(name));
            Vec::new()
        });
        let copy = match &self.converted {
            Some(copy) => copy.clone(),
            None => self
                .converted
                .insert(tempfile::tempfile().on_path("keep a temporary copy of", path)?.into())
                .clone(),
        };
        for record in records {
            let (text, start) = (record.to_string(), (&*copy).stream_position().on_path("read", path)?);
            (&*copy).write_all(text.as_bytes()).on_path("keep a temporary copy of", path)?;
            self.check(&copy, name, 1, Ok(start..start + text.len() as u64));
        }
        Ok(copy)
    }

    /// Hermes often has a conversation in two of its files. The copy with more messages is taken.
    pub(super) fn drop_shorter_copies(&mut self) {
        let Some(converted) = self.converted.clone() else { return };
        let is_converted = |file: usize| Arc::ptr_eq(&self.files[file].1, &converted);
        self.found.sort_by(|one, other| one.id.cmp(&other.id).then(other.messages.cmp(&one.messages)));
        self.found.dedup_by(|shorter, longer| shorter.id == longer.id && is_converted(shorter.file));
    }
}
