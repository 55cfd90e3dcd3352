//! Finding the top-level objects in JSONL, in a JSON array or in pretty-printed JSON, without parsing them.
//!
//! One broken record must not take the next ones with it, which a stream parser cannot promise.

use std::io::{self, BufRead, Seek, SeekFrom};
use std::ops::Range;

use super::malformed;
use crate::{Error, ErrorKind, Result};

const MOST_BYTES: u64 = 512 << 20;
const MOST_LEVELS: u32 = 128;

pub(super) struct Piece {
    /// Where it starts, counted from 1.
    pub(super) line: u64,
    pub(super) bytes: Result<Range<u64>>,
}

#[derive(Clone, Copy)]
struct Place {
    offset: u64,
    line: u64,
    line_start: u64,
}

pub(super) struct Splitter<R> {
    input: R,
    place: Place,
    /// The line on which an array began that is not closed yet.
    open_array: Option<u64>,
}

impl<R: BufRead + Seek> Splitter<R> {
    pub(super) fn new(input: R) -> Self {
        Self { input, place: Place { offset: 0, line: 1, line_start: 0 }, open_array: None }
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
                    let unclosed = |line| Piece { line, bytes: Err(malformed(cause)) };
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
                    Ok(end) => return Ok(Some(Piece { line, bytes: Ok(start.offset..end) })),
                    Err(problem) => problem,
                },
                Some(_) => malformed("it is not a JSON object"),
            };
            self.recover(start)?;
            return Ok(Some(Piece { line, bytes: Err(problem) }));
        }
    }

    fn end_of_object(&mut self, start: u64) -> io::Result<Result<u64>> {
        let cut_off = || Ok(Err(malformed("the record is cut off, or lacks a quote or a bracket")));
        let too_large = |limit: &str| {
            Ok(Err(Error::new(ErrorKind::TooLarge, format!("the session is past the limit of {limit}"))))
        };
        let (mut levels, mut previous) = (1, b'{');
        while levels > 0 {
            let Some(byte) = self.next_byte()? else { return cut_off() };
            match byte {
                b' ' | b'\t' | b'\r' | b'\n' => continue,
                b'"' if !self.pass_string()? => return cut_off(),
                // No object can begin here, so this is the next record.
                b'{' if !b"[,:".contains(&previous) => return cut_off(),
                b'{' | b'[' if levels == MOST_LEVELS => return too_large("128 levels of nesting"),
                b'{' | b'[' => levels += 1,
                b'}' | b']' => levels -= 1,
                _ => {}
            }
            if self.place.offset - start > MOST_BYTES {
                return too_large("512 MiB");
            }
            previous = byte;
        }
        Ok(Ok(self.place.offset))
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
