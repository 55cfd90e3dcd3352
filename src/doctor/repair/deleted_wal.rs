//! Saving a log that was deleted under its writer. It exists only for as long as that process does.

use crate::doctor::checks::holders::SAVE_FROM_WITHIN;
use crate::doctor::{Doctor, Reporter, backup_folder, replace_store, restore_command};
use crate::store::{Location, holders, location, snapshot};
use crate::{Error, Result};

/// If a process holds such a log, copies it to the backup folder with the database, and says what to do next in a
/// busy error.
pub(super) fn copy_out_deleted_log(doctor: &Doctor, store: &Location, reporter: &Reporter) -> Result<()> {
    let holders = holders::here(store);
    let Some((holder, log)) =
        holders.seen.iter().find_map(|holder| Some((holder, holder.deleted_log.as_ref()?)))
    else {
        return Ok(());
    };
    let busy = Error::busy(format!("{holder} is writing to a deleted WAL"));
    let Some(log) = &log.handle else {
        return Err(busy.because("the store was left as it is").with_hint(SAVE_FROM_WITHIN));
    };
    reporter.step("copying the deleted WAL")?;
    let home = doctor.reader.home();
    let _repair_lock = replace_store::lock_for_repair(home)?;
    let _alone = doctor.reader.wait_policy().retry(|| store.state().lock.take())?;
    let together = Location { wal: log.to_owned(), ..store.clone() };
    let copy = match backup_folder::same_as(home, &together, reporter.cancel()) {
        Some(same) => same,
        None => {
            snapshot::require_room(home.path(), store.bytes() + location::bytes(log))?;
            backup_folder::put(home, &doctor.clock, "deleted-log", |copy| {
                snapshot::copy_raw(&together, copy, reporter.cancel())
            })?
        }
    };
    let restore = restore_command(home, &copy.database);
    Err(busy
        .because("the store was left as it is, and a backup was made that includes that WAL")
        .with_hint(format!("stop that process; if messages are missing then, run {restore}")))
}
