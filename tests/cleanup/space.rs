//! `space` and `optimize`.

use serde_json::json;

use super::*;
use crate::support::{HeldStore, RELEASES, Terminal};

fn sum(rows: &Value, field: &str) -> u64 {
    rows.as_array().unwrap().iter().map(|row| row[field].as_u64().unwrap()).sum()
}

#[test]
fn the_parts_add_up() {
    for release in RELEASES {
        let sandbox = Sandbox::release(release);
        put(&sandbox, "state.db.malformed-backup-1", [0; 100]);
        let space = sandbox.untouched(|| sandbox.json(&["space", "--limit", "-1"]));
        let counted = sum(&space["by_table"], "bytes") + space["free_bytes"].as_u64().unwrap();
        let schema: i64 = sandbox.value("SELECT sum(pgsize) FROM dbstat WHERE name = 'sqlite_schema'");
        assert_eq!(counted + schema as u64, space["bytes"], "{release}");
        for list in ["by_source", "by_conversation"] {
            assert_eq!(
                (sum(&space[list], "sessions"), sum(&space[list], "messages")),
                (count(&sandbox, "sessions") as u64, count(&sandbox, "messages") as u64)
            );
        }
        assert_eq!(space["backup_bytes"], 100);
    }
    assert_eq!(Sandbox::new().json(&["space"])["by_table"], json!([]));
}

#[test]
fn a_row_shows_what_its_cleanup_previews() {
    let sandbox = Sandbox::latest();
    let space = sandbox.json(&["space", "--limit", "-1"]);
    let job = &space["by_cron_job"][0];
    assert_eq!(
        sandbox.json(&["prune", "--dry-run", "--cron-job", job["name"].as_str().unwrap()])["stored_bytes"],
        job["stored_bytes"]
    );
    let row =
        space["by_conversation"].as_array().unwrap().iter().find(|row| row["name"] == DELEGATOR).unwrap();
    assert_eq!(sandbox.json(&["delete", "--dry-run", DELEGATOR])["stored_bytes"], row["stored_bytes"]);
    Terminal::petasos(&sandbox, &["space"], (80, 60))
        .sees("messages_fts_trigram")
        .sees("Cron job")
        .sees("Fix Docker build");
}

#[test]
fn optimize_gives_the_room_back_once_nobody_holds_the_store() {
    let sandbox = Sandbox::latest();
    let words: String = (0..40_000).map(|number| format!("w{number} ")).collect();
    sandbox.seed().session("large", 1_000.0, ENDED).message("large", "tool", &words, 1_000.0);
    sandbox.json(&["delete", "-y", "large"]);
    let before = dump(&sandbox);
    let held = HeldStore::open(&sandbox.store());
    assert!(
        sandbox.error(&["optimize", "--force", "--wait", "0"], 75, "busy").contains(&held.pid().to_string())
    );
    held.close();
    assert!(
        sandbox.untouched(|| sandbox.json(&["optimize", "--dry-run"]))["free_bytes"].as_u64().unwrap() > 0
    );
    let done = sandbox.json(&["optimize", "--force"]);
    assert_eq!(done["bytes_after"], sandbox.store().metadata().unwrap().len());
    assert!(done["bytes_after"].as_u64().unwrap() * 3 < done["bytes_before"].as_u64().unwrap(), "{done}");
    assert_eq!((dump(&sandbox), sandbox.value::<String>("PRAGMA journal_mode")), (before, "wal".into()));
    assert_sound(&sandbox);
}
