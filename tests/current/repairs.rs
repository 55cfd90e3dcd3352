//! Doctor and repair on the newer layouts.

use super::*;
use crate::doctor::zero_pages;
use crate::support::UPGRADED;

#[test]
fn a_rebuilt_index_of_0_21_still_matches_its_triggers() {
    let sandbox = Sandbox::release_kept("0.21.3");
    zero_pages(&sandbox, "name = 'messages_fts_data' AND pagetype = 'leaf'");
    assert_eq!(sandbox.json(&["repair"])["repaired"], true);
    assert_eq!(sandbox.json(&["repair"])["repaired"], false);
    // The tool result with this word is longer than the index takes.
    sandbox.sql("DELETE FROM messages WHERE content LIKE '%quokka%'");
    assert_eq!(sandbox.value::<i64>("SELECT count(*) FROM messages_fts('quokka')"), 0);
    sandbox.sql("INSERT INTO messages_fts(messages_fts) VALUES ('integrity-check')");
}

#[test]
fn keys_into_lost_prompts_are_cleared() {
    let sandbox = Sandbox::release_kept("0.22.2");
    zero_pages(&sandbox, "name = 'system_prompts'");
    sandbox.json(&["repair"]);
    assert_eq!(sandbox.value::<i64>("SELECT count(*) FROM pragma_foreign_key_check"), 0);
    sandbox.json(&["branch", DOCKER]);

    let sandbox = Sandbox::release_kept("0.22.2");
    sandbox.sql("PRAGMA foreign_keys = OFF; DELETE FROM system_prompts");
    assert_eq!(findings(&sandbox, "prompts")[0]["severity"], "error");
    sandbox.json(&["repair"]);
    assert_eq!(findings(&sandbox, "prompts"), [] as [Value; 0]);
}

#[test]
fn the_page_that_defines_the_messages_can_be_lost() {
    for release in ["0.22.2", UPGRADED] {
        let sandbox = Sandbox::release_kept(release);
        let contents =
            "SELECT json_array(id, session_id, content, active, display_kind, message_uid) FROM messages";
        let before: Vec<String> = sandbox.column(contents);
        let bytes = std::fs::read(sandbox.store()).unwrap();
        let defines = |page: &[u8]| page.windows(23).any(|part| part == b"CREATE TABLE messages (");
        let pages = bytes.chunks(4_096).enumerate().filter(|(_, page)| defines(page));
        let pages: Vec<_> = pages.map(|(at, _)| (at + 1).to_string()).collect();
        zero_pages(&sandbox, &format!("name = 'sqlite_schema' AND pageno IN ({})", pages.join(",")));
        sandbox.json(&["repair"]);
        assert_eq!(sandbox.column::<String>(contents), before, "{release}");
        assert_eq!(sandbox.json(&["repair"])["repaired"], false);
    }
}

#[test]
fn an_interrupted_conversion_is_for_hermes_own_command_to_finish() {
    let sandbox = Sandbox::release_kept("0.22.2");
    sandbox.sql(
        "INSERT INTO state_meta VALUES ('fts_rebuild_high_water', '100'), ('fts_rebuild_progress', '10')",
    );
    assert!(sandbox.run(&["doctor"]).succeeds().stdout.contains("hermes sessions optimize-storage"));
}

#[test]
fn a_newer_schema_is_read_and_no_rule_of_it_is_guessed() {
    let sandbox = Sandbox::release_kept("0.22.2");
    sandbox.sql("UPDATE schema_version SET version = 40; ALTER TABLE messages ADD mood; CREATE TABLE session_admissions (other)");
    sandbox.configure("");
    assert!(sandbox.ids(&["list", "--limit", "-1"]).len() > 30);
    assert!(sandbox.ids(&["search", "overnight"]).contains(&DOCKER.into()));
    assert!(findings(&sandbox, "schema").iter().any(|it| it["message"].as_str().unwrap().contains("newer")));
    sandbox.sql("DROP TRIGGER messages_fts_insert");
    let definitions = || sandbox.column::<String>("SELECT sql FROM sqlite_master WHERE sql NOT NULL");
    let before = definitions();
    sandbox.run(&["repair"]);
    assert_eq!(definitions(), before);
}
