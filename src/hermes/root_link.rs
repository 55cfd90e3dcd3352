//! Keeping Hermes' root in place while it runs in a temporary home.
//!
//! Outside `~/.hermes`, Hermes takes the folder above `profiles/NAME` for its root, and looks there for the
//! packages of a managed install, local models and shared sign-ins. So it reaches a temporary home through
//! a link in the real `profiles`. The link's name starts with a dot, which no profile's does.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::Program;
use crate::platform::files::symlink;
use crate::{Home, OnPath, Result, files};

/// The path that `HERMES_HOME` should give for `folder`, a temporary home with a name of its own.
pub(crate) fn make(program: &Program, home: &Home, folder: &Path) -> Result<PathBuf> {
    // A container may see nothing but the home itself.
    if home.has_default_root() || program.source().is_none() {
        return Ok(folder.to_owned());
    }
    let link = path(home, folder);
    if !link.is_symlink() {
        files::make_private_folder(files::folder_of(&link))?;
        symlink(folder, &link).on_path("create", &link)?;
    }
    Ok(link)
}

pub(crate) fn path(home: &Home, folder: &Path) -> PathBuf {
    let mut name = OsString::from(".petasos-");
    name.push(folder.file_name().unwrap_or_default());
    home.root().join("profiles").join(name)
}

pub(crate) fn remove(home: &Home, folder: &Path) {
    let _ = fs::remove_file(path(home, folder));
}
