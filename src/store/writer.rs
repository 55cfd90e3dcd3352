//! The writable handle: a guest in Hermes' database, for the length of one action.

use std::ops::Deref;
use std::time::{Duration, Instant};

use rusqlite::{Connection, Params, ToSql};

use super::kept_schema;
use super::{
    Columns, DatabaseState, JournalMode, Location, MessageWrites, Pins, QueueLock, ReadLock, ReadTransaction,
    Reader, Schema, Topic, Trigram, WalFault, WriteCheck, connect, exclusive, failure, holders, incomplete,
    lasting_remedies, location, network, quote,
};
use crate::{Clock, Error, ErrorKind, Home, Result, WaitPolicy, files};

/// How long one attempt waits inside the process lock. Longer waits are spent outside it.
const BRIEF_WAIT: Duration = Duration::from_millis(40);
/// In rollback mode a commit waits for readers to leave, and keeps new ones out meanwhile.
const COMMIT_WAIT: Duration = Duration::from_secs(2);
/// Hermes retries a refused write after 20 to 150 ms, so a shorter pause could starve it.
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(160);

/// SQLite folds in a WAL of this size by itself, but only for a process that keeps it open.
const LARGE_LOG_BYTES: u64 = 4 << 20;

/// A handle that can change a store. It never creates one, and never switches one to WAL.
#[derive(Debug)]
pub struct Writer {
    reader: Reader,
}

impl Writer {
    /// This opens nothing yet.
    pub fn new(home: Home, policy: WaitPolicy, clock: Clock) -> Self {
        Self { reader: Reader::new(home, policy).with_clock(clock) }
    }

    /// For what an action reads outside its transactions.
    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    /// A writer of another home or store, with the same wait and clock.
    pub(crate) fn of_home(&self, home: Home) -> Self {
        Self { reader: self.reader.of_home(home) }
    }

    pub(crate) fn kept(&self) -> Self {
        self.of_home(self.home().kept())
    }

    pub fn home(&self) -> &Home {
        self.reader.home()
    }

    pub(crate) fn clock(&self) -> &Clock {
        &self.reader.clock
    }

    /// Runs `change` in one short `BEGIN IMMEDIATE` transaction, and commits if it succeeds.
    ///
    /// While the store is busy, or `change` says that something is, all is rolled back and tried again.
    pub(crate) fn transaction<T>(&self, change: impl FnMut(&Transaction) -> Result<T>) -> Result<T> {
        self.hand_over_pins()?;
        self.transact(false, change)
    }

