//! The read-only handle.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::{Connection, ffi};

use super::both_stores;
use super::hot_journal::RolledBack;
use super::network::Sign;
use super::{
    Access, DatabaseState, FileStamp, FileState, Holder, JournalMode, Location, Pins, ReadLock,
    ReadTransaction, Schema, SecondConnection, Stamp, Topic, WalFault, connect, failure, holders,
    hot_journal, incomplete, network, read_lock,
};
use crate::platform::mount::Locks;
use crate::{Cancel, Clock, Error, ErrorKind, Hint, Home, Result, WaitPolicy};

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

/// A handle on a store that cannot write, and that holds no descriptor between queries.
#[derive(Clone, Debug)]
pub struct Reader {
    home: Home,
    path: PathBuf,
    policy: WaitPolicy,
    pub(crate) clock: Clock,
    recovered: Recovered,
    /// `Some` if reads take in the kept store.
    kept_recovered: Option<Recovered>,
}

type Recovered = Arc<Mutex<Option<Arc<RolledBack>>>>;

/// What is run on an open store.
trait Query<T>: FnMut(&Connection, &'static DatabaseState, Option<&SecondConnection>) -> Result<T> {}

impl<T, F: FnMut(&Connection, &'static DatabaseState, Option<&SecondConnection>) -> Result<T>> Query<T>
    for F
{
}

/// A check gets one connection, and never a read that another machine has disturbed.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Query,
    Check,
}

/// What the attempts at one read have learned so far.
#[derive(Default)]
struct Lessons {
    waited_for_shm: bool,
    shm_is_unusable: bool,
    too_long_to_lock: bool,
    network_failures: u32,
    first_try: Option<Instant>,
}

impl Lessons {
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
    /// This opens nothing yet.
    pub fn new(home: Home, policy: WaitPolicy) -> Self {
        let (recovered, kept_recovered) = Default::default();
        Self { path: home.store_path(), home, policy, clock: Clock::system(), recovered, kept_recovered }
    }

    /// The same reader, to which the conversations of the kept store are part of the store.
    pub(crate) fn with_kept(&self) -> Self {
        let is_own = !self.home.reads_backup() && !self.home.is_kept();
        Self {
            kept_recovered: is_own.then(|| self.kept_recovered.clone().unwrap_or_default()),
            ..self.clone()
        }
    }

    pub(crate) fn without_kept(&self) -> Self {
        Self { kept_recovered: None, ..self.clone() }
    }

    /// A reader of the kept store alone.
    pub(crate) fn kept(&self) -> Self {
        Self { recovered: self.kept_recovered.clone().unwrap_or_default(), ..self.of_home(self.home.kept()) }
    }

    pub(crate) fn has_kept_store(&self) -> bool {
        !self.home.reads_backup() && self.home.kept().store_path().symlink_metadata().is_ok()
    }

    /// Why the last read had to leave the kept store out, if it had to.
    pub(crate) fn kept_fault(&self) -> Option<Error> {
        self.kept().location()?.state().warnings.get(Topic::Kept)
    }

    /// The same reader, stopped by another flag.
    #[must_use]
    pub fn with_cancel(&self, cancel: Cancel) -> Self {
        Self { policy: WaitPolicy::new(self.policy.wait, cancel), ..self.clone() }
    }

    /// The same reader with another clock than the system's, by which it tells what has expired.
    #[must_use]
    pub fn with_clock(&self, clock: Clock) -> Self {
        Self { clock, ..self.clone() }
    }

    /// A reader of another home, with the same wait and clock.
    pub(crate) fn of_home(&self, home: Home) -> Self {
        Self::new(home, self.policy.clone()).with_clock(self.clock.clone())
    }

    /// A reader of another database that belongs to this home, such as a kanban board.
    pub(crate) fn of_file(&self, path: &Path) -> Self {
        Self { path: path.to_owned(), recovered: Arc::default(), ..self.without_kept() }
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn wait_policy(&self) -> &WaitPolicy {
        &self.policy
    }

    /// The earlier name of [`Self::wait_policy`].
    pub fn patience(&self) -> &WaitPolicy {
        &self.policy
    }

    /// Runs `query` on one consistent state of the store. A missing store reads as an empty one.
    ///
    /// If a writer got in the way, the answer is dropped and `query` runs again. So it must return
    /// what it found, and have no other effect.
    pub fn read<T>(&self, query: impl FnMut(&ReadTransaction) -> Result<T>) -> Result<T> {
        if self.kept_recovered.is_some() && self.has_kept_store() {
            return both_stores::read(self, &self.kept(), query);
        }
        self.read_alone(query)
    }

    pub(super) fn read_alone<T>(&self, mut query: impl FnMut(&ReadTransaction) -> Result<T>) -> Result<T> {
        let home = &self.home;
        let answer = self.lend(Purpose::Query, |connection, state, second| {
            let Some(schema) = Schema::probe(connection)? else { return Ok(None) };
            let db = ReadTransaction::on(connection, &schema, home, Some(state));
            let db = ReadTransaction { second, now: self.clock.now(), ..db };
            state.warnings.set(Topic::Incomplete, incomplete::warning(&db));
            query(&db).map(Some)
        })?;
        answer.flatten().map_or_else(
            || {
                let (connection, schema) = Schema::empty_store()?;
                query(&ReadTransaction {
                    now: self.clock.now(),
                    ..ReadTransaction::on(&connection, &schema, home, None)
                })
            },
            Ok,
        )
    }

    /// The earlier name of [`Self::read`].
    pub fn visit<T>(&self, query: impl FnMut(&ReadTransaction) -> Result<T>) -> Result<T> {
        self.read(query)
    }

    /// Like [`Self::read`], with no demands on the schema. `None` if the file is missing or has 0 bytes.
    pub(crate) fn connect<T>(
        &self,
        mut query: impl FnMut(&Connection, &'static DatabaseState) -> Result<T>,
    ) -> Result<Option<T>> {
        self.lend(Purpose::Check, |connection, state, _| query(connection, state))
    }

    fn lend<T>(&self, purpose: Purpose, mut query: impl Query<T>) -> Result<Option<T>> {
        let policy = WaitPolicy::new(self.policy.wait.max(SHORTEST_WAIT), self.policy.cancel.clone());
        let mut lessons = Lessons::default();
        policy.retry(|| self.attempt(purpose, &mut lessons, &mut query)).map_err(|error| {
            let error = failure::explain(error, "read", &self.path);
            // These kinds answer a question, and can quote what the user typed.
            use ErrorKind::{Ambiguous, Conflict, Interrupted, NotFound, TooLarge, Usage};
            if !matches!(error.kind(), Ambiguous | Conflict | Interrupted | NotFound | TooLarge | Usage) {
                tracing::warn!(store = %self.path.display(), "{error}");
            }
            error
        })
    }

    /// Changes whenever the store does. On a local disk it costs a few `stat` calls.
    pub fn stamp(&self) -> Stamp {
        let fresh = |location: Location| match location.mount().network.map(|_| location.state().lock.share())
        {
            Some(Ok(_shared)) => FileState::of(&location).stamp,
            _ => location.stamp(),
        };
        let store = self.location().map(fresh).unwrap_or_default();
        let settings = FileStamp::of(&self.home.path().join(crate::config::FILE_NAME));
        let [kept, tags] =
            [self.home.kept().store_path(), super::Tags::path(&self.home)].map(|path| FileStamp::of(&path));
        Stamp {
            pins: FileStamp::of(&Pins::path(&self.home)),
            settings,
            kept,
            tags,
            cron: super::Cron::paths(&self.home).map(|path| FileStamp::of(&path)),
            open_chats: FileStamp::of(&self.home.open_chats_path()),
            ended: self.location().map_or(0, |location| location.state().watched.ended(self.clock.now())),
            ..store
        }
    }

    /// The conditions that reads have had to work around, and that still hold.
    pub fn warnings(&self) -> Vec<Error> {
        let mut all = self.location().map(|location| location.state().warnings.all()).unwrap_or_default();
        if let Some(kept) = self.kept_recovered.as_ref().and_then(|_| self.kept().location()) {
            let (warnings, mend) =
                (&kept.state().warnings, "nothing saved is lost, and `petasos keep` repairs it");
            all.extend(warnings.get(Topic::Kept));
            all.extend(warnings.get(Topic::InterruptedWrite).map(|it| it.with_hint(mend)));
        }
        all
    }

    /// A warning if the store is in WAL mode on a network file system, and no graver one stands.
    pub fn network_warning(&self) -> Option<Error> {
        let location = self.location().filter(|location| location.mount().is_network())?;
        let is_told = self.warnings().iter().any(|warning| warning.kind() == ErrorKind::WalUnsupported);
        (read_lock::mode_of(&location) == Some(JournalMode::Wal) && !is_told)
            .then(|| network::wal_risk(location.mount()))
    }

    /// One other process that has the store open, if a quick look finds any.
    pub fn holder(&self) -> Option<Holder> {
        holders::first(&self.location()?)
    }

    /// Runs `work` while this process holds no lock on any store. A process that stops itself must use
    /// this, or Hermes would wait for it.
    pub fn while_unlocked<T>(work: impl FnOnce() -> T) -> T {
        DatabaseState::while_unlocked(work)
    }

    pub(crate) fn location(&self) -> Option<Location> {
        Location::find(&self.path).ok().flatten()
    }

    /// One try. A busy error asks for another.
    fn attempt<T>(
        &self,
        purpose: Purpose,
        lessons: &mut Lessons,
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
        let access = choose_access(&location, &lock, lessons)?;
        let before = Evidence::gather(&location, access);
        // With locks, SQLite itself tells a journal that was left from one that is in use.
        if lock.unavailable.is_some() && hot_journal::has_header(&location) {
            return self.read_rolled_back(&location, &lock, query).map(Some);
        }
        if lessons.too_long_to_lock && lock.mode == JournalMode::Delete {
            lock.release();
        }
        let is_file_alone =
            access == Access::FileOnly && lock.mode == JournalMode::Delete && lock.unavailable.is_none();
        // The doctor's checks would take a torn read for damage.
        let may_be_disturbed =
            is_file_alone && purpose != Purpose::Check && lessons.gives_up_on_a_pause(&location, state);
        if is_file_alone && !may_be_disturbed && location.has_journal() {
            // A commit has begun since the way to read was chosen.
            return Err(failure::locked());
        }
        let blocks_commits = access == Access::Rollback || is_file_alone && !lessons.too_long_to_lock;
        let limit = blocks_commits.then(|| Instant::now() + LONGEST_BLOCK);
        let open = || self.open(&location.database, access, limit);
        let second = match access {
            _ if purpose == Purpose::Check => None,
            Access::Rollback | Access::FileOnly => Some(SecondConnection::of_still_store(&open)),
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
            lessons.too_long_to_lock = true;
        } else if let Some(fault) = WalFault::behind(&error).filter(|_| access == Access::SharedLog) {
            fault.report(&location, reading_without_locks());
        } else if access == Access::SharedLog && needs_writable_shm(&error) {
            lessons.shm_is_unusable = true;
        } else if lessons.allows_another_try(&location, &error) {
            std::thread::sleep(NETWORK_PAUSE);
        } else {
            return Err(error);
        }
        drop((lock, shared));
        self.attempt(purpose, lessons, query)
    }

    fn open(&self, path: &Path, access: Access, limit: Option<Instant>) -> Result<Connection> {
        let mut connection = connect::read_only(path, access)?;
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
        query(&self.open(&copy.path(), Access::FileOnly, None)?, state, None)
    }
}

fn choose_access(location: &Location, lock: &ReadLock, lessons: &mut Lessons) -> Result<Access> {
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
    if lock.mode == JournalMode::Delete && (!has_wal || super::location::bytes(&location.wal) == 0) {
        let is_alone = (lessons.too_long_to_lock || location.mount().network == Some(Locks::ThisMachine))
            && !has_journal;
        return Ok(if is_alone { Access::FileOnly } else { Access::Rollback });
    }
    if !has_wal {
        return Ok(Access::FileOnly);
    }
    if !location.shm.exists() {
        // A writer that is starting makes the `-shm` next.
        let waited = std::mem::replace(&mut lessons.waited_for_shm, true);
        return if waited { Ok(Access::PrivateLog) } else { Err(failure::locked()) };
    }
    if let Some(fault) = WalFault::of_store(location) {
        fault.report(location, reading_without_locks());
        return Ok(Access::PrivateLog);
    }
    Ok(if lessons.shm_is_unusable { Access::PrivateLog } else { Access::SharedLog })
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
            Access::PrivateLog => Self::PrivateLog {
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
