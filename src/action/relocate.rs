//! Moving a home's databases to a disk on which WAL works, leaving links behind, and moving them back.
//!
//! A verified copy is in place before one rename switches the home over to it. So at every moment the
//! home leads to a whole database, and the one that it led to before is kept.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tempfile::{NamedTempFile, TempPath};

use super::journal_mode::{acquire_databases, database_paths};
use super::link_trial::{replace_with_link, try_link};
use crate::files::Existing;
use crate::platform::disk;
use crate::platform::files::{FileExt, User};
use crate::platform::mount::Mount;
use crate::store::{Access, Exclusive, JournalMode, Location, Scratch, WalFault, Writer, connect, failure};
use crate::{
    Cancel, Environment, Error, ErrorKind, Home, OnPath, OnProgress, Progress, Result, files, platform,
};

/// What anyone who relocates must be told.
pub const NOT_SHARED: &str =
    "A local disk is not shared between machines: Hermes on any other will not find these conversations.";

/// What they must be told besides.
pub const NOT_IN_HERMES_BACKUP: &str = "`hermes backup` skips the links that stay in the home, and still reports success. Use `petasos backup` or `hermes backup --quick`.";
const CHUNK_BYTES: usize = 1 << 20;

/// Where [`relocate`] puts the databases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Destination<'a> {
    Folder(&'a Path),
    /// Back into the home, in place of the links.
    Home,
}

/// One database that [`relocate`] moved, or would move.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Moved {
    /// The path by which Hermes knows the database.
    pub path: String,
    /// Where its data is now.
    pub to: String,
    /// The file as it was before the move.
    pub backup: String,
    pub bytes: u64,
}

struct Move {
    path: PathBuf,
    database: Exclusive,
    to: PathBuf,
    backup: PathBuf,
}

/// Moves `state.db` and the kanban databases. Those that are already there are left out of the answer.
///
/// `force` goes ahead where holders could not be looked for. A `dry_run` only reports.
pub fn relocate(
    writer: &Writer,
    environment: &Environment,
    destination: Destination,
    force: bool,
    dry_run: bool,
    progress: OnProgress,
) -> Result<Vec<Moved>> {
    let (home, clock) = (writer.home(), writer.clock());
    match destination {
        Destination::Folder(folder) if dry_run => require_local(folder)?,
        Destination::Folder(folder) => require_sound(folder)?,
        Destination::Home => {}
    }
    if !dry_run {
        super::cleanup::settle_if_possible(writer);
    }
    let stamp = clock.local(clock.now()).strftime("%Y%m%d_%H%M%S_%f").to_string();
    let databases = acquire_databases(writer, database_paths(home, environment), force)?.into_iter();
    let moves: Vec<_> =
        databases.filter_map(|(path, database)| plan(home, path, database, destination, &stamp)).collect();
    let report = |it: &Move| Moved {
        path: it.path.display().to_string(),
        to: it.to.display().to_string(),
        backup: it.backup.display().to_string(),
        bytes: it.database.location.bytes(),
    };
    let moved: Vec<_> = moves.iter().map(report).collect();
    if let Some(first) = moves.first() {
        let needed = moved.iter().map(|it| it.bytes).sum();
        let hint = "free some disk space, or choose another folder";
        files::require_room(files::folder_of(&first.to), needed, "to relocate", hint)?;
    }
    let mut copier = Copier { cancel: &writer.reader().wait_policy().cancel, progress };
    moves.iter().try_for_each(|one| one.check_destination(&mut copier))?;
    for one in moves.iter().filter(|one| !dry_run && one.to != one.path) {
        try_link(files::folder_of(&one.path), nearest_existing(files::folder_of(&one.to)))?;
    }
    for (done, one) in moves.iter().enumerate().filter(|_| !dry_run) {
        one.run(&mut copier).map_err(|error| match failure::explain(error, "move", &one.path) {
            error if done == 0 => error,
            error => error
                .after_a_change(format!("only {done} of {} databases were moved", moves.len()))
                .with_further_hint("run the command again to move the rest"),
        })?;
    }
    Ok(moved)
}

/// A folder of this user's, for this home, below the first of `places` on which WAL works.
pub fn local_folder(home: &Home, places: &[PathBuf]) -> Option<PathBuf> {
    let name = format!("{:.12x}", Sha256::digest(home.root().as_os_str().as_encoded_bytes()));
    let is_ours = |place: &&PathBuf| {
        fs::symlink_metadata(place)
            .map_or(true, |found| found.is_dir() && User::owning(&found) == User::current())
    };
    places.iter().filter(is_ours).map(|place| place.join(&name)).find(|folder| require_sound(folder).is_ok())
}

