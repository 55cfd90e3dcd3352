//! Claude Code's layout, which a trace has too: a line for each message, or for each block of one.

use std::collections::HashMap;
use std::io;

use serde_json::Value;

use super::turns::{Turns, text_of};
use super::{FormatReader, Records};

const TOKENS: [(&str, &str); 4] = [
    ("input_tokens", "input_tokens"),
    ("output_tokens", "output_tokens"),
    ("cache_read_tokens", "cache_read_input_tokens"),
    ("cache_write_tokens", "cache_creation_input_tokens"),
];
/// How the texts begin that Claude Code writes in the user's name.
const ADDED: [&str; 3] = ["<system-reminder>", "<local-command-", "<ide_"];

#[derive(Default)]
pub(super) struct History {
    session: Value,
    turns: Turns,
    /// By the id of a reply. Each of its lines repeats them.
    tokens: HashMap<String, [i64; TOKENS.len()]>,
    /// The place of the prompt that follows each line. A second one there means that the first was taken back.
    prompts: HashMap<String, usize>,
    /// A slash command with its time. It is a prompt only if the model answers it.
    command: Option<(String, Value)>,
}

impl FormatReader for History {
    fn take(&mut self, line: Value, records: &mut Records) -> io::Result<()> {
        let is_trace = line["version"] == "hermes-agent";
        // Every turn is kept, so the summary of a compaction would only repeat them. A trace marks Hermes' notices as meta.
        if line["isSidechain"] == true
            || line["isCompactSummary"] == true
            || line["isMeta"] == true && !is_trace
        {
            return Ok(());
        }
        if is_trace && line["sessionId"] != self.session["id"] {
            self.finish(records)?;
        }
        self.note_facts(&line, is_trace);
        let (content, at) = (&line["message"]["content"], &line["timestamp"]);
        let blocks = content.as_array().into_iter().flatten();
        if line["type"] == "user" {
            for block in blocks.filter(|block| block["type"] == "tool_result") {
                self.turns.result(&block["tool_use_id"], text_of(&block["content"], |_| false), at);
            }
            let text =
                text_of(content, |text| !is_trace && ADDED.iter().any(|start| text.starts_with(start)));
            self.command = slash_command(&text).map(|command| (command, at.clone()));
            if self.command.is_none() && !text.is_empty() {
                let parent = line["parentUuid"].as_str();
                if let Some(earlier) = parent.and_then(|it| self.prompts.get(it)) {
                    self.turns.rewind_to(*earlier, records)?;
                }
                let place = self.turns.prompt(&text, at, records)?;
                self.prompts.extend(parent.map(|it| (it.to_owned(), place)));
            }
        } else if line["type"] == "assistant" {
            if let Some((text, at)) = self.command.take() {
                self.turns.prompt(&text, &at, records)?;
            }
            self.turns.say("content", &text_of(content, |_| false), at, records)?;
            for block in blocks {
                self.turns.say("reasoning", block["thinking"].as_str().unwrap_or_default(), at, records)?;
                if block["type"] == "tool_use" {
                    self.turns.call(&block["id"], &block["name"], block["input"].to_string(), at, records)?;
                }
            }
            let counts = TOKENS.map(|(_, key)| line["message"]["usage"][key].as_i64().unwrap_or(0));
            self.tokens.insert(line["message"]["id"].to_string(), counts);
        }
        Ok(())
    }

    fn finish(&mut self, records: &mut Records) -> io::Result<()> {
        let Self { mut session, mut turns, tokens, .. } = std::mem::take(self);
        for (kind, (column, _)) in TOKENS.into_iter().enumerate() {
            session[column] = tokens.values().map(|counts| counts[kind]).fold(0, i64::saturating_add).into();
        }
        turns.end(session, records)
    }
}

impl History {
    fn note_facts(&mut self, line: &Value, is_trace: bool) {
        let source = line["version"].as_str().map(|_| if is_trace { "import" } else { "claude-code" }).into();
        let title = if self.session["title"].is_null() && line["customTitle"].is_null() {
            "aiTitle"
        } else {
            "customTitle"
        };
        let facts = [
            ("id", &line["sessionId"]),
            ("source", &source),
            ("title", &line[title]),
            ("cwd", &line["cwd"]),
            ("git_branch", &line["gitBranch"]),
            ("model", &line["message"]["model"]),
            ("estimated_cost_usd", &line["totalCostUSD"]),
        ];
        for (column, value) in facts {
            if value.is_number()
                || value.as_str().is_some_and(|it| !["", "unknown", "<synthetic>"].contains(&it))
            {
                self.session[column] = value.clone();
            }
        }
    }
}

/// As it was typed, if `text` is the record of one.
fn slash_command(text: &str) -> Option<String> {
    let within = |tag| {
        text.split_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>")).map(|(inner, _)| inner)
    };
    let name = within("command-name").filter(|_| text.starts_with("<command-"))?;
    Some(format!("{name} {}", within("command-args").unwrap_or_default()).trim().to_owned())
}
