//! petasos killed at random in the middle of actions, beside a live writer.

use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use crate::support::{HeldStore, Sandbox};

const ROUNDS: usize = 60;
const HISTORY: i64 = 30;

#[test]
fn no_acknowledged_write_of_either_side_is_lost() {
    for mode in ["WAL", "DELETE"] {
        let sandbox = Sandbox::empty();
        sandbox.sql(&format!("PRAGMA journal_mode = {mode}"));
        let seed = sandbox.seed();
        seed.session("gateway", 1.0, "").session("source", 1.0, "");
        (0..HISTORY).for_each(|n| {
            _ = seed.message("source", "user", &format!("turn {n} of the kiln log ").repeat(20), 2.0)
        });
        (0..ROUNDS).for_each(|n| _ = seed.chat(&format!("target-{n}"), 1.0, ""));
        drop(seed);

        let (mut hermes, acting) = (HeldStore::open(&sandbox.store()), AtomicBool::new(true));
        let (written, (acknowledged, killed)) = std::thread::scope(|scope| {
            let gateway = scope.spawn(|| {
                let append = "INSERT INTO messages (session_id, role, content, timestamp) VALUES ('gateway', 'user', 'hello there', 3)";
                let writes = std::iter::repeat_with(|| {
                    std::thread::sleep(std::time::Duration::from_millis(5));
                    hermes.try_sql(append)
                });
                let writes: Vec<_> = writes.take_while(|write| write.is_err() || acting.load(Ordering::Relaxed)).take(20_000).collect();
                writes.into_iter().collect::<Result<Vec<()>, _>>().unwrap().len() as i64 + 1
            });
            let outcome = act_and_kill(&sandbox);
            acting.store(false, Ordering::Relaxed);
            (gateway.join().unwrap(), outcome)
        });
        drop(hermes);

        assert!(
            killed > 0 && !acknowledged.is_empty(),
            "{mode}: {killed} killed, {} acknowledged",
            acknowledged.len()
        );
        assert_eq!(
            sandbox.value::<i64>("SELECT count(*) FROM messages WHERE session_id = 'gateway'"),
            written
        );
        for (round, action) in acknowledged {
            let row = |name: String| sandbox.json(&["show", &name])["session"].clone();
            match action {
                "branch" | "title" => {
                    assert_eq!(row(format!("made-{round}"))["title"], format!("made-{round}"))
                }
                _ => assert_eq!(
                    row(format!("target-{round}"))[if action == "pin" { "pinned" } else { "archived" }],
                    true
                ),
            }
        }
        let sizes = "SELECT (SELECT count(*) FROM messages WHERE session_id = sessions.id) FROM sessions WHERE parent_session_id = 'source'";
        assert!(
            sandbox.column::<i64>(sizes).iter().all(|size| *size == HISTORY),
            "a branch is whole or absent"
        );
        assert_eq!(sandbox.column::<String>("PRAGMA integrity_check"), ["ok"]);
        for index in ["messages_fts", "messages_fts_trigram"] {
            sandbox.sql(&format!("INSERT INTO {index}({index}) VALUES ('integrity-check')"));
            assert_eq!(
                sandbox
                    .value::<i64>(&format!("SELECT (SELECT count(*) FROM messages) - count(*) FROM {index}")),
                0
            );
        }
    }
}

/// Returns the actions that said they were done, and how many were killed first.
fn act_and_kill(sandbox: &Sandbox) -> (Vec<(usize, &'static str)>, usize) {
    let (mut random, mut acknowledged, mut killed) = (fastrand::Rng::with_seed(11), Vec::new(), 0);
    let mut usual = std::time::Duration::ZERO;
    for round in 0..ROUNDS {
        let (target, name) = (format!("target-{round}"), format!("made-{round}"));
        let action = ["branch", "title", "pin", "branch", "archive"][round % 5];
        let arguments = match action {
            "branch" => vec![action, "source", "--title", &name],
            "title" => vec![action, &target, &name],
            _ => vec![action, &target],
        };
        let started = Instant::now();
        let mut child =
            sandbox.command(&arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        // Every tenth runs to its end, and shows how long an action takes on this machine now.
        if round % 10 != 0 {
            std::thread::sleep(usual.mul_f64(random.f64()));
            child.kill().unwrap();
        }
        match child.wait().unwrap().code() {
            Some(0) => acknowledged.push((round, action)),
            None => killed += 1,
            other => panic!("{arguments:?} ended with {other:?}"),
        }
        usual = if round % 10 == 0 { started.elapsed() } else { usual };
    }
    (acknowledged, killed)
}
