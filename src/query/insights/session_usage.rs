//! What each session of a period used, by model.

use std::collections::HashSet;

use foldhash::HashMap;
use rusqlite::Row;

use super::{Booking, Usage};
use crate::Result;
use crate::model::Filter;
use crate::query::{Sessions, last_active};
use crate::store::{Cells, Columns, Feature, Part, ReadTransaction};

/// `sessions` and `session_model_usage` both have these.
const SPENDING: &str = "model input_tokens output_tokens cache_read_tokens cache_write_tokens actual_cost_usd estimated_cost_usd cost_status";
const FACTS: &str =
    "id started_at source message_count tool_call_count git_repo_root cwd parent_session_id end_reason";
const SESSIONS_PER_PIECE: usize = 128;

/// One row of `sessions`, with what it used.
#[derive(Clone)]
pub(super) struct Stored {
    pub(super) id: String,
    pub(super) part: Part,
    pub(super) started_at: Option<f64>,
    pub(super) source: String,
    pub(super) workspace: Option<String>,
    pub(super) parent_id: Option<String>,
    pub(super) compressed: bool,
    pub(super) shares: Vec<Share>,
}

/// What a session used of one model.
#[derive(Clone)]
pub(super) struct Share {
    /// Without its provider.
    pub(super) model: Option<String>,
    pub(super) usage: Usage,
    /// When it was first and last used, if Hermes has noted that.
    pub(super) span: Option<(f64, f64)>,
}

/// Each session that began, or was active, at or after `since`, and whose conversation `filter` admits.
pub(super) fn read(
    db: &ReadTransaction,
    booking: Booking,
    since: Option<f64>,
    filter: &Filter,
) -> Result<Vec<Stored>> {
    let (admitted, mut only_kept) = (admitted(db, filter)?, db.only_kept()?);
    let mut found = read_part(db, Part::Store, booking, since, admitted.as_ref())?;
    only_kept.retain(|id| admitted.as_ref().is_none_or(|admitted| admitted.contains(id)));
    if !only_kept.is_empty() {
        found.extend(read_part(db.part(Part::Kept)?, Part::Kept, booking, since, Some(&only_kept))?);
    }
    Ok(found)
}

fn read_part(
    db: &ReadTransaction,
    part: Part,
    booking: Booking,
    since: Option<f64>,
    admitted: Option<&HashSet<String>>,
) -> Result<Vec<Stored>> {
    let by_model = recorded_by_model(db)?;
    let rowids: Vec<_> = match booking {
        Booking::Start => {
            // A time that is stored as text passes this condition, and is then tested as a time.
            let sql = "SELECT rowid, started_at FROM sessions WHERE started_at >= ?";
            let rows = db.all(sql, [since.unwrap_or(f64::NEG_INFINITY)], |row| {
                row.integer(0).filter(|_| row.time(1) >= since)
            })?;
            rows.into_iter().flatten().collect()
        }
        Booking::Activity => last_active::in_one_store(db)?
            .into_iter()
            .filter(|it| it.at >= since)
            .map(|it| it.rowid)
            .collect(),
    };
    let columns = db.schema.sessions.select(&format!("{SPENDING} {FACTS}"));
    let sql = format!("SELECT {columns} FROM sessions WHERE rowid = ?");
    let stored = |row: &Row| {
        let id = row.text(8).unwrap_or_default();
        admitted.is_none_or(|admitted| admitted.contains(&id)).then(|| Stored {
            part,
            started_at: row.time(9),
            source: row.text(10).unwrap_or_default(),
            workspace: row.name(13).or_else(|| row.name(14)),
            parent_id: row.name(15),
            compressed: row.str(16).as_deref() == Some("compression"),
            shares: with_the_rest(row, by_model.get(&id).map_or(&[], Vec::as_slice)),
            id,
        })
    };
    let pieces: Vec<_> = rowids.chunks(SESSIONS_PER_PIECE).collect();
    let found = db.map_pieces(&pieces, 3, |db, piece| {
        let read = |rowid: &i64| db.first(&sql, [rowid], stored).map(Option::flatten).transpose();
        piece.iter().filter_map(read).collect::<Result<Vec<_>>>()
    })?;
    Ok(found.into_iter().flatten().collect())
}

/// The ids of the sessions whose conversations the filter admits, or `None` for all.
fn admitted(db: &ReadTransaction, filter: &Filter) -> Result<Option<HashSet<String>>> {
    if *filter == Filter::everything() {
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

fn recorded_by_model(db: &ReadTransaction) -> Result<HashMap<String, Vec<Share>>> {
    let mut shares = HashMap::<_, Vec<_>>::default();
    if db.schema.has(Feature::UsageByModel) {
        let columns = Columns::of(db.connection, "session_model_usage")?
            .select(&format!("{SPENDING} session_id first_seen last_seen"));
        db.all(&format!("SELECT {columns} FROM session_model_usage"), [], |row| {
            let ((model, usage), span) = (spending(row), row.time(9).zip(row.time(10)));
            shares
                .entry(row.text(8).unwrap_or_default())
                .or_insert_with(|| Vec::with_capacity(1))
                .push(Share { model, usage, span });
        })?;
    }
    Ok(shares)
}

/// As in Hermes, the recorded shares count in full, and what the session's own totals exceed them by
/// goes to its model. So do its messages and tool calls.
fn with_the_rest(row: &Row, shares: &[Share]) -> Vec<Share> {
    let (model, own) = spending(row);
    let rest = own.beyond(&Usage::sum(shares.iter().map(|share| &share.usage)));
    let usage = Usage { messages: row.count(11), tool_calls: row.count(12), ..rest };
    shares.iter().cloned().chain([Share { model, usage, span: None }]).collect()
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
