//! Two threads checking the messages of a rare word: one from the newest down, the other from the oldest up.
//!
//! Only the claims are shared. What each thread finds is the answer of its own visit, and is counted
//! afterwards in the order of the suggestions, so the result does not depend on where the two met.

use std::collections::HashMap;

use parking_lot::Mutex;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    Newest,
    Oldest,
}

/// Which side checks each message.
#[derive(Debug, Default)]
pub(super) struct Claims(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    sides: HashMap<i64, Side>,
    closed: bool,
}

impl Claims {
    /// Whether the message is for `side` to check. A visit that runs again gets its earlier claims again.
    pub(super) fn take(&self, id: i64, side: Side) -> bool {
        let mut state = self.0.lock();
        let first = if state.closed { Side::Newest } else { side };
        *state.sides.entry(id).or_insert(first) == side
    }

    /// Leaves nothing more to the oldest side.
    pub(super) fn close(&self) {
        self.0.lock().closed = true;
    }

    pub(super) fn of(&self, side: Side) -> Vec<i64> {
        self.0.lock().sides.iter().filter(|(_, it)| **it == side).map(|(id, _)| *id).collect()
    }

    /// Whether the oldest side has anything to check, or may still get something.
    pub(super) fn wants_oldest(&self) -> bool {
        let state = self.0.lock();
        !state.closed || state.sides.values().any(|side| *side == Side::Oldest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_stays_with_its_side_even_after_closing() {
        let claims = Claims::default();
        assert!(claims.take(1, Side::Oldest) && claims.take(9, Side::Newest));
        assert!(!claims.take(1, Side::Newest) && !claims.take(9, Side::Oldest));
        claims.close();
        assert!(claims.wants_oldest() && claims.of(Side::Oldest) == [1]);
        assert!(
            claims.take(1, Side::Oldest) && !claims.take(2, Side::Oldest) && claims.take(2, Side::Newest)
        );
    }
}
