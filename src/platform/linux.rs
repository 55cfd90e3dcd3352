//! Linux, where `/proc` tells nearly everything.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};
use nix::unistd::{Pid, SysconfVar, sysconf};

use super::processes::{DeletedFile, Living, OpenFile, Search, identity};

pub(super) fn free_bytes(path: &Path) -> io::Result<u64> {
    let disk = nix::sys::statvfs::statvfs(path)?;
    #[allow(clippy::useless_conversion, reason = "the widths differ between processors")]
    Ok(u64::from(disk.blocks_available()).saturating_mul(u64::from(disk.fragment_size())))
}

/// The type of the file system, and its options with commas between them.
pub(super) fn mount(path: &Path) -> Option<(String, String)> {
    innermost_mount(&String::from_utf8_lossy(&fs::read("/proc/self/mounts").ok()?), path)
}

fn innermost_mount(table: &str, path: &Path) -> Option<(String, String)> {
    let mounts = table.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(1);
        let place = fields.next()?.replace("\\040", " ").replace("\\011", "\t").replace("\\134", "\\");
        path.starts_with(&place).then_some((place.len(), fields.next()?, fields.next()?))
    });
    // Of two mounts on one place the later hides the earlier, and `max_by_key` keeps the last.
    mounts.max_by_key(|(depth, ..)| *depth).map(|(_, kind, options)| (kind.into(), options.into()))
}

pub(super) fn sync(file: &File) -> io::Result<()> {
    file.sync_all()
}

pub(super) fn write_behind(file: &File) {
    let _ = posix_fadvise(file, 0, 0, PosixFadviseAdvice::POSIX_FADV_DONTNEED);
}

pub(super) fn variables(pid: u32) -> Option<Vec<String>> {
    let bytes = fs::read(format!("/proc/{pid}/environ")).ok()?;
    Some(String::from_utf8_lossy(&bytes).split('\0').map(Into::into).collect())
}

pub(super) fn arguments(pid: u32) -> Vec<String> {
    let line = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&line).split_terminator('\0').map(str::to_owned).collect()
}

/// Whoever can see a process here can see its arguments.
pub(super) fn program_without_arguments(_pid: u32) -> Option<String> {
    None
}

