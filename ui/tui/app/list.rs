//! The list of conversations: what it holds, and which row is selected.

mod lines;

use petasos::model::{Archived, Conversation, Filter, Key, SourceId};
use petasos::query::jobs::Job;
use petasos::query::search::{Matcher, Partial};
use petasos::query::{ListRequest, Tally};
use petasos::service::questions::Step;
use petasos::service::{BySource, Source};
use petasos::{Error, Result};

use crate::commands::View;
use crate::tui::{Arrangement, Contents, Row, RowKind, Rows};
pub use lines::ListLine;

const FIRST_ROWS: usize = 64;
/// More rows are read when the selection or the screen comes this near to the last.
const LOOK_AHEAD: usize = 20;

/// What stays the same about a row while the store changes. A row number would not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RowKey {
    Conversation(Key),
    Job(SourceId, String),
    /// A node of a family.
    Session(String),
}

impl RowKey {
    pub fn of(row: &Conversation) -> Self {
        Self::Conversation(row.key())
    }

    fn of_row(row: &Row) -> Self {
        let conversation = &row.conversation;
        match (&row.kind, conversation.cron_job()) {
            (RowKind::Job, Some(job)) => Self::Job(conversation.origin.clone(), job.to_owned()),
            (RowKind::Node(node, _), _) => Self::Session(node.id.clone()),
            _ => Self::of(conversation),
        }
    }

    fn names(&self, row: &Row) -> bool {
        let it = &row.conversation;
        match self {
            Self::Conversation(key) => *key == it.key(),
            Self::Job(source, job) => it.cron_job() == Some(job) && *source == it.origin,
            Self::Session(id) => matches!(&row.kind, RowKind::Node(node, _) if node.id == *id),
        }
    }
}

pub enum Within {
    Filter(Box<Filter>),
    /// The family of this session.
    Family(Source, String),
}

/// A part of the list that the user has stepped into, such as the runs of one cron job.
pub struct Narrowing {
    pub label: String,
    pub within: Within,
    /// The session and message that the user came for.
    pub message: Option<(String, i64)>,
    /// Where Esc leads back to.
    pub from: (View, Option<RowKey>, usize),
}

#[derive(Default)]
pub struct List {
    pub search: String,
    /// The search that the rows on the screen answer.
    pub answered: String,
    pub contents: Option<Contents>,
    /// How many searches were begun, which gives each its id.
    pub searches: u64,
    /// The store has changed since the search began.
    pub is_behind: bool,
    pub narrowing: Option<Narrowing>,
    /// Only the conversations of this workspace.
    pub here: Option<std::path::PathBuf>,
    /// `None` until the first answer.
    listing: Option<Rows>,
    /// The rows on the screen are not yet those that were asked for.
    pub loading: bool,
    /// Why the list could not be read, or why some profiles are missing from it.
    failures: Vec<Error>,
    tallies: Option<BySource<Tally>>,
    /// The totals are to be read again at once, and not when a refresh gets to them.
    recount: bool,
    pinned: u64,
    extra_rows: usize,
    selected: usize,
    /// The row to select when the next answer comes, if not the one that is selected now.
    wanted: Option<Wanted>,
    top: usize,
    pub marked: Vec<Conversation>,
    /// The rows that are to be marked are being read.
    pub is_marking: bool,
    pub arrangement: Arrangement,
    pub job: Option<Box<Job>>,
    pub lines: Vec<ListLine>,
}

enum Wanted {
    First,
    Last,
    Row(RowKey),
}

impl List {
    /// What the view, and all that the user has stepped into, make of the command line's filter.
    pub fn filter(&self, base: &Filter, view: View) -> Filter {
        let mut filter = match &self.narrowing {
            Some(Narrowing { within: Within::Filter(filter), .. }) => Filter::clone(filter),
            _ => base.clone(),
        };
        filter.here = self.here.clone().or(filter.here);
        match view {
            View::Pinned => (filter.pinned, filter.archived) = (Some(true), Archived::Include),
            View::Archived => filter.archived = Archived::Only,
            _ => {}
        }
        filter
    }

    pub fn request(&self, filter: Filter, view: View) -> ListRequest {
        let mut request = ListRequest::from(filter);
        request.fold_cron = request.filter.cron_job.is_none() && view != View::Pinned;
        (request.order, request.grouping) = (self.arrangement.order, self.arrangement.grouping);
        request
    }

