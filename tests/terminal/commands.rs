//! Slash commands, and the causes in their answers.

use super::browse;
use crate::support::{HeldStore, Sandbox, Terminal, key};

const CTRL_T: &str = "\x14";

#[test]
fn each_action_works_from_the_palette_and_answers_inline() {
    let sandbox = Sandbox::latest();
    let mut terminal = browse(&sandbox);
    terminal
        .selects("Billing")
        .enter("/title Log parser")
        .sees("is taken: session 20260701_190021_d3e21c has it");
    terminal.enter("/title Payments").sees("is now titled “Payments”").selects("Payments");
    terminal.enter("/title").sees("20260709_180557_b904ce has the title “Payments”");
    terminal.enter("/pin").sees("own prune does").sees("Pinned 1");
    terminal.enter("/undo").sees("the pinning of “Payments”").send(key::ENTER).sees_no("Pinned 1");
    terminal.enter("/fork Side road").sees("Branched into “Side road”").selects("Side road");
    terminal
        .send(CTRL_T)
        .send(CTRL_T)
        .sees("2 marked")
        .enter("/arch")
        .sees("“Side road” and “Payments” are archived")
        .sees("19 conversations");
    terminal
        .enter("/archived")
        .sees("4 archived conversations")
        .selects("Side road")
        .enter("/unarchive")
        .sees("3 archived");
    terminal
        .enter("/sessions search Fix Docker")
        .selects("Fix Docker build")
        .send(key::ESC)
        .sees("20 conversations");
    terminal
        .enter("/history")
        .send("g]B")
        .sees("Branch here?")
        .send("y")
        .sees("“Fix Docker build #2”, with 4 messages");
    terminal
        .enter("/status")
        .sees("Journal mode")
        .send(key::ESC)
        .enter("/titel x")
        .sees("Did you mean /title");
    assert_eq!(terminal.send(key::ESC).send(key::ESC).enter("/quit").exit_code(), 0);
}

