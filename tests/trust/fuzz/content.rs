//! What `messages.content` and `messages.tool_calls` can hold.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{CAP, for_each_seed, mutate, pick, soup};
use crate::support::Sandbox;

const TOKENS: &[&str] = &[
    "kiln ",
    "\0json:",
    "{",
    "}",
    "[",
    "]",
    "\"",
    "\\u",
    "\\ud83d",
    "\\ude00",
    "\\u001b",
    "null",
    "data:",
    ";base64,",
    "====",
    "[CONTEXT SUMMARY]:",
    "\n--- END OF CONTEXT SUMMARY",
    "[PRIOR CONTEXT",
    "[END OF PRIOR CONTEXT — COMPACTION SUMMARY BELOW]",
    "\n```",
    "\n> ",
    "\n| a |\n|-|",
    "<script>",
    "\x1b]0;",
    "sk-a1B2a1B2a1B2a1B2a1B2",
    "password=",
];
const KEYS: &[&str] =
    &["type", "text", "content", "image_url", "url", "source", "data", "function", "name", "arguments", "id"];

fn any_json(random: &mut Rng, depth: u32) -> Value {
    match random.u8(..if depth == 0 { 3 } else { 7 }) {
        0 => [json!(null), json!(-1.5), json!(true)][random.usize(..3)].clone(),
        1 => pick(random, KEYS).into(),
        2 => soup(random, TOKENS, 6).into(),
        3 => (0..random.usize(..4)).map(|_| any_json(random, depth - 1)).collect(),
        _ => (0..random.usize(..4)).map(|_| (pick(random, KEYS), any_json(random, depth - 1))).collect(),
    }
}

fn any_cell(random: &mut Rng, prefix: &str) -> Vec<u8> {
    let json = format!("{prefix}{}", any_json(random, 4));
    match random.u8(..10) {
        0 => format!("{prefix}{}", "[".repeat(random.usize(..5_000))).into(),
        1..=3 => soup(random, TOKENS, 20).into(),
        4..=6 => mutate(random, json.as_bytes(), TOKENS),
        _ => json.into(),
    }
}

#[test]
fn any_content_is_shown_harmlessly_searched_and_exported() {
    for_each_seed(|random| {
        let sandbox = Sandbox::empty();
        let seed = sandbox.seed();
        seed.session("s", 1e9, "");
        for _ in 0..60 {
            let insert = "INSERT INTO messages (session_id, role, content, tool_calls, timestamp)
                          VALUES ('s', ?, CAST(? AS TEXT), CAST(? AS TEXT), 1e9)";
            let (role, calls) =
                (pick(random, &["user", "assistant", "tool"]), random.bool().then(|| any_cell(random, "")));
            seed.db.execute(insert, (role, any_cell(random, "\0json:"), calls)).unwrap();
        }
        drop(seed);
        let answer = |command: &[&str]| sandbox.run_within(CAP, command, b"").succeeds();
        assert_eq!(answer(&["show", "s", "--raw"]).json()["messages"].as_array().unwrap().len(), 60);
        assert!(answer(&["search", "kiln", "--hits=-1"]).json().is_array());
        let shown = sandbox.run(&["show", "s", "--expand"]).succeeds().stdout;
        assert_eq!(
            shown.chars().find(|c| c.is_control() && !matches!(c, '\n' | '\t') || *c == '\u{202e}'),
            None
        );
        let export = |flags: &[&str]| sandbox.run(&[&["export", "-"], flags].concat()).succeeds().stdout;
        assert!(!export(&["--format", "html"]).contains("<script"));
        for line in export(&["--format", "trace"]).lines().chain(export(&["--redact"]).lines()) {
            assert!(serde_json::from_str::<serde::de::IgnoredAny>(line).is_ok(), "{line}");
        }
        let copy = Sandbox::empty();
        assert_eq!(
            copy.run_within(CAP, &["import", "-"], export(&[]).as_bytes()).succeeds().json()["messages"],
            60
        );
    });
}

#[test]
fn the_text_of_parts_reads_back_as_it_was_written() {
    for_each_seed(|random| {
        let (sandbox, texts) = (Sandbox::empty(), [(); 60].map(|()| soup(random, TOKENS, 10)));
        let seed = sandbox.seed();
        seed.session("s", 1e9, "");
        for text in &texts {
            // Python escapes all that is not ASCII, and can cut an emoji in half.
            let escaped: String = text.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect();
            seed.message(
                "s",
                "tool",
                &format!("\0json:[{{\"type\": \"text\", \"text\": \"<{escaped}\\ud83d\"}}]"),
                1e9,
            );
        }
        drop(seed);
        let shown = sandbox.json(&["show", "s", "--raw"]);
        for (at, text) in texts.iter().enumerate() {
            assert_eq!(shown["messages"][at]["text"], format!("<{text}\u{fffd}"));
        }
    });
}
