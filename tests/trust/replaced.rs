//! A store that is replaced or removed while the browser, or Hermes, has it open.

use std::fs;

use super::{DOCKER, assert_has};
use crate::support::{HeldStore, Sandbox, Terminal, key};

/// A store with one conversation that has an id of the usual store.
fn another_store() -> Vec<u8> {
    let other = Sandbox::empty();
    other.seed().chat(DOCKER, 1e9, "title = 'Replacement', ended_at = 1e9");
    fs::read(other.store()).unwrap()
}

fn rename_over(sandbox: &Sandbox, bytes: &[u8]) {
    fs::write(sandbox.home.join("new.db"), bytes).unwrap();
    fs::rename(sandbox.home.join("new.db"), sandbox.store()).unwrap();
}

fn browse(sandbox: &Sandbox) -> Terminal {
    let mut terminal = Terminal::petasos(sandbox, &[], (120, 32));
    terminal.sees("20 conversations");
    terminal
}

#[test]
fn after_a_rename_the_new_store_is_shown_and_changed_and_the_old_one_is_left_alone() {
    let sandbox = Sandbox::latest();
    let (old, kept) = (fs::read(sandbox.store()).unwrap(), sandbox.path("tmp/old.db"));
    fs::hard_link(sandbox.store(), &kept).unwrap();
    let mut terminal = browse(&sandbox);
    rename_over(&sandbox, &another_store());
    terminal.sees("1 conversation ").sees("prompt of").sees_no("Billing").enter("/title Renamed");
    terminal.sees("is now titled").sees_no("writing");
    assert_eq!(sandbox.column::<String>("SELECT title FROM sessions"), ["Renamed"]);
    assert!(fs::read(kept).unwrap() == old);
}

#[test]
fn an_overwrite_is_explained_at_each_stage_and_followed_to_its_end() {
    let (sandbox, new) = (Sandbox::latest(), another_store());
    let mut terminal = browse(&sandbox);
    fs::write(sandbox.store(), "").unwrap();
    terminal.sees("0 bytes").sees_no("Billing");
    fs::write(sandbox.store(), &new[..8_192]).unwrap();
    terminal.sees("is damaged");
    fs::write(sandbox.store(), &new).unwrap();
    terminal.sees("Replacement").sees_no("is damaged").sees_no("0 bytes");
    assert_eq!(terminal.send(key::CTRL_C).exit_code(), 0);
    assert!(sandbox.files().into_values().eq([new]));
}

#[test]
fn a_removal_is_named_and_no_store_is_made_in_its_place() {
    let sandbox = Sandbox::latest();
    let mut terminal = browse(&sandbox);
    fs::rename(sandbox.store(), sandbox.path("tmp/away.db")).unwrap();
    terminal.sees("state.db is gone").sees_no("Billing").enter("/title Nowhere").sees("✗");
    assert!(sandbox.files().is_empty());
    fs::rename(sandbox.path("tmp/away.db"), sandbox.store()).unwrap();
    terminal.sees("20 conversations").sees_no("is gone");
}

#[test]
fn a_yes_to_deleting_from_the_old_store_takes_nothing_from_the_new() {
    let sandbox = Sandbox::latest();
    let mut terminal = browse(&sandbox);
    terminal.send("Fix Dock").sees("docker build .").send("\x10").enter("delete").sees("Delete");
    terminal.sees("12 messages");
    rename_over(&sandbox, &another_store());
    terminal.send(key::ENTER).sees("Nothing was deleted").sees("Left out 1");
    assert_eq!(sandbox.column::<String>("SELECT title FROM sessions"), ["Replacement"]);
}

/// The WAL that lies there belongs to the old file. Folding it into the new one would ruin that.
#[test]
fn a_store_that_was_replaced_under_a_running_hermes_is_not_written_to() {
    let sandbox = Sandbox::latest();
    let mut hermes = HeldStore::open(&sandbox.store());
    hermes.sql("UPDATE sessions SET model = 'only in the WAL'");
    rename_over(&sandbox, &fs::read(sandbox.store()).unwrap());
    for command in [&["title", DOCKER, "x"][..], &["delete", "-y", "--no-trash", DOCKER]] {
        let said = sandbox.untouched(|| sandbox.error(&[command, &["--wait", "0"]].concat(), 75, "busy"));
        assert_has(&said, "was replaced");
        assert_has(&said, &format!("pid {}", hermes.pid()));
    }
}
