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
mod update;

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::id;
use crate::platform::files::FileExt;
use crate::store::{Reader, Record, Writer};
use crate::{Cancel, Error, ErrorKind, OnPath, OnProgress, Progress, Result, store};
use formats::Format;
use input::Source;
use record::{Incoming, Survey};
use split::{Span, Splitter};
use update::Growth;

#[doc(hidden)]
pub use formats::Agent;

/// With this many bad lines and no good one, the input is something else.
const HOPELESS_AFTER: u64 = 10_000;
/// Further files are opened again when they are needed.
const MOST_OPEN_FILES: usize = 100;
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
    /// Sessions that got their new turns.
    pub updated: u64,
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
    files: Vec<(String, Source)>,
    /// The records that were made from files in other formats.
    converted: Option<Arc<File>>,
    /// A session that the store has already gets its new turns.
    pub(crate) updates: bool,
    /// Oldest first.
    found: Vec<Found>,
    /// What was refused or is odd so far.
    report: Imported,
}

pub use Parsed as Intake;

/// A sound record, known by its place.
struct Found {
    file: usize,
    line: u64,
    span: Span,
    id: String,
    parent: Option<String>,
    may_continue_parent: bool,
    started_at: f64,
    messages: Survey,
}

impl Parsed {
    /// Reads through the inputs, and touches no store. A file that cannot be read is an error.
    pub fn read(inputs: Vec<Input>, cancel: &Cancel, progress: OnProgress) -> Result<Self> {
        Self::read_of(None, inputs, cancel, progress)
    }

    /// With an `agent`, only its histories are taken.
    pub(crate) fn read_of(
        agent: Option<Agent>,
        inputs: Vec<Input>,
        cancel: &Cancel,
        progress: OnProgress,
    ) -> Result<Self> {
        let (files, found, report) = Default::default();
        let mut parsed = Self { files, converted: None, updates: false, found, report };
        let inputs = input::with_folders_opened(inputs, agent.is_some())?;
        let (count, mut empty) = (inputs.len() as u64, Vec::new());
        for (number, (input, is_named)) in (0..).zip(inputs) {
            let path = if let Input::File(path) = &input { Some(path.clone()) } else { None };
            let (name, file) = match input::as_utf8_file(input, cancel) {
                Err(error) if !is_named && error.kind() != ErrorKind::Interrupted => {
                    parsed.report.refuse(error);
                    continue;
                }
                opened => opened?,
            };
            let format = Format::of(&file).on_path("read", Path::new(&name))?;
            let before = (parsed.found.len(), parsed.report.refused_count);
            let source = match (format, agent.filter(|agent| format != Some(agent.format()))) {
                (_, Some(agent)) if is_named => {
                    return Err(Error::usage(format!("{name} is not a history of {}", agent.name()))
                        .with_hint("leave out --from"));
                }
                (_, Some(_)) => continue,
                (None | Some(Format::Wrapped), _) => {
                    parsed.read_export(&name, &file, format.is_some(), cancel, progress)?;
                    Source::of(file, path.filter(|_| parsed.files.len() >= MOST_OPEN_FILES))
                }
                (Some(format), _) => {
                    progress(Progress::of("reading", number, count));
                    let stem = path.as_deref().and_then(Path::file_stem).map(|it| it.display().to_string());
                    Source::Converted(parsed.convert(format, &name, &file, stem.as_deref(), cancel)?)
                }
            };
            if (parsed.found.len(), parsed.report.refused_count) == before {
                empty.push((name.clone(), is_named));
            }
            parsed.files.push((name, source));
        }
        // An agent's folder has many files with no conversation in them.
        for (name, _) in empty.iter().filter(|(_, is_named)| *is_named || parsed.found.is_empty()) {
            let warning = Error::not_found(format!("{name} holds no session"));
            parsed.report.warnings.push(warning.with_hint("check that the export which made it succeeded"));
        }
        parsed.drop_shorter_copies();
        parsed.found.sort_by(|one, other| one.started_at.total_cmp(&other.started_at));
        Ok(parsed)
    }

    fn file_of(&self, found: &Found) -> Result<Arc<File>> {
        let (name, source) = &self.files[found.file];
        source.open().on_path("read", Path::new(name))
    }

    fn read_export(
        &mut self,
        name: &str,
        file: &File,
        is_wrapped: bool,
        cancel: &Cancel,
        progress: OnProgress,
    ) -> Result<()> {
        let path = Path::new(name);
        let length = file.metadata().on_path("read", path)?.len();
        let (mut outer, mut inner) = (Splitter::new(file), None::<Splitter>);
        loop {
            let wrapped = inner.as_mut().map_or(Ok(None), Splitter::next_piece).on_path("read", path)?;
            let is_wrapper = is_wrapped && wrapped.is_none();
            let Some(piece) =
                wrapped.map_or_else(|| outer.next_piece(), |it| Ok(Some(it))).on_path("read", path)?
            else {
                return Ok(());
            };
            cancel.check()?;
            progress(Progress::of("reading", inner.as_ref().unwrap_or(&outer).offset(), length));
            match piece.span {
                Ok(span) if is_wrapper && span.list.is_some() => inner = Some(span.items(file)),
                span => self.check(file, name, piece.line, span),
            }
            if self.found.is_empty() && self.report.refused_count >= HOPELESS_AFTER {
                let first = self.report.refused.swap_remove(0);
                return Err(first.context(format!("{name} is not an export of sessions")));
            }
        }
    }

