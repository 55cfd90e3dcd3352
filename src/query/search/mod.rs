//! Search over titles and all message text, on the indexes that Hermes already keeps.
//!
//! A [`Search`] goes in short steps, and each gives a whole ranked result. The indexes only suggest
//! messages; the [`Matcher`] decides, so the answer is the same on every index layout and with none.

mod catch_up;
mod check;
mod completion;
mod filter_words;
mod fold;
mod gather;
mod indexes;
mod matcher;
mod names;
mod pattern;
mod plan;
mod position;
mod present;
mod rank;
mod related;
mod request;
mod results;
mod scan;
mod syntax;
mod term;
mod text;
mod tool_text;

pub use completion::{Completion, Vocabulary};
pub use filter_words::{source_meant, stored_sources};
pub use matcher::Matcher;
pub use rank::Sort;
pub use request::Query;
pub use results::{Closeness, Found, Gap, Hit, Partial, Results};

use super::{ListRequest, Sessions, list_all, tally};
use crate::store::{Cells, ReadTransaction, Reader};
use crate::{OnProgress, Progress, Result};
use check::{Checker, Match, Owner, Owners, Stored};
use fold::{APOSTROPHES, Folded};
use gather::{Candidate, Gathered, Gatherer};
use indexes::{Index, Lookup, Suggested};
use matcher::Alternative;
use plan::{Pass, Reach};
use position::Position;
use present::{Layout, Presenter};
use rank::{Evidence, HITS_THAT_COUNT, RUNS_PER_JOB, Standing};
use related::{Related, Words};
use term::{Ending, TRIGRAM, Term};
use text::Readable;

/// A query of this many words is a question, or a text that was pasted.
const QUESTION_WORDS: usize = 6;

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
    gathered: Gathered,
    presenter: Presenter,
    /// `None` until they have been sought.
    related: Option<(Related, Presenter)>,
    /// The highest message id when the search began, or last caught up.
    newest: i64,
}

impl Search {
    /// This reads nothing yet. Each conversation will show up to `hits` of its messages.
    pub fn new(query: Query, sort: Sort, hits: Option<usize>) -> Self {
        let position =
            Position::start(&query.matcher, if query.quick { Reach::Indexes } else { Reach::AllText });
        let (names, gathered, presenter) =
            (query.searches_names().then_some(0), Gathered::default(), Presenter::default());
        Self { names, position, query, sort, hits, windows: 1, gathered, presenter, related: None, newest: 0 }
    }

    /// Takes one short step if there is one to take, and gives the best `limit` conversations so far.
    /// Call it again while [`Partial::is_under_way`], after [`Self::widen`], or for more rows.
    pub fn advance(&mut self, reader: &Reader, limit: Option<usize>) -> Result<Results> {
        self.query.check_length()?;
        if self.query.matcher.is_empty() {
            return self.list(reader, limit);
        } else if self.related_are_due(limit) {
            self.find_related(reader)?;
        } else {
            self.step(reader, !self.position.is_at_start(), limit)?;
        }
        self.results(reader, limit)
    }

    /// They come once the indexes have given all that they have, and only if there is room for them.
    fn related_are_due(&self, limit: Option<usize>) -> bool {
        let is_their_turn = || match self.position.pass() {
            Some((Pass::Scan(_), _)) => !Words::of(&self.query.matcher).needs_scan(),
            pass => pass.is_none(),
        };
        self.query.related
            && self.related.as_ref().is_none_or(|(it, _)| it.may_gain_by_scan && self.has_scanned())
            && limit.is_none_or(|limit| self.gathered.candidates.len() < limit)
            && !self.position.is_at_start()
            && is_their_turn()
    }

    /// Whether the indexes have left something out, and every message has been read for that reason.
    fn has_scanned(&self) -> bool {
        self.position.reach() == Reach::AllText
            && self.position.pass().is_none()
            && self.position.gap().is_some()
    }

    fn find_related(&mut self, reader: &Reader) -> Result<()> {
        let found = related::find(reader, &self.query, self.has_scanned(), |root| {
            self.gathered.candidates.contains_key(root)
        })?;
        self.related = Some((found, Presenter::default()));
        Ok(())
    }

    /// Doubles the window of newest hits.
    pub fn widen(&mut self) {
        self.windows = self.windows.saturating_mul(2);
    }

    /// Takes every step, and widens the window until it holds `limit` conversations. With no limit on
    /// conversations or on hits, it finds everything. With both, a long question that wants related results asks
    /// only the word index.
    pub fn finish(&mut self, reader: &Reader, limit: Option<usize>, progress: OnProgress) -> Result<Results> {
        self.query.check_length()?;
        let is_question = self.query.related
            && matches!(self.query.matcher.alternatives(), [only] if only.wanted.len() >= QUESTION_WORDS);
        if is_question && !self.query.quick && self.position.is_at_start() && limit.and(self.hits).is_some() {
            self.position = Position::start(&self.query.matcher, Reach::WholeWords);
        }
        while !self.query.matcher.is_empty() {
            let enough =
                self.hits.is_some() && limit.is_some_and(|limit| self.gathered.candidates.len() >= limit);
            match self.partial() {
                Some(Partial::Window { .. }) if !enough => self.widen(),
                Some(Partial::Searching) => progress(Progress::at("searching")),
                Some(Partial::Scanning { percent, .. }) => {
                    progress(Progress::of("reading every message", percent.into(), 100));
                }
                _ => break,
            }
            self.step(reader, true, limit)?;
        }
        self.advance(reader, limit)
    }

    /// What is wrong with the store's indexes, if the search has met a fault and scans instead.
    pub fn index_fault(&self) -> Option<Gap> {
        self.position.gap().filter(|gap| matches!(gap, Gap::IncompleteIndex | Gap::DamagedIndex))
    }

