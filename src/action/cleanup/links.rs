//! Tying a child to its parent again.
//!
//! The two can lie in different entries of the trash, and come back in either order. A link with one end
//! missing waits in `links.json` beside the entries.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::store::Transaction;
use crate::{OnPath, Result, files, versioned};

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Link {
    pub(super) child: String,
    pub(super) parent: String,
}

impl Link {
    /// Returns whether both ends are in the store. A child that has found another parent keeps it.
    pub(super) fn tie(&self, transaction: &Transaction) -> Result<bool> {
        // In the kept store a child names its parent whether or not that is kept.
        for id in [&self.child, &self.parent].into_iter().take(if transaction.home.is_kept() { 1 } else { 2 })
        {
            if !transaction.has_session(id)? {
                return Ok(false);
            }
        }
        let sql = "UPDATE sessions SET parent_session_id = ? WHERE id = ? AND parent_session_id IS NULL";
        transaction.execute(sql, (&self.parent, &self.child)).map(|_| true)
    }
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    #[serde(default)]
    links: BTreeSet<Link>,
}

fn path(trash: &Path) -> PathBuf {
    trash.join("links.json")
}

pub(super) fn read_waiting(trash: &Path) -> Result<BTreeSet<Link>> {
    let path = path(trash);
    let Some(bytes) = files::if_present(fs::read(&path)).on_path("read", &path)? else {
        return Ok(BTreeSet::new());
    };
    let hint = "move the file away, which loses only links between branches";
    versioned::parse(&path, &bytes, VERSION, hint).map(|stored: Stored| stored.links)
}

pub(super) fn write_waiting(trash: &Path, links: BTreeSet<Link>) -> Result<()> {
    let path = path(trash);
    if links.is_empty() {
        return files::if_present(fs::remove_file(&path)).on_path("remove", &path).map(drop);
    }
    versioned::write(&path, &Stored { version: VERSION, links })
}
