//! Hermes' full-text indexes: how each is built anew, or left to Hermes.

use rusqlite::Connection;
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_WRITABLE_SCHEMA;

use super::{Reporter, tolerate};
use crate::store::new_store::inline_triggers;
use crate::store::{
    AtNul, Cells, EVENTS, NEWEST_KNOWN_VERSION, Queries, ReadTransaction, Schema, SearchIndex, TRIGRAMS,
    Trigram, WORDS, message_writes, quote,
};
use crate::{Error, Home, Progress, Result};

/// Its tokenizer is an extension that only Hermes loads.
pub(super) const CJK: &str = "messages_fts_cjk";

const SHADOWS: [&str; 5] = ["data", "idx", "content", "docsize", "config"];
const ROWS_PER_STEP: i64 = 2_000;
/// With more pending words in memory than the usual 1 MB, a build merges far less.
const BUILD_BUFFER_BYTES: i64 = 24 << 20;

/// Fills an index that is empty.
fn fill(index: &SearchIndex, store: &Connection, by_its_trigger: bool, reporter: &Reporter) -> Result<()> {
    let name = index.name;
    let step = if name == WORDS { "building the word index" } else { "building the trigram index" };
    reporter.step(step)?;
    store
        .execute(&format!("INSERT INTO {name}({name}, rank) VALUES ('hashsize', ?)"), [BUILD_BUFFER_BYTES])?;
    if by_its_trigger {
        replay_trigger(index, store)?;
    } else {
        let mut add = store.prepare(&format!("INSERT INTO {name}(rowid, content) VALUES (?, ?)"))?;
        let mut texts = store.prepare(
            "SELECT id, coalesce(content, '') || ' ' || coalesce(tool_name, '') || ' ' || coalesce(tool_calls, '')
             FROM messages ORDER BY id",
        )?;
        let (total, mut done) = (store.count("SELECT count(*) FROM messages", [])?, 0);
        let mut rows = texts.query([])?;
        while let Some(row) = rows.next()? {
            add.execute((row.cell(0), row.cell(1)))?;
            done += 1;
            if done % ROWS_PER_STEP == 0 {
                reporter.advance(Progress::of(step, done as u64, total))?;
            }
        }
    }
    store.execute(&format!("DELETE FROM {name}_config WHERE k = 'hashsize'"), [])?;
    Ok(())
}

/// Runs the index's own trigger for every message, as if each were new. So the index holds just what the
/// other triggers will one day take out of it, whatever its layout.
pub(super) fn replay_trigger(index: &SearchIndex, store: &Connection) -> Result<()> {
    let rule = index
        .rule_for_new_rows()
        .ok_or_else(|| Error::damaged(format!("the trigger that fills {} cannot be read", index.name)))?;
    store.execute("CREATE TEMP VIEW replayed AS SELECT * FROM main.messages", [])?;
    // Unlike a batch, this refuses a second statement hidden in the stored text.
    store.execute(&format!("CREATE TEMP TRIGGER replay INSTEAD OF INSERT ON replayed {rule}"), [])?;
    Ok(store
        .execute_batch("INSERT INTO replayed SELECT * FROM main.messages ORDER BY id; DROP VIEW replayed")?)
}

/// Whether a Hermes later than any that petasos knows has migrated the store.
pub(super) fn is_of_unknown_version(store: &Connection) -> Result<bool> {
    let newer = "SELECT count(*) FROM schema_version WHERE version > ?";
    Ok(store.has("schema_version")? && store.count(newer, [NEWEST_KNOWN_VERSION])? > 0)
}

pub(super) fn triggers_of(store: &Connection, index: &str) -> Result<Vec<String>> {
    let sql = "SELECT name FROM sqlite_master WHERE type = 'trigger' AND name IN (?, ?, ?)";
    store.texts(sql, EVENTS.map(|event| format!("{index}_{event}")))
}

pub(super) fn drop_triggers(store: &Connection, index: &str) -> Result<()> {
    triggers_of(store, index)?
        .iter()
        .try_for_each(|name| Ok(store.execute_batch(&format!("DROP TRIGGER {}", quote(name)))?))
}

/// Why Hermes has noted that its indexes have a gap, which it will fill itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Awaited {
    /// Any start of Hermes fills it.
    Rebuild,
    /// `hermes sessions optimize-storage` was interrupted, and only that command goes on with it.
    Conversion,
}

pub(super) fn awaits_hermes(store: &Connection) -> Result<Option<Awaited>> {
    let is_noted = |key| -> Result<bool> {
        Ok(store.has("state_meta")?
            && store.count("SELECT count(*) FROM state_meta WHERE key = ?", [key])? > 0)
    };
    Ok(is_noted("fts_stale")?
        .then_some(Awaited::Rebuild)
        .or(is_noted("fts_rebuild_high_water")?.then_some(Awaited::Conversion)))
}

