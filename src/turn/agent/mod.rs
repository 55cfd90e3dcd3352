//! The `hermes` engine: `hermes chat -Q` on the conversation, judged by what it saved.

mod approvals;
mod command;
mod jobs;
mod setup;
mod stream;

use std::process::ExitStatus;

use self::command::Route;
use self::jobs::JobWatch;
use self::setup::Setup;
use self::stream::Stream;
use super::engine::{after_asking, empty_reply, excerpt, failed};
use super::process::{Ended, Running};
use super::record::{self, Before, Note, Record, Suspended};
use super::{Account, Claim, Deadline, Engine, HermesOptions, Request, claim};
use crate::config::{Node, Variables};
use crate::hermes::{Launch, run_and_close, secure_pins, takes_option, tolerated_fault};
use crate::store::Reader;
use crate::{Environment, Error, Home, NextStep, Result, config, files, platform};
use command::NO_SESSION;

pub(super) struct Agent<'a> {
    home: &'a Home,
    environment: &'a Environment,
    request: &'a Request,
    options: &'a HermesOptions,
    launch: Launch,
    /// Hermes may well cope with a file that we cannot read, so that matters only for an overlay.
    config: Result<Node>,
}

impl<'a> Agent<'a> {
    pub(super) fn new(
        home: &'a Home,
        environment: &'a Environment,
        request: &'a Request,
        options: &'a HermesOptions,
    ) -> Result<Self> {
        command::check_arguments(&options.arguments)?;
        let config = match request.overrides.applied_to(home) {
            Err(error) if !request.overrides.is_empty() => return Err(error),
            config => config,
        };
        let launch = Launch::new(options.program.clone(), home)?;
        Ok(Self { home, environment, request, options, launch, config })
    }

    /// Runs Hermes once. A status of `Ok` says that it ended by itself, or was stopped only after its reply.
    fn run_hermes(
        &self,
        claim: &Claim,
        setup: &Setup,
        route: &Route,
        before: &Before,
        deadline: &Deadline,
        account: &mut Account,
    ) -> Result<Ended> {
        let (conversation, store_home) = (&claim.conversation, claim.writer.home());
        let (launch, id) = (setup.launch.clone(), &conversation.id);
        let streams = self.request.stream
            && !matches!(route, Route::StartScript(_))
            && takes_option(&launch, "--format", || deadline.check())?;
        let mut command = command::build(launch, route, id, self.request, self.options, store_home)?;
        command.args(streams.then_some("--format=stream-json"));
        claim.lock.pass_to(&mut command)?;
        setup.pass_to(&mut command)?;
        let (stdout, stderr) =
            (command::unnamed_file(store_home, b"")?, command::unnamed_file(store_home, b"")?);
        deadline.check()?;
        account.step("waiting for Hermes");
        let mut stream = streams.then(|| stdout.try_clone().ok()).flatten().map(Stream::of);
        let running = Running::start(command, stdout, stderr).map_err(|error| self.launch.failure(&error))?;

        let mut watch = JobWatch::new(claim.writer, conversation, before, &self.request.overrides);
        let go_on = || {
            stream.iter_mut().for_each(|stream| stream.catch_up(account));
            if watch.has_waited_enough() { Err(jobs::stopped()) } else { deadline.check() }
        };
        let mut ended = run_and_close(store_home, || running.wait(go_on));
        if let Some(mut stream) = stream {
            stream.catch_up(account);
            ended.stdout = stream.plain;
        }
        if ended.status.is_err()
            && watch.was_answered()
            && !claim.writer.reader().wait_policy().cancel.is_cancelled()
        {
            account.warn(jobs::stopped());
            ended.status = Ok(ExitStatus::default());
        }
        Ok(ended)
    }

