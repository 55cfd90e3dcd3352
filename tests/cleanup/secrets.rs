//! `secrets`, and `secrets --scrub`.

use serde_json::json;

use super::*;
use crate::support::{HeldStore, RELEASES, Terminal, key};

pub(super) const KEY: &str = "sk-ant-api03-Zq8mK2vLp9Rt4Wn7Yb3c";
/// It has no shape that gives it away, and letters that JSON escapes.
const PASSWORD: &str = r#"tr0ub"4dor\and7"#;
const LEAKY: &str = "leaky";
const MARKER: &str = "[key removed by petasos]";

/// Puts the key in a prompt, a tool call, a message with an image, a title and a side file.
pub(super) fn leak(sandbox: &Sandbox) {
    let call = json!([{"id": "c9", "type": "function", "function": {"name": "terminal",
        "arguments": json!({"command": format!("login {PASSWORD}\n{KEY}")}).to_string()}}]);
    let parts = format!("\0json:{}", json!([{"type": "text", "text": format!("see {KEY} here")}]));
    let (db, first) = (sandbox.db(), "(SELECT min(id) FROM messages WHERE session_id = ?2 AND role = ?3)");
    for (change, value, role) in [
        ("content = content || ' with ' || ?1", KEY.to_owned(), "user"),
        ("reasoning = ?1", call.to_string(), "assistant"),
    ] {
        assert_eq!(
            db.execute(&format!("UPDATE messages SET {change} WHERE id = {first}"), (value, TOOLS, role)),
            Ok(1)
        );
    }
    sandbox.seed().chat(LEAKY, 1_780_000_000.0, ENDED);
    let insert = "INSERT INTO messages (session_id, role, content, tool_calls, timestamp) VALUES (?, 'assistant', ?, ?, 1780000100)";
    db.execute(insert, (LEAKY, parts, call.to_string())).unwrap();
    db.execute("UPDATE sessions SET title = 'Use ' || ? WHERE id = ?", (KEY, LEAKY)).unwrap();
    put(sandbox, &format!("sessions/{TOOLS}.jsonl"), json!({"content": KEY}).to_string());
}

/// The files of the home that have the key's telling part, in any case.
fn files_with_key(sandbox: &Sandbox) -> Vec<String> {
    let has =
        |bytes: &[u8]| memchr::memmem::find(&bytes.to_ascii_lowercase(), b"zq8mk2vlp9rt4wn7yb3c").is_some();
    let paths =
        sandbox.files().into_iter().filter(|(_, bytes)| has(bytes)).map(|(path, _)| sandbox.home.join(path));
    paths.map(|path| path.display().to_string()).collect()
}

fn findings(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.untouched(|| sandbox.json(&["secrets"]))["findings"].as_array().unwrap().clone()
}

#[test]
fn keys_are_found_by_shape_and_by_env_everywhere_and_never_printed() {
    let sandbox = Sandbox::latest();
    assert_eq!(findings(&sandbox), [json!(null); 0]);
    leak(&sandbox);
    fs::write(
        sandbox.home.join(".env"),
        format!("\u{feff}DB_PASSWORD='{PASSWORD}'\r\nMODEL=docker\r\nAPI_KEY=Docker\r\n"),
    )
    .unwrap();
    sandbox.json(&["delete", LEAKY, "-y"]);
    let all = findings(&sandbox);
    let of = |kind: &str| -> Vec<_> {
        all.iter().filter(|it| it["kind"] == kind).map(|it| it["place"].as_str().unwrap()).collect()
    };
    assert_eq!(of("DB_PASSWORD of .env"), ["store", "trash"]);
    assert!(
        ["store", "trash", "side_file"].iter().all(|place| of("Anthropic key").contains(place)),
        "{all:?}"
    );
    assert_eq!(of("DB_PASSWORD of .env").len() + of("Anthropic key").len(), all.len());
    let prompt: i64 = sandbox.value(&format!("SELECT id FROM messages WHERE content LIKE '%{KEY}'"));
    let first = json!([all[0]["masked"], all[0]["session_id"], all[0]["message_id"]]);
    assert_eq!(first, json!(["sk-ant...Yb3c", TOOLS, prompt]));
    let plain = sandbox.run(&["secrets"]).succeeds();
    assert!(plain.stderr.contains("Revoke") && plain.stdout.lines().count() == all.len());
    assert!(!format!("{}{all:?}{}", plain.stdout, sandbox.log()).contains("Zq8mK2"));
}

