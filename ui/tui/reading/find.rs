//! Finding text in the whole of a transcript, folded parts included.

use std::sync::Arc;

use petasos::Result;
use petasos::query::Outline;
use petasos::service::{Call, Source};
use ratatui::text::Line;

use super::{Anchor, Goal, ItemAt, Pages, Position, Reading, Spot, Stop, Window};
use crate::render::{self, Needle};
use crate::theme::Theme;
use crate::tui::{Job, Pace, Read};

const CARDS_PER_READ: usize = 512;
const MOST_HITS: usize = 50_000;

/// The `nth` match in one part of an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit {
    spot: Spot,
    nth: usize,
}

pub struct Finding {
    /// What the user typed.
    pub text: String,
    needle: Needle,
    /// `None` while the first search runs.
    hits: Option<Vec<Hit>>,
    current: Option<usize>,
    /// The line of the current hit, and which of its matches that is.
    marked: Option<(Position, usize)>,
}

impl Finding {
    /// `3 of 12`, or `if_none`.
    pub fn summary(&self, if_none: &str) -> String {
        match (&self.hits, self.current) {
            (None, _) => "searching…".into(),
            (Some(hits), Some(current)) => format!("{} of {}", current + 1, hits.len()),
            (Some(_), None) => if_none.into(),
        }
    }
}

/// Every match, in order. This runs on a worker.
pub fn find(source: &Source, outline: &Outline, needle: &Needle, call: &mut Call) -> Result<Vec<Hit>> {
    let mut hits = Vec::new();
    for start in (0..outline.entries().len()).step_by(CARDS_PER_READ) {
        let window = Window::read(source, outline, start..start + CARDS_PER_READ, call)?;
        for (entry, card) in (start..).zip(&window.cards) {
            // A search matches within one message, whose speech and calls are separate items.
            if !needle
                .accepts(&card.items.iter().map(|item| item.text.as_str()).collect::<Vec<_>>().join("\n"))
            {
                continue;
            }
            for (index, item) in card.items.iter().enumerate() {
                for (part, chunk) in (1..).zip(&item.chunks) {
                    let spot = Spot { item: ItemAt { entry, index }, part };
                    let count =
                        needle.find(&item.text[chunk.bytes.clone()]).len().min(MOST_HITS - hits.len());
                    hits.extend((0..count).map(|nth| Hit { spot, nth }));
                }
            }
        }
    }
    Ok(hits)
}

impl Reading {
    /// Marks `needle`, and goes to its first match from the screen on.
    pub fn look_for(&mut self, text: &str, needle: Needle) -> Option<Job> {
        self.finding =
            Some(Finding { text: text.to_owned(), needle, hits: None, current: None, marked: None });
        self.find_job(Pace::Now)
    }

    pub(super) fn find_job(&self, pace: Pace) -> Option<Job> {
        let outline = self.pages.as_ref().filter(|pages| !pages.outline.is_partial())?.outline.clone();
        let needle = self.finding.as_ref()?.needle.clone();
        Some(Job::Read(Read::Find(self.target.source.clone(), outline, needle), pace))
    }

    pub fn on_found(&mut self, outline: &Arc<Outline>, answer: Result<Vec<Hit>>) {
        let is_ours = self.pages.as_ref().is_some_and(|pages| Arc::ptr_eq(&pages.outline, outline));
        let Some(finding) = self.finding.as_mut().filter(|_| is_ours) else { return };
        let hits = match answer {
            Ok(hits) => hits,
            Err(error) => {
                (self.finding, self.failure) = (None, Some(error.context("cannot search the transcript")));
                return;
            }
        };
        let last = hits.len().checked_sub(1);
        if finding.hits.is_some() {
            finding.current = last.map(|last| finding.current.unwrap_or(0).min(last));
        } else if let Some(last) = last {
            let first = match self.opens_at {
                // A search found this message. If it is a tool's result, it is in the card of an earlier one.
                Anchor::Message(_) if !self.cursor_is_placed => {
                    let found = self.opens_at.entry_in(outline);
                    let card = hits.iter().map(|hit| hit.spot.item.entry).rfind(|entry| *entry <= found);
                    hits.partition_point(|hit| Some(hit.spot.item.entry) < card)
                }
                _ => hits.partition_point(|hit| hit.spot < self.top.spot).min(last),
            };
            (finding.current, self.goal) = (Some(first), Some(Goal::Hit(hits[first])));
        }
        finding.hits = Some(hits);
    }

    /// Goes to the next or the previous match, around the ends.
    pub fn step_hit(&mut self, forward: bool) {
        let Some(Finding { hits: Some(hits), current: Some(current), .. }) = &mut self.finding else {
            return;
        };
        *current = (*current + if forward { 1 } else { hits.len() - 1 }) % hits.len();
        self.goal = Some(Goal::Hit(hits[*current]));
    }

    /// Unfolds the hit, puts the cursor on it, and returns its line.
    pub(super) fn show_hit(&mut self, pages: &mut Pages, hit: Hit) -> Result<Position, Stop> {
        let item = hit.spot.item;
        if let Some(entry) = pages.first_unread(item.entry.saturating_sub(super::MARGIN)..=item.entry) {
            return Err(Stop::Unread(entry));
        }
        let finding = self.finding.as_mut().ok_or(Stop::Edge)?;
        if !pages.is_open(item) {
            pages.toggle(item);
        }
        let lines = pages.lines(hit.spot);
        let matches = lines.iter().enumerate().flat_map(|(line, text)| {
            (0..finding.needle.find(&text.to_string()).len())
                .map(move |nth| (Position { spot: hit.spot, line }, nth))
        });
        // Markup or a line break can hide a match, and then the nearest that shows must do.
        finding.marked = matches.take(hit.nth + 1).last();
        (self.cursor, self.cursor_is_placed) = (Some(item), true);
        Ok(finding.marked.map_or(Position { spot: hit.spot, line: 0 }, |(position, _)| position))
    }

    pub(super) fn mark_hits(&self, line: Line<'static>, at: Position, theme: Theme) -> Line<'static> {
        let Some(finding) = self.finding.as_ref().filter(|_| at.spot.part > 0) else { return line };
        let ranges = finding.needle.find(&line.to_string());
        let current =
            finding.marked.filter(|(position, _)| *position == at).and_then(|(_, nth)| ranges.get(nth..=nth));
        let line = render::marked(&line, &ranges, theme.hit());
        render::marked(&line, current.unwrap_or_default(), theme.current_hit())
    }
}