    /// Runs the turn with the session's row as it needs it, and puts the row back.
    fn run_turn(
        &self,
        claim: &Claim,
        setup: &Setup,
        before: &Before,
        deadline: &Deadline,
        account: &mut Account,
    ) -> Result<Ended> {
        let suspended = &before.note.suspended;
        before.note.write(&claim.lock)?;
        let mut run = || {
            if !suspended.is_empty() {
                claim.writer.transaction(|transaction| suspended.take_away(transaction))?;
            }
            let ended = self.run_hermes(claim, setup, &setup.route, before, deadline, account)?;
            // A wrapper such as `docker run` without `-i` does not pass stdin on.
            match setup.route {
                Route::QueryFile if ended.stderr.contains("--query-file - is empty") => {
                    self.run_hermes(claim, setup, &Route::Argument, before, deadline, account)
                }
                _ => Ok(ended),
            }
        };
        let ended = run();
        if !suspended.is_empty() {
            // If this fails, the note stays, and the next turn does it.
            let put_back =
                claim.writer_to_finish().transaction(|it| suspended.put_back(it, &claim.conversation));
            put_back.map_err(|error| {
                after_asking(error, "the conversation's directory or /yolo setting could not be restored")
            })?;
        }
        let ended = ended.and_then(|ended| refusal(&ended, &claim.conversation.id).map_or(Ok(ended), Err));
        ended.inspect_err(|_| Note::clear(&claim.lock))
    }

    fn configured_model(&self) -> Option<String> {
        config::model_in(self.config.as_ref().ok()?, &Variables::of(self.home, self.environment).ok()?)
    }
}

impl Engine for Agent<'_> {
    fn check(&self, reader: &Reader) -> Result<()> {
        // Where there is no home yet, the file system that will hold it is what counts.
        let is_new = !self.home.path().exists() && files::make_private_folder(self.home.path()).is_ok();
        let checked = tolerated_fault(&self.launch, &self.request.overrides, reader).map(drop);
        if is_new {
            let _ = std::fs::remove_dir(self.home.path());
        }
        checked.map_err(|error| match error.advice().clone() {
            advice if advice.offers(NextStep::Relocate) => {
                error.with_hint(hint![advice, ", or use --engine direct, which works there"])
            }
            _ => error,
        })
    }

    fn answer(&self, claim: &Claim, deadline: &Deadline, account: &mut Account) -> Result<String> {
        let (conversation, prompt) = (&claim.conversation, &self.request.prompt);
        if claim.writer.home() == self.home {
            secure_pins(&self.launch, claim.writer)?;
        }
        let setup = Setup::new(self, claim, deadline, account)?;
        let before = claim.writer.reader().read(|db| {
            let mut before = Before::read(db, conversation, prompt)?;
            let stay_in = Some(self.environment.cwd()).filter(|_| !self.options.restore_cwd);
            before.note.suspended =
                Suspended::needed(db, &conversation.id, command::is_yolo(self.options), stay_in)?;
            Ok(before)
        })?;
        if before.ends_unanswered() {
            account.warn(super::engine::unanswered_prompt());
        }
        let ended = self.run_turn(claim, &setup, &before, deadline, account);
        setup.close().into_iter().for_each(|warning| account.warn(warning));
        let ended = ended?;

        let writer = claim.writer_to_finish();
        let read = writer.reader().read(|db| {
            let record = Record::read(db, conversation, &before)?;
            Ok((record.warnings(db, &ended.stdout)?, record))
        });
        let (warnings, record) = read.map_err(|error| match &ended.status {
            Ok(_) => after_asking(error, "cannot tell whether Hermes saved the turn"),
            Err(reason) => reason.clone(),
        })?;
        warnings.into_iter().for_each(|warning| account.warn(warning));
        let (model, provider) = record.route(&before).unzip();
        account.model = model.or_else(|| self.request.model.clone()).or_else(|| self.configured_model());
        account.provider = provider.flatten().or(self.request.provider.clone()).or(record.first_provider());
        (account.usage, account.session_id) = (record.usage(&before), Some(record.session_id.clone()));

        let mut outcome = judge(&ended, &record, account);
        if let Ok(reply) = &outcome
            && record.lacks_prompt()
        {
            // With no prompt before it, only Hermes' own word shows that the row is our reply.
            let inserted = if ended.stdout.contains(reply.trim().lines().last().unwrap_or_default()) {
                writer.transaction(|it| Record::read(it, conversation, &before)?.insert_prompt(it, prompt))
            } else {
                Err(record::not_saved().because(output_excerpt(&ended)))
            };
            outcome = inserted.map_err(|error| after_asking(error, "the prompt was not saved")).and(outcome);
        }
        record.clean_up(claim, &before, account);
        outcome
    }
}

