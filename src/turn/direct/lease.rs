//! Hermes' lease on a conversation, which makes a turn of its gateway or of a chat wait for ours.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::Result;
use crate::platform::processes;
use crate::store::{Feature, Transaction};
use crate::turn::{Claim, claim};

/// As long as Hermes' own. It also gives up a lease whose process has died.
const LASTS_SECONDS: f64 = 300.0;
const RENEW_EVERY: Duration = Duration::from_secs(60);

pub(super) struct Lease {
    holder: String,
}

impl Lease {
    /// `None` for a store whose Hermes knows no leases.
    pub(super) fn take(claim: &Claim) -> Result<Option<Self>> {
        if !claim.writer.reader().read(|db| Ok(db.schema.has(Feature::TurnLeases)))? {
            return Ok(None);
        }
        let namespace = processes::pid_namespace().map(|id| format!(":pidns={id}")).unwrap_or_default();
        let (pid, turn) = (std::process::id(), fastrand::u64(..));
        let holder = format!("pid={pid}{namespace}:turn=petasos-{turn:016x}:platform=cli");
        claim.writer.transaction(|transaction| {
            let (conversation, now) = (&claim.conversation, transaction.now);
            claim::check_unused(transaction, conversation)?;
            let sql = "REPLACE INTO session_turn_leases (conversation_id, holder, acquired_at, expires_at) VALUES (?, ?, ?, ?)";
            transaction.execute(sql, (&conversation.root_id, &holder, now, now + LASTS_SECONDS))
        })?;
        Ok(Some(Self { holder }))
    }

    /// Runs `work`, and renews the lease meanwhile.
    pub(super) fn kept_during<T>(&self, claim: &Claim, work: impl FnOnce() -> T) -> T {
        let (writer, (done, is_done)) = (claim.writer, mpsc::channel::<()>());
        std::thread::scope(|scope| {
            scope.spawn(move || {
                while is_done.recv_timeout(RENEW_EVERY) == Err(RecvTimeoutError::Timeout) {
                    let sql = "UPDATE session_turn_leases SET expires_at = ? WHERE holder = ?";
                    // The lease outlasts several renewals that fail.
                    let _ = writer.transaction(|it| it.execute(sql, (it.now + LASTS_SECONDS, &self.holder)));
                }
            });
            let _ends_the_renewals = done;
            work()
        })
    }

    pub(super) fn release(&self, transaction: &Transaction) -> Result<()> {
        transaction.execute("DELETE FROM session_turn_leases WHERE holder = ?", [&self.holder]).map(drop)
    }
}
