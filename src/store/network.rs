//! Databases on network file systems, where the processes of other machines cannot be seen.
//!
//! WAL mode works through shared memory, which does not reach another machine. Two machines that write to
//! one WAL destroy the database, even if every lock is granted. `docs/network.md` gives the rules.

use std::fs::File;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::{
    Claim, FileStamp, JournalMode, Location, QueueLock, SHARED_BYTES, exclusive, holders, location, read_lock,
};
use crate::platform::mount::{Locks, Mount};
use crate::platform::{locks, processes};
use crate::{Cancel, Error, ErrorKind, Hint, Result, WaitPolicy, files};

/// A Hermes of this machine that is starting or ending has its WAL without a lock for a moment.
const PASSING: Duration = Duration::from_millis(700);
const WATCH_INTERVAL: Duration = Duration::from_millis(100);
/// A journal that stays longer than this is taken for that of a crash.
const LONGEST_COMMIT: Duration = Duration::from_secs(2);

/// What shows that another machine may be using a database.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    /// It has a WAL that no process of this machine has open.
    Wal,
    /// It has a rollback journal, on a mount where the lock that goes with it would not show.
    Journal,
}

impl Sign {
    /// The location must have been refreshed. This opens no database.
    pub(crate) fn find(location: &Location) -> Option<Self> {
        let locks = location.mount().network?;
        if has_opened_wal(location) {
            return (!is_wal_of_this_machine(location, locks)).then_some(Self::Wal);
        }
        let is_unexplained = locks == Locks::ThisMachine
            && location.has_journal()
            && location::bytes(&location.journal) > 0
            && !is_open_here(location);
        is_unexplained.then_some(Self::Journal)
    }

    pub(crate) fn cause(self, mount: &Mount) -> String {
        let kind = &mount.kind;
        match self {
            Self::Wal => format!(
                "it is on {kind}, and no process here has its WAL open; a second writer gets \"locking protocol\" or corrupts it"
            ),
            Self::Journal => format!(
                "it is on {kind}, mounted so that locks stay on one machine, and has the journal of a \
                 write that no process of this machine is making"
            ),
        }
    }

    pub(super) fn refusal(self, location: &Location) -> Error {
        in_use_elsewhere(location).because(self.cause(location.mount())).with_hint(remedy(location))
    }

    /// For a reader, which goes on.
    pub(super) fn warning(self, location: &Location) -> Error {
        let name = location.database.file_name().unwrap_or_default().display();
        let message = format!("{name} is probably open on another machine, so what is shown may be stale");
        Error::new(ErrorKind::WalUnsupported, message)
            .because(self.cause(location.mount()))
            .with_hint(remedy(location))
    }
}

/// For a reader that could not wait until another machine paused.
pub(super) fn written_elsewhere(location: &Location) -> Error {
    let message =
        "another machine wrote to the store during the read, so what is shown may be stale or inconsistent";
    Error::new(ErrorKind::WalUnsupported, message)
        .because(format!("it is on {}, mounted so that locks stay on one machine", location.mount().kind))
        .with_hint(ONE_AT_A_TIME)
}

/// What to do about a [`Sign`].
pub(crate) fn remedy(location: &Location) -> Hint {
    // A move can meet the store of another profile than the command's own.
    let home = files::folder_of(&location.database);
    let profile = home.file_name().filter(|_| files::folder_of(home).ends_with("profiles"));
    let profile = profile.map(|name| format!(" (with -p {})", name.display())).unwrap_or_default();
    let share = how_to_share(location.mount());
    hint![share, "; if Hermes only crashed or ended here, run ", ForcedRepair, profile]
}

pub(super) fn how_to_share(mount: &Mount) -> Hint {
    match mount.network {
        Some(Locks::AllMachines) => hint!["stop Hermes on every machine and run ", UseDeleteMode],
        _ => ONE_AT_A_TIME.into(),
    }
}

