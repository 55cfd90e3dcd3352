//! Byte-range locks and shared mappings, as SQLite uses them. Linux and macOS have the same calls.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::os::fd::AsRawFd;

use nix::sys::mman::{MapFlags, ProtFlags, mmap, munmap};

/// Who holds a lock that is in our way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    Process(u32),
    /// The lock is one like [`try_share`]'s.
    Descriptor,
    /// A process of another container or machine.
    Unnamed,
}

/// Tries to take a read lock that belongs to this descriptor. `false` means that it was refused.
///
/// Unlike a POSIX lock, it survives when the process closes another descriptor of the file.
pub(crate) fn try_share(file: &File, bytes: Range<i64>) -> io::Result<bool> {
    try_lock(file, libc::F_RDLCK as _, bytes)
}

/// The same for a write lock. The file must be open for writing.
pub(crate) fn try_own(file: &File, bytes: Range<i64>) -> io::Result<bool> {
    try_lock(file, libc::F_WRLCK as _, bytes)
}

fn try_lock(file: &File, kind: libc::c_short, bytes: Range<i64>) -> io::Result<bool> {
    match request(file, libc::F_OFD_SETLK, kind, bytes) {
        Ok(_) => Ok(true),
        Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => Ok(false),
        Err(error) => Err(error),
    }
}

pub(crate) fn release(file: &File, bytes: Range<i64>) -> io::Result<()> {
    request(file, libc::F_OFD_SETLK, libc::F_UNLCK as _, bytes).map(drop)
}

/// Whether the system refuses to turn a read lock of this process into a write lock, as SQLite does before
/// each commit. Nobody else may use `bytes`, and the file must be open for writing.
pub(crate) fn refuses_upgrade(file: &File, bytes: Range<i64>) -> bool {
    let set = |kind| request(file, libc::F_SETLK, kind as _, bytes.clone());
    let is_refused = set(libc::F_RDLCK).is_ok() && set(libc::F_WRLCK).is_err();
    let _ = set(libc::F_UNLCK);
    is_refused
}

/// One holder of any lock on `bytes`, other than this descriptor.
pub(crate) fn holder(file: &File, bytes: Range<i64>) -> io::Result<Option<Owner>> {
    let found = request(file, libc::F_OFD_GETLK, libc::F_WRLCK as _, bytes)?;
    if found.l_type == libc::F_UNLCK as libc::c_short {
        return Ok(None);
    }
    Ok(Some(match found.l_pid {
        -1 => Owner::Descriptor,
        pid @ 1.. => Owner::Process(pid.unsigned_abs()),
        _ => Owner::Unnamed,
    }))
}

/// Whether locking failed because the file system has no locks. macOS says that it is not supported.
pub(crate) fn are_unavailable(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::ENOLCK | libc::ENOTSUP))
}

/// Finds out whether the file can be mapped as shared memory.
pub(crate) fn try_map(file: &File) -> io::Result<()> {
    let length = NonZeroUsize::MIN;
    // SAFETY: the kernel picks the address, nothing reads the mapping, and it is unmapped at once.
    unsafe {
        let mapping = mmap(None, length, ProtFlags::PROT_READ, MapFlags::MAP_SHARED, file, 0)?;
        Ok(munmap(mapping, length.get())?)
    }
}

fn request(
    file: &File,
    command: libc::c_int,
    kind: libc::c_short,
    bytes: Range<i64>,
) -> io::Result<libc::flock> {
    // SAFETY: `flock` is plain integers, for which zero is a valid value.
    let mut lock: libc::flock = unsafe { std::mem::zeroed() };
    lock.l_type = kind;
    lock.l_whence = libc::SEEK_SET as _;
    lock.l_start = bytes.start as _;
    lock.l_len = (bytes.end - bytes.start) as _;
    // SAFETY: the descriptor is open, and the lock commands take a pointer to one `flock`.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(lock),
    }
}
