//! The `direct` engine: what it sends, and what it makes of each kind of answer.

use std::time::Duration;

use petasos::store::Writer;
use petasos::turn::{DirectOptions, EngineChoice, Event, Request, Target};
use petasos::{Cancel, Clock, ErrorKind, Patience};
use serde_json::json;

use super::model::{end, refusal, stream, text, whole};
use super::*;
use crate::support::{Terminal, wait_until};

#[test]
fn history_with_tool_calls_is_replayed_as_an_endpoint_accepts_it() {
    let rig = Rig::around(Sandbox::empty());
    let calls = r#"[{"id":"a","function":{"name":"ls","arguments":"{\"d\":1}"}},{"id":"b","function":{"name":"rm","arguments":"{oops"}}]"#;
    rig.seed()
        .session("job", 1.0, "system_prompt = 'You have tools'")
        .message("job", "user", "rewound", 1.0)
        .with("active = 0")
        .message("job", "tool", "a result with no call", 1.0)
        .message("job", "user", "shown", 2.0)
        .with("api_content = 'as sent'")
        .message("job", "assistant", "", 3.0)
        .with(&format!("tool_calls = '{calls}'"))
        .message("job", "tool", "a.txt", 4.0)
        .with("tool_call_id = 'a'")
        .message(
            "job",
            "user",
            "\0json:[{\"type\":\"text\",\"text\":\"see\"},{\"type\":\"image_url\"}]",
            5.0,
        );
    rig.json(&turn("direct", "job", "next"));
    let calls = "[I called the tool ls with {\"d\":1}]\n[Its result:]\na.txt\n\n\
                 [I called the tool rm with {oops]\n[No result was recorded for this call.]";
    assert_eq!(
        rig.model.last().body["messages"],
        json!([
            {"role": "user", "content": "as sent"},
            {"role": "assistant", "content": calls},
            {"role": "user", "content": "see\n[image left out]\n\nnext"},
        ])
    );
}

#[test]
fn tokens_add_up_by_model_and_the_session_keeps_its_first_model() {
    let rig = Rig::around(Sandbox::latest());
    for more in [&[][..], &["-m", "big"], &[]] {
        rig.json(&with(turn("direct", "job", "hi"), more));
    }
    let figures =
        "SELECT concat_ws(' ', model, input_tokens, output_tokens, cache_read_tokens, api_call_count) FROM";
    assert_eq!(rig.value::<String>(&format!("{figures} sessions WHERE id = 'job'")), "stand-in 60 21 30 3");
    let by_model: Vec<String> =
        rig.column(&format!("{figures} session_model_usage WHERE session_id = 'job' ORDER BY 1"));
    assert_eq!(by_model, ["big 20 7 10 1", "stand-in 40 14 20 2"]);
}

