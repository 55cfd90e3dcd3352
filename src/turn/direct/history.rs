//! The saved transcript as the messages of a request, mended where an endpoint would refuse it.

use std::collections::HashMap;

use serde::Serialize;

use crate::model::{Message, ToolCall, content};
use crate::store::{Cells, Feature, ReadTransaction};
use crate::{Result, query};

const NO_RESULT: &str = "[No result was recorded for this call.]";

#[derive(Default, Serialize)]
pub(super) struct Sent {
    pub(super) role: &'static str,
    content: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<String>,
}

/// Hermes' system prompt is left out, as it describes tools that this engine does not offer.
pub(super) fn read(db: &ReadTransaction, session_id: &str) -> Result<Vec<Sent>> {
    let mut rows = query::messages(db, &query::live_entries(db, session_id)?)?;
    if db.schema.has(Feature::TextAsSent) {
        let sql = "SELECT id, api_content FROM messages WHERE session_id = ? AND api_content != ''";
        let as_sent = db.all(sql, [session_id], |row| (row.integer(0).unwrap_or(0), row.text(1)))?;
        let mut as_sent: HashMap<_, _> = as_sent.into_iter().collect();
        rows.iter_mut().for_each(|row| row.text = as_sent.remove(&row.id).flatten().or(row.text.take()));
    }
    Ok(replay(rows))
}

/// Adds text in a role. Two in a row become one message, since many chat templates demand alternation.
pub(super) fn say(sent: &mut Vec<Sent>, role: &'static str, text: &str) {
    match sent.last_mut() {
        _ if text.trim().is_empty() => {}
        Some(last) if last.role == role => last.content.extend(["\n\n", text]),
        _ => sent.push(Sent { role, content: text.to_owned(), ..Sent::default() }),
    }
}

fn replay(mut rows: Vec<Message>) -> Vec<Sent> {
    rows.retain(|row| row.role != "session_meta");
    let mut sent = Vec::new();
    for (at, row) in rows.iter().enumerate() {
        match row.role.as_str() {
            "assistant" if !row.tool_calls.is_empty() => {
                let results = rows[at + 1..].iter().take_while(|row| row.role == "tool");
                replay_calls(&mut sent, row, results.collect());
            }
            "assistant" => say(&mut sent, "assistant", &text_of(row)),
            "user" => say(&mut sent, "user", &text_of(row)),
            "system" => say(&mut sent, "system", &text_of(row)),
            // A result goes with its call, and cannot be sent without one.
            _ => {}
        }
    }
    sent
}

/// Every call gets exactly one result, directly after it.
fn replay_calls(sent: &mut Vec<Sent>, row: &Message, mut results: Vec<&Message>) {
    let mut asking = Sent { role: "assistant", content: text_of(row), ..Sent::default() };
    let mut answers = Vec::new();
    for (number, call) in row.tool_calls.iter().enumerate() {
        let found = results.iter().position(|it| it.tool_call_id == call.id || it.tool_call_id.is_none());
        let content = found.map_or_else(|| NO_RESULT.into(), |at| text_of(results.remove(at)));
        let is_free =
            |id: &String| !id.is_empty() && asking.tool_calls.iter().all(|it| it.id.as_ref() != Some(id));
        let id = call.id.clone().filter(is_free).unwrap_or_else(|| format!("call_{}_{number}", row.id));
        let arguments = content::parse_json(&call.arguments).filter(|it| it.is_object());
        asking.tool_calls.push(ToolCall {
            id: Some(id.clone()),
            name: if call.name.is_empty() { "unknown".into() } else { call.name.clone() },
            arguments: arguments.map_or_else(|| "{}".into(), |_| call.arguments.clone()),
        });
        answers.push(Sent { role: "tool", content, tool_call_id: Some(id), ..Sent::default() });
    }
    sent.push(asking);
    sent.extend(answers);
}

/// Only text is sent, because nothing tells whether this model can take more.
fn text_of(row: &Message) -> String {
    let marks = row.attachments.iter().map(|attachment| format!("[{} left out]", attachment.kind));
    row.text.clone().into_iter().chain(marks).collect::<Vec<_>>().join("\n")
}
