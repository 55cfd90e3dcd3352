//! `insights`.

use jiff::tz::{TimeZone, offset};
use petasos::Clock;
use petasos::model::Filter;
use petasos::query::{self, insights::insights};
use serde_json::{Value, json};

use super::{T, items};
use crate::support::{RELEASES, Sandbox, Terminal, expected, label, minor, now};

fn column(rows: &Value, field: &str) -> Value {
    items(rows).iter().map(|row| row[field].clone()).collect()
}

#[test]
fn totals_equal_those_of_each_release() {
    for release in RELEASES {
        let sandbox = Sandbox::release(release);
        let ours = sandbox.untouched(|| sandbox.json(&["insights", "--days", "0"]));
        for (field, theirs) in expected(release)["insights"].as_object().unwrap() {
            assert_eq!(&ours[field], theirs, "{release}: {field}");
        }
        for rows in ["by_day", "by_model", "by_source"] {
            let tokens: u64 = items(&ours[rows]).iter().map(|row| row["tokens"].as_u64().unwrap()).sum();
            assert_eq!(ours["total_tokens"], tokens, "{release}: {rows}");
        }
        let chain =
            items(&ours["costliest"]).iter().find(|row| row["id"] == label(release, "chain_tip")).unwrap();
        let segments =
            ["chain_root", "chain_2", "chain_3", "chain_tip"].map(|it| label(release, it)).join("', '");
        let cost: f64 = sandbox
            .value(&format!("SELECT sum(estimated_cost_usd) FROM sessions WHERE id IN ('{segments}')"));
        assert!((chain["cost_usd"].as_f64().unwrap() - cost).abs() < 1e-9, "{release}: a chain is summed");
        assert!(minor(release) >= 20 || ours["costliest"][0]["title"] == "Billing refactor #4");
    }
}

#[test]
fn each_message_counts_once_however_the_ids_are_spread() {
    let sandbox = Sandbox::empty();
    let seed = sandbox.seed();
    (0..700).for_each(|n| _ = seed.session(&format!("s{n}"), T + f64::from(n), "input_tokens = 3"));
    // On both sides of where pieces and visits end.
    let ids = [1, 2_048, 2_049, 4_096, 131_072, 131_073, 1 << 40, i64::MAX - 2_048, i64::MAX];
    for id in ids {
        seed.message("s5", "tool", "done", T).with(&format!("tool_name = 'kiln', id = {id}"));
    }
    drop(seed);
    let ours = insights(&sandbox.reader(), 0, &Filter::default(), &Clock::system(), &mut drop).unwrap();
    assert_eq!((ours.total.sessions, ours.total.tokens), (700, 2_100));
    assert_eq!((ours.tools, ours.roles["tool"]), (vec![("kiln".into(), 9)], 9));
}

#[test]
fn gaps_between_ids_take_no_visits() {
    let sandbox = Sandbox::empty();
    let seed = sandbox.seed();
    seed.session("s", T, "");
    (1..=200).for_each(|n| _ = seed.message("s", "user", "far", T).with(&format!("id = {n}000000")));
    drop(seed);
    let mut steps = 0;
    let ours = insights(&sandbox.reader(), 0, &Filter::default(), &Clock::system(), &mut |_| steps += 1);
    assert_eq!(ours.unwrap().roles["user"], 200);
    assert!(steps < 10, "{steps} steps");
}

#[test]
fn an_unknown_cost_is_not_zero() {
    let sandbox = Sandbox::empty();
    let priced = |model, tokens, cells| format!("model = '{model}', input_tokens = {tokens}, {cells}");
    (sandbox.seed().chat(
        "a",
        now(),
        &priced("local", 30, "estimated_cost_usd = 0, cost_status = 'unknown'"),
    ))
    .chat("b", now(), &priced("plan", 20, "estimated_cost_usd = 0, cost_status = 'included'"))
    .chat("c", now(), &priced("x/paid", 10, "estimated_cost_usd = 1, actual_cost_usd = 2"));
    let ours = sandbox.json(&["insights"]);
    assert_eq!(column(&ours["by_model"], "name"), json!(["local", "plan", "paid"]));
    assert_eq!(column(&ours["by_model"], "cost_usd"), json!([null, 0.0, 2.0]));
    assert_eq!((&ours["cost_usd"], &ours["unpriced_sessions"]), (&json!(2.0), &json!(1)));
    assert_eq!(sandbox.json(&["insights", "--model", "local"])["cost_usd"], Value::Null);
    assert!(sandbox.run(&["insights"]).stdout.contains("model\tlocal\t1\t1\t30\t0\tunknown\n"));
    Terminal::petasos(&sandbox, &["insights"], (80, 50))
        .sees("$2.00, and 1 session of unknown cost")
        .sees("█");
}

