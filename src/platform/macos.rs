//! macOS. `sysinfo` describes processes, and libproc lists their open files.

use std::fs::File;
use std::io;
use std::path::Path;

use nix::sys::statfs::statfs;
use nix::unistd::Pid;
use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::processes::{DeletedFile, Living, OpenFile, Search, identity};

/// `statvfs` counts blocks in 32 bits here, which a large disk overflows.
pub(super) fn free_bytes(path: &Path) -> io::Result<u64> {
    let disk = statfs(path)?;
    Ok(disk.blocks_available().saturating_mul(disk.block_size().into()))
}

/// The type of the file system. The options that concern locks cannot be read here.
pub(super) fn mount(path: &Path) -> Option<(String, String)> {
    Some((statfs(path).ok()?.filesystem_type_name().to_owned(), String::new()))
}

/// macOS has no call that starts the writing and does not wait for it.
pub(super) fn write_behind(_file: &File) {}

/// `sync_all` is `F_FULLFSYNC`, which also empties the drive's cache. Network mounts have only `fsync`.
pub(super) fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        Err(error) if matches!(error.raw_os_error(), Some(libc::ENOTSUP | libc::ENOTTY | libc::EINVAL)) => {
            Ok(nix::unistd::fsync(file)?)
        }
        synced => synced,
    }
}

/// Empty for a process of another user.
pub(super) fn arguments(pid: u32) -> Vec<String> {
    let words =
        |process: &Process| process.cmd().iter().map(|it| it.to_string_lossy().into_owned()).collect();
    describe(pid, words).unwrap_or_default()
}

pub(super) fn program_without_arguments(pid: u32) -> Option<String> {
    describe(pid, |process| process.cmd().is_empty().then(|| process.name().to_string_lossy().into_owned()))?
}

/// An access list does not show in a folder's mode here, so no user could be ruled out anyway.
pub(super) fn user(_pid: u32) -> Option<u32> {
    None
}

pub(super) fn boot_id() -> Option<String> {
    None
}

pub(super) fn pid_namespace() -> Option<u64> {
    None
}

pub(super) fn variables(pid: u32) -> Option<Vec<String>> {
    let (pid, details) =
        (sysinfo::Pid::from_u32(pid), ProcessRefreshKind::nothing().with_environ(UpdateKind::Always));
    let system = look_at(ProcessesToUpdate::Some(&[pid]), details)?;
    let entries = system.process(pid)?.environ();
    (!entries.is_empty()).then(|| entries.iter().map(|it| it.to_string_lossy().into()).collect())
}

pub(super) fn has_ended(pid: u32) -> bool {
    describe(pid, |process| process.status() == ProcessStatus::Zombie) == Some(true)
}

pub(super) fn started_at(pid: u32) -> Option<f64> {
    describe(pid, Process::start_time).filter(|seconds| *seconds > 0).map(|seconds| seconds as f64)
}

pub(super) fn living(mark: &str) -> Vec<Living> {
    let details = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    let Some(system) = look_at(ProcessesToUpdate::All, details) else { return Vec::new() };
    let convert = |pid: sysinfo::Pid| pid.as_u32().try_into().ok().map(Pid::from_raw);
    let read = |process: &Process| {
        Some(Living {
            pid: convert(process.pid())?,
            parent: process.parent().and_then(convert),
            is_marked: process.environ().iter().any(|variable| variable == mark),
        })
    };
    system.processes().values().filter(|it| it.status() != ProcessStatus::Zombie).filter_map(read).collect()
}

fn describe<T>(pid: u32, read: impl FnOnce(&Process) -> T) -> Option<T> {
    let pid = sysinfo::Pid::from_u32(pid);
    let details = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    look_at(ProcessesToUpdate::Some(&[pid]), details)?.process(pid).map(read)
}

fn look_at(which: ProcessesToUpdate, details: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(which, true, details);
    Some(system)
}

pub(super) fn with_open(paths: &[&Path]) -> io::Result<Search> {
    let system = look_at(ProcessesToUpdate::All, ProcessRefreshKind::nothing());
    let pids: Vec<_> = system.iter().flat_map(|it| it.processes().keys()).map(|pid| pid.as_u32()).collect();
    if let Some(folder) = paths.first().and_then(|path| path.parent()) {
        find_ourselves(&pids, folder)?;
    }
    let identities: Vec<_> = paths.iter().filter_map(|path| identity(path)).collect();
    let mut search = Search::default();
    for pid in pids.into_iter().filter(|pid| *pid != std::process::id()) {
        match libproc::open_files(pid) {
            Ok(files) => search.found.extend(files.into_iter().filter_map(|file| {
                let deleted = (file.links == 0 && paths.contains(&&*file.path))
                    .then(|| DeletedFile { former_path: file.path.clone(), handle: None });
                (deleted.is_some() || file.is_among(&identities)).then_some(OpenFile { pid, deleted })
            })),
            Err(error) if error.raw_os_error() == Some(libc::ESRCH) => {}
            Err(_) => search.closed_to_us.push(pid),
        }
    }
    Ok(search)
}

