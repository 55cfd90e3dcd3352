//! What was deleted, and can still be brought back.

use petasos::Clock;
use petasos::action::cleanup::{KEPT_DAYS, TrashEntry};
use petasos::service::Source;

use super::{Entry, Lead, Report, Tone};
use crate::{format, wording};

pub fn report(mut entries: Vec<(Source, TrashEntry)>, clock: &Clock) -> Report {
    entries.sort_by(|(_, one), (_, other)| other.deleted_at.total_cmp(&one.deleted_at));
    let advice = "What /delete and /prune remove is kept here, and can be brought back.";
    let title = format!("Trash, kept for {KEPT_DAYS} days");
    let mut report = Report { title, if_empty: ("The trash is empty", advice), ..Report::default() };
    let entries = entries.into_iter().map(|(source, it)| {
        let (when, until) = (format::moment(it.deleted_at, clock), format::moment(it.expires_at, clock));
        let (action, profile, id) = (&it.action, source.in_words(), &it.id);
        let story = format!("A {action} in {profile} at {when}, kept until {until}. Its id is {id}.");
        let (size, age) = (format::bytes(it.bytes), format::age(Some(it.deleted_at), clock.now()));
        Entry {
            tone: if it.problem.is_some() { Tone::Error } else { Tone::Plain },
            label: wording::trash_contents(&it),
            share: None,
            remark: String::new(),
            figures: vec![format::count(it.sessions), format::count(it.messages), size, age],
            details: [story].into_iter().chain(it.problem.as_ref().map(wording::sentences)).collect(),
            lead: Lead::Restore(source, it.id),
        }
    });
    report.section("Deleted", &["sessions", "messages", "size", "age"], entries);
    report
}
