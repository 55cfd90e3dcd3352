//! What the screens show, and where the keys lead.

use crossterm::event::KeyCode::{
    BackTab, Backspace, Down, End, Enter, Esc, F, Home, PageDown, PageUp, Right, Tab, Up,
};
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use petasos::Cancel;
use petasos::service::{Call, actions};
use proptest::prelude::*;
use ratatui::style::Color;

use super::app::App;
use super::driver::Driver;
use super::{Effect, Job, Msg, work};
use crate::commands::{BINDINGS, Place, SLASH_COMMANDS};

#[test]
fn two_panes() {
    insta::assert_snapshot!(Driver::new(120, 32, &[]).screen());
}

#[test]
fn one_pane_below_100_columns() {
    let mut driver = Driver::new(80, 24, &[]);
    let list = driver.screen();
    insta::assert_snapshot!(
        [list, driver.press(Down).keys("\tG").screen(), driver.keys("g/bad lines\n").screen()].join("\n")
    );
}

#[test]
fn a_cron_job_opens_and_closes_again() {
    let mut driver = Driver::new(100, 14, &[]);
    let before = (0..3).fold(&mut driver, |driver, _| driver.press(Down)).screen();
    insta::assert_snapshot!(driver.keys("\n").screen());
    assert_eq!(driver.press(Esc).screen(), before);
}

#[test]
fn help_palette_and_question() {
    let mut driver = Driver::new(120, 32, &[]);
    let help = driver.press(F(1)).screen();
    driver.sees("redis OR nginx").press(PageDown).sees("Write it to a file");
    let palette = driver.press(Esc).resize(80, 14).keys("/p").screen();
    insta::assert_snapshot!([help, palette, driver.press(Esc).keys("\t]B").screen()].join("\n"));
}

#[test]
fn pinned_archived_and_stats() {
    let mut driver = Driver::new(100, 12, &[]);
    let (pinned, archived) = (driver.press(BackTab).screen(), driver.keys("/archived\n").screen());
    insta::assert_snapshot!([pinned, archived, driver.resize(120, 36).keys("/stats\n").screen()].join("\n"));
}

#[test]
fn a_narrow_screen_names_the_keys_for_a_period_and_for_a_hit() {
    let mut driver = Driver::new(80, 24, &[]);
    driver.keys("/stats\n").sees("← → period").press(Esc);
    driver.keys("docker\t").sees("B branch");
}

#[test]
fn a_warning_repeats_a_filter_word_as_it_was_typed() {
    Driver::new(80, 24, &[]).keys("docker since:banana").sees("! since:banana is ignored");
}

#[test]
fn a_report_shows_its_progress_and_is_not_read_on_once_left() {
    let mut driver = Driver::new(80, 24, &[]);
    let jobs = driver.keys("/space").app.update(Msg::Input(Event::Key(Enter.into())));
    let told = std::cell::RefCell::new(Vec::new());
    for job in jobs {
        if let Job::Read(read, _) = job {
            work::answer(read, &driver.setup, &Cancel::default(), &|msg| told.borrow_mut().push(msg));
        }
    }
    driver.send(told.take().remove(0)).sees("Measuring messages… 0%");
    let jobs = driver.app.update(Msg::Input(Event::Key(Esc.into())));
    assert!(jobs.iter().any(|job| matches!(job, Job::Apply(Effect::StopReport))));
}

#[test]
fn the_first_rows_do_not_wait_for_the_totals() {
    let mut driver = Driver::new(80, 12, &[]);
    let (app, jobs) = App::new(&driver.setup);
    driver.app = app;
    driver.resize(80, 12);
    let mut later = Vec::new();
    for job in jobs {
        if let Job::Read(read, _) = job {
            assert!(!matches!(read, super::job::Read::Tally { .. }));
            later.extend(driver.app.update(work::answer(read, &driver.setup, &Cancel::default(), &drop)));
        }
    }
    driver.sees("Fix Docker build");
    assert!(later.iter().any(|job| matches!(job, Job::Read(super::job::Read::Tally { .. }, _))));
}

