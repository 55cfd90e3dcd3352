//! Bringing a finished search up to date with a running Hermes, without doing it all again.

use super::{Checker, Gathered, Gatherer, Owners, Partial, Search};
use crate::Result;
use crate::query::Sessions;
use crate::store::{Cells, Part, ReadTransaction, Reader};

impl Search {
    /// It does nothing while the search is under way.
    pub(crate) fn catch_up(&mut self, reader: &Reader) -> Result<()> {
        let is_under_way = |search: &Self| search.partial().is_some_and(Partial::is_under_way);
        if self.query.matcher.is_empty() || is_under_way(self) {
            return Ok(());
        }
        let (before, had_related) = (self.newest, self.related.is_some());
        if reader.read(|db| self.has_verdict_changed(db))? {
            *self = Self { windows: self.windows, ..Self::new(self.query.clone(), self.sort, self.hits) };
        } else {
            self.presenter.forget_rows();
            self.related.iter_mut().for_each(|(_, presenter)| presenter.forget_rows());
            while let Some((newest, gathered)) = reader.read(|db| self.check_new_messages(db))? {
                self.newest = newest;
                self.gathered.absorb(gathered);
            }
            (self.names, self.gathered.fill.names) = (self.query.searches_names().then_some(0), 0);
        }
        // No step is shown, so that no row leaves the screen for a moment.
        while is_under_way(self) {
            self.step(reader, true, None)?;
        }
        // A scan for each new message would never end beside a busy gateway.
        let is_outdated = self.related.as_ref().is_none_or(|(it, _)| self.newest > before && !it.took_a_scan);
        if had_related && is_outdated { self.find_related(reader) } else { Ok(()) }
    }

    /// Whether a result is gone or no longer passes the filter, or a session with new messages has come to pass it.
    fn has_verdict_changed(&self, db: &ReadTransaction) -> Result<bool> {
        let (sessions, no_owners) = (Sessions::new(db), Owners::default());
        let checker = Checker::new(db, &self.query, self.sort, &no_owners);
        let related =
            self.related.iter().flat_map(|(it, _)| &it.found).map(|(_, it)| &it.owner.chain.root().id);
        for root in self.gathered.candidates.keys().chain(related) {
            if checker.owner(&sessions, root)?.is_none() {
                return Ok(true);
            }
        }
        let active =
            db.all("SELECT DISTINCT +session_id FROM messages WHERE id > ?", [self.newest], |row| {
                row.text(0)
            })?;
        for session in active.iter().flatten().filter(|it| self.gathered.has_refused(it)) {
            if checker.owner(&sessions, session)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn check_new_messages(&self, db: &ReadTransaction) -> Result<Option<(i64, Gathered)>> {
        let sql = "SELECT id FROM messages WHERE id > ? ORDER BY id LIMIT 1000";
        let ids: Vec<_> = db.all(sql, [self.newest], |row| row.integer(0))?.into_iter().flatten().collect();
        let mut gatherer = Gatherer::new(db, &self.query, self.sort, &self.gathered, usize::MAX);
        let checked = gatherer.take_messages(Part::Store, &ids)?;
        Ok(ids[..checked].last().map(|last| (*last, gatherer.finish())))
    }
}
