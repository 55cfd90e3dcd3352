//! Checking what is suggested against the query, and keeping what matches by conversation.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::fold::Folded;
use super::names::{self, Named};
use super::rank::{self, Evidence, HITS_THAT_COUNT, Standing};
use super::request::Query;
use super::share::{Claims, Side};
use super::text::Readable;
use crate::Result;
use crate::model::Message;
use crate::model::copies::Fingerprint;
use crate::model::lineage::Chain;
use crate::model::session::Session;
use crate::query::sessions::Sessions;
use crate::query::transcript::{self, Entry};
use crate::store::Visit;
use crate::store::cell::Cells;

/// A window has at least this many hits, and goes on until enough of them are varied.
pub(super) const WINDOW: usize = 1_000;
const VARIED_HITS: usize = 250;
const VARIED_UNATTENDED_HITS: usize = 80;
const WIDEST_WINDOW: usize = 20_000;
/// The names in a window.
const NAMES: usize = 100;
/// The work of one step, in bytes of text. A row and a session cost about as much as this many.
const STEP_BYTES: usize = 12 << 20;
const ROW_BYTES: usize = 2_000;
const SESSION_BYTES: usize = 16_000;
/// A first prompt is known by this much of its start.
const OPENING_BYTES: usize = 800;

/// A conversation that the filter admits.
#[derive(Debug)]
pub(super) struct Owner {
    pub(super) chain: Chain,
    last_active: Option<f64>,
}

/// A matching row of `messages`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Match {
    pub(super) id: i64,
    pub(super) evidence: Evidence,
    pub(super) whole_words: bool,
    /// The same in each copy of the message.
    pub(super) speech: Option<u64>,
}

/// All that was found in one conversation.
#[derive(Debug)]
pub(super) struct Candidate {
    pub(super) owner: Arc<Owner>,
    name: Option<(Evidence, bool)>,
    pub(super) matches: Vec<Match>,
}

impl Candidate {
    pub(super) fn standing(&self) -> Standing {
        let all = self.matches.iter().map(|it| (it.evidence, it.whole_words)).chain(self.name);
        let best =
            all.min_by_key(|(evidence, whole)| (*evidence, !whole)).unwrap_or((Evidence::Loose, false));
        let mut distinct = HashSet::new();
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
    fn furthest(self, other: Self) -> Self {
        Self { names: self.names.max(other.names), ..if self.hits > other.hits { self } else { other } }
    }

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
pub(super) struct Haul {
    /// By the id of each session met. `None` if the filter refuses it or its row is gone.
    owners: HashMap<String, Option<Arc<Owner>>>,
    /// By root id.
    pub(super) candidates: HashMap<String, Candidate>,
    matched: HashSet<i64>,
    pub(super) fill: Fill,
    /// Messages that were shared out between two threads, in the order in which they count.
    shared: Vec<i64>,
    /// What the checks of those found. It is not counted until [`Self::settle`].
    verdicts: HashMap<i64, Option<Verdict>>,
}

type Verdict = (Arc<Owner>, Match);

impl Haul {
    pub(super) fn absorb(&mut self, step: Self) {
        self.owners.extend(step.owners);
        self.matched.extend(step.matched);
        self.shared.extend(step.shared);
        self.verdicts.extend(step.verdicts);
        self.fill = self.fill.furthest(step.fill);
        for found in step.candidates.into_values() {
            let candidate = self.candidate(&found.owner);
            candidate.name = candidate.name.or(found.name);
            candidate.matches.extend(found.matches);
        }
    }

    /// Counts the shared messages, once the hauls of both threads are absorbed.
    pub(super) fn settle(&mut self, windows: usize) {
        let mut verdicts = std::mem::take(&mut self.verdicts);
        for id in std::mem::take(&mut self.shared) {
            if let Some((owner, found)) = verdicts.remove(&id).flatten() {
                self.keep(&owner, found, 0, windows);
            }
        }
    }

    /// `earlier` is the number of matches that the conversation has in other hauls.
    fn keep(&mut self, owner: &Arc<Owner>, found: Match, earlier: usize, windows: usize) {
        self.matched.insert(found.id);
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
        let fresh = || Candidate { owner: owner.clone(), name: None, matches: Vec::new() };
        self.candidates.entry(owner.chain.root().id.clone()).or_insert_with(fresh)
    }
}

/// One step's work. It is kept apart from the earlier haul, since a visit may be dropped and run again.
pub(super) struct Gatherer<'a> {
    sessions: Sessions<'a>,
    query: &'a Query,
    earlier: &'a Haul,
    windows: usize,
    pub(super) haul: Haul,
    work: usize,
    /// Set while another thread may check some of the messages.
    claims: Option<&'a Claims>,
}

impl<'a> Gatherer<'a> {
    pub(super) fn new(visit: &'a Visit<'a>, query: &'a Query, earlier: &'a Haul, windows: usize) -> Self {
        let haul = Haul { fill: earlier.fill, ..Haul::default() };
        Self { sessions: Sessions::new(visit), query, earlier, windows, haul, work: 0, claims: None }
    }