#[test]
fn loading_empty_and_failed_states() {
    let mut driver = Driver::new(80, 12, &[]);
    let no_match = driver.keys("/etc/zeppelin").screen();
    let (app, jobs) = App::new(&driver.setup);
    driver.app = app;
    let loading = driver.resize(80, 12).screen();
    std::fs::write(driver.demo.home().store_path(), [1; 4096]).unwrap();
    let failed = driver.run(jobs).screen();
    let failed = failed.lines().filter(|line| !line.contains("petasos-demo-")).collect::<Vec<_>>().join("\n");
    insta::assert_snapshot!([no_match, loading, failed].join("\n"));
}

#[test]
fn no_color_leaves_every_cell_in_the_terminals_own_colours() {
    let is_plain = |driver: &Driver| {
        driver.buffer().content.iter().all(|cell| cell.fg == Color::Reset && cell.bg == Color::Reset)
    };
    assert!(!is_plain(&Driver::new(120, 32, &[])));
    let mut driver = Driver::new(120, 32, &[("NO_COLOR", "1")]);
    for keys in ["", "docker", "\tO", ":stats\n"] {
        assert!(is_plain(driver.keys(keys)), "after {keys:?}");
    }
}

#[test]
fn a_mistyped_command_does_not_move_the_selection() {
    let mut driver = Driver::new(120, 32, &[]);
    let before = driver.press(Down).screen();
    (0..6).fold(driver.keys("/titel"), |driver, _| driver.press(Backspace));
    assert_eq!(driver.screen(), before);
}

#[test]
fn keys_that_come_faster_than_rows_keep_their_order() {
    let mut driver = Driver::new(120, 32, &[]);
    let mark = KeyEvent::new(KeyCode::Char('t'), KeyModifiers::CONTROL);
    let burst = "weekly".chars().map(|letter| KeyCode::Char(letter).into()).chain([mark; 3]);
    let mut jobs: Vec<_> = burst.flat_map(|key| driver.app.update(Msg::Input(Event::Key(key)))).collect();
    // Each search but the last was cancelled by the next.
    let last = jobs.split_off(jobs.len() - 1);
    let marked: Vec<_> = driver.run(last).app.list.marked.iter().map(|row| row.label().to_owned()).collect();
    assert!(marked.len() == 3 && marked.iter().all(|label| label.starts_with("Weekly")), "{marked:?}");
}

#[test]
fn text_that_is_being_typed_cannot_answer_a_question() {
    let mut driver = Driver::new(120, 32, &[]);
    let planning = driver.keys("/delete").app.update(Msg::Input(Event::Key(Enter.into())));
    driver.keys("wee").run(planning).keys("kly\n").sees("Delete 1 conversation?");
    driver.keys("\n").sees("Moved “Fix Docker build” to the trash");
}

#[test]
fn a_search_shows_snippets_and_opens_at_the_hit() {
    let mut driver = Driver::new(120, 20, &[]);
    let found = driver.keys("deploy").screen();
    let completing = driver.press(Esc).keys("river sou").press(Right).screen();
    driver.keys("cr\t").sees("› river source:cron");
    insta::assert_snapshot!([found, completing].join("\n"));
}

#[test]
fn any_node_of_a_family_can_be_read_and_branched() {
    let mut driver = Driver::new(120, 14, &[]);
    let tree = driver.press(Down).press(Down).keys("/tree\n").press(Up).screen();
    driver.keys("/branch\n").sees("with 9 messages");
    insta::assert_snapshot!(tree);
}

#[test]
fn a_row_of_stats_opens_its_list_and_esc_leads_back() {
    let mut driver = Driver::new(120, 32, &[]);
    let stats = driver.keys("/stats\n").press(Right).screen();
    assert!(stats.contains("The last 90 days"));
    driver.keys("\n").sees("Morning digest, 61 runs");
    assert_eq!(driver.press(Esc).screen(), stats);
}

