//! The Unix calls of the command line and the browser.

pub mod handover;
pub mod input;
pub mod signals;

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::{Path, PathBuf};

/// Stdout, or the terminal itself where stdout is captured, as it is in `$(petasos pick)`.
pub fn terminal_output() -> io::Result<File> {
    if io::stdout().is_terminal() {
        return Ok(io::stdout().as_fd().try_clone_to_owned()?.into());
    }
    File::options().write(true).open("/dev/tty")
}

/// `sudo` can keep the user's HOME. So root hands what it made under `existing` to that folder's owner.
pub fn give_to_user(folder: &Path, existing: &Path) -> io::Result<()> {
    let user = existing.metadata()?;
    if !nix::unistd::geteuid().is_root() || user.uid() == 0 {
        return Ok(());
    }
    let files = std::fs::read_dir(folder)?.flatten().map(|file| file.path());
    // A file with a second name could be anybody's.
    let logs =
        files.filter(|path| path.symlink_metadata().is_ok_and(|file| file.is_file() && file.nlink() == 1));
    let folders = folder.ancestors().take_while(|place| *place != existing).map(PathBuf::from);
    logs.chain(folders).try_for_each(|path| lchown(path, Some(user.uid()), Some(user.gid())))
}
