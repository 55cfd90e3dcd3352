//! The private folder of one run. It is locked while the run lasts, so a later run can tell a stale one.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::merge_back::MergeBack;
use super::traces;
use crate::hermes::root_link;
use crate::store::FileLock;
use crate::{Error, Home, OnPath, Result, WaitPolicy, files};

const PREFIX: &str = "run-";
const DIGITS: usize = 16;
pub(super) const THROW_AWAY: &str = ".throw-away";

/// Removed when dropped, once what Hermes made in it has been moved to the real home.
#[derive(Debug)]
pub(crate) struct RunFolder {
    pub(super) path: PathBuf,
    pub(super) lock: FileLock,
    pub(super) home: Home,
    closed: bool,
}

impl RunFolder {
    /// Hermes keeps to a home whose parent is named `profiles`, whatever profile is active. Inside the
    /// real home, it is also on the file system where Hermes' atomic writes must land.
    pub(super) fn parent(home: &Home) -> PathBuf {
        home.own_path("profiles")
    }

    pub(crate) fn create(home: &Home) -> Result<Self> {
        Self::sweep(home);
        loop {
            if let Some(folder) = Self::claim(home, &format!("{PREFIX}{:0DIGITS$x}", fastrand::u64(..)))? {
                return files::make_private_folder(&folder.path).map(|()| folder);
            }
        }
    }

    /// A place for a store that must not reach the real home.
    pub(crate) fn throw_away_home(&self) -> PathBuf {
        self.path.join(THROW_AWAY)
    }

    /// Where the files of this run go that cannot go into the real home.
    pub(super) fn rescue_folder(&self) -> PathBuf {
        self.home.own_path("rescued").join(self.path.file_name().unwrap_or_default())
    }

    fn claim(home: &Home, name: &str) -> Result<Option<Self>> {
        let path = Self::parent(home).join(name);
        let lock = FileLock::try_take_temporary(&path.with_extension("lock"))?;
        Ok(lock.map(|lock| Self { path, lock, home: home.clone(), closed: false }))
    }

    /// Closes the folders of runs that were killed.
    fn sweep(home: &Home) {
        let is_ours = |name: &String| {
            let digits = name.strip_prefix(PREFIX).unwrap_or_default();
            digits.len() == DIGITS && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
        };
        let entries = fs::read_dir(Self::parent(home)).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| Some(entry.path().file_stem()?.to_str()?.to_owned()));
        for name in names.filter(is_ours).collect::<BTreeSet<_>>() {
            drop(Self::claim(home, &name));
        }
    }

    /// Returns what the user should know. A folder whose files could not all be moved is kept.
    pub(super) fn close(&mut self) -> Vec<Error> {
        let mut warnings = Vec::new();
        if !std::mem::replace(&mut self.closed, true)
            && let Err(error) = self.empty_and_remove(&mut warnings)
        {
            warnings.push(
                error.context(format!(
                    "cannot clean up {}, so a later run will try again",
                    self.path.display()
                )),
            );
        }
        warnings
    }

    fn empty_and_remove(&self, warnings: &mut Vec<Error>) -> Result<()> {
        let path: &Path = &self.path;
        root_link::remove(&self.home, path);
        match files::if_present(fs::symlink_metadata(path)).on_path("read", path)? {
            None => Ok(()),
            Some(entry) if !entry.is_dir() => fs::remove_file(path).on_path("remove", path),
            Some(_) => {
                let began =
                    self.lock.file.metadata().and_then(|lock| lock.modified()).on_path("read", path)?;
                let left = traces::remove(&self.home, path, began).err();
                warnings.extend(
                    left.map(|error| error.context("a session still names the temporary home of this run")),
                );
                // Two runs that end together may both have made the same file.
                let closing = Self::parent(&self.home).join("closing.lock");
                let _alone = WaitPolicy::default().retry(|| {
                    FileLock::try_take_temporary(&closing)?
                        .ok_or_else(|| Error::busy("another run is still cleaning up"))
                })?;
                let aside = self.rescue_folder();
                MergeBack { overlay: path, home: self.home.path(), aside: &aside, began, warnings }.run()?;
                // This removes links, and never follows one.
                fs::remove_dir_all(path).on_path("remove", path)
            }
        }
    }
}

impl Drop for RunFolder {
    fn drop(&mut self) {
        self.close().iter().for_each(|warning| tracing::warn!("{warning}"));
    }
}
