//! Which conversation gets a turn, whichever the engine.

use std::fs;

use serde_json::json;

use super::*;
use crate::support::{RELEASES, now};

#[test]
fn a_chain_remembers_across_engines_and_another_id_sees_nothing() {
    let rig = Rig::new();
    fs::remove_dir_all(&rig.home).unwrap();
    let first = rig.run(&turn("hermes", "build-417", "the codeword is PLUM")).succeeds();
    assert_eq!(first.stdout, "turn=1 codeword=PLUM to=the codeword is PLUM\n");
    assert_eq!(first.stderr, "created the new session build-417\n");
    rig.configure("model: {default: stand-in, base_url: 'URL'}");
    let second = rig.run(&turn("direct", "build-417", "two")).succeeds();
    assert_eq!((&*second.stdout, &*second.stderr), ("turn=2 codeword=PLUM to=two\n", ""));
    let mut third = rig.json(&turn("hermes", "build-417", "three"));
    assert_eq!(third["usage"].take()["input_tokens"], 20);
    assert_eq!(
        third,
        json!({"session_id": "build-417", "created": false, "saved": true, "reply": "turn=3 codeword=PLUM to=three",
               "engine": "hermes", "model": "stand-in", "usage": null, "warnings": []})
    );
    assert_eq!(transcript(&rig, "build-417").len(), 6);
    assert_eq!(rig.json(&turn("direct", "build-41", "hi"))["reply"], "turn=1 codeword=none to=hi");
    let made: String = rig.value("SELECT source || ' ' || cwd FROM sessions WHERE id = 'build-417'");
    assert_eq!(made, format!("cli {}", rig.path("work").display()));
    assert!(leftovers(&rig, "locks").is_empty());
}

#[test]
fn both_engines_append_to_the_store_of_every_release() {
    for release in RELEASES {
        let rig = Rig::around(Sandbox::release(release));
        rig.json(&turn("direct", "job", "codeword is FIG"));
        assert_eq!(
            rig.json(&turn("hermes", "job", "and"))["reply"],
            "turn=2 codeword=FIG to=and",
            "{release}"
        );
        assert_eq!(transcript(&rig, "job").len(), 4);
        assert_eq!(
            rig.value::<i64>("SELECT count(*) FROM messages_fts WHERE messages_fts MATCH 'codeword FIG'"),
            3
        );
    }
}

#[test]
#[ignore = "needs the upstream store"]
fn both_engines_append_to_the_upstream_store() {
    let rig = Rig::around(Sandbox::upstream());
    rig.json(&with(turn("direct", "job", "codeword is FIG"), &["--title", "A job"]));
    rig.json(&turn("direct", "A job", "so"));
    assert_eq!(rig.json(&turn("hermes", "job", "and"))["reply"], "turn=3 codeword=FIG to=and");
    assert_eq!(
        rig.value::<i64>("SELECT api_call_count FROM session_model_usage WHERE session_id = 'job'"),
        2
    );
}

#[test]
fn with_no_name_each_turn_starts_a_session() {
    let rig = Rig::new();
    let ids = ENGINES.map(|engine| {
        let reply = rig.json(&["--engine", engine, "-z", "- a list item"]);
        assert_eq!(
            (&reply["created"], &reply["reply"]),
            (&json!(true), &json!("turn=1 codeword=none to=- a list item"))
        );
        reply["session_id"].clone()
    });
    assert_ne!(ids[0], ids[1]);
}

#[test]
fn a_title_leads_to_the_live_end_which_is_reopened() {
    for engine in ENGINES {
        let rig = Rig::around(Sandbox::empty());
        rig.seed()
            .chat("old", 10.0, "ended_at = 20, end_reason = 'compression', title = 'ci/cd'")
            .session("tip", 21.0, "parent_session_id = 'old', ended_at = 30, end_reason = 'cli_close'")
            .message("tip", "user", "codeword is OAK", 22.0)
            .message("tip", "assistant", "ok", 23.0)
            .message("tip", "session_meta", "codeword is META", 24.0);
        for (name, count) in [("ci/cd", 2), ("old", 3)] {
            let reply = rig.json(&turn(engine, name, "go"));
            assert_eq!(reply["session_id"], "tip");
            assert_eq!(reply["reply"], format!("turn={count} codeword=OAK to=go"));
        }
        assert!(
            rig.value::<bool>(
                "SELECT ended_at IS NULL AND end_reason IS NULL FROM sessions WHERE id = 'tip'"
            )
        );
        assert!(!format!("{:?}", rig.model.requests()).contains("META"));
    }
}

