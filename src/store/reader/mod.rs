//! The read-only handle.

mod attempt;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::Connection;

use super::hot_journal::RolledBack;
use super::{
    DatabaseState, FileStamp, FileState, Holder, JournalMode, Location, Pins, ReadTransaction, Schema, Stamp,
    Topic, both_stores, holders, incomplete, network, read_lock,
};
use crate::{Cancel, Clock, Error, ErrorKind, Home, Result, WaitPolicy};
use attempt::Purpose;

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
}
