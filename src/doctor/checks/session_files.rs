//! Conversations that Hermes wrote to `sessions/`, and that the store lacks.

use std::collections::BTreeSet;
use std::fs;

use crate::doctor::{Finding, counted, quoted, some_of};
use crate::store::Reader;

pub(in crate::doctor) fn check(reader: &Reader) -> Option<Finding> {
    let folder = reader.home().side_files();
    let files =
        fs::read_dir(&folder).ok()?.flatten().filter(|file| file.metadata().is_ok_and(|it| it.len() > 0));
    let id_in = |name: String| {
        let id = name.strip_suffix(".jsonl").or_else(|| name.strip_prefix("session_")?.strip_suffix(".json"));
        id.map(str::to_owned)
    };
    let ids: BTreeSet<_> = files.filter_map(|file| id_in(file.file_name().into_string().ok()?)).collect();
    let missing = reader.with_kept().read(|db| {
        ids.iter()
            .filter_map(|id| {
                db.holding(id).and_then(|it| it.has_session(id)).map(|has| (!has).then_some(id)).transpose()
            })
            .collect()
    });
    let missing: Vec<_> = missing.ok().filter(|it: &Vec<_>| !it.is_empty())?;
    let message = format!(
        "{} has the files of {} that the store lacks",
        folder.display(),
        counted(missing.len() as u64, "session")
    );
    let command = format!("petasos --home {} import {}", quoted(reader.home().path()), quoted(&folder));
    let finding = Finding::warning("session-files", message)
        .because(format!("they were deleted or lost: {}", some_of(&missing)));
    Some(finding.with_hint(format!("to get them back, run `{command}`")))
}
