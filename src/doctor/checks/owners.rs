//! Files that the store's owner, who runs Hermes, cannot write.

use std::fs;

use crate::doctor::{Finding, quoted};
use crate::platform;
use crate::platform::files::User;
use crate::store::Location;

const CHECK: &str = "owners";

pub(in crate::doctor) fn check(location: &Location) -> Vec<Finding> {
    let Ok(store) = fs::metadata(&location.database) else { return Vec::new() };
    let faults = location.all().into_iter().chain(location.database.parent()).filter_map(|path| {
        let file = fs::metadata(path).ok()?;
        let (name, mode) = (path.file_name()?.display(), platform::files::mode(&file));
        let quoted = quoted(path);
        let (message, remedy) = if User::owning(&file) == User::owning(&store) {
            (mode & 0o200 == 0).then(|| (format!("{name} is read-only"), format!("chmod u+w {quoted}")))?
        } else {
            // Who is in a folder's group cannot be told from here, and root writes anywhere.
            let is_shared = mode & 0o002 != 0
                || mode & 0o020 != 0 && (file.is_dir() || platform::files::have_same_group(&file, &store));
            let chown = format!("sudo chown {} {quoted}", User::owning(&store));
            (!is_shared && !User::owning(&store).is_root())
                .then(|| (format!("{} owns {name}", User::owning(&file)), chown))?
        };
        let cause = format!("it has mode {mode:04o}, and the store belongs to {}", User::owning(&store));
        let finding = Finding::error(CHECK, format!("{message}, so Hermes cannot write")).because(cause);
        Some(finding.with_hint(format!("run `{remedy}`; never delete the WAL, which holds saved messages")))
    });
    let faults: Vec<_> = faults.collect();
    if faults.is_empty() {
        vec![Finding::ok(CHECK, "the store's owner can write all its files")]
    } else {
        faults
    }
}
