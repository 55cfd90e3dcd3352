//! petasos acts, and a real Hermes lists, resumes and searches the result.

mod since_0_21;

use serde_json::{Value, json};

use crate::support::{RealHermes, Sandbox, Terminal, key};

const DOCKER: &str = "20260601_091228_ee65f5";

fn listed(hermes: &RealHermes, sandbox: &Sandbox) -> String {
    hermes.run(sandbox, &["sessions", "list", "--limit", "100"]).succeeds().stdout
}

/// One turn, whose reply from the stand-in model says how many prompts it was sent.
fn turn(hermes: &RealHermes, sandbox: &Sandbox, session: &str, prompt: &str) -> String {
    hermes.run(sandbox, &["chat", "-Q", "--resume", session, "-q", prompt]).succeeds().stdout
}

fn last_prompt(sandbox: &Sandbox, session: &str) -> String {
    sandbox.value(&format!(
        "SELECT content FROM messages WHERE session_id = '{session}' AND role = 'user' ORDER BY id DESC"
    ))
}

#[test]
#[ignore = "needs a real Hermes"]
fn hermes_lists_resumes_and_searches_our_branches() {
    let (hermes, sandbox) = RealHermes::with_its_store();
    let _model = hermes.serve_model(&sandbox);
    let tip = hermes.id("chain_tip");
    let early = sandbox.value::<i64>("SELECT id FROM messages WHERE content = 'Go ahead.'").to_string();
    let made = [&[DOCKER][..], &[DOCKER, "--at", "2"], &["Billing refactor", "--at", &early], &["20260613"]]
        .map(|arguments| sandbox.json(&[&["branch"], arguments].concat())["id"].as_str().unwrap().to_owned());
    let list = listed(&hermes, &sandbox);
    assert!(made.iter().all(|id| list.contains(id)) && list.contains(&tip), "{list}");
    let hits = hermes.ask(&sandbox, "[hit['session_id'] for hit in db.search_messages('overnight')]");
    assert!(hits.as_array().unwrap().contains(&json!(made[0])), "{hits}");
    hermes.assert_finds_it_sound(&sandbox);

    assert!(turn(&hermes, &sandbox, &made[0], "in the branch").contains("turn=4 "));
    assert_eq!(last_prompt(&sandbox, &made[0]), "in the branch");
    // The reply is what to look for: up to 0.16, Hermes does not save a prompt into this chain's history.
    turn(&hermes, &sandbox, &tip, "in the parent");
    assert_eq!(sandbox.value::<String>("SELECT session_id FROM messages ORDER BY id DESC"), tip);
    let ours = sandbox.ids(&["list", "--limit", "-1"]);
    assert!(
        made.iter().all(|id| ours.contains(id)),
        "Hermes reopened a parent, and its branch must stay listed"
    );

    hermes.ask(&sandbox, &format!("db.delete_session('{}')", made[3]));
    hermes.assert_finds_it_sound(&sandbox);
}

#[test]
#[ignore = "needs a real Hermes"]
fn hermes_sees_our_titles_and_archives() {
    let (hermes, sandbox) = RealHermes::with_its_store();
    sandbox.json(&["title", &hermes.id("chain_3"), "Payments"]);
    sandbox.json(&["pin", DOCKER]);
    assert_eq!(hermes.ask(&sandbox, "db.resolve_session_by_title('Payments')"), hermes.id("chain_tip"));
    assert!(listed(&hermes, &sandbox).contains("Payments"));
    if hermes.minor() >= 16 {
        sandbox.json(&["archive", "Payments"]);
        assert!(!listed(&hermes, &sandbox).contains("Payments"));
        sandbox.json(&["unarchive", "Payments"]);
        assert!(listed(&hermes, &sandbox).contains("Payments"));
    }
    let version = sandbox.json(&["status"])["hermes"]["version"].take();
    assert!(version == hermes.version || version == format!("{}.post1", hermes.version), "{version}");
}

