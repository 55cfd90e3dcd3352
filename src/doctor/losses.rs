//! What a repair saved only in part, and what it could not save.

use serde::{Deserialize, Serialize};

/// Beyond this many runs of ids, messages are only counted.
const MOST_RUNS: usize = 1_000;

/// Some messages, by id.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Messages {
    pub count: u64,
    /// The first and last id of each run, in order.
    pub ids: Vec<[i64; 2]>,
}

impl Messages {
    /// Ids must come in rising order.
    pub(super) fn add(&mut self, id: i64) {
        self.count += 1;
        let has_room = self.ids.len() < MOST_RUNS;
        match self.ids.last_mut() {
            Some([_, last]) if last.checked_add(1) == Some(id) => *last = id,
            _ if has_room => self.ids.push([id, id]),
            _ => {}
        }
    }
}

/// What a repair could not save.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Lost {
    pub messages: Messages,
    /// Session rows. Those that had messages have a placeholder now.
    pub sessions: u64,
    /// Other tables that lost rows, or may have.
    pub other_tables: Vec<String>,
    /// The indexes or definitions that would show what is missing are damaged too.
    pub may_be_more: bool,
    /// The file held nothing but zeros.
    pub everything: bool,
}

impl Lost {
    pub fn is_nothing(&self) -> bool {
        *self == Self::default()
    }
}

/// What a repair saved only in part, or not at all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Losses {
    /// Messages whose row is gone, and whose text came from the search index.
    pub as_text: Messages,
    /// Messages whose row is there up to a broken overflow page.
    pub partial_messages: Messages,
    pub partial_sessions: u64,
    /// Sessions that were made up to hold messages whose own session is gone.
    pub placeholders: u64,
    /// Rows were saved that no index was left to confirm, so some may be ones that the user had deleted.
    pub may_include_deleted: bool,
    pub lost: Lost,
}
