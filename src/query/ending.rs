//! How a conversation's last turn ended, from its last message and from Hermes' record of cron runs.

use std::fs::{self, File};
use std::io::BufReader;

use serde::Deserialize;

use super::{Sessions, transcript};
use crate::Result;
use crate::model::{Chain, Conversation, Kinship, Message, MessageKind, Outcome, id, preview, secrets};
use crate::store::{Cells, Execution};

/// Notices and summaries can follow a turn. Beyond this many, its end is not looked for.
const MOST_ROWS: usize = 8;
/// Where Hermes leaves no sign of a turn, one that is silent for this long has failed.
const LONGEST_STEP: f64 = 3_600.0;
const NO_ANSWER: &str = "the turn ended with no answer";
const ERROR_CHARACTERS: usize = 500;

/// The last message of a conversation's last turn.
pub(super) enum Last {
    Nothing,
    Reply(Message),
    Failure(Message),
    /// A prompt, a call or a tool's result.
    Unanswered(Message),
}

impl Last {
    pub(super) fn message(&self) -> Option<&Message> {
        match self {
            Self::Nothing => None,
            Self::Reply(message) | Self::Failure(message) | Self::Unanswered(message) => Some(message),
        }
    }

    /// What a turn that has got this far is doing. Hermes stores a call before it runs it.
    pub(super) fn step(&self) -> String {
        let calls = self.message().map_or(&[][..], |message| &message.tool_calls);
        let steps: Vec<_> = calls.iter().map(|call| format!("{}: {}", call.name, call.gist())).collect();
        if steps.is_empty() { "waiting for the model".into() } else { preview::first_line(&steps.join("; ")) }
    }
}

/// An error of Hermes, short and with keys masked.
pub(super) fn shown_error(error: &str) -> String {
    let error = error.trim().trim_start_matches("RuntimeError: ");
    secrets::mask(&error[..error.floor_char_boundary(4_096)]).chars().take(ERROR_CHARACTERS).collect()
}

