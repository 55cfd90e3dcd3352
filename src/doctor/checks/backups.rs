//! The newest backup that passes a check, for a store whose conversations are at risk.

use std::path::Path;

use super::structure;
use crate::Result;
use crate::doctor::backup::count_rows;
use crate::doctor::{Depth, Doctor, Finding, LARGE_BYTES, Reporter, backup_folder, counted, restore_command};
use crate::store::{Schema, location};

const CHECK: &str = "backups";
/// A standard run reads at most this many bytes of backups.
const BUDGET_BYTES: u64 = 2 * LARGE_BYTES;

pub(in crate::doctor) fn check(
    doctor: &Doctor,
    depth: Depth,
    reporter: &Reporter,
) -> Result<Option<Finding>> {
    let (mut budget, mut unchecked, mut unusable) = (BUDGET_BYTES, 0, 0);
    for path in backup_folder::candidates(doctor.reader.home()) {
        reporter.step("checking the backups")?;
        match budget.checked_sub(location::bytes(&path)) {
            Some(left) => budget = left,
            None if depth == Depth::Deep => {}
            None => {
                unchecked += 1;
                continue;
            }
        }
        let Some((sessions, messages)) = contents(doctor, &path) else {
            unusable += 1;
            continue;
        };
        let held = format!("{} and {}", counted(sessions, "session"), counted(messages, "message"));
        let restore = restore_command(doctor.reader.home(), &path);
        return Ok(Some(
            Finding::info(CHECK, format!("there is a sound backup with {held}"))
                .because("it lacks whatever was saved after it was made")
                .with_hint(format!("run {restore}")),
        ));
    }
    Ok(if unchecked > 0 {
        let finding = Finding::info(CHECK, format!("not checked: {}", counted(unchecked, "large backup")));
        Some(finding.with_hint("run `petasos doctor --deep`"))
    } else {
        let finding = Finding::info(CHECK, "there is no sound backup in this home");
        (unusable > 0).then(|| finding.because(format!("{} failed the check", counted(unusable, "file"))))
    })
}

/// The numbers of sessions and messages, if the file is a sound store that has any.
fn contents(doctor: &Doctor, path: &Path) -> Option<(u64, u64)> {
    let counts = doctor.reader.of_file(path).connect(|store, _| {
        if Schema::probe(store)?.is_none()
            || !structure::complaints(store, "integrity_check", "1")?.is_empty()
        {
            return Ok(None);
        }
        count_rows(store).map(Some)
    });
    counts.ok()??.filter(|(sessions, _)| *sessions > 0)
}
