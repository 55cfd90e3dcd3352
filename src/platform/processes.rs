//! Other processes: whether they live, what they are, and which files they have open.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use nix::errno::Errno;
use nix::unistd::Pid;

use super::system;

pub(crate) fn is_alive(pid: u32) -> bool {
    i32::try_from(pid)
        .is_ok_and(|pid| pid > 0 && nix::sys::signal::kill(Pid::from_raw(pid), None) != Err(Errno::ESRCH))
}

/// Whether the process lives, and is the one that started at that time and no later one with its id.
pub(crate) fn is_alive_since(pid: u32, started_at: Option<f64>) -> bool {
    // The time of boot, from which starts are counted, moves a little when the clock is set.
    const SAME_START: f64 = 2.0;
    let is_other = |(noted, real): (f64, f64)| (noted - real).abs() > SAME_START;
    is_alive(pid) && !system::has_ended(pid) && !started_at.zip(system::started_at(pid)).is_some_and(is_other)
}

/// The program's name, and for Python the script's. Later arguments are left out, as they can hold prompts.
pub(crate) fn name(pid: u32) -> Option<String> {
    name_in(&system::arguments(pid))
}

/// Its arguments, and its environment as `NAME=VALUE`. `None` if they cannot be seen.
pub(crate) fn start_of(pid: u32) -> Option<(Vec<String>, Vec<String>)> {
    Some((system::arguments(pid), system::variables(pid)?))
}

pub(crate) fn is_gateway(pid: u32) -> bool {
    system::arguments(pid)
        .iter()
        .take(6)
        .any(|word| word == "gateway" || word.ends_with("gateway.run") || word.ends_with("gateway/run.py"))
}

fn name_in(arguments: &[String]) -> Option<String> {
    let mut words = arguments.iter().map(String::as_str).filter(|word| !word.is_empty());
    let short = |word: &str| word.rsplit('/').next().unwrap_or(word).chars().take(40).collect::<String>();
    let program = short(words.next()?);
    let script = is_python(&program).then(|| script_in(words)).flatten();
    Some(script.map_or(program, short))
}

/// The script or the module among Python's arguments. Services often put flags such as `-u` before it.
fn script_in<'a>(mut words: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    loop {
        let word = words.next()?;
        let Some(flags) = word.strip_prefix('-') else { return Some(word) };
        // These take a value: the rest of their word, or else the next one.
        let Some(at) = flags.find(['c', 'm', 'W', 'X']).filter(|_| !flags.starts_with('-')) else {
            if flags.is_empty() {
                return None;
            }
            continue;
        };
        let value = Some(&flags[at + 1..]).filter(|rest| !rest.is_empty()).or_else(|| words.next());
        match &flags[at..=at] {
            "m" => return value,
            // The launcher of a managed install runs Hermes so.
            "c" => return value.is_some_and(|code| code.contains("hermes_cli")).then_some("hermes"),
            _ => {}
        }
    }
}

/// Whether it is a Python that does not show which script it runs, as another user's on macOS.
pub(crate) fn is_unnamed_python(pid: u32) -> bool {
    system::program_without_arguments(pid).is_some_and(|program| is_python(&program))
}

/// Whether its user is known to be shut out of `folder`, as out of the private home of somebody else.
pub(crate) fn is_shut_out(pid: u32, folder: &Path) -> bool {
    let (user, folder) = (system::user(pid), fs::metadata(folder).ok());
    user.zip(folder).is_some_and(|(user, folder)| shuts_out(folder.mode(), folder.uid(), user))
}

fn shuts_out(mode: u32, owner: u32, user: u32) -> bool {
    mode & 0o011 == 0 && user != owner && user != 0
}

/// The framework builds for macOS call it `Python`.
fn is_python(program: &str) -> bool {
    program.to_lowercase().starts_with("python")
}

/// A name that differs between machines, also between two of one host name where the system allows.
pub(crate) fn machine() -> String {
    let host = nix::sys::utsname::uname().map(|it| it.nodename().to_string_lossy().into_owned());
    format!("{} {}", host.unwrap_or_default(), system::boot_id().unwrap_or_default())
}

/// The namespace within which our process ids have a meaning, on a system that has such.
pub(crate) fn pid_namespace() -> Option<u64> {
    system::pid_namespace()
}

/// A process that has not ended.
pub(super) struct Living {
    pub(super) pid: Pid,
    pub(super) parent: Option<Pid>,
    /// Its environment has the entry that was asked about.
    pub(super) is_marked: bool,
}

/// Those of `known` that still live, all whose environment has the entry `mark`, and the descendants of both.
pub(crate) fn relatives(known: &HashSet<Pid>, mark: &str) -> HashSet<Pid> {
    let all = system::living(mark);
    let mut family: HashSet<_> =
        all.iter().filter(|it| it.is_marked || known.contains(&it.pid)).map(|it| it.pid).collect();
    while let Some(child) =
        all.iter().find(|it| it.parent.is_some_and(|pid| family.contains(&pid)) && !family.contains(&it.pid))
    {
        family.insert(child.pid);
    }
    family
}

