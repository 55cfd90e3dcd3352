//! Making tool arguments and results readable. Both are mostly JSON around one long text.

use serde_json::{Map, Value};

/// The arguments that say the most about a call, in that order.
const TELLING: [&str; 8] = ["command", "query", "pattern", "path", "url", "goal", "code", "name"];
/// The fields that are a result's whole point.
const MAIN: [&str; 4] = ["output", "content", "result", "diff"];

fn fields(json: &str) -> Option<Map<String, Value>> {
    json.trim_start().starts_with('{').then(|| serde_json::from_str(json).ok()).flatten()
}

/// A call's arguments in a few words.
pub fn gist(arguments: &str) -> String {
    let gist = match fields(arguments) {
        Some(fields) => {
            let telling = TELLING.iter().filter_map(|name| fields.get(*name));
            telling.chain(fields.values()).find_map(Value::as_str).unwrap_or_default().to_owned()
        }
        None => arguments.to_owned(),
    };
    gist.split_whitespace().take(60).collect::<Vec<_>>().join(" ")
}

/// A call's arguments in full, one to a line.
pub fn arguments(arguments: &str) -> String {
    fields(arguments).map_or_else(|| arguments.to_owned(), |fields| listed(fields.iter()))
}

pub struct Outcome {
    pub text: String,
    /// How the result says that it failed.
    pub failure: Option<String>,
}

pub fn outcome(result: &str) -> Outcome {
    let Some(mut fields) = fields(result) else { return Outcome { text: result.to_owned(), failure: None } };
    fields.retain(|name, value| !(value.is_null() || name == "exit_code" && *value == 0));
    let failure = match fields.get("exit_code") {
        Some(code) => Some(format!("exit {code}")),
        None => (fields.get("error").is_some_and(|it| it != "")
            || fields.get("success").is_some_and(|it| it == false))
        .then(|| "failed".to_owned()),
    };
    let main = MAIN.iter().find(|name| fields.get(**name).is_some_and(Value::is_string));
    let main = main.and_then(|name| fields.shift_remove(*name));
    let main = main.as_ref().and_then(Value::as_str).unwrap_or_default().trim_end();
    Outcome { text: format!("{main}\n{}", listed(fields.iter())).trim_matches('\n').to_owned(), failure }
}

fn listed<'a>(fields: impl Iterator<Item = (&'a String, &'a Value)>) -> String {
    let lines = fields.map(|(name, value)| match value {
        Value::String(text) if text.contains('\n') => format!("{name}:\n{}", text.trim_end()),
        Value::String(text) => format!("{name}: {text}"),
        other => format!("{name}: {other:#}"),
    });
    lines.collect::<Vec<_>>().join("\n")
}
