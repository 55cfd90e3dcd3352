//! The values in one cell, read along its chain of overflow pages.

use std::collections::HashSet;

use rusqlite::types::{Type, ValueRef};

use super::page::{Cell, varint};
use super::{Image, be32};
use crate::Result;

/// SQLite's limit on columns, and one for an index entry's row id.
const MOST_FIELDS: usize = 2_001;
/// A record can end in a few zero bytes. More than this, alone in a page, means that it was wiped.
const LONGEST_ZERO_TAIL: usize = 16;

pub(super) struct Record {
    payload: Vec<u8>,
    fields: Vec<Field>,
    /// `false` if the chain broke. Every field's type is known even then, but only the first values.
    pub(super) is_whole: bool,
}

struct Field {
    serial_type: u64,
    start: usize,
    end: usize,
}

/// How a chain of overflow pages ended.
enum Chain {
    Whole,
    Broken,
    /// All bytes were there, but the last page points on. Either that pointer or the page is wrong.
    RunsOn,
}

impl Record {
    /// `None` unless the header's fields add up to the cell's size, which chance hardly ever brings about.
    pub(super) fn read(image: &Image, cell: &Cell) -> Result<Option<Self>> {
        let mut payload = cell.local.to_vec();
        let chain = follow(image, cell, &mut payload)?;
        let Some(fields) = fields(&payload, cell.payload_bytes) else { return Ok(None) };
        let mut record = Self { payload, fields, is_whole: !matches!(chain, Chain::Broken) };
        if matches!(chain, Chain::RunsOn) && !record.makes_sense() {
            record.payload.truncate(cell.local.len());
            record.is_whole = false;
        }
        Ok(Some(record))
    }

    pub(super) fn width(&self) -> usize {
        self.fields.len()
    }

    pub(super) fn types(&self) -> impl Iterator<Item = Type> {
        self.fields.iter().map(|field| match field.serial_type {
            0 => Type::Null,
            7 => Type::Real,
            1..=9 => Type::Integer,
            even if even % 2 == 0 => Type::Blob,
            _ => Type::Text,
        })
    }

    /// `None` for a value that lies beyond a break, wholly or in part.
    pub(super) fn value(&self, index: usize) -> Option<ValueRef<'_>> {
        let field = self.fields.get(index)?;
        let bytes = if field.start == field.end { &[] } else { self.payload.get(field.start..field.end)? };
        Some(match field.serial_type {
            0 => ValueRef::Null,
            1..=6 => {
                let sign = i64::from(*bytes.first()? as i8 >> 7);
                ValueRef::Integer(bytes.iter().fold(sign, |number, byte| number << 8 | i64::from(*byte)))
            }
            7 => ValueRef::Real(f64::from_be_bytes(*bytes.first_chunk()?)),
            8 | 9 => ValueRef::Integer(field.serial_type as i64 - 8),
            even if even % 2 == 0 => ValueRef::Blob(bytes),
            _ => ValueRef::Text(bytes),
        })
    }

    pub(super) fn text(&self, index: usize) -> Option<&str> {
        self.value(index)?.as_str().ok()
    }

    pub(super) fn integer(&self, index: usize) -> Option<i64> {
        self.value(index)?.as_i64().ok()
    }

    /// What is left of a text that a break cuts through, up to its last whole character.
    pub(super) fn start_of_text(&self, index: usize) -> Option<&str> {
        let field =
            self.fields.get(index).filter(|field| field.serial_type >= 13 && field.serial_type % 2 == 1)?;
        let left = self.payload.get(field.start..field.end.min(self.payload.len()))?;
        Some(left.utf8_chunks().next()?.valid())
    }

    /// Whether every text is UTF-8 and every real number of an everyday size. Foreign bytes are neither.
    pub(super) fn makes_sense(&self) -> bool {
        (0..self.width()).all(|index| match self.value(index) {
            Some(ValueRef::Text(bytes)) => std::str::from_utf8(bytes).is_ok(),
            Some(ValueRef::Real(number)) => number == 0.0 || (1e-12..1e13).contains(&number.abs()),
            _ => true,
        })
    }
}

/// Appends to `payload` as much of the chain as can be trusted.
fn follow(image: &Image, cell: &Cell, payload: &mut Vec<u8>) -> Result<Chain> {
    let (mut number, mut seen) = (cell.overflow, HashSet::new());
    while payload.len() < cell.payload_bytes {
        let wanted = (cell.payload_bytes - payload.len()).min(image.usable() - 4);
        let is_last = payload.len() + wanted == cell.payload_bytes;
        let page = image.page(number)?;
        let (Some(next), Some(data)) = (be32(&page, 0), page.get(4..4 + wanted)) else {
            return Ok(Chain::Broken);
        };
        let wiped =
            next == 0 && (!is_last || wanted > LONGEST_ZERO_TAIL) && data.iter().all(|byte| *byte == 0);
        if wiped || !is_last && next > image.page_count() {
            return Ok(Chain::Broken);
        }
        if !seen.insert(number) || !is_last && next == 0 {
            // The chain has strayed into another, and nothing shows where.
            payload.truncate(cell.local.len());
            return Ok(Chain::Broken);
        }
        payload.extend_from_slice(data);
        if is_last && next != 0 {
            return Ok(Chain::RunsOn);
        }
        number = next;
    }
    Ok(Chain::Whole)
}

fn fields(payload: &[u8], total: usize) -> Option<Vec<Field>> {
    let mut at = 0;
    let header = payload.get(..usize::try_from(varint(payload, &mut at)?).ok()?)?;
    let (mut fields, mut start) = (Vec::new(), header.len());
    while at < header.len() && fields.len() < MOST_FIELDS {
        let serial_type = varint(header, &mut at)?;
        let bytes = match serial_type {
            0 | 8 | 9 => 0,
            1..=4 => serial_type,
            5 => 6,
            6 | 7 => 8,
            10 | 11 => return None,
            _ => (serial_type - 12) / 2,
        };
        let end = start.checked_add(usize::try_from(bytes).ok()?)?;
        fields.push(Field { serial_type, start, end });
        start = end;
    }
    (start == total && at == header.len() && !fields.is_empty()).then_some(fields)
}
