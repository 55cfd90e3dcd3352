//! Moving conversations to another profile: a copy, a check of that copy, and only then a delete.

use std::collections::HashSet;

use sha2::{Digest, Sha256};

use super::{Dependents, Disposal, Incoming, Plan, Removal, Restored, copy_in, remove, settle};
use crate::action::{Flag, set_flag};
use crate::model::time;
use crate::platform::files::Identity;
use crate::query::{Entry, Sessions, expiry};
use crate::store::{Cells, ReadTransaction, Reader, TableShape, Writer, incomplete, kept_schema, prompts};
use crate::{Error, OnProgress, Result, query};

/// Fails unless [`move_to`] could start: `to` is another store, with no other version of these sessions.
pub fn check_move(from: &Reader, to: &Reader, plan: &Plan) -> Result<()> {
    missing_sessions(from, to, plan).map(drop)
}

pub(super) fn missing_sessions<'a>(from: &Reader, to: &Reader, plan: &'a Plan) -> Result<HashSet<&'a str>> {
    let identity = |store: &Reader| Identity::at(&store.home().store_path());
    let profile = to.home().profile();
    // Through a link, the copy would be the original, and the delete would take both.
    if identity(from) == identity(to) {
        return Err(Error::usage(format!("the conversation is already in the profile {profile}"))
            .with_hint("name another profile"));
    }
    let ids: Vec<_> = plan.sessions().cloned().collect();
    from.read(|db| incomplete::require_whole(db, &ids))?;
    let copies = compare(from, to, plan.sessions().collect())?;
    if let Some((id, _)) = copies.iter().find(|(_, copy)| *copy == Counterpart::Different) {
        return Err(another_version(to, id));
    }
    Ok(copies.into_iter().filter(|(_, copy)| *copy == Counterpart::Missing).map(|(id, _)| id).collect())
}

pub(super) fn another_version(to: &Reader, id: &str) -> Error {
    Error::conflict(format!("the profile {} has another version of {id}", to.home().profile()))
        .with_hint("delete the one that you do not want")
}

/// Copies what `plan` names into `to`, and moves the originals to the trash of `from`.
///
/// An error means that all originals are in place. Copies that were made stay, and another call goes on from them.
pub fn move_to(from: &Writer, to: &Writer, plan: &Plan, progress: OnProgress) -> Result<Removal> {
    let ids = plan.ids();
    for store in [from, to] {
        store.check_may_write()?;
        settle::settle(store, &ids, progress)?;
    }
    let warnings = copy_and_check(from.reader(), to, plan, progress)?;
    let mut removal =
        remove::remove(from, plan, Disposal::InTrash, progress).map_err(|error| after_the_copy(to, error))?;
    removal.warnings.extend(warnings);
    Ok(removal)
}

/// The first half of a move. Returns warnings.
pub(crate) fn copy_and_check(
    from: &Reader,
    to: &Writer,
    plan: &Plan,
    progress: OnProgress,
) -> Result<Vec<Error>> {
    let (missing, mut copied) = (missing_sessions(from, to.reader(), plan)?, Restored::default());
    if let Err(error) = copy(from, to, plan, &missing, &mut copied, progress) {
        let stay = "the originals stay where they are";
        return Err(match copied.sessions {
            0 => error.context(stay),
            count => error.after_a_change(format!("{count} of the sessions were copied, and {stay}")),
        });
    }
    finish(from, to, plan, &missing, copied.warnings, progress).map_err(|error| after_the_copy(to, error))
}

fn after_the_copy(to: &Writer, error: Error) -> Error {
    let state =
        format!("the profile {} has a copy now, and the originals stay where they are", to.home().profile());
    error.after_a_change(state).with_further_hint("run the move again to finish it")
}

pub(super) fn copy(
    from: &Reader,
    to: &Writer,
    plan: &Plan,
    missing: &HashSet<&str>,
    report: &mut Restored,
    progress: OnProgress,
) -> Result<()> {
    let parts = plan.doomed.iter().map(|target| {
        let sessions = target.sessions.iter().filter(|id| missing.contains(id.as_str())).cloned().collect();
        Incoming { id: target.id().to_owned(), label: remove::label(&target.conversation), sessions }
    });
    copy_in(from, to, parts.collect(), plan.size, report, progress)
}

