//! States that real stores and terminals get into, and that no single command's tests cover.

use std::fs;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::process::Stdio;

use petasos::query;
use serde_json::json;

use super::{DOCKER, assert_has};
use crate::support::{HeldStore, Outcome, Sandbox, Terminal, key};

#[test]
fn a_lost_page_is_never_no_such_session_and_an_export_that_it_cuts_short_says_so() {
    let id: String = Sandbox::damaged("healthy").value("SELECT min(id) FROM sessions");
    let sandbox = Sandbox::damaged("sessions-page-lost");
    for command in [&["show", &id][..], &["title", &id, "x"], &["search", "valve"], &["export", "all.jsonl"]]
    {
        assert_has(&sandbox.untouched(|| sandbox.error(command, 1, "damaged")), "malformed");
    }
    assert_eq!(fs::read_dir(sandbox.path("work")).unwrap().count(), 0);

    // The latest session fills a chunk, which is written out before the page in the older one is reached.
    let (sandbox, long) = (Sandbox::empty(), "reasoning = printf('%.7000000c', 'x')");
    for (id, at) in [("older", 1e9), ("latest", 2e9)] {
        sandbox.seed().chat(id, at, "").message(id, "assistant", "done", at).with(long);
    }
    let lost = sandbox.value::<i64>("SELECT min(pageno) + 9 FROM dbstat WHERE pagetype = 'overflow'") as u64;
    let store = fs::OpenOptions::new().write(true).open(sandbox.store()).unwrap();
    store.write_all_at(&[0; 4_096], (lost - 1) * 4_096).unwrap();
    let said = sandbox.run(&["export", "-"]).exits(1).stderr;
    assert!(said.contains("is damaged") && said.contains("incomplete"), "{said}");
}

/// Closing any descriptor of the file would end all of this process's locks on it.
#[test]
fn nothing_that_looks_at_the_file_costs_an_open_query_its_lock() {
    let sandbox = Sandbox::latest();
    let mut hermes = HeldStore::open(&sandbox.store());
    hermes.sql("PRAGMA busy_timeout = 0; UPDATE sessions SET model = 'only in the WAL'");
    let (reader, leave_wal) = (sandbox.reader(), "PRAGMA journal_mode = DELETE");
    let doctor =
        petasos::doctor::Doctor::new(sandbox.reader(), sandbox.environment(), petasos::Clock::system());
    let refusal = reader.visit(|visit| {
        query::stats(visit)?;
        let others = || {
            assert!(reader.holder().is_some() && reader.visit(query::stats).is_ok());
            doctor.examine(petasos::doctor::Depth::Deep, &mut drop).unwrap();
            doctor.backup(None, &mut drop).unwrap();
        };
        std::thread::scope(|scope| scope.spawn(others).join().unwrap());
        Ok(hermes.try_sql(leave_wal))
    });
    assert_has(&refusal.unwrap().unwrap_err(), "database is locked");
    hermes.sql(leave_wal);
}

#[test]
fn our_branch_stays_listed_however_its_parent_ends_and_an_unmarked_child_can_be_found() {
    let sandbox = Sandbox::latest();
    let branch = sandbox.json(&["branch", DOCKER])["id"].as_str().unwrap().to_owned();
    let marker = format!("SELECT model_config ->> '_branched_from' FROM sessions WHERE id = '{branch}'");
    assert_eq!(sandbox.value::<String>(&marker), DOCKER);
    sandbox
        .seed()
        .chat("unmarked", 1.8e9, &format!("parent_session_id = '{DOCKER}'"))
        .with("content = 'quokka'");
    assert_eq!(sandbox.json(&["search", "quokka"])[0]["hits"][0]["session_id"], "unmarked");
    for reason in ["idle", "compression"] {
        sandbox.sql(&format!(
            "UPDATE sessions SET end_reason = '{reason}', ended_at = 1.7e9 WHERE id = '{DOCKER}'"
        ));
        assert!(sandbox.ids(&["list", "--limit=-1"]).contains(&branch), "{reason}");
    }
}

