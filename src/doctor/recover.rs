//! Building a sound database from a damaged one at any path, which stays as it is.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::backup::{count_rows, lossy_option, marks_in, only_in_part};
use super::examine::examine_copy;
use super::repair::attempts::repair_copy;
use super::{Doctor, Finding, Fix, Losses, Reach, verdict};
use crate::files::Existing;
use crate::store::{Location, Scratch, check_output_path, snapshot};
use crate::{Error, OnPath, OnProgress, Result, files};

/// What [`Doctor::recover`] is to do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RecoverRequest {
    pub source: PathBuf,
    /// A file that does not exist yet. With none, the work is only tried.
    pub output: Option<PathBuf>,
    /// Where the copies are made. Otherwise that is beside the output, or in the temporary folder.
    pub work_folder: Option<PathBuf>,
    /// Writes the output even if some rows cannot be saved.
    pub allow_partial: bool,
}

impl RecoverRequest {
    pub fn new(source: PathBuf) -> Self {
        Self { source, output: None, work_folder: None, allow_partial: false }
    }
}

/// What was saved, or could be.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Recovery {
    /// The new database, if one was written.
    #[serde(serialize_with = "lossy_option")]
    pub output: Option<PathBuf>,
    /// Whether no row is known to be lost, or to be saved only in part.
    pub complete: bool,
    pub sessions: u64,
    pub messages: u64,
    #[serde(flatten)]
    pub tally: Losses,
    pub steps: Vec<Fix>,
    /// What was found in the source.
    pub findings: Vec<Finding>,
    /// One of the kind `Incomplete`, if the source had only part of a conversation to begin with.
    pub warnings: Vec<Error>,
}

impl Doctor {
    /// Mends a copy of the source as a repair would. The output is written only once it has passed every
    /// check, and only if it is complete or the request allows otherwise. No store is ever replaced.
    pub fn recover(&self, request: &RecoverRequest, progress: OnProgress) -> Result<Recovery> {
        let absolute = |path: &PathBuf| self.environment.absolute(path);
        let (path, output) = (absolute(&request.source), request.output.as_ref().map(absolute));
        let source = Location::find(&path)?.ok_or_else(|| {
            Error::not_found(format!("{} does not exist", path.display()))
                .with_hint("name a state.db, or a backup of one")
        })?;
        output.iter().try_for_each(|output| self.check_is_free(output, &source))?;
        let beside_output = output.as_deref().map(|output| files::folder_of(output).to_owned());
        let chosen = request.work_folder.as_ref().map(absolute).or(beside_output);
        let parent = chosen.unwrap_or_else(|| self.temporary_folder());
        snapshot::require_room(&parent, 3 * snapshot::bytes(&source))?;
        let folder = Scratch::new(&parent, ".petasos-recover-")?;
        let [original, draft] = ["source.db", "state.db"].map(|name| Location::of(folder.path().join(name)));

        let home = self.reader.home();
        self.reporting(progress, |reporter| {
            snapshot::take(&self.reader.of_file(&path), &source, &original, &mut |step| reporter.show(step))?;
            // The checks write to what they look at.
            snapshot::copy_raw(&original, &draft, reporter.cancel())?;
            let report = examine_copy(&draft, home, Reach::Thorough, reporter)?;
            let (steps, tally) = verdict(repair_copy(&original, &draft, home, &report.fixes(), reporter))?
                .map_err(|error| {
                    error.context(format!("nothing can be recovered from {}", path.display()))
                })?;
            let repaired = snapshot::open(&draft.database, reporter.cancel())?;
            repaired.execute_batch("PRAGMA journal_mode = DELETE")?;
            let (sessions, messages) = count_rows(&repaired)?;
            let warnings = Vec::from_iter(only_in_part(&marks_in(&repaired)?));
            drop(repaired);
            let complete = tally == Losses::default();
            let output = output.clone().filter(|_| complete || request.allow_partial);
            output.iter().try_for_each(|output| put_in_place(&draft.database, output))?;
            let findings = report.findings;
            Ok(Recovery { output, complete, sessions, messages, tally, steps, findings, warnings })
        })
    }

    fn check_is_free(&self, output: &Path, source: &Location) -> Result<()> {
        let refusal =
            Error::conflict(format!("cannot write {}", output.display())).with_hint("name a new file");
        let real = files::folder_of(output)
            .canonicalize()
            .on_path("write in", files::folder_of(output))?
            .join(output.file_name().unwrap_or_default());
        let store = self.reader.location().unwrap_or_else(|| Location::of(self.reader.home().store_path()));
        if [source, &store].iter().any(|it| it.all().contains(&real.as_path())) {
            return Err(refusal.because("that name belongs to the source, or to the store"));
        }
        match Location::of(real).all().into_iter().find(|path| path.symlink_metadata().is_ok()) {
            Some(taken) => Err(refusal.because(format!("{} exists", taken.display()))),
            None => check_output_path(self.reader.home(), output),
        }
    }
}

/// The output appears whole or not at all, even from another disk.
fn put_in_place(draft: &Path, output: &Path) -> Result<()> {
    let scratch = Scratch::new(files::folder_of(output), ".petasos-recover-")?;
    let near = scratch.path().join("output");
    fs::rename(draft, &near).or_else(|_| fs::copy(draft, &near).map(drop)).on_path("write", output)?;
    let is_named = files::put_in_place(files::draft_at(&near)?, output, Existing::Keep)?;
    is_named.then_some(()).ok_or(io::ErrorKind::AlreadyExists.into()).on_path("write", output)
}