#[test]
fn every_profile_merges_into_one_search() {
    let screen = Driver::new(120, 32, &[]).keys("/profile all\ndocker").screen();
    assert!(
        screen.contains("all profiles") && screen.contains("2 conversations") && screen.contains(" lab "),
        "{screen}"
    );
}

#[test]
fn space_previews_a_cleanup_and_the_trash_brings_it_back() {
    let mut driver = Driver::new(120, 24, &[]);
    let (space, preview) = (driver.keys("/space\n").screen(), driver.keys("\n").screen());
    assert!(
        space.contains("Largest conversations") && preview.contains("Delete 76 conversations?"),
        "{space}{preview}"
    );
    let trash = driver.keys("\n/trash\n").screen();
    assert!(
        trash.contains("Deleted") && !driver.keys("/sessions\n").screen().contains("Morning digest"),
        "{trash}"
    );
    driver.keys("/trash\n\n\n/sessions\n").sees("Morning digest, 61 runs");
}

#[test]
fn prune_takes_an_age_and_filter_words_and_nothing_it_does_not_understand() {
    let mut driver = Driver::new(120, 24, &[]);
    for line in ["/prune 30d sauce:cron\n", "/prune since:never\n"] {
        assert!(driver.keys(line).app.modal.is_none() && driver.screen().contains('✗'), "{line}");
    }
    insta::assert_snapshot!(driver.keys("/prune 30d source:cron\n").screen());
    driver.keys("\n").sees("Morning digest, 30 runs");
    driver.keys("/undo\n\n").sees("Morning digest, 61 runs");
}

#[test]
fn prune_never_reaches_beyond_what_the_list_shows() {
    let mut driver = Driver::new(120, 24, &[]);
    driver
        .keys("source:telegram")
        .send(control('p'))
        .keys("prune 1d\n")
        .sees("Delete 1 conversation?")
        .sees("Sourdough");
    driver.press(Esc).keys(" dense").send(control('p')).keys("prune 1d\n").sees("not by text");
    driver.press(Esc).press(Esc).keys("/pinned\n/prune\n").sees("not by these rows");
    // With no age given, stepping into a row of Stats must not lift the 90 days.
    driver.keys("/stats\n\n/prune\n").sees("nothing to delete");
}

#[test]
fn export_understands_redact_anywhere_and_refuses_what_it_does_not_understand() {
    let mut driver = Driver::new(160, 24, &[]);
    let file = driver.demo.folder().join("out.html");
    driver.keys("/export pdf\n").sees("is not an export format");
    driver.keys(&format!("/export --redact {}\n", file.display())).sees("out.html, redacted");
    assert!(std::fs::read_to_string(file).unwrap().contains("pg_config"));
}

#[test]
fn a_deletion_that_was_undone_elsewhere_does_not_block_earlier_undos() {
    let mut driver = Driver::new(120, 24, &[]);
    driver
        .keys("/title Renamed\n")
        .press(Down)
        .press(Down)
        .keys("/delete\n")
        .sees("all 3 segments")
        .keys("\n");
    driver.service.act(&driver.setup.sources[0], actions::Undo { name: None }, &mut Call::default()).unwrap();
    driver.keys("/undo\n").sees("deletion of “Log parser #3”").keys("\n/undo\n").sees("the new title of");
}

#[test]
fn only_messages_that_match_the_whole_search_are_stepped_through() {
    Driver::new(120, 24, &[]).keys("pg_config slim").sees("“pg_config slim” 1 of 4");
}

