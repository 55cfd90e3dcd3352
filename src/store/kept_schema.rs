//! The definitions of the kept store. `docs/formats.md` describes it.
//!
//! It has the shape of Hermes' store, so that the same code reads, repairs and deletes from it. Its tables gain
//! each column that a copied store has, and have none of that store's constraints.

use rusqlite::Connection;

use super::{Cells, Columns, Queries, ReadTransaction, WORDS, quote};
use crate::{Error, Result};

const FORMAT: u64 = 1;
/// What is noted about each copy. It hangs on `sessions`, so it goes to the trash with its session.
pub(crate) const COPIES: &str = "petasos_copies";

/// The columns of `sessions` and `messages` that the kept store needs, whether or not a copied store has them.
pub(crate) const OWN_COLUMNS: [&str; 6] =
    ["archived", "pinned", "system_prompt_hash", "tool_names", "active", "compacted"];

/// The columns that refuse NULL, as they do in Hermes' store unless it is damaged.
pub(crate) const REQUIRED_TEXT: [&str; 2] = ["source", "role"];
pub(crate) const REQUIRED_TIMES: [&str; 2] = ["started_at", "timestamp"];

/// The index merges its pieces less often than usual, which makes a first keep much quicker.
pub(super) fn definitions() -> String {
    let cells = |row| format!("{row}.id, {row}.content, {row}.tool_name, {row}.tool_calls");
    let add =
        format!("INSERT INTO {WORDS}(rowid, content, tool_name, tool_calls) VALUES ({});", cells("new"));
    let remove = format!(
        "INSERT INTO {WORDS}({WORDS}, rowid, content, tool_name, tool_calls) VALUES ('delete', {});",
        cells("old")
    );
    format!(
        "PRAGMA user_version = {FORMAT}; {}
        CREATE VIRTUAL TABLE {WORDS} USING fts5(content, tool_name, tool_calls, content='messages', content_rowid='id');
        INSERT INTO {WORDS}({WORDS}, rank) VALUES ('automerge', 16);
        CREATE TRIGGER {WORDS}_insert AFTER INSERT ON messages BEGIN {add} END;
        CREATE TRIGGER {WORDS}_delete AFTER DELETE ON messages BEGIN {remove} END;
        CREATE TRIGGER {WORDS}_update AFTER UPDATE OF content, tool_name, tool_calls ON messages BEGIN {remove} {add} END;",
        include_str!("kept_schema.sql")
    )
}

pub(crate) fn check_format(kept: &Connection) -> Result<()> {
    match kept.count("PRAGMA user_version", [])? {
        ..=FORMAT => Ok(()),
        found => Err(Error::unsupported("the kept store was written by a newer version of petasos")
            .because(format!("it has format version {found}"))
            .with_hint("upgrade petasos")),
    }
}

/// The columns of a table in the store that is copied, each with its declaration in the kept store.
pub(crate) fn columns_to_copy(store: &ReadTransaction, table: &str) -> Result<Vec<(String, String)>> {
    store.all("SELECT name, upper(type), dflt_value FROM pragma_table_info(?)", [table], |row| {
        // A definition is stored text, so only what is plainly harmless is taken over. With no type, nothing is converted.
        let kind = row.text(1).filter(|it| ["TEXT", "INTEGER", "REAL", "BLOB"].contains(&&**it));
        let default = row.text(2).filter(|it| it == "''" || it.parse::<i64>().is_ok());
        let default = default.map(|it| format!(" DEFAULT {it}"));
        (row.text(0).unwrap_or_default(), kind.unwrap_or_default() + &default.unwrap_or_default())
    })
}

/// Gives `table` the columns that it lacks. One that is new belongs to `sessions` through the column `owner`.
pub(crate) fn widen(kept: &Connection, table: &str, owner: &str, columns: &[(String, String)]) -> Result<()> {
    let name = quote(table);
    if !kept.has(table)? {
        let (owner, index) = (quote(owner), quote(&format!("owners_of_{table}")));
        kept.execute_batch(&format!(
            "CREATE TABLE {name} ({owner} TEXT REFERENCES sessions(id) ON DELETE CASCADE);
             CREATE INDEX {index} ON {name} ({owner})"
        ))?;
    }
    let present = Columns::of(kept, table)?;
    for (column, declaration) in columns.iter().filter(|(column, _)| !present.has(column)) {
        kept.execute_batch(&format!("ALTER TABLE {name} ADD COLUMN {} {declaration}", quote(column)))?;
    }
    Ok(())
}
