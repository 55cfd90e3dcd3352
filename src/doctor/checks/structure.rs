//! SQLite's own check of every page and index entry, with its complaints sorted by what they hurt.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::Connection;

use crate::Result;
use crate::doctor::{CheckContext, Finding, Fix, counted, some_of, sqlite_says, tolerate, verdict};
use crate::store::{Cells, Queries, trigram};

pub(super) const CHECK: &str = "structure";
const MOST_COMPLAINTS: usize = 10_000;

pub(in crate::doctor) fn damaged(cause: &str) -> Finding {
    Finding::error(CHECK, "stored conversations are damaged").because(cause).at_risk().fixed_by(Fix::Salvage)
}

/// The finding for broken pages in the named tables and indexes.
pub(super) fn damaged_objects(store: &Connection, names: &[String], detail: &str) -> Result<Finding> {
    let cause = format!("{} cannot be read whole ({detail})", some_of(names));
    let indexes = store.texts("SELECT name FROM sqlite_master WHERE type = 'index'", [])?;
    let is_search = |name: &String| name.starts_with("messages_fts");
    let what = if names.iter().any(|name| matches!(name.as_str(), "sessions" | "messages" | "system_prompts"))
    {
        return Ok(damaged(&cause));
    } else if names.iter().all(is_search) {
        "the search index is damaged"
    } else if names.iter().all(|name| is_search(name) || indexes.contains(name)) {
        "an index is damaged"
    } else {
        "a table of Hermes' bookkeeping is damaged"
    };
    Ok(Finding::error(CHECK, format!("{what}; conversations are intact"))
        .because(cause)
        .fixed_by(Fix::Salvage))
}

pub(super) fn stale_index(hidden_rows: u64, is_all: bool, indexes: &[String]) -> Finding {
    let message = match hidden_rows {
        0 => "an index lists rows that are gone".to_owned(),
        _ => {
            format!("an index hides {}{}", if is_all { "" } else { "at least " }, counted(hidden_rows, "row"))
        }
    };
    Finding::error(CHECK, format!("{message}; conversations are intact"))
        .because(format!("these do not match their tables: {}", some_of(indexes)))
        .fixed_by(Fix::Reindex)
}

pub(in crate::doctor) fn check(context: &CheckContext) -> Result<Vec<Finding>> {
    context.reporter.step("checking every page")?;
    context.look(|store| {
        let complaints = complaints(store, "integrity_check", &MOST_COMPLAINTS.to_string())?;
        Ok(vec![match complaints.first() {
            None => Finding::ok(CHECK, "every page and index is sound"),
            Some(_) => judge(store, &complaints)?,
        }])
    })
}

/// The lines of a check. It can list some and then fail, and that failure is the last line.
pub(in crate::doctor) fn complaints(store: &Connection, pragma: &str, argument: &str) -> Result<Vec<String>> {
    trigram::ignore_search_indexes(store)?;
    let mut lines = Vec::new();
    let mut read = || {
        let mut statement = store.prepare(&format!("PRAGMA {pragma}({argument})"))?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            let text = row.text(0).unwrap_or_default();
            lines.extend(
                text.lines().filter(|line| *line != "ok" && !line.starts_with("***")).map(str::to_owned),
            );
        }
        Ok(())
    };
    let failure = verdict(read())?.err();
    lines.extend(failure.as_ref().map(|error| sqlite_says(error).to_owned()));
    Ok(lines)
}

fn judge(store: &Connection, lines: &[String]) -> Result<Finding> {
    let roots = store.all("SELECT rootpage, name FROM sqlite_master", [], |row| {
        (row.count(0), row.text(1).unwrap_or_default())
    })?;
    let tree_of = |line: &str| {
        let root: u64 = line.strip_prefix("Tree ")?.split(' ').next()?.parse().ok()?;
        Some(
            roots.iter().find(|(page, _)| *page == root).map_or("sqlite_master", |(_, name)| name).to_owned(),
        )
    };
    if let Some(detail) = lines.iter().find(|line| tree_of(line).is_some()) {
        let mut names: BTreeSet<_> = lines.iter().filter_map(|line| tree_of(line)).collect();
        // The list may have been full before the check reached the conversations.
        for table in ["sessions", "messages"] {
            if lines.len() >= MOST_COMPLAINTS && !names.contains(table) {
                names
                    .extend(complaints(store, "quick_check", table)?.iter().filter_map(|line| tree_of(line)));
            }
        }
        return damaged_objects(store, &names.into_iter().collect::<Vec<_>>(), detail);
    }
    if lines.iter().all(|line| line.contains(" index ")) {
        return judge_indexes(store, lines);
    }
    let is_bookkeeping = |line: &String| line.starts_with("Freelist") || line.ends_with("never used");
    if lines.iter().all(is_bookkeeping) && store.has("messages")? && !has_lost_messages(store)? {
        let finding =
            Finding::error(CHECK, "the list of free pages is wrong, so a write could damage conversations");
        return Ok(finding.because(&lines[0]).at_risk().fixed_by(Fix::Salvage));
    }
    Ok(damaged(lines.iter().find(|line| !is_bookkeeping(line)).unwrap_or(&lines[0])))
}

fn judge_indexes(store: &Connection, lines: &[String]) -> Result<Finding> {
    if has_lost_messages(store)? {
        return Ok(damaged("the indexes and the search index name messages that the table has lost"));
    }
    let mut missing: BTreeMap<String, u64> = BTreeMap::new();
    for line in lines {
        let index = line.rsplit(' ').next().unwrap_or_default().to_owned();
        *missing.entry(index).or_default() += u64::from(line.contains("missing from index"));
    }
    let hidden_rows = missing.values().copied().max().unwrap_or(0);
    Ok(stale_index(hidden_rows, lines.len() < MOST_COMPLAINTS, &missing.into_keys().collect::<Vec<_>>()))
}

/// Where two witnesses agree against the table, rebuilding them would destroy the last copy of a message.
fn has_lost_messages(store: &Connection) -> Result<bool> {
    let sql = "SELECT count(*) FROM messages AS indexed_row INDEXED BY idx_messages_session
               WHERE NOT EXISTS (SELECT 1 FROM messages NOT INDEXED WHERE id = indexed_row.id)
                 AND EXISTS (SELECT 1 FROM messages_fts_docsize WHERE id = indexed_row.id)";
    Ok(tolerate(store.count(sql, []))?.is_some_and(|lost| lost > 0))
}
