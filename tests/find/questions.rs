//! Whether a question finds its conversation, among tool output, cron runs and a marathon that mentions everything.

use serde_json::json;

use super::T;
use crate::support::{Sandbox, Seed};

const QUESTIONS: &str = include_str!("../fixtures/questions.txt");

/// Stores the conversations, and returns each question with the id of its answer.
fn tell(seed: &Seed) -> Vec<(&'static str, &'static str)> {
    let (mut id, mut questions, mut at) = ("", Vec::new(), T);
    for (sign, text) in QUESTIONS.lines().filter_map(|line| line.split_once(' ')) {
        at += 600.0;
        match (sign, &text.split('|').map(str::trim).collect::<Vec<_>>()[..]) {
            ("#", [new, source, title]) => {
                id = new;
                seed.session(id, at, &format!("source = '{source}', title = nullif('{title}', '')"))
            }
            ("u:", _) => seed.message(id, "user", text, at),
            ("a:", _) => seed.message(id, "assistant", text, at),
            ("t:", _) => seed.message(id, "tool", text, at),
            ("c:", _) => {
                let (name, arguments) = text.split_once(' ').unwrap();
                let calls =
                    json!([{ "type": "function", "function": { "name": name, "arguments": arguments } }]);
                seed.message(id, "assistant", "", at).with(&format!("tool_calls = '{calls}'"))
            }
            _ => {
                questions.extend((sign == "?").then_some((text, id)));
                continue;
            }
        };
    }
    questions
}

/// All of it is newer than the answers.
fn add_noise(seed: &Seed) {
    for run in 0..60 {
        let (id, at) = (format!("cron_5c0ffee5c0ff_20260401_{run:06}"), T + 1e6 + f64::from(run));
        seed.session(&id, at, &format!("source = 'cron', title = 'Disk check · {run}'"))
            .message(&id, "user", "Check the free space of each disk and report anything unusual.", at)
            .message(&id, "tool", r#"{"output": "/dev/sda1 41% /\n/dev/sdb1 63% /data", "exit_code": 0}"#, at)
            .message(
                &id,
                "assistant",
                "Each drive has enough space. No partition is full, and nothing failed.",
                at,
            );
    }
    let said = QUESTIONS.lines().filter(|line| line.starts_with(['u', 'a', 't']));
    let words: Vec<_> =
        said.flat_map(|line| line.split(|c: char| !c.is_alphanumeric())).filter(|it| it.len() > 2).collect();
    let mut random = fastrand::Rng::with_seed(17);
    seed.session("marathon", T + 2e6, "title = 'Everything else'");
    for turn in 0..900 {
        let text: Vec<_> = (0..4).map(|_| words[random.usize(..words.len())]).collect();
        let text =
            format!("Step {turn} of the plan deals with {}.", text.join(", and after some more work with "));
        seed.message("marathon", ["user", "assistant", "tool"][turn % 3], &text, T + 2e6);
    }
}

#[test]
fn nearly_every_question_finds_its_conversation_first() {
    for sandbox in [Sandbox::empty(), Sandbox::current()] {
        let seed = sandbox.seed();
        let questions = tell(&seed);
        add_noise(&seed);
        drop(seed);
        let place = |(question, id): &(&str, &str)| {
            sandbox
                .ids(&["search", "--related", "--limit", "5", "--", question])
                .iter()
                .position(|it| it == id)
        };
        let misses: Vec<_> =
            questions.iter().map(|it| (place(it), it.0)).filter(|(place, _)| *place != Some(0)).collect();
        assert!(questions.len() >= 58);
        assert!(misses.len() <= 5 && misses.iter().all(|(place, _)| place.is_some()), "{misses:#?}");
    }
}
