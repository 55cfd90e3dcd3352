//! The transcript pane: a pager over a conversation of which only the part near the screen is in memory.

mod find;
mod jumps;
mod pages;
mod scroll;

use std::ops::Range;
use std::sync::Arc;

use petasos::model::Conversation;
use petasos::query::{Anchor, Extent, Outline};
use petasos::service::{Call, Source, questions};
use petasos::{Error, Result};
use ratatui::text::Line;

use super::{Job, Pace, Read, Target};
use crate::render::{Card, Item, Page, REACH, Transcript};
use pages::{Pages, Position, Spot, Stop};

pub use find::{Finding, Hit, find};
pub use pages::{Colours, ItemAt};

/// Cards read at a time on each side of a place.
const STRETCH: usize = 48;
/// More are read when the screen comes this near to the last card in memory.
const MARGIN: usize = 16;

/// Some consecutive cards.
pub struct Window {
    start: usize,
    cards: Vec<Card>,
}

impl Window {
    /// `range` may reach beyond the last entry.
    pub fn read(source: &Source, outline: &Outline, range: Range<usize>, call: &mut Call) -> Result<Self> {
        let transcript = Transcript { source, entries: outline.entries(), fork: outline.fork.as_ref() };
        Ok(Self { start: range.start, cards: transcript.cards(range, |_| (), call)? })
    }

    /// The outline and the cards around one place, in one request.
    pub fn read_with_outline(
        source: &Source,
        outline: questions::Outline,
        at: Anchor,
        call: &mut Call,
    ) -> Result<(Outline, Self)> {
        let reach = STRETCH + REACH;
        let (outline, messages) = source.ask(questions::OutlineWithMessages { outline, at, reach }, call)?;
        let (transcript, range) = (
            Transcript { source, entries: outline.entries(), fork: outline.fork.as_ref() },
            at.surroundings(&outline, STRETCH),
        );
        let window = Self { start: range.start, cards: transcript.cards_from(range, &messages) };
        Ok((outline, window))
    }
}

/// Where the screen is to go, once the cards there have been read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Goal {
    /// It stays the goal, so that new messages scroll in.
    End,
    Entry(usize),
    Hit(Hit),
    Copyable(jumps::Seek),
}

pub struct ScreenLine {
    pub item: ItemAt,
    pub line: Line<'static>,
}

pub struct Reading {
    pub target: Target,
    /// `None` until the outline has come.
    pages: Option<Pages>,
    pub failure: Option<Error>,
    opens_at: Anchor,
    top: Position,
    goal: Option<Goal>,
    /// The message or fold that keys act on. It is always on the screen.
    pub cursor: Option<ItemAt>,
    /// The cursor was put there on purpose, so following the end leaves it alone.
    cursor_is_placed: bool,
    height: usize,
    requested: Option<Range<usize>>,
    pub finding: Option<Finding>,
    jumps: jumps::Jumps,
    /// What is to be drawn.
    pub lines: Vec<ScreenLine>,
    reaches_end: bool,
}

impl Reading {
    pub fn open(target: Target, at: Anchor) -> (Self, Job) {
        let reading = Self {
            target,
            pages: None,
            failure: None,
            opens_at: at,
            top: Position::default(),
            goal: (at == Anchor::End).then_some(Goal::End),
            cursor: None,
            cursor_is_placed: false,
            height: 0,
            requested: None,
            finding: None,
            jumps: Default::default(),
            lines: Vec::new(),
            reaches_end: false,
        };
        let job =
            reading.outline_job(if at == Anchor::Start { Extent::Start } else { Extent::Whole }, Pace::Now);
        (reading, job)
    }

    pub fn refresh(&self) -> Job {
        self.outline_job(Extent::Whole, Pace::Refresh)
    }

    fn outline_job(&self, extent: Extent, pace: Pace) -> Job {
        let (source, segments) = (self.target.source.clone(), self.target.row.segments.clone());

        Job::Read(Read::Outline(source, questions::Outline { segments, extent }, self.anchor()), pace)
    }

    fn anchor(&self) -> Anchor {
        match &self.pages {
            _ if self.goal == Some(Goal::End) => Anchor::End,
            Some(pages) => pages.message_id(self.top.spot.item.entry).map_or(Anchor::Start, Anchor::Message),
            None => self.opens_at,
        }
    }

    pub fn row(&self) -> &Conversation {
        &self.target.row
    }

