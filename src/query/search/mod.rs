//! Search over titles and all message text, on the indexes that Hermes already keeps.
//!
//! A [`Search`] goes in short steps, and each gives a whole ranked result. The indexes only suggest
//! messages; the [`Matcher`] decides, so the answer is the same on every index layout and with none.

mod fold;
mod gather;
mod indexes;
mod matcher;
mod names;
mod plan;
mod present;
mod rank;
mod request;
mod results;
mod share;
mod syntax;
mod term;
mod text;

use std::collections::VecDeque;

pub use matcher::Matcher;
pub use rank::Sort;
pub use request::{Completion, Query, Vocabulary};
pub use results::{Found, Gap, Hit, Partial, Results};

use super::sessions::Sessions;
use super::{ListRequest, list_all};
use crate::store::{Reader, Visit};
use crate::{Progress, Result};
use gather::{Gatherer, Haul, WINDOW};
use plan::Pass;
use present::{Layout, Presenter};
use rank::{Evidence, Standing};
use share::Claims;

/// Ids asked of an index or a scan at a time. Each request asks for more, since one by prefix pays in
/// full every time.
const FIRST_SUGGESTIONS: usize = 1_500;
const MOST_SUGGESTIONS: usize = 200_000;

/// A search of one store, as far as it has come. A step that fails or is cancelled can be tried again.
#[derive(Debug)]
pub struct Search {
    query: Query,
    sort: Sort,
    hits: Option<usize>,
    windows: usize,
    /// How many of the matching names have been taken. `None` once all have.
    names: Option<usize>,
    position: Position,
    haul: Haul,
    presenter: Presenter,
}

/// How far the search has come through the messages.
#[derive(Clone, Debug)]
struct Position {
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

impl Search {
    /// This reads nothing yet. Each conversation will show up to `hits` of its messages.
    pub fn new(query: Query, sort: Sort, hits: Option<usize>) -> Self {
        let position = Position {
            passes: plan::passes(&query.matcher).into(),
            pending: Vec::new(),
            below: Some(i64::MAX),
            suggestions: FIRST_SUGGESTIONS,
            floor: i64::MAX,
            percent: 0,
            gap: None,
        };
        Self {
            names: query.role.is_none().then_some(0),
            query,
            sort,
            hits,
            windows: 1,
            position,
            haul: Haul::default(),
            presenter: Presenter::default(),
        }
    }

    /// Takes one short step if there is one to take, and gives the best `limit` conversations so far.
    /// Call it again while [`Partial::is_under_way`], after [`Self::widen`], or for more rows.
    pub fn advance(&mut self, reader: &Reader, limit: Option<usize>) -> Result<Results> {
        self.query.check_length()?;
        if self.query.matcher.is_empty() {
            return self.list(reader, limit);
        }
        self.step(reader, self.position.floor != i64::MAX)?;
        self.results(reader, limit)
    }

    /// Doubles the window of newest hits.
    pub fn widen(&mut self) {
        self.windows = self.windows.saturating_mul(2);
    }