    /// One transaction of many. Afterwards it folds in the WAL, and pauses so that Hermes gets its turn.
    pub(crate) fn batch<T>(&self, change: impl FnMut(&Transaction) -> Result<T>) -> Result<T> {
        self.hand_over_pins()?;
        let started = Instant::now();
        let outcome = self.transact(true, change)?;
        std::thread::sleep(started.elapsed().clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
        Ok(outcome)
    }

    /// Once the store has a `pinned` column, moves our own pins into it. Hermes spares only those when it
    /// prunes, so this comes before every change.
    pub(crate) fn hand_over_pins(&self) -> Result<()> {
        // Whatever is wrong with the store or the file is for the change itself to report.
        let any_waits = !Pins::read(self.home()).unwrap_or_default().sessions.is_empty()
            && self.reader.read(Pins::waiting_for_column).is_ok_and(|ids| !ids.is_empty());
        if !any_waits {
            return Ok(());
        }
        let moved = self.transact(false, |transaction| {
            let ids = Pins::waiting_for_column(transaction)?;
            Pins::set_column(transaction, &ids).map(|()| ids)
        })?;
        // They leave the file only after the commit, so a crash between the two loses none.
        self.transact(false, |_| Pins::remove_from_file(self.home(), |id| moved.contains(id)))
    }

    /// For work that needs the store alone, and must go ahead even if the store cannot be written.
    pub(crate) fn hand_over_pins_if_possible(&self) {
        if let Err(error) = self.hand_over_pins() {
            tracing::warn!("the pins stay in pins.json: {error}");
        }
    }

    /// Makes the checks that come before every write, and leaves the store as it is. For work that has
    /// something else to do first, or that starts a Hermes.
    pub(crate) fn check_may_write(&self) -> Result<()> {
        let Some(location) = self.reader.location().filter(|it| it.mount().is_network()) else {
            return Ok(());
        };
        let (policy, mut check) = (self.reader.wait_policy(), WriteCheck::default());
        policy.retry(|| {
            let _alone = location.state().lock.take()?;
            let _queue = QueueLock::take(&location, BRIEF_WAIT)?;
            check.run(&location, &policy.cancel)?.inspect(|claim| claim.leave_note(&location));
            Ok(())
        })
    }

    fn transact<T>(&self, checkpoint: bool, mut change: impl FnMut(&Transaction) -> Result<T>) -> Result<T> {
        let (path, policy) = (self.home().store_path(), self.reader.wait_policy());
        let (mut is_checked, mut network_check) = (false, WriteCheck::default());
        let outcome = policy.retry(|| {
            let location = Location::find(&path)?.ok_or_else(|| no_store(self.home()))?;
            if location.is_empty()? {
                return Err(no_store(self.home()));
            }
            if !is_checked {
                // They can look through all processes, which is too slow for each try at a busy store.
                failure::check_not_replaced(&location)?;
                failure::check_no_deleted_log(&location)?;
                is_checked = true;
            }
            let _alone = location.state().lock.take()?;
            failure::check_writable(&location)?;
            let _queue = QueueLock::take(&location, BRIEF_WAIT)?;
            let claim = network_check.run(&location, &policy.cancel)?;
            let outcome = self.connect_and_attempt(&location, checkpoint, &mut change);
            claim.inspect(|claim| claim.leave_note(&location));
            outcome
        });
        outcome.map_err(|error| {
            let error = failure::explain(error, "write to", &path);
            if error.sqlite_code().is_some() || matches!(error.kind(), ErrorKind::Io | ErrorKind::Permission)
            {
                tracing::warn!(store = %path.display(), "{error}");
            }
            error
        })
    }

    /// The caller has the process lock alone, and the queue lock.
    fn connect_and_attempt<T>(
        &self,
        location: &Location,
        checkpoint: bool,
        change: &mut impl FnMut(&Transaction) -> Result<T>,
    ) -> Result<T> {
        let (had_log, is_network) = (location.has_wal(), location.mount().is_network());
        let mode = leave_wal_if_it_fails(location)?;
        let is_abandoned =
            location::bytes(&location.wal) > LARGE_LOG_BYTES && !network::is_wal_used_here(location);
        let connection = if is_network && mode == JournalMode::Wal && !network::is_wal_used_here(location) {
            // The lock keeps a second machine from opening the WAL while we have it.
            connect::locked(&location.database)?
        } else {
            connect::writable(&location.database)?
        };
        if is_network {
            // A WAL that stayed behind would be taken for another machine's.
            connect::fold_log_on_close(&connection)?;
        }
        if is_abandoned {
            let _ = connection.execute_batch("PRAGMA journal_size_limit = 0");
        }
        if checkpoint && had_log || is_abandoned {
            // A log that nobody holds counts as unfolded on each open, and would never restart.
            let _ = connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
        }
        let outcome = self.attempt(&connection, location.state(), change);
        if checkpoint && outcome.is_ok() {
            // The commit stands whether or not this gets through.
            let _ = connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
        }
        // A store that was one file goes back to being one, unless somebody has come since.
        if !had_log && !is_network && location.wal.exists() && holders::here(location).is_free() {
            let _ = connect::fold_log_on_close(&connection);
        }
        outcome
    }

    fn attempt<T>(
        &self,
        connection: &Connection,
        state: &'static DatabaseState,
        change: &mut impl FnMut(&Transaction) -> Result<T>,
    ) -> Result<T> {
        connection.busy_timeout(BRIEF_WAIT)?;
        let trigram = Trigram::install(connection)?;
        // In rollback mode a commit is the removal of the journal, which lasts only once the folder is synced.
        connection.execute_batch("PRAGMA synchronous = EXTRA")?;
        let open =
            rusqlite::Transaction::new_unchecked(connection, rusqlite::TransactionBehavior::Immediate)?;
        let schema = Schema::probe(connection)?.ok_or_else(|| no_store(self.home()))?;
        if self.home().is_kept() {
            kept_schema::check_format(connection)?;
        }
        let db = ReadTransaction {
            now: self.clock().now(),
            ..ReadTransaction::on(connection, &schema, self.home(), Some(state))
        };
        let transaction = Transaction { db, trigram };
        let (outcome, warning) = (change(&transaction)?, incomplete::warning(&transaction));
        drop(transaction);
        connection.busy_timeout(COMMIT_WAIT.min(self.reader.wait_policy().wait).max(BRIEF_WAIT))?;
        open.commit()?;
        state.warnings.set(Topic::Incomplete, warning);
        Ok(outcome)
    }
}

/// Where WAL cannot work, switches the store to rollback mode, keeping every committed row. Returns
/// the mode that it has then.
fn leave_wal_if_it_fails(location: &Location) -> Result<JournalMode> {
    let lock = ReadLock::take(location)?;
    if lock.unavailable.is_some() {
        return Err(WalFault::refuse_write(&location.database));
    }
    if lock.mode == JournalMode::Delete {
        return Ok(JournalMode::Delete);
    }
    drop(lock);
    let fault = if location.shm.exists() {
        WalFault::of_store(location)
    } else {
        WalFault::of_folder(files::folder_of(&location.database))?
    };
    let Some(fault) = fault else { return Ok(JournalMode::Wal) };
    let switched = exclusive::set_journal_mode(location, JournalMode::Delete);
    let consequence = match switched {
        Ok(()) => "petasos switched it to DELETE mode, which works there; ",
        Err(_) => {
            "petasos must switch it to DELETE mode before it can write, and cannot while it is in use; "
        }
    };
    fault.report(location, hint![consequence, lasting_remedies()]);
    switched.map(|()| JournalMode::Delete)
}

fn no_store(home: &Home) -> Error {
    Error::not_found(format!("there are no conversations in {}", home.path().display()))
        .because("its state.db is missing or empty")
        .with_hint("choose another home with --home or -p, or start a conversation in Hermes")
}

/// An open write transaction. It lends a [`ReadTransaction`], so an action checks its facts with the usual queries.
pub(crate) struct Transaction<'a> {
    db: ReadTransaction<'a>,
    trigram: Trigram,
}

