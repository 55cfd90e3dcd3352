//! Saving a message as Hermes would, on a private copy, and taking it back.

use rusqlite::Connection;

use crate::doctor::{CJK, CheckContext, Finding, Fix, search_index, sqlite_says, verdict};
use crate::store::SearchIndex;
use crate::{Error, Result};

pub(in crate::doctor) const CHECK: &str = "trial-write";

pub(in crate::doctor) fn no_snapshot(error: &Error) -> Finding {
    let finding = Finding::warning(
        CHECK,
        "the store could not be copied, so the trial write and the check of the search words were skipped",
    );
    let finding = finding.explained_by(error);
    match error.kind() {
        crate::ErrorKind::Busy => finding,
        _ => finding.with_hint("set TMPDIR to a folder that has room for a copy of the store"),
    }
}

pub(in crate::doctor) fn check(context: &CheckContext) -> Result<Vec<Finding>> {
    context.reporter.step("trying a write on the copy")?;
    Ok(vec![match verdict(context.look(save_a_message))? {
        Ok(()) => Finding::ok(CHECK, "a trial message could be saved in a copy of the store"),
        Err(error) => Finding::error(CHECK, "Hermes cannot save new messages; conversations are intact")
            .because(sqlite_says(&error))
            .fixed_by(Fix::RebuildSearch),
    }])
}

/// Closing the connection rolls it all back.
fn save_a_message(copy: &Connection) -> Result<()> {
    copy.execute_batch("BEGIN")?;
    search_index::drop_triggers(copy, CJK)?;
    let id = format!("petasos-trial-{:016x}", fastrand::u64(..));
    copy.execute("INSERT INTO sessions (id, source, started_at) VALUES (?, 'cli', 0)", [&id])?;
    copy.execute("INSERT INTO messages (session_id, role, content, timestamp) VALUES (?, 'user', 'a trial of the index', 0)", [&id])?;
    for SearchIndex { name, .. } in SearchIndex::all(copy)? {
        // An index touches its stored pages only when its pending words are written out.
        copy.execute(&format!("INSERT INTO {name}({name}) VALUES ('flush')"), [])?;
    }
    Ok(())
}
