//! `/export`.

use std::path::Path;

use petasos::export::{ExportRequest, Format, Selection};
use petasos::service::{BySource, questions};
use petasos::{Error, ErrorKind, Result};

use super::Performer;
use crate::format;
use crate::tui::{Outcome, Summary};

impl Performer<'_> {
    pub(super) fn export(
        &mut self,
        ids: BySource<Vec<String>>,
        format: Format,
        path: &Path,
        redact: bool,
    ) -> Result<Outcome> {
        let (mut summary, mut files, mut is_redacted) = (Summary::default(), Vec::new(), false);
        for (source, ids) in ids {
            let mut request = ExportRequest::new(Selection::Named(ids), format);
            request.redact |= redact;
            request.without_manifest = true;
            is_redacted = request.redact;
            // A folder that was named may not exist yet.
            if Format::from_path(path).is_none() {
                self.ask(&source, questions::CheckOutputPath { path: path.into() })?;
                std::fs::create_dir_all(path)
                    .map_err(|error| Error::io(format!("cannot create {}", path.display()), &error))?;
            }
            let done = self.ask(&source, questions::Export { request, path: Some(path.into()) });
            let done = done.map_err(|error| match error.kind() {
                ErrorKind::Conflict => error.with_hint("name another file"),
                _ => error,
            })?;
            files.extend(done.files);
            summary.warnings.extend(done.warnings);
            summary.stopped = summary.stopped.or(done.stopped);
        }
        let place = match files.as_slice() {
            [only] => only.display().to_string(),
            _ => format!("{} in {}", format::counted(files.len() as u64, "file"), path.display()),
        };
        summary.text = format!("Wrote {place}, {}.", if is_redacted { "redacted" } else { "not redacted" });
        Ok(summary.into())
    }
}
