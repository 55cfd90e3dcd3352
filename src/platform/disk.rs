//! The file system under a path: its type and its free room.

use std::io;
use std::path::Path;

/// The bytes that this user can still write on the disk that holds `path`.
pub(crate) fn free_bytes(path: &Path) -> io::Result<u64> {
    let disk = nix::sys::statvfs::statvfs(path)?;
    #[allow(clippy::useless_conversion, reason = "the widths differ between systems")]
    Ok(u64::from(disk.blocks_available()).saturating_mul(u64::from(disk.fragment_size())))
}

/// The type of the file system that holds `path` or would hold it, such as `ext4` or `nfs4`.
pub(crate) fn file_system(path: &Path) -> Option<String> {
    type_at(&path.ancestors().find_map(|place| place.canonicalize().ok())?)
}

#[cfg(target_os = "linux")]
fn type_at(path: &Path) -> Option<String> {
    innermost_mount(&String::from_utf8_lossy(&std::fs::read("/proc/self/mounts").ok()?), path)
}

#[cfg(not(target_os = "linux"))]
fn type_at(path: &Path) -> Option<String> {
    Some(nix::sys::statfs::statfs(path).ok()?.filesystem_type_name().to_owned())
}

#[cfg(target_os = "linux")]
fn innermost_mount(table: &str, path: &Path) -> Option<String> {
    let mounts = table.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(1);
        let place = fields.next()?.replace("\\040", " ").replace("\\011", "\t").replace("\\134", "\\");
        path.starts_with(&place).then_some((place.len(), fields.next()?))
    });
    // Of two mounts on one place the later hides the earlier, and `max_by_key` keeps the last.
    mounts.max_by_key(|(depth, _)| *depth).map(|(_, kind)| kind.to_owned())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_and_latest_mount_names_the_type() {
        let table =
            "a / ext4 rw 0 0\nb /my\\040home autofs rw 0 0\nc /my\\040home nfs4 rw 0 0\nd /my tmpfs rw 0 0";
        assert_eq!(innermost_mount(table, Path::new("/my home/.hermes")).as_deref(), Some("nfs4"));
        assert_eq!(innermost_mount(table, Path::new("/mystery")).as_deref(), Some("ext4"));
    }
}
