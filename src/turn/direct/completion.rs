//! The model's answer, put together from a stream of chunks or from one whole body.

use serde_json::Value;

use crate::turn::Usage;
use crate::turn::engine::{cut_off, empty_reply, failed};
use crate::{Error, ErrorKind, Result};

pub(super) const MAX_REPLY_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(super) struct Completion {
    pub(super) text: String,
    pub(super) reasoning: String,
    pub(super) usage: Usage,
    finish_reason: Option<String>,
    calls_tool: bool,
    /// The server said that nothing more would come.
    pub(super) is_whole: bool,
}

impl Completion {
    /// Takes in a chunk or a whole body, and returns the text that it added.
    pub(super) fn absorb(&mut self, chunk: &Value) -> Result<&str> {
        let (choice, known) = (&chunk["choices"][0], self.text.len());
        let message = if choice["delta"].is_object() { &choice["delta"] } else { &choice["message"] };
        match &message["content"] {
            Value::Array(parts) => self.text.extend(parts.iter().filter_map(|part| part["text"].as_str())),
            content => self.text.extend(content.as_str().or(message["refusal"].as_str())),
        }
        self.reasoning.extend(message["reasoning_content"].as_str().or(message["reasoning"].as_str()));
        self.calls_tool |= message["tool_calls"].as_array().is_some_and(|calls| !calls.is_empty());
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            (self.finish_reason, self.is_whole) = (Some(reason.to_owned()), true);
        }
        if chunk["usage"].is_object() {
            self.usage = usage_of(&chunk["usage"]);
        }
        if self.text.len() + self.reasoning.len() > MAX_REPLY_BYTES {
            return Err(too_large());
        }
        Ok(&self.text[known..])
    }

    /// Fails unless this is a whole reply in words.
    pub(super) fn conclude(&mut self) -> Result<()> {
        // Local servers often leave a model's reasoning at the start of its text.
        let inline =
            self.text.trim_start().strip_prefix("<think>").and_then(|rest| rest.split_once("</think>"));
        if let Some((thought, reply)) = inline {
            self.reasoning += thought.trim();
            self.text = reply.trim_start().to_owned();
        }
        match self.finish_reason.as_deref() {
            _ if !self.is_whole => Err(cut_off("the stream ended before the reply did")),
            Some("length") => Err(cut_off("the model reached its limit on length")),
            Some("content_filter") => Err(cut_off("the provider's content filter stopped it")),
            Some("error") => Err(cut_off("the provider reported an error")),
            _ if self.calls_tool => Err(failed("the model asked for a tool instead of answering")
                .because("the direct engine offers none")
                .with_hint("use --engine hermes")),
            _ if self.text.trim().is_empty() => Err(empty_reply()),
            _ => Ok(()),
        }
    }
}

fn usage_of(usage: &Value) -> Usage {
    let count = |pointer| usage.pointer(pointer).and_then(Value::as_u64).unwrap_or(0).min(u32::MAX.into());
    let (read, written) =
        (count("/prompt_tokens_details/cached_tokens"), count("/prompt_tokens_details/cache_write_tokens"));
    let input = count("/prompt_tokens").saturating_sub(read + written);
    let reasoning = count("/completion_tokens_details/reasoning_tokens");
    Usage::from_counts([input, count("/completion_tokens"), read, written, reasoning, 1])
}

pub(super) fn too_large() -> Error {
    Error::new(ErrorKind::TooLarge, "the reply is too long")
        .because(format!("the limit is {} MiB", MAX_REPLY_BYTES >> 20))
        .with_hint("check the model, which may be repeating itself")
}
