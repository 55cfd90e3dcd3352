//! One b-tree page of SQLite's file format. Any bytes may be passed in: what does not decode is `None`.

pub(super) const MAGIC: &[u8] = b"SQLite format 3\0";
pub(super) const FILE_HEADER_BYTES: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    TableLeaf,
    TableInterior,
    IndexLeaf,
    IndexInterior,
}

pub(super) struct Page<'a> {
    pub(super) kind: Kind,
    pub(super) cell_count: usize,
    /// Fewer than `usable` where the file ends inside the page.
    bytes: &'a [u8],
    usable: usize,
    header: usize,
}

/// The fields that a kind of page does not have are 0.
#[derive(Default)]
pub(super) struct Cell<'a> {
    pub(super) child: u32,
    pub(super) rowid: i64,
    pub(super) payload_bytes: usize,
    /// The part of the payload that lies in the page.
    pub(super) local: &'a [u8],
    pub(super) overflow: u32,
    footprint: usize,
}

impl<'a> Page<'a> {
    pub(super) fn parse(bytes: &'a [u8], number: u32, usable: usize) -> Option<Self> {
        let at = |header| Self::with_header_at(bytes, header, usable);
        if bytes.starts_with(MAGIC) {
            at(FILE_HEADER_BYTES)
        } else if number == 1 {
            // Either another page was written here, or only the file's header is gone.
            at(0).filter(Self::adds_up).or_else(|| at(FILE_HEADER_BYTES))
        } else {
            at(0)
        }
    }

    fn with_header_at(bytes: &'a [u8], header: usize, usable: usize) -> Option<Self> {
        let kind = match bytes.get(header)? {
            13 => Kind::TableLeaf,
            5 => Kind::TableInterior,
            10 => Kind::IndexLeaf,
            2 => Kind::IndexInterior,
            _ => return None,
        };
        let bytes = &bytes[..bytes.len().min(usable)];
        let page = Self { kind, cell_count: be16(bytes, header + 3)?, bytes, usable, header };
        // A cell takes at least four bytes, and its pointer two.
        (page.pointers() + 6 * page.cell_count <= usable).then_some(page)
    }

    fn is_interior(&self) -> bool {
        matches!(self.kind, Kind::TableInterior | Kind::IndexInterior)
    }

    fn pointers(&self) -> usize {
        self.header + if self.is_interior() { 12 } else { 8 }
    }

    /// The child that follows every cell of an interior page.
    pub(super) fn last_child(&self) -> u32 {
        be32(self.bytes, self.header + 8).unwrap_or(0)
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = Option<Cell<'a>>> {
        (0..self.cell_count).map(|index| self.cell(index))
    }

    pub(super) fn cell(&self, index: usize) -> Option<Cell<'a>> {
        let start = be16(self.bytes, self.pointers() + 2 * index)?;
        if start < self.pointers() + 2 * self.cell_count {
            return None;
        }
        let (mut cell, mut at) = (Cell::default(), start);
        if self.is_interior() {
            cell.child = be32(self.bytes, at)?;
            at += 4;
        }
        if self.kind != Kind::TableInterior {
            cell.payload_bytes = i32::try_from(varint(self.bytes, &mut at)?).ok()? as usize;
        }
        if matches!(self.kind, Kind::TableLeaf | Kind::TableInterior) {
            cell.rowid = varint(self.bytes, &mut at)? as i64;
        }
        cell.local = self.bytes.get(at..at + self.local_bytes(cell.payload_bytes))?;
        at += cell.local.len();
        if cell.local.len() < cell.payload_bytes {
            cell.overflow = be32(self.bytes, at)?;
            at += 4;
        }
        cell.footprint = (at - start).max(4);
        Some(cell)
    }

    /// How much of a payload stays in the page, by the format's rule.
    fn local_bytes(&self, payload: usize) -> usize {
        let share = |parts: usize| ((self.usable - 12) * parts / 255).saturating_sub(23);
        let (least, most) =
            (share(32), if self.kind == Kind::TableLeaf { self.usable - 35 } else { share(64) });
        if payload <= most {
            return payload;
        }
        let remainder = least + (payload - least) % (self.usable - 4);
        if remainder <= most { remainder } else { least }
    }

    /// Whether cells and free space fill the page exactly, which they do only at the right page size.
    pub(super) fn adds_up(&self) -> bool {
        let end = || {
            let content = be16(self.bytes, self.header + 5).map(|at| if at == 0 { 65_536 } else { at })?;
            let cells = self.cells().map(|cell| Some(cell?.footprint)).sum::<Option<usize>>()?;
            let mut free = usize::from(*self.bytes.get(self.header + 7)?);
            let mut block = be16(self.bytes, self.header + 1)?;
            while block != 0 {
                free += be16(self.bytes, block + 2)?;
                block = be16(self.bytes, block).filter(|next| *next == 0 || *next > block)?;
            }
            Some(content + cells + free)
        };
        end() == Some(self.usable)
    }
}

pub(super) fn be16(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u16::from_be_bytes(*bytes.get(at..)?.first_chunk()?).into())
}

pub(super) fn be32(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?))
}

/// Reads a variable-length integer, and moves `at` past it.
pub(super) fn varint(bytes: &[u8], at: &mut usize) -> Option<u64> {
    let mut number = 0;
    for _ in 0..8 {
        let byte = *bytes.get(*at)?;
        *at += 1;
        number = number << 7 | u64::from(byte & 0x7f);
        if byte < 0x80 {
            return Some(number);
        }
    }
    let last = *bytes.get(*at)?;
    *at += 1;
    Some(number << 8 | u64::from(last))
}

/// A set of page numbers, at one bit for each page.
#[derive(Default)]
pub(super) struct PageSet(Vec<u64>);

impl PageSet {
    /// Whether the page is new to the set.
    pub(super) fn insert(&mut self, number: u32) -> bool {
        let (word, new) = (number as usize / 64, !self.contains(number));
        if word >= self.0.len() {
            self.0.resize(word + 1, 0);
        }
        self.0[word] |= 1 << (number % 64);
        new
    }

    pub(super) fn contains(&self, number: u32) -> bool {
        self.0.get(number as usize / 64).is_some_and(|word| word & 1 << (number % 64) != 0)
    }
}