    /// Takes every step, and widens the window until it holds `limit` conversations. With no limit on
    /// conversations or on hits, it finds everything.
    pub fn finish(
        &mut self,
        reader: &Reader,
        limit: Option<usize>,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Results> {
        self.query.check_length()?;
        while !self.query.matcher.is_empty() {
            let enough =
                self.hits.is_some() && limit.is_some_and(|limit| self.haul.candidates.len() >= limit);
            match self.partial() {
                Some(Partial::Window { .. }) if !enough => self.widen(),
                Some(Partial::Searching) => progress(Progress::at("searching")),
                Some(Partial::Scanning { percent, .. }) => {
                    progress(Progress::of("reading every message", percent.into(), 100));
                }
                _ => break,
            }
            self.step(reader, true)?;
        }
        self.advance(reader, limit)
    }

    /// What is wrong with the store's indexes, if the search has met a fault and scans instead.
    pub fn index_fault(&self) -> Option<Gap> {
        self.position.gap.filter(|gap| matches!(gap, Gap::IncompleteIndex | Gap::DamagedIndex))
    }

    fn partial(&self) -> Option<Partial> {
        let Self { position, windows, haul: Haul { fill, .. }, .. } = self;
        match position.passes.front().filter(|_| !fill.has_all_hits(*windows)) {
            Some(Pass::Scan(gap)) => Some(Partial::Scanning { gap: *gap, percent: position.percent }),
            Some(_) => Some(Partial::Searching),
            None if self.names.is_some() && !fill.has_all_names(*windows) => Some(Partial::Searching),
            None if self.names.is_some() || !position.passes.is_empty() => {
                Some(Partial::Window { hits: fill.hits + fill.names })
            }
            None => {
                self.query.matcher.alternatives().iter().any(plan::is_short).then_some(Partial::ShortWords)
            }
        }
    }

    /// Names and messages are searched side by side. The first results must not wait for a further pass,
    /// so only a step that may `run_on` starts one.
    fn step(&mut self, reader: &Reader, run_on: bool) -> Result<()> {
        if !self.partial().is_some_and(Partial::is_under_way) {
            return Ok(());
        }
        // In the first step, the thread that is done with the names helps with the messages.
        let claims = (self.names == Some(0) && self.position.floor == i64::MAX).then(Claims::default);
        let (names, messages) = std::thread::scope(|scope| {
            let taken = self.names.filter(|_| !self.haul.fill.has_all_names(self.windows));
            let (this, claims) = (&*self, claims.as_ref());
            let names = taken.map(|taken| {
                scope.spawn(move || reader.visit(|visit| this.more_names(visit, taken, claims)))
            });
            let messages = reader.visit(|visit| this.more_messages(visit, run_on, claims));
            claims.inspect(|claims| claims.close());
            (
                names.map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
                messages,
            )
        });
        let (names, (position, haul)) = (names.transpose()?, messages?);
        self.position = position;
        self.haul.absorb(haul);
        if let Some((taken, haul)) = names {
            self.names = taken;
            self.haul.absorb(haul);
        }
        self.haul.settle(self.windows);
        Ok(())
    }

    fn more_names(
        &self,
        visit: &Visit,
        taken: usize,
        claims: Option<&Claims>,
    ) -> Result<(Option<usize>, Haul)> {
        let mut gatherer = Gatherer::new(visit, &self.query, &self.haul, self.windows);
        let named = names::matching(visit, &self.query.matcher)?;
        let taken = taken + gatherer.take_names(named.get(taken..).unwrap_or_default())?;
        if let Some(claims) = claims.filter(|claims| claims.wants_oldest()) {
            let lookups = Vec::from_iter(plan::whole_words(&self.query.matcher));
            let (suggested, _) = indexes::look_up(visit, &lookups, i64::MAX, WINDOW)?;
            let rare = if suggested.reached.is_none() { suggested.ids } else { Vec::new() };
            gatherer.take_oldest(rare, claims)?;
        }
        Ok((Some(taken).filter(|taken| *taken < named.len()), gatherer.haul))
    }

    fn more_messages(
        &self,
        visit: &Visit,
        run_on: bool,
        claims: Option<&Claims>,
    ) -> Result<(Position, Haul)> {
        let mut gatherer = Gatherer::new(visit, &self.query, &self.haul, self.windows).sharing(claims);
        let mut position = self.position.clone();
        while !position.passes.is_empty() && !gatherer.haul.fill.has_all_hits(self.windows) {
            position.go_on(visit, &self.query.matcher, &mut gatherer)?;
            if !run_on || gatherer.is_spent() || matches!(position.passes.front(), Some(Pass::Scan(_))) {
                break;
            }
        }
        Ok((position, gatherer.haul))
    }

    fn results(&mut self, reader: &Reader, limit: Option<usize>) -> Result<Results> {
        let all = self.haul.candidates.values().map(|candidate| (candidate.standing(), candidate)).collect();
        let mut chosen = rank::sorted(all, self.sort, |(standing, _)| standing);
        chosen.truncate(limit.unwrap_or(usize::MAX));
        let layout = Layout { matcher: &self.query.matcher, hits: self.hits, floor: self.position.floor };
        let rows = self.presenter.rows(reader, chosen, layout)?;
        Ok(Results { rows, total: self.haul.candidates.len(), partial: self.partial() })
    }

    /// With filter words alone, a search is a list.
    fn list(&self, reader: &Reader, limit: Option<usize>) -> Result<Results> {
        let listed = list_all(reader, &ListRequest::from(self.query.filter.clone()), limit)?;
        let rows = reader.visit(|visit| {
            let (sessions, mut rows) = (Sessions::new(visit), Vec::new());
            for conversation in &listed {
                rows.extend(sessions.chain_by_id(&conversation.id)?.map(|chain| Found {
                    standing: Standing::new(&chain, conversation.last_active, (Evidence::Name, false), 0),
                    conversation: conversation.clone(),
                    hits: Vec::new(),
                    hit_count: 0,
                }));
            }
            Ok(rows)
        })?;
        Ok(Results { total: rows.len(), rows, partial: None })
    }
}

impl Position {
    /// Does one piece of the pass that is under way.
    fn go_on(&mut self, visit: &Visit, matcher: &Matcher, gatherer: &mut Gatherer) -> Result<()> {
        if let Some(below) = self.below.filter(|_| self.pending.is_empty()) {
            self.suggest(visit, matcher, below)?;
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

    fn suggest(&mut self, visit: &Visit, matcher: &Matcher, below: i64) -> Result<()> {
        let (suggested, gap) = match self.passes.front() {
            Some(Pass::Indexed(lookups)) => indexes::look_up(visit, lookups, below, self.suggestions)?,
            Some(Pass::Scan(_)) => {
                let suggested = indexes::scan(visit, matcher, below, FIRST_SUGGESTIONS)?;
                let (left, all) = indexes::remaining(visit, suggested.reached.unwrap_or(0))?;
                self.percent = (100.0 - 100.0 * left as f64 / all.max(1) as f64) as u8;
                (suggested, None)
            }
            Some(Pass::Audit) | None => {
                (indexes::Suggested { ids: Vec::new(), reached: None }, indexes::audit(visit)?)
            }
        };
        (self.pending, self.below, self.gap) = (suggested.ids, suggested.reached, self.gap.max(gap));
        self.suggestions = (self.suggestions * 4).min(MOST_SUGGESTIONS);
        Ok(())
    }
}
