//! Use that is booked when it happened.

use serde_json::json;

use super::field;
use crate::support::{Sandbox, now};

const DAY: f64 = 86_400.0;

#[test]
fn an_old_conversation_counts_in_the_week_in_which_it_was_used() {
    let (sandbox, today) = (Sandbox::empty(), now() - 60.0);
    let seed = sandbox.seed();
    seed.chat(
        "old",
        today - 70.0 * DAY,
        "title = 'Old', model = 'small', input_tokens = 1001, estimated_cost_usd = 4.0",
    );
    for days in [10.0, 0.0, 0.0] {
        seed.message("old", "assistant", "Yes.", today - days * DAY);
    }
    drop(seed);
    let plain = sandbox.json(&["insights", "--days", "7"]);
    assert_eq!([&plain["total_sessions"], &plain["older_active"]], [0, 1]);
    let week = sandbox.json(&["insights", "--days", "7", "--by", "activity"]);
    assert_eq!([&week["cost_usd"], &week["previous"]["cost_usd"]], [2.0, 1.0]);
    assert_eq!(
        [&week["total_messages"], &week["assistant_messages"], &week["estimated_sessions"]],
        [2, 2, 1]
    );
    assert_eq!(field(&week["changes"], "label"), json!(["small", "Old"]));
    assert_eq!(sandbox.json(&["insights", "--days", "0", "--by", "activity"])["total_tokens"], 1001);
    assert_eq!(sandbox.json(&["insights", "--started-before", "60d"])["total_sessions"], 1);

    // Where Hermes noted when a model was used, nothing is spread.
    sandbox.sql(&format!(
        "INSERT INTO session_model_usage (session_id, model, input_tokens, estimated_cost_usd, first_seen, last_seen)
         VALUES ('old', 'large', 1001, 4.0, {today}, {today})"
    ));
    let week = sandbox.json(&["insights", "--days", "7", "--by", "activity"]);
    assert_eq!((&week["cost_usd"], &week["estimated_sessions"]), (&json!(4.0), &json!(0)));
}

#[test]
fn lists_sort_by_cost_and_length_and_keep_groups_together() {
    let sandbox = Sandbox::empty();
    for (id, at, cells) in [
        ("a", 3.0, "cwd = '/x/web', estimated_cost_usd = 1"),
        ("b", 2.0, "cwd = '/x/api', estimated_cost_usd = 9"),
        ("c", 1.0, "cwd = '/x/web', message_count = 7"),
    ] {
        sandbox.seed().chat(id, at, cells);
    }
    assert_eq!(sandbox.ids(&["list", "--sort", "cost", "--limit", "2"]), ["b", "a"]);
    assert_eq!(sandbox.ids(&["list", "--sort", "length"])[0], "c");
    assert_eq!(sandbox.ids(&["list", "--group", "project"]), ["a", "c", "b"]);
}
