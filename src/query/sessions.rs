//! From rows of `sessions` to conversations: following compression up and down, one row at a time.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::ControlFlow;

use rusqlite::{Params, Row};

use super::conditions::{self, JobNames};
use super::live::Signs;
use super::{Receipts, expiry, last_active};
use crate::Result;
use crate::model::{Chain, Kept, Kinship, Markers, Retention, Session, Succession, lineage, time};
use crate::store::incomplete::Mark;
use crate::store::{Cells, Cron, Feature, Part, Pins, Queries, ReadTransaction, Tagged, Tags, incomplete};

const COLUMNS: &str =
    "id parent_session_id model_config source title model billing_provider user_id chat_id chat_type
    session_key started_at ended_at end_reason last_activity_at message_count tool_call_count input_tokens
    output_tokens actual_cost_usd estimated_cost_usd cwd git_branch git_repo_root archived pinned hidden cost_status
    created_source";

fn read_session(row: &Row) -> Session {
    let id = row.text(0).unwrap_or_default();
    Session {
        parent_id: row.name(1).filter(|parent| *parent != id),
        id,
        markers: read_markers(row, 2, row.str(1).as_deref()),
        source: row.text(3).unwrap_or_default(),
        created_source: row.name(28),
        title: row.name(4),
        model: row.name(5),
        provider: row.name(6),
        user_id: row.name(7),
        chat_id: row.name(8),
        chat_type: row.name(9),
        session_key: row.name(10),
        started_at: row.time(11),
        ended: !row.is_null(12),
        ended_at: row.time(12),
        end_reason: row.name(13),
        heartbeat: row.time(14),
        message_count: row.count(15),
        tool_call_count: row.count(16),
        tokens: row.count(17).saturating_add(row.count(18)),
        // Hermes stores 0 beside the status `unknown` where it has no price.
        cost_usd: row
            .real(19)
            .or_else(|| row.real(20))
            .filter(|cost| *cost != 0.0 || row.str(27).as_deref() != Some("unknown")),
        cwd: row.name(21),
        git_branch: row.name(22),
        git_repo_root: row.name(23),
        archived: row.flag(24),
        pinned: row.flag(25),
        hidden: row.flag(26),
        kept: Kept::No,
        tags: Default::default(),
        note: None,
    }
}

/// These come before the prompt, or are 0 or 1, which SQLite keeps in the row's header. So reading them takes
/// no walk over overflow pages.
pub(super) const OUTLINE: &str = "id model_config source archived hidden";

/// From a row that begins with [`OUTLINE`], of a session that neither continues another nor is continued.
/// A branch and a reset come out as roots.
pub(super) fn read_outline(row: &Row) -> Chain {
    let session = Session {
        id: row.text(0).unwrap_or_default(),
        markers: read_markers(row, 1, None),
        source: row.text(2).unwrap_or_default(),
        archived: row.flag(3),
        hidden: row.flag(4),
        ..Session::default()
    };
    let kinship = lineage::evident_kinship(&session, None).unwrap_or(Kinship::Root);
    Chain::new(session, kinship)
}

pub(super) fn read_markers(row: &Row, model_config: usize, parent: Option<&str>) -> Markers {
    row.str(model_config).map(|config| Markers::from_config(&config, parent)).unwrap_or_default()
}

/// Where a session stands in its conversation.
enum Place {
    First(Kinship),
    After(Box<Session>),
}

/// The sessions of one read.
pub(crate) struct Sessions<'a> {
    pub(crate) db: &'a ReadTransaction<'a>,
    select: String,
    /// Empty if the read leaves the kept store out.
    select_kept: String,
    select_standalone: OnceCell<String>,
    succession: Succession,
    own_pins: OnceCell<Pins>,
    tags: OnceCell<Tags>,
    marks: OnceCell<Vec<Mark>>,
    receipts: OnceCell<Result<Receipts>>,
    retention: OnceCell<Result<Retention>>,
    job_names: OnceCell<Result<JobNames>>,
    cron: OnceCell<Cron>,
    pub(super) signs: OnceCell<Signs>,
    pub(super) request_dumps: OnceCell<Vec<String>>,
}

