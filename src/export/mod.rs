//! Writing conversations out, in the formats of `hermes sessions export`. `docs/export.md` describes them.
//!
//! Everything streams, and a file appears under its name only once it is whole.

mod choice;
mod html;
mod json;
mod jsonl;
mod markdown;
mod output;
mod prompts;
mod receive;
mod redact;
mod rows;
mod trace;
mod transcript;

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::action::cleanup::{self, Plan, Removal, why_incomplete};
use crate::store::{Reader, Writer};
use crate::{Clock, Error, ErrorKind, OnProgress, Progress, Result};
use output::Output;
use rows::{Column, Piece, Row, Rows};
use transcript::Heading;

pub use choice::{Chosen, Document, Selection, check_covers, choose};
#[doc(hidden)]
pub use markdown::closed as closed_markdown;
pub use markdown::verify;
pub(crate) use receive::receive;
#[doc(hidden)]
pub use redact::{message as redact_message, row as redact_row};

pub use crate::action::cleanup::check_move as check_transfer;

/// The formats that `docs/export.md` describes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Format {
    #[default]
    Jsonl,
    Markdown,
    Quarto,
    Html,
    /// Claude Code's JSONL layout.
    Trace,
}

impl Format {
    pub const ALL: [Self; 5] = [Self::Jsonl, Self::Markdown, Self::Quarto, Self::Html, Self::Trace];

    /// As `--format` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Jsonl => "jsonl",
            Self::Markdown => "md",
            Self::Quarto => "qmd",
            Self::Html => "html",
            Self::Trace => "trace",
        }
    }

    pub(crate) fn extension(self) -> &'static str {
        if self == Self::Trace { "trace.jsonl" } else { self.name() }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        match name.to_ascii_lowercase().as_str() {
            "json" => Some(Self::Jsonl),
            "markdown" => Some(Self::Markdown),
            "htm" => Some(Self::Html),
            name => Self::ALL.into_iter().find(|format| format.name() == name),
        }
    }

    /// The format that a file's name ends in.
    pub fn from_path(path: &Path) -> Option<Self> {
        if path.file_name()?.to_string_lossy().ends_with(".trace.jsonl") {
            return Some(Self::Trace);
        }
        Self::from_name(path.extension()?.to_str()?)
    }

    /// Quarto counts as Markdown.
    pub fn is_markdown(self) -> bool {
        matches!(self, Self::Markdown | Self::Quarto)
    }
}

/// What to export, and how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ExportRequest {
    pub selection: Selection,
    pub format: Format,
    /// Take a compressed conversation as one, with all its segments. Otherwise a name stands for the one
    /// segment that it matches, and Markdown and traces get a file for each segment.
    pub join_segments: bool,
    /// Only what the user wrote. For JSONL and Markdown.
    pub prompts_only: bool,
    /// Rewound and summarised messages too, which JSONL has anyway from a store of Hermes 0.22 or later.
    pub include_inactive: bool,
    /// The subagents of each conversation too, which JSONL has anyway for a whole conversation.
    pub with_subagents: bool,
    pub redact: bool,
    pub overwrite: bool,
    /// Leave out the `manifest.jsonl` that Hermes writes beside Markdown files in a folder.
    pub without_manifest: bool,
}

impl ExportRequest {
    /// Whole conversations, redacted only for a trace, with no file overwritten.
    pub fn new(selection: Selection, format: Format) -> Self {
        Self {
            selection,
            format,
            join_segments: true,
            prompts_only: false,
            include_inactive: false,
            with_subagents: false,
            redact: format == Format::Trace,
            overwrite: false,
            without_manifest: false,
        }
    }

    fn is_records(&self) -> bool {
        self.format == Format::Jsonl && !self.prompts_only
    }

    /// Whether `path` is the file for this many documents, and not a folder.
    fn names_a_file(&self, path: &Path, documents: usize) -> bool {
        match self.format {
            _ if path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") => false,
            Format::Trace => documents == 1,
            _ => !self.is_one_per_file() || Format::from_path(path).is_some_and(Format::is_markdown),
        }
    }

    /// Whether each document gets a file of its own.
    fn is_one_per_file(&self) -> bool {
        self.format == Format::Trace || self.format.is_markdown() && !self.prompts_only
    }
}

/// Where [`export`] writes.
#[non_exhaustive]
pub enum Destination<'a> {
    /// A file. Markdown takes it as a folder unless it has Markdown's extension, and so do several traces.
    /// An existing folder gets files with names of our choice.
    Path(&'a Path),
    Stream(&'a mut dyn Write),
}

/// What [`export`] wrote.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Exported {
    pub sessions: u64,
    /// With `prompts_only`, the prompts.
    pub messages: u64,
    #[serde(serialize_with = "lossy_paths")]
    pub files: Vec<PathBuf>,
    pub warnings: Vec<Error>,
    /// Why some of several files are missing, or why a conversation in them is incomplete.
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    pub stopped: Option<Error>,
}

fn lossy_paths<S: serde::Serializer>(paths: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(paths.iter().map(|path| path.to_string_lossy()))
}

/// What every format is given.
struct Job<'a> {
    reader: &'a Reader,
    clock: &'a Clock,
    request: &'a ExportRequest,
    progress: OnProgress<'a>,
    total: u64,
    report: Exported,
}

