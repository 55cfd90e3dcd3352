//! The files that Hermes keeps for a session in the home's `sessions` folder.
//!
//! No path is ever built from an id. The folder is listed, and each name is asked whose it is.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;
use std::{fs, io};

use crate::files::Existing;
use crate::platform::disk;
use crate::platform::files::symlink;
use crate::store::{Cells, Reader};
use crate::{OnPath, Result, files};

/// The gateway's routing index, which a session with the id `sessions` does not own.
const ROUTING_INDEX: &str = "sessions.json";

/// The names of the side files, under the id of the session that owns them.
pub(crate) fn by_owner(reader: &Reader) -> Result<HashMap<String, Vec<String>>> {
    let (folder, mut owned) = (reader.home().side_files(), HashMap::<_, Vec<_>>::new());
    if !folder.is_dir() {
        return Ok(owned);
    }
    let ids = reader.read(|db| db.all("SELECT id FROM sessions", [], |row| row.text(0)))?;
    owned.extend(ids.into_iter().flatten().map(|id| (id, Vec::new())));
    for entry in fs::read_dir(&folder).on_path("list", &folder)? {
        let entry = entry.on_path("list", &folder)?;
        let is_file = entry.file_type().is_ok_and(|kind| kind.is_file() || kind.is_symlink());
        if let (true, Ok(name)) = (is_file, entry.file_name().into_string())
            && let Some(owner) = possible_owners(&name).into_iter().find(|id| owned.contains_key(*id))
        {
            owned.entry(owner.to_owned()).or_default().push(name.clone());
        }
    }
    Ok(owned)
}

/// The longest first, so that `job` does not take the files of `job_7`.
fn possible_owners(name: &str) -> Vec<&str> {
    let Some(stem) = name.strip_suffix(".json").filter(|_| name != ROUTING_INDEX) else {
        return name.strip_suffix(".jsonl").into_iter().collect();
    };
    let dump = stem.strip_prefix("request_dump_").unwrap_or_default();
    let dumped = dump.rmatch_indices('_').map(|(end, _)| &dump[..end]);
    [stem].into_iter().chain(stem.strip_prefix("session_")).chain(dumped).collect()
}

/// Moves those of the named files that exist, durably.
pub(super) fn move_all(names: &[String], from: &Path, to: &Path) -> Result<()> {
    let present: Vec<_> = names.iter().filter(|name| exists(&from.join(name))).collect();
    if present.is_empty() {
        return Ok(());
    }
    files::make_private_folder(to)?;
    for name in present {
        move_file(&from.join(name), &to.join(name))?;
    }
    files::sync_folder(to)
}

/// The copy appears whole, in place of any earlier one. A file that has gone meanwhile is passed over.
pub(crate) fn copy(from: &Path, to: &Path, existing: Existing) -> Result<()> {
    if !from.is_file() || existing == Existing::Keep && exists(to) {
        return Ok(());
    }
    let Some(mut original) = files::if_present(File::open(from)).on_path("copy", from)? else {
        return Ok(());
    };
    files::make_private_folder(files::folder_of(to))?;
    let mut draft = files::draft_beside(to).on_path("write", to)?;
    io::copy(&mut original, draft.as_file_mut())
        .and_then(|_| draft.as_file().set_modified(original.metadata()?.modified()?))
        .on_path("copy", from)?;
    files::put_in_place(draft, to, existing).map(drop)
}

/// Renames a file of the session `id` so that it belongs to `new_id`.
pub(crate) fn give_to(folder: &Path, name: &str, id: &str, new_id: &str) -> Result<()> {
    let lead =
        ["request_dump_", "session_", ""].into_iter().find(|it| name.starts_with(&format!("{it}{id}")));
    let (lead, rest) = name.split_at(lead.map_or(0, str::len));
    if exists(&folder.join(name)) {
        move_file(&folder.join(name), &folder.join(lead.to_owned() + &rest.replacen(id, new_id, 1)))?;
    }
    files::sync_folder(folder)
}

pub(super) fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub(super) fn move_file(from: &Path, to: &Path) -> Result<()> {
    match fs::rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            let copied = match fs::read_link(from) {
                Ok(target) => symlink(target, to),
                Err(_) => fs::copy(from, to).and_then(|_| disk::sync(&File::open(to)?)),
            };
            copied.on_path("copy", from)?;
            files::give_to_folder_owner(to)?;
            files::sync_folder(files::folder_of(to))?;
            fs::remove_file(from).on_path("remove", from)
        }
        moved => moved.on_path("move", from),
    }
}
