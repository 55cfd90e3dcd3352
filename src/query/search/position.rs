//! The way of a search through the messages: which pass it is in, and what it asks the indexes next.

use std::collections::VecDeque;

use super::plan::Pass;
use super::{Gap, Gatherer, Matcher, Question, Suggested, indexes, plan};
use crate::Result;
use crate::store::ReadTransaction;

/// Ids asked of an index or a scan at a time. Each request asks for more, since one by prefix pays in
/// full every time.
const FIRST_SUGGESTIONS: usize = 1_500;
const MOST_SUGGESTIONS: usize = 200_000;

#[derive(Clone, Debug)]
pub(super) struct Position {
    /// The first is under way.
    pub(super) passes: VecDeque<Pass>,
    /// Suggested and not yet checked.
    pending: Vec<i64>,
    /// Where the pass goes on after those. `None` if it ends with them.
    below: Option<i64>,
    suggestions: usize,
    /// The last message that was checked, while the first pass lasts.
    pub(super) floor: i64,
    pub(super) percent: u8,
    pub(super) gap: Option<Gap>,
}

impl Position {
    pub(super) fn start(matcher: &Matcher) -> Self {
        Self {
            passes: plan::passes(matcher).into(),
            pending: Vec::new(),
            below: Some(i64::MAX),
            suggestions: FIRST_SUGGESTIONS,
            floor: i64::MAX,
            percent: 0,
            gap: None,
        }
    }

    pub(super) fn is_at_start(&self) -> bool {
        self.floor == i64::MAX
    }

    /// Does one piece of the pass that is under way.
    pub(super) fn go_on(
        &mut self,
        db: &ReadTransaction,
        matcher: &Matcher,

        gatherer: &mut Gatherer,
    ) -> Result<()> {
        if let Some(below) = self.below.filter(|_| self.pending.is_empty()) {
            self.suggest(db, matcher, below)?;
        }
        let checked = gatherer.take_messages(&self.pending)?;
        let last = self.pending.drain(..checked).next_back();
        self.floor = self.floor.min(last.unwrap_or(self.floor));
        if self.pending.is_empty() && self.below.is_none() {
            let scanned = matches!(self.passes.pop_front(), Some(Pass::Scan(_)));
            (self.below, self.floor) = (Some(i64::MAX), i64::MIN);
            if let Some(gap) = self.gap.filter(|_| !scanned) {
                self.passes = [Pass::Scan(gap)].into();
            }
        }
        Ok(())
    }

    fn suggest(&mut self, db: &ReadTransaction, matcher: &Matcher, below: i64) -> Result<()> {
        let (suggested, gap) = match self.passes.front() {
            Some(Pass::Indexed(lookups)) => {
                // Only a rare word leaves room in the window for a later pass.
                let (is_rare, most) = (self.floor == i64::MIN && below == i64::MAX, self.suggestions);
                let replies = lookups.iter().map(|lookup| Question { lookup, below, most }.ask(db, is_rare));
                indexes::merge(replies.collect::<Result<_>>()?, most)
            }
            Some(Pass::Scan(_)) => {
                let suggested = indexes::scan(db, matcher, below, FIRST_SUGGESTIONS)?;
                let (left, all) = indexes::remaining(db, suggested.reached.unwrap_or(0))?;
                self.percent = (100.0 - 100.0 * left as f64 / all.max(1) as f64) as u8;
                (suggested, None)
            }
            Some(Pass::Audit) | None => (Suggested { ids: Vec::new(), reached: None }, indexes::audit(db)?),
        };
        (self.pending, self.below, self.gap) = (suggested.ids, suggested.reached, self.gap.max(gap));
        self.suggestions = (self.suggestions * 4).min(MOST_SUGGESTIONS);
        Ok(())
    }
}
