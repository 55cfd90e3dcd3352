//! Starting a conversation that has no messages yet.

use super::title;
use crate::model::{Conversation, id};
use crate::query::Naming;
use crate::store::{Transaction, Writer, incomplete};
use crate::{Environment, Result, query, store};

/// Makes an empty conversation in the current directory for Hermes to resume, and a store if there is none.
pub fn start(writer: &Writer, title: &str, environment: &Environment) -> Result<Conversation> {
    crate::model::title::clean(title)?;
    store::create(writer.home(), writer.reader().wait_policy())?;
    super::cleanup::settle(writer, &[], &mut |_| ())?;
    writer.transaction(|transaction| {
        let id = start_in(transaction, &id::fresh(writer.clock()), environment)?.id;
        title::set_in(transaction, &id, Some(title))?;
        Ok(query::resolve(transaction, &id, Naming::Turn)?.conversation)
    })
}

pub(crate) fn start_in(
    transaction: &Transaction,
    id: &str,
    environment: &Environment,
) -> Result<Conversation> {
    let repository = Some(environment.workspace()).filter(|folder| folder.join(".git").exists());
    incomplete::clear_all(transaction, id)?;
    transaction.insert_session(&[
        ("id", &id),
        ("source", &"cli"),
        ("started_at", &transaction.now),
        ("cwd", &environment.cwd().to_str()),
        ("git_repo_root", &repository.and_then(|folder| folder.to_str())),
    ])?;
    Ok(query::resolve(transaction, id, Naming::Turn)?.conversation)
}

/// Takes back a [`start`] that Hermes made no use of.
pub fn remove_unused_session(writer: &Writer, id: &str) -> Result<()> {
    let used = "SELECT 1 FROM messages WHERE session_id = ?1 UNION ALL SELECT 1 FROM sessions WHERE parent_session_id = ?1";
    writer.transaction(|transaction| {
        if transaction.exists(used, [id])? {
            Ok(())
        } else {
            super::cleanup::dependents::delete_session(transaction, id)
        }
    })
}
