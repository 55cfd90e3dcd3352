//! The same answers on every index layout, and with indexes that are broken.

use super::{LAYOUTS, T, assert_includes, hit_ids, reindex};
use crate::support::{Sandbox, expected};

#[test]
fn every_layout_finds_a_word_wherever_a_reader_sees_it_begin() {
    for layout in LAYOUTS {
        let sandbox = Sandbox::empty();
        let call = r#"[{"function":{"name":"note","arguments":"{\"text\": \"\\u706f\\u5854 caf\\u00e9\\nkiln\"}"}}]"#;
        (sandbox.seed().session("s", T, "").session("nightly", T, "source = 'cron'"))
            .message("s", "user", "灯塔", T)
            .message("s", "assistant", "明天去灯塔看海", T)
            .message("s", "assistant", "", T)
            .with(&format!("tool_calls = '{call}'"))
            .message("s", "tool", r#"{"output": "hot\nkilns \u001b[31mfailed\u001b[0m"}"#, T)
            .message("nightly", "assistant", "用kiln烧制, Cafés, СВОДКА", T)
            .message("s", "user", "\0json:[{\"type\":\"text\",\"text\":\"\\u770bkiln \\u0421\\u0432\\u043e\\u0434\\u043a\\u0430\"}]", T)
            .message("s", "tool", &format!("{} quokka", "filler ".repeat(1_300)), T)
            .message("s", "assistant", "limekiln unfailed", T);
        reindex(&sandbox, layout);
        for (query, ids) in [
            ("灯塔", &[1, 2, 3][..]),
            ("塔", &[1, 2, 3]),
            ("灯塔看", &[2]),
            ("kiln", &[3, 4, 5, 6]),
            ("\"hot kilns\"", &[4]),
            ("failed", &[4]),
            ("cafe", &[3, 5]),
            ("CAFÉ", &[3, 5]),
            ("свод", &[5, 6]),
            ("quokka", &[7]),
        ] {
            assert_eq!(hit_ids(&sandbox, query), ids, "{query} on {layout:?}");
        }
    }
}

#[test]
fn an_index_that_holds_only_the_last_messages_is_scanned_past() {
    let sandbox = Sandbox::empty();
    let seed = sandbox.seed();
    seed.session("s", T, "");
    for _ in 0..101 {
        seed.message("s", "assistant", "用kiln烧", T);
    }
    drop(seed);
    sandbox.sql("DELETE FROM messages WHERE id = 50");
    assert_eq!(sandbox.run(&["search", "kiln"]).succeeds().stderr, "", "a deleted message is no fault");
    sandbox.sql("DELETE FROM messages_fts_trigram WHERE rowid < 100");
    assert_eq!(hit_ids(&sandbox, "kiln").len(), 100);
    assert!(sandbox.run(&["search", "kiln"]).succeeds().stderr.contains("index is incomplete"));
}

#[test]
fn damaged_indexes_hide_nothing() {
    let healthy = Sandbox::damaged("healthy");
    for name in ["fts-garbage", "fts-out-of-step"] {
        let sandbox = Sandbox::damaged(name);
        for query in ["mark06", "valve", "\"firing log\"", "mark061:", "on"] {
            let (ours, sound) = (sandbox.untouched(|| hit_ids(&sandbox, query)), hit_ids(&healthy, query));
            assert!(!sound.is_empty() && sound.iter().all(|id| ours.contains(id)), "{query} in {name}");
        }
    }
    let stderr = Sandbox::damaged("fts-garbage").run(&["search", "valve"]).succeeds().stderr;
    assert!(stderr.contains("petasos doctor"), "{stderr}");
}

#[test]
#[ignore = "needs the upstream store"]
fn upstream_hits_include_those_past_the_indexed_prefix() {
    let sandbox = Sandbox::upstream();
    assert_eq!(sandbox.untouched(|| sandbox.ids(&["search", "quokka"])), ["20260710_100000_d15b1a"]);
    for (query, theirs) in expected("0.19.0")["search"].as_object().unwrap() {
        assert_includes(&sandbox, query, theirs);
    }
    let sessions: i64 = sandbox.value("SELECT count(*) FROM sessions");
    assert_eq!(sandbox.json(&["insights", "--days", "0"])["total_sessions"], sessions);
    assert_eq!(sandbox.json(&["tree", "20260710_080000_5e5e7a01"])["children"][0]["kind"], "reset");
}
