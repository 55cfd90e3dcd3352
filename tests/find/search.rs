//! What `search` finds, and in which order.

use super::{T, assert_includes, hit_ids, hits, items};
use crate::support::{RELEASES, Sandbox, Terminal, expected, now};

/// One untitled conversation whose messages have the ids 1, 2 and so on.
fn saying(texts: &[&str]) -> Sandbox {
    let sandbox = Sandbox::empty();
    let seed = sandbox.seed();
    seed.session("s", T, "");
    for text in texts {
        seed.message("s", "assistant", text, T);
    }
    sandbox
}

#[test]
fn hits_include_those_of_each_release() {
    for release in RELEASES {
        let (sandbox, expected) = (Sandbox::release(release), expected(release));
        sandbox.untouched(|| hits(&sandbox, "docker 迁移 OR kiln"));

        for (query, theirs) in expected["search"].as_object().unwrap() {
            assert_includes(&sandbox, query, theirs);
        }
        for (query, ids) in expected["search_tool_role"].as_object().into_iter().flatten() {
            let ours = hit_ids(&sandbox, query);
            assert!(items(ids).iter().all(|id| ours.contains(&id.as_i64().unwrap())), "{release}: {query}");
        }
        assert_eq!(hits(&sandbox, "absentword OR walrus").len(), 0);
    }
    assert_eq!(hits(&Sandbox::latest(), "zeppelin").len(), 0, "that message was rewound");
}

#[test]
fn a_word_of_any_length_is_found_where_only_trigrams_know_of_it() {
    for word in ["quickbrownfxjmps", "aaaaaaaaaaaaaaaa", "abababababababab"] {
        for length in 3..=word.len() {
            let word = &word[..length];
            let sandbox =
                saying(&[&format!("灯塔{word}"), &format!("灯塔{} {}", &word[..2], &word[2..length - 1])]);
            assert_eq!(hit_ids(&sandbox, word), [1], "{word}");
        }
    }
}

#[test]
fn a_conversation_whose_messages_have_no_sound_time_ranks_by_its_start() {
    let sandbox = Sandbox::empty();
    (sandbox.seed().session("newer", T, "").message("newer", "user", "papaya", T).with("timestamp = 'junk'"))
        .session("older", T - 9.0, "")
        .message("older", "user", "papaya", T - 9.0);
    assert_eq!(sandbox.json(&["search", "papaya"])[0]["id"], "newer");
}

#[test]
fn punctuation_is_text() {
    let texts = [
        "set the oven-timer",
        "see lib/glaze.rs",
        "it won't fire",
        "edit ~/.kilnrc",
        "at 80% heat",
        "a 5\" tile",
    ];
    let sandbox = saying(&[&texts[..], &["the kilnrc won at 80 degrees in the oven"]].concat());
    for (id, query) in (1..).zip(["oven-timer", "b/glaze.rs", "won't", ".kilnrc", "80%", "\""]) {
        assert_eq!(hit_ids(&sandbox, query), [id], "{query}");
    }
    for query in
        ["(", "*", "NEAR(a b)", "a:b:", "\"\"", "-", "^", "{x}", "' OR 1=1 --", "\\", "\u{301}", "%", "NOT"]
    {
        assert_eq!(sandbox.run(&["search", "--", query]).succeeds().stderr, "", "{query}");
    }
}

#[test]
fn what_only_hermes_reading_finds_comes_last() {
    let sandbox = saying(&["take note of it", "note: hot", "notes", "the oven timer", "an oven-timer"]);
    let order = |query| hits(&sandbox, query).iter().map(|hit| hit["message_id"].clone()).collect::<Vec<_>>();
    assert_eq!(order("note:"), [2, 1]);
    assert_eq!(order("oven-timer"), [5, 4]);
}

#[test]
fn operators_apply_within_one_message() {
    let sandbox = saying(&["red clay", "red glaze", "clay, red", "blue glazed"]);
    for (query, ids) in [
        ("red clay", &[1, 3][..]),
        ("red AND glaze", &[2]),
        ("\"red clay\"", &[1]),
        ("red -clay", &[2]),
        ("red NOT glaze", &[1, 3]),
        ("blue OR red glaze", &[2, 4]),
        ("gla*", &[2, 4]),
        ("clay blue", &[]),
        ("laze", &[]),
    ] {
        assert_eq!(hit_ids(&sandbox, query), ids, "{query}");
    }
}