impl<'a> Deref for Transaction<'a> {
    type Target = ReadTransaction<'a>;

    fn deref(&self) -> &ReadTransaction<'a> {
        &self.db
    }
}

impl Transaction<'_> {
    /// Changes any table but `messages`, and returns the number of rows changed.
    pub(crate) fn execute(&self, sql: &str, parameters: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(parameters)?)
    }

    /// The way to change `messages`. It refuses at once if the search indexes could not follow.
    pub(crate) fn messages(&self) -> Result<MessageWrites<'_>> {
        MessageWrites::new(&self.db, &self.trigram)
    }

    /// Inserts a session, leaving out the columns that this store lacks.
    pub(crate) fn insert_session(&self, cells: &[(&str, &dyn ToSql)]) -> Result<()> {
        insert(self.connection, "sessions", &self.schema.sessions, cells).map(drop)
    }

    /// Sets cells of one session, leaving out the columns that this store lacks.
    pub(crate) fn update_session(&self, id: &str, cells: &[(&str, &dyn ToSql)]) -> Result<()> {
        let (names, mut values) = present(&self.schema.sessions, cells);
        if names.is_empty() {
            return Ok(());
        }
        values.push(&id);
        let sql = format!("UPDATE sessions SET {} = ? WHERE id = ?", names.join(" = ?, "));
        self.execute(&sql, values.as_slice()).map(drop)
    }
}

/// Inserts those of `cells` for which the table has a column, and returns the new row's id.
pub(crate) fn insert(
    connection: &Connection,
    table: &str,
    columns: &Columns,
    cells: &[(&str, &dyn ToSql)],
) -> Result<i64> {
    let (names, values) = present(columns, cells);
    let marks = vec!["?"; names.len()].join(", ");
    let sql = format!("INSERT INTO {} ({}) VALUES ({marks})", quote(table), names.join(", "));
    Ok(connection.prepare_cached(&sql)?.insert(values.as_slice())?)
}

fn present<'a>(columns: &Columns, cells: &[(&str, &'a dyn ToSql)]) -> (Vec<String>, Vec<&'a dyn ToSql>) {
    cells.iter().filter(|(name, _)| columns.has(name)).map(|(name, value)| (quote(name), *value)).unzip()
}
