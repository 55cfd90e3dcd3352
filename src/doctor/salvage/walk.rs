//! Following a b-tree from its root, past whatever is broken in it.

use std::ops::RangeInclusive;

use super::{Image, Kind, Page, PageSet, Record};
use crate::{Cancel, Result};

/// SQLite's own trees are at most 20 deep.
const DEEPEST: usize = 24;
const ALL_IDS: RangeInclusive<i64> = i64::MIN..=i64::MAX;

pub(super) struct Row {
    pub(super) id: i64,
    /// Its place in the page.
    pub(super) cell: usize,
    pub(super) record: Record,
}

/// The rows that decode in one leaf page of a table.
pub(super) struct Leaf {
    pub(super) number: u32,
    pub(super) rows: Vec<Row>,
    /// Whether every cell did.
    pub(super) is_complete: bool,
}

impl Leaf {
    /// `None` if the page is not a table's leaf.
    pub(super) fn at(image: &Image, number: u32) -> Result<Option<Self>> {
        let bytes = image.page(number)?;
        let page = image.parse(&bytes, number).filter(|page| page.kind == Kind::TableLeaf);
        page.map(|page| Self::read(image, &page, number)).transpose()
    }

    fn read(image: &Image, page: &Page, number: u32) -> Result<Self> {
        let (mut rows, mut ids) = (Vec::new(), std::collections::HashSet::new());
        for (index, cell) in page.cells().enumerate() {
            let Some(cell) = cell.filter(|cell| !ids.contains(&cell.rowid)) else { continue };
            if let Some(record) = Record::read(image, &cell)? {
                ids.insert(cell.rowid);
                rows.push(Row { id: cell.rowid, cell: index, record });
            }
        }
        Ok(Self { number, is_complete: rows.len() == page.cell_count && page.adds_up(), rows })
    }
}

/// The ranges of row ids for which a tree no longer leads to a sound page.
#[derive(Debug, Default)]
pub(super) struct Gaps(Vec<RangeInclusive<i64>>);

impl Gaps {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn contains(&self, id: i64) -> bool {
        self.0.get(self.0.partition_point(|gap| *gap.end() < id)).is_some_and(|gap| gap.contains(&id))
    }

    fn merged(mut ranges: Vec<RangeInclusive<i64>>) -> Self {
        ranges.retain(|range| !range.is_empty());
        ranges.sort_by_key(|range| *range.start());
        let mut merged: Vec<RangeInclusive<i64>> = Vec::new();
        for range in ranges {
            match merged.last_mut() {
                Some(last) if range.start() <= last.end() => {
                    *last = *last.start()..=*last.end().max(range.end())
                }
                _ => merged.push(range),
            }
        }
        Self(merged)
    }
}

/// Offers `take` each leaf that lies where its row ids belong.
/// `take` answers whether the leaf is wholly accounted for. A root of 0 gives one gap over all ids.
pub(super) fn table(
    image: &Image,
    root: u32,
    cancel: &Cancel,
    mut take: impl FnMut(&Leaf) -> Result<bool>,
) -> Result<Gaps> {
    let (mut gaps, mut seen) = (Vec::new(), PageSet::default());
    let mut waiting = vec![(root, ALL_IDS, 0)];
    while let Some((number, ids, depth)) = waiting.pop() {
        cancel.check()?;
        let bytes = image.page(number)?;
        let page = image.parse(&bytes, number).filter(|_| depth < DEEPEST && seen.insert(number));
        let is_sound = match page {
            Some(page) if page.kind == Kind::TableLeaf => {
                let leaf = Leaf::read(image, &page, number)?;
                let in_place = leaf.rows.iter().all(|row| ids.contains(&row.id));
                in_place && (depth == 0 || !leaf.rows.is_empty()) && take(&leaf)?
            }
            Some(page) if page.kind == Kind::TableInterior => {
                let (children, in_order) = children(&page, &ids);
                waiting.extend(children.into_iter().rev().map(|(child, ids)| (child, ids, depth + 1)));
                in_order
            }
            _ => false,
        };
        if !is_sound {
            gaps.push(ids);
        }
    }
    Ok(Gaps::merged(gaps))
}

/// The children of an interior page with the ids that each may hold, and whether all of it is in order.
fn children(page: &Page, ids: &RangeInclusive<i64>) -> (Vec<(u32, RangeInclusive<i64>)>, bool) {
    let (mut children, mut lowest) = (Vec::new(), *ids.start());
    for cell in page.cells().flatten() {
        if (lowest..=*ids.end()).contains(&cell.rowid) {
            children.push((cell.child, lowest..=cell.rowid));
            lowest = cell.rowid.saturating_add(1);
        }
    }
    let in_order = children.len() == page.cell_count;
    children.push((page.last_child(), lowest..=*ids.end()));
    (children, in_order)
}

/// Offers `take` each whole entry of an index, and returns whether all were read and taken.
pub(super) fn index(
    image: &Image,
    root: u32,
    cancel: &Cancel,
    mut take: impl FnMut(&Record) -> Result<bool>,
) -> Result<bool> {
    let (mut is_sound, mut seen, mut waiting) = (true, PageSet::default(), vec![root]);
    while let Some(number) = waiting.pop() {
        cancel.check()?;
        let bytes = image.page(number)?;
        let page = image
            .parse(&bytes, number)
            .filter(|page| matches!(page.kind, Kind::IndexLeaf | Kind::IndexInterior) && seen.insert(number));
        let Some(page) = page else {
            is_sound = false;
            continue;
        };
        is_sound &= page.adds_up() && (number == root || page.cell_count > 0);
        for cell in page.cells().flatten() {
            waiting.extend((page.kind == Kind::IndexInterior).then_some(cell.child));
            is_sound &= match Record::read(image, &cell)? {
                Some(entry) if entry.is_whole => take(&entry)?,
                _ => false,
            };
        }
        waiting.extend((page.kind == Kind::IndexInterior).then(|| page.last_child()));
    }
    Ok(is_sound)
}