#[test]
fn resume_takes_a_number_a_title_or_a_completion() {
    let sandbox = Sandbox::latest();
    sandbox.script("hermes", r#"echo "resumed $4"; read -r _"#);
    let mut terminal = browse(&sandbox);
    terminal
        .selects("Billing")
        .send("/resume 3")
        .sees(" 3   Сводка")
        .enter("")
        .sees("resumed 20260707_081533_9f8990");
    terminal
        .enter("")
        .sees("20 conv")
        .enter("/resume \"weekly report\"")
        .sees("resumed 20260706_090207_5c4abd");
    terminal
        .enter("")
        .sees("20 conv")
        .send("/resume kuber")
        .sees("Old kubernetes notes")
        .send(key::TAB)
        .enter("");
    terminal.sees("resumed 20260619_172040_a62f30");
}

#[test]
fn the_corner_says_writing_only_while_an_action_runs_and_esc_stops_it() {
    let sandbox = Sandbox::latest();
    let mut hermes = HeldStore::open(&sandbox.store());
    hermes.sql("BEGIN IMMEDIATE");
    let mut terminal = browse(&sandbox);
    terminal.selects("Billing").enter("/title Blocked").sees("writing");
    terminal
        .send(key::DOWN)
        .sees("flaky")
        .send(key::UP)
        .send(key::ESC)
        .sees("Interrupted")
        .sees_no("writing");
}

#[test]
fn the_corner_says_reading_while_a_read_takes_long() {
    let sandbox = Sandbox::latest();
    sandbox.sql("PRAGMA journal_mode = DELETE");
    let mut hermes = HeldStore::open(&sandbox.store());
    hermes.sql("BEGIN EXCLUSIVE");
    let mut terminal = Terminal::petasos(&sandbox, &["--wait", "60"], (120, 32));
    terminal.sees("reading…");
    hermes.close();
    terminal.selects("Billing").sees_no("reading…");
}

fn each_answer_names(terminal: &mut Terminal, cause: &str, commands: &[&str]) {
    for command in commands {
        terminal.enter(command).until(&format!("{command} names the cause"), |terminal| {
            let screen = terminal.screen();
            screen.split_once("\n ✗").is_some_and(|(_, answer)| {
                answer.split_whitespace().collect::<Vec<_>>().join(" ").contains(cause)
            })
        });
        terminal.send(key::ESC).sees_no("\n ✗");
    }
}

#[test]
fn on_a_damaged_store_every_answer_names_the_cause() {
    let sandbox = Sandbox::damaged("sessions-page-lost");
    let commands = ["/resume", "/resume 1", "/resume notes", "/title x", "/history", "/branch"];
    each_answer_names(browse(&sandbox).sees("is damaged"), "database disk image is malformed", &commands);
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_locks_reading_works_and_every_refusal_names_the_cause() {
    let mut sandbox = Sandbox::latest();
    sandbox.break_wal("nolocks").script("hermes", "exit 0");
    let mut terminal = browse(&sandbox);
    each_answer_names(terminal.selects("Billing"), "database is locked", &["/resume", "/title x", "/branch"]);
    terminal.enter("/history").sees("Split billing.py").sees("! state.db: database is locked");
}

#[test]
#[cfg(target_os = "linux")]
fn where_wal_fails_the_banner_says_why_and_one_confirmation_relocates_and_resumes() {
    let mut sandbox = Sandbox::latest();
    HeldStore::open(&sandbox.store())
        .sql("UPDATE sessions SET title = 'Only in the WAL' WHERE title = 'Billing refactor #4'");
    let switches_to_wal = r#"[ "$1" = sessions ] && printf '\2\2' | dd of="$HERMES_HOME/state.db" bs=1 seek=18 conv=notrunc && exit"#;
    sandbox
        .break_wal("protocol")
        .script("hermes", &format!(r#"{switches_to_wal}; echo "resumed $4"; read -r _"#));
    let mut terminal = browse(&sandbox);
    terminal.selects("Only in the WAL").sees("! state.db: locking protocol. This home is probably on NFS");
    terminal.enter("/history").sees("Split billing.py").send(key::TAB);
    terminal.enter("/title Renamed").sees("is now titled").sees("locking protocol").sees("DELETE mode");
    terminal.enter("/branch").sees("Branched into").sees("locking protocol");
    terminal
        .enter("/resume Renamed")
        .sees("Move the store, then resume?")
        .sees("not shared between machines");
    terminal
        .send(key::ENTER)
        .sees("resumed 20260709_180557_b904ce")
        .enter("")
        .sees("21 conversations")
        .sees_no("locking protocol");
    assert!(std::fs::read_link(sandbox.store()).unwrap().starts_with(sandbox.path("user")));
}

#[test]
fn a_store_that_will_not_open_leads_to_the_doctor_and_a_repair() {
    let sandbox = Sandbox::damaged("header-overwritten");
    sandbox.script("hermes", "exit 0");
    let mut terminal = browse(&sandbox);
    terminal.sees("is damaged").sees("Doctor 1").send(key::ENTER).sees("Errors").sees("header");
    sandbox.untouched(|| _ = terminal.enter("/repair").sees("Repair the store?").sees("back up the files"));
    terminal.send(key::ENTER).sees("8 sessions and 64 messages").send(key::ESC).sees("no problem found");
    terminal.sees_no("Doctor 1").send(key::ESC).sees("8 conversations");
}

#[test]
fn marked_rows_are_exported_deleted_and_brought_back_after_a_restart() {
    let sandbox = Sandbox::latest();
    let mut terminal = browse(&sandbox);
    terminal.selects("Billing").send(CTRL_T).send(CTRL_T).enter("/save json two words.jsonl").sees("Wrote");
    assert_eq!(std::fs::read_to_string(sandbox.path("work/two words.jsonl")).unwrap().lines().count(), 5);
    terminal
        .send(CTRL_T)
        .send(CTRL_T)
        .enter("/delete")
        .sees("Delete 2 conversations?")
        .send(key::ENTER)
        .sees("18 conversations");
    assert_eq!(terminal.send(key::CTRL_C).exit_code(), 0);
    browse(&sandbox)
        .sees("18 conversations")
        .enter("/undo")
        .sees("Undo?")
        .sees("Сводка по серверу;")
        .send(key::ENTER)
        .sees("20 conversations");
}

#[test]
fn new_starts_hermes_in_a_conversation_with_that_title() {
    let sandbox = Sandbox::new();
    sandbox.script("hermes", r#"echo "hermes [$*]"; read -r _"#);
    let mut terminal = browse(&sandbox);
    terminal
        .sees("No conversations yet")
        .enter("/new")
        .sees("hermes [-p default]")
        .enter("")
        .sees("No conversations yet");
    terminal.enter("/new Kiln notes").sees("hermes [-p default --resume 2").enter("").selects("Kiln notes");
    sandbox.script("hermes", "exit 3");
    terminal
        .enter("/new Never begun")
        .sees("status 3")
        .sees_no("writing")
        .sees("1 conversation")
        .sees_no("Never begun");
}

#[test]
fn a_turn_that_is_stopped_leaves_the_conversation_as_it_was() {
    let sandbox = Sandbox::latest();
    crate::turn::fake_hermes::install_answering(
        &sandbox,
        r#"*--query*) touch "$TMPDIR/asked"; exec sleep 600;;"#,
    );
    let mut terminal = browse(&sandbox);
    terminal.selects("Billing").send(key::TAB).send("r").enter("are you there").sees("writing");
    crate::support::wait_until("Hermes has the prompt", || sandbox.path("tmp/asked").exists());
    terminal.send(key::ESC).sees("✗").sees_no("writing").sees("› /ask are you there");
    assert_eq!(sandbox.value::<i64>("SELECT count(*) FROM messages"), 108);
}

#[test]
fn move_asks_and_hands_the_conversation_to_another_profile() {
    let sandbox = Sandbox::latest();
    let mut terminal = browse(&sandbox);
    terminal.selects("Billing").enter("/move lab").sees("Make another profile");
    std::fs::create_dir_all(sandbox.home.join("profiles/lab")).unwrap();
    terminal.send(key::ESC).send(key::ESC).enter("/move lab").sees("Move to the profile lab?");
    terminal
        .send(key::ENTER)
        .sees("Moved “Billing refactor #4” to the profile lab.")
        .sees("19 conversations");
    assert_eq!(sandbox.ids(&["list", "-p", "lab"]), ["20260709_180557_b904ce"]);
    terminal.enter("/undo").sees("the profile lab stays").send(key::ENTER).sees("20 conversations");
}

#[test]
fn a_check_that_cannot_be_made_counts_as_a_problem() {
    let sandbox = Sandbox::latest();
    sandbox.sql("PRAGMA journal_mode = DELETE");
    let mut hermes = HeldStore::open(&sandbox.store());
    hermes.sql("BEGIN EXCLUSIVE");
    Terminal::petasos(&sandbox, &["--wait", "0"], (120, 32)).sees("is busy").sees("Doctor 1");
}