#[test]
fn the_manual_lists_every_key_and_command() {
    let manual = include_str!("../../docs/tui.md");
    for binding in BINDINGS {
        let (keys, place) = (
            binding.keys.join("` `"),
            if binding.place == Place::Anywhere { "anywhere" } else { "transcript" },
        );
        let row = format!("| `{keys}` | {place} | {} | `{}` |", binding.help, binding.name);
        assert!(manual.contains(&row), "docs/tui.md lacks: {row}");
    }
    for slash in SLASH_COMMANDS {
        let row = format!("| `{}` | {} |", slash.usage().replace('|', "\\|"), slash.description());
        assert!(manual.contains(&row), "docs/tui.md lacks: {row}");
    }
}

fn any_message() -> impl Strategy<Value = Event> {
    let named = prop::sample::select(
        &[Up, Down, PageUp, PageDown, Home, End, Enter, Esc, Tab, Tab, BackTab, Backspace, F(1)][..],
    );
    let letter =
        || prop::sample::select("/: jkgGoOnN[]tpeB窑".chars().map(KeyCode::Char).collect::<Vec<_>>());
    let kinds =
        [MouseEventKind::Down(MouseButton::Left), MouseEventKind::ScrollDown, MouseEventKind::ScrollUp];
    prop_oneof![
        4 => named.prop_map(|code| Event::Key(code.into())),
        4 => letter().prop_map(|code| Event::Key(code.into())),
        1 => letter().prop_map(|code| Event::Key(KeyEvent::new(code, KeyModifiers::CONTROL))),
        1 => prop::sample::select(SLASH_COMMANDS.iter().map(|it| format!("/{}", it.names[0])).collect::<Vec<_>>()).prop_map(Event::Paste),
        1 => (0..130u16, 0..40u16).prop_map(|(width, height)| Event::Resize(width, height)),
        1 => (0..6u16, 0..6u16).prop_map(|(width, height)| Event::Resize(width, height)),
        2 => (prop::sample::select(kinds.to_vec()), 0..130u16, 0..40u16)
            .prop_map(|(kind, column, row)| Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE })),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, max_shrink_iters: 0, rng_seed: prop::test_runner::RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_input_at_any_size_draws_and_comes_to_rest(events in prop::collection::vec(any_message(), 150)) {
        let mut driver = Driver::new(120, 32, &[]);
        for event in events {
            match event {
                Event::Resize(width, height) => driver.resize(width, height),
                other => driver.send(Msg::Input(other)),
            };
            prop_assert!(driver.buffer().content.iter().all(|cell| !cell.symbol().contains(char::is_control)));
        }
    }
}

#[test]
fn related_results_stand_under_a_heading_and_open_at_their_passage() {
    let mut driver = Driver::new(120, 16, &[]);
    let spread = driver.keys("lisbon aquarium").screen();
    let misspelt = driver.press(Esc).keys("psycogp2").screen();
    insta::assert_snapshot!([spread, misspelt].join("\n"));
}

#[test]
fn up_brings_back_earlier_searches_unless_it_is_scrolling() {
    let mut driver = Driver::new(120, 16, &[]);
    driver.keys("lisbon").press(Esc).keys("regex:pg_c.nfig").sees("1 conversation").press(Esc);
    driver.press(Home).press(Up).sees("› regex:pg_c.nfig");
    driver.press(Up).press(Up).sees("› lisbon").press(Esc).press(Home);
    let held = driver.press(Down).press(Up).press(Up).screen();
    assert!(!held.contains("› lisbon"), "{held}");
}

#[test]
fn down_steps_forward_through_earlier_searches_and_then_into_the_results() {
    let mut driver = Driver::new(120, 16, &[]);
    driver.keys("deploy").press(Esc).keys("weekly").press(Esc).press(Home);
    driver.press(Up).press(Up).sees("› deploy").press(Down).sees("› weekly");
    driver.press(Up).press(Right).press(Down).sees("› deploy");
    assert_eq!(driver.app.list.selected_index(), 1);
    driver.press(Esc).press(Home).press(Up).press(Down).sees("› deploy");
    assert_eq!(driver.app.list.selected_index(), 1);
}

