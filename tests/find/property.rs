//! Search against a plain scan, on random text and queries.

use petasos::Clock;
use petasos::model::Filter;
use petasos::query::search::{Query, Search, Sort};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use super::{LAYOUTS, T, reindex};
use crate::support::Sandbox;

const PIECES: &[&str] = &[
    "kiln",
    "Kilns",
    "lime",
    "glaze",
    "CLAY",
    "灯塔",
    "看海",
    "Печь",
    "печка",
    "80%",
    "lib/",
    "won't",
    " ",
    " ",
    " ",
    "\n",
    "\t",
    ", ",
    "\"",
    "\\ ",
    "_",
    "😀",
];
const WORDS: &[&str] = &[
    "kiln",
    "kilns",
    "iln",
    "lim",
    "glaze",
    "clay",
    "灯",
    "灯塔",
    "塔看海",
    "печ",
    "ечь",
    "0%",
    "b/",
    "n't",
    "😀",
];

/// A word begins where no letter or digit of a spaced script stands before it.
fn sees(text: &str, word: &str) -> bool {
    let spaced = |c: char| c.is_alphanumeric() && c < '\u{2e80}';
    let text = text.to_lowercase();
    text.match_indices(word).any(|(at, _)| !word.chars().all(spaced) || !text[..at].ends_with(spaced))
}

/// JSON as Python writes it.
fn ascii_json(value: &serde_json::Value) -> String {
    let units = value.to_string().encode_utf16().collect::<Vec<_>>();
    units
        .iter()
        .map(|unit| if *unit < 128 { char::from(*unit as u8).into() } else { format!("\\u{unit:04x}") })
        .collect()
}

fn store(sandbox: &Sandbox, messages: &[(u8, String)]) {
    let seed = sandbox.seed();

    seed.session("s", T, "").session("c", T, "source = 'cron'");
    for (form, text) in messages {
        match form {
            0 => seed.message("s", "assistant", text, T),
            1 => seed.message("c", "assistant", text, T),
            2 => seed.message("s", "tool", &json!({ "out": text }).to_string(), T),
            3 => seed.message("s", "tool", &ascii_json(&json!({ "out": text })), T),
            4 => seed.message(
                "s",
                "assistant",
                &format!("\0json:{}", ascii_json(&json!([{ "text": text }]))),
                T,
            ),
            5 => seed.message("s", "tool", &(". ".repeat(4_090) + text), T),
            _ => {
                let call =
                    json!([{ "function": { "name": "f", "arguments": ascii_json(&json!({ "a": text })) } }]);
                let cell = format!("tool_calls = '{}'", call.to_string().replace('\'', "''"));
                seed.message("s", "assistant", "", T).with(&cell)
            }
        };
    }
}

fn found(sandbox: &Sandbox, line: &str) -> Vec<i64> {
    let before = sandbox.value::<i64>("SELECT min(id) - 1 FROM messages WHERE session_id IN ('s', 'c')");
    let query = Query::parse(line, Filter::default(), &Clock::system(), &sandbox.environment());
    let results =
        Search::new(query, Sort::Relevance, None).finish(&sandbox.reader(), None, &mut drop).unwrap();
    let hits = results.rows.iter().flat_map(|row| &row.hits);
    assert!(hits.clone().all(|hit| hit.marks.iter().all(|mark| hit.snippet.get(mark.clone()).is_some())));
    let ours = hits.filter(|hit| ["s", "c"].contains(&&*hit.session_id));
    let mut ids: Vec<_> = ours.map(|hit| hit.message_id - before).collect();
    ids.sort_unstable();
    ids
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 8, rng_seed: prop::test_runner::RngSeed::Fixed(6), failure_persistence: None, max_shrink_iters: 200,
        ..Default::default()
    })]

    #[test]
    fn search_equals_a_plain_scan(
                messages in prop::collection::vec(
            (0..7u8, prop::collection::vec(select(PIECES), 0..10).prop_map(|pieces| pieces.concat())), 1..40),
        queries in prop::collection::vec((select(WORDS), 0..4u8, select(WORDS)), 12),
    ) {
        let made = LAYOUTS.map(|layout| (Sandbox::empty(), Some(layout)));
        let released = ["0.20.6", "0.21.3", "0.22.2"].map(|release| (Sandbox::release_kept(release), None));
        let sandboxes: Vec<_> = made.into_iter().chain(released).collect();
        for (sandbox, layout) in &sandboxes {
            store(sandbox, &messages);
            layout.inspect(|layout| reindex(sandbox, *layout));
        }
        for (one, operator, other) in queries {
            let (line, holds): (_, fn(bool, bool) -> bool) = match operator {
                0 => (one.to_owned(), |one, _| one),
                1 => (format!("{one} {other}"), |one, other| one && other),
                2 => (format!("{one} OR {other}"), |one, other| one || other),
                _ => (format!("{one} -{other}"), |one, other| one && !other),
            };
            let scanned = (1..).zip(&messages).filter(|(_, (_, text))| holds(sees(text, one), sees(text, other)));
            let scanned: Vec<i64> = scanned.map(|(id, _)| id).collect();
            for (sandbox, layout) in &sandboxes {
                prop_assert_eq!(&found(sandbox, &line), &scanned, "{} on {:?}", line, layout);
            }
        }
    }
}
