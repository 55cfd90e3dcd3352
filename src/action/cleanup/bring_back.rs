//! Bringing single conversations back from a backup. They are copied as `move` copies them.

use super::move_to::{check_sessions, copy, missing_sessions};
use super::{Plan, Reach, Restored, plan_delete, settle};
use crate::query::expiry;
use crate::store::{Reader, Writer};
use crate::{Error, ErrorKind, OnProgress, Result};

/// Those of the named conversations in `backup` of which `store` lacks a session.
pub(crate) fn plan_bring_back(backup: &Reader, store: &Reader, names: &[String]) -> Result<Plan> {
    if backup.location() == store.location() {
        return Err(Error::usage("that file is the store itself").with_hint("name a backup"));
    }
    let file = shell_words::quote(&backup.home().store_path().to_string_lossy()).into_owned();
    let advise = |error: Error| match error.kind() {
        ErrorKind::NotFound => {
            error.with_hint(format!("`petasos --store {file} list` shows what the backup has"))
        }
        ErrorKind::Conflict => {
            error.with_hint(format!("`petasos --store {file} show` or `export` gives the backup's version"))
        }
        _ => error,
    };
    let mut plan = plan_delete(backup, names, Reach::Conversation, backup.clock.now()).map_err(advise)?;
    let missing = missing_sessions(backup, store, &plan).map_err(advise)?;
    let missing: Vec<_> = missing.into_iter().map(str::to_owned).collect();
    plan.doomed.retain(|it| it.sessions.iter().any(|id| missing.contains(id)));
    plan.size = super::plan::total_size(&plan.doomed);
    Ok(plan)
}

pub(crate) fn bring_back(
    backup: &Reader,
    writer: &Writer,
    plan: &Plan,
    progress: OnProgress,
) -> Result<Restored> {
    let ids = plan.ids();
    writer.check_may_write()?;
    let mut done = Restored { warnings: settle(writer, &ids, progress)?, ..Restored::default() };
    let missing = missing_sessions(backup, writer.reader(), plan)?;
    let outcome = copy(backup, writer, plan, &missing, &mut done, progress)
        .and_then(|()| check_sessions(backup, writer.reader(), plan.sessions()));
    if done.sessions == 0 {
        outcome.clone()?;
    }
    done.stopped = outcome.err();
    done.warnings.extend(expiry::warning(writer, &ids, "brought back"));
    Ok(done)
}
