//! The saved transcript as the messages of a request. Tool calls go as text, since some endpoints refuse real ones in a
//! request that offers no tools.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::reasoning::Replay;
use crate::model::Message;
use crate::store::{Cells, Feature, ReadTransaction};
use crate::{Result, query};

const NO_RESULT: &str = "[No result was recorded for this call.]";

pub(super) struct Sent {
    pub(super) role: &'static str,
    content: String,
    reasoning: Option<String>,
}

impl Sent {
    pub(super) fn to_json(&self, replay: Replay) -> Value {
        let mut message = json!({"role": self.role, "content": self.content});
        if self.role == "assistant" && replay.is_required {
            message["reasoning_content"] = " ".into();
        }
        for (key, reasoning) in replay.keys.iter().flat_map(|key| Some((key, self.reasoning.as_deref()?))) {
            message[key] = reasoning.into();
        }
        message
    }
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
        _ => sent.push(Sent { role, content: text.to_owned(), reasoning: None }),
    }
}

fn replay(mut rows: Vec<Message>) -> Vec<Sent> {
    rows.retain(|row| row.role != "session_meta");
    let mut sent = Vec::new();
    for (at, row) in rows.iter().enumerate() {
        match row.role.as_str() {
            "assistant" => {
                say(&mut sent, "assistant", &text_of(row));
                let results = rows[at + 1..]
                    .iter()
                    .take_while(|next| next.role == "tool" && !row.tool_calls.is_empty());
                replay_calls(&mut sent, row, results.collect());
                if let Some(last) = sent.last_mut().filter(|it| it.role == "assistant") {
                    last.reasoning = row.reasoning.clone().or(last.reasoning.take());
                }
            }
            "user" => say(&mut sent, "user", &text_of(row)),
            "system" => say(&mut sent, "system", &text_of(row)),
            // A result goes with its call.
            _ => {}
        }
    }
    sent
}

/// A result stays in the assistant's message, so that a tool's output never speaks as the user.
fn replay_calls(sent: &mut Vec<Sent>, row: &Message, mut results: Vec<&Message>) {
    for call in &row.tool_calls {
        let found = results.iter().position(|it| it.tool_call_id == call.id || it.tool_call_id.is_none());
        let result = found
            .map_or_else(|| NO_RESULT.into(), |at| format!("[Its result:]\n{}", text_of(results.remove(at))));
        say(
            sent,
            "assistant",
            &format!("[I called the tool {} with {}]\n{result}", call.name, call.arguments),
        );
    }
}

/// Only text is sent, because nothing tells whether this model can take more.
fn text_of(row: &Message) -> String {
    let marks = row.attachments.iter().map(|attachment| format!("[{} left out]", attachment.kind));
    row.text.clone().into_iter().chain(marks).collect::<Vec<_>>().join("\n")
}
