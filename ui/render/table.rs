//! Markdown tables, fitted to a width by wrapping their widest columns.

use pulldown_cmark::Alignment;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::wrap::{width_of, wrap};

const SEPARATOR: &str = " │ ";
const NARROWEST: usize = 4;

pub(super) struct Table {
    pub(super) alignments: Vec<Alignment>,
    /// The first is the header.
    pub(super) rows: Vec<Vec<Vec<Span<'static>>>>,
}

impl Table {
    pub(super) fn lines(&self, width: usize, rule: Style) -> Vec<Line<'static>> {
        let Some(widths) = self.widths(width) else { return self.stacked(width, rule) };
        let mut lines = Vec::new();
        for (index, row) in self.rows.iter().enumerate() {
            let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, width)| wrap(cell, *width)).collect();
            for depth in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
                let mut spans = Vec::new();
                for ((cell, width), alignment) in cells.iter().zip(&widths).zip(&self.alignments) {
                    let content = cell.get(depth).map(|line| line.spans.clone()).unwrap_or_default();
                    let spare = width.saturating_sub(width_of(&content));
                    let before = match alignment {
                        Alignment::Right => spare,
                        Alignment::Center => spare / 2,
                        Alignment::Left | Alignment::None => 0,
                    };
                    spans.push(" ".repeat(before).into());
                    spans.extend(content);
                    spans.extend([" ".repeat(spare - before).into(), Span::styled(SEPARATOR, rule)]);
                }
                spans.pop();
                lines.push(spans.into());
            }
            if index == 0 {
                let dashes: Vec<_> = widths.iter().map(|width| "─".repeat(*width)).collect();
                lines.push(Span::styled(dashes.join("─┼─"), rule).into());
            }
        }
        lines
    }

    /// `None` if the columns cannot stand side by side.
    fn widths(&self, width: usize) -> Option<Vec<usize>> {
        let natural = |column| {
            self.rows.iter().filter_map(|row| row.get(column)).map(|cell: &Vec<Span>| width_of(cell)).max()
        };
        let mut widths: Vec<_> = (0..self.alignments.len())
            .map(|column| natural(column).unwrap_or(0).clamp(1, width.max(1)))
            .collect();
        let room = width.checked_sub(3 * widths.len().saturating_sub(1))?;
        while widths.iter().sum::<usize>() > room {
            *widths.iter_mut().max().filter(|widest| **widest > NARROWEST)? -= 1;
        }
        Some(widths)
    }

    fn stacked(&self, width: usize, rule: Style) -> Vec<Line<'static>> {
        self.rows.iter().flat_map(|row| wrap(&row.join(&Span::styled(SEPARATOR, rule)), width)).collect()
    }
}
