//! Giving conversations tags and notes, and taking them off.

use crate::Result;
use crate::model::{Chain, Conversation, tag};
use crate::query::{Naming, Sessions, resolve};
use crate::store::{Reader, Tagged, Tags, Writer};

fn chains_and_tags(reader: &Reader, names: &[String], tags: &[String]) -> Result<(Vec<Chain>, Vec<String>)> {
    let tags = tags.iter().map(|it| tag::clean(it)).collect::<Result<_>>()?;
    let chains = reader.with_kept().read(|db| {
        let sessions = Sessions::new(db);
        names.iter().map(|name| resolve::chain(&sessions, name)).collect()
    })?;
    Ok((chains, tags))
}

/// Every segment is named, so that a tag outlives any one of them.
pub(crate) fn set_tags(
    writer: &Writer,
    names: &[String],
    tags: &[String],
    is_on: bool,
) -> Result<Vec<Conversation>> {
    let (chains, tags) = chains_and_tags(writer.reader(), names, tags)?;
    Tags::change(writer.home(), writer.reader().wait_policy(), |all| {
        for segment in chains.iter().flat_map(Chain::segments) {
            let mut own = all.of(segment);
            own.tags.retain(|it| !tags.contains(it));
            own.tags.extend(tags.iter().filter(|_| is_on).cloned());
            all.sessions.insert(segment.id.clone(), own);
        }
    })?;
    let ids: Vec<_> = chains.iter().map(|it| it.tip().id.clone()).collect();
    preview_tags(writer.reader(), &ids, &[], is_on)
}

/// The rows as [`set_tags`] would leave them.
pub(crate) fn preview_tags(
    reader: &Reader,
    names: &[String],
    tags: &[String],
    is_on: bool,
) -> Result<Vec<Conversation>> {
    let (chains, tags) = chains_and_tags(reader, names, tags)?;
    let mut rows = reader.with_kept().read(|db| {
        let sessions = Sessions::new(db);
        chains.iter().map(|chain| sessions.conversation(chain)).collect::<Result<Vec<_>>>()
    })?;
    for row in &mut rows {
        row.tags.extend(tags.iter().cloned());
        row.tags.retain(|it| is_on || !tags.contains(it));
        row.tags.sort();
        row.tags.dedup();
    }
    Ok(rows)
}

/// An empty text removes the note.
pub(crate) fn set_note(writer: &Writer, name: &str, text: &str) -> Result<Conversation> {
    let row = preview_note(writer.reader(), name, text)?;
    let (chains, _) = chains_and_tags(writer.reader(), &[name.into()], &[])?;
    Tags::change(writer.home(), writer.reader().wait_policy(), |all| {
        for segment in chains.iter().flat_map(Chain::segments) {
            all.sessions.insert(segment.id.clone(), Tagged { note: row.note.clone(), ..all.of(segment) });
        }
    })?;
    Ok(row)
}

pub(crate) fn preview_note(reader: &Reader, name: &str, text: &str) -> Result<Conversation> {
    let mut row = reader.with_kept().read(|db| resolve::resolve(db, name, Naming::Plain))?.conversation;
    row.note = tag::clean_note(text)?;
    Ok(row)
}

/// For sessions that are about to move to another profile.
pub(crate) fn copy_tags<'a>(
    from: &Writer,
    to: &Writer,
    sessions: impl Iterator<Item = &'a String>,
) -> Result<()> {
    let (ours, theirs) = (Tags::read(from.home())?, Tags::read(to.home())?);
    let mut entries: Vec<_> =
        sessions.map(|id| (id.clone(), ours.sessions.get(id).cloned().unwrap_or_default())).collect();
    entries.retain(|(id, _)| ours.sessions.contains_key(id) || theirs.sessions.contains_key(id));
    if entries.is_empty() {
        return Ok(());
    }
    // An entry for a session that is not there is left from an earlier stay.
    let present = to.reader().with_kept().read(|db| {
        let sessions = Sessions::new(db);
        entries.iter().map(|(id, _)| Ok(sessions.chain_by_id(id)?.is_some())).collect::<Result<Vec<_>>>()
    })?;
    Tags::change(to.home(), to.reader().wait_policy(), |theirs| {
        for ((id, tagged), is_present) in entries.into_iter().zip(present) {
            let is_same_session =
                !theirs.sessions.contains_key(&id) || theirs.find(&id, tagged.started_at).is_some();
            if !is_present {
                theirs.sessions.insert(id, tagged);
            } else if ours.sessions.contains_key(&id) && is_same_session {
                theirs.add(id, tagged);
            }
        }
    })
}