#[test]
fn what_cannot_be_run_is_refused_before_anything_is_made() {
    let rig = Rig::new();
    let long = "é".repeat(101);
    rig.untouched(|| {
        for id in
            ["../up", "a/b", "a\\b", "-x", "~", "C:x", ".", " a", "a\nb", "\x1b]0;x\x07", "a\u{202e}b", &long]
        {
            let refused = rig.run(&["-z", "hi", &format!("--resume={id}")]).exits(2);
            assert!(
                refused.stderr.contains("cannot be a new id") && !refused.stderr.contains('\x1b'),
                "{refused:?}"
            );
        }
        rig.error(&["-z", "hi", "-r", "nobody", "--no-create"], 1, "not_found");
        rig.error(&["-z", "hi", "--title", &long], 1, "too_large");
        for arguments in [
            &["-z", " \n"][..],
            &["-z", "-"],
            &["-z", "--yolo"],
            &["-z", "hi", "-r", ""],
            &["-z", "hi", "-c"],
            &["-z", "hi", "-c", "nobody"],
            &["-z", "hi", "-c", "a", "-r", "b"],
            &["-z", "hi", "-A"],
            &["-z", "hi", "--base-url", "http://127.0.0.1:1"],
            &["-z", "hi", "--engine", "direct", "-t", "web"],
            &["-z", "hi", "--", "--resume=other"],
            &["-z", "hi", "--", "-p", "work"],
            &["-z", "hi", "--set", "novalue"],
        ] {
            rig.error(arguments, 2, "usage");
        }
        for input in [&b"caf\xe9"[..], b"a\0b"] {
            assert!(rig.run_with_input(&["-z", "-"], input).exits(2).stderr.contains("not text"));
        }
        let plan = rig.json(&["-z", "hi", "-r", "job", "--dry-run"]);
        assert_eq!(plan, json!({"session_id": "job", "created": true, "engine": "hermes"}));
    });
    assert_eq!(rig.asked(), 0);
    assert_eq!(rig.json(&turn("direct", &"é".repeat(100), "hi"))["created"], true);
}

#[test]
fn continue_takes_the_latest_terminal_conversation_of_this_workspace_else_of_any() {
    let rig = Rig::around(Sandbox::empty());
    rig.seed().chat("elsewhere", 20.0, "cwd = '/'").chat("chat", 30.0, "source = 'telegram'");
    rig.seed().chat("nightly", now() + 99.0, "source = 'cron', title = 'Nightly'");
    let continued = |more: &[&str]| rig.json(&with(vec!["--engine", "direct", "-z", "hi", "-c"], more));
    assert_eq!(continued(&[])["session_id"], "elsewhere");
    rig.seed().chat("here", 10.0, &format!("cwd = '{}'", rig.path("work").display()));
    assert_eq!(continued(&[])["session_id"], "here");
    assert_eq!(continued(&["Nightly"])["session_id"], "nightly");
}

#[test]
fn a_title_is_set_first_and_one_that_is_taken_stops_the_turn() {
    let rig = Rig::new();
    for _ in 0..2 {
        rig.json(&with(turn("direct", "a", "hi"), &["--title", " Nightly  build "]));
    }
    assert_eq!(rig.json(&turn("direct", "Nightly build", "hi"))["session_id"], "a");
    rig.error(&with(turn("direct", "b", "hi"), &["--title", "Nightly build"]), 1, "conflict");
    assert_eq!((rig.asked(), rig.column::<String>("SELECT id FROM sessions")), (3, vec!["a".into()]));
}

#[test]
fn chains_run_side_by_side_on_a_fresh_store() {
    let rig = Rig::new();
    let prompts = |chain| {
        (1..=5)
            .map(move |step| if step == 1 { format!("codeword is W{chain}") } else { format!("step {step}") })
    };
    std::thread::scope(|scope| {
        for chain in 0..24 {
            let rig = &rig;
            scope.spawn(move || {
                for (step, prompt) in prompts(chain).enumerate() {
                    rig.json(&with(
                        turn(ENGINES[(chain + step) % 2], &format!("chain-{chain}"), &prompt),
                        &["--wait", "120"],
                    ));
                }
            });
        }
    });
    for chain in 0..24 {
        let expected = prompts(chain).zip(1..).flat_map(|(prompt, step)| {
            [format!("user: {prompt}"), format!("assistant: turn={step} codeword=W{chain} to={prompt}")]
        });
        assert_eq!(transcript(&rig, &format!("chain-{chain}")), expected.collect::<Vec<_>>());
    }
}

#[test]
fn turns_on_one_new_id_queue() {
    let rig = Rig::new();
    let start =
        |job: usize| spawn(&rig, &with(turn(ENGINES[job % 2], "one", &format!("job {job}")), &["--json"]));
    let jobs: Vec<_> = (0..8).map(start).collect();
    let replies: Vec<_> = jobs.into_iter().map(|job| finish(job).succeeds().json()).collect();
    assert_eq!(replies.iter().filter(|reply| reply["created"] == true).count(), 1);
    let rows = transcript(&rig, "one");
    assert_eq!(rows.len(), 16);
    for (pair, step) in rows.chunks(2).zip(1..) {
        assert_eq!(
            pair[1],
            format!("assistant: turn={step} codeword=none to={}", &pair[0]["user: ".len()..])
        );
    }
}

#[test]
fn the_usage_file_has_hermes_fields_and_is_written_after_a_failure_too() {
    let rig = Rig::new();
    let report = |arguments, code| {
        rig.run(&with(arguments, &["--usage-file", "new/usage.json"])).exits(code);
        read_json(rig.path("work/new/usage.json"))
    };
    assert_eq!(
        report(turn("direct", "job", "hi"), 0),
        json!({"estimated_cost_usd": null, "cost_status": null, "cost_source": null, "input_tokens": 20,
               "output_tokens": 7, "cache_read_tokens": 10, "cache_write_tokens": 0, "reasoning_tokens": 0,
               "total_tokens": 37, "api_calls": 1, "model": "stand-in", "provider": "custom", "session_id": "job",
               "completed": true, "failed": false, "service_tier": null})
    );
    let failed = report(turn("hermes", "job", "!exit 1 no credit"), 1);
    assert_eq!((&failed["failed"], &failed["input_tokens"]), (&json!(true), &json!(10)));
    assert!(failed["failure"].as_str().unwrap().contains("no credit"));
}
