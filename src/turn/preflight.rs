//! Finding damage before the model is asked. Hermes would answer without history, and exit 0.

use rusqlite::ffi;

use crate::store::{Cells, ReadTransaction, Reader, Transaction, create, failure};
use crate::{Error, ErrorKind, Result};

/// Up to this size, checking both tables whole takes a few milliseconds.
const SMALL_STORE_BYTES: u64 = 8 << 20;
/// How many of each table's newest rows are looked up in its indexes. A session takes several pages.
const NEWEST_ROWS: [(&str, u32); 2] = [("sessions", 30), ("messages", 300)];

/// Checks the sessions and messages of a small store. In a large one, only the newest are checked.
pub(super) fn check_tables(reader: &Reader) -> Result<()> {
    create::check_no_stranded_log(reader.home())?;
    let Some(store) = reader.location() else { return Ok(()) };
    if store.bytes() > SMALL_STORE_BYTES {
        return reader.read(check_newest_are_indexed);
    }
    reader.read(|db| {
        for table in ["sessions", "messages"] {
            let sql = format!("PRAGMA integrity_check({table})");
            let findings = db.all(&sql, [], |row| row.text(0).unwrap_or_default())?;
            // A cell that breaks a constraint reads well enough.
            let is_harmless = |finding: &str| finding == "ok" || finding.contains(" value in ");
            if let Some(finding) = findings.iter().find(|finding| !is_harmless(finding)) {
                let first = finding.lines().find(|line| !line.starts_with("***")).unwrap_or(finding);
                return Err(failure::from_code(ffi::SQLITE_CORRUPT, first));
            }
        }
        Ok(())
    })
}

/// An index that has every row of its table, on plain columns. Its names are quoted for SQL.
struct Index {
    name: String,
    columns: Vec<String>,
}

impl Index {
    fn all_of(db: &ReadTransaction, table: &str) -> Result<Vec<Self>> {
        let quoted = |name: &str| format!("\"{}\"", name.replace('"', "\"\""));
        let whole = "SELECT name FROM pragma_index_list(?) WHERE NOT partial";
        let mut indexes = Vec::new();
        for name in db.all(whole, [table], |row| row.text(0))?.into_iter().flatten() {
            let sql = "SELECT name FROM pragma_index_info(?) ORDER BY seqno";
            let columns = db.all(sql, [&name], |row| row.text(0).as_deref().map(quoted))?;
            let columns: Option<_> = columns.into_iter().collect();
            indexes.extend(columns.map(|columns| Self { name: quoted(&name), columns }));
        }
        Ok(indexes)
    }

    fn is_stale(&self) -> Error {
        failure::from_code(
            ffi::SQLITE_CORRUPT,
            &format!("the index {} is out of step with its table", self.name),
        )
    }
}

/// An index that fell behind its table reads without an error, and lacks the newest rows.
fn check_newest_are_indexed(db: &ReadTransaction) -> Result<()> {
    for (table, newest) in NEWEST_ROWS {
        for index in Index::all_of(db, table)? {
            let same: String =
                index.columns.iter().map(|it| format!("entry.{it} IS stored.{it} AND ")).collect();
            let unlisted = format!(
                "SELECT 1 FROM {table} AS stored NOT INDEXED
                 WHERE stored.rowid > (SELECT max(rowid) FROM {table} NOT INDEXED) - {newest} AND NOT EXISTS
                     (SELECT 1 FROM {table} AS entry INDEXED BY {} WHERE {same} entry.rowid = stored.rowid)",
                index.name
            );
            if db.exists(&unlisted, [])? {
                return Err(index.is_stale());
            }
        }
    }
    Ok(())
}

/// The session's counter can be wrong by itself, so it only decides whether to read the whole table.
fn check_session_is_indexed(db: &ReadTransaction, session_id: &str) -> Result<()> {
    let number = |sql: &str| db.first(sql, [session_id], |row| row.count(0)).map(Option::unwrap_or_default);
    let rows = |way: &str| number(&format!("SELECT count(*) FROM messages {way} WHERE session_id = ?"));
    let mut listed = Vec::new();
    for index in Index::all_of(db, "messages")? {
        if index.columns.first().is_some_and(|column| column == "\"session_id\"") {
            listed.push((rows(&format!("INDEXED BY {}", index.name))?, index));
        }
    }
    let counted = number("SELECT message_count FROM sessions WHERE id = ?")?;
    let expected = listed.iter().map(|(count, _)| *count).fold(counted, u64::max);
    if listed.iter().all(|(count, _)| *count == expected) {
        return Ok(());
    }
    let stored = rows("NOT INDEXED")?;
    listed.iter().find(|(count, _)| *count != stored).map_or(Ok(()), |(_, index)| Err(index.is_stale()))
}

/// Reads every page that a replay of the session needs, and makes sure that it would miss no row.
pub(super) fn check_history(db: &ReadTransaction, session_id: &str) -> Result<()> {
    let replay = format!("SELECT * FROM messages WHERE session_id = ? AND {}", db.schema.live());
    db.all(&replay, [session_id], |_| ())?;
    check_session_is_indexed(db, session_id)
}

/// Saves a message and takes it back, which shows whether the search indexes would let a real one in.
/// Returns false if they need an extension that only Hermes has.
pub(super) fn check_saving(transaction: &Transaction, session_id: &str) -> Result<bool> {
    let messages = match transaction.messages() {
        Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(false),
        messages => messages?,
    };
    transaction.connection.execute_batch("SAVEPOINT trial")?;
    messages.insert_text(session_id, "user", "a trial", transaction.now)?;
    // A further savepoint makes the indexes write what they have gathered.
    transaction.connection.execute_batch("SAVEPOINT flushed; ROLLBACK TO trial; RELEASE trial")?;
    Ok(true)
}
