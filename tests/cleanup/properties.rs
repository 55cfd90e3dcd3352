//! Round trips of generated conversations, on the schema of every release.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::*;
use crate::support::RELEASES;

/// SQL for cells that JSON can hold.
const TEXTS: [&str; 9] = [
    "NULL",
    "''",
    "'plain words'",
    "'窑炉 👩‍💻 \"quoted\" \\ back' || char(10, 13, 27, 8232)",
    "'007'",
    "'[1, 2]'",
    "'before' || char(0) || 'after'",
    "char(0) || 'json:[{\"type\": \"text\", \"text\": \"\\u7a91 \\ud83d\\ude00\"}]'",
    "char(0) || 'json:[oops'",
];
/// And for those that only the trash can.
const BYTES: [&str; 3] = ["CAST(x'e7aaff' AS TEXT)", "x'00ff10'", "x''"];
const CALLS: [&str; 3] = [
    "NULL",
    "''",
    "'[{\"id\": \"c\", \"function\": {\"name\": \"n\", \"arguments\": \"{\\\"a\\\": \\\"\\u00e9\\\"}\"}}]'",
];

#[derive(Clone, Debug)]
struct Generated {
    /// An index into the earlier sessions, and the kind of link.
    parent: (usize, &'static str),
    end_reason: &'static str,
    started_at: f64,
    prompt: &'static str,
    messages: Vec<(&'static str, &'static str, f64)>,
    is_chosen: bool,
}

fn sessions(texts: Vec<&'static str>) -> impl Strategy<Value = Vec<Generated>> {
    use prop::sample::select;
    let messages = prop::collection::vec((select(texts.clone()), select(&CALLS[..]), 1e6..2e6), 0..5);
    let parent = (0..8usize, select(&["none", "plain", "_branched_from", "_delegate_from"][..]));
    let parts = (
        parent,
        select(&["compression", "branched", "cli_close"][..]),
        1e6..2e6,
        select(texts),
        messages,
        any::<bool>(),
    );
    let session = parts.prop_map(|(parent, end_reason, started_at, prompt, messages, is_chosen)| Generated {
        parent,
        end_reason,
        started_at,
        prompt,
        messages,
        is_chosen,
    });
    prop::collection::vec(session, 2..10)
}

fn fill(sandbox: &Sandbox, sessions: &[Generated]) {
    let seed = sandbox.seed();
    for (number, session) in sessions.iter().enumerate() {
        let Generated { parent: (above, link), end_reason, prompt, .. } = session;
        let mut cells = format!(
            "title = 't{number}', system_prompt = {prompt}, end_reason = '{end_reason}', ended_at = 1e6"
        );
        if number > 0 && *link != "none" {
            cells += &format!(
                ", parent_session_id = 's{0}', model_config = '{{\"{link}\": \"s{0}\"}}'",
                above % number
            );
        }
        seed.session(&format!("s{number}"), session.started_at, &cells);
    }
    // The sessions take turns, as they do under a gateway.
    for turn in 0..5 {
        for (number, (text, calls, at)) in
            sessions.iter().enumerate().filter_map(|(n, it)| Some((n, it.messages.get(turn)?)))
        {
            let insert = format!(
                "INSERT INTO messages (session_id, role, content, reasoning, tool_calls, timestamp)
                 VALUES ('s{number}', 'assistant', {text}, {text}, {calls}, ?)"
            );
            seed.db.execute(&insert, [at]).unwrap();
        }
    }
}

fn on_every_release(texts: Vec<&'static str>, check: impl Fn(&dyn Fn() -> Sandbox, Vec<Generated>)) {
    for (seed, release) in RELEASES.into_iter().enumerate() {
        let schema = fs::read(emptied(release).store()).unwrap();
        let blank = || {
            let sandbox = Sandbox::new();
            fs::write(sandbox.store(), &schema).unwrap();
            sandbox
        };
        let config = Config {
            cases: 6,
            rng_seed: RngSeed::Fixed(seed as u64),
            failure_persistence: None,
            max_shrink_iters: 20,
            ..Config::default()
        };
        let outcome = TestRunner::new(config).run(&sessions(texts.clone()), |sessions| {
            check(&blank, sessions);
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{release}: {failure}"));
    }
}

#[test]
fn delete_then_undo_gives_back_every_byte() {
    on_every_release([&TEXTS[..], &BYTES].concat(), |blank, sessions| {
        let sandbox = blank();
        fill(&sandbox, &sessions);
        let before = dump(&sandbox);
        let chosen =
            (0..sessions.len()).filter(|at| *at == 0 || sessions[*at].is_chosen).map(|at| format!("s{at}"));
        let chosen: Vec<_> = chosen.collect();
        let mut arguments = vec!["delete", "-y"];
        arguments
            .extend(chosen.iter().map(String::as_str).chain(sessions[0].is_chosen.then_some("--segment")));
        sandbox.json(&arguments);
        assert!(chosen.iter().all(|id| !has(&sandbox, id)));
        assert_sound(&sandbox);
        sandbox.json(&["undo"]);
        assert_eq!(dump(&sandbox), before);
        // Our SQLite indexed these rows, so they must be back in its way, and not in the older one.
        assert_eq!(sandbox.value::<String>("PRAGMA integrity_check"), "ok");
    });
}

#[test]
fn export_then_import_gives_back_the_same_conversations() {
    on_every_release(TEXTS.into(), |blank, sessions| {
        let (source, target) = (blank(), blank());
        fill(&source, &sessions);
        target.run_with_input(&["import", "-"], exported(&source, &[]).as_bytes()).succeeds();
        let messages = "SELECT session_id, content, reasoning, tool_calls, timestamp FROM messages ORDER BY session_id, id";
        // From 0.20 a prompt goes into a table of its own, so the rows are compared as they are exported.
        let sessions = |sandbox| {
            let mut all = conversations(sandbox, &[]);
            all.iter_mut().for_each(|it| _ = ["messages", "system_prompt_hash"].map(|key| it[key].take()));
            all
        };
        assert_eq!(sessions(&target), sessions(&source));
        let is_inline = count(&source, "sqlite_master WHERE name = 'system_prompts'") == 0;
        assert!(!is_inline || dump(&target)["sessions"] == dump(&source)["sessions"]);
        assert_eq!(cells(&target, messages), cells(&source, messages));
        assert_sound(&target);
    });
}
