//! Where a store is, and what state it is in.

use serde::{Deserialize, Serialize};

use super::expiry::{self, Outlook};
use crate::Error;
use crate::platform::disk;
use crate::store::{Holders, JournalMode, Reader, holders, location, read_lock};

/// The state of a store and its home.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Status {
    pub home: String,
    pub profile: String,
    pub store: String,
    /// The real file, where `state.db` is a link.
    pub link_target: Option<String>,
    pub exists: bool,
    pub bytes: u64,
    pub wal_bytes: u64,
    /// The number in `schema_version`.
    pub schema: Option<i64>,
    pub journal_mode: Option<JournalMode>,
    pub file_system: Option<String>,
    pub holders: Holders,
    /// The version of the SQLite inside petasos.
    #[serde(deserialize_with = "crate::wire::name")]
    pub sqlite: crate::wire::Name,
    /// What Hermes will delete by itself.
    pub retention: Option<Outlook>,
    /// Why the store cannot be read.
    pub error: Option<Error>,
}

/// Reports all that can be found out, even about a store that will not open.
pub fn status(reader: &Reader) -> Status {
    let (home, store) = (reader.home(), reader.home().store_path());
    let location = reader.location();
    let schema = reader.read(|db| db.version());
    let real_file = location.as_ref().map(|location| location.database.as_path());
    Status {
        home: home.path().display().to_string(),
        profile: home.profile().to_owned(),
        store: store.display().to_string(),
        link_target: real_file.filter(|_| store.is_symlink()).map(|target| target.display().to_string()),
        exists: location.is_some(),
        bytes: location::bytes(&store),
        wal_bytes: location.as_ref().map_or(0, |location| location::bytes(&location.wal)),
        schema: schema.clone().ok().flatten(),
        journal_mode: location.as_ref().filter(|location| location.bytes() > 0).and_then(read_lock::mode_of),
        file_system: disk::file_system(real_file.unwrap_or(&store)),
        holders: location.as_ref().map(holders::of).unwrap_or_default(),
        sqlite: rusqlite::version(),
        retention: schema.as_ref().ok().and_then(|_| reader.read(expiry::outlook).ok()),
        error: schema.err(),
    }
}
