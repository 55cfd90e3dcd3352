//! One message, decoded.

use serde::Serialize;
use serde::ser::SerializeMap;

/// A message with its text, tool calls and reasoning decoded. Its text is untrusted.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Message {
    pub id: i64,
    pub session_id: String,
    pub role: String,
    /// The text parts, joined. `None` where the row has no content.
    pub text: Option<String>,
    #[serde(serialize_with = "null_if_empty")]
    pub tool_calls: Vec<ToolCall>,
    pub tool_call_id: Option<String>,
    pub tool_name: Option<String>,
    pub reasoning: Option<String>,
    pub timestamp: Option<f64>,
    pub attachments: Vec<Attachment>,
    /// Hermes replaced this message by a summary, and no longer sends it to the model.
    pub compacted: bool,
    /// Hermes does not show this row to people.
    #[serde(skip)]
    pub hidden: bool,
}

impl Message {
    /// The text split into Hermes' summary of earlier turns, if it holds one, and what was really said.
    pub fn summary_and_speech(&self) -> (Option<&str>, &str) {
        let text = self.text.as_deref().unwrap_or_default();
        if self.role == "tool" { (None, text) } else { super::content::split_summary(text) }
    }
}

/// A part of a message that is not text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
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
