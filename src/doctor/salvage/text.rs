//! Bringing messages back from the search indexes, which up to Hermes 0.19 keep a copy of each one's text.

use rusqlite::OptionalExtension;
use rusqlite::types::{Type, ValueRef};

use super::{Filled, Leaf, Place, Record, Salvage, walk};
use crate::Result;
use crate::model::content;
use crate::store::Cells;

/// In `finish_reason`, it marks a message whose role is inferred and whose other cells are lost.
const MARK: &str = "recovered_text";
/// The session for text that no index assigns to one.
const UNKNOWN_SESSION: &str = "recovered-messages";

/// A copy is these three columns joined by spaces, with NULL as nothing.
#[derive(Debug, PartialEq)]
pub(super) struct Parts<'a> {
    content: &'a [u8],
    tool_name: Option<&'a [u8]>,
    tool_calls: Option<&'a [u8]>,
}

impl<'a> Parts<'a> {
    pub(super) fn split(copy: &'a [u8]) -> Self {
        let is_json = |at: &usize| serde_json::from_slice::<serde::de::IgnoredAny>(&copy[at + 1..]).is_ok();
        let starts =
            memchr::memchr_iter(b' ', copy).filter(|at| matches!(copy.get(at + 1), Some(b'[' | b'{')));
        let last_space = match copy.last() {
            Some(b' ') => Some(copy.len() - 1),
            // Inside JSON a value is followed by a bracket, so only the true start parses to the end.
            _ => starts.rev().take(1_000).find(is_json),
        };
        let spaces = last_space.and_then(|last| Some((memchr::memrchr(b' ', &copy[..last])?, last)));
        let Some((first, last)) = spaces else {
            return Self { content: copy, tool_name: None, tool_calls: None };
        };
        let some = |bytes: &'a [u8]| (!bytes.is_empty()).then_some(bytes);
        let (tool_name, tool_calls) = (some(&copy[first + 1..last]), some(&copy[last + 1..]));
        Self { content: &copy[..first], tool_name, tool_calls }
    }

    pub(super) fn cells(&self) -> [(&'static str, ValueRef<'a>); 3] {
        let text = |bytes: Option<&'a [u8]>| bytes.map_or(ValueRef::Null, ValueRef::Text);
        [
            ("content", text(Some(self.content))),
            ("tool_name", text(self.tool_name)),
            ("tool_calls", text(self.tool_calls)),
        ]
    }
}

fn is_copy(record: &Record) -> bool {
    record.types().eq([Type::Null, Type::Text])
}

