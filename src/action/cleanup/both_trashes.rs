//! The home's trash and the kept store's, taken as one. A delete of both copies gives its two entries the same id.

use super::{Restored, Summary, TrashEntry, trash};
use crate::store::Writer;
use crate::{Home, OnProgress, Result};

pub(crate) fn list(home: &Home) -> Result<Vec<TrashEntry>> {
    let mut all = trash::trash(home)?;
    for copies in trash::trash(&home.kept())? {
        let Some(entry) = all.iter_mut().find(|entry| entry.id == copies.id) else {
            all.push(copies);
            continue;
        };
        let together =
            Summary::read(&trash::folder(&home.kept()).join(&copies.id)).ok().and_then(|it| it.together);
        if let Some((conversations, size)) = together {
            (entry.conversations, entry.sessions, entry.messages) =
                (conversations, size.sessions, size.messages);
        }
        let more: Vec<_> = copies.labels.into_iter().filter(|label| !entry.labels.contains(label)).collect();
        entry.labels.extend(more);
        entry.labels.truncate(Summary::LABELS.min(entry.conversations as usize));
        entry.bytes += copies.bytes;
        entry.unfinished |= copies.unfinished;
        entry.problem = entry.problem.take().or(copies.problem);
    }
    trash::latest_first(&mut all);
    Ok(all)
}

/// The entry whose id is or starts with `name`, or else the latest.
pub(crate) fn entry(home: &Home, name: Option<&str>) -> Result<TrashEntry> {
    trash::choose(home, &list(home)?, name)
}

pub(crate) fn entries(home: &Home, names: &[String]) -> Result<Vec<TrashEntry>> {
    let all = list(home)?;
    names.iter().map(|name| trash::choose(home, &all, Some(name))).collect()
}

fn has(home: &Home, id: &str) -> bool {
    trash::folder(home).join(id).is_dir()
}

/// The copies come back first. Otherwise a pinned conversation could get a new copy that is in their way.
pub(crate) fn undo(writer: &Writer, name: Option<&str>, progress: OnProgress) -> Result<Restored> {
    let entry = entry(writer.home(), name)?;
    let (kept, id) = (writer.kept(), Some(entry.id.as_str()));
    if !has(kept.home(), &entry.id) {
        return super::undo(writer, name, progress);
    } else if !has(writer.home(), &entry.id) {
        return super::undo(&kept, id, progress);
    }
    writer.check_may_write()?;
    // A fault in the copies must not keep the originals in the trash.
    let copies = super::undo(&kept, id, progress)
        .unwrap_or_else(|error| Restored { kept: vec![error], ..Restored::default() });
    let mut all = super::undo(writer, id, progress)?;
    all.kept.extend(copies.kept.into_iter().map(|error| error.context("the kept copy did not come back")));
    all.warnings.extend(copies.warnings);
    all.stopped = all.stopped.or(copies.stopped);
    if all.kept.is_empty() && all.stopped.is_none() {
        let more = copies.restored.into_iter().filter(|copy| all.restored.iter().all(|it| it.id != copy.id));
        let missing = (entry.conversations as usize).saturating_sub(all.restored.len());
        all.restored.extend(more.take(missing).collect::<Vec<_>>());
        (all.sessions, all.messages) = (all.sessions.max(entry.sessions), all.messages.max(entry.messages));
    }
    Ok(all)
}

pub(crate) fn empty(writer: &Writer, ids: &[String], progress: OnProgress) -> Result<Vec<TrashEntry>> {
    let mut entries = list(writer.home())?;
    let kept = writer.kept();
    let copies: Vec<_> = ids
        .iter()
        .filter(|id| entries.iter().any(|it| it.id == **id) && has(kept.home(), id))
        .cloned()
        .collect();
    if copies.is_empty() {
        return super::empty_trash(writer, ids, progress);
    }
    let removed = [super::empty_trash(writer, ids, progress), super::empty_trash(&kept, &copies, progress)];
    let removed = removed.into_iter().collect::<Result<Vec<_>>>()?.concat();
    entries.retain(|entry| removed.iter().any(|it| it.id == entry.id));
    Ok(entries)
}
