//! Listing the backups of a home, and removing the older ones among petasos' own.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{Backup, Doctor, backup_folder};
use crate::store::{Location, snapshot};
use crate::{Error, OnPath, OnProgress, Result};

/// Who made a backup.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum BackupKind {
    /// `petasos backup`, with a name of its own choosing. Only these are ever thinned.
    Backup,
    /// The files that a repair or a restore found, which may be damaged.
    SetAside,
    /// A snapshot of Hermes, or a copy beside the store.
    Hermes,
    /// A file that somebody else put in petasos' folder, or renamed there.
    Other,
}

/// A file that may be a backup of the store. Nothing in it has been checked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BackupFile {
    #[serde(serialize_with = "super::backup::lossy")]
    pub path: PathBuf,
    /// When the file was last changed.
    pub created_at: Option<f64>,
    pub bytes: u64,
    pub kind: BackupKind,
}

impl Doctor {
    /// The backups in the home, the newest first.
    pub(crate) fn backups(&self) -> Vec<BackupFile> {
        let folder = backup_folder::folder(self.reader.home());
        let describe = |path: PathBuf| {
            let changed = path.metadata().and_then(|file| file.modified()).ok();
            let created_at =
                changed.and_then(|at| at.duration_since(UNIX_EPOCH).ok()).map(|it| it.as_secs_f64());
            let bytes = snapshot::bytes(&Location::of(path.clone()));
            BackupFile { kind: kind_of(&path, &folder), path, created_at, bytes }
        };
        backup_folder::candidates(self.reader.home()).into_iter().map(describe).collect()
    }

    /// Our own backups beyond the newest `retain`. The `new` one counts as the newest whatever the clock said,
    /// also before it is made.
    pub(crate) fn surplus_backups(&self, retain: NonZeroUsize, new: Option<&Path>) -> Vec<BackupFile> {
        let own =
            self.backups().into_iter().filter(|it| it.kind == BackupKind::Backup && Some(&*it.path) != new);
        own.skip(retain.get() - 1).collect()
    }

    /// Also gives the backups that were removed. None is, unless the new one is whole and holds something.
    pub(crate) fn backup_and_thin(
        &self,
        retain: NonZeroUsize,
        progress: OnProgress,
    ) -> Result<(Backup, Vec<BackupFile>)> {
        let mut new = self.backup(None, progress)?;
        let mut surplus = self.surplus_backups(retain, Some(&new.path));
        if !surplus.is_empty() && (new.messages == 0 || !new.warnings.is_empty()) {
            let cause =
                if new.messages == 0 { "the new one has no messages" } else { "the new one has a fault" };
            new.warnings.push(Error::conflict("the older backups are all kept").because(cause));
            surplus.clear();
        }
        // Two runs at once must not remove each other's backup, so only what is older than ours goes.
        surplus.retain(|old| {
            let is_older =
                || old.path.metadata().and_then(|it| Ok(it.modified()? < new.path.metadata()?.modified()?));
            is_older().unwrap_or(false)
        });
        let mut failures = Vec::new();
        surplus.retain(|old| {
            std::fs::remove_file(&old.path)
                .on_path("remove", &old.path)
                .map_err(|error| failures.push(error))
                .is_ok()
        });
        new.warnings.extend(failures);
        Ok((new, surplus))
    }
}

fn kind_of(path: &Path, folder: &Path) -> BackupKind {
    static OWN: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"^\d{8}-\d{6}(-\d+)?-state\.db$").ok());
    let Ok(inside) = path.strip_prefix(folder) else { return BackupKind::Hermes };
    match inside.to_str().zip(OWN.as_ref()) {
        Some((name, own)) if own.is_match(name) && !path.is_symlink() => BackupKind::Backup,
        _ if inside.components().count() > 1 => BackupKind::SetAside,
        _ => BackupKind::Other,
    }
}
