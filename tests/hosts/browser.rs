//! The browser with several machines.

use std::fs;
use std::net::TcpListener;

use super::{laptop_and_server, on_server};
use crate::support::{Sandbox, SshServer, Terminal, key, now};

const CTRL_P: &str = "\x10";

#[test]
fn rows_of_this_machine_wait_for_no_host_and_one_that_comes_back_joins_them() {
    let (mut laptop, mut server) = laptop_and_server();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    laptop.name_port("slow", silent.local_addr().unwrap().port());
    laptop.write_settings("[hosts.server]\n[hosts.slow]\ntimeout = 3600\n");
    server.stop_listening();
    let mut browser = Terminal::petasos(&laptop, &["--all-hosts"], (130, 24));
    browser
        .sees("The kiln is at the laptop")
        .sees("waiting for slow")
        .sees("cannot be reached")
        .sees("3 machines");
    server.listen();
    browser.sees("Notes of the server").sees_no("cannot be reached");
    server.far.seed().chat("new", now(), "title = 'Begun on the server'");
    browser.sees("Begun on the server").send("kiln").sees("2 conversations").send(key::ESC);
    browser.enter("/activity").sees("server: Notes of the server").enter("/stats").sees("$3.00");
    assert_eq!(browser.send(key::CTRL_C).exit_code(), 0);
    // The ssh that still waited is gone.
    let mut connection = silent.accept().unwrap().0;
    connection.set_read_timeout(Some(std::time::Duration::from_secs(30))).unwrap();
    std::io::read_to_string(&mut connection).unwrap();
}

#[test]
fn a_host_that_freezes_holds_up_no_search_here() {
    let (mut laptop, server) = laptop_and_server();
    server.far.script("freezes", r#"sed -u '/"Search"/,$d' | petasos "$@""#);
    laptop.write_settings("[hosts.server]\nprogram = 'freezes'\ntimeout = 3600\n");
    let mut browser = Terminal::petasos(&laptop, &["--all-hosts"], (130, 24));
    browser
        .sees("Notes of the server")
        .send("kiln")
        .sees("The kiln is at the laptop")
        .sees("waiting for server");
}

#[test]
fn commands_act_on_the_machine_of_the_row() {
    let (mut laptop, server) = laptop_and_server();
    laptop.write_settings("[resume]\ncommand = 'false {hermes}'\n[hosts.server]\n");
    server.far.script("hermes", r#"echo "resumed $4 there"; read -r _"#);
    let mut browser = Terminal::petasos(&laptop, &[], (130, 24));
    browser
        .sees("Notes of the laptop")
        .enter("/host server")
        .sees("The kiln is at the server")
        .sees_no("Twin of the laptop");
    browser.enter("/pull").sees("Kept 1 new conversation").enter("/host all").sees("2 machines");
    browser.send("title:\"twin of the server\"").sees("1 conversation ").sees("Twin of the server");
    browser.send(CTRL_P).enter("title Renamed there").sees("is now titled").send(key::ESC).send(key::ESC);
    browser
        .send("renamed")
        .sees("1 conversation ")
        .sees("prompt of twin")
        .send(key::ENTER)
        .sees("resumed twin there")
        .send(key::ENTER)
        .sees("Sessions");
    browser
        .send(key::ESC)
        .send("title:\"notes of the laptop\"")
        .sees("The kiln is at the laptop")
        .send(CTRL_P)
        .enter("move server");
    browser.sees("Move to server?").send(key::ENTER).sees("Moved “Notes of the laptop” to server");
    assert_eq!(server.far.json(&["title", "twin"])["title"], "Renamed there");
    assert_eq!(laptop.column::<String>("SELECT title FROM sessions"), ["Twin of the laptop"]);
}

#[test]
fn with_its_only_host_away_the_browser_touches_no_other_machine() {
    let (laptop, server) = laptop_and_server();
    fs::write(server.far.path("authorized_keys"), "").unwrap();
    laptop.untouched(|| {
        let mut browser = Terminal::petasos(&laptop, &on_server(&[]), (100, 24));
        browser
            .sees("asks for a password")
            .sees("No host has answered")
            .enter("/new")
            .sees("No host has answered yet");
        browser.enter("/host local").sees("Notes of the laptop").sees_no("asks for a password");
        assert_eq!(browser.send(key::CTRL_C).exit_code(), 0);
    });
}

#[test]
fn a_broken_host_neither_hides_what_another_gave_nor_sends_its_repair_elsewhere() {
    let (mut laptop, _server) = laptop_and_server();
    let _broken = SshServer::start(&mut laptop, "broken", Sandbox::damaged("header-overwritten"));
    laptop.write_settings("[hosts.server]\n[hosts.broken]\n");
    for machines in [&["--host", "broken"][..], &["--all-hosts"]] {
        let stderr = laptop.run(&[machines, &["doctor"]].concat()).exits(1).stderr;
        assert!(stderr.contains(" --host broken"), "{stderr}");
    }
    let mut browser = Terminal::petasos(&laptop, &["--all-hosts"], (160, 24));
    browser
        .sees("Notes of the server")
        .sees("broken")
        .enter("/pull")
        .sees("Kept 1 new conversation. The rest failed: cannot pull from broken");
}
