//! A profile on another machine. Its requests go over the host's link, and what comes back is untrusted.

use std::io::{Seek, Write};
use std::sync::atomic::Ordering;

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::link::Link;
use super::protocol::{self, LONGEST_LINE, Part, ToServer, Token, Work};
use super::{Host, unanswered};
use crate::action::import::Imported;
use crate::export::{self, ExportRequest};
use crate::model::SourceId;
use crate::service::actions::{Action as _, Any as Action, AnyAnswer as Done, Import, Settle};
use crate::service::questions::{
    Any as Q, AnyAnswer as A, Export, PlanExport, PlanRemoval, PreviewImport, Question,
};
use crate::service::{About, Backend, Call, Chat, Choice, Event, local};
use crate::{Error, ErrorKind, Result, store, wire};

const INPUT_PIECE: usize = 128 << 10;

type Input = Option<Box<dyn std::io::Read + Send>>;

pub(super) struct Remote {
    host: Host,
    about: About,
    /// Its id on its own machine.
    own_id: SourceId,
}

/// Why a request has no answer.
pub(super) struct Unanswered {
    pub(super) error: Error,
    may_have_arrived: bool,
}

/// Sends `work` with `input`, passes on its events and its output, and gives its answer.
pub(super) fn exchange(
    link: &Link,
    source: &SourceId,
    work: Work,
    call: &mut Call,
    input: Input,
) -> Result<Box<RawValue>, Unanswered> {
    let (mut request, is_action) = (link.new_request(), matches!(work, Work::Act { .. }));
    let id = request.id;
    let send = || {
        let mut piece = vec![0; input.as_ref().map_or(0, |_| INPUT_PIECE)];
        let mut input = input.unwrap_or_else(|| Box::new(std::io::empty()));
        while let count @ 1.. =
            input.read(&mut piece).map_err(|error| Error::io("cannot read the input", &error))?
        {
            call.cancel.check()?;
            link.send(&ToServer::Input { id, data: protocol::to_text(&piece[..count]) })?;
        }
        call.cancel.check()?;
        link.send(&ToServer::Request { id, source: source.clone(), work: protocol::raw(&work)? })
    };
    let stop = |error, may_have_arrived| {
        let _ = link.send(&ToServer::Cancel { id });
        Unanswered { error, may_have_arrived }
    };
    send().map_err(|error| stop(error, false))?;
    link.unanswered_actions.fetch_add(is_action.into(), Ordering::Relaxed);

    let (mut is_cancelled, mut room) = (false, LONGEST_LINE as usize);
    let too_much = || {
        Error::new(
            ErrorKind::TooLarge,
            "the host has sent over 256 MiB of progress and warnings for one request",
        )
    };
    let mut step = || {
        // An action is stopped in good order there, and its answer says how far it got.
        match call.cancel.check() {
            Err(_) if is_action && !std::mem::replace(&mut is_cancelled, true) => {
                link.send(&ToServer::Cancel { id })?
            }
            Err(interrupted) if !is_action => return Err(interrupted),
            _ => {}
        }
        match (request.next_part()?, &mut call.output) {
            (Some(Part::Done(answer)), _) => return Ok(Some(answer)),
            (Some(Part::Output(data)), Some(output)) => output
                .write_all(&protocol::to_bytes(&data)?)
                .map_err(|error| Error::io("cannot write the output", &error))?,
            (Some(Part::Event(event)), _) => {
                room = room.checked_sub(event.get().len()).ok_or_else(too_much)?;
                // A later version may have more kinds.
                wire::decode::<Event>(event.get()).into_iter().for_each(&mut call.tell);
            }
            _ => {}
        }
        Ok(None)
    };
    loop {
        if let Some(answer) = step().map_err(|error| stop(error, true))? {
            link.unanswered_actions.fetch_sub(is_action.into(), Ordering::Relaxed);
            return Ok(answer);
        }
    }
}

