//! FTS5's own comparison of every word in an index with the text. It counts as a write, so it needs a copy.

use rusqlite::Connection;

use super::search;
use crate::doctor::{CheckContext, Finding, Reach, counted, search_index, verdict};
use crate::store::{AtNul, Layout, Queries, SearchIndex, TRIGRAMS, Trigram};
use crate::{Error, Result};

const CHECK: &str = "search-words";

pub(in crate::doctor) fn check(context: &CheckContext) -> Result<Vec<Finding>> {
    if context.reach < Reach::Thorough {
        return Ok(Vec::new());
    }
    context.look(|copy| {
        let trigram = Trigram::install(copy)?;
        let indexes = SearchIndex::all(copy)?;
        if indexes.is_empty() || search_index::awaits_hermes(copy)?.is_some() {
            return Ok(Vec::new());
        }
        for index in &indexes {
            let name = index.name;
            if name == TRIGRAMS {
                context.reporter.step("checking the trigram index")?;
                let nul_modes = search_index::nul_modes(copy, context.home)?;
                if nul_modes.len() > 1 {
                    return Ok(vec![Finding::info(CHECK, "not checked: the words in the trigram index").because(
                        "two versions of SQLite indexed messages with images in different ways, and no check can follow both",
                    )]);
                }
                trigram.set(nul_modes.first().copied().unwrap_or(AtNul::Stop));
            } else {
                context.reporter.step("checking the word index")?;
            }
            if let Err(error) = verdict(compare(copy, index))? {
                return Ok(vec![search::damaged(name, &error)]);
            }
        }
        Ok(vec![Finding::ok(CHECK, "every word in the search indexes agrees with the text")])
    })
}

fn compare(copy: &Connection, index: &SearchIndex) -> Result<()> {
    let name = index.name;
    let has_other_text = matches!(index.layout, Layout::ExternalCut(_))
        || index.external().is_some() && search_index::is_of_unknown_version(copy)?;
    copy.execute(
        &format!("INSERT INTO {name}({name}, rank) VALUES ('integrity-check', ?)"),
        [!has_other_text],
    )?;
    if !has_other_text {
        return Ok(());
    }
    // Such an index need not hold the text that FTS5 would compare it with. So it is built again by its own
    // trigger, and must then count the same words for each message.
    copy.execute_batch(&format!(
        "BEGIN; CREATE TEMP TABLE counted AS SELECT * FROM {name}_docsize; INSERT INTO {name}({name}) VALUES ('delete-all')"
    ))?;
    search_index::replay_trigger(index, copy)?;
    let differing = copy.count(
        &format!("SELECT count(*) FROM (SELECT * FROM counted EXCEPT SELECT * FROM {name}_docsize)"),
        [],
    )?;
    copy.execute_batch("ROLLBACK")?;
    match differing {
        0 => Ok(()),
        _ => Err(Error::damaged(format!(
            "its words do not match the text of {}",
            counted(differing, "message")
        ))),
    }
}
