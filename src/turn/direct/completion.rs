//! The model's answer, put together from a stream of chunks or from one whole body.

use serde_json::Value;

use crate::turn::Usage;
use crate::turn::engine::{cut_off, empty_reply, excerpt, failed};
use crate::{Error, ErrorKind, Result};

pub(super) const MAX_REPLY_BYTES: usize = 64 << 20;
/// Providers keep adding reasons for a reply that was cut short, so only these count as whole.
const GOOD_ENDS: [&str; 8] =
    ["stop", "end_turn", "stop_sequence", "eos", "eos_token", "end", "complete", "completed"];
/// Local servers often leave a model's reasoning at the start of its text, in one of these.
const THOUGHT_TAGS: [&str; 5] = ["think", "thinking", "thought", "reasoning", "reasoning_scratchpad"];

#[derive(Default)]
pub(super) struct Completion {
    pub(super) text: String,
    pub(super) reasoning: String,
    pub(super) usage: Usage,
    finish_reason: Option<String>,
    calls_tool: bool,
    start: Start,
}

/// Whether the text is known to be the reply yet.
#[derive(Default)]
enum Start {
    #[default]
    Unsure,
    /// With the closing tag, and how far it has been looked for.
    Thought(String, usize),
    Reply,
}

impl Completion {
    pub(super) fn has_ended(&self) -> bool {
        self.finish_reason.is_some()
    }

    /// Takes in a chunk or a whole body, and returns what it adds to the reply.
    pub(super) fn absorb(&mut self, chunk: &Value) -> Result<&str> {
        let (choice, told) =
            (&chunk["choices"][0], if matches!(self.start, Start::Reply) { self.text.len() } else { 0 });
        let message = if choice["delta"].is_object() { &choice["delta"] } else { &choice["message"] };
        let said = |name: &str| message[name].as_str().filter(|it| !it.is_empty());
        match &message["content"] {
            Value::Array(parts) => self.text.extend(parts.iter().filter_map(|part| part["text"].as_str())),
            _ => self.text.extend(said("content").or(said("refusal"))),
        }
        self.reasoning.extend(said("reasoning_content").or(said("reasoning")));
        self.calls_tool |= message["tool_calls"].as_array().is_some_and(|calls| !calls.is_empty());
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.finish_reason = self.finish_reason.take().filter(|it| !is_good(it)).or(Some(reason.into()));
        }
        if chunk["usage"].is_object() {
            self.usage = usage_of(&chunk["usage"]);
        }
        if self.text.len() + self.reasoning.len() > MAX_REPLY_BYTES {
            return Err(too_large());
        }
        self.set_thoughts_aside();
        Ok(if matches!(self.start, Start::Reply) { &self.text[told..] } else { "" })
    }

    fn set_thoughts_aside(&mut self) {
        loop {
            match &mut self.start {
                Start::Reply => return,
                Start::Thought(end, searched) => {
                    let from = self.text.floor_char_boundary(*searched);
                    let Some(at) =
                        self.text[from..].to_ascii_lowercase().find(end.as_str()).map(|at| from + at)
                    else {
                        return *searched = self.text.len().saturating_sub(end.len());
                    };
                    self.reasoning += self.text[..at].trim();
                    self.text.drain(..at + end.len());
                    self.start = Start::Unsure;
                }
                Start::Unsure => {
                    let rest = self.text.trim_start();
                    let head = rest[..rest.floor_char_boundary(32)].to_ascii_lowercase();
                    if let Some(tag) = THOUGHT_TAGS.iter().find(|tag| head.starts_with(&format!("<{tag}>"))) {
                        (self.text, self.start) =
                            (rest[tag.len() + 2..].into(), Start::Thought(format!("</{tag}>"), 0));
                    } else if THOUGHT_TAGS.iter().any(|tag| format!("<{tag}>").starts_with(&head)) {
                        return;
                    } else {
                        if !self.reasoning.is_empty() {
                            self.text = self.text.trim_start_matches(['\r', '\n']).into();
                        }
                        self.start = Start::Reply;
                    }
                }
            }
        }
    }

    /// Fails unless this is a whole reply in words.
    pub(super) fn conclude(&self) -> Result<()> {
        match self.finish_reason.as_deref() {
            None => Err(cut_off("the server never marked it as complete")),
            _ if self.calls_tool => Err(failed("the model asked for a tool instead of answering")
                .because("the direct engine offers none")
                .with_hint("use --engine gateway or --engine hermes")),
            Some("length") => Err(cut_off("the model reached its limit on length")),
            Some("content_filter") => Err(cut_off("the provider's content filter stopped it")),
            Some(reason) if !is_good(reason) => {
                Err(cut_off(format!("the provider gave the finish reason {:?}", excerpt(reason))))
            }
            _ if matches!(self.start, Start::Thought(..)) => {
                Err(empty_reply().because("it never ended its reasoning"))
            }
            _ if self.text.trim().is_empty() => Err(empty_reply()),
            _ => Ok(()),
        }
    }
}

fn is_good(reason: &str) -> bool {
    GOOD_ENDS.contains(&&*reason.to_lowercase())
}

fn usage_of(usage: &Value) -> Usage {
    let count = |pointer| usage.pointer(pointer).and_then(Value::as_u64).unwrap_or(0).min(u32::MAX.into());
    let read = count("/prompt_tokens_details/cached_tokens").max(count("/prompt_cache_hit_tokens"));
    let written = count("/prompt_tokens_details/cache_write_tokens");
    let input = count("/prompt_tokens").saturating_sub(read + written);
    let reasoning = count("/completion_tokens_details/reasoning_tokens");
    let cost = usage["cost"].as_f64().filter(|cost| *cost >= 0.0);
    Usage {
        estimated_cost_usd: cost,
        cost_status: cost.map(|_| "actual".into()),
        cost_source: cost.map(|_| "provider_cost_api".into()),
        ..Usage::from_counts([input, count("/completion_tokens"), read, written, reasoning, 1])
    }
}

pub(super) fn too_large() -> Error {
    Error::new(ErrorKind::TooLarge, "the reply is too long")
        .because(format!("the limit is {} MiB", MAX_REPLY_BYTES >> 20))
        .with_hint("check the model, which may be repeating itself")
}
