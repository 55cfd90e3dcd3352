//! The files that `import` reads.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{CAP, for_each_seed, mutate, pick, soup};
use crate::support::Sandbox;

const TOKENS: &[&str] = &[
    "{",
    "}",
    "[",
    "]",
    "\"",
    "\\",
    ",",
    ":",
    "null",
    "NaN",
    "-Infinity",
    "1e999",
    "-0",
    "\\ud83d",
    "\\u0000",
    "\"id\":",
    "\"messages\":",
    "\"role\":",
    "{\"a\":",
];
const VALUES: &[&str] = &[
    "null",
    "true",
    "0",
    "-1",
    "1.5",
    "1e308",
    "9223372036854775807",
    "99999999999999999999",
    "1780272000000",
    "\"\"",
    "\"x\"",
    "\"7\"",
    "\"2026-06-01\"",
    "\"compression\"",
    "\"r0\"",
    "\"r1\"",
    "\"r2\"",
    "[]",
    "{}",
    "[[1]]",
    "{\"_branched_from\": 1}",
    "[{\"function\": 3}]",
];

fn record(id: &str, random: &mut Rng) -> Value {
    let text = soup(random, TOKENS, 8);
    let messages =
        json!([{"role": "user", "content": text}, {"role": "assistant", "content": [{"text": text}]}]);
    json!({"id": id, "started_at": 1e9, "title": id, "messages": messages})
}

fn stored(sandbox: &Sandbox) -> Vec<String> {
    sandbox.column("SELECT id FROM sessions")
}

#[test]
fn a_mangled_line_costs_only_itself() {
    for_each_seed(|random| {
        let (sandbox, mut input) = (Sandbox::empty(), Vec::new());
        let sound: Vec<_> = (0..30).map(|number| format!("sound-{number}")).collect();
        for id in &sound {
            input.extend(format!("{}\n", record(id, random)).bytes());
            let sample = record(&format!("mangled-{}", random.u32(..)), random).to_string();
            input.extend(mutate(random, sample.as_bytes(), TOKENS));
            input.push(b'\n');
        }
        let outcome = sandbox.run_within(CAP, &["import", "-"], &input);
        let (report, stored) = (outcome.json(), stored(&sandbox));
        let lost: Vec<_> = sound.iter().filter(|id| !stored.contains(id)).collect();
        assert!(lost.is_empty(), "{lost:?} are lost from\n{}", String::from_utf8_lossy(&input));
        assert_eq!(report["imported"], stored.len());
        outcome.exits((report["refused"] != json!([])).into());
    });
}

#[test]
fn any_value_in_any_column_is_refused_by_line_or_leaves_a_store_that_works() {
    for_each_seed(|random| {
        let sandbox = Sandbox::empty();
        let columns =
            |table| sandbox.column::<String>(&format!("SELECT name FROM pragma_table_info('{table}')"));
        let (of_sessions, of_messages) = (columns("sessions"), columns("messages"));
        let spoil = |object: &mut Value, columns: &[String], random: &mut Rng| {
            for _ in 0..random.usize(..6) {
                let name = &columns[random.usize(..columns.len())];
                let name = if random.u8(..20) == 0 { name.to_uppercase() } else { name.clone() };
                object[name] = serde_json::from_str(pick(random, VALUES)).unwrap();
            }
        };
        let mut input = String::new();
        for number in 0..20 {
            let mut session = record(&format!("r{number}"), random);
            spoil(&mut session["messages"][0], &of_messages, random);
            spoil(&mut session, &of_sessions, random);
            input += &format!("{session}\n");
        }
        let outcome = sandbox.run_within(CAP, &["import", "-"], input.as_bytes());
        assert!(!outcome.stdout.is_empty(), "{outcome:?}\n{input}");
        let report = outcome.json();
        let count = |name: &str| report[name].as_u64().unwrap() as usize;
        assert_eq!(
            count("imported") + count("skipped") + report["refused"].as_array().unwrap().len(),
            20,
            "{outcome:?}\n{input}"
        );
        assert_eq!(count("imported"), stored(&sandbox).len());
        for command in [
            &["list", "--limit=-1"][..],
            &["insights", "--days=0"],
            &["space"],
            &["export", "all.jsonl"],
            &["doctor"],
        ] {
            let outcome = sandbox.run_within(CAP, command, b"");
            assert_eq!(outcome.code, Some(0), "{command:?}: {outcome:?}\n{input}");
        }
    });
}
