//! The cards in memory, their folds, and their lines, which are laid out on first use.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::Arc;

use petasos::query::Outline;
use ratatui::text::Line;

use super::{STRETCH, Window};
use crate::render::{Card, Item, Page, Painted, Snippet};

/// Beyond this many, laid-out parts and coloured snippets are dropped and made again when needed.
const MOST_CACHED: usize = 400;

/// One item of one card.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemAt {
    pub entry: usize,
    pub index: usize,
}

/// One part of an item: the unit of layout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Spot {
    pub(super) item: ItemAt,
    pub(super) part: usize,
}

/// One line. Its place in the whole is never computed, since that would mean laying out all before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    pub(super) spot: Spot,
    pub(super) line: usize,
}

/// Why a step could not be taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    Edge,
    /// This entry's card has not been read.
    Unread(usize),
}

/// The colours of code, which a worker provides after the code has been shown plain.
#[derive(Default)]
pub struct Colours {
    known: Rc<HashMap<Snippet, Painted>>,
    pub wanted: Vec<Snippet>,
}

impl Colours {
    pub fn add(&mut self, painted: Vec<(Snippet, Painted)>) {
        let mut known =
            if self.known.len() > MOST_CACHED { HashMap::new() } else { HashMap::clone(&self.known) };
        known.extend(painted);
        self.known = known.into();
    }
}

pub(super) struct Pages {
    pub(super) outline: Arc<Outline>,
    page: Page,
    cards: HashMap<usize, Card>,
    lines: HashMap<Spot, Rc<[Line<'static>]>>,
    all_open: bool,
    /// The folds that differ from `all_open`, by message id and index.
    toggled: HashSet<(i64, usize)>,
    colours: Rc<HashMap<Snippet, Painted>>,
    /// Code that was laid out without its colours, and how much of it has been asked for.
    uncoloured: Vec<Snippet>,
    asked_for: usize,
}

impl Pages {
    /// The folds stay as they were in the `former` pages of the same conversation.
    pub(super) fn new(outline: Arc<Outline>, page: Page, former: Option<Self>) -> Self {
        let page = former.as_ref().map_or(page, |former| former.page.clone());
        let (all_open, toggled) = former.map(|former| (former.all_open, former.toggled)).unwrap_or_default();
        let (cards, lines, colours, uncoloured) = Default::default();
        Self { outline, page, cards, lines, all_open, toggled, colours, uncoloured, asked_for: 0 }
    }

    pub(super) fn add(&mut self, window: Window) {
        self.cards.extend((window.start..).zip(window.cards));
    }

    pub(super) fn fit(&mut self, width: usize, colours: &Colours) {
        let recoloured = !Rc::ptr_eq(&self.colours, &colours.known) && !self.uncoloured.is_empty();
        if recoloured || self.page.width != width {
            self.lines.clear();
            (self.uncoloured, self.asked_for) = Default::default();
        }
        (self.page.width, self.colours) = (width, colours.known.clone());
    }

    pub(super) fn share_colours(&mut self, colours: &mut Colours) {
        if std::mem::replace(&mut self.asked_for, self.uncoloured.len()) < self.uncoloured.len() {
            colours.wanted = self.uncoloured.iter().rev().take(24).cloned().collect();
        }
    }

    pub(super) fn forget_far_from(&mut self, spot: Spot) {
        self.cards.retain(|entry, _| entry.abs_diff(spot.item.entry) < 12 * STRETCH);
        if self.lines.len() > MOST_CACHED {
            self.lines.clear();
        }
    }

    pub(super) fn page(&self) -> &Page {
        &self.page
    }

    pub(super) fn change_page(&mut self, change: impl FnOnce(&mut Page)) {
        change(&mut self.page);
        self.lines.clear();
    }

    pub(super) fn message_id(&self, entry: usize) -> Option<i64> {
        self.outline.entries().get(entry).map(|entry| entry.id())
    }

    pub(super) fn item(&self, at: ItemAt) -> Option<&Item> {
        self.cards.get(&at.entry)?.items.get(at.index)
    }

    pub(super) fn first_unread(&self, entries: RangeInclusive<usize>) -> Option<usize> {
        entries
            .take_while(|entry| *entry < self.outline.entries().len())
            .find(|entry| !self.cards.contains_key(entry))
    }

    pub(super) fn is_open(&self, at: ItemAt) -> bool {
        self.item(at).is_some_and(|item| self.all_open != self.toggled.contains(&(item.message_id, at.index)))
    }

    pub(super) fn toggle(&mut self, at: ItemAt) {
        let Some(key) = self.item(at).filter(|item| item.is_fold()).map(|item| (item.message_id, at.index))
        else {
            return;
        };
        if !self.toggled.remove(&key) {
            self.toggled.insert(key);
        }
        self.lines.remove(&Spot { item: at, part: 0 });
    }

