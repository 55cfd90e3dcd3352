//! Claude Code's layout, which a trace has too: a line for each message, or for each block of one.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use super::with_tool_names;

const TOKENS: [(&str, &str); 4] = [
    ("input_tokens", "input_tokens"),
    ("output_tokens", "output_tokens"),
    ("cache_read_tokens", "cache_read_input_tokens"),
    ("cache_write_tokens", "cache_creation_input_tokens"),
];

#[derive(Default)]
struct Session {
    record: Value,
    messages: Vec<Value>,
    /// By the id of a reply, its place among the messages and its usage, which each of its lines repeats.
    replies: HashMap<String, (usize, Value)>,
}

/// The lines of subagents are left out.
pub(super) fn sessions(lines: Vec<Value>) -> Vec<Value> {
    let mut sessions = BTreeMap::<String, Session>::new();
    for line in lines.iter().filter(|line| line["isSidechain"] != true) {
        if let Some(id) = line["sessionId"].as_str() {
            sessions.entry(id.into()).or_default().take(line);
        }
    }
    sessions.into_iter().filter(|(_, it)| !it.messages.is_empty()).map(|(id, it)| it.finish(id)).collect()
}

impl Session {
    fn take(&mut self, line: &Value) {
        let (message, at) = (&line["message"], &line["timestamp"]);
        let source =
            line["version"].as_str().map(|it| if it == "hermes-agent" { "import" } else { "claude-code" });
        let facts = [
            ("cwd", &line["cwd"]),
            ("git_branch", &line["gitBranch"]),
            ("title", &line["customTitle"]),
            ("model", &message["model"]),
            ("source", &source.into()),
        ];
        for (column, value) in facts
            .into_iter()
            .filter(|(_, it)| it.as_str().is_some_and(|it| !["", "unknown", "<synthetic>"].contains(&it)))
        {
            self.record[column] = value.clone();
        }
        let blocks = |kind: &'static str| {
            message["content"].as_array().into_iter().flatten().filter(move |it| it["type"] == kind)
        };
        let text = text_of(&message["content"]);
        if line["type"] == "user" {
            let result = |block: &Value| json!({"role": "tool", "tool_call_id": block["tool_use_id"], "content": text_of(&block["content"]), "timestamp": at});
            self.messages.extend(blocks("tool_result").map(result));
            // Claude Code marks its own additions so, and a trace Hermes' notices and summaries.
            let is_boilerplate = line["isMeta"] == true && source == Some("claude-code");
            self.messages.extend(
                (!text.is_empty() && !is_boilerplate)
                    .then(|| json!({"role": "user", "content": text, "timestamp": at})),
            );
        } else if line["type"] == "assistant" {
            let id = message["id"].as_str().map_or_else(|| self.messages.len().to_string(), Into::into);
            let (place, usage) = self.replies.entry(id).or_insert((self.messages.len(), Value::Null));
            *usage = message["usage"].clone();
            if *place == self.messages.len() {
                self.messages.push(json!({"role": "assistant", "content": "", "timestamp": at}));
            }
            let reply = &mut self.messages[*place];
            append(&mut reply["content"], &text);
            blocks("thinking").for_each(|block| {
                append(&mut reply["reasoning"], block["thinking"].as_str().unwrap_or_default())
            });
            for block in blocks("tool_use") {
                let call = json!({"id": block["id"], "type": "function", "function": {"name": block["name"], "arguments": block["input"].to_string()}});
                match &mut reply["tool_calls"] {
                    Value::Array(calls) => calls.push(call),
                    none => *none = json!([call]),
                }
            }
        }
    }

    fn finish(mut self, id: String) -> Value {
        for (column, key) in TOKENS {
            let counts = self.replies.values().filter_map(|(_, usage)| usage[key].as_i64());
            self.record[column] = counts.fold(0, i64::saturating_add).into();
        }
        (self.record["id"], self.record["messages"]) = (id.into(), self.messages.into());
        with_tool_names(self.record)
    }
}

fn append(text: &mut Value, more: &str) {
    match text.as_str().filter(|it| !it.is_empty()) {
        _ if more.is_empty() => {}
        Some(earlier) => *text = format!("{earlier}\n\n{more}").into(),
        None => *text = more.into(),
    }
}

fn text_of(content: &Value) -> String {
    let Some(blocks) = content.as_array() else { return content.as_str().unwrap_or_default().into() };
    let texts = blocks.iter().filter_map(|block| {
        if block["type"] == "image" { Some("[image omitted]") } else { block["text"].as_str() }
    });
    texts.collect::<Vec<_>>().join("\n")
}
