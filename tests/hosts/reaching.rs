//! Hosts that cannot be reached, and what is said about each.

use std::fs;
use std::net::TcpListener;

use super::{laptop_and_server, on_server};
use crate::support::free_port;

#[test]
fn a_host_that_is_down_or_hangs_is_named_and_the_result_is_partial() {
    let (mut laptop, _server) = laptop_and_server();
    // It takes the connection, and never says a word.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    laptop.name_port("hanging", silent.local_addr().unwrap().port());
    laptop.name_port("down", free_port());
    laptop.write_settings("[hosts.server]\n[hosts.down]\n[hosts.hanging]\ntimeout = 1\n");

    let outcome = laptop.run(&["list", "--all-hosts", "--json"]).exits(1);
    assert_eq!(
        (outcome.json().as_array().unwrap().len(), &outcome.error()["kind"]),
        (4, &"unreachable".into())
    );
    for cause in
        ["down cannot be reached", "Connection refused", "hanging has not answered for 1 s", "partial"]
    {
        assert!(outcome.stderr.contains(cause), "{}", outcome.stderr);
    }
    assert!(laptop.error(&["--host", "down", "list"], 1, "unreachable").contains("`ssh down`"));
    let rename = ["--host", "local", "--host", "down", "title", "twin", "Whose?"];
    assert!(laptop.untouched(|| laptop.error(&rename, 1, "unreachable")).contains("nothing was done"));
    assert!(
        laptop.error(&on_server(&["--home", "mistyped", "list"]), 1, "not_found").contains("does not exist")
    );
    let told = laptop.run(&["hosts"]).exits(1).stderr;
    let last_cause =
        told.lines().find_map(|line| line.strip_prefix("error: not every host answers: ")).unwrap();
    assert_eq!(told.matches(last_cause).count(), 1, "{told}");
    let hosts = laptop.run(&["hosts", "--json"]).exits(1).json();
    assert_eq!([0, 1, 2].map(|at| hosts[at]["reachable"].as_bool().unwrap()), [true, false, false]);
    assert_eq!(hosts[0]["version"], env!("CARGO_PKG_VERSION"));
    // Without a host, neither the settings nor ssh matter.
    assert_eq!(laptop.ids(&["list"]), ["laptop", "twin"]);
}

#[test]
fn a_host_that_stops_answering_is_given_up() {
    let (mut laptop, server) = laptop_and_server();
    server.far.script("stalls", r#"petasos "$@" | { head -n 1; cat >/dev/null; }"#);
    laptop.write_settings("[hosts.server]\nprogram = 'stalls'\ntimeout = 2\n");
    assert!(laptop.error(&on_server(&["list"]), 1, "unreachable").contains("has not answered for 2 s"));
}

#[test]
fn ssh_asks_for_no_password_and_trusts_no_new_host_key() {
    let (laptop, server) = laptop_and_server();
    fs::write(server.far.path("authorized_keys"), "").unwrap();
    let said = laptop.error(&on_server(&["list"]), 1, "unreachable");
    assert!(said.contains("asks for a password") && said.contains("ssh-copy-id server"), "{said}");
    fs::write(laptop.path("known_hosts"), "").unwrap();
    assert!(laptop.error(&on_server(&["list"]), 1, "unreachable").contains("host key"));
    assert_eq!(fs::read(laptop.path("known_hosts")).unwrap(), b"");
}

#[test]
fn a_missing_or_other_petasos_comes_with_the_command_that_installs_this_one() {
    let (laptop, server) = laptop_and_server();
    fs::remove_file(server.far.path("user/.local/bin/petasos")).unwrap();
    let newer = r#"echo '{"petasos":"9.0.0","protocol":2,"offer":null}'; cat >/dev/null"#;
    let older = "echo 'Usage: petasos [OPTIONS] [COMMAND]' >&2; exit 2";
    let lacking = format!("{:?} \"$@\" | sed -u '1s/\"List\",//'", env!("CARGO_BIN_EXE_petasos"));
    for (program, cause) in [
        ("", "has no petasos"),
        (newer, "has petasos 9.0.0"),
        (older, "too old"),
        (&lacking, "cannot do that"),
    ] {
        if !program.is_empty() {
            server.far.script("petasos", program);
        }
        let said = laptop.error(&on_server(&["list"]), 1, "unsupported");
        assert!(said.contains(cause) && said.contains("scp FILE server:.local/bin/petasos"), "{said}");
    }
    // What both can do still works.
    assert_eq!(laptop.json(&on_server(&["stats"]))["conversations"], 2);
}

#[test]
fn a_greeting_is_passed_over_and_endless_text_is_not_kept() {
    let (mut laptop, server) = laptop_and_server();
    fs::write(
        server.far.path("profile"),
        r"echo 'Welcome {friend}'; printf '\377 no line end'; echo motd >&2",
    )
    .unwrap();
    assert_eq!(laptop.ids(&on_server(&["list"])), ["server", "twin"]);
    fs::write(server.far.path("profile"), "while echo waiting for a token; do sleep 0.1; done; exit")
        .unwrap();
    laptop.write_settings("[hosts.server]\n[hosts.brief]\nssh = 'server'\ntimeout = 1");
    assert!(laptop.error(&["--host", "brief", "list"], 1, "unreachable").contains("has not answered"));
    fs::write(server.far.path("profile"), "exec yes").unwrap();
    assert!(laptop.error(&on_server(&["list"]), 1, "unreachable").contains("over 1 MiB"));
}

#[test]
fn no_name_becomes_an_option_of_ssh_or_shell_syntax() {
    let (mut laptop, server) = laptop_and_server();
    for name in ["-oProxyCommand=touch owned", "a;touch owned", "$(touch owned)", "me@-oX", ""] {
        laptop.error(&[&format!("--host={name}"), "list"], 2, "usage");
    }
    let home = server.far.path("it's $(touch owned); `touch owned`");
    fs::rename(&server.far.home, &home).unwrap();
    assert_eq!(laptop.ids(&on_server(&["--home", home.to_str().unwrap(), "list"])), ["server", "twin"]);
    laptop.write_settings(&format!("[hosts.other]\nssh = 'server'\nhome = {home:?}\n"));
    assert_eq!(laptop.json(&["--host", "other", "list"])[0]["host"], "other");
    assert!(!laptop.path("work/owned").exists() && !server.far.path("user/owned").exists());
}

#[test]
fn a_mistake_in_a_host_is_explained_and_reaches_no_machine() {
    let mut laptop = crate::support::Sandbox::empty();
    laptop.set("PETASOS_SSH", "false");
    for (settings, cause) in [
        ("[hosts.server]\nshh = 'a'", "did you mean `ssh`"),
        ("[hosts.server]\nssh = '-p 22 a'", "~/.ssh/config"),
        ("[hosts.server]\nssh = 'a'\ncommand = 'b'", "both"),
        ("[hosts.server]\nterminal = 'b'", "needs `command`"),
        ("[hosts.server]\ncommand = 'a | b'", "needs a shell"),
        ("[hosts.server]\ntimeout = 0", "1 to 3600"),
        ("[hosts.local]", "cannot have the name"),
        ("[hosts]\nserver = 'a'", "[hosts.server]"),
    ] {
        laptop.write_settings(settings);
        let said = laptop.error(&on_server(&["list"]), 2, "usage");
        assert!(said.contains(cause) && said.contains("line "), "{said}");
    }
}
