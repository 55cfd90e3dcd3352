//! The size of a store, in rows and bytes.

use std::collections::{BTreeMap, HashSet};
use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::sessions::{OUTLINE, read_markers, read_outline};
use super::{Receipts, Sessions};
use crate::Result;
use crate::model::{Archived, Chain, Filter, Session};
use crate::store::{Cells, ReadTransaction, location};

/// The sessions are counted in about this many pieces.
const PIECES: i64 = 32;
/// Fewer sessions than this are not worth a second thread.
const SESSIONS_FOR_TWO: i64 = 500;

/// What a store holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stats {
    /// Rows of `sessions` that are not archived, as Hermes counts them: segments and subagents too.
    pub sessions: u64,
    /// All rows of `messages`, as Hermes counts them.
    pub messages: u64,
    /// `sessions`, by source.
    pub by_source: BTreeMap<String, u64>,
    /// The rows of a list with no filter.
    pub conversations: u64,
    /// Archived conversations.
    pub archived: u64,
    /// Those of `conversations` that Hermes has deleted, and that petasos keeps. The other counts have them too.
    pub only_kept: u64,
    /// The size of `state.db`, without its WAL.
    pub bytes: u64,
}

enum Piece {
    Messages,
    /// From one row id to another, both included.
    Sessions(i64, i64),
}

/// Counts everything, so it takes longer the larger the store is.
pub fn stats(db: &ReadTransaction) -> Result<Stats> {
    if db.only_kept()?.is_empty() { of_one_store(&db.without_kept()) } else { of_both_stores(db) }
}

/// A conversation can lie partly in each, so every row is read whole.
fn of_both_stores(db: &ReadTransaction) -> Result<Stats> {
    let (sessions, bytes) = (Sessions::new(db), location::bytes(&db.home.store_path()));
    let mut stats =
        Stats { messages: db.count("SELECT count(*) FROM messages", [])?, bytes, ..Stats::default() };
    sessions.scan(|session, chain| {
        if session.is_only_kept() {
            let sql = "SELECT count(*) FROM messages WHERE session_id = ?";
            stats.messages += sessions.rows_of(session).count(sql, [&session.id])?;
        }
        stats.add(session, chain);
        Ok(())
    })?;
    Ok(stats)
}

impl Stats {
    /// `chain` is the conversation, if the session is its first.
    fn add(&mut self, session: &Session, chain: Option<&Chain>) {
        if !session.archived {
            self.sessions += 1;
            *self.by_source.entry(session.source.clone()).or_default() += 1;
        }
        let Some(chain) = chain else { return };
        let is_listed = Filter::default().admits(chain, false);
        self.conversations += u64::from(is_listed);
        self.only_kept += u64::from(is_listed && chain.tip().is_only_kept());
        self.archived +=
            u64::from(Filter { archived: Archived::Only, ..Filter::default() }.admits(chain, false));
    }
}

fn of_one_store(db: &ReadTransaction) -> Result<Stats> {
    let extent = "SELECT (SELECT count(*) FROM sessions), (SELECT min(rowid) FROM sessions), (SELECT max(rowid) FROM sessions)";
    let extent = db.first(extent, [], |row| [0, 1, 2].map(|column| row.integer(column).unwrap_or(0)))?;
    let [rows, first, last] = extent.unwrap_or_default();
    let linked = linked(db)?;
    if rows >= SESSIONS_FOR_TWO && first < last {
        let step = last / PIECES - first / PIECES + 1;
        let starts = (first..=last).step_by(step as usize);
        let ranges = starts.map(|start| (start, start.saturating_add(step - 1)));
        let (stats, counted) = count(db, ranges, &linked)?;
        // Damage can put row ids out of order, and only one pass over them all then meets every row.
        if counted == rows {
            return Ok(stats);
        }
    }
    Ok(count(db, [(i64::MIN, i64::MAX)], &linked)?.0)
}

/// Also gives the number of rows of `sessions` that it met.
fn count(
    db: &ReadTransaction,
    ranges: impl IntoIterator<Item = (i64, i64)>,
    linked: &HashSet<String>,
) -> Result<(Stats, i64)> {
    let mut pieces = vec![Piece::Messages];
    pieces.extend(ranges.into_iter().map(|(first, last)| Piece::Sessions(first, last)));
    let parts = db.map_pieces(&pieces, 3, |db, piece| match *piece {
        Piece::Sessions(first, last) => count_sessions(&Sessions::new(db), first, last, linked),
        Piece::Messages => {
            let messages = db.count("SELECT count(*) FROM messages", [])?;
            Ok((Stats { messages, ..Stats::default() }, 0))
        }
    })?;
    let (parts, rows): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
    let bytes = location::bytes(&db.home.store_path());
    Ok((Stats { bytes, ..parts.into_iter().sum() }, rows.into_iter().sum()))
}

/// The sessions that must be read whole: children that can be continuations, and their parents.
fn linked(db: &ReadTransaction) -> Result<HashSet<String>> {
    let (columns, receipts) =
        (db.schema.sessions.select("id model_config parent_session_id"), Receipts::read(db)?);
    let sql = format!("SELECT {columns} FROM sessions WHERE parent_session_id > ''");
    let pairs = db.all(&sql, [], |row| {
        let [id, parent] = [0, 2].map(|column| row.text(column).unwrap_or_default());
        let may_continue =
            !read_markers(row, 1, Some(&parent)).rule_out_continuation() || receipts.after(&parent).is_some();
        may_continue.then_some([id, parent])
    })?;
    Ok(pairs.into_iter().flatten().flatten().collect())
}

fn count_sessions(
    sessions: &Sessions,
    first: i64,
    last: i64,
    linked: &HashSet<String>,
) -> Result<(Stats, i64)> {
    let (mut stats, mut rows, mut continuations) = (Stats::default(), 0, HashSet::new());
    let columns = sessions.db.schema.sessions.select(OUTLINE);
    let sql = format!("SELECT {columns}, rowid FROM sessions WHERE rowid BETWEEN ? AND ?");
    sessions.db.each(&sql, [first, last], |row| {
        let outline = read_outline(row);
        let id = &outline.root().id;
        rows += 1;
        let chain = if !linked.contains(id) {
            Some(outline.clone())
        } else if continuations.contains(id) {
            None
        } else {
            let session = sessions.by_rowid(row.integer(5).unwrap_or(0))?;
            let chain = session.map(|session| sessions.chain_begun_by(&session)).transpose()?.flatten();
            chain.inspect(|chain| continuations.extend(chain.ids()))
        };
        stats.add(outline.root(), chain.as_ref());
        Ok(ControlFlow::<()>::Continue(()))
    })?;
    Ok((stats, rows))
}

/// Adds up profiles, or the parts of one.
impl std::iter::Sum for Stats {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |mut total, part| {
            total.sessions += part.sessions;
            total.messages += part.messages;
            total.conversations += part.conversations;
            total.archived += part.archived;
            total.only_kept += part.only_kept;
            total.bytes += part.bytes;
            part.by_source
                .into_iter()
                .for_each(|(source, count)| *total.by_source.entry(source).or_default() += count);
            total
        })
    }
}
