//! Temporary folders for copies of a store. One that a killed process left is removed by the next.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use tempfile::TempDir;

use crate::Result;
use crate::error::OnPath;

const PREFIXES: [&str; 2] = ["petasos-", ".petasos-"];
/// It is locked for as long as the folder is in use, and gets its content only once it is locked.
const MARKER: &str = ".in-use";

/// The folder is removed when this is dropped.
#[derive(Debug)]
pub(crate) struct Scratch {
    // Closed first: NFS cannot remove a folder in which a file is open.
    _marker: File,
    folder: TempDir,
}

impl Scratch {
    /// `prefix` starts with `petasos-` or `.petasos-`.
    pub(crate) fn new(parent: &Path, prefix: &str) -> Result<Self> {
        remove_abandoned(parent);
        let folder =
            tempfile::Builder::new().prefix(prefix).tempdir_in(parent).on_path("write in", parent)?;
        let mut marker = File::create_new(folder.path().join(MARKER)).on_path("write in", parent)?;
        if marker.try_lock().is_ok() {
            marker.write_all(b"petasos\n").on_path("write in", parent)?;
        }
        Ok(Self { _marker: marker, folder })
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn remove_abandoned(parent: &Path) {
    let us = nix::unistd::geteuid().as_raw();
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name();
        if !PREFIXES.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
            || !entry.metadata().is_ok_and(|folder| folder.is_dir() && folder.uid() == us)
        {
            continue;
        }
        let marker = File::options().read(true).write(true).open(entry.path().join(MARKER));
        let is_abandoned = marker
            .is_ok_and(|marker| marker.metadata().is_ok_and(|it| it.len() > 0) && marker.try_lock().is_ok());
        if is_abandoned {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
