//! Running Hermes out of sight, and ending it together with all that it started.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use crate::error::OnPath;
use crate::store::turn_lock::Lock;
use crate::turn::engine::Deadline;
use crate::{Error, Result};

const POLL: Duration = Duration::from_millis(5);
/// Hermes takes 1.5 s to stop its tools, and then saves what it has.
const GRACE: Duration = Duration::from_secs(3);

/// Lets the command's process inherit `lock`, which is then held until both processes are gone.
pub(in crate::turn) fn bequeath(command: &mut Command, lock: &Lock) -> Result<()> {
    raw::keep_open(command, lock.file.try_clone().on_path("share", &lock.path)?);
    Ok(())
}

/// A running Hermes. It writes to unnamed files, which cannot fill up or break if petasos is killed.
pub(super) struct Running {
    child: Child,
    /// An environment entry that every descendant inherits, even one whose parent is gone.
    mark: String,
    stdout: File,
    stderr: File,
}

pub(super) struct Ended {
    /// An error if petasos stopped it.
    pub(super) status: Result<ExitStatus>,
    pub(super) stdout: String,
    pub(super) stderr: String,
}

impl Running {
    pub(super) fn start(mut command: Command, stdout: File, stderr: File) -> io::Result<Self> {
        let name = format!("PETASOS_TURN_{:016X}", fastrand::u64(..));
        command.env(&name, "1").stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        raw::leave_terminal(&mut command);
        Ok(Self { child: command.spawn()?, mark: name + "=1", stdout, stderr })
    }

    pub(super) fn wait(mut self, deadline: &Deadline) -> Ended {
        let status = loop {
            match self.child.try_wait() {
                Ok(Some(status)) => break Ok(status),
                Ok(None) => {}
                Err(error) => break Err(Error::io("cannot wait for Hermes", &error)),
            }
            if let Err(reason) = deadline.check() {
                break Err(reason);
            }
            sleep(POLL);
        };
        // A Hermes that was killed has had no chance to stop its tools.
        if !status.as_ref().is_ok_and(|status| status.code().is_some()) {
            self.end_all();
        }
        Ended { status, stdout: tail(&mut self.stdout), stderr: tail(&mut self.stderr) }
    }

    /// Hermes gives each command a session of its own, so a signal to its group does not reach them.
    fn end_all(&mut self) {
        let leader = Pid::from_raw(self.child.id() as i32);
        let mut family = HashSet::from([leader]);
        let mut signal_all = |signal, child: &mut Child| {
            if !matches!(child.try_wait(), Ok(None)) {
                family.remove(&leader);
            }
            family = relatives(&family, &self.mark);
            family.iter().for_each(|pid| _ = kill(*pid, signal));
            !family.is_empty()
        };
        signal_all(Some(Signal::SIGTERM), &mut self.child);
        let asked = Instant::now();
        while asked.elapsed() < GRACE && matches!(self.child.try_wait(), Ok(None)) {
            signal_all(None, &mut self.child);
            sleep(10 * POLL);
        }
        let _ = killpg(leader, Signal::SIGKILL);
        while signal_all(Some(Signal::SIGKILL), &mut self.child) && asked.elapsed() < 2 * GRACE {
            sleep(POLL);
        }
        let _ = self.child.wait();
    }
}

/// Those of `known` that still live, all that carry the mark, and the descendants of both.
fn relatives(known: &HashSet<Pid>, mark: &str) -> HashSet<Pid> {
    let is_marked = |pid: &Pid| {
        let variables = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        variables.split(|byte| *byte == 0).any(|variable| variable == mark.as_bytes())
    };
    let parents = living_processes();
    let mut family: HashSet<_> =
        parents.iter().map(|(pid, _)| *pid).filter(|pid| known.contains(pid) || is_marked(pid)).collect();
    while let Some((child, _)) =
        parents.iter().find(|(pid, parent)| family.contains(parent) && !family.contains(pid))
    {
        family.insert(*child);
    }
    family
}

/// Each process with its parent.
fn living_processes() -> Vec<(Pid, Pid)> {
    let parse = |pid: &str, state_and_parent: &str| {
        let mut fields = state_and_parent.split_whitespace();
        fields.next().filter(|state| !state.starts_with('Z'))?;
        Some((Pid::from_raw(pid.parse().ok()?), Pid::from_raw(fields.next()?.parse().ok()?)))
    };
    if let Ok(entries) = fs::read_dir("/proc") {
        let read = |pid: String| {
            let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
            parse(&pid, String::from_utf8_lossy(&stat).rsplit_once(')')?.1)
        };
        return entries.flatten().filter_map(|entry| read(entry.file_name().into_string().ok()?)).collect();
    }
    let table = Command::new("ps").args(["-A", "-o", "pid=,state=,ppid="]).stdin(Stdio::null()).output();
    let table = String::from_utf8_lossy(&table.map(|table| table.stdout).unwrap_or_default()).into_owned();
    table
        .lines()
        .filter_map(|line| line.trim().split_once(' '))
        .filter_map(|(pid, rest)| parse(pid, rest))
        .collect()
}

fn tail(file: &mut File) -> String {
    let length = file.metadata().map_or(0, |file| file.len());
    let mut bytes = Vec::new();
    let _ =
        file.seek(SeekFrom::Start(length.saturating_sub(1 << 16))).and_then(|_| file.read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}

#[allow(unsafe_code)]
mod raw {
    use std::fs::File;
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    use nix::fcntl::{FcntlArg, FdFlag, fcntl};

    /// The flag is cleared after the fork, so no other child of this process gets the file.
    pub(super) fn keep_open(command: &mut Command, file: File) {
        let keep = move || Ok(fcntl(&file, FcntlArg::F_SETFD(FdFlag::empty())).map(drop)?);
        // SAFETY: `fcntl` is async-signal-safe, and the closure allocates nothing.
        unsafe { command.pre_exec(keep) };
    }

    /// With no terminal, nothing that Hermes runs can ask a question there or draw over the screen.
    pub(super) fn leave_terminal(command: &mut Command) {
        // SAFETY: `setsid` is async-signal-safe, and the closure allocates nothing.
        unsafe { command.pre_exec(|| Ok(nix::unistd::setsid().map(drop)?)) };
    }
}
