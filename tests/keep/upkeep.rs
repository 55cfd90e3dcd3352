//! Doctor, repair, backup, restore and space with a kept store.

use std::fs;

use super::*;

#[test]
fn a_damaged_kept_store_hides_nothing_else_and_is_repaired_and_filled_again() {
    let sandbox = Sandbox::current();
    assert_eq!(finding(&sandbox, "retention")["severity"], "warning");
    sandbox.keep(&[]);
    assert_eq!(
        [&finding(&sandbox, "kept")["severity"], &finding(&sandbox, "retention")["severity"]],
        ["ok", "info"]
    );
    assert_eq!(sandbox.json(&["space"])["kept_bytes"], sandbox.kept_path().metadata().unwrap().len());
    let (listed, texts) = (sandbox.ids(&ALL), sandbox.texts(DOCKER));
    let leaf = |table| {
        let sql = "SELECT min(pageno) FROM dbstat WHERE name = ? AND pagetype = 'leaf'";
        sandbox.kept_db().query_row(sql, [table], |row| row.get::<_, u32>(0)).unwrap() as usize
    };
    let (pages, mut bytes) =
        (["messages", "sqlite_autoindex_sessions_1"].map(leaf), fs::read(sandbox.kept_path()).unwrap());
    pages.iter().for_each(|page| bytes[(page - 1) * 4096..page * 4096].fill(0));
    fs::write(sandbox.kept_path(), bytes).unwrap();

    let outcome = sandbox.untouched(|| sandbox.run(&[&ALL[..], &["--json"]].concat()));
    assert!(
        outcome.stderr.contains("the kept conversations are left out") && outcome.stderr.contains("kept.db"),
        "{outcome:?}"
    );
    assert_eq!(outcome.json().as_array().unwrap().len(), listed.len());
    assert_eq!(finding(&sandbox, "kept")["mend"], "mend_kept_store");
    let (store, repair) = (fs::read(sandbox.store()).unwrap(), sandbox.json(&["repair"]));
    assert!(
        repair["kept_store"]["lost"]["messages"]["count"].as_u64() > Some(0) && repair["backup"].is_null(),
        "{repair}"
    );
    assert!(fs::read(sandbox.store()).unwrap() == store);
    sandbox.keep(&[]);
    sandbox.let_hermes_delete("1");
    assert_eq!((sandbox.ids(&ALL), sandbox.texts(DOCKER)), (listed, texts));
    sandbox.assert_kept_store_is_sound();
}

#[test]
fn a_backup_has_the_kept_store_too_and_restores_it_to_its_own_place() {
    let sandbox = with_a_chat();
    sandbox.keep(&[]);
    sandbox.let_hermes_delete("1");
    sandbox.seed().chat("new", 2e9, "");
    assert_eq!(
        sandbox.json(&["backup", "all.db"])["kept_store"],
        sandbox.path("work/all.kept.db").to_str().unwrap()
    );
    for _ in 0..2 {
        sandbox.json(&["backup", "--retain", "1"]);
    }
    let kinds = sandbox.json(&["backups"]);
    assert_eq!(
        kinds.as_array().unwrap().iter().map(|it| &it["kind"]).collect::<Vec<_>>(),
        ["kept", "backup"]
    );
    fs::remove_dir_all(sandbox.home.join(".petasos/kept")).unwrap();
    assert_eq!(sandbox.json(&["restore", "all.kept.db", "-y"])["is_of_kept_store"], true);
    assert_eq!(sandbox.ids(&ALL), ["new", "chat"]);
    assert_eq!(sandbox.ids(&["--store", "all.db", "list"]), ["new"]);
}

#[test]
fn a_kept_store_of_a_later_format_is_left_alone() {
    let sandbox = with_a_chat();
    sandbox.keep(&[]);
    sandbox.kept_db().execute_batch("PRAGMA user_version = 2").unwrap();
    sandbox.untouched(|| {
        assert!(sandbox.error(&["keep"], 1, "unsupported").contains("upgrade petasos"));
        assert!(sandbox.run(&["list"]).succeeds().stderr.contains("format version 2"));
        assert_eq!(finding(&sandbox, "kept")["severity"], "error");
    });
}

#[test]
fn the_kept_store_and_the_tags_of_format_1_open_whole() {
    let sandbox = Sandbox::new();
    fs::create_dir_all(sandbox.kept_path().parent().unwrap()).unwrap();
    fs::copy(crate::support::fixture("kept-1.db"), sandbox.kept_path()).unwrap();
    fs::copy(crate::support::fixture("tags-1.json"), sandbox.home.join(".petasos/tags.json")).unwrap();
    let expected = Sandbox::current().texts(DOCKER);
    assert_eq!(
        (sandbox.ids(&["list", "--tag", "work"]), sandbox.texts(DOCKER)),
        (vec![DOCKER.to_owned()], expected)
    );
    assert_eq!(sandbox.json(&["keep", "--restore", DOCKER])[0]["only_kept"], false);
}
