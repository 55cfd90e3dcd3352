//! Background jobs. From 0.20, Hermes stays for up to ten minutes after its reply if the agent has started
//! a job that it is to hear of. The turn is over by then, and a script must not wait that long unasked.

use std::time::{Duration, Instant};

use crate::config::Overrides;
use crate::model::Conversation;
use crate::query::running::held_by_hermes;
use crate::store::{Feature, Stamp, Writer};
use crate::turn::record::{Before, Record};
use crate::{Error, ErrorKind};

const WAIT_SETTING: &str = "terminal.oneshot_completion_wait_seconds";
/// A job that ends in this time gets its further turn.
const GRACE: Duration = Duration::from_secs(10);
const BETWEEN_LOOKS: Duration = Duration::from_millis(500);

/// Follows the store while Hermes runs.
pub(super) struct JobWatch<'a> {
    writer: &'a Writer,
    conversation: &'a Conversation,
    before: &'a Before,
    /// The user has said how long Hermes is to wait.
    leaves_it_to_hermes: bool,
    looked: (Instant, Stamp),
    /// Since when the prompt has had its answer with no turn under way, and whether a job was started.
    idle: Option<(Instant, bool)>,
    was_answered: bool,
}

impl<'a> JobWatch<'a> {
    pub(super) fn new(
        writer: &'a Writer,
        conversation: &'a Conversation,
        before: &'a Before,
        overrides: &Overrides,
    ) -> Self {
        let leaves_it_to_hermes = overrides.keys().iter().any(|key| key == WAIT_SETTING);
        let looked = (Instant::now(), writer.reader().stamp());
        Self { writer, conversation, before, leaves_it_to_hermes, looked, idle: None, was_answered: false }
    }

    /// Whether Hermes has answered, and has since waited long enough for its jobs.
    pub(super) fn has_waited_enough(&mut self) -> bool {
        if self.looked.0.elapsed() >= BETWEEN_LOOKS {
            self.look();
        }
        !self.leaves_it_to_hermes
            && self.idle.is_some_and(|(since, has_job)| has_job && since.elapsed() >= GRACE)
    }

    /// Whether the prompt has had its whole answer, so that stopping Hermes cost it nothing.
    pub(super) fn was_answered(&self) -> bool {
        self.was_answered
    }

    fn look(&mut self) {
        let (reader, now) = (self.writer.reader(), self.writer.clock().now());
        let (_, stamp) = std::mem::replace(&mut self.looked, (Instant::now(), reader.stamp()));
        if stamp == self.looked.1 {
            return;
        }
        let seen = reader.read(|db| {
            // Only the lease tells the end of a turn from a pause in it.
            let is_idle = db.schema.has(Feature::TurnLeases)
                && held_by_hermes(db, &self.conversation.segments, now)?.is_none();
            Ok((is_idle, Record::read(db, self.conversation, self.before)?))
        });
        let Ok((is_idle, record)) = seen else {
            self.looked.1 = stamp;
            return;
        };
        let has_reply = record.reply().is_some_and(|reply| reply.is_ok());
        self.was_answered |= has_reply && (is_idle || record.has_further_turn());
        let since = self.idle.map_or_else(Instant::now, |(since, _)| since);
        self.idle = (has_reply && is_idle).then(|| (since, record.has_started_a_job()));
    }
}

pub(super) fn stopped() -> Error {
    Error::new(
        ErrorKind::Interrupted,
        "Hermes was stopped after its reply, with any background job that it was waiting for",
    )
    .because("the reply is saved")
    .with_hint(format!(
        "to wait for such a job, pass --set {WAIT_SETTING}=SECONDS, and a --timeout that allows it"
    ))
}
