//! What was deleted, and can still be brought back.

use petasos::Clock;
use petasos::action::cleanup::{KEPT_DAYS, TrashEntry};
use petasos::store::Reader;

use super::{Board, Entry, Lead, Tone};
use crate::{format, wording};

pub fn board(mut entries: Vec<(Reader, TrashEntry)>, clock: &Clock) -> Board {
    entries.sort_by(|(_, one), (_, other)| other.deleted_at.total_cmp(&one.deleted_at));
    let mut board = Board {
        title: format!("Trash, kept for {KEPT_DAYS} days"),
        if_empty: (
            "The trash is empty",
            "What /delete and /prune remove is kept here, and can be brought back.",
        ),
        ..Board::default()
    };
    let entries = entries.into_iter().map(|(reader, it)| {
        let (when, until) = (format::moment(it.deleted_at, clock), format::moment(it.expires_at, clock));
        let story = format!(
            "A {} in profile {} at {when}, kept until {until}. Its id is {}.",
            it.action,
            reader.home().profile(),
            it.id
        );
        Entry {
            tone: if it.problem.is_some() { Tone::Error } else { Tone::Plain },
            label: wording::trash_contents(&it),
            share: None,
            figures: vec![
                format::count(it.sessions),
                format::count(it.messages),
                format::bytes(it.bytes),
                format::age(Some(it.deleted_at), clock.now()),
            ],
            details: [story].into_iter().chain(it.problem.as_ref().map(format::sentences)).collect(),
            lead: Lead::Restore(reader, it.id),
        }
    });
    board.section("Deleted", &["sessions", "messages", "size", "age"], entries);
    board
}
