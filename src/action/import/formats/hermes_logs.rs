//! The copies of conversations that Hermes writes beside its store. People need them once the store is lost.

use std::io;

use serde_json::{Value, json};

use super::{FormatReader, Records};
use crate::Clock;
use crate::model::time;

pub(super) struct Log {
    session: Value,
    /// A snapshot's messages have no times, so its last gets that of the file's last change.
    last_updated: Value,
    last_message: Option<Value>,
    clock: Clock,
}

impl Log {
    /// A transcript has its id only as its file's `stem`.
    pub(super) fn new(stem: Option<&str>) -> Self {
        Self {
            session: json!({"id": stem}),
            last_updated: Value::Null,
            last_message: None,
            clock: Clock::system(),
        }
    }

    /// Hermes writes these in the machine's own time, with no zone.
    fn seconds(&self, stored: &Value) -> Value {
        stored
            .as_str()
            .and_then(|text| time::from_local_text(text, &self.clock))
            .map_or_else(|| stored.clone(), Value::from)
    }
}

impl FormatReader for Log {
    fn take(&mut self, mut object: Value, records: &mut Records) -> io::Result<()> {
        if object["messages"].is_array() {
            self.finish(records)?;
            self.last_updated = self.seconds(&object["last_updated"]);
            self.session = json!({
                "id": object["session_id"], "source": object["platform"], "model": object["model"],
                "system_prompt": object["system_prompt"], "started_at": self.seconds(&object["session_start"]),
            });
        } else if object["role"] == "session_meta" {
            (self.session["source"], self.session["model"]) =
                (object["platform"].take(), object["model"].take());
        } else {
            object["timestamp"] = self.seconds(&object["timestamp"]);
            self.last_message.replace(object).map(|message| records.add(message)).transpose()?;
        }
        Ok(())
    }

    fn finish(&mut self, records: &mut Records) -> io::Result<()> {
        if let Some(mut last) = self.last_message.take() {
            if last["timestamp"].is_null() {
                last["timestamp"] = self.last_updated.take();
            }
            records.add(last)?;
        }
        records.end(self.session.take())
    }
}
