//! One turn from start to end, whichever the engine.

use serde::{Deserialize, Serialize};

use super::agent::Agent;
use super::direct::Direct;
use super::gateway::Gateway;
use super::{Account, Claim, Deadline, Engine, EngineChoice, Event, Place, Reply, Request, Target, usage};
use crate::hermes::overlay::RunFolder;
use crate::model::{Conversation, id};
use crate::store::{Reader, Writer};
use crate::{Environment, Error, ErrorKind, Home, Result};

/// Runs the turn, and returns once it is saved. It needs no terminal, and stops when the writer's
/// [`WaitPolicy`](crate::WaitPolicy) is cancelled, after ending Hermes and taking the prompt back.
pub fn run(
    writer: &Writer,
    environment: &Environment,
    request: &Request,
    tell: &mut dyn FnMut(Event),
) -> Result<Reply> {
    usage::check_report_path(writer.home(), environment, request)?;
    let mut account = Account::new(tell);
    let outcome = answer(writer, environment, request, &mut account);
    if let Some(path) = &request.usage_file
        && let Err(error) = usage::write_report(&environment.absolute(path), &account, outcome.as_ref().err())
    {
        account.warn(error);
    }
    let Answer { text, created, saved } = outcome?;
    let Account { session_id, model, usage, warnings, .. } = account;
    let (session_id, engine) = (session_id.unwrap_or_default(), request.engine.name());
    Ok(Reply { session_id, created, saved, text, engine, model, usage, warnings })
}

/// Where a turn would go.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plan {
    /// `None` for a new session whose id is still to be chosen.
    pub session_id: Option<String>,
    pub created: bool,
    #[serde(deserialize_with = "crate::wire::name")]
    pub engine: crate::wire::Name,
}

/// Checks the request and finds its conversation, changing nothing.
pub fn plan(reader: &Reader, environment: &Environment, request: &Request) -> Result<Plan> {
    usage::check_report_path(reader.home(), environment, request)?;
    engine_for(reader, environment, request)?;
    let (id, created) = match reader.read(|db| Place::find(db, &request.target, environment, ""))? {
        Place::Existing(conversation) => (conversation.id, false),
        Place::Vacant(id) => (id, true),
    };
    Ok(Plan { session_id: Some(id).filter(|id| !id.is_empty()), created, engine: request.engine.name() })
}

/// The conversation that the turn is for, if only the kept store has it.
pub(crate) fn only_kept_target(
    reader: &Reader,
    environment: &Environment,
    request: &Request,
) -> Result<Option<Conversation>> {
    if !reader.has_kept_store() {
        return Ok(None);
    }
    // Whatever else is wrong is for the turn to report.
    match reader.with_kept().read(|db| Place::find(db, &request.target, environment, "")) {
        Ok(Place::Existing(row)) if row.only_kept => {
            engine_for(reader, environment, request).map(|_| Some(*row))
        }
        // A new session under the name of a kept one would answer without its history.
        Ok(Place::Vacant(id)) if !id.is_empty() && !request.best_effort => {
            reader.kept_fault().map_or(Ok(None), Err)
        }
        Err(error) if error.kind() == ErrorKind::Ambiguous => Err(error),
        _ => Ok(None),
    }
}

struct Answer {
    text: String,
    created: bool,
    saved: bool,
}

fn engine_for<'a>(
    reader: &'a Reader,
    environment: &'a Environment,
    request: &'a Request,
) -> Result<Box<dyn Engine + 'a>> {
    request.check()?;
    let home = reader.home();
    Ok(match &request.engine {
        EngineChoice::Hermes(options) => Box::new(Agent::new(home, environment, request, options)?),
        EngineChoice::Direct(options) => Box::new(Direct::new(home, environment, request, options)?),
        EngineChoice::Gateway(options) => Box::new(Gateway::new(reader, environment, request, options)?),
    })
}

fn answer(
    writer: &Writer,
    environment: &Environment,
    request: &Request,
    account: &mut Account,
) -> Result<Answer> {
    let engine = engine_for(writer.reader(), environment, request)?;
    engine.check(writer.reader())?;
    let may_forget = request.best_effort || request.target == Target::New;
    let damage = match Claim::take(writer, environment, request, &request.target, account) {
        Ok(claim) => {
            let text = answer_in(&claim, &*engine, request, claim.created, account)?;
            return Ok(Answer { text, created: claim.created, saved: true });
        }
        Err(error) if error.kind() != ErrorKind::Damaged => return Err(error),
        Err(damage) if !engine.can_use_another_store() => return Err(damage),
        Err(damage) if may_forget => damage,
        Err(damage) => return Err(with_best_effort_hint(damage)),
    };
    account.warn(damage.context("this turn has no history and is not saved"));
    let scratch = RunFolder::create(writer.home())?;
    let home = Home::at(&scratch.throw_away_home(), environment);
    let writer = Writer::new(home, writer.reader().wait_policy().clone(), writer.clock().clone());
    let target = match &request.target {
        Target::Resume { name, .. } if id::check_new(name).is_ok() => {
            Target::Resume { name: name.clone(), create: true }
        }
        _ => Target::New,
    };
    let claim = Claim::take(&writer, environment, request, &target, account)?;
    Ok(Answer { text: answer_in(&claim, &*engine, request, false, account)?, created: false, saved: false })
}

fn answer_in(
    claim: &Claim,
    engine: &dyn Engine,
    request: &Request,
    created: bool,
    account: &mut Account,
) -> Result<String> {
    let (reader, session_id) = (claim.writer.reader(), &claim.conversation.id);
    account.session_id = Some(session_id.clone());
    (account.tell)(Event::Started { session_id, created });
    let deadline = Deadline::start(request.timeout, reader.wait_policy().cancel.clone());
    let outcome = engine.answer(claim, &deadline, account);
    if outcome.is_err() {
        claim.give_back().into_iter().for_each(|warning| account.warn(warning));
    } else if (request.model.is_some() || request.overrides.change_the_model())
        && let Err(error) = claim.mark_one_turn_model()
    {
        account.warn(error.context("a resumed chat may keep this turn's model"));
    }
    outcome.iter().for_each(|_| claim.note_end());
    outcome
}

fn with_best_effort_hint(damage: Error) -> Error {
    let damage = if damage.hint().is_some() { damage } else { damage.with_hint(hint!["run ", Doctor]) };
    damage.with_further_hint("--best-effort would answer without the history, and save nothing")
}
