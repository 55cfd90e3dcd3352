//! Putting a backup in the store's place.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::backup::{lossy_option, marks_in};
use super::checks::structure;
use super::{Backup, Doctor, Replacement, Reporter, replace_store};
use crate::action::cleanup::TrashHold;
use crate::store::{Cells, Columns, Exclusive, Location, Pins, Scratch, Writer, incomplete, snapshot};
use crate::{Error, ErrorKind, OnProgress, Result, files};

/// What putting a backup in place of the store did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Restored {
    /// The file that is the store now.
    #[serde(flatten)]
    pub source: Backup,
    /// Where the store that it replaced is kept, if there was one.
    #[serde(serialize_with = "lossy_option")]
    pub kept: Option<PathBuf>,
}

impl Doctor {
    /// Checks every page of a backup, and changes neither it nor the home.
    pub fn check_backup(&self, file: &Path, progress: OnProgress) -> Result<Backup> {
        self.reporting(progress, |reporter| {
            let (_folder, copy) = self.scratch()?;
            self.copy_and_verify(file, &copy, reporter)
        })
    }

    /// Replaces the store with a checked copy of `file`, and keeps the old one. `force` goes ahead where
    /// holders could not be looked for.
    pub fn restore(&self, file: &Path, force: bool, progress: OnProgress) -> Result<Restored> {
        let (home, policy) = (self.reader.home(), self.reader.wait_policy());
        self.reporting(progress, |reporter| {
            let acquire =
                || Exclusive::acquire(&home.store_path(), replace_store::unknown_holders(force), policy);
            let existing = Location::find(&home.store_path())?;
            // A store that is held is refused before the long check, and again after it.
            existing.as_ref().map(|_| acquire()).transpose()?;
            let database = existing.as_ref().map_or(home.store_path(), |store| store.database.clone());
            let beside = files::folder_of(&database);
            files::make_private_folder(beside)?;
            let folder = Scratch::new(beside, ".petasos-restore-")?;
            let copy = Location::of(folder.path().join("state.db"));
            let mut source = self.copy_and_verify(file, &copy, reporter)?;
            if existing.is_none() {
                // Any log that outlived the store is then kept with it, and not laid over the backup.
                files::open_lock_file(&home.store_path())?;
            }
            let writer = self.writer();
            let trash = TrashHold::take(&writer)?;
            self.join_halves(&trash, &writer, &copy, reporter)?;
            self.keep_pins(&copy, reporter)?;
            let store = acquire()?;
            let had_content = snapshot::bytes(&store.location) > 0;
            let room = source.bytes.max(store.location.bytes()) + source.bytes;
            let replacement = Replacement::open(self, store, room, "before-restore", reporter)?;
            replacement.write_back(&copy)?;
            let kept = had_content.then(|| replacement.backup.database.clone());
            drop(replacement);
            writer.hand_over_pins_if_possible();
            // The trash may have the rest of what the backup has only in part.
            source.warnings.retain(|warning| warning.kind() != ErrorKind::Incomplete);
            source.warnings.extend(trash.settle(&writer, &mut |step| reporter.show(step)));
            let marks = self.reader.read(incomplete::marks).unwrap_or_default();
            source.warnings.extend(incomplete::describe(&marks));
            Ok(Restored { source, kept })
        })
    }

    /// Half a conversation in the trash belongs with its other half, in the store that is about to be set aside.
    /// What the trash has whole stays there, and so does what the backup itself lacks.
    fn join_halves(
        &self,
        trash: &TrashHold,
        writer: &Writer,
        backup: &Location,
        reporter: &Reporter,
    ) -> Result<()> {
        let needed = marks_in(&snapshot::open(&backup.database, reporter.cancel())?)?;
        let mut entries = trash.entries_with_halves(writer);
        entries.retain(|entry| needed.iter().all(|mark| mark.rest.entry() != Some(entry)));
        // A damaged store must be kept as it was found, and is no place for the only copy of anything.
        let is_sound = || {
            let complaints = self.reader.connect(|store, _| structure::complaints(store, "quick_check", "1"));
            complaints.is_ok_and(|it| it.is_some_and(|lines| lines.is_empty()))
        };
        if entries.is_empty() || !is_sound() {
            return Ok(());
        }
        for entry in entries {
            if let Err(error) = trash.settle_entry(writer, &entry, &mut |step| reporter.show(step)) {
                tracing::warn!("the trash entry {entry} keeps its half: {error}");
            }
        }
        reporter.cancel().check()
    }

    /// A backup from before Hermes had pins has no place for them, so they go back into our own file.
    fn keep_pins(&self, backup: &Location, reporter: &Reporter) -> Result<()> {
        if Columns::of(&snapshot::open(&backup.database, reporter.cancel())?, "sessions")?.has("pinned") {
            return Ok(());
        }
        // The store may be too damaged to tell.
        let pinned =
            self.reader.read(|db| db.all("SELECT id FROM sessions WHERE pinned", [], |row| row.text(0)));
        let pinned: Vec<_> = pinned.into_iter().flatten().flatten().collect();
        if pinned.is_empty() { Ok(()) } else { Pins::add_to_file(self.reader.home(), &pinned) }
    }

    fn copy_and_verify(&self, file: &Path, copy: &Location, reporter: &Reporter) -> Result<Backup> {
        let path = self.environment.absolute(file);
        let path = if path.join("state.db").is_file() { path.join("state.db") } else { path };
        let source = Location::find(&path)?.ok_or_else(|| {
            let folder = super::backup_folder::folder(self.reader.home());
            Error::not_found(format!("{} does not exist", path.display()))
                .with_hint(format!("backups are in {}", folder.display()))
        })?;
        if self.reader.location().as_ref() == Some(&source) {
            return Err(
                Error::usage(format!("{} is the store itself", path.display())).with_hint("name a backup")
            );
        }
        snapshot::take(&self.reader.of_file(&path), &source, copy, &mut |step| reporter.show(step))?;
        self.verify(copy, &path, reporter).map_err(|error| match error.kind() {
            ErrorKind::Damaged => error.with_hint("the store was left as it is; try another backup"),
            _ => error,
        })
    }
}
