//! The keys that have leaked, each with its places under it.

use petasos::query::Across;
use petasos::secrets::{Finding, Found, Place};
use petasos::service::BySource;

use super::{Entry, Lead, Report, Tone};
use crate::{format, wording};

const MOST_PLACES: usize = 20;

pub fn report(Across { answer, mut failures, .. }: Across<BySource<Found>>) -> Report {
    let (mut entries, mut keys) = (Vec::new(), 0);
    for (source, found) in &answer {
        failures.extend(found.warnings.iter().cloned());
        for places in found.by_key() {
            let Finding { key, kind, masked, .. } = &places[0];
            let profile =
                if answer.len() > 1 { format!(", in {}", source.in_words()) } else { String::new() };
            keys += 1;
            entries.push(Entry {
                tone: Tone::Warning,
                label: format!("{masked}  {kind}{profile}"),
                figures: vec![format::count(places.len() as u64)],
                details: vec![wording::REVOKE.into()],
                lead: Lead::Scrub(source.clone(), key.clone()),
                ..Entry::default()
            });
            entries.extend(places.iter().take(MOST_PLACES).map(|it| {
                let session =
                    it.session_id.clone().filter(|_| matches!(it.place, Place::Store | Place::Kept));
                let lead =
                    session.map_or(Lead::Nowhere, |id| Lead::Message(source.clone(), id, it.message_id));
                Entry { label: format!("  {}", wording::place_of(it)), lead, ..Entry::default() }
            }));
        }
    }
    let if_empty = ("No key was found", "A key in an unknown format is found only if it is also in .env.");
    let mut report = Report {
        title: format!("Secrets: {}", format::counted(keys, "key")),
        if_empty,
        failures,
        ..Report::default()
    };
    report.section("Keys", &["places"], entries);
    report
}