impl Job<'_> {
    fn count_sessions(&mut self, sessions: usize) {
        self.report.sessions += sessions as u64;
        (self.progress)(Progress::of("exporting", self.report.sessions, self.total));
    }
}

/// Writes what `request` selects. An error means that no file was made or changed.
pub fn export(
    reader: &Reader,
    clock: &Clock,
    request: &ExportRequest,
    destination: Destination,
    progress: OnProgress,
) -> Result<Exported> {
    let Chosen { documents, left_out } = choose(reader, request)?;
    let total = documents.iter().map(|document| document.sessions.len() as u64).sum();
    let mut job = Job { reader, clock, request, progress, total, report: Exported::default() };
    job.report.warnings.extend(left_out);
    let ids: Vec<_> = documents.iter().flat_map(|document| document.sessions.clone()).collect();
    let check_whole = || why_incomplete(reader, &ids);
    let incomplete_before = check_whole()?;
    match destination {
        Destination::Stream(stream) => to_one(&mut job, &documents, Output::stream(stream))?,
        Destination::Path(path) if request.names_a_file(path, documents.len()) => {
            to_one(&mut job, &documents, Output::file(reader, path, request.overwrite)?)?;
        }
        Destination::Path(path) if request.is_one_per_file() => to_folder(&mut job, &documents, path)?,
        Destination::Path(path) => {
            let stem = match documents.as_slice() {
                [only] => format!("hermes_session_{}", output::file_stem(&only.id)),
                _ => "hermes_sessions".into(),
            };
            output::make_folder(reader, path)?;
            let path = path.join(format!("{stem}.{}", request.format.extension()));
            to_one(&mut job, &documents, Output::file(reader, &path, request.overwrite)?)?;
        }
    }
    // A delete may have begun meanwhile.
    let incomplete = incomplete_before.or_else(|| check_whole().unwrap_or_else(Some));
    Ok(Exported { stopped: job.report.stopped.take().or(incomplete), ..job.report })
}

fn to_one(job: &mut Job, documents: &[Document], mut output: Output) -> Result<()> {
    match (job.request.format, documents) {
        _ if job.request.prompts_only => prompts::write(job, documents, &mut output)?,
        (Format::Jsonl, _) => jsonl::write(job, documents, &mut output)?,
        (Format::Html, _) => html::write(job, documents, &mut output)?,
        (Format::Trace, _) => documents.iter().try_for_each(|it| trace::write(job, it, &mut output))?,
        (_, []) => return Ok(()),
        (_, [only]) => markdown::write(job, only, &mut output).map(drop)?,
        (_, _) if job.request.with_subagents => {
            return Err(Error::usage("a Markdown file holds one conversation")
                .because("each subagent needs a file too, since it would be deleted with its conversation")
                .with_hint("name a folder"));
        }
        (_, several) => {
            return Err(Error::usage("a Markdown file holds one conversation")
                .because(format!("{} were chosen", several.len()))
                .with_hint("name a folder, or export them as HTML"));
        }
    }
    job.report.files.extend(output.finish()?);
    Ok(())
}

fn to_folder(job: &mut Job, documents: &[Document], folder: &Path) -> Result<()> {
    let (mut refusals, mut failure) = (Vec::new(), None);
    for document in documents {
        match to_own_file(job, document, folder) {
            Ok(None) => {}
            Ok(Some(refusal)) => refusals.push(refusal),
            Err(error) => {
                failure = Some(error);
                break;
            }
        }
    }
    let more = refusals.len() > 1;
    let count = format!("{} files were not written", refusals.len());
    let refusal = refusals.into_iter().next().map(|first| if more { first.context(count) } else { first });
    match failure.or(refusal) {
        Some(error) if job.report.files.is_empty() => return Err(error),
        stopped => job.report.stopped = stopped,
    }
    Ok(())
}

/// Returns the refusal if the file exists, which does not keep the others from being written.
fn to_own_file(job: &mut Job, document: &Document, folder: &Path) -> Result<Option<Error>> {
    let (format, stem) = (job.request.format, output::file_stem(&document.id));
    let slug =
        if format.is_markdown() { format!("-{}", markdown::slug(job, document)?) } else { String::new() };
    let path = folder.join(format!("{stem}{slug}.{}", format.extension()));
    output::make_folder(job.reader, folder)?;
    let mut output = match Output::file(job.reader, &path, job.request.overwrite) {
        Err(error) if error.kind() == ErrorKind::Conflict => return Ok(Some(error)),
        output => output?,
    };
    if format.is_markdown() {
        let written = markdown::write(job, document, &mut output)?;
        job.report.files.extend(output.finish()?);
        if !job.request.without_manifest {
            markdown::add_to_manifest(job, document, &written, &path)?;
        }
    } else {
        trace::write(job, document, &mut output)?;
        job.report.files.extend(output.finish()?);
    }
    Ok(None)
}

/// The error for messages that went while their session was being read in several reads.
fn rewritten(session: &str) -> Error {
    Error::conflict(format!("{session} changed while it was exported"))
        .because("some of its messages were removed or replaced")
        .with_hint("export it again")
}

/// The earlier form of [`cleanup::move_to`].
pub fn transfer(from: &Writer, to: &Writer, plan: &Plan, _: &Clock, progress: OnProgress) -> Result<Removal> {
    cleanup::move_to(from, to, plan, progress)
}
