//! How much goes into one transaction of a bulk action.

use std::time::{Duration, Instant};

use super::{Transaction, Writer};
use crate::{Result, WaitPolicy};

/// With its checkpoint and its pause. Hermes waits about 16 seconds before it gives up a write.
const AIM: Duration = Duration::from_millis(900);
/// Hermes 0.19 merges its search indexes every thousand writes, which locks a large store for minutes.
/// Work that is under way sits that out, unless the user asked for a shorter wait than the usual one.
const MIDWAY_WAIT: Duration = Duration::from_secs(900);
const LEAST_BYTES: u64 = 256 << 10;
const MOST_BYTES: u64 = 4 << 20;
/// What any row costs, counted as bytes of text.
pub(crate) const ROW_COST: u64 = 300;
/// Room for the WAL of a full batch, which the search indexes make many times larger than its text.
const WAL_ROOM: u64 = 64 << 20;

/// A budget in bytes that follows the speed of the machine.
pub(crate) struct BatchSize {
    pub(crate) budget: u64,
    is_under_way: bool,
}

impl BatchSize {
    pub(crate) fn new() -> Self {
        Self { budget: 2 * LEAST_BYTES, is_under_way: false }
    }

    /// Runs one batch, which is told its budget.
    pub(crate) fn batch<T>(
        &mut self,
        writer: &Writer,
        mut change: impl FnMut(&Transaction, u64) -> Result<T>,
    ) -> Result<T> {
        let (mut started, policy) = (Instant::now(), writer.reader().wait_policy());
        let is_patient = self.is_under_way && policy.wait >= WaitPolicy::DEFAULT_WAIT;
        let wait = if is_patient { MIDWAY_WAIT } else { Duration::ZERO };
        let outcome = WaitPolicy::new(wait, policy.cancel.clone()).retry(|| {
            writer.batch(|transaction| {
                started = Instant::now();
                change(transaction, self.budget)
            })
        })?;
        self.is_under_way = true;
        let factor = AIM.div_duration_f64(started.elapsed()).min(2.0);
        self.budget = ((self.budget as f64 * factor) as u64).clamp(LEAST_BYTES, MOST_BYTES);
        Ok(outcome)
    }
}

/// What the WAL may need while rows of this size are written or removed.
pub(crate) fn wal_room(stored_bytes: u64) -> u64 {
    stored_bytes.saturating_mul(10).min(WAL_ROOM)
}
