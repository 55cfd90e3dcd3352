//! A Hermes whose open chats own their conversations.

use super::*;
use crate::support::Terminal;

#[test]
#[ignore = "needs a real Hermes"]
fn an_open_chat_counts_as_running_and_has_the_model_that_was_asked_for() {
    let (sandbox, _hermes, _model) = real();
    says(&sandbox, &with(turn("hermes", "job", "hi"), &["-m", "cheap"]), "turn=1 codeword=none model=cheap");
    for (turns, more, model) in
        [(2, &[][..], "model=stand-in"), (3, &["--set", "model.default=strong"], "model=strong")]
    {
        let mut chat = Terminal::petasos(&sandbox, &with(vec!["resume", "job"], more), (120, 40));
        chat.sees("❯")
            .tell_hermes("again")
            .sees(&format!("turn={turns} codeword=none {model}"))
            .waits_for_a_prompt();
        sandbox.sql("UPDATE sessions SET last_activity_at = 1e9, started_at = 1e9; UPDATE messages SET timestamp = timestamp - 9999");
        for engine in ENGINES {
            let refusal = sandbox.error(&with(turn(engine, "job", "no"), &["--wait", "0.2"]), 75, "busy");
            assert!(refusal.contains("open in"), "{refusal}");
        }
        sandbox.error(&["resume", "job"], 75, "busy");
        sandbox.error(&["delete", "job", "--dry-run"], 75, "busy");
        chat.tell_hermes("/exit").exit_code();
    }
    assert_eq!(roles(&sandbox, "job"), "uauaua");
}
