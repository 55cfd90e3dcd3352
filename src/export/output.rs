//! Where an export's bytes go: a stream, or a draft that takes the file's name once it is whole.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::files::Existing;
use crate::platform::disk;
use crate::store::{Reader, check_output_path};
use crate::{Error, OnPath, Result, files};

const BUFFER_BYTES: usize = 256 << 10;
/// A draft is sent to the disk in steps of this size, so that little is left to wait for at its end.
const WRITE_BEHIND_BYTES: usize = 8 << 20;

pub(super) struct Output<'a> {
    /// Formats append here, and call [`Self::drain`] now and then.
    pub(super) buffer: Vec<u8>,
    sink: Sink<'a>,
}

enum Sink<'a> {
    Stream(&'a mut dyn Write),
    /// A pipe or a device, which cannot be replaced.
    Special {
        file: File,
        path: PathBuf,
    },
    Draft {
        file: NamedTempFile,
        path: PathBuf,
        overwrite: bool,
        unsent_bytes: usize,
    },
}

impl<'a> Output<'a> {
    pub(super) fn stream(stream: &'a mut dyn Write) -> Self {
        Self { buffer: Vec::new(), sink: Sink::Stream(stream) }
    }

    pub(super) fn file(reader: &Reader, path: &Path, overwrite: bool) -> Result<Self> {
        check_path(reader, path)?;
        let sink = match files::if_present(fs::metadata(path)).on_path("write", path)? {
            Some(found) if !found.is_file() => {
                let file = OpenOptions::new().write(true).open(path).on_path("write", path)?;
                Sink::Special { file, path: path.to_owned() }
            }
            Some(_) if !overwrite => return Err(exists(path)),
            _ => {
                // A link stays a link.
                let path = if path.is_symlink() {
                    path.canonicalize().on_path("follow", path)?
                } else {
                    path.into()
                };
                let file = files::draft_beside(&path).map_err(|error| {
                    let failure = Error::io(format!("cannot write {}", path.display()), &error.kind().into());
                    match error.kind() {
                        io::ErrorKind::NotFound => failure.with_hint("make its folder first"),
                        _ => failure,
                    }
                })?;
                Sink::Draft { file, path, overwrite, unsent_bytes: 0 }
            }
        };
        Ok(Self { buffer: Vec::new(), sink })
    }

    pub(super) fn text(&mut self, text: &str) -> Result<()> {
        self.buffer.extend_from_slice(text.as_bytes());
        self.drain()
    }

    /// Writes the buffer out if it is full.
    pub(super) fn drain(&mut self) -> Result<()> {
        if self.buffer.len() < BUFFER_BYTES { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Result<()> {
        let bytes = &self.buffer;
        match &mut self.sink {
            Sink::Stream(stream) => (stream.write_all(bytes).and_then(|()| stream.flush()))
                .map_err(|error| Error::io("cannot write the output", &error))?,
            Sink::Special { file, path } => file.write_all(bytes).on_path("write", path)?,
            Sink::Draft { file, path, unsent_bytes, .. } => {
                file.as_file().write_all(bytes).on_path("write", path)?;
                *unsent_bytes += bytes.len();
                if *unsent_bytes >= WRITE_BEHIND_BYTES {
                    disk::write_behind(file.as_file());
                    *unsent_bytes = 0;
                }
            }
        }
        self.buffer.clear();
        Ok(())
    }

    /// Returns the file that now exists, durably. Dropping the output instead leaves none.
    pub(super) fn finish(mut self) -> Result<Option<PathBuf>> {
        self.flush()?;
        let Sink::Draft { file, path, overwrite, .. } = self.sink else { return Ok(None) };
        let existing = if overwrite { Existing::Replace } else { Existing::Keep };
        if files::put_in_place(file, &path, existing)? { Ok(Some(path)) } else { Err(exists(&path)) }
    }
}

pub(super) fn make_folder(reader: &Reader, folder: &Path) -> Result<()> {
    check_path(reader, folder)?;
    files::make_private_folder(&std::path::absolute(folder).on_path("create", folder)?)
}

fn exists(path: &Path) -> Error {
    Error::conflict(format!("{} exists", path.display()))
        .with_hint("choose another name, or pass --force to overwrite it")
}

/// A relative path is opened from this process's directory, so it is judged from there.
pub(super) fn check_path(reader: &Reader, path: &Path) -> Result<()> {
    check_output_path(reader.home(), &std::path::absolute(path).on_path("write", path)?)
}

/// An id as part of a file's name. One that had to be changed gets a hash, so that two cannot meet.
pub(super) fn file_stem(id: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let plain: String = id.chars().take(120).map(|c| if is_plain(c) { c } else { '_' }).collect();
    match plain.trim_start_matches(['.', '-']) {
        same if same == id && !id.is_empty() => plain,
        changed => format!("{changed}_{}", &format!("{:x}", Sha256::digest(id))[..10]),
    }
}
