//! A disk that is full, or that fills up at any point of a command.

use std::fs;

use super::DOCKER;
use super::scene::*;
use crate::support::{HeldStore, Sandbox};

const CAUSES: [&str; 4] =
    ["No space left on device", "no storage space", "disk is full", "there is not enough"];

/// Runs `command` with ever more room, until it has enough. `PETASOS_TEST_EVERY_WRITE` leaves out no step.
fn fill_the_disk_during(command: &[&str]) {
    let with_room = Scene::set_for(command);
    let before = with_room.history();
    with_room.run(&unasked(command)).succeeds();
    let after = with_room.history();
    let is_thorough = std::env::var_os("PETASOS_TEST_EVERY_WRITE").is_some();
    let steps =
        std::iter::successors(Some(0), |writes| Some(writes + 1 + if is_thorough { 0 } else { writes / 2 }));
    for writes in steps {
        let scene = Scene::set_for(command);
        let outcome = scene.run_until_disk_is_full(writes, &unasked(command));
        let context = format!("after {writes} writes: {outcome:?}");
        if outcome.code == Some(0) {
            assert!(writes > 0 && scene.history() == after, "{context}");
            return assert_sound(&scene, &context);
        }
        let error = outcome.exits(1).error();
        assert!(CAUSES.iter().any(|cause| error.to_string().contains(cause)), "{context}");
        assert!(error["kind"] == "io" && error["hint"].as_str().unwrap().contains("space"), "{context}");
        assert_eq!(drafts(&scene), [""; 0], "{context}");
        // The work is whole or absent, and what is absent can be done once there is room.
        if scene.history() == before {
            scene.run(&unasked(command)).succeeds();
        }
        assert!(scene.history() == after, "{context}");
        assert_sound(&scene, &context);
        if command == DELETE || command == UNDO {
            while scene.json(&["trash"]) != serde_json::json!([]) {
                scene.json(UNDO);
            }
            assert!(scene.history() == Scene::set_for(DELETE).history(), "{context}");
            assert!(scene.home.join(format!("sessions/{DOCKER}.json")).exists(), "{context}");
        }
    }
}

/// What a failed command has left half written, and takes room with.
fn drafts(scene: &Sandbox) -> Vec<String> {
    let elsewhere = ["work", "tmp"].into_iter().flat_map(|folder| fs::read_dir(scene.path(folder)).unwrap());
    let paths = scene.files().into_keys().chain(elsewhere.map(|entry| entry.unwrap().path()));
    let names = paths.map(|path| path.file_name().unwrap().to_string_lossy().into_owned());
    names.filter(|name| ["petasos-", "draft", "out.jsonl"].iter().any(|sign| name.contains(sign))).collect()
}

#[track_caller]
fn assert_sound(scene: &Sandbox, context: &str) {
    let report = scene.run(&["doctor", "--deep"]);
    assert_eq!(report.code, Some(0), "{context}\n{}", report.stdout);
}

macro_rules! during {
    ($($name:ident: $command:expr),*) => {$(
        #[test]
        fn $name() {
            fill_the_disk_during($command);
        }
    )*};
}

during!(title: TITLE, pin: PIN, branch: BRANCH, delete: DELETE, undo: UNDO, import: IMPORT, export: EXPORT);
during!(backup: BACKUP, restore: RESTORE, repair: REPAIR, optimize: OPTIMIZE, relocate: RELOCATE, turn: TURN);

#[test]
fn looking_needs_no_room() {
    let sandbox = Sandbox::latest();
    let look = || {
        for command in LOOKS {
            sandbox.untouched(|| sandbox.run_until_disk_is_full(0, command).succeeds());
        }
    };
    look();
    HeldStore::open(&sandbox.store()).sql("UPDATE sessions SET model = 'only in the WAL'");
    look();
    let report = sandbox.run_until_disk_is_full(0, &["doctor"]).exits(1).stdout;
    assert!(report.contains("disk is full") && !report.contains("damaged"), "{report}");
}
