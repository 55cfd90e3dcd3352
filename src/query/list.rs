//! Lists of conversations. The order comes from indexes, and whole rows are read only until the page is full.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::last_active::Candidate;
use super::{Grouping, Order, Sessions, last_active, order};
use crate::Result;
use crate::model::{Chain, Conversation, Filter, comparable, id};
use crate::store::{Cells, ReadTransaction, Reader};

/// Rows read in one read of a long list.
const BATCH: usize = 4_000;

/// Which conversations to list, and in what order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ListRequest {
    pub filter: Filter,
    pub order: Order,
    pub grouping: Option<Grouping>,
    /// Each word must be part of the title, the first prompt or an id, in any case.
    pub words: String,
    /// Let the latest run of each cron job stand for all its runs.
    pub fold_cron: bool,
}

impl From<Filter> for ListRequest {
    fn from(filter: Filter) -> Self {
        Self { filter, ..Self::default() }
    }
}

/// One row of a list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Listed {
    pub conversation: Conversation,
    /// The row stands for all runs of its cron job.
    pub folded: bool,
}

/// A stretch of a list.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Page {
    pub rows: Vec<Listed>,
    /// Where the next page starts, if there is one.
    pub next: Option<Cursor>,
}

/// A place in a list. In one by time with no groups, it stays valid while the store changes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cursor {
    last: SortKey,
    folded_jobs: HashSet<String>,
    /// The rows before it, in any other list.
    passed: usize,
}

/// An unknown time is less than any other, so it never sorts first.
#[derive(Clone, Debug, Default, PartialEq, PartialOrd)]
struct SortKey {
    at: Option<f64>,
    started_at: Option<f64>,
    root_id: String,
}

fn newest_first<T: PartialOrd>(one: &T, other: &T) -> Ordering {
    other.partial_cmp(one).unwrap_or(Ordering::Equal)
}

/// Up to `limit` rows, from the start or from `after`.
pub fn list(
    db: &ReadTransaction,
    request: &ListRequest,
    after: Option<&Cursor>,
    limit: usize,
) -> Result<Page> {
    let sessions = Sessions::new(db);
    if request.grouping.is_some() || !request.order.is_by_time() {
        let passed = after.map_or(0, |after| after.passed);
        let (rows, more) = order::by_every_row(&sessions, request, passed, limit)?;
        return Ok(Page {
            next: more.then(|| Cursor { passed: passed + rows.len(), ..Cursor::default() }),
            rows,
        });
    }
    let words = lowercase_words(&request.words);
    let mut candidates = candidates(&sessions, request)?;
    let repeating = if request.fold_cron { jobs_with_several_runs(&candidates) } else { HashSet::new() };
    candidates.retain(|candidate| after.is_none_or(|after| candidate.at <= after.last.at));
    candidates.sort_by(|one, other| newest_first(&one.at, &other.at));

    let mut folded_jobs = after.map(|after| after.folded_jobs.clone()).unwrap_or_default();
    let (mut found, mut seen) = (Vec::<(SortKey, Listed)>::new(), HashSet::new());
    for candidate in candidates {
        // One row more than the page shows that there is another page. Ties are settled by the sort below.
        if found.len() > limit && found.last().is_some_and(|(key, _)| candidate.at < key.at) {
            break;
        }
        if seen.contains(&candidate.id)
            || id::cron_job(&candidate.id).is_some_and(|job| folded_jobs.contains(job))
        {
            continue;
        }
        let Some(session) = sessions.by_rowid(candidate.rowid)? else { continue };
        let id = session.id.clone();
        let chain = sessions.chain_of(session)?;
        if request.order == Order::Started && chain.root().id != id {
            continue;
        }
        if chain.segments().len() > 1 {
            seen.extend(chain.ids());
        }
        if !admits(&sessions, &request.filter, &words, &chain)? {
            continue;
        }
        let conversation = sessions.conversation(&chain)?;
        let at = request.order.value(&conversation);
        let key = SortKey { at, started_at: conversation.started_at, root_id: conversation.root_id.clone() };
        let job = conversation.cron_job().filter(|job| repeating.contains(*job));
        if after.is_none_or(|after| key < after.last)
            && job.is_none_or(|job| folded_jobs.insert(job.to_owned()))
        {
            found.push((key, Listed { folded: job.is_some(), conversation }));
        }
    }

    found.sort_by(|one, other| newest_first(&one.0, &other.0));
    let beyond = found.split_off(limit.min(found.len()));
    for job in beyond.iter().filter_map(|(_, row)| row.conversation.cron_job()) {
        folded_jobs.remove(job);
    }
    let next = found.last().filter(|_| !beyond.is_empty()).map(|(last, _)| Cursor {
        last: last.clone(),
        folded_jobs,
        passed: 0,
    });
    Ok(Page { rows: found.into_iter().map(|(_, row)| row).collect(), next })
}

