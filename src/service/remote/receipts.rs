//! On the serving side: a file for each action, by which it runs at most once and its outcome outlasts the link.
//!
//! The file is locked while the action runs. It is empty until that begins, has one byte from then on, and at last has the answer.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::value::RawValue;

use super::protocol::{Token, raw};
use crate::platform::files::FileExt;
use crate::service::decode;
use crate::store::{FileLock, IfUnsupported};
use crate::{Error, ErrorKind, OnPath, Result};

pub(super) const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);

pub(super) struct Receipts(PathBuf);

impl Receipts {
    pub(super) fn in_folder(state: &Path) -> Self {
        Self(state.join("receipts"))
    }

    pub(super) fn path(&self, token: &Token) -> PathBuf {
        self.0.join(token.as_str())
    }

    /// The answer for this token, which `work` gives if there is none yet. `None` while another process works on it.
    pub(super) fn once(
        &self,
        token: &Token,
        work: impl FnOnce() -> Result<Box<RawValue>>,
    ) -> Result<Option<Box<RawValue>>> {
        self.remove_old();
        let path = self.path(token);
        let Some(lock) = FileLock::try_take(&path, IfUnsupported::GoOn)? else { return Ok(None) };
        let mut stored = String::new();
        std::io::Read::read_to_string(&mut &lock.file, &mut stored).on_path("read", &path)?;
        if !stored.is_empty() {
            let stopped = Error::new(ErrorKind::Incomplete, "the action began, and its outcome is unknown")
                .because("petasos on the host ended before it could record the outcome")
                .with_hint("look at the conversation before you try again");
            return decode(&stored).or_else(|_| raw(&Err::<(), _>(stopped))).map(Some);
        }
        // This takes no space, so a delete can still free a full disk.
        lock.file.set_len(1).on_path("write", &path)?;
        let answer = work()?;
        let _ = lock.file.write_all_at(answer.get().as_bytes(), 0);
        Ok(Some(answer))
    }

    fn remove_old(&self) {
        for file in fs::read_dir(&self.0).into_iter().flatten().flatten() {
            let modified = file.metadata().and_then(|it| it.modified());
            if modified.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > KEPT_FOR)) {
                let _ = fs::remove_file(file.path());
            }
        }
    }
}
