//! The pages of a database as its last commit left them: the file, with its log laid over it.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use super::page::be16;
use super::wal::Log;
use super::{FILE_HEADER_BYTES, MAGIC, Page, PageSet, be32};
use crate::platform::disk;
use crate::platform::files::FileExt;
use crate::store::{JournalMode, Location};
use crate::{OnPath, Result};

/// How many pages are tried, at each size, when the header cannot be believed.
const PAGES_TO_TRY: u32 = 64;
/// SQLite's lower limit on the usable part of a page.
const LEAST_USABLE: usize = 480;

/// The first 100 bytes of a database.
#[derive(Clone, Copy, Debug)]
pub(in crate::doctor) struct Header {
    pub(in crate::doctor) page_size: usize,
    pub(in crate::doctor) page_count: u32,
    pub(in crate::doctor) mode: JournalMode,
    pub(super) user_version: i32,
    pub(super) application_id: i32,
    reserved: usize,
    first_free_trunk: u32,
}

impl Header {
    pub(in crate::doctor) fn parse(bytes: &[u8]) -> Option<Self> {
        let bytes = bytes.get(..FILE_HEADER_BYTES).filter(|bytes| bytes.starts_with(MAGIC))?;
        let header = Self {
            page_size: be16(bytes, 16).map(|size| if size == 1 { 65_536 } else { size })?,
            page_count: be32(bytes, 28)?,
            mode: if bytes[18] == 2 { JournalMode::Wal } else { JournalMode::Delete },
            user_version: be32(bytes, 60)? as i32,
            application_id: be32(bytes, 68)? as i32,
            reserved: bytes[20].into(),
            first_free_trunk: be32(bytes, 32)?,
        };
        let constants = bytes[18] <= 2 && bytes[19] <= 2 && bytes[21..24] == [64, 32, 32];
        (constants && is_page_size(header.page_size) && header.page_size - header.reserved >= LEAST_USABLE)
            .then_some(header)
    }
}

pub(super) fn is_page_size(size: usize) -> bool {
    size.is_power_of_two() && (512..=65_536).contains(&size)
}

/// It holds plain descriptors, so it is for private copies, and for a store that we have to ourselves.
pub(in crate::doctor) struct Image {
    path: PathBuf,
    file: File,
    file_bytes: u64,
    log: Option<Log>,
    page_size: usize,
    reserved: usize,
    page_count: u32,
    header: Option<Header>,
}

impl Image {
    pub(in crate::doctor) fn open(location: &Location) -> Result<Self> {
        let path = location.database.clone();
        let log = Log::open(&location.wal).on_path("read", &location.wal)?;
        let (file, file_bytes) = (File::open(&path).on_path("open", &path)?, location.bytes());
        let mut image =
            Self { file, file_bytes, page_size: 4_096, reserved: 0, page_count: 0, header: None, log, path };
        image.set_geometry(image.log.as_ref().map_or(image.page_size, |log| log.page_size), 0);
        image.header = Header::parse(&image.page(1)?);
        image.find_geometry()?;
        Ok(image)
    }

    /// Believes the header if pages add up at its size, and otherwise tries every size.
    fn find_geometry(&mut self) -> Result<()> {
        let logged = self.log.as_ref().map(|log| log.page_size);
        let stated = self.header.map(|header| (header.page_size, header.reserved));
        let mut candidates: Vec<_> =
            stated.into_iter().chain((9..=16).map(|power| (1 << power, 0))).collect();
        candidates.retain(|(size, _)| logged.is_none_or(|logged| logged == *size));
        let mut best = (0, stated.filter(|it| candidates.contains(it)).unwrap_or((self.page_size, 0)));
        for candidate in candidates {
            self.set_geometry(candidate.0, candidate.1);
            let score = self.pages_that_add_up()?;
            if score > best.0 {
                best = (score, candidate);
            }
            if score > 0 && Some(candidate) == stated {
                break;
            }
        }
        let (page_size, reserved) = best.1;
        self.set_geometry(page_size, reserved);
        Ok(())
    }

