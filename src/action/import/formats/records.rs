//! Writing the records of an export into a temporary file, a message at a time.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use serde_json::Value;

use crate::action::import::split::{List, Span};
use crate::platform::files::FileExt;

const RECORD_START: &str = r#"{"messages":["#;
/// The digit is overwritten if the message turns out to be rewound.
const MESSAGE_START: &str = r#"{"active":1,"#;

pub(in crate::action::import) struct Records<'a> {
    output: BufWriter<&'a File>,
    offset: u64,
    /// Where each message of the open record starts.
    messages: Vec<u64>,
    /// The tool of each call that has no result yet, by the call's id.
    open_calls: HashMap<String, Value>,
    calls: u64,
    done: Vec<Span>,
}

impl<'a> Records<'a> {
    pub(in crate::action::import) fn after(mut file: &'a File) -> io::Result<Self> {
        let (messages, open_calls, calls, done) = Default::default();
        Ok(Self {
            offset: file.stream_position()?,
            output: BufWriter::new(file),
            messages,
            open_calls,
            calls,
            done,
        })
    }

    fn write(&mut self, text: &str) -> io::Result<()> {
        self.offset += text.len() as u64;
        self.output.write_all(text.as_bytes())
    }

    /// How many messages the open record has.
    pub(super) fn count(&self) -> usize {
        self.messages.len()
    }

    /// `message` is an object with a role. A tool's result gets the name of its call.
    pub(super) fn add(&mut self, mut message: Value) -> io::Result<()> {
        for call in message["tool_calls"].as_array().into_iter().flatten() {
            self.open_calls.insert(call["id"].to_string(), call["function"]["name"].clone());
            self.calls += 1;
        }
        if message["role"] == "tool" {
            let called = self.open_calls.remove(&message["tool_call_id"].to_string());
            let own = message
                .as_object_mut()
                .and_then(|it| it.remove("tool_name").filter(Value::is_string).or(it.remove("name")));
            message["tool_name"] = own.or(called).into();
        }
        self.write(if self.messages.is_empty() { RECORD_START } else { "," })?;
        self.messages.push(self.offset);
        self.write(&message.to_string().replacen('{', MESSAGE_START, 1))
    }

    /// Marks the messages from this place on as taken back.
    pub(super) fn rewind_to(&mut self, place: usize) -> io::Result<()> {
        self.output.flush()?;
        let digit = MESSAGE_START.len() as u64 - 2;
        self.messages
            .iter()
            .skip(place)
            .try_for_each(|start| self.output.get_ref().write_all_at(b"0", start + digit))
    }

    /// Ends the open record with the columns of its session, unless it has no message.
    pub(super) fn end(&mut self, mut session: Value) -> io::Result<()> {
        let Some(first) = std::mem::take(&mut self.messages).first().copied() else { return Ok(()) };
        session["tool_call_count"] = std::mem::take(&mut self.calls).into();
        let list = List { bytes: first - 1..self.offset + 1, line: 1 };
        self.write(&session.to_string().replacen('{', "],", 1))?;
        self.done.push(Span { bytes: first - RECORD_START.len() as u64..self.offset, list: Some(list) });
        Ok(())
    }

    pub(in crate::action::import) fn into_spans(mut self) -> io::Result<Vec<Span>> {
        self.output.flush().map(|()| self.done)
    }
}
