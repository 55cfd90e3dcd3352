//! Cron jobs with their runs, from the store and from Hermes' own files.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::ending::shown_error;
use super::{Sessions, resolve};
use crate::Result;
use crate::model::{Chain, Outcome, SourceId, id};
use crate::store::{Cells, Definition, Execution, ReadTransaction};

/// Hermes calls a job overdue after the same time.
const GRACE_SECONDS: f64 = 900.0;
const RUNS_PER_PIECE: usize = 256;
const EVERY_RUN: &str = "SELECT rowid, id FROM sessions WHERE id >= 'cron_' AND id < 'cron`'";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub id: String,
    pub name: String,
    pub profile: String,
    #[serde(deserialize_with = "crate::wire::host")]
    pub host: Option<String>,
    pub schedule: Option<String>,
    /// Hermes' word, such as `scheduled` or `paused`. `None` if its list of jobs does not have this one.
    pub state: Option<String>,
    /// Those in the store, and those that only Hermes' record has.
    pub runs: u64,
    pub failed: u64,
    pub last_outcome: Option<Outcome>,
    pub last_error: Option<String>,
    /// The last run's answer did not reach its chat.
    pub delivery_error: Option<String>,
    pub last_run_at: Option<f64>,
    pub next_run_at: Option<f64>,
    /// Its time has passed by over 15 minutes, which usually means that no gateway is running.
    pub overdue: bool,
    pub cost_usd: Option<f64>,
    /// The newest first.
    pub latest_runs: Vec<Run>,
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    pub origin: SourceId,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// `None` if it failed before a session began, needed none, or has been deleted.
    pub session_id: Option<String>,
    pub started_at: Option<f64>,
    pub seconds: Option<f64>,
    pub running: bool,
    pub outcome: Option<Outcome>,
    pub error: Option<String>,
    pub cost_usd: Option<f64>,
    /// The first line of its answer.
    pub answer: Option<String>,
}

impl Run {
    fn of_execution(execution: &Execution) -> Self {
        Self {
            started_at: Some(execution.started_at),
            seconds: execution.finished_at.map(|end| end - execution.started_at),
            outcome: execution.outcome,
            error: execution.error.as_deref().map(shown_error),
            ..Self::default()
        }
    }

    /// Whether no run followed it, by the time at which the list of jobs says that the last one ended.
    fn is_latest(&self, last_run_at: Option<f64>) -> bool {
        Some(self.started_at.unwrap_or(0.0) + self.seconds.unwrap_or(0.0) + 60.0) >= last_run_at
    }
}

/// Every job that Hermes has or that has left runs, or else the one with the id `only`. Each has its latest `shown` runs.
pub(crate) fn jobs(db: &ReadTransaction, only: Option<&str>, shown: usize) -> Result<Vec<Job>> {
    let (sessions, mut runs) = (Sessions::new(db), BTreeMap::<String, Vec<Run>>::new());
    let is_wanted = |job: &str| only.is_none_or(|only| only == job);
    for (job, run) in stored_runs(&sessions, &is_wanted)? {
        runs.entry(job).or_default().push(run);
    }
    let cron = sessions.cron();
    for job in cron.jobs.iter().filter(|job| is_wanted(&job.id)) {
        runs.entry(job.id.clone()).or_default();
    }
    let job = |(id, mut runs): (String, Vec<Run>)| {
        let mut starts: Vec<_> = runs.iter().filter_map(|run| run.started_at).collect();
        starts.sort_by(f64::total_cmp);
        let has_session = |it: &Execution| {
            starts.get(starts.partition_point(|at| *at < it.started_at)).is_some_and(|at| it.covers(*at))
        };
        let alone = cron.executions_of(&id).iter().filter(|it| it.finished_at.is_some() && !has_session(it));
        runs.extend(alone.map(Run::of_execution));
        summed_up(&sessions, id, runs, shown)
    };
    let mut jobs = runs.into_iter().map(job).collect::<Result<Vec<_>>>()?;
    sort(&mut jobs);
    Ok(jobs)
}

