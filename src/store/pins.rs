//! `.petasos/pins.json`: pins for stores that have no `pinned` column.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Feature, Queries, ReadTransaction, Transaction};
use crate::{Home, OnPath, Result, files, versioned};

const VERSION: u32 = 1;
/// Each `parent` that was compressed, with the `child` that continues it.
const CONTINUATIONS: &str = "sessions AS child JOIN sessions AS parent ON parent.id = child.parent_session_id
    WHERE child.parent_session_id > '' AND parent.end_reason = 'compression' AND child.source != 'tool' AND NOT EXISTS (
        SELECT 1 FROM json_each(iif(json_valid(child.model_config), child.model_config, '{}'))
        WHERE key IN ('_branched_from', '_delegate_from', '_reset_from') AND value = parent.id)";

/// A conversation is pinned if any of its segments is named here, so a pin outlasts later compression.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Pins {
    pub(crate) sessions: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    #[serde(default)]
    sessions: BTreeSet<String>,
}

impl Pins {
    pub(crate) fn path(home: &Home) -> PathBuf {
        home.own_path("pins.json")
    }

    pub(crate) fn read(home: &Home) -> Result<Self> {
        let path = Self::path(home);
        let Some(bytes) = files::if_present(fs::read(&path)).on_path("read the pins in", &path)? else {
            return Ok(Self::default());
        };
        let hint = "correct the file, or move it away to start afresh";
        let Stored { sessions, .. } = versioned::parse(&path, &bytes, VERSION, hint)
            .map_err(|error| error.with_message(format!("cannot read the pins in {}", path.display())))?;
        Ok(Self { sessions })
    }

    /// The sessions named here that could be pinned in this store's own column.
    pub(crate) fn waiting_for_column(db: &ReadTransaction) -> Result<Vec<String>> {
        if !db.schema.has(Feature::Pins) {
            return Ok(Vec::new());
        }
        db.own_pins().present_in(db)
    }

    /// The sessions named here that the store has. Others may come back with a backup.
    pub(crate) fn present_in(&self, db: &ReadTransaction) -> Result<Vec<String>> {
        let sql = "SELECT id FROM sessions WHERE id IN (SELECT value FROM json_each(?))";
        db.connection.texts(sql, [serde_json::json!(self.sessions).to_string()])
    }

    pub(crate) fn add_to_file(home: &Home, ids: &[String]) -> Result<()> {
        let mut pins = Self::read(home)?;
        pins.sessions.extend(ids.iter().cloned());
        pins.write(home)
    }

    pub(super) fn remove_from_file(home: &Home, is_removed: impl Fn(&String) -> bool) -> Result<()> {
        let mut pins = Self::read(home)?;
        pins.sessions.retain(|id| !is_removed(id));
        pins.write(home)
    }

    /// Sets the column on these sessions, and on the segments before and after each, as Hermes' own pin does.
    pub(crate) fn set_column(transaction: &Transaction, ids: &[String]) -> Result<()> {
        let sql = format!(
            "WITH RECURSIVE link(earlier, later) AS (SELECT parent.id, child.id FROM {CONTINUATIONS}),
             segment(id) AS (
                 SELECT value FROM json_each(?)
                 UNION SELECT iif(earlier = id, later, earlier) FROM segment JOIN link ON id IN (earlier, later))
             UPDATE sessions SET pinned = 1 WHERE id IN segment"
        );
        transaction.execute(&sql, [serde_json::json!(ids).to_string()]).map(drop)
    }

    /// The pinned segments whose continuation is not. Up to 0.21, a compression does not pass the pin on.
    pub(crate) fn not_passed_on(db: &ReadTransaction) -> Result<Vec<String>> {
        if !db.schema.has(Feature::Pins) {
            return Ok(Vec::new());
        }
        let sql = format!("SELECT parent.id FROM {CONTINUATIONS} AND parent.pinned AND NOT child.pinned");
        db.connection.texts(&sql, [])
    }

    /// The caller is inside a write transaction, which keeps two writers of this file apart.
    pub(crate) fn write(&self, home: &Home) -> Result<()> {
        let path = Self::path(home);
        files::make_private_folder(files::folder_of(&path))?;
        versioned::write(&path, &Stored { version: VERSION, sessions: self.sessions.clone() })
    }
}