fn plan(
    home: &Home,
    path: PathBuf,
    database: Exclusive,
    destination: Destination,
    stamp: &str,
) -> Option<Move> {
    // Profiles and boards keep their layout, so that they can share one folder.
    let name = path.strip_prefix(home.root()).ok().or(path.file_name().map(Path::new))?;
    let present = &database.location.database;
    let to = match destination {
        Destination::Folder(folder) => Some(folder.join(name))
            .filter(|to| to.canonicalize().ok().as_ref() != Some(present) || to.is_symlink()),
        Destination::Home => path.is_symlink().then(|| path.clone()),
    }?;
    let backup = if path.is_symlink() {
        present.with_added_extension(format!("moved-{stamp}"))
    } else {
        home.own_path("relocated").join(stamp).join(name)
    };
    Some(Move { path, database, to, backup })
}

fn nearest_existing(path: &Path) -> &Path {
    path.ancestors().find(|place| place.exists()).unwrap_or(path)
}

fn require_local(folder: &Path) -> Result<()> {
    let mount = Mount::of(folder);
    if !mount.is_network() {
        return Ok(());
    }
    Err(Error::new(ErrorKind::WalUnsupported, format!("{} is not on a local disk", folder.display()))
        .because(format!("it is on {}, where WAL is no safer than in the home", mount.kind))
        .with_hint("choose a folder on a disk of this machine, such as one under /var/lib or /var/tmp"))
}

fn require_sound(folder: &Path) -> Result<()> {
    require_local(folder)?;
    match WalFault::of_folder(nearest_existing(folder))? {
        Some(fault) => Err(fault
            .describe(&folder.join("state.db"))
            .context(format!("WAL does not work in {} either", folder.display()))
            .with_hint("choose a folder on a local disk")),
        None => Ok(()),
    }
}

impl Move {
    /// Refuses before anything has changed. A run that was killed may have left this very copy.
    fn check_destination(&self, copier: &mut Copier) -> Result<()> {
        let taken = |path: &Path, cause: &str| {
            Err(Error::conflict(format!("{} already exists", path.display()))
                .because(cause)
                .with_hint("move it away, or choose an empty folder"))
        };
        let (there, present) = (Location::of(self.to.clone()), &self.database.location);
        if let Some(sidecar) =
            there.all().into_iter().skip(1).find(|sidecar| sidecar.symlink_metadata().is_ok())
        {
            return taken(sidecar, "it belongs to another database, and SQLite would apply it to this one");
        }
        if self.to == self.path || self.to.symlink_metadata().is_err() {
            return Ok(());
        }
        let source = File::open(&present.database).on_path("open", &present.database)?;
        let is_our_copy =
            !self.to.is_symlink() && !present.wal.exists() && copier.are_equal(&source, &self.to)?;
        if is_our_copy { Ok(()) } else { taken(&self.to, "it is not a copy of this database") }
    }

    fn run(&self, copier: &mut Copier) -> Result<()> {
        let present = &self.database.location.database;
        let has_content = !self.database.location.is_empty()?;
        if has_content {
            // This folds the WAL in, which leaves one file to move.
            self.database.set_journal_mode(JournalMode::Delete)?;
        }
        // Declared first, so closed last: closing it would drop the lock.
        let source = File::open(present).on_path("open", present)?;
        let lock = has_content.then(|| self.database.lock()).transpose()?;
        if self.to == self.path {
            copier.copy(&source, &self.to)?.put_at(&self.to)?;
        } else {
            self.place_copy(&source, copier)?;
            // A copy that stayed would be in the way of the next try, once the store has changed.
            self.switch_over(source, lock, copier).inspect_err(|_| self.remove_unused_copy())?;
        }
        files::sync_folder(files::folder_of(&self.path))?;
        if self.backup.exists() {
            Ok(())
        } else {
            fs::rename(present, &self.backup).on_path("rename", present)
        }
    }

