//! Tables: aligned to fit a terminal, or tab-separated with no header for a pipe.

use std::fmt::Display;

use petasos::Result;
use petasos::service::About;

use super::output;
use crate::{format, text};

const GAP: usize = 2;
/// A column that can be cut keeps this much before another is dropped.
const COMFORTABLE: usize = 28;
const NARROWEST: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// Never cut or dropped, as ids must be.
    Whole,
    /// Cut to the room that is left.
    Cut,
    /// The same at its start, as suits a path.
    CutStart,
    /// Dropped where there is no room, the rightmost first.
    Optional,
    /// Like `Optional`, and aligned to the right.
    Number,
}

#[derive(Default)]
pub struct Table {
    columns: Vec<(&'static str, Fit)>,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// Each cell comes with its column's heading and fit, and may hold any text.
    pub fn add<S: AsRef<str>, const N: usize>(&mut self, cells: [(&'static str, Fit, S); N]) {
        self.columns = cells.iter().map(|(heading, fit, _)| (*heading, *fit)).collect();
        self.rows.push(cells.iter().map(|(.., cell)| text::one_line(cell.as_ref())).collect());
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn print(&self, colour: bool) -> Result<()> {
        output::raw(&match output::terminal_width() {
            Some(_) if self.rows.is_empty() => String::new(),
            Some(width) => self.aligned(width, colour),
            None => self.rows.iter().map(|row| row.join("\t") + "\n").collect(),
        })
    }

    fn aligned(&self, width: usize, colour: bool) -> String {
        let widths = self.widths(width);
        let line = |cells: &mut dyn Iterator<Item = &str>| {
            let cells = cells.zip(&self.columns).zip(&widths).filter(|(_, width)| **width > 0);
            let cells = cells.map(|((cell, (_, fit)), width)| match fit {
                Fit::Number => " ".repeat(width.saturating_sub(text::width(cell))) + cell,
                Fit::CutStart => text::fit(&text::cut_start(cell, *width), *width),
                _ => text::fit(cell, *width),
            });
            cells.collect::<Vec<_>>().join(&" ".repeat(GAP)).trim_end().to_owned()
        };
        let header = line(&mut self.columns.iter().map(|(name, _)| *name));
        let header = if colour { format!("\x1b[1m{header}\x1b[0m\n") } else { header + "\n" };
        self.rows.iter().fold(header, |all, row| all + &line(&mut row.iter().map(String::as_str)) + "\n")
    }

    /// A width of 0 drops the column.
    fn widths(&self, available: usize) -> Vec<usize> {
        let cells = |column: usize| {
            self.rows.iter().filter_map(move |row| row.get(column)).map(|cell| text::width(cell))
        };
        let natural =
            self.columns.iter().enumerate().map(|(column, (name, fit))| match cells(column).max() {
                Some(0) if *fit != Fit::Cut => 0,
                widest => widest.unwrap_or(0).max(name.len()),
            });
        let mut widths: Vec<_> = natural.collect();
        // One long id must not squeeze every row: it overhangs instead, as the last column can.
        let typical_last = || {
            let mut all: Vec<_> = cells(self.columns.len() - 1).collect();
            all.sort_unstable();
            all.get(all.len() / 2).copied().unwrap_or(0)
        };
        let overhang = widths
            .last()
            .filter(|last| **last > available / 2)
            .map_or(0, |last| last.saturating_sub(typical_last()));
        let excess = |widths: &[usize]| {
            let used: usize = widths.iter().filter(|width| **width > 0).map(|width| width + GAP).sum();
            used.saturating_sub(GAP + available + overhang)
        };
        let columns = |wanted: &'static [Fit]| {
            (0..self.columns.len()).rev().filter(move |at| wanted.contains(&self.columns[*at].1))
        };
        let shrink = |widths: &mut [usize], floor: usize| {
            for column in columns(&[Fit::Cut, Fit::CutStart]) {
                widths[column] -= excess(widths).min(widths[column].saturating_sub(floor));
            }
        };
        let natural = widths.clone();
        shrink(&mut widths, COMFORTABLE);
        for column in columns(&[Fit::Optional, Fit::Number]) {
            if excess(&widths) > 0 {
                widths[column] = 0;
            }
        }
        columns(&[Fit::Cut, Fit::CutStart]).for_each(|column| widths[column] = natural[column]);
        shrink(&mut widths, COMFORTABLE);
        shrink(&mut widths, NARROWEST);
        widths
    }
}

/// Prints names with their values, aligned for a terminal or tab-separated for a pipe.
pub fn print_pairs(pairs: &[(impl AsRef<str>, String)]) -> Result<()> {
    let pairs: Vec<_> =
        pairs.iter().map(|(name, value)| (text::one_line(name.as_ref()), text::one_line(value))).collect();
    let widest = output::terminal_width().and(pairs.iter().map(|(name, _)| text::width(name)).max());
    let lines = pairs.iter().map(|(name, value)| match widest {
        Some(widest) => format!("{}{value}\n", text::fit(name, widest + GAP)),
        None => format!("{}\t{value}\n", name.trim_start()),
    });
    output::raw(&lines.collect::<String>())
}

/// A size in a table: rounded for a person, exact for a pipe.
pub fn bytes(number: u64) -> String {
    if output::terminal_width().is_some() { format::bytes(number) } else { number.to_string() }
}

pub fn count(number: u64) -> String {
    if output::terminal_width().is_some() { format::count(number) } else { number.to_string() }
}

pub fn on_host(source: &About, name: impl Display) -> String {
    source.host.as_ref().map_or(name.to_string(), |host| format!("{host}:{name}"))
}

pub fn moment(at: Option<f64>, clock: &petasos::Clock) -> String {
    at.map(|at| if output::terminal_width().is_some() { format::moment(at, clock) } else { format::iso(at) })
        .unwrap_or_default()
}
