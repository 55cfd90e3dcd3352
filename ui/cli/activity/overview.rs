//! `activity`.

use petasos::Result;
use petasos::model::{Archived, Conversation};
use petasos::query::activity::Activity;
use petasos::service::questions;

use crate::cli::filters::FilterArgs;
use crate::cli::table::{Fit, Table};
use crate::cli::{Context, Exit, output, report, rows};
use crate::{format, text, wording};

const DAY: f64 = 86_400.0;

pub fn run(context: &Context, filters: &FilterArgs) -> Result<Exit> {
    let mut filter = filters.to_filter(context)?;
    filter.archived = Archived::Include;
    let since =
        filter.active_since.take().unwrap_or(filter.active_before.unwrap_or(context.clock.now()) - DAY);
    let answers = context.ask_all(questions::Activity { since, filter })?;
    match output::terminal_width() {
        _ if context.options.json => output::json(&answers.found),
        None => output::raw(&tab_separated(context, &answers.found)),
        Some(_) => draw(context, &answers.found),
    }?;
    answers.exit()
}

/// The state, id, time, title, and the step, error or answer. The host follows if hosts were asked for.
fn tab_separated(context: &Context, activity: &Activity) -> String {
    let line = |state: &str, id: &str, at: Option<f64>, name: &str, what: &str, host: &Option<String>| {
        [state, id, &at.map(format::iso).unwrap_or_default(), name, what].map(text::one_line).join("\t")
            + &rows::end_of_line(context, host)
    };
    let running = activity.running.iter().filter_map(|row| Some((row, row.live.as_ref()?)));
    let running = running.map(|(row, live)| {
        let state = if live.working { "working" } else { "idle" };
        line(state, &row.id, live.since, row.label(), &wording::doing(live), &row.host)
    });
    let ended = |state, row: &Conversation| {
        let what = wording::last_words(&row.error, &row.answer);
        line(state, &row.id, row.last_active, row.label(), &what, &row.host)
    };
    let failed = activity.failed.iter().map(|row| ended("failed", row));
    let jobs = activity
        .jobs
        .iter()
        .map(|it| line("job", &it.id, Some(it.at), &it.name, &wording::trouble(it), &it.host));
    let finished = activity.finished.iter().map(|it| ended("finished", &it.conversation));
    running.chain(failed).chain(jobs).chain(finished).collect()
}

fn draw(context: &Context, activity: &Activity) -> Result<()> {
    let (now, [mut running, mut failed, mut finished]) = (context.clock.now(), <[Table; 3]>::default());
    let name = |row: &Conversation| {
        let place = rows::place(context, row).map(|it| it + ": ").unwrap_or_default();
        text::cut(&(place + wording::label(row)), 32)
    };
    for (row, live) in activity.running.iter().filter_map(|row| Some((row, row.live.as_ref()?))) {
        running.add([
            ("Now", Fit::Cut, name(row)),
            ("Step", Fit::Cut, wording::doing(live)),
            ("For", Fit::Number, live.since.map(|at| format::duration(now - at)).unwrap_or_default()),
            ("Surface", Fit::Optional, live.surface.clone()),
            ("Process", Fit::Number, live.pid.map(|pid| pid.to_string()).unwrap_or_default()),
            ("Id", Fit::Optional, row.id.clone()),
        ]);
    }
    let of_rows = activity
        .failed
        .iter()
        .map(|row| (name(row), wording::last_words(&row.error, &None), row.last_active, &row.id));
    let of_jobs = activity.jobs.iter().map(|it| {
        (wording::on_host(&it.host, format!("Job {}", it.name)), wording::trouble(it), Some(it.at), &it.id)
    });
    for (name, error, at, id) in of_rows.chain(of_jobs) {
        failed.add([
            ("Failed", Fit::Cut, name),
            ("Error", Fit::Cut, error),
            ("When", Fit::Number, format::age(at, now)),
            ("Id", Fit::Optional, id.clone()),
        ]);
    }
    for it in &activity.finished {
        let row = &it.conversation;
        finished.add([
            ("Finished", Fit::Cut, name(row)),
            ("Answer", Fit::Cut, text::cut(&wording::last_words(&None, &row.answer), 60)),
            ("When", Fit::Number, format::age(row.last_active, now)),
            ("Cost", Fit::Number, row.cost_usd.map(format::dollars).unwrap_or_default()),
            ("Changed", Fit::Optional, text::cut(&wording::files(row, &it.files), 24)),
            ("Id", Fit::Optional, row.id.clone()),
        ]);
    }
    let tables: Vec<_> = [running, failed, finished].into_iter().filter(|table| !table.is_empty()).collect();
    if tables.is_empty() {
        report::note(format!(
            "Nothing is running, and nothing has ended since {}. --since 7d looks further back.",
            format::moment(activity.since, &context.clock)
        ));
    }
    tables.iter().enumerate().try_for_each(|(at, table)| {
        output::raw(if at > 0 { "\n" } else { "" }).and_then(|()| table.print(context.colour()))
    })
}