    fn partial(&self) -> Option<Partial> {
        let Self { position, windows, gathered: Gathered { fill, .. }, .. } = self;
        match position.pass().filter(|_| !fill.has_all_hits(*windows)) {
            Some((Pass::Scan(gap), percent)) => Some(Partial::Scanning { gap: *gap, percent }),
            Some(_) => Some(Partial::Searching),
            None if self.names.is_some() && !fill.has_all_names(*windows) => Some(Partial::Searching),
            None if self.names.is_some() || position.pass().is_some() => {
                Some(Partial::Window { hits: fill.hits + fill.names })
            }
            None if self.position.reach() != Reach::AllText => Some(Partial::IndexesOnly),
            None => {
                self.query.matcher.alternatives().iter().any(plan::is_short).then_some(Partial::ShortWords)
            }
        }
    }

    /// The first results must not wait for a further pass, so only a step that may `run_on` starts one.
    fn step(&mut self, reader: &Reader, run_on: bool, limit: Option<usize>) -> Result<()> {
        if !self.partial().is_some_and(Partial::is_under_way) {
            return Ok(());
        }

        let (names, position, gathered, rows, newest) = reader.read(|db| {
            let newest = match self.position.is_at_start() {
                true => {
                    db.first("SELECT max(id) FROM messages", [], |row| row.integer(0))?.flatten().unwrap_or(0)
                }
                false => self.newest,
            };
            let (names, position, gathered) = self.go_on(db, run_on)?;
            // A search that is over in one step need not open the store again for its rows.
            let mut rows = Vec::new();
            if self.position.is_at_start() && names.is_none() && position.pass().is_none() {
                let layout =
                    Layout { matcher: &self.query.matcher, hits: self.hits, floor: position.floor() };
                rows = self.presenter.make_plain(db, &gathered.best(self.sort, limit), layout)?;
            }
            Ok((names, position, gathered, rows, newest))
        })?;
        (self.names, self.position, self.newest) = (names, position, newest);
        self.gathered.absorb(gathered);
        self.presenter.keep(rows);
        self.query.matcher.pattern().map_or(Ok(()), pattern::Pattern::check_time)
    }

    fn go_on(&self, db: &ReadTransaction, run_on: bool) -> Result<(Option<usize>, Position, Gathered)> {
        let (matcher, mut names, mut position) = (&self.query.matcher, self.names, self.position.clone());
        let taken = names.filter(|_| !self.gathered.fill.has_all_names(self.windows));

        let mut gatherer = Gatherer::new(db, &self.query, self.sort, &self.gathered, self.windows);
        if let Some(taken) = taken {
            let named = names::matching(db, matcher)?;
            let taken = taken + gatherer.take_names(named.get(taken..).unwrap_or_default())?;
            names = Some(taken).filter(|taken| *taken < named.len());
        }
        while position.pass().is_some() && !gatherer.has_all_hits() {
            position.go_on(db, matcher, &mut gatherer)?;
            if !run_on || gatherer.is_spent() || matches!(position.pass(), Some((Pass::Scan(_), _))) {
                break;
            }
        }
        Ok((names, position, gatherer.finish()))
    }

    fn results(&mut self, reader: &Reader, limit: Option<usize>) -> Result<Results> {
        let layout = Layout { matcher: &self.query.matcher, hits: self.hits, floor: self.position.floor() };
        let rows = self.presenter.rows(reader, self.gathered.best(self.sort, limit), layout)?;
        let partial = self.partial().max(self.related_are_due(limit).then_some(Partial::Searching));
        let mut results =
            Results { rows, total: self.gathered.candidates.len(), partial, ..Results::default() };
        if let Some((related, presenter)) = &mut self.related {
            let is_new = |it: &&(Standing, Candidate)| {
                !self.gathered.candidates.contains_key(&it.1.owner.chain.root().id)
            };
            let others =
                related.found.iter().filter(is_new).map(|(standing, it)| (standing.clone(), it)).collect();
            let mut others = rank::sorted(others, self.sort, |(standing, _)| standing);
            (results.related, results.total) = (others.len(), results.total + others.len());
            others.truncate(limit.map_or(usize::MAX, |limit| limit.saturating_sub(results.rows.len())));
            results.corrections.extend(related.corrections.iter().filter(|_| !others.is_empty()).cloned());
            // Any passage may be a copy, since only some of the messages were read.
            results.rows.extend(presenter.rows(
                reader,
                others,
                Layout { matcher: &related.matcher, floor: i64::MAX, ..layout },
            )?);
        }
        Ok(results)
    }

    /// With filter words alone, a search is a list.
    fn list(&self, reader: &Reader, limit: Option<usize>) -> Result<Results> {
        let request = ListRequest::from(self.query.filter.clone());
        let listed = list_all(reader, &request, limit)?;
        let total = match limit {
            Some(limit @ 1..) if listed.len() == limit => {
                reader.read(|db| tally(db, &request))?.conversations
            }
            _ => 0,
        };
        let rows = reader.read(|db| {
            let (sessions, mut rows) = (Sessions::new(db), Vec::new());
            for conversation in &listed {
                rows.extend(sessions.chain_by_id(&conversation.id)?.map(|chain| Found {
                    standing: Standing::new(&chain, conversation.last_active, (Evidence::Name, false), 0),
                    conversation: conversation.clone(),
                    hits: Vec::new(),
                    hit_count: 0,
                    r#match: Closeness::Exact,
                    related_words: None,
                }));
            }
            Ok(rows)
        })?;
        Ok(Results { total: rows.len().max(total as usize), rows, ..Results::default() })
    }
}