#[test]
fn a_bad_answer_prints_nothing_and_saves_nothing() {
    let rig = Rig::new();
    rig.json(&turn("direct", "job", "hi"));
    let tool = json!({"choices": [{"delta": {"tool_calls": [{"id": "a"}]}, "finish_reason": "tool_calls"}]});
    for (response, cause) in [
        (stream(&[text("half")]), "cut off"),
        (stream(&[text("half"), end("length")]), "limit on length"),
        (stream(&[text(" "), end("stop")]), "empty reply"),
        (stream(&[text("half"), json!({"error": {"message": "overloaded"}})]), "overloaded"),
        (stream(&[tool]), "asked for a tool"),
        ("HTTP/1.1 200 OK\r\n\r\n<html>".into(), "did not answer with a chat completion"),
        (
            refusal("400 Bad Request", "This model's maximum context length is 8192 tokens"),
            "compresses the history",
        ),
        (refusal("401 Unauthorized", "who?"), "no key was sent"),
        (refusal("429 Slow\r\nRetry-After: 3600", "quota"), "try again in 3600 s"),
        (refusal("503 Later\r\nRetry-After: Fri, 01 Jan 2100 00:00:00 GMT", "down"), "try again in "),
        (stream(&[text("half")]) + "data: [DONE]\n\n", "never marked it as complete"),
        (stream(&[text("half"), end("sensitive"), end("stop")]), "sensitive"),
        (stream(&[text("half"), end("MAX_TOKENS")]), "MAX_TOKENS"),
        (
            stream(&[text("half"), end("stop")]) + "error: {\"message\": \"no slot\"}\n\ndata: [DONE]\n\n",
            "no slot",
        ),
        (stream(&[text("half"), json!({"object": "error", "message": "aborted"}), end("stop")]), "aborted"),
        (stream(&[text("half"), end("stop")]) + "event: error\ndata: {\"detail\": \"gone\"}\n\n", "gone"),
        (stream(&[text("<think>on and on"), end("stop")]), "never ended its reasoning"),
        (whole("429 No", &json!({"error": {"code": "insufficient_quota"}})), "no credit left"),
        (
            whole("402 No", &json!({"error": {"message": "a", "metadata": {"raw": "the reason"}}})),
            "the reason",
        ),
    ] {
        let asked = rig.asked();
        rig.model.will_send(response);
        let failed = rig.run(&turn("direct", "job", "again")).exits(1);
        assert!(failed.stdout.is_empty() && failed.stderr.contains(cause), "{cause}: {failed:?}");
        assert_eq!((rig.asked(), transcript(&rig, "job").len()), (asked + 1, 2), "{cause}");
    }
}

#[test]
fn retries_are_bounded_and_wait_as_long_as_the_server_asks() {
    let rig = Rig::new();
    rig.model.will_send(refusal("429 Slow\r\nRetry-After: 1", "slow down"));
    rig.model.will_send(refusal("400 Bad Request", "unknown field stream_options"));
    rig.json(&turn("direct", "job", "hi"));
    let requests = rig.model.requests();
    assert!(requests.len() == 3 && requests[1].at - requests[0].at >= Duration::from_secs(1));
    for _ in 0..4 {
        rig.model.will_send(refusal("500 Broken\r\nRetry-After: 0", "broken"));
    }
    assert!(rig.error(&turn("direct", "job", "hi"), 1, "turn_failed").contains("HTTP 500"));
    assert_eq!((rig.asked(), transcript(&rig, "job").len()), (7, 2));
}

#[test]
fn what_may_pass_is_tried_again_and_an_option_that_is_refused_is_left_out() {
    let rig = Rig::new();
    rig.model.will_send(String::new());
    rig.model.will_send(stream(&[json!({"error": {"code": 429}})]));
    rig.model.will_send(refusal("408 Slow\r\nRetry-After: 0", ""));
    rig.model.will_send(refusal("400 Bad Request", "unknown argument: reasoning_effort"));
    let usage =
        json!({"choices": [], "usage": {"prompt_tokens": 9, "prompt_cache_hit_tokens": 5, "cost": 0.25}});
    rig.model.will_send(stream(&[Value::Null, text("whole"), end("STOP"), usage]));
    let reply = rig.json(&with(turn("direct", "job", "hi"), &["--set", "agent.reasoning_effort=high"]));
    assert_eq!(
        [&reply["usage"]["cache_read_tokens"], &reply["warnings"][0]["kind"]],
        [&json!(5), &json!("unsupported")]
    );
    assert_eq!((rig.asked(), &rig.json(&["list"])[0]["cost_usd"]), (5, &json!(0.25)));
}

