//! Putting a link in a file's place, and trying beforehand whether a file system can do that.

use std::fs;
use std::path::Path;

use crate::platform::files::symlink;
use crate::platform::mount::Mount;
use crate::store::Scratch;
use crate::{Error, OnPath, Result, files};

/// One rename, so that `path` is never missing.
pub(super) fn replace_with_link(path: &Path, target: &Path) -> Result<()> {
    let make = |draft: &Path| symlink(target, draft);
    let link = tempfile::Builder::new()
        .prefix(".petasos-link-")
        .make_in(files::folder_of(path), make)
        .on_path("link", path)?;
    files::give_to_folder_owner(link.path())?;
    link.persist(path).map_err(|failure| failure.error).on_path("replace", path)
}

/// Replaces a file in `home` with a link to one in `destination`, and reads through it. Both are removed again.
pub(super) fn try_link(home: &Path, destination: &Path) -> Result<()> {
    let here = Scratch::new(home, ".petasos-trial-")?;
    let there = Scratch::new(destination, ".petasos-trial-")?;
    let (link, target) = (here.path().join("link"), there.path().join("target"));
    for (path, content) in [(&link, "before"), (&target, "after")] {
        fs::write(path, content).on_path("write", path)?;
    }
    let followed = replace_with_link(&link, &target).and_then(|()| {
        // petasos and SQLite both resolve the link themselves.
        link.canonicalize().and_then(fs::read_to_string).on_path("follow", &link)
    });
    let cause = match followed {
        Ok(content) if content == "after" => return Ok(()),
        Ok(_) => "the link does not lead to its target".to_owned(),
        Err(error) => error.cause().unwrap_or(error.message()).to_owned(),
    };
    let mount = Mount::of(home);
    let remedy = match mount.kind.as_str() {
        "fuse.sshfs" => "mount it with -o no_contain_symlinks",
        _ if mount.is_smb() => "mount the share with the option mfsymlinks",
        _ => "move the whole home to a local disk",
    };
    Err(Error::unsupported(format!("symbolic links do not work on {}, so nothing was moved", mount.kind))
        .because(cause)
        .with_hint(hint![remedy, ", or keep the store where it is with ", UseDeleteMode]))
}
