//! Codex's rollouts: a line for each item that the model got or gave, among events and settings.

use std::io;

use serde_json::{Value, json};

use super::turns::{Turns, text_of};
use super::{FormatReader, Records};

/// How the texts begin that Codex writes in the user's name.
const ADDED: [&str; 9] = [
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<recommended_plugins>",
    "<skill",
    "<permissions",
    "<turn_",
    "<image",
    "</image>",
];

#[derive(Default)]
pub(super) struct Rollout {
    session: Value,
    turns: Turns,
    /// The places of the prompts that have not been taken back.
    prompts: Vec<usize>,
}

impl FormatReader for Rollout {
    fn take(&mut self, line: Value, records: &mut Records) -> io::Result<()> {
        let (payload, session) = (&line["payload"], &mut self.session);
        match line["type"].as_str().unwrap_or_default() {
            // A fork goes on with that of its parent.
            "session_meta" if session["id"].is_null() => {
                *session = json!({
                    "id": payload["id"], "source": "codex-cli", "started_at": payload["timestamp"], "cwd": payload["cwd"],
                    "git_branch": payload["git"]["branch"],
                })
            }
            "turn_context" => session["model"] = payload["model"].clone(),
            "response_item" => self.item(payload, &line["timestamp"], records)?,
            "event_msg" if payload["type"] == "thread_rolled_back" => {
                let left =
                    self.prompts.len().saturating_sub(payload["num_turns"].as_u64().unwrap_or(0) as usize);
                if let Some(place) = self.prompts.split_off(left).first() {
                    self.turns.rewind_to(*place, records)?;
                }
            }
            "event_msg" if let totals @ Value::Object(_) = &payload["info"]["total_token_usage"] => {
                let [input, read, written, output, reasoning] =
                    ["input", "cached_input", "cache_write_input", "output", "reasoning_output"]
                        .map(|kind| totals[format!("{kind}_tokens")].as_u64().unwrap_or(0));
                // Unlike Hermes, Codex counts cached tokens as input too.
                let fresh = input.saturating_sub(read).saturating_sub(written);
                for (kind, count) in [
                    ("input", fresh),
                    ("cache_read", read),
                    ("cache_write", written),
                    ("output", output),
                    ("reasoning", reasoning),
                ] {
                    session[format!("{kind}_tokens")] = count.into();
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, records: &mut Records) -> io::Result<()> {
        self.turns.end(self.session.take(), records)
    }
}

impl Rollout {
    fn item(&mut self, item: &Value, at: &Value, records: &mut Records) -> io::Result<()> {
        let (turns, id, whole) = (&mut self.turns, &item["call_id"], |key| text_of(&item[key], |_| false));
        match item["type"].as_str().unwrap_or_default() {
            "message" if item["role"] == "user" => {
                let text =
                    text_of(&item["content"], |text| ADDED.iter().any(|start| text.starts_with(start)));
                if !text.is_empty() {
                    self.prompts.push(turns.prompt(&text, at, records)?);
                }
            }
            "message" if item["role"] == "assistant" => {
                turns.say("content", &whole("content"), at, records)?
            }
            "reasoning" => ["summary", "content"]
                .into_iter()
                .try_for_each(|key| turns.say("reasoning", &whole(key), at, records))?,
            "function_call" => turns.call(id, &item["name"], whole("arguments"), at, records)?,
            "custom_tool_call" => {
                turns.call(id, &item["name"], json!({"input": item["input"]}).to_string(), at, records)?
            }
            "local_shell_call" => {
                turns.call(id, &"local_shell".into(), item["action"].to_string(), at, records)?
            }
            "function_call_output" | "custom_tool_call_output" => turns.result(id, whole("output"), at),
            _ => {}
        }
        Ok(())
    }
}
