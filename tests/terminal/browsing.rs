use base64::Engine;

use super::browse;
use crate::support::{HeldStore, Sandbox, Terminal, key, now};

#[test]
fn browsing_reading_finding_and_copying_leave_the_home_untouched() {
    let sandbox = Sandbox::latest();
    sandbox.untouched(|| {
        let mut terminal = browse(&sandbox);
        terminal.sees("20 conversations").selects("Billing refactor #4 ×4").sees_no("writing");
        terminal.send("Fix Dock").selects("Fix Docker build").sees("▸ terminal  docker build .");
        terminal.send(key::TAB).enter("/pg_config").sees("│ Error: pg_config executable not found.");
        terminal.send("gy").sees("Copied");
        let copied = base64::engine::general_purpose::STANDARD.encode("The docker build fails at the");
        assert!(terminal.output().contains(&format!("\x1b]52;c;{}", &copied[..36])));
        terminal.send(key::F1).sees("To begin").send(key::ESC).sees_no("To begin");
        terminal
            .send(key::SHIFT_TAB)
            .sees("Pinned")
            .send(key::SHIFT_TAB)
            .sees("24 hours")
            .send(key::SHIFT_TAB)
            .sees("messages");
        assert_eq!(terminal.send(key::CTRL_C).exit_code(), 0);
    });
}

#[test]
fn a_running_hermes_is_followed_and_the_selection_stays() {
    let sandbox = Sandbox::latest();
    let mut terminal = browse(&sandbox);
    terminal.selects("Billing").send(key::DOWN).send(key::DOWN).selects("Сводка");
    let mut hermes = HeldStore::open(&sandbox.store());
    hermes.sql(&format!(
        "INSERT INTO sessions (id, source, started_at, title) VALUES ('new', 'cli', {}, 'Just begun')",
        now()
    ));
    terminal.sees("Just begun").selects("Сводка").sees("open in");
    hermes.sql("INSERT INTO messages (session_id, role, content, timestamp) VALUES ('20260707_081533_9f8990', 'user', 'live words', 1783412200)");
    terminal.sees("live words");
    hermes.close();
    terminal.sees_no("open in");
}

#[test]
fn long_lists_transcripts_and_messages_open_at_either_end() {
    let sandbox = Sandbox::empty();
    sandbox.sql("DROP TRIGGER messages_fts_insert; DROP TRIGGER messages_fts_trigram_insert");
    let seed = sandbox.seed();
    (0..700).for_each(|n| _ = seed.chat(&format!("chat-{n}"), 1e9 + f64::from(n) * 9_000.0, ""));
    seed.session("marathon", 1.2e9, "title = 'Marathon'").session("huge", 1.1e9, "title = 'Huge'");
    (0..10_000).for_each(|n| _ = seed.message("marathon", "user", &format!("step {n}."), 1.2e9));
    seed.message(
        "huge",
        "assistant",
        &format!("first words {} last words", "and so on ".repeat(500_000)),
        1.1e9,
    );
    drop(seed);
    let mut terminal = browse(&sandbox);
    terminal
        .sees("step 0.")
        .send(key::TAB)
        .send("G")
        .sees("step 9999.")
        .enter("/step 5000.")
        .sees("step 4999.");
    terminal.send("g").sees("step 0.").send(key::TAB).send(key::DOWN).sees("first words");
    terminal.send(key::TAB).send("G").sees("last words").send(key::TAB);
    terminal.send(key::END).selects("prompt of chat-0").sees("702 conversations");
}

#[test]
fn the_mouse_selects_opens_folds_and_changes_the_view() {
    let sandbox = Sandbox::latest();
    let mut terminal = browse(&sandbox);
    let click = |terminal: &mut Terminal, text: &str| {
        let screen = terminal.sees(text).screen();
        let (row, line) = screen.lines().enumerate().find(|(_, line)| line.contains(text)).unwrap();
        let column = line[..line.find(text).unwrap()].chars().count();
        terminal.send(&format!("\x1b[<0;{0};{1}M\x1b[<0;{0};{1}m", column + 1, row + 1));
    };
    click(&mut terminal, "▸ terminal");
    terminal.sees("│ 212 passed");
    click(&mut terminal, "Log parser");
    terminal.selects("Log parser").send("\x1b[<65;5;5M").selects("weekly report #2");
    click(&mut terminal, "Pinned");
    terminal.sees("Nothing is pinned");
}

