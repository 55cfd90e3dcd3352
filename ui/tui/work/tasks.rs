//! Carrying out what the user asked for. Tasks are the only part of the TUI that holds the service.

use std::cell::RefCell;

use petasos::service::actions::Action;
use petasos::service::questions::Question;
use petasos::service::{Call, Service, Source, actions};
use petasos::{Cancel, Result};

use super::paced;
use crate::tui::{Age, Msg, Outcome, Setup, Task};

pub(super) struct Performer<'a> {
    pub(super) setup: &'a Setup,
    pub(super) service: &'a Service,
    pub(super) call: Call<'a>,
    pub(super) tell: &'a dyn Fn(Msg),
}

/// Runs one task to its end. `tell` gets the messages about its progress.
pub fn perform(task: Task, setup: &Setup, service: &Service, cancel: Cancel, tell: &dyn Fn(Msg)) -> Msg {
    let (warnings, wrote) = (RefCell::new(Vec::new()), task.writes());
    let call = paced(
        cancel,
        |progress| tell(Msg::Progressed(progress)),
        |warning| warnings.borrow_mut().push(warning),
    );
    let mut performer = Performer { setup, service, call, tell };
    let command = setup.settings.resume.as_ref().filter(|command| command.applies(&setup.environment));
    let mut outcome = match (performer.run(task), command) {
        // The command would run here what another machine has named.
        (Ok(Outcome::ReadyForHermes(source, chat)), Some(command)) if source.host.is_none() => {
            performer.start_by_command(command, &source, *chat)
        }
        (outcome, _) => outcome,
    };
    if let Ok(Outcome::Changed(summary)) = &mut outcome {
        summary.warnings.extend(warnings.take());
    }
    if wrote {
        setup.remote_answers.age(None, Age::Outdated);
    }
    Msg::Done { wrote, outcome }
}

impl Performer<'_> {
    pub(super) fn ask<Q: Question>(&mut self, source: &Source, question: Q) -> Result<Q::Answer> {
        source.ask(question, &mut self.call)
    }

    pub(super) fn act<A: Action>(&mut self, source: &Source, action: A) -> Result<A::Answer> {
        self.service.act(source, action, &mut self.call)
    }

    fn run(&mut self, task: Task) -> Result<Outcome> {
        match task {
            Task::Title(target, title) => self.title(*target, title),
            Task::Branch { parents, at, title } => self.branch(parents, at, title),
            Task::Flag(ids, flag) => self.flag(ids, flag),
            Task::Tag { ids, tags, is_on } => self.tag(ids, &tags, is_on),
            Task::Note(target, text) => self.note(*target, text),
            Task::SetView(source, name, query) => self.set_view(&source, name, query),
            Task::Ask(target, prompt) => {
                Ok(self.run_turn(&target, &prompt).unwrap_or_else(|error| Outcome::Unanswered(prompt, error)))
            }
            Task::Approve(source, approval, allow) => {
                self.act(&source, actions::Approve { approval, allow }).map(|()| Outcome::Nothing)
            }
            Task::New(source, title) => self.start_conversation(source, title),
            Task::Export { ids, format, path, redact } => self.export(ids, format, &path, redact),
            Task::PlanMove { from, ids, to } => self.plan_move(from, ids, &to),
            Task::Move { from, plan, to } => self.move_to(from, *plan, &to),
            Task::PlanDelete(ids) => self.plan_delete(ids),
            Task::PlanPrune(sources, filter) => self.plan_prune(&sources, *filter),
            Task::Remove(plans) => self.remove(plans),
            Task::PlanUndo(source) => self.plan_undo(source),
            Task::Revert(change) => self.revert(change),
            Task::PlanOptimize(source) => self.plan_optimize(source),
            Task::Optimize(source) => self.optimize(&source),
            Task::PlanRepair(source) => self.plan_repair(source),
            Task::Repair(source, plan) => self.repair(&source, *plan),
            Task::Scrub(source, key) => self.scrub(&source, key),
            Task::BringBack { store, file, names } => self.bring_back(&store, file, names),
            Task::Keep(choices) => self.keep(choices),
            Task::Pull(choices) => self.pull(choices),
            Task::RestoreKept(ids) => self.restore_kept(ids),
            Task::PlanMaintain(sources) => self.plan_maintain(sources),
            Task::Maintain(sources, rules) => self.maintain(&sources, &rules),
            Task::UseDeleteMode(source) => self.use_delete_mode(&source),
            Task::BeginResume(source, resume) => self.begin_resume(source, resume),
            Task::AbandonChat(source, chat) => {
                self.act(&source, actions::AbandonChat { chat: *chat }).map(|()| Outcome::Nothing)
            }
            Task::Relocate { source, folder, then } => self.relocate(source, folder, then),
        }
    }
}
