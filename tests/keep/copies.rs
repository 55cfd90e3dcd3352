//! What Hermes has deleted reads as it did before.

use std::fs;

use serde_json::json;

use super::*;
use crate::support::{RELEASES, Terminal, label};

/// The answers of every command that reads.
fn all_answers(sandbox: &Sandbox, release: &str) -> Vec<(String, Value)> {
    let mut commands = vec![
        ALL.to_vec(),
        vec!["list", "--sort", "started"],
        vec!["list", "--min-messages", "6", "--max-tool-calls", "1"],
        vec!["pinned"],
        vec!["stats"],
        vec!["insights", "--days", "0"],
    ];
    commands.extend(
        ["docker", "the", "billing", "build -pip", "窑", "2026"]
            .map(|words| vec!["search", words, "--limit", "-1", "--hits", "-1"]),
    );
    let related = ["branch", "chain_root", "subagent"].map(|name| label(release, name));
    commands.extend(related.iter().map(|id| vec!["tree", id]));
    let ids = sandbox.ids(&ALL);
    commands.extend(ids.iter().map(|id| vec!["show", id]));
    let mut answers: Vec<_> =
        commands.iter().map(|words| (words.join(" "), without_whereabouts(sandbox.json(words)))).collect();
    let export = sandbox.run(&[
        "export",
        "-",
        "--format",
        "trace",
        "--session-id",
        CHAIN_ROOT,
        "--lineage",
        "logical",
    ]);
    answers.push(("trace".into(), export.succeeds().stdout.lines().count().into()));
    answers
}

#[test]
fn whatever_part_hermes_deletes_every_answer_is_as_before_on_every_release() {
    for release in RELEASES {
        let sandbox = Sandbox::release(release);
        let (before, export) = (
            all_answers(&sandbox, release),
            sandbox.run(&["export", "-", "--include-inactive"]).succeeds().stdout,
        );
        assert_eq!(sandbox.untouched(|| sandbox.keep(&["--dry-run"])), sandbox.keep(&[]));
        sandbox.assert_kept_store_is_sound();
        assert!(matches!(sandbox.keep(&[]), [0, 0, 15..=99]), "{release}");
        let [parent, subagent] = ["branch_parent", "subagent"].map(|name| label(release, name));
        for part in [format!("id IN ('{CHAIN_ROOT}', '{parent}', '{subagent}', '{DOCKER}')"), "1".into()] {
            sandbox.let_hermes_delete(&part);
            let after = sandbox.untouched(|| all_answers(&sandbox, release));
            after
                .iter()
                .zip(&before)
                .for_each(|(after, before)| assert_eq!(after, before, "{release}, {part}"));
            sandbox.keep(&[]);
        }
        let records = |text: &str| {
            let mut all: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
            // A store of an older release has neither, and an export of all rows needs them for a copy.
            for message in all.iter_mut().flat_map(|it| it["messages"].as_array_mut().unwrap()) {
                message.as_object_mut().unwrap().retain(|name, value| {
                    !matches!((&**name, value.as_i64()), ("active", Some(1)) | ("compacted", Some(0)))
                });
            }
            all
        };
        let again = sandbox.run(&["export", "-", "--include-inactive"]).succeeds().stdout;
        records(&again)
            .iter()
            .zip(records(&export))
            .for_each(|(copy, original)| assert_eq!(*copy, original, "{release}"));
        assert_eq!(again.lines().count(), export.lines().count());
        let row = sandbox.row(&label(release, "chain_tip"));
        assert_eq!(
            [&row["kept"], &row["only_kept"], &row["expires_at"]],
            [&json!(true), &json!(true), &Value::Null]
        );
    }
}

#[test]
fn a_name_or_a_filter_takes_a_conversation_with_its_segments_and_subagents() {
    let sandbox = Sandbox::current();
    assert_eq!(sandbox.keep(&[CHAIN_ROOT, DELEGATOR]), [2, 0, 0]);
    let copied = |id: &str| {
        sandbox.kept_db().prepare("SELECT 1 FROM sessions WHERE id = ?").unwrap().exists([id]).unwrap()
    };
    assert!(copied(CHAIN_TIP) && copied(SUBAGENT) && !copied(BRANCH));
    let cron = sandbox.ids(&["list", "--source", "cron"]);
    assert_eq!(sandbox.keep(&["--source", "cron"]), [cron.len() as u64, 0, 0]);
    assert_eq!(sandbox.ids(&["list", "--kept", "--source", "cron"]), cron);
    assert_eq!(sandbox.ids(&["search", "is:kept source:cron"]), cron);
    assert!(!sandbox.ids(&["list", "--kept", "--limit", "-1"]).contains(&BRANCH.to_owned()));
    sandbox.untouched(|| {
        sandbox.error(&["keep", DOCKER, "no such one"], 1, "not_found");
        sandbox.error(&["keep", DOCKER, "--source", "cli"], 2, "usage");
        sandbox.error(&["keep", "--restore"], 2, "usage");
        sandbox.error(&["export", sandbox.kept_path().to_str().unwrap(), "--force"], 2, "usage");
    });
}

