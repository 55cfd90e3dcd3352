//! Cron jobs, and which outcome belongs to which run.

use serde_json::json;

use super::field;
use crate::support::{Sandbox, now};

fn iso(at: f64) -> String {
    jiff::Timestamp::from_second(at as i64).unwrap().to_string()
}

/// Four runs that all have an answer: a good one, a failed one, and two within one execution. A fifth began no session.
fn home() -> Sandbox {
    let (sandbox, start) = (Sandbox::empty(), now() - 5_000.0);
    std::fs::create_dir(sandbox.home.join("cron")).unwrap();
    let jobs = json!({"jobs": [{"id": "j", "name": "Digest", "schedule_display": "0 6 * * *", "next_run_at": iso(start)}]});
    std::fs::write(sandbox.home.join("cron/jobs.json"), format!("\u{feff}{jobs}")).unwrap();
    let record = rusqlite::Connection::open(sandbox.home.join("cron/executions.db")).unwrap();
    record.execute_batch("CREATE TABLE executions (job_id, status, started_at, finished_at, error)").unwrap();
    for (from, status, error) in [
        (0.0, "completed", None),
        (100.0, "failed", Some("HTTP 401")),
        (200.0, "completed", None),
        (300.0, "failed", Some("no script")),
    ] {
        record
            .execute(
                "INSERT INTO executions VALUES ('j', ?, ?, ?, ?)",
                (status, iso(start + from), iso(start + from + 50.0), error),
            )
            .unwrap();
    }
    for at in [10, 110, 210, 220] {
        let (id, at) = (format!("cron_j_20260101_{at:06}"), start + f64::from(at));
        sandbox
            .seed()
            .chat(&id, at, "source = 'cron', ended_at = started_at + 5, estimated_cost_usd = 0.25")
            .message(&id, "assistant", "Dry.", at + 1.0);
    }
    sandbox
}

#[test]
fn a_run_gets_an_outcome_only_where_that_is_certain() {
    let sandbox = home();
    let rows = sandbox.untouched(|| sandbox.json(&["list", "--filter", "job:digest"]));
    assert_eq!(field(&rows, "outcome"), json!([null, null, "failed", "ok"]));
    let job = &sandbox.json(&["jobs"])[0];
    for (name, value) in json!({"name": "Digest", "runs": 5, "failed": 2, "last_error": "no script", "overdue": true, "cost_usd": 1.0}).as_object().unwrap() {
        assert_eq!(job[name], *value, "{name}");
    }
    let activity = sandbox.json(&["activity"]);
    assert_eq!(
        (field(&activity["failed"], "error"), field(&activity["jobs"], "problem")),
        (json!(["HTTP 401"]), json!(["failed", "overdue"]))
    );
    assert_eq!(sandbox.json(&["space"])["by_cron_job"][0]["title"], "Digest");
    assert!(sandbox.run(&["jobs", "Digest"]).succeeds().stderr.contains("had an error: no script"));
    sandbox.error(&["jobs", "nightly"], 1, "not_found");
}

#[test]
fn a_damaged_side_file_costs_only_its_own_facts() {
    for (file, name, failed) in [("jobs.json", "j", 2), ("executions.db", "Digest", 0)] {
        let sandbox = home();
        std::fs::write(sandbox.home.join("cron").join(file), [b'x'; 4096]).unwrap();
        let outcome = sandbox.untouched(|| sandbox.run(&["jobs", "--json"])).succeeds();
        assert!(outcome.stderr.contains(file), "{outcome:?}");
        assert_eq!(
            [&outcome.json()[0]["name"], &outcome.json()[0]["failed"]],
            [&json!(name), &json!(failed)]
        );
        assert_eq!(sandbox.ids(&["list"]).len(), 4);
    }
}

#[test]
fn a_run_whose_process_lives_is_not_deleted_and_one_whose_process_died_has_failed() {
    let (sandbox, id, start) = (home(), "cron_j_20260102_000000", now() - 2_000.0);
    sandbox.seed().chat(id, start + 1.0, "source = 'cron'").message(id, "assistant", "So far.", start + 2.0);
    let record = rusqlite::Connection::open(sandbox.home.join("cron/executions.db")).unwrap();
    record.execute_batch("ALTER TABLE executions ADD pid").unwrap();
    let running = "INSERT INTO executions VALUES ('j', 'running', ?, NULL, NULL, ?)";
    record.execute(running, (iso(start), std::process::id())).unwrap();
    assert!(sandbox.run(&["delete", id, "--force", "-y"]).exits(75).stderr.contains("cron, pid"));

    record.execute_batch("UPDATE executions SET status = 'unknown', error = 'died' WHERE pid").unwrap();
    assert_eq!(sandbox.json(&["list"])[0]["error"], "died");
    record.execute(running, (iso(start - 9.0), 0)).unwrap();
    assert_eq!(sandbox.json(&["list"])[0]["outcome"], json!(null));
}

#[test]
fn a_prune_by_state_keeps_its_default_age_and_needs_the_record() {
    let sandbox = home();
    for word in ["--filter=-is:running", "--filter=-is:failed", "--failed"] {
        assert_eq!(sandbox.json(&["prune", word, "--dry-run"])["sessions"], 0, "{word}");
    }
    std::fs::write(sandbox.home.join("cron/executions.db"), [b'x'; 4096]).unwrap();
    sandbox.run(&["prune", "--filter", "source:cron -is:failed", "-y"]).exits(1);
    assert_eq!(sandbox.ids(&["list"]).len(), 4);
}

#[test]
fn without_a_record_of_executions_a_failure_is_shown_once() {
    let (sandbox, start) = (Sandbox::empty(), now() - 5_000.0);
    sandbox.seed().chat("cron_j_20260101_000000", start, "source = 'cron', ended_at = started_at + 5");
    std::fs::create_dir(sandbox.home.join("cron")).unwrap();
    for (ended, problems) in [(start + 5.0, json!([])), (start + 3_600.0, json!(["failed"]))] {
        let jobs = json!({"jobs": [{"id": "j", "last_status": "error", "last_run_at": iso(ended)}]});
        std::fs::write(sandbox.home.join("cron/jobs.json"), jobs.to_string()).unwrap();
        let activity = sandbox.json(&["activity"]);
        assert_eq!(field(&activity["failed"], "id"), json!(["cron_j_20260101_000000"]));
        assert_eq!(field(&activity["jobs"], "problem"), problems);
    }
}
