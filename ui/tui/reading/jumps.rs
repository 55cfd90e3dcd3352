//! Going to a prompt, a file, a command or a code block.

use std::collections::HashMap;
use std::sync::Arc;

use petasos::query::Outline;
use petasos::query::contents::Landmark;

use super::pages::start_of;
use super::{Anchor, Goal, ItemAt, Pages, Position, Reading, Spot, Stop};
use crate::render::Page;
use crate::tui::{Job, Pace, Read};

#[derive(Default)]
pub(super) struct Jumps {
    /// The outline for which the landmarks were last asked for.
    asked_for: Option<Arc<Outline>>,
    landmarks: Vec<(i64, Landmark)>,
    /// The entries that are prompts.
    prompts: Vec<usize>,
    /// A step to a prompt that came before the landmarks did, and whether it goes forward.
    waiting_step: Option<bool>,
    /// An item, and which of its code blocks and commands.
    picked: Option<(ItemAt, usize)>,
    has_missed: bool,
}

/// A look for the next code block or command, which may have to wait for cards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Seek {
    from: ItemAt,
    /// The one in that item that was picked.
    after: Option<usize>,
    is_forward: bool,
    /// With nothing picked yet, the nearest the other way will do.
    may_turn: bool,
}

impl Reading {
    /// Asks for the landmarks, unless those of this outline are known or on their way.
    pub fn contents_job(&mut self) -> Option<Job> {
        let outline = self.pages.as_ref().filter(|pages| !pages.outline.is_partial())?.outline.clone();
        let pace = match self.jumps.asked_for.replace(outline.clone()) {
            Some(earlier) if Arc::ptr_eq(&earlier, &outline) => return None,
            Some(_) => Pace::Refresh,
            None => Pace::Now,
        };
        Some(Job::Read(Read::Contents(self.target.clone(), outline), pace))
    }

    pub fn on_contents(&mut self, outline: &Arc<Outline>, landmarks: Vec<(i64, Landmark)>) {
        if !self.jumps.asked_for.as_ref().is_some_and(|it| Arc::ptr_eq(it, outline)) {
            return;
        }
        let places: HashMap<_, _> =
            outline.entries().iter().enumerate().map(|(at, entry)| (entry.id(), at)).collect();
        let prompts = landmarks.iter().filter(|(_, it)| matches!(it, Landmark::Prompt(_)));
        self.jumps.prompts = prompts.filter_map(|(id, _)| places.get(id).copied()).collect();
        self.jumps.landmarks = landmarks;
        if let Some(is_forward) = self.jumps.waiting_step.take().filter(|_| !self.jumps.prompts.is_empty()) {
            self.step_prompt(is_forward);
        }
    }

    pub fn landmarks(&self) -> &[(i64, Landmark)] {
        &self.jumps.landmarks
    }

    /// Which prompt the cursor is at or after, counted from 1, and how many there are.
    pub fn prompt_number(&self) -> Option<(usize, usize)> {
        let (prompts, entry) = (&self.jumps.prompts, self.cursor?.entry);
        (!prompts.is_empty()).then(|| (prompts.partition_point(|at| *at <= entry).max(1), prompts.len()))
    }

    pub fn step_prompt(&mut self, is_forward: bool) {
        let (here, mut prompts) =
            (self.cursor.map_or(0, |cursor| cursor.entry), self.jumps.prompts.iter().copied());
        self.jumps.waiting_step = self.jumps.prompts.is_empty().then_some(is_forward);
        if let Some(entry) =
            if is_forward { prompts.find(|at| *at > here) } else { prompts.rfind(|at| *at < here) }
        {
            self.go_to_entry(entry);
        }
    }

    pub fn go_to_message(&mut self, id: i64) {
        if let Some(entry) = self.pages.as_ref().map(|pages| Anchor::Message(id).entry_in(&pages.outline)) {
            self.go_to_entry(entry);
        }
    }

    fn go_to_entry(&mut self, entry: usize) {
        (self.goal, self.cursor, self.cursor_is_placed) =
            (Some(Goal::Entry(entry)), Some(ItemAt { entry, index: 0 }), true);
    }

    pub fn toggle_raw(&mut self) {
        self.pages.iter_mut().for_each(|pages| pages.change_page(|page| page.raw = !page.raw));
    }

    pub fn is_raw(&self) -> bool {
        self.pages.as_ref().is_some_and(|pages| pages.page().raw)
    }

    /// Sets the next or the previous code block or command apart.
    pub fn pick(&mut self, is_forward: bool) {
        let Some(from) = self.cursor else { return };
        let after = self.jumps.picked.map(|(_, nth)| nth);
        self.goal = Some(Goal::Copyable(Seek { from, after, is_forward, may_turn: after.is_none() }));
    }

    pub fn picked(&self) -> Option<&str> {
        self.pages.as_ref()?.page().picked.as_ref().map(|(_, text)| text.as_str())
    }

    pub fn unpick(&mut self) {
        self.jumps.picked = None;
    }

    /// Whether the last look for code found none.
    pub fn take_miss(&mut self) -> bool {
        std::mem::take(&mut self.jumps.has_missed)
    }

    pub(super) fn drop_pick_left_behind(&mut self, pages: &mut Pages) {
        self.jumps.picked.take_if(|(item, _)| Some(*item) != self.cursor);
        if self.jumps.picked.is_none() && pages.page().picked.is_some() {
            pages.change_page(|page| page.picked = None);
            self.fill(pages);
        }
    }

    /// Goes on with `seek`, and gives the line that shows what it has picked.
    pub(super) fn seek(&mut self, pages: &mut Pages, mut seek: Seek) -> Result<Position, Stop> {
        loop {
            self.goal = Some(Goal::Copyable(seek));
            let item = pages.item(seek.from).ok_or(Stop::Unread(seek.from.entry))?;
            let mut found = item.copyables();
            let nth = match seek.is_forward {
                true => Some(seek.after.map_or(0, |after| after + 1)).filter(|nth| *nth < found.len()),
                false => seek.after.unwrap_or(found.len()).checked_sub(1),
            };
            if let Some(nth) = nth {
                let (copyable, message) = (found.swap_remove(nth), item.message_id);
                let part = copyable
                    .at
                    .map_or(0, |at| 1 + item.chunks.partition_point(|chunk| chunk.bytes.end <= at));
                pages.change_page(|page| (page.picked, page.raw) = (Some((message, copyable.text)), false));
                (self.jumps.picked, self.cursor, self.cursor_is_placed) =
                    (Some((seek.from, nth)), Some(seek.from), true);
                let spot = Spot { item: seek.from, part };
                let line = pages.lines(spot).iter().position(Page::shows_picked);
                return Ok(line.map_or(start_of(seek.from), |line| Position { spot, line }));
            }
            let step = if seek.is_forward { Pages::item_after } else { Pages::item_before };
            seek = match step(pages, seek.from) {
                Ok(from) => Seek { from, after: None, ..seek },
                Err(Stop::Edge) if seek.may_turn => {
                    Seek { is_forward: !seek.is_forward, may_turn: false, ..seek }
                }
                Err(stop) => {
                    self.jumps.has_missed = stop == Stop::Edge;
                    return Err(stop);
                }
            };
        }
    }
}
