//! The lines of `hermes chat --format stream-json`, read from its output file as that grows.

use std::fs::File;

use serde_json::Value;

use crate::model::{ToolCall, content};
use crate::platform::files::FileExt;
use crate::turn::{Account, Event};

pub(super) struct Stream {
    file: File,
    read: u64,
    unfinished: Vec<u8>,
    /// What Hermes would have printed without that format.
    pub(super) plain: String,
}

impl Stream {
    pub(super) fn of(file: File) -> Self {
        Self { file, read: 0, unfinished: Vec::new(), plain: String::new() }
    }

    /// Tells of all that is new.
    pub(super) fn catch_up(&mut self, account: &mut Account) {
        let mut buffer = [0; 1 << 14];
        while let Ok(length @ 1..) = self.file.read_at(&mut buffer, self.read) {
            self.read += length as u64;
            for piece in buffer[..length].split_inclusive(|byte| *byte == b'\n') {
                self.unfinished.extend(piece);
                if piece.ends_with(b"\n") {
                    let line = std::mem::take(&mut self.unfinished);
                    self.take(&String::from_utf8_lossy(&line), account);
                }
            }
        }
    }

    fn take(&mut self, line: &str, account: &mut Account) {
        let Some(event) = content::parse_json(line).filter(Value::is_object) else {
            return self.plain += line;
        };
        let text = |name: &str| event[name].as_str().unwrap_or_default();
        match text("type") {
            "text" => (account.tell)(Event::Text(text("text"))),
            "tool_use" => {
                let call =
                    ToolCall { id: None, name: text("name").into(), arguments: event["input"].to_string() };
                (account.tell)(Event::ToolCall { name: &call.name, summary: &call.gist() });
            }
            "tool_result" => {
                (account.tell)(Event::ToolResult { name: text("name"), failed: event["is_error"] == true })
            }
            "result" => self.plain += &format!("{}\n{}\n", text("text"), text("error")),
            _ => {}
        }
    }
}
