//! `import`.

use std::path::PathBuf;

use petasos::action::import::Agent;
use petasos::service::{actions, questions};
use petasos::{Error, ErrorKind, Result};

use crate::cli::{Context, Exit, report};
use crate::format;

#[derive(clap::Args)]
pub struct ImportArgs {
    /// An export, a file from Hermes' sessions folder, a trace, another agent's history, a folder of those, or - for standard input
    #[arg(required_unless_present = "from", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Import this agent's history, from its usual folder unless you name files
    #[arg(long, value_name = "AGENT")]
    from: Option<From>,
    /// Add the new turns of conversations that were imported before
    #[arg(long)]
    update: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum From {
    Claude,
    Codex,
}

pub fn import(context: &Context, args: ImportArgs) -> Result<Exit> {
    let action = actions::Import {
        files: args.files.into_iter().map(|path| Some(path).filter(|it| it.as_os_str() != "-")).collect(),
        agent: args.from.map(|from| match from {
            From::Claude => Agent::Claude,
            From::Codex => Agent::Codex,
        }),
        update: args.update,
    };
    let done = if context.options.dry_run {
        context.ask(questions::PreviewImport { action })?
    } else {
        context.act(action)?
    };
    super::warn_of(&done.warnings);
    super::warn_of(done.refused.get(usize::from(done.stopped.is_none())..).unwrap_or_default());
    let (verb, update) =
        if context.options.dry_run { ("This would import", "update") } else { ("Imported", "updated") };
    let updated = match done.updated {
        0 => String::new(),
        count => format!(" and {update} {},", format::count(count)),
    };
    let (sessions, messages) =
        (format::counted(done.imported, "session"), format::counted(done.messages, "message"));
    let skipped = match done.skipped {
        0 => String::new(),
        count => format!(" The store already had {}.", format::count(count)),
    };
    context.print(&done, format!("{verb} {sessions}{updated} with {messages}.{skipped}"))?;
    let Some(first) = done.refused.first().filter(|_| done.stopped.is_none()) else {
        return Ok(super::exit_after(done.stopped));
    };
    let only_busy =
        done.imported + done.updated == 0 && done.refused.iter().all(|error| error.kind() == ErrorKind::Busy);
    let summary = |error: Error| match done.refused_count {
        1 => error,
        count => error.context(format!("{count} records were refused, the first")),
    };
    Ok(report::fail(&summary(first.clone()), if only_busy { Exit::BUSY } else { Exit::FAILED }))
}