#[test]
fn a_search_that_matches_only_the_title_says_so() {
    let mut driver = Driver::new(120, 16, &[]);
    driver.keys("/title Quokka\nquokka").sees("“quokka” is in the title or details");
    driver.keys("\t/wombat\n").sees("“wombat” no match");
}

#[test]
fn a_name_that_begins_several_views_lists_them() {
    let mut driver = Driver::new(120, 16, &[]);
    driver
        .keys("docker")
        .send(control('p'))
        .keys("save-view web\n")
        .send(control('p'))
        .keys("save-view week\n");
    driver.send(control('p')).keys("view we\n").sees("Choose one of web, week");
}

#[test]
fn a_search_that_finds_nothing_says_where_to_look() {
    let mut driver = Driver::new(200, 20, &[]);
    driver.keys("docker source:discord").sees("within the filters").sees("Without the filters");
    driver.press(Esc).keys("/profile lab\nlisbon").sees("profile default");
    driver.press(Esc).keys("regex:a(").sees("unclosed group").sees("Nothing matches");
}

fn control(letter: char) -> Msg {
    Msg::Input(Event::Key(KeyEvent::new(KeyCode::Char(letter), KeyModifiers::CONTROL)))
}

#[test]
fn activity_jobs_and_files() {
    let mut driver = Driver::new(80, 24, &[]);
    let activity = driver.keys("/activity\n").screen().replace(&std::process::id().to_string(), "PID");
    let activity: Vec<_> = activity.lines().filter(|line| !line.contains("PID")).collect();
    driver.press(Down).keys("\n").sees("the turn failed  HTTP 429");
    let jobs = driver.resize(80, 14).keys(":jobs\n").screen();
    driver
        .keys("/files Dockerfile\n")
        .sees("edited")
        .keys("\n")
        .sees("+1 −1")
        .press(Esc)
        .sees("Files like")
        .send(control('y'))
        .sees("Copied: /");
    insta::assert_snapshot!([activity.join("\n"), jobs].join("\n"));
}

#[test]
fn the_transcript_jumps_to_prompts_commands_and_code() {
    let mut driver = Driver::new(120, 16, &[]);
    driver.keys("\tw}").sees("prompt 2 of 2").keys("{R").sees("**no pg_config**").keys("R");
    driver.keys("cy").sees("Copied: docker build -t tide-api .").keys("c").sees("┃ FROM python:3.12-slim");
    driver.keys("ccc").sees("no other code").press(Esc);
    insta::assert_snapshot!(driver.keys("t").screen());
    driver
        .keys("do both\n")
        .sees("prompt 2 of 2")
        .keys(":copy\n")
        .sees("Copied")
        .keys("i")
        .sees("Git branch");
}

#[test]
fn rows_are_sorted_grouped_and_marked_in_bulk() {
    let mut driver = Driver::new(80, 24, &[]);
    driver.keys("since:7d").send(control('s')).send(control('s')).sees("The costliest first").press(Esc);
    driver.keys("/sort activity\n/group project\n").sees("│ tide-api  ").keys("/group day\n");
    driver
        .keys("weekly")
        .send(control('a'))
        .sees("14 marked")
        .send(control('p'))
        .keys("tag report\n")
        .sees("Tagged 14 conversations")
        .send(control('p'))
        .keys("save-view weekly\n")
        .press(Esc)
        .press(Esc);
    driver
        .keys("/view wee\n")
        .sees("17 conversations")
        .sees("Weekly report #14")
        .send(control('t'))
        .press(Down)
        .send(control('r'))
        .sees("3 marked");
    driver.press(Esc).press(Esc).press(Home);
    while !driver.app.list.selected().unwrap().is_job() {
        driver.press(Down);
    }
    driver.send(control('t')).sees("61 marked").press(Esc);
    driver.keys("piano").send(control('p')).keys("diff\n").sees("They differ after 2 shared messages");
}
