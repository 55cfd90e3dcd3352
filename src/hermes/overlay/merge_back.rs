//! Moving what Hermes made in an overlay to the real home, without losing either side of a clash.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use super::folder::THROW_AWAY;
use super::{BACKUPS, database_of, holds_settings};
use crate::{Error, OnPath, Result, files};

pub(super) struct MergeBack<'a> {
    pub(super) overlay: &'a Path,
    pub(super) home: &'a Path,
    /// Where the loser of a clash goes.
    pub(super) aside: &'a Path,
    pub(super) began: SystemTime,
    pub(super) warnings: &'a mut Vec<Error>,
}

impl MergeBack<'_> {
    pub(super) fn run(mut self) -> Result<()> {
        self.save_all_in(Path::new(""))
    }

    fn save_all_in(&mut self, folder: &Path) -> Result<()> {
        let overlay = self.overlay;
        // The home may have had another path when a stale overlay was made, so only the name is compared.
        let is_our_link = |name: &Path| {
            fs::read_link(overlay.join(name))
                .is_ok_and(|target| target.is_absolute() && target.ends_with(name))
        };
        let mut names = self.entries(folder)?;
        names.retain(|name| !holds_settings(name) && name != THROW_AWAY && !is_our_link(name));
        if !names.is_empty() {
            files::make_private_folder(&self.home.join(folder))?;
        }
        names.iter().try_for_each(|name| self.save(name))
    }

    /// Sorted, so that a database comes before its side files.
    fn entries(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let path = self.overlay.join(folder);
        let names = fs::read_dir(&path).and_then(|entries| {
            entries.map(|entry| Ok(folder.join(entry?.file_name()))).collect::<io::Result<Vec<_>>>()
        });
        let mut names = names.on_path("list", &path)?;
        names.sort();
        Ok(names)
    }

    fn save(&mut self, name: &Path) -> Result<()> {
        let (source, named) = (self.overlay.join(name), self.home.join(name));
        let Some(made) = look(&source)? else { return Ok(()) };
        // Sockets and pipes end with their process, and a log means nothing beside another database.
        let is_lasting = made.is_file() || made.is_dir() || made.is_symlink();
        if !is_lasting || database_of(name).is_some_and(|database| self.overlay.join(database).is_symlink()) {
            return Ok(());
        }
        // Where the real entry is the user's own link, the link stays and its target changes.
        let target = named.canonicalize().unwrap_or(named);
        match look(&target)? {
            // This folder cannot be moved whole, since a part of it must not outlast the run.
            None if name == BACKUPS && made.is_dir() => self.save_all_in(name),
            None => relocate(&source, &target),
            Some(real) if real.is_dir() && made.is_dir() => self.save_all_in(name),
            Some(real) if real.is_file() && made.is_file() && !is_database(name) => {
                let time = |file: &Metadata| file.modified().unwrap_or(SystemTime::UNIX_EPOCH);
                if real.len() == made.len()
                    && fs::read(&source).is_ok_and(|it| fs::read(&target).ok() == Some(it))
                {
                    return Ok(());
                }
                if time(&real) > time(&made) {
                    return self.set_aside(&source, name);
                }
                // Unless somebody else has changed it meanwhile, this is the replacement that Hermes meant.
                if time(&real) > self.began {
                    self.set_aside(&target, name)?;
                }
                relocate(&source, &target)
            }
            Some(_) => self.set_aside(&source, name),
        }
    }

    fn set_aside(&mut self, loser: &Path, name: &Path) -> Result<()> {
        let place = self.aside.join(name);
        files::make_private_folder(files::folder_of(&place))?;
        relocate(loser, &place)?;
        self.warnings.push(
            Error::conflict(format!("there are two versions of {}", name.display()))
                .because("it was written in both the temporary home and the real one")
                .with_hint(format!("the one that is not in use is kept as {}", place.display())),
        );
        Ok(())
    }
}

fn look(path: &Path) -> Result<Option<Metadata>> {
    files::if_present(fs::symlink_metadata(path)).on_path("read", path)
}

/// Another process may have a database open, so one is never replaced.
fn is_database(name: &Path) -> bool {
    name.extension().is_some_and(|extension| extension == "db") || database_of(name).is_some()
}

/// Moves an entry, and with a database its side files.
fn relocate(source: &Path, target: &Path) -> Result<()> {
    if is_database(source) {
        for suffix in ["-wal", "-shm", "-journal"] {
            let [from, to] = [source, target].map(|path| {
                let mut path = path.as_os_str().to_owned();
                path.push(suffix);
                PathBuf::from(path)
            });
            files::if_present(fs::rename(&from, to)).on_path("move", &from)?;
        }
    }
    match fs::rename(source, target) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices && source.is_file() => {
            files::replace(target, &fs::read(source).on_path("read", source)?)
        }
        moved => moved.on_path("move", source),
    }
}
