//! Terminal chats that upstream's gateway runtime holds. Each has a receipt in `state_meta` that lists its
//! segments, and Hermes refuses a chat whose rows no longer agree with that list.

use std::collections::HashMap;

use crate::Result;
use crate::store::{Cells, Feature, ReadTransaction};

const RECEIPT: &str = "gateway.local_policy.v1:";
/// Followed by an id, it keeps the gateway from using a session of that id again.
pub(crate) const RETIRED: &str = "gateway.retired_session.v1.";

#[derive(Default)]
pub(crate) struct Receipts {
    /// For each session that a receipt names, the id of its chat and the segment after it.
    segments: HashMap<String, (String, Option<String>)>,
}

impl Receipts {
    pub(crate) fn read(db: &ReadTransaction) -> Result<Self> {
        let mut receipts = Self::default();
        if !db.schema.has(Feature::Meta) {
            return Ok(receipts);
        }
        let sql = format!(
            "SELECT substr(key, {}), iif(json_valid(value), value -> '$.lineage', NULL) FROM state_meta WHERE key GLOB '{RECEIPT}*'",
            RECEIPT.len() + 1
        );
        for (chat, lineage) in db.all(&sql, [], |row| (row.text(0).unwrap_or_default(), row.text(1)))? {
            let lineage: Vec<String> =
                lineage.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
            receipts.segments.insert(chat.clone(), (chat.clone(), None));
            for (at, id) in lineage.iter().enumerate() {
                receipts.segments.insert(id.clone(), (chat.clone(), lineage.get(at + 1).cloned()));
            }
        }
        Ok(receipts)
    }

    /// The id by which the gateway knows the chat that has this session.
    pub(crate) fn chat_of(&self, id: &str) -> Option<&str> {
        self.segments.get(id).map(|(chat, _)| chat.as_str())
    }

    /// `/new` ends a segment and goes on in the same chat, where elsewhere it begins another conversation.
    pub(crate) fn after(&self, id: &str) -> Option<&str> {
        self.segments.get(id)?.1.as_deref()
    }
}
