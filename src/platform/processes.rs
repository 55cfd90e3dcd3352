//! Other processes: whether they live, what they are, and which files they have open.
//!
//! All but [`is_alive`] read `/proc`. Where there is none they report that they could not look.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::unistd::Pid;

pub(crate) fn is_alive(pid: u32) -> bool {
    i32::try_from(pid)
        .is_ok_and(|pid| pid > 0 && nix::sys::signal::kill(Pid::from_raw(pid), None) != Err(Errno::ESRCH))
}

/// The program's name, and for Python the script's. Later arguments are left out, as they can hold prompts.
pub(crate) fn name(pid: u32) -> Option<String> {
    let line = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    let line = String::from_utf8_lossy(&line);
    let mut words = line.split('\0').filter(|word| !word.is_empty());
    let short = |word: &str| word.rsplit('/').next().unwrap_or(word).chars().take(40).collect::<String>();
    let program = short(words.next()?);
    let script = match words.next().filter(|_| program.starts_with("python")) {
        Some("-m") => words.next(),
        script => script.filter(|word| !word.starts_with('-')),
    };
    Some(script.map_or(program, short))
}

/// The namespace within which our process ids have a meaning.
pub(crate) fn pid_namespace() -> Option<u64> {
    Some(fs::metadata("/proc/self/ns/pid").ok()?.ino())
}

/// One descriptor of another process.
pub(crate) struct OpenFile {
    pub(crate) pid: u32,
    /// Opens the same file, even after it was deleted.
    pub(crate) handle: PathBuf,
    pub(crate) deleted: bool,
}

/// The outcome of a search through the descriptors of all other processes.
#[derive(Default)]
pub(crate) struct Search {
    pub(crate) found: Vec<OpenFile>,
    /// Processes whose descriptors we may not see.
    pub(crate) closed_to_us: Vec<u32>,
}

/// Finds the descriptors of `paths`, and of deleted files that had those paths.
pub(crate) fn with_open(paths: &[&Path]) -> io::Result<Search> {
    let identities: Vec<_> = paths.iter().filter_map(|path| identity(path)).collect();
    let mut search = Search::default();
    fs::metadata("/proc/self/fd")?;
    for process in fs::read_dir("/proc")?.flatten() {
        let pid = process.file_name().to_str().and_then(|name| name.parse().ok());
        let Some(pid) = pid.filter(|pid| *pid != std::process::id()) else { continue };
        let descriptors = match fs::read_dir(process.path().join("fd")) {
            Ok(descriptors) => descriptors,
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                search.closed_to_us.push(pid);
                continue;
            }
            Err(_) => continue,
        };
        for handle in descriptors.flatten().map(|descriptor| descriptor.path()) {
            let Ok(target) = fs::read_link(&handle) else { continue };
            let former_path = target.to_str().and_then(|target| target.strip_suffix(" (deleted)"));
            let deleted = former_path.is_some_and(|former| paths.contains(&Path::new(former)));
            // Comparing names first avoids a `stat` on an unrelated mount that has stopped answering.
            let same_name = paths.iter().any(|path| path.file_name() == target.file_name());
            if deleted || same_name && identity(&handle).is_some_and(|file| identities.contains(&file)) {
                search.found.push(OpenFile { pid, handle, deleted });
            }
        }
    }
    Ok(search)
}

/// The other processes that hold a lock on any of `paths`, whatever their user.
pub(crate) fn with_lock(paths: &[&Path]) -> io::Result<Vec<u32>> {
    let keys: Vec<_> = (paths.iter().filter_map(|path| identity(path)))
        .map(|(device, inode)| {
            format!("{:02x}:{:02x}:{inode}", libc::major(device as _), libc::minor(device as _))
        })
        .collect();
    let table = fs::read_to_string("/proc/locks")?;
    let holders = table.lines().filter_map(|line| {
        let fields: Vec<_> = line.split_whitespace().collect();
        let pair = fields.windows(2).find(|pair| keys.iter().any(|key| key == pair[1]))?;
        pair[0].parse().ok()
    });
    Ok(holders.filter(|pid| *pid != std::process::id()).collect())
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    fs::metadata(path).ok().map(|file| (file.dev(), file.ino()))
}
