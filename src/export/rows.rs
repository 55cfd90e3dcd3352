//! Whole rows of sessions and their messages, read a few megabytes ahead on a second thread.
//!
//! A read may be repeated and must be short, so it only fills a chunk. Rendering and writing, which can
//! block on a pipe, happen outside it.

use std::ops::Range;
use std::sync::{Arc, mpsc};

use rusqlite::types::ValueRef;

use super::{Document, Job, Selection, json};
use crate::store::{Cells, Part, ReadTransaction, Reader, Role, columns_with, kept_schema, prompts, quote};
use crate::{Error, Result};

/// A chunk ends with the session that takes it past this size.
const ENOUGH_BYTES: usize = 2 << 20;
/// Only a session larger than this is not read from one moment.
const MOST_BYTES: usize = 8 << 20;

/// The SQL for a session's last activity, as Hermes computes it for an export.
pub(super) fn last_active(db: &ReadTransaction) -> String {
    let newest = "(SELECT max(timestamp) FROM messages WHERE session_id = sessions.id)";
    let heartbeat = db.schema.sessions.select("last_activity_at");
    format!(
        "coalesce((SELECT max(at) FROM (SELECT {newest} AS at UNION ALL SELECT {heartbeat})), started_at)"
    )
}

/// Which messages of a session are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rows {
    /// Those that Hermes replays.
    Live,
    Every,
}

#[derive(Clone, Copy)]
pub(super) enum Piece<'a> {
    Session(Row<'a>),
    Message(Row<'a>),
    EndOfSession,
}

#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub(super) columns: &'a [Column],
    pub(super) part: Part,
    slots: &'a [Slot],
    bytes: &'a [u8],
}

pub(super) struct Column {
    pub(super) name: String,
    /// The name as it stands before a value in JSON.
    pub(super) key: Vec<u8>,
}

impl Column {
    fn all_of(statement: &rusqlite::Statement) -> Vec<Self> {
        statement.column_names().map(|name| Self { name: name.into(), key: json::key(name) }).collect()
    }
}

impl Row<'_> {
    /// The place of a column. One that is absent has a place that reads as NULL.
    pub(super) fn at(&self, name: &str) -> usize {
        self.columns.iter().position(|column| column.name == name).unwrap_or(usize::MAX)
    }
}

impl Cells for Row<'_> {
    fn cell(&self, column: usize) -> ValueRef<'_> {
        match self.slots.get(column) {
            None | Some(Slot::Null) => ValueRef::Null,
            Some(Slot::Integer(number)) => ValueRef::Integer(*number),
            Some(Slot::Real(number)) => ValueRef::Real(*number),
            Some(Slot::Text(place)) => ValueRef::Text(&self.bytes[place.start as usize..place.end as usize]),
        }
    }
}

enum Slot {
    Null,
    Integer(i64),
    Real(f64),
    Text(Range<u32>),
}

enum Kind {
    Session,
    Message,
    End,
}

#[derive(Default)]
struct Chunk {
    part: Part,
    session_columns: Vec<Column>,
    message_columns: Vec<Column>,
    kinds: Vec<Kind>,
    slots: Vec<Slot>,
    bytes: Vec<u8>,
}

impl Chunk {
    fn push(&mut self, kind: Kind, row: &rusqlite::Row, columns: usize) {
        self.kinds.push(kind);
        for column in 0..columns {
            self.slots.push(match row.cell(column) {
                ValueRef::Null => Slot::Null,
                ValueRef::Integer(number) => Slot::Integer(number),
                ValueRef::Real(number) => Slot::Real(number),
                // A chunk holds one row beyond its limit, and SQLite's rows stay under 2 GiB.
                ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
                    self.bytes.extend_from_slice(bytes);
                    Slot::Text((self.bytes.len() - bytes.len()) as u32..self.bytes.len() as u32)
                }
            });
        }
    }

    fn weight(&self) -> usize {
        self.bytes.len() + self.slots.len() * size_of::<Slot>()
    }

    fn pieces(&self) -> impl Iterator<Item = Piece<'_>> {
        let mut rest = self.slots.as_slice();
        self.kinds.iter().map(move |kind| {
            let mut row = |columns| {
                let slots = rest.split_off(..<[Column]>::len(columns)).unwrap_or_default();
                Row { columns, part: self.part, slots, bytes: &self.bytes }
            };
            match kind {
                Kind::Session => Piece::Session(row(&self.session_columns)),
                Kind::Message => Piece::Message(row(&self.message_columns)),
                Kind::End => Piece::EndOfSession,
            }
        })
    }
}

#[derive(Clone, Default)]
struct Cursor {
    session: usize,
    /// Inside a session: the ids of its messages, and how many have been read.
    within: Option<(Arc<Vec<i64>>, usize)>,
    part: Part,
}

