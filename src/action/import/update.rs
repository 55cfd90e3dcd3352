//! `import --update`: telling a session that has grown from one that has gone another way.

use std::ops::ControlFlow;

use rusqlite::ToSql;
use twox_hash::XxHash3_64;

use super::record::{AMOUNTS, Incoming, is_live};
use super::{Found, Parsed};
use crate::model::{Running, content, time};
use crate::query::{self, Naming};
use crate::store::{Cells, Feature, MessageWrites, ReadTransaction, Record, TableShape, Transaction};
use crate::{Error, Result};

/// What a record has beyond the session with its id.
pub(super) enum Growth {
    None,
    /// The messages from this place on are new.
    From(u64, Revision),
    Refused(Error),
}

/// What another agent has since changed in the messages that were imported, by their ids.
#[derive(Default)]
pub(super) struct Revision {
    /// The reply that it was still writing.
    unfinished: Option<i64>,
    rewound: Vec<i64>,
}

impl Revision {
    /// With the place of the first message to add. `None` if the two differ in any other way.
    fn of(
        db: &ReadTransaction,
        parsed: &Parsed,
        found: &Found,
        incoming: &Incoming,
    ) -> Result<Option<(u64, Self)>> {
        let sql = format!(
            "SELECT id, role, content, tool_calls, {} AS active FROM messages WHERE session_id = ? ORDER BY id",
            db.schema.live()
        );
        let (mut stored, mut last) = (Vec::new(), None);
        Record::each(db.connection, &sql, [&incoming.id], |message| {
            stored.push((message.integer("id"), digest(&message), is_live(&message)));
            last = Some(said(&message));
            ControlFlow::Continue(())
        })?;
        let (mut revision, mut fits) = (Self::default(), stored.len() as u64 <= found.messages.count);
        parsed.each_message(found, incoming, |place, message| {
            match stored.get(place as usize) {
                Some(&(id, own, was_live)) if own == digest(&message) => {
                    revision.rewound.extend(id.filter(|_| was_live && !is_live(&message)))
                }
                Some(&(id, ..))
                    if place + 1 == stored.len() as u64
                        && last.as_ref().is_some_and(|it| is_start_of(it, &said(&message))) =>
                {
                    revision.unfinished = id
                }
                Some(_) => fits = false,
                None => {}
            }
            Ok(())
        })?;
        fits &= revision.rewound.is_empty() || db.schema.has(Feature::InactiveRows);
        Ok(fits.then(|| (stored.len() as u64 - u64::from(revision.unfinished.is_some()), revision)))
    }

    pub(super) fn apply(&self, transaction: &Transaction, writes: &MessageWrites) -> Result<()> {
        writes.delete_all(self.unfinished.as_slice())?;
        let rewind = |id| transaction.execute("UPDATE messages SET active = 0 WHERE id = ?", [id]);
        self.rewound.iter().try_for_each(|id| writes.update(*id, || rewind(*id)).map(drop))
    }
}

impl Growth {
    pub(super) fn of(
        db: &ReadTransaction,
        parsed: &Parsed,
        found: &Found,
        incoming: &Incoming,
    ) -> Result<Self> {
        let id = &incoming.id;
        let diverged = |cause: String| {
            let error = Error::conflict(format!(
                "{id} has diverged from the session in the store, which stays as it is"
            ));
            Ok(Self::Refused(error.because(cause).with_hint("to have both, import it into another profile")))
        };
        let sql = "SELECT started_at, end_reason = 'compression' FROM sessions WHERE id = ?";
        let (started_at, is_compressed) =
            db.first(sql, [id], |row| (row.real(0), row.flag(1)))?.unwrap_or_default();
        if !time::is_same(started_at, Some(incoming.started_at)) {
            return diverged("they began at different times".into());
        }

        let mut stored = Vec::new();
        let sql = format!(
            "SELECT role, content, tool_calls FROM messages WHERE session_id = ? AND {} ORDER BY id",
            db.schema.live()
        );
        Record::each(db.connection, &sql, [id], |message| {
            stored.push(digest(&message));
            ControlFlow::Continue(())
        })?;
        let (mut stored, mut shared, mut parting, mut first_new) = (stored.into_iter(), 0, None, None);
        parsed.each_message(found, incoming, |place, message| {
            match is_live(&message).then(|| stored.next()) {
                Some(Some(own)) if own == digest(&message) => shared = place + 1,
                Some(Some(_)) => parting = parting.or(Some(place + 1)),
                Some(None) => first_new = first_new.or(Some(place)),
                None => {}
            }
            Ok(())
        })?;
        let may_be_revised = parting.is_some() && parsed.files[found.file].1.is_converted();
        let revised = if may_be_revised { Revision::of(db, parsed, found, incoming)? } else { None };
        let (first, revision) = match (parting, first_new) {
            _ if let Some(revised) = revised => revised,
            (Some(number), _) => return diverged(format!("they differ from message {number} on")),
            (None, None) => return Ok(Self::None),
            // Some of the rewound messages in between may be in the store already.
            (None, Some(first_new)) => (db.messages_in(id)?.clamp(shared, first_new), Revision::default()),
        };
        if is_compressed {
            return diverged("Hermes has compressed the stored session and continued it".into());
        }
        let row = query::resolve(db, id, Naming::Plain)?.conversation;
        Ok(match query::running(db, &row, db.now)?.filter(|why| *why != Running::RecentlyActive) {
            Some(why) => Self::Refused(
                Error::busy(format!("{id} cannot be updated now"))
                    .because(why)
                    .with_hint("end it in Hermes, then import again"),
            ),
            None => Self::From(first, revision),
        })
    }
}

/// A message's role, text and calls, however its JSON is spelled.
type Said = (String, String, Vec<(String, String)>);

fn said(message: &Record) -> Said {
    let text = |name| message.text(name).unwrap_or_default();
    let calls = content::tool_calls(&text("tool_calls")).into_iter().map(|call| (call.name, call.arguments));
    (text("role"), content::decode(text("content")).0, calls.collect())
}

fn digest(message: &Record) -> u64 {
    XxHash3_64::oneshot(serde_json::json!(said(message)).to_string().as_bytes())
}

fn is_start_of(part: &Said, whole: &Said) -> bool {
    part.0 == "assistant" && whole.0 == part.0 && whole.1.starts_with(&part.1) && whole.2.starts_with(&part.2)
}

/// Gives the session the counts and the end that go with its new turns. Its title and flags stay the store's.
pub(super) fn take_totals(transaction: &Transaction, shape: &TableShape, incoming: &Incoming) -> Result<()> {
    let mut cells = shape.fit(&incoming.session);
    cells.retain(|(name, _)| {
        ["ended_at", "end_reason", "last_activity_at"].contains(name)
            || AMOUNTS.iter().any(|it| name.ends_with(it))
    });
    transaction.update_session(
        &incoming.id,
        &cells.iter().map(|(name, value)| (*name, value as &dyn ToSql)).collect::<Vec<_>>(),
    )
}
