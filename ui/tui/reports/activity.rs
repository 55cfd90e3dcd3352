//! What the agent did: the views Activity, Jobs, Files and Commands.

use petasos::Clock;
use petasos::model::{Conversation, Filter, Kinship, Outcome};
use petasos::query::activity::Activity;
use petasos::query::jobs::{Job, Problem};
use petasos::query::tool_uses::{Sought, ToolUse, Use};

use super::{Entry, Lead, Report, Tone};
use crate::{format, wording};

/// The periods that Left and Right step through, in days.
pub const PERIODS: [u32; 4] = [1, 3, 7, 30];
/// How many outcomes a job shows.
pub const STRIP: usize = 20;

fn of_row(row: &Conversation) -> Entry {
    let name = if row.cron_job.is_some() { wording::job_name(row) } else { wording::label(row).to_owned() };
    let lead = Lead::Conversation(row.clone().into(), row.last_message);
    Entry { label: wording::on_host(&row.host, name), lead, ..Entry::default() }
}

fn runs_of(job: &str) -> Lead {
    let mut filter = Filter::default();
    filter.cron_job = Some(job.to_owned());
    Lead::List(filter.into())
}

pub fn report(activity: Activity, days: u32, clock: &Clock) -> Report {
    let (now, period) =
        (clock.now(), if days == 1 { "24 hours".into() } else { format::counted(days.into(), "day") });
    let failed_jobs = activity.jobs.iter().filter(|it| it.problem == Problem::Failed).count();
    let counts = [activity.running.len(), activity.failed.len() + failed_jobs, activity.finished.len()];
    let [running, failed, finished] = counts.map(|it| format::count(it as u64));
    let mut report = Report {
        title: format!("The last {period}: {running} running, {failed} failed, {finished} finished"),
        if_empty: (
            "Nothing is running, and nothing ended in this period",
            "Right and Left change the period. /jobs shows the cron jobs.",
        ),
        is_brief: true,
        ticks: activity.running.iter().any(|row| row.live.as_ref().is_some_and(|live| live.working)),
        ..Report::default()
    };
    let running = activity.running.iter().filter_map(|row| {
        let live = row.live.as_ref()?;
        let time = live
            .since
            .map(|at| if live.working { format::duration(now - at) } else { format::age(Some(at), now) });
        let (tone, remark) = (Tone::Running(live.working), wording::doing(live));
        let details = vec![remark.clone(), wording::runner(live, clock)];
        let figures = vec![live.surface.clone(), time.unwrap_or_default()];
        Some(Entry { tone, remark, figures, details, ..of_row(row) })
    });
    report.section("Now", &["surface", "for"], running);
    let failed = activity.failed.iter().map(|row| {
        let source = if row.kind == Kinship::Subagent { "subagent" } else { &row.source };
        let figures = vec![source.to_owned(), format::age(row.last_active, now)];
        let (remark, details) = (wording::last_words(&row.error, &None), Vec::from_iter(row.error.clone()));
        Entry { tone: Tone::Error, remark, figures, details, ..of_row(row) }
    });
    let jobs = activity.jobs.iter().map(|it| Entry {
        tone: if it.problem == Problem::Failed { Tone::Error } else { Tone::Warning },
        label: wording::on_host(&it.host, it.name.clone()),
        remark: wording::trouble(it),
        figures: vec!["cron".into(), format::age(Some(it.at), now)],
        details: vec![wording::trouble(it), "This problem is not recorded in any conversation.".into()],
        lead: runs_of(&it.id),
        share: None,
    });
    report.section("Failed", &["source", "when"], failed.chain(jobs));
    let finished = activity.finished.iter().map(|it| {
        let (row, answer) = (&it.conversation, wording::last_words(&None, &it.conversation.answer));
        let files = (!it.files.is_empty()).then(|| wording::files(row, &it.files));
        let remark = files.as_ref().map_or(answer.clone(), |_| {
            format!("[{}] {answer}", format::counted(it.files.len() as u64, "file"))
        });
        let figures =
            vec![row.cost_usd.map(format::dollars).unwrap_or_default(), format::age(row.last_active, now)];
        let tone = if row.outcome == Some(Outcome::Ok) { Tone::Good } else { Tone::Plain };
        let details = [answer].into_iter().chain(files.map(|it| format!("Changed {it}"))).collect();
        Entry { tone, remark, figures, details, ..of_row(row) }
    });
    report.section("Finished", &["cost", "when"], finished);
    report
}

pub fn jobs(jobs: &[Job], clock: &Clock) -> Report {
    let if_empty = ("There are no cron jobs", "`hermes cron create` makes one.");
    let mut report = Report {
        title: format::counted(jobs.len() as u64, "cron job"),
        if_empty,
        is_brief: true,
        ..Report::default()
    };
    let entries = jobs.iter().map(|job| Entry {
        tone: match job.last_outcome {
            Some(Outcome::Failed) => Tone::Error,
            _ if job.overdue || job.delivery_error.is_some() => Tone::Warning,
            Some(_) => Tone::Good,
            None => Tone::Plain,
        },
        label: wording::on_host(&job.host, job.name.clone()),
        remark: format!(
            "{:>12}  {:<9} {}",
            wording::strip(job, 12),
            wording::brief_next_run(job, clock),
            wording::schedule(job).unwrap_or_default()
        ),
        figures: vec![
            format::count(job.runs),
            format::count(job.failed),
            job.cost_usd.map(format::dollars).unwrap_or_default(),
        ],
        details: [schedule(job, clock)]
            .into_iter()
            .chain(job.last_error.clone().or(job.delivery_error.clone()))
            .collect(),
        lead: runs_of(&job.id),
        share: None,
    });
    report.section("Jobs", &["runs", "failed", "cost"], entries);
    report
}

/// `every 1h · next at 09:00`
pub fn schedule(job: &Job, clock: &Clock) -> String {
    wording::schedule(job)
        .iter()
        .fold(wording::next_run(job, clock), |next, schedule| format!("{schedule} · {next}"))
}

pub fn tool_uses(
    found: Vec<(ToolUse, Conversation)>,
    sought: &Sought,
    is_cut: bool,
    clock: &Clock,
) -> Report {
    let (heading, typed) = match sought {
        Sought::Commands(text) => ("Commands", text),
        Sought::Files(path) | Sought::Edits(path) => ("Files", path),
    };
    let title = format!(
        "{heading}{}: {}{}",
        typed.as_ref().map(|it| format!(" like {it}")).unwrap_or_default(),
        if is_cut { "the latest " } else { "" },
        found.len()
    );
    let if_empty = (
        "Nothing matches",
        "/files lists what the agent's file tools read or edited, and /ran lists its shell commands.",
    );
    let mut report = Report { title, if_empty, is_brief: true, ..Report::default() };
    let entries = found.into_iter().map(|(found, row)| {
        let (subject, outcome) = wording::tool_use(&found.what);
        let has_failed = matches!(found.what, Use::Command { exit_code: Some(code), .. } if code != 0);
        Entry {
            tone: if has_failed { Tone::Error } else { Tone::Plain },
            label: wording::short_path(&row, subject).to_owned(),
            remark: wording::on_host(&row.host, row.label().to_owned()),
            figures: vec![outcome, format::age(found.timestamp, clock.now())],
            details: vec![subject.to_owned()],
            lead: Lead::Conversation(row.into(), Some(found.message_id)),
            share: None,
        }
    });
    report.section(heading, &["", "when"], entries);
    report
}