/// Calls `render` on each session of `documents` and on its messages, in order.
pub(super) fn stream(
    job: &mut Job,
    documents: &[Document],
    rows: Rows,
    mut render: impl FnMut(Piece) -> Result<()>,
) -> Result<()> {
    let ids: Vec<_> = documents.iter().flat_map(|document| &document.sessions).collect();
    let walk = Walk { ids: &ids, rows, with_last_active: job.request.selection == Selection::Everything };
    let (reader, (sender, chunks)) = (job.reader, mpsc::sync_channel(1));
    std::thread::scope(|scope| {
        scope.spawn(move || walk.read_ahead(reader, &sender));
        for chunk in chunks {
            let chunk: Chunk = chunk?;
            chunk.pieces().try_for_each(&mut render)?;
            job.count_sessions(chunk.kinds.iter().filter(|kind| matches!(kind, Kind::End)).count());
        }
        Ok::<_, Error>(())
    })?;
    if let missing @ 1.. = ids.len() as u64 - job.report.sessions {
        job.report.warnings.push(
            Error::not_found(format!("{missing} of the sessions are not in the export"))
                .because("they were deleted meanwhile, or their ids are not text"),
        );
    }
    Ok(())
}

struct Walk<'a> {
    ids: &'a [&'a String],
    rows: Rows,
    with_last_active: bool,
}

impl Walk<'_> {
    fn read_ahead(&self, reader: &Reader, sender: &mpsc::SyncSender<Result<Chunk>>) {
        let mut cursor = Cursor::default();
        while cursor.session < self.ids.len() {
            let read = reader.read(|db| self.read(db, cursor.clone()));
            let failed = read.as_ref().map(|(_, next)| cursor = next.clone()).is_err();
            if sender.send(read.map(|(chunk, _)| chunk)).is_err() || failed {
                return;
            }
        }
    }

    /// A chunk has one set of columns, so it ends where the next session is in the other store.
    fn read(&self, both: &ReadTransaction, mut cursor: Cursor) -> Result<(Chunk, Cursor)> {
        let part =
            if cursor.within.is_some() { cursor.part } else { both.part_with(self.ids[cursor.session])? };
        let db = both.part(part)?;
        cursor.part = part;
        let [session_names, message_names] = self.column_names(both, db);
        let live = if self.rows == Rows::Every { "1" } else { db.schema.live() };
        let list = format!("SELECT id FROM messages WHERE session_id = ? AND {live}");
        let mut session = db.connection.prepare(&self.select_session(db, &session_names))?;
        let mut message = db.connection.prepare(&select_message(&message_names))?;
        let (session_columns, message_columns) = (Column::all_of(&session), Column::all_of(&message));
        let mut chunk = Chunk { part, session_columns, message_columns, ..Chunk::default() };
        chunk.bytes.reserve(ENOUGH_BYTES + ENOUGH_BYTES / 2);
        while let Some(id) = self.ids.get(cursor.session).filter(|_| chunk.weight() < ENOUGH_BYTES) {
            if cursor.within.is_none() && both.part_with(id)? != part {
                break;
            }
            if cursor.within.is_none()
                && let Some(row) = session.query([id])?.next()?
            {
                chunk.push(Kind::Session, row, chunk.session_columns.len());
                let mut ids = db.all(&list, [id], |row| row.integer(0).unwrap_or(0))?;
                ids.sort_unstable();
                cursor.within = Some((ids.into(), 0));
            }
            if let Some((ids, read)) = &mut cursor.within {
                while let Some(next) = ids.get(*read) {
                    if chunk.weight() > MOST_BYTES {
                        return Ok((chunk, cursor));
                    }
                    let mut rows = message.query([next])?;
                    let row = rows.next()?.ok_or_else(|| super::rewritten(id))?;
                    chunk.push(Kind::Message, row, chunk.message_columns.len());
                    *read += 1;
                }
                chunk.kinds.push(Kind::End);
            }
            cursor = Cursor { session: cursor.session + 1, within: None, part };
        }
        Ok((chunk, cursor))
    }

    /// Those of `db`. A copy is exported as its original would be: in that order, and without what only the kept
    /// store needs.
    fn column_names<'a>(&self, store: &ReadTransaction, db: &'a ReadTransaction) -> [Vec<&'a str>; 2] {
        let tables =
            [(&store.schema.sessions, &db.schema.sessions), (&store.schema.messages, &db.schema.messages)];
        tables.map(|(original, own)| {
            let tells_rows_apart = |name| self.rows == Rows::Every && db.schema.messages.has(name);
            let mut names: Vec<_> = own.names().collect();
            names.retain(|name| {
                original.has(name)
                    || !kept_schema::OWN_COLUMNS.contains(name)
                    || store.state.is_none()
                    || tells_rows_apart(name)
            });
            names.sort_by_key(|name| original.names().position(|it| it == *name).unwrap_or(usize::MAX));
            names
        })
    }

    fn select_session(&self, db: &ReadTransaction, names: &[&str]) -> String {
        let mut columns: Vec<_> =
            (names.iter()).map(|name| format!("{} AS {}", prompts::text_of(db, name), quote(name))).collect();
        columns.extend(self.with_last_active.then(|| format!("{} AS last_active", last_active(db))));
        format!("SELECT {} FROM sessions WHERE id = ?", columns.join(", "))
    }
}

fn select_message(names: &[&str]) -> String {
    let derived = columns_with("messages", &[Role::Derived]);
    let columns: Vec<_> = names.iter().copied().filter(|name| !derived.contains(name)).map(quote).collect();
    format!("SELECT {} FROM messages WHERE id = ?", columns.join(", "))
}
