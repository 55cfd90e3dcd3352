//! Reading JSONL exports, Hermes' or ours, and other files of conversations, into a store.
//!
//! A first pass finds and checks every record. The second stores them oldest first, so that parents
//! mostly precede their children although exports have the newest first.

mod converting;
mod formats;
mod input;
mod record;
mod split;
mod storing;

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{BufReader, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::id;
use crate::platform::files::FileExt;
use crate::store::{Reader, Writer};
use crate::{Cancel, Error, ErrorKind, OnPath, OnProgress, Progress, Result, store};
use record::Incoming;
use split::Splitter;

/// With this many bad lines and no good one, the input is something else.
const HOPELESS_AFTER: u64 = 10_000;
const MOST_REFUSALS_KEPT: usize = 1_000;

/// Where an export is read from.
#[non_exhaustive]
pub enum Input {
    File(PathBuf),
    /// `name` is what errors call it.
    Stream {
        name: String,
        bytes: Box<dyn Read + Send>,
    },
}

/// What [`import`] did, or would do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Imported {
    /// Sessions that were added.
    pub imported: u64,
    /// Sessions whose id the store already had. They are left as they are.
    pub skipped: u64,
    pub messages: u64,
    /// The records that were not taken, with their file and line. Only the first 1,000 are listed.
    pub refused: Vec<Error>,
    /// How many records were not taken.
    pub refused_count: u64,
    pub warnings: Vec<Error>,
    /// Why the work ended early. Running it again goes on from there.
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    pub stopped: Option<Error>,
}

impl Imported {
    fn refuse(&mut self, error: Error) {
        self.refused_count += 1;
        self.refused.extend((self.refused.len() < MOST_REFUSALS_KEPT).then_some(error));
    }
}

/// The sessions found in some input, checked and ready for [`import`].
pub struct Parsed {
    files: Vec<(String, Arc<File>)>,
    /// The records that were made from files in other formats.
    converted: Option<Arc<File>>,
    /// Oldest first.
    found: Vec<Found>,
    refused: Vec<Error>,
    refused_count: u64,
    warnings: Vec<Error>,
}

pub use Parsed as Intake;

/// A sound record, known by its place.
struct Found {
    file: usize,
    line: u64,
    bytes: Range<u64>,
    id: String,
    parent: Option<String>,
    may_continue_parent: bool,
    started_at: f64,
    messages: u64,
}

impl Parsed {
    /// Reads through the inputs, and touches no store. A file that cannot be read is an error.
    pub fn read(inputs: Vec<Input>, cancel: &Cancel, progress: OnProgress) -> Result<Self> {
        let (files, found, refused, warnings) = Default::default();
        let mut parsed = Self { files, converted: None, found, refused, refused_count: 0, warnings };
        for input in input::with_folders_opened(inputs)? {
            let stem = if let Input::File(path) = &input {
                path.file_stem().map(|it| it.display().to_string())
            } else {
                None
            };
            let (name, file) = input::as_utf8_file(input, cancel)?;
            let before = (parsed.found.len(), parsed.refused_count);
            let file = match converting::format_of(&file, Path::new(&name))? {
                Some(format) => parsed.convert(format, (&name, &file), stem.as_deref(), cancel)?,
                None => parsed.read_export(&name, &file, cancel, progress).map(|()| file.into())?,
            };
            if (parsed.found.len(), parsed.refused_count) == before {
                let empty = Error::not_found(format!("{name} holds no session"));
                parsed.warnings.push(empty.with_hint("check that the export which made it succeeded"));
            }
            parsed.files.push((name, file));
        }
        parsed.drop_shorter_copies();
        parsed.found.sort_by(|one, other| one.started_at.total_cmp(&other.started_at));
        Ok(parsed)
    }

    fn read_export(&mut self, name: &str, file: &File, cancel: &Cancel, progress: OnProgress) -> Result<()> {
        let path = Path::new(name);
        let length = file.metadata().on_path("read", path)?.len();
        let mut splitter = Splitter::new(BufReader::with_capacity(1 << 18, file));
        while let Some(piece) = splitter.next_piece().on_path("read", path)? {
            cancel.check()?;
            progress(Progress::of("reading", splitter.offset(), length));
            self.check(file, name, piece.line, piece.bytes);
            if self.found.is_empty() && self.refused_count >= HOPELESS_AFTER {
                return Err(self
                    .refused
                    .swap_remove(0)
                    .context(format!("{name} is not an export of sessions")));
            }
        }
        Ok(())
    }

