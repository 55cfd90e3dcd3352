//! Links that break in the middle of an action.

use std::fs;

use super::{faulty_link, laptop_and_server, on_server};
use crate::support::{Sandbox, SshServer, wait_until};

fn behind_a_faulty_link() -> (Sandbox, SshServer) {
    let (mut laptop, server) = laptop_and_server();
    server.far.script("faulty", &format!("exec {} petasos \"$@\"", faulty_link(&server.far, "cut")));
    laptop.write_settings("[hosts.server]\nprogram = 'faulty'\n");
    (laptop, server)
}

/// The link is to break at this message from now on, or with 0 at none.
fn cut_at(far: &Sandbox, message: usize, stays_down: bool) {
    fs::remove_dir_all(far.path("link")).and_then(|()| fs::create_dir(far.path("link"))).unwrap();
    fs::write(far.path("link/number"), message.to_string()).unwrap();
    if stays_down {
        fs::write(far.path("link/stay-down"), "").unwrap();
    }
}

fn messages_of(sandbox: &Sandbox, id: &str) -> i64 {
    sandbox.value(&format!("SELECT count(*) FROM messages WHERE session_id = '{id}'"))
}

/// Moves a new conversation for each message of a move, and cuts the link there.
fn cut_each_step_of_a_move(is_upload: bool) {
    let (laptop, server) = behind_a_faulty_link();
    let (from, to) = if is_upload { (&laptop, &server.far) } else { (&server.far, &laptop) };
    let mut unknown = 0;
    for step in 1.. {
        let id = format!("moved-{step}-");
        from.seed().chat(&id, 1_000.0, "ended_at = 1001").message(&id, "assistant", "Yes.", 1_001.0);
        let command = if is_upload {
            vec!["move", &id, "--to", "server", "-y"]
        } else {
            on_server(&["move", &id, "--to", "local", "-y"])
        };
        cut_at(&server.far, step, true);
        let outcome = laptop.run(&command);
        let Ok(lost) = fs::read_to_string(server.far.path("link/cut")) else {
            outcome.succeeds();
            assert!(step > 4 && unknown >= 2, "a move had {step} messages, and {unknown} unknown outcomes");
            return;
        };
        let (left, arrived) = (messages_of(from, &id), messages_of(to, &id));
        assert!(left == 2 || arrived == 2, "at {lost}: {left} and {arrived}");
        assert!(outcome.code == Some(1) || (outcome.code, left) == (Some(0), 0), "at {lost}: {outcome:?}");

        cut_at(&server.far, 0, false);
        if outcome.stderr.contains("outcome is unknown") {
            unknown += 1;
            let told = laptop.run(&["hosts"]).succeeds().stderr;
            assert!(
                told.contains("was carried out") || told.contains("nothing was changed"),
                "at {lost}: {told}"
            );
        }
        if messages_of(from, &id) > 0 {
            laptop.run(&command).succeeds();
        }
        assert_eq!((messages_of(from, &id), messages_of(to, &id)), (0, 2), "at {lost}");
    }
}

#[test]
fn a_move_to_a_host_loses_nothing_wherever_the_link_is_cut() {
    cut_each_step_of_a_move(true);
}

#[test]
fn a_move_from_a_host_loses_nothing_wherever_the_link_is_cut() {
    cut_each_step_of_a_move(false);
}

#[test]
fn an_action_whose_answer_is_lost_is_found_out_and_never_done_twice() {
    // The opening and the lookup of the name take two messages each.
    const REQUEST: usize = 5;
    let (laptop, server) = behind_a_faulty_link();
    let branches =
        || server.far.value::<i64>("SELECT count(*) FROM sessions WHERE parent_session_id = 'server'");
    let branch = on_server(&["branch", "server", "--json"]);

    cut_at(&server.far, REQUEST, false);
    assert!(laptop.run(&branch).fails(75, "busy").contains("nothing was changed"));
    assert!(fs::read_to_string(server.far.path("link/cut")).unwrap().contains("Branch") && branches() == 0);

    cut_at(&server.far, REQUEST + 1, false);
    let outcome = laptop.run(&branch).succeeds();
    assert!(
        outcome.stderr.contains("outcome is unknown") && outcome.json()["parent_id"] == "server",
        "{outcome:?}"
    );
    assert_eq!(branches(), 1);

    cut_at(&server.far, REQUEST + 1, true);
    assert!(laptop.run(&branch).fails(1, "incomplete").contains("do not repeat it"));
    wait_until("the second branch is there", || branches() == 2);
    cut_at(&server.far, 0, false);
    let told = || laptop.run(&on_server(&["list"])).succeeds().stderr;
    assert_eq!((told().matches("was carried out").count(), told(), branches()), (1, String::new(), 2));
}
