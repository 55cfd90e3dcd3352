//! `import`.

use std::path::PathBuf;

use petasos::service::{actions, questions};
use petasos::{Error, ErrorKind, Result};

use crate::cli::{Context, Exit, report};
use crate::format;

pub fn import(context: &Context, files: Vec<PathBuf>) -> Result<Exit> {
    let action = actions::Import {
        files: files.into_iter().map(|path| Some(path).filter(|it| it.as_os_str() != "-")).collect(),
    };
    let done = if context.options.dry_run {
        context.ask(questions::PreviewImport { action })?
    } else {
        context.act(action)?
    };
    super::warn_of(&done.warnings);
    super::warn_of(done.refused.get(usize::from(done.stopped.is_none())..).unwrap_or_default());
    let verb = if context.options.dry_run { "This would import" } else { "Imported" };
    let (sessions, messages) =
        (format::counted(done.imported, "session"), format::counted(done.messages, "message"));
    let skipped = match done.skipped {
        0 => String::new(),
        count => format!(" The store already had {}.", format::count(count)),
    };
    context.print(&done, format!("{verb} {sessions} with {messages}.{skipped}"))?;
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
