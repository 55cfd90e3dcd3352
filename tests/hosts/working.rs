//! Actions, turns, moves and pulls.

use serde_json::json;

use super::{laptop_and_server, on_server};
use crate::support::{Sandbox, Terminal, now};
use crate::turn::model::Model;

#[test]
fn actions_run_on_the_host_and_its_files_are_this_machines() {
    let (laptop, server) = laptop_and_server();
    laptop.untouched(|| {
        assert_eq!(laptop.json(&on_server(&["title", "twin", "Kiln"]))["host"], "server");
        laptop.json(&on_server(&["export", "out.jsonl", "--session-id", "server"]));
        laptop.json(&on_server(&["delete", "server", "--yes"]));
        assert_eq!(server.far.ids(&["list"]), ["twin"]);
        assert_eq!(laptop.json(&on_server(&["import", "out.jsonl"]))["imported"], 1);
        laptop.error(&on_server(&["maintain"]), 2, "usage");
    });
    assert_eq!(server.far.ids(&["list"]), ["server", "twin"]);
    assert_eq!(server.far.json(&["title", "twin"])["title"], "Kiln");
    // A receipt goes once its answer has arrived.
    let receipts = server.far.path("user/.local/state/petasos/receipts");
    crate::support::wait_until("no receipt is left", || {
        std::fs::read_dir(&receipts).into_iter().flatten().count() == 0
    });
}

#[test]
fn a_turn_runs_on_the_host_and_streams_back() {
    let ((laptop, server), model) = (laptop_and_server(), Model::start());
    server.far.configure(&format!("model: {{provider: custom, default: m, base_url: '{}'}}", model.url));
    let turn = on_server(&["--engine", "direct", "--stream", "-r", "twin", "-z", "Hello"]);
    assert!(laptop.untouched(|| laptop.run(&turn).succeeds()).stdout.contains("codeword=none"));
    assert_eq!(
        server.far.json(&["show", "twin"])["messages"].as_array().unwrap().last().unwrap()["role"],
        "assistant"
    );
}

