//! Finding damage before the model is asked. Hermes would answer without history, and exit 0.

use rusqlite::ffi;

use crate::store::cell::Cells;
use crate::store::writer::Transaction;
use crate::store::{Reader, Visit, failure};
use crate::{ErrorKind, Result};

/// Up to this size, checking both tables whole takes a few milliseconds.
const SMALL_STORE_BYTES: u64 = 8 << 20;

/// Checks the sessions and messages of a small store. In a large one only what the turn uses is checked.
pub(super) fn check_tables(reader: &Reader) -> Result<()> {
    if reader.location().is_none_or(|store| store.bytes() > SMALL_STORE_BYTES) {
        return Ok(());
    }
    reader.visit(|visit| {
        for table in ["sessions", "messages"] {
            let sql = format!("PRAGMA integrity_check({table})");
            let findings = visit.all(&sql, [], |row| row.text(0).unwrap_or_default())?;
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

/// Reads every page that a replay of the session needs.
pub(super) fn check_history(visit: &Visit, session_id: &str) -> Result<()> {
    let replay = format!("SELECT * FROM messages WHERE session_id = ? AND {}", visit.schema.live());
    visit.all(&replay, [session_id], |_| ()).map(drop)
}

/// Saves a message and takes it back, which shows whether the search indexes would let a real one in.
/// Returns false if they need an extension that only Hermes has.
pub(super) fn check_saving(transaction: &Transaction, session_id: &str) -> Result<bool> {
    let messages = match transaction.messages() {
        Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(false),
        messages => messages?,
    };
    transaction.connection.execute_batch("SAVEPOINT trial")?;
    messages.insert(&[
        ("session_id", &session_id),
        ("role", &"user"),
        ("content", &"a trial"),
        ("timestamp", &transaction.now),
    ])?;
    // A further savepoint makes the indexes write what they have gathered.
    transaction.connection.execute_batch("SAVEPOINT flushed; ROLLBACK TO trial; RELEASE trial")?;
    Ok(true)
}
