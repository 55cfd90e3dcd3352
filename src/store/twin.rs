//! A second connection within one visit, so that a pass over an index can use two cores.

use std::sync::atomic::{AtomicUsize, Ordering};

use rusqlite::Connection;

use super::Visit;
use super::cell::Cells;
use crate::Result;

/// Opens the store again as the visit did, under the visit's lock.
pub(crate) type Opener<'a> = &'a (dyn Fn() -> Result<Connection> + Sync);

/// Opening a connection costs about as much as one piece, so fewer than this are done alone.
const FEWEST_PIECES: usize = 4;

impl Visit<'_> {
    /// Does `work` on each of `pieces`, and gives the answers in their order.
    ///
    /// Beside a live writer the second connection can see a later commit than the visit does. So this
    /// is only for hints, which the visit then looks up for itself. Row ids are the same for both.
    pub(crate) fn share_out<P: Sync, T: Send>(
        &self,
        pieces: &[P],
        work: impl Fn(&Visit, &P) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let Some(open) = self.twin.filter(|_| pieces.len() >= FEWEST_PIECES) else {
            return pieces.iter().map(|piece| work(self, piece)).collect();
        };
        let next = AtomicUsize::new(0);
        let take_turns = |visit: &Visit| {
            let claims = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            let done = claims.map_while(|at| Some(work(visit, pieces.get(at)?).map(|answer| (at, answer))));
            done.collect::<Result<Vec<_>>>()
        };
        let (schema, home, gate, generation) = (self.schema, self.home, self.gate, self.generation()?);
        let help = || {
            let connection = open().ok()?;
            let twin = Visit { connection: &connection, schema, home, gate, twin: None };
            (twin.generation().ok()? == generation).then(|| take_turns(&twin).ok())?
        };
        let (ours, theirs) = std::thread::scope(|scope| {
            let helper = std::thread::Builder::new().spawn_scoped(scope, help);
            let ours = take_turns(self);
            next.store(pieces.len(), Ordering::Relaxed);
            (ours, helper.ok().and_then(|helper| helper.join().ok().flatten()))
        });
        let mut answers: Vec<_> = pieces.iter().map(|_| None).collect();
        for (at, answer) in ours?.into_iter().chain(theirs.into_iter().flatten()) {
            answers[at] = Some(answer);
        }
        // What the helper failed at is done again here, so that every error is the visit's own.
        let finish = |(answer, piece): (Option<T>, &P)| answer.map_or_else(|| work(self, piece), Ok);
        answers.into_iter().zip(pieces).map(finish).collect()
    }

    /// Changes with the schema, and with a `VACUUM`, which gives out new row ids.
    fn generation(&self) -> Result<Option<i64>> {
        Ok(self.first("PRAGMA schema_version", [], |row| row.integer(0))?.flatten())
    }
}
