//! Reading another machine, alone and beside this one.

use serde_json::{Value, json};

use super::{DOCKER, laptop_and_server, on_server, serve_directly};
use crate::support::{Sandbox, now};

/// Without what names the machine, or moves with the clock.
fn comparable(value: Value) -> Value {
    let differs = |name: &str| ["host", "since", "log", "settings"].contains(&name);
    match value {
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(name, _)| !differs(name))
            .map(|(name, it)| (name, comparable(it)))
            .collect(),
        Value::Array(items) => items.into_iter().map(comparable).collect(),
        other => other,
    }
}

fn assert_same_through_serve(far: &Sandbox, lines: &[&str]) {
    let mut near = Sandbox::new();
    serve_directly(&mut near, far, "");
    for line in lines {
        let words = shell_words::split(&format!("--json {line}")).unwrap();
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let (own, served) = (far.run(&words), far.untouched(|| near.run(&on_server(&words))));
        assert_eq!(own.code, served.code, "{line}: {served:?}");
        match own.stdout.is_empty() {
            true => assert_eq!(own.error()["message"], served.error()["message"], "{line}"),
            false => assert_eq!(comparable(own.json()), comparable(served.json()), "{line}"),
        }
    }
}

#[test]
fn every_command_that_reads_answers_the_same_through_serve() {
    let far = Sandbox::new();
    far.copy_demo();
    assert_same_through_serve(
        &far,
        &[
            "list --limit -1 --include-archived",
            "list -A --sort cost --group project",
            "list --source telegram --failed",
            "pinned",
            "show 'Log parser'",
            "show Weir --code",
            "show 'Fix Docker build' --last 2 --redact",
            "show nothing",
            "diff 'Weir, piano key'",
            "search docker build --hits -1",
            "search --related why did the docker build fail",
            "search --regex 'exit code [0-9]+'",
            "search -A 'the -source:cron' --limit 5",
            "tree Weir",
            "views",
            "stats -A",
            "insights --days 0",
            "insights --by activity --days 0",
            "activity --since 2020-01-01",
            "jobs",
            "files",
            "commands docker",
            "status",
            "profiles",
            "space",
            "trash",
            "backups",
            "secrets",
            "doctor",
            "prune --dry-run --older-than 2020-01-01",
            "delete Weir --dry-run",
            "keep --dry-run",
            "export --dry-run",
        ],
    );
}

#[test]
fn old_current_and_damaged_stores_answer_the_same_through_serve() {
    for release in ["0.13.0", "0.19.0", "0.22.2"] {
        assert_same_through_serve(
            &Sandbox::release(release),
            &["list --limit -1", "show 'Fix Docker build'", "search the --hits -1 --limit -1"],
        );
    }
    let far = Sandbox::latest();
    let (mut near, export) = (Sandbox::new(), ["export", "-", "--include-inactive", "--session-id", DOCKER]);
    serve_directly(&mut near, &far, "");
    assert_eq!(near.run(&on_server(&export)).succeeds().stdout, far.run(&export).succeeds().stdout);
    std::fs::write(far.store(), [1; 4096]).unwrap();
    assert_same_through_serve(&far, &["list"]);
}

#[test]
fn the_same_id_and_profile_on_two_machines_stay_apart() {
    let (laptop, server) = laptop_and_server();
    let places = |arguments: &[&str]| -> Value {
        laptop.json(arguments).as_array().unwrap().iter().map(|it| json!([it["id"], it["host"]])).collect()
    };
    assert_eq!(
        places(&["list", "--all-hosts"]),
        json!([["server", "server"], ["twin", "server"], ["laptop", null], ["twin", null]])
    );
    assert_eq!(
        places(&["search", "kiln", "--sort", "active", "--host", "local", "--host", "server"]),
        json!([["server", "server"], ["laptop", null]])
    );
    assert_eq!(laptop.json(&["--all-hosts", "insights"])["cost_usd"], 3.0);
    assert_eq!(laptop.json(&["--all-hosts", "activity"])["finished"][0]["host"], "server");
    let piped = laptop.run(&["list", "--all-hosts"]).succeeds().stdout;
    assert_eq!(
        piped.lines().map(|line| line.split('\t').nth(6).unwrap()).collect::<Vec<_>>(),
        ["server", "server", "local", "local"]
    );

    assert!(laptop.error(&["--all-hosts", "title", "twin", "Which"], 1, "ambiguous").contains("--host"));
    laptop.untouched(|| laptop.json(&["--all-hosts", "archive", "Twin of the server"]));
    assert_eq!(server.far.ids(&["list", "--archived"]), ["twin"]);
    assert!(laptop.error(&["--all-hosts", "delete", "laptop", "-y"], 2, "usage").contains("one machine"));
}

#[test]
fn hostile_text_from_a_host_stays_text() {
    let (laptop, server) = laptop_and_server();
    let (id, title) = ("../../$(touch owned)", "\x1b]0;owned\x07'; touch owned; ' -oProxyCommand=x");
    server
        .far
        .seed()
        .chat(id, now(), "")
        .db
        .execute("UPDATE sessions SET title = ? WHERE id = ?", [title, id])
        .unwrap();
    let listed = laptop.run(&["--all-hosts", "list"]).succeeds().stdout;
    assert!(listed.contains("touch owned") && !listed.contains(['\x1b', '\x07']), "{listed:?}");
    assert_eq!(laptop.json(&on_server(&["title", id]))["title"], title);
    let written =
        laptop.json(&on_server(&["export", "--format", "md", "--session-id", id]))["files"][0].clone();
    assert_eq!(
        laptop.path("work").join(written.as_str().unwrap()).canonicalize().unwrap().parent().unwrap(),
        laptop.path("work")
    );
    server.far.script("hermes", r#"printf '[%s]' "$@""#);
    let mut terminal = crate::support::Terminal::petasos(&laptop, &on_server(&["resume", id]), (100, 20));
    assert_eq!(terminal.sees(&format!("[{id}]")).exit_code(), 0);
    assert!(!laptop.path("work/owned").exists() && !server.far.path("user/owned").exists());
}
