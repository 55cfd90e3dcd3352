//! The direct engine sends what Hermes sends, for each configuration in `requests.txt`.

use std::io::{BufRead, BufReader};

use serde_json::json;

use super::*;

/// They tell which program is asking, or how the bytes travel.
const OWN_HEADERS: [&str; 9] = [
    "user-agent",
    "x-stainless",
    "accept",
    "content-length",
    "connection",
    "http-referer",
    "x-title",
    "x-openrouter-categories",
    "x-billing-invoke-origin",
];
/// The first two go with tools, and the others with a conversation that Hermes caches.
const OWN_FIELDS: [&str; 4] = ["messages", "tools", "session_id", "prompt_cache_key"];

/// The address, the headers, the options and the earlier reply of the last request that has the history.
fn last_request(sandbox: &Sandbox) -> Value {
    let log = fs::read_to_string(sandbox.path("tmp/requests.jsonl")).unwrap_or_default();
    let _ = fs::remove_file(sandbox.path("tmp/requests.jsonl"));
    let has_history = |line: &&str| line.contains(r#""content": "Earlier.""#);
    let Some(line) = log.lines().rfind(has_history) else { return Value::Null };
    let mut request: Value = serde_json::from_str(line).unwrap();
    let messages = request["body"]["messages"].as_array().unwrap();
    request["earlier"] = messages.iter().find(|it| it["role"] == "assistant").unwrap().clone();
    let is_placeholder = |value: &Value| {
        value.as_str().is_some_and(|it| it.contains("no-key-required") || it.contains("dummy-lm"))
    };
    request["headers"]
        .as_object_mut()
        .unwrap()
        .retain(|name, value| !OWN_HEADERS.iter().any(|own| name.starts_with(own)) && !is_placeholder(value));
    request["body"].as_object_mut().unwrap().retain(|name, _| !OWN_FIELDS.contains(&&**name));
    request
}

fn difference(line: &str) -> Option<String> {
    let mut sandbox = Sandbox::current();
    let hermes = RealHermes::install(&mut sandbox);
    let mut endpoint = hermes.python(&sandbox);
    endpoint
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools/recording_endpoint.py"))
        .arg(sandbox.path("tmp"));
    let mut endpoint = Stops(endpoint.stdout(Stdio::piped()).spawn().unwrap());
    let ports = BufReader::new(endpoint.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let (plain, secure) = ports.split_once(' ').unwrap();
    let places = regex::Regex::new(r"\b(TLS_URL|URL|PROXY|CA)\b").unwrap();
    let fill = |text: &str| {
        places
            .replace_all(text, |found: &regex::Captures| match &found[0] {
                "TLS_URL" => format!("https://127.0.0.1:{secure}/v1"),
                "URL" => format!("http://127.0.0.1:{plain}/v1"),
                "PROXY" => format!("http://127.0.0.1:{plain}"),
                _ => sandbox.path("tmp/authority.pem").display().to_string(),
            })
            .into_owned()
    };
    let (config, rest) = line.split_once(" |").unwrap();
    let quiet = "sessions: {auto_prune: false}, auxiliary: {title_generation: {enabled: false}}, security: {tirith_enabled: false}";
    sandbox.configure(&format!("{{{}, {quiet}}}", fill(config)));
    sandbox
        .seed()
        .chat("job", 1e9, "title = 'Job'")
        .message("job", "assistant", "Earlier.", 1e9 + 1.0)
        .with("reasoning = 'Thought.'");
    let ours = || sandbox.run(&turn("direct", "job", "hi"));
    if let Some(cause) = rest.strip_prefix(" refused: ") {
        let outcome = ours();
        let is_refused =
            outcome.code != Some(0) && outcome.stderr.contains(cause) && last_request(&sandbox).is_null();
        return (!is_refused).then(|| format!("{line}\n  {outcome:?}"));
    }
    // A provider's own address is reached through the proxy.
    let has_address = places.is_match(line);
    let variables = format!("{rest} {}", if has_address { "" } else { "HTTPS_PROXY=PROXY SSL_CERT_FILE=CA" });
    fs::write(sandbox.home.join(".env"), fill(&variables).replace(' ', "\n")).unwrap();
    if let Some(pool) = rest.strip_prefix(" POOL:") {
        let entry = json!({"id": "a", "label": "a", "source": "manual", "auth_type": "api_key", "priority": 0, "access_token": "key-pooled"});
        fs::write(
            sandbox.home.join(".env"),
            fill(if has_address { "" } else { "HTTPS_PROXY=PROXY\nSSL_CERT_FILE=CA" }),
        )
        .unwrap();
        fs::write(
            sandbox.home.join("auth.json"),
            json!({"version": 1, "credential_pool": {pool: [entry]}}).to_string(),
        )
        .unwrap();
    }
    let (outcome, ours) = (ours(), last_request(&sandbox));
    let (said, theirs) = (
        hermes.run(&sandbox, &["chat", "-Q", "-t", "todo", "--resume=job", "--query=hi"]),
        last_request(&sandbox),
    );
    (ours != theirs || ours.is_null())
        .then(|| format!("{line}\n  ours:   {ours} {}\n  Hermes: {theirs} {}", outcome.stderr, said.stdout))
}

fn compare(half: usize) {
    let lines = include_str!("requests.txt").lines().filter(|line| !line.starts_with('#'));
    let differences: Vec<_> = lines.skip(half).step_by(2).filter_map(difference).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
#[ignore = "needs a real Hermes"]
fn since_0_22_requests_agree_with_hermes_on_the_odd_lines() {
    compare(0);
}

#[test]
#[ignore = "needs a real Hermes"]
fn since_0_22_requests_agree_with_hermes_on_the_even_lines() {
    compare(1);
}
