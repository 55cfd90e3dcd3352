//! The note by which the next turn cleans up after one that was killed. It lies in the lock file.

use std::io::Read;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::suspended::Suspended;
use crate::model::{Conversation, Message, MessageKind, ToolCall};
use crate::platform::disk;
use crate::platform::files::FileExt;
use crate::store::{FileLock, ReadTransaction, Transaction};
use crate::{Error, OnPath, Result, query};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(in crate::turn) struct Note {
    version: u32,
    /// The highest message id before the turn.
    after: i64,
    prompt_sha256: String,
    #[serde(flatten)]
    pub(in crate::turn) suspended: Suspended,
}

impl Note {
    pub(super) fn new(after: i64, prompt: &str) -> Self {
        Self { version: VERSION, after, prompt_sha256: hash(prompt), suspended: Suspended::default() }
    }

    pub(in crate::turn) fn write(&self, lock: &FileLock) -> Result<()> {
        let write = || {
            lock.file.write_all_at(&serde_json::to_vec(self)?, 0)?;
            disk::sync(&lock.file)
        };
        write().on_path("write", &lock.path)
    }

    /// A note that was not written whole is none, since its Hermes never started.
    pub(in crate::turn) fn read(lock: &FileLock) -> Result<Option<Self>> {
        let mut bytes = Vec::new();
        (&lock.file).take(1 << 16).read_to_end(&mut bytes).on_path("read", &lock.path)?;
        let note: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if note["version"].as_u64().is_some_and(|version| version > VERSION.into()) {
            return Err(Error::unsupported(format!("cannot read {}", lock.path.display()))
                .because("a newer petasos left it there, after a turn that did not finish")
                .with_hint("run the next turn with that petasos, or remove the file"));
        }
        Ok(serde_json::from_value(note).ok())
    }

    /// A note that stays does no harm: it names a row that is gone or answered.
    pub(in crate::turn) fn clear(lock: &FileLock) {
        let _ = lock.file.set_len(0);
    }

    pub(super) fn is_prompt(&self, message: &Message) -> bool {
        message.role == "user" && hash(message.text.as_deref().unwrap_or_default()) == self.prompt_sha256
    }

    /// The live rows that the session has gained since the note was made.
    pub(super) fn rows_since(&self, db: &ReadTransaction, session_id: &str) -> Result<Vec<Message>> {
        let mut entries = query::live_entries(db, session_id)?;
        entries.retain(|entry| entry.id() > self.after);
        let mut rows = query::messages(db, &entries)?;
        rows.retain(|row| row.role != "session_meta");
        Ok(rows)
    }

    /// Cleans up after a turn that was killed: puts back what it had suspended, and removes its prompt if
    /// that still has no answer. The same words sent again are another row.
    pub(in crate::turn) fn clean_up(
        &self,
        transaction: &Transaction,
        conversation: &Conversation,
    ) -> Result<()> {
        self.suspended.put_back(transaction, conversation)?;
        let rows = self.rows_since(transaction, &conversation.id)?;
        let is_failure = |row: &Message| row.role == "assistant" && row.kind == MessageKind::Notice;
        match rows.iter().position(|row| self.is_prompt(row)) {
            Some(at) if rows[at + 1..].iter().all(is_failure) => remove(transaction, &rows[at..]),
            Some(at) if rows[at + 1..].iter().all(|row| row.role != "user") => {
                close_calls(transaction, &rows[at..])
            }
            _ => Ok(()),
        }
    }
}

pub(super) fn remove(transaction: &Transaction, rows: &[Message]) -> Result<()> {
    for row in rows {
        transaction.messages()?.delete(row.id)?;
        let uncount = "UPDATE sessions SET message_count = max(message_count - 1, 0) WHERE id = ?";
        transaction.execute(uncount, [&row.session_id])?;
    }
    Ok(())
}

/// The calls at the end of `rows` that have no result, with the row that made them.
pub(super) fn open_calls(rows: &[Message]) -> impl Iterator<Item = (&Message, &ToolCall)> {
    let from_caller = rows.iter().rposition(|row| row.role != "tool").map(|at| &rows[at..]);
    from_caller.and_then(<[_]>::split_first).into_iter().flat_map(|(caller, results)| {
        let is_open = |call: &&ToolCall| !results.iter().any(|row| row.tool_call_id == call.id);
        caller.tool_calls.iter().filter(is_open).map(move |call| (caller, call))
    })
}

/// Hermes drops a call that has no result and sends its prompt again, so that the call would run twice.
pub(super) fn close_calls(transaction: &Transaction, rows: &[Message]) -> Result<()> {
    for (caller, call) in open_calls(rows) {
        transaction.messages()?.insert(&[
            ("session_id", &caller.session_id),
            ("role", &"tool"),
            ("content", &"[The turn was stopped during this call, which may have run in part or in full.]"),
            ("tool_call_id", &call.id),
            ("tool_name", &call.name),
            ("timestamp", &transaction.now),
        ])?;
        let count = "UPDATE sessions SET message_count = message_count + 1 WHERE id = ?";
        transaction.execute(count, [&caller.session_id])?;
    }
    Ok(())
}

fn hash(prompt: &str) -> String {
    format!("{:x}", Sha256::digest(prompt.trim()))
}
