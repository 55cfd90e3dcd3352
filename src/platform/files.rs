//! Files as the system has them: their identity, their owners and their modes.

use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::{fs, io};

use nix::unistd::{AccessFlags, access, geteuid};

/// Reading and writing at an offset, and making a link to a path.
pub(crate) use std::os::unix::fs::{FileExt, symlink};

/// What tells a file from every other that exists now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Identity {
    pub(crate) device: u64,
    pub(crate) inode: u64,
}

impl Identity {
    pub(crate) fn of(file: &Metadata) -> Self {
        Self { device: file.dev(), inode: file.ino() }
    }

    /// This opens nothing, so it drops no lock that the process has on the file.
    pub(crate) fn at(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(Self::of)
    }
}

/// It displays as its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct User(pub(crate) u32);

impl User {
    pub(crate) fn current() -> Self {
        Self(geteuid().as_raw())
    }

    pub(crate) fn owning(file: &Metadata) -> Self {
        Self(file.uid())
    }

    pub(crate) fn is_root(self) -> bool {
        self.0 == 0
    }
}

impl std::fmt::Display for User {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match nix::unistd::User::from_uid(self.0.into()) {
            Ok(Some(user)) => out.write_str(&user.name),
            _ => write!(out, "{}", self.0),
        }
    }
}

/// The bits that `chmod` sets.
pub(crate) fn mode(file: &Metadata) -> u32 {
    file.mode() & 0o7777
}

pub(crate) fn have_same_group(one: &Metadata, other: &Metadata) -> bool {
    one.gid() == other.gid()
}

/// Gives `path` the user and the group of `model`. A link is not followed.
pub(crate) fn give_like(path: &Path, model: &Metadata) -> io::Result<()> {
    match fs::symlink_metadata(path).map(|file| (file.uid(), file.gid())) {
        Ok(owner) if owner == (model.uid(), model.gid()) => Ok(()),
        _ => std::os::unix::fs::lchown(path, Some(model.uid()), Some(model.gid())),
    }
}

/// Unix seconds and nanoseconds.
pub(crate) fn modified(file: &Metadata) -> (i64, i64) {
    (file.mtime(), file.mtime_nsec())
}

/// Options with which a new file is its owner's alone.
pub(crate) fn private() -> OpenOptions {
    File::options().mode(0o600).clone()
}

/// The same, for a name that must not be a link.
pub(crate) fn private_and_direct() -> OpenOptions {
    private().custom_flags(libc::O_NOFOLLOW).clone()
}

pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)
}

/// Fails with the system's reason, in words that have no error number.
pub(crate) fn check_writable(path: &Path) -> io::Result<()> {
    access(path, AccessFlags::W_OK)
        .map_err(|errno| io::Error::new(io::Error::from(errno).kind(), errno.desc()))
}

/// Whether this user may run the file, or enter the folder.
pub(crate) fn is_executable(path: &Path) -> bool {
    access(path, AccessFlags::X_OK).is_ok()
}
