//! Resuming a conversation in Hermes: all but the terminal, which the caller hands over.

use super::{Launch, Program, wal_trial};
use crate::action::{self, Reversal};
use crate::model::{Conversation, Running};
use crate::query::{self, Naming};
use crate::store::{Reader, Writer};
use crate::{Error, ErrorKind, Result};

/// A resume that has been worked out, and has changed nothing yet.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Resume {
    pub conversation: Conversation,
    pub launch: Launch,
    pub running: Option<Running>,
}

impl Resume {
    /// `id` is that of any segment. Hermes gets the live end as it is now.
    pub fn plan(reader: &Reader, program: Program, id: &str, restore_cwd: bool, now: f64) -> Result<Self> {
        let (conversation, running) = reader.visit(|visit| {
            let conversation = query::resolve(visit, id, Naming::Plain)?.conversation;
            query::running(visit, &conversation, now).map(|running| (conversation, running))
        })?;
        let launch = Launch::resuming(program, reader.home(), &conversation, restore_cwd)?;
        Ok(Self { conversation, launch, running })
    }

    /// What the user should know before going on.
    pub fn warnings(&self) -> Vec<Error> {
        let running = self.running.as_ref().map(|running| {
            Error::new(ErrorKind::Busy, "this conversation may be running elsewhere")
                .because(running)
                .with_hint(
                    "two Hermes in one conversation do not see each other's turns; a branch avoids that",
                )
        });
        running.into_iter().chain(self.launch.folder.warning()).collect()
    }

    /// Makes sure that Hermes can use the store, and reopens the conversation.
    pub fn begin(&self, writer: &Writer) -> Result<Reversal> {
        let fault = wal_trial::tolerated_fault(&self.launch, writer.reader())?;
        let row = &self.conversation;
        // Under a fault, the write is also what takes the store out of WAL mode.
        let is_ready = row.ended_at.is_none() && row.end_reason.is_none() && !row.archived && fault.is_none();
        if is_ready { Ok(Reversal::default()) } else { action::reopen(writer, &row.id) }
    }

    /// For a Hermes that did not start, or failed: undoes [`Self::begin`], unless the conversation was used.
    pub fn abandon(&self, writer: &Writer, reopened: &Reversal) -> Result<()> {
        if reopened.is_empty() {
            return Ok(());
        }
        let (then, now) = (
            &self.conversation,
            writer.reader().visit(|visit| query::resolve(visit, &self.conversation.id, Naming::Plain))?,
        );
        let now = now.conversation;
        let unused = now.id == then.id && now.last_active == then.last_active && now.ended_at.is_none();
        if unused { reopened.revert(writer) } else { Ok(()) }
    }
}
