//! What Hermes saved of a turn. Its stdout holds more than the reply, and it exits 0 after many failures.

mod pending;
mod spent;
mod suspended;

pub(super) use self::pending::Note;
use self::spent::Spent;
pub(super) use self::suspended::Suspended;
use crate::model::{Conversation, JOB_ENDED, Message, MessageKind, STEP_LIMIT, content};
use crate::store::{Cells, ReadTransaction, Transaction};
use crate::turn::engine::{cut_off, empty_reply, excerpt, failed};
use crate::turn::{Account, Claim, Usage, claim};
use crate::{Error, ErrorKind, Result, query};

/// Hermes' stand-in for a reply with no text.
pub(super) const EMPTY: &str = "(empty)";
/// How the messages begin that Hermes itself sends in the user's role.
const BROKEN_STREAM: &str = "[System: The previous response was cut off";
const NUDGES: [&str; 4] = ["[System: ", "You just executed tool calls but", STEP_LIMIT, JOB_ENDED];

/// The conversation as it was before the turn.
pub(super) struct Before {
    pub(super) note: Note,
    /// The last live row.
    last: Option<Message>,
    spent: Spent,
    /// The turn is known to have been stopped, so a reply at its end is only a part.
    pub(super) was_stopped: bool,
}

impl Before {
    pub(super) fn read(db: &ReadTransaction, conversation: &Conversation, prompt: &str) -> Result<Self> {
        let entries = query::live_entries(db, &conversation.id)?;
        let mut recent = query::messages(db, &entries[entries.len().saturating_sub(3)..])?;
        recent.retain(|row| row.role != "session_meta");
        let note = Note::new(claim::newest_message(db)?, prompt);
        Ok(Self { note, last: recent.pop(), spent: Spent::read(db, &conversation.id)?, was_stopped: false })
    }

    pub(super) fn ends_unanswered(&self) -> bool {
        self.last.as_ref().is_some_and(|row| row.role == "user")
    }
}

pub(super) struct Record {
    pub(super) session_id: String,
    /// From the prompt on, where that was saved.
    rows: Vec<Message>,
    has_prompt: bool,
    /// Compression wrote earlier turns again, so a new row need not be of this turn.
    compressed: bool,
    /// The rows that end where the model was stopped.
    truncated: Vec<i64>,
    spent: Spent,
}

impl Record {
    pub(super) fn read(db: &ReadTransaction, conversation: &Conversation, before: &Before) -> Result<Self> {
        let session_id = claim::live_end(db, conversation)?;
        let live = query::live_entries(db, &session_id)?;
        let compressed = before.last.as_ref().is_some_and(|last| live.iter().all(|it| it.id() != last.id))
            || session_id != conversation.id;
        let mut rows = before.note.rows_since(db, &session_id)?;
        let prompt_at = rows.iter().rposition(|row| before.note.is_prompt(row));
        // Hermes rewords some prompts, such as one that starts with the path of an image.
        let reworded_at = || rows.iter().rposition(|row| row.role == "user" && !is_nudge(row));
        let start = prompt_at.or_else(|| reworded_at().filter(|_| !compressed));
        // Without the prompt, the rows after a compression cannot be told from copies of earlier turns.
        rows.drain(..start.unwrap_or(if compressed { rows.len() } else { 0 }));
        let sql = format!(
            "SELECT 1 FROM messages WHERE id = ? AND {} IN ('length', 'incomplete', 'content_filter')",
            db.schema.messages.select("finish_reason")
        );
        let mut truncated = Vec::from_iter(rows.last().filter(|_| before.was_stopped).map(|row| row.id));
        for row in &rows {
            truncated.extend(db.first(&sql, [row.id], |_| row.id)?);
        }
        let spent = Spent::read(db, &session_id)?;
        Ok(Self { session_id, rows, has_prompt: start.is_some(), compressed, truncated, spent })
    }

    /// The whole reply, or why there is none. `None` if Hermes saved no answer of any kind.
    ///
    /// What Hermes went on to say about a background job that ended follows the answer to the prompt.
    pub(super) fn reply(&self) -> Option<Result<String>> {
        let mut replies = self.exchanges().map(|rows| self.reply_in(rows));
        let first = replies.next()??;
        Some(first.map(|first| replies.flatten().flatten().fold(first, |all, next| all + "\n\n" + &next)))
    }

    /// The rows of the turn itself, and then those of each further one that a finished job began.
    fn exchanges(&self) -> impl Iterator<Item = &[Message]> {
        let begins_one = |row: &Message| row.role == "user" && speech(row).starts_with(JOB_ENDED);
        self.rows.chunk_by(move |last, next| last.role == "tool" || !begins_one(next))
    }