    pub(super) fn sharing(self, claims: Option<&'a Claims>) -> Self {
        Self { claims, ..self }
    }

    pub(super) fn is_spent(&self) -> bool {
        self.work >= STEP_BYTES
    }

    /// Takes names until the window is full or the step is spent. Returns how many it took.
    pub(super) fn take_names(&mut self, named: &[Named]) -> Result<usize> {
        for (taken, name) in named.iter().enumerate() {
            if self.haul.fill.has_all_names(self.windows) || self.is_spent() {
                return Ok(taken);
            }
            let Some(session) = self.sessions.by_rowid(name.rowid)? else { continue };
            let Some(owner) = self.known_owner(&session.id).map_or_else(|| self.admit(session), Ok)? else {
                continue;
            };
            self.haul.candidate(&owner).name.get_or_insert((name.evidence, name.whole_words));
            self.haul.fill.names += 1;
        }
        Ok(named.len())
    }

    /// Checks messages until the window is full or the step is spent. Returns how many it checked.
    pub(super) fn take_messages(&mut self, ids: &[i64]) -> Result<usize> {
        if let Some(claims) = self.claims {
            if self.haul.fill.hits + self.haul.shared.len() + ids.len() < WINDOW {
                return self.share_messages(ids, claims);
            }
            // These could fill the window, so each hit before them must be counted first.
            claims.close();
            self.claims = None;
            if !self.haul.shared.is_empty() {
                self.work = STEP_BYTES;
                return Ok(0);
            }
        }
        for (taken, id) in ids.iter().enumerate() {
            if taken > 0 && (self.haul.fill.has_all_hits(self.windows) || self.is_spent()) {
                return Ok(taken);
            }
            if !self.earlier.matched.contains(id)
                && !self.haul.matched.contains(id)
                && let Some((owner, found)) = self.check(*id)?
            {
                let earlier = self.earlier.candidates.get(&owner.chain.root().id);
                self.haul.keep(&owner, found, earlier.map_or(0, |it| it.matches.len()), self.windows);
            }
        }
        Ok(ids.len())
    }

    fn share_messages(&mut self, ids: &[i64], claims: &Claims) -> Result<usize> {
        for (taken, &id) in ids.iter().enumerate() {
            if taken > 0 && self.is_spent() {
                return Ok(taken);
            }
            if !self.haul.verdicts.contains_key(&id) && claims.take(id, Side::Newest) {
                let verdict = self.check(id)?;
                self.haul.verdicts.insert(id, verdict);
            }
            self.haul.shared.push(id);
        }
        Ok(ids.len())
    }

    /// Checks messages from the last of `ids` up, until it meets the other thread. A visit that runs again
    /// first makes up for the checks that were dropped.
    pub(super) fn take_oldest(&mut self, mut ids: Vec<i64>, claims: &Claims) -> Result<()> {
        let owed = claims.of(Side::Oldest);
        ids.retain(|id| !owed.contains(id));
        let more = ids.into_iter().rev().take_while(|id| claims.take(*id, Side::Oldest));
        for id in owed.into_iter().chain(more) {
            let verdict = self.check(id)?;
            self.haul.verdicts.insert(id, verdict);
        }
        Ok(())
    }

