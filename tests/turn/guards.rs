//! What a turn refuses, undoes or says, so that no history is lost or mixed up in silence.

use std::os::unix::fs::symlink;

use super::*;

#[test]
fn no_store_is_made_under_a_log_that_outlived_its_own() {
    for log in ["state.db-wal", "state.db-journal"] {
        let rig = Rig::around(Sandbox::damaged("empty-with-wal"));
        fs::remove_file(rig.store()).unwrap();
        fs::rename(rig.home.join("state.db-wal"), rig.home.join(log)).unwrap();
        let before = fs::read(rig.home.join(log)).unwrap();
        rig.untouched(|| {
            let made = petasos::store::create(&rig.library_home(), &petasos::Patience::default());
            assert_eq!(made.unwrap_err().kind(), petasos::ErrorKind::Damaged);
            for arguments in [&["launch"][..], &["launch", "--set", "a=1"], &["launch", "--dry-run"]] {
                assert!(rig.error(arguments, 1, "damaged").contains(log));
            }
            for engine in ENGINES {
                rig.error(&turn(engine, "job", "hi"), 1, "damaged");
                rig.error(&with(turn(engine, "job", "hi"), &["--no-create"]), 1, "damaged");
            }
            assert!(rig.run(&["doctor"]).exits(1).stdout.contains("survives"));
        });
        assert_eq!(rig.asked(), 0);
        for engine in ENGINES {
            assert_eq!(rig.json(&["--engine", engine, "-z", "hi"])["saved"], false);
        }
        assert!(!rig.store().exists() && fs::read(rig.home.join(log)).unwrap() == before);
    }
}

#[test]
fn a_stale_index_is_found_in_a_large_store() {
    const ID: &str = "20260102_170000_72ae8d";
    const PAD: &str = "CREATE TABLE pad(x); INSERT INTO pad VALUES (zeroblob(9000000))";
    let wrong_counter = "UPDATE sessions SET message_count = 0";
    let much_later = "INSERT INTO messages (id, session_id, role, timestamp)
        SELECT 5000, session_id, 'user', 2e9 FROM messages WHERE id = 1";
    for disguise in ["", wrong_counter, much_later] {
        let rig = Rig::around(Sandbox::damaged("stale-index"));
        rig.sql(&format!("{PAD}; {disguise}"));
        for engine in ENGINES {
            assert!(rig.error(&turn(engine, ID, "hi"), 1, "damaged").contains("out of step"), "{disguise}");
        }
        assert_eq!(rig.asked(), 0);
    }
    let rig = Rig::around(Sandbox::damaged("healthy"));
    rig.sql(&format!("{PAD}; UPDATE sessions SET message_count = 99"));
    assert_eq!(rig.json(&turn("direct", ID, "hi"))["saved"], true);
}

#[test]
fn a_name_that_leads_to_a_numbered_successor_is_warned_of() {
    let rig = Rig::around(Sandbox::latest());
    rig.seed().chat("job", 1.0, "");
    rig.sql("UPDATE sessions SET title = 'Build #417' WHERE id = 'job'");
    for name in [["-r", "Build"], ["-r", "build"], ["-c", "Build"]] {
        let outcome = rig.run(&with(vec!["--json", "--engine", "direct", "-z", "hi"], &name)).succeeds();
        assert!(outcome.stderr.contains("job (Build #417)"), "{outcome:?}");
        assert_eq!(outcome.json()["warnings"][0]["kind"], "ambiguous");
    }
    for name in ["job", "Build #417", "fresh"] {
        let reply = rig.json(&with(turn("direct", name, "hi"), &["--title", &format!("{name} again")]));
        assert_eq!(reply["warnings"], serde_json::json!([]), "{name}");
        rig.sql("UPDATE sessions SET title = 'Build #417' WHERE id = 'job'");
    }
}

#[test]
fn a_failed_turn_puts_the_title_back() {
    let rig = Rig::new();
    rig.json(&with(turn("direct", "job", "hi"), &["--title", "Old"]));
    rig.model.will_send(model::refusal("400 Bad Request", "no"));
    for (engine, prompt) in [("direct", "hi"), ("hermes", "!exit 1"), ("hermes", "!row tool: ran\n!exit 1")] {
        rig.error(&with(turn(engine, "Old", prompt), &["--title", "New"]), 1, "turn_failed");
        assert_eq!(rig.column::<String>("SELECT title FROM sessions"), ["Old"], "{prompt}");
    }
}

#[test]
fn reserved_options_are_refused_in_every_spelling() {
    let rig = Rig::new();
    for option in
        ["--resum", "--r=x", "--cont", "--quer", "--tu", "-rfoo", "-vQrfoo", "-qhi", "-pwork", "--prof"]
    {
        rig.error(&["-z", "hi", "--", option, "other"], 2, "usage");
    }
    for option in ["-pwork", "--prof", "--profil=work", "-wp"] {
        rig.error(&["launch", "--", option], 2, "usage");
    }
    assert_eq!(rig.asked(), 0);
    rig.json(&["-z", "hi", "--", "--provider=p", "--checkpoints", "--quiet", "-v", "-sresearch"]);
}

#[test]
fn the_usage_file_is_never_a_file_of_a_database() {
    let rig = Rig::around(Sandbox::latest());
    fs::create_dir_all(rig.home.join("kanban/boards/a")).unwrap();
    fs::write(rig.home.join("kanban/boards/a/kanban.db"), "a board").unwrap();
    symlink(rig.store(), rig.path("work/soft")).unwrap();
    symlink(rig.home.join("state.db-journal"), rig.path("work/dangling")).unwrap();
    symlink(&rig.home, rig.path("work/folder")).unwrap();
    fs::hard_link(rig.store(), rig.path("work/hard")).unwrap();
    let in_home =
        ["state.db", "state.db-wal", "new/../state.db", "kanban.db", "kanban/boards/a/kanban.db-shm"];
    let linked = ["soft", "dangling", "hard", "folder/state.db-shm"].map(Into::into);
    for path in in_home.map(|name| rig.home.join(name)).into_iter().chain(linked) {
        let arguments = with(turn("direct", "job", "hi"), &["--usage-file", path.to_str().unwrap()]);
        assert!(rig.untouched(|| rig.error(&arguments, 2, "usage")).contains("destroy"), "{path:?}");
    }
    assert_eq!(rig.asked(), 0);
    rig.json(&with(turn("direct", "job", "hi"), &["--usage-file", "folder/state.db.json"]));
}
