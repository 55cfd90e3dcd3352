//! Other agents save a reply's reasoning, text and calls apart. Hermes wants them in one message, with the results behind it.

use std::io;

use serde_json::{Value, json};

use super::Records;

/// The reply that is not whole yet.
#[derive(Default)]
pub(super) struct Turns {
    reply: Option<Value>,
    results: Vec<Value>,
    last_time: Value,
}

impl Turns {
    fn flush(&mut self, records: &mut Records) -> io::Result<()> {
        self.reply
            .take()
            .into_iter()
            .chain(self.results.drain(..))
            .try_for_each(|message| records.add(message))
    }

    /// Returns the prompt's place.
    pub(super) fn prompt(&mut self, text: &str, at: &Value, records: &mut Records) -> io::Result<usize> {
        self.flush(records)?;
        self.last_time = at.clone();
        records.add(json!({"role": "user", "content": text, "timestamp": at})).map(|()| records.count() - 1)
    }

    /// A call can still join a reply while others of it are running.
    fn reply(&mut self, at: &Value, records: &mut Records) -> io::Result<&mut Value> {
        let calls = self.reply.as_ref().and_then(|it| it["tool_calls"].as_array()).map_or(0, Vec::len);
        if self.results.len() >= calls.max(1) {
            self.flush(records)?;
        }
        self.last_time = at.clone();
        Ok(self.reply.get_or_insert_with(|| json!({"role": "assistant", "content": "", "timestamp": at})))
    }

    /// `column` is `content` or `reasoning`.
    pub(super) fn say(
        &mut self,
        column: &str,
        text: &str,
        at: &Value,
        records: &mut Records,
    ) -> io::Result<()> {
        if !text.is_empty() {
            match &mut self.reply(at, records)?[column] {
                Value::String(earlier) if !earlier.is_empty() => earlier.extend(["\n\n", text]),
                none => *none = text.into(),
            }
        }
        Ok(())
    }

    pub(super) fn call(
        &mut self,
        id: &Value,
        name: &Value,
        arguments: String,
        at: &Value,
        records: &mut Records,
    ) -> io::Result<()> {
        let call = json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
        match &mut self.reply(at, records)?["tool_calls"] {
            Value::Array(calls) => calls.push(call),
            none => *none = json!([call]),
        }
        Ok(())
    }

    pub(super) fn result(&mut self, id: &Value, text: String, at: &Value) {
        self.last_time = at.clone();
        self.results.push(json!({"role": "tool", "tool_call_id": id, "content": text, "timestamp": at}));
    }

    pub(super) fn rewind_to(&mut self, place: usize, records: &mut Records) -> io::Result<()> {
        self.flush(records).and_then(|()| records.rewind_to(place))
    }

    pub(super) fn end(&mut self, mut session: Value, records: &mut Records) -> io::Result<()> {
        (session["ended_at"], session["end_reason"]) = (self.last_time.take(), "imported".into());
        self.flush(records).and_then(|()| records.end(session))
    }
}

/// The text of a message that is a string or a list of blocks, without the blocks that `is_left_out`. What follows a
/// reminder in the same block stays.
pub(super) fn text_of(content: &Value, is_left_out: impl Fn(&str) -> bool) -> String {
    let texts =
        content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice).iter().filter_map(|block| {
            match block["type"].as_str() {
                Some("image" | "input_image") => Some("[image omitted]"),
                _ => block.as_str().or(block["text"].as_str()),
            }
        });
    let own = |mut text| {
        while is_left_out(str::trim_start(text)) {
            text = str::split_once(text, "</system-reminder>")
                .map(|(_, rest)| rest.trim_start())
                .filter(|rest| !rest.is_empty())?;
        }
        Some(text)
    };
    texts.filter_map(own).collect::<Vec<_>>().join("\n")
}
