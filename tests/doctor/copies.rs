//! `backup` and `restore`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use petasos::doctor::Doctor;
use petasos::{Clock, ErrorKind};
use serde_json::json;

use super::{add_bulk, assert_clean, assert_says, backup_files, overwrite, rows};
use crate::support::{HeldStore, Sandbox, fixture};

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs LD_PRELOAD")]
fn a_backup_beside_a_writer_has_its_commits_and_is_one_private_file() {
    for fault in [None, Some("protocol")] {
        let mut sandbox = Sandbox::damaged("healthy-with-image");
        let mut held = HeldStore::open(&sandbox.store());
        held.sql("INSERT INTO sessions (id, source, started_at) VALUES ('committed', 'cli', 1e9)");
        held.sql("BEGIN; INSERT INTO sessions (id, source, started_at) VALUES ('open', 'cli', 1e9)");
        fault.map(|fault| sandbox.break_wal(fault));
        let backup = sandbox.json(&["backup"]);
        assert_eq!((&backup["sessions"], &backup["messages"]), (&json!(9), &json!(65)));
        let [file] = &backup_files(&sandbox)[..] else { panic!("{:?}", backup_files(&sandbox)) };
        assert_eq!(backup["path"], file.to_str().unwrap());
        assert_eq!(
            (file.metadata().unwrap().permissions().mode() & 0o777, fs::read(file).unwrap()[18]),
            (0o600, 1)
        );
        held.sql("COMMIT");
    }
}

#[test]
fn a_backup_replaces_no_file_and_copies_no_damage() {
    let sandbox = Sandbox::damaged("healthy");
    sandbox.untouched(|| {
        sandbox.json(&["backup", "--dry-run"]);
        sandbox.json(&["backup", "copy.db"]);
        for taken in [sandbox.path("work/copy.db"), sandbox.store(), sandbox.home.join("state.db-wal")] {
            sandbox.error(&["backup", taken.to_str().unwrap()], 1, "conflict");
        }
        sandbox.error(&["backup", "no/such/folder.db"], 1, "io");
    });
    Sandbox::new().error(&["backup"], 1, "not_found");
    let damaged = Sandbox::damaged("messages-leaf-lost");
    assert!(damaged.error(&["backup", "."], 1, "damaged").contains("no backup was made"));
    assert_eq!(fs::read_dir(damaged.path("work")).unwrap().count(), 0);
}

#[test]
fn room_is_checked_before_anything_is_copied() {
    let sandbox = Sandbox::damaged("healthy");
    fs::OpenOptions::new().write(true).open(sandbox.store()).unwrap().set_len(8 << 40).unwrap();
    assert!(sandbox.error(&["backup"], 1, "io").contains("not enough free space"));
    overwrite(&sandbox.store(), 0, &[7; 100]);
    assert!(sandbox.error(&["repair"], 1, "io").contains("not enough free space"));
    assert!(backup_files(&sandbox).is_empty());
}

#[test]
fn in_rollback_mode_a_backup_gives_way_to_a_writer() {
    let sandbox = Sandbox::empty();
    sandbox.sql("PRAGMA journal_mode = DELETE");
    add_bulk(&sandbox, 13);
    let mut held = HeldStore::open(&sandbox.store());
    assert_eq!(sandbox.json(&["backup", "idle.db"])["messages"], 13);
    let doctor = Doctor::new(sandbox.reader(), sandbox.environment(), Clock::system());
    let mut commits = 0;
    let outcome = doctor.backup(None, &mut |_| {
        commits += 1;
        held.sql(&format!("UPDATE sessions SET input_tokens = {commits}, output_tokens = {commits}"));
    });
    // Every commit went through, and the backup either slipped between two of them or gave up.
    assert!(commits > 0);
    match outcome {
        Ok(backup) => assert_eq!(backup.messages, 13),
        Err(error) => {
            assert_eq!((error.kind(), backup_files(&sandbox).len()), (ErrorKind::Busy, 0), "{error}")
        }
    }
    held.sql("BEGIN EXCLUSIVE");
    sandbox.error(&["backup", "--wait", "0"], 75, "busy");
}

