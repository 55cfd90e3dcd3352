//! The order of a table's columns, where its definition is lost.
//!
//! A store has the columns of the release that made it in that release's order, and each upgrade appends its
//! own. A row ends where the table did when it was last written. So every history of upgrades is tried
//! against the types in the rows, and the one that explains the most of them is taken.

use std::collections::{BTreeSet, HashMap};

use rusqlite::types::Type;

use super::{Image, Leaf, NARROWEST_MESSAGE, PageSet};
use crate::store::KnownColumn;
use crate::{Cancel, Result};

/// The release to assume where no row tells.
const FALLBACK_RELEASE: u8 = 19;

#[derive(Clone)]
pub(super) struct History {
    pub(super) columns: Vec<&'static KnownColumn>,
    /// The number of columns at first, and after each upgrade.
    pub(super) widths: Vec<usize>,
}

/// For each sequence of types among the wide rows in use, how many rows have it. A field is `None` for NULL,
/// or says whether it is a number.
pub(super) struct Shapes(HashMap<Vec<Option<bool>>, u64>);

impl Shapes {
    pub(super) fn read(image: &Image, free: &PageSet, cancel: &Cancel) -> Result<Self> {
        let mut shapes = HashMap::new();
        for number in (1..=image.page_count()).filter(|number| !free.contains(*number)) {
            cancel.check()?;
            let rows = Leaf::at(image, number)?.into_iter().flat_map(|leaf| leaf.rows);
            // No other table has rows as wide as the narrowest message.
            for row in rows.filter(|row| row.record.width() >= NARROWEST_MESSAGE) {
                let shape = row
                    .record
                    .types()
                    .map(|it| (it != Type::Null).then_some(matches!(it, Type::Integer | Type::Real)));
                *shapes.entry(shape.collect()).or_default() += 1;
            }
        }
        Ok(Self(shapes))
    }

    /// Among equals, the history with the fewest upgrades.
    pub(super) fn likeliest(&self, known: &'static [KnownColumn]) -> History {
        let explained = |history: &History| -> u64 {
            self.0.iter().filter(|(shape, _)| history.admits(shape)).map(|(_, rows)| rows).sum()
        };
        let releases = Vec::from_iter(known.iter().map(|(_, _, since)| *since).collect::<BTreeSet<_>>());
        let histories = (1..1_u32 << releases.len()).map(|chosen| {
            History::of(
                known,
                releases.iter().enumerate().filter(|(at, _)| chosen >> at & 1 == 1).map(|(_, it)| *it),
            )
        });
        let best = histories.max_by_key(|it| (explained(it), std::cmp::Reverse(it.widths.len())));
        best.filter(|best| explained(best) > 0).unwrap_or_else(|| History::of(known, [FALLBACK_RELEASE]))
    }
}

impl History {
    fn of(known: &'static [KnownColumn], releases: impl IntoIterator<Item = u8>) -> Self {
        let (mut history, mut reached) = (Self { columns: Vec::new(), widths: Vec::new() }, 0);
        for release in releases {
            history
                .columns
                .extend(known.iter().filter(|(_, _, since)| reached < *since && *since <= release));
            history.widths.push(history.columns.len());
            reached = release;
        }
        history
    }

    fn admits(&self, shape: &[Option<bool>]) -> bool {
        let fits = |((_, declared, _), is_number): (&&KnownColumn, &Option<bool>)| match is_number {
            None => !declared.contains("NOT NULL") && !declared.starts_with("TEXT PRIMARY"),
            Some(_) if declared.contains("AUTOINCREMENT") => false,
            Some(is_number) => {
                *is_number == (declared.starts_with("INTEGER") || declared.starts_with("REAL"))
            }
        };
        self.widths.contains(&shape.len()) && self.columns.iter().zip(shape).all(fits)
    }
}
