//! The file system under a path: its type, its free room, and making writes last.

use std::fs::File;
use std::io;
use std::path::Path;

use super::system;

/// The bytes that this user can still write on the disk that holds `path`.
pub(crate) fn free_bytes(path: &Path) -> io::Result<u64> {
    system::free_bytes(path)
}

/// The type of the file system that holds `path` or would hold it, such as `ext4` or `nfs4`.
pub(crate) fn file_system(path: &Path) -> Option<String> {
    system::mount(&path.ancestors().find_map(|place| place.canonicalize().ok())?).map(|(kind, _)| kind)
}

/// Makes what was written to `file` survive a power cut. Use it in place of [`File::sync_all`].
pub(crate) fn sync(file: &File) -> io::Result<()> {
    system::sync(file)
}

/// Has the system start writing `file` to the disk, and drop from its cache what is there already. It does not
/// wait, and only [`sync`] tells of a failure.
pub(crate) fn write_behind(file: &File) {
    system::write_behind(file);
}