/// What is wrong with WAL mode on this network file system, even while nothing has failed.
pub(crate) fn wal_risk(mount: &Mount) -> Error {
    let message = format!("the store is in WAL mode on {}", mount.kind);
    let warning = Error::new(ErrorKind::WalUnsupported, message).because("a second machine would corrupt it");
    warning.with_hint(match mount.network {
        Some(Locks::AllMachines) => hint!["to share it safely, run ", UseDeleteMode],
        _ => "locks stay on one machine with this mount, so use it from one machine at a time".into(),
    })
}

pub(super) const ONE_AT_A_TIME: &str =
    "stop Hermes and petasos on the other machine, since only one at a time can use this mount";

pub(super) fn in_use_elsewhere(location: &Location) -> Error {
    Error::busy(format!("{} is probably open on another machine", location.database.display()))
}

/// An empty WAL with no `-shm` belongs to no connection.
fn has_opened_wal(location: &Location) -> bool {
    location.has_wal() && (location::bytes(&location.wal) > 0 || location.shm.exists())
}

/// Where locks stay on one machine, waits for a commit of another machine to end. SQLite would take its journal
/// for that of a crash and open it, which on SMB fails that machine's next commit. Returns whether there is
/// a journal afterwards, on any file system.
pub(super) fn has_lasting_journal(location: &Location) -> bool {
    let (started, may_be_remote) = (Instant::now(), location.mount().network == Some(Locks::ThisMachine));
    let mut same_since = (started, None);
    while location.has_journal() {
        let journal = FileStamp::of(&location.journal);
        if journal != same_since.1 {
            same_since = (Instant::now(), journal);
        }
        let has_lasted = same_since.0.elapsed() > LONGEST_COMMIT || started.elapsed() > 5 * LONGEST_COMMIT;
        if !may_be_remote || has_lasted || is_open_here(location) {
            return true;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    false
}

/// A Hermes that ends during one of our reads cannot remove its WAL. Having seen it use that very WAL, we know
/// whose it is, and our write still needs a lock that any other machine would refuse.
fn is_wal_of_this_machine(location: &Location, locks: Locks) -> bool {
    let (header, is_used) = (location.wal_header(), is_wal_used_here(location));
    let mut seen_in_use = location.state().local_wal.lock();
    if is_used {
        seen_in_use.clone_from(&header);
    }
    is_used || locks == Locks::AllMachines && !header.is_empty() && *seen_in_use == header
}

/// Every connection to a WAL keeps its `-shm` open and locked.
pub(super) fn is_wal_used_here(location: &Location) -> bool {
    let shm = [location.shm.as_path()];
    !processes::with_lock(&shm).is_empty()
        || processes::with_open(&shm).is_ok_and(|search| search.found.iter().any(|it| it.deleted.is_none()))
}

/// A petasos holds a store only for a moment, so it tells nothing of where Hermes runs.
pub(super) fn is_open_here(location: &Location) -> bool {
    holders::here(location).seen.iter().any(|holder| holder.name.as_deref() != Some("petasos"))
}

/// Why processes of other machines may hold the database. Every connection in WAL mode keeps a WAL, so only
/// that mode can prove that there are none. The caller holds the process lock, and has no connection open.
pub(super) fn why_holders_are_unknown(location: &Location) -> Option<String> {
    let mount = location.mount();
    mount.network?;
    let mode = File::open(&location.database).and_then(|file| read_lock::journal_mode(&file)).ok();
    location.refresh();
    match Sign::find(location) {
        Some(sign) => Some(sign.cause(mount)),
        None if mode == Some(JournalMode::Wal) && !has_opened_wal(location) => None,
        None => {
            Some(format!("it is on {}, where the processes of other machines cannot be seen", mount.kind))
        }
    }
}

/// Refuses a database on which another machine has a lock. The caller has the process lock alone, and has seen no
/// holder on this machine.
pub(super) fn check_not_locked_elsewhere(location: &Location) -> Result<()> {
    if location.mount().network != Some(Locks::AllMachines) {
        return Ok(());
    }
    // On NFS 3, asking who has a lock can miss it, but taking it fails.
    let file = File::options().write(true).open(&location.database);
    match file.and_then(|file| locks::try_own(&file, SHARED_BYTES)) {
        Ok(false) => Err(in_use_elsewhere(location)
            .because(format!("it is on {}, and has a lock that no process here holds", location.mount().kind))
            .with_hint("stop Hermes and its gateway on every machine, then try again")),
        _ => Ok(()),
    }
}

/// Refuses a mount on which SQLite can never commit. `file` is on it, and this closes a descriptor of it.
pub(crate) fn check_locks_work(mount: &Mount, file: &Path) -> Result<()> {
    // A byte that nobody else locks, and that no file reaches.
    let byte = fastrand::i64(1 << 61..1 << 62);
    let is_refused = mount.network == Some(Locks::AllMachines)
        && (File::options().read(true).write(true).open(file))
            .is_ok_and(|file| locks::refuses_upgrade(&file, byte..byte + 1));
    if !is_refused {
        return Ok(());
    }
    Err(Error::new(ErrorKind::WalUnsupported, format!("SQLite cannot write on this {} mount", mount.kind))
        .because("it refuses to turn a read lock into a write lock, which SQLite reports as \"database is locked\"")
        .with_hint("mount the share with the option nobrl, and use it from one machine at a time"))
}

/// The checks before a write, over all attempts at it.
#[derive(Default)]
pub(super) struct WriteCheck {
    first_sign: Option<Instant>,
}

impl WriteCheck {
    /// Fails as busy if another machine may be using the database. The caller has the process lock alone.
    pub(super) fn run(&mut self, location: &Location, cancel: &Cancel) -> Result<Option<Claim>> {
        if !location.mount().is_network() {
            return Ok(None);
        }
        check_locks_work(location.mount(), &location.database)?;
        location.refresh();
        let Some(sign) = Sign::find(location) else {
            self.first_sign = None;
            return Claim::take(location, cancel);
        };
        let has_lasted = self.first_sign.get_or_insert_with(Instant::now).elapsed() > PASSING;
        Err(if has_lasted { sign.refusal(location).lasting() } else { sign.refusal(location) })
    }
}

/// Runs `hermes`, which starts a Hermes and waits for it, and then closes the store if that Hermes left it
/// open, as 0.19 does after every turn. Later on its WAL could not be told from another machine's.
pub(crate) fn around_own_hermes<T>(store: &Path, hermes: impl FnOnce() -> T) -> T {
    let Some(locks) = Mount::of(store).network else { return hermes() };
    // Hermes may be the one to make the store.
    let find = || Location::find(store).ok().flatten();
    let (is_running, has_ended) = mpsc::channel::<()>();
    let outcome = std::thread::scope(|scope| {
        scope.spawn(move || {
            while locks == Locks::ThisMachine
                && has_ended.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout)
            {
                find().filter(Location::has_wal).map(|location| is_wal_of_this_machine(&location, locks));
            }
        });
        let _is_running = is_running;
        hermes()
    });
    if let Some(Err(error)) = find().map(|location| close_what_hermes_left(&location, locks)) {
        tracing::warn!("the WAL that Hermes left stays: {error}");
    }
    outcome
}

fn close_what_hermes_left(location: &Location, locks: Locks) -> Result<()> {
    let state = location.state();
    let _alone = state.lock.take()?;
    let _queue = QueueLock::take(location, PASSING)?;
    location.refresh();
    if location.is_empty()? || !location.has_wal() || is_wal_used_here(location) {
        return Ok(());
    }
    // Where no lock would refuse us, only a WAL that this machine was seen to use is known to be Hermes'.
    let header = location.wal_header();
    if locks == Locks::AllMachines || !header.is_empty() && *state.local_wal.lock() == header {
        WaitPolicy::new(PASSING, Cancel::default()).retry(|| exclusive::lock(location).map(drop))?;
        Claim::after_own_hermes(location);
    }
    Ok(())
}