#[test]
#[ignore = "needs a real Hermes"]
fn the_tui_follows_a_real_hermes_hands_over_to_it_and_comes_back() {
    let mut sandbox = Sandbox::empty();
    let hermes = RealHermes::install(&mut sandbox);
    let _model = hermes.serve_model(&sandbox);
    std::fs::create_dir_all(sandbox.home.join("profiles/elsewhere")).unwrap();
    let mut terminal = Terminal::petasos(&sandbox, &[], (120, 40));
    terminal.sees("No conversations yet");
    hermes.run(&sandbox, &["chat", "-Q", "-q", "the codeword is PLUM"]).succeeds();
    terminal.sees("turn=1 codeword=PLUM");

    std::fs::write(sandbox.home.join("active_profile"), "elsewhere").unwrap();
    terminal.send(key::ENTER).sees_no("Doctor").sees("❯");
    terminal.tell_hermes("and again").sees("turn=2 codeword=PLUM").waits_for_a_prompt();
    terminal.tell_hermes("/exit").sees("1 conversation").sees("turn=2 codeword=PLUM");
    terminal.enter("/ask once more, in place").sees("Hermes has answered").sees("turn=3 codeword=PLUM");
    assert_eq!(terminal.send(key::CTRL_C).exit_code(), 0);
    assert_eq!(sandbox.json(&["list", "-p", "default"])[0]["message_count"], Value::from(6));
}

#[test]
#[ignore = "needs a real Hermes"]
fn where_wal_fails_hermes_resumes_with_its_history_once_relocated() {
    let (hermes, mut sandbox) = RealHermes::with_its_store();
    let _model = hermes.serve_model(&sandbox);
    sandbox.break_wal("protocol").json(&["title", DOCKER, "On the network"]);
    if hermes.minor() < 20 {
        assert!(sandbox.error(&["resume", DOCKER], 1, "wal_unsupported").contains("relocate"));
    }
    assert_eq!(sandbox.json(&["status"])["journal_mode"], "delete", "the trial left the store alone");

    sandbox.json(&["relocate", sandbox.path("tmp/disk").to_str().unwrap()]);
    assert!(turn(&hermes, &sandbox, "On the network", "after the move").contains("turn=4 "));
    assert_eq!(last_prompt(&sandbox, DOCKER), "after the move");
}

#[test]
#[ignore = "needs a real Hermes"]
fn hermes_uses_a_store_that_petasos_made_and_nothing_was_dropped() {
    let (source, mut fresh) = (Sandbox::current(), Sandbox::new());
    let hermes = RealHermes::install(&mut fresh);
    let _model = hermes.serve_model(&fresh);
    let export = source.run(&["export", "-"]).succeeds().stdout;
    assert_eq!(
        fresh.run_with_input(&["--json", "import", "-"], export.as_bytes()).json()["warnings"],
        json!([])
    );
    assert_eq!(fresh.json(&["status"])["journal_mode"], "delete");
    let list = ["list", "--limit", "-1", "--sort", "started"];
    assert!(listed(&hermes, &fresh).contains(DOCKER));
    assert!(turn(&hermes, &fresh, DOCKER, "in the new store").contains("turn=4 "));
    assert_eq!((fresh.ids(&list), fresh.ids(&["pinned"]).len()), (source.ids(&list), 3));
    hermes.ask(&fresh, &format!("db.delete_session('{}')", crate::support::label("0.22.2", "display_kinds")));
    hermes.assert_finds_it_sound(&fresh);
    assert_eq!(
        hermes.ask(&fresh, "[len(db.search_messages(it)) for it in ('overnight', 'quokka')]"),
        json!([1, 0])
    );
    fresh.json(&["doctor", "--deep"]);
}

#[test]
#[ignore = "needs a real Hermes"]
fn hermes_resumes_the_imported_histories_of_other_agents() {
    let mut sandbox = Sandbox::empty();
    let hermes = RealHermes::install(&mut sandbox);
    let _model = hermes.serve_model(&sandbox);
    sandbox.install_agent_histories();
    for (agent, source) in [("claude", "claude-code"), ("codex", "codex-cli")] {
        sandbox.json(&["import", "--from", agent]);
        let id = &sandbox.ids(&["list", "--source", source])[0];
        assert!(turn(&hermes, &sandbox, id, &format!("after {agent}")).contains("turn=3 codeword=GLAZE"));
        let requests = std::fs::read_to_string(sandbox.path("model.log")).unwrap();
        assert!(
            requests.lines().any(|it| it.contains(&format!("after {agent}")) && it.contains("three kilns"))
        );
    }
    hermes.assert_finds_it_sound(&sandbox);
}
