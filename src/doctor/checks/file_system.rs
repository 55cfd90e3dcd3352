//! The file system and the journal mode, and whether the two go together.

use std::fs::File;

use crate::Home;
use crate::doctor::finding::{Finding, Mend, sqlite_says};
use crate::platform::disk;
use crate::store::gate::Gate;
use crate::store::location::Location;
use crate::store::wal_fault::{WalFault, lasting_remedies};
use crate::store::{JournalMode, read_lock};

pub(in crate::doctor) const CHECK: &str = "file-system";
/// On these, WAL's shared memory does not reach other machines, or its locks are not kept.
const REMOTE: [&str; 10] =
    ["nfs", "cifs", "smb", "9p", "virtiofs", "vboxsf", "ceph", "lustre", "fuse.", "afpfs"];

pub(in crate::doctor) fn check(location: &Location) -> Finding {
    known_fault(location).unwrap_or_else(|| judge(&kind_of(location), mode_of(location)))
}

fn judge(kind: &str, mode: Option<JournalMode>) -> Finding {
    match mode {
        Some(JournalMode::Wal) if REMOTE.iter().any(|remote| kind.starts_with(remote)) => {
            Finding::warning(CHECK, format!("the store is in WAL mode on {kind}"))
                .because("there WAL can fail to lock, or lose writes in silence; only a write shows which")
                .with_hint(format!(
                    "`petasos repair` tries it, and converts the store if it fails; to make that last, {}",
                    lasting_remedies()
                ))
                .endangering()
        }
        Some(mode) => {
            Finding::ok(CHECK, format!("the store is in {} mode on {kind}", mode.name().to_uppercase()))
        }
        None => Finding::ok(CHECK, format!("the store is on {kind}")),
    }
}

/// The fault that reading the database has met, if it has met one.
pub(super) fn known_fault(location: &Location) -> Option<Finding> {
    let fault = Gate::of(&location.database).shm_verdict.lock().flatten()?;
    (fault == WalFault::NoLocks || mode_of(location) == Some(JournalMode::Wal))
        .then(|| describe(fault, location))
}

pub(in crate::doctor) fn describe(fault: WalFault, location: &Location) -> Finding {
    let (kind, error) = (kind_of(location), fault.describe(&location.database));
    let cause = format!("{}: {}", error.message(), sqlite_says(&error));
    if fault == WalFault::NoLocks {
        return Finding::error(
            CHECK,
            format!("this file system ({kind}) cannot lock files, so Hermes cannot save"),
        )
        .because(cause)
        .with_hint("mount the file system with locking, or move the home to a local disk");
    }
    Finding::error(CHECK, format!("this file system ({kind}) cannot do WAL locking, so Hermes cannot save"))
        .because(cause)
        .mended_by(Mend::LeaveWal)
        .with_hint(format!(
            "run `petasos repair` to convert to DELETE mode; to make that last, {}",
            lasting_remedies()
        ))
}

/// What is left to say once the databases are converted.
pub(in crate::doctor) fn converted() -> Finding {
    Finding::warning(CHECK, "WAL does not work here, so the databases are in DELETE mode now")
        .because("Hermes switches them back to WAL unless it is told not to, and then cannot open them")
        .with_hint(lasting_remedies())
}

/// A store that was relocated is reached through a link.
pub(in crate::doctor) fn link(home: &Home) -> Option<Finding> {
    home.store_path().is_symlink().then(|| {
        Finding::warning(CHECK, "`hermes backup` leaves this store out, and reports success")
            .because("state.db is a link, and that command skips links")
            .with_hint("back it up with `petasos backup`, or with `hermes backup --quick`")
    })
}

fn kind_of(location: &Location) -> String {
    disk::file_system(&location.database).unwrap_or_else(|| "an unknown file system".into())
}

pub(in crate::doctor) fn mode_of(location: &Location) -> Option<JournalMode> {
    let _shared = Gate::of(&location.database).share().ok()?;
    let mut start = [0; 16];
    let file = File::open(&location.database).ok()?;
    std::io::Read::read_exact(&mut &file, &mut start).ok().filter(|()| start.starts_with(b"SQLite"))?;
    read_lock::journal_mode(&file).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wal_on_a_shared_file_system_is_named_as_a_risk() {
        for kind in ["virtiofs", "9p", "nfs4", "fuse.sshfs"] {
            let finding = judge(kind, Some(JournalMode::Wal));
            assert_eq!(finding.message, format!("the store is in WAL mode on {kind}"));
            assert!(finding.is_problem() && finding.cause.is_some_and(|risk| risk.contains("lose writes")));
            assert!(!judge(kind, Some(JournalMode::Delete)).is_problem());
        }
        assert!(!judge("ext4", Some(JournalMode::Wal)).is_problem());
    }
}
