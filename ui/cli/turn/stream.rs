//! Printing a turn as it comes: as text, or as one JSON event a line.

use petasos::service::Event;
use petasos::turn::Reply;
use petasos::{Error, Result};
use serde_json::{Value, json};

use crate::cli::{output, report};
use crate::text;

pub(super) struct Stream {
    as_json: bool,
    /// The text since the last tool call. That which comes before one is no part of the reply.
    shown: String,
}

impl Stream {
    pub(super) fn new(as_json: bool) -> Self {
        Self { as_json, shown: String::new() }
    }

    /// A reader that has gone does not stop the turn, which is saved all the same.
    pub(super) fn show(&mut self, event: &Event) {
        let _ = match event {
            Event::Text(piece) => self.text(piece),
            Event::ToolCall { name, summary } => self.end_text().and_then(|()| {
                if self.as_json {
                    return output::json_line(
                        &json!({"type": "tool_call", "name": name, "summary": summary}),
                    );
                }
                report::note(text::cut(&format!("▸ {name}  {summary}"), 200));
                Ok(())
            }),
            Event::ToolResult { name, failed } if self.as_json => {
                output::json_line(&json!({"type": "tool_result", "name": name, "failed": failed}))
            }
            _ => Ok(()),
        };
    }

    /// On a terminal it starts on a line of its own. A pipe's text stays as it is.
    pub(super) fn warn(&mut self, warning: &Error) {
        if !self.as_json
            && output::terminal_width().is_some()
            && !self.shown.is_empty()
            && !self.shown.ends_with('\n')
        {
            self.shown.push('\n');
            let _ = output::raw("\n");
        }
        report::warn(warning);
    }

    fn text(&mut self, piece: &str) -> Result<()> {
        // Hermes puts line breaks before the text that follows a tool.
        let piece = if self.shown.is_empty() { piece.trim_start_matches('\n') } else { piece };
        self.shown += piece;
        match output::terminal_width() {
            _ if piece.is_empty() => Ok(()),
            _ if self.as_json => output::json_line(&json!({"type": "text", "text": piece})),
            Some(_) => output::raw(&text::harmless(piece)),
            None => output::raw(piece),
        }
    }

    pub(super) fn end_text(&mut self) -> Result<()> {
        let shown = std::mem::take(&mut self.shown);
        if self.as_json || shown.is_empty() || shown.ends_with('\n') { Ok(()) } else { output::raw("\n") }
    }

    /// The saved reply is printed too if it is not what was shown last, as with a Hermes that cannot stream.
    pub(super) fn finish(mut self, reply: &Reply) -> Result<()> {
        if !self.shown.trim_end().ends_with(reply.text.trim()) {
            self.end_text()?;
            self.text(&reply.text)?;
        }
        self.end_text()?;
        let mut result = serde_json::Map::from_iter([("type".into(), "result".into())]);
        if let (true, Value::Object(fields)) = (self.as_json, json!(reply)) {
            result.extend(fields);
            output::json_line(&result)?;
        }
        Ok(())
    }
}
