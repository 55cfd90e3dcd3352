//! Testing a conversation against the [`Condition`](crate::model::Condition)s of a filter.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use super::tool_uses::{self, Sought};
use super::{Sessions, jobs};
use crate::Result;
use crate::model::{Bounds, Chain, Filter, Test, comparable, content, id};
use crate::store::Cells;

/// The names of each cron job by its id, in lower case.
pub(crate) type JobNames = HashMap<String, HashSet<String>>;

pub(super) fn job_names(sessions: &Sessions) -> Result<JobNames> {
    let mut names = JobNames::new();
    for (job, name) in jobs::every_name(sessions)? {
        names.entry(job).or_default().insert(comparable(&name));
    }
    Ok(names)
}

impl Sessions<'_> {
    pub(crate) fn meets_conditions(&self, filter: &Filter, chain: &Chain) -> Result<bool> {
        if filter.running && self.live(chain)?.is_none()
            || filter.failed && !self.has_failed(chain)?
            || !self.was_used(chain, filter.used)?
        {
            return Ok(false);
        }
        for condition in &filter.conditions {
            let passed =
                condition.any_of.iter().map(|test| self.passes(test, chain)).find(|it| *it != Ok(false));
            if passed.transpose()?.is_some() == condition.is_negated {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether any conversation at all passes.
    pub(crate) fn any_passes(&self, test: &Test) -> Result<bool> {
        let mut any = false;
        self.scan(|_, chain| {
            any = any || chain.map_or(Ok(false), |chain| self.passes(test, chain))?;
            Ok(())
        })?;
        Ok(any)
    }

    fn passes(&self, test: &Test, chain: &Chain) -> Result<bool> {
        match test {
            Test::Meets(filter) => self.admits_even_unlisted(filter, chain),
            Test::Job(typed) => {
                let Some(job) = id::cron_job(&chain.root().id) else { return Ok(false) };
                let (names, part) = (self.job_names()?.get(job), comparable(typed));
                Ok(job == typed || names.into_iter().flatten().any(|name| name.contains(&part)))
            }
            Test::Tool(name) => self.has_used(chain, name),
            Test::Edited(path) => tool_uses::any(self, chain, &Sought::Edits(Some(path.clone()))),
            Test::Ran(text) => tool_uses::any(self, chain, &Sought::Commands(Some(text.clone()))),
        }
    }

    fn was_used(&self, chain: &Chain, within: Bounds<f64>) -> Result<bool> {
        let sql = "SELECT 1 FROM messages WHERE session_id = ? AND timestamp BETWEEN ? AND ?";
        for segment in chain.segments() {
            let times = (&segment.id, within.min.unwrap_or(f64::MIN), within.max.unwrap_or(f64::MAX));
            if within == Bounds::default()
                || segment.started_at.is_some_and(|at| within.admit(at))
                || self.rows_of(segment).exists(sql, times)?
            {
                return Ok(true);
            }
        }
        Ok(false)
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