#[test]
fn names_match_in_part_and_titles_with_typos() {
    let sandbox = Sandbox::empty();
    (sandbox.seed().chat("20260601_aaa111", T, "title = 'Kubernetes upgrade'"))
        .session("untitled", T, "")
        .message("untitled", "user", "Redeploy the gateway", T)
        .message("untitled", "user", "and undeploy it", T + 1.0);
    for query in [
        "kube",
        "netes",
        "ku",
        "kuberentes",
        "upgarde kubernets",
        "kubrnets",
        "kuxbernextes",
        "ubernetxs",
        "aaa",
        "aaa11",
        "20260601_",
    ] {
        assert_eq!(sandbox.ids(&["search", query]), ["20260601_aaa111"], "{query}");
    }
    assert_eq!(sandbox.ids(&["search", "titled"]), ["untitled"]);
    assert_eq!(sandbox.ids(&["search", "ga"]), ["untitled"]);
    assert_eq!(hit_ids(&sandbox, "deploy"), [2], "the inside of a word counts in the first prompt alone");
    for query in ["kbrnts", "kube -upgrade", "kube role:user", " "] {
        assert_eq!(sandbox.ids(&["search", query]), [""; 0], "{query}");
    }
}

#[test]
fn titles_come_before_speech_and_speech_before_tool_output() {
    let sandbox = Sandbox::empty();
    (sandbox.seed().chat("titled", T, "title = 'The kiln'"))
        .chat("said", T + 1.0, "")
        .message("said", "tool", "kiln", T + 1.0)
        .message("said", "user", "light the kiln", T + 1.0)
        .chat("output", T + 2.0, "")
        .message("output", "tool", "kiln kiln", T + 2.0);
    let rows = sandbox.json(&["search", "kiln", "--hits", "1"]);
    assert_eq!(sandbox.ids(&["search", "kiln"]), ["titled", "said", "output"]);
    assert_eq!(items(&rows[1]["hits"]).len(), 1);
    assert_eq!(
        (&rows[1]["hits"][0]["snippet"], &rows[1]["hit_count"]),
        (&"light the kiln".into(), &2.into())
    );
    assert_eq!(sandbox.ids(&["search", "kiln", "--sort", "active", "--limit", "2"]), ["output", "said"]);
    assert_eq!(sandbox.ids(&["search", "kiln", "--role", "user"]), ["said"]);
}

#[test]
fn a_message_kept_through_three_generations_is_one_hit() {
    let sandbox = Sandbox::empty();
    let seed = sandbox.seed();
    for (generation, id) in ["one", "two", "three"].into_iter().enumerate() {
        let at = T + 10.0 * generation as f64;
        let links = [
            "end_reason = 'compression'",
            "end_reason = 'compression', parent_session_id = 'one'",
            "parent_session_id = 'two'",
        ];
        seed.session(id, at, links[generation]).message(id, "user", "mind the kiln", at);
        if generation > 0 {
            seed.message(id, "user", "[CONTEXT SUMMARY]: earlier turns", at);
        }
        seed.message(id, "assistant", id, at).message(id, "user", "more clay", at + 1.0);
        seed.message(id, "assistant", &format!("done with {id}"), at + 2.0);
    }
    drop(seed);
    assert_eq!(sandbox.ids(&["search", "kiln"]), ["three"]);
    assert_eq!(hit_ids(&sandbox, "kiln"), [1]);
    assert_eq!(hit_ids(&sandbox, "clay"), [3, 8, 13], "what a person really repeats is kept");
}

#[test]
fn no_cron_job_or_long_session_crowds_out_a_person() {
    let sandbox = Sandbox::empty();
    let seed = sandbox.seed();
    seed.chat("person", T, "").message("person", "tool", "the kiln is cold", T).session("long", T + 1.0, "");
    for _ in 0..1_200 {
        seed.message("long", "assistant", "kiln", T + 1.0);
    }
    for run in 0..400 {
        let id = format!("cron_watch_20260601_{run:06}");
        seed.session(&id, T + 2.0, &format!("source = 'cron', title = 'Kiln watch · {run}'"));
        seed.message(&id, "assistant", "kiln report", T + 2.0);
    }
    drop(seed);
    assert_eq!(sandbox.ids(&["search", "kiln", "--limit", "4"])[2..], ["long", "person"]);
}