/// Each job's id with every name that it has had, the present one last. Hermes titles a run with its job's name, ` · ` and
/// a time, which keeps the names of jobs that were renamed or removed.
pub(super) fn every_name(sessions: &Sessions) -> Result<Vec<(String, String)>> {
    let runs: BTreeMap<_, _> =
        sessions.db.rows_of_both(EVERY_RUN, [], |row| row.text(1))?.into_iter().collect();
    let mut titles = resolve::titles(sessions.db)?;
    titles.sort_unstable();
    let past = titles.iter().filter_map(|(rowid, title)| {
        Some((id::cron_job(runs.get(rowid)?.as_deref()?)?.to_owned(), title.rsplit_once(" · ")?.0.to_owned()))
    });
    Ok(past.chain(sessions.cron().jobs.iter().map(|job| (job.id.clone(), job.name.clone()))).collect())
}

pub(super) fn names(sessions: &Sessions) -> Result<BTreeMap<String, String>> {
    Ok(every_name(sessions)?.into_iter().collect())
}

/// Those that Hermes has come first, by name.
pub(crate) fn sort(jobs: &mut [Job]) {
    jobs.sort_by_cached_key(|job| (job.state.is_none(), job.name.to_lowercase()));
}

/// Each run in the store with its job. Only a failure is looked for, and the rest of a run is read if it is shown.
fn stored_runs(sessions: &Sessions, is_wanted: &dyn Fn(&str) -> bool) -> Result<Vec<(String, Run)>> {
    let mut rows = sessions.db.rows_of_both(EVERY_RUN, [], |row| row.text(1).unwrap_or_default())?;
    rows.retain(|(_, id)| id::cron_job(id).is_some_and(is_wanted));
    rows.sort_unstable();
    let (pieces, cron): (Vec<_>, _) = (rows.chunks(RUNS_PER_PIECE).collect(), sessions.cron());
    let read = |db: &ReadTransaction, piece: &&[(i64, String)]| {
        let (sessions, mut runs) = (Sessions::new(db).with_cron(cron.clone()), Vec::new());
        for (rowid, id) in *piece {
            let Some(chain) =
                sessions.by_rowid(*rowid)?.map(|it| sessions.chain_begun_by(&it)).transpose()?.flatten()
            else {
                continue;
            };
            let run =
                Run { outcome: sessions.has_failed(&chain)?.then_some(Outcome::Failed), ..outline(&chain) };
            runs.extend(id::cron_job(id).map(|job| (job.to_owned(), run)));
        }
        Ok(runs)
    };
    // A second connection does not see the kept store.
    let enough = if sessions.db.kept.is_some() { usize::MAX } else { 3 };
    Ok(sessions.db.map_pieces(&pieces, enough, read)?.concat())
}

fn outline(chain: &Chain) -> Run {
    let (session_id, started_at) = (Some(chain.tip().id.clone()), chain.root().started_at);
    let seconds = chain.tip().ended_at.zip(started_at).map(|(end, start)| end - start);
    Run { session_id, started_at, seconds, cost_usd: chain.cost_usd(), ..Run::default() }
}

fn summed_up(sessions: &Sessions, id: String, mut runs: Vec<Run>, shown: usize) -> Result<Job> {
    runs.sort_by(|one, other| other.started_at.unwrap_or(0.0).total_cmp(&one.started_at.unwrap_or(0.0)));
    let mut job = from_definition(
        sessions,
        &sessions.cron().job(&id).cloned().unwrap_or(Definition { id, ..Definition::default() }),
    );
    job.runs = runs.len() as u64;
    job.failed = runs.iter().filter(|run| run.outcome == Some(Outcome::Failed)).count() as u64;
    job.cost_usd = runs.iter().filter_map(|run| run.cost_usd).reduce(|sum, cost| sum + cost);
    runs.truncate(shown.max(2));
    for run in &mut runs {
        let Some(chain) = run.session_id.as_deref().map(|id| sessions.chain_by_id(id)).transpose()?.flatten()
        else {
            continue;
        };
        let row = sessions.conversation(&chain)?;
        if let Some((name, _)) =
            row.title.as_deref().and_then(|title| title.rsplit_once(" · ")).filter(|_| job.name.is_empty())
        {
            job.name = name.to_owned();
        }
        (run.running, run.outcome, run.error, run.answer) = (row.running, row.outcome, row.error, row.answer);
    }
    // The list of jobs also knows of a run of which nothing else is left.
    if let Some(last) = runs.iter().find(|run| !run.running).filter(|run| run.is_latest(job.last_run_at)) {
        job.last_run_at = last.started_at;
        if last.outcome.is_some() {
            (job.last_outcome, job.last_error) = (last.outcome, last.error.clone());
        }
    }
    runs.truncate(shown);
    let name = if job.name.is_empty() { job.id.clone() } else { job.name.clone() };
    Ok(Job { name, latest_runs: runs, ..job })
}

