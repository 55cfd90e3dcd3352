//! Testing a conversation against the [`Condition`](crate::model::Condition)s of a filter.

use std::ops::ControlFlow;

use super::Sessions;
use crate::Result;
use crate::model::{Chain, Filter, Test, comparable, content, id};
use crate::store::Cells;

impl Sessions<'_> {
    pub(crate) fn meets_conditions(&self, filter: &Filter, chain: &Chain) -> Result<bool> {
        for condition in &filter.conditions {
            let passed =
                condition.any_of.iter().map(|test| self.passes(test, chain)).find(|it| *it != Ok(false));
            if passed.transpose()?.is_some() == condition.is_negated {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn passes(&self, test: &Test, chain: &Chain) -> Result<bool> {
        match test {
            Test::Meets(filter) => Ok(filter.admits_even_unlisted(chain, self.is_pinned(chain))
                && self.admits_by_rows(filter, chain)?),
            Test::Job(typed) => Ok(id::cron_job(&chain.root().id).is_some_and(|job| {
                // Hermes titles a run with its job's name, ` · ` and a time.
                let mut names =
                    chain.segments().iter().filter_map(|it| it.title.as_deref()?.rsplit_once(" · "));
                job == typed || names.any(|(name, _)| comparable(name).contains(&comparable(typed)))
            })),
            Test::Tool(name) => self.has_used(chain, name),
        }
    }

    /// Older releases do not note a tool's name on its result.
    fn has_used(&self, chain: &Chain, tool: &str) -> Result<bool> {
        let sql = "SELECT tool_name, tool_calls FROM messages WHERE session_id = ?1 AND role != 'user'
                   AND (tool_name = ?2 COLLATE NOCASE OR instr(lower(tool_calls), lower(?2)))";
        for segment in chain.segments() {
            let found = self.rows_of(segment).each(sql, [&segment.id, tool], |row| {
                let calls =
                    content::tool_calls(&row.str(1).unwrap_or_default()).into_iter().map(|call| call.name);
                let is_it = calls.chain(row.name(0)).any(|name| name.eq_ignore_ascii_case(tool));
                Ok(if is_it { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
            })?;
            if found.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
