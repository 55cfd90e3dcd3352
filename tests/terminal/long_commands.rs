//! What commands show a person while they work, and when they end.

use crate::support::{HeldStore, Sandbox, Terminal};

#[test]
fn work_that_reports_no_step_still_shows_that_it_goes_on() {
    let sandbox = Sandbox::latest();
    let mut held = HeldStore::open(&sandbox.store());
    held.sql("BEGIN IMMEDIATE");
    let mut terminal =
        Terminal::petasos(&sandbox, &["delete", "-y", "Fix Docker build", "--wait", "60"], (80, 24));
    terminal.until("a spinner counts the seconds", |it| it.output().contains("  1s"));
    held.close();
    assert_eq!(terminal.sees("Deleted 1 conversation").exit_code(), 0);
    assert!(terminal.screen().starts_with("Deleted"), "{}", terminal.screen());
}

#[test]
fn findings_wrap_between_words_and_a_repair_does_not_advise_itself() {
    let sandbox = Sandbox::damaged("fts-garbage");
    let mut terminal = Terminal::petasos(&sandbox, &["doctor"], (40, 100));
    assert_eq!(terminal.exit_code(), 1);
    let screen = terminal.sees("error: ").screen();
    assert!(
        screen.starts_with("error    the search index is damaged;\n         conversations are intact\n"),
        "{screen}"
    );
    assert!(sandbox.run(&["repair", "--dry-run"]).succeeds().stdout.contains("run `petasos repair`"));
    assert!(!sandbox.run(&["repair", "--force"]).succeeds().stdout.contains("run `petasos repair`"));
}

#[test]
fn a_read_that_has_to_wait_shows_that_it_goes_on() {
    for command in ["tree 'Fix Docker build'", "show 'Fix Docker build' >out", "export - >out"] {
        let sandbox = Sandbox::latest();
        let mut held = HeldStore::open(&sandbox.store());
        held.sql("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE");
        let script = format!("\"$0\" --wait 60 {command}");
        let mut terminal =
            Terminal::start(&sandbox, "sh", &["-c", &script, env!("CARGO_BIN_EXE_petasos")], (80, 24));
        terminal.until(command, |it| it.output().contains("  1s"));
        held.close();
        assert_eq!(terminal.exit_code(), 0, "{command}");
    }
}

#[test]
fn a_person_who_pipes_a_list_is_told_that_it_has_more_and_a_script_is_not() {
    let (sandbox, script) = (Sandbox::latest(), "\"$0\" list --json --limit 2 | wc -l");
    let arguments = ["-c", script, env!("CARGO_BIN_EXE_petasos")];
    assert_eq!(Terminal::start(&sandbox, "sh", &arguments, (80, 24)).sees("There are more").exit_code(), 0);
    assert_eq!(sandbox.run(&["list", "--json", "--limit", "2"]).succeeds().stderr, "");
}
