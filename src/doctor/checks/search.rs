//! Whether each search index answers, has its triggers, and has the rows that belong in it.

use rusqlite::Connection;

use crate::doctor::{
    Awaited, CheckContext, Finding, Fix, Reach, counted, search_index, sqlite_says, verdict,
};
use crate::store::{Queries, SearchIndex, TRIGRAMS, WORDS};
use crate::{Error, Result};

pub(super) const CHECK: &str = "search";
const START_HERMES: &str = "start Hermes, which builds the index";

pub(super) fn damaged(index: &str, error: &Error) -> Finding {
    Finding::error(CHECK, "the search index is damaged; conversations are intact")
        .because(format!("{index}: {}", sqlite_says(error)))
        .fixed_by(Fix::RebuildSearch)
}

pub(in crate::doctor) fn check(context: &CheckContext) -> Result<Vec<Finding>> {
    context.reporter.step("comparing the search indexes with the messages")?;
    context.look(|store| {
        let (indexes, awaits_hermes) = (SearchIndex::all(store)?, search_index::awaits_hermes(store)?);
        for name in [WORDS, TRIGRAMS] {
            if indexes.iter().all(|index| index.name != name)
                && !search_index::triggers_of(store, name)?.is_empty()
            {
                let finding =
                    Finding::error(CHECK, "Hermes cannot save new messages; conversations are intact");
                let cause = format!("triggers write to {name}, which is gone");
                return Ok(vec![finding.because(cause).fixed_by(Fix::RebuildSearch)]);
            }
        }
        if awaits_hermes.is_some() || indexes.iter().all(|index| index.name != WORDS) {
            let (cause, hint) = match awaits_hermes {
                Some(Awaited::Conversion) => (
                    "a conversion of the search indexes is under way, or was interrupted",
                    "run `hermes sessions optimize-storage` to finish it; starting Hermes does not",
                ),
                Some(Awaited::Rebuild) => ("Hermes has noted that it must fill the index", START_HERMES),
                None => ("the store has no word index", START_HERMES),
            };
            let finding =
                Finding::warning(CHECK, "Hermes' search may miss messages; conversations are intact");
            return Ok(vec![finding.because(cause).with_hint(hint)]);
        }
        let floor = store.floor("messages", context.reach.newest_messages())?;
        for index in &indexes {
            if let Some(fault) = verdict(compare(store, index, floor, context.reach))?
                .unwrap_or_else(|error| Some(damaged(index.name, &error)))
            {
                return Ok(vec![fault]);
            }
        }
        Ok(vec![Finding::ok(CHECK, "the search indexes answer, and are in step with the messages")])
    })
}

fn compare(store: &Connection, index: &SearchIndex, floor: i64, reach: Reach) -> Result<Option<Finding>> {
    let (name, source) = (index.name, index.source());
    store.count(
        &format!("SELECT rowid FROM {name} WHERE {name} MATCH 'the' ORDER BY rowid DESC LIMIT 1"),
        [],
    )?;
    let sizes = format!("{name}_docsize");
    let only_in = |one: &str, other: &str| {
        let sql = format!(
            "SELECT count(*) FROM {one} AS one WHERE id > ? AND NOT EXISTS (SELECT 1 FROM {other} WHERE id = one.id)"
        );
        store.count(&sql, [floor])
    };
    // An index of `messages` gives these sums, which saves reading the table itself twice.
    let sums = |rows: &str| {
        store.texts(
            &format!("SELECT count(*) || ' ' || total(id) || ' ' || total(id * id % 65521) FROM {rows}"),
            [],
        )
    };
    let look_alike = reach == Reach::Whole && sums(&source)? == sums(&sizes)?;
    let (missing, extra) =
        if look_alike { (0, 0) } else { (only_in(&source, &sizes)?, only_in(&sizes, &source)?) };
    let has_triggers = index.has_all_triggers();
    let at_least = if floor > 0 { "at least " } else { "" };
    let message = match (missing, extra) {
        (0, 0) if has_triggers => return Ok(None),
        (0, 0) => "new messages will not be searchable".to_owned(),
        (0, _) => format!("the search index still holds {at_least}{}", counted(extra, "deleted message")),
        _ => format!("{at_least}{} cannot be searched", counted(missing, "message")),
    };
    let cause = if has_triggers {
        "is out of step with the messages"
    } else {
        "has lost the triggers that keep it in step"
    };
    let finding = Finding::error(CHECK, message).because(format!("{name} {cause}; conversations are intact"));
    if !has_triggers && search_index::is_of_unknown_version(store)? {
        let hint = "start Hermes or run `hermes sessions repair`, since only it knows those triggers";
        return Ok(Some(finding.with_hint(hint)));
    }
    Ok(Some(finding.fixed_by(Fix::RebuildSearch)))
}