impl Remote {
    pub(super) fn new(host: Host, own: &About) -> Self {
        let name = host.name().to_owned();
        Self {
            about: About { id: own.id.on_host(&name), host: Some(name), ..own.clone() },
            own_id: own.id.clone(),
            host,
        }
    }

    /// A link to a petasos that knows the operation.
    fn link(&self, operation: &str, call: &Call) -> Result<std::sync::Arc<Link>> {
        let link = self.host.link(&call.cancel)?;
        match link.offer(&call.cancel)? {
            (_, offer) if offer.operations.iter().any(|it| it == operation) => Ok(link),
            (version, _) => Err(self
                .host
                .settings()
                .needs_another_petasos(&format!("has petasos {version:.20}, which cannot do that"))),
        }
    }

    /// Whatever the answer claims, its rows are this source's. So a host cannot aim an action at another store.
    fn read<T: DeserializeOwned>(&self, answer: &RawValue) -> Result<T> {
        let name = self.host.name();
        let unreadable = |error| {
            self.host
                .settings()
                .needs_another_petasos("has given an answer that this petasos cannot read")
                .because(error)
        };
        let answer: Result<T> = wire::decode_from(name, &self.about.id, answer.get()).map_err(unreadable)?;
        answer.map_err(|error| match error.hint() {
            Some(_) => error.with_further_hint(&format!("this is on the host {name}")),
            None => error,
        })
    }

    fn ask(&self, question: Q, call: &mut Call, input: Input) -> Result<A> {
        let link = self.link(question.name(), call)?;
        self.read(&exchange(&link, &self.own_id, Work::Ask(question), call, input).map_err(|it| it.error)?)
    }

    fn ask_for<T: Question>(&self, question: T, call: &mut Call) -> Result<T::Answer> {
        T::answer_in(self.ask(question.into_any(), call, None)?).ok_or_else(|| self.about.wrong_answer())
    }

    fn act(&self, action: Action, call: &mut Call, input: Input) -> Result<Done> {
        let link = self.link(action.name(), call)?;
        let pending = unanswered::Pending::note(&self.host, action.name());
        let token = pending.token.clone();
        let work = Work::Act { token: token.clone(), action };
        let answer = match exchange(&link, &self.own_id, work, call, input) {
            Ok(answer) => {
                pending.settle();
                let _ = link.send(&ToServer::Received { token });
                answer
            }
            Err(Unanswered { error, may_have_arrived: false }) => {
                pending.settle();
                return Err(error.context("nothing was changed"));
            }
            Err(Unanswered { error, .. }) => pending.recover(error, call)?,
        };
        self.read(&answer)
    }

    fn run_chat(&self, chat: Chat, call: &mut Call) -> Result<u8> {
        let (token, settings) = (Token::random(), self.host.settings());
        let mut command = settings.terminal_command(&token, self.host.environment())?;
        let terminal = call.terminal.ok_or_else(|| Error::unsupported("a chat needs a terminal"))?;
        let saved =
            exchange(&*self.link("RunChat", call)?, &self.own_id, Work::SaveChat { token, chat }, call, None);
        self.read::<()>(&saved.map_err(|it| it.error)?)?;
        terminal(&mut command).map_err(|error| settings.unreachable("cannot be reached").because(error))
    }

