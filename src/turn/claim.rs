//! Taking a conversation for one turn: finding or making it, queueing for it, and reopening it.

use std::fs;
use std::time::Duration;

use super::record::Note;
use super::{Account, Event, Request, Target, preflight};
use crate::action::reopen::reopen_in;
use crate::action::{Reversal, cleanup, one_turn_model, title};
use crate::model::title::as_seen;
use crate::model::{Conversation, RECENT_SECONDS, Running, id};
use crate::query::Naming;
use crate::store::{Cells, FileLock, ReadTransaction, Writer, incomplete};
use crate::{Cancel, Environment, Error, ErrorKind, Result, WaitPolicy, files, query, store};

/// The cells that Hermes sets even in a turn that fails.
const SET_BY_ANY_TURN: [&str; 4] = ["ended_at", "end_reason", "last_activity_at", "model"];

/// A conversation that is ours until this is dropped.
pub(super) struct Claim<'a> {
    pub(super) writer: &'a Writer,
    pub(super) conversation: Conversation,
    pub(super) lock: FileLock,
    pub(super) created: bool,
    pub(super) takes_our_messages: bool,
    undo: Undo,
}

/// What it takes to put the conversation back as it was.
struct Undo {
    reopened: Reversal,
    renamed: Reversal,
    newest_before: i64,
    model_before: Option<String>,
}

/// What a target stands for at one moment.
pub(super) enum Place {
    Existing(Box<Conversation>),
    Vacant(String),
}

impl Place {
    pub(super) fn find(
        db: &ReadTransaction,
        target: &Target,
        environment: &Environment,
        fresh_id: &str,
    ) -> Result<Self> {
        let named =
            |name| query::resolve(db, name, Naming::Turn).map(|it| Self::Existing(it.conversation.into()));
        let is_unknown = |error: &Error| error.kind() == ErrorKind::NotFound;
        match target {
            Target::New => Ok(Self::Vacant(fresh_id.to_owned())),
            Target::Resume { name, create } => match named(name) {
                Err(error) if *create && is_unknown(&error) => {
                    id::check_new(name).map(|()| Self::Vacant(name.clone()))
                }
                found => found,
            },
            Target::Continue(Some(name)) => match named(name) {
                Err(error) if is_unknown(&error) => {
                    Err(nothing_to_continue(error.message()).with_hint(error.advice().clone()))
                }
                found => found,
            },
            Target::Continue(None) => query::latest_in_terminal(db, environment.workspace())?
                .map(|latest| Self::Existing(latest.into()))
                .ok_or_else(|| nothing_to_continue("no conversation has been held in a terminal")),
        }
    }

    fn root_id(&self) -> &str {
        match self {
            Self::Existing(conversation) => &conversation.root_id,
            Self::Vacant(id) => id,
        }
    }
}

fn nothing_to_continue(cause: &str) -> Error {
    Error::usage("there is nothing to continue")
        .because(cause)
        .with_hint("start a conversation with --resume ID")
}