impl<'a> Sessions<'a> {
    pub(crate) fn new(db: &'a ReadTransaction<'a>) -> Self {
        // In-place compaction came with the release that changed the rule.
        let by_state = db.schema.has(Feature::InPlaceCompaction);
        let select =
            |db: &ReadTransaction| format!("SELECT {} FROM sessions", db.schema.sessions.select(COLUMNS));
        let (select, select_kept) = (select(db), db.kept.map(select).unwrap_or_default());
        let succession = if by_state { Succession::ByState } else { Succession::ByStart };
        let (select_standalone, own_pins, tags, marks, receipts, retention, job_names) = Default::default();
        Self {
            db,
            select,
            select_kept,
            select_standalone,
            succession,
            own_pins,
            tags,
            marks,
            receipts,
            retention,
            job_names,
            cron: OnceCell::new(),
            signs: OnceCell::new(),
            request_dumps: OnceCell::new(),
        }
    }

    /// The sessions that meet a condition, which is SQL of ours with stored text only as parameters.
    pub(crate) fn matching(&self, condition: &str, parameters: impl Params + Clone) -> Result<Vec<Session>> {
        let mut found = self.in_store(condition, parameters.clone())?;
        found.extend(self.only_kept(condition, parameters)?);
        Ok(found)
    }

    fn in_store(&self, condition: &str, parameters: impl Params) -> Result<Vec<Session>> {
        let found = self.db.all(&format!("{} WHERE {condition}", self.select), parameters, read_session)?;
        found.into_iter().map(|session| self.with_our_notes(session)).collect()
    }

    fn only_kept(&self, condition: &str, parameters: impl Params) -> Result<Vec<Session>> {
        let Some(kept) = self.db.kept else { return Ok(Vec::new()) };
        let found = kept.all(&format!("{} WHERE {condition}", self.select_kept), parameters, read_session)?;
        found.into_iter().filter_map(|session| self.unless_in_store(session).transpose()).collect()
    }

    fn unless_in_store(&self, kept: Session) -> Result<Option<Session>> {
        Ok((!self.db.has_session(&kept.id)?).then(|| self.with_tags(Session { kept: Kept::Only, ..kept })))
    }

    fn with_tags(&self, session: Session) -> Session {
        let Tagged { tags, note, .. } = self.tags.get_or_init(|| self.db.tags()).of(&session);
        Session { tags, note, ..session }
    }

    /// Its tags, and whether it is kept. Hermes cuts the link to a parent that it deletes, and the copy still has it.
    fn with_our_notes(&self, session: Session) -> Result<Session> {
        let mut session = self.with_tags(session);
        let Some(kept) = self.db.kept else { return Ok(session) };
        let sql = "SELECT started_at, parent_session_id, model_config FROM sessions WHERE id = ?";
        let copy = kept.first(sql, [&session.id], |row| {
            (row.time(0), row.name(1).map(|parent| (read_markers(row, 2, Some(&parent)), parent)))
        })?;
        let Some((_, link)) = copy.filter(|(start, _)| time::is_same(*start, session.started_at)) else {
            return Ok(session);
        };
        session.kept = Kept::Too;
        if let Some((markers, parent)) = link.filter(|_| session.parent_id.is_none())
            && self.db.part_with(&parent)? == Part::Kept
        {
            (session.markers, session.parent_id) = (markers, Some(parent));
        }
        Ok(session)
    }

    /// The read in which the session's messages are.
    pub(crate) fn rows_of(&self, session: &Session) -> &'a ReadTransaction<'a> {
        self.db.kept.filter(|_| session.is_only_kept()).unwrap_or(self.db)
    }

    pub(crate) fn by_id(&self, id: &str) -> Result<Option<Session>> {
        match self.in_store("id = ?", [id])?.pop() {
            None => Ok(self.only_kept("id = ?", [id])?.pop()),
            found => Ok(found),
        }
    }