    fn set_geometry(&mut self, page_size: usize, reserved: usize) {
        let in_file = u32::try_from(self.file_bytes.div_ceil(page_size as u64)).unwrap_or(u32::MAX);
        let in_log = self.log.as_ref().map(|log| log.page_count.min(log.numbers().fold(in_file, u32::max)));
        (self.page_size, self.reserved, self.page_count) = (page_size, reserved, in_log.unwrap_or(in_file));
    }

    fn pages_that_add_up(&self) -> Result<usize> {
        let stride = (self.page_count / (4 * PAGES_TO_TRY)).max(1) as usize;
        let mut score = 0;
        for number in (1..=PAGES_TO_TRY).chain((PAGES_TO_TRY + 1..=self.page_count).step_by(stride)) {
            let bytes = self.page(number)?;
            score += usize::from(self.parse(&bytes, number).is_some_and(|page| page.adds_up()));
        }
        Ok(score)
    }

    pub(in crate::doctor) fn header(&self) -> Option<Header> {
        self.header
    }

    pub(super) fn has_log(&self) -> bool {
        self.log.is_some()
    }

    pub(super) fn page_size(&self) -> usize {
        self.page_size
    }

    pub(super) fn usable(&self) -> usize {
        self.page_size - self.reserved
    }

    pub(super) fn page_count(&self) -> u32 {
        self.page_count
    }

    /// The bytes of a page: few or none where the file ends early.
    pub(super) fn page(&self, number: u32) -> Result<Vec<u8>> {
        let read = || {
            if !(1..=self.page_count).contains(&number) {
                return Ok(Vec::new());
            }
            if let Some(page) = self.log.as_ref().map(|log| log.page(number)).transpose()?.flatten() {
                return Ok(page);
            }
            let start = self.offset(number);
            let mut page = vec![0; self.file_bytes.saturating_sub(start).min(self.page_size as u64) as usize];
            self.file.read_exact_at(&mut page, start).map(|()| page)
        };
        read().on_path("read", &self.path)
    }

    pub(super) fn parse<'a>(&self, bytes: &'a [u8], number: u32) -> Option<Page<'a>> {
        Page::parse(bytes, number, self.usable())
    }

    fn offset(&self, number: u32) -> u64 {
        u64::from(number - 1) * self.page_size as u64
    }

    /// The pages on the free list, as far as it can be followed. They can hold rows that were deleted.
    pub(super) fn free_pages(&self) -> Result<PageSet> {
        let (mut free, mut trunk) = (PageSet::default(), self.header.map_or(0, |it| it.first_free_trunk));
        let in_file = |number: &u32| (2..=self.page_count).contains(number);
        while in_file(&trunk) && !free.contains(trunk) {
            let page = self.page(trunk)?;
            let (Some(next), Some(count)) = (be32(&page, 0), be32(&page, 4)) else { break };
            if next > self.page_count || count as usize > self.usable() / 4 - 2 {
                break;
            }
            free.insert(trunk);
            for leaf in (0..count as usize).filter_map(|index| be32(&page, 8 + 4 * index)).filter(in_file) {
                free.insert(leaf);
            }
            trunk = next;
        }
        Ok(free)
    }

    pub(super) fn is_all_zeros(&self) -> Result<bool> {
        for number in 1..=self.page_count {
            if self.page(number)?.iter().any(|byte| *byte != 0) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Writes the log's committed pages into `database`, as a checkpoint would. It can be repeated, and
    /// file and log together say the same at every moment.
    pub(in crate::doctor) fn fold_log_into(&self, database: &Path) -> Result<()> {
        let Some(log) = &self.log else { return Ok(()) };
        let write = || -> io::Result<()> {
            let file = OpenOptions::new().write(true).open(database)?;
            let mut numbers: Vec<_> = log.numbers().collect();
            numbers.sort_unstable();
            for number in numbers {
                file.write_all_at(&log.page(number)?.unwrap_or_default(), self.offset(number))?;
            }
            disk::sync(&file)
        };
        write().on_path("write", database)
    }
}
