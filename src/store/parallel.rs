//! A second connection within one read, for the passes over a whole table that two cores make much quicker.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use parking_lot::Mutex;
use rusqlite::Connection;

use super::{Cells, ReadTransaction};
use crate::Result;

/// Opens the store again as the read did, under the read's lock.
pub(super) type Opener<'a> = &'a (dyn Fn() -> Result<Connection> + Sync);

/// It is used only if it sees the same moment as the first.
pub(super) struct SecondConnection<'a> {
    open: Opener<'a>,
    connection: Mutex<Option<Connection>>,
    /// What its count of commits read before the read began, where there can be any.
    version: Option<i64>,
}

impl<'a> SecondConnection<'a> {
    /// For a store that cannot change unnoticed during the read. This opens nothing yet.
    pub(super) fn of_still_store(open: Opener<'a>) -> Self {
        Self { open, connection: Mutex::default(), version: None }
    }

    /// Must be called before the first connection reads. If no commit falls between this and the start of its
    /// own transaction, then none fell between the two.
    pub(super) fn beside_writer(open: Opener<'a>) -> Result<Self> {
        let connection = open()?;
        let version = Some(data_version(&connection)?);
        connection.execute_batch("COMMIT")?;
        Ok(Self { open, connection: Mutex::new(Some(connection)), version })
    }

    /// `None` if it cannot help, and so has not tried.
    fn lend<T>(&self, work: impl FnOnce(&Connection) -> T) -> Option<T> {
        let mut slot = self.connection.lock();
        *slot = slot.take().or_else(|| (self.open)().ok());
        let connection = slot.as_ref()?;
        if connection.is_autocommit() {
            connection.execute_batch("BEGIN").ok()?;
        }
        let is_in_step = self.version.is_none_or(|version| data_version(connection).ok() == Some(version));
        (is_in_step && shrink_cache(connection).is_ok()).then(|| work(connection))
    }
}

fn data_version(connection: &Connection) -> Result<i64> {
    Ok(connection.query_row("PRAGMA data_version", [], |row| row.get(0))?)
}

/// Shared work seldom reads a page twice, and fresh memory for a page costs more than reading it.
fn shrink_cache(connection: &Connection) -> Result<()> {
    Ok(connection.execute_batch("PRAGMA cache_size = 96")?)
}

impl ReadTransaction<'_> {
    /// Up to `most` ranges of `size` message ids, from `from` towards `last`, and where the next would start.
    pub(crate) fn pieces_of_messages(
        &self,
        from: i64,
        last: i64,
        most: usize,
        size: i64,
    ) -> Result<(Vec<[i64; 2]>, Option<i64>)> {
        let (mut pieces, mut next) = (Vec::new(), Some(from));
        while let Some(start) = next.filter(|_| pieces.len() < most) {
            let end = start.saturating_add(size - 1).min(last);
            pieces.push([start, end]);
            let after =
                self.first("SELECT min(id) FROM messages WHERE id > ?", [end], |row| row.integer(0))?;
            // Damage can put ids out of order, which must not lead back.
            next = after.flatten().filter(|after| end < *after && *after <= last);
        }
        Ok((pieces, next))
    }

    /// Answers each piece, on two threads if there are at least `enough` of them. The answers are in order.
    pub(crate) fn map_pieces<P: Sync, T: Send>(
        &self,
        pieces: &[P],
        enough: usize,
        answer: impl Fn(&ReadTransaction, &P) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let Some(second) = self.second.filter(|_| pieces.len() >= enough) else {
            return pieces.iter().map(|piece| answer(self, piece)).collect();
        };
        shrink_cache(self.connection)?;
        let (schema, home, state, next) = (self.schema, self.home, self.state, AtomicUsize::new(0));
        let answers: Vec<_> = pieces.iter().map(|_| Mutex::new(None)).collect();
        let work = |db: &ReadTransaction| {
            while let at = next.fetch_add(1, Ordering::Relaxed)
                && at < pieces.len()
            {
                *answers[at].lock() = Some(answer(db, &pieces[at])?);
            }
            Ok::<_, crate::Error>(())
        };
        thread::scope(|scope| {
            let help =
                || second.lend(|connection| work(&ReadTransaction::on(connection, schema, home, state)));
            let _ = thread::Builder::new().spawn_scoped(scope, help);
            work(self).inspect_err(|_| next.store(pieces.len(), Ordering::Relaxed))
        })?;
        // What the other thread failed at is done again here, so that every error is this read's own.
        let answers = answers.into_iter().map(Mutex::into_inner).zip(pieces);
        answers.map(|(done, piece)| done.map_or_else(|| answer(self, piece), Ok)).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicBool;

    use super::*;
    use crate::store::{Reader, connect, create};
    use crate::{Environment, Error, Home, WaitPolicy};

    #[test]
    fn one_that_was_ready_before_a_commit_sits_out_and_one_at_work_keeps_its_moment() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        let writer = connect::private(&path).unwrap();
        writer.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE t(x)").unwrap();
        let count = |db: &Connection| db.query_row("SELECT count(*) FROM t", [], |row| row.get::<_, i64>(0));
        let open = || {
            let connection = connect::writable(&path)?;
            connection.execute_batch("BEGIN")?;
            Ok(connection)
        };
        let [late, prompt] = [(); 2].map(|()| SecondConnection::beside_writer(&open).unwrap());
        assert_eq!(prompt.lend(count), Some(Ok(0)));
        writer.execute_batch("INSERT INTO t VALUES (1)").unwrap();
        assert_eq!((late.lend(count), prompt.lend(count)), (None, Some(Ok(0))));
    }

    #[test]
    fn both_threads_work_and_what_the_second_fails_at_is_done_again() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path(), &Environment::new([], folder.path().into(), None));
        create(&home, &WaitPolicy::default()).unwrap();
        let (reader, ours) = (Reader::new(home, WaitPolicy::default()), thread::current().id());
        for second_fails in [false, true] {
            let (second_worked, started) = (AtomicBool::new(false), std::time::Instant::now());
            let answers = reader.read(|db| {
                db.map_pieces(&[1, 2, 3, 4], 2, |_, piece| {
                    let is_second = thread::current().id() != ours;
                    while !second_worked.fetch_or(is_second, Ordering::Relaxed) {
                        assert!(started.elapsed().as_secs() < 60, "the second thread sat out");
                    }
                    if second_fails && is_second {
                        Err(Error::usage("only the second's"))
                    } else {
                        Ok(piece * 10)
                    }
                })
            });
            assert_eq!(answers.unwrap(), [10, 20, 30, 40]);
        }
    }
}
