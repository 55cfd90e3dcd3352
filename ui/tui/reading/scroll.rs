//! Moving through a transcript, and filling the screen from where it stands.

use super::pages::start_of;
use super::{Goal, ItemAt, MARGIN, Pages, Position, Reading, ScreenLine, Stop};

impl Reading {
    /// Scrolls by `lines`. At an edge, a single step moves the cursor instead.
    pub fn scroll(&mut self, lines: isize) {
        let Some(pages) = self.pages.as_mut().filter(|_| !self.lines.is_empty()) else { return };
        let at_edge = if lines > 0 { self.reaches_end } else { pages.is_start(self.top) };
        if at_edge {
            if lines.abs() == 1 {
                self.step(lines > 0);
            }
            return;
        }
        (self.top, self.goal) = (walk(pages, self.top, lines).0, None);
    }

    pub fn page_lines(&self) -> isize {
        self.height.saturating_sub(2).max(2) as isize
    }

    pub fn go_to_start(&mut self) {
        (self.goal, self.cursor) = (Some(Goal::Entry(0)), None);
    }

    pub fn go_to_end(&mut self) {
        (self.goal, self.cursor_is_placed) = (Some(Goal::End), false);
    }

    /// Moves the cursor to the next or the previous item, and brings its head into view.
    pub fn step(&mut self, forward: bool) {
        let (Some(pages), Some(cursor)) = (&mut self.pages, self.cursor) else { return };
        let Ok(item) = (if forward { pages.item_after(cursor) } else { pages.item_before(cursor) }) else {
            return;
        };
        (self.cursor, self.cursor_is_placed) = (Some(item), true);
        let comfortable = if self.reaches_end { self.height } else { self.height * 2 / 3 };
        let row = self.lines.iter().position(|line| line.item == item);
        if start_of(item) < self.top {
            (self.top, self.goal) = (start_of(item), None);
        } else if row.is_none_or(|row| row > comfortable) {
            (self.top, self.goal) = (walk(pages, start_of(item), -(comfortable as isize)).0, None);
        }
    }

    /// Opens or closes the fold at the cursor, or else the next one on the screen.
    pub fn toggle_fold(&mut self) {
        let Some(pages) = &mut self.pages else { return };
        let mut ahead = self.lines.iter().map(|line| line.item).filter(|item| Some(*item) >= self.cursor);
        if let Some(fold) = ahead.find(|at| pages.item(*at).is_some_and(|item| item.is_fold())) {
            pages.toggle(fold);
            (self.cursor, self.cursor_is_placed, self.goal) = (Some(fold), true, None);
        }
    }

    pub fn toggle_all_folds(&mut self) {
        self.pages.iter_mut().for_each(Pages::toggle_all);
    }

    pub fn click(&mut self, row: usize) {
        let Some(line) = self.lines.get(row) else { return };
        (self.cursor, self.cursor_is_placed) = (Some(line.item), true);
        if self.current().is_some_and(|item| item.is_fold()) {
            self.toggle_fold();
        }
    }

    /// Moves `top` to the goal. Returns the entry that must be read first, if there is one.
    pub(super) fn pursue_goal(&mut self, pages: &mut Pages) -> Option<usize> {
        let reached = match self.goal? {
            // A partial outline has no end yet.
            Goal::End if pages.outline.is_partial() => return None,
            Goal::End => pages.last_line(),
            Goal::Entry(entry) => pages.nearest(start_of(ItemAt { entry, index: 0 })),
            Goal::Copyable(seek) => self.seek(pages, seek).map(|line| {
                let in_sight = self.top..=walk(pages, self.top, self.height as isize * 2 / 3).0;
                if in_sight.contains(&line) {
                    self.top
                } else {
                    walk(pages, line, -(self.height as isize / 3)).0
                }
            }),
            Goal::Hit(hit) => {
                self.show_hit(pages, hit).map(|line| walk(pages, line, -(self.height as isize / 3)).0)
            }
        };
        match reached {
            Err(Stop::Unread(entry)) => return Some(entry),
            Ok(top) => self.top = top,
            Err(Stop::Edge) => {}
        }
        self.goal = self.goal.filter(|goal| *goal == Goal::End);
        None
    }

    /// Lays out the screen from `top`. Returns an entry on it or near it that has not been read.
    pub(super) fn fill(&mut self, pages: &mut Pages) -> Option<usize> {
        self.top = match pages.nearest(self.top) {
            Ok(top) => top,
            Err(Stop::Unread(entry)) => return Some(entry),
            Err(Stop::Edge) => {
                (self.lines, self.reaches_end) = (Vec::new(), true);
                return None;
            }
        };
        let below = self.height.saturating_sub(1) as isize;
        let (bottom, mut stop) = walk(pages, self.top, below);
        self.reaches_end = pages.line_after(bottom) == Err(Stop::Edge);
        if stop == Some(Stop::Edge) {
            // The end stays at the foot of the screen.
            (self.top, stop) = walk(pages, bottom, -below);
        }
        self.lines.clear();
        let mut at = Ok(self.top);
        while let Some(position) = at.ok().filter(|position| *position <= bottom) {
            let line = pages.lines(position.spot).get(position.line).cloned().unwrap_or_default();
            self.lines.push(ScreenLine {
                item: position.spot.item,
                line: self.mark_hits(line, position, pages.page().theme),
            });
            at = pages.line_after(position);
        }
        self.keep_cursor_in_view();
        match stop {
            Some(Stop::Unread(entry)) => Some(entry),
            _ => pages.first_unread(
                self.top.spot.item.entry.saturating_sub(MARGIN)..=bottom.spot.item.entry + MARGIN,
            ),
        }
    }

    fn keep_cursor_in_view(&mut self) {
        let mut shown = self.lines.iter().filter(|it| it.line.width() > 0).map(|it| it.item);
        let Some(first) = shown.next() else { return };
        let last = shown.next_back().unwrap_or(first);
        let follows = self.goal == Some(Goal::End) && !self.cursor_is_placed;
        self.cursor = Some(if follows { last } else { self.cursor.unwrap_or(first).clamp(first, last) });
    }
}

/// Goes `lines` down or up as far as it can, and says what stopped it early.
fn walk(pages: &mut Pages, mut at: Position, lines: isize) -> (Position, Option<Stop>) {
    for _ in 0..lines.unsigned_abs() {
        match if lines > 0 { pages.line_after(at) } else { pages.line_before(at) } {
            Ok(next) => at = next,
            Err(stop) => return (at, Some(stop)),
        }
    }
    (at, None)
}
