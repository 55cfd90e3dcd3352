//! What was deleted, and can still be brought back.

use petasos::Clock;
use petasos::action::cleanup::{KEPT_DAYS, TrashEntry};
use petasos::service::Source;

use super::{Entry, Lead, Report, Tone};
use crate::{format, wording};

pub fn report(mut entries: Vec<(Source, TrashEntry)>, clock: &Clock) -> Report {
    entries.sort_by(|(_, one), (_, other)| other.deleted_at.total_cmp(&one.deleted_at));
    let mut report = Report {
        title: format!("Trash, kept for {KEPT_DAYS} days"),
        if_empty: (
            "The trash is empty",
            "What /delete and /prune remove is kept here, and can be brought back.",
        ),
        ..Report::default()
    };
    let entries = entries.into_iter().map(|(source, it)| {
        let (when, until) = (format::moment(it.deleted_at, clock), format::moment(it.expires_at, clock));
        let story = format!(
            "A {} in profile {} at {when}, kept until {until}. Its id is {}.",
            it.action,
            source.name.as_str(),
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
            details: [story].into_iter().chain(it.problem.as_ref().map(wording::sentences)).collect(),
            lead: Lead::Restore(source, it.id),
        }
    });
    report.section("Deleted", &["sessions", "messages", "size", "age"], entries);
    report
}
