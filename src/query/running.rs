//! Whether something is at work in a conversation.

use std::path::PathBuf;

use sha2::{Digest, Sha256};

use super::open_chats;
use crate::model::{Conversation, Running};
use crate::platform::processes;
use crate::store::{Cells, Feature, FileLock, ReadTransaction};
use crate::{Home, Result};

/// The gateway's tables of work, each with the column that names the session.
pub(super) const WORK_QUEUES: [(&str, &str); 2] =
    [("session_admissions", "target_session_id"), ("worker_executions", "session_id")];

/// The strongest sign that the conversation is running, if there is any.
pub fn running(db: &ReadTransaction, conversation: &Conversation, now: f64) -> Result<Option<Running>> {
    // Our own turn also takes a lease, or starts a Hermes that does.
    if is_in_our_turn(db.home, &conversation.root_id) {
        return Ok(Some(Running::OurTurn));
    }
    Ok(used_by_hermes(db, &conversation.segments, now)?.or_else(|| {
        let is_ours = || was_last_used_by_us(db.home, &conversation.root_id, conversation.last_active);
        (conversation.is_recently_active(now) && !is_ours()).then_some(Running::RecentlyActive)
    }))
}

/// A sure sign that Hermes works in the conversation, or has it open.
pub(crate) fn used_by_hermes(db: &ReadTransaction, segments: &[String], now: f64) -> Result<Option<Running>> {
    Ok(held_by_hermes(db, segments, now)?.or_else(|| open_chats::owner(db.home, segments)))
}

/// A live lock, lease or unfinished piece of gateway work on any of the segments.
pub(crate) fn held_by_hermes(db: &ReadTransaction, segments: &[String], now: f64) -> Result<Option<Running>> {
    for id in segments {
        if db.schema.has(Feature::CompressionLocks)
            && let Some(holder) = live_holder(db, "compression_locks", "session_id", id, now)?
        {
            return Ok(Some(Running::Compression { holder }));
        }
        if db.schema.has(Feature::TurnLeases)
            && let Some(holder) = live_holder(db, "session_turn_leases", "conversation_id", id, now)?
        {
            return Ok(Some(Running::Turn { holder }));
        }
        for (table, column) in WORK_QUEUES {
            let sql = format!("SELECT 1 FROM {table} WHERE {column} = ? AND status != 'terminal'");
            if db.schema.has_table(table) && db.exists(&sql, [id])? {
                return Ok(Some(Running::QueuedWork));
            }
        }
    }
    Ok(None)
}

fn live_holder(db: &ReadTransaction, table: &str, key: &str, id: &str, now: f64) -> Result<Option<String>> {
    let sql = format!("SELECT holder, expires_at FROM {table} WHERE {key} = ?");
    let lease = db.first(&sql, [id], |row| (row.text(0).unwrap_or_default(), row.real(1)))?;
    Ok(lease
        .filter(|(holder, expiry)| expiry.is_some_and(|at| at > now) && !has_died(holder))
        .map(|(holder, _)| holder))
}

/// A holder reads like `pid=41:pidns=4026531836:...`.
pub(super) fn field_of<'a>(holder: &'a str, name: &str) -> Option<&'a str> {
    holder.split(':').find_map(|field| field.strip_prefix(name)?.strip_prefix('='))
}

/// A pid means nothing in another namespace.
pub(super) fn local_pid(holder: &str) -> Option<u32> {
    let ours = field_of(holder, "pidns")
        .is_none_or(|namespace| namespace.parse().ok() == Some(processes::pid_namespace().unwrap_or(0)));
    field_of(holder, "pid")?.parse().ok().filter(|_| ours)
}

pub(super) fn has_died(holder: &str) -> bool {
    local_pid(holder).is_some_and(|pid| !processes::is_alive_since(pid, None))
}

/// The file that petasos locks while it runs a turn in the conversation that begins with `root_id`. Ids are any
/// text, so it is named by a hash.
pub(crate) fn turn_lock(home: &Home, root_id: &str) -> PathBuf {
    home.own_path("locks").join(format!("{:x}.lock", Sha256::digest(root_id)))
}

pub(crate) fn is_in_our_turn(home: &Home, root_id: &str) -> bool {
    FileLock::is_held(&turn_lock(home, root_id)) == Some(true)
}

/// The file that holds the time at which petasos last finished a turn in the conversation, for ten minutes.
pub(crate) fn finished_turn(home: &Home, root_id: &str) -> PathBuf {
    home.own_path("turns").join(format!("{:x}", Sha256::digest(root_id)))
}

/// Activity that was our own turn is no sign of a Hermes.
pub(super) fn was_last_used_by_us(home: &Home, root_id: &str, last_active: Option<f64>) -> bool {
    let finished_at =
        std::fs::read_to_string(finished_turn(home, root_id)).ok().and_then(|time| time.parse().ok());
    finished_at.is_some() && finished_at >= last_active
}
