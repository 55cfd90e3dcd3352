//! Asking for the rows of the list: conversations, a family or a search.

use petasos::model::{Archived, Filter};
use petasos::query::search::{Matcher, Query};
use petasos::service::questions::Step;

use super::App;
use super::list::Within;
use crate::tui::{Contents, Pace, Read};

impl App {
    /// A search only catches up with a change to the store. If it started again, one beside a busy gateway would never end.
    pub(super) fn load_list(&mut self, pace: Pace) {
        if pace == Pace::Refresh && matches!(self.list.contents, Some(Contents::Search { .. })) {
            self.list.is_behind = true;
            return self.catch_up();
        }
        self.list.is_behind = false;
        let mut filter = self.list.filter(&self.base_filter, self.view);
        self.list.contents = Some(match self.list.narrowing.as_ref().map(|narrowing| &narrowing.within) {
            _ if !self.list.search.is_empty() => {
                if filter.archived == Archived::Exclude {
                    filter.archived = Archived::Include;
                }
                self.list.searches += 1;
                let (query, profiles) = (self.query(filter).into(), self.places.every_profile());
                let (id, arrangement) = (self.list.searches, self.list.arrangement);
                Contents::Search { id, query, step: Step::One, profiles, arrangement }
            }
            Some(Within::Family(source, id)) => Contents::Family(source.clone(), id.clone()),
            _ => Contents::List(self.list.request(filter, self.view).into()),
        });
        self.list.loading |= pace == Pace::Now;
        self.read_rows(pace);
    }

    fn query(&self, filter: Filter) -> Query {
        let (typed, parse) = (&self.list.search, |line: &str| {
            Query::parse(line, filter.clone(), &self.clock, &self.environment)
        });
        let Some(pattern) = typed.strip_prefix("regex:").filter(|it| !it.is_empty()) else {
            let mut query = parse(&self.vocabulary.as_ref().map_or(typed.clone(), |it| it.settle(typed)));
            // A line with a slash in front may be a command that is misspelt.
            query.related = !typed.starts_with('/');
            return query;
        };
        let mut query = parse("");
        match Matcher::regex(pattern) {
            Ok(matcher) => query.matcher = matcher,
            // It must not list everything while it is half typed.
            Err(error) => {
                (query.ignored, query.matcher) = (vec![error], parse(&format!("\"{typed}\"")).matcher)
            }
        }
        query
    }

    pub(super) fn catch_up(&mut self) {
        if self.list.starts_catching_up() {
            self.read_rows(Pace::Refresh);
        }
    }

    /// Reads the list's contents as they are: further, if they are a search.
    pub(super) fn read_rows(&mut self, pace: Pace) {
        let Some(contents) = self.list.next_contents() else { return };
        self.ask(Read::Rows(self.sources.clone(), contents, self.list.limit()), pace);
    }
}
