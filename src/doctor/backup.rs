//! A verified copy of the store in one file, made while Hermes runs.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize, Serializer};

use super::checks::{Opening, file, schema, structure, trial};
use super::{CheckContext, Doctor, Finding, Reach, Reporter, Severity, backup_folder, replace_store};
use crate::action::cleanup;
use crate::files::Existing;
use crate::store::incomplete::Mark;
use crate::store::{JournalMode, Location, Queries, Scratch, check_output_path, incomplete, snapshot};
use crate::{Error, ErrorKind, OnPath, OnProgress, Result, files};

/// A file whose every page has been checked, and what it holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Backup {
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    pub bytes: u64,
    pub sessions: u64,
    pub messages: u64,
    /// Faults that a repair mends, and one of the kind `Incomplete` if it has only part of a conversation.
    pub warnings: Vec<Error>,
    /// The backup of the kept store that was made with it.
    #[serde(serialize_with = "lossy_option")]
    pub kept_store: Option<PathBuf>,
    /// It is itself of the kept store, and a restore puts it in that one's place.
    pub is_of_kept_store: bool,
    /// In a check of such a backup: the sessions that it lacks and that Hermes no longer has.
    pub lacks_only_kept: u64,
}

pub(super) fn lossy<S: Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&path.to_string_lossy())
}

pub(super) fn lossy_option<S: Serializer>(path: &Option<PathBuf>, out: S) -> Result<S::Ok, S::Error> {
    path.as_ref().map(|path| path.to_string_lossy()).serialize(out)
}

impl Doctor {
    /// Where [`Self::backup`] would write: `named`, a new name in it if it is a folder, or else a new name
    /// in `.petasos/backups`. No file is ever replaced.
    pub fn backup_path(&self, named: Option<&Path>) -> Result<PathBuf> {
        let store = self.existing_store()?;
        let usual = backup_folder::new_path(
            self.reader.home(),
            &self.clock,
            if self.reader.home().is_kept() { "-kept.db" } else { "-state.db" },
        );
        let path = match named.map(|named| self.environment.absolute(named)) {
            Some(folder) if folder.is_dir() => folder.join(usual.file_name().unwrap_or_default()),
            Some(path) => path,
            None => return Ok(usual),
        };
        let folder = files::folder_of(&path).canonicalize().on_path("write in", files::folder_of(&path))?;
        let place = Location::of(folder.join(path.file_name().unwrap_or_default()));
        // SQLite would take a file of a sidecar's name for part of the database beside it.
        match place.all().into_iter().find(|it| fs::symlink_metadata(it).is_ok() || store.all().contains(it))
        {
            Some(taken) => Err(name_is_taken(taken)),
            None => check_output_path(self.reader.home(), &path).map(|()| path),
        }
    }

    /// Copies one consistent state of the store, and checks the copy before it gets its name.
    pub fn backup(&self, named: Option<&Path>, progress: OnProgress) -> Result<Backup> {
        let (store, path) = (self.existing_store()?, self.backup_path(named)?);
        let folder = files::folder_of(&path);
        snapshot::require_room(folder, snapshot::bytes(&store))?;
        files::make_private_folder(folder)?;
        self.reporting(progress, |reporter| {
            let draft = Scratch::new(folder, ".petasos-backup-")?;
            let copy = Location::of(draft.path().join("state.db"));
            files::give_to_folder_owner(draft.path())?;
            snapshot::take(&self.reader, &store, &copy, &mut |step| reporter.show(step))?;
            let mut backup = self.verify(&copy, &path, reporter).map_err(|error| match error.kind() {
                ErrorKind::Damaged => error
                    .with_message("no backup was made, since the store is damaged")
                    .with_hint(hint!["run ", Repair, ", which first keeps the damaged files as they are"]),
                _ => error,
            })?;
            backup.warnings.extend(only_in_part(&cleanup::unmarked_halves(&self.reader)));
            let is_named = files::put_in_place(files::draft_at(&copy.database)?, &path, Existing::Keep)?;
            if is_named { Ok(backup) } else { Err(name_is_taken(&path)) }
        })
    }

    /// Checks every page of a private copy, and leaves it as one file in DELETE mode. `path` is its name
    /// in the answer.
    pub(super) fn verify(&self, copy: &Location, path: &Path, reporter: &Reporter) -> Result<Backup> {
        let home = self.reader.home();
        let context = CheckContext { location: copy, home, live: None, reach: Reach::Whole, reporter };
        let findings = match file::check(&context)? {
            Opening::Fails(finding) => vec![finding],
            Opening::Works(_) => [structure::check(&context)?, schema::check(&context)?].concat(),
        };
        if let Some(fault) = findings.into_iter().find(|finding| finding.severity != Severity::Ok) {
            return Err(
                Error::damaged(format!("{} is not a sound store", path.display())).because(fault.in_full())
            );
        }
        let faults = trial::check(&context)?.into_iter().filter(Finding::is_problem);
        let mut warnings: Vec<_> = faults.map(cannot_save).collect();
        warnings.extend(only_in_part(&context.look(marks_in)?));
        replace_store::set_mode(copy, JournalMode::Delete, reporter)?;
        let (sessions, messages) = context.look(count_rows)?;
        Ok(Backup {
            path: path.to_owned(),
            bytes: copy.bytes(),
            sessions,
            messages,
            warnings,
            kept_store: None,
            is_of_kept_store: home.is_kept(),
            lacks_only_kept: 0,
        })
    }

    fn existing_store(&self) -> Result<Location> {
        let home = self.reader.home();
        match Location::find(&home.store_path())? {
            Some(store) if !store.is_empty()? => Ok(store),
            _ => Err(Error::not_found(format!("there is nothing to back up in {}", home.path().display()))
                .because("its state.db is missing or empty")
                .with_hint("choose another home with --home or -p")),
        }
    }
}

/// The numbers of sessions and of messages.
pub(super) fn count_rows(store: &rusqlite::Connection) -> Result<(u64, u64)> {
    Ok((store.count("SELECT count(*) FROM sessions", [])?, store.count("SELECT count(*) FROM messages", [])?))
}

pub(super) fn marks_in(store: &rusqlite::Connection) -> Result<Vec<Mark>> {
    if store.has("state_meta")? { incomplete::marks_in(store) } else { Ok(Vec::new()) }
}

pub(super) fn only_in_part(marks: &[Mark]) -> Option<Error> {
    incomplete::describe(marks).map(|it| it.context("the copy has only part of a conversation"))
}

fn cannot_save(fault: Finding) -> Error {
    let warning =
        Error::damaged("the backup's conversations are intact, but Hermes cannot save new messages in it");
    let hint = hint!["run ", Repair, " on the store, and after any restore of this backup"];
    fault.cause.into_iter().fold(warning, Error::because).with_hint(hint)
}

fn name_is_taken(path: &Path) -> Error {
    Error::conflict(format!("the name {} is taken", path.display()))
        .because("a backup never replaces a file, or shares a name with a database's side files")
        .with_hint("choose another name, or give none to let petasos choose")
}
