//! The committed frames of a write-ahead log, found without SQLite.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use super::be32;
use super::image::is_page_size;
use crate::files::if_present;
use crate::platform::files::FileExt;

const HEADER_BYTES: usize = 32;
const FRAME_HEADER_BYTES: usize = 24;
/// Its lowest bit gives the byte order of the checksums.
const MAGIC: u32 = 0x377f_0682;

pub(super) struct Log {
    file: File,
    pub(super) page_size: usize,
    /// The size of the database at the last commit.
    pub(super) page_count: u32,
    /// Where the newest committed copy of each page starts.
    offsets: HashMap<u32, u64>,
}

impl Log {
    /// `None` unless there is a log with at least one commit. Like SQLite, it stops at the first bad frame.
    pub(super) fn open(path: &Path) -> io::Result<Option<Self>> {
        let Some(file) = if_present(File::open(path))? else { return Ok(None) };
        let mut input = BufReader::with_capacity(1 << 18, &file);
        let mut header = [0; HEADER_BYTES];
        let word = |bytes: &[u8], at| be32(bytes, at).unwrap_or(0);
        if !fill(&mut input, &mut header)? || word(&header, 0) & !1 != MAGIC {
            return Ok(None);
        }
        let (page_size, big_endian) = (word(&header, 8) as usize, header[3] & 1 == 1);
        if !is_page_size(page_size) {
            return Ok(None);
        }
        let mut sum = checksum((0, 0), &header[..24], big_endian);
        let (mut offsets, mut pending, mut page_count) = (HashMap::new(), HashMap::new(), 0);
        let (mut frame, mut at) = (vec![0; FRAME_HEADER_BYTES + page_size], HEADER_BYTES as u64);
        while fill(&mut input, &mut frame)? {
            sum = checksum(checksum(sum, &frame[..8], big_endian), &frame[FRAME_HEADER_BYTES..], big_endian);
            if frame[8..16] != header[16..24] || sum != (word(&frame, 16), word(&frame, 20)) {
                break;
            }
            pending.insert(word(&frame, 0), at + FRAME_HEADER_BYTES as u64);
            if word(&frame, 4) != 0 {
                page_count = word(&frame, 4);
                offsets.extend(pending.drain());
            }
            at += frame.len() as u64;
        }
        offsets.retain(|number, _| (1..=page_count).contains(number));
        Ok((page_count > 0).then_some(Self { file, page_size, page_count, offsets }))
    }

    pub(super) fn numbers(&self) -> impl Iterator<Item = u32> {
        self.offsets.keys().copied()
    }

    pub(super) fn page(&self, number: u32) -> io::Result<Option<Vec<u8>>> {
        let Some(offset) = self.offsets.get(&number) else { return Ok(None) };
        let mut page = vec![0; self.page_size];
        self.file.read_exact_at(&mut page, *offset)?;
        Ok(Some(page))
    }
}

/// `false` at the end of the file.
fn fill(input: &mut impl Read, buffer: &mut [u8]) -> io::Result<bool> {
    match input.read_exact(buffer) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(false),
        read => read.map(|()| true),
    }
}

fn checksum(start: (u32, u32), bytes: &[u8], big_endian: bool) -> (u32, u32) {
    let word =
        |bytes: [u8; 4]| if big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) };
    bytes.as_chunks::<4>().0.chunks_exact(2).fold(start, |(first, second), pair| {
        let first = first.wrapping_add(word(pair[0])).wrapping_add(second);
        (first, second.wrapping_add(word(pair[1])).wrapping_add(first))
    })
}
