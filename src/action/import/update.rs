//! `import --update`: telling a session that has grown from one that has gone another way.

use std::ops::ControlFlow;

use rusqlite::ToSql;
use twox_hash::XxHash3_64;

use super::record::{AMOUNTS, Incoming, is_live};
use super::{Found, Parsed};
use crate::model::{Running, content, time};
use crate::query::{self, Naming};
use crate::store::{Cells, ReadTransaction, Record, TableShape, Transaction};
use crate::{Error, Result};

/// What a record has beyond the session with its id.
pub(super) enum Growth {
    None,
    /// The messages from this place on are new.
    From(u64),
    Refused(Error),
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
        match (parting, first_new) {
            (Some(number), _) => diverged(format!("they differ from message {number} on")),
            (None, None) => Ok(Self::None),
            _ if is_compressed => diverged("Hermes has compressed that one, and gone on from there".into()),
            (None, Some(first_new)) => {
                let row = query::resolve(db, id, Naming::Plain)?.conversation;
                Ok(match query::running(db, &row, db.now)?.filter(|why| *why != Running::RecentlyActive) {
                    Some(why) => Self::Refused(
                        Error::busy(format!("{id} cannot be updated now"))
                            .because(why)
                            .with_hint("end it in Hermes, then import again"),
                    ),
                    // Some of the rewound messages in between may be in the store already.
                    None => Self::From(db.messages_in(id)?.clamp(shared, first_new)),
                })
            }
        }
    }
}

/// Of what a message says, however its JSON is spelled.
fn digest(message: &Record) -> u64 {
    let text = |name| message.text(name).unwrap_or_default();
    let calls: Vec<_> = content::tool_calls(&text("tool_calls"))
        .into_iter()
        .map(|call| (call.name, call.arguments))
        .collect();
    XxHash3_64::oneshot(
        serde_json::json!([text("role"), content::decode(text("content")).0, calls]).to_string().as_bytes(),
    )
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