impl<'a> Claim<'a> {
    pub(super) fn take(
        writer: &'a Writer,
        environment: &Environment,
        request: &Request,
        target: &Target,
        account: &mut Account,
    ) -> Result<Self> {
        let (reader, home) = (writer.reader(), writer.home());
        let fresh_id = if *target == Target::New { id::fresh(writer.clock()) } else { String::new() };
        writer.check_may_write()?;
        preflight::check_tables(reader)?;
        loop {
            let place = reader.read(|db| {
                let place = Place::find(db, target, environment, &fresh_id)?;
                if let Place::Existing(conversation) = &place {
                    preflight::check_history(db, &conversation.id)?;
                }
                Ok(place)
            })?;
            store::create(home, reader.wait_policy())?;
            let root_id = place.root_id();
            let lock = queue(writer, root_id, request.queue_wait, account)?;
            cleanup::settle(writer, &[root_id.to_owned()], &mut |step| {
                (account.tell)(Event::Progress(step))
            })?;
            if let Place::Existing(conversation) = &place {
                wait_for_hermes(writer, conversation, account)?;
            }
            let unfinished = Note::read(&lock)?;
            // The latest conversation is the one that was latest when the turn was asked for.
            let pinned = Target::Resume { name: root_id.to_owned(), create: false };
            let target = if *target == Target::Continue(None) { &pinned } else { target };
            let taken = writer.transaction(|transaction| {
                // The turns before this one may have changed what the name stands for.
                let now = match Place::find(transaction, target, environment, &fresh_id) {
                    Ok(now) if now.root_id() == root_id => now,
                    Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                    _ => return Ok(None),
                };
                let created = matches!(now, Place::Vacant(_));
                let mut conversation = match now {
                    Place::Existing(conversation) => *conversation,
                    Place::Vacant(id) => crate::action::start::start_in(transaction, &id, environment)?,
                };
                incomplete::require_whole(transaction, &conversation.segments)?;
                check_unused(transaction, &conversation)?;
                if let Some(note) = &unfinished {
                    note.clean_up(transaction, &conversation)?;
                    conversation = query::resolve(transaction, &conversation.id, Naming::Plain)?.conversation;
                }
                let warning = successor_warning(transaction, target, &conversation)?;
                let renamed = match &request.title {
                    Some(wanted) => title::set_in(transaction, &conversation.id, Some(wanted))?,
                    None => Reversal::default(),
                };
                let takes_our_messages = preflight::check_saving(transaction, &conversation.id)?;
                let mut reopened = reopen_in(transaction, &conversation.id)?;
                reopened.append(Reversal::remember(transaction, &conversation.id, &SET_BY_ANY_TURN)?);
                if conversation.title.is_none() && request.title.is_none() {
                    // Hermes titles a session from its prompt before it has an answer.
                    let columns = ["title", "title_source"];
                    reopened.append(Reversal::remember(transaction, &conversation.id, &columns)?);
                }
                let model_before = one_turn_model::stored_model(transaction, &conversation.id)?;
                let undo =
                    Undo { reopened, renamed, newest_before: newest_message(transaction)?, model_before };
                Ok(Some((conversation, created, takes_our_messages, undo, warning)))
            })?;
            if let Some((conversation, created, takes_our_messages, undo, warning)) = taken {
                Note::clear(&lock);
                warning.into_iter().for_each(|warning| account.warn(warning));
                return Ok(Self { writer, conversation, lock, created, takes_our_messages, undo });
            }
        }
    }

    /// For what must be done even after a cancellation, or with no wait for a busy store.
    pub(super) fn writer_to_finish(&self) -> Writer {
        let policy = self.writer.reader().wait_policy();
        let brief = Duration::from_secs(3);
        let wait = if policy.cancel.is_cancelled() { brief } else { policy.wait.max(brief) };
        let policy = WaitPolicy::new(wait, Cancel::default());
        Writer::new(self.writer.home().clone(), policy, self.writer.clock().clone())
    }

    /// After a turn with a model of its own, marks that model if it has become the session's.
    pub(super) fn mark_one_turn_model(&self) -> Result<()> {
        let (writer, conversation) = (self.writer_to_finish(), &self.conversation);
        let stored =
            writer.reader().read(|db| one_turn_model::stored_model(db, &live_end(db, conversation)?))?;
        if stored == self.undo.model_before {
            return Ok(());
        }
        writer.transaction(|transaction| {
            one_turn_model::mark(transaction, &live_end(transaction, conversation)?)
        })
    }

    /// Notes that the turn is over, so that it is not taken for a Hermes at work. Without the note, a delete only waits longer.
    pub(super) fn note_end(&self) {
        let path = query::running::finished_turn(self.writer.home(), &self.conversation.root_id);
        let is_stale = |file: &fs::DirEntry| {
            let modified = file.metadata().and_then(|it| it.modified());
            modified.is_ok_and(|at| at.elapsed().is_ok_and(|age| age.as_secs_f64() > RECENT_SECONDS))
        };
        let earlier = fs::read_dir(files::folder_of(&path)).into_iter().flatten().flatten();
        earlier.filter(is_stale).for_each(|file| drop(fs::remove_file(file.path())));
        let _ = files::open_lock_file(&path).map(|_| fs::write(&path, self.writer.clock().now().to_string()));
    }

    /// After a failed turn, undoes what taking the conversation did. Returns what could not be undone.
    pub(super) fn give_back(&self) -> Vec<Error> {
        // Even if tool calls were saved, the same command must find the conversation again.
        let named = if self.created { Ok(()) } else { self.undo.renamed.revert(&self.writer_to_finish()) };
        let outcomes = [
            (named, "the conversation keeps its new title"),
            (self.close_if_unused(), "the conversation is left open"),
        ];
        outcomes.into_iter().filter_map(|(outcome, message)| Some(outcome.err()?.context(message))).collect()
    }