#[test]
fn a_restore_replaces_any_store_and_keeps_it() {
    let (source, healthy) = (Sandbox::release("0.19.0"), Sandbox::damaged("healthy"));
    source.sql("PRAGMA journal_mode = DELETE; PRAGMA page_size = 8192; VACUUM");
    for source in [source, healthy] {
        let file = source.json(&["backup"])["path"].as_str().unwrap().to_owned();
        let stores =
            ["healthy", "truncated", "all-zeros", "empty-with-wal", "duplicate-schema"].map(Sandbox::damaged);
        for sandbox in stores.into_iter().chain([Sandbox::new()]) {
            let before = fs::read(sandbox.store()).ok();
            sandbox.untouched(|| sandbox.json(&["restore", &file, "--dry-run"]));
            let restored = source.untouched(|| sandbox.json(&["restore", &file, "--yes"]));
            assert!(restored["kept"].as_str().map(|kept| fs::read(kept).unwrap()) == before);
            assert_eq!(backup_files(&sandbox).len(), usize::from(before.is_some()));
            assert_clean(&sandbox);
            assert_eq!(rows(&sandbox, "messages"), rows(&source, "messages"));
            // The empty store has its header in its log.
            let was_wal = before.is_some_and(|bytes| bytes.get(18).is_none_or(|mode| *mode == 2));
            assert_eq!(sandbox.value::<String>("PRAGMA journal_mode") == "wal", was_wal);
        }
    }
}

#[test]
fn a_restore_refuses_a_bad_file_a_held_store_and_a_missing_answer() {
    let sandbox = Sandbox::latest();
    let copy = |name: &str| {
        fs::write(
            sandbox.path("work").join(name),
            fs::read(fixture(&format!("damaged/{name}/state.db"))).unwrap(),
        )
        .unwrap();
    };
    sandbox.untouched(|| {
        for name in ["truncated", "all-zeros", "stale-index", "empty-with-wal"] {
            copy(name);
            sandbox.error(&["restore", "--yes", name], 1, "damaged");
        }
        copy("healthy");
        sandbox.error(&["restore", "healthy"], 2, "usage");
        sandbox.error(&["restore", "--yes", "absent"], 1, "not_found");
        sandbox.error(&["restore", "--yes", sandbox.store().to_str().unwrap()], 2, "usage");
    });
    let _held = HeldStore::open(&sandbox.store());
    sandbox
        .untouched(|| sandbox.error(&["restore", "--yes", "--force", "--wait", "0", "healthy"], 75, "busy"));
}

#[test]
fn doctor_suggests_only_a_backup_that_it_has_checked() {
    let sandbox = Sandbox::damaged("healthy");
    let backups = [(); 2].map(|()| sandbox.json(&["backup"])["path"].as_str().unwrap().to_owned());
    overwrite(&sandbox.store(), 2 * 4_096, &[0; 4_096]);
    let advice = || {
        let report = sandbox.untouched(|| sandbox.run(&["--json", "doctor"])).exits(1).json();
        report["findings"].as_array().unwrap().iter().find(|it| it["check"] == "backups").unwrap().clone()
    };
    overwrite(backups[1].as_ref(), 2 * 4_096, &[0; 4_096]);
    assert_says(&advice()["hint"], &backups[0]);
    overwrite(backups[0].as_ref(), 2 * 4_096, &[0; 4_096]);
    assert_eq!(advice()["message"], "there is no sound backup in this home");
}

#[test]
fn the_suggested_restore_is_aimed_at_the_profile_that_was_checked() {
    let sandbox = Sandbox::damaged("healthy");
    let lab = sandbox.home.join("profiles/lab");
    fs::create_dir_all(&lab).unwrap();
    fs::copy(sandbox.store(), lab.join("state.db.bak")).unwrap();
    let report = sandbox.json(&["-p", "lab", "doctor"]);
    let advice = report["findings"].as_array().unwrap().iter().find(|it| it["check"] == "backups").unwrap();
    let words = shell_words::split(advice["hint"].as_str().unwrap().split('`').nth(1).unwrap()).unwrap();
    sandbox.json(&words[1..].iter().map(String::as_str).chain(["--yes"]).collect::<Vec<_>>());
    assert!(lab.join("state.db").exists() && backup_files(&sandbox).is_empty());
}

#[test]
fn a_copy_of_a_store_that_cannot_save_comes_with_a_warning() {
    let sandbox = Sandbox::damaged("fts-garbage");
    let warnings = |stderr: &str| stderr.matches("petasos repair").count();
    for arguments in
        [&["backup", "copy.db"][..], &["restore", "copy.db", "--dry-run"], &["restore", "copy.db", "--yes"]]
    {
        let outcome = sandbox.run(&[&["--json"], arguments].concat()).succeeds();
        assert_says(&outcome.json()["warnings"][0]["hint"], "petasos repair");
        assert_eq!(warnings(&outcome.stderr), 1, "{outcome:?}");
    }
    let unconfirmed = sandbox.untouched(|| sandbox.run(&["restore", "copy.db"]));
    assert_eq!(warnings(&unconfirmed.stderr), 1, "{unconfirmed:?}");
    assert_eq!(Sandbox::damaged("healthy").json(&["backup"])["warnings"], json!([]));
}
