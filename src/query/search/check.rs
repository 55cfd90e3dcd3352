//! Checking a suggested message against the query, and its conversation against the filter.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use foldhash::HashMap;
use rusqlite::Row;

use super::{Evidence, Folded, Query, Readable, Sort, names};
use crate::Result;
use crate::model::{Chain, Filter, Fingerprint, Message, Session};
use crate::query::{Sessions, transcript};
use crate::store::{Cells, Part, READS_SHARED_PROMPTS_FROM, ReadTransaction};

/// The work of one step, in bytes of text. A row and a session cost about as much as this many.
const STEP_BYTES: usize = 12 << 20;
const ROW_BYTES: usize = 2_000;
const SESSION_BYTES: usize = 16_000;
/// A first prompt is known by this much of its start.
const OPENING_BYTES: usize = 800;

/// A conversation that the filter admits.
#[derive(Debug)]
pub(super) struct Owner {
    /// It may have only what ranking needs, and must be read again to be shown.
    pub(super) chain: Chain,
    pub(super) last_active: Option<f64>,
}

/// By the id of each session met. `None` if the filter refuses it or its row is gone.
pub(super) type Owners = HashMap<String, Option<Arc<Owner>>>;

/// A matching row of `messages`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Match {
    pub(super) part: Part,
    pub(super) id: i64,
    pub(super) evidence: Evidence,
    pub(super) whole_words: bool,
    /// The same in each copy of the message.
    pub(super) speech: Option<u64>,
    /// Its place among the passages of a related conversation.
    pub(super) rank: u8,
}

/// `None` if the message does not count.
pub(super) type Verdict = Option<(Arc<Owner>, Match)>;

/// The checks of one step.
pub(super) struct Checker<'a> {
    query: &'a Query,
    /// For each [`Part`].
    select: Vec<String>,
    /// Most conversations are ranked and never shown, so their rows are read in full only if need be.
    uses_outlines: bool,
    earlier: &'a Owners,
    pub(super) owners: RefCell<Owners>,
    work: Cell<usize>,
}

impl<'a> Checker<'a> {
    pub(super) fn new(db: &ReadTransaction, query: &'a Query, sort: Sort, earlier: &'a Owners) -> Self {
        let select = db
            .parts()
            .map(|(_, db)| transcript::select_by_id(db) + " AND (?2 IS NULL OR role = ?2)")
            .collect();
        // Outlines step over the prompt in a row. Later stores have none there, and a heartbeat that ranking needs.
        let uses_outlines = sort == Sort::Relevance
            && query.filter == Filter::everything()
            && db.version().is_ok_and(|version| version < Some(READS_SHARED_PROMPTS_FROM));
        Self { query, select, uses_outlines, earlier, owners: RefCell::default(), work: Cell::new(0) }
    }

    pub(super) fn is_spent(&self) -> bool {
        self.work.get() >= STEP_BYTES
    }

    pub(super) fn check(&self, sessions: &Sessions, part: Part, id: i64) -> Result<Verdict> {
        let Query { matcher, role, .. } = self.query;
        self.spend(ROW_BYTES);
        let likely = sessions.db.part(part)?.first(&self.select[part as usize], (id, role), |row| {
            let session = row.str(transcript::SESSION_COLUMN)?;
            let is_refused = matches!(self.known_owner(&session), Some(None))
                || part == Part::Kept && sessions.db.has_session(&session) == Ok(true);
            let cells = transcript::INDEXED_COLUMNS.map(|column| row.str(column).unwrap_or_default());
            self.spend(cells.iter().map(|cell| cell.len()).sum());
            (!is_refused && matcher.may_match(cells.each_ref().map(|cell| &**cell)))
                .then(|| Stored::from_row(row))?
        })?;
        let Some(row) = likely.flatten().filter(|row| self.query.admits_role(&row.message.role)) else {
            return Ok(None);
        };
        let Some(owner) = self.owner(sessions, &row.message.session_id)? else { return Ok(None) };
        let readable = Readable::of(&row.message);
        let verdict = match readable.judge(matcher, &row.cells()) {
            // The first and last line of a text in JSON are lines only as they are shown.
            None if let Some(pattern) = matcher.pattern() => {
                pattern.is_in(&readable.shown_work(&row.message)).then_some((Evidence::Work, true))
            }
            None if row.message.role == "user" => self.judge_opening(sessions, &owner, &readable.speech)?,
            verdict => verdict,
        };
        let Some((evidence, whole_words)) = verdict else { return Ok(None) };
        let speech = Fingerprint::of(&row.message).speech();
        Ok(Some((owner, Match { part, id, evidence, whole_words, speech, rank: 0 })))
    }