    fn switch_over(&self, source: File, lock: Option<Connection>, copier: &mut Copier) -> Result<()> {
        let (location, backup_folder) = (&self.database.location, files::folder_of(&self.backup));
        if !self.path.is_symlink() {
            files::make_private_folder(backup_folder)?;
            // On SMB, a hard link keeps the file open under both names.
            if location.mount().is_smb() || fs::hard_link(&location.database, &self.backup).is_err() {
                copier.copy(&source, &self.backup)?.put_at(&self.backup)?;
            }
            files::sync_folder(backup_folder)?;
        }
        // SMB removes a file that is open, and then refuses to give its name to another.
        let _open = (!location.mount().is_smb()).then_some((lock, source));
        replace_with_link(&self.path, &self.to).map_err(|error| {
            if self.path.symlink_metadata().is_ok() || fs::rename(&self.backup, &self.path).is_ok() {
                return error;
            }
            error
                .after_a_change(format!(
                    "{} is gone, and whole copies are at {} and {}",
                    self.path.display(),
                    self.to.display(),
                    self.backup.display()
                ))
                .with_hint(
                    "do not start Hermes until you have copied one of them to where the missing file was",
                )
        })
    }

    /// Only while the home still leads to the original.
    fn remove_unused_copy(&self) {
        if self.path.canonicalize().is_ok_and(|real| real == self.database.location.database) {
            let _ = fs::remove_file(&self.to);
        }
    }

    fn place_copy(&self, source: &File, copier: &mut Copier) -> Result<()> {
        let folder = files::folder_of(&self.to);
        if self.to.symlink_metadata().is_err() {
            files::make_private_folder(folder)?;
            let draft = copier.copy(source, &self.to)?;
            if files::name(draft.file, &self.to, Existing::Keep)? {
                return Ok(());
            }
        }
        if copier.are_equal(source, &self.to)? {
            return Ok(());
        }
        Err(Error::conflict(format!("{} is an outdated copy", self.to.display()))
            .with_hint("move it away, or choose an empty folder"))
    }
}

/// A whole copy under a temporary name.
struct Draft {
    file: TempPath,
    _folder: Scratch,
}

impl Draft {
    fn put_at(self, path: &Path) -> Result<()> {
        files::name(self.file, path, Existing::Replace).map(drop)
    }
}

struct Copier<'a> {
    cancel: &'a Cancel,
    progress: &'a mut dyn FnMut(Progress),
}

impl Copier<'_> {
    /// A durable, verified copy under a temporary name beside `to`, with the source's owner and mode.
    fn copy(&mut self, source: &File, to: &Path) -> Result<Draft> {
        let folder = Scratch::new(files::folder_of(to), ".petasos-move-")?;
        let draft = NamedTempFile::new_in(folder.path()).on_path("write", to)?;
        self.each_chunk("copying", source, |at, chunk| {
            draft.as_file().write_all_at(chunk, at).on_path("write", to)
        })?;
        let original = source.metadata().on_path("copy to", to)?;
        if User::current().is_root() {
            platform::files::give_like(draft.path(), &original).on_path("write", to)?;
        }
        let file = draft.as_file();
        file.set_permissions(original.permissions()).and_then(|()| disk::sync(file)).on_path("write", to)?;
        if !self.are_equal(source, draft.path())? {
            return Err(Error::new(ErrorKind::Io, format!("cannot write {}", to.display()))
                .because("the copy differs from the original")
                .with_hint("check that disk; nothing was moved"));
        }
        connect::read_only(draft.path(), Access::FileOnly)?
            .execute_batch("SELECT count(*) FROM sqlite_master")?;
        Ok(Draft { file: draft.into_temp_path(), _folder: folder })
    }

    fn are_equal(&mut self, source: &File, other: &Path) -> Result<bool> {
        let copy = File::open(other).on_path("open", other)?;
        let length = |file: &File| file.metadata().map(|file| file.len()).on_path("read", other);
        let (mut equal, mut theirs) = (length(source)? == length(&copy)?, vec![0; CHUNK_BYTES]);
        self.each_chunk("verifying", source, |at, ours| {
            let theirs = &mut theirs[..ours.len()];
            equal = equal && copy.read_exact_at(theirs, at).is_ok() && theirs == ours;
            Ok(())
        })?;
        Ok(equal)
    }

    fn each_chunk(
        &mut self,
        step: &'static str,
        source: &File,
        mut take: impl FnMut(u64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let unreadable = |error| Error::io("cannot read the database", &error);
        let (total, mut chunk, mut at) =
            (source.metadata().map_err(unreadable)?.len(), vec![0; CHUNK_BYTES], 0);
        while let count @ 1.. = source.read_at(&mut chunk, at).map_err(unreadable)? {
            self.cancel.check()?;
            take(at, &chunk[..count])?;
            at += count as u64;
            (self.progress)(Progress::of(step, at, total));
        }
        Ok(())
    }
}
