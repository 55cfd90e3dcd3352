//! Moving conversations to another profile: a copy, a check of that copy, and only then a delete.

use std::collections::BTreeSet;
use std::io::Seek;
use std::os::unix::fs::MetadataExt;

use sha2::{Digest, Sha256};

use super::{Destination, ExportRequest, Format, Selection, export};
use crate::action::cleanup::dependents::Dependents;
use crate::action::cleanup::{self, Disposal, KEPT_DAYS, Plan, Removal};
use crate::action::import::{self, Input, Parsed};
use crate::action::{Flag, set_flag};
use crate::query::sessions::Sessions;
use crate::query::{self, Entry, expiry};
use crate::store::cell::Cells;
use crate::store::record::TableShape;
use crate::store::{ReadTransaction, Reader, Writer, incomplete, prompts};
use crate::{Clock, Error, ErrorKind, Progress, Result};

/// Times pass through JSON, which may cost them their last digits.
const SAME_MOMENT: f64 = 0.001;

/// Fails unless [`transfer`] could start: `to` is another store, with no other version of these sessions.
pub fn check_transfer(from: &Reader, to: &Reader, plan: &Plan) -> Result<()> {
    let identity = |store: &Reader| store.home().store_path().metadata().ok().map(|it| (it.dev(), it.ino()));
    let profile = to.home().profile();
    // Through a link, the copy would be the original, and the delete would take both.
    if identity(from) == identity(to) {
        return Err(Error::usage(format!("that is in the store of the profile {profile} already"))
            .with_hint("name another profile"));
    }
    let ids: Vec<_> = plan.doomed.iter().flat_map(|it| it.sessions.clone()).collect();
    from.read(|db| incomplete::require_whole(db, &ids))?;
    match compare(from, to, plan)?.into_iter().find(|(_, copy)| *copy == Counterpart::Different) {
        Some((id, _)) => {
            Err(Error::new(ErrorKind::Conflict, format!("the profile {profile} has another version of {id}"))
                .with_hint("delete the one that you do not want"))
        }
        None => Ok(()),
    }
}

/// Copies what `plan` names into `to`, and moves the originals to the trash of `from`.
///
/// An error means that all originals are in place. Copies that were made stay, and another call goes on from them.
pub fn transfer(
    from: &Writer,
    to: &Writer,
    plan: &Plan,
    clock: &Clock,
    progress: &mut dyn FnMut(Progress),
) -> Result<Removal> {
    let ids: Vec<_> = plan.doomed.iter().map(|it| it.id().to_owned()).collect();
    for store in [from, to] {
        store.check_may_write()?;
        cleanup::settle(store, &ids, progress)?;
    }
    check_transfer(from.reader(), to.reader(), plan)?;
    let warnings = copy(from.reader(), to, plan, clock, progress)?;
    finish(from, to, plan, warnings, progress).map_err(|error| {
        let error = error.after_a_change(format!(
            "the profile {} has a copy now, and the originals stay where they are",
            to.home().profile()
        ));
        let hint = error.hint().map_or(String::new(), |hint| format!("{hint}; "));
        error.with_hint(format!("{hint}another move goes on from the copy"))
    })
}

/// Checks and completes the copies, and removes the originals.
fn finish(
    from: &Writer,
    to: &Writer,
    plan: &Plan,
    mut warnings: Vec<Error>,
    progress: &mut dyn FnMut(Progress),
) -> Result<Removal> {
    let copies = compare(from.reader(), to.reader(), plan)?;
    if let Some((id, _)) = copies.iter().find(|(_, copy)| *copy != Counterpart::Same) {
        return Err(Error::new(ErrorKind::Conflict, format!("the copy of {id} is not complete")).with_hint(
            "it may have been in use, or that store may be of an older Hermes; delete the copy there",
        ));
    }
    warnings.extend(hand_over(from.reader(), to, plan)?);
    // A store with no column for pins does not export them.
    let rows = plan.doomed.iter().map(|it| &it.conversation);
    let pinned: Vec<_> = rows.filter(|row| row.pinned).map(|row| row.id.clone()).collect();
    if !pinned.is_empty() {
        set_flag(to, &pinned, Flag::Pinned(true), None, progress)?.stopped.map_or(Ok(()), Err)?;
    }
    let ids: Vec<_> = plan.doomed.iter().map(|it| it.id().to_owned()).collect();
    warnings.extend(expiry::warning(to, &ids, "moved"));
    let mut removal = cleanup::remove(from, plan, Disposal::InTrash, progress)?;
    removal.warnings.extend(warnings);
    Ok(removal)
}

