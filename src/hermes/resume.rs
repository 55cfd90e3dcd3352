//! Resuming a conversation in Hermes: all but the terminal, which the caller hands over.

use serde::{Deserialize, Serialize};

use super::{Launch, Program};
use crate::action::{Reversal, one_turn_model};
use crate::config::{Overrides, Variables};
use crate::model::{Conversation, Running};
use crate::query::{Naming, open_chats};
use crate::store::{Reader, Writer, incomplete};
use crate::{Error, Home, Result, action, config, query};

/// A resume that has been worked out, and has changed nothing yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resume {
    pub conversation: Conversation,
    pub launch: Launch,
    pub running: Option<Running>,
    pub(crate) overrides: Overrides,
}

impl Resume {
    /// `id` is that of any segment. Hermes gets the live end as it is now.
    pub fn plan(reader: &Reader, program: Program, id: &str, restore_cwd: bool, now: f64) -> Result<Self> {
        let (conversation, running, has_borrowed_model) = reader.read(|db| {
            let conversation = query::resolve(db, id, Naming::Plain)?.conversation;
            let running = query::running(db, &conversation, now)?;
            one_turn_model::is_stored(db.holding(&conversation.id)?, &conversation.id)
                .map(|it| (conversation, running, it))
        })?;
        let launch = Launch::resuming(program, reader.home(), &conversation, restore_cwd)?;
        let mut resume = Self { conversation, launch, running, overrides: Overrides::default() };
        if has_borrowed_model {
            resume.use_configured_model(reader.home());
        }
        Ok(resume)
    }

    /// The same resume, for a Hermes that will run in an overlay of `home` with these changes.
    #[must_use]
    pub fn with_overrides(mut self, home: &Home, overrides: Overrides) -> Self {
        self.overrides = overrides;
        if self.overrides.change_the_model() {
            self.use_configured_model(home);
        }
        self
    }

    /// From 0.20 a chat goes back to the session's stored model, unless its command line names one.
    fn use_configured_model(&mut self, home: &Home) {
        let configured = || {
            let variables = Variables::of(home, &home.install().environment).ok()?;
            config::model_in(&self.overrides.applied_to(home).ok()?, &variables)
        };
        if let Some(model) = configured() {
            self.launch.arguments.retain(|argument| !argument.as_encoded_bytes().starts_with(b"--model="));
            self.launch.arguments.push(format!("--model={model}").into());
        }
    }

    /// What the user should know before going on.
    pub fn warnings(&self) -> Vec<Error> {
        let running = self.running.as_ref().map(|running| match running {
            Running::OpenChat { .. } => open_elsewhere(running),
            _ => Error::busy("this conversation may be running elsewhere").because(running).with_hint(
                "two chats in one conversation do not see each other's turns, so a branch is safer",
            ),
        });
        running.into_iter().chain(self.launch.folder.warning()).collect()
    }

    /// Makes sure that Hermes can use the store, and reopens the conversation. It is busy while a chat has
    /// the conversation open, since Hermes would refuse and yet exit with 0.
    pub fn begin(&self, writer: &Writer) -> Result<Reversal> {
        let row = &self.conversation;
        if let Some(owner) = open_chats::owner(writer.home(), &row.segments) {
            return Err(open_elsewhere(&owner));
        }
        super::prepare(&self.launch, &self.overrides, writer)?;
        action::cleanup::settle(writer, std::slice::from_ref(&row.id), &mut |_| ())?;
        writer.reader().read(|db| {
            incomplete::require_whole(db, &query::resolve(db, &row.id, Naming::Plain)?.conversation.segments)
        })?;
        let is_ready = row.ended_at.is_none() && row.end_reason.is_none() && !row.archived;
        if is_ready { Ok(Reversal::default()) } else { action::reopen(writer, &row.id) }
    }

    /// For a Hermes that did not start, or failed: undoes [`Self::begin`], unless the conversation was used.
    pub fn abandon(&self, writer: &Writer, reopened: &Reversal) -> Result<()> {
        if reopened.is_empty() {
            return Ok(());
        }
        let (then, now) = (
            &self.conversation,
            writer.reader().read(|db| query::resolve(db, &self.conversation.id, Naming::Plain))?,
        );
        let now = now.conversation;
        let unused = now.id == then.id && now.last_active == then.last_active && now.ended_at.is_none();
        if unused { reopened.revert(writer) } else { Ok(()) }
    }
}

fn open_elsewhere(owner: &Running) -> Error {
    Error::busy("this conversation is running elsewhere")
        .because(owner)
        .with_hint("continue in that chat or end it, or make a branch and resume that")
}
