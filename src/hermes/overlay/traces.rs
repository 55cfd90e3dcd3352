//! What an overlay leaves in the store. Hermes books a session to a profile that it calls `custom`, and
//! writes the overlay's path into the system prompt, which every later turn is sent again.

use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::hermes::root_link;
use crate::store::{Cells, ReadTransaction, Writer, prompts};
use crate::{Cancel, Clock, ErrorKind, Home, Result, WaitPolicy};

/// File times and Hermes' clock need not agree exactly.
const SLACK_SECONDS: f64 = 5.0;
const WAIT: Duration = Duration::from_secs(5);

/// Makes the sessions that were used since `began` name `home` in place of `overlay`.
pub(super) fn remove(home: &Home, overlay: &Path, began: SystemTime) -> Result<()> {
    let since =
        began.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs_f64() - SLACK_SECONDS;
    let writer = Writer::new(home.clone(), WaitPolicy::new(WAIT, Cancel::default()), Clock::system());
    let traces = |db: &ReadTransaction| find(db, overlay, since);
    match writer.reader().read(traces) {
        // A run on a damaged store saved nothing in it.
        Err(error) if matches!(error.kind(), ErrorKind::Damaged | ErrorKind::NeedsMigration) => return Ok(()),
        found if found.as_ref().is_ok_and(Vec::is_empty) => return Ok(()),
        found => found?,
    };
    writer.transaction(|transaction| {
        for Trace { id, prompt, has_wrong_profile } in traces(transaction)? {
            prompt.iter().try_for_each(|prompt| prompts::replace(transaction, &id, prompt))?;
            if has_wrong_profile {
                transaction.update_session(&id, &[("profile_name", &home.profile())])?;
            }
        }
        Ok(())
    })
}

struct Trace {
    id: String,
    /// The prompt as it should be, if it is not.
    prompt: Option<String>,
    has_wrong_profile: bool,
}

fn find(db: &ReadTransaction, overlay: &Path, since: f64) -> Result<Vec<Trace>> {
    let home = db.home;
    let spellings =
        [Some(root_link::path(home, overlay)), Some(overlay.to_owned()), overlay.canonicalize().ok()];
    let spellings: Vec<_> = spellings.iter().flatten().map(|path| path.to_string_lossy()).collect();
    let run = overlay.file_name().unwrap_or_default().to_string_lossy();
    let sql = format!(
        "SELECT id, {}, {} FROM sessions WHERE rowid IN (
             SELECT rowid FROM sessions WHERE started_at >= ?1 UNION SELECT rowid FROM sessions AS used
             WHERE EXISTS (SELECT 1 FROM messages WHERE session_id = used.id AND timestamp >= ?1))",
        prompts::text_of(db, "system_prompt"),
        db.schema.sessions.select("profile_name"),
    );
    let mut traces = db.all(&sql, [since], |row| {
        let real = home.path().to_string_lossy();
        let prompt = row.text(1).filter(|prompt| spellings.iter().any(|path| prompt.contains(&**path)));
        let is_made_up = |name: String| name == run || name == "custom" && home.is_reached_by_profile();
        Trace {
            id: row.text(0).unwrap_or_default(),
            prompt: prompt
                .map(|prompt| spellings.iter().fold(prompt, |prompt, path| prompt.replace(&**path, &real))),
            has_wrong_profile: row.text(2).filter(|name| name != home.profile()).is_some_and(is_made_up),
        }
    })?;
    traces.retain(|trace| trace.prompt.is_some() || trace.has_wrong_profile);
    Ok(traces)
}
