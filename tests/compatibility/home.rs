//! A home in which a release has pinned, deleted, backed up and exported opens whole.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::{CHAIN_TIP, DELEGATOR, DOCKER, recorded};
use crate::support::Sandbox;

const SETTINGS: &str = "version = 1\ntheme = \"dark\"\nview = \"pinned\"\n\n[keys]\npin = \"alt-p\"\n";
const SIDE_FILE: &str = "sessions/20260617_150021_dfa36d.jsonl";

fn copy(from: &Path, to: &Path) {
    assert!(Command::new("cp").arg("-R").arg(from.join(".")).arg(to).status().unwrap().success());
}

fn record(folder: &Path) {
    let sandbox = Sandbox::latest();
    fs::create_dir(sandbox.home.join("sessions")).unwrap();
    fs::write(sandbox.home.join(SIDE_FILE), "a side file\n").unwrap();
    fs::write(sandbox.home.join("settings.toml"), SETTINGS).unwrap();
    sandbox.json(&["pin", DOCKER, CHAIN_TIP]);
    sandbox.json(&["backup"]);
    sandbox.json(&["export", sandbox.home.join("export.jsonl").to_str().unwrap(), "--include-inactive"]);
    sandbox.json(&["delete", CHAIN_TIP, DELEGATOR, "-y"]);
    copy(&sandbox.home, folder);
}

/// Every session with every message.
fn everything(sandbox: &Sandbox) -> Vec<Value> {
    let lines = sandbox.run(&["export", "-", "--include-inactive"]).succeeds().stdout;
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_pins_trash_backup_export_and_settings_of_a_release_open_whole() {
    let original = everything(&Sandbox::latest());
    for folder in recorded("home", record) {
        let mut sandbox = Sandbox::new();
        copy(&folder, &sandbox.home);
        sandbox.set("PETASOS_SETTINGS", sandbox.home.join("settings.toml"));
        let settings = sandbox.json(&["settings"]);
        assert_eq!([&settings["theme"], &settings["changes"]["keys.pin"]], ["dark", "alt-p"]);
        assert_eq!(sandbox.ids(&["pinned"]), [DOCKER]);
        sandbox.json(&["doctor", "--deep"]);

        assert_eq!(sandbox.json(&["undo"])["restored"].as_array().unwrap().len(), 2);
        assert_eq!(everything(&sandbox), original);
        assert_eq!(sandbox.ids(&["pinned"]), [CHAIN_TIP, DOCKER]);
        assert_eq!(fs::read_to_string(sandbox.home.join(SIDE_FILE)).unwrap(), "a side file\n");

        sandbox.json(&["delete", DOCKER, "-y", "--no-trash"]);
        let backup = fs::read_dir(sandbox.home.join(".petasos/backups")).unwrap().next().unwrap().unwrap();
        sandbox.json(&["restore", backup.path().to_str().unwrap(), "-y"]);
        assert_eq!(everything(&sandbox), original);

        let elsewhere = Sandbox::new();
        let imported = elsewhere.json(&["import", folder.join("export.jsonl").to_str().unwrap()]);
        let messages: usize = original.iter().map(|it| it["messages"].as_array().unwrap().len()).sum();
        assert_eq!([&imported["imported"], &imported["messages"]], [original.len(), messages]);
    }
}
