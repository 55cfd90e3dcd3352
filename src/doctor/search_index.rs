//! Hermes' full-text indexes: which a store has, in which layout, and how each is built anew.

use rusqlite::Connection;
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_WRITABLE_SCHEMA;

use super::patient::Ask;
use super::tolerate;
use super::watch::Watch;
use crate::store::cell::Cells;
use crate::store::create::inline_index_triggers;
use crate::store::schema::{Schema, quote};
use crate::store::trigram::{AtNul, Trigram};
use crate::store::{Visit, message_writes};
use crate::{Home, Progress, Result};

pub(super) const WORDS: &str = "messages_fts";
pub(super) const TRIGRAMS: &str = "messages_fts_trigram";
/// Its tokenizer is an extension that only Hermes loads.
pub(super) const CJK: &str = "messages_fts_cjk";

const EVENTS: [&str; 3] = ["insert", "delete", "update"];
const SHADOWS: [&str; 5] = ["data", "idx", "content", "docsize", "config"];
const ROWS_PER_STEP: i64 = 2_000;
/// With more pending words in memory than the usual 1 MB, a build merges far less.
const BUILD_BUFFER_BYTES: i64 = 24 << 20;

pub(super) struct SearchIndex {
    pub(super) name: &'static str,
    /// The table or view that it indexes, or `None` if it keeps its own copy of the text.
    pub(super) external: Option<String>,
    sql: String,
}

impl SearchIndex {
    /// Those of the two that we can read which the store has.
    pub(super) fn all(store: &Connection) -> Result<Vec<Self>> {
        let mut indexes = Vec::new();
        for name in [WORDS, TRIGRAMS] {
            let definitions =
                store.texts("SELECT sql FROM sqlite_master WHERE type = 'table' AND name = ?", [name])?;
            indexes.extend(definitions.into_iter().next().map(|sql| Self {
                name,
                external: content_option(&sql),
                sql,
            }));
        }
        Ok(indexes)
    }

    /// The rows that belong in the index, as a `FROM` clause with a column `id`.
    pub(super) fn source(&self) -> String {
        quote(self.external.as_deref().unwrap_or("messages"))
    }

    pub(super) fn has_all_triggers(&self, store: &Connection) -> Result<bool> {
        Ok(triggers_of(store, self.name)?.len() == EVENTS.len())
    }

    /// Fills an index that is empty.
    fn fill(&self, store: &Connection, watch: &Watch) -> Result<()> {
        let name = self.name;
        let step = if name == WORDS { "building the word index" } else { "building the trigram index" };
        watch.step(step)?;
        store.execute(
            &format!("INSERT INTO {name}({name}, rank) VALUES ('hashsize', ?)"),
            [BUILD_BUFFER_BYTES],
        )?;
        if self.external.is_some() {
            store.execute(&format!("INSERT INTO {name}({name}) VALUES ('rebuild')"), [])?;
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
                    watch.advance(Progress::of(step, done as u64, total))?;
                }
            }
        }
        store.execute(&format!("DELETE FROM {name}_config WHERE k = 'hashsize'"), [])?;
        Ok(())
    }
}

/// The value of `content='...'` in a definition.
fn content_option(sql: &str) -> Option<String> {
    let options = sql.split_once('(')?.1.split([',', ')']).filter_map(|option| option.split_once('='));
    let (_, source) = options.into_iter().find(|(key, _)| key.trim() == "content")?;
    Some(source.trim().trim_matches(['\'', '"']).to_owned())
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

/// Whether Hermes has noted that its indexes have a gap, which it will fill itself.
pub(super) fn awaits_hermes(store: &Connection) -> Result<bool> {
    let flags = "SELECT count(*) FROM state_meta WHERE key IN ('fts_stale', 'fts_rebuild_high_water')";
    Ok(store.has("state_meta")? && store.count(flags, [])? > 0)
}

/// Switches off an index that only Hermes can keep up, with the note that makes Hermes rebuild it.
pub(super) fn leave_to_hermes(store: &Connection, index: &str) -> Result<()> {
    drop_triggers(store, index)?;
    if store.has("state_meta")? {
        let key = if index == CJK { "fts_cjk_stale" } else { "fts_stale" };
        store.execute("INSERT OR REPLACE INTO state_meta (key, value) VALUES (?, '1')", [key])?;
    }
    Ok(())
}

/// Fills the empty indexes, and leaves each with all of its triggers or none.
pub(super) fn fill_all(store: &Connection, watch: &Watch) -> Result<()> {
    let indexes = SearchIndex::all(store)?;
    for name in [WORDS, TRIGRAMS, CJK] {
        let index = indexes.iter().find(|index| index.name == name);
        match index.map(|index| (index, &index.external)) {
            Some((index, None)) => {
                index.fill(store, watch)?;
                store.execute_batch(&inline_index_triggers(name))?;
            }
            // The triggers of this layout differ between revisions, so we cannot write them.
            Some((index, Some(source))) if store.has(source)? && index.has_all_triggers(store)? => {
                index.fill(store, watch)?;
            }
            Some(_) => leave_to_hermes(store, name)?,
            None if !store.has(name)? => drop_triggers(store, name)?,
            None => {}
        }
    }
    if store.has("state_meta")? && !store.has(CJK)? {
        store.execute_batch(
            "DELETE FROM state_meta WHERE key IN ('fts_rebuild_high_water', 'fts_rebuild_progress')",
        )?;
    }
    Ok(())
}

/// Drops both indexes, however broken, and builds them again from `messages`.
pub(super) fn rebuild(store: &Connection, home: &Home, watch: &Watch) -> Result<()> {
    let trigram = Trigram::install(store)?;
    let habits = tolerate(habits(store, home))?.unwrap_or_default();
    trigram.set(habits.first().copied().unwrap_or(AtNul::Stop));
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
    fill_all(store, watch)?;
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
pub(super) fn habits(store: &Connection, home: &Home) -> Result<Vec<AtNul>> {
    let Some(schema) = Schema::probe(store)? else { return Ok(Vec::new()) };
    let visit = Visit::on(store, &schema, home, None);
    let with_nul = "SELECT id FROM messages WHERE instr(CAST(content AS BLOB), x'00') ORDER BY id DESC";
    let mut habits = Vec::new();
    for id in store.all(with_nul, [], |row| row.integer(0).unwrap_or(0))? {
        habits.extend(message_writes::indexed_as(&visit, id)?.filter(|habit| !habits.contains(habit)));
    }
    Ok(habits)
}