    pub(super) fn has_further_turn(&self) -> bool {
        self.exchanges().nth(1).is_some()
    }

    pub(super) fn has_started_a_job(&self) -> bool {
        let mut results = self.rows.iter().filter(|row| row.role == "tool");
        results.any(|row| tool_json(speech(row))["notify_on_complete"] == true)
    }

    /// Whether Hermes asked the model to sum up because it had used all its steps.
    pub(super) fn reached_step_limit(&self, stdout: &str) -> bool {
        let announced = |line: &str| line.starts_with('⚠') && line.contains("Reached maximum iterations");
        let asked_to_sum_up = |row: &Message| row.role == "user" && speech(row).starts_with(STEP_LIMIT);
        self.rows.iter().any(asked_to_sum_up) || stdout.lines().any(announced)
    }

    fn reply_in(&self, rows: &[Message]) -> Option<Result<String>> {
        let (last, earlier) = rows.split_last()?;
        // From 0.22, Hermes closes a failed turn with a notice in the assistant's role.
        if last.role != "assistant" || last.kind == MessageKind::Notice || !last.tool_calls.is_empty() {
            return None;
        }
        if self.truncated.contains(&last.id) {
            return Some(Err(cut_off("the model was stopped before it had finished")));
        }
        if matches!(speech(last).trim(), "" | EMPTY) {
            return Some(Err(empty_reply()));
        }
        // At the model's limit on length Hermes asks it to go on, and saves each piece by itself.
        let mut pieces = vec![speech(last)];
        for pair in earlier.rchunks_exact(2) {
            if !self.truncated.contains(&pair[0].id) || !is_nudge(&pair[1]) {
                break;
            }
            if speech(&pair[1]).starts_with(BROKEN_STREAM) {
                return Some(Err(cut_off("the connection to the model broke, and a part was lost")));
            }
            pieces.push(speech(&pair[0]));
        }
        Some(Ok(pieces.into_iter().rev().collect()))
    }

    /// Whether the prompt is in the store, and nothing after it.
    pub(super) fn is_unanswered(&self) -> bool {
        self.has_prompt && self.rows.len() == 1
    }

    /// Up to 0.16 Hermes does not save the prompt if the history has two prompts in a row anywhere.
    pub(super) fn lacks_prompt(&self) -> bool {
        !self.has_prompt
    }

    /// Puts the prompt before the rows that answer it.
    pub(super) fn insert_prompt(&self, transaction: &Transaction, prompt: &str) -> Result<()> {
        let (messages, id) = (transaction.messages()?, &self.session_id);
        let at = self.rows.first().and_then(|row| row.timestamp).unwrap_or(transaction.now);
        messages.insert_text(id, "user", prompt, at)?;
        for row in &self.rows {
            messages.copy(row.id, id)?;
            messages.delete(row.id)?;
        }
        transaction
            .execute("UPDATE sessions SET message_count = message_count + 1 WHERE id = ?", [id])
            .map(drop)
    }

    /// The rows of a failed turn that would spoil the next. Tool calls stay, since they really ran,
    /// and so does a whole answer, and anything that somebody else may have written.
    fn leftovers(&self, before: &Before) -> &[Message] {
        // An exchange that is followed by another has had its answer.
        let rows = self.exchanges().last().unwrap_or_default();
        if !self.is_ours(before)
            || self.compressed && !self.rows[1..].iter().all(|row| row.kind == MessageKind::Notice)
            || self.reply_in(rows).is_some_and(|reply| reply.is_ok())
        {
            return &[];
        }
        let last_tool = rows.iter().rposition(|row| row.role == "tool" || !row.tool_calls.is_empty());
        &rows[last_tool.map_or(0, |at| at + 1)..]
    }

    /// Takes back what would spoil the next turn. If that fails, the note stays, and the next turn does it.
    pub(super) fn clean_up(&self, claim: &Claim, before: &Before, account: &mut Account) {
        let take_back = |it: &Transaction| Self::read(it, &claim.conversation, before)?.take_back(it, before);
        match self.would_spoil_the_next(before).then(|| claim.writer_to_finish().transaction(take_back)) {
            Some(Err(error)) => {
                account.warn(error.context("the unanswered prompt stays until the next turn removes it"))
            }
            _ => Note::clear(&claim.lock),
        }
    }

    fn take_back(&self, transaction: &Transaction, before: &Before) -> Result<()> {
        pending::remove(transaction, self.leftovers(before))?;
        pending::close_calls(transaction, self.kept(before))
    }