    /// The files of an import are this machine's. They are checked here, and sent as one export.
    fn import(&self, import: Import, call: &mut Call, is_preview: bool) -> Result<Imported> {
        let (mut action, mut input, mut own) = (import.clone(), None, Imported::default());
        if !import.files.is_empty() {
            let failure = |error| Error::io("cannot write a temporary file", &error);
            let mut records = tempfile::tempfile().map_err(failure)?;
            own = local::parse_import(import, self.host.environment(), call)?.write_records(&mut records)?;
            if records.stream_position().map_err(failure)? == 0 {
                return Ok(own);
            }
            records.rewind().map_err(failure)?;
            (action.files, action.agent, input) = (vec![None], None, Some(Box::new(records) as _));
        }
        let done = match is_preview {
            true => PreviewImport::answer_in(self.ask(PreviewImport { action }.into_any(), call, input)?),
            false => Import::answer_in(self.act(action.into_any(), call, input)?),
        };
        let done = done.ok_or_else(|| self.about.wrong_answer())?;
        let (refused, warnings) =
            ([own.refused, done.refused].concat(), [own.warnings, done.warnings].concat());
        Ok(Imported {
            refused,
            warnings,
            refused_count: own.refused_count.saturating_add(done.refused_count),
            ..done
        })
    }

    /// How its own machine knows the profile that a move is to reach.
    fn translate_id(&self, to: &mut SourceId) -> Result<()> {
        *to = to
            .within_host(self.host.name())
            .ok_or_else(|| Error::unsupported("that profile is on another machine"))?;
        Ok(())
    }
}

impl Backend for Remote {
    fn about(&self) -> &About {
        &self.about
    }

    fn answer(&self, mut question: Q, call: &mut Call) -> Result<A> {
        let here = &self.host.0.local;
        match &mut question {
            Q::CheckOutputPath(it) => {
                return store::check_output_path(here.home(), &it.path).map(A::CheckOutputPath);
            }
            Q::PreviewImport(it) => return self.import(it.action.clone(), call, true).map(A::PreviewImport),
            Q::Export(Export { request, path: Some(path) }) => {
                let (cancel, plan) = (call.cancel.clone(), PlanExport { request: request.clone() });
                let choose = || self.ask_for(plan, &mut Call::new(cancel.clone(), drop));
                let fetch = |request: ExportRequest, output: &mut dyn Write| {
                    let call =
                        &mut Call { output: Some(output), ..Call::new(cancel.clone(), &mut call.tell) };
                    self.ask_for(Export { request, path: None }, call)
                };
                return export::receive(here, request, path, choose, fetch).map(A::Export);
            }
            Q::PlanRemoval(PlanRemoval { choice: Choice::Move { to, .. } }) => self.translate_id(to)?,
            Q::Warnings(_) => unanswered::find_out(&self.host, &*self.host.link(&call.cancel)?, &call.cancel),
            _ => {}
        }
        match self.ask(question, call, None)? {
            A::Warnings(own) => {
                let own =
                    own.into_iter().map(|warning| warning.context(format!("on {}", self.about.place())));
                Ok(A::Warnings(own.chain(self.host.news()).collect()))
            }
            answer => Ok(answer),
        }
    }

    fn perform(&self, mut action: Action, call: &mut Call) -> Result<Done> {
        let only_there = |what: &str| {
            Error::usage(format!("{what} does not work on another machine"))
                .with_hint(format!("run petasos on {} itself", self.host.name()))
        };
        match &mut action {
            Action::RunChat(it) => {
                return Ok(Done::RunChat((self.run_chat(it.chat.clone(), call), Vec::new())));
            }
            Action::Import(it) => return self.import(it.clone(), call, false).map(Done::Import),
            Action::ExportAndDelete(_) => return Err(only_there("--delete-after-verified")),
            Action::RunTurn(it) if it.request.usage_file.is_some() => {
                return Err(only_there("--usage-file").with_hint("--json has the same figures"));
            }
            // The rules are in that machine's own settings.
            Action::Maintain(_) | Action::NoteFailedMaintenance(_) | Action::Schedule(_) => {
                return Err(only_there("maintain"));
            }
            Action::Settle(Settle { choice: Choice::Move { to, .. }, .. }) => self.translate_id(to)?,
            Action::Move(it) => self.translate_id(&mut it.to)?,
            _ => {}
        }
        let input = matches!(action, Action::Unpack(_)).then(|| call.input.take()).flatten();
        self.act(action, call, input)
    }
}
