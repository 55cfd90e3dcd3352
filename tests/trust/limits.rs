//! Each limit on input, at its last good value and its first bad one, within a cap on memory and CPU time.

use std::fs::{self, File};
use std::io::{BufWriter, Write};

use serde_json::json;

use super::{DOCKER, assert_has, serve_model, turn};
use crate::support::Sandbox;
use crate::turn::model::{end, stream, text};

/// Mebibytes and CPU seconds. A debug build needs less than half of either.
const SMALL: (u32, u32) = (128, 20);
const LARGE: (u32, u32) = (1_024, 120);
const MIB: usize = 1 << 20;

/// Indexing so much text would take most of the suite's time.
fn unindexed() -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.sql("DROP TRIGGER messages_fts_insert; DROP TRIGGER messages_fts_trigram_insert");
    sandbox
}

fn session(id: &str, more: &str) -> Vec<u8> {
    format!(r#"{{"id": "{id}", "started_at": 1, {more} "messages": [{{"role": "user"}}]}}"#).into_bytes()
}

#[test]
fn a_new_id_has_200_bytes() {
    let sandbox = Sandbox::empty();
    let (_model, ids) = (serve_model(&sandbox), ["é".repeat(100), "ü".repeat(100)]);
    sandbox.run_within(SMALL, &turn(&ids[0], "hi"), b"").succeeds();
    sandbox.run_within(SMALL, &["import", "-"], &session(&ids[1], "")).succeeds();
    assert_eq!(sandbox.column::<String>("SELECT session_id FROM messages GROUP BY 1"), ids);
    let over = format!("{}x", ids[0]);
    sandbox.untouched(|| {
        assert_has(&sandbox.run_within(SMALL, &turn(&over, "hi"), b"").fails(2, "usage"), "limit is 200");
        let imported = sandbox.run_within(SMALL, &["import", "-"], &session(&over, ""));
        assert_has(&imported.fails(1, "too_large"), "limit is 200");
    });
}

#[test]
fn a_title_has_100_characters() {
    let sandbox = Sandbox::latest();
    let _model = serve_model(&sandbox);
    let in_a_turn = [&turn("job", "hi")[..], &["--title"]].concat();
    for (command, letter) in
        [(&["title", DOCKER][..], "窑"), (&["branch", DOCKER, "--title"], "🐛"), (&in_a_turn, "a")]
    {
        let run = |title: &str| sandbox.run_within(SMALL, &[command, &[title]].concat(), b"");
        assert_has(&sandbox.untouched(|| run(&letter.repeat(101))).fails(1, "too_large"), "limit is 100");
        run(&letter.repeat(100)).succeeds();
        assert_eq!(sandbox.json(&["show", &letter.repeat(100)])["session"]["title"], letter.repeat(100));
    }
}

#[test]
fn a_search_has_2048_characters() {
    let sandbox = Sandbox::latest();
    let distinct: String = ('\u{4e00}'..).take(1_024).flat_map(|letter| [letter, ' ']).collect();
    for filler in
        ["a", "🐛", "a ", "zeb OR ", "-a ", "a NOT b ", "a OR -b ", "\"", "a-", "since:1d ", &distinct]
    {
        let search = |characters: usize| {
            let line: String =
                "pg_config OR ".chars().chain(filler.chars().cycle()).take(characters).collect();
            sandbox.run_within((512, 60), &["search", &line], b"")
        };
        assert!(search(2_048).succeeds().json().is_array());
        assert_has(&search(2_049).fails(1, "too_large"), "limit is 2048");
    }
    // Its last word still counts.
    let line = format!("{} OR pg_config", "🐛".repeat(2_035));
    assert_eq!(sandbox.run_within(SMALL, &["search", &line], b"").succeeds().json()[0]["id"], DOCKER);
}

#[test]
fn a_prompt_has_8_mib() {
    let sandbox = unindexed();
    let model = serve_model(&sandbox);
    let ask = |bytes| sandbox.run_within(LARGE, &turn("job", "-"), &vec![b'a'; bytes]);
    assert_has(&sandbox.untouched(|| ask(8 * MIB + 1)).fails(1, "too_large"), "limit is 8 MiB");
    ask(8 * MIB).succeeds();
    let sent: Vec<_> =
        model.requests().iter().map(|it| it.body["messages"][0]["content"].as_str().unwrap().len()).collect();
    assert_eq!(sent, [8 * MIB]);
    assert_eq!(sandbox.value::<i64>("SELECT max(length(content)) FROM messages"), 8 << 20);
}

#[test]
fn a_reply_has_64_mib() {
    let sandbox = unindexed();
    let model = serve_model(&sandbox);
    let most = stream(&[]) + &format!("data: {}\n\n", text(&"a".repeat(MIB))).repeat(64);
    let ask = |ending: &str| {
        model.will_send(format!("{most}data: {}\n\ndata: {}\n\n", text(ending), end("stop")));
        sandbox.run_within(LARGE, &turn("job", "hi"), b"")
    };
    assert_has(&ask("a").fails(1, "too_large"), "limit is 64 MiB");
    assert_eq!(sandbox.value::<i64>("SELECT count(*) FROM sessions"), 0);
    assert!(ask("").succeeds().stdout.len() > 64 * MIB);
    assert_eq!(sandbox.value::<i64>("SELECT max(length(content)) FROM messages"), 64 << 20);
}

#[test]
fn an_imported_session_nests_128_levels() {
    let sandbox = Sandbox::empty();
    let import = |levels: usize| {
        let nested = format!(r#""model_config": {}1{},"#, "[".repeat(levels - 1), "]".repeat(levels - 1));
        sandbox.run_within(SMALL, &["import", "-"], &session("deep", &nested))
    };
    for levels in [129, 1_000_000] {
        assert_has(&sandbox.untouched(|| import(levels)).fails(1, "too_large"), "limit of 128 levels");
    }
    assert_eq!(import(128).succeeds().stderr, "");
    assert_eq!(sandbox.value::<i64>("SELECT length(model_config) FROM sessions"), 2 * 127 + 1);
    assert_eq!(sandbox.ids(&["list"]), ["deep"]);
}

#[test]
#[ignore = "takes a gigabyte of memory, and needs 8 GB of free disk"]
fn heavy_an_imported_session_has_512_mib() {
    let sandbox = Sandbox::empty();
    let import = |bytes: usize| {
        let mut file = BufWriter::new(File::create(sandbox.path("work/large.jsonl")).unwrap());
        let (head, tail) = (r#"{"id": "large", "started_at": 1, "messages": ["#, r#"{"role": "user"}]}"#);
        let message =
            json!({"role": "assistant", "content": "done", "reasoning": "x".repeat(MIB - 100)}).to_string();
        let padding = " ".repeat(bytes - head.len() - 512 * (message.len() + 1) - tail.len());
        write!(file, "{head}{padding}").unwrap();
        (0..512).for_each(|_| write!(file, "{message},").unwrap());
        writeln!(file, "{tail}").and_then(|()| file.flush()).unwrap();
        sandbox.run_within(
            if bytes > 512 * MIB { SMALL } else { (256, 300) },
            &["import", "large.jsonl"],
            b"",
        )
    };
    assert_has(&sandbox.untouched(|| import(512 * MIB + 1)).fails(1, "too_large"), "limit of 512 MiB");
    assert_eq!(import(512 * MIB).succeeds().json()["messages"], 513);
    assert_eq!(sandbox.value::<i64>("SELECT sum(length(reasoning)) FROM messages"), 512 * ((1 << 20) - 100));
}

#[test]
fn hermes_settings_have_4_mib_and_bounded_aliases() {
    let sandbox = Sandbox::empty();
    let (_model, config) = (serve_model(&sandbox), sandbox.home.join("config.yaml"));
    let model = fs::read_to_string(&config).unwrap();
    let padded = |line: &str, bytes: usize| {
        let room = bytes - model.len();
        line.repeat(room / line.len()) + &"\n".repeat(room % line.len())
    };
    let aliases = |count| format!("a: &a {}\nb: [{}]\n", "x".repeat(MIB), "*a, ".repeat(count));
    let nested = |levels: usize| format!("a: {}{}\n", "[".repeat(levels - 1), "]".repeat(levels - 1));
    let (yaml, env) = (format!("key: {}\n", "x".repeat(200)), format!("KEY={}\n", "x".repeat(200)));
    for (file, under, over, limit) in [
        ("config.yaml", padded(&yaml, 4 * MIB), padded(&yaml, 4 * MIB + 1), "4 MiB"),
        ("config.yaml", aliases(29), aliases(30), "aliases expand past 32 MiB"),
        ("config.yaml", nested(64), nested(65), "limit of 64 levels"),
        (".env", padded(&env, 4 * MIB), padded(&env, 4 * MIB + 1), "4 MiB"),
    ] {
        let ask = |text: &str| {
            fs::write(sandbox.home.join(file), format!("{text}{model}")).unwrap();
            sandbox.run_within((256, 60), &turn("job", "hi"), b"")
        };
        let said = ask(&over).fails(1, "too_large");
        assert!(said.contains(limit) && said.contains(file), "{said}");
        ask(&under).succeeds();
    }
}

/// Each is far below its limit, and made to need time or memory that grows faster than its size.
#[test]
fn input_within_the_limits_is_cheap_whatever_its_shape() {
    let sandbox = Sandbox::empty();
    let _model = serve_model(&sandbox);
    let keys: String = (0..100_000).map(|number| format!(r#""k{number}_count": "x","#)).collect();
    let dry_run = ["import", "--dry-run", "-"];
    assert_has(&sandbox.run_within(SMALL, &dry_run, &session("wide", &keys)).fails(1, "damaged"), "keys");
    let nulls: String = (0..16).map(|number| format!(r#", "column_{number}": null"#)).collect();
    let messages = vec![format!(r#"{{"role": "user"{nulls}}}"#); 25_000].join(",");
    let long = format!(r#"{{"id": "long", "started_at": 1, "messages": [{messages}]}}"#);
    assert_eq!(sandbox.run_within(SMALL, &dry_run, long.as_bytes()).succeeds().json()["messages"], 25_000);
    for line in ["{\"a\": [\n", "{\"a\": \"\\\n", "[", "{\"a\":{}\n"] {
        let input = [session("first", ""), b"\n".into(), line.repeat(8_000).into()].concat();
        assert_eq!(sandbox.run_within(SMALL, &dry_run, &input).exits(1).json()["imported"], 1);
    }
    let copies: String = (0..20_000).map(|number| format!("V{number}=${{LONG}}\n")).collect();
    for env in [
        format!("LONG={}\n{copies}", "x".repeat(MIB)),
        "A=${A}${A}x\n".repeat(50_000),
        "A=${".repeat(200_000),
    ] {
        fs::write(sandbox.home.join(".env"), env).unwrap();
        sandbox.run_within(SMALL, &turn("job", "hi"), b"").succeeds();
    }
}

#[test]
fn text_that_keeps_looking_like_the_start_of_a_secret_is_masked_within_the_limits() {
    let sandbox = Sandbox::empty();
    for (number, piece) in
        ["token=", "-u.", "-u=a://", "-----BEGIN PRIVATE KEY-----END "].into_iter().enumerate()
    {
        let id = number.to_string();
        sandbox
            .seed()
            .chat(&id, 1e9, "")
            .with(&format!("reasoning = replace(hex(zeroblob(60000)), '00', '{piece}') || '('"));
        sandbox
            .run_within(SMALL, &["export", &format!("{id}.jsonl"), "--session-id", &id, "--redact"], b"")
            .succeeds();
    }
}
