//! FTS5's own comparison of every word in an index with the text. It counts as a write, so it needs a copy.

use super::search;
use crate::Result;
use crate::doctor::finding::Finding;
use crate::doctor::patient::{Patient, Reach};
use crate::doctor::search_index::{self, SearchIndex, TRIGRAMS};
use crate::doctor::verdict;
use crate::store::trigram::{AtNul, Trigram};

const CHECK: &str = "search-words";

pub(in crate::doctor) fn check(patient: &Patient) -> Result<Vec<Finding>> {
    if patient.reach < Reach::Thorough {
        return Ok(Vec::new());
    }
    patient.look(|copy| {
        let trigram = Trigram::install(copy)?;
        let indexes = SearchIndex::all(copy)?;
        if indexes.is_empty() || search_index::awaits_hermes(copy)? {
            return Ok(Vec::new());
        }
        for SearchIndex { name, .. } in indexes {
            if name == TRIGRAMS {
                patient.watch.step("checking the trigram index")?;
                let habits = search_index::habits(copy, patient.home)?;
                if habits.len() > 1 {
                    return Ok(vec![Finding::info(CHECK, "not checked: the words in the trigram index").because(
                        "two versions of SQLite indexed messages with images in different ways, and no check can follow both",
                    )]);
                }
                trigram.set(habits.first().copied().unwrap_or(AtNul::Stop));
            } else {
                patient.watch.step("checking the word index")?;
            }
            let checked = copy.execute(&format!("INSERT INTO {name}({name}, rank) VALUES ('integrity-check', 1)"), []);
            if let Err(error) = verdict(checked.map_err(Into::into))? {
                return Ok(vec![search::damaged(name, &error)]);
            }
        }
        Ok(vec![Finding::ok(CHECK, "every word in the search indexes agrees with the text")])
    })
}
