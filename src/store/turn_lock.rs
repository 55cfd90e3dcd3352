//! The lock that petasos holds on a conversation while it runs a turn in it. Hermes has none.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::wal_fault::WalFault;
use crate::error::OnPath;
use crate::platform::locks;
use crate::{Home, Result, files};

/// The lock file of the conversation that begins with `root_id`. Ids are any text, so it is named by a hash.
pub(crate) fn path(home: &Home, root_id: &str) -> PathBuf {
    home.own_path("locks").join(format!("{:x}.lock", Sha256::digest(root_id)))
}

/// Whether a turn holds the lock now. This creates nothing.
pub(crate) fn is_held(home: &Home, root_id: &str) -> bool {
    File::open(path(home, root_id))
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// A held lock. A child that inherits `file` keeps it held if this process dies.
///
/// The file is removed on release, unless its holder has left something in it for the next one.
#[derive(Debug)]
pub(crate) struct Lock {
    pub(crate) file: File,
    pub(crate) path: PathBuf,
}

impl Lock {
    /// `None` while somebody else holds it.
    pub(crate) fn try_take(path: &Path) -> Result<Option<Self>> {
        loop {
            let file = match files::open_lock_file(path) {
                Ok(file) => file,
                // Under root the new file is also handed to its owner, and may be gone again by then.
                Err(_) => files::open_lock_file(path)?,
            };
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) if locks::are_unavailable(&error) => {
                    return Err(WalFault::refuse_write(path));
                }
                Err(TryLockError::Error(error)) => return Err(error).on_path("lock", path),
            }
            // The last holder may have removed the file between our opening and locking it.
            let locked = file.metadata().on_path("lock", path)?;
            let named = files::if_present(fs::symlink_metadata(path)).on_path("lock", path)?;
            if named.is_some_and(|named| named.ino() == locked.ino()) {
                return Ok(Some(Self { file, path: path.to_owned() }));
            }
        }
    }
}

impl Lock {
    /// Lets the command's process inherit the lock, which is then held until both processes are gone.
    pub(crate) fn pass_to(&self, command: &mut std::process::Command) -> Result<()> {
        crate::platform::children::keep_open(command, self.file.try_clone().on_path("share", &self.path)?);
        Ok(())
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if self.file.metadata().is_ok_and(|file| file.len() == 0) {
            let _ = fs::remove_file(&self.path);
        }
        // Closing is not enough where something that Hermes left running has inherited the file.
        let _ = self.file.unlock();
    }
}
