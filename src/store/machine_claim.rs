//! Writing on a network mount whose locks stay on one machine, such as sshfs or NFS with `nolock`.
//!
//! No lock keeps another machine out there. Another petasos is kept out by files, since creating one is atomic
//! on every server. Any other program shows only by its writes, and is watched for.

use std::fs::{self, File};
use std::io::ErrorKind::AlreadyExists;
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::network::{Sign, in_use_elsewhere, is_open_here};
use super::{FileState, Location, ONE_AT_A_TIME};
use crate::platform::files::{Identity, modified};
use crate::platform::mount::Locks;
use crate::platform::processes;
use crate::{Cancel, Error, OnPath, Result, files};

/// A store must have been left alone for this long before it is written.
const QUIET: Duration = Duration::from_secs(5);
/// A command of another machine's petasos may be between two transactions for this many seconds.
const LEASE_SECONDS: i64 = 30;

/// The right to write, against the petasos of other machines. It ends when this is dropped.
pub(super) struct Claim {
    file: PathBuf,
    machine: String,
    /// File times come from the server's clock, which need not agree with ours.
    servers_time: i64,
}

impl Claim {
    /// `None` on any other kind of mount. Fails as busy if another machine seems to be writing. The caller has
    /// the process lock alone.
    pub(super) fn take(location: &Location, cancel: &Cancel) -> Result<Option<Self>> {
        if location.mount().network != Some(Locks::ThisMachine) {
            return Ok(None);
        }
        let claim = Self::create(location)?;
        let note = note_path(location);
        let _ = fs::read_dir(files::folder_of(&note)).map(Iterator::count);
        let noted = fs::read_to_string(&note).unwrap_or_default();
        let is_recent =
            fs::metadata(&note).is_ok_and(|file| claim.servers_time - modified(&file).0 < LEASE_SECONDS);
        if is_recent && noted.lines().next().is_some_and(|machine| machine != claim.machine) {
            let cause =
                format!("petasos on another machine has written to it in the last {LEASE_SECONDS} seconds");
            return Err(refusal(location, &cause).lasting());
        }
        if noted != claim.note(location) {
            claim.wait_until_quiet(location, cancel)?;
        }
        Ok(Some(claim))
    }

    /// The change that a Hermes of our own starting has made is no reason to wait.
    pub(super) fn after_own_hermes(location: &Location) {
        if location.mount().network == Some(Locks::ThisMachine) {
            Self::create(location).iter().for_each(|claim| claim.leave_note(location));
        }
    }

    fn create(location: &Location) -> Result<Self> {
        let name = location.database.file_name().unwrap_or_default().display();
        let (file, machine) =
            (location.database.with_file_name(format!(".petasos-{name}.claim")), this_machine(location));
        // Locks do work among the processes of this machine, so a claim of its own is left from a kill.
        if fs::read_to_string(&file).is_ok_and(|holder| holder == machine) {
            let _ = fs::remove_file(&file);
        }
        let mut made = match File::create_new(&file) {
            Ok(made) => made,
            // SFTP has no error of its own for a name that is taken.
            Err(error) if error.kind() == AlreadyExists || file.exists() => {
                return Err(refusal(location, "petasos on another machine is writing to it")
                    .with_hint(format!("try again; if that petasos was killed, delete {}", file.display())));
            }
            Err(error) => return Err(error).on_path("create", &file),
        };
        let mut claim = Self { file, machine, servers_time: 0 };
        let written = made.write_all(claim.machine.as_bytes()).and_then(|()| made.metadata());
        claim.servers_time = modified(&written.on_path("write", &claim.file)?).0;
        Ok(claim)
    }

    /// After a recent change that was not ours, watches the database for further ones.
    fn wait_until_quiet(&self, location: &Location, cancel: &Cancel) -> Result<()> {
        let mut found = FileState::of(location);
        let age = self.servers_time - found.stamp.changed_at().unwrap_or(0);
        let remaining = QUIET.saturating_sub(Duration::from_secs(age.max(0) as u64));
        if remaining.is_zero() || is_open_here(location) {
            return Ok(());
        }
        let (mut until, mut has_changed) = (Instant::now() + remaining, false);
        while Instant::now() < until {
            std::thread::sleep(Duration::from_millis(100));
            cancel.check()?;
            let now = FileState::of(location);
            if outline(&now) == outline(&found) && now.journal.is_some() == found.journal.is_some() {
                continue;
            }
            // The first change may be an old one, which a cache has shown late.
            if std::mem::replace(&mut has_changed, true) {
                return Err(
                    refusal(location, "it keeps changing although no process here has it open").lasting()
                );
            }
            (found, until) = (now, Instant::now() + QUIET);
        }
        // That one change may also have been another machine opening the store.
        Sign::find(location)
            .filter(|_| has_changed)
            .map_or(Ok(()), |sign| Err(sign.refusal(location).lasting()))
    }

    /// Keeps the petasos of other machines out for a while longer, and spares our next write its wait. No
    /// connection may be open.
    pub(super) fn leave_note(&self, location: &Location) {
        let path = note_path(location);
        // A disk that is full or read-only is for the write itself to report.
        let _ = files::make_private_folder(files::folder_of(&path))
            .and_then(|()| files::replace(&path, self.note(location).as_bytes()));
    }

    fn note(&self, location: &Location) -> String {
        format!("{}\n{}\n", self.machine, outline(&FileState::of(location)))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.file);
    }
}

fn refusal(location: &Location, cause: &str) -> Error {
    let kind = &location.mount().kind;
    let cause = format!("it is on {kind}, mounted so that locks stay on one machine, and {cause}");
    in_use_elsewhere(location).because(cause).with_hint(ONE_AT_A_TIME)
}

/// Two mounts of one share have separate locks and caches, and so count as two machines.
fn this_machine(location: &Location) -> String {
    let mount = Identity::at(files::folder_of(&location.database)).map_or(0, |folder| folder.device);
    format!("{} {mount}", processes::machine())
}

fn note_path(location: &Location) -> PathBuf {
    files::folder_of(&location.database).join(".petasos/last-write")
}

fn outline(state: &FileState) -> String {
    let [database, wal] =
        [state.stamp.database, state.stamp.wal].map(|file| file.unwrap_or_default().coarse());
    format!("{} {} {} {}", u32::from_be_bytes(state.counter), database.0, database.1, wal.0)
}
