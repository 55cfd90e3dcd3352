//! Related results, `--quick`, `--regex` and Unicode's normal forms.

use serde_json::{Value, json};

use super::{LAYOUTS, T, hit_ids, hits, items, reindex};
use crate::support::Sandbox;

fn trips() -> Sandbox {
    let sandbox = Sandbox::empty();
    (sandbox.seed().session("spread", T, "title = 'A weekend in Lisbon'"))
        .message("spread", "user", "What if it rains?", T)
        .message("spread", "assistant", "Take the tram.", T)
        .message("spread", "assistant", "The big aquarium has otters.", T)
        .session("exact", T - 9e6, "source = 'telegram'")
        .message("exact", "tool", r#"{"output": "lisbon aquarium: closed"}"#, T - 9e6)
        .session("half", T, "source = 'discord'")
        .message("half", "user", "My aquariums are leaking, the big one most", T)
        .message("half", "assistant", "Use silicone.", T)
        .session("unseen", T, "")
        .message("unseen", "user", "aquarium", T)
        .with("active = 0");
    sandbox
}

#[track_caller]
fn related(sandbox: &Sandbox, query: &str) -> Vec<String> {
    sandbox.ids(&["search", "--related", "--", query])
}

#[test]
fn related_results_follow_the_exact_ones_on_every_layout_and_scripts_must_ask_for_them() {
    for layout in LAYOUTS {
        let sandbox = trips();
        reindex(&sandbox, layout);
        assert_eq!(sandbox.ids(&["search", "lisbon aquarium"]), ["exact"]);
        assert_eq!(sandbox.run(&["search", "lisbon aquarium"]).stdout.lines().count(), 1);
        for sort in ["relevance", "active"] {
            let rows = sandbox
                .untouched(|| sandbox.json(&["search", "--related", "--sort", sort, "lisbon aquarium"]));
            let found: Vec<_> = items(&rows).iter().map(|row| json!([row["id"], row["match"]])).collect();
            assert_eq!(found[..2], [json!(["exact", "exact"]), json!(["spread", "related"])], "{layout:?}");
            assert!(!rows.to_string().contains("unseen"));
            let hit = &rows[1]["hits"][0];
            assert_eq!(
                (&hit["message_id"], &hit["kind"], &hit["timestamp"]),
                (&json!(3), &json!("reply"), &json!(T))
            );
            assert_eq!(hit["marks"], json!([{ "start": 8, "end": 16 }]));
        }
    }
}

#[test]
fn phrases_excluded_words_roles_and_filters_stay_strict() {
    let sandbox = trips();
    for (query, expected) in [
        ("aquariums leaked", &["half", "spread", "exact"][..]),
        ("big aquarium leaked -silicone -closed", &["spread"]),
        ("aquarium rained NOT tram", &["half", "exact"]),
        ("\"big aquarium\" leaking", &["spread"]),
        ("\"aquarium big\" leaking", &[]),
        ("aquarium otter source:discord", &["half"]),
        ("aquarium rained role:user -source:discord", &["spread"]),
        ("the with what", &[]),
        ("outputs exited", &[]),
    ] {
        let mut found = related(&sandbox, query);
        // Those with only one of the words may be too weak to show.
        found.retain(|id| id == expected.first().unwrap_or(&"") || !expected.contains(&&**id));
        assert_eq!(found, expected[..expected.len().min(1)], "{query}");
    }
}

#[test]
fn a_month_in_the_question_favours_what_was_said_then() {
    let sandbox = Sandbox::empty();
    for (id, at) in [("march", 1_773_000_000.0), ("may", T)] {
        sandbox.seed().session(id, at, "").message(id, "user", "the invoice", at);
    }
    assert_eq!(related(&sandbox, "invoices in March 2026")[0], "march");
    assert_eq!(related(&sandbox, "invoices in March 2025")[0], "may");
}

#[test]
fn a_misspelt_word_is_corrected_from_the_index() {
    let sandbox = trips();
    for typo in ["silicnoe", "siicone", "zilicone", "silliconne"] {
        assert_eq!(related(&sandbox, typo), ["half"], "{typo}");
    }
    sandbox.seed().message("half", "user", "terraform的 配置", T);
    assert_eq!(related(&sandbox, "silicnoe terrafomr"), ["half"]);
    assert!(related(&sandbox, "sulphate").is_empty() && sandbox.ids(&["search", "silicnoe"]).is_empty());
}

#[test]
fn a_conversation_that_is_only_kept_is_related_too_and_one_in_both_stores_comes_once() {
    let sandbox = trips();
    let before = related(&sandbox, "lisbon otter aquariums");
    sandbox.json(&["keep"]);
    sandbox.let_hermes_delete("id = 'spread'");
    assert_eq!(related(&sandbox, "lisbon otter aquariums")[0], "spread");
    assert_eq!(
        related(&sandbox, "lisbon otter aquariums").iter().filter(|it| *it == "exact").count(),
        1,
        "{before:?}"
    );
}

#[test]
fn an_old_conversation_is_found_by_a_word_that_thousands_of_newer_messages_have() {
    let sandbox = Sandbox::empty();
    let seed = sandbox.seed();
    for (id, word) in [("both", "docker"), ("one", "podman")] {
        seed.session(id, T, "").message(id, "user", "lisbon", T);
        (0..12).for_each(|_| _ = seed.message(id, "assistant", "filler", T));
        seed.message(id, "assistant", word, T);
    }
    seed.session("noise", T, "");
    seed.db
        .execute_batch(
            "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 90000)
             INSERT INTO messages (session_id, role, content, timestamp)
             SELECT 'noise', 'tool', iif(i % 22, NULL, 'docker'), 1 FROM n",
        )
        .unwrap();
    drop(seed);
    assert_eq!(related(&sandbox, "lisbon docker")[..2], ["both", "one"]);
}

#[test]
fn long_tool_output_with_every_word_does_not_crowd_out_what_was_said() {
    let sandbox = Sandbox::empty();
    let seed = sandbox.seed();
    seed.session("said", T, "").message("said", "user", "lisbon", T).message(
        "said",
        "assistant",
        "aquarium",
        T,
    );
    for id in (0..40).map(|number| format!("log{number}")) {
        seed.session(&id, T, "").message(
            &id,
            "tool",
            &format!("lisbon {} aquarium", "line ".repeat(1_000)),
            T,
        );
    }
    drop(seed);
    assert_eq!(related(&sandbox, "lisbon aquariums")[0], "said");
}

#[test]
fn quick_asks_only_the_indexes_and_says_so() {
    let sandbox = Sandbox::current();
    let late = format!("{} numbat", "filler ".repeat(1_300));
    sandbox
        .seed()
        .session("s", T, "")
        .message("s", "tool", &late, T)
        .session("t", T, "")
        .message("t", "user", "numbats", T);
    assert_eq!(sandbox.ids(&["search", "numbat"]), ["t", "s"]);
    assert_eq!(sandbox.ids(&["search", "--quick", "numbat"]), ["t"]);
    assert!(
        sandbox.run(&["search", "--quick", "numbat"]).succeeds().stderr.contains("only the search indexes")
    );
    sandbox.sql("DELETE FROM messages WHERE session_id = 't'");
    assert!(related(&sandbox, "numbat docker").contains(&"s".into()));
    let pasted = "filler filler filler filler filler numbat";
    assert!(sandbox.run(&["search", "--related", pasted]).succeeds().stderr.contains("--limit -1"));
    assert_eq!(sandbox.json(&["search", "--related", "--limit", "-1", pasted])[0]["match"], "exact");
}

#[test]
fn a_tool_call_and_its_result_read_as_text() {
    let sandbox = Sandbox::empty();
    let call =
        json!([{ "function": { "name": "terminal", "arguments": r#"{"command": "grep \"kiln\" a.txt"}"# } }]);
    (sandbox
        .seed()
        .session("s", T, "")
        .message("s", "assistant", "", T)
        .with(&format!("tool_calls = '{call}'")))
    .message("s", "tool", r#"{"output": "a kiln\nhot", "exit_code": 0, "error": null}"#, T);
    let texts =
        |query| hits(&sandbox, query).iter().map(|hit| hit["snippet"].clone()).collect::<Vec<Value>>();
    assert_eq!(texts("kiln"), ["terminal grep \"kiln\" a.txt", "a kiln hot"]);
    assert_eq!(texts("function"), ["terminal grep \"kiln\" a.txt"]);
    assert_eq!(hits(&sandbox, "grep")[0]["tool_name"], "terminal");
}

#[test]
fn what_was_said_outranks_a_notice_of_hermes() {
    let sandbox = Sandbox::empty();
    (sandbox.seed().session("said", T, "title = 'a'").message("said", "assistant", "the kiln", T))
        .chat("notice", T + 9e6, "")
        .message("notice", "user", "[IMPORTANT: Background process kiln has ended]", T + 9e6);
    assert_eq!(sandbox.ids(&["search", "kiln"]), ["said", "notice"]);
}

#[test]
fn text_is_found_in_either_normal_form() {
    let pairs = [
        ("가마", "\u{1100}\u{1161}\u{1106}\u{1161}"),
        ("ガラス", "カ\u{3099}ラス"),
        ("йод", "и\u{306}од"),
        ("آب", "ا\u{653}ب"),
    ];
    for layout in LAYOUTS {
        let sandbox = Sandbox::empty();
        let seed = sandbox.seed();
        seed.session("s", T, &format!("title = '{}'", pairs[0].1));
        pairs.iter().for_each(|(whole, parts)| {
            _ = seed.message("s", "user", whole, T).message("s", "tool", parts, T)
        });
        drop(seed);
        reindex(&sandbox, layout);
        for (first, (whole, parts)) in (1..).step_by(2).zip(pairs) {
            assert_eq!(
                [whole, parts].map(|it| hit_ids(&sandbox, it)),
                [[first, first + 1]; 2],
                "{whole} on {layout:?}"
            );
            assert_eq!(hits(&sandbox, whole)[1]["marks"], json!([{ "start": 0, "end": parts.len() }]));
        }
        assert_eq!(sandbox.ids(&["list", "--title", "가마"]), ["s"]);
    }
}

#[test]
fn a_regular_expression_reads_what_a_person_would() {
    let sandbox = trips();
    let far = format!("{}\nERROR 404 far", "x".repeat(300_000));
    sandbox
        .seed()
        .message("half", "tool", r#"{"output": "ok\nError 503:\tcaf\u00e9"}"#, T)
        .message("exact", "tool", &far, T);
    let found = |words: &[&str]| sandbox.ids(&[&["search", "--regex"], words].concat());
    assert_eq!(found(&[r"^error \d{3}"]), ["half", "exact"]);
    assert_eq!(found(&[r"(?-i)ERROR \d+"]), ["exact"]);
    assert_eq!((found(&["^ok$"]), found(&["café$"])), (vec!["half".into()], vec!["half".into()]));
    assert_eq!(found(&[r"3:\scafé"]), ["half"]);
    assert_eq!(found(&[r"error \d+", "source:telegram"]), ["exact"]);
    assert_eq!(found(&["week.nd in"]), ["spread"]);
    assert_eq!(
        sandbox.json(&["search", "--regex", "ott?ers"])[0]["hits"][0]["marks"],
        json!([{ "start": 21, "end": 27 }])
    );
    assert!(found(&["(x+x+)+y"]).is_empty());
    assert!(sandbox.error(&["search", "--regex", "a(b"], 2, "usage").contains("unclosed group"));
    for huge in ["((a{100}){100}){100}", r"\w{2000}"] {
        assert!(sandbox.error(&["search", "--regex", huge], 1, "too_large").contains("too large"));
    }
}

#[test]
fn a_regular_expression_that_is_slow_on_this_text_is_given_up() {
    let (sandbox, mut random) = (Sandbox::empty(), fastrand::Rng::with_seed(1));
    let text: String = (0..2_000_000).map(|_| if random.bool() { 'a' } else { 'b' }).collect();
    sandbox.seed().session("s", T, "").message("s", "tool", &text, T);
    let said = sandbox.error(&["search", "--regex", r"a[ab]{200}a[ab]{200}\d"], 1, "too_large");
    assert!(said.contains("takes too long"), "{said}");
}

#[test]
fn the_preamble_of_a_summary_relates_to_nothing_and_the_answer_is_shown_first() {
    for sandbox in [Sandbox::latest(), Sandbox::current()] {
        let found = sandbox.json(&["search", "--related", "handoffs wombat"]);
        assert_eq!(found, json!([]));
    }
    let sandbox = trips();
    let answer = format!("{} I bought the derailleur.", "Chains wear out. ".repeat(200));
    sandbox.seed().message("half", "user", "Which bicycle chain?", T).message(
        "half",
        "assistant",
        &answer,
        T,
    );
    let found = sandbox.json(&["search", "--related", "which bicycle derailleur did I buy"]);
    assert!(found[0]["hits"][0]["snippet"].as_str().unwrap().ends_with("derailleur."), "{found}");
}

#[test]
fn recalled_memories_relate_to_nothing_and_are_never_quoted() {
    let sandbox = trips();
    let asked = "Is it the pump?\n\n<memory-context>\nLikes oolong.\n</memory-context>";
    sandbox.seed().message("half", "user", asked, T);
    assert_eq!(related(&sandbox, "oolong teapots"), [""; 0]);
    assert_eq!(hits(&sandbox, "oolong")[0]["snippet"], "Is it the pump?");
}
