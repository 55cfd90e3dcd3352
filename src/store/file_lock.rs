//! The lock on a file of our own, by which processes take turns: at a conversation, the trash, a repair, or a
//! temporary folder. Databases are locked in SQLite's way instead.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::WalFault;
use crate::platform::files::Identity;
use crate::platform::{children, locks};
use crate::{OnPath, Result, files};

/// What to do on a file system that has no locks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfUnsupported {
    Refuse,
    GoOn,
}

/// It is held until it is dropped.
#[derive(Debug)]
pub(crate) struct FileLock {
    pub(crate) file: File,
    pub(crate) path: PathBuf,
    is_temporary: bool,
}

impl FileLock {
    /// Makes the file if need be. `None` while somebody else holds it.
    pub(crate) fn try_take(path: &Path, if_unsupported: IfUnsupported) -> Result<Option<Self>> {
        loop {
            // Under root a new file is also handed to its owner, and may be gone again by then.
            let file = files::open_lock_file(path).or_else(|_| files::open_lock_file(path))?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) if if_unsupported == IfUnsupported::Refuse => {
                    let has_no_locks = locks::are_unavailable(&error);
                    return if has_no_locks {
                        Err(WalFault::refuse_write(path))
                    } else {
                        Err(error).on_path("lock", path)
                    };
                }
                _ => {}
            }
            // The last holder may have removed the file between our opening and locking it.
            if Identity::at(path) == Some(Identity::of(&file.metadata().on_path("lock", path)?)) {
                return Ok(Some(Self { file, path: path.to_owned(), is_temporary: false }));
            }
        }
    }

    /// The same for a file that goes with the lock, unless its holder leaves something in it for the next one.
    pub(crate) fn try_take_temporary(path: &Path) -> Result<Option<Self>> {
        let mut lock = Self::try_take(path, IfUnsupported::Refuse)?;
        lock.iter_mut().for_each(|lock| lock.is_temporary = true);
        Ok(lock)
    }

    /// Whether somebody holds it, or `None` if that cannot be told. This creates nothing.
    pub(crate) fn is_held(path: &Path) -> Option<bool> {
        match File::open(path).ok()?.try_lock_shared() {
            Err(TryLockError::Error(_)) => None,
            taken => Some(taken.is_err()),
        }
    }

    /// Lets the command's process inherit the lock, which is then held even if this process dies.
    pub(crate) fn pass_to(&self, command: &mut Command) -> Result<()> {
        self.file.try_clone().on_path("share", &self.path).map(|file| children::keep_open(command, file))
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        if self.is_temporary && self.file.metadata().is_ok_and(|file| file.len() == 0) {
            let _ = fs::remove_file(&self.path);
        }
        // Closing is not enough where something that Hermes left running has inherited the file.
        let _ = self.file.unlock();
    }
}