    /// Whether [`Self::take_back`] has anything to do.
    fn would_spoil_the_next(&self, before: &Before) -> bool {
        !self.leftovers(before).is_empty() || pending::open_calls(self.kept(before)).next().is_some()
    }

    /// The rows of our own turn that stay.
    fn kept(&self, before: &Before) -> &[Message] {
        if self.is_ours(before) { &self.rows[..self.rows.len() - self.leftovers(before).len()] } else { &[] }
    }

    fn is_ours(&self, before: &Before) -> bool {
        self.rows.split_first().is_some_and(|(first, rest)| {
            before.note.is_prompt(first) && rest.iter().all(|row| row.role != "user" || is_nudge(row))
        })
    }

    /// Why a turn that succeeded may not have done its work.
    pub(super) fn warnings(&self, db: &ReadTransaction, stdout: &str) -> Result<Vec<Error>> {
        let mut results: Vec<_> =
            self.rows.iter().filter(|row| row.role == "tool").filter_map(|row| row.text.clone()).collect();
        if let Some(first) = self.rows.first() {
            let of_subagents = "SELECT content FROM messages WHERE id > ?1 AND role = 'tool'
                AND session_id IN (SELECT id FROM sessions WHERE parent_session_id = ?2)";
            let delegated = db.all(of_subagents, (first.id, &self.session_id), |row| row.text(0))?;
            results.extend(delegated.into_iter().flatten());
        }
        let mut warnings: Vec<_> = results.iter().filter_map(|result| self.denial(result)).collect();
        warnings.dedup();
        if self.reached_step_limit(stdout) {
            warnings.push(
                Error::new(ErrorKind::TooLarge, "Hermes reached its limit of steps")
                    .because("the reply sums up work that may be unfinished")
                    .with_hint("run another turn, or raise agent.max_turns in Hermes' settings"),
            );
        }
        Ok(warnings)
    }

    fn denial(&self, result: &str) -> Option<Error> {
        let json = tool_json(result);
        let error = json["error"].as_str().unwrap_or_default();
        let is_denied =
            matches!(json["status"].as_str(), Some("blocked" | "approval_required" | "pending_approval"))
                || error.starts_with("BLOCKED") && !error.starts_with("BLOCKED: You have ");
        if !is_denied {
            return None;
        }
        let row = self.rows.iter().find(|row| row.text.as_deref() == Some(result));
        let id = row.and_then(|row| row.tool_call_id.as_ref());
        let mut calls = self.rows.iter().flat_map(|row| &row.tool_calls);
        let call = calls.find(|call| id.is_some() && call.id.as_ref() == id);
        let arguments = call.and_then(|call| content::parse_json(&call.arguments)).unwrap_or_default();
        let what =
            arguments["command"].as_str().or(json["command"].as_str()).or(call.map(|call| &*call.name));
        Some(
            Error::new(ErrorKind::Permission, "a dangerous command was denied, and did not run")
                .because(excerpt(what.unwrap_or(error)))
                .with_hint("add --yolo to allow it, unless Hermes always refuses that command"),
        )
    }

    pub(super) fn usage(&self, before: &Before) -> Usage {
        let (now, then) = (&self.spent, &before.spent);
        Usage {
            estimated_cost_usd: now.cost.map(|cost| (cost - then.cost.unwrap_or(0.0)).max(0.0)),
            cost_status: now.cost_status.clone(),
            cost_source: now.cost_source.clone(),
            ..Usage::from_counts(std::array::from_fn(|at| now.counts[at].saturating_sub(then.counts[at])))
        }
    }

    /// The model and provider that Hermes recorded for this very turn, which it does from 0.19.
    pub(super) fn route(&self, before: &Before) -> Option<(String, Option<String>)> {
        let latest =
            self.spent.latest_route.clone().filter(|it| Some(it) != before.spent.latest_route.as_ref());
        latest.map(|(model, provider, _)| (model, provider))
    }

    pub(super) fn first_provider(&self) -> Option<String> {
        self.spent.provider.clone()
    }
}

pub(super) fn not_saved() -> Error {
    failed("Hermes did not save the turn").with_hint(hint!["check that it uses this home, and run ", Doctor])
}

fn speech(row: &Message) -> &str {
    row.summary_and_speech().1
}

fn is_nudge(row: &Message) -> bool {
    row.role == "user"
        && (row.kind == MessageKind::Notice || NUDGES.iter().any(|start| speech(row).starts_with(start)))
}

/// Hermes may append advice to a tool's JSON.
fn tool_json(result: &str) -> serde_json::Value {
    let json = serde_json::Deserializer::from_str(result).into_iter().next().and_then(Result::ok);
    json.or_else(|| content::parse_json(result)).unwrap_or_default()
}
