//! Which other processes have a database open.

use std::fmt;
use std::fs::File;
use std::io::Read;

use serde::{Deserialize, Serialize};

use super::{Location, network, read_lock};
use crate::files;
use crate::platform::processes::{self, DeletedFile};

/// Another process that has the store open.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Holder {
    pub pid: u32,
    /// The program, or the script that Python runs.
    pub name: Option<String>,
    /// A WAL of the store that it still writes to, though the file was deleted.
    #[serde(skip)]
    pub(crate) deleted_log: Option<DeletedFile>,
    /// It uses a `-shm` that was deleted, and so does not see the locks of those who came later.
    #[serde(skip)]
    pub(crate) has_deleted_shm: bool,
}

impl Holder {
    fn new(pid: u32) -> Self {
        Self { pid, name: processes::name(pid), deleted_log: None, has_deleted_shm: false }
    }

    /// Tells by its first bytes whether a deleted file that has lost its name was a WAL or a `-shm`.
    fn identify(&mut self, file: DeletedFile) {
        const SHM_VERSION: u32 = 3_007_000;
        let mut start = [0; 4];
        let _ = file.handle.as_ref().map(|handle| File::open(handle)?.read_exact(&mut start));
        match start {
            [0x37, 0x7f, 0x06, 0x82 | 0x83] => self.deleted_log = Some(file),
            _ => self.has_deleted_shm |= start == SHM_VERSION.to_ne_bytes(),
        }
    }

    /// Judged by its name.
    pub fn is_hermes(&self) -> bool {
        self.name.as_deref().is_some_and(|name| name.contains("hermes") || name.contains("gateway"))
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} (pid {})", self.name.as_deref().unwrap_or("a process"), self.pid)
    }
}

/// The outcome of looking for holders. Those on other machines can never be seen, and count as unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Holders {
    pub seen: Vec<Holder>,
    /// Why there may be more. The store then counts as held.
    pub unknown: Option<String>,
}

impl Holders {
    /// Nobody was seen, and nobody can have been missed.
    pub fn is_free(&self) -> bool {
        self.seen.is_empty() && self.unknown.is_none()
    }

    fn entry(&mut self, pid: u32) -> &mut Holder {
        let at = self.seen.iter().position(|holder| holder.pid == pid).unwrap_or_else(|| {
            self.seen.push(Holder::new(pid));
            self.seen.len() - 1
        });
        &mut self.seen[at]
    }
}

impl fmt::Display for Holders {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.seen.iter().map(Holder::to_string).collect();
        match &self.unknown {
            _ if !names.is_empty() => write!(out, "held by {}", names.join(", ")),
            Some(reason) => write!(out, "it may be held: {reason}"),
            None => out.write_str("no other process has it open"),
        }
    }
}

/// The holders on this machine, and whether another machine may have some. The caller must not hold the process lock.
pub(crate) fn of(location: &Location) -> Holders {
    let shared = location.mount().is_network().then(|| location.state().lock.share());
    match &shared {
        Some(Err(busy)) => Holders { unknown: Some(busy.to_string()), ..here(location) },
        _ => under_lock(location),
    }
}

/// Like [`of`], for a caller that holds the process lock and has no connection open.
pub(super) fn under_lock(location: &Location) -> Holders {
    let holders = here(location);
    Holders { unknown: network::why_holders_are_unknown(location).or(holders.unknown), ..holders }
}

/// The holders on this machine, from both locks and descriptors: an idle connection in rollback mode holds
/// no lock, and another user's descriptors cannot be seen. This opens no database, so it needs no process lock.
pub(crate) fn here(location: &Location) -> Holders {
    let mut holders = Holders::default();
    for pid in processes::with_lock(&location.all()) {
        holders.entry(pid);
    }
    match processes::with_open(&location.all()) {
        Ok(search) => {
            let (named, hidden): (Vec<_>, Vec<_>) = search.found.into_iter().partition(|file| {
                file.deleted.as_ref().is_none_or(|it| location.all().contains(&it.former_path.as_path()))
            });
            for file in named {
                let holder = holders.entry(file.pid);
                match file.deleted {
                    Some(log) if log.former_path == location.wal => holder.deleted_log = Some(log),
                    Some(shm) if shm.former_path == location.shm => holder.has_deleted_shm = true,
                    _ => {}
                }
            }
            for file in hidden {
                let holder = holders.seen.iter_mut().find(|holder| holder.pid == file.pid);
                holder.zip(file.deleted).into_iter().for_each(|(holder, file)| holder.identify(file));
            }
            // Every system has processes that are closed to us. Only those that could be Hermes count, and
            // not the Hermes of each other user of a shared machine.
            let suspect = (search.closed_to_us.into_iter().map(Holder::new))
                .filter(|holder| holder.is_hermes() || processes::is_unnamed_python(holder.pid))
                .find(|holder| !processes::is_shut_out(holder.pid, files::folder_of(&location.database)));
            holders.unknown = suspect.map(|holder| format!("the open files of {holder} cannot be seen"));
        }
        Err(error) => holders.unknown = Some(format!("open files cannot be listed here ({error})")),
    }
    holders
}

/// A process that uses the store's `-shm` with a database file that is no longer the one at its path.
pub(crate) fn of_former_file(location: &Location) -> Option<Holder> {
    if !location.shm.exists() || first(location).is_some() {
        return None;
    }
    let users = |path: &std::path::Path| -> Option<Vec<u32>> {
        let found = processes::with_open(&[path]).ok()?.found;
        Some(found.iter().filter(|file| file.deleted.is_none()).map(|file| file.pid).collect())
    };
    let mut suspects = users(&location.shm)?;
    // One that closes the store between two looks seems the same, but not time after time.
    for (path, is_open) in [(&location.database, false), (&location.shm, true)].repeat(4) {
        suspects.first()?;
        let users = users(path)?;
        suspects.retain(|pid| users.contains(pid) == is_open);
    }
    suspects.pop().map(Holder::new)
}

/// One process that has the store open in WAL mode. Far cheaper than [`of`], and less thorough.
pub(crate) fn first(location: &Location) -> Option<Holder> {
    let _shared = location.state().lock.share().ok()?;
    read_lock::other_process(&File::open(&location.database).ok()?).map(Holder::new)
}