    /// The id of the cron job whose runs these are.
    pub fn job_id(&self) -> Option<&str> {
        match &self.narrowing.as_ref()?.within {
            Within::Filter(filter) => filter.cron_job.as_deref(),
            Within::Family(..) => None,
        }
    }

    pub fn shown_job(&self) -> Option<&Job> {
        self.job.as_deref().filter(|job| self.job_id() == Some(&job.id))
    }

    /// What to read next. A wish for older hits is passed on once.
    pub fn next_contents(&mut self) -> Option<Contents> {
        let next = self.contents.clone();
        self.set_step(Step::One);
        next
    }

    fn set_step(&mut self, next: Step) {
        if let Some(Contents::Search { step, .. }) = &mut self.contents {
            *step = next;
        }
    }

    pub fn limit(&self) -> usize {
        FIRST_ROWS.saturating_add(self.extra_rows)
    }

    pub fn partial(&self) -> Option<Partial> {
        self.listing.as_ref()?.partial
    }

    /// The words that the row was found by.
    pub fn matcher<'a>(&'a self, row: &'a Row) -> Option<&'a Matcher> {
        row.related_words.as_ref().or(self.listing.as_ref()?.matcher.as_ref())
    }

    pub fn leads(&self) -> &[String] {
        self.listing.as_ref().map_or(&[], |listing| &listing.leads)
    }

    /// Whether the search is to take in a change of the store now. One that is under way does so when it is over.
    pub fn starts_catching_up(&mut self) -> bool {
        let starts = self.is_behind && !self.loading && !self.is_searching();
        if starts {
            self.is_behind = false;
            self.set_step(Step::CatchUp);
        }
        starts
    }

    pub fn is_searching(&self) -> bool {
        self.partial().is_some_and(Partial::is_under_way)
    }

    /// Whether a command would act on a row that is about to be replaced, or on none too early.
    pub fn is_unsettled(&self) -> bool {
        self.loading
            || self.is_marking
            || (self.is_searching() || !self.awaited().is_empty()) && self.rows().is_empty()
    }

    /// Starts over for another request. The old rows stay on the screen until the new ones come.
    pub fn restart(&mut self, select: Option<RowKey>) {
        (self.extra_rows, self.tallies, self.recount) = (0, None, true);
        self.wanted = Some(select.map_or(Wanted::First, Wanted::Row));
    }

    pub fn rows(&self) -> &[Row] {
        self.listing.as_ref().map_or(&[], |listing| &listing.rows)
    }

    pub fn has_answered(&self) -> bool {
        self.listing.is_some() || !self.failures.is_empty()
    }

    pub fn has_more(&self) -> bool {
        self.listing.as_ref().is_some_and(|listing| listing.more)
    }

    pub fn selected(&self) -> Option<&Row> {
        self.rows().get(self.selected)
    }

    pub fn selected_index(&self) -> usize {
        self.selected
    }

    pub fn selected_key(&self) -> Option<RowKey> {
        match &self.wanted {
            Some(Wanted::Row(key)) => Some(key.clone()),
            _ => self.selected().map(RowKey::of_row),
        }
    }

    /// The failure that stands in place of the rows.
    pub fn failure(&self) -> Option<&Error> {
        self.failures.first().filter(|_| self.listing.is_none())
    }

    /// The failures that go in the banner, under rows that are partial or out of date.
    pub fn failures_to_show(&self) -> impl Iterator<Item = &Error> {
        self.failures.iter().skip(usize::from(self.listing.is_none()))
    }

    pub fn total(&self) -> Option<u64> {
        let counted = || Some(self.tallies.as_ref()?.iter().map(|(_, tally)| tally.conversations).sum());
        self.listing.as_ref()?.total.map(|total| total as u64).or_else(counted)
    }

    pub fn pinned(&self) -> u64 {
        self.pinned
    }

    /// The runs of the row's job, and how many of them failed.
    pub fn runs_of(&self, row: &Conversation) -> Option<(u64, u64)> {
        let ((_, tally), job) =
            (self.tallies.as_ref()?.iter().find(|(source, _)| source.id == row.origin)?, row.cron_job()?);
        Some((*tally.runs_by_job.get(job)?, *tally.failed_by_job.get(job)?))
    }

