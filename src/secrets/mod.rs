//! Finding the keys and passwords that have leaked into a home, and removing them. `docs/secrets.md` is the manual.
//!
//! A key itself never leaves this module. Others know it by an id, and see it masked.

mod copies;
mod key;
mod recognise;
mod scan;
mod scrub;
mod tables;

use serde::{Deserialize, Serialize};

use crate::Error;
pub(crate) use scan::find;
pub(crate) use scrub::scrub;

/// What stands where a key was. It has nothing that JSON would have to escape.
pub const MARKER: &str = "[key removed by petasos]";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Place {
    Store,
    Kept,
    Trash,
    SideFile,
}

/// One key in one row or file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The same for every finding of this key.
    pub key: String,
    pub kind: String,
    pub masked: String,
    pub session_id: Option<String>,
    pub message_id: Option<i64>,
    pub place: Place,
    /// `TABLE.COLUMN`, after the id of the entry if it is in the trash; or the path of a file.
    pub within: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Found {
    /// Those of one key stand together.
    pub findings: Vec<Finding>,
    /// What could not be looked through.
    pub warnings: Vec<Error>,
}

impl Found {
    pub fn by_key(&self) -> impl Iterator<Item = &[Finding]> {
        self.findings.chunk_by(|one, next| one.key == next.key)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scrubbed {
    /// The cells and files that were changed.
    pub scrubbed: u64,
    /// The files of the home in which one of the keys can still be read.
    pub copies_left: Vec<String>,
    /// What could not be changed, or not be looked through afterwards.
    pub warnings: Vec<Error>,
    /// Why the store may still have a key, if only in bytes that no row uses.
    pub stopped: Option<Error>,
}
