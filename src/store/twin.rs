//! A second connection within one read, so that a query can use two cores.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::{Mutex, MutexGuard};
use rusqlite::Connection;

use super::ReadTransaction;
use crate::Result;
use crate::platform::helper::Helper;

/// Opens the store again as the read did, under the read's lock.
pub(super) type Opener<'a> = &'a (dyn Fn() -> Result<Connection> + Sync);

/// When a read gets its twin.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Help {
    Never,
    OnDemand,
    /// It gets ready while the read opens its own connection. For a short query that will share out its work.
    AtOnce,
}

/// A connection that is used only if it sees the same moment as the read.
pub(super) struct Twin<'a> {
    open: Opener<'a>,
    connection: Mutex<Option<Connection>>,
    helper: LazyLock<Option<Helper>>,
    /// What its count of commits read before the read began, where there can be any.
    version: Option<i64>,
}

impl<'a> Twin<'a> {
    /// For a store that cannot change unnoticed during the read. This opens nothing yet.
    pub(super) fn of_still_store(open: Opener<'a>) -> Self {
        // A thread that starts before this keeps a heap that grows page by page.
        super::tuning::apply();
        Self { open, connection: Mutex::default(), helper: LazyLock::new(Helper::start), version: None }
    }

    /// Must be called before the read's first read. If no commit falls between this and the start of the
    /// twin's transaction, then none fell between the two.
    pub(super) fn beside_writer(open: Opener<'a>) -> Result<Self> {
        let connection = open()?;
        let version = Some(data_version(&connection)?);
        connection.execute_batch("COMMIT")?;
        Ok(Self { connection: Mutex::new(Some(connection)), version, ..Self::of_still_store(open) })
    }

    /// Opens the store and parses its schema, which takes as long as a short query, while `work` runs. That may
    /// be before the read's first read, so beside a writer it is done outside the twin's transaction.
    pub(super) fn get_ready_during<T>(&self, work: impl FnOnce() -> T) -> T {
        let Some(helper) = &*self.helper else { return work() };
        // A failure would come again, where it is dealt with.
        let parse_schema = |connection: &Connection| drop(connection.prepare("SELECT 1 FROM sqlite_master"));
        helper.beside(|| self.connected().iter().for_each(parse_schema), work)
    }

    /// `None` if it cannot help, and so has not tried.
    fn lend<T>(&self, work: impl FnOnce(&Connection) -> T) -> Option<T> {
        let slot = self.connected();
        let connection = slot.as_ref()?;
        if connection.is_autocommit() {
            connection.execute_batch("BEGIN").ok()?;
        }
        let is_in_step = self.version.is_none_or(|version| data_version(connection).ok() == Some(version));
        (is_in_step && shrink_cache(connection).is_ok()).then(|| work(connection))
    }

    fn connected(&self) -> MutexGuard<'_, Option<Connection>> {
        let mut slot = self.connection.lock();
        if slot.is_none() {
            *slot = (self.open)().ok();
        }
        slot
    }
}

fn data_version(connection: &Connection) -> Result<i64> {
    Ok(connection.query_row("PRAGMA data_version", [], |row| row.get(0))?)
}

/// Shared work seldom reads a page twice, and fresh memory for a page costs more than reading it.
fn shrink_cache(connection: &Connection) -> Result<()> {
    Ok(connection.execute_batch("PRAGMA cache_size = 96")?)
}

/// The pieces that one thread gets. Each is given out once, and in order.
pub(crate) struct Turns<'a, P> {
    pieces: &'a [P],
    next: &'a AtomicUsize,
    taken: Vec<usize>,
}

impl<'a, P> Iterator for Turns<'a, P> {
    type Item = &'a P;

    fn next(&mut self) -> Option<&'a P> {
        let at = self.next.fetch_add(1, Ordering::Relaxed);
        self.pieces.get(at).inspect(|_| self.taken.push(at))
    }
}

