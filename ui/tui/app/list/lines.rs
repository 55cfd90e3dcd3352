//! Which rows of the list are in sight, and the headings between them.

use petasos::Clock;
use petasos::query::Order;

use super::List;
use crate::format;
use crate::tui::{Arrangement, Row, RowKind};

pub enum ListLine {
    Heading(String),
    Row(usize),
    /// What a search found in this row.
    Snippet(usize),
}

impl List {
    /// Scrolls as little as brings the selection into sight, and lays out the lines.
    pub fn settle(&mut self, height: usize, clock: &Clock) {
        self.top = self.top.clamp(self.selected.saturating_sub(height), self.selected);
        let shows = |lines: &[ListLine], index| {
            lines.iter().any(|line| matches!(line, ListLine::Row(it) if *it == index))
        };
        self.lines = self.lines_from(self.top, height, clock);
        let is_cut =
            |lines: &[ListLine]| matches!(lines.last(), Some(ListLine::Row(last)) if *last == self.selected);
        let has_snippet = self.selected().is_some_and(|row| matches!(row.kind, RowKind::Found(..)));
        while self.top < self.selected
            && (!shows(&self.lines, self.selected) || has_snippet && is_cut(&self.lines))
        {
            self.top += 1;
            self.lines = self.lines_from(self.top, height, clock);
        }
        // Rows that went away must not leave the foot of the screen empty.
        while self.top > 0 && self.lines.len() + 2 <= height {
            self.top -= 1;
            self.lines = self.lines_from(self.top, height, clock);
        }
    }

    fn heading_of(&self, row: &Row, clock: &Clock) -> Option<String> {
        let (listing, Arrangement { order, grouping }) = (self.listing.as_ref()?, self.arrangement);
        Some(match (grouping, order) {
            _ if matches!(row.kind, RowKind::Node(..)) => return None,
            _ if row.related_words.is_some() => listing.related_heading.clone(),
            (Some(grouping), _) => grouping.name(&row.conversation).unwrap_or("No project").to_owned(),
            (_, Order::Cost) => "The costliest first".into(),
            (_, Order::Length) => "The longest first".into(),
            (_, Order::Active) if listing.total.is_some() => "Matches".into(),
            _ => format::day(order.value(&row.conversation), clock),
        })
    }

    fn lines_from(&self, top: usize, height: usize, clock: &Clock) -> Vec<ListLine> {
        let (mut lines, mut above) = (Vec::new(), None);
        for (index, row) in self.rows().iter().enumerate().skip(top).take(height) {
            let heading = self.heading_of(row, clock).filter(|_| height > 2);
            if std::mem::replace(&mut above, heading.clone()) != heading {
                lines.extend(heading.map(ListLine::Heading));
            }
            lines.push(ListLine::Row(index));
            lines.extend(matches!(row.kind, RowKind::Found(..)).then_some(ListLine::Snippet(index)));
        }
        lines.truncate(height);
        lines.pop_if(|line| matches!(line, ListLine::Heading(_)));
        lines
    }
}