#[test]
fn the_continuation_is_followed_whichever_child_came_first_or_closed_last() {
    let children =
        [("next", "{}"), ("delegate", r#"{"_delegate_from": "p"}"#), ("reset", r#"{"_reset_from": "p"}"#)];
    for (first, last) in (0..3).flat_map(|first| (0..3).map(move |last| (first, last))) {
        let sandbox = Sandbox::empty();
        let seed = sandbox.seed();
        seed.chat("p", 10.0, "ended_at = 20, end_reason = 'compression'");
        for place in 0..3 {
            let ((id, marker), end) = (children[(first + place) % 3], if place == last { 900 } else { 100 });
            let cells = format!(
                "parent_session_id = 'p', model_config = '{marker}', ended_at = {end}, end_reason = 'idle'"
            );
            seed.chat(id, 21.0 + place as f64, &cells);
        }
        drop(seed);
        sandbox.script("hermes", "exit 0");
        assert_eq!(sandbox.json(&["resume", "p", "--dry-run"])["id"], "next");
        let rows = sandbox.json(&["list"]);
        let of_parent = rows.as_array().unwrap().iter().filter(|row| row["root_id"] == "p");
        assert_eq!(json!(of_parent.map(|row| &row["id"]).collect::<Vec<_>>()), json!(["next"]));
    }
}

#[test]
fn a_hermes_command_that_we_print_is_aimed_at_the_store_that_was_listed() {
    let sandbox = Sandbox::new();
    let lab = sandbox.home.join("profiles/lab");
    fs::create_dir_all(&lab).unwrap();
    fs::copy(crate::support::fixture("stores/0.19.0/state.db"), lab.join("state.db")).unwrap();
    let in_lab =
        |sql: &str| rusqlite::Connection::open(lab.join("state.db")).unwrap().execute_batch(sql).unwrap();
    sandbox.script("hermes", r#"echo "$HERMES_HOME $*""#);
    in_lab(&format!(
        "CREATE TABLE ledger (session TEXT REFERENCES sessions(id) ON DELETE RESTRICT);
         INSERT INTO ledger VALUES ('{DOCKER}')"
    ));
    let said = sandbox.error(&["-p", "lab", "delete", "-y", DOCKER], 1, "unsupported");
    let run = sandbox.program("/bin/sh").args(["-c", said.split('`').nth(1).unwrap()]).output().unwrap();
    assert_eq!(Outcome::from(run).stdout, format!("{} -p lab sessions delete {DOCKER}\n", lab.display()));
    // No bare command, which would upgrade the store of whichever profile is active.
    in_lab("ALTER TABLE sessions RENAME title TO name");
    assert!(!sandbox.error(&["-p", "lab", "list"], 1, "needs_migration").contains("`hermes"));
}

#[test]
fn wide_and_hostile_text_keeps_the_frame_and_leaves_nothing_behind() {
    let sandbox = Sandbox::empty();
    let hostile = "col1\tcol2\rover \x1b[41mred\x1b[2J\x1b]0;owned\x07 leftover";
    (sandbox.seed().chat("a", 4.0, "title = 'Controls\t\r\x1b[41m'").message("a", "assistant", hostile, 4.0))
        .chat("b", 3.0, "title = 'Plain'")
        .chat("c", 2.0, &format!("title = '{}'", "窑炉温度记录".repeat(9)))
        .chat("d", 1.0, &format!("title = 'x{}'", "🐛".repeat(40)));
    let mut terminal = Terminal::petasos(&sandbox, &[], (120, 24));
    let has_straight_edges = |terminal: &Terminal| {
        let edges = |screen: &vt100::Screen, row| -> Vec<_> {
            (0..120).filter(|column| screen.cell(row, *column).unwrap().contents() == "│").collect()
        };
        terminal.inspect(|screen| {
            (2..18).all(|row| edges(screen, row).len() == 4 && edges(screen, row) == edges(screen, 2))
        })
    };
    terminal
        .sees("leftover")
        .sees("col1    col2")
        .sees("🐛…")
        .until("the frame is whole", has_straight_edges);
    assert!(!terminal.output().contains("\x1b[41m") && !terminal.output().contains("\x1b]0;owned"));
    terminal.send(key::DOWN).sees("prompt of b").sees_no("leftover").sees_no("col2").sees_no("over");
    terminal.until("the frame is whole", has_straight_edges);
}

#[test]
fn every_long_output_ends_quietly_when_its_reader_does() {
    let sandbox = Sandbox::empty();
    let seed = sandbox.seed();
    (0..700).for_each(|number| _ = seed.chat(&format!("{number:0>150}"), 1e9, ""));
    drop(seed);
    for command in [
        &["list", "--limit=-1"][..],
        &["--json", "list", "--limit=-1"],
        &["search", "prompt", "--limit=-1"],
        &["export", "-"],
    ] {
        let mut child =
            sandbox.command(command).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        assert_eq!(Outcome::from(child.wait_with_output().unwrap()).succeeds().stderr, "", "{command:?}");
    }
}
