//! Going into Hermes, and running a turn without leaving the screen.

use std::sync::Arc;

use petasos::hermes::Resume;
use petasos::service::{Call, Chat, Event, Service, Source, actions, questions};
use petasos::turn::{Approvals, EngineChoice, GatewayOptions, HermesOptions, Request};
use petasos::{ErrorKind, NextStep, Result, turn};

use super::Performer;
use crate::settings::{Engine, Settings};
use crate::tui::{Msg, Outcome, Question, Summary, Target};
use crate::wording;

/// Gives the terminal to Hermes until it exits.
pub fn hand_over(service: &Service, source: &Source, chat: Chat) -> Result<u8> {
    let mut call = Call { terminal: Some(crate::platform::handover::run), ..Call::default() };
    service.act(source, actions::RunChat { chat }, &mut call)?.0
}

impl Performer<'_> {
    pub(super) fn run_turn(&mut self, target: &Target, prompt: &str) -> Result<Outcome> {
        let Target { source, row } = target;
        let mut asking = GatewayOptions::default();
        asking.approvals = Approvals::Ask;
        let engine = match Settings::engine(&self.setup.environment)? {
            Engine::Hermes => {
                EngineChoice::Hermes(HermesOptions::new(self.ask(source, questions::FindHermes {})?.0))
            }
            Engine::Gateway => EngineChoice::Gateway(asking),
            Engine::Direct => EngineChoice::Direct(Default::default()),
        };
        let mut request =
            Request::new(prompt, turn::Target::Resume { name: row.id.clone(), create: false }, engine);
        request.stream = true;
        let (shared, tell, usual) = (Arc::new(target.clone()), self.tell, &mut self.call.tell);
        let mut call = Call::new(self.call.cancel.clone(), |event| match event {
            Event::Progress(_) | Event::Warning(_) => usual(event),
            event => tell(Msg::Turn(shared.clone(), event)),
        });
        let reply = self.service.act(source, actions::RunTurn { request }, &mut call);
        tell(Msg::TurnEnded(row.key()));
        let warnings = reply?.warnings;
        Ok(Summary { warnings, ..format!("Hermes has answered in {}.", wording::quoted(row)).into() }.into())
    }

    pub(super) fn start_conversation(&mut self, source: Source, title: Option<String>) -> Result<Outcome> {
        let chat = self.act(&source, actions::BeginConversation { title })?;
        Ok(Outcome::ReadyForHermes(source, chat.into()))
    }

    pub(super) fn begin_resume(&mut self, source: Source, resume: Box<Resume>) -> Result<Outcome> {
        const STAY: &str = "use /journal-mode, whose setting Hermes 0.20 and later follow";
        let cause = match self.act(&source, actions::BeginResume { resume: *resume.clone() }) {
            Ok(chat) => return Ok(Outcome::ReadyForHermes(source, chat.into())),
            Err(cause)
                if cause.kind() == ErrorKind::WalUnsupported && cause.advice().offers(NextStep::Relocate) =>
            {
                cause
            }
            Err(error) => return Err(error),
        };
        let preferred = directories::ProjectDirs::from("", "", "petasos")
            .filter(|_| source.host.is_none())
            .map(|it| it.data_local_dir().join("stores"));
        let Some(folder) = self.act(&source, actions::FindLocalFolder { preferred })? else {
            return Err(cause.with_hint(format!("move the databases with /relocate DIR, or {STAY}")));
        };
        let mut question = Question::relocation(source, folder, Some(resume));
        question.text.insert(0, wording::sentence(&cause.to_string()));
        question.text.push(format!("Or else {STAY}."));
        Ok(Outcome::Ask(question))
    }
}
