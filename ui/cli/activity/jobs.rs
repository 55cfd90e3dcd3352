//! `jobs`.

use petasos::query::jobs::Job;
use petasos::service::questions;
use petasos::{Error, Result};

use crate::cli::filters::Limit;
use crate::cli::table::{self, Fit, Table};
use crate::cli::{Context, Exit, output, report};
use crate::{format, wording};

const OUTCOMES_SHOWN: usize = 12;

#[derive(clap::Args)]
pub struct JobsArgs {
    /// Show the runs of the job with this id, or with this in its name
    job: Option<String>,
    /// How many of the latest runs to show, or -1 for all
    #[arg(long, value_name = "N", default_value = "20", allow_negative_numbers = true)]
    limit: Limit,
}

impl JobsArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let mut answers = context.ask_all(questions::Jobs { only: None, runs: self.limit.most() })?;
        if let Some(typed) = &self.job {
            let names: Vec<_> = answers.found.iter().map(|job| job.name.clone()).collect();
            let is_named = |job: &Job| job.id == *typed || job.name.eq_ignore_ascii_case(typed);
            let has_exact = answers.found.iter().any(is_named);
            answers.found.retain(|job| {
                is_named(job) || !has_exact && job.name.to_lowercase().contains(&typed.to_lowercase())
            });
            if answers.found.is_empty() {
                let error = Error::not_found(format!("there is no cron job {typed:?}"));
                return Err(if names.is_empty() {
                    error
                } else {
                    error.with_hint(format!("the jobs are {}", names.join(", ")))
                });
            }
        }
        match self.job {
            _ if context.options.json => output::json(&answers.found)?,
            Some(_) => answers.found.iter().try_for_each(|job| runs(context, job))?,
            None if answers.found.is_empty() => {
                report::note("There are no cron jobs. `hermes cron create` makes one.")
            }
            None => list(context, &answers.found)?,
        }
        answers.exit()
    }
}

fn list(context: &Context, jobs: &[Job]) -> Result<()> {
    let mut table = Table::default();
    for job in jobs {
        let place = wording::place(job.host.as_deref(), &job.profile, context.choice.is_several());
        let place = if context.covers_several() { place } else { String::new() };
        let next_run = match output::terminal_width() {
            Some(_) => wording::brief_next_run(job, &context.clock),
            None => table::moment(job.next_run_at, &context.clock),
        };
        table.add([
            ("Job", Fit::Cut, job.name.clone()),
            ("Where", Fit::Whole, place),
            ("Latest", Fit::Whole, wording::strip(job, OUTCOMES_SHOWN)),
            ("Next run", Fit::Whole, next_run),
            ("Schedule", Fit::Optional, wording::schedule(job).unwrap_or_default()),
            ("Runs", Fit::Number, table::count(job.runs)),
            ("Failed", Fit::Number, table::count(job.failed)),
            ("Cost", Fit::Number, job.cost_usd.map(format::dollars).unwrap_or_default()),
            ("Id", Fit::Optional, job.id.clone()),
        ]);
    }
    table.print(context.colour())?;
    jobs.iter().for_each(tell_last_error);
    Ok(())
}

fn runs(context: &Context, job: &Job) -> Result<()> {
    let facts = [
        wording::schedule(job),
        Some(wording::next_run(job, &context.clock)),
        Some(wording::runs(job.runs, job.failed)),
    ];
    report::note(format!("{}: {}", job.name, facts.into_iter().flatten().collect::<Vec<_>>().join("; ")));
    let mut table = Table::default();
    for run in &job.latest_runs {
        table.add([
            ("", Fit::Whole, wording::run_sign(run).to_owned()),
            ("Started", Fit::Whole, table::moment(run.started_at, &context.clock)),
            ("Answer or error", Fit::Cut, wording::last_words(&run.error, &run.answer)),
            ("Took", Fit::Number, run.seconds.map(format::duration).unwrap_or_default()),
            ("Cost", Fit::Number, run.cost_usd.map(format::dollars).unwrap_or_default()),
            ("Id", Fit::Optional, run.session_id.clone().unwrap_or_default()),
        ]);
    }
    table.print(context.colour())?;
    tell_last_error(job);
    Ok(())
}

/// Whole, since a table has room only for its first line.
fn tell_last_error(job: &Job) {
    if let Some(error) = job.last_error.as_ref().or(job.delivery_error.as_ref()) {
        report::note(format!("The last run of {} had an error: {error}", job.name));
    }
}