impl Sessions<'_> {
    pub(super) fn add_state(&self, chain: &Chain, row: &mut Conversation) -> Result<()> {
        row.live = self.live(chain)?;
        row.running = row.live.is_some();
        let last = self.last(chain)?;
        row.last_message = last.message().map(|message| message.id);
        if let Last::Reply(reply) = &last {
            row.answer = Some(preview::first_line(&reply.parts().said));
        }
        if row.live.as_ref().is_some_and(|live| live.working) {
            return Ok(());
        }
        let execution = self.execution_of(chain)?;
        row.outcome = execution.map_or_else(|| self.outcome_by_rows(chain, &last), |it| Ok(it.outcome))?;
        if row.outcome == Some(Outcome::Failed) {
            let error = execution.and_then(|it| it.error.clone()).or_else(|| last.message()?.error.clone());
            row.error = Some(shown_error(
                &error.or_else(|| self.dumped_error(chain, &last)).unwrap_or_else(|| NO_ANSWER.into()),
            ));
        }
        Ok(())
    }

    pub(super) fn has_failed(&self, chain: &Chain) -> Result<bool> {
        let outcome = match self.execution_of(chain)? {
            Some(execution) => execution.outcome,
            None => self.outcome_by_rows(chain, &self.last(chain)?)?,
        };
        Ok(outcome == Some(Outcome::Failed) && !self.live(chain)?.is_some_and(|live| live.working))
    }

    fn outcome_by_rows(&self, chain: &Chain, last: &Last) -> Result<Option<Outcome>> {
        Ok(match last {
            Last::Nothing => None,
            Last::Failure(_) => Some(Outcome::Failed),
            // A cron run can fail after its answer, so only Hermes' record can call it good.
            Last::Reply(_) => id::cron_job(&chain.root().id).is_none().then_some(Outcome::Ok),
            Last::Unanswered(message) => {
                let is_recent = message.timestamp.is_some_and(|at| self.db.now - at < LONGEST_STEP);
                (!is_recent || self.possible_user(chain)?.is_none()).then_some(Outcome::Failed)
            }
        })
    }

    pub(super) fn last(&self, chain: &Chain) -> Result<Last> {
        let (tip, db) = (chain.tip(), self.rows_of(chain.tip()));
        // A group's chatter that the agent only listened to asks for no answer.
        let is_asked = if db.schema.messages.has("observed") { " AND observed IS NOT 1" } else { "" };
        let previous =
            format!("SELECT max(id) FROM messages WHERE session_id = ? AND id < ? AND {}", db.schema.live());
        let (by_id, mut below) = (transcript::select_by_id(db) + is_asked, i64::MAX);
        for _ in 0..MOST_ROWS {
            let Some(id) = db.first(&previous, (&tip.id, below), |row| row.integer(0))?.flatten() else {
                break;
            };
            below = id;
            let Some(message) = db.first(&by_id, [id], transcript::read_message)?.filter(|it| !it.hidden)
            else {
                continue;
            };
            return Ok(match message.kind {
                _ if chain.kinship == Kinship::Branch && message.timestamp < chain.root().started_at => {
                    Last::Nothing
                }
                MessageKind::Notice if message.error.is_some() => Last::Failure(message),
                MessageKind::Notice | MessageKind::Summary => continue,
                MessageKind::Reply if message.tool_calls.is_empty() => Last::Reply(message),
                _ => Last::Unanswered(message),
            });
        }
        Ok(Last::Nothing)
    }

    /// Hermes' record has no session id. A run belongs to an execution if it began within that one and no other, and no
    /// other run of its job did.
    pub(super) fn execution_of(&self, chain: &Chain) -> Result<Option<&Execution>> {
        let Some((job, start)) = id::cron_job(&chain.root().id).zip(chain.root().started_at) else {
            return Ok(None);
        };
        let mut covering = self.cron().executions_of(job).iter().filter(|it| it.covers(start));
        let (Some(only), None) = (covering.next(), covering.next()) else { return Ok(None) };
        Ok((only.outcome.is_some() && self.runs_within(only)? == 1).then_some(only))
    }

    /// How many runs of its job began during an execution.
    pub(super) fn runs_within(&self, execution: &Execution) -> Result<usize> {
        let sql = "SELECT rowid, id FROM sessions WHERE started_at BETWEEN ? AND ?";
        let mut ids: Vec<_> = (self.db.rows_of_both(
            sql,
            [execution.started_at, execution.finished_at.unwrap_or(f64::MAX)],
            |row| row.text(1),
        )?)
        .into_iter()
        .filter_map(|(_, id)| id.filter(|id| id::cron_job(id) == Some(&execution.job)))
        .collect();
        ids.sort();
        ids.dedup();
        Ok(ids.len())
    }

    /// Before 0.22, the error of a request is only in the file to which Hermes dumps that request.
    fn dumped_error(&self, chain: &Chain, last: &Last) -> Option<String> {
        #[derive(Deserialize)]
        struct Dump {
            error: serde_json::Value,
        }
        let folder = self.db.home.side_files();
        let dumps = self.request_dumps.get_or_init(|| {
            let names = fs::read_dir(&folder)
                .into_iter()
                .flatten()
                .flatten()
                .filter_map(|file| file.file_name().into_string().ok());
            names.filter(|name| name.starts_with("request_dump_")).collect()
        });
        let start = format!("request_dump_{}_", chain.tip().id);
        let is_own = |name: &&String| {
            name.strip_prefix(&start).is_some_and(|time| time.len() == "20260601_091228_000000.json".len())
        };
        let file = File::open(folder.join(dumps.iter().filter(is_own).max()?)).ok()?;
        let written_at =
            file.metadata().ok()?.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?.as_secs_f64();
        // An earlier one is about an earlier turn.
        let dump: Dump = (Some(written_at + 1.0) >= last.message()?.timestamp)
            .then(|| serde_json::from_reader(BufReader::new(file)).ok())??;
        Some(match (dump.error["status_code"].as_u64(), dump.error["body"]["message"].as_str()) {
            (Some(status), Some(message)) => format!("HTTP {status}: {message}"),
            _ => dump.error["message"].as_str()?.to_owned(),
        })
    }
}