    /// The outline of a root or a marked subagent that is a whole conversation. `None` for any other session.
    pub(super) fn standalone_outline(&self, id: &str) -> Result<Option<Chain>> {
        let is_linked =
            "SELECT 1 FROM sessions WHERE id = ?1 AND parent_session_id > '' OR parent_session_id = ?1";
        if self.db.kept.map(|kept| kept.exists(is_linked, [id])).transpose()? == Some(true) {
            return Ok(None);
        }
        // The header has a cell's type. `IS NULL` in its place would fetch the value from behind the prompt.
        let sql = self.select_standalone.get_or_init(|| {
            let columns = &self.db.schema.sessions;
            format!(
                "SELECT {}, typeof(parent_session_id) = 'null', EXISTS (
                     SELECT 1 FROM sessions AS own WHERE +own.rowid = it.rowid
                     AND own.parent_session_id = (SELECT iif(json_valid(it.{settings}), it.{settings} ->> '$._delegate_from', NULL)))
                 FROM sessions AS it WHERE id = ?1 AND CASE
                 WHEN EXISTS (SELECT 1 FROM sessions WHERE parent_session_id = ?1)
                 THEN ifnull(CAST(end_reason AS TEXT), '') NOT IN ('compression', 'session_reset') ELSE 1 END",
                columns.select(OUTLINE),
                settings = if self.db.schema.has(Feature::SessionSettings) { "model_config" } else { "id" },
            )
        });
        let found = self.db.first(sql, [id], |row| (read_outline(row), row.flag(5), row.flag(6)))?;
        Ok(found.and_then(|(chain, is_root, marks_its_parent)| {
            let markers = chain.root().markers;
            (marks_its_parent || is_root && (markers.delegate || !markers.any())).then_some(chain)
        }))
    }

    /// Row ids change in a `VACUUM`, so they are good within one read only.
    pub(crate) fn by_rowid(&self, rowid: i64) -> Result<Option<Session>> {
        Ok(match self.db.own_rowid(rowid) {
            (Part::Store, rowid) => self.in_store("rowid = ?", [rowid])?.pop(),
            (Part::Kept, rowid) => self.only_kept("rowid = ?", [rowid])?.pop(),
        })
    }

    pub(crate) fn children(&self, parent: &Session) -> Result<Vec<Session>> {
        let condition = "parent_session_id = ?1 AND id != ?1";
        let mut children = self.matching(condition, [&parent.id])?;
        if let Some(kept) = self.db.kept.filter(|_| parent.is_only_kept()) {
            for id in
                kept.connection.texts(&format!("SELECT id FROM sessions WHERE {condition}"), [&parent.id])?
            {
                let cut_off = self.in_store("id = ? AND parent_session_id IS NULL", [id])?;
                children.extend(cut_off.into_iter().filter(|child| child.parent_id.is_some()));
            }
        }
        Ok(children)
    }

    /// The conversation that has `id` as one of its segments.
    pub(crate) fn chain_by_id(&self, id: &str) -> Result<Option<Chain>> {
        self.by_id(id)?.map(|session| self.chain_of(session)).transpose()
    }

    pub(crate) fn chain_of(&self, session: Session) -> Result<Chain> {
        let (mut current, mut passed) = (session, Vec::<Session>::new());
        loop {
            let parent = match self.place_of(&current)? {
                Place::First(kinship) => {
                    let mut chain = Chain::new(current, kinship);
                    passed.into_iter().rev().for_each(|segment| chain.push(segment));
                    return self.follow(chain);
                }
                Place::After(parent) => *parent,
            };
            passed.push(current);
            if let Some(start) = passed.iter().position(|segment| segment.id == parent.id) {
                // A cycle has no first segment, so its oldest stands in.
                let oldest = passed.drain(start..).min_by_key(Session::start_order).unwrap_or(parent);
                return self.follow(Chain::new(oldest, Kinship::Root));
            }
            current = parent;
        }
    }

    /// Calls `look` on every row in one pass, with its conversation if the row is the first of one.
    pub(crate) fn scan(&self, mut look: impl FnMut(&Session, Option<&Chain>) -> Result<()>) -> Result<()> {
        for (part, db) in self.db.parts() {
            db.each(if part == Part::Store { &self.select } else { &self.select_kept }, [], |row| {
                let session = match part {
                    Part::Store => Some(self.with_our_notes(read_session(row))?),
                    Part::Kept => self.unless_in_store(read_session(row))?,
                };
                if let Some(session) = session {
                    look(&session, self.chain_begun_by(&session)?.as_ref())?;
                }
                Ok(ControlFlow::<()>::Continue(()))
            })?;
        }
        Ok(())
    }

    /// The conversation, if `session` is its first segment.
    pub(super) fn chain_begun_by(&self, session: &Session) -> Result<Option<Chain>> {
        Ok(match self.place_of(session)? {
            Place::First(kinship) => Some(self.follow(Chain::new(session.clone(), kinship))?),
            // Only in a cycle can a continuation be the first, and then it is not younger than its parent.
            Place::After(parent) if session.started_at <= parent.started_at => {
                Some(self.chain_of(session.clone())?).filter(|chain| chain.root().id == session.id)
            }
            Place::After(_) => None,
        })
    }

    pub(crate) fn is_pinned(&self, chain: &Chain) -> bool {
        chain
            .segments()
            .iter()
            .any(|segment| segment.pinned || self.own_pins().sessions.contains(&segment.id))
    }

    /// Each pinned conversation, once.
    pub(crate) fn pinned(&self) -> Result<Vec<Chain>> {
        let mut marked =
            if self.db.schema.has(Feature::Pins) { self.in_store("pinned", [])? } else { Vec::new() };
        marked.extend(self.only_kept("pinned", [])?);
        // Here a file that cannot be read must be an error, and not an empty answer.
        for id in &Pins::read(self.db.home)?.sessions {
            marked.extend(self.by_id(id)?);
        }
        self.distinct_chains(marked)
    }

    /// The conversations of `sessions`, each once, in the order of their first mention.
    pub(crate) fn distinct_chains(&self, sessions: impl IntoIterator<Item = Session>) -> Result<Vec<Chain>> {
        let (mut chains, mut seen) = (Vec::new(), HashSet::new());
        for session in sessions {
            if !seen.contains(&session.id) {
                let chain = self.chain_of(session)?;
                seen.extend(chain.ids());
                chains.push(chain);
            }
        }
        Ok(chains)
    }

    /// A table of marks that cannot be read must not hide the list.
    pub(crate) fn marks(&self) -> &[Mark] {
        self.marks.get_or_init(|| {
            let mut marks = self.db.kept.and_then(|kept| incomplete::marks(kept).ok()).unwrap_or_default();
            marks.retain(|mark| self.db.has_session(&mark.session) == Ok(false));
            marks.extend(incomplete::marks(self.db).unwrap_or_default());
            marks
        })
    }

    pub(crate) fn retention(&self) -> Result<&Retention> {
        self.retention.get_or_init(|| expiry::retention(self.db)).as_ref().map_err(Clone::clone)
    }

    /// Spares it reading those files again.
    pub(super) fn with_cron(self, cron: Cron) -> Self {
        Self { cron: cron.into(), ..self }
    }

    pub(crate) fn cron(&self) -> &Cron {
        self.cron.get_or_init(|| self.db.cron())
    }

    pub(crate) fn job_names(&self) -> Result<&JobNames> {
        self.job_names.get_or_init(|| conditions::job_names(self)).as_ref().map_err(Clone::clone)
    }

    pub(crate) fn receipts(&self) -> Result<&Receipts> {
        self.receipts.get_or_init(|| Receipts::read(self.db)).as_ref().map_err(Clone::clone)
    }

    /// The segment that `/new` began after this one in a chat of the gateway runtime.
    fn next_in_gateway_chat(&self, session: &Session) -> Result<Option<&str>> {
        if session.ended_by("session_reset") { Ok(self.receipts()?.after(&session.id)) } else { Ok(None) }
    }

    fn own_pins(&self) -> &Pins {
        self.own_pins.get_or_init(|| self.db.own_pins())
    }

    fn place_of(&self, session: &Session) -> Result<Place> {
        // A marked subagent is one whatever its parent is.
        let parent =
            session.parent_id.as_deref().filter(|_| !session.markers.delegate || session.markers.inherited);
        let parent = parent.map(|id| self.by_id(id)).transpose()?.flatten();
        Ok(match (lineage::evident_kinship(session, parent.as_ref()), parent) {
            (_, Some(parent)) if self.next_in_gateway_chat(&parent)? == Some(&session.id) => {
                Place::After(Box::new(parent))
            }
            (Some(kinship), _) => Place::First(kinship),
            (None, Some(parent)) if self.continuation(&parent)?.is_some_and(|next| next.id == session.id) => {
                Place::After(Box::new(parent))
            }
            (None, _) => Place::First(Kinship::Subagent),
        })
    }

    /// Adds the segments that come after those in `chain`.
    fn follow(&self, mut chain: Chain) -> Result<Chain> {
        // Each session has one parent, so a cycle can only lead back to where the walk began.
        while let Some(next) = self.continuation(chain.tip())?.filter(|next| next.id != chain.root().id) {
            chain.push(next);
        }
        Ok(chain)
    }

    fn continuation(&self, parent: &Session) -> Result<Option<Session>> {
        if let Some(next) = self.next_in_gateway_chat(parent)? {
            return Ok(self.by_id(next)?.filter(|next| next.parent_id.as_ref() == Some(&parent.id)));
        }
        if !parent.was_compressed() {
            return Ok(None);
        }
        let mut candidates = self.children(parent)?;
        candidates.retain(|child| self.succession.admits(child, parent));
        if candidates.len() < 2 {
            return Ok(candidates.pop());
        }
        let timed = candidates
            .into_iter()
            .map(|child| last_active::last_active(self.db, &child).map(|at| (child, at)));
        let best = timed
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .max_by(|one, other| self.succession.compare(one, other));
        Ok(best.map(|(child, _)| child))
    }
}
