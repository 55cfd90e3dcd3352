//! What each session of a period used, by model.

use std::collections::{HashMap, HashSet};

use rusqlite::Row;

use super::Usage;
use crate::Result;
use crate::model::{Archived, Filter};
use crate::query::Sessions;
use crate::store::Part;
use crate::store::{Cells, Columns, Feature, ReadTransaction};

/// `sessions` and `session_model_usage` both have these.
const SPENDING: &str = "model input_tokens output_tokens cache_read_tokens cache_write_tokens actual_cost_usd estimated_cost_usd cost_status";
const FACTS: &str =
    "id started_at source message_count tool_call_count git_repo_root cwd title parent_session_id end_reason";
const SESSIONS_PER_PIECE: usize = 128;

/// One row of `sessions`.
pub(super) struct Entry {
    pub(super) id: String,
    pub(super) part: Part,
    pub(super) started_at: Option<f64>,
    pub(super) source: String,
    pub(super) workspace: Option<String>,
    /// Only of a cron run.
    pub(super) title: Option<String>,
    pub(super) parent_id: Option<String>,
    pub(super) compressed: bool,
    pub(super) usage: Usage,
}

/// The models that a session used, without their providers, and what it used of each.
pub(super) type Shares = Vec<(Option<String>, Usage)>;

/// Each session that began at or after `since`, and whose conversation `filter` admits.
pub(super) fn read(
    db: &ReadTransaction,
    since: Option<f64>,
    filter: &Filter,
) -> Result<Vec<(Entry, Shares)>> {
    let (admitted, mut only_kept) = (admitted(db, filter)?, db.only_kept()?);
    let mut entries = read_part(db, Part::Store, since, admitted.as_ref())?;
    only_kept.retain(|id| admitted.as_ref().is_none_or(|admitted| admitted.contains(id)));
    if !only_kept.is_empty() {
        entries.extend(read_part(db.part(Part::Kept)?, Part::Kept, since, Some(&only_kept))?);
    }
    Ok(entries)
}

fn read_part(
    db: &ReadTransaction,
    part: Part,
    since: Option<f64>,
    admitted: Option<&HashSet<String>>,
) -> Result<Vec<(Entry, Shares)>> {
    let by_model = recorded_by_model(db)?;
    // A time that is stored as text passes this condition, and is tested below.
    let sql = "SELECT rowid FROM sessions WHERE started_at >= ?";
    let rowids = db.all(sql, [since.unwrap_or(f64::NEG_INFINITY)], |row| row.integer(0))?;
    let columns = db.schema.sessions.select(&format!("{SPENDING} {FACTS}"));
    let sql = format!("SELECT {columns} FROM sessions WHERE rowid = ?");
    let entry = |row: &Row| {
        let (id, started_at) = (row.text(8).unwrap_or_default(), row.time(9));
        (started_at >= since && admitted.is_none_or(|admitted| admitted.contains(&id))).then(|| {
            let (usage, shares) = reconcile(row, by_model.get(&id).cloned().unwrap_or_default());
            let entry = Entry {
                part,
                started_at,
                source: row.text(10).unwrap_or_default(),
                workspace: row.name(13).or_else(|| row.name(14)),
                title: id.starts_with("cron_").then(|| row.name(15)).flatten(),
                parent_id: row.name(16),
                compressed: row.str(17).as_deref() == Some("compression"),
                usage,
                id,
            };
            (entry, shares)
        })
    };
    let pieces: Vec<_> = rowids.chunks(SESSIONS_PER_PIECE).collect();
    let entries = db.map_pieces(&pieces, 3, |db, piece| {
        let read = |rowid: &Option<i64>| db.first(&sql, [rowid], entry).map(Option::flatten).transpose();
        piece.iter().filter_map(read).collect::<Result<Vec<_>>>()
    })?;
    Ok(entries.into_iter().flatten().collect())
}

/// The ids of the sessions whose conversations the filter admits, or `None` for all.
fn admitted(db: &ReadTransaction, filter: &Filter) -> Result<Option<HashSet<String>>> {
    if *filter == (Filter { archived: Archived::Include, ..Filter::default() }) {
        return Ok(None);
    }
    let (sessions, mut ids) = (Sessions::new(db), HashSet::new());
    sessions.scan(|_, chain| {
        if let Some(chain) = chain
            && filter.admits_even_unlisted(chain, sessions.is_pinned(chain))
            && (!filter.tests_activity() || filter.admits_activity(sessions.last_active(chain)?))
            && sessions.meets_conditions(filter, chain)?
        {
            ids.extend(chain.segments().iter().map(|segment| segment.id.clone()));
        }
        Ok(())
    })?;
    Ok(Some(ids))
}

fn recorded_by_model(db: &ReadTransaction) -> Result<HashMap<String, Shares>> {
    let mut shares = HashMap::<_, Shares>::new();
    if db.schema.has(Feature::UsageByModel) {
        let columns = Columns::of(db.connection, "session_model_usage")?;
        let sql =
            format!("SELECT {} FROM session_model_usage", columns.select(&format!("{SPENDING} session_id")));
        db.all(&sql, [], |row| {
            let (model, usage) = spending(row);
            share_of(shares.entry(row.text(8).unwrap_or_default()).or_default(), model).add(&usage);
        })?;
    }
    Ok(shares)
}

/// As in Hermes, the recorded shares count in full, and what the session's own totals exceed them by
/// goes to its model. So do its messages and tool calls.
fn reconcile(row: &Row, mut shares: Shares) -> (Usage, Shares) {
    let (model, own) = spending(row);
    let rest = own.beyond(&Usage::sum(shares.iter().map(|(_, usage)| usage)));
    share_of(&mut shares, model).add(&Usage { messages: row.count(11), tool_calls: row.count(12), ..rest });
    for (_, usage) in &mut shares {
        usage.sessions = 1;
        usage.unpriced_sessions = u64::from(usage.cost_usd.is_none() && usage.tokens > 0);
    }
    let sum = Usage::sum(shares.iter().map(|(_, usage)| usage));
    (Usage { sessions: 1, unpriced_sessions: sum.unpriced_sessions.min(1), ..sum }, shares)
}

fn share_of(shares: &mut Shares, model: Option<String>) -> &mut Usage {
    let at = shares.iter().position(|(known, _)| *known == model).unwrap_or_else(|| {
        shares.push((model, Usage::default()));
        shares.len() - 1
    });
    &mut shares[at].1
}

/// Hermes stores 0 where it has no price, so a 0 is a cost only if the status vouches for it.
fn spending(row: &Row) -> (Option<String>, Usage) {
    let model = row.str(0).and_then(|model| model.rsplit('/').next().map(str::to_owned));
    let priced = row.str(7).is_some_and(|status| !matches!(&*status, "" | "unknown"));
    let amounts = [row.real(5), row.real(6)].into_iter().flatten();
    let cost =
        amounts.clone().find(|cost| *cost > 0.0).or_else(|| (priced && amounts.count() > 0).then_some(0.0));
    (
        model.filter(|model| !model.is_empty()),
        Usage::spent([1, 2, 3, 4].map(|column| row.count(column)), cost),
    )
}
