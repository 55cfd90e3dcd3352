//! Where a database's files are, and what `stat` says about them. Nothing here opens a database.

use std::fs::{self, Metadata};
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::DatabaseState;
use crate::files::{folder_of, if_present};
use crate::platform::files::Identity;
use crate::platform::mount::Mount;
use crate::{Error, ErrorKind, OnPath, Result, platform};

/// A WAL of this size has a header and no frames.
const WAL_HEADER_BYTES: u64 = 32;

/// A database with every link resolved. SQLite puts the sidecars beside a link's target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub(crate) database: PathBuf,
    pub(crate) wal: PathBuf,
    pub(crate) shm: PathBuf,
    pub(crate) journal: PathBuf,
}

impl Location {
    /// `None` if there is no such file. A link whose target is gone is an error, never an empty store.
    pub(crate) fn find(path: &Path) -> Result<Option<Self>> {
        match if_present(path.canonicalize()).on_path("open", path)? {
            Some(target) if target.is_file() => Ok(Some(Self::of(target))),
            Some(_) => Err(Error::new(ErrorKind::Io, format!("cannot open {}", path.display()))
                .because(if path.is_dir() { "it is a directory" } else { "it is not a regular file" })
                .with_hint("move it out of the way, or choose another home with --home")),
            None => match path.ancestors().find_map(|link| Some((link, dangling_target(link)?))) {
                Some((link, target)) => {
                    Err(Error::new(ErrorKind::Io, format!("cannot open {}", path.display()))
                        .because(format!(
                            "the link {} leads to {}, which does not exist",
                            link.display(),
                            target.display()
                        ))
                        .with_hint("mount the disk that holds it; if `relocate` made the link, the file as it was before that move is in .petasos/relocated in the home"))
                }
                None => Ok(None),
            },
        }
    }

    /// The files of the database at `database`, which must not be a link.
    pub(crate) fn of(database: PathBuf) -> Self {
        let sidecar = |suffix| {
            let mut name = database.clone().into_os_string();
            name.push(suffix);
            PathBuf::from(name)
        };
        Self { wal: sidecar("-wal"), shm: sidecar("-shm"), journal: sidecar("-journal"), database }
    }

    pub(crate) fn all(&self) -> [&Path; 4] {
        [&self.database, &self.wal, &self.shm, &self.journal]
    }

    pub(crate) fn state(&self) -> &'static DatabaseState {
        DatabaseState::of(&self.database)
    }

    pub(crate) fn mount(&self) -> &'static Mount {
        self.state().mount.get_or_init(|| Mount::of(&self.database))
    }

    /// Makes a network file system forget what it has cached of the sidecars, which can be a minute old.
    /// Listing the folder brings new names, and opening a file its size and time.
    pub(crate) fn refresh(&self) {
        if self.mount().is_network() {
            let _ = fs::read_dir(folder_of(&self.database)).map(Iterator::count);
            let _ =
                self.may_open_sidecars().then(|| (fs::File::open(&self.wal), fs::File::open(&self.journal)));
        }
    }

    /// On SMB, a sidecar that we have open cannot be removed and made anew, which fails another machine's commit.
    fn may_open_sidecars(&self) -> bool {
        self.mount().is_network() && !self.mount().is_smb()
    }

    pub(crate) fn has_wal(&self) -> bool {
        self.wal.exists() && (!self.mount().is_network() || opens(&self.wal))
    }

    /// It is new for each WAL, and each time that one starts again. Empty if there is none.
    pub(super) fn wal_header(&self) -> Vec<u8> {
        let mut header = Vec::new();
        // SQLite keeps no lock on the WAL itself, so closing it here is safe.
        let _ = fs::File::open(&self.wal).and_then(|wal| wal.take(WAL_HEADER_BYTES).read_to_end(&mut header));
        header
    }

    pub(crate) fn has_journal(&self) -> bool {
        self.journal.exists() && (!self.may_open_sidecars() || opens(&self.journal))
    }

    pub(crate) fn stamp(&self) -> Stamp {
        Stamp { database: FileStamp::of(&self.database), wal: FileStamp::of(&self.wal), ..Stamp::default() }
    }

    pub(crate) fn bytes(&self) -> u64 {
        bytes(&self.database)
    }

    /// Whether the file has 0 bytes. SQLite must not see it then, as it would delete the WAL beside it.
    pub(crate) fn is_empty(&self) -> Result<bool> {
        // A new store gets its first page before its first frame, so the WAL is looked at first.
        let has_frames = bytes(&self.wal) > WAL_HEADER_BYTES;
        let empty = fs::metadata(&self.database).on_path("open", &self.database)?.len() == 0;
        if empty && has_frames {
            return Err(Error::damaged(format!("{} is damaged", self.database.display()))
                .because("the file was emptied, but its WAL survives")
                .with_hint(hint!["do not start Hermes, which would delete the WAL; run ", Doctor]));
        }
        Ok(empty)
    }
}

/// On a network, `stat` can find a file for many seconds after another machine has removed it.
fn opens(sidecar: &Path) -> bool {
    !matches!(if_present(fs::File::open(sidecar)), Ok(None))
}

fn dangling_target(link: &Path) -> Option<PathBuf> {
    fs::read_link(link).ok().filter(|_| !link.exists())
}

/// The size of a file, or 0 if there is none.
pub(crate) fn bytes(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |file| file.len())
}

/// Changes with every commit. Comparing two is how petasos follows a store without holding it open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub(crate) database: Option<FileStamp>,
    pub(crate) wal: Option<FileStamp>,
    pub(crate) pins: Option<FileStamp>,
    pub(crate) kept: Option<FileStamp>,
    pub(crate) tags: Option<FileStamp>,
    /// They decide when conversations expire.
    pub(crate) settings: Option<FileStamp>,
    #[serde(default)]
    pub(crate) cron: [Option<FileStamp>; 3],
    pub(crate) open_chats: Option<FileStamp>,
    /// How many of the processes that were seen at work have ended.
    #[serde(default)]
    pub(crate) ended: u64,
}

impl Stamp {
    /// When any of the files was last changed, in whole Unix seconds.
    pub fn changed_at(&self) -> Option<i64> {
        [self.database, self.wal, self.pins, self.kept]
            .into_iter()
            .flatten()
            .map(|file| file.modified.0)
            .max()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileStamp {
    inode: u64,
    bytes: u64,
    /// The size alone misses most commits, because a WAL is reused from its start.
    modified: (i64, i64),
}

impl FileStamp {
    /// Its size and the second of its last change, which read the same after a network file system has
    /// written back its cache.
    pub(crate) fn coarse(self) -> (u64, i64) {
        (self.bytes, self.modified.0)
    }

    pub(crate) fn of(path: &Path) -> Option<Self> {
        let stamp = |file: Metadata| Self {
            inode: Identity::of(&file).inode,
            bytes: file.len(),
            modified: platform::files::modified(&file),
        };
        fs::metadata(path).ok().map(stamp)
    }
}
