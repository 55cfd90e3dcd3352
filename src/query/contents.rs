//! The places in a conversation that people look for: its prompts, files and commands, and where it was branched.

use serde::{Deserialize, Serialize};

use super::tool_uses::{self, Use};
use super::{Entry, Extent, Sessions, resolve, transcript};
use crate::Result;
use crate::model::{Fingerprint, Kinship, Message, MessageKind, preview};
use crate::store::Reader;

const BATCH: usize = 2_000;
/// Two conversations are compared this many messages at a time, since most part soon.
const COMPARED: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Landmark {
    /// Its first line.
    Prompt(String),
    Use(Use),
}

/// Each with the id of its message, in the order of the transcript.
pub(crate) fn landmarks(reader: &Reader, name: &str) -> Result<Vec<(i64, Landmark)>> {
    let (segments, uses) = reader.read(|db| {
        let sessions = Sessions::new(db);
        let chain = resolve::chain(&sessions, name)?;
        Ok((chain.ids(), tool_uses::of(&sessions, &chain, None, None)?))
    })?;
    let mut by_message = std::collections::HashMap::<_, Vec<_>>::new();
    uses.into_iter()
        .for_each(|it| by_message.entry((it.session_id, it.message_id)).or_default().push(it.what));
    let mut found = Vec::new();
    for batch in transcript::outline(reader, &segments, Extent::Whole, None)?.entries().chunks(BATCH) {
        for message in reader.read(|db| transcript::messages(db, batch))?.into_iter().filter(|it| !it.hidden)
        {
            if message.kind == MessageKind::Prompt {
                found.push((message.id, Landmark::Prompt(preview::first_line(&message.parts().said))));
            }
            let uses = by_message.remove(&(message.session_id, message.id)).unwrap_or_default();
            found.extend(uses.into_iter().map(|what| (message.id, Landmark::Use(what))));
        }
    }
    Ok(found)
}

/// How many messages two conversations begin with alike.
pub fn shared_start(left: &[Message], right: &[Message]) -> usize {
    let is_same = |(one, other): &(&Message, &Message)| {
        Fingerprint::of(one).speech() == Fingerprint::of(other).speech()
    };
    left.iter().zip(right).take_while(is_same).count()
}

/// For a branch with these `entries`: the last that it has from its parent, and what the parent is called.
pub(crate) fn fork(reader: &Reader, root: &str, entries: &[Entry]) -> Result<Option<(i64, String)>> {
    let found = reader.read(|db| {
        let sessions = Sessions::new(db);
        let Some(chain) = sessions.chain_by_id(root)?.filter(|chain| chain.kinship == Kinship::Branch) else {
            return Ok(None);
        };
        let parent =
            chain.root().parent_id.as_deref().map(|id| sessions.chain_by_id(id)).transpose()?.flatten();
        parent.map(|parent| Ok((chain.root().started_at, sessions.conversation(&parent)?))).transpose()
    })?;
    let Some((started_at, parent)) = found else { return Ok(None) };
    let (theirs, mut last) = (transcript::outline(reader, &parent.segments, Extent::Whole, None)?, None);
    let mut theirs = theirs.entries().chunks(COMPARED);
    for batch in entries.chunks(COMPARED) {
        let other = theirs.next().unwrap_or_default();
        let (own, other) =
            reader.read(|db| Ok((transcript::messages(db, batch)?, transcript::messages(db, other)?)))?;
        // A branch of a compressed parent starts with a summary, and only its times tell what it inherited.
        let inherited =
            shared_start(&own, &other).max(own.iter().take_while(|it| it.timestamp < started_at).count());
        last = own[..inherited].iter().rfind(|it| !it.hidden).map(|it| it.id).or(last);
        if inherited < batch.len() {
            break;
        }
    }
    Ok(last.map(|id| (id, parent.label().to_owned())))
}
