//! The `gateway` engine: a run in the user's running gateway, judged by what that saved.

mod guard;
mod run;
mod server;

use serde_json::Value;

use self::run::End;
use self::server::Server;
use super::engine::{after_asking, empty_reply, excerpt, failed, unanswered_prompt};
use super::record::{self, Before, Note, Record};
use super::{Account, Approval, Approvals, Claim, Deadline, Engine, GatewayOptions, Request, client};
use crate::query::running::held_by_hermes;
use crate::store::Reader;
use crate::{Environment, Error, ErrorKind, Result};

pub(super) struct Gateway<'a> {
    server: Server,
    request: &'a Request,
    approvals: Approvals,
}

impl<'a> Gateway<'a> {
    pub(super) fn new(
        reader: &Reader,
        environment: &Environment,
        request: &'a Request,
        options: &GatewayOptions,
    ) -> Result<Self> {
        let home = reader.home();
        let unfit =
            [("--set or --config", !request.overrides.is_empty()), ("--best-effort", request.best_effort)];
        if let Some((option, _)) = unfit.iter().find(|(_, is_given)| *is_given) {
            return Err(Error::usage(format!("{option} does not work with the gateway engine"))
                .because("a running gateway has its own settings and store")
                .with_hint("leave it out, or use --engine hermes"));
        }
        let server = Server::find(reader, environment, request.queue_wait)?;
        if options.approvals == Approvals::Deny {
            guard::check_asks(home, environment, server.pid)?;
        }
        Ok(Self { server, request, approvals: options.approvals })
    }
}

impl Engine for Gateway<'_> {
    fn can_use_another_store(&self) -> bool {
        false
    }

    fn answer(&self, claim: &Claim, deadline: &Deadline, account: &mut Account) -> Result<String> {
        let conversation = &claim.conversation;
        let mut before =
            claim.writer.reader().read(|db| Before::read(db, conversation, &self.request.prompt))?;
        if before.ends_unanswered() {
            account.warn(unanswered_prompt());
        }
        before.note.write(&claim.lock)?;
        let run = run::run(&self.server, (self.request, self.approvals), &conversation.id, deadline, account);
        let (end, is_over) = match client::block_on(run).inspect_err(|_| Note::clear(&claim.lock))? {
            End::Over(end) => (end, true),
            End::MayGoOn(reason) => (Err(reason), false),
        };
        let writer = claim.writer_to_finish();
        let read = writer.reader().read(|db| {
            let record = Record::read(db, conversation, &before)?;
            let is_held = end.is_err() && held_by_hermes(db, &conversation.segments, db.now)?.is_some();
            Ok((record.warnings(db, "")?, record, is_held))
        });
        let (warnings, record, is_held) = read.map_err(|error| {
            end.clone()
                .err()
                .unwrap_or_else(|| after_asking(error, "cannot tell whether the gateway saved the turn"))
        })?;
        // Whoever was asked has denied the command themselves.
        let is_news =
            |warning: &Error| self.approvals != Approvals::Ask || warning.kind() != ErrorKind::Permission;
        warnings.into_iter().filter(is_news).for_each(|warning| account.warn(warning));
        let served = |name: &str| Some(end.as_ref().ok()?["runtime"][name].as_str()?.to_owned());
        let (model, provider) = record.route(&before).unzip();
        (account.model, account.provider) =
            (served("model").or(model), served("provider").or(provider.flatten()));
        (account.usage, account.session_id) = (record.usage(&before), Some(record.session_id.clone()));
        let outcome = end.and_then(|end| judge(&end, &record));
        if is_over && !is_held {
            before.was_stopped = outcome.is_err();
            let record = writer.reader().read(|db| Record::read(db, conversation, &before)).unwrap_or(record);
            record.clean_up(claim, &before, account);
        } else {
            account.warn(
                failed("the gateway has not confirmed that the run is over, and may still save the turn")
                    .because("the next turn waits for it, and cleans up"),
            );
        }
        outcome
    }
}

fn judge(end: &Value, record: &Record) -> Result<String> {
    match record.reply() {
        Some(reply)
            if !record.lacks_prompt()
                && (end["event"] == "run.completed" || record.reached_step_limit("")) =>
        {
            reply
        }
        _ if end["event"] != "run.completed" => {
            let said = ["error", "output", "turn_exit_reason"]
                .iter()
                .find_map(|name| end[name].as_str().filter(|it| !it.is_empty()));
            let how = if end["event"] == "run.failed" { "failed" } else { "was stopped" };
            Err(failed(format!("the turn {how} in the gateway"))
                .because(said.map_or("it gave no reason".into(), excerpt))
                .with_hint("see Hermes' logs/errors.log"))
        }
        _ if matches!(end["output"].as_str().map(str::trim), Some("" | record::EMPTY)) => Err(empty_reply()),
        _ => Err(record::not_saved().because(excerpt(end["output"].as_str().unwrap_or_default()))),
    }
}

/// Answers a question that a turn with [`Approvals::Ask`] has passed on.
pub(crate) fn answer_approval(
    reader: &Reader,
    environment: &Environment,
    approval: &Approval,
    allow: bool,
) -> Result<()> {
    let server = Server::find(reader, environment, None)?;
    let was_waiting = client::block_on(run::answer(&server, approval, allow))?;
    if allow && !was_waiting {
        return Err(Error::conflict("the gateway was no longer waiting for that answer"));
    }
    Ok(())
}
