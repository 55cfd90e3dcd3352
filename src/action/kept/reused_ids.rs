//! Hermes can give the id of a session that it has deleted to a new one. The copy of the old one then becomes `ID~2`,
//! before anything that goes by the id could take it for the new one's.

use crate::Result;
use crate::action::cleanup::dependents::STATE_OF_SESSIONS;
use crate::action::cleanup::{Dependents, side_files};
use crate::model::time;
use crate::store::kept_schema::COPIES;
use crate::store::{Cells, ReadTransaction, Reader, Tags, Transaction, Writer, quote};

/// Whether both have a session with this id, and it is not the same session.
pub(crate) fn is_reused(one: &ReadTransaction, other: &ReadTransaction, id: &str) -> Result<bool> {
    let Some(theirs) = start_of(other, id)? else { return Ok(false) };
    Ok(start_of(one, id)?.is_some_and(|own| !time::is_same(Some(own), Some(theirs))))
}

/// `None` if there is no such session. A missing time counts as 0, which is what its copy holds.
pub(super) fn start_of(db: &ReadTransaction, id: &str) -> Result<Option<f64>> {
    db.first("SELECT started_at FROM sessions WHERE id = ?", [id], |row| row.real(0).unwrap_or(0.0))
}

/// Renames the copies of those `ids` that belong to other sessions in `store` now.
pub(crate) fn set_aside<'a>(
    store: &Reader,
    kept: &Writer,
    ids: impl Iterator<Item = &'a String> + Clone,
) -> Result<()> {
    let reused = |copies: &ReadTransaction| {
        store.read(|db| {
            ids.clone()
                .filter_map(|id| is_reused(db, copies, id).map(|is| is.then_some(id)).transpose())
                .collect()
        })
    };
    let found: Vec<_> = kept.reader().read(reused)?;
    if found.is_empty() {
        return Ok(());
    }
    let (files, folder) = (side_files::by_owner(kept.reader())?, kept.home().side_files());
    kept.transaction(|copies| {
        copies.connection.execute_batch("PRAGMA defer_foreign_keys = ON")?;
        for id in reused(copies)? {
            let mut number = 2;
            while copies.has_session(&format!("{id}~{number}"))? {
                number += 1;
            }
            // If the work stops after these, the next try chooses the same name.
            let new_id = format!("{id}~{number}");
            for name in files.get(id).into_iter().flatten() {
                side_files::give_to(&folder, name, id, &new_id)?;
            }
            move_tags(store, id, start_of(copies, id)?, new_id)?;
            rename_rows(copies, id, number)?;
        }
        Ok(())
    })
}

fn move_tags(store: &Reader, id: &str, started_at: Option<f64>, new_id: String) -> Result<()> {
    let has_tags = |all: &Tags| {
        all.sessions.get(id).is_some_and(|it| time::is_same(it.started_at.or(Some(0.0)), started_at))
    };
    if !has_tags(&Tags::read(store.home())?) {
        return Ok(());
    }
    Tags::change(store.home(), store.wait_policy(), |all| {
        let own = has_tags(all).then(|| all.sessions.remove(id)).flatten();
        all.sessions.extend(own.map(|own| (new_id, own)));
    })
}

fn rename_rows(kept: &Transaction, id: &str, number: u32) -> Result<()> {
    let own = [
        ("sessions", "id"),
        ("sessions", "parent_session_id"),
        ("messages", "session_id"),
        (COPIES, "session_id"),
    ];
    let others = Dependents::probe(kept)?.owned_tables();
    for (table, column) in others.iter().map(|(table, column)| (&**table, &**column)).chain(own) {
        let (table, column) = (quote(table), quote(column));
        kept.execute(
            &format!("UPDATE {table} SET {column} = ?1 || '~' || ?2 WHERE {column} = ?1"),
            (id, number),
        )?;
    }
    let ids = serde_json::json!([id]).to_string();
    kept.execute(
        &format!("UPDATE state_meta SET key = key || '~' || ?2 WHERE {STATE_OF_SESSIONS}"),
        (ids, number),
    )
    .map(drop)
}
