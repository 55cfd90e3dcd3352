//! Room on the disk for Hermes to save, and for a repair if one is ever needed.

use crate::doctor::Finding;
use crate::files;
use crate::platform::disk;
use crate::store::{Location, snapshot};

const CHECK: &str = "space";
/// One turn with its index entries can write several megabytes of log.
const TOO_LITTLE: u64 = 10_000_000;
const LITTLE: u64 = 200_000_000;

pub(in crate::doctor) fn check(location: &Location) -> Finding {
    match disk::free_bytes(files::folder_of(&location.database)) {
        Ok(free) => judge(free, snapshot::bytes(location)),
        Err(error) => Finding::info(CHECK, "the free disk space is not known").because(error.to_string()),
    }
}

fn judge(free: u64, store: u64) -> Finding {
    let (left, remedy) = (format!("{} are free", size(free)), "free some disk space");
    if free < TOO_LITTLE {
        Finding::error(CHECK, "the disk is full, so Hermes cannot save").because(left).with_hint(remedy)
    } else if free < LITTLE {
        Finding::warning(CHECK, "the disk is nearly full").because(left).with_hint(remedy)
    } else if free / 3 < store {
        Finding::info(CHECK, left)
            .because(format!("a repair would need up to {}", size(store.saturating_mul(3))))
    } else {
        Finding::ok(CHECK, left)
    }
}

pub(super) fn size(bytes: u64) -> String {
    if bytes < 1_000_000 {
        format!("{} kB", bytes / 1_000)
    } else if bytes < 1_000_000_000 {
        format!("{} MB", bytes / 1_000_000)
    } else {
        format!("{:.1} GB", bytes as f64 / 1e9)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::Severity;

    #[test]
    fn less_room_is_graver() {
        let severities =
            [0, 100_000_000, 2_000_000_000, 9_000_000_000].map(|free| judge(free, 1_000_000_000).severity);
        assert_eq!(severities, [Severity::Error, Severity::Warning, Severity::Info, Severity::Ok]);
    }
}
