//! A second connection within one visit, so that a query can use two cores.

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rusqlite::Connection;

use super::Visit;
use super::cell::Cells;
use crate::Result;

/// Opens the store again as the visit did, under the visit's lock.
pub(super) type Opener<'a> = &'a (dyn Fn() -> Result<Connection> + Sync);

pub(super) struct Twin<'a> {
    open: Opener<'a>,
    connection: Mutex<Option<Connection>>,
}

impl<'a> Twin<'a> {
    /// This opens nothing yet.
    pub(super) fn new(open: Opener<'a>) -> Self {
        Self { open, connection: Mutex::default() }
    }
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

impl Visit<'_> {
    /// Runs `work` here and, if it is `worth_it`, on a second thread too. It answers each piece that it
    /// takes, and may stop taking them. The answers come back in the order of `pieces`.
    ///
    /// Beside a live writer the second connection can see a later commit than the visit does. So this is
    /// for choosing and counting rows, not for what must agree with the visit. Row ids are the same for both.
    pub(crate) fn share_out<P: Sync, T: Send>(
        &self,
        pieces: &[P],
        worth_it: bool,
        work: impl Fn(&Visit, &mut Turns<P>) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        let run = |visit: &Visit, next: &AtomicUsize| {
            let mut turns = Turns { pieces, next, taken: Vec::new() };
            work(visit, &mut turns).map(|answers| Vec::from_iter(turns.taken.into_iter().zip(answers)))
        };
        let next = AtomicUsize::new(0);
        let mut answers = match self.twin.filter(|_| worth_it) {
            None => run(self, &next)?,
            Some(twin) => {
                let (schema, home, gate, generation) = (self.schema, self.home, self.gate, self.settle_in()?);
                let help = || {
                    let mut slot = twin.connection.lock();
                    let connection = slot.take().map_or_else(twin.open, Ok);
                    let visit = connection.map(|it| Visit::on(slot.insert(it), schema, home, gate));
                    match visit.ok().filter(|visit| visit.settle_in().ok() == Some(generation)) {
                        Some(visit) => run(&visit, &next).ok(),
                        None => Some(Vec::new()),
                    }
                };
                let (ours, theirs) = std::thread::scope(|scope| {
                    let helper = std::thread::Builder::new().spawn_scoped(scope, help);
                    let ours = run(self, &next).inspect_err(|_| next.store(pieces.len(), Ordering::Relaxed));
                    (ours, helper.map_or(Some(Vec::new()), |helper| helper.join().ok().flatten()))
                });
                match (ours?, theirs) {
                    (mut ours, Some(theirs)) => {
                        ours.extend(theirs);
                        ours
                    }
                    // All is done again here, so that every error is the visit's own.
                    (_, None) => run(self, &AtomicUsize::new(0))?,
                }
            }
        };
        answers.sort_by_key(|(at, _)| *at);
        Ok(answers.into_iter().map(|(_, answer)| answer).collect())
    }

    /// Gives a number that changes with the schema, and with a `VACUUM`, which gives out new row ids.
    ///
    /// It also shrinks the cache. Shared work seldom reads a page twice, and fresh memory for a page costs
    /// more than reading it.
    fn settle_in(&self) -> Result<Option<i64>> {
        self.connection.execute_batch("PRAGMA cache_size = 96")?;
        Ok(self.first("PRAGMA schema_version", [], |row| row.integer(0))?.flatten())
    }
}
