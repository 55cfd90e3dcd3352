//! Keeping what matches by conversation, until a window is full.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::names::Named;
use super::{Checker, Evidence, HITS_THAT_COUNT, Match, Owner, Owners, Query, Sort, Standing, rank};
use crate::Result;
use crate::query::Sessions;
use crate::store::{Part, ReadTransaction};

/// A window has at least this many hits, and goes on until enough of them are varied.
pub(super) const WINDOW: usize = 1_000;
const VARIED_HITS: usize = 250;
const VARIED_UNATTENDED_HITS: usize = 80;
const WIDEST_WINDOW: usize = 20_000;
/// The names in a window.
const NAMES: usize = 100;

/// All that was found in one conversation.
#[derive(Debug)]
pub(super) struct Candidate {
    pub(super) owner: Arc<Owner>,
    name: Option<(Evidence, bool)>,
    pub(super) matches: Vec<Match>,
}

impl Candidate {
    pub(super) fn new(owner: Arc<Owner>, matches: Vec<Match>) -> Self {
        Self { owner, name: None, matches }
    }

    pub(super) fn standing(&self) -> Standing {
        let all = self.matches.iter().map(|it| (it.evidence, it.whole_words)).chain(self.name);
        let best =
            all.min_by_key(|(evidence, whole)| (*evidence, !whole)).unwrap_or((Evidence::Loose, false));
        let mut distinct = HashSet::default();
        let hits = self.matches.iter().filter(|it| distinct.insert(it.speech)).take(HITS_THAT_COUNT).count();
        Standing::new(&self.owner.chain, self.owner.last_active, best, hits)
    }
}

/// How full the window is. A long session or a cron job adds little to it, so others still get in.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Fill {
    pub(super) names: usize,
    pub(super) hits: usize,
    varied: usize,
    unattended: usize,
}

impl Fill {
    pub(super) fn has_all_hits(&self, windows: usize) -> bool {
        let hits = self.hits / windows;
        hits >= WIDEST_WINDOW || hits >= WINDOW && self.varied / windows >= VARIED_HITS
    }

    pub(super) fn has_all_names(&self, windows: usize) -> bool {
        self.names / windows >= NAMES
    }
}

/// What has been found, in a whole search or in one step of it.
#[derive(Debug, Default)]
pub(super) struct Gathered {
    owners: Owners,
    /// By root id.
    pub(super) candidates: HashMap<String, Candidate>,
    matched: HashSet<(Part, i64)>,
    pub(super) fill: Fill,
}

impl Gathered {
    /// The best `limit` conversations, in order.
    pub(super) fn best(&self, sort: Sort, limit: Option<usize>) -> Vec<(Standing, &Candidate)> {
        let all = self.candidates.values().map(|candidate| (candidate.standing(), candidate)).collect();
        let mut best = rank::sorted(all, sort, |(standing, _)| standing);
        best.truncate(limit.unwrap_or(usize::MAX));
        best
    }

    pub(super) fn has_refused(&self, session: &str) -> bool {
        matches!(self.owners.get(session), Some(None))
    }

    pub(super) fn absorb(&mut self, step: Self) {
        // Whatever is found has an owner, so there is nothing to merge with.
        if self.owners.is_empty() {
            *self = step;
            return;
        }
        self.owners.extend(step.owners);
        self.matched.extend(step.matched);
        self.fill = step.fill;
        for found in step.candidates.into_values() {
            let candidate = self.candidate(&found.owner);
            candidate.name = candidate.name.or(found.name);
            candidate.matches.extend(found.matches);
        }
    }

    /// `earlier` is the number of matches that the conversation has from earlier steps.
    fn keep(&mut self, owner: &Arc<Owner>, found: Match, earlier: usize, windows: usize) {
        self.matched.insert((found.part, found.id));
        let matches = &mut self.candidate(owner).matches;
        matches.push(found);
        let mut varied = earlier + matches.len() <= HITS_THAT_COUNT && found.evidence != Evidence::Loose;
        let fill = &mut self.fill;
        if varied && rank::is_unattended(&owner.chain) {
            varied = fill.unattended / windows < VARIED_UNATTENDED_HITS;
            fill.unattended += usize::from(varied);
        }
        fill.hits += 1;
        fill.varied += usize::from(varied);
    }

    fn candidate(&mut self, owner: &Arc<Owner>) -> &mut Candidate {
        let fresh = || Candidate::new(owner.clone(), Vec::new());
        self.candidates.entry(owner.chain.root().id.clone()).or_insert_with(fresh)
    }
}

/// One step's work. It is kept apart from the earlier results, since a read may be dropped and run again.
pub(super) struct Gatherer<'a> {
    db: &'a ReadTransaction<'a>,
    checker: Checker<'a>,
    earlier: &'a Gathered,
    windows: usize,
    gathered: Gathered,
}

impl<'a> Gatherer<'a> {
    pub(super) fn new(
        db: &'a ReadTransaction<'a>,
        query: &'a Query,
        sort: Sort,
        earlier: &'a Gathered,
        windows: usize,
    ) -> Self {
        let gathered = Gathered { fill: earlier.fill, ..Gathered::default() };
        Self { db, checker: Checker::new(db, query, sort, &earlier.owners), earlier, windows, gathered }
    }

    pub(super) fn finish(self) -> Gathered {
        Gathered { owners: self.checker.owners.into_inner(), ..self.gathered }
    }

    pub(super) fn is_spent(&self) -> bool {
        self.checker.is_spent()
    }

    pub(super) fn has_all_hits(&self) -> bool {
        self.gathered.fill.has_all_hits(self.windows)
    }

    /// Takes names until the window is full or the step is spent. Returns how many it took.
    pub(super) fn take_names(&mut self, named: &[Named]) -> Result<usize> {
        let sessions = Sessions::new(self.db);
        for (taken, name) in named.iter().enumerate() {
            if self.gathered.fill.has_all_names(self.windows) || self.is_spent() {
                return Ok(taken);
            }
            let Some(session) = sessions.by_rowid(name.rowid)? else { continue };
            let Some(owner) = self.checker.owner_of(&sessions, session)? else { continue };
            self.gathered.candidate(&owner).name.get_or_insert((name.evidence, name.whole_words));
            self.gathered.fill.names += 1;
        }
        Ok(named.len())
    }

    /// Checks messages until the window is full or the step is spent. Returns how many it checked.
    pub(super) fn take_messages(&mut self, part: Part, ids: &[i64]) -> Result<usize> {
        let sessions = Sessions::new(self.db);
        for (taken, id) in ids.iter().enumerate() {
            if taken > 0 && (self.is_spent() || self.has_all_hits()) {
                return Ok(taken);
            }
            let is_new = [self.earlier, &self.gathered].iter().all(|it| !it.matched.contains(&(part, *id)));
            if is_new && let Some((owner, found)) = self.checker.check(&sessions, part, *id)? {
                let earlier = self.earlier.candidates.get(&owner.chain.root().id);
                self.gathered.keep(&owner, found, earlier.map_or(0, |it| it.matches.len()), self.windows);
            }
        }
        Ok(ids.len())
    }
}