impl ReadTransaction<'_> {
    /// Runs `work` here and, if it is `worth_it`, on a second thread too. It answers each piece that it
    /// takes, and may stop taking them. The answers come back in the order of `pieces`.
    pub(crate) fn share_out<P: Sync, T: Send>(
        &self,
        pieces: &[P],
        worth_it: bool,
        work: impl Fn(&ReadTransaction, &mut Turns<P>) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        let run = |db: &ReadTransaction, next: &AtomicUsize| {
            let mut turns = Turns { pieces, next, taken: Vec::new() };
            work(db, &mut turns).map(|answers| Vec::from_iter(turns.taken.into_iter().zip(answers)))
        };
        let next = AtomicUsize::new(0);
        let twin = self.twin.filter(|_| worth_it);
        let mut answers = match twin.zip(twin.and_then(|twin| twin.helper.as_ref())) {
            None => run(self, &next)?,
            Some((twin, helper)) => {
                shrink_cache(self.connection)?;
                let (schema, home, state, mut theirs) = (self.schema, self.home, self.state, None);
                let mut ours = helper.beside(
                    || {
                        theirs = twin.lend(|connection| {
                            run(&ReadTransaction::on(connection, schema, home, state), &next)
                        })
                    },
                    || run(self, &next).inspect_err(|_| next.store(pieces.len(), Ordering::Relaxed)),
                )?;
                match theirs.transpose() {
                    Ok(theirs) => ours.extend(theirs.into_iter().flatten()),
                    // All is done again here, so that every error is the read's own.
                    Err(_) => ours = run(self, &AtomicUsize::new(0))?,
                }
                ours
            }
        };
        answers.sort_by_key(|(at, _)| *at);
        Ok(answers.into_iter().map(|(_, answer)| answer).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::thread;

    use super::{Connection, Twin};
    use crate::store::{Reader, connect, create};
    use crate::{Environment, Error, Home, WaitPolicy};

    #[test]
    fn a_twin_that_was_ready_before_a_commit_sits_out_and_one_at_work_keeps_its_moment() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        let writer = connect::private(&path).unwrap();
        writer.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE t(x)").unwrap();
        let commit = || writer.execute_batch("INSERT INTO t VALUES (1)").unwrap();
        let count = |db: &Connection| db.query_row("SELECT count(*) FROM t", [], |row| row.get::<_, i64>(0));
        let open = || {
            let connection = connect::writable(&path)?;
            connection.execute_batch("BEGIN")?;
            Ok(connection)
        };
        let (late, prompt) = (Twin::beside_writer(&open).unwrap(), Twin::beside_writer(&open).unwrap());
        late.get_ready_during(|| prompt.get_ready_during(|| ()));
        assert_eq!(prompt.lend(count), Some(Ok(0)));
        commit();
        assert_eq!((late.lend(count), prompt.lend(count)), (None, Some(Ok(0))));
    }

    #[test]
    fn both_threads_work_and_what_the_second_fails_at_is_done_again() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path(), &Environment::new([], folder.path().into(), None));
        create(&home, &WaitPolicy::default()).unwrap();
        let (reader, ours) = (Reader::new(home, WaitPolicy::default()), thread::current().id());
        for helper_fails in [false, true] {
            let (both_have_one, met) = (Barrier::new(2), std::sync::atomic::AtomicUsize::new(0));
            let answers = reader.read(|db| {
                db.share_out(&[1, 2, 3, 4], true, |_, turns| {
                    let first = turns.next();
                    if met.fetch_add(1, super::Ordering::Relaxed) < 2 {
                        both_have_one.wait();
                    }
                    if helper_fails && thread::current().id() != ours {
                        return Err(Error::usage("only the helper's"));
                    }
                    Ok(first.into_iter().chain(turns).map(|piece| piece * 10).collect())
                })
            });
            assert_eq!(answers.unwrap(), [10, 20, 30, 40]);
        }
    }
}