/// Switches off an index that only Hermes can keep up, with the note that makes Hermes rebuild it.
pub(super) fn leave_to_hermes(store: &Connection, index: &str) -> Result<()> {
    drop_triggers(store, index)?;
    if store.has("state_meta")? {
        let key = if index == CJK { "fts_cjk_stale" } else { "fts_stale" };
        store.execute("INSERT OR REPLACE INTO state_meta (key, value) VALUES (?, '1')", [key])?;
        if index == WORDS {
            // Hermes 0.21 then indexes every row in full, and forgets to tell its triggers so with this mark.
            store.execute_batch(
                "UPDATE state_meta SET value = (SELECT ifnull(max(id), 0) FROM messages)
             WHERE key = 'fts_tool_full_content_high_water'",
            )?;
        }
    }
    Ok(())
}

/// Fills the empty indexes, and leaves each with all of its triggers or none.
pub(super) fn fill_all(store: &Connection, reporter: &Reporter) -> Result<()> {
    if store.has("state_meta")? && !store.has(CJK)? {
        // The triggers pass over the rows between these marks.
        store.execute_batch(
            "DELETE FROM state_meta WHERE key IN ('fts_rebuild_high_water', 'fts_rebuild_progress')",
        )?;
    }
    let (indexes, is_unknown) = (SearchIndex::all(store)?, is_of_unknown_version(store)?);
    for name in [WORDS, TRIGRAMS, CJK] {
        match indexes.iter().find(|index| index.name == name) {
            Some(index) if index.external().is_none() && !is_unknown => {
                fill(index, store, false, reporter)?;
                store.execute_batch(&inline_triggers(name))?;
            }
            // The triggers of the other layouts differ between revisions, so we cannot write them.
            Some(index)
                if index.has_all_triggers() && store.has(index.external().unwrap_or("messages"))? =>
            {
                fill(index, store, true, reporter)?;
            }
            Some(_) => leave_to_hermes(store, name)?,
            None if !store.has(name)? => drop_triggers(store, name)?,
            None => {}
        }
    }
    Ok(())
}

/// Drops both indexes, however broken, and builds them again from `messages`.
pub(super) fn rebuild(store: &Connection, home: &Home, reporter: &Reporter) -> Result<()> {
    let trigram = Trigram::install(store)?;
    let nul_modes = tolerate(nul_modes(store, home))?.unwrap_or_default();
    trigram.set(nul_modes.first().copied().unwrap_or_else(|| AtNul::of_hermes_in(home)));
    let indexes = SearchIndex::all(store)?;
    // `DROP TABLE` would first have to open the index.
    edit_schema(
        store,
        &format!("DELETE FROM sqlite_master WHERE type = 'table' AND name IN ('{WORDS}', '{TRIGRAMS}')"),
    )?;
    store.execute_batch("PRAGMA cache_size = -32000; BEGIN")?;
    for (name, shadow) in [WORDS, TRIGRAMS].into_iter().flat_map(|name| SHADOWS.map(|shadow| (name, shadow)))
    {
        store.execute_batch(&format!("DROP TABLE IF EXISTS {name}_{shadow}"))?;
    }
    for index in &indexes {
        store.execute(&index.sql, [])?;
    }
    fill_all(store, reporter)?;
    Ok(store.execute_batch("COMMIT")?)
}

/// Changes `sqlite_master` itself, even while it does not parse, and makes SQLite read it again.
pub(super) fn edit_schema(store: &Connection, change: &str) -> Result<()> {
    store.set_db_config(SQLITE_DBCONFIG_WRITABLE_SCHEMA, true)?;
    let cookie: i32 = store.query_row("PRAGMA schema_version", [], |row| row.get(0))?;
    let cookie = cookie.wrapping_add(1);
    Ok(store.execute_batch(&format!(
        "{change}; PRAGMA schema_version = {cookie}; PRAGMA writable_schema = RESET"
    ))?)
}

/// The ways in which messages with a NUL are in the trigram index, that of the newest first. There are
/// two if Hermes has run on both kinds of SQLite.
pub(super) fn nul_modes(store: &Connection, home: &Home) -> Result<Vec<AtNul>> {
    let Some(schema) = Schema::probe(store)? else { return Ok(Vec::new()) };
    let db = ReadTransaction::on(store, &schema, home, None);
    let with_nul = "SELECT id FROM messages WHERE instr(CAST(content AS BLOB), x'00') ORDER BY id DESC";
    let mut nul_modes = Vec::new();
    for id in store.all(with_nul, [], |row| row.integer(0).unwrap_or(0))? {
        nul_modes.extend(message_writes::indexed_as(&db, id)?.filter(|mode| !nul_modes.contains(mode)));
    }
    Ok(nul_modes)
}