#[test]
fn reasoning_is_no_part_of_the_reply_but_a_tag_that_is_spoken_of_is() {
    let rig = Rig::new();
    let thought = json!({"choices": [{"delta": {"reasoning_content": "hm"}}]});
    for (chunk, said, reply) in [
        (text(" <THOUGHT>hm</thought>"), "\nyes", "yes"),
        (text("Find this:\n</think>"), "\nDelete it.", "Find this:\n</think>\nDelete it."),
        (thought, "\n\n  yes", "  yes"),
        (text("End it with `</think>`"), ".", "End it with `</think>`."),
        (text("<th"), ">a</th>", "<th>a</th>"),
        (json!({"choices": [{"delta": {"content": "", "refusal": "No"}}]}), "", "No"),
    ] {
        rig.model.will_send(stream(&[chunk, text(said), end("stop")]));
        assert_eq!(rig.json(&turn("direct", "job", "hi"))["reply"], reply);
    }
}

#[test]
fn a_pipe_gets_the_exact_reply_even_from_a_server_that_does_not_stream() {
    let rig = Rig::new();
    let message = json!({"content": "<think>hm</think>\na\tb \x1b[1m窑\r\n"});
    rig.model
        .will_send(whole("200 OK", &json!({"choices": [{"message": message, "finish_reason": "stop"}]})));
    assert_eq!(rig.run(&turn("direct", "job", "hi")).succeeds().stdout, "a\tb \x1b[1m窑\r\n");
    assert_eq!(rig.value::<String>("SELECT reasoning FROM messages WHERE role = 'assistant'"), "hm");
}

#[test]
fn a_terminal_sees_the_reply_as_it_comes_and_harmlessly() {
    let rig = Rig::new();
    rig.model.will_stall_after(stream(&[text("so far \x1b]0;title\x07")]));
    let mut terminal = Terminal::petasos(&rig, &turn("direct", "job", "hi"), (80, 24));
    assert_eq!(terminal.sees("so far ␛]0;title␇").signal(Signal::SIGINT).exit_code(), 130);
    assert_eq!(rig.value::<i64>("SELECT count(*) FROM sessions"), 0);
}

#[test]
fn a_terminal_sees_what_a_silent_turn_waits_for() {
    let rig = Rig::new();
    rig.model.will_stall_after(String::new());
    let mut terminal = Terminal::petasos(&rig, &turn("direct", "job", "hi"), (80, 24));
    assert_eq!(terminal.sees("waiting for the model").signal(Signal::SIGINT).exit_code(), 130);
    terminal.sees_no("waiting for the model").sees("created the new session job");
}

#[test]
fn a_silent_server_meets_the_timeout() {
    let rig = Rig::new();
    rig.model.will_stall_after(String::new());
    assert!(
        rig.error(&with(turn("direct", "job", "hi"), &["--timeout", "0.2"]), 1, "turn_failed")
            .contains("timed out")
    );
}

#[test]
fn a_killed_turn_saves_nothing_and_frees_the_conversation() {
    let rig = Rig::new();
    rig.model.will_stall_after(stream(&[text("half")]));
    let petasos = spawn(&rig, &turn("direct", "job", "lost"));
    wait_until("the model is asked", || rig.asked() == 1);
    signal(petasos.id(), Signal::SIGKILL);
    finish(petasos);
    assert_eq!(rig.json(&turn("direct", "job", "hi"))["reply"], "turn=1 codeword=none to=hi");
}

#[test]
fn a_library_caller_gets_the_text_as_it_comes_and_can_cancel() {
    let (rig, cancel) = (Rig::new(), Cancel::default());
    rig.model.will_stall_after(stream(&[text("one "), text("two")]));
    let writer = Writer::new(
        rig.library_home(),
        Patience::new(Patience::DEFAULT_WAIT, cancel.clone()),
        Clock::system(),
    );
    let request = Request::new("hi", Target::New, EngineChoice::Direct(DirectOptions::default()));
    let mut seen = String::new();
    let outcome = petasos::turn::run(&writer, &rig.environment(), &request, &mut |event| {
        if let Event::Text(piece) = event {
            seen += piece;
        }
        if seen == "one two" {
            cancel.cancel();
        }
    });
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Interrupted);
    assert_eq!(rig.value::<i64>("SELECT count(*) FROM sessions"), 0);
}
