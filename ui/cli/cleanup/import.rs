//! `import`.

use std::path::PathBuf;

use petasos::action::import::{self, Input, Intake};
use petasos::{Error, ErrorKind, Result};

use crate::cli::context::Context;
use crate::cli::report::{self, Exit};
use crate::cli::{output, progress};
use crate::format;

pub fn import(context: &Context, files: Vec<PathBuf>) -> Result<Exit> {
    let input = |path: PathBuf| match path.to_str() {
        Some("-") => Input::Stream { name: "standard input".into(), bytes: Box::new(std::io::stdin()) },
        _ => Input::File(path),
    };
    let inputs = files.into_iter().map(input).collect();
    let intake = progress::show(|step| Intake::read(inputs, &context.patience().cancel, step))?;
    let done = if context.options.dry_run {
        intake.preview(&context.reader)?
    } else {
        context.act(|writer| progress::show(|step| import::import(writer, &intake, step)))?
    };
    super::warn_of(&done.warnings);
    super::warn_of(done.refused.get(usize::from(done.stopped.is_none())..).unwrap_or_default());
    if context.options.json {
        output::json(&done)?;
    } else {
        let verb = if context.options.dry_run { "This would import" } else { "Imported" };
        let (sessions, messages) =
            (format::counted(done.imported, "session"), format::counted(done.messages, "message"));
        let skipped = match done.skipped {
            0 => String::new(),
            count => format!(" The store already had {}.", format::count(count)),
        };
        output::line(format!("{verb} {sessions} with {messages}.{skipped}"))?;
    }
    let Some(first) = done.refused.first().filter(|_| done.stopped.is_none()) else {
        return Ok(super::exit_after(done.stopped));
    };
    let only_busy = done.imported == 0 && done.refused.iter().all(|error| error.kind() == ErrorKind::Busy);
    let summary = |error: Error| match done.refused_count {
        1 => error,
        count => error.context(format!("{count} records were refused, the first")),
    };
    Ok(report::fail(&summary(first.clone()), if only_busy { Exit::BUSY } else { Exit::FAILED }))
}
