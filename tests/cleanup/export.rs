//! `export`, in each format.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::*;
use crate::support::{RELEASES, expected, minor};

const KEY: &str = "sk-abcdefghijklmnopqrstuvwxyz012345";

fn read(sandbox: &Sandbox, name: &str) -> String {
    fs::read_to_string(sandbox.path("work").join(name)).unwrap()
}

fn names(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(sandbox.path("work").join(folder)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn records_have_every_column_and_the_messages_that_hermes_reads() {
    for release in RELEASES {
        let (sandbox, expected) = (Sandbox::release(release), expected(release));
        let records = lines(&sandbox.untouched(|| exported(&sandbox, &[])));
        let mut keys: Vec<String> = sandbox.column("SELECT name FROM pragma_table_info('sessions')");
        keys.extend(["last_active".into(), "messages".into()]);
        assert_eq!(records.len() as i64, count(&sandbox, "sessions"));
        records.iter().for_each(|it| {
            assert_eq!(Vec::from_iter(it.as_object().unwrap().keys().cloned()), keys, "{release}")
        });
        for (id, theirs) in expected["transcripts"].as_object().unwrap() {
            let ours = &records.iter().find(|it| it["id"] == **id).unwrap()["messages"];
            let stored = count(&sandbox, &format!("messages WHERE session_id = '{id}'"));
            assert!(
                minor(release) < 22 || ours.as_array().unwrap().len() as i64 == stored,
                "from 0.22 it has every row"
            );
            let essence = |all: &Value| -> Vec<_> {
                all.as_array()
                    .unwrap()
                    .iter()
                    .filter(|it| it["active"] != 0)
                    .map(|it| json!([it["role"], it["content"], it["tool_calls"]]))
                    .collect()
            };
            assert_eq!(essence(ours), essence(theirs), "{release} {id}");
        }
    }
}

#[test]
fn filters_take_open_conversations_with_their_segments_and_subagents() {
    let sandbox = Sandbox::latest();
    let ids = |flags: &[&str]| -> Vec<_> {
        lines(&exported(&sandbox, flags)).iter().map(|it| it["id"].clone()).collect()
    };
    assert_eq!(ids(&["--title", "Dependency"]), [DELEGATOR, SUBAGENT]);
    assert_eq!(ids(&["--title", "Billing"]).len(), 4);
    assert_eq!(ids(&["--session-id", CHAIN_TIP, "--lineage", "logical"]).len(), 4);
    let one = sandbox.run(&["export", "-", "--session-id", CHAIN_TIP]).succeeds();
    assert!(one.stdout.lines().count() == 1 && one.stderr.contains("--lineage logical"));
}

#[test]
fn bad_cells_and_a_session_larger_than_a_chunk_give_valid_lines() {
    let sandbox = Sandbox::empty();
    sandbox.sql("DROP TRIGGER messages_fts_insert; DROP TRIGGER messages_fts_trigram_insert");
    let seed = sandbox.seed();
    seed.chat("bad", 1.0, "").with("content = CAST(x'e7aa' AS TEXT), reasoning = x'ff', timestamp = 9e999");
    seed.with("tool_calls = '[' || char(10) || '1]'").message("bad", "user", "\0json:[\"\\ud83d\"]", 2.0);
    seed.session("large", 3.0, "");
    for number in 0..12 {
        seed.message("large", "tool", &format!("{number} {}", "x".repeat(1 << 20)), 3.0);
    }
    drop(seed);
    let records = lines(&exported(&sandbox, &[]));
    assert_eq!(records[0]["messages"][0]["tool_calls"], json!([1]));
    assert_eq!(records[0]["messages"][1]["content"], json!(["\u{fffd}"]));
    let starts = records[1]["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["content"].as_str().unwrap()[..2].trim().to_owned());
    assert!(starts.eq((0..12).map(|number| number.to_string())));
}

#[test]
fn no_file_is_overwritten_in_silence_or_left_half_written() {
    let sandbox = Sandbox::latest();
    fs::write(sandbox.path("work/out.jsonl"), "mine").unwrap();
    assert!(sandbox.error(&["export", "out.jsonl"], 1, "conflict").contains("--force"));
    for name in ["state.db", "state.db-wal"] {
        sandbox.untouched(|| {
            sandbox.error(&["export", "--force", sandbox.home.join(name).to_str().unwrap()], 2, "usage")
        });
    }
    let (damaged, out) = (Sandbox::damaged("messages-leaf-lost"), sandbox.path("work/out.jsonl"));
    damaged.error(&["export", "--force", out.to_str().unwrap()], 1, "damaged");
    assert_eq!(
        (names(&sandbox, "."), read(&sandbox, "out.jsonl")),
        (vec!["out.jsonl".into()], "mine".into())
    );
    assert_eq!(sandbox.json(&["export", "out.jsonl", "--force"])["sessions"], 27);
    for wrong in
        [&["export"][..], &["export", "--format", "md"], &["export", "--format", "trace", "--upload"]]
    {
        sandbox.error(wrong, 2, "usage");
    }
}

#[test]
fn markdown_has_front_matter_a_checksum_and_a_manifest() {
    let sandbox = Sandbox::latest();
    sandbox.seed().chat("../up", 1_000.0, "title = '../../x', source = 'cron'");
    sandbox.json(&["export", "--format", "md", "--session-id", TOOLS]);
    let name = format!("{TOOLS}-fix-docker-build.md");
    let (text, manifest) = (read(&sandbox, &name), lines(&read(&sandbox, "manifest.jsonl")));
    assert!(text.starts_with(&format!("---\nsession_id: \"{TOOLS}\"\ntitle: \"Fix Docker build\"\n")));
    assert_eq!(
        (&manifest[0]["sha256"], &manifest[0]["message_count"]),
        (&json!(format!("{:x}", Sha256::digest(&text))), &json!(12))
    );
    petasos::export::verify(&sandbox.path("work").join(&name)).unwrap();
    fs::write(sandbox.path("work").join(&name), text.replace("Docker", "Podman")).unwrap();
    assert!(petasos::export::verify(&sandbox.path("work").join(&name)).is_err());
    sandbox.error(
        &["export", "--format", "md", "--session-id", TOOLS, "--delete-after-verified", "-y"],
        1,
        "conflict",
    );
    assert!(has(&sandbox, TOOLS));
    sandbox.json(&["export", "cron", "--format", "qmd", "--source", "cron"]);
    assert_eq!(names(&sandbox, "cron").len(), 4);

    let whole =
        ["export", "chain.md", "--session-id", CHAIN_ROOT, "--lineage", "logical", "--delete-after-verified"];
    sandbox.error(&whole, 2, "usage");
    assert_eq!(sandbox.json(&[&whole[..], &["-y"]].concat())["deleted"]["sessions"], 4);
    assert_eq!(read(&sandbox, "chain.md").matches("## Compression segment").count(), 4);
}

#[test]
fn traces_and_prompts_have_hermes_layout() {
    let sandbox = Sandbox::latest();
    let trace = lines(&exported(&sandbox, &["--format", "trace", "--session-id", TOOLS]));
    assert!(
        trace[0]["parentUuid"].is_null()
            && trace.windows(2).all(|pair| pair[1]["parentUuid"] == pair[0]["uuid"])
    );
    let blocks: Vec<_> =
        trace.iter().filter_map(|it| it["message"]["content"].as_array()).flatten().collect();
    let ids = |key| blocks.iter().filter_map(|it| it.get(key)).collect::<Vec<_>>();
    assert!(!ids("id").is_empty() && ids("id") == ids("tool_use_id"));
    assert_eq!(
        lines(&sandbox.run(&["export", "--format", "trace"]).succeeds().stdout)[0]["sessionId"],
        CHAIN_TIP
    );
    sandbox.json(&["export", "traces", "--format", "trace", "--source", "cron"]);
    assert_eq!(names(&sandbox, "traces").len(), 2);

    let prompts = lines(&exported(&sandbox, &["--only", "user-prompts", "--session-id", TOOLS]));
    assert!(prompts[0].as_object().unwrap().keys().eq([
        "session_id",
        "index",
        "created_at",
        "role",
        "text",
        "message_id"
    ]));
    assert_eq!(
        prompts.len() as i64,
        count(&sandbox, &format!("messages WHERE session_id = '{TOOLS}' AND role = 'user'"))
    );
}

#[test]
fn stored_text_makes_no_element_of_its_own_in_html() {
    let sandbox = Sandbox::empty();
    let attack = "\"></title></pre><script>a()</script><img src=x onerror=a()>\n\n<iframe src=x>\n\n\
                  ![i](http://127.0.0.1/i) [l](javascript:a()) <http://127.0.0.1/a>\n\n```\" onclick=a()\nx\n```";
    let calls =
        json!([{"id": "c", "function": {"name": attack, "arguments": json!({"a": attack}).to_string()}}]);
    let seed = sandbox.seed();
    seed.chat("other", 1.0, "").session(
        attack,
        2.0,
        "title = id, source = id, model = id, cwd = id, system_prompt = id",
    );
    for role in ["user", "assistant", "tool", "system", attack] {
        seed.message(attack, role, attack, 3.0)
            .with(&format!("reasoning = content, tool_name = content, tool_calls = '{calls}'"));
    }
    seed.message(
        attack,
        "user",
        &format!("\0json:{}", json!([{"type": "image_url", "image_url": {"url": attack}}])),
        4.0,
    );
    drop(seed);
    sandbox.json(&["export", "page.html"]);
    let page = read(&sandbox, "page.html");
    let ours = regex::Regex::new(
        r##"^/?(body|html|nav|main|article|header|footer|section|h1|h2|p|ul|li|a|b|small|code|time|div|span|details|summary|pre|br /)( class="[a-z]+"| id="c\d"| href="#c\d"| dir="auto")*$"##,
    );
    let (head, body) = page.split_once("</head>").unwrap();
    assert!(head.contains("default-src 'none'") && !head.contains("url(") && body.contains("&lt;script&gt;"));
    for tag in body.split('<').skip(1).map(|rest| rest.split('>').next().unwrap()) {
        assert!(ours.as_ref().unwrap().is_match(tag), "<{tag}>");
    }
}

#[test]
fn redaction_covers_the_whole_record_in_every_format() {
    let sandbox = Sandbox::empty();
    let calls = json!([{"id": "c", "function": {"name": "run", "arguments": json!({"command": format!("a\n{KEY}")}).to_string()}}]);
    let seed = sandbox.seed();
    seed.session(
        "s",
        1.0,
        &format!("title = 'key {KEY}', system_prompt = title, model_config = '{{\"api_key\": \"{KEY}\"}}'"),
    );
    seed.message("s", "user", &format!("\0json:{}", json!([{"type": "text", "text": KEY}])), 2.0);
    seed.message("s", "assistant", KEY, 3.0)
        .with(&format!("reasoning = content, api_content = content, tool_calls = '{calls}'"));
    seed.message("s", "tool", KEY, 4.0);
    drop(seed);
    for flags in
        ["jsonl", "md", "qmd", "html", "trace", "jsonl --only user-prompts", "md --only user-prompts"]
    {
        let export = |switch| {
            let flags: Vec<_> =
                ["--session-id", "s", switch, "--format"].into_iter().chain(flags.split(' ')).collect();
            exported(&sandbox, &flags)
        };
        let masked = export("--redact");
        assert!(!masked.contains("ghijklmnop") && masked.contains("sk-abc...2345"), "{flags}: {masked}");
        assert!(export("--no-redact").contains(KEY), "{flags}");
    }
    assert!(!exported(&sandbox, &["--format", "trace"]).contains(KEY));
    sandbox.json(&["export", "--format", "md", "--session-id", "s", "--redact"]);
    assert!(!names(&sandbox, ".").concat().contains("ghijklmnop"));
    Sandbox::new().run_with_input(&["import", "-"], exported(&sandbox, &["--redact"]).as_bytes()).succeeds();
}
