//! Reading, searching, titling and branching the rows that newer releases write.

use super::*;

#[test]
fn notices_are_not_shown_as_the_users_words() {
    let (sandbox, session) = (Sandbox::current(), id("display_kinds"));
    sandbox.seed().message(&session, "user", "[IMPORTANT: Background process proc_2 completed]", 1.8e9);
    let messages = sandbox.json(&["show", &session])["messages"].take();
    let kinds: Vec<_> = items(&messages).iter().map(|it| it["kind"].as_str().unwrap()).collect();
    assert_eq!(kinds.join(" "), "prompt reply tool reply notice notice notice reply prompt notice");
    let text = sandbox.run(&["show", &session]).succeeds().stdout;
    let heads = |name: &str| text.lines().filter(|line| line.starts_with(name)).count();
    assert_eq!((heads("you "), heads("▸ notice ")), (2, 4), "{text}");
    assert_eq!(
        sandbox.json(&["show", &id("skill")])["session"]["preview"],
        "/triage — sort the open tickets"
    );
}

#[test]
fn a_compressed_subagent_is_one_conversation() {
    let sandbox = Sandbox::current();
    let [first, second] = ["long_subagent", "long_subagent_2"].map(id);
    assert_eq!(sandbox.json(&["show", &first])["session"]["id"], second);
    let tree = sandbox.run(&["tree", &first, "--json"]).succeeds().stdout;
    assert_eq!(
        ["\"subagent\"", "\"continuation\""].map(|kind| tree.matches(&format!("\"kind\":{kind}")).count()),
        [1, 1],
        "{tree}"
    );
    let chain = sandbox.run(&["tree", &id("chain_tip")]).succeeds().stdout;
    assert_eq!(chain.matches("Billing refactor").count(), 4, "{chain}");
}

#[test]
fn a_branch_at_a_compacted_message_has_the_first_turns() {
    let (sandbox, session) = (Sandbox::current(), id("compacted_twice"));
    let messages = sandbox.json(&["show", &session])["messages"].take();
    let medlar = items(&messages).iter().find(|it| it["text"].as_str().unwrap().starts_with("One medlar"));
    let branch = sandbox.json(&["branch", &session, "--at", &medlar.unwrap()["id"].to_string()]);
    let texts = shown(&sandbox, branch["id"].as_str().unwrap());
    assert!(
        texts[0].starts_with("Plan an orchard") && texts.last().unwrap().starts_with("One medlar"),
        "{texts:?}"
    );
}

#[test]
fn an_empty_session_that_has_ended_gives_up_its_title() {
    let sandbox = Sandbox::current();
    assert_eq!(sandbox.json(&["title", &id("untitled"), "Scratch"])["title"], "Scratch");
    assert!(sandbox.json(&["show", &id("empty_titled")])["session"]["title"].is_null());
    sandbox.error(&["title", DOCKER, "Scratch"], 1, "conflict");
}

#[test]
fn search_reads_on_where_an_inline_index_was_cut() {
    let sandbox = Sandbox::latest();
    sandbox.sql(
        "DROP TRIGGER messages_fts_insert; DROP TRIGGER messages_fts_trigram_insert;
         CREATE TRIGGER messages_fts_insert AFTER INSERT ON messages BEGIN
           INSERT INTO messages_fts(rowid, content) VALUES (new.id, substr(COALESCE(new.content, ''), 1, 8192)); END;
         CREATE TRIGGER messages_fts_trigram_insert AFTER INSERT ON messages BEGIN
           INSERT INTO messages_fts_trigram(rowid, content) VALUES (new.id, substr(COALESCE(new.content, ''), 1, 8192)); END",
    );
    sandbox.seed().message(DOCKER, "tool", &format!("{} quokka", "filler ".repeat(1_300)), 1.8e9);
    assert_eq!(sandbox.ids(&["search", "quokka"]), [DOCKER]);
}
