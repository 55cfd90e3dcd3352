//! Finding the top-level objects in JSONL, in a JSON array or in pretty-printed JSON, without parsing them.
//!
//! One broken record must not take the next ones with it, which a stream parser cannot promise.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use super::malformed;
use crate::platform::files::FileExt;
use crate::{Error, ErrorKind, Result};

const MOST_BYTES: u64 = 512 << 20;
const MOST_LEVELS: u32 = 128;

pub(super) struct Piece {
    /// Where it starts, counted from 1.
    pub(super) line: u64,
    pub(super) span: Result<Span>,
}

/// Where an object lies in its file.
#[derive(Clone)]
pub(super) struct Span {
    pub(super) bytes: Range<u64>,
    /// Its list of `messages`, or else of `sessions`, which is read an item at a time.
    pub(super) list: Option<List>,
}

#[derive(Clone)]
pub(super) struct List {
    pub(super) bytes: Range<u64>,
    pub(super) line: u64,
}

impl Span {
    pub(super) fn whole(&self, file: &File) -> io::Result<Vec<u8>> {
        read(file, self.bytes.clone())
    }

    /// The object with nothing in its list.
    pub(super) fn head(&self, file: &File) -> io::Result<Vec<u8>> {
        let Some(List { bytes: list, .. }) = &self.list else { return self.whole(file) };
        Ok([read(file, self.bytes.start..list.start + 1)?, read(file, list.end - 1..self.bytes.end)?]
            .concat())
    }

    pub(super) fn items<'a>(&self, file: &'a File) -> Splitter<'a> {
        let List { bytes, line } = self.list.clone().unwrap_or(List { bytes: 0..0, line: 0 });
        Splitter::within(file, bytes, line)
    }
}

fn read(file: &File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.read_exact_at(&mut bytes, range.start).map(|()| bytes)
}

/// What is left to read of a part of a file. Several can be read side by side.
struct Section<'a>(&'a File, Range<u64>);

impl Read for Section<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let most = self.1.end.saturating_sub(self.1.start).min(bytes.len() as u64) as usize;
        self.0.read_at(&mut bytes[..most], self.1.start).inspect(|count| self.1.start += *count as u64)
    }
}

impl Seek for Section<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let SeekFrom::Start(offset) = to else { return Err(io::ErrorKind::Unsupported.into()) };
        self.1.start = offset;
        Ok(offset)
    }
}

#[derive(Clone, Copy)]
struct Place {
    offset: u64,
    line: u64,
    line_start: u64,
}

pub(super) struct Splitter<'a> {
    input: BufReader<Section<'a>>,
    place: Place,
    /// The line on which an array began that is not closed yet.
    open_array: Option<u64>,
}

impl<'a> Splitter<'a> {
    pub(super) fn new(file: &'a File) -> Self {
        Self::within(file, 0..u64::MAX, 1)
    }

    fn within(file: &'a File, bytes: Range<u64>, line: u64) -> Self {
        let place = Place { offset: bytes.start, line, line_start: bytes.start };
        let room = (bytes.end - bytes.start).clamp(1, 1 << 16);
        Self { input: BufReader::with_capacity(room as usize, Section(file, bytes)), place, open_array: None }
    }

    pub(super) fn offset(&self) -> u64 {
        self.place.offset
    }

    pub(super) fn next_piece(&mut self) -> io::Result<Option<Piece>> {
        loop {
            let (start, line) = (self.place, self.place.line);
            let problem = match self.next_byte()? {
                None => {
                    let cause = "the array that begins here is not closed, so its end may be missing";
                    let unclosed = |line| Piece { line, span: Err(malformed(cause)) };
                    return Ok(self.open_array.take().map(unclosed));
                }
                // A byte order mark can stand wherever files were joined.
                Some(b' ' | b'\t' | b'\r' | b'\n' | b',' | 0xef | 0xbb | 0xbf) => continue,
                // What DOS puts at the end of a text.
                Some(0x1a) if self.peek()?.is_none() => continue,
                // JSON has no comments, but people put notes between records.
                Some(mark @ (b'#' | b'/')) if mark == b'#' || self.peek()? == Some(b'/') => {
                    self.skip_while(|byte| byte != b'\n' && byte != b'\r')?;
                    continue;
                }
                Some(b'[') if self.open_array.is_none() => {
                    self.skip_while(|byte| byte == b' ')?;
                    if matches!(self.peek()?, None | Some(b'{' | b']' | b'\r' | b'\n' | b'\t')) {
                        self.open_array = Some(line);
                        continue;
                    }
                    malformed("it is a list of something other than sessions")
                }
                Some(b']') if self.open_array.take().is_some() => continue,
                Some(b'{') => match self.end_of_object(start.offset)? {
                    Ok(span) => return Ok(Some(Piece { line, span: Ok(span) })),
                    Err(problem) => problem,
                },
                Some(_) => malformed("it is not a JSON object"),
            };
            self.recover(start)?;
            return Ok(Some(Piece { line, span: Err(problem) }));
        }
    }

