//! One message, decoded.

use std::borrow::Cow;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize};

/// A message with its text, tool calls and reasoning decoded. Its text is untrusted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    pub id: i64,
    pub session_id: String,
    pub role: String,
    /// What the row is. Its role does not tell, since Hermes also writes in the user's.
    pub kind: MessageKind,
    /// The text parts, joined. `None` where the row has no content.
    pub text: Option<String>,
    #[serde(serialize_with = "null_if_empty", deserialize_with = "read_calls")]
    pub tool_calls: Vec<ToolCall>,
    pub tool_call_id: Option<String>,
    pub tool_name: Option<String>,
    pub reasoning: Option<String>,
    pub timestamp: Option<f64>,
    pub attachments: Vec<Attachment>,
    /// Hermes replaced this message by a summary, and no longer sends it to the model.
    pub compacted: bool,
    /// Why the turn failed, in the notice that stands in place of its answer.
    pub error: Option<String>,
    /// Hermes does not show this row to people.
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    pub hidden: bool,
}

impl Message {
    /// Whether it is a notice that stands in the user's or the assistant's role, and must not be shown as theirs.
    pub fn is_from_hermes_itself(&self) -> bool {
        self.kind == MessageKind::Notice && matches!(self.role.as_str(), "user" | "assistant")
    }

    /// Labels, transcripts, search and exports all take their text from here.
    #[doc(hidden)]
    pub fn parts(&self) -> Parts<'_> {
        let (summary, speech) = self.summary_and_speech();
        match self.kind {
            MessageKind::Notice => Parts { summary, injected: vec![speech], said: "".into() },
            MessageKind::Prompt => Parts::of_prompt(self.text.as_deref().unwrap_or_default()),
            _ => Parts { summary, injected: Vec::new(), said: speech.into() },
        }
    }

    /// The text split into Hermes' summary of earlier turns, if it holds one, and what was really said.
    pub fn summary_and_speech(&self) -> (Option<&str>, &str) {
        let text = self.text.as_deref().unwrap_or_default();
        if self.role == "tool" { (None, text) } else { super::content::split_summary(text) }
    }
}

/// The text of a row, by whose it is.
#[doc(hidden)]
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Parts<'a> {
    /// Hermes' summary of earlier turns.
    pub summary: Option<&'a str>,
    /// What Hermes itself wrote or added, such as a notice, a skill's body or recalled memories.
    pub injected: Vec<&'a str>,
    /// What the person, the model or the tool said.
    pub said: Cow<'a, str>,
}

impl<'a> Parts<'a> {
    pub(crate) fn of_prompt(text: &'a str) -> Self {
        let (summary, speech) = super::content::split_summary(text);
        let (injected, said) = super::injected::split(speech);
        Self { summary, injected, said }
    }
}

/// What a stored row is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MessageKind {
    /// What a person asked.
    Prompt,
    Reply,
    /// The result of a tool.
    Tool,
    /// Hermes' summary of earlier turns, in a row of its own.
    Summary,
    /// What Hermes itself reports, such as a change of model, a finished job or a failed turn.
    #[default]
    Notice,
}

impl MessageKind {
    /// The values of `display_kind` on rows that a person did type.
    pub(crate) const TYPED: [&str; 2] = ["steer", "skill_invocation"];
    /// The `display_kind` of the row that Hermes puts in place of an answer.
    pub(crate) const FAILED_TURN: &str = "failed_turn";

    pub(crate) fn of(message: &Message, display_kind: Option<&str>) -> Self {
        match (message.role.as_str(), display_kind) {
            ("tool", _) => Self::Tool,
            _ if matches!(message.summary_and_speech(), (Some(_), "")) && message.tool_calls.is_empty() => {
                Self::Summary
            }
            ("assistant", Some(Self::FAILED_TURN)) => Self::Notice,
            ("assistant", _) => Self::Reply,
            ("user", kind) if kind.is_none_or(|kind| Self::TYPED.contains(&kind)) => {
                let Parts { injected, said, .. } =
                    Parts::of_prompt(message.text.as_deref().unwrap_or_default());
                if injected.is_empty() || !said.is_empty() || !message.attachments.is_empty() {
                    Self::Prompt
                } else {
                    Self::Notice
                }
            }
            _ => Self::Notice,
        }
    }
}

/// A part of a message that is not text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attachment {
    /// `image`, or the part's own type.
    pub kind: String,
    /// The address, or the media type of data that is stored inline.
    pub detail: Option<String>,
    /// The size of data that is stored inline.
    pub bytes: Option<u64>,
}

/// The model's request to run a tool.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolCall {
    pub id: Option<String>,
    pub name: String,
    /// JSON, as the model wrote it.
    pub arguments: String,
}

/// Calls are stored in several shapes. They are always written out in the usual one.
impl Serialize for ToolCall {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut call = serializer.serialize_map(Some(3))?;
        call.serialize_entry("id", &self.id)?;
        call.serialize_entry("type", "function")?;
        call.serialize_entry(
            "function",
            &serde_json::json!({"name": self.name, "arguments": self.arguments}),
        )?;
        call.end()
    }
}

fn null_if_empty<S: serde::Serializer>(calls: &[ToolCall], serializer: S) -> Result<S::Ok, S::Error> {
    Some(calls).filter(|calls| !calls.is_empty()).serialize(serializer)
}

fn read_calls<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Vec<ToolCall>, D::Error> {
    Ok(super::content::tool_calls(&serde_json::Value::deserialize(input)?.to_string()))
}
