//! The log: one file a day in our own folder, never on the screen.
//!
//! It holds causes of failures. Message text, prompts and keys must never be logged.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tracing_appender::rolling::{RollingFileAppender, Rotation};

const FILES_KEPT: usize = 7;
/// Once the files together are this large, the oldest make room.
const MOST_BYTES: u64 = 4 << 20;

pub fn state_folder() -> Option<PathBuf> {
    let folders = directories::ProjectDirs::from("", "", "petasos")?;
    Some(folders.state_dir().unwrap_or(folders.data_local_dir()).to_owned())
}

pub fn folder() -> Option<PathBuf> {
    Some(state_folder()?.join("logs"))
}

pub fn start() {
    tracing_subscriber::fmt()
        .with_max_level(tracing::Level::INFO)
        .with_target(false)
        .log_internal_errors(false)
        .with_writer(Mutex::new(LazyLog))
        .init();
}

/// Opens the file for each entry. Entries are rare, and a run that logs nothing then creates nothing.
struct LazyLog;

impl Write for LazyLog {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        let folder = folder().ok_or(io::ErrorKind::NotFound)?;
        let existing = folder.ancestors().find(|place| place.exists()).unwrap_or(&folder);
        std::fs::create_dir_all(&folder)?;
        make_room(&folder)?;
        let line = crate::text::one_line(String::from_utf8_lossy(entry).trim_end()) + "\n";
        RollingFileAppender::builder()
            .rotation(Rotation::DAILY)
            .filename_prefix("petasos")
            .filename_suffix("log")
            .max_log_files(FILES_KEPT)
            .build(&folder)
            .map_err(io::Error::other)?
            .write_all(line.as_bytes())?;
        crate::platform::give_to_user(&folder, existing).map(|()| entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Rotation bounds the number of files, and this bounds their size.
fn make_room(folder: &Path) -> io::Result<()> {
    let mut files: Vec<_> = std::fs::read_dir(folder)?
        .flatten()
        .filter(|file| file.file_name().to_string_lossy().starts_with("petasos."))
        .filter_map(|file| Some((file.path(), file.metadata().ok()?.len())))
        .collect();
    files.sort();
    let mut total = 0;
    for (path, bytes) in files.iter().rev() {
        total += bytes;
        if total > MOST_BYTES {
            std::fs::remove_file(path)?;
        }
    }
    Ok(())
}