    /// Notes a record of the file that comes next in `files` as found, or as refused.
    fn check(&mut self, file: &File, name: &str, line: u64, span: Result<Span>) {
        let checked = span.and_then(|span| {
            let messages = Survey::of(file, &span)?;
            let session = Incoming::parse(file, &span, line, &messages)?;
            let may_continue_parent = session.may_continue_parent();
            let Incoming { id, parent, started_at, .. } = session;
            Ok(Found {
                file: self.files.len(),
                line,
                span,
                id,
                parent,
                may_continue_parent,
                started_at,
                messages,
            })
        });
        match checked {
            Ok(found) => self.found.push(found),
            Err(error) => self.report.refuse(at_line(error, name, line)),
        }
    }

    /// Writes the sound records as one export, for a store on another machine. Returns what is to be told of the others.
    pub(crate) fn write_records(&self, output: &mut dyn Write) -> Result<Imported> {
        let mut piece = vec![0; 1 << 16];
        for found in &self.found {
            let (name, file, bytes) = (&self.files[found.file].0, self.file_of(found)?, &found.span.bytes);
            let copied = bytes.clone().step_by(piece.len()).try_for_each(|at| {
                let length = piece.len().min((bytes.end - at) as usize);
                file.read_exact_at(&mut piece[..length], at).and_then(|()| output.write_all(&piece[..length]))
            });
            copied.and_then(|()| output.write_all(b"\n")).on_path("copy", Path::new(name))?;
        }
        Ok(self.report.clone())
    }

    /// What [`import`] would report, short of clashes of titles.
    pub fn preview(&self, reader: &Reader) -> Result<Imported> {
        reader.read(|db| {
            let (mut report, mut seen) = (self.report.clone(), HashSet::new());
            for found in &self.found {
                let is_known = db.has_session(&found.id)?;
                if !seen.insert(&found.id) || is_known && !self.updates {
                    report.skipped += 1;
                } else if is_known {
                    match Growth::of(db, self, found, &self.load(found)?)? {
                        Growth::None => report.skipped += 1,
                        Growth::Refused(why) => report.refuse(self.locate(found, why)),
                        Growth::From(first, _) => {
                            report.updated += 1;
                            report.messages += found.messages.count - first;
                        }
                    }
                } else if let Err(error) = check_id(&found.id) {
                    report.refuse(self.locate(found, error));
                } else {
                    report.imported += 1;
                    report.messages += found.messages.count;
                }
            }
            Ok(report)
        })
    }

    fn load(&self, found: &Found) -> Result<Incoming> {
        let session = Incoming::parse(&*self.file_of(found)?, &found.span, found.line, &found.messages);
        session.ok().filter(|session| session.id == found.id).ok_or_else(|| self.changed(found))
    }

    /// Gives `take` each message with its place, counted from 0.
    fn each_message(
        &self,
        found: &Found,
        session: &Incoming,
        mut take: impl FnMut(u64, Record) -> Result<()>,
    ) -> Result<()> {
        let (mut count, mut failure) = (0, None);
        let read = session.each_message(&*self.file_of(found)?, &found.span, |message| {
            count += 1;
            take(count - 1, message).inspect_err(|error| failure = Some(error.clone()))
        });
        failure
            .or_else(|| (read.is_err() || count != found.messages.count).then(|| self.changed(found)))
            .map_or(Ok(()), Err)
    }

    fn changed(&self, found: &Found) -> Error {
        Error::conflict(format!("{} changed during the import", self.files[found.file].0))
            .with_hint("import it again; nothing is imported twice")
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
    let mut report = parsed.report.clone();
    if parsed.found.is_empty() {
        return Ok(report);
    }
    if parsed.found.iter().all(|found| check_id(&found.id).is_err()) {
        return parsed.preview(writer.reader());
    }
    store::create(writer.home(), writer.reader().wait_policy())?;
    let ids: Vec<_> = parsed.found.iter().map(|found| found.id.clone()).collect();
    report.warnings.extend(super::cleanup::settle(writer, &ids, progress)?);
    match storing::store_all(writer, parsed, &mut report, progress) {
        Err(error) if report.imported + report.updated == 0 => Err(error),
        outcome => Ok(Imported { stopped: outcome.err(), ..report }),
    }
}

fn check_id(id: &str) -> Result<()> {
    let Some(problem) = id::problem(id) else { return Ok(()) };
    let kind = if id.len() > id::MAX_BYTES { ErrorKind::TooLarge } else { ErrorKind::Usage };
    Err(Error::new(kind, format!("its id {:?} is not safe", &id[..id.floor_char_boundary(60)]))
        .because(problem)
        .with_hint("give that record another id, and import again"))
}

fn at_line(error: Error, name: &str, line: u64) -> Error {
    error.context(format!("{name}, line {line}"))
}

/// The error for input that is not what an export holds.
fn malformed(problem: impl Into<String>) -> Error {
    Error::damaged(problem).with_hint("correct that record and import again; nothing is imported twice")
}