impl Salvage<'_> {
    /// Notes where the copies of missing and torn messages are.
    pub(super) fn find_copies(&self) -> Result<()> {
        let (at, mut is_torn) = (self.messages, false);
        self.notes.each_torn(at, |_| {
            is_torn = true;
            Ok(())
        })?;
        if self.needs[at].is_none() && !is_torn {
            return Ok(());
        }
        self.reporter.step("reading the search index's copy of the text")?;
        let note = |leaf: &Leaf| -> Result<bool> {
            for row in leaf.rows.iter().filter(|row| is_copy(&row.record) && row.record.is_whole) {
                let is_wanted = !self.tables[at].has_row(self.draft, row.id)?
                    && (self.needs[at].admits(row.id, self.notes.votes(at, row.id)?)
                        || self.notes.is_torn(at, row.id)?);
                if is_wanted {
                    self.notes.add_copy(&Place { id: row.id, page: leaf.number, cell: row.cell })?;
                }
            }
            Ok(leaf.rows.iter().all(|row| is_copy(&row.record)))
        };
        let mut has_strays = self.catalog.is_damaged;
        for name in ["messages_fts_content", "messages_fts_trigram_content"] {
            let Some(entry) = self.catalog.find(name) else { continue };
            let gaps = walk::table(self.image, entry.root, self.reporter.cancel(), |leaf| {
                Ok(note(leaf)? && leaf.is_complete)
            })?;
            has_strays |= !gaps.is_empty();
        }
        let strays = (1..=self.image.page_count())
            .filter(|it| !self.free.contains(*it) && !self.claimed.contains(*it));
        for number in strays.take_while(|_| has_strays) {
            self.reporter.cancel().check()?;
            Leaf::at(self.image, number)?.as_ref().map(note).transpose()?;
        }
        Ok(())
    }

    /// Adds a message for each copy that has none, in order, so that each can be judged by the one before.
    pub(super) fn restore_from_copies(&mut self) -> Result<()> {
        let (at, mut restored) = (self.messages, std::mem::take(&mut self.losses.as_text));
        let table = &self.tables[at];
        self.notes.each_copy(|place| {
            let Some(record) = self.record_at(&place)? else { return Ok(()) };
            let Some(ValueRef::Text(copy)) = record.value(1) else { return Ok(()) };
            let (parts, clues) = (Parts::split(copy), self.notes.clues(at, place.id)?);
            let mut values: Vec<Filled> =
                clues.iter().map(|(column, value)| (*column, value.into())).collect();
            let session = values.iter().find(|(column, _)| Some(*column) == table.column("session_id"));
            let session = session.and_then(|(_, value)| value.as_str().ok()).unwrap_or(UNKNOWN_SESSION);
            let (role, call_id) = self.infer_role(session, place.id, &parts)?;
            let inferred = [
                ("session_id", Some(session)),
                ("role", Some(role)),
                ("tool_call_id", call_id.as_deref()),
                ("finish_reason", Some(MARK)),
            ];
            let inferred = inferred.map(|(name, text)| (name, text.map_or(ValueRef::Null, ValueRef::from)));
            for (name, value) in inferred.into_iter().chain(parts.cells()) {
                let unfilled =
                    table.column(name).filter(|column| values.iter().all(|(filled, _)| filled != column));
                values.extend(unfilled.map(|column| (column, value)));
            }
            if table.insert(self.draft, Some(place.id), values)? {
                self.borrow_timestamp(place.id)?;
                self.has_unconfirmed.update(|earlier| earlier || clues.is_empty());
                restored.add(place.id);
            }
            Ok(())
        })?;
        self.losses.as_text = restored;
        Ok(())
    }

    /// The role that the copy and the turns before it suggest, and for a tool the call that it answers.
    fn infer_role(&self, session: &str, id: i64, parts: &Parts) -> Result<(&'static str, Option<String>)> {
        if parts.tool_calls.is_some() {
            return Ok(("assistant", None));
        }
        let mut last_turn = self.draft.prepare_cached(
            "SELECT role, tool_calls, (SELECT count(*) FROM messages WHERE id > turn.id AND id < ?2 AND +session_id = ?1)
             FROM messages AS turn WHERE +session_id = ?1 AND id BETWEEN ?2 - 2000 AND ?2 - 1 AND role <> 'tool'
             ORDER BY id DESC LIMIT 1",
        )?;
        let last_turn = last_turn
            .query_row((session, id), |row| Ok((row.text(0), row.text(1), row.count(2))))
            .optional()?;
        let (role, calls, answered) = last_turn.unwrap_or_default();
        let calls = content::tool_calls(calls.as_deref().unwrap_or_default());
        let open_call = calls.get(answered as usize);
        Ok(if parts.tool_name.is_some() || open_call.is_some() {
            ("tool", open_call.and_then(|call| call.id.clone()))
        } else if role.as_deref() == Some("user") || !calls.is_empty() {
            ("assistant", None)
        } else {
            ("user", None)
        })
    }

    /// Gives a message whose time is lost that of the message before it, or else after it.
    pub(super) fn borrow_timestamp(&self, id: i64) -> Result<()> {
        let sql = "UPDATE messages SET timestamp = coalesce(
                       (SELECT timestamp FROM messages WHERE id < ?1 ORDER BY id DESC LIMIT 1),
                       (SELECT timestamp FROM messages WHERE id > ?1 ORDER BY id LIMIT 1), 0)
                   WHERE id = ?1 AND timestamp = 0";
        self.draft.prepare_cached(sql)?.execute([id])?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_splits_into_the_columns_that_it_was_joined_from() {
        let calls = r#"[{"id": "c", "function": {"arguments": "{\"a\": [1]}"}}]"#;
        for (content, tool_name, tool_calls) in [
            ("plain words ", None, None),
            ("", None, None),
            (r#"{"output": [1]}"#, Some("terminal"), None),
            ("a list [1] {2}", None, Some(calls)),
            ("", None, Some(calls)),
        ] {
            let copy = format!("{content} {} {}", tool_name.unwrap_or(""), tool_calls.unwrap_or(""));
            let (tool_name, tool_calls) = (tool_name.map(str::as_bytes), tool_calls.map(str::as_bytes));
            assert_eq!(
                Parts::split(copy.as_bytes()),
                Parts { content: content.as_bytes(), tool_name, tool_calls }
            );
        }
    }
}