#[test]
fn a_session_that_changed_model_is_split() {
    let sandbox = Sandbox::latest();
    sandbox.seed().chat(
        "s",
        T - 1e7,
        "title = 'split', model = 'main', input_tokens = 100, estimated_cost_usd = 3",
    );
    sandbox.sql(
        "INSERT INTO session_model_usage (session_id, model, input_tokens, output_tokens, estimated_cost_usd)
         VALUES ('s', 'x/helper', 30, 5, 1)",
    );
    let ours = sandbox.json(&["insights", "--days", "0", "--title", "split"]);
    assert_eq!(column(&ours["by_model"], "tokens"), json!([70, 35]));
    assert_eq!(column(&ours["by_model"], "cost_usd"), json!([2.0, 1.0]));
    assert_eq!(
        (&ours["total_sessions"], &ours["total_tokens"], &ours["tools"]),
        (&json!(1), &json!(105), &json!({}))
    );
}

#[test]
fn the_period_counts_by_start_and_bad_times_only_in_all_time() {
    let sandbox = Sandbox::empty();
    (sandbox.seed().chat("old", now() - 40.0 * 86_400.0, "").chat("new", now(), ""))
        .chat("bad", T, "started_at = 'soon'")
        .message("new", "tool", "", now())
        .with("tool_name = 'patch'")
        .message("old", "tool", "", now())
        .with("tool_name = 'patch'");
    for (days, sessions, calls) in [("30", 1, 1), ("41", 2, 2), ("0", 3, 2)] {
        let ours = sandbox.json(&["insights", "--days", days]);
        assert_eq!(
            (&ours["total_sessions"], &ours["tools"]["patch"]),
            (&json!(sessions), &json!(calls)),
            "{days}"
        );
    }
    assert_eq!(Sandbox::new().json(&["insights"])["total_sessions"], 0);
}

#[test]
fn days_are_local_and_each_row_has_the_filter_that_lists_it() {
    let sandbox = Sandbox::empty();
    let (midnight_utc, cron) = (1_780_272_000.0, "cron_abc_20260601_060000");
    (sandbox.seed().chat("evening", midnight_utc + 3_600.0, "git_repo_root = '/repo', cwd = '/repo/src'"))
        .message("evening", "user", "days later", midnight_utc + 500_000.0)
        .chat(
            cron,
            midnight_utc + 21_600.0,
            "source = 'cron', model = 'a/b', title = 'Digest · Jun 01 06:00'",
        );
    let (reader, clock) = (sandbox.reader(), Clock::fixed(midnight_utc + 1e6, TimeZone::fixed(offset(-5))));
    let ours = insights(&reader, 30, &Filter::default(), &clock, &mut drop).unwrap();
    let listed = |filter: &Filter| {
        let rows = query::list_all(&reader, &filter.clone().into(), None).unwrap();
        rows.into_iter().map(|row| row.id).collect::<Vec<_>>().join(" ")
    };
    let days: Vec<_> =
        ours.by_day.iter().map(|day| format!("{} {}", day.date, listed(&day.filter))).collect();
    assert_eq!(days, ["2026-05-31 evening".to_owned(), format!("2026-06-01 {cron}")]);
    let groups =
        [&ours.by_model, &ours.by_source, &ours.by_cron_job, &ours.by_workspace].into_iter().flatten();
    let rows: Vec<_> =
        groups.filter_map(|it| Some((it.label.as_str(), listed(it.filter.as_ref()?)))).collect();
    let theirs = [("b", cron), ("cli", "evening"), ("cron", cron), ("Digest", cron), ("/repo", "evening")];
    assert_eq!(rows, theirs.map(|(label, id)| (label, id.to_owned())));
}
