//! One read of a store: the way to open it in its present state, and another try if a writer got in the way.

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ffi};

use super::Reader;
use crate::platform::mount::Locks;
use crate::store::hot_journal::{self, RolledBack};
use crate::store::location::bytes;
use crate::store::network::{self, Sign};
use crate::store::wal_index::{LARGE_WAL_BYTES, WalIndex};
use crate::store::{
    Access, DatabaseState, FileStamp, FileState, JournalMode, Location, ReadLock, SecondConnection, Stamp,
    Topic, WalFault, connect, failure,
};
use crate::{Error, ErrorKind, Hint, Result, WaitPolicy};

/// In rollback mode our lock blocks Hermes' commits. A query that needs longer starts again without it.
const LONGEST_BLOCK: Duration = Duration::from_millis(1_800);
/// Races with a writer that opens or closes are settled in this time, even with no wait for a busy store.
const SHORTEST_WAIT: Duration = Duration::from_millis(250);
const WAIT_FOR_A_PAUSE: Duration = Duration::from_secs(3);
const NETWORK_TRIES: u32 = 8;
const NETWORK_PAUSE: Duration = Duration::from_millis(50);

fn reading_without_locks() -> Hint {
    hint![
        "petasos reads it without locks; ",
        Doctor,
        " gives the remedies, such as Hermes' database.journal_mode"
    ]
}