#[test]
fn a_scrub_leaves_the_key_only_in_the_files_that_it_names_on_every_release() {
    for release in RELEASES {
        let sandbox = Sandbox::release_kept(release);
        leak(&sandbox);
        fs::write(sandbox.home.join(".env"), format!("DB_PASSWORD='{PASSWORD}'\nMODEL_KEY={KEY}\n")).unwrap();
        sandbox.json(&["backup"]);
        sandbox.json(&["branch", LEAKY, "--title", "Copy"]);
        sandbox.json(&["keep"]);
        assert!(findings(&sandbox).iter().any(|it| it["place"] == "kept"), "{release}");
        sandbox.json(&["delete", LEAKY, "-y"]);
        let messages = count(&sandbox, "messages");
        sandbox.untouched(|| {
            sandbox.error(&["secrets", "--scrub"], 2, "usage");
            sandbox.error(&["secrets", "--scrub", "-y", "0000000000"], 1, "not_found");
            assert_eq!(sandbox.json(&["secrets", "--scrub", "--dry-run"])["scrubbed"], 0);
        });

        let done = sandbox.json(&["secrets", "--scrub", "-y"]);
        assert_eq!(done["copies_left"], json!(files_with_key(&sandbox)), "{release}");
        let backups = sandbox
            .json(&["backups"])
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["path"].clone())
            .collect::<Vec<_>>();
        let others = done["copies_left"].as_array().unwrap().iter().filter(|path| !backups.contains(path));
        assert_eq!(others.collect::<Vec<_>>(), [&json!(sandbox.home.join(".env"))], "{release}");
        assert_eq!((findings(&sandbox).len(), count(&sandbox, "messages")), (0, messages), "{release}");
        assert_eq!(sandbox.ids(&["search", "Zq8mK2vLp9"]), [""; 0]);
        sandbox.json(&["undo"]);
        let shown = sandbox.json(&["show", LEAKY]);
        let changed = shown["messages"].as_array().unwrap().last().unwrap().to_string();
        assert!(
            changed.contains(&format!("see {MARKER} here")) && changed.contains(&format!("login {MARKER}")),
            "{changed}"
        );
        assert_eq!(
            count(&sandbox, "messages WHERE tool_calls IS NOT NULL AND NOT json_valid(tool_calls)"),
            0
        );
        assert_sound(&sandbox);
    }
}

#[test]
fn only_the_chosen_key_goes_and_beside_hermes_the_scrub_says_that_its_bytes_stay() {
    let sandbox = Sandbox::latest();
    leak(&sandbox);
    sandbox.seed().message(TOOLS, "user", "ghp_0123456789abcdefGHIJ", 2.0);
    let id = findings(&sandbox)[0]["key"].as_str().unwrap().to_owned();
    let mut hermes = HeldStore::open(&sandbox.store());
    hermes.sql("SELECT count(*) FROM messages");
    let outcome = sandbox.run(&["--json", "secrets", "--scrub", "-y", &id]).exits(1);
    assert!(outcome.stderr.contains("petasos optimize"), "{}", outcome.stderr);
    let left = outcome.json()["copies_left"].clone();
    assert_eq!(left[0], sandbox.store().to_str().unwrap());
    assert!(files_with_key(&sandbox).iter().all(|path| left.as_array().unwrap().contains(&json!(path))));
    hermes.close();
    sandbox.json(&["optimize"]);
    assert_eq!(files_with_key(&sandbox), [""; 0]);
    assert_eq!(Vec::from_iter(findings(&sandbox).iter().map(|it| it["kind"].clone())), ["GitHub token"]);
}

