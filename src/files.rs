//! Making files and folders in a Hermes home: private, whole or absent, and owned by the home's user.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::{fs, io};

use tempfile::{NamedTempFile, TempPath};

use crate::platform::disk;
use crate::platform::files::User;
use crate::{Error, ErrorKind, Hint, OnPath, Result, platform};

/// Makes `folder` and its missing parents, each with mode 0700.
pub(crate) fn make_private_folder(folder: &Path) -> Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    if let Some(parent) = folder.parent() {
        make_private_folder(parent)?;
    }
    refuse_other_users_home(folder)?;
    match platform::files::create_private_folder(folder) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists && folder.is_dir() => Ok(()),
        made => {
            made.on_path("create", folder)?;
            // A private folder that stayed ours would shut the owner out for good.
            give_to_folder_owner(folder).inspect_err(|_| drop(fs::remove_dir(folder)))
        }
    }
}

/// Under root, hands `path` to the owner of its folder, who could not write to it otherwise.
pub(crate) fn give_to_folder_owner(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), |folder| give_to_owner_of(folder, path))
}

fn give_to_owner_of(folder: &Path, path: &Path) -> Result<()> {
    if !User::current().is_root() {
        return Ok(());
    }
    let owner = fs::metadata(folder).on_path("read", folder)?;
    // A mounted volume often belongs to root, while its store belongs to the user who runs Hermes.
    let Some(owner) =
        Some(owner).filter(|owner| !User::owning(owner).is_root()).or_else(|| users_store_in(folder))
    else {
        return Ok(());
    };
    let given = platform::files::give_like(path, &owner);
    given.on_path("change the owner of", path).map_err(|error| match error.kind() {
        ErrorKind::Permission => error.with_hint(format!(
            "run petasos as {}; root has no special rights on NFS with root_squash",
            User::owning(&owner)
        )),
        _ => error,
    })
}

/// Refuses to make something private beside another user's store, or in our folder there. Only root could
/// hand it over.
fn refuse_other_users_home(path: &Path) -> Result<()> {
    let in_home = path.ancestors().find(|place| place.ends_with(".petasos")).unwrap_or(path);
    let us = User::current();
    let is_foreign = |store: &fs::Metadata| !us.is_root() && User::owning(store) != us;
    let Some(store) = users_store_in(folder_of(in_home)).filter(is_foreign) else { return Ok(()) };
    let owner = User::owning(&store);
    Err(Error::new(ErrorKind::Permission, format!("cannot create {}", path.display()))
        .because(format!("the store there belongs to {owner}, who could not use it"))
        .with_hint(format!("run petasos as {owner}")))
}

/// The store in `folder`, unless it is root's.
fn users_store_in(folder: &Path) -> Option<fs::Metadata> {
    fs::metadata(folder.join("state.db")).ok().filter(|store| !User::owning(store).is_root())
}

/// Replaces `path` with `bytes` durably. A crash leaves the old content or the new.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    refuse_other_users_home(path)?;
    let mut draft = draft_beside(path).on_path("write", path)?;
    draft.write_all(bytes).on_path("write", path)?;
    put_in_place(draft, path, Existing::Replace).map(drop)
}

/// A private file that can take the name `path` once it is whole. Dropping it removes it otherwise.
pub(crate) fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(".petasos-draft-").tempfile_in(folder_of(path))
}

/// What becomes of a file that has the name already.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Existing {
    Replace,
    Keep,
}

/// Takes a file that was made in another way as a draft. It must be on the disk where it is to go.
pub(crate) fn draft_at(path: &Path) -> Result<NamedTempFile> {
    let parts = File::open(path).and_then(|file| Ok((file, TempPath::try_from_path(path)?)));
    parts.map(|(file, path)| NamedTempFile::from_parts(file, path)).on_path("open", path)
}

/// Makes a whole draft durable and the folder's owner's, and then does [`name`].
pub(crate) fn put_in_place(draft: NamedTempFile, path: &Path, existing: Existing) -> Result<bool> {
    disk::sync(draft.as_file()).on_path("write", path)?;
    give_to_owner_of(folder_of(path), draft.path())?;
    name(draft.into_temp_path(), path, existing)
}

/// Gives a draft its name, durably and in one step. Returns `false` if another file keeps that name.
pub(crate) fn name(draft: TempPath, path: &Path, existing: Existing) -> Result<bool> {
    match if existing == Existing::Keep { draft.persist_noclobber(path) } else { draft.persist(path) } {
        Err(lost) if lost.error.kind() == io::ErrorKind::AlreadyExists => return Ok(false),
        named => named.map_err(|failure| failure.error).on_path("write", path)?,
    }
    sync_folder(folder_of(path)).map(|()| true)
}

/// For a file that gets its name together with others.
pub(crate) fn make_durable(path: &Path) -> Result<()> {
    give_to_folder_owner(path)?;
    File::open(path).and_then(|file| disk::sync(&file)).on_path("write", path)
}

/// Opens a file that exists only to be locked, making it if need be.
pub(crate) fn open_lock_file(path: &Path) -> Result<File> {
    make_private_folder(folder_of(path))?;
    refuse_other_users_home(path)?;
    let mut options = platform::files::private_and_direct();
    options.read(true).write(true).create(true).truncate(false);
    let is_new = !path.exists();
    let file = options.open(path).on_path("open", path)?;
    if let Err(error) = give_to_folder_owner(path) {
        drop(file);
        let _ = is_new && fs::remove_file(path).is_ok();
        return Err(error);
    }
    Ok(file)
}

/// Makes the names in `folder` durable.
pub(crate) fn sync_folder(folder: &Path) -> Result<()> {
    match File::open(folder).and_then(|handle| disk::sync(&handle)) {
        // Some network file systems cannot sync a folder, and have no need to.
        Err(error) if matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported) => {
            Ok(())
        }
        synced => synced.on_path("sync", folder),
    }
}

/// Refuses work that would fill the disk that holds `path` or would hold it. Hermes must go on writing there.
pub(crate) fn require_room(path: &Path, needed: u64, purpose: &str, hint: impl Into<Hint>) -> Result<()> {
    match path.ancestors().find_map(|place| disk::free_bytes(place).ok()) {
        Some(free) if free < needed => {
            let (needed, free) = (needed.div_ceil(1_000_000), free / 1_000_000);
            let cause =
                format!("about {needed} MB are needed, and the disk of {} has {free} MB", path.display());
            let error = Error::new(ErrorKind::Io, format!("there is not enough free space {purpose}"));
            Err(error.because(cause).with_hint(hint))
        }
        _ => Ok(()),
    }
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Turns "no such file" into `None`.
pub(crate) fn if_present<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
