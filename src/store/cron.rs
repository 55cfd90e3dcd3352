//! Hermes' cron jobs, from `cron/jobs.json`, and its record of their runs, from `cron/executions.db`.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use super::{Cells, Columns, Queries, ReadTransaction, Reader, Topic};
use crate::model::{Outcome, time};
use crate::{Error, Home, Result, WaitPolicy, text_file};

/// Hermes' writes to the record are single rows.
const WAIT: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default)]
pub(crate) struct Cron {
    pub(crate) jobs: Vec<Definition>,
    /// By job, and then by start. Hermes keeps the latest 1,000.
    executions: Vec<Execution>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Definition {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) schedule: Option<String>,
    /// Such as `scheduled`, `paused` or `completed`.
    pub(crate) state: String,
    pub(crate) next_run_at: Option<f64>,
    pub(crate) last_run_at: Option<f64>,
    pub(crate) last_outcome: Option<Outcome>,
    pub(crate) last_error: Option<String>,
    /// The last run's answer did not reach its chat.
    pub(crate) delivery_error: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Execution {
    pub(crate) job: String,
    pub(crate) started_at: f64,
    pub(crate) finished_at: Option<f64>,
    /// `None` while it runs.
    pub(crate) outcome: Option<Outcome>,
    pub(crate) error: Option<String>,
    /// The process, while the record says that it runs.
    pub(crate) runner: Option<u32>,
}

impl Execution {
    pub(crate) fn covers(&self, at: f64) -> bool {
        at >= self.started_at && self.finished_at.is_none_or(|end| at <= end)
    }
}

impl Cron {
    /// The files whose change is a change of the jobs.
    pub(super) fn paths(home: &Home) -> [PathBuf; 3] {
        ["jobs.json", "executions.db", "executions.db-wal"].map(|name| home.path().join("cron").join(name))
    }

    /// For work that must not go on without the record of runs.
    pub(crate) fn check_record(home: &Home) -> Result<()> {
        executions(home).map(drop)
    }

    pub(crate) fn job(&self, id: &str) -> Option<&Definition> {
        self.jobs.iter().find(|job| job.id == id)
    }

    pub(crate) fn executions(&self) -> &[Execution] {
        &self.executions
    }

    pub(crate) fn executions_of(&self, job: &str) -> &[Execution] {
        let all = &self.executions[self.executions.partition_point(|it| it.job.as_str() < job)..];
        &all[..all.partition_point(|it| it.job == job)]
    }
}

impl ReadTransaction<'_> {
    /// A file that cannot be read is a warning, and costs only its own facts.
    pub(crate) fn cron(&self) -> Cron {
        let (jobs, executions) = (definitions(self.home), executions(self.home));
        if let Some(state) = self.state {
            let warning = |error: Option<&Error>, missing| error.map(|it| it.clone().context(missing));
            state.warnings.set(
                Topic::CronJobs,
                warning(jobs.as_ref().err(), "the schedules of cron jobs are left out"),
            );
            state.warnings.set(
                Topic::CronRuns,
                warning(executions.as_ref().err(), "Hermes' record of cron runs is left out"),
            );
        }
        Cron { jobs: jobs.unwrap_or_default(), executions: executions.unwrap_or_default() }
    }
}

fn definitions(home: &Home) -> Result<Vec<Definition>> {
    let [path, ..] = Cron::paths(home);
    let Some(text) = text_file::read_settings_file(&path)? else { return Ok(Vec::new()) };
    let file: Value = serde_json::from_str(&text).map_err(|error| {
        Error::damaged(format!("cannot read {}", path.display()))
            .because(error)
            .with_hint("correct that file; Hermes needs it too")
    })?;
    // Hermes also takes a bare list.
    let jobs = file.get("jobs").unwrap_or(&file).as_array().into_iter().flatten();
    Ok(jobs.filter_map(definition).collect())
}

fn definition(job: &Value) -> Option<Definition> {
    let text = |name: &str| job[name].as_str().filter(|it| !it.is_empty()).map(str::to_owned);
    let time = |name: &str| time::from_stored_text(job[name].as_str()?);
    let (id, is_off) = (text("id")?, job["enabled"] == false);
    let state = text("state").filter(|state| !is_off || state != "scheduled");
    Some(Definition {
        name: text("name").unwrap_or_else(|| id.clone()),
        id,
        schedule: text("schedule_display")
            .or_else(|| job["schedule"]["display"].as_str().map(Into::into))
            .or_else(|| text("schedule")),
        state: state.unwrap_or_else(|| if is_off { "paused" } else { "scheduled" }.into()),
        next_run_at: time("next_run_at").filter(|_| !is_off),
        last_run_at: time("last_run_at"),
        last_outcome: match text("last_status").as_deref() {
            _ if text("last_error").is_some() => Some(Outcome::Failed),
            Some("error") => Some(Outcome::Failed),
            Some("ok" | "delivery_failed") => Some(Outcome::Ok),
            _ => None,
        },
        last_error: text("last_error"),
        delivery_error: text("last_delivery_error"),
    })
}

fn executions(home: &Home) -> Result<Vec<Execution>> {
    let [_, path, _] = Cron::paths(home);
    let reader = Reader::new(home.clone(), WaitPolicy { wait: WAIT, ..WaitPolicy::default() }).of_file(&path);
    let rows = reader.connect(|connection, _| {
        if !connection.has("executions")? {
            return Ok(Vec::new());
        }
        let columns = Columns::of(connection, "executions")?
            .select("job_id status started_at claimed_at finished_at error pid");
        connection.all(&format!("SELECT {columns} FROM executions"), [], |row| {
            let status = row.str(1)?;
            Some(Execution {
                job: row.name(0)?,
                started_at: row.time(2).or_else(|| row.time(3))?,
                finished_at: row.time(4),
                outcome: match &*status {
                    "completed" => Some(Outcome::Ok),
                    "failed" => Some(Outcome::Failed),
                    // Hermes calls it so if the process died, and then says that in the error.
                    "unknown" => row.name(5).map(|_| Outcome::Failed),
                    _ => None,
                },
                error: row.name(5),
                runner: row.integer(6).and_then(|pid| pid.try_into().ok()).filter(|_| status == "running"),
            })
        })
    });
    let rows = rows.map_err(|error| {
        error.with_hint("stop Hermes and move that file away; Hermes then makes a new one")
    })?;
    let mut all: Vec<_> = rows.into_iter().flatten().flatten().collect();
    all.sort_by(|one, other| one.job.cmp(&other.job).then(one.started_at.total_cmp(&other.started_at)));
    Ok(all)
}

/// Makes a new record, for the demo. Each run has its job, its start and end, and its error if it failed.
pub(crate) fn write_record(home: &Home, runs: &[(String, [String; 2], Option<&str>)]) -> Result<()> {
    let [_, path, _] = Cron::paths(home);
    let db = rusqlite::Connection::open(path)?;
    db.execute_batch("PRAGMA synchronous = OFF; BEGIN; CREATE TABLE executions (job_id, status, started_at, finished_at, error)")?;
    for (job, [start, end], error) in runs {
        let status = if error.is_some() { "failed" } else { "completed" };
        db.execute("INSERT INTO executions VALUES (?, ?, ?, ?, ?)", (job, status, start, end, error))?;
    }
    Ok(db.execute_batch("COMMIT")?)
}
