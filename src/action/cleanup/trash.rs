//! `.petasos/trash`: a folder for each delete or prune, described by its `entry.json`.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::OnPath;
use crate::model::time::DAY;
use crate::query::space::bytes_below;
use crate::store::Writer;
use crate::{Error, ErrorKind, Home, Result, files, versioned};

/// How long the trash keeps an entry.
pub const KEPT_DAYS: u32 = 30;
const VERSION: u32 = 1;
const SUMMARY_FILE: &str = "entry.json";
/// A folder gets this ending before it is removed, so that half of one is never taken for an entry.
const DISCARDED: &str = "discarded";

/// One delete or prune that can be undone.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TrashEntry {
    pub id: String,
    /// `delete` or `prune`.
    pub action: String,
    pub deleted_at: f64,
    /// The first delete or prune after this time removes it for good.
    pub expires_at: f64,
    /// The title, the opening or else the id of the first few conversations.
    pub labels: Vec<String>,
    pub conversations: u64,
    pub sessions: u64,
    pub messages: u64,
    /// What the entry takes on disk.
    pub bytes: u64,
    /// The command is still at work or was killed, so the counts are not final.
    pub unfinished: bool,
    /// Why the entry cannot be read. Such an entry never expires.
    pub problem: Option<Error>,
}

/// The content of `entry.json`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Summary {
    pub(super) version: u32,
    pub(super) action: String,
    pub(super) deleted_at: f64,
    pub(super) labels: Vec<String>,
    pub(super) conversations: u64,
    pub(super) sessions: u64,
    pub(super) messages: u64,
    pub(super) unfinished: bool,
}

impl Summary {
    pub(super) const LABELS: usize = 3;

    pub(super) fn read(entry: &Path) -> Result<Self> {
        let path = entry.join(SUMMARY_FILE);
        let hint = "mend the file; the rows themselves are in rows.db beside it";
        versioned::parse(&path, &fs::read(&path).on_path("read", &path)?, VERSION, hint)
    }

    pub(super) fn write(&self, entry: &Path) -> Result<()> {
        versioned::write(&entry.join(SUMMARY_FILE), &Self { version: VERSION, ..self.clone() })
    }
}

pub(super) fn folder(home: &Home) -> PathBuf {
    home.own_path("trash")
}

/// What the trash holds, the latest first. This changes nothing.
pub fn trash(home: &Home) -> Result<Vec<TrashEntry>> {
    let mut entries: Vec<_> = folders(home)?.iter().filter_map(|path| describe(path)).collect();
    entries.sort_by(|one, other| other.deleted_at.total_cmp(&one.deleted_at).then(other.id.cmp(&one.id)));
    Ok(entries)
}

/// The entry whose id is or starts with `name`, or else the latest.
pub fn trash_entry(home: &Home, name: Option<&str>) -> Result<TrashEntry> {
    let mut entries = trash(home)?;
    entries.retain(|entry| name.is_none_or(|name| !name.is_empty() && entry.id.starts_with(name)));
    let list = "`petasos trash` lists what is kept";
    match (name, entries.len()) {
        (None, 0) => Err(Error::new(ErrorKind::NotFound, "there is nothing to undo")
            .because(format!("the trash of {} is empty", home.path().display()))
            .with_hint("each profile has its own trash; choose one with -p")),
        (Some(name), 0) => {
            Err(Error::new(ErrorKind::NotFound, format!("the trash has no entry {name:?}")).with_hint(list))
        }
        (Some(name), 2..) => {
            let ids: Vec<_> = entries.iter().take(6).map(|entry| entry.id.as_str()).collect();
            Err(Error::new(ErrorKind::Ambiguous, format!("{name:?} names more than one entry in the trash"))
                .because(format!("it matches {}", ids.join(", ")))
                .with_hint(list))
        }
        _ => Ok(entries.remove(0)),
    }
}

fn folders(home: &Home) -> Result<Vec<PathBuf>> {
    let folder = folder(home);
    let listed = files::if_present(fs::read_dir(&folder)).on_path("list", &folder)?;
    Ok(listed.into_iter().flatten().flatten().map(|it| it.path()).filter(|path| path.is_dir()).collect())
}

fn describe(path: &Path) -> Option<TrashEntry> {
    if path.extension().is_some() {
        return None;
    }
    let read = Summary::read(path);
    let (problem, summary) = (read.as_ref().err().cloned(), read.unwrap_or_default());
    Some(TrashEntry {
        id: path.file_name()?.to_str()?.to_owned(),
        action: summary.action,
        deleted_at: summary.deleted_at,
        expires_at: summary.deleted_at + f64::from(KEPT_DAYS) * DAY,
        labels: summary.labels,
        conversations: summary.conversations,
        sessions: summary.sessions,
        messages: summary.messages,
        bytes: bytes_below(path),
        unfinished: summary.unfinished,
        problem,
    })
}

/// The right to change a home's trash. One process has it at a time.
pub(super) struct Trash {
    pub(super) folder: PathBuf,
    _lock: File,
}

impl Trash {
    pub(super) fn lock(writer: &Writer) -> Result<Self> {
        let folder = folder(writer.home());
        let path = folder.join("lock");
        let lock = files::open_lock_file(&path)?;
        writer.reader().patience().retry(|| match lock.try_lock() {
            Err(TryLockError::WouldBlock) => Err(Error::new(ErrorKind::Busy, "the trash is busy")
                .because("another petasos is deleting or restoring in this home")
                .with_hint("try again when it has finished, or wait longer with --wait SECONDS")),
            Err(TryLockError::Error(error)) => Err(error).on_path("lock", &path),
            Ok(()) => Ok(()),
        })?;
        for leftover in
            folders(writer.home())?.iter().filter(|path| path.extension().is_some_and(|it| it == DISCARDED))
        {
            fs::remove_dir_all(leftover).on_path("remove", leftover)?;
        }
        Ok(Self { folder, _lock: lock })
    }

    /// Makes an entry that is unfinished and empty, and returns its id.
    pub(super) fn begin(&self, writer: &Writer, action: &str, labels: Vec<String>) -> Result<String> {
        let deleted_at = writer.clock().now();
        let id = crate::model::id::fresh(writer.clock()).replace('_', "-");
        let (entry, draft) = (self.folder.join(&id), self.folder.join(&id).with_extension(DISCARDED));
        files::make_private_folder(&draft)?;
        Summary { action: action.into(), deleted_at, labels, unfinished: true, ..Summary::default() }
            .write(&draft)?;
        fs::rename(&draft, &entry).on_path("create", &entry)?;
        for made in self.folder.ancestors().take(3) {
            files::sync_folder(made)?;
        }
        Ok(id)
    }

    pub(super) fn discard(&self, id: &str) -> Result<()> {
        let entry = self.folder.join(id);
        let doomed = entry.with_extension(DISCARDED);
        fs::rename(&entry, &doomed).and_then(|()| fs::remove_dir_all(&doomed)).on_path("remove", &entry)
    }
}