    fn end_of_object(&mut self, start: u64) -> io::Result<Result<Span>> {
        let cut_off = || Ok(Err(malformed("the record is cut off, or lacks a quote or a bracket")));
        let too_large = |limit: &str| {
            Ok(Err(Error::new(ErrorKind::TooLarge, format!("the session exceeds the limit of {limit}"))))
        };
        let (mut levels, mut previous) = (1, b'{');
        let (mut key, mut opened, mut list) = (Vec::new(), self.place, None);
        while levels > 0 {
            let Some(byte) = self.next_byte()? else { return cut_off() };
            match byte {
                b' ' | b'\t' | b'\r' | b'\n' => continue,
                b'"' => {
                    if levels == 1 && previous != b':' {
                        key = self.take_letters()?;
                    }
                    if !self.pass_string()? {
                        return cut_off();
                    }
                }
                // No object can begin here, so this is the next record.
                b'{' if !b"[,:".contains(&previous) => return cut_off(),
                b'{' | b'[' if levels == MOST_LEVELS => return too_large("128 levels of nesting"),
                b'{' | b'[' => {
                    opened = if levels == 1 { self.place } else { opened };
                    levels += 1;
                }
                b'}' | b']' => {
                    levels -= 1;
                    if levels == 1
                        && byte == b']'
                        && (key == b"messages" || key == b"sessions" && list.is_none())
                    {
                        list = Some(List { bytes: opened.offset - 1..self.place.offset, line: opened.line });
                    }
                }
                _ => {}
            }
            if self.place.offset - start > MOST_BYTES {
                return too_large("512 MiB");
            }
            previous = byte;
        }
        Ok(Ok(Span { bytes: start..self.place.offset, list }))
    }

    /// The start of a string, if that is all of it and a short word.
    fn take_letters(&mut self) -> io::Result<Vec<u8>> {
        let mut word = Vec::new();
        while let Some(letter) = self.peek()?.filter(|it| it.is_ascii_lowercase() && word.len() < 16) {
            word.push(letter);
            self.advance(1);
        }
        Ok(if self.peek()? == Some(b'"') { word } else { Vec::new() })
    }

    /// Moves past the closing quote. Returns `false` if the line ends first.
    fn pass_string(&mut self) -> io::Result<bool> {
        loop {
            let buffer = self.input.fill_buf()?;
            let plain = memchr::memchr3(b'"', b'\\', b'\n', buffer).unwrap_or(buffer.len());
            self.advance(plain);
            match self.next_byte()? {
                Some(b'"') => return Ok(true),
                None | Some(b'\n') => return Ok(false),
                Some(b'\\') if matches!(self.next_byte()?, None | Some(b'\n')) => return Ok(false),
                Some(_) => {}
            }
        }
    }

    /// Goes on after the bad record at `start`: past its first line, and past the lines indented under it.
    fn recover(&mut self, start: Place) -> io::Result<()> {
        self.input.seek(SeekFrom::Start(start.offset))?;
        self.place = start;
        if self.open_array == Some(start.line) {
            // The array ends on this line too, and goes with it.
            self.open_array = None;
        }
        let indent = start.offset - start.line_start;
        loop {
            let offset = self.place.offset + self.input.skip_until(b'\n')? as u64;
            self.place = Place { offset, line: self.place.line + 1, line_start: offset };
            self.skip_while(|byte| byte == b' ' || byte == b'\t')?;
            let column = self.place.offset - self.place.line_start;
            match self.peek()? {
                Some(b'{') if column == 0 || column == indent => return Ok(()),
                Some(b'}') => {}
                Some(_) if column > indent => {}
                _ => return Ok(()),
            }
        }
    }

    /// `skips` must not take a line break.
    fn skip_while(&mut self, skips: impl Fn(u8) -> bool) -> io::Result<()> {
        while self.peek()?.is_some_and(&skips) {
            self.advance(1);
        }
        Ok(())
    }

    fn peek(&mut self) -> io::Result<Option<u8>> {
        Ok(self.input.fill_buf()?.first().copied())
    }

    fn next_byte(&mut self) -> io::Result<Option<u8>> {
        let byte = self.peek()?;
        self.advance(byte.is_some().into());
        if byte == Some(b'\n') {
            self.place = Place { line: self.place.line + 1, line_start: self.place.offset, ..self.place };
        }
        Ok(byte)
    }

    fn advance(&mut self, bytes: usize) {
        self.input.consume(bytes);
        self.place.offset += bytes as u64;
    }
}
