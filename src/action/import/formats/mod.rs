//! Files that hold conversations in another shape than an export. Each is turned into the records of one.

mod claude;
mod hermes_logs;

use std::collections::HashMap;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Clock, Result};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    /// `{"sessions": [...]}`
    Wrapped,
    /// `sessions/session_ID.json`, and the file of `/save`.
    Snapshot,
    /// `sessions/ID.jsonl`
    Transcript,
    /// Claude Code's history, and a trace.
    Claude,
}

impl Format {
    /// By the keys of a file's first object. `None` for an export, and for what is nothing known.
    pub(super) fn of(first: &[u8]) -> Option<Self> {
        let keys: HashMap<String, &RawValue> = serde_json::from_slice(first).ok()?;
        let has = |key| keys.contains_key(key);
        match () {
            () if has("id") && has("messages") => None,
            () if has("messages") => has("session_id").then_some(Self::Snapshot),
            () if has("sessions") => Some(Self::Wrapped),
            () if has("role") => {
                (has("content") || has("tools") || has("platform")).then_some(Self::Transcript)
            }
            () => (has("type") && ["sessionId", "leafUuid", "messageId"].into_iter().any(has))
                .then_some(Self::Claude),
        }
    }

    /// `stem` is the file's name without its extension, if it has a name.
    pub(super) fn records(
        self,
        objects: Vec<Value>,
        stem: Option<&str>,
        clock: &Clock,
    ) -> Result<Vec<Value>> {
        Ok(match self {
            Self::Wrapped => (objects.into_iter())
                .flat_map(|mut it| match it["sessions"].take() {
                    Value::Array(records) => records,
                    other => vec![other],
                })
                .collect(),
            Self::Snapshot => objects.into_iter().map(|it| hermes_logs::snapshot(it, clock)).collect(),
            Self::Transcript => vec![hermes_logs::transcript(objects, stem, clock)?],
            Self::Claude => claude::sessions(objects),
        })
    }
}

/// Gives each tool's result the name of its call, and the session its count of calls.
fn with_tool_names(mut record: Value) -> Value {
    let (mut names, mut count) = (HashMap::new(), 0);
    for message in record["messages"].as_array_mut().into_iter().flatten().filter(|it| it.is_object()) {
        for call in message["tool_calls"].as_array().into_iter().flatten() {
            names.insert(call["id"].to_string(), call["function"]["name"].clone());
            count += 1;
        }
        if message["role"] == "tool" && message["tool_name"].is_null() {
            let own = message.as_object_mut().and_then(|it| it.remove("name"));
            message["tool_name"] =
                own.or_else(|| names.get(&message["tool_call_id"].to_string()).cloned()).into();
        }
    }
    record["tool_call_count"] = count.into();
    record
}
