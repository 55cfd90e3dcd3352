//! The real Hermes on stores that petasos has mended.

use serde_json::json;

use super::fixtures::CASES;
use super::overwrite;
use crate::support::{RealHermes, Sandbox};

const APPEND_AND_SEARCH: &str = "[db.create_session('after', 'cli'), db.append_message('after', 'user', 'marknew'), \
    [len(db.search_messages(word)) for word in ('mark030', 'mark050', 'mark064', 'marknew')], \
    [len(db.get_messages_as_conversation(row['id'])) for row in db.list_sessions_rich(limit=99) if row['id'] != 'after']][2:]";

#[test]
#[ignore = "needs a real Hermes"]
fn hermes_opens_searches_and_appends_to_every_mended_store() {
    for name in CASES.iter().map(|case| case.name).chain(["all-zeros"]) {
        let mut sandbox = Sandbox::damaged(name);
        let hermes = RealHermes::install(&mut sandbox);
        sandbox.json(&["repair"]);
        let expected =
            if name == "all-zeros" { json!([[0, 0, 0, 1], []]) } else { json!([[1, 1, 1, 1], vec![8; 8]]) };
        assert_eq!(hermes.ask(&sandbox, APPEND_AND_SEARCH), expected, "{name}");
        hermes.assert_finds_it_sound(&sandbox);
    }
}

#[test]
#[ignore = "needs a real Hermes"]
fn hermes_finds_its_own_store_sound_after_a_salvage_and_a_restore() {
    let (hermes, sandbox) = RealHermes::with_its_store();
    let listed = || hermes.ask(&sandbox, "db.list_sessions_rich(limit=99)");
    let (before, backup) = (listed(), sandbox.json(&["backup"]));
    overwrite(&sandbox.store(), 0, &[7; 100]);
    for command in [&["repair"][..], &["restore", "--yes", backup["path"].as_str().unwrap()]] {
        sandbox.json(command);
        assert_eq!(listed(), before);
        hermes.assert_finds_it_sound(&sandbox);
    }
}

#[test]
#[ignore = "needs a real Hermes"]
fn an_index_that_lost_a_trigger_works_again_once_hermes_has_opened_it() {
    let (hermes, sandbox) = RealHermes::with_its_store();
    sandbox.sql("DROP TRIGGER messages_fts_insert");
    sandbox.json(&["repair"]);
    hermes.ask(&sandbox, "len(db.search_messages('docker'))");
    // From 0.20, that word stands late in a long tool result.
    let holders: Vec<String> =
        sandbox.column("SELECT session_id FROM messages WHERE content LIKE '%quokka%'");
    let search =
        format!("[[db.delete_session(id) for id in {holders:?}], len(db.search_messages('quokka'))][1]");
    assert_eq!(hermes.ask(&sandbox, &search), 0);
    sandbox.json(&["doctor", "--deep"]);
}
