use serde_json::{Value, json};

use super::{CHAIN_ROOT, CHAIN_TIP, DOCKER};
use crate::support::{HeldStore, RELEASES, Sandbox};

/// The live messages without what ties them to their place.
fn history(sandbox: &Sandbox, session: &Value) -> Vec<Value> {
    let mut messages =
        sandbox.json(&["show", session.as_str().unwrap(), "--raw"])["messages"].as_array().unwrap().clone();
    for message in &mut messages {
        (message["id"], message["session_id"]) = (Value::Null, Value::Null);
    }
    messages
}

fn message_id(sandbox: &Sandbox, condition: &str) -> String {
    sandbox.value::<i64>(&format!("SELECT min(id) FROM messages WHERE {condition}")).to_string()
}

#[test]
fn a_branch_is_a_listed_copy_that_leaves_its_parent_alone_on_every_release() {
    for release in RELEASES {
        let sandbox = Sandbox::release(release);
        let parent = sandbox.json(&["show", DOCKER])["session"].clone();
        let branch = sandbox.json(&["branch", DOCKER]);
        assert_eq!(history(&sandbox, &branch["id"]), history(&sandbox, &parent["id"]), "{release}");
        assert_eq!((&branch["title"], &branch["cwd"]), (&json!("Fix Docker build #2"), &parent["cwd"]));
        let counters = format!(
            "SELECT message_count || ' ' || tool_call_count FROM sessions WHERE id = {}",
            branch["id"]
        );
        assert_eq!(sandbox.value::<String>(&counters.replace('"', "'")), "12 4");
        assert_eq!(
            sandbox.json(&["list"])[0]["id"],
            branch["id"],
            "it is new, whatever the age of its messages"
        );

        let after = &sandbox.json(&["show", DOCKER])["session"];
        assert_eq!(after["end_reason"], if release < "0.16" { "branched" } else { "cli_close" });
        assert_eq!(after["ended_at"], parent["ended_at"]);
        sandbox.script("hermes", "exit 0");
        assert_eq!(sandbox.json(&["resume", "Fix Docker build", "--dry-run"])["id"], DOCKER);
    }
}

#[test]
fn a_cut_never_parts_a_call_from_its_result() {
    let sandbox = Sandbox::latest();
    for (at, kept) in [("1", 1), ("2", 4), ("3", 4), ("4", 4), ("5", 5)] {
        assert_eq!(sandbox.json(&["branch", DOCKER, "--at", at])["message_count"], kept, "at {at}");
    }
}

#[test]
fn a_branch_from_an_earlier_segment_hangs_on_the_live_end() {
    let sandbox = Sandbox::latest();
    let branch = sandbox.json(&[
        "branch",
        CHAIN_ROOT,
        "--at",
        &message_id(&sandbox, "content = 'Go ahead.'"),
        "--title",
        "Again",
    ]);
    assert_eq!(
        (&branch["parent_id"], &branch["kind"], &branch["title"]),
        (&json!(CHAIN_TIP), &json!("branch"), &json!("Again"))
    );
    assert_eq!(history(&sandbox, &branch["id"]).last().unwrap()["text"], "Go ahead.");
    assert_eq!(sandbox.json(&["show", CHAIN_ROOT])["session"]["id"], CHAIN_TIP);
}

#[test]
fn compacted_and_rewound_rows_do_not_become_live_unless_the_cut_is_among_them() {
    let sandbox = Sandbox::latest();
    assert_eq!(sandbox.json(&["branch", "Log parser"])["message_count"], 4);
    assert_eq!(sandbox.json(&["branch", "100% test_coverage"])["message_count"], 4);
    let before_compaction = sandbox.json(&[
        "branch",
        "Log parser",
        "--at",
        &message_id(&sandbox, "content = 'Handle gzip too.'"),
    ]);
    assert_eq!(history(&sandbox, &before_compaction["id"]).len(), 3);
    let rewound = message_id(&sandbox, "content = 'Deleted.'");
    assert!(
        sandbox
            .error(&["branch", "100% test_coverage", "--at", &rewound], 1, "not_found")
            .contains("rewound")
    );
}