    /// If the turn saved nothing, removes the session it made or ends the one it reopened.
    fn close_if_unused(&self) -> Result<()> {
        let (writer, id) = (self.writer_to_finish(), &self.conversation.id);
        let is_used = |db: &ReadTransaction| {
            let sql = "SELECT 1 FROM messages WHERE session_id = ?1 AND id > ?2
                UNION ALL SELECT 1 FROM sessions WHERE id = ?1 AND end_reason = 'compression'";
            db.exists(sql, (id, self.undo.newest_before))
        };
        if !self.created {
            return if writer.reader().read(is_used)? { Ok(()) } else { self.undo.reopened.revert(&writer) };
        }
        crate::action::remove_unused_session(&writer, id)
    }
}

/// A warning if the name is none of the conversation's own, and so was followed to a numbered successor.
fn successor_warning(
    db: &ReadTransaction,
    target: &Target,
    conversation: &Conversation,
) -> Result<Option<Error>> {
    let (Target::Resume { name, .. } | Target::Continue(Some(name))) = target else { return Ok(None) };
    let mut is_own = conversation.segments.contains(name);
    for id in &conversation.segments {
        let title = db.first("SELECT title FROM sessions WHERE id = ?", [id], |row| row.text(0))?.flatten();
        is_own |= title.is_some_and(|title| as_seen(&title) == as_seen(name));
    }
    if is_own {
        return Ok(None);
    }
    let title = conversation.title.as_ref().map(|title| format!(" ({title})")).unwrap_or_default();
    let warning = Error::new(ErrorKind::Ambiguous, format!("the turn goes to {}{title}", conversation.id))
        .because(format!("it is the latest conversation whose title is {name:?} followed by a number"))
        .with_hint("name a conversation by its id or its whole title");
    Ok(Some(warning))
}

/// The highest message id in the store. Every later message gets a higher one.
pub(super) fn newest_message(db: &ReadTransaction) -> Result<i64> {
    Ok(db.first("SELECT max(id) FROM messages", [], |row| row.integer(0))?.flatten().unwrap_or(0))
}

/// The live end of the conversation as it is now, since Hermes may have compressed it.
pub(super) fn live_end(db: &ReadTransaction, conversation: &Conversation) -> Result<String> {
    let chain = query::sessions::Sessions::new(db).chain_by_id(&conversation.id)?;
    chain.map(|chain| chain.tip().id.clone()).ok_or_else(|| {
        Error::not_found("the conversation was deleted during the turn")
            .with_hint("`petasos trash list` shows what can be brought back")
    })
}

fn queue(writer: &Writer, root_id: &str, wait: Option<Duration>, account: &mut Account) -> Result<FileLock> {
    let path = query::running::turn_lock(writer.home(), root_id);
    if let Some(lock) = FileLock::try_take_temporary(&path)? {
        return Ok(lock);
    }
    account.step("waiting for another turn in this conversation");
    let policy = WaitPolicy::new(wait.unwrap_or(Duration::MAX), writer.reader().wait_policy().cancel.clone());
    policy
        .retry(|| FileLock::try_take_temporary(&path)?.ok_or_else(|| busy(root_id).because(Running::OurTurn)))
}

/// Waits without writing, which could hold up the very Hermes that is waited for.
fn wait_for_hermes(writer: &Writer, conversation: &Conversation, account: &mut Account) -> Result<()> {
    let (reader, mut has_told) = (writer.reader(), false);
    reader.wait_policy().retry(|| {
        let unused = reader.read(|db| Ok(check_unused(db, conversation)))?;
        if unused.is_err() && !std::mem::replace(&mut has_told, true) {
            account.step("waiting for Hermes to leave this conversation");
        }
        unused
    })
}

/// Up to 0.19, a Hermes that was started by hand shows itself only while it compresses.
pub(super) fn check_unused(db: &ReadTransaction, conversation: &Conversation) -> Result<()> {
    match query::running::used_by_hermes(db, &conversation.segments, db.now)? {
        Some(open @ Running::OpenChat { .. }) => {
            Err(busy(&conversation.id).because(open).with_hint(hint!["end that chat", WaitLonger]))
        }
        Some(running) => Err(busy(&conversation.id).because(running)),
        None => Ok(()),
    }
}

pub(super) fn busy(id: &str) -> Error {
    Error::busy(format!("the conversation {id} is busy")).with_hint(hint!["try again", WaitLonger])
}