/// Up to `limit` conversations, read in several short reads if they are many.
pub fn list_all(reader: &Reader, request: &ListRequest, limit: Option<usize>) -> Result<Vec<Conversation>> {
    Ok(in_batches(reader, request, limit)?.into_iter().map(|row| row.conversation).collect())
}

pub(super) fn in_batches(
    reader: &Reader,
    request: &ListRequest,
    limit: Option<usize>,
) -> Result<Vec<Listed>> {
    let (mut rows, mut after) = (Vec::new(), None);
    loop {
        let wanted = limit.map_or(BATCH, |limit| (limit - rows.len()).min(BATCH));
        let page = reader.read(|db| list(db, request, after.as_ref(), wanted))?;
        rows.extend(page.rows);
        after = page.next;
        if after.is_none() || limit == Some(rows.len()) {
            return Ok(rows);
        }
    }
}

/// How many conversations a request has, with none folded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tally {
    pub conversations: u64,
    pub runs_by_job: HashMap<String, u64>,
    pub failed_by_job: HashMap<String, u64>,
    /// All pinned conversations, whatever the request.
    pub pinned: u64,
}

/// This reads every row of `sessions`, so a screen should not wait for it.
pub fn tally(db: &ReadTransaction, request: &ListRequest) -> Result<Tally> {
    let (sessions, words) = (Sessions::new(db), lowercase_words(&request.words));
    let mut tally = Tally::default();
    sessions.scan(|_, chain| {
        let Some(chain) = chain else { return Ok(()) };
        tally.pinned += u64::from(sessions.is_pinned(chain));
        if admits(&sessions, &request.filter, &words, chain)? {
            tally.conversations += 1;
            if let Some(job) = id::cron_job(&chain.root().id) {
                *tally.runs_by_job.entry(job.to_owned()).or_default() += 1;
                *tally.failed_by_job.entry(job.to_owned()).or_default() +=
                    u64::from(sessions.has_failed(chain)?);
            }
        }
        Ok(())
    })?;
    Ok(tally)
}

/// Every session that could lead to a row. The first of a conversation to come up in sorted order has
/// the time of the whole.
fn candidates(sessions: &Sessions, request: &ListRequest) -> Result<Vec<Candidate>> {
    let db = sessions.db;
    if request.filter.pinned == Some(true) {
        let pinned = sessions.pinned()?.into_iter().map(|chain| {
            let root = chain.root();
            let rows = db.rows_of_both("SELECT rowid FROM sessions WHERE id = ?", [&root.id], |_| ())?;
            let at = if request.order == Order::Started {
                root.started_at
            } else {
                sessions.last_active(&chain)?
            };
            Ok(Candidate { rowid: rows.first().map_or(0, |(rowid, ())| *rowid), id: root.id.clone(), at })
        });
        return pinned.collect();
    }
    if request.order == Order::Started {
        let rows = db.rows_of_both("SELECT rowid, started_at FROM sessions", [], |row| row.time(1))?;
        return Ok(rows.into_iter().map(|(rowid, at)| Candidate { rowid, id: String::new(), at }).collect());
    }
    let mut all = last_active::of_every_session(db)?;
    all.retain(|candidate| candidate.at >= request.filter.active_since);
    Ok(all)
}

fn jobs_with_several_runs(candidates: &[Candidate]) -> HashSet<String> {
    let mut met = HashSet::new();
    let repeats =
        candidates.iter().filter_map(|candidate| id::cron_job(&candidate.id)).filter(|job| !met.insert(*job));
    repeats.collect::<HashSet<_>>().into_iter().map(Into::into).collect()
}

pub(super) fn lowercase_words(text: &str) -> Vec<String> {
    text.split_whitespace().map(comparable).collect()
}

pub(super) fn admits(sessions: &Sessions, filter: &Filter, words: &[String], chain: &Chain) -> Result<bool> {
    if !sessions.admits(filter, chain)? {
        return Ok(false);
    }
    if words.is_empty() {
        return Ok(true);
    }
    let mut text = sessions.opening(chain)?.text;
    for segment in chain.segments() {
        text.extend([" ", segment.title.as_deref().unwrap_or_default(), " ", &segment.id]);
    }
    let text = comparable(&text);
    Ok(words.iter().all(|word| text.contains(word)))
}
