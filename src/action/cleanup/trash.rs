//! `.petasos/trash`: a folder for each delete or prune, described by its `entry.json`.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Origin, TrashDb, links};
use crate::model::DAY;
use crate::query::space::{Size, bytes_below};
use crate::store::{FileLock, IfUnsupported, Writer, location};
use crate::{Error, ErrorKind, Home, OnPath, Result, files, versioned};

/// How long the trash keeps an entry.
pub const KEPT_DAYS: u32 = 30;
const VERSION: u32 = 1;
const SUMMARY_FILE: &str = "entry.json";
pub(super) const ROWS_FILE: &str = "rows.db";
/// A folder gets this ending before it is removed, so that half of one is never taken for an entry.
const DISCARDED: &str = "discarded";

/// One delete or prune that can be undone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TrashEntry {
    pub id: String,
    /// `delete` or `prune`; or `move` or `restore`, while conversations of another store are on their way in.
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
    /// When an undo was last tried. What somebody wants back is kept as long as what was just deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) wanted_at: Option<f64>,
    /// Whether the delete marked in the store what it split. Version 0.1 did not.
    pub(super) marks_store: bool,
    /// In the kept store's trash: what this entry and the one of its id in the home's trash hold together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) together: Option<(u64, Size)>,
}

impl Summary {
    pub(super) const LABELS: usize = 3;
    /// The `action` of an entry through which another profile's conversations come in.
    pub(super) const MOVE: &str = "move";

    /// The same for conversations of the kept store.
    pub(super) const RESTORE: &str = "restore";

    pub(super) fn origin(&self) -> Origin {
        origin_of(&self.action)
    }

    pub(super) fn read(entry: &Path) -> Result<Self> {
        let path = entry.join(SUMMARY_FILE);
        let hint =
            "correct the file, or delete its folder by hand; the rows themselves are in rows.db beside it";
        let bytes = files::if_present(fs::read(&path)).on_path("read", &path)?;
        versioned::parse(&path, &bytes.ok_or_else(|| damaged(entry, "entry.json is missing"))?, VERSION, hint)
    }

    /// Version 0.1 made `rows.db` after the entry, and could be killed in between.
    pub(super) fn has_no_rows_yet(&self, entry: &Path) -> bool {
        let has_begun =
            self.marks_store || self.conversations > 0 || location::bytes(&entry.join(ROWS_FILE)) > 0;
        self.unfinished && !has_begun && !entry.join("files").exists()
    }

    pub(super) fn write(&self, entry: &Path) -> Result<()> {
        versioned::write(&entry.join(SUMMARY_FILE), &Self { version: VERSION, ..self.clone() })
    }
}

fn origin_of(action: &str) -> Origin {
    match action {
        Summary::MOVE => Origin::OtherProfile,
        Summary::RESTORE => Origin::KeptStore,
        _ => Origin::Trash,
    }
}

pub(super) fn damaged(entry: &Path, cause: impl std::fmt::Display) -> Error {
    let id = entry.file_name().unwrap_or_default().display();
    Error::damaged(format!("the trash entry {id} is damaged, and is left as it is"))
        .because(cause)
        .with_hint(format!("put its files back from a backup, or discard it by deleting {}", entry.display()))
}

pub(super) fn check_rows_file(entry: &Path) -> Result<()> {
    let (path, mut start) = (entry.join(ROWS_FILE), [0; 16]);
    match files::if_present(File::open(&path)).on_path("read", &path)?.map(|mut it| it.read_exact(&mut start))
    {
        None => Err(damaged(entry, "rows.db is missing")),
        Some(Ok(())) if start.starts_with(b"SQLite") => Ok(()),
        Some(_) => Err(damaged(entry, "rows.db is empty, or is no database")),
    }
}

pub(super) fn folder(home: &Home) -> PathBuf {
    home.own_path("trash")
}

/// What the trash holds, the latest first. This changes nothing.
pub fn trash(home: &Home) -> Result<Vec<TrashEntry>> {
    let mut entries: Vec<_> = folders(home)?.iter().filter_map(|path| describe(path)).collect();
    latest_first(&mut entries);
    Ok(entries)
}

pub(super) fn latest_first(entries: &mut [TrashEntry]) {
    entries.sort_by(|one, other| other.deleted_at.total_cmp(&one.deleted_at).then(other.id.cmp(&one.id)));
}

/// The entry whose id is or starts with `name`, or else the latest.
pub fn trash_entry(home: &Home, name: Option<&str>) -> Result<TrashEntry> {
    choose(home, &trash(home)?, name)
}

/// The entry for each of `names`.
pub fn trash_entries(home: &Home, names: &[String]) -> Result<Vec<TrashEntry>> {
    let all = trash(home)?;
    names.iter().map(|name| choose(home, &all, Some(name))).collect()
}

/// The ids of the entries whose command is at work or was killed.
pub(super) fn unfinished(home: &Home) -> Result<Vec<String>> {
    let is_unfinished =
        |path: &PathBuf| path.extension().is_none() && Summary::read(path).is_ok_and(|it| it.unfinished);
    let unfinished = folders(home)?.into_iter().filter(is_unfinished);
    Ok(unfinished.filter_map(|it| Some(it.file_name()?.to_str()?.into())).collect())
}