    fn check(&mut self, id: i64) -> Result<Option<Verdict>> {
        let visit = self.sessions.visit;
        self.work += ROW_BYTES / 2;
        let sql = "SELECT session_id FROM messages WHERE id = ?1 AND (?2 IS NULL OR role = ?2)";
        let session = visit.first(sql, (id, &self.query.role), |row| row.text(0))?.flatten();
        let is_refused = |id: &String| matches!(self.known_owner(id), Some(None));
        let Some(session) = session.filter(|id| !is_refused(id)) else { return Ok(None) };
        let cells = Stored::cells_of(visit, id)?;
        self.work += ROW_BYTES / 2 + cells.iter().map(String::len).sum::<usize>();
        if !self.query.matcher.may_match(cells.each_ref().map(String::as_str)) {
            return Ok(None);
        }
        let Some(owner) = self.owner(session)? else { return Ok(None) };
        let Some(row) = Stored::decode(visit, id, cells)? else { return Ok(None) };
        let readable = Readable::of(&row.message);
        let verdict = match readable.judge(&self.query.matcher, &row.cells()) {
            None if row.message.role == "user" => self.judge_opening(&owner, &readable.speech)?,
            verdict => verdict,
        };
        Ok(verdict.map(|(evidence, whole_words)| {
            (owner, Match { id, evidence, whole_words, speech: Fingerprint::of(&row.message).speech() })
        }))
    }

    /// The start of the first prompt names a conversation, so any part of it matches, as of a title.
    fn judge_opening(&self, owner: &Owner, prompt: &str) -> Result<Option<(Evidence, bool)>> {
        let matches = |text: &str| names::judge(&self.query.matcher, &Folded::new(text)).is_some();
        let found = matches(&prompt[..prompt.floor_char_boundary(OPENING_BYTES)]) && {
            let opening = self.sessions.opening(&owner.chain)?.text;
            matches(&opening) && opening.split(' ').all(|word| prompt.contains(word))
        };
        let wanted = self.query.matcher.accepts(&[Folded::new(if found { prompt } else { "" })], |_| found);
        Ok(wanted.then_some((Evidence::PartOfName, false)))
    }

    fn known_owner(&self, session: &str) -> Option<Option<Arc<Owner>>> {
        self.haul.owners.get(session).or_else(|| self.earlier.owners.get(session)).cloned()
    }

    fn owner(&mut self, id: String) -> Result<Option<Arc<Owner>>> {
        if let Some(known) = self.known_owner(&id) {
            return Ok(known);
        }
        let owner = self.sessions.by_id(&id)?.map(|session| self.admit(session)).transpose()?.flatten();
        self.haul.owners.insert(id, owner.clone());
        Ok(owner)
    }

    fn admit(&mut self, session: Session) -> Result<Option<Arc<Owner>>> {
        let (filter, chain) = (&self.query.filter, self.sessions.chain_of(session)?);
        let ids: Vec<_> = chain.segments().iter().map(|segment| segment.id.clone()).collect();
        self.work += SESSION_BYTES * ids.len();
        let mut owner = None;
        if filter.admits_even_unlisted(&chain, self.sessions.is_pinned(&chain)) {
            let last_active = self.sessions.last_active(&chain)?;
            owner = filter.admits_activity(last_active).then(|| Arc::new(Owner { chain, last_active }));
        }
        self.haul.owners.extend(ids.into_iter().map(|id| (id, owner.clone())));
        Ok(owner)
    }
}

/// A message that people can see, with the cells that Hermes indexes.
pub(super) struct Stored {
    pub(super) message: Message,
    cells: [String; 3],
}

impl Stored {
    pub(super) fn read(visit: &Visit, id: i64) -> Result<Option<Self>> {
        Self::decode(visit, id, Self::cells_of(visit, id)?)
    }

    fn cells_of(visit: &Visit, id: i64) -> Result<[String; 3]> {
        let sql = "SELECT content, tool_name, tool_calls FROM messages WHERE id = ?";
        let cells =
            visit.first(sql, [id], |row| [0, 1, 2].map(|column| row.text(column).unwrap_or_default()))?;
        Ok(cells.unwrap_or_default())
    }

    fn decode(visit: &Visit, id: i64, cells: [String; 3]) -> Result<Option<Self>> {
        let message = transcript::messages(visit, &[Entry::whole(id)])?.pop();
        Ok(message.filter(|message| !message.hidden).map(|message| Self { message, cells }))
    }

    pub(super) fn cells(&self) -> [&str; 3] {
        self.cells.each_ref().map(String::as_str)
    }
}
