//! The tokens and the cost that Hermes has booked to a conversation.

use crate::Result;
use crate::query::Sessions;
use crate::store::{Cells, ReadTransaction};
use crate::turn::Usage;

/// Hermes' running totals for a conversation. The cost of a turn is their difference.
#[derive(Default)]
pub(super) struct Spent {
    pub(super) counts: [u64; 6],
    pub(super) cost: Option<f64>,
    pub(super) cost_status: Option<String>,
    pub(super) cost_source: Option<String>,
    pub(super) provider: Option<String>,
    pub(super) latest_route: Option<(String, Option<String>, Option<f64>)>,
}

impl Spent {
    pub(super) fn read(db: &ReadTransaction, session_id: &str) -> Result<Self> {
        let names =
            Usage::COUNTERS.join(" ") + " estimated_cost_usd cost_status cost_source billing_provider";
        let sql = format!("SELECT {} FROM sessions WHERE id = ?", db.schema.sessions.select(&names));
        let mut spent = Self::default();
        let chain = Sessions::new(db).chain_by_id(session_id)?;
        for segment in chain.iter().flat_map(|chain| chain.segments()) {
            db.first(&sql, [&segment.id], |row| {
                spent.counts = std::array::from_fn(|at| spent.counts[at].saturating_add(row.count(at)));
                spent.cost = row.real(6).map(|cost| cost + spent.cost.unwrap_or(0.0)).or(spent.cost);
                (spent.cost_status, spent.cost_source, spent.provider) =
                    (row.name(7), row.name(8), row.name(9));
            })?;
        }
        if crate::turn::usage::has_usage_by_model(db)? {
            let sql = "SELECT model, billing_provider, last_seen FROM session_model_usage
                WHERE session_id = ? AND task = '' ORDER BY last_seen DESC";
            let route = |row: &rusqlite::Row| (row.text(0).unwrap_or_default(), row.name(1), row.real(2));
            spent.latest_route = db.first(sql, [session_id], route)?;
        }
        Ok(spent)
    }
}