/// Why Hermes ran no turn at all, if it did not.
fn refusal(ended: &Ended, id: &str) -> Option<Error> {
    let reason = ended.stderr.lines().find_map(|line| line.strip_prefix("hermes-refusal-reason: "));
    match reason.map(str::trim) {
        // A chat was opened since petasos looked, or runs where its process cannot be seen.
        Some("SESSION_NOT_OWNED") => Some(claim::busy(id).because("it is open in a Hermes chat")),
        Some("MAX_CONCURRENT_SESSIONS") => {
            Some(claim::busy(id).because("Hermes has as many chats open as max_concurrent_sessions allows"))
        }
        _ => approvals::missed_by_start_script(ended),
    }
}

const SEE_THE_LOG: &str = "see Hermes' logs/errors.log, or try the same with `hermes chat`";

fn judge(ended: &Ended, record: &Record, account: &mut Account) -> Result<String> {
    let status: ExitStatus = ended.status.clone()?;
    let has_reply = record.reply().is_some_and(|reply| reply.is_ok());
    // From 0.22, Hermes exits with 1 at its limit of steps, although it has saved a summary.
    let has_summed_up = status.code() == Some(1) && record.reached_step_limit(&ended.stdout);
    // Python now and then crashes as it shuts down. The session's id is the last thing that a turn prints.
    let has_crashed_after =
        platform::children::has_crashed(status) && ended.stderr.contains("\nsession_id: ");
    if has_reply && has_crashed_after {
        account.warn(
            failed(format!("Hermes crashed after its turn, with {status}"))
                .because("the reply is complete and was saved"),
        );
    } else if !(status.success() || has_reply && has_summed_up) {
        let how = status
            .code()
            .map_or_else(|| format!("was ended by {status}"), |code| format!("failed with exit code {code}"));
        return Err(failed(format!("Hermes {how}")).because(output_excerpt(ended)).with_hint(SEE_THE_LOG));
    }
    record.reply().unwrap_or_else(|| {
        if matches!(ended.stdout.trim().lines().last(), None | Some(record::EMPTY)) {
            Err(empty_reply().because("Hermes got no text from it, or the stream was cut off"))
        } else if record.is_unanswered() {
            Err(record::not_saved()
                .because("it saved the prompt, but no reply")
                .because(output_excerpt(ended))
                .with_hint(SEE_THE_LOG))
        } else {
            Err(record::not_saved().because(output_excerpt(ended)))
        }
    })
}

/// The end of both outputs, since the cause goes to either, depending on the release.
fn output_excerpt(ended: &Ended) -> String {
    let is_routine = |line: &str| {
        line.is_empty()
            || line.starts_with("session_id:")
            || line.starts_with(['↻', '↪'])
            || line.ends_with("Starting fresh.")
    };
    let ends = [&ended.stderr, &ended.stdout].map(|output| {
        let lines: Vec<_> = output.lines().map(str::trim).filter(|line| !is_routine(line)).collect();
        excerpt(&lines[lines.len().saturating_sub(4)..].join(" "))
    });
    match ends.join(" ").trim() {
        "" => "it gave no reason".into(),
        words => format!("it said: {words}"),
    }
}
