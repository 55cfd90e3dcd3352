//! Against the real Hermes.

use serde_json::json;

use super::*;
use crate::support::RealHermes;

fn theirs(hermes: &RealHermes, sandbox: &Sandbox, flags: &[&str]) -> String {
    hermes.run(sandbox, &[&["sessions", "export", "-"], flags].concat()).succeeds().stdout
}

/// The records without what Hermes works out as it exports, or leaves as a bare key where petasos gives the text.
fn stored_parts(export: &str) -> Vec<Value> {
    let mut records = lines(export);
    for record in records.iter_mut().filter_map(Value::as_object_mut) {
        record.retain(|key, _| {
            !["timings", "_branched_from", "_reset_from", "tool_names"].contains(&key.as_str())
        });
        for message in record.get_mut("messages").and_then(Value::as_array_mut).into_iter().flatten() {
            let mark = message["_compressed_summary"].take();
            message["_compressed_summary"] = (mark == 1 || mark == true).into();
        }
    }
    records
}

#[track_caller]
fn assert_searches_and_resumes(hermes: &RealHermes, sandbox: &Sandbox) {
    hermes.assert_finds_it_sound(sandbox);
    let hits = hermes.ask(sandbox, "[len(db.search_messages(word)) > 0 for word in ('docker', '数据库')]");
    assert_eq!(hits, json!([true, true]));
    let _model = hermes.serve_model(sandbox);
    let first: String = sandbox.value(&format!(
        "SELECT content FROM messages WHERE session_id = '{TOOLS}' AND role = 'user' ORDER BY id"
    ));
    hermes.run(sandbox, &["chat", "--resume", TOOLS, "-Q", "-q", "and now?"]).succeeds();
    assert!(fs::read_to_string(sandbox.path("model.log")).unwrap().contains(&first[..30]));
    assert_eq!(count(sandbox, &format!("messages WHERE session_id = '{TOOLS}' AND content = 'and now?'")), 1);
}

#[test]
#[ignore = "needs a real Hermes"]
fn our_jsonl_equals_hermes() {
    let (hermes, sandbox) = RealHermes::with_its_store();
    let named = ["multimodal", "chain_tip"].map(|name| hermes.id(name));
    let named = named.each_ref().map(|id| ["--session-id", id]);
    let mut choices = vec![&[][..], &named[0], &named[1]];
    if hermes.minor() >= 18 {
        choices.extend([&["--only", "user-prompts", "--session-id", TOOLS][..], &["--source", "cron"]]);
    }
    for flags in choices {
        let [theirs, ours] =
            [theirs(&hermes, &sandbox, flags), exported(&sandbox, flags)].map(|it| stored_parts(&it));
        assert_eq!(theirs, ours, "{flags:?}");
    }
    if hermes.minor() >= 18 {
        let flags = ["--format", "trace", "--session-id", TOOLS];
        let bodies = |text: String| {
            lines(&text).iter().map(|it| json!([it["type"], it["message"]])).collect::<Vec<_>>()
        };
        assert_eq!(bodies(theirs(&hermes, &sandbox, &flags)), bodies(exported(&sandbox, &flags)));
        sandbox.json(&["export", "ours.md", "--session-id", TOOLS]);
        let verify = format!(
            "__import__('hermes_cli.session_export_md').session_export_md.verify_export_file('ours.md', db.export_session('{TOOLS}'))"
        );
        assert_eq!(hermes.ask(&sandbox, &verify), json!([true, "ok"]));
    }
}

#[test]
#[ignore = "needs a real Hermes"]
fn a_delete_leaves_what_hermes_leaves() {
    let ((hermes, ours), (_, other)) = (RealHermes::with_its_store(), RealHermes::with_its_store());
    let ids = ["delegator", "branch_parent", "multimodal"].map(|name| hermes.id(name));
    ours.json(&["delete", "-y", &ids[0], &ids[1], &ids[2]]);
    hermes.assert_finds_it_sound(&ours);
    hermes.ask(&other, &format!("[db.delete_session(id) for id in {ids:?}]"));
    assert_eq!(dump(&ours), dump(&other));
}

#[test]
#[ignore = "needs a real Hermes"]
fn hermes_uses_what_was_restored_after_it_migrated_the_store() {
    let mut sandbox = Sandbox::release("0.13.0");
    let hermes = RealHermes::install(&mut sandbox);
    sandbox.json(&PRUNE_ALL);
    hermes.ask(&sandbox, "[db.create_session('new', 'cli'), db.append_message('new', 'user', 'meanwhile')]");
    assert_eq!(sandbox.json(&["undo"])["sessions"], 27);
    sandbox.json(&["optimize", "--force"]);
    assert_searches_and_resumes(&hermes, &sandbox);
}

#[test]
#[ignore = "needs a real Hermes"]
fn hermes_uses_its_own_export_imported_into_a_fresh_home() {
    let ((hermes, source), mut fresh) = (RealHermes::with_its_store(), Sandbox::new());
    RealHermes::install(&mut fresh);
    fresh.run_with_input(&["import", "-"], theirs(&hermes, &source, &[]).as_bytes()).succeeds();
    assert_searches_and_resumes(&hermes, &fresh);
}

#[test]
#[ignore = "needs a real Hermes"]
fn hermes_resumes_and_searches_what_was_scrubbed() {
    let (hermes, sandbox) = RealHermes::with_its_store();
    super::secrets::leak(&sandbox);
    // The SQLite of the tests has indexed a message in parts otherwise than Hermes' would.
    let rebuild = "INSERT INTO messages_fts_trigram(messages_fts_trigram) VALUES ('rebuild')";
    hermes.ask(&sandbox, &format!("[db._conn.execute({rebuild:?}).rowcount, db._conn.commit()]"));
    hermes.assert_finds_it_sound(&sandbox);
    assert_eq!(sandbox.json(&["secrets", "--scrub", "-y"])["copies_left"], json!([]));
    assert_searches_and_resumes(&hermes, &sandbox);
    let sent = fs::read_to_string(sandbox.path("model.log")).unwrap();
    assert!(sent.contains("[key removed by petasos]") && !sent.contains(super::secrets::KEY));
}