    pub(super) fn owner_of(&self, sessions: &Sessions, session: Session) -> Result<Option<Arc<Owner>>> {
        if let Some(known) = self.known_owner(&session.id) {
            return Ok(known);
        }
        let (filter, chain) = (&self.query.filter, sessions.chain_of(session)?);
        let ids = chain.ids();
        self.spend(SESSION_BYTES * ids.len());
        let mut owner = None;
        if filter.admits_even_unlisted(&chain, sessions.is_pinned(&chain))
            && sessions.meets_conditions(filter, &chain)?
        {
            let last_active = sessions.last_active(&chain)?;
            owner = filter.admits_activity(last_active).then(|| Arc::new(Owner { chain, last_active }));
        }
        self.owners.borrow_mut().extend(ids.into_iter().map(|id| (id, owner.clone())));
        Ok(owner)
    }

    pub(super) fn owner(&self, sessions: &Sessions, id: &str) -> Result<Option<Arc<Owner>>> {
        if let Some(known) = self.known_owner(id) {
            return Ok(known);
        }
        let owner = match self.outline(sessions, id)? {
            Some(owner) => Some(Arc::new(owner)),
            None => {
                sessions.by_id(id)?.map(|session| self.owner_of(sessions, session)).transpose()?.flatten()
            }
        };
        self.owners.borrow_mut().insert(id.to_owned(), owner.clone());
        Ok(owner)
    }

    /// A session's start lies behind its prompt, so an outline ranks by its last message alone. That is the
    /// later of the two in all but a branch, which has no outline.
    fn outline(&self, sessions: &Sessions, id: &str) -> Result<Option<Owner>> {
        let chain = if self.uses_outlines { sessions.standalone_outline(id)? } else { None };
        let Some(chain) = chain else { return Ok(None) };
        self.spend(ROW_BYTES);
        let last_active = sessions.last_active(&chain)?;
        Ok(last_active.is_some().then_some(Owner { chain, last_active }))
    }

    fn known_owner(&self, session: &str) -> Option<Option<Arc<Owner>>> {
        self.earlier.get(session).cloned().or_else(|| self.owners.borrow_mut().get(session).cloned())
    }

    /// The start of the first prompt names a conversation, so any part of it matches, as of a title.
    fn judge_opening(
        &self,
        sessions: &Sessions,
        owner: &Owner,
        prompt: &str,
    ) -> Result<Option<(Evidence, bool)>> {
        let matches = |text: &str| names::judge(&self.query.matcher, &Folded::new(text)).is_some();
        let found = matches(&prompt[..prompt.floor_char_boundary(OPENING_BYTES)]) && {
            let opening = sessions.opening(&owner.chain)?.text;
            matches(&opening) && opening.split(' ').all(|word| prompt.contains(word))
        };
        let wanted = self.query.matcher.accepts(&[Folded::new(if found { prompt } else { "" })], |_| found);
        Ok(wanted.then_some((Evidence::PartOfName, false)))
    }

    fn spend(&self, bytes: usize) {
        self.work.update(|work| work + bytes);
    }
}

/// A message that people can see, with the cells that Hermes indexes.
pub(super) struct Stored {
    pub(super) message: Message,
    cells: [String; 3],
}

impl Stored {
    pub(super) fn read(db: &ReadTransaction, id: i64) -> Result<Option<Self>> {
        Ok(db.first(&transcript::select_by_id(db), [id], Self::from_row)?.flatten())
    }

    fn from_row(row: &Row) -> Option<Self> {
        let cells = transcript::INDEXED_COLUMNS.map(|column| row.text(column).unwrap_or_default());
        Some(Self { message: transcript::read_message(row), cells }).filter(|it| !it.message.hidden)
    }

    pub(super) fn cells(&self) -> [&str; 3] {
        self.cells.each_ref().map(String::as_str)
    }
}