#[test]
fn a_paste_is_one_line_of_text_and_a_dialog_survives_any_size() {
    let sandbox = Sandbox::latest();
    sandbox.script("hermes", "touch started");
    let mut terminal = browse(&sandbox);
    terminal
        .send("\x1b[200~Log\r\nparser\r\x1b[201~")
        .sees("› Log parser")
        .selects("Log parser")
        .send(key::F1)
        .sees("Help");
    terminal.resize((20, 3)).sees_no("In the transcript").resize((500, 150)).sees("In the transcript");
    terminal.resize((1, 1)).resize((80, 24)).send(key::ESC).selects("Log parser");
    assert!(!sandbox.path("work/started").exists());
}

#[test]
fn pick_prints_only_the_choice() {
    let sandbox = Sandbox::latest();
    let script =
        format!("chosen=$({} pick Log parser); echo \"chose [$chosen] $?\"", env!("CARGO_BIN_EXE_petasos"));
    let pick = || Terminal::start(&sandbox, "/bin/sh", &["-c", &script], (120, 32));
    pick().selects("Log parser").send(key::ENTER).sees("chose [20260701_190021_d3e21c]");
    pick().selects("Log parser").send(key::CTRL_C).sees("chose []");
}

#[cfg(target_os = "linux")]
#[test]
fn an_idle_screen_comes_to_read_nothing() {
    let sandbox = Sandbox::latest();
    let mut terminal = browse(&sandbox);
    let counters = format!("/proc/{}/io", terminal.sees("20 conversations").pid());
    let bytes_read = || std::fs::read_to_string(&counters).unwrap().lines().next().unwrap().to_owned();
    crate::support::wait_until("it has looked at the store a dozen times without reading", || {
        let before = bytes_read();
        std::thread::sleep(std::time::Duration::from_secs(3));
        bytes_read() == before
    });
}

#[test]
fn results_follow_a_running_hermes_and_the_selection_stays() {
    let (sandbox, now) = (Sandbox::empty(), crate::support::now());
    let say = |id: &str, text: &str, at: f64| {
        sandbox.seed().session(id, at, &format!("title = 'Chat {id}'")).message(id, "user", text, at);
    };
    say("older", "a hot kiln", now - 200.0);
    say("newer", "one hot kiln", now - 100.0);
    let mut terminal = browse(&sandbox);
    terminal
        .send("hot kiln")
        .sees("“hot kiln” 1 of")
        .sees("2 conversations")
        .send(key::DOWN)
        .selects("Chat older");
    say("newest", "the kiln is hot", now);
    terminal.sees("the kiln is hot").selects("Chat older");
    say("spread", "two kilns", now);
    terminal.sees("Related").sees("two kilns").selects("Chat older");
}

#[test]
fn a_search_in_a_terminal_shows_related_results_and_never_ends_in_nothing() {
    let mut sandbox = Sandbox::latest();
    let mut shell = Terminal::start(sandbox.set("PS1", "shell> "), "/bin/sh", &["-i"], (120, 50));
    let search = |words: &str| format!("{} search {words}", env!("CARGO_BIN_EXE_petasos"));
    shell
        .sees("shell>")
        .enter(&search("--exact docker wombat"))
        .sees("No conversations match")
        .sees("With --related it finds");
    shell.enter(&search("pg_confgi")).sees("Related, with “config” for “confgi”");
    shell.enter(&search("docker source:sms")).sees("Without the filters it finds");
}

#[test]
fn a_result_leaves_and_comes_as_it_passes_the_filter() {
    let (sandbox, now) = (Sandbox::empty(), crate::support::now());
    for (id, cost) in [("dear", 9), ("cheap", 1)] {
        let cells = format!("title = 'Chat {id}', estimated_cost_usd = {cost}");
        sandbox.seed().session(id, now, &cells).message(id, "user", &format!("a {id} kiln"), now);
    }
    let mut terminal = browse(&sandbox);
    terminal.send("cost:>5 kiln").sees("“cost:>5 kiln” 1 of").sees("1 conversation");
    let seed = sandbox.seed();
    seed.db.execute("UPDATE sessions SET estimated_cost_usd = 10 - estimated_cost_usd", []).unwrap();
    seed.message("cheap", "assistant", "done", now);
    drop(seed);
    terminal.sees("a cheap kiln").until("the other has left", |it| !it.screen().contains("Chat dear"));
    assert!(!terminal.screen().contains("Related"));
}
