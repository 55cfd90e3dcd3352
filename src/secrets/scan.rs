//! Looking for keys in the store, the kept store, the trash and the side files. It only reads.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::key::Key;
use super::recognise::Recogniser;
use super::tables::{Table, Text};
use super::{Finding, Found, Place};
use crate::store::Reader;
use crate::{Error, ErrorKind, Home, OnPath, OnProgress, Progress, Result, files};

pub(crate) fn find(reader: &Reader, progress: OnProgress) -> Result<Found> {
    scan(reader, progress).map(|(found, _)| found)
}

/// Also gives each key under its id.
pub(super) fn scan(reader: &Reader, progress: OnProgress) -> Result<(Found, HashMap<String, Key>)> {
    let (home, mut found, mut keys) = (reader.home(), Found::default(), HashMap::new());
    let mut recogniser = Recogniser::by_shape()?;
    found.warnings.extend(
        recogniser.learn_env(home).err().map(|it| it.context("the search leaves out the keys in .env")),
    );
    let in_text = |bytes: &[u8], place, within: &dyn Fn() -> String| {
        let finding = |key: Key| {
            let (kind, masked, within) = (key.kind.clone(), key.masked(), within());
            (Finding { key: key.id(), kind, masked, session_id: None, message_id: None, place, within }, key)
        };
        recogniser.keys_in(bytes).into_iter().map(finding).collect::<Vec<_>>()
    };
    let in_database = |reader: &Reader, place, entry: &str, progress: OnProgress| {
        each_text(reader, progress, |table, text| {
            let mut all =
                in_text(text.bytes, place, &|| format!("{entry}{}.{}", table.original_name(), text.column));
            for (finding, _) in &mut all {
                (finding.session_id, finding.message_id) = (text.session_id(table), text.message_id(table));
            }
            all
        })
    };
    // The kept store can be as large as Hermes' own.
    let (all, kept) = std::thread::scope(|scope| {
        let kept = scope.spawn(|| {
            reader.has_kept_store().then(|| in_database(&reader.kept(), Place::Kept, "", &mut drop))
        });
        let store = in_database(reader, Place::Store, "", progress);
        (store, kept.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let mut all = all?;
    reader.wait_policy().cancel.check()?;
    all.extend(
        kept.and_then(|kept| kept.map_err(|error| found.warnings.push(error)).ok()).unwrap_or_default(),
    );
    let mut others = other_files(home, &mut found.warnings);
    others.extend(other_files(&home.kept(), &mut found.warnings));
    for (path, place) in others {
        reader.wait_policy().cancel.check()?;
        let more = if is_trash_database(&path) {
            let entry = format!("{}: ", files::folder_of(&path).file_name().unwrap_or_default().display());
            in_database(&reader.of_file(&path), place, &entry, progress)
        } else {
            fs::read(&path)
                .on_path("read", &path)
                .map(|bytes| in_text(&bytes, place, &|| path.display().to_string()))
        };
        match more {
            Ok(more) => all.extend(more),
            Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
            Err(error) => found.warnings.push(error),
        }
    }
    for (finding, key) in all {
        keys.entry(finding.key.clone()).or_insert(key);
        found.findings.push(finding);
    }
    // A key that stands alone in one text may follow the name of a password in another.
    found.findings.iter_mut().for_each(|it| it.kind.clone_from(&keys[&it.key].kind));
    found.findings.sort_by(|one, other| (&one.kind, &one.key).cmp(&(&other.kind, &other.key)));
    Ok((found, keys))
}

/// All that `look` returns for the texts of a database, which is read in several short steps.
pub(super) fn each_text<T, I: IntoIterator<Item = T>>(
    reader: &Reader,
    progress: OnProgress,
    look: impl Fn(&Table, &Text) -> I,
) -> Result<Vec<T>> {
    let mut all = Vec::new();
    for table in reader.connect(|db, _| Table::all(db))?.unwrap_or_default() {
        let mut next = Some(i64::MIN);
        while let Some(first) = next {
            progress(Progress::at("looking for keys"));
            let step = reader.connect(|db, _| {
                let mut found = Vec::new();
                Ok((table.read(db, first, |text| found.extend(look(&table, text)))?, found))
            })?;
            let (after, found) = step.unwrap_or_default();
            all.extend(found);
            next = after;
        }
    }
    Ok(all)
}

/// Hermes' side files, and all in the trash.
pub(super) fn other_files(home: &Home, warnings: &mut Vec<Error>) -> Vec<(PathBuf, Place)> {
    let mut below =
        |folder: PathBuf, place| files_below(&folder, warnings).into_iter().map(move |path| (path, place));
    let mut all: Vec<_> = below(home.side_files(), Place::SideFile).collect();
    let is_sidecar =
        |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"rows.db-"));
    all.extend(
        below(home.own_path("trash"), Place::Trash)
            .filter(|(path, _)| !is_sidecar(path) && !path.ends_with("trash/lock")),
    );
    all
}

pub(super) fn is_trash_database(path: &Path) -> bool {
    path.ends_with("rows.db")
        && path
            .ancestors()
            .nth(2)
            .is_some_and(|it| it.ends_with(".petasos/trash") || it.ends_with(".petasos/kept/trash"))
}

/// The regular files, in order. Links below `folder` are not followed.
pub(super) fn files_below(folder: &Path, warnings: &mut Vec<Error>) -> Vec<PathBuf> {
    let (mut found, mut waiting) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = waiting.pop() {
        let entries = files::if_present(fs::read_dir(&folder)).on_path("list", &folder);
        for entry in entries.map_err(|error| warnings.push(error)).into_iter().flatten().flatten().flatten() {
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => waiting.push(entry.path()),
                Ok(kind) if kind.is_file() => found.push(entry.path()),
                _ => {}
            }
        }
    }
    found.sort();
    found
}
