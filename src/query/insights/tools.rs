//! Tool use and messages by role, counted from the messages themselves.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::ops::ControlFlow;

use serde::Deserialize;

use crate::model::content;
use crate::store::cell::Cells;
use crate::store::{Reader, Visit};
use crate::{Progress, Result};

/// Messages read in one visit.
const BATCH: usize = 100_000;

#[derive(Default)]
pub(super) struct Counts {
    pub(super) roles: BTreeMap<String, u64>,
    results: BTreeMap<String, u64>,
    calls: BTreeMap<String, u64>,
}

impl Counts {
    /// A result can lack its name and a call its result, so each tool has the larger of its two counts.
    pub(super) fn tools(&self) -> BTreeMap<String, u64> {
        let mut tools = self.results.clone();
        for (name, calls) in &self.calls {
            let count = tools.entry(name.clone()).or_default();
            *count = (*count).max(*calls);
        }
        tools
    }

    fn add(&mut self, other: &Self) {
        for (sums, more) in [
            (&mut self.roles, &other.roles),
            (&mut self.results, &other.results),
            (&mut self.calls, &other.calls),
        ] {
            more.iter().for_each(|(name, count)| tally(sums, name, *count));
        }
    }
}

pub(super) fn tally(counts: &mut BTreeMap<String, u64>, name: &str, more: u64) {
    match counts.get_mut(name) {
        Some(count) => *count += more,
        None => drop(counts.insert(name.to_owned(), more)),
    }
}

/// Goes through the table in its own order, which is several times quicker than session by session,
/// and through its two halves side by side.
pub(super) fn count(
    reader: &Reader,
    sessions: &HashSet<&str>,
    progress: &mut dyn FnMut(Progress),
) -> Result<Counts> {
    let Some((first, last)) = reader.visit(|visit| span(visit, sessions))? else {
        return Ok(Counts::default());
    };
    let middle = first.midpoint(last);
    std::thread::scope(|scope| {
        let newer = scope.spawn(|| count_span(reader, sessions, (middle.saturating_add(1), last), &mut drop));
        let mut counts = count_span(reader, sessions, (first, middle), progress)?;
        counts.add(&newer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        Ok(counts)
    })
}

fn count_span(
    reader: &Reader,
    sessions: &HashSet<&str>,
    (first, last): (i64, i64),
    progress: &mut dyn FnMut(Progress),
) -> Result<Counts> {
    let (mut counts, mut next) = (Counts::default(), Some(first));
    while let Some(from) = next {
        progress(Progress::of("counting tool calls", from.abs_diff(first), last.abs_diff(first)));
        let (batch, rest) = reader.visit(|visit| count_batch(visit, sessions, from, last))?;
        counts.add(&batch);
        next = rest;
    }
    Ok(counts)
}

/// The ids between which the messages of `sessions` lie.
fn span(visit: &Visit, sessions: &HashSet<&str>) -> Result<Option<(i64, i64)>> {
    let ends = |row: &rusqlite::Row| row.integer(0).zip(row.integer(1));
    let all = visit.first("SELECT count(*) FROM sessions", [], |row| row.count(0))?.unwrap_or(0);
    if sessions.len() as u64 > all / 2 {
        let sql = "SELECT (SELECT min(id) FROM messages), (SELECT max(id) FROM messages)";
        return Ok(visit.first(sql, [], ends)?.flatten());
    }
    let mut spans = Vec::new();
    for id in sessions {
        spans.extend(
            visit.first("SELECT min(id), max(id) FROM messages WHERE session_id = ?", [id], ends)?.flatten(),
        );
    }
    Ok(spans.into_iter().reduce(|one, other| (one.0.min(other.0), one.1.max(other.1))))
}

/// Also returns where the next batch starts.
fn count_batch(
    visit: &Visit,
    sessions: &HashSet<&str>,
    from: i64,
    last: i64,
) -> Result<(Counts, Option<i64>)> {
    let sql = "SELECT session_id, role, CASE role WHEN 'tool' THEN tool_name WHEN 'assistant' THEN tool_calls END, id
               FROM messages WHERE id BETWEEN ? AND ? ORDER BY id";
    let (mut counts, mut read) = (Counts::default(), 0);
    let next = visit.each(sql, [from, last], |row| {
        read += 1;
        if read > BATCH {
            return Ok(ControlFlow::Break(row.integer(3)));
        }
        if row.str(0).is_some_and(|session| sessions.contains(&*session)) {
            let role = row.str(1).unwrap_or_default();
            tally(&mut counts.roles, &role, 1);
            match row.str(2).filter(|cell| !cell.is_empty()) {
                Some(name) if role == "tool" => tally(&mut counts.results, &name, 1),
                Some(calls) => each_name(&calls, |name| tally(&mut counts.calls, name, 1)),
                None => {}
            }
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok((counts, next.flatten()))
}

/// Calls in the usual shape are read without copying their arguments.
fn each_name(stored: &str, look: impl FnMut(&str)) {
    #[derive(Deserialize)]
    struct Call<'a> {
        #[serde(borrow)]
        function: Function<'a>,
    }
    #[derive(Deserialize)]
    struct Function<'a> {
        #[serde(borrow)]
        name: Cow<'a, str>,
    }
    let names: Vec<Cow<str>> = match serde_json::from_str::<Vec<Call>>(stored) {
        Ok(calls) => calls.into_iter().map(|call| call.function.name).collect(),
        Err(_) => content::tool_calls(stored).into_iter().map(|call| call.name.into()).collect(),
    };
    names.iter().map(|name| &**name).filter(|name| !name.is_empty()).for_each(look);
}