/// Checks the copies, and gives them all that belongs to them.
fn finish(
    from: &Reader,
    to: &Writer,
    plan: &Plan,
    missing: &HashSet<&str>,
    mut warnings: Vec<Error>,
    progress: OnProgress,
) -> Result<Vec<Error>> {
    check_sessions(from, to.reader(), plan.sessions())?;
    for target in &plan.doomed {
        let earlier = target.sessions.iter().filter(|id| !missing.contains(id.as_str()));
        warnings.extend(complete(from, to, &earlier.cloned().collect::<Vec<_>>())?);
    }
    // A copy that was there already may lack the pin.
    let rows = || plan.doomed.iter().map(|it| &it.conversation);
    let pinned: Vec<_> = rows().filter(|row| row.pinned).map(|row| row.id.clone()).collect();
    if !pinned.is_empty() {
        set_flag(to, &pinned, Flag::Pinned(true), None, progress)?.stopped.map_or(Ok(()), Err)?;
    }
    let parents = serde_json::json!(Vec::from_iter(rows().flat_map(|row| &row.parent_id))).to_string();
    let absent =
        "SELECT 1 FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM sessions WHERE sessions.id = value)";
    if to.reader().read(|db| db.exists(absent, [&parents]))? {
        let alone = Error::not_found("a branch or a subagent is no longer linked to its parent");
        warnings.push(alone.because("its parent was not moved with it"));
    }
    warnings.extend(expiry::warning(to, &plan.ids(), "moved"));
    Ok(warnings)
}

pub(crate) fn check_sessions<'a>(
    from: &Reader,
    to: &Reader,
    ids: impl IntoIterator<Item = &'a String>,
) -> Result<()> {
    match compare(from, to, Vec::from_iter(ids))?.iter().find(|(_, copy)| *copy != Counterpart::Same) {
        Some((id, _)) => Err(Error::conflict(format!("the copy of {id} is not complete")).with_hint(
            "delete that copy; the conversation may have been in use, or that store is from an older Hermes",
        )),
        None => Ok(()),
    }
}

/// Gives copies that were there already what no export holds: usage, goals and this profile's routing key.
fn complete(from: &Reader, to: &Writer, ids: &[String]) -> Result<Option<Error>> {
    if ids.is_empty() {
        return Ok(None);
    }
    let dependents = from.read(Dependents::probe)?;
    let mut tables = from.read(|db| dependents.rows(db, ids))?;
    tables.retain(|(table, rows)| ![prompts::TABLE, kept_schema::COPIES].contains(table) && !rows.is_empty());
    to.transaction(|transaction| {
        let (fitting, absent): (Vec<_>, Vec<_>) =
            tables.iter().partition(|it| transaction.schema.has_table(it.0));
        for (table, rows) in fitting {
            let shape = TableShape::of(transaction, table)?;
            rows.iter().try_for_each(|row| shape.offer(transaction, row).map(drop))?;
        }
        for id in ids {
            let key = Sessions::new(transaction).by_id(id)?.and_then(|session| session.session_key);
            if let Some(key) = key.and_then(|key| super::arrival::routing_key(to.home(), &key)) {
                transaction.update_session(id, &[("session_key", &key)])?;
            }
        }
        let cause =
            format!("that store has no table {}", Vec::from_iter(absent.iter().map(|it| it.0)).join(", "));
        Ok((!absent.is_empty()).then(|| Error::unsupported("some values were left out").because(cause)))
    })
}

#[derive(PartialEq)]
enum Counterpart {
    Missing,
    Same,
    Different,
}

/// What `to` has of each session, judged by what its messages say and the time of the last.
fn compare<'a>(from: &Reader, to: &Reader, ids: Vec<&'a String>) -> Result<Vec<(&'a str, Counterpart)>> {
    let fingerprints = |store: &Reader| {
        store.read(|db| ids.iter().map(|id| fingerprint(db, id)).collect::<Result<Vec<_>>>())
    };
    let judged = fingerprints(from)?.into_iter().zip(fingerprints(to)?).map(|pair| match pair {
        (_, None) => Counterpart::Missing,
        (Some(ours), Some(theirs)) if ours.0 == theirs.0 && time::is_same(Some(ours.1), Some(theirs.1)) => {
            Counterpart::Same
        }
        _ => Counterpart::Different,
    });
    Ok(ids.iter().map(|id| id.as_str()).zip(judged).collect())
}

/// A digest of a session's messages, and the time of the last. It is of the text as it is shown, since
/// an import changes how some cells are spelled.
fn fingerprint(db: &ReadTransaction, id: &str) -> Result<Option<(Vec<u8>, f64)>> {
    if !db.has_session(id)? {
        return Ok(None);
    }
    let sql = "SELECT id, timestamp FROM messages WHERE session_id = ? ORDER BY id";
    let rows =
        db.all(sql, [id], |row| (Entry::whole(row.integer(0).unwrap_or(0)), row.real(1).unwrap_or(0.0)))?;
    let mut digest = Sha256::new();
    for (entry, _) in &rows {
        for message in query::messages(db, &[*entry])? {
            let calls: Vec<_> = message.tool_calls.iter().map(|call| (&call.name, &call.arguments)).collect();
            digest.update(serde_json::json!([message.text, calls, message.compacted]).to_string());
        }
    }
    Ok(Some((digest.finalize().to_vec(), rows.iter().map(|(_, at)| *at).fold(0.0, f64::max))))
}
