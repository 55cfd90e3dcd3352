//! The folder of backups, `.petasos/backups`: single files from `backup`, and folders of raw files that a
//! repair or a restore set aside.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use crate::store::{Location, location, snapshot};
use crate::{Cancel, Clock, Home, OnPath, Result, files};

const STORE: &str = "state.db";
/// Raw files gather here first. A killed run leaves it, and the next one clears it.
const DRAFT: &str = ".draft";

pub(super) fn folder(home: &Home) -> PathBuf {
    home.own_path("backups")
}

/// A name in the backup folder that is not taken, made of the local time and `ending`.
pub(super) fn new_path(home: &Home, clock: &Clock, ending: &str) -> PathBuf {
    let time = clock.local(clock.now()).strftime("%Y%m%d-%H%M%S").to_string();
    let mut path = folder(home).join(format!("{time}{ending}"));
    for number in 2.. {
        if !path.exists() {
            break;
        }
        path = folder(home).join(format!("{time}-{number}{ending}"));
    }
    path
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")).map(|entry| entry.path())
}

/// Every file that may be a backup of the store, ours or Hermes', the newest first.
pub(super) fn candidates(home: &Home) -> Vec<PathBuf> {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let is_sidecar =
        |path: &Path| ["-wal", "-shm", "-journal", ".lock"].iter().any(|it| name(path).ends_with(it));
    let of_hermes = |folder: PathBuf| entries(&folder).filter(|_| !home.is_kept());
    let kept = entries(&folder(home)).chain(of_hermes(home.path().join("state-snapshots")));
    let mut paths: Vec<_> = (kept.map(|path| if path.is_dir() { path.join(STORE) } else { path }))
        .chain(of_hermes(home.path().into()).filter(|path| name(path).starts_with("state.db.")))
        .filter(|path| path.is_file() && !is_sidecar(path))
        .collect();
    paths.sort_by_cached_key(|path| std::cmp::Reverse(modified(path)));
    paths
}

pub(super) fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}

/// A raw copy in the backup folder that has exactly the bytes of `store`.
pub(super) fn same_as(home: &Home, store: &Location, cancel: &Cancel) -> Option<Location> {
    entries(&folder(home))
        .filter(|path| path.join(STORE).is_file())
        .map(|path| Location::of(path.join(STORE)))
        .find(|copy| {
            let pairs =
                [(&store.database, &copy.database), (&store.wal, &copy.wal), (&store.journal, &copy.journal)];
            pairs.iter().all(|(one, other)| location::bytes(one) == location::bytes(other))
                && pairs.iter().all(|(one, other)| {
                    location::bytes(one) == 0 || are_equal(one, other, cancel).unwrap_or(false)
                })
        })
}

fn are_equal(one: &Path, other: &Path, cancel: &Cancel) -> io::Result<bool> {
    let (files, mut pieces) = ([File::open(one)?, File::open(other)?], [Vec::new(), Vec::new()]);
    while !cancel.is_cancelled() {
        for (file, piece) in files.iter().zip(&mut pieces) {
            piece.clear();
            file.take(1 << 20).read_to_end(piece)?;
        }
        if pieces[0] != pieces[1] || pieces[0].is_empty() {
            return Ok(pieces[0] == pieces[1]);
        }
    }
    Ok(false)
}

/// Puts the files that `fill` writes in a new folder in the backup folder, durably, and all or none of them.
/// The caller holds the repair lock.
pub(super) fn put(
    home: &Home,
    clock: &Clock,
    reason: &str,
    fill: impl FnOnce(&Location) -> Result<()>,
) -> Result<Location> {
    let draft = folder(home).join(DRAFT);
    files::make_private_folder(&draft)?;
    let copy = Location::of(draft.join(STORE));
    let kept = snapshot::remove(&copy).and_then(|()| fill(&copy)).and_then(|()| {
        copy.all().into_iter().filter(|path| path.exists()).try_for_each(files::make_durable)?;
        files::sync_folder(&draft)?;
        let path = new_path(home, clock, &format!("-{reason}"));
        fs::rename(&draft, &path).on_path("create", &path)?;
        files::sync_folder(&folder(home)).map(|()| Location::of(path.join(STORE)))
    });
    if kept.is_err() {
        let _ = fs::remove_dir_all(&draft);
    }
    kept
}