    /// Notes a record of the file that comes next in `files` as found, or as refused.
    fn check(&mut self, file: &File, name: &str, line: u64, bytes: Result<Range<u64>>) {
        let checked = bytes.and_then(|bytes| {
            let session = Incoming::parse(&read_range(file, Path::new(name), &bytes)?, line)?;
            let may_continue_parent = session.may_continue_parent();
            let Incoming { id, parent, started_at, messages, .. } = session;
            let (file, messages) = (self.files.len(), messages.len() as u64);
            Ok(Found { file, line, bytes, id, parent, may_continue_parent, started_at, messages })
        });
        match checked {
            Ok(found) => self.found.push(found),
            Err(error) => self.refuse(at_line(error, name, line)),
        }
    }

    fn refuse(&mut self, error: Error) {
        self.refused_count += 1;
        self.refused.extend((self.refused.len() < MOST_REFUSALS_KEPT).then_some(error));
    }

    /// What [`import`] would report, short of clashes of titles.
    pub fn preview(&self, reader: &Reader) -> Result<Imported> {
        reader.read(|db| {
            let (mut report, mut seen) = (self.report(), HashSet::new());
            for found in &self.found {
                let is_known = db.has_session(&found.id)?;
                if is_known || !seen.insert(&found.id) {
                    report.skipped += 1;
                } else if let Err(error) = self.check_id(&found.id) {
                    report.refuse(self.locate(found, error));
                } else {
                    report.imported += 1;
                    report.messages += found.messages;
                }
            }
            Ok(report)
        })
    }

    fn check_id(&self, id: &str) -> Result<()> {
        let Some(problem) = id::problem(id) else { return Ok(()) };
        let kind = if id.len() > id::MAX_BYTES { ErrorKind::TooLarge } else { ErrorKind::Usage };
        Err(Error::new(kind, format!("its id {:?} is not safe", &id[..id.floor_char_boundary(60)]))
            .because(problem)
            .with_hint("give that record another id, and import again"))
    }

    fn report(&self) -> Imported {
        let (refused, warnings) = (self.refused.clone(), self.warnings.clone());
        Imported { refused, refused_count: self.refused_count, warnings, ..Imported::default() }
    }

    fn load(&self, found: &Found) -> Result<Incoming> {
        let (name, file) = &self.files[found.file];
        match Incoming::parse(&read_range(file, Path::new(name), &found.bytes)?, found.line) {
            Ok(session) if session.id == found.id => Ok(session),
            _ => Err(Error::conflict(format!("{name} changed during the import"))
                .with_hint("import it again; nothing will be doubled")),
        }
    }

    fn locate(&self, found: &Found, error: Error) -> Error {
        at_line(error, &self.files[found.file].0, found.line)
    }

    fn children_by_parent(&self) -> HashMap<&str, Vec<&Found>> {
        let mut children = HashMap::<_, Vec<_>>::new();
        for (parent, child) in self.found.iter().filter_map(|it| Some((it.parent.as_deref()?, it))) {
            children.entry(parent).or_default().push(child);
        }
        children
    }
}

/// Adds the sessions that the store lacks, each in whole or not at all, and makes the store if need be.
/// An error means that none was added.
pub fn import(writer: &Writer, parsed: &Parsed, progress: OnProgress) -> Result<Imported> {
    let mut report = parsed.report();
    if parsed.found.is_empty() {
        return Ok(report);
    }
    if parsed.found.iter().all(|found| parsed.check_id(&found.id).is_err()) {
        return parsed.preview(writer.reader());
    }
    store::create(writer.home(), writer.reader().wait_policy())?;
    let ids: Vec<_> = parsed.found.iter().map(|found| found.id.clone()).collect();
    report.warnings.extend(super::cleanup::settle(writer, &ids, progress)?);
    match storing::store_all(writer, parsed, &mut report, progress) {
        Err(error) if report.imported == 0 => Err(error),
        outcome => Ok(Imported { stopped: outcome.err(), ..report }),
    }
}

fn read_range(file: &File, path: &Path, range: &Range<u64>) -> Result<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.read_exact_at(&mut bytes, range.start).on_path("read", path).map(|()| bytes)
}

fn at_line(error: Error, name: &str, line: u64) -> Error {
    error.context(format!("{name}, line {line}"))
}

/// The error for input that is not what an export holds.
fn malformed(problem: impl Into<String>) -> Error {
    Error::damaged(problem).with_hint("correct that record and import again; nothing will be doubled")
}
