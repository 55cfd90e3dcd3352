//! Conversations on their way to another machine. A *bundle* is a kept store that has only them, so it holds every cell.

use std::io::{self, Read, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::cleanup::{self, Reach, both_copies};
use super::kept::{self, Compare, Original};
use crate::platform::files::{Identity, private};
use crate::store::{Reader, Scratch, Tagged, Tags, Writer};
use crate::{Error, Home, OnPath, OnProgress, Result, files};

/// Which store the sessions come from. The first goes into Hermes' store, and the others into the kept store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Packing {
    Store,
    Kept,
    /// The kept store for those that Hermes has deleted.
    Either,
}

/// What goes with a bundle.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Packed {
    from: Packing,
    /// With none, no bundle was written.
    pub(crate) families: Vec<Vec<String>>,
    sha256: String,
    tags: Vec<(String, Tagged)>,
    /// Of the store that it came from, which two hosts may share.
    inode: Option<u64>,
}

/// A temporary home for a bundle.
fn scratch(reader: &Reader) -> Result<(Scratch, Writer)> {
    let environment = &reader.home().install().environment;
    let folder =
        Scratch::new(&environment.get("TMPDIR").map_or("/tmp".into(), PathBuf::from), "petasos-bundle-")?;
    let home = Home::at(folder.path(), environment).kept();
    Ok((folder, Writer::new(home, reader.wait_policy().clone(), reader.clock.clone())))
}

fn inode(reader: &Reader) -> Option<u64> {
    Identity::at(&reader.home().store_path()).map(|it| it.inode)
}

fn copy_with_checksum(mut input: impl Read, mut output: impl Write) -> io::Result<String> {
    let (mut digest, mut piece) = (Sha256::new(), vec![0; 256 << 10]);
    while let count @ 1.. = input.read(&mut piece)? {
        digest.update(&piece[..count]);
        output.write_all(&piece[..count])?;
    }
    Ok(format!("{:x}", digest.finalize()))
}

pub(crate) fn pack(
    reader: &Reader,
    families: &[Vec<String>],
    from: Packing,
    output: impl Write,
    progress: OnProgress,
) -> Result<Packed> {
    let ((_folder, bundle), kept) = (scratch(reader)?, reader.kept());
    let mut packed = Vec::new();
    for (store, part) in [(&kept, Packing::Kept), (reader, Packing::Store)] {
        if from == part || from == Packing::Either {
            let mut own = store.read(|db| kept::narrow(families, |id| db.has_session(id)))?;
            if from == Packing::Either && part == Packing::Kept {
                own = reader.read(|db| kept::narrow(&own, |id| Ok(!db.has_session(id)?)))?;
            }
            kept::copy(store, &bundle, &own, Compare::Rows, progress)?.require_all()?;
            packed.extend(own);
        }
    }
    let (ids, path) = (packed.concat(), bundle.home().store_path());
    if from == Packing::Store {
        cleanup::check_sessions(reader, bundle.reader(), &ids)?;
    }
    let sent = (!ids.is_empty())
        .then(|| std::fs::File::open(&path).and_then(|file| copy_with_checksum(file, output)))
        .transpose()
        .on_path("send", &path)?;
    let tags = Tags::read(reader.home())?;
    let tags =
        ids.into_iter().filter_map(|id| tags.sessions.get(&id).cloned().map(|tagged| (id, tagged))).collect();
    let inode = inode(if from == Packing::Store { reader } else { &kept });
    Ok(Packed { from, families: packed, sha256: sent.unwrap_or_default(), tags, inode })
}

/// Doing it twice does no harm. Returns warnings.
pub(crate) fn unpack(
    writer: &Writer,
    packed: &Packed,
    input: impl Read,
    originals: &[Original],
    progress: OnProgress,
) -> Result<Vec<Error>> {
    let (_folder, bundle) = scratch(writer.reader())?;
    let (path, ids) = (bundle.home().store_path(), packed.families.concat());
    files::make_private_folder(files::folder_of(&path))?;
    let file = private().write(true).create_new(true).open(&path);
    if file.and_then(|file| copy_with_checksum(input, file)).on_path("write", &path)? != packed.sha256 {
        return Err(Error::damaged("the conversations were damaged in transfer").with_hint("try again"));
    }
    let target = if packed.from == Packing::Store { writer.reader().clone() } else { writer.reader().kept() };
    // The copy would be the original, and a move would then delete both.
    if packed.from != Packing::Either
        && inode(&target) == packed.inode
        && target.read(|db| ids.first().map_or(Ok(false), |id| db.has_session(id)))?
    {
        return Err(
            Error::usage("both hosts have the same store").with_hint("name another profile or machine")
        );
    }
    let warnings = if packed.from == Packing::Store {
        let from = bundle.reader().of_home(bundle.home().with_backup(&path)?);
        let plan = cleanup::plan_delete(&from, &ids, Reach::Segment, from.clock.now())?;
        writer.check_may_write()?;
        cleanup::settle(writer, &ids, progress)?;
        both_copies::check_move(&from, writer.reader(), &plan)?;
        let warnings = cleanup::copy_and_check(&from, writer, &plan, progress)?;
        cleanup::check_sessions(&from, writer.reader(), &ids).map(|()| warnings)?
    } else {
        kept::keep_bundle(bundle.reader(), writer, &packed.families, originals, progress)?
    };
    let tags: Vec<_> = packed.tags.iter().filter(|(id, _)| ids.contains(id)).collect();
    if !tags.is_empty() {
        Tags::change(writer.home(), target.wait_policy(), |all| {
            tags.into_iter().for_each(|(id, it)| all.add(id.clone(), it.clone().cleaned()))
        })?;
    }
    Ok(warnings)
}
