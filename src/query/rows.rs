//! From the segments of a conversation to its row in a list, and whether a filter admits it.

use std::ops::ControlFlow;

use super::{Sessions, last_active, running};
use crate::Result;
use crate::model::{Chain, Conversation, Filter, MessageKind, Opening, Pruning, content, preview, time};
use crate::store::{Cells, Feature};

impl Sessions<'_> {
    /// Whether `filter` admits the conversation.
    pub(crate) fn admits(&self, filter: &Filter, chain: &Chain) -> Result<bool> {
        Ok(filter.admits(chain, self.is_pinned(chain)) && self.admits_by_rows(filter, chain)?)
    }

    /// The same, without Hermes' rules on what a list leaves out.
    pub(super) fn admits_even_unlisted(&self, filter: &Filter, chain: &Chain) -> Result<bool> {
        Ok(filter.admits_even_unlisted(chain, self.is_pinned(chain)) && self.admits_by_rows(filter, chain)?)
    }

    /// The conditions that take a look at the messages. A counter can be stale, so an upper limit must also
    /// hold for the rows themselves.
    pub(crate) fn admits_by_rows(&self, filter: &Filter, chain: &Chain) -> Result<bool> {
        let limits = [(filter.messages.max, "1"), (filter.tool_calls.max, "role = 'tool'")];
        for (most, counted) in limits.into_iter().filter_map(|(most, counted)| Some((most?, counted))) {
            let mut rows = 0;
            for segment in chain.segments() {
                let db = self.rows_of(segment);
                let live = if (most, counted) == (0, "1") { "1" } else { db.schema.live() };
                let sql =
                    format!("SELECT count(*) FROM messages WHERE session_id = ? AND {live} AND {counted}");
                rows += db.count(&sql, [&segment.id])?;
            }
            if rows > most {
                return Ok(false);
            }
        }
        Ok((!filter.tests_activity() || filter.admits_activity(self.last_active(chain)?))
            && self.meets_conditions(filter, chain)?)
    }

    /// Starting counts as activity: a new branch is recent, although its messages keep their old times.
    pub(crate) fn last_active(&self, chain: &Chain) -> Result<Option<f64>> {
        Ok(time::latest(self.last_used(chain)?, chain.last_start()))
    }

    pub(super) fn last_used(&self, chain: &Chain) -> Result<Option<f64>> {
        let mut times = chain.segments().iter().map(|segment| last_active::last_active(self.db, segment));
        times.try_fold(None, |latest, time| Ok(time::latest(latest, time?)))
    }

    pub(crate) fn conversation(&self, chain: &Chain) -> Result<Conversation> {
        let pinned = self.is_pinned(chain);
        let mut row =
            Conversation::new(chain, self.db.home, self.last_used(chain)?, pinned, self.opening(chain)?);
        row.cron_job_name = row.cron_job().and_then(|job| Some(self.cron().job(job)?.name.clone()));
        self.add_state(chain, &mut row)?;
        row.incomplete = self.marks().iter().any(|mark| chain.contains(&mark.session));
        if self.retention()?.pruning == Pruning::On {
            row.expires_at = self.expiry(chain)?;
        }
        Ok(row)
    }

    /// When a Hermes that prunes would delete the conversation, or the first part of it to go. It knows only
    /// the pins in its own column.
    pub(crate) fn expiry(&self, chain: &Chain) -> Result<Option<f64>> {
        let (retention, now) = (self.retention()?, self.db.now);
        let judged = if retention.by_segment { chain.segments() } else { std::slice::from_ref(chain.tip()) };
        let has_a_pin = !retention.by_segment && chain.segments().iter().any(|segment| segment.pinned);
        let mut dates = Vec::new();
        for segment in judged.iter().filter(|segment| !segment.is_only_kept()) {
            let last_active = last_active::last_active(self.db, segment)?;
            dates.extend(
                last_active.and_then(|at| retention.expiry(segment, at, has_a_pin || segment.pinned, now)),
            );
        }
        let at = dates.into_iter().reduce(f64::min);
        // Leases that cannot be read, as in a newer schema, must not hide the list.
        let is_spared = at.is_some_and(|at| at <= now)
            && matches!(running::held_by_hermes(self.db, &chain.ids(), now), Ok(Some(_)));
        Ok(at.filter(|_| !is_spared))
    }

    /// From the newest segment that has a prompt, or else from the first reply.
    pub(crate) fn opening(&self, chain: &Chain) -> Result<Opening> {
        let typed = format!("ifnull(display_kind, '') IN ('', '{}')", MessageKind::TYPED.join("', '"));
        for segment in chain.segments().iter().rev() {
            let db = self.rows_of(segment);
            let shown = if db.schema.has(Feature::DisplayKinds) { &typed } else { "1" };
            let sql = format!(
                "SELECT content FROM messages WHERE session_id = ? AND role = 'user' AND {shown} ORDER BY timestamp, id"
            );
            let found = db.each(&sql, [&segment.id], |row| {
                Ok(row
                    .text(0)
                    .and_then(Opening::from_prompt)
                    .map_or(ControlFlow::Continue(()), ControlFlow::Break))
            })?;
            if let Some(opening) = found {
                return Ok(opening);
            }
        }
        let db = self.rows_of(chain.tip());
        let sql = format!(
            "SELECT {0} FROM messages WHERE session_id = ? AND role = 'assistant' AND octet_length({0}) > 0 ORDER BY timestamp",
            db.schema.content()
        );
        let reply = db.first(&sql, [&chain.tip().id], |row| {
            preview::first_line(&content::decode(row.text(0).unwrap_or_default()).0)
        })?;
        Ok(Opening { text: reply.unwrap_or_default(), ..Opening::default() })
    }
}
