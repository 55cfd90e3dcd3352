//! Any input as a UTF-8 file that can be read twice. Pipes and UTF-16 go through a nameless temporary one.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::Input;
use crate::error::OnPath;
use crate::{Cancel, Error, ErrorKind, Result};

/// How other files begin, what they are, and what to do with them.
const OTHER_FILES: [(&[u8], &str, &str); 5] = [
    (
        b"SQLite format 3\0",
        "a SQLite database",
        "export from it first, or put it in place with `petasos restore`",
    ),
    (b"\x1f\x8b", "compressed with gzip", "unpack it: `gzip -dc FILE | petasos import -`"),
    (b"PK\x03\x04", "a zip archive", "unpack it first"),
    (b"\xff\xfe\0\0", "UTF-32", "save it as UTF-8"),
    (b"\0\0\xfe\xff", "UTF-32", "save it as UTF-8"),
];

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
        let refusal = Error::new(ErrorKind::Unsupported, format!("cannot import {name}"));
        return Err(refusal.because(format!("it is {what}")).with_hint(*hint));
    }
    // JSON begins with an ASCII character, so UTF-16 shows itself even without a byte order mark.
    let file = match start[..length] {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => from_utf16(file, u16::from_le_bytes).on_path("read", path)?,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => from_utf16(file, u16::from_be_bytes).on_path("read", path)?,
        _ => file,
    };
    Ok((name, file))
}

fn spool(source: impl Read, cancel: &Cancel) -> io::Result<File> {
    let (mut source, mut copy) = (source, tempfile::tempfile()?);
    while !cancel.is_cancelled() && io::copy(&mut source.by_ref().take(1 << 20), &mut copy)? > 0 {}
    copy.rewind().map(|()| copy)
}

fn from_utf16(file: File, unit: fn([u8; 2]) -> u16) -> io::Result<File> {
    let (mut source, mut failure) = (BufReader::new(file), None);
    let mut next_unit = || -> io::Result<_> {
        let mut pair = [0; 2];
        if source.fill_buf()?.is_empty() {
            Ok(None)
        } else {
            source.read_exact(&mut pair).map(|()| Some(unit(pair)))
        }
    };
    let units = std::iter::from_fn(|| next_unit().map_err(|error| failure = Some(error)).ok().flatten());
    let mut copy = BufWriter::new(tempfile::tempfile()?);
    for decoded in char::decode_utf16(units) {
        copy.write_all(decoded.unwrap_or(char::REPLACEMENT_CHARACTER).encode_utf8(&mut [0; 4]).as_bytes())?;
    }
    // Half a unit at the end means a file that was cut off, which its last record will show.
    failure.filter(|error| error.kind() != io::ErrorKind::UnexpectedEof).map_or(Ok(()), Err)?;
    let mut copy = copy.into_inner()?;
    copy.rewind().map(|()| copy)
}
