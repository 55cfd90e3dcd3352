//! Links to a parent that is gone, or that lead in a circle. Hermes lists no such session.

use std::collections::{HashMap, HashSet};

use rusqlite::Connection;

use crate::Result;
use crate::doctor::{CheckContext, Finding, Fix, Reach, counted, some_of};
use crate::store::{Cells, Queries};

const CHECK: &str = "lineage";

pub(in crate::doctor) fn check(context: &CheckContext) -> Result<Vec<Finding>> {
    if context.reach == Reach::Quick {
        return Ok(Vec::new());
    }
    context.look(|store| {
        let mut ids = Vec::new();
        for rowid in broken_links(store)? {
            ids.extend(store.texts("SELECT id FROM sessions WHERE rowid = ?", [rowid])?);
        }
        Ok(vec![if ids.is_empty() {
            Finding::ok(CHECK, "no link to a parent session is broken")
        } else {
            Finding::error(
                CHECK,
                format!("a broken link hides {} from Hermes", counted(ids.len() as u64, "session")),
            )
            .because(format!(
                "the parent is gone, or is its own descendant, for {}; no message is lost",
                some_of(&ids)
            ))
            .fixed_by(Fix::DetachChildren)
        }])
    })
}

/// The row ids of the sessions to make roots: those whose parent is gone, and the oldest in each circle.
pub(in crate::doctor) fn broken_links(store: &Connection) -> Result<Vec<i64>> {
    // Both sides come from indexes. The column itself lies behind the system prompt.
    let links = "SELECT child.rowid, parent.rowid FROM sessions AS child
                 LEFT JOIN sessions AS parent ON parent.id = child.parent_session_id
                 WHERE child.parent_session_id IS NOT NULL";
    let links = store.all(links, [], |row| (row.integer(0).unwrap_or(0), row.integer(1)))?;
    let parents: HashMap<_, _> = links.iter().copied().collect();
    let (mut broken, mut seen) = (Vec::new(), HashSet::new());
    for (child, parent) in links {
        broken.extend(parent.is_none().then_some(child));
        let (mut path, mut next) = (Vec::new(), Some(child));
        while let Some(session) = next.filter(|session| seen.insert(*session)) {
            path.push(session);
            next = parents.get(&session).copied().flatten();
        }
        broken.extend(path.into_iter().skip_while(|session| Some(*session) != next).min());
    }
    broken.sort_unstable();
    Ok(broken)
}