fn from_definition(sessions: &Sessions, job: &Definition) -> Job {
    let due = job.next_run_at.filter(|_| job.state == "scheduled").map(|at| at + GRACE_SECONDS);
    let overdue = due.is_some_and(|at| at < sessions.db.now);
    sessions.db.state.zip(due.filter(|_| !overdue)).inspect(|(state, at)| state.watched.note(None, *at));
    Job {
        id: job.id.clone(),
        name: job.name.clone(),
        profile: sessions.db.home.profile().to_owned(),
        schedule: job.schedule.clone(),
        state: Some(job.state.clone()).filter(|state| !state.is_empty()),
        last_outcome: job.last_outcome,
        last_error: job.last_error.as_deref().map(shown_error),
        delivery_error: job.delivery_error.as_deref().map(shown_error),
        last_run_at: job.last_run_at,
        next_run_at: job.next_run_at,
        overdue,
        origin: SourceId::of(sessions.db.home),
        ..Job::default()
    }
}

/// What is wrong with a job, and shows in no conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trouble {
    pub id: String,
    pub name: String,
    pub profile: String,
    #[serde(deserialize_with = "crate::wire::host")]
    pub host: Option<String>,
    pub problem: Problem,
    /// When it failed last, or was due.
    pub at: f64,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Problem {
    Overdue,
    /// With no session to show for it.
    Failed,
    Undelivered,
}

pub(super) fn troubles(sessions: &Sessions, since: f64) -> Result<Vec<Trouble>> {
    let (cron, mut found) = (sessions.cron(), Vec::new());
    let mut ids: Vec<_> =
        cron.jobs.iter().map(|job| &job.id).chain(cron.executions().iter().map(|it| &it.job)).collect();
    ids.sort();
    ids.dedup();
    for id in ids {
        let gone = Definition { id: id.clone(), name: id.clone(), ..Definition::default() };
        let (job, executions) =
            (from_definition(sessions, cron.job(id).unwrap_or(&gone)), cron.executions_of(id));
        let mut add = |problem, at, error| {
            found.push(Trouble {
                id: id.clone(),
                name: job.name.clone(),
                profile: job.profile.clone(),
                host: None,
                problem,
                at,
                error,
            });
        };
        if let Some(due) = job.next_run_at.filter(|_| job.overdue) {
            add(Problem::Overdue, due, None);
        }
        let last_run_at = job.last_run_at.filter(|at| *at >= since);
        if let Some(at) = last_run_at.filter(|_| job.delivery_error.is_some()) {
            add(Problem::Undelivered, at, job.delivery_error.clone());
        }
        if let Some(at) =
            last_run_at.filter(|_| executions.is_empty() && job.last_outcome == Some(Outcome::Failed))
            && !stored_runs(sessions, &|job| job == id)?
                .iter()
                .any(|(_, run)| run.outcome == Some(Outcome::Failed) && run.is_latest(Some(at)))
        {
            add(Problem::Failed, at, job.last_error.clone());
        }
        for execution in executions.iter().rev().filter(|it| it.finished_at >= Some(since)) {
            let run = Run::of_execution(execution);
            if run.outcome == Some(Outcome::Failed) && sessions.runs_within(execution)? != 1 {
                add(Problem::Failed, execution.started_at, run.error);
                break;
            }
        }
    }
    Ok(found)
}