/// Returns the warnings.
fn copy(
    from: &Reader,
    to: &Writer,
    plan: &Plan,
    clock: &Clock,
    progress: &mut dyn FnMut(Progress),
) -> Result<Vec<Error>> {
    let ids = plan.doomed.iter().map(|it| it.id().to_owned()).collect();
    let mut request = ExportRequest::new(Selection::Named(ids), Format::Jsonl);
    request.include_inactive = true;
    let no_file = |error| Error::io("cannot keep a temporary copy", &error);
    let mut records = tempfile::tempfile().map_err(no_file)?;
    export(from, clock, &request, Destination::Stream(&mut records), progress)?
        .stopped
        .map_or(Ok(()), Err)?;
    records.rewind().map_err(no_file)?;

    let input = Input::Stream { name: "the copy".into(), bytes: Box::new(records) };
    let parsed = Parsed::read(vec![input], &from.wait_policy().cancel, progress)?.keep_any_id();
    let imported = import::import(to, &parsed, progress)?;
    if let Some(error) = imported.stopped.or(imported.refused.into_iter().next()) {
        let stay = "the originals stay where they are";
        return Err(match imported.imported {
            0 => error.context(stay),
            count => error.after_a_change(format!("{count} of the sessions were copied, and {stay}")),
        });
    }
    // The import's own hints speak of files.
    let hint = format!("the originals are in the trash for {KEPT_DAYS} days");
    let reword = |warning: Error| match warning.kind() {
        ErrorKind::NotFound => Error::new(ErrorKind::NotFound, "a branch or a subagent stands alone now")
            .because("its parent was not moved with it"),
        _ if warning.hint().is_some() => warning.with_hint(&hint),
        _ => warning,
    };
    // The pins come later, and with them the answer to what expires.
    Ok(imported.warnings.into_iter().filter(|it| it.kind() != ErrorKind::Expiring).map(reword).collect())
}

/// Gives the copies what no export holds, their usage and goals, and their new profile's keys for routing.
/// Returns a warning if the store has no place for some of it.
fn hand_over(from: &Reader, to: &Writer, plan: &Plan) -> Result<Option<Error>> {
    let namespace = match to.home().profile() {
        "default" => "main",
        "main" => "main~",
        profile => profile,
    };
    let mut missing = BTreeSet::new();
    for target in &plan.doomed {
        let tables = from.read(|db| {
            let rows = Dependents::probe(db)?
                .rows(db, &target.sessions)?
                .into_iter()
                .map(|(table, rows)| (table.to_owned(), rows))
                .collect::<Vec<_>>();
            Ok(rows)
        })?;
        to.transaction(|transaction| {
            for (table, rows) in
                tables.iter().filter(|(table, rows)| table != prompts::TABLE && !rows.is_empty())
            {
                if transaction.schema.has_table(table) {
                    let shape = TableShape::of(transaction, table)?;
                    rows.iter().try_for_each(|row| shape.offer(transaction, row).map(drop))?;
                } else {
                    missing.insert(table.clone());
                }
            }
            let sessions = Sessions::new(transaction);
            for id in &target.sessions {
                // A key reads `agent:PROFILE:PLATFORM:...`.
                let key = sessions.by_id(id)?.and_then(|session| session.session_key);
                if let Some((_, chat)) =
                    key.as_deref().and_then(|key| key.strip_prefix("agent:")?.split_once(':'))
                {
                    transaction
                        .update_session(id, &[("session_key", &format!("agent:{namespace}:{chat}"))])?;
                }
            }
            Ok(())
        })?;
    }
    Ok((!missing.is_empty()).then(|| {
        Error::new(ErrorKind::Unsupported, "some values were left out")
            .because(format!("that store has no table {}", Vec::from_iter(missing).join(", ")))
            .with_hint(format!("the originals are in the trash for {KEPT_DAYS} days"))
    }))
}

#[derive(PartialEq)]
enum Counterpart {
    Missing,
    Same,
    Different,
}

/// What `to` has of each session, judged by what its messages say and the time of the last.
fn compare<'a>(from: &Reader, to: &Reader, plan: &'a Plan) -> Result<Vec<(&'a str, Counterpart)>> {
    let ids: Vec<_> = plan.doomed.iter().flat_map(|it| &it.sessions).collect();
    let extents =
        |store: &Reader| store.read(|db| ids.iter().map(|id| extent(db, id)).collect::<Result<Vec<_>>>());
    let judged = extents(from)?.into_iter().zip(extents(to)?).map(|pair| match pair {
        (_, None) => Counterpart::Missing,
        (Some(ours), Some(theirs)) if ours.0 == theirs.0 && (ours.1 - theirs.1).abs() < SAME_MOMENT => {
            Counterpart::Same
        }
        _ => Counterpart::Different,
    });
    Ok(ids.iter().map(|id| id.as_str()).zip(judged).collect())
}

/// A digest of a session's messages, and the time of the last. It is of the text as it is shown, since
/// passing through JSON changes how some cells are spelled.
fn extent(db: &ReadTransaction, id: &str) -> Result<Option<(Vec<u8>, f64)>> {
    if db.first("SELECT 1 FROM sessions WHERE id = ?", [id], |_| ())?.is_none() {
        return Ok(None);
    }
    let sql = "SELECT id, timestamp FROM messages WHERE session_id = ? ORDER BY id";
    let rows =
        db.all(sql, [id], |row| (Entry::whole(row.integer(0).unwrap_or(0)), row.real(1).unwrap_or(0.0)))?;
    let mut digest = Sha256::new();
    for (entry, _) in &rows {
        for message in query::messages(db, &[*entry])? {
            let calls: Vec<_> = message.tool_calls.iter().map(|call| (&call.name, &call.arguments)).collect();
            digest.update(serde_json::json!([message.text, calls]).to_string());
        }
    }
    Ok(Some((digest.finalize().to_vec(), rows.iter().map(|(_, at)| *at).fold(0.0, f64::max))))
}