    pub(super) fn toggle_all(&mut self) {
        self.all_open = !self.all_open;
        self.toggled.clear();
        self.lines.clear();
    }

    fn parts(&self, at: ItemAt) -> usize {
        self.item(at).map_or(0, |item| item.parts(self.is_open(at)))
    }

    pub(super) fn lines(&mut self, spot: Spot) -> Rc<[Line<'static>]> {
        let open = self.is_open(spot.item);
        let Some(item) = self.cards.get(&spot.item.entry).and_then(|card| card.items.get(spot.item.index))
        else {
            return [Line::default()].into();
        };
        let mut painter = |snippet: &Snippet| {
            self.colours.get(snippet).cloned().or_else(|| {
                self.uncoloured.push(snippet.clone());
                None
            })
        };
        self.lines
            .entry(spot)
            .or_insert_with(|| self.page.lay_out(item, spot.part, open, &mut painter).into())
            .clone()
    }

    /// The first item at or after `from`.
    pub(super) fn item_from(&self, mut from: ItemAt) -> Result<ItemAt, Stop> {
        while from.entry < self.outline.entries().len() {
            if from.index < self.cards.get(&from.entry).ok_or(Stop::Unread(from.entry))?.items.len() {
                return Ok(from);
            }
            from = ItemAt { entry: from.entry + 1, index: 0 };
        }
        Err(Stop::Edge)
    }

    pub(super) fn item_after(&self, at: ItemAt) -> Result<ItemAt, Stop> {
        self.item_from(ItemAt { index: at.index + 1, ..at })
    }

    pub(super) fn item_before(&self, mut at: ItemAt) -> Result<ItemAt, Stop> {
        while at.index == 0 {
            let entry = at.entry.checked_sub(1).ok_or(Stop::Edge)?;
            at = ItemAt { entry, index: self.cards.get(&entry).ok_or(Stop::Unread(entry))?.items.len() };
        }
        Ok(ItemAt { index: at.index - 1, ..at })
    }

    pub(super) fn line_after(&mut self, at: Position) -> Result<Position, Stop> {
        if at.line + 1 < self.lines(at.spot).len() {
            Ok(Position { line: at.line + 1, ..at })
        } else if at.spot.part + 1 < self.parts(at.spot.item) {
            Ok(Position { spot: Spot { part: at.spot.part + 1, ..at.spot }, line: 0 })
        } else {
            self.item_after(at.spot.item).map(start_of)
        }
    }

    pub(super) fn line_before(&mut self, at: Position) -> Result<Position, Stop> {
        match (at.line.checked_sub(1), at.spot.part.checked_sub(1)) {
            (Some(line), _) => Ok(Position { line, ..at }),
            (None, Some(part)) => Ok(self.last_line_of(Spot { part, ..at.spot })),
            (None, None) => self.item_before(at.spot.item).map(|item| self.end_of(item)),
        }
    }

    pub(super) fn last_line(&mut self) -> Result<Position, Stop> {
        self.item_before(ItemAt { entry: self.outline.entries().len(), index: 0 })
            .map(|item| self.end_of(item))
    }

    fn end_of(&mut self, item: ItemAt) -> Position {
        self.last_line_of(Spot { item, part: self.parts(item).saturating_sub(1) })
    }

    fn last_line_of(&mut self, spot: Spot) -> Position {
        Position { spot, line: self.lines(spot).len().saturating_sub(1) }
    }

    /// The nearest real line, after a fold or a resize has changed what is there.
    pub(super) fn nearest(&mut self, at: Position) -> Result<Position, Stop> {
        match self.item_from(at.spot.item) {
            Ok(item) if item == at.spot.item && at.spot.part < self.parts(item) => {
                Ok(at.min(self.last_line_of(at.spot)))
            }
            Ok(item) => Ok(start_of(item)),
            Err(Stop::Edge) => self.last_line(),
            Err(unread) => Err(unread),
        }
    }

    pub(super) fn is_start(&self, at: Position) -> bool {
        at.line == 0 && at.spot.part == 0 && self.item_before(at.spot.item) == Err(Stop::Edge)
    }

    pub(super) fn fraction(&self, spot: Spot) -> f64 {
        let within = spot.part as f64 / self.parts(spot.item).max(1) as f64;
        (spot.item.entry as f64 + within) / self.outline.entries().len().max(1) as f64
    }
}

pub(super) fn start_of(item: ItemAt) -> Position {
    Position { spot: Spot { item, part: 0 }, line: 0 }
}
