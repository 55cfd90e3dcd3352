//! Claude Code's JSONL layout, which trace viewers read: a line for each message, linked to the one before.

use serde_json::{Value, json};

use super::transcript::utc;
use super::{Document, Heading, Job, Output, json, transcript};
use crate::Result;
use crate::model::{Message, ToolCall, content};

pub(super) fn write(job: &mut Job, document: &Document, output: &mut Output) -> Result<()> {
    let (heading, entries) = (Heading::read(job, document)?, transcript::entries(job, document)?);
    let (row, now, mut previous) = (&heading.row, job.clock.now(), None);
    transcript::each_message(job, document, &entries, |message| {
        let (kind, body) = match message.role.as_str() {
            "system" | "session_meta" => return Ok(()),
            "assistant" => ("assistant", reply(message, row.model.as_deref().unwrap_or("unknown"))),
            "tool" => ("user", tool_result(message)),
            _ if message.attachments.is_empty() => {
                ("user", json!({"role": "user", "content": text(message)}))
            }
            _ => ("user", json!({"role": "user", "content": blocks(message)})),
        };
        let id = uuid();
        let mut line = json!({
            "parentUuid": previous.replace(id.clone()), "isSidechain": false, "userType": "external",
            "cwd": row.cwd.as_deref().unwrap_or_default(), "sessionId": document.id, "version": "hermes-agent",
            "gitBranch": row.git_branch.as_deref().unwrap_or_default(), "uuid": id,
            "timestamp": utc(message.timestamp.or(Some(now)), 3), "type": kind, "message": body,
        });
        if message.is_from_hermes_itself() {
            line["isMeta"] = true.into();
        }
        output.text(&(json::to_string(&line) + "\n"))
    })
}

fn text(message: &Message) -> &str {
    message.text.as_deref().unwrap_or_default()
}

fn blocks(message: &Message) -> Vec<Value> {
    let omitted = message.attachments.iter().map(|attachment| format!("[{} omitted]", attachment.kind));
    let texts = message.text.clone().into_iter().chain(omitted);
    texts.map(|text| json!({"type": "text", "text": text})).collect()
}

fn reply(message: &Message, model: &str) -> Value {
    let mut content = blocks(message);
    content.extend(message.tool_calls.iter().map(tool_use));
    if content.is_empty() {
        content.push(json!({"type": "text", "text": ""}));
    }
    json!({"role": "assistant", "model": model, "content": content})
}

fn tool_use(call: &ToolCall) -> Value {
    let input = match call.arguments.trim() {
        "" => json!({}),
        arguments => content::parse_json(arguments).unwrap_or_else(|| json!({"_raw": arguments})),
    };
    let id = call.id.clone().unwrap_or_else(|| format!("toolu_{:016x}", fastrand::u64(..)));
    json!({"type": "tool_use", "id": id, "name": call.name, "input": input})
}

fn tool_result(message: &Message) -> Value {
    let call = message.tool_call_id.as_deref().or(message.tool_name.as_deref()).unwrap_or("tool");
    json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": call, "content": text(message)}]})
}

/// A random UUID, version 4.
fn uuid() -> String {
    let hex = format!("{:032x}", fastrand::u128(..));
    format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}