#[test]
fn filter_words_equal_the_flags() {
    let sandbox = Sandbox::empty();
    let work = sandbox.path("work");
    (sandbox.seed().chat("chat", now(), "source = 'telegram', model = 'nous/hermes-4'"))
        .chat("old", T, &format!("archived = 1, cwd = '{}/a b/c'", work.display()))
        .message("old", "user", "prompt colour:red", T);
    for (word, flags, found) in [
        ("source:telegram", &["--source", "telegram"][..], "chat"),
        ("model:HERMES", &["--model", "HERMES"], "chat"),
        ("in:\"a b\"", &["--cwd", "a b"], "old"),
        ("since:7d", &["--newer-than", "7d"], "chat"),
        ("before:2026-06-01", &["--before", "2026-06-01"], "old"),
        ("is:archived", &["--archived"], "old"),
    ] {
        assert_eq!(sandbox.ids(&["search", "prompt", word]), [found], "{word}");
        assert_eq!(sandbox.ids(&[&["search", "prompt"], flags].concat()), [found], "{word}");
    }
    assert_eq!(sandbox.ids(&["search", "source:telegram"]), ["chat"]);
    assert_eq!(sandbox.ids(&["search", "colour:red"]), ["old"]);
    assert_eq!(sandbox.ids(&["search", "prompt is:pinned"]), [""; 0]);
    let outcome = sandbox.run(&["search", "prompt since:", "--json"]).succeeds();
    assert_eq!(items(&outcome.json()).len(), 2);
    assert!(outcome.stderr.contains("since: is ignored"), "{}", outcome.stderr);
}

#[test]
fn a_filter_word_that_cannot_apply_is_refused() {
    let sandbox = Sandbox::empty();
    (sandbox.seed().chat("chat", T, "source = 'telegram'")).chat("own", T + 1.0, "source = 'MyApp'").chat(
        "typed",
        T + 2.0,
        "source = 'cli'",
    );
    for (line, word) in [
        ("source:telegram source:cron", "source:cron"),
        ("source:telegram OR source:cli", "source:cli"),
        ("-is:sleepy", "-is:sleepy"),
        ("NOT is:sleepy", "NOT is:sleepy"),
        ("is:sleepy", "is:sleepy"),
        ("prompt since:soon", "since:soon"),
        ("source:", "source:"),
    ] {
        assert!(sandbox.error(&["search", "--", line], 2, "usage").contains(word), "{line}");
    }
    for (line, found) in [
        ("source:Telegram AND source:telegram", ["chat"]),
        ("source:Telegram", ["chat"]),
        ("source:MyApp", ["own"]),
        ("absent source:cli OR prompt", ["typed"]),
    ] {
        let outcome = sandbox.run(&["search", "--json", "--", line]).succeeds();
        let rows = outcome.json();
        assert_eq!(
            items(&rows).iter().map(|row| row["id"].as_str().unwrap()).collect::<Vec<_>>(),
            found,
            "{line}"
        );
        assert_eq!(outcome.stderr, "", "{line}");
    }
}

#[test]
fn straight_and_curly_apostrophes_are_the_same() {
    let sandbox = saying(&["I don't know", "I don’t know", "用don‘t", "done", "say ‘kiln’"]);
    sandbox.seed().message("s", "tool", r#"{"out": "I don\u2019t know"}"#, T);
    for query in ["don't", "don’t", "on't"] {
        assert_eq!(hit_ids(&sandbox, query), [1, 2, 3, 6], "{query}");
    }
    assert_eq!(hit_ids(&sandbox, "\"don't know\""), [1, 2, 6]);
    assert_eq!(hit_ids(&sandbox, "'kiln'"), [5]);
}

#[test]
fn hits_that_two_threads_share_are_each_found_once() {
    let sandbox = Sandbox::empty();
    let seed = sandbox.seed();
    for n in 0..300 {
        let id = format!("s{n}");
        seed.session(&id, T, "").message(&id, "assistant", "kiln", T).message(&id, "assistant", "kilns", T);
    }
    drop(seed);
    // With `kiln`, the second pass suggests too many to share.
    assert_eq!(hit_ids(&sandbox, "kiln"), Vec::from_iter(1..=600));
    assert_eq!(hit_ids(&sandbox, "kilns"), Vec::from_iter((2..=600).step_by(2)));
}

#[test]
fn failures_are_errors_and_a_missing_store_is_empty() {
    assert_eq!(Sandbox::new().ids(&["search", "kiln OR 灯"]), [""; 0]);
    Sandbox::damaged("messages-root-lost").error(&["search", "docker"], 1, "damaged");
}

#[test]
fn output_is_marked_for_a_terminal_and_harmless_everywhere() {
    let sandbox = saying(&["the\tkiln \x1b]0;owned\x07is\nhot"]);
    let piped = sandbox.run(&["search", "kiln"]).succeeds().stdout;
    assert_eq!(piped, "s\t1\tassistant\tthe kiln ]0;owned is hot\tthe kiln ␛]0;owned␇is\tdefault\n");
    let mut terminal = Terminal::petasos(&sandbox, &["search", "kiln"], (80, 24));
    terminal.sees("assistant  the kiln ]0;owned is hot");
    assert!(terminal.output().contains("\x1b[1;33mkiln\x1b[0m"));
    assert_eq!(terminal.exit_code(), 0);
}