/// What is run on an open store.
pub(super) trait Query<T>:
    FnMut(&Connection, &'static DatabaseState, Option<&SecondConnection>) -> Result<T>
{
}

impl<T, F: FnMut(&Connection, &'static DatabaseState, Option<&SecondConnection>) -> Result<T>> Query<T>
    for F
{
}

/// A check gets one connection, and never a read that another machine has disturbed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Query,
    Check,
}

/// What the attempts at one read have learned so far.
#[derive(Default)]
struct EarlierTries {
    waited_for_shm: bool,
    shm_is_unusable: bool,
    too_long_to_lock: bool,
    network_failures: u32,
    first_try: Option<Instant>,
}

impl EarlierTries {
    /// Where no lock holds another machine back, it may never pause for as long as a read takes.
    fn gives_up_on_a_pause(&mut self, location: &Location, state: &DatabaseState) -> bool {
        let was_recent = state.last_disturbed.lock().is_some_and(|at| at.elapsed() < 5 * WAIT_FOR_A_PAUSE);
        if !was_recent {
            state.warnings.set(Topic::WrittenElsewhere, None);
        }
        location.mount().network == Some(Locks::ThisMachine)
            && (was_recent || self.first_try.get_or_insert_with(Instant::now).elapsed() > WAIT_FOR_A_PAUSE)
    }

    /// On a network file system, a write from another machine can look like a bad disk or like damage.
    fn allows_another_try(&mut self, location: &Location, error: &Error) -> bool {
        let could_pass = match error.kind() {
            ErrorKind::Io => location.mount().is_network(),
            ErrorKind::Damaged => Sign::find(location).is_some(),
            _ => false,
        };
        self.network_failures += 1;
        could_pass && error.sqlite_code().is_some() && self.network_failures <= NETWORK_TRIES
    }
}

impl Reader {
    pub(super) fn lend<T>(&self, purpose: Purpose, mut query: impl Query<T>) -> Result<Option<T>> {
        let policy = WaitPolicy::new(self.policy.wait.max(SHORTEST_WAIT), self.policy.cancel.clone());
        let mut earlier = EarlierTries::default();
        policy.retry(|| self.attempt(purpose, &mut earlier, &mut query)).map_err(|error| {
            let error = failure::explain(error, "read", &self.path);
            // These kinds answer a question, and can quote what the user typed.
            use ErrorKind::{Ambiguous, Conflict, Interrupted, NotFound, TooLarge, Usage};
            if !matches!(error.kind(), Ambiguous | Conflict | Interrupted | NotFound | TooLarge | Usage) {
                tracing::warn!(store = %self.path.display(), "{error}");
            }
            error
        })
    }

    /// One try. A busy error asks for another.
    fn attempt<T>(
        &self,
        purpose: Purpose,
        earlier: &mut EarlierTries,
        query: &mut impl Query<T>,
    ) -> Result<Option<T>> {
        let Some(location) = Location::find(&self.path)? else { return Ok(None) };
        let state = location.state();
        if location.is_empty()? {
            state.warnings.set(Topic::EmptyFile, Some(empty_file(&self.path)));
            return Ok(None);
        }
        state.warnings.set(Topic::EmptyFile, None);
        let shared = state.lock.share()?;
        location.refresh();
        let earlier_sign = Sign::find(&location);
        let lock = ReadLock::take(&location)?;
        if earlier_sign == Some(Sign::Wal) && location.has_wal() {
            // Under our lock the other machine could not remove its WAL when it ends, and the sign would stay.
            lock.release();
        }
        let access = choose_access(&location, &lock, earlier)?;
        let before = Evidence::gather(&location, access);
        // With locks, SQLite itself tells a journal that was left from one that is in use.
        if lock.unavailable.is_some() && hot_journal::has_header(&location) {
            return self.read_rolled_back(&location, &lock, query).map(Some);
        }
        if earlier.too_long_to_lock && lock.mode == JournalMode::Delete {
            lock.release();
        }
        let is_file_alone =
            access == Access::FileOnly && lock.mode == JournalMode::Delete && lock.unavailable.is_none();
        // The doctor's checks would take a torn read for damage.
        let may_be_disturbed =
            is_file_alone && purpose != Purpose::Check && earlier.gives_up_on_a_pause(&location, state);
        if is_file_alone && !may_be_disturbed && location.has_journal() {
            // A commit has begun since the way to read was chosen.
            return Err(failure::locked());
        }
        let blocks_commits = access == Access::Rollback || is_file_alone && !earlier.too_long_to_lock;
        let deadline = Instant::now() + LONGEST_BLOCK;
        let limit = blocks_commits.then_some(deadline);
        // Its error is judged like the query's, since a Hermes that starts can truncate the WAL meanwhile.
        let index = (access == Access::LeftLog).then(|| WalIndex::of(&location));
        let open = || match &index {
            Some(index) => self.begin(index.clone()?.open(&location.database)?, limit),
            None => self.begin(connect::read_only(&location.database, access)?, limit),
        };
        let second = match access {
            _ if purpose == Purpose::Check => None,
            Access::Rollback | Access::FileOnly | Access::LeftLog => {
                Some(SecondConnection::of_still_store(&open))
            }
            Access::SharedLog if lock.other_process().is_some() => {
                SecondConnection::beside_writer(&open).ok()
            }
            // With no writer, each connection would read the whole WAL to build an index of its own.
            Access::SharedLog | Access::PrivateLog => None,
        };
        let outcome = open().and_then(|connection| query(&connection, state, second.as_ref()));
        // Both connections are closed now, so before the raw descriptor.
        drop(second);
        self.policy.cancel.check()?;
        let log_appeared = access == Access::FileOnly && lock.mode == JournalMode::Wal && location.has_wal();
        let has_changed = before != Evidence::gather(&location, access) || log_appeared;
        if has_changed && may_be_disturbed && outcome.is_ok() {
            *state.last_disturbed.lock() = Some(Instant::now());
            state.warnings.set(Topic::WrittenElsewhere, Some(network::written_elsewhere(&location)));
        } else if has_changed {
            // A query that was slow only once, as with a cold cache, would else wait for a pause that may never come.
            earlier.too_long_to_lock &= outcome.is_err() || Instant::now() > deadline;
            return Err(failure::from_code(
                ffi::SQLITE_BUSY,
                "it kept changing while it was read without locks",
            ));
        }
        let error = match outcome {
            Ok(answer) => {
                state.warnings.set(Topic::InterruptedWrite, None);
                return Ok(Some(answer));
            }
            Err(error) => error,
        };
        if error.sqlite_code() == Some(ffi::SQLITE_READONLY_ROLLBACK) {
            return self.read_rolled_back(&location, &lock, query).map(Some);
        }
        if error.kind() == ErrorKind::Interrupted && limit.is_some() {
            earlier.too_long_to_lock = true;
        } else if let Some(fault) = WalFault::behind(&error).filter(|_| access == Access::SharedLog) {
            fault.report(&location, reading_without_locks());
        } else if access == Access::SharedLog && needs_writable_shm(&error) {
            earlier.shm_is_unusable = true;
        } else if earlier.allows_another_try(&location, &error) {
            std::thread::sleep(NETWORK_PAUSE);
        } else {
            return Err(error);
        }
        drop((lock, shared));
        self.attempt(purpose, earlier, query)
    }

    /// Starts the transaction, whose statements stop when it is cancelled or `limit` has passed.
    fn begin(&self, mut connection: Connection, limit: Option<Instant>) -> Result<Connection> {
        let cancel = self.policy.cancel.clone();
        let stop = move || cancel.is_cancelled() || limit.is_some_and(|limit| Instant::now() > limit);
        connection.progress_handler(1_000, Some(stop))?;
        connection.execute_batch("BEGIN")?;
        Ok(connection)
    }

    /// Runs `query` on a copy in which an interrupted write is undone.
    fn read_rolled_back<T>(
        &self,
        location: &Location,
        lock: &ReadLock,
        query: &mut impl Query<T>,
    ) -> Result<T> {
        lock.release();
        let copy = RolledBack::get(&self.recovered, location, &self.policy.cancel)?;
        let state = location.state();
        state.warnings.set(Topic::InterruptedWrite, Some(interrupted_write(&self.path)));
        query(&self.begin(connect::read_only(&copy.path(), Access::FileOnly)?, None)?, state, None)
    }
}

fn choose_access(location: &Location, lock: &ReadLock, earlier: &mut EarlierTries) -> Result<Access> {
    let has_journal = network::has_lasting_journal(location);
    let (has_wal, state, sign) = (location.has_wal(), location.state(), Sign::find(location));
    state.warnings.set(
        Topic::OtherMachine,
        sign.filter(|sign| *sign == Sign::Wal || has_journal).map(|sign| sign.warning(location)),
    );
    if has_wal && location.mount().is_network() && !network::is_wal_used_here(location) {
        // Its `-shm` may be another machine's memory, and our locks on it would get in that machine's way.
        return Ok(Access::PrivateLog);
    }
    if lock.unavailable.is_some() {
        WalFault::NoLocks.report(location, "petasos reads it without locks, and will not write to it");
        return Ok(if has_wal { Access::PrivateLog } else { Access::FileOnly });
    }
    // SQLite uses a WAL that has content whatever the header says.
    if lock.mode == JournalMode::Delete && (!has_wal || bytes(&location.wal) == 0) {
        let is_alone = (earlier.too_long_to_lock || location.mount().network == Some(Locks::ThisMachine))
            && !has_journal;
        return Ok(if is_alone { Access::FileOnly } else { Access::Rollback });
    }
    if !has_wal {
        return Ok(Access::FileOnly);
    }
    if bytes(&location.wal) > LARGE_WAL_BYTES
        && !location.mount().is_network()
        && lock.has_only_readers_beside()
    {
        return Ok(Access::LeftLog);
    }
    if !location.shm.exists() {
        // A writer that is starting makes the `-shm` next.
        let waited = std::mem::replace(&mut earlier.waited_for_shm, true);
        return if waited { Ok(Access::PrivateLog) } else { Err(failure::locked()) };
    }
    if let Some(fault) = WalFault::of_store(location) {
        fault.report(location, reading_without_locks());
        return Ok(Access::PrivateLog);
    }
    Ok(if earlier.shm_is_unusable { Access::PrivateLog } else { Access::SharedLog })
}

/// The `-shm` cannot be read, or is in a state that only a writer can mend.
fn needs_writable_shm(error: &Error) -> bool {
    error.sqlite_code().is_some_and(|code| matches!(code & 0xff, ffi::SQLITE_READONLY | ffi::SQLITE_CANTOPEN))
}

/// What must be the same after a read without locks as before it, for its answer to count.
#[derive(PartialEq)]
enum Evidence {
    NoneNeeded,
    FileOnly(Box<Stamp>, [u8; 4]),
    /// A WAL that only grew is harmless. A checkpoint changes the file, and a restart the WAL's header.
    PrivateLog {
        database: Option<FileStamp>,
        wal_header: Vec<u8>,
    },
}

impl Evidence {
    /// No connection of this thread is open.
    fn gather(location: &Location, access: Access) -> Self {
        let is_kept_still = location.mount().network != Some(Locks::ThisMachine);
        match access {
            Access::SharedLog => Self::NoneNeeded,
            Access::Rollback if is_kept_still => Self::NoneNeeded,
            Access::Rollback | Access::FileOnly => {
                let FileState { stamp, counter, .. } = FileState::of(location);
                Self::FileOnly(stamp.into(), counter)
            }
            Access::PrivateLog | Access::LeftLog => Self::PrivateLog {
                database: FileState::of(location).stamp.database,
                wal_header: location.wal_header(),
            },
        }
    }
}

fn empty_file(path: &Path) -> Error {
    Error::damaged(format!("{} is empty", path.display()))
        .because("it has 0 bytes, so either Hermes has not used it yet or its content was lost")
        .with_hint(hint!["if you had conversations here, run ", Doctor, " before starting Hermes"])
}

fn interrupted_write(path: &Path) -> Error {
    Error::damaged(format!("a write to {} was interrupted", path.display()))
        .because("petasos reads a private copy in which that write is undone")
        .with_hint("nothing saved is lost, and the next start of Hermes repairs the store")
}
