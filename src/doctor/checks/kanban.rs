//! The kanban boards. They hold no conversations, but share the store's disk and its faults.

use std::path::Path;

use super::{file_system, structure};
use crate::doctor::{Depth, Finding, Reporter, sqlite_says};
use crate::store::network::Sign;
use crate::store::{Queries, Reader, snapshot};
use crate::{ErrorKind, Result};

pub(in crate::doctor) const CHECK: &str = "kanban";
/// A standard run only opens a board that is larger than this.
const LARGE_BYTES: u64 = 100_000_000;

pub(in crate::doctor) fn check(
    store: &Reader,
    path: &Path,
    depth: Depth,
    reporter: &Reporter,
) -> Result<Vec<Finding>> {
    reporter.step("checking the kanban boards")?;
    let (reader, name) = (store.of_file(path), path.display());
    let Some(location) = reader.location() else { return Ok(Vec::new()) };
    let in_full =
        depth == Depth::Deep || depth == Depth::Standard && snapshot::bytes(&location) <= LARGE_BYTES;
    let complaints = reader.connect(|board, _| match board.has("tasks")? {
        _ if in_full => structure::complaints(board, "integrity_check", "1"),
        _ => Ok(Vec::new()),
    });
    let damaged = |cause: &str| {
        Finding::error(CHECK, format!("the board {name} is damaged; conversations are not affected"))
            .because(cause)
            .with_hint(
                "stop Hermes, then put back a copy of that file, or move it away to start an empty board",
            )
    };
    let finding = match complaints.map(|lines| lines?.into_iter().next()) {
        Ok(None) => {
            Finding::ok(CHECK, format!("the board {name} {}", if in_full { "is sound" } else { "opens" }))
        }
        Ok(Some(complaint)) => damaged(&complaint),
        Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
        Err(error) if error.kind() == ErrorKind::Damaged => damaged(sqlite_says(&error)),
        Err(error) => {
            Finding::warning(CHECK, format!("the board {name} could not be opened")).explained_by(&error)
        }
    };
    let fault = file_system::known_fault(&location).map(|fault| Finding { check: CHECK, ..fault });
    let elsewhere = Sign::find(&location).map(|sign| {
        Finding::warning(CHECK, format!("the board {name} is probably open on another machine"))
            .because(sign.cause(location.mount()))
            .with_hint("stop Hermes on every machine, and run `petasos set-journal-mode delete --force`")
    });
    Ok([finding].into_iter().chain(fault).chain(elsewhere).collect())
}
