//! The lock that petasos holds on a conversation while it runs a turn in it. Hermes has none.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use sha2::{Digest, Sha256};

use crate::Home;

/// The lock file of the conversation that begins with `root_id`. Ids are any text, so it is named by a hash.
pub(crate) fn path(home: &Home, root_id: &str) -> PathBuf {
    home.own_path("locks").join(format!("{:x}.lock", Sha256::digest(root_id)))
}

/// Whether a turn holds the lock now. This creates nothing.
pub(crate) fn is_held(home: &Home, root_id: &str) -> bool {
    File::open(path(home, root_id))
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