/// A search that finds nobody means something only if it can find a descriptor that is known to be open,
/// on the same file system. A sandbox can hide them all.
fn find_ourselves(pids: &[u32], folder: &Path) -> io::Result<()> {
    let (_held, us) = (File::open(folder)?, std::process::id());
    let known = identity(folder);
    if pids.contains(&us) && libproc::open_files(us)?.iter().any(|file| file.is_among(known.as_slice())) {
        return Ok(());
    }
    Err(io::Error::other("the system does not show even our own"))
}

/// There is no table of locks. Asking about one takes a descriptor, whose closing would drop our own.
pub(super) fn with_lock(_paths: &[&Path]) -> Vec<u32> {
    Vec::new()
}

/// The crate of this name needs libclang to build, and cannot describe a descriptor's file.
#[allow(unsafe_code)]
mod libproc {
    use std::ffi::{OsString, c_int};
    use std::io;
    use std::os::unix::ffi::OsStringExt;
    use std::path::PathBuf;

    use nix::errno::Errno;

    const PROC_PIDFDVNODEPATHINFO: c_int = 2;

    /// `vnode_fdinfowithpath` of `<sys/proc_info.h>`.
    #[repr(C)]
    struct FileInfo {
        /// A `proc_fileinfo`.
        _descriptor: [u64; 3],
        vnode: libc::vnode_info_path,
    }

    const _: () = assert!(size_of::<FileInfo>() == 1200);

    pub(super) struct File {
        device: u32,
        inode: u64,
        pub(super) links: u16,
        pub(super) path: PathBuf,
    }

    impl File {
        /// A device number has 32 bits, which `std` widens with their sign.
        pub(super) fn is_among(&self, identities: &[(u64, u64)]) -> bool {
            identities.iter().any(|(device, inode)| (*device as u32, *inode) == (self.device, self.inode))
        }
    }

    pub(super) fn open_files(pid: u32) -> io::Result<Vec<File>> {
        let pid = c_int::try_from(pid).map_err(io::Error::other)?;
        let files =
            descriptors(pid)?.into_iter().filter(|it| it.proc_fdtype == libc::PROX_FDTYPE_VNODE as u32);
        // One that was closed meanwhile, or whose mount is gone, has no description.
        Ok(files.filter_map(|descriptor| describe(pid, descriptor.proc_fd)).collect())
    }

    fn descriptors(pid: c_int) -> io::Result<Vec<libc::proc_fdinfo>> {
        // Older systems look only at descriptors whose number the buffer could hold, so its size is asked for.
        // SAFETY: with no buffer, the call only answers how many bytes it would need.
        let needed = unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDLISTFDS, 0, std::ptr::null_mut(), 0) };
        let mut room = 256 + usize::try_from(needed).unwrap_or(0) / size_of::<libc::proc_fdinfo>();
        loop {
            let mut list = vec![libc::proc_fdinfo { proc_fd: 0, proc_fdtype: 0 }; room];
            let bytes = c_int::try_from(size_of_val(list.as_slice())).map_err(io::Error::other)?;
            // The answer is 0 both for a failure and for a process with no descriptors.
            Errno::clear();
            // SAFETY: the buffer has the size that is given, and holds plain integers.
            let filled =
                unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDLISTFDS, 0, list.as_mut_ptr().cast(), bytes) };
            if filled <= 0 && Errno::last_raw() != 0 {
                return Err(io::Error::last_os_error());
            }
            if filled < bytes {
                list.truncate(usize::try_from(filled).unwrap_or(0) / size_of::<libc::proc_fdinfo>());
                return Ok(list);
            }
            room *= 4;
        }
    }

    fn describe(pid: c_int, descriptor: c_int) -> Option<File> {
        const BYTES: c_int = size_of::<FileInfo>() as c_int;
        // SAFETY: it is plain integers, for which zero is a valid value.
        let mut info: FileInfo = unsafe { std::mem::zeroed() };
        // SAFETY: the buffer has the size that is given.
        let filled = unsafe {
            libc::proc_pidfdinfo(pid, descriptor, PROC_PIDFDVNODEPATHINFO, (&raw mut info).cast(), BYTES)
        };
        let stat = &info.vnode.vip_vi.vi_stat;
        let path = info.vnode.vip_path.as_flattened().iter().map(|it| *it as u8).take_while(|it| *it != 0);
        (filled == BYTES).then(|| File {
            device: stat.vst_dev,
            inode: stat.vst_ino,
            links: stat.vst_nlink,
            path: OsString::from_vec(path.collect()).into(),
        })
    }
}