#[test]
fn resume_gives_hermes_on_the_host_a_terminal_and_takes_its_exit_code() {
    let (laptop, server) = laptop_and_server();
    server
        .far
        .script("hermes", r#"[ -t 0 ] && echo "resumed $4 with a terminal"; read -r line; exit "$line""#);
    let mut terminal = Terminal::petasos(&laptop, &on_server(&["resume", "Notes of the server"]), (100, 20));
    assert_eq!(terminal.sees("resumed server with a terminal").enter("7").exit_code(), 7);
}

#[test]
fn a_move_goes_either_way_with_its_tags_and_refuses_an_id_that_is_taken() {
    let (laptop, server) = laptop_and_server();
    laptop.json(&["tag", "laptop", "work"]);
    let before = laptop.json(&["show", "laptop"])["messages"][1]["content"].clone();
    server
        .far
        .untouched(|| laptop.untouched(|| laptop.json(&["move", "laptop", "--to", "server", "--dry-run"])));
    assert_eq!(laptop.json(&["move", "laptop", "--to", "server:", "--yes"])["to_host"], "server");
    let arrived = server.far.json(&["show", "laptop"]);
    assert_eq!(
        (&arrived["messages"][1]["content"], &arrived["session"]["tags"]),
        (&before, &json!(["work"]))
    );
    laptop.json(&on_server(&["move", "server", "--to", "local:", "--yes"]));
    assert_eq!([laptop.ids(&["list"]), server.far.ids(&["list"])], [["server", "twin"], ["twin", "laptop"]]);

    laptop.error(&["move", "twin", "--to", "server", "--yes"], 1, "conflict");
    assert_eq!(
        [&laptop, &server.far].map(|it| it.json(&["title", "twin"])["title"].clone()),
        ["Twin of the laptop", "Twin of the server"]
    );
    assert!(
        laptop.error(&["move", "twin", "--to", "server:lab", "--yes"], 1, "not_found").contains("on server")
    );
}

#[test]
fn keep_pulls_what_is_new_and_it_outlives_the_server() {
    let (laptop, mut server) = laptop_and_server();
    server.far.sql("DELETE FROM messages WHERE session_id = 'twin'; DELETE FROM sessions WHERE id = 'twin'");
    let pull = || {
        let done = server.far.untouched(|| laptop.json(&["keep", "--from", "server"]));
        ["added", "updated", "unchanged"].map(|name| done[name].as_u64().unwrap())
    };
    assert_eq!([pull(), pull()], [[1, 0, 0], [0, 0, 1]]);
    server.far.seed().message("server", "user", "And the glaze?", now());
    assert_eq!(pull(), [0, 1, 0]);
    server.stop_listening();
    assert_eq!(laptop.ids(&["search", "glaze"]), ["server"]);
    laptop.json(&["keep", "--restore", "server"]);
    assert_eq!(laptop.value::<i64>("SELECT count(*) FROM messages WHERE session_id = 'server'"), 3);
}

#[test]
fn a_pull_never_replaces_a_conversation_of_this_machine() {
    let (laptop, _server) = laptop_and_server();
    laptop.json(&["keep"]);
    let outcome = laptop.run(&["keep", "--from", "server", "--json"]).exits(1);
    assert!(outcome.stderr.contains("twin") && outcome.json()["added"] == 1, "{outcome:?}");
    laptop.sql("DELETE FROM messages; DELETE FROM sessions");
    assert_eq!(laptop.json(&["title", "twin"])["title"], "Twin of the laptop");
}

#[test]
fn a_copy_that_has_gone_on_is_neither_rewound_nor_mixed_with_another() {
    let (laptop, server) = laptop_and_server();
    let (pull, prune) = (
        ["keep", "--from", "server", "server"],
        "DELETE FROM messages WHERE session_id = 'server'; DELETE FROM sessions WHERE id = 'server'",
    );
    let texts = |machine: &Sandbox| {
        machine.json(&["export", "out.jsonl", "--force", "--session-id", "server"])["messages"].take()
    };
    laptop.json(&pull);
    server.far.seed().message("server", "user", "Said on the server", now() - 900.0);
    server.far.json(&["keep"]);
    laptop.json(&["move", "server", "--to", "server:", "--yes"]);
    laptop.json(&["undo"]);
    let kept = rusqlite::Connection::open(server.far.home.join(".petasos/kept/kept.db")).unwrap();
    assert_eq!(kept.query_row("SELECT min(active) FROM messages", [], |row| row.get(0)), Ok(1));

    laptop.json(&["keep", "--restore", "server"]);
    assert!(laptop.error(&pull, 1, "conflict").contains("fewer messages"));
    laptop.seed().message("server", "user", "Said on the laptop", now() - 800.0);
    laptop.json(&["keep", "server"]);
    laptop.sql(prune);
    assert!(laptop.error(&pull, 1, "conflict").contains("each have messages that the other lacks"));
    assert!(
        laptop
            .error(&["move", "server", "--to", "server:", "--yes"], 1, "conflict")
            .contains("each have messages that the other lacks")
    );
    assert!(texts(&laptop) == 3 && laptop.ids(&["search", "said laptop"]) == ["server"]);
}

#[test]
fn a_move_into_the_same_store_by_another_way_leaves_the_conversation_there() {
    let (mut laptop, server) = laptop_and_server();
    // Another mount of a file can give it another inode.
    server.far.script("mounted", r#"sed -u 's/"inode":[0-9]*/"inode":1/' | petasos "$@""#);
    for program in ["petasos", "mounted"] {
        laptop.write_settings(&format!("[hosts.server]\nprogram = '{program}'\nhome = {:?}", laptop.home));
        assert!(laptop.run(&["move", "laptop", "--to", "server", "--yes"]).stderr.contains("same store"));
        assert_eq!(laptop.ids(&["list"]), ["laptop", "twin"]);
    }
}

#[test]
fn a_move_goes_on_from_a_copy_that_is_there_with_no_warning() {
    let (laptop, _server) = laptop_and_server();
    let command = ["move", "laptop", "--to", "server", "--yes"];
    laptop.json(&command);
    laptop.json(&["undo"]);
    assert_eq!(laptop.json(&command)["warnings"], json!([]));
}
