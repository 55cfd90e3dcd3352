//! The copies of conversations that Hermes writes beside its store. People need them once the store is lost.

use serde_json::{Value, json};

use super::with_tool_names;
use crate::model::time;
use crate::{Clock, Error, Result};

/// Hermes writes these in the machine's own time, with no zone.
fn seconds(stored: &Value, clock: &Clock) -> Value {
    stored
        .as_str()
        .and_then(|text| time::from_local_text(text, clock))
        .map_or_else(|| stored.clone(), Value::from)
}

/// Its messages have no times, so the last gets that of the file's last change.
pub(super) fn snapshot(mut log: Value, clock: &Clock) -> Value {
    let mut messages = log["messages"].take();
    let listed = messages.as_array_mut().into_iter().flatten().filter(|it| it.is_object());
    let last = listed.fold(None, |_, message| {
        message["timestamp"] = seconds(&message["timestamp"], clock);
        Some(message)
    });
    if let Some(last) = last.filter(|it| it["timestamp"].is_null()) {
        last["timestamp"] = seconds(&log["last_updated"], clock);
    }
    with_tool_names(json!({
        "id": log["session_id"], "source": log["platform"], "model": log["model"], "system_prompt": log["system_prompt"],
        "started_at": seconds(&log["session_start"], clock), "messages": messages,
    }))
}

pub(super) fn transcript(lines: Vec<Value>, stem: Option<&str>, clock: &Clock) -> Result<Value> {
    let id = stem.ok_or_else(|| {
        Error::usage("such a transcript has its session's id only in its file name")
            .with_hint("give import the file itself")
    })?;
    let (about, mut messages): (Vec<_>, Vec<_>) =
        lines.into_iter().partition(|line| line["role"] == "session_meta");
    messages.iter_mut().for_each(|message| message["timestamp"] = seconds(&message["timestamp"], clock));
    let about = about.into_iter().next().unwrap_or_default();
    Ok(with_tool_names(
        json!({"id": id, "source": about["platform"], "model": about["model"], "messages": messages}),
    ))
}
