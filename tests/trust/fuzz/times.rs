//! Times, ages and durations, as flags and as stored text.

use jiff::Timestamp;
use jiff::tz::{TimeZone, offset};
use petasos::model::parse_moment;
use petasos::{Clock, ErrorKind};

use super::{CAP, for_each_seed, mutate, pick};
use crate::support::Sandbox;
use crate::trust::DOCKER;

const NOW: f64 = 1_800_000_000.0;
const SAMPLES: &[&str] = &[
    "30",
    "1.5h",
    "2 weeks",
    "0s",
    "2026-06-01",
    "2026-06-01T09:30",
    "2026-03-29 02:30:00.5+01:00",
    "9999-12-31T23:59:59",
    "-009999-01-01",
    "2026-06-01T00:00Z[UTC]",
    "4294967295",
    "18446744073709551615",
    "1e308",
    "1780272000.5",
];
const TOKENS: &[&str] =
    &["0", "9", "99999999999999999999", ".", "-", "+", "T", "Z", ":60", "e9", "inf", "NaN", "d", "w"];

fn any_time(random: &mut fastrand::Rng) -> String {
    let sample = pick(random, SAMPLES);
    if random.u8(..3) == 0 {
        sample.into()
    } else {
        String::from_utf8_lossy(&mutate(random, sample.as_bytes(), TOKENS)).into()
    }
}

#[test]
fn a_time_is_read_back_as_it_was_written_and_any_other_text_is_a_time_or_a_usage_error() {
    for_each_seed(|random| {
        for _ in 0..500 {
            let zone = TimeZone::fixed(offset(random.i8(-12..=14)));
            let (clock, at) = (Clock::fixed(NOW, zone), random.i64(0..7_000_000_000));
            let local =
                clock.local(at as f64).strftime(pick(random, &["%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S%:z"]));
            for text in [local.to_string(), Timestamp::from_second(at).unwrap().to_string()] {
                assert_eq!(parse_moment(&text, &clock), Ok(at as f64), "{text}");
            }
            let count = random.u32(..100_000);
            let (unit, seconds) =
                [("s", 1), ("m", 60), ("H", 3_600), ("", 86_400), (" weeks", 604_800)][random.usize(..5)];
            assert_eq!(
                parse_moment(&format!("{count}{unit}"), &clock),
                Ok(NOW - f64::from(count) * f64::from(seconds))
            );
            let text = any_time(random);
            match parse_moment(&text, &clock) {
                Ok(moment) => assert!(moment.is_finite(), "{text:?}"),
                Err(error) => assert_eq!(error.kind(), ErrorKind::Usage, "{text:?}"),
            }
        }
    });
}

#[test]
fn no_value_of_a_flag_gives_anything_but_an_answer_or_a_usage_error() {
    let sandbox = Sandbox::latest();
    let flags = [
        &["list", "--older-than"][..],
        &["insights", "--newer-than"],
        &["insights", "--days"],
        &["prune", "--dry-run", "--before"],
        &["delete", "--dry-run", DOCKER, "--wait"],
        &["--engine=direct", "--base-url=http://127.0.0.1:1", "-mm", "--dry-run", "-zhi", "--timeout"],
    ];
    for_each_seed(|random| {
        for (flag, command) in flags.iter().map(|words| words.split_last().unwrap()) {
            let option = format!("{flag}={}", any_time(random).replace('\0', ""));
            let outcome = sandbox.run_within(CAP, &[command, &[&option]].concat(), b"");
            assert!(matches!(outcome.code, Some(0 | 2)), "{option:?}: {outcome:?}");
        }
    });
}

#[test]
fn no_stored_time_hides_a_conversation() {
    for_each_seed(|random| {
        let sandbox = Sandbox::empty();
        let seed = sandbox.seed();
        for id in (0..30).map(|number| format!("s{number}")) {
            seed.chat(&id, 1e9, "");
            let set = "UPDATE sessions SET started_at = ?, ended_at = ? WHERE id = ?";
            seed.db.execute(set, (any_time(random), any_time(random), &id)).unwrap();
            seed.db
                .execute("UPDATE messages SET timestamp = ? WHERE session_id = ?", (any_time(random), &id))
                .unwrap();
        }
        drop(seed);
        assert_eq!(
            sandbox.ids(&["list", "--limit=-1", "--sort", pick(random, &["active", "started"])]).len(),
            30
        );
        assert_eq!(sandbox.json(&["insights", "--days=0"])["total_sessions"], 30);
        sandbox.run(&["export", "-", "--format", pick(random, &["jsonl", "html", "trace"])]).succeeds();
    });
}
