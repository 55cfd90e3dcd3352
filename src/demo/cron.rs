//! The demo's `cron` folder: its jobs, and the record of their runs.

use serde_json::json;

use super::write::{CRON_ERROR, Run};
use crate::model::DAY;
use crate::store::write_cron_record;
use crate::{Clock, Home, Result, files};

/// A job that runs a script and no agent, and so has no conversation. It has failed, and is overdue.
const SCRIPT_JOB: &str = "c41f07d2a9e6";

pub(super) fn write(home: &Home, runs: &[Run], clock: &Clock) -> Result<()> {
    let iso = |at: f64| clock.local(at).timestamp().to_string();
    let (mut jobs, mut records) = (serde_json::Map::new(), Vec::new());
    for run in runs {
        let Some((repeat, job)) = run.story.repeat.as_ref().and_then(|it| Some((it, it.cron_job.clone()?)))
        else {
            continue;
        };
        let next_run_at = iso(run.starts_at() + repeat.every_days * DAY);
        jobs.insert(job.clone(), json!({"id": job, "name": run.story.title, "schedule_display": repeat.schedule, "next_run_at": next_run_at}));
        records.push((
            job,
            [iso(run.starts_at() - 3.0), iso(run.ends_at + 12.0)],
            run.fails().then_some(CRON_ERROR),
        ));
    }
    if jobs.is_empty() {
        return Ok(());
    }
    let last_run = clock.now() - 0.55 * DAY;
    let next_run_at = iso(last_run + 0.5 * DAY);
    jobs.insert(SCRIPT_JOB.into(), json!({"id": SCRIPT_JOB, "name": "Sync photos", "schedule_display": "every 720m", "next_run_at": next_run_at}));
    records.push((
        SCRIPT_JOB.into(),
        [iso(last_run), iso(last_run + 2.0)],
        Some("Script exited with code 23"),
    ));
    let folder = home.path().join("cron");
    files::make_private_folder(&folder)?;
    files::replace(
        &folder.join("jobs.json"),
        json!({ "jobs": Vec::from_iter(jobs.values()) }).to_string().as_bytes(),
    )?;
    write_cron_record(home, &records)
}
