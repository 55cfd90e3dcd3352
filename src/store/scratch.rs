//! Temporary folders for copies of a store. One that a killed process left is removed by the next.

use std::fs;
use std::io::Write;
use std::path::Path;

use tempfile::TempDir;

use super::{FileLock, IfUnsupported};
use crate::platform::files::User;
use crate::{OnPath, Result};

const PREFIXES: [&str; 2] = ["petasos-", ".petasos-"];
/// It is locked for as long as the folder is in use, and gets its content only once it is locked.
const MARKER: &str = ".in-use";

/// The folder is removed when this is dropped.
#[derive(Debug)]
pub(crate) struct Scratch {
    // Closed first: NFS cannot remove a folder in which a file is open.
    _marker: Option<FileLock>,
    folder: TempDir,
}

impl Scratch {
    /// `prefix` starts with `petasos-` or `.petasos-`.
    pub(crate) fn new(parent: &Path, prefix: &str) -> Result<Self> {
        remove_abandoned(parent);
        let folder =
            tempfile::Builder::new().prefix(prefix).tempdir_in(parent).on_path("write in", parent)?;
        let marker = FileLock::try_take(&folder.path().join(MARKER), IfUnsupported::GoOn)?;
        if let Some(marker) = marker.as_ref().filter(|it| FileLock::is_held(&it.path) == Some(true)) {
            (&marker.file).write_all(b"petasos\n").on_path("write in", parent)?;
        }
        Ok(Self { _marker: marker, folder })
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn remove_abandoned(parent: &Path) {
    let us = User::current();
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name();
        if !PREFIXES.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
            || !entry.metadata().is_ok_and(|folder| folder.is_dir() && User::owning(&folder) == us)
        {
            continue;
        }
        let marker = entry.path().join(MARKER);
        if super::location::bytes(&marker) > 0 && FileLock::is_held(&marker) == Some(false) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
