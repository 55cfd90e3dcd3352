//! The way of a search through the messages: which pass it is in, and what it asks the indexes next.

use std::collections::VecDeque;

use super::plan::{Pass, Reach};
use super::scan::{self, Stretch};
use super::{Gap, Gatherer, Matcher, Suggested, indexes, plan};
use crate::Result;
use crate::store::{Cells, Part, ReadTransaction};

/// Ids asked of an index at a time. Each request asks for more, since one by prefix pays in
/// full every time.
const FIRST_SUGGESTIONS: usize = 1_500;
const MOST_SUGGESTIONS: usize = 200_000;

/// The way through Hermes' store, and then through the kept store if that has sessions of its own.
#[derive(Clone, Debug)]
pub(super) struct Position(Vec<InOneStore>);

impl Position {
    pub(super) fn start(matcher: &Matcher, reach: Reach) -> Self {
        Self(vec![InOneStore::start(matcher, reach, Part::Store, i64::MAX)])
    }

    pub(super) fn reach(&self) -> Reach {
        self.0[0].reach
    }

    pub(super) fn is_at_start(&self) -> bool {
        self.0[0].floor == i64::MAX
    }

    /// Both stores' indexes come before a scan of either.
    fn next(&self) -> Option<usize> {
        let unfinished = self.0.iter().enumerate().filter_map(|(at, it)| Some((at, it.passes.front()?)));
        unfinished.min_by_key(|(_, pass)| matches!(pass, Pass::Scan(_))).map(|(at, _)| at)
    }

    /// The pass that is under way, with how far it has come if it is a scan.
    pub(super) fn pass(&self) -> Option<(&Pass, u8)> {
        let way = &self.0[self.next()?];
        Some((way.passes.front()?, way.percent))
    }

    /// Messages under this id have not been searched yet.
    pub(super) fn floor(&self) -> i64 {
        self.0.iter().map(|it| it.floor).max().unwrap_or(i64::MIN)
    }

    /// Why Hermes' indexes cannot answer alone.
    pub(super) fn gap(&self) -> Option<Gap> {
        self.0[0].gap
    }

    /// Does one piece of the pass that is under way.
    pub(super) fn go_on(
        &mut self,
        db: &ReadTransaction,
        matcher: &Matcher,
        gatherer: &mut Gatherer,
    ) -> Result<()> {
        if self.is_at_start() && self.0.len() == 1 {
            let (newest, reach) = (newest_only_kept(db)?, self.reach());
            self.0
                .extend(newest.map(|id| InOneStore::start(matcher, reach, Part::Kept, id.saturating_add(1))));
        }
        self.0.retain(|it| db.part(it.part).is_ok());
        self.next().map_or(Ok(()), |at| self.0[at].go_on(db, matcher, gatherer))
    }
}

/// Hermes deletes the oldest, so most of the kept store need not be searched.
pub(super) fn newest_only_kept(db: &ReadTransaction) -> Result<Option<i64>> {
    let (sql, mut newest) = ("SELECT max(id) FROM messages WHERE session_id = ?", None);
    for id in db.only_kept()? {
        newest = newest.max(db.part(Part::Kept)?.first(sql, [id], |row| row.integer(0))?.flatten());
    }
    Ok(newest)
}

#[derive(Clone, Debug)]
struct InOneStore {
    part: Part,
    reach: Reach,
    stretch: Stretch,
    /// No message from this id up counts.
    ceiling: i64,
    /// The first is under way.
    passes: VecDeque<Pass>,
    /// Suggested and not yet checked.
    pending: Vec<i64>,
    /// Where the pass goes on after those. `None` if it ends with them.
    below: Option<i64>,
    suggestions: usize,
    /// The last message that was checked, while the first pass lasts.
    floor: i64,
    percent: u8,
    gap: Option<Gap>,
}

impl InOneStore {
    fn start(matcher: &Matcher, reach: Reach, part: Part, ceiling: i64) -> Self {
        Self {
            part,
            ceiling,
            reach,
            stretch: Stretch::below(ceiling),
            passes: plan::passes(matcher, reach).into(),
            pending: Vec::new(),
            below: Some(i64::MAX),
            suggestions: FIRST_SUGGESTIONS,
            floor: i64::MAX,
            percent: 0,
            gap: None,
        }
    }

    fn go_on(&mut self, db: &ReadTransaction, matcher: &Matcher, gatherer: &mut Gatherer) -> Result<()> {
        if let Some(below) = self.below.filter(|_| self.pending.is_empty()) {
            self.suggest(db.part(self.part)?, matcher, below.min(self.ceiling))?;
        }
        let checked = gatherer.take_messages(self.part, &self.pending)?;
        let last = self.pending.drain(..checked).next_back();
        self.floor = self.floor.min(last.unwrap_or(self.floor));
        if self.pending.is_empty() && self.below.is_none() {
            let scanned = matches!(self.passes.pop_front(), Some(Pass::Scan(_)));
            (self.below, self.floor) = (Some(i64::MAX), i64::MIN);
            if let Some(gap) = self.gap.filter(|gap| !scanned && self.reach.scans_for(*gap)) {
                self.passes = [Pass::Scan(gap)].into();
            }
        }
        Ok(())
    }

    fn suggest(&mut self, db: &ReadTransaction, matcher: &Matcher, below: i64) -> Result<()> {
        let (suggested, gap) = match self.passes.front() {
            Some(Pass::Indexed(lookups)) => {
                // Only a rare word leaves room in the window for a later pass.
                let (is_rare, most) = (self.floor == i64::MIN && below == self.ceiling, self.suggestions);
                let replies = lookups.iter().map(|lookup| lookup.ask(db, below, most, is_rare));
                indexes::merge(replies.collect::<Result<_>>()?, most)
            }
            Some(Pass::Scan(_)) => {
                let look = |id, cells: [&str; 3]| matcher.may_match(cells).then_some(id);
                let (ids, next) = scan::read(db, self.stretch.moved_below(below), look)?;
                self.stretch = next.unwrap_or(self.stretch);
                let suggested = Suggested { ids, reached: next.map(|it| it.below) };
                let (left, all) = indexes::remaining(db, suggested.reached.unwrap_or(0))?;
                self.percent = (100.0 - 100.0 * left as f64 / all.max(1) as f64) as u8;
                (suggested, None)
            }
            Some(Pass::Audit) | None => (Suggested { ids: Vec::new(), reached: None }, indexes::audit(db)?),
        };
        // The kept store has no index of trigrams, by design.
        let gap =
            gap.map(|gap| if self.part == Part::Kept && gap == Gap::MissingIndex { Gap::Word } else { gap });
        (self.pending, self.below, self.gap) = (suggested.ids, suggested.reached, self.gap.max(gap));
        self.suggestions = (self.suggestions * 4).min(MOST_SUGGESTIONS);
        Ok(())
    }
}
