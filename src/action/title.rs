//! Giving a conversation a title.

use rusqlite::types::Null;

use super::{Reversal, cleanup, guard};
use crate::model::{Chain, Conversation, Kinship, Session, title};
use crate::query::{Sessions, resolve};
use crate::store::{FREES_EMPTY_TITLES_FROM, ReadTransaction, Transaction, Writer};
use crate::{Error, Result};

/// Sets the title of the conversation's live end. One that is empty after cleaning clears it.
pub fn set_title(writer: &Writer, session: &str, title: &str) -> Result<(Conversation, Reversal)> {
    title::clean(title)?;
    cleanup::settle(writer, &[session.to_owned()], &mut |_| ())?;
    writer.transaction(|transaction| {
        let sessions = Sessions::new(transaction);
        let chain = resolve::chain(&sessions, session)?;
        guard::not_compressing(transaction, &chain)?;
        let reversal = set_in(transaction, &chain.tip().id, Some(title))?;
        Ok((sessions.conversation(&resolve::chain(&sessions, &chain.tip().id)?)?, reversal))
    })
}

/// The row as [`set_title`] would leave it, or its refusal. This changes nothing.
pub fn preview_title(db: &ReadTransaction, session: &str, title: &str) -> Result<Conversation> {
    let sessions = Sessions::new(db);
    let chain = resolve::chain(&sessions, session)?;
    let mut row = sessions.conversation(&chain)?;
    row.title = title::clean(title)?;
    former_holders(&sessions, &chain, row.title.as_deref())?;
    Ok(row)
}

pub(crate) fn set_in(transaction: &Transaction, session_id: &str, title: Option<&str>) -> Result<Reversal> {
    let title = title.map(title::clean).transpose()?.flatten();
    let sessions = Sessions::new(transaction);
    let chain = resolve::chain(&sessions, session_id)?;
    let (tip, mut reversal) = (chain.tip(), Reversal::default());
    for holder in former_holders(&sessions, &chain, title.as_deref())? {
        reversal.set(transaction, &holder.id, "title", &Null)?;
        reversal.set(transaction, &holder.id, "title_source", &Null)?;
    }
    reversal.set(transaction, &tip.id, "title", &title)?;
    // Any lower rank would let an automatic title replace this one.
    reversal.set(transaction, &tip.id, "title_source", &title.as_ref().map(|_| "user"))?;
    Ok(reversal)
}

/// The earlier segments and abandoned chats that must give `title` up. Any other holder is a refusal.
fn former_holders(sessions: &Sessions, chain: &Chain, title: Option<&str>) -> Result<Vec<Session>> {
    if chain.tip().is_bot_chat() {
        return Err(Error::conflict("the hidden Bot Chat cannot be renamed")
            .because("Hermes finds it by that title")
            .with_hint("branch it, and give the branch a title"));
    }
    let mut holders = sessions.matching("title = ?", [title])?;
    holders.retain(|holder| holder.is_only_kept() == chain.tip().is_only_kept());
    for stranger in holders.iter().filter(|holder| !chain.contains(&holder.id)) {
        require_abandoned(sessions, stranger)?;
    }
    holders.retain(|holder| holder.id != chain.tip().id);
    Ok(holders)
}

/// Refuses a title that is in use, for a conversation that does not exist yet.
pub(super) fn require_free(sessions: &Sessions, title: &str) -> Result<()> {
    let holders = sessions.matching("title = ?", [title])?;
    holders
        .iter()
        .filter(|holder| !holder.is_only_kept())
        .try_for_each(|holder| require_abandoned(sessions, holder))
}

/// As in Hermes 0.22, a chat that ended before anything was said gives its title up. Its pickers do not show
/// such a chat, so the user could not free the title there.
fn require_abandoned(sessions: &Sessions, holder: &Session) -> Result<()> {
    let (db, chain) = (sessions.db, sessions.chain_of(holder.clone())?);
    let is_abandoned = db.version()? >= Some(FREES_EMPTY_TITLES_FROM)
        && holder.ended
        && !holder.hidden
        && !holder.archived
        && holder.message_count == 0
        && chain.segments().len() == 1
        && !db.exists("SELECT 1 FROM messages WHERE session_id = ?", [&holder.id])?;
    if is_abandoned { Ok(()) } else { Err(clash(holder, &chain)) }
}

fn clash(holder: &Session, chain: &Chain) -> Error {
    let unlisted = if holder.id != chain.tip().id {
        format!(", an earlier segment of the conversation that is listed as {}", resolve::id_and_title(chain))
    } else if chain.is_archived() {
        ", which is not listed because it is archived".to_owned()
    } else if chain.kinship == Kinship::Subagent {
        ", which is not listed because it is a subagent's run".to_owned()
    } else if chain.is_hidden() {
        ", which is not listed because Hermes hides it".to_owned()
    } else if chain.root().source == "tool" {
        ", which is not listed because its source is `tool`".to_owned()
    } else {
        String::new()
    };
    Error::conflict(format!("the title {:?} is taken", holder.title.as_deref().unwrap_or_default()))
        .because(format!("session {} has it{unlisted}", holder.id))
        .with_hint(if holder.id == chain.tip().id {
            "choose another title, or rename that one first"
        } else {
            "choose another title"
        })
}
