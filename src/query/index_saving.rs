//! What Hermes' newer layout of the search indexes would save. Only Hermes can convert a store to it.

use super::message_ids;
use super::space::{TRIGRAM_BYTES, WORD_BYTES};
use crate::Result;
use crate::store::{CONVERTS_SEARCH_FROM, Cells, ReadTransaction, SearchIndex, WORDS};

/// The arguments with which Hermes converts a store.
pub const OPTIMIZE_STORAGE: &str = "sessions optimize-storage";
const SAMPLES: i64 = 1_000;
/// Of a tool's result, the newer word index takes only this much.
const INDEXED_CHARACTERS: f64 = 8_192.0;

/// An estimate of the bytes that [`OPTIMIZE_STORAGE`] would free, from a sample of the messages. `None` if
/// the store has the newer layout already, or its Hermes lacks the command.
pub fn index_saving(db: &ReadTransaction) -> Result<Option<u64>> {
    let is_inline =
        SearchIndex::all(db.connection)?.iter().any(|it| it.name == WORDS && it.external().is_none());
    let has_command = || db.home.install().source().is_some_and(|source| source.converts_search());
    if !is_inline || db.version()? < Some(CONVERTS_SEARCH_FROM) && !has_command() {
        return Ok(None);
    }
    let Some((first, last)) = message_ids::range(db)? else { return Ok(None) };
    // An id that is missing counts as nothing, which allows for what was deleted.
    let step = last.saturating_sub(first) / SAMPLES + 1;
    let sql = "SELECT octet_length(content), octet_length(tool_calls), role = 'tool',
                   (SELECT source IN ('cron', 'subagent') FROM sessions WHERE id = session_id) FROM messages WHERE id = ?";
    let (mut saved, mut offsets) = (0.0, fastrand::Rng::with_seed(0));
    for start in (first..=last).step_by(step as usize) {
        // Roles take turns, so even steps could meet only one of them.
        let id = start.saturating_add(offsets.i64(0..step));
        let of_message = |row: &rusqlite::Row| {
            let (content, calls, is_tool) = (row.count(0) as f64, row.count(1) as f64, row.flag(2));
            let without_trigrams = if is_tool || row.flag(3) { content + calls } else { calls };
            let without_words = if is_tool { (content - INDEXED_CHARACTERS).max(0.0) } else { 0.0 };
            2.0 * (content + calls) + TRIGRAM_BYTES * without_trigrams + WORD_BYTES * without_words
        };
        saved += db.first(sql, [id], of_message)?.unwrap_or(0.0);
    }
    Ok(Some((saved * step as f64) as u64))
}
