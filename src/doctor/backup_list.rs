//! Listing the backups of a home, and removing the older ones among petasos' own.

use std::cmp::Reverse;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::backup::count_rows;
use super::backup_folder::{self, modified};
use super::{Backup, Doctor};
use crate::store::{Location, Reader, snapshot};
use crate::{Error, Home, OnPath, OnProgress, Result};

/// `20260101-120000`
const TIME_BYTES: usize = 15;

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
    /// Of the kept store.
    Kept,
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
    pub(super) fn backups(&self) -> Vec<BackupFile> {
        let folder = backup_folder::folder(self.reader.home());
        let describe = |path: PathBuf| {
            let created_at =
                modified(&path).and_then(|at| Some(at.duration_since(UNIX_EPOCH).ok()?.as_secs_f64()));
            let bytes = snapshot::bytes(&Location::of(path.clone()));
            BackupFile { kind: kind_of(&path, &folder), path, created_at, bytes }
        };
        backup_folder::candidates(self.reader.home()).into_iter().map(describe).collect()
    }

    /// Our own backups that go once there is a `new` one, which need not exist yet, with this many messages. The
    /// error says why one more is kept.
    fn surplus(
        &self,
        retain: NonZeroUsize,
        new: Option<&Path>,
        messages: u64,
    ) -> (Vec<BackupFile>, Option<Error>) {
        let place = |home: &Home| backup_folder::folder(home).canonicalize().ok();
        let home = self.reader.home();
        let all_kept =
            |cause| (Vec::new(), Some(Error::conflict("the older backups are all kept").because(cause)));
        let mut own = self.backups();
        own.retain(|it| it.kind == BackupKind::Backup && Some(&*it.path) != new);
        // The name has the time at which it was made, which a copy does not change.
        own.sort_by_cached_key(|it| {
            Reverse(it.path.file_name().map(|name| name.as_encoded_bytes()[..TIME_BYTES].to_vec()))
        });
        let mut surplus = own.split_off(own.len().min(retain.get() - 1));
        if surplus.is_empty() {
            return (surplus, None);
        } else if messages == 0 {
            return all_kept("the new one has no messages");
        }
        if home.profiles().iter().flatten().any(|other| {
            other.path() != home.path()
                && place(&if home.is_kept() { other.kept() } else { other.clone() }) == place(home)
        }) {
            return all_kept("another profile has its backups in the same folder");
        }
        let has_far_more = |it: &BackupFile| messages_in(&self.reader.of_file(&it.path)) > 2 * messages;
        let spared = surplus
            .iter()
            .position(has_far_more)
            .filter(|_| !own.iter().any(has_far_more))
            .map(|at| surplus.remove(at));
        let warning = spared.map(|it| {
            Error::conflict(format!("{} is kept too", it.path.display()))
                .because("it has over twice as many messages as the new backup, and may be their only copy")
                .with_hint("remove it yourself if you do not need them")
        });
        (surplus, warning)
    }

    /// What [`Self::backup_all`] would remove.
    pub(crate) fn plan_thinning(&self, retain: NonZeroUsize) -> Vec<BackupFile> {
        let both = [self.clone(), self.of_kept_store()];
        both.iter().flat_map(|it| it.surplus(retain, None, messages_in(&it.reader)).0).collect()
    }

    /// Also gives the backups that were removed.
    pub(super) fn backup_and_thin(
        &self,
        retain: NonZeroUsize,
        progress: OnProgress,
    ) -> Result<(Backup, Vec<BackupFile>)> {
        let mut new = self.backup(None, progress)?;
        if !new.warnings.is_empty() {
            new.warnings
                .push(Error::conflict("no older backup is removed").because("the new one has a fault"));
            return Ok((new, Vec::new()));
        }
        let (surplus, warning) = self.surplus(retain, Some(&new.path), new.messages);
        let mut removed = Vec::new();
        new.warnings.extend(warning);
        // Two runs at once must not remove each other's backup, so only what is older than ours goes.
        for old in surplus.into_iter().filter(|old| modified(&old.path) < modified(&new.path)) {
            match std::fs::remove_file(&old.path).on_path("remove", &old.path) {
                Ok(()) => removed.push(old),
                Err(error) => new.warnings.push(error),
            }
        }
        Ok((new, removed))
    }
}

/// 0 for a file that cannot be read.
fn messages_in(reader: &Reader) -> u64 {
    reader.connect(|store, _| count_rows(store)).ok().flatten().map_or(0, |(_, messages)| messages)
}

fn kind_of(path: &Path, folder: &Path) -> BackupKind {
    static OWN: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"^\d{8}-\d{6}(-\d+)?-(state|kept)\.db$").ok());
    let Ok(inside) = path.strip_prefix(folder) else { return BackupKind::Hermes };
    match inside.to_str().zip(OWN.as_ref()) {
        Some((name, own)) if own.is_match(name) && !path.is_symlink() => BackupKind::Backup,
        _ if inside.components().count() > 1 => BackupKind::SetAside,
        _ => BackupKind::Other,
    }
}
