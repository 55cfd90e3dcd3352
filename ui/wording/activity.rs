//! What is running, what failed and what it cost, in words.

use petasos::Clock;
use petasos::model::{Conversation, FileAction, Live, Outcome};
use petasos::query::insights::{Change, Insights, Usage};
use petasos::query::jobs::{Job, Problem, Run, Trouble};
use petasos::query::tool_uses::Use;

use crate::format::{self, counted};

/// `terminal: cargo test`, `open and idle`
pub fn doing(live: &Live) -> String {
    let step = live.step.as_deref().unwrap_or("open and idle");
    if live.guessed { format!("perhaps {step}") } else { step.to_owned() }
}

/// `telegram, pid 412, since 09:12`
pub fn runner(live: &Live, clock: &Clock) -> String {
    let facts = [
        Some(live.surface.clone()),
        live.pid.map(|pid| format!("pid {pid}")),
        live.since.map(|at| format!("since {}", format::moment(at, clock))),
        live.guessed.then(|| "a guess, since this release of Hermes leaves no sure sign".into()),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// The first line of its error or its answer, without the marks of bold text.
pub fn last_words(error: &Option<String>, answer: &Option<String>) -> String {
    error.as_ref().or(answer.as_ref()).and_then(|it| it.lines().next()).unwrap_or_default().replace("**", "")
}

/// Paths from the conversation's directory, where they lie in it.
pub fn files(row: &Conversation, paths: &[String]) -> String {
    paths.iter().map(|path| short_path(row, path)).collect::<Vec<_>>().join(", ")
}

pub fn short_path<'a>(row: &Conversation, path: &'a str) -> &'a str {
    row.cwd.as_ref().and_then(|cwd| path.strip_prefix(cwd)?.strip_prefix('/')).unwrap_or(path)
}

/// The path or the command, and `edited`, `read`, `exit 2` or `no exit`.
pub fn tool_use(what: &Use) -> (&str, String) {
    match what {
        Use::File { path, action } => {
            (path, if *action == FileAction::Edited { "edited" } else { "read" }.into())
        }
        Use::Command { command, exit_code } => {
            (command, exit_code.map_or("no exit".into(), |code| format!("exit {code}")))
        }
    }
}

pub fn trouble(it: &Trouble) -> String {
    let error = it.error.as_deref().unwrap_or("Hermes gives no reason");
    match it.problem {
        Problem::Overdue => "overdue; is the gateway running?".into(),
        Problem::Failed => error.into(),
        Problem::Undelivered => format!("its answer was not delivered: {error}"),
    }
}

/// `61 runs, 2 failed`
pub fn runs(all: u64, failed: u64) -> String {
    if failed > 0 {
        format!("{}, {} failed", counted(all, "run"), format::count(failed))
    } else {
        counted(all, "run")
    }
}

pub fn next_run(job: &Job, clock: &Clock) -> String {
    match (job.next_run_at.map(|at| format::moment(at, clock)), job.state.as_deref()) {
        (Some(at), _) if job.overdue => format!("overdue since {at}"),
        (Some(at), Some("scheduled" | "running")) => format!("next at {at}"),
        (_, state) => state.unwrap_or("not among Hermes' jobs").to_owned(),
    }
}

/// `in 3h`, `3h late`, `paused`
pub fn brief_next_run(job: &Job, clock: &Clock) -> String {
    match (job.next_run_at, job.state.as_deref()) {
        (at, _) if job.overdue => format!("{} late", format::age(at, clock.now())),
        (Some(at), Some("scheduled" | "running")) if at < clock.now() + 60.0 => "due now".into(),
        (Some(at), Some("scheduled" | "running")) => format!("in {}", format::age(Some(clock.now()), at)),
        (_, state) => state.unwrap_or("removed").to_owned(),
    }
}

/// Hermes gives every interval in minutes.
pub fn schedule(job: &Job) -> Option<String> {
    let stored = job.schedule.as_deref()?;
    Some(match stored.strip_prefix("every ").and_then(|it| it.strip_suffix('m')?.parse::<u64>().ok()) {
        Some(minutes) if minutes % 1_440 == 0 => format!("every {}d", minutes / 1_440),
        Some(minutes) if minutes % 60 == 0 => format!("every {}h", minutes / 60),
        _ => stored.to_owned(),
    })
}

pub fn run_sign(run: &Run) -> &'static str {
    match run.outcome {
        Some(Outcome::Failed) => "✗",
        Some(_) => "✓",
        None if run.running => "●",
        None => "·",
    }
}

/// The latest outcomes, the oldest first.
pub fn strip(job: &Job, length: usize) -> String {
    job.latest_runs.iter().take(length).rev().map(run_sign).collect()
}

/// The amount by which two periods are compared.
pub fn amount(insights: &Insights, usage: &Usage) -> String {
    if insights.is_priced() {
        format::dollars(usage.cost_usd.unwrap_or(0.0))
    } else {
        format::compact(usage.tokens)
    }
}

/// `+$1.20`, `−4.1k`
pub fn difference(insights: &Insights, Change { before, now, .. }: &Change) -> String {
    let cost = now.cost_usd.unwrap_or(0.0) - before.cost_usd.unwrap_or(0.0);
    let (is_more, size) = match insights.is_priced() {
        true => (cost >= 0.0, format::dollars(cost.abs())),
        false => (now.tokens >= before.tokens, format::compact(now.tokens.abs_diff(before.tokens))),
    };
    format!("{}{size}", if is_more { '+' } else { '−' })
}

/// How the period compares with the one before, and what its figures leave out or estimate.
pub fn remarks(insights: &Insights, days: u32) -> Vec<String> {
    let size = |it: &Usage| if insights.is_priced() { it.cost_usd.unwrap_or(0.0) } else { it.tokens as f64 };
    let comparison = insights.previous.as_ref().filter(|it| size(&it.total) > 0.0).map(|previous| {
        let rise = size(&insights.total) / size(&previous.total) - 1.0;
        let (subject, direction) = (
            if insights.is_priced() { "Cost is" } else { "Tokens are" },
            if rise < 0.0 { "down" } else { "up" },
        );
        let (before, period) = (amount(insights, &previous.total), counted(days.into(), "day"));
        format!("{subject} {direction} {:.0}% from {before} in the {period} before.", rise.abs() * 100.0)
    });
    let if_any = |count: u64, noun, sentence: &dyn Fn(String) -> String| {
        (count > 0).then(|| sentence(counted(count, noun)))
    };
    let unpriced = if insights.total.cost_usd.is_some() { insights.total.unpriced_sessions } else { 0 };
    let remarks = [
        comparison,
        if_any(insights.older_active, "older conversation", &|count| {
            format!(
                "Not counted: {count}, also active in this period. Add --by activity to count that usage."
            )
        }),
        if_any(insights.estimated_sessions, "session", &|count| {
            format!("The daily use of {count} is an estimate.")
        }),
        if_any(unpriced, "session", &|count| format!("A + stands for {count} with no known price.")),
    ];
    remarks.into_iter().flatten().collect()
}
