//! Any input as a UTF-8 file that can be read twice. Pipes and UTF-16 go through a nameless temporary one.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Input;
use crate::platform::files::{FileExt, Identity};
use crate::{Cancel, Error, OnPath, Result, text_file};

/// How other files begin, what they are, and what to do with them.
const OTHER_FILES: [(&[u8], &str, &str); 3] = [
    (
        b"SQLite format 3\0",
        "a SQLite database",
        "export from it first, or put it in place with `petasos restore`",
    ),
    (b"\x1f\x8b", "compressed with gzip", "unpack it: `gzip -dc FILE | petasos import -`"),
    (b"PK\x03\x04", "a zip archive", "unpack it first"),
];

/// What Hermes and `export` put beside conversations.
const NO_CONVERSATIONS: [&str; 3] = ["request_dump_", "sessions.json", "manifest.jsonl"];

/// Where the records of one input are.
pub(super) enum Source {
    Open(Arc<File>),
    Closed(PathBuf),
    /// In the file that all inputs of other formats share.
    Converted(Arc<File>),
}

impl Source {
    /// The file is closed if `path` leads to it.
    pub(super) fn of(file: File, path: Option<PathBuf>) -> Self {
        let identity = file.metadata().ok().map(|it| Identity::of(&it));
        path.filter(|path| Identity::at(path) == identity)
            .map_or_else(|| Self::Open(file.into()), Self::Closed)
    }

    pub(super) fn open(&self) -> io::Result<Arc<File>> {
        match self {
            Self::Open(file) | Self::Converted(file) => Ok(file.clone()),
            Self::Closed(path) => File::open(path).map(Arc::new),
        }
    }

    pub(super) fn is_converted(&self) -> bool {
        matches!(self, Self::Converted(_))
    }
}

/// A folder stands for the JSON and JSONL files in it and below it. Links to folders are not followed. With each input
/// goes whether it was named itself.
pub(super) fn with_folders_opened(inputs: Vec<Input>, only_jsonl: bool) -> Result<Vec<(Input, bool)>> {
    let mut opened = Vec::new();
    for input in inputs {
        match input {
            Input::File(folder) if folder.is_dir() => {
                let mut files = files_in(&folder)?;
                files.retain(|file| !only_jsonl || file.extension().is_some_and(|it| it == "jsonl"));
                if files.is_empty() {
                    let none =
                        Error::not_found(format!("{} has no file with conversations", folder.display()));
                    return Err(none.with_hint("name a JSONL export, or - for standard input"));
                }
                opened.extend(files.into_iter().map(|file| (Input::File(file), false)));
            }
            other => opened.push((other, true)),
        }
    }
    Ok(opened)
}

pub(super) fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in
        folder.read_dir().and_then(Iterator::collect::<io::Result<Vec<_>>>).on_path("read", folder)?
    {
        let (path, name) = (entry.path(), entry.file_name().display().to_string());
        let is_other = NO_CONVERSATIONS
            .iter()
            .any(|it| if it.ends_with('_') { name.starts_with(it) } else { name == *it });
        if entry.file_type().is_ok_and(|it| it.is_dir()) {
            files.extend(files_in(&path)?);
        } else if path.is_file()
            && path.extension().is_some_and(|it| it == "json" || it == "jsonl")
            && !is_other
        {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

/// Returns the input's name, and the file at its start.
pub(super) fn as_utf8_file(input: Input, cancel: &Cancel) -> Result<(String, File)> {
    let (name, file) = match input {
        Input::Stream { name, bytes } => {
            let copy = spool(bytes, cancel).on_path("keep a temporary copy of", Path::new(&name));
            (name, copy)
        }
        Input::File(path) => {
            let opened = File::open(&path)
                .and_then(|file| if file.metadata()?.is_file() { Ok(file) } else { spool(file, cancel) });
            let named = opened.on_path("read", &path).map_err(|error| match error.hint() {
                None => error.with_hint("name a JSONL export, or - for standard input"),
                Some(_) => error,
            });
            (path.display().to_string(), named)
        }
    };
    cancel.check()?;
    let (file, path, mut start) = (file?, Path::new(&name), [0; 16]);
    let length = file.read_at(&mut start, 0).on_path("read", path)?;
    if let Some((_, what, hint)) = OTHER_FILES.iter().find(|(magic, ..)| start[..length].starts_with(magic)) {
        let refusal = Error::unsupported(format!("cannot import {name}"));
        return Err(refusal.because(format!("it is {what}")).with_hint(*hint));
    }
    let decoded = text_file::as_utf8(&start[..length], &file, path)?;
    let copy = text_file::utf16_in(&start[..length]).map(|_| spool(decoded, cancel).on_path("read", path));
    let file = copy.transpose()?.unwrap_or(file);
    cancel.check().map(|()| (name, file))
}

fn spool(source: impl Read, cancel: &Cancel) -> io::Result<File> {
    let (mut source, mut copy) = (source, tempfile::tempfile()?);
    while !cancel.is_cancelled() && io::copy(&mut source.by_ref().take(1 << 20), &mut copy)? > 0 {}
    copy.rewind().map(|()| copy)
}