#[test]
fn with_all_profiles_every_chosen_key_leaves_each_and_only_real_copies_are_named() {
    let (sandbox, other) = (Sandbox::latest(), Sandbox::latest());
    leak(&sandbox);
    fs::write(sandbox.home.join(".env"), "DB_PASSWORD=Grüße9Straße77\nSSH_KEY=/home/ann/.ssh/id_ed25519\n")
        .unwrap();
    for each in [&sandbox, &other] {
        each.seed().message(
            TOOLS,
            "user",
            r#"{"a": "Gr\u00fc\u00dfe9Stra\u00dfe77 /home/ann/.ssh/id_ed25519"}"#,
            2.0,
        );
    }
    fs::create_dir_all(sandbox.home.join("profiles/lab")).unwrap();
    other.json(&[
        "backup",
        sandbox.home.join("profiles/lab/state.db").to_str().unwrap().replace(".db", ".copy").as_str(),
    ]);
    fs::rename(sandbox.home.join("profiles/lab/state.copy"), sandbox.home.join("profiles/lab/state.db"))
        .unwrap();
    let log = sandbox.home.join("profiles/lab/agent.log");
    fs::write(&log, KEY).unwrap();
    assert_eq!(
        sandbox.json(&["secrets", "-A", "--scrub", "-y"])["copies_left"],
        json!([sandbox.home.join(".env"), log])
    );
    assert_eq!(json!(files_with_key(&sandbox)), json!([log]));
    let shown = sandbox.json(&["-p", "lab", "show", TOOLS]).to_string();
    assert!(shown.contains(&format!("{MARKER} /home/ann/.ssh/id_ed25519")), "{shown}");
}

#[test]
fn a_cut_off_copy_takes_the_whole_key_along_and_a_cell_that_stays_is_an_error() {
    let (sandbox, other) = (Sandbox::latest(), "ghp_0123456789abcdefGHIJ");
    sandbox.seed().message(TOOLS, "user", &format!("{} or {KEY}", &KEY[..24]), 2.0);
    let all = findings(&sandbox);
    let short = all.iter().find(|it| it["masked"] == "sk-...").unwrap()["key"].as_str().unwrap();
    sandbox.json(&["secrets", "--scrub", "-y", short]);
    assert_eq!(count(&sandbox, &format!("messages WHERE content = '{MARKER} or {MARKER}'")), 1);

    sandbox.seed().chat("one", 1.0, &format!("title = 't {KEY}'")).chat(
        "two",
        1.0,
        &format!("title = 't {other}'"),
    );
    let outcome = sandbox.run(&["--json", "secrets", "--scrub", "-y"]).exits(1);
    assert!(outcome.stderr.contains("sessions.title"), "{}", outcome.stderr);
    assert_eq!(outcome.json()["copies_left"], json!([sandbox.store()]));
}

#[cfg(target_os = "linux")]
#[test]
fn a_scrub_that_is_killed_at_any_commit_point_loses_nothing_else_and_can_be_finished() {
    let prepared = || {
        let sandbox = Sandbox::release_kept("0.22.2");
        leak(&sandbox);
        sandbox.json(&["delete", LEAKY, "-y"]);
        sandbox
    };
    let finish = |sandbox: &Sandbox| {
        sandbox.json(&["secrets", "--scrub", "-y"]);
        sandbox.json(&["optimize"]);
        assert_eq!(files_with_key(sandbox), [""; 0]);
        sandbox.json(&["undo"]);
        assert_sound(sandbox);
        cells(sandbox, "SELECT id, session_id, content, tool_calls FROM messages ORDER BY id")
    };
    let expected = finish(&prepared());
    for step in 1.. {
        let sandbox = prepared();
        if sandbox.run_until_killed(step, &["secrets", "--scrub", "-y"]).code == Some(0) {
            return assert!(step > 5, "{step}");
        }
        assert_eq!(finish(&sandbox), expected, "step {step}");
    }
}

#[test]
fn the_browser_leads_to_the_message_and_removes_the_key_after_a_question() {
    let sandbox = Sandbox::latest();
    leak(&sandbox);
    let mut terminal = Terminal::petasos(&sandbox, &[], (140, 32));
    terminal
        .sees("conversations")
        .enter("/secrets")
        .sees("Secrets: 1 key")
        .sees("sk-ant...Yb3c")
        .sees("Revoke");
    terminal.send(key::DOWN).send(key::ENTER).sees(KEY).send(key::ESC).sees("Secrets: 1 key");
    terminal.send(key::UP).send(key::ENTER).sees("There is no undo").send(key::ENTER).sees("found no copy");
    terminal.send(key::ESC).sees("No key was found");
    assert_eq!(files_with_key(&sandbox), [""; 0]);
}