/// One descriptor of another process.
pub(crate) struct OpenFile {
    pub(crate) pid: u32,
    pub(crate) deleted: Option<DeletedFile>,
}

/// A file that lives on only because a process has it open.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct DeletedFile {
    /// On NFS and FUSE that is lost, and this is the hidden name that it has now.
    pub(crate) former_path: PathBuf,
    /// Still opens it. macOS has no such path.
    pub(crate) handle: Option<PathBuf>,
}

/// The outcome of a search through the descriptors of all other processes.
#[derive(Default)]
pub(crate) struct Search {
    pub(crate) found: Vec<OpenFile>,
    /// Processes whose descriptors we may not see.
    pub(crate) closed_to_us: Vec<u32>,
}

/// Finds the descriptors of `paths`, and of deleted files that had those paths. It opens none of them.
pub(crate) fn with_open(paths: &[&Path]) -> io::Result<Search> {
    system::with_open(paths)
}

/// The other processes that hold a lock on any of `paths`, whatever their user, where the system tells.
pub(crate) fn with_lock(paths: &[&Path]) -> Vec<u32> {
    system::with_lock(paths)
}

/// A file's device and inode.
pub(super) fn identity(path: &Path) -> Option<(u64, u64)> {
    fs::metadata(path).ok().map(|file| (file.dev(), file.ino()))
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::process::{Child, Command, Stdio};

    use super::*;

    /// Ends by itself when it is dropped, since that closes its input.
    fn waiting_shell(prepare: impl FnOnce(&mut Command) -> &mut Command) -> Child {
        let mut shell = Command::new("sh");
        shell.args(["-c", "echo started >&2; read line"]).stdin(Stdio::piped()).stderr(Stdio::piped());
        let mut child = prepare(&mut shell).spawn().unwrap();
        io::Read::read_exact(child.stderr.as_mut().unwrap(), &mut [0; 8]).unwrap();
        child
    }

    #[test]
    fn a_python_is_named_after_its_script_and_never_after_a_prompt() {
        for (line, expected) in [
            ("/venv/bin/python3 /venv/bin/hermes chat secret", "hermes"),
            ("/Python.app/Contents/MacOS/Python -m gateway.run", "gateway.run"),
            ("python3 -c secret", "python3"),
            ("python3 -E -u /venv/bin/hermes secret", "hermes"),
            ("python3 -X utf8 -Wignore -um gateway.run", "gateway.run"),
            ("python3 -Ec secret hermes", "python3"),
            ("python3 -I -c import\thermes_cli.main secret", "hermes"),
            ("python3 - secret", "python3"),
            ("/usr/bin/sqlite3 secret", "sqlite3"),
        ] {
            assert_eq!(name_in(&line.split(' ').map(String::from).collect::<Vec<_>>()).unwrap(), expected);
        }
    }

    #[test]
    fn only_a_private_folder_shuts_out_and_never_its_owner_or_root() {
        assert!(shuts_out(0o700, 1000, 1001));
        for (mode, user) in [(0o700, 1000), (0o700, 0), (0o710, 1001), (0o701, 1001)] {
            assert!(!shuts_out(mode, 1000, user), "{mode:o} for {user}");
        }
    }

    #[test]
    fn the_holder_of_a_file_is_found_before_and_after_it_is_deleted() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().canonicalize().unwrap().join("held");
        let mut child = waiting_shell(|shell| shell.stdout(File::create(&path).unwrap()));
        let held = || with_open(&[&path]).unwrap().found.into_iter().find(|file| file.pid == child.id());
        assert_eq!(held().unwrap().deleted, None);
        assert_eq!(name(child.id()).unwrap(), "sh");
        fs::remove_file(&path).unwrap();
        assert_eq!(held().unwrap().deleted.unwrap().former_path, path);
        child.wait().unwrap();
        assert!(!is_alive(child.id()));
    }

    #[test]
    fn relatives_are_found_by_descent_and_by_their_mark() {
        let mut child = waiting_shell(|shell| shell.env("PETASOS_TEST_MARK", std::process::id().to_string()));
        let (pid, mark) = (Pid::from_raw(child.id() as i32), format!("PETASOS_TEST_MARK={}", Pid::this()));
        assert!(relatives(&HashSet::from([Pid::this()]), "NO=MARK").contains(&pid));
        assert_eq!(relatives(&HashSet::new(), &mark), HashSet::from([pid]));
        child.wait().unwrap();
        assert_eq!(relatives(&HashSet::from([pid]), &mark), HashSet::new());
    }
}
