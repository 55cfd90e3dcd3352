//! Reading a store whose last write was interrupted. A reader must not roll that back, so it does so in a copy.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{FileState, Location, Scratch, failure, snapshot};
use crate::{Cancel, Result};

const JOURNAL_MAGIC: [u8; 8] = [0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7];

/// Whether the database may hold pages of a write that has not committed. A writer gives its journal this
/// header just before it touches the database.
pub(super) fn has_header(location: &Location) -> bool {
    let mut header = [0; 8];
    File::open(&location.journal).and_then(|mut it| it.read_exact(&mut header)).is_ok()
        && header == JOURNAL_MAGIC
}

/// A private copy in which the interrupted write is undone.
#[derive(Debug)]
pub(super) struct RolledBack {
    made_from: FileState,
    folder: Scratch,
}

impl RolledBack {
    /// Reuses the copy in `latest`, or makes one. The caller holds the process lock but no lock, since the copy can
    /// take longer than a restarting Hermes waits. If Hermes comes meanwhile, that is a busy error.
    pub(super) fn get(
        latest: &Mutex<Option<Arc<Self>>>,
        store: &Location,
        cancel: &Cancel,
    ) -> Result<Arc<Self>> {
        let (mut latest, made_from) = (latest.lock(), FileState::of(store));
        if let Some(copy) = latest.as_ref().filter(|copy| copy.made_from == made_from) {
            return Ok(copy.clone());
        }
        *latest = None;
        let copy = Self { made_from, folder: Scratch::new(&std::env::temp_dir(), "petasos-")? };
        let copied = snapshot::copy_raw(store, &Location::of(copy.path()), cancel);
        if made_from.journal.is_none() || FileState::of(store) != made_from {
            return Err(failure::locked());
        }
        copied?;
        snapshot::open(&copy.path(), cancel)?.execute_batch("SELECT count(*) FROM sqlite_master")?;
        Ok(latest.insert(Arc::new(copy)).clone())
    }

    pub(super) fn path(&self) -> PathBuf {
        self.folder.path().join("copy")
    }
}