    pub fn shows(&self, row: &Conversation) -> bool {
        self.row().key() == row.key()
    }

    pub fn is_loading(&self) -> bool {
        self.failure.is_none() && self.lines.is_empty() && !self.reaches_end
    }

    pub fn current(&self) -> Option<&Item> {
        self.pages.as_ref()?.item(self.cursor?)
    }

    /// How far down the screen is, from 0 to 1. `None` if all of it fits.
    pub fn progress(&self) -> Option<f64> {
        let pages = self.pages.as_ref().filter(|_| !self.lines.is_empty())?;
        match (pages.is_start(self.top), self.reaches_end) {
            (true, true) => None,
            (_, true) => Some(1.0),
            _ => Some(pages.fraction(self.top.spot)),
        }
    }

    pub fn on_outline(&mut self, answer: Result<(Arc<Outline>, Window)>, page: Page, jobs: &mut Vec<Job>) {
        let (outline, window) = match answer {
            Ok(answer) => answer,
            Err(error) => return self.failure = Some(error),
        };
        self.failure = None;
        let whole = self.pages.as_ref().filter(|pages| !pages.outline.is_partial());
        if whole.is_some_and(|pages| pages.outline.entries() == outline.entries()) {
            return;
        }
        let (anchor, was_whole) = (self.anchor(), whole.is_some());
        let entry = anchor.entry_in(&outline);
        let stays = outline.entries().get(entry).is_some_and(|it| Anchor::Message(it.id()) == anchor);
        let moved_by = entry as isize - self.top.spot.item.entry as isize;
        if stays && self.pages.is_some() {
            self.top.spot.item.entry = entry;
            self.cursor
                .iter_mut()
                .for_each(|cursor| cursor.entry = cursor.entry.saturating_add_signed(moved_by));
        } else if self.goal != Some(Goal::End) {
            self.goal = Some(Goal::Entry(entry));
            if matches!(anchor, Anchor::Message(_)) && self.finding.is_none() {
                self.cursor = Some(ItemAt { entry, index: 0 });
            }
        }
        if was_whole && self.reaches_end {
            self.goal = Some(Goal::End);
        }
        let mut pages = Pages::new(outline, page, self.pages.take());
        pages.add(window);
        // What a message did matters more than the reasoning before it.
        if let Some(cursor) =
            self.cursor.as_mut().filter(|it| self.finding.is_none() && !was_whole && it.index == 0)
            && pages.item(*cursor).is_some_and(|item| item.is_fold() && item.copyables().is_empty())
            && pages.item(ItemAt { index: 1, ..*cursor }).is_some()
        {
            cursor.index = 1;
        }
        let is_partial = pages.outline.is_partial();
        (self.pages, self.requested) = (Some(pages), None);
        if is_partial {
            jobs.push(self.outline_job(Extent::Whole, Pace::Now));
        }
        jobs.extend(self.find_job(if was_whole { Pace::Refresh } else { Pace::Now }));
    }

    pub fn on_cards(&mut self, outline: &Arc<Outline>, answer: Result<Window>) {
        let Some(pages) = self.pages.as_mut().filter(|pages| Arc::ptr_eq(&pages.outline, outline)) else {
            return;
        };
        match answer {
            Ok(window) => {
                pages.add(window);
                self.requested = None;
            }
            Err(error) => self.failure = Some(error.context("the transcript is partial")),
        }
    }

    /// Brings `lines` up to date, and asks for the cards that are missing near them.
    pub fn settle(&mut self, width: usize, height: usize, colours: &mut Colours, jobs: &mut Vec<Job>) {
        let Some(mut pages) = self.pages.take() else { return };
        self.height = height;
        pages.fit(width, colours);
        let missing = self.pursue_goal(&mut pages).or_else(|| self.fill(&mut pages));
        self.drop_pick_left_behind(&mut pages);
        pages.share_colours(colours);
        if let Some(entry) =
            missing.filter(|entry| !self.requested.as_ref().is_some_and(|range| range.contains(entry)))
        {
            let (source, outline) = (self.target.source.clone(), pages.outline.clone());
            let range = entry.saturating_sub(STRETCH)..entry + STRETCH;
            self.requested = Some(range.clone());
            jobs.push(Job::Read(Read::Cards(source, outline, range), Pace::Now));
        }
        if missing.is_none() {
            pages.forget_far_from(self.top.spot);
        }
        self.pages = Some(pages);
    }
}