pub(super) fn choose(home: &Home, all: &[TrashEntry], name: Option<&str>) -> Result<TrashEntry> {
    let is_named = |entry: &&TrashEntry| match name {
        Some(name) => !name.is_empty() && entry.id.starts_with(name),
        None => origin_of(&entry.action) == Origin::Trash,
    };
    let entries: Vec<_> = all.iter().filter(is_named).collect();
    let list = "`petasos trash` lists the entries";
    match (name, entries.len()) {
        (None, 0) => Err(Error::not_found("there is nothing to undo")
            .because(format!("the trash of {} is empty", home.path().display()))
            .with_hint("each profile has its own trash; choose one with -p")),
        (Some(name), 0) => Err(Error::not_found(format!("the trash has no entry {name:?}")).with_hint(list)),
        (Some(name), 2..) => {
            let ids: Vec<_> = entries.iter().take(6).map(|entry| entry.id.as_str()).collect();
            Err(Error::new(ErrorKind::Ambiguous, format!("{name:?} names more than one entry in the trash"))
                .because(format!("it matches {}", ids.join(", ")))
                .with_hint(list))
        }
        _ => Ok(entries[0].clone()),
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
    let (problem, summary) = match read {
        Ok(summary) => (check_rows_file(path).err().filter(|_| !summary.has_no_rows_yet(path)), summary),
        // It must keep its place in the order, or an undo of the latest would take the one before.
        Err(error) => (Some(error), Summary { deleted_at: written_at(path), ..Summary::default() }),
    };
    Some(TrashEntry {
        id: path.file_name()?.to_str()?.to_owned(),
        action: summary.action,
        deleted_at: summary.deleted_at,
        expires_at: summary.wanted_at.unwrap_or(0.0).max(summary.deleted_at) + f64::from(KEPT_DAYS) * DAY,
        labels: summary.labels,
        conversations: summary.conversations,
        sessions: summary.sessions,
        messages: summary.messages,
        bytes: bytes_below(path),
        unfinished: summary.unfinished,
        problem,
    })
}

fn written_at(entry: &Path) -> f64 {
    let file = fs::metadata(entry.join(ROWS_FILE)).or_else(|_| fs::metadata(entry));
    let age = file.ok().and_then(|file| file.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok());
    age.unwrap_or_default().as_secs_f64()
}

/// The right to change a home's trash. One process has it at a time.
pub(super) struct Trash {
    pub(super) folder: PathBuf,
    _lock: FileLock,
}

impl Trash {
    pub(super) fn lock(writer: &Writer) -> Result<Self> {
        writer.reader().wait_policy().retry(|| {
            Self::try_lock(writer.home())?.ok_or_else(|| {
                Error::busy("the trash is in use")
                    .because("another petasos is deleting or restoring in this home")
                    .with_hint(hint!["try again when it has finished", WaitLonger])
            })
        })
    }

    /// `None` while another process has it.
    pub(super) fn try_lock(home: &Home) -> Result<Option<Self>> {
        let folder = folder(home);
        let Some(lock) = FileLock::try_take(&folder.join("lock"), IfUnsupported::Refuse)? else {
            return Ok(None);
        };
        for leftover in
            folders(home)?.iter().filter(|path| path.extension().is_some_and(|it| it == DISCARDED))
        {
            fs::remove_dir_all(leftover).on_path("remove", leftover)?;
        }
        Ok(Some(Self { folder, _lock: lock }))
    }

    /// Makes an entry that is unfinished and empty, and returns its id, which is a new one unless `id` is given.
    pub(super) fn begin(&self, writer: &Writer, id: Option<String>, summary: Summary) -> Result<String> {
        let id = id.unwrap_or_else(|| crate::model::id::fresh(writer.clock()).replace('_', "-"));
        let (entry, draft) = (self.folder.join(&id), self.folder.join(&id).with_extension(DISCARDED));
        files::make_private_folder(&draft)?;
        let summary = Summary { deleted_at: writer.clock().now(), ..summary };
        TrashDb::create(&draft)
            .and_then(|()| Summary { unfinished: true, marks_store: true, ..summary }.write(&draft))
            .inspect_err(|_| drop(fs::remove_dir_all(&draft)))?;
        fs::rename(&draft, &entry).on_path("create", &entry)?;
        for made in self.folder.ancestors().take(3) {
            files::sync_folder(made)?;
        }
        Ok(id)
    }

    /// Removes entries for good. The links that wait for one of them go with the last.
    pub(super) fn discard(&self, home: &Home, ids: impl IntoIterator<Item: AsRef<Path>>) -> Result<()> {
        for entry in ids.into_iter().map(|id| self.folder.join(id)) {
            let target = entry.with_extension(DISCARDED);
            fs::rename(&entry, &target)
                .and_then(|()| fs::remove_dir_all(&target))
                .on_path("remove", &entry)?;
        }
        if folders(home)?.is_empty() {
            links::write_waiting(&self.folder, Default::default())
        } else {
            Ok(())
        }
    }
}