/// The user as whom it opens files, which is the last of its four.
pub(super) fn user(pid: u32) -> Option<u32> {
    let status = fs::read(format!("/proc/{pid}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    status.lines().find_map(|line| line.strip_prefix("Uid:"))?.split_whitespace().last()?.parse().ok()
}

pub(super) fn boot_id() -> Option<String> {
    Some(fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?.trim().to_owned())
}

pub(super) fn pid_namespace() -> Option<u64> {
    Some(fs::metadata("/proc/self/ns/pid").ok()?.ino())
}

pub(super) fn living(mark: &str) -> Vec<Living> {
    let read = |pid: u32| {
        let parent = Some(parent(pid)?);
        let variables = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        let is_marked = variables.split(|byte| *byte == 0).any(|variable| variable == mark.as_bytes());
        Some(Living { pid: Pid::from_raw(pid.try_into().ok()?), parent, is_marked })
    };
    all_pids().into_iter().flatten().filter_map(read).collect()
}

/// `None` for a process that has ended, even if nobody has collected it.
fn parent(pid: u32) -> Option<Pid> {
    let fields = stat(pid).filter(|fields| !is_zombie(fields))?;
    Some(Pid::from_raw(fields.get(1)?.parse().ok()?))
}

pub(super) fn has_ended(pid: u32) -> bool {
    stat(pid).is_some_and(|fields| is_zombie(&fields))
}

pub(super) fn started_at(pid: u32) -> Option<f64> {
    let ticks: f64 = stat(pid)?.get(19)?.parse().ok()?;
    let system = fs::read_to_string("/proc/stat").ok()?;
    let boot: f64 = system.lines().find_map(|line| line.strip_prefix("btime "))?.parse().ok()?;
    Some(boot + ticks / sysconf(SysconfVar::CLK_TCK).ok()?? as f64)
}

/// The fields after the program's name, which can hold spaces. The first is the state.
fn stat(pid: u32) -> Option<Vec<String>> {
    let line = fs::read(format!("/proc/{pid}/stat")).ok()?;
    Some(String::from_utf8_lossy(&line).rsplit_once(')')?.1.split_whitespace().map(Into::into).collect())
}

fn is_zombie(stat: &[String]) -> bool {
    stat.first().is_some_and(|state| state == "Z")
}

fn all_pids() -> io::Result<impl Iterator<Item = u32>> {
    // Where nothing is mounted there, the folder is empty and can still be listed.
    fs::metadata("/proc/self/fd")?;
    Ok(fs::read_dir("/proc")?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok()))
}

pub(super) fn with_open(paths: &[&Path]) -> io::Result<Search> {
    let identities: Vec<_> = paths.iter().filter_map(|path| identity(path)).collect();
    let mut search = Search::default();
    for pid in all_pids()?.filter(|pid| *pid != std::process::id()) {
        let descriptors = match descriptors(pid) {
            Ok(descriptors) => descriptors,
            Err(error) if has_gone(&error) => continue,
            Err(_) => {
                search.closed_to_us.push(pid);
                continue;
            }
        };
        for (handle, target) in descriptors {
            let former_path = target.to_str().and_then(|target| target.strip_suffix(" (deleted)"));
            if let Some(former_path) = former_path.map(PathBuf::from).filter(|it| paths.contains(&&**it)) {
                let deleted = Some(DeletedFile { former_path, handle: Some(handle) });
                search.found.push(OpenFile { pid, deleted });
                continue;
            }
            if is_hidden_beside(&target, paths) {
                let deleted = Some(DeletedFile { former_path: target, handle: Some(handle) });
                search.found.push(OpenFile { pid, deleted });
                continue;
            }
            // Comparing names first avoids a `stat` on an unrelated mount that has stopped answering.
            let same_name = paths.iter().any(|path| path.file_name() == target.file_name());
            if same_name && identity(&handle).is_some_and(|file| identities.contains(&file)) {
                search.found.push(OpenFile { pid, deleted: None });
            }
        }
    }
    Ok(search)
}

/// NFS and FUSE cannot delete a file that is open, and give it a hidden name in the same folder instead.
fn is_hidden_beside(file: &Path, paths: &[&Path]) -> bool {
    let name = file.file_name().unwrap_or_default().as_encoded_bytes();
    (name.starts_with(b".nfs") || name.starts_with(b".fuse_hidden"))
        && paths.iter().any(|path| path.parent() == file.parent())
}

/// Each descriptor's link, and where it leads. The right to list them does not bring the right to read them.
fn descriptors(pid: u32) -> io::Result<Vec<(PathBuf, PathBuf)>> {
    let mut found = Vec::new();
    for handle in fs::read_dir(format!("/proc/{pid}/fd"))?.flatten().map(|entry| entry.path()) {
        match fs::read_link(&handle) {
            Ok(target) => found.push((handle, target)),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Err(error),
            Err(_) => {}
        }
    }
    Ok(found)
}

fn has_gone(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ESRCH))
}

pub(super) fn with_lock(paths: &[&Path]) -> Vec<u32> {
    let keys: Vec<_> = (paths.iter().filter_map(|path| identity(path)))
        .map(|(device, inode)| format!("{:02x}:{:02x}:{inode}", libc::major(device), libc::minor(device)))
        .collect();
    let table = fs::read_to_string("/proc/locks").unwrap_or_default();
    let holders = table.lines().filter_map(|line| {
        let fields: Vec<_> = line.split_whitespace().collect();
        let pair = fields.windows(2).find(|pair| keys.iter().any(|key| key == pair[1]))?;
        pair[0].parse().ok()
    });
    holders.filter(|pid| *pid != std::process::id()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_has_its_user() {
        assert_eq!(user(std::process::id()), Some(nix::unistd::geteuid().as_raw()));
    }

    #[test]
    fn the_innermost_and_latest_mount_names_the_type() {
        let table =
            "a / ext4 rw 0 0\nb /my\\040home autofs rw 0 0\nc /my\\040home nfs4 rw 0 0\nd /my tmpfs rw 0 0";
        assert_eq!(innermost_mount(table, Path::new("/my home/.hermes")).unwrap().0, "nfs4");
        assert_eq!(innermost_mount(table, Path::new("/mystery")).unwrap().0, "ext4");
    }
}
