//! The `hermes` engine: `hermes chat -Q` on the conversation, judged by what it saved.

mod command;
pub(super) mod pending;
pub(super) mod process;
mod record;

use std::process::ExitStatus;

use self::pending::Note;
use self::process::{Ended, Running};
use self::record::{Before, Record};
use super::engine::{Account, Deadline, Engine, after_asking, empty_reply, excerpt, failed};
use super::seat::Seat;
use super::settings::{Node, Variables};
use super::{HermesOptions, Overlay, Request};
use crate::hermes::{Folder, Launch, tolerated_fault};
use crate::store::Reader;
use crate::{Environment, Error, ErrorKind, Home, Result, files};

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
        command::check_prompt_fits(options, &request.prompt)?;
        let config = match request.overrides.applied_to(home) {
            Err(error) if !request.overrides.is_empty() => return Err(error),
            config => config,
        };
        let launch = Launch::new(options.program.clone(), home)?;
        Ok(Self { home, environment, request, options, launch, config })
    }

    fn run_hermes(
        &self,
        seat: &Seat,
        note: &Note,
        deadline: &Deadline,
        account: &mut Account,
    ) -> Result<Ended> {
        let store_home = seat.writer.home();
        let overlay = if self.request.overrides.is_empty() && store_home == self.home {
            None
        } else {
            let config = self.config.as_ref().map_err(Clone::clone)?.to_string();
            Some(Overlay::build(self.home, store_home, &config, self.environment)?)
        };
        let mut launch = overlay.iter().fold(self.launch.clone(), |launch, overlay| overlay.aim(launch));
        launch.folder = Folder::of(&seat.conversation, self.options.restore_cwd);
        launch.folder.warning().into_iter().chain(self.ignored_cwd(seat)).for_each(|it| account.warn(it));

        let mut command =
            command::build(launch, &seat.conversation.id, self.request, self.options, store_home)?;
        process::bequeath(&mut command, &seat.lock)?;
        overlay.iter().try_for_each(|overlay| overlay.equip(&mut command))?;
        let (stdout, stderr) =
            (command::unnamed_file(store_home, b"")?, command::unnamed_file(store_home, b"")?);
        deadline.check()?;
        note.write(&seat.lock)?;
        account.step("waiting for Hermes");
        let running = Running::start(command, stdout, stderr).map_err(|error| {
            Note::clear(&seat.lock);
            self.launch.failure(&error)
        })?;
        let ended = running.wait(deadline);
        overlay.into_iter().flat_map(Overlay::close).for_each(|warning| account.warn(warning));
        Ok(ended)
    }

    /// From 0.16 Hermes enters the conversation's directory by itself, whatever its arguments say.
    fn ignored_cwd(&self, seat: &Seat) -> Option<Error> {
        let own = Folder::of(&seat.conversation, true);
        let elsewhere = own.restored().filter(|folder| *folder != self.environment.cwd())?;
        (!self.options.restore_cwd && self.options.program.python_script().is_none()).then(|| {
            Error::new(ErrorKind::Unsupported, format!("Hermes may still work in {}", elsewhere.display()))
                .because("behind a wrapper, petasos cannot keep it from restoring that directory")
        })
    }

    fn configured_model(&self) -> Option<String> {
        let model = self.config.as_ref().ok()?.get("model")?;
        let name = model.text().or_else(|| model.first_text(&["default", "model"]))?;
        Some(Variables::of(self.home, self.environment).ok()?.expand(name))
    }
}

impl Engine for Agent<'_> {
    fn check(&self, reader: &Reader) -> Result<()> {
        // Where there is no home yet, the file system that will hold it is what counts.
        let is_new = !self.home.path().exists() && files::make_private_folder(self.home.path()).is_ok();
        let checked = tolerated_fault(&self.launch, reader).map(drop);
        if is_new {
            let _ = std::fs::remove_dir(self.home.path());
        }
        checked.map_err(|error| match error.hint().filter(|hint| hint.contains("relocate")) {
            Some(hint) => {
                error.clone().with_hint(format!("{hint}, or use --engine direct, which works there"))
            }
            None => error,
        })
    }

    fn answer(&self, seat: &Seat, deadline: &Deadline, account: &mut Account) -> Result<String> {
        let (conversation, prompt) = (&seat.conversation, &self.request.prompt);
        let before = seat.writer.reader().visit(|visit| Before::read(visit, conversation, prompt))?;
        if before.ends_unanswered() {
            account.warn(super::engine::unanswered_prompt());
        }
        let ended = self.run_hermes(seat, &before.note, deadline, account)?;

        let writer = seat.writer_to_finish();
        let read = writer.reader().visit(|visit| {
            let record = Record::read(visit, conversation, &before)?;
            Ok((record.warnings(visit, &ended.stdout)?, record))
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

        let mut outcome = judge(&ended, &record);
        if let Ok(reply) = &outcome
            && record.lacks_prompt()
        {
            // With no prompt before it, only Hermes' own word shows that the row is our reply.
            let mended = if ended.stdout.contains(reply.trim().lines().last().unwrap_or_default()) {
                writer.transaction(|it| Record::read(it, conversation, &before)?.insert_prompt(it, prompt))
            } else {
                Err(record::not_saved().because(last_words(&ended)))
            };
            outcome = mended.map_err(|error| after_asking(error, "the prompt was not saved")).and(outcome);
        }
        if !record.leftovers(&before).is_empty() {
            let removed =
                writer.transaction(|it| Record::read(it, conversation, &before)?.take_back(it, &before));
            if let Err(error) = removed {
                account.warn(error.context("the unanswered prompt stays until the next turn removes it"));
                return outcome;
            }
        }
        Note::clear(&seat.lock);
        outcome
    }
}

fn judge(ended: &Ended, record: &Record) -> Result<String> {
    let status: ExitStatus = ended.status.clone()?;
    if !status.success() {
        let how = status
            .code()
            .map_or_else(|| format!("was ended by {status}"), |code| format!("failed with exit code {code}"));
        let hint = "see Hermes' logs/errors.log, or try the same with `hermes chat`";
        return Err(failed(format!("Hermes {how}")).because(last_words(ended)).with_hint(hint));
    }
    record.reply().unwrap_or_else(|| {
        if matches!(ended.stdout.trim().lines().last(), None | Some(record::EMPTY)) {
            Err(empty_reply().because("Hermes got no text from it, or the stream was cut off"))
        } else if record.is_unanswered() {
            Err(record::not_saved().because("it saved the prompt, but no reply").because(last_words(ended)))
        } else {
            Err(record::not_saved().because(last_words(ended)))
        }
    })
}

/// The end of both outputs, since the cause goes to either, depending on the release.
fn last_words(ended: &Ended) -> String {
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
