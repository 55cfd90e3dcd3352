//! Keeping again, after Hermes or its user has changed the store.

use std::fs;

use super::*;

#[test]
fn each_kind_of_change_is_copied_and_no_turn_is_dropped() {
    let four = ["one", "two", "three", "four"];
    let rewrite = "CREATE TEMP TABLE old AS SELECT * FROM messages; DELETE FROM messages;
                   INSERT INTO messages (session_id, role, content, timestamp) SELECT session_id, role, content, timestamp FROM old";
    for (change, shown, replayed) in [
        ("UPDATE sessions SET title = 'Kiln', input_tokens = 7", &four[..], &four[..]),
        ("UPDATE messages SET reasoning = 'hm'", &four, &four),
        ("DELETE FROM messages WHERE content IN ('three', 'four')", &four, &four[..2]),
        (rewrite, &four, &four),
        (&format!("{rewrite} LIMIT 2"), &four, &four[..2]),
        (
            "UPDATE messages SET content = 'FOUR' WHERE content = 'four'",
            &["one", "two", "three", "four", "FOUR"],
            &["one", "two", "three", "FOUR"],
        ),
    ] {
        let sandbox = with_a_chat();
        sandbox.keep(&[]);
        sandbox.sql(change);
        assert_eq!([sandbox.keep(&[]), sandbox.keep(&[])], [[0, 1, 0], [0, 0, 1]], "{change}");
        for _ in 0..2 {
            sandbox.let_hermes_delete("1");
            let texts = sandbox.texts("Kiln");
            assert!(shown.iter().all(|text| texts.iter().any(|it| it == text)), "{change}: {texts:?}");
            assert!(shown.len() > 4 || texts == shown, "{change}: {texts:?}");
            sandbox.json(&["keep", "--restore", "chat"]);
            assert_eq!(
                sandbox.column::<String>("SELECT content FROM messages WHERE active ORDER BY id"),
                replayed,
                "{change}"
            );
            assert!(sandbox.value::<i64>("SELECT max(id) FROM messages") < 1_000);
            let rows = sandbox.value::<i64>("SELECT count(*) FROM messages");
            sandbox.keep(&[]);
            assert_eq!(
                sandbox.kept_db().query_row("SELECT count(*) FROM messages", [], |row| row.get(0)),
                Ok(rows),
                "{change}"
            );
        }
        sandbox.assert_kept_store_is_sound();
    }
}

#[test]
fn a_new_store_may_use_the_same_ids_and_titles_again() {
    let sandbox = Sandbox::empty();
    let fill = |id, text, at| {
        _ = sandbox.seed().session(id, at, &format!("title = 'Kiln', {ENDED}")).message(id, "user", text, at)
    };
    let start_afresh = || {
        fs::remove_file(sandbox.store()).unwrap();
        petasos::store::create(&sandbox.library_home(), &Default::default()).unwrap();
    };
    fill("first", "alpha glaze", 1e9);
    sandbox.keep(&[]);
    start_afresh();
    fill("second", "beta glaze", 1.1e9);
    assert_eq!(
        (sandbox.texts("first"), sandbox.texts("Kiln")),
        (vec!["alpha glaze".into()], vec!["beta glaze".into()])
    );
    let found = sandbox.json(&["search", "glaze"]);
    assert_eq!([0, 1].map(|at| found[at]["hits"][0]["snippet"].clone()), ["beta glaze", "alpha glaze"]);
    assert_eq!(sandbox.keep(&[]), [1, 0, 0]);
    start_afresh();
    fill("first", "gamma glaze", 1.2e9);
    sandbox.keep(&[]);
    assert_eq!(sandbox.ids(&ALL), ["first", "second", "first~2"]);
    let at = sandbox.json(&["show", "second"])["messages"][0]["id"].to_string();
    let branch = sandbox.json(&["branch", "second", "--at", &at]);
    assert_eq!(sandbox.texts(branch["id"].as_str().unwrap()), ["beta glaze"]);
    assert_eq!(
        (sandbox.texts("first~2"), &sandbox.row("second")["title"]),
        (vec!["alpha glaze".into()], &"Kiln (restored)".into())
    );
    sandbox.assert_kept_store_is_sound();
}

#[test]
fn a_title_a_flag_and_a_tag_reach_the_copy_and_bring_nothing_back() {
    let sandbox = with_a_chat();
    sandbox.keep(&[]);
    assert_eq!(sandbox.json(&["title", "chat", "Raku"])["kept"], true);
    assert_eq!(sandbox.json(&["tag", "Raku", "#Pots", "fire"])["tags"], serde_json::json!(["fire", "pots"]));
    sandbox.let_hermes_delete("1");
    assert_eq!(sandbox.json(&["title", "Raku", "Salt"])["only_kept"], true);
    assert_eq!(sandbox.json(&["archive", "Salt"])[0]["archived"], true);
    assert_eq!(sandbox.ids(&["list"]), [""; 0]);
    sandbox.json(&["unarchive", "--tag", "pots", "-y"]);
    sandbox.json(&["untag", "Salt", "fire"]);
    assert_eq!(
        (sandbox.ids(&["search", "three tag:pots"]), sandbox.ids(&["list", "--tag", "fire"]).len()),
        (vec!["chat".to_owned()], 0)
    );
    sandbox.untouched(|| sandbox.error(&["tag", "Salt", "two words"], 2, "usage"));
    assert!(!sandbox.stores("chat"));
}

#[test]
fn several_keeps_at_once_beside_a_writer_leave_one_copy_of_each_message() {
    let sandbox = Sandbox::current();
    let mut keeps: Vec<_> = (0..4)
        .map(|_| sandbox.command(&["keep"]).stdout(std::process::Stdio::null()).spawn().unwrap())
        .collect();
    for number in 0..30 {
        let db = sandbox.db();
        db.busy_timeout(std::time::Duration::from_secs(20)).unwrap();
        crate::support::Seed::new(db).message(
            DOCKER,
            "user",
            &format!("turn {number}"),
            2e9 + f64::from(number),
        );
    }
    assert!(keeps.iter_mut().all(|keep| keep.wait().unwrap().success()));
    sandbox.keep(&[]);
    let sql = "SELECT group_concat(id || ':' || active) FROM (SELECT * FROM messages ORDER BY id)";
    assert_eq!(sandbox.kept_db().query_row(sql, [], |row| row.get(0)), Ok(sandbox.value::<String>(sql)));
}

#[test]
fn a_store_at_rest_is_not_read_again_until_it_or_a_side_file_changes() {
    let sandbox = with_a_chat();
    let file = sandbox.home.join("sessions/chat.jsonl");
    let write_long_ago = |path: &std::path::Path, seconds| {
        let at = std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds);
        fs::File::options().create(true).append(true).open(path).unwrap().set_modified(at).unwrap();
    };
    write_long_ago(&sandbox.store(), 1_000);
    assert_eq!(sandbox.keep(&[]), [1, 0, 0]);
    sandbox.kept_db().execute_batch("UPDATE petasos_copies SET digest = 0").unwrap();
    assert_eq!(sandbox.untouched(|| sandbox.keep(&[])), [0, 0, 1], "no digest was compared");
    write_long_ago(&sandbox.store(), 2_000);
    assert_eq!(sandbox.keep(&[]), [0, 1, 0]);
    fs::create_dir(file.parent().unwrap()).unwrap();
    write_long_ago(&file, 1_000);
    assert_eq!(sandbox.keep(&[]), [0, 1, 0]);
}