#[test]
fn a_refused_branch_leaves_nothing_behind() {
    let sandbox = Sandbox::latest();
    sandbox.untouched(|| {
        sandbox.error(&["branch", DOCKER, "--title", "Log parser"], 1, "conflict");
        sandbox.error(&["branch", DOCKER, "--at", "20"], 1, "not_found");
        sandbox.error(&["branch", "20260624"], 1, "conflict");
    });
}

#[test]
fn a_copied_image_is_indexed_as_the_stores_own_sqlite_would() {
    let sandbox = Sandbox::latest();
    let newest_size = "SELECT hex(sz) FROM messages_fts_trigram_docsize JOIN messages USING (id)
                       WHERE instr(CAST(content AS BLOB), x'00') = 1 ORDER BY id DESC";
    sandbox.json(&["branch", "20260613"]);
    assert_eq!(sandbox.value::<String>(newest_size), "00", "SQLite 3.40 stops at the NUL");

    // The tests' own SQLite reads on, as Hermes' does after an upgrade.
    sandbox.seed().chat("newer", 1.0, "").message("newer", "user", "\0json:[\"after the upgrade\"]", 2.0);
    sandbox.json(&["branch", "20260613_131334_5c72dc"]);
    assert_ne!(sandbox.value::<String>(newest_size), "00");
}

#[test]
fn a_tokenizer_that_we_lack_refuses_the_branch_and_nothing_else() {
    let sandbox = Sandbox::latest();
    sandbox.sql(
        "CREATE VIRTUAL TABLE messages_fts_cjk USING fts5(content, tokenize='unicode61');
         CREATE TRIGGER messages_fts_cjk_insert AFTER INSERT ON messages BEGIN
             INSERT INTO messages_fts_cjk(rowid, content) VALUES (new.id, new.content); END;
         PRAGMA writable_schema = ON;
         UPDATE sqlite_master SET sql = replace(sql, 'unicode61', 'cjk_unicode61') WHERE name = 'messages_fts_cjk'",
    );
    let error = sandbox.untouched(|| sandbox.error(&["branch", DOCKER], 1, "unsupported"));
    assert!(
        error.contains("no such tokenizer: cjk_unicode61") && error.contains("libfts5_cjk.so"),
        "{error}"
    );
    sandbox.json(&["title", DOCKER, "Still possible"]);
}

#[test]
fn a_history_too_long_for_one_short_transaction_waits_for_hermes_to_stop() {
    let sandbox = Sandbox::empty();
    sandbox.sql("DROP TRIGGER messages_fts_trigram_insert");
    sandbox.seed().chat("long", 1.0, "").message("long", "assistant", &" ".repeat(17 << 20), 2.0);
    let hermes = HeldStore::open(&sandbox.store());
    assert!(sandbox.error(&["branch", "long"], 75, "busy").contains(&hermes.pid().to_string()));
    hermes.close();
    assert_eq!(sandbox.json(&["branch", "long"])["message_count"], 2);
}

#[test]
#[ignore = "needs the upstream store"]
fn upstream_branches_keep_the_indexes_sound_and_respect_a_live_lease() {
    let sandbox = Sandbox::upstream();
    assert!(sandbox.error(&["branch", CHAIN_TIP, "--wait", "0"], 75, "busy").contains("fixture-live"));
    for session in [DOCKER, "20260707", "Long build log"] {
        sandbox.json(&["branch", session]);
    }
    assert_eq!(sandbox.value::<i64>("SELECT count(*) - count(DISTINCT message_uid) FROM messages"), 0);
    sandbox.sql("INSERT INTO messages_fts(messages_fts, rank) VALUES ('integrity-check', 1)");
}
