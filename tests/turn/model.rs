//! An OpenAI-compatible server on loopback, which answers by script or else describes what it was sent.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    pub key: Option<String>,
    pub body: Value,
    pub at: Instant,
}

#[derive(Default)]
struct State {
    requests: Vec<Request>,
    /// Each response, and whether to keep its connection open afterwards.
    script: VecDeque<(String, bool)>,
}

pub struct Model {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model =
            Self { url: format!("http://{}/v1", listener.local_addr().unwrap()), state: Arc::default() };
        let state = model.state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let state = state.clone();
                std::thread::spawn(move || serve(stream?, &state));
            }
        });
        model
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    pub fn last(&self) -> Request {
        self.requests().pop().unwrap()
    }

    /// Answers one request with this, and hangs up.
    pub fn will_send(&self, response: String) {
        self.state.lock().unwrap().script.push_back((response, false));
    }

    /// Answers one request with this, and then waits for the client to hang up.
    pub fn will_stall_after(&self, response: String) {
        self.state.lock().unwrap().script.push_back((response, true));
    }
}

/// `head` is the status, and any further header lines.
pub fn whole(head: &str, body: &Value) -> String {
    format!("HTTP/1.1 {head}\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n{body}")
}

pub fn refusal(head: &str, message: &str) -> String {
    whole(head, &json!({"error": {"message": message}}))
}

pub fn stream(chunks: &[Value]) -> String {
    let events: String = chunks.iter().map(|chunk| format!("data: {chunk}\r\n\r\n")).collect();
    format!(
        "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n: hello\n\n{events}"
    )
}

pub fn text(piece: &str) -> Value {
    json!({"choices": [{"delta": {"content": piece}, "finish_reason": null}]})
}

pub fn end(reason: &str) -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": reason}]})
}

/// How many prompts there were, the last codeword in any, and the start of the last one.
pub fn describe(prompts: &[String]) -> String {
    let mut words =
        prompts.iter().filter_map(|prompt| prompt.split_once("codeword is ")?.1.split_whitespace().next());
    let last = prompts.last().unwrap();
    let start = &last[..last.floor_char_boundary(20)];
    format!("turn={} codeword={} to={start}", prompts.len(), words.next_back().unwrap_or("none"))
}

fn serve(mut connection: TcpStream, state: &Mutex<State>) -> std::io::Result<()> {
    let mut reader = BufReader::new(connection.try_clone()?);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name));
    let Some(length) = header("content-length: ") else { return Ok(()) };
    let mut body = vec![0; length.parse().unwrap()];
    reader.read_exact(&mut body)?;
    let body: Value = serde_json::from_slice(&body)?;
    let prompts = body["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "user");
    let reply =
        describe(&prompts.map(|message| message["content"].as_str().unwrap().to_owned()).collect::<Vec<_>>());

    let (path, key) =
        (head[0].split(' ').nth(1).unwrap().into(), header("authorization: Bearer ").map(Into::into));
    let scripted = {
        let mut state = state.lock().unwrap();
        state.requests.push(Request { path, key, body, at: Instant::now() });
        state.script.pop_front()
    };
    let usage =
        json!({"prompt_tokens": 30, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 10}});
    let usual = [text(&reply[..4]), text(&reply[4..]), end("stop"), json!({"choices": [], "usage": usage})];
    let (response, stalls) = scripted.unwrap_or_else(|| (stream(&usual) + "data: [DONE]\n\n", false));
    connection.write_all(response.as_bytes())?;
    if stalls { reader.read(&mut [0]).map(drop) } else { Ok(()) }
}
