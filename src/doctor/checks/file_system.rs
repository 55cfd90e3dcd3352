//! The file system and the journal mode, and whether the two go together.

use crate::Home;
use crate::doctor::{Finding, Fix, Severity, sqlite_says};
use crate::platform::mount::{Locks, Mount};
use crate::store::network::Sign;
use crate::store::read_lock::mode_of;
use crate::store::{JournalMode, Location, WalFault, lasting_remedies, network};

pub(in crate::doctor) const CHECK: &str = "file-system";

pub(in crate::doctor) fn check(location: &Location) -> Finding {
    known_fault(location)
        .or_else(|| network_fault(location))
        .unwrap_or_else(|| judge(location.mount(), mode_of(location)))
}

fn network_fault(location: &Location) -> Option<Finding> {
    let (mount, _shared) = (location.mount(), location.state().lock.share().ok()?);
    if let Err(error) = network::check_locks_work(mount, &location.database) {
        let finding = Finding::error(CHECK, format!("{}, so Hermes cannot save", error.message()));
        return Some(finding.because(sqlite_says(&error)).with_hint(error.advice().clone()));
    }
    location.refresh();
    let sign = Sign::find(location)?;
    let finding = Finding::warning(CHECK, "the store is probably open on another machine");
    let fix = if sign == Sign::Wal { Fix::Checkpoint } else { Fix::RollBack };
    Some(finding.because(sign.cause(mount)).at_risk().fixed_by(fix).with_hint(network::remedy(location)))
}

fn judge(mount: &Mount, mode: Option<JournalMode>) -> Finding {
    let kind = &mount.kind;
    match (mode, mount.network) {
        (Some(JournalMode::Wal), Some(_)) => {
            let risk = network::wal_risk(mount);
            let finding = Finding::of(CHECK, Severity::Warning, &risk).at_risk();
            finding.with_hint(hint![risk.advice().clone(), "; ", Relocate, " moves it to a local disk"])
        }
        (Some(_), Some(Locks::ThisMachine)) => {
            Finding::info(CHECK, format!("the store is in DELETE mode on {kind}"))
                .because(
                    "locks stay on one machine with this mount, so a second machine would corrupt the store",
                )
                .with_hint("use it from one machine at a time")
        }
        (Some(mode), _) => {
            Finding::ok(CHECK, format!("the store is in {} mode on {kind}", mode.name().to_uppercase()))
        }
        (None, _) => Finding::ok(CHECK, format!("the store is on {kind}")),
    }
}

/// The fault that reading the database has met, if it has met one.
pub(super) fn known_fault(location: &Location) -> Option<Finding> {
    let fault = location.state().shm_verdict.lock().flatten()?;
    (fault == WalFault::NoLocks || mode_of(location) == Some(JournalMode::Wal))
        .then(|| describe(fault, location))
}

pub(in crate::doctor) fn describe(fault: WalFault, location: &Location) -> Finding {
    let (kind, error) = (&location.mount().kind, fault.describe(&location.database));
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
        .fixed_by(Fix::LeaveWal)
        .with_hint(hint![
            "run ",
            Repair,
            " to convert to DELETE mode; to make that last, ",
            lasting_remedies()
        ])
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wal_on_a_shared_file_system_is_named_as_a_risk() {
        for kind in ["virtiofs", "9p", "nfs4", "fuse.sshfs"] {
            let mount = Mount { kind: kind.into(), network: Some(Locks::AllMachines) };
            let finding = judge(&mount, Some(JournalMode::Wal));
            assert_eq!(finding.message, format!("the store is in WAL mode on {kind}"));
            assert!(finding.is_problem() && finding.cause.is_some_and(|risk| risk.contains("corrupt")));
            assert!(!judge(&mount, Some(JournalMode::Delete)).is_problem());
        }
        assert!(!judge(&Mount { kind: "ext4".into(), network: None }, Some(JournalMode::Wal)).is_problem());
    }
}