#[test]
fn columns_and_tables_of_a_later_hermes_and_side_files_are_kept_and_come_back() {
    let sandbox = with_a_chat();
    sandbox.sql(
        "ALTER TABLE messages ADD COLUMN \"a\"\"b\" WEIRD DEFAULT 'x'; UPDATE messages SET \"a\"\"b\" = x'00ff';
         CREATE TABLE notes (owner TEXT REFERENCES sessions(id) ON DELETE CASCADE, text);
         INSERT INTO notes VALUES ('chat', CAST(x'ff' AS TEXT)); INSERT INTO state_meta VALUES ('goal:chat', 'fire it')",
    );
    let file = sandbox.home.join("sessions/session_chat.json");
    fs::create_dir(file.parent().unwrap()).unwrap();
    fs::write(&file, "{}").unwrap();
    assert_eq!(sandbox.keep(&[]), [1, 0, 0]);
    fs::write(&file, "{\"more\": 1}").unwrap();
    assert_eq!(sandbox.keep(&[]), [0, 1, 0]);
    let cells = || {
        let sql =
            "SELECT id || hex(\"a\"\"b\") FROM messages UNION ALL SELECT typeof(text) || hex(text) FROM notes
                   UNION ALL SELECT value FROM state_meta WHERE key = 'goal:chat'";
        (sandbox.column::<String>(sql), fs::read(&file).ok())
    };
    let before = cells();
    sandbox.let_hermes_delete("1");
    sandbox.sql("DELETE FROM state_meta WHERE key = 'goal:chat'");
    fs::remove_file(&file).unwrap();
    assert_eq!(sandbox.json(&["keep", "--restore", "Kiln"])[0]["only_kept"], false);
    assert_eq!(cells(), before);
    for path in [sandbox.kept_path(), sandbox.home.join(".petasos/kept/sessions/session_chat.json")] {
        assert_eq!(
            std::os::unix::fs::PermissionsExt::mode(&path.metadata().unwrap().permissions()) & 0o077,
            0
        );
    }
}

#[test]
fn a_pin_keeps_a_copy_and_an_older_pin_gets_one_with_the_next_action() {
    let (sandbox, older) = (Sandbox::latest(), label("0.19.0", "delegator"));
    assert_eq!(sandbox.json(&["pin", DOCKER])[0]["kept"], true);
    fs::write(
        sandbox.home.join(".petasos/pins.json"),
        json!({"version": 1, "sessions": [DOCKER, &*older]}).to_string(),
    )
    .unwrap();
    assert_eq!(sandbox.untouched(|| sandbox.row(&older))["kept"], false);
    sandbox.seed().message(DOCKER, "user", "a later turn", 2e9);
    sandbox.json(&["title", CHAIN_ROOT, "Anything"]);
    sandbox.let_hermes_delete("1");
    assert_eq!(sandbox.ids(&["pinned"]), [DOCKER, &*older]);
    assert_eq!(sandbox.texts(DOCKER).last().unwrap(), "a later turn");
    assert_eq!(sandbox.json(&["unpin", &older])[0]["pinned"], false);
    assert_eq!((sandbox.ids(&["pinned"]), sandbox.ids(&ALL).len()), (vec![DOCKER.to_owned()], 2));
}

#[test]
fn the_browser_offers_keep_until_nothing_is_at_risk_and_marks_what_is_only_kept() {
    let sandbox = with_a_chat();
    let mut terminal = Terminal::petasos(&sandbox, &[], (120, 32));
    sandbox.untouched(|| _ = terminal.sees("Hermes will delete 1 conversation").sees("/keep makes copies"));
    terminal.enter("/keep").sees("Kept 1 new conversation").sees_no("Hermes will delete");
    sandbox.seed().message("chat", "user", "five", 1e9 + 9.0);
    terminal.sees("/keep makes copies");
    sandbox.let_hermes_delete("1");
    terminal.sees("◇ Kiln").sees("only kept").sees("four").sees_no("Hermes will delete");
    terminal.enter("/restore").sees("Brought 1 conversation back").sees_no("◇ Kiln");
    terminal.enter("/tag Pots").sees("#pots");
    terminal.enter("/maintain").sees("would copy 1 conversation").send("y").sees("copied 1 conversation");
}
