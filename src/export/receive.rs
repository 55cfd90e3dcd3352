//! An export that another machine makes, into files on this one. Nothing that it sends can choose a folder.

use std::io::{self, Write};
use std::path::Path;

use super::output::{self, Output};
use super::{Chosen, ExportRequest, Exported, Selection};
use crate::store::Reader;
use crate::{Error, NextStep, Result, files};

/// `fetch` streams what a request selects. `here` is this machine's home.
pub(crate) fn receive(
    here: &Reader,
    request: &ExportRequest,
    path: &Path,
    choose: impl FnOnce() -> Result<Chosen>,
    mut fetch: impl FnMut(ExportRequest, &mut dyn Write) -> Result<Exported>,
) -> Result<Exported> {
    let mut to_file = |request: ExportRequest, path: &Path| {
        let mut file = File { output: Output::file(here, path, request.overwrite)?, path, failure: None };
        let done = fetch(request, &mut file).map_err(|error| file.failure.take().unwrap_or(error))?;
        Ok::<_, Error>(Exported { files: Vec::from_iter(file.output.finish()?), ..done })
    };
    let Chosen { documents, left_out } =
        if request.is_one_per_file() { choose()? } else { Chosen::default() };
    let in_folder = |stem: &str| {
        output::make_folder(here, path).map(|()| path.join(format!("{stem}.{}", request.format.extension())))
    };
    if request.names_a_file(path, documents.len()) {
        return to_file(request.clone(), path);
    } else if !request.is_one_per_file() {
        return to_file(request.clone(), &in_folder("hermes_sessions")?);
    }
    let mut all = Exported { warnings: left_out, ..Exported::default() };
    for document in documents {
        let (selection, join_segments) =
            (Selection::Named(vec![document.id.clone()]), document.sessions.len() > 1);
        let one = ExportRequest { selection, join_segments, ..request.clone() };
        match in_folder(&output::file_stem(&document.id)).and_then(|file| to_file(one, &file)) {
            Ok(done) => {
                all.sessions = all.sessions.saturating_add(done.sessions);
                all.messages = all.messages.saturating_add(done.messages);
                all.files.extend(done.files);
                all.stopped = all.stopped.or(done.stopped);
            }
            Err(error) if all.files.is_empty() => return Err(error),
            Err(error) => return Ok(Exported { stopped: Some(error), ..all }),
        }
    }
    Ok(all)
}

/// Checks the disk space at each write, since a host may send without end.
struct File<'a> {
    output: Output<'static>,
    path: &'a Path,
    failure: Option<Error>,
}

impl Write for File<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const SPARE_BYTES: u64 = 16 << 20;
        self.output.buffer.extend_from_slice(bytes);
        let room = if self.path.exists() && !self.path.is_file() {
            Ok(())
        } else {
            files::require_room(
                files::folder_of(self.path),
                SPARE_BYTES,
                "for the export",
                NextStep::FreeSpace,
            )
        };
        self.failure = room.and_then(|()| self.output.drain()).err();
        self.failure.clone().map_or(Ok(bytes.len()), |error| Err(io::Error::other(error)))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
