//! Whether SQLite can open the file, and if not, what its bytes say about why.

use std::fs::File;
use std::path::Path;

use super::{schema, structure};
use crate::doctor::salvage::Header;
use crate::doctor::{CheckContext, Finding, Fix, is_about_content, quoted, sqlite_says};
use crate::platform::files::FileExt;
use crate::store::{Location, Queries, location};
use crate::{Error, ErrorKind, OnPath, Result};

const CHECK: &str = "file";
/// A file counts as zeroed if this many blocks, spread over it, are. A repair reads all of it.
const BLOCKS_TO_TRY: u64 = 256;
const BLOCK_BYTES: usize = 4_096;

pub(in crate::doctor) enum Opening {
    Works(Finding),
    Fails(Finding),
}

pub(in crate::doctor) fn missing(path: &Path) -> Finding {
    let files = Location::of(path.to_owned());
    if location::bytes(&files.wal) > 0 {
        return Finding::error(CHECK, "state.db is gone, but its WAL survives; do not start Hermes")
            .because("Hermes would make a new file, and SQLite would then delete the WAL")
            .with_hint(hint![
                "put the file back; if it is lost, run `touch ",
                quoted(path),
                "` and then ",
                Repair
            ])
            .at_risk();
    }
    if location::bytes(&files.journal) > 0 {
        return Finding::error(CHECK, "state.db is gone, but its journal survives; do not start Hermes")
            .because("the file needs that journal to undo an interrupted write")
            .with_hint(
                "put the file back; if it is lost, restore a backup or move state.db-journal elsewhere",
            )
            .at_risk();
    }
    Finding::info(CHECK, format!("there is no {}", path.display()))
        .because("Hermes makes it with the first conversation")
        .with_hint("if you had conversations, choose their home with --home or -p")
}

pub(in crate::doctor) fn unreadable(error: &Error) -> Finding {
    Finding::error(CHECK, "the store could not be opened, so it was not checked").explained_by(error)
}

pub(in crate::doctor) fn check(context: &CheckContext) -> Result<Opening> {
    match diagnose(context) {
        Ok(Some(fault)) => Ok(Opening::Fails(fault)),
        Ok(None) => Ok(Opening::Works(Finding::ok(CHECK, format!("{} opens", context.name())))),
        Err(error) if context.is_stopped_by(&error) => Err(error),
        Err(error) => Ok(Opening::Fails(unreadable(&error))),
    }
}

fn diagnose(context: &CheckContext) -> Result<Option<Finding>> {
    let (location, name) = (context.location, context.name());
    match location.is_empty() {
        Ok(true) => return Ok(Some(empty(&name))),
        Err(error) if error.kind() == ErrorKind::Damaged => return Ok(Some(emptied(&name))),
        other => drop(other?),
    }
    let failure = match context.look(|store| store.has("sessions")) {
        Err(error) if !is_about_content(&error) => return Err(error),
        opened => opened.err(),
    };
    // With a log or a journal the file alone can look wrong, so then SQLite has the last word.
    let is_alone = || location::bytes(&location.wal) == 0 && !location.journal.exists();
    if failure.is_none() && !is_alone() {
        return Ok(None);
    }
    let _shared =
        context.live.map(|it| it.wait_policy().retry(|| location.state().lock.share())).transpose()?;
    let file = File::open(&location.database).on_path("open", &location.database)?;
    let Some(header) = Header::parse(&block(&file, location, 0)?) else {
        return without_header(&file, location, &name).map(Some);
    };
    let (bytes, page_size) = (location.bytes(), header.page_size as u64);
    let expected = u64::from(header.page_count) * page_size;
    if bytes < expected && (failure.is_some() || bytes % page_size != 0 && is_alone()) {
        let finding = Finding::error(CHECK, "the file ends early")
            .because(format!("{name} has {bytes} bytes, but its header says {expected}"));
        return Ok(Some(finding.at_risk().fixed_by(Fix::Salvage)));
    }
    Ok(failure
        .map(|error| schema::duplicate(&error).unwrap_or_else(|| structure::damaged(sqlite_says(&error)))))
}

fn block(file: &File, location: &Location, at: u64) -> Result<Vec<u8>> {
    let mut block = vec![0; BLOCK_BYTES];
    let length = file.read_at(&mut block, at).on_path("read", &location.database)?;
    block.truncate(length);
    Ok(block)
}

fn without_header(file: &File, location: &Location, name: &str) -> Result<Finding> {
    let stride = (location.bytes() / BLOCKS_TO_TRY).max(BLOCK_BYTES as u64);
    for at in (0..location.bytes()).step_by(stride as usize) {
        if block(file, location, at)?.iter().any(|byte| *byte != 0) {
            let finding = Finding::error(CHECK, "the file's header is damaged")
                .because(format!("{name} does not start as a SQLite database does"));
            return Ok(finding.at_risk().fixed_by(Fix::Salvage));
        }
    }
    let finding =
        Finding::error(CHECK, format!("{name} was overwritten with zeros")).at_risk().fixed_by(Fix::Salvage);
    Ok(if location::bytes(&location.wal) > 0 {
        finding.because("only what its WAL holds can be saved")
    } else {
        finding.because("nothing in it can be saved").with_hint(hint![
            "restore a backup if you have one; otherwise ",
            Repair,
            " sets the file aside and starts an empty store"
        ])
    })
}

fn empty(name: &str) -> Finding {
    Finding::warning(CHECK, format!("{name} is empty"))
        .because("it has 0 bytes, so either Hermes has not used it yet or its content was lost")
        .with_hint("if you had conversations here, restore a backup before you start Hermes")
        .at_risk()
}

fn emptied(name: &str) -> Finding {
    Finding::error(CHECK, format!("{name} was emptied, but its WAL survives; do not start Hermes"))
        .because("SQLite deletes a WAL that it finds beside an empty file")
        .at_risk()
        .fixed_by(Fix::RefillFromLog)
}