    pub fn recount(&mut self) {
        self.recount = true;
    }

    pub fn take_recount(&mut self) -> bool {
        std::mem::take(&mut self.recount)
    }

    pub fn on_tallies(&mut self, tallies: BySource<Tally>) {
        self.pinned = tallies.iter().map(|(_, tally)| tally.pinned).sum();
        self.tallies = Some(tallies);
    }

    pub fn awaited(&self) -> &[String] {
        self.listing.as_ref().map_or(&[], |listing| &listing.awaited)
    }

    /// The user has turned to the selected row, so a host's rows must no longer take its place.
    pub fn hold_selection(&mut self) {
        let is_final = !self.loading && !self.is_searching() && !self.rows().is_empty();
        self.wanted.take_if(|wanted| is_final && matches!(wanted, Wanted::First));
    }

    pub fn on_rows(&mut self, answer: Result<Rows>, is_connecting: bool) {
        let was_asked_for = std::mem::take(&mut self.loading);
        let mut answer = match answer {
            Ok(answer) => answer,
            Err(error) if self.wanted.is_none() && !self.rows().is_empty() => {
                self.listing.iter_mut().for_each(|listing| (listing.more, listing.partial) = (false, None));
                return self.failures = vec![error.context("the list may be out of date")];
            }
            Err(error) => return (self.listing, self.wanted, self.failures) = (None, None, vec![error]),
        };
        let wanted = self.wanted.take();
        let key = if let Some(Wanted::Row(key)) = &wanted { Some(key.clone()) } else { self.selected_key() };
        let found = key.and_then(|key| answer.rows.iter().position(|row| key.names(row)));
        let (last, before) = (answer.rows.len().saturating_sub(1), self.selected);
        self.selected = match (&wanted, found) {
            (Some(Wanted::First), _) | (Some(Wanted::Row(_)), None) => 0,
            (Some(Wanted::Last), _) => last,
            (_, Some(index)) => index,
            (None, None) => before.min(last),
        };
        // Rows that came in above must not move the screen, unless it is at the top, where they belong in sight.
        if self.top > 0 {
            self.top = (self.top + self.selected).saturating_sub(before);
        }
        let may_lie_further = was_asked_for && found.is_none() && answer.more;
        self.wanted = wanted.filter(|wanted| match wanted {
            // Until the user moves, the best result so far is the selected one.
            Wanted::First => {
                answer.partial.is_some_and(Partial::is_under_way)
                    || is_connecting
                    || !answer.awaited.is_empty()
            }
            Wanted::Last => false,
            Wanted::Row(_) => may_lie_further && self.search.is_empty(),
        });
        self.answered.clone_from(&self.search);
        self.failures = std::mem::take(&mut answer.warnings);
        self.listing = Some(answer);
    }

    /// Whether more rows must be read now. If so, the limit has been raised.
    pub fn wants_more(&mut self) -> bool {
        // Older hits of a search are fetched only on demand, when the selection comes to the last row.
        let reached = if self.answered.is_empty() {
            self.selected.max(self.top + self.lines.len()) + LOOK_AHEAD
        } else {
            self.selected + 1
        };
        if self.loading || !self.has_more() || self.is_searching() {
            return false;
        }
        self.extra_rows = match self.wanted {
            Some(Wanted::Last) => usize::MAX,
            Some(Wanted::Row(_)) => self.limit().saturating_mul(8),
            _ if reached >= self.rows().len() => self.limit().saturating_mul(2),
            _ => return false,
        };
        let shows_all_found = self.total() == Some(self.rows().len() as u64);
        self.set_step(if shows_all_found { Step::Wider } else { Step::One });
        true
    }

    pub fn move_by(&mut self, rows: isize) {
        self.select(self.selected.saturating_add_signed(rows));
    }

    pub fn select(&mut self, index: usize) {
        self.selected = index.min(self.rows().len().saturating_sub(1));
        self.wanted = self.wanted.take().filter(|wanted| self.loading && matches!(wanted, Wanted::First));
    }

    pub fn select_last(&mut self) {
        self.select(usize::MAX);
        if self.has_more() {
            self.wanted = Some(Wanted::Last);
        }
    }
}
